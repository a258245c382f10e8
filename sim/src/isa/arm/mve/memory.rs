//! MVE's loads and stores.

use super::active::{Active, BYTES, try_predicated};
use crate::Error;
use crate::isa::arm::access::{Updating, aligned};
use crate::isa::arm::registers::{Fp, Gpr};
use crate::isa::arm::state::{Arm, Core, try_emulate};
use crate::isa::arm::syntax::{Address, Syntax, Type};
use crate::lanes::resize::{Overflow, narrow, widen};
use crate::lanes::{Mask, Vector, Width};
use crate::machine::guest::Route;

#[derive(Clone, Copy)]
struct Transfer {
    register: Fp,
    lane: Type,
    /// The size of a lane in memory.
    element: Width,
    store: bool,
}

pub fn route(syntax: &Syntax) -> Option<Route<Arm>> {
    let suffix = syntax.mnemonic.strip_prefix("vld").or(syntax.mnemonic.strip_prefix("vst"))?;
    let (store, address) = (syntax.mnemonic.starts_with("vst"), syntax.address()?);
    let Some(size) = ["rb", "rh", "rw", "rd"].iter().position(|&name| name == suffix) else {
        return interleaved(syntax, &address, suffix, store);
    };
    let transfer = Transfer { register: syntax.fp(0)?, lane: syntax.lane_type(), element: Width::ALL[size], store };
    match address.index.is_some() || Gpr::named(address.base).is_none() {
        true => transfer.scattered(&address),
        false => transfer.contiguous(&address),
    }
}

impl Transfer {
    fn contiguous(self, address: &Address) -> Option<Route<Arm>> {
        let (Self { lane: Type { width, .. }, element, .. }, lanes) = (self, self.lane.width.lanes(BYTES));
        let place = Updating::new(address, element.bytes() as u32)?;
        Some(try_predicated(move |cpu, active| {
            let touched = match active.mask == Mask::first(BYTES) || width == element {
                true => Mask::from_leaders(active.mask.0, element),
                false => {
                    let bits = (0..lanes).map(|lane| u64::from(active.mask.has(width, lane)) << lane).sum();
                    Mask::from_lanes(bits, element)
                }
            };
            let (address, size) = (place.step(cpu, touched.0 != 0)?, lanes * element.bytes());
            if self.store {
                return self.access(cpu, address, active, touched, &mut self.packed(cpu).0[..size]);
            }
            let data = cpu.load_vector(address, size, active.predicated.then_some(touched.0))?;
            self.unpack(cpu, &data);
            Ok(())
        }))
    }

    /// Gathers and scatters: from a scalar base and a vector of offsets, or a vector of bases and a constant.
    fn scattered(self, address: &Address) -> Option<Route<Arm>> {
        let base = Gpr::named(address.base).unwrap_or(Gpr::ZERO);
        let offsets = Fp::named(address.index.unwrap_or(address.base))?;
        let (constant, scale, writes_back) = (address.offset, address.shift.1, address.writes_back);
        let (width, size) = (self.lane.width, self.element.bytes());
        // A 64-bit lane has its address in its low word, and a predicate for each word.
        let unit = width.min(Width::B32);
        Some(try_predicated(move |cpu, active| {
            let (origin, mut addresses) = (base.get(cpu).wrapping_add(constant), offsets.vector(cpu));
            let (mut data, enabled) = (self.packed(cpu), Mask::from_leaders(active.mask.0, unit));
            for lane in 0..width.lanes(BYTES) {
                let place = lane * unit.lanes(width.bytes());
                let address = origin.wrapping_add((addresses.get(unit, place) as u32) << scale);
                let touched = Mask(enabled.0 >> (lane * width.bytes()) & Mask::first(size).0);
                if touched.0 != 0 {
                    let bytes = &mut data.0[lane * size..][..size];
                    self.access(cpu, aligned(address, size.min(4) as u32)?, active, touched, bytes)?;
                }
                addresses.set(unit, place, address.into());
            }
            self.unpack(cpu, &data);
            if writes_back {
                offsets.set_vector(cpu, &addresses);
            }
            Ok(())
        }))
    }

    /// What a store writes, as it lies in memory. A load starts from zero, which its inactive lanes keep.
    #[inline]
    fn packed(self, cpu: &Core) -> Vector {
        match (self.store, self.lane.width == self.element) {
            (false, _) => Vector::ZERO,
            (true, true) => self.register.vector(cpu),
            (true, false) => narrow(&self.register.vector(cpu), self.lane.width, self.element, Overflow::Wrap, BYTES),
        }
    }

    /// Finishes a load.
    #[inline]
    fn unpack(self, cpu: &mut Core, data: &Vector) {
        match (self.store, self.lane.width == self.element) {
            (true, _) => {}
            (false, true) => self.register.set_vector(cpu, data),
            (false, false) => {
                self.register.set_vector(cpu, &widen(data, self.element, self.lane.width, self.lane.sign(), BYTES))
            }
        }
    }

    #[inline]
    fn access(self, cpu: &mut Core, address: u64, active: Active, touched: Mask, data: &mut [u8]) -> Result<(), Error> {
        match (self.store, active.predicated) {
            (false, false) => cpu.load(address, data),
            (false, true) => cpu.load_masked(address, touched.0, data),
            (true, false) => cpu.store(address, data),
            (true, true) => cpu.store_masked(address, touched.0, data),
        }
    }
}

/// `vld20` to `vst43`, which ignore predication. Each moves two doublewords of the interleaved block.
fn interleaved(syntax: &Syntax, address: &Address, stage: &str, store: bool) -> Option<Route<Arm>> {
    let doublewords: [usize; 2] = match stage {
        "20" => [0, 3],
        "21" => [1, 2],
        "40" => [0, 5],
        "41" => [1, 6],
        "42" => [2, 7],
        "43" => [3, 4],
        _ => return None,
    };
    let registers = syntax.list()?.into_iter().map(Fp::named).collect::<Option<Vec<_>>>()?;
    let (count, size) = (registers.len(), syntax.lane_type().width.bytes());
    // For each byte in memory, its place in the registers laid end to end.
    let places = doublewords.map(|doubleword| {
        std::array::from_fn::<_, 8, _>(|byte| {
            let element = (8 * doubleword + byte) / size;
            element % count * BYTES + element / count * size + byte % size
        })
    });
    let post_offset = address.writes_back.then_some((count * BYTES) as u32);
    // LLVM emits these for any address that is aligned to the element.
    let place = Updating::new(&Address { post_offset, ..*address }, size as u32)?;
    Some(try_emulate(move |cpu| {
        let (block, mut all) = (place.step(cpu, true)?, Vector::ZERO);
        for (value, register) in all.lanes_mut().iter_mut().zip(&registers) {
            *value = register.vector(cpu).low();
        }
        for (doubleword, places) in doublewords.into_iter().zip(places) {
            let (address, mut bytes) = (block + 8 * doubleword as u64, places.map(|place| all.0[place]));
            match store {
                true => cpu.store(address, &bytes)?,
                false => cpu.load(address, &mut bytes)?,
            }
            places.into_iter().zip(bytes).for_each(|(place, byte)| all.0[place] = byte);
        }
        if !store {
            registers
                .iter()
                .zip(all.lanes())
                .for_each(|(register, &value)| register.set_vector(cpu, &Vector::from_block(value)));
        }
        Ok(())
    }))
}
