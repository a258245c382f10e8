//! Expressions over vectors, and how an instruction's operands become them.

use super::action::{Action, infallible};
use super::syntax::{Arg, Asm, Guard, Inactive};
use crate::isa::aarch64::registers::Core;
use crate::lanes::float::{self, Rules};
use crate::lanes::permute::Shuffle;
use crate::lanes::resize::{Sign, widen_part};
use crate::lanes::{Mask, Vector, Width, integer};
use std::rc::Rc;

/// Indexed and matrix operations work within segments of this many bytes.
pub const SEGMENT: usize = 16;

#[derive(Clone)]
pub enum Value {
    Register(usize),
    Constant(Vector),
    Computed(Rc<dyn Fn(&Core) -> Vector>),
}

impl Value {
    pub fn new(compute: impl Fn(&Core) -> Vector + 'static) -> Self {
        Self::Computed(Rc::new(compute))
    }

    pub fn zero() -> Self {
        Self::Constant(Vector::ZERO)
    }

    /// A function of up to three values; those that are missing are zero.
    pub fn of(operands: &[&Self], compute: impl Fn(&Core, [&Vector; 3]) -> Vector + 'static) -> Self {
        let [a, b, c] = [0, 1, 2].map(|index| operands.get(index).map_or_else(Self::zero, |&value| value.clone()));
        Self::new(move |cpu| {
            compute(cpu, [a.borrow(cpu, &mut None), b.borrow(cpu, &mut None), c.borrow(cpu, &mut None)])
        })
    }

    #[inline(always)]
    pub fn get(&self, cpu: &Core) -> Vector {
        *self.borrow(cpu, &mut None)
    }

    /// Only what is computed needs `room`.
    #[inline(always)]
    fn borrow<'a>(&'a self, cpu: &'a Core, room: &'a mut Option<Vector>) -> &'a Vector {
        match self {
            Self::Register(number) => cpu.z(*number),
            Self::Constant(vector) => vector,
            Self::Computed(compute) => room.insert(compute(cpu)),
        }
    }
}

/// Builds values on lanes of one width.
#[derive(Clone, Copy)]
pub struct Lanes {
    pub width: Width,
    pub bytes: usize,
}

impl Lanes {
    pub fn count(self) -> usize {
        self.width.lanes(self.bytes)
    }

    pub fn at(self, width: Width) -> Self {
        Self { width, ..self }
    }

    pub fn constant(self, lane: u64) -> Value {
        Value::Constant(Vector::splat(self.width, lane))
    }

    pub fn integer(self, op: &integer::Op, operands: &[&Value]) -> Value {
        let kernel = op.at(self.width);
        Value::of(operands, move |_, [a, b, c]| kernel(a, b, c, self.bytes))
    }

    pub fn float(self, op: float::Op, operands: &[&Value]) -> Value {
        Value::of(operands, move |cpu, operands| cpu.state.rules.map(op, self.width, operands, self.bytes))
    }

    /// Flips the sign of floating-point lanes, NaNs included.
    pub fn negate(self, value: &Value) -> Value {
        self.integer(&integer::XOR, &[value, &self.constant(self.width.sign_bit())])
    }

    pub fn magnitude(self, value: &Value) -> Value {
        self.integer(&integer::AND_NOT, &[value, &self.constant(self.width.sign_bit())])
    }

    /// Computes one lane at a time.
    pub fn each(self, operands: &[&Value], lane: impl Fn(Rules, [u64; 3]) -> u64 + 'static) -> Value {
        Value::of(operands, move |cpu, [a, b, c]| {
            let Self { width, bytes } = self;
            let mut result = Vector::ZERO;
            for i in 0..width.lanes(bytes) {
                result.set(width, i, lane(cpu.state.rules, [a.get(width, i), b.get(width, i), c.get(width, i)]));
            }
            result
        })
    }

    /// Lane `i` is lane `source(i)` of the operands laid end to end.
    pub fn shuffle(self, operands: &[&Value], source: impl Fn(usize) -> usize) -> Value {
        shuffled(Shuffle::new(self.width, self.bytes, |lane| Some(source(lane))), operands)
    }

    /// Repeats one lane throughout each `block` bytes.
    pub fn duplicate(self, value: &Value, block: usize, lane: usize) -> Value {
        shuffled(Shuffle::duplicate(self.width, self.bytes, block, lane), &[value])
    }

    /// The even lanes of one value and the odd lanes of another.
    pub fn alternate(self, even: &Value, odd: &Value) -> Value {
        let mask = Mask::from_lanes(u64::MAX / 3, self.width);
        Value::of(&[even, odd], move |_, [even, odd, _]| even.merge(mask, odd))
    }

    /// Extends one of the narrow lanes that lie in each lane.
    pub fn part(self, value: &Value, narrow: Width, part: usize, sign: Sign) -> Value {
        Value::of(&[value], move |_, [a, ..]| widen_part(a, narrow, self.width, part, sign, self.bytes))
    }
}

pub fn shuffled(shuffle: Shuffle, operands: &[&Value]) -> Value {
    Value::of(operands, move |_, [a, b, _]| shuffle.apply(a, b))
}

impl Guard {
    /// Every byte of the active lanes.
    #[inline]
    pub fn active(self, cpu: &Core, width: Width) -> Mask {
        Mask::from_leaders(cpu.state.p[self.number], width)
    }
}

impl Asm<'_> {
    /// The lanes of an operand.
    pub fn lanes(&self, index: usize) -> Option<Lanes> {
        Some(Lanes { width: self.width(index)?, bytes: self.bytes })
    }

    /// The destination before the instruction, and then its sources.
    pub fn values<const N: usize>(&self) -> [Value; N] {
        std::array::from_fn(|index| self.value(index, None))
    }

    /// An operand as a vector; zero if there is none. Scalars fill lanes like the destination's.
    /// An index counts `indexed` lanes, or else the operand's own.
    pub fn value(&self, index: usize, indexed: Option<Width>) -> Value {
        let (Some(&operand), Some(lanes)) = (self.operands.get(index), self.lanes(0)) else { return Value::zero() };
        match operand {
            Arg::Z(z) => match z.index {
                Some(lane) => lanes.at(indexed.unwrap_or(z.width)).duplicate(&Value::Register(z.number), SEGMENT, lane),
                None => Value::Register(z.number),
            },
            Arg::Scalar(z) => Value::new(move |cpu| Vector::splat(z.width, cpu.z(z.number).get(z.width, 0))),
            Arg::General(register, _) => Value::new(move |cpu| Vector::splat(lanes.width, register.get(cpu))),
            Arg::Integer(value) => lanes.constant(value as u64),
            Arg::Float(value) => lanes.constant(Rules::ARM.convert(Width::B64, lanes.width, value.to_bits())),
            _ => Value::zero(),
        }
    }

    /// Writes a value to the destination, under the governing predicate.
    pub fn assign(&self, value: Value) -> Action {
        let (number, neon_bytes) = (self.z(0).map_or(0, |z| z.number), self.neon_bytes);
        // The predicate of a conversion governs lanes of the wider of its two types.
        let width = (0..2).filter_map(|index| self.z(index)).map(|z| z.width).max().unwrap_or(Width::B8);
        let all = Mask::first(self.bytes);
        match self.guard {
            Some(guard) if guard.inactive != Inactive::Unspecified => infallible(move |cpu| {
                let rest = if guard.inactive == Inactive::Kept { cpu.z(number) } else { &Vector::ZERO };
                let (result, active) = (value.get(cpu), guard.active(cpu, width));
                cpu.set_z(number, if active == all { result } else { result.merge(active, rest) });
            }),
            _ => infallible(move |cpu| {
                let result = value.get(cpu);
                cpu.set_z(number, neon_bytes.map_or(result, |bytes| result.truncated(bytes)));
            }),
        }
    }
}
