//! Runs a computation under any operand form: registers or memory, masks, broadcast and rounding.

use crate::Error;
use crate::isa::x86::form::{Address, Form, Location};
use crate::isa::x86::state::{VECTOR_REGISTERS, X86};
use crate::lanes::float::Rules;
use crate::lanes::{Mask, Vector, Width, integer};
use crate::machine::guest::{Action, Cpu};
use rustc_apfloat::Round;

/// The last sources of an instruction, as many as it takes.
pub struct Inputs<'a> {
    pub a: &'a Vector,
    pub b: &'a Vector,
    pub c: &'a Vector,
    pub rules: Rules,
    /// The write mask, one bit for each lane.
    pub active: u64,
}

/// What a write mask does, besides choosing the lanes of the result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Masking {
    /// Memory under inactive lanes is not touched.
    Lanes,
    /// All of a memory operand must exist.
    Whole,
    /// Inactive lanes come from the first source.
    Blend,
    /// The result has as many lanes as are active.
    Compress,
    /// The source has as many lanes as are active.
    Expand,
}

pub struct Operation {
    arity: usize,
    compute: Box<dyn Fn(&Inputs) -> Vector>,
    /// The result's lanes and size. What the computation leaves past that size is dropped.
    width: Width,
    bytes: usize,
    /// The lanes and size of a source in memory.
    loaded_width: Width,
    loaded: usize,
    masking: Masking,
    /// The source, counted back from the last, that fills the rest of a scalar result's 128 bits.
    upper: Option<usize>,
    /// Whether memory must be aligned, where that is not what the encoding implies.
    aligned: Option<bool>,
    /// A result for a mask register is in bits already, not in lanes.
    bits: bool,
}

impl Form<'_> {
    /// An operation on whole vectors of the stem's lanes, or on one lane if the stem is scalar.
    pub fn op(&self, arity: usize, compute: impl Fn(&Inputs) -> Vector + 'static) -> Operation {
        Operation {
            arity,
            compute: Box::new(compute),
            width: self.width,
            bytes: self.bytes,
            loaded_width: self.width,
            loaded: self.bytes,
            masking: Masking::Lanes,
            upper: self.scalar.then_some(1),
            aligned: None,
            bits: false,
        }
    }

    /// The same instruction, with lanes that its stem does not spell.
    pub fn at(&self, width: Width) -> Self {
        Self { width, ..self.clone() }
    }

    pub fn unary(&self, op: &integer::Op) -> Operation {
        let (kernel, bytes) = (op.at(self.width), self.bytes);
        self.op(1, move |x| kernel(x.a, x.a, x.a, bytes))
    }

    pub fn binary(&self, op: &integer::Op) -> Operation {
        let (kernel, bytes) = (op.at(self.width), self.bytes);
        self.op(2, move |x| kernel(x.a, x.b, x.b, bytes))
    }

    /// Computes each lane from the inputs and its number.
    pub fn each(&self, arity: usize, lane: impl Fn(&Inputs, usize) -> u64 + 'static) -> Operation {
        let (width, bytes) = (self.width, self.bytes);
        self.op(arity, move |x| Vector::from_fn(width, bytes, |index| lane(x, index)))
    }

    /// Computes each lane from the same lane of the sources.
    pub fn lanewise(&self, arity: usize, lane: impl Fn(Rules, Width, [u64; 3]) -> u64 + 'static) -> Operation {
        let width = self.width;
        self.each(arity, move |x, index| lane(x.rules, width, [x.a, x.b, x.c].map(|v| v.get(width, index))))
    }

    /// Computes a number for a general register, a mask register or the flags.
    pub fn number(&self, arity: usize, compute: impl Fn(&Inputs) -> u64 + 'static) -> Operation {
        Operation { bits: true, upper: None, bytes: 8, ..self.op(arity, move |x| Vector::from_low(compute(x).into())) }
    }
}

impl Operation {
    pub fn gives(self, width: Width, bytes: usize) -> Self {
        Self { width, bytes, ..self }
    }

    pub fn loads(self, loaded_width: Width, loaded: usize) -> Self {
        Self { loaded_width, loaded, ..self }
    }

    pub fn masking(self, masking: Masking) -> Self {
        Self { masking, ..self }
    }

    pub fn whole(self) -> Self {
        self.masking(Masking::Whole)
    }

    pub fn upper(self, upper: Option<usize>) -> Self {
        Self { upper, ..self }
    }

    pub fn aligned(self, aligned: bool) -> Self {
        Self { aligned: Some(aligned), ..self }
    }

    pub fn in_bits(self) -> Self {
        Self { bits: true, ..self }
    }

    pub fn action(self, form: &Form) -> Option<Action<X86>> {
        // Legacy blends name their mask, `xmm0`, nowhere.
        let mut sources = form.sources.clone();
        if sources.len() < self.arity {
            sources.push(Location::Vector(0));
        }
        let (mut slots, mut fetches) = ([VECTOR_REGISTERS; 3], Vec::new());
        for (index, source) in sources[sources.len().checked_sub(self.arity)?..].iter().enumerate() {
            slots[index] = if let Location::Vector(register) = *source { register } else { VECTOR_REGISTERS + index };
            if slots[index] >= VECTOR_REGISTERS {
                fetches.push((slots[index], *source));
            }
        }
        let result = form.results.first().copied();
        let own = if let Some(Location::Vector(register)) = result { register } else { 0 };
        let (upper, filled) = match self.upper {
            _ if form.is_legacy() => (own, if self.upper.is_some() { self.bytes } else { 16 }..64),
            Some(back) if matches!(result, Some(Location::Vector(_))) => match sources.iter().rev().nth(back)? {
                Location::Vector(register) => (*register, self.bytes..16),
                _ => return None,
            },
            _ => (own, 0..0),
        };
        let broadcast = form.memory.and(form.encoding.broadcast());
        let (loaded_width, loaded) = broadcast.map_or((self.loaded_width, self.loaded), |width| (width, width.bytes()));
        let accessed = if matches!(result, Some(Location::Memory(_))) { self.bytes } else { loaded };
        let aligned = self.aligned.unwrap_or(form.is_legacy() && accessed == 16);
        let ones = |bytes: std::ops::Range<usize>| {
            Vector::from_fn(Width::B8, 64, |i| if bytes.contains(&i) { 0xff } else { 0 })
        };
        let plan = Plan {
            slots,
            fetches,
            result,
            write_mask: form.write_mask,
            all_lanes: Mask::first(self.width.lanes(self.bytes)).0,
            inactive: (!form.encoding.is_zeroing()).then_some(if self.masking == Masking::Blend {
                slots[0]
            } else {
                own
            }),
            rounding: form.rounding,
            broadcast,
            misalignment: if aligned { accessed as u64 - 1 } else { 0 },
            computed: ones(0..self.bytes),
            upper,
            filled: ones(filled),
            op: Self { loaded_width, loaded, ..self },
        };
        Some(match (plan.write_mask.is_some(), !plan.fetches.is_empty()) {
            (false, false) => Box::new(move |cpu| plan.run::<false, false>(cpu)),
            (false, true) => Box::new(move |cpu| plan.run::<false, true>(cpu)),
            (true, _) => Box::new(move |cpu| plan.run::<true, true>(cpu)),
        })
    }
}

/// An operation bound to its operands.
struct Plan {
    op: Operation,
    /// Where the inputs are in the vector file, once `fetches` have filled the slots past the registers.
    slots: [usize; 3],
    fetches: Vec<(usize, Location)>,
    /// `None` for the flags.
    result: Option<Location>,
    write_mask: Option<usize>,
    all_lanes: u64,
    /// The register that inactive lanes come from, unless they are zeroed.
    inactive: Option<usize>,
    rounding: Option<Round>,
    broadcast: Option<Width>,
    /// Address bits that must be zero.
    misalignment: u64,
    /// The bytes of a vector result that are computed, and those that register `upper` fills. The rest are zero.
    computed: Vector,
    filled: Vector,
    upper: usize,
}

impl Plan {
    /// The constants say whether it may have a write mask and fetches, so that the usual forms pay for neither.
    #[inline(always)]
    fn run<const MASKED: bool, const FETCHES: bool>(&self, cpu: &mut Cpu<X86>) -> Result<(), Error> {
        let write_mask = self.write_mask.filter(|_| MASKED);
        let active = write_mask.map_or(u64::MAX, |mask| cpu.state.masks[mask]) & self.all_lanes;
        for (slot, place) in self.fetches.iter().filter(|_| FETCHES) {
            cpu.state.vectors[*slot] = match place {
                Location::Memory(address) => self.load(cpu, address, active)?,
                Location::General(register) => Vector::from_low((*cpu.at::<u64>(*register)).into()),
                Location::Mask(mask) => Vector::from_low(cpu.state.masks[*mask].into()),
                Location::Vector(_) | Location::Stack => {
                    unreachable!("only operands outside the vector file are fetched")
                }
            };
        }
        let state = &mut cpu.state;
        let rules = self.rounding.map_or(state.rules, |round| Rules { round, ..state.rules });
        let [a, b, c] = self.slots.map(|slot| &state.vectors[slot]);
        let mut value = (self.op.compute)(&Inputs { a, b, c, rules, active });
        let low = || value.get(Width::B64, 0) & self.computed.get(Width::B64, 0);
        match &self.result {
            Some(Location::Vector(register)) => {
                if active != self.all_lanes {
                    value =
                        value.merge(self.written(active), self.inactive.map_or(&Vector::ZERO, |r| &state.vectors[r]));
                }
                let rest = state.vectors[self.upper].select(&self.filled, &Vector::ZERO);
                state.vectors[*register] = value.select(&self.computed, &rest);
            }
            Some(Location::Mask(mask)) if self.op.bits => state.masks[*mask] = low(),
            Some(Location::Mask(mask)) => state.masks[*mask] = value.sign_bits(self.op.width, self.op.bytes) & active,
            Some(Location::General(register)) => *cpu.at_mut(*register) = low(),
            Some(Location::Memory(address)) => return self.store(cpu, address, active, &value),
            Some(Location::Stack) => unreachable!("no vector instruction writes an x87 register"),
            None => state.set_flags(low()),
        }
        Ok(())
    }

    /// The bytes of the result that the mask lets through.
    #[inline]
    fn written(&self, active: u64) -> Mask {
        Mask::from_lanes(if self.op.masking == Masking::Compress { packed(active) } else { active }, self.op.width)
    }

    #[inline]
    fn resolve(&self, cpu: &Cpu<X86>, address: &Address, active: u64) -> Result<u64, Error> {
        match address.resolve(cpu) {
            at if at & self.misalignment != 0 && active != 0 => Err(Error::Exception(format!(
                "an instruction that needs {}-byte alignment was given the address {at:#x}",
                self.misalignment + 1
            ))),
            at => Ok(at),
        }
    }

    #[inline(always)]
    fn load(&self, cpu: &mut Cpu<X86>, address: &Address, active: u64) -> Result<Vector, Error> {
        let mask = self.write_mask.and_then(|_| match self.op.masking {
            Masking::Whole => None,
            _ if active == self.all_lanes => Some(u64::MAX),
            Masking::Expand => Some(Mask::from_lanes(packed(active), self.op.loaded_width).0),
            _ => {
                // A lane that is repeated is needed if any of its copies is.
                let (mut needed, mut span) = (active, self.all_lanes.count_ones() as usize);
                while span > self.op.loaded_width.lanes(self.op.loaded) {
                    span /= 2;
                    needed |= needed >> span;
                }
                Some(Mask::from_lanes(needed, self.op.loaded_width).0)
            }
        });
        let value = cpu.load_vector(self.resolve(cpu, address, active)?, self.op.loaded, mask)?;
        Ok(self.broadcast.map_or(value, |width| Vector::splat(width, value.get(Width::B64, 0))))
    }

    #[inline(never)]
    fn store(&self, cpu: &mut Cpu<X86>, address: &Address, active: u64, value: &Vector) -> Result<(), Error> {
        let (at, from) = (self.resolve(cpu, address, active)?, &value.0[..self.op.bytes]);
        if self.write_mask.is_none() {
            return cpu.store(at, from);
        }
        if self.op.masking == Masking::Whole {
            cpu.memory.write(at, from.len())?;
        }
        cpu.store_masked(at, self.written(active).0, from)
    }
}

/// As many lanes as are active, from the bottom.
fn packed(active: u64) -> u64 {
    Mask::first(active.count_ones() as usize).0
}
