//! Loads and stores.

use super::action::{Action, infallible};
use super::syntax::{Arg, Asm, Guard, width_of};
use super::value::{Lanes, SEGMENT};
use crate::Error;
use crate::isa::aarch64::access::Address;
use crate::isa::aarch64::registers::{Core, Gpr};
use crate::lanes::resize::{self, Overflow, Sign};
use crate::lanes::{Mask, Vector, Width, with_lane_type};

/// Which lanes may raise a fault. The others end the load instead, and clear the first-fault register from there on.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Faults {
    All,
    First,
    None,
}

/// What the predicated loads and stores have in common.
#[derive(Clone, Copy)]
struct Transfer {
    register: usize,
    /// More than one register holds the fields of a structure.
    registers: usize,
    lanes: Lanes,
    /// The width of a lane in memory.
    element: Width,
    sign: Sign,
    guard: Guard,
    faults: Faults,
}

pub fn action(asm: &Asm) -> Option<Action> {
    if asm.mnemonic.starts_with("prf") {
        return Some(infallible(|_| {}));
    }
    if let "ldr" | "str" = asm.mnemonic {
        return whole_register(asm);
    }
    let (stem, element) = asm.mnemonic.split_at(asm.mnemonic.len() - 1);
    let (stem, sign) = stem.strip_suffix('s').map_or((stem, Sign::Unsigned), |stem| (stem, Sign::Signed));
    let faults = match stem {
        "ldff1" => Faults::First,
        "ldnf1" => Faults::None,
        _ => Faults::All,
    };
    let (first, lanes, element) = (asm.z(0)?, asm.lanes(0)?, width_of(element)?);
    let transfer =
        Transfer { register: first.number, registers: first.count, lanes, element, sign, guard: asm.guard?, faults };
    let scattered = (1..3).find_map(|index| asm.z(index));
    let address = scalar_address(asm, transfer.span());
    let (extend, shift) = asm.scale();
    let lane_address = move |cpu: &Core, base: u64, vector: usize, lane| {
        base.wrapping_add(extend.apply(cpu.z(vector).get(lanes.width, lane)) << shift)
    };
    let contiguous = |method: fn(&Transfer, &mut Core, u64) -> Result<(), Error>| -> Action {
        Box::new(move |cpu| method(&transfer, cpu, address.get(cpu)))
    };
    Some(match (stem, scattered) {
        ("ld1" | "ldnt1" | "ldff1" | "ldnf1", None) => contiguous(Transfer::load),
        ("st1" | "stnt1", None) => contiguous(Transfer::store),
        ("ld2", _) => contiguous(Transfer::load_structures::<2>),
        ("ld3", _) => contiguous(Transfer::load_structures::<3>),
        ("ld4", _) => contiguous(Transfer::load_structures::<4>),
        ("st2", _) => contiguous(Transfer::store_structures::<2>),
        ("st3", _) => contiguous(Transfer::store_structures::<3>),
        ("st4", _) => contiguous(Transfer::store_structures::<4>),
        ("ld1r", _) => contiguous(Transfer::replicate_element),
        ("ld1rq", _) => contiguous(Transfer::replicate_segment),
        ("ld1" | "ldnt1" | "ldff1", Some(vector)) => Box::new(move |cpu| {
            let base = address.get(cpu);
            transfer.gather(cpu, |cpu, lane| lane_address(cpu, base, vector.number, lane))
        }),
        ("st1" | "stnt1", Some(vector)) => Box::new(move |cpu| {
            let base = address.get(cpu);
            transfer.scatter(cpu, |cpu, lane| lane_address(cpu, base, vector.number, lane))
        }),
        _ => return None,
    })
}

/// The part of an address that all lanes share. `mul vl` multiplies by `span`.
fn scalar_address(asm: &Asm, span: usize) -> Address {
    let unit = if let Some(Arg::Keyword) = asm.operands.last() { span as i64 } else { 1 };
    let [base, index] = [1, 2].map(|index| asm.general(index).unwrap_or(Gpr::ZERO));
    Address { index, shift: asm.scale().1, ..Address::new(base, asm.immediate().unwrap_or(0) * unit) }
}

fn whole_register(asm: &Asm) -> Option<Action> {
    let size = if asm.p(0).is_some() { asm.bytes / 8 } else { asm.bytes };
    let address = scalar_address(asm, size);
    let load = move |cpu: &mut Core| cpu.load_vector(address.get(cpu), size, None);
    Some(match (asm.mnemonic, *asm.operands.first()?) {
        ("ldr", Arg::Z(z)) => Box::new(move |cpu| load(cpu).map(|vector| cpu.set_z(z.number, vector))),
        ("ldr", Arg::P(p, _)) => Box::new(move |cpu| load(cpu).map(|vector| cpu.state.p[p] = vector.low() as u64)),
        (_, Arg::Z(z)) => Box::new(move |cpu| cpu.store(address.get(cpu), &{ cpu.z(z.number).0 }[..size])),
        (_, Arg::P(p, _)) => Box::new(move |cpu| cpu.store(address.get(cpu), &cpu.state.p[p].to_le_bytes()[..size])),
        _ => return None,
    })
}

impl Transfer {
    /// The bytes of memory that one register's lanes fill.
    fn span(&self) -> usize {
        self.lanes.count() * self.element.bytes()
    }

    fn active(&self, cpu: &Core) -> Mask {
        self.guard.active(cpu, self.lanes.width)
    }

    fn active_lanes(&self, active: Mask) -> impl Iterator<Item = usize> {
        (0..self.lanes.count()).filter(move |&lane| active.has(self.lanes.width, lane))
    }

    /// The active bytes in one span of memory; a structure has a span for each register.
    #[inline]
    fn in_memory(&self, active: Mask, span: usize) -> u64 {
        let Lanes { width, bytes } = self.lanes;
        if active == Mask::first(bytes) || self.element == width && self.registers == 1 {
            return active.0;
        }
        let count = self.lanes.count();
        let is_active = |index| active.has(width, (span * count + index) / self.registers);
        Mask::from_lanes((0..count).fold(0, |bits, index| bits | u64::from(is_active(index)) << index), self.element).0
    }

    /// The active lanes that are really loaded.
    #[inline]
    fn loaded(&self, cpu: &mut Core, address: impl Fn(&Core, usize) -> u64) -> Mask {
        let active = self.active(cpu);
        if self.faults == Faults::All {
            return active;
        }
        let mut optional = self.active_lanes(active).skip(usize::from(self.faults == Faults::First));
        let faulting = optional.find(|&lane| cpu.memory.read(address(cpu, lane), self.element.bytes()).is_err());
        let before = Mask::first(faulting.unwrap_or(64) * self.lanes.width.bytes());
        cpu.state.first_fault &= before.0;
        Mask(active.0 & before.0)
    }

    #[inline]
    fn extend_into_register(&self, cpu: &mut Core, packed: Vector) {
        let Lanes { width, bytes } = self.lanes;
        let value =
            if self.element == width { packed } else { resize::widen(&packed, self.element, width, self.sign, bytes) };
        cpu.set_z(self.register, value);
    }

    fn load(&self, cpu: &mut Core, address: u64) -> Result<(), Error> {
        let loaded = self.loaded(cpu, |_, lane| address.wrapping_add((lane * self.element.bytes()) as u64));
        let packed = cpu.load_vector(address, self.span(), Some(self.in_memory(loaded, 0)))?;
        self.extend_into_register(cpu, packed);
        Ok(())
    }

    fn packed(&self, cpu: &Core) -> Vector {
        let (Lanes { width, bytes }, value) = (self.lanes, cpu.z(self.register));
        if self.element == width { *value } else { resize::narrow(value, width, self.element, Overflow::Wrap, bytes) }
    }

    fn store(&self, cpu: &mut Core, address: u64) -> Result<(), Error> {
        cpu.store_masked(address, self.in_memory(self.active(cpu), 0), &self.packed(cpu).0[..self.span()])
    }

    fn load_structures<const FIELDS: usize>(&self, cpu: &mut Core, address: u64) -> Result<(), Error> {
        let (Lanes { width, bytes }, active) = (self.lanes, self.active(cpu));
        let (mut memory, mut fields) = ([[0_u64; 8]; FIELDS], [Vector::ZERO; FIELDS]);
        let memory: &mut [u8] = bytemuck::cast_slice_mut(&mut memory);
        for (index, span) in memory.chunks_mut(bytes).take(FIELDS).enumerate() {
            cpu.load_masked(address.wrapping_add((index * bytes) as u64), self.in_memory(active, index), span)?;
        }
        with_lane_type!(width, Lane => {
            let structures = bytemuck::cast_slice::<u8, Lane>(memory).as_chunks::<FIELDS>().0;
            for (lane, structure) in structures[..self.lanes.count()].iter().enumerate() {
                (0..FIELDS).for_each(|field| fields[field].lanes_mut()[lane] = structure[field]);
            }
        });
        (0..FIELDS).for_each(|field| cpu.set_z(self.register + field, fields[field]));
        Ok(())
    }

    fn store_structures<const FIELDS: usize>(&self, cpu: &mut Core, address: u64) -> Result<(), Error> {
        let (Lanes { width, bytes }, active) = (self.lanes, self.active(cpu));
        let mut memory = [[0_u64; 8]; FIELDS];
        let memory: &mut [u8] = bytemuck::cast_slice_mut(&mut memory);
        with_lane_type!(width, Lane => {
            let structures = bytemuck::cast_slice_mut::<u8, Lane>(memory).as_chunks_mut::<FIELDS>().0;
            for (lane, structure) in structures[..self.lanes.count()].iter_mut().enumerate() {
                *structure = std::array::from_fn(|field| cpu.z(self.register + field).lanes()[lane]);
            }
        });
        memory.chunks(bytes).take(FIELDS).enumerate().try_for_each(|(index, span)| {
            cpu.store_masked(address.wrapping_add((index * bytes) as u64), self.in_memory(active, index), span)
        })
    }

    fn replicate_element(&self, cpu: &mut Core, address: u64) -> Result<(), Error> {
        let active = self.active(cpu);
        let one = cpu.load_vector(address, self.element.bytes(), Some(if active.0 == 0 { 0 } else { u64::MAX }))?;
        let value =
            if self.sign == Sign::Signed { one.get_signed(self.element, 0) as u64 } else { one.get(self.element, 0) };
        cpu.set_z(self.register, Vector::splat(self.lanes.width, value).merge(active, &Vector::ZERO));
        Ok(())
    }

    fn replicate_segment(&self, cpu: &mut Core, address: u64) -> Result<(), Error> {
        let mut vector = cpu.load_vector(address, SEGMENT, Some(self.active(cpu).0))?;
        let segment = vector.low();
        vector.lanes_mut().fill(segment);
        cpu.set_z(self.register, vector);
        Ok(())
    }

    fn gather(&self, cpu: &mut Core, address: impl Fn(&Core, usize) -> u64) -> Result<(), Error> {
        let (mut packed, size) = (Vector::ZERO, self.element.bytes());
        for lane in self.active_lanes(self.loaded(cpu, &address)) {
            cpu.load_masked(address(cpu, lane), u64::MAX, &mut packed.0[lane * size..][..size])?;
        }
        self.extend_into_register(cpu, packed);
        Ok(())
    }

    fn scatter(&self, cpu: &mut Core, address: impl Fn(&Core, usize) -> u64) -> Result<(), Error> {
        let (packed, size) = (self.packed(cpu), self.element.bytes());
        self.active_lanes(self.active(cpu))
            .try_for_each(|lane| cpu.store_masked(address(cpu, lane), u64::MAX, &packed.0[lane * size..][..size]))
    }
}
