//! The term for each of LLVM's operations on integers and pointers.

use super::traced::bits_of;
use super::{Traced, Tracer};
use crate::Refusal;
use crate::graph::block::terms::{Kind, Term};
use crate::graph::nodes::Lane::{self, *};
use crate::graph::read::{address_parts, operation};
use llvm::ir::Opcode::{LLVMGetElementPtr, LLVMLoad, LLVMRet};
use llvm::ir::Value;

impl<'m> Tracer<'m> {
    fn low(&mut self, value: Value<'m>) -> Result<Term, Refusal> {
        let Traced::Integer { low, .. } = self.get(value)? else { return Err(Refusal::NotIntegers) };
        Ok(low)
    }

    /// An operand of a sum.
    fn addend(&mut self, value: Value<'m>) -> Result<Term, Refusal> {
        let low = self.low(value)?;
        let may_share = self.keeps_shared && self.terms.reads_memory(low);
        let is_shared = may_share && (value.is(LLVMLoad) || value.users().len() > 1);
        Ok(if is_shared { self.terms.make(Kind::Shared, &[low]) } else { low })
    }

    fn number(&mut self, value: Value<'m>, signed: bool) -> Result<Term, Refusal> {
        let low = self.low(value)?;
        Ok(self.terms.wrap(low, bits_of(value)?, signed))
    }

    /// What an integer adds to an address, or what a pointer adds to its base.
    pub fn index(&mut self, value: Value<'m>) -> Result<Term, Refusal> {
        match self.get(value)? {
            Traced::Integer { index: Some(index), .. } | Traced::Pointer { distance: index, .. } => Ok(index),
            Traced::Integer { low, .. } if value.bits() == Some(64) => Ok(low),
            Traced::Integer { .. } => self.number(value, true),
        }
    }

    pub(super) fn compute(&mut self, instruction: Value<'m>) -> Result<Traced, Refusal> {
        if instruction.is(LLVMGetElementPtr) {
            return self.address(instruction);
        }
        let unknown = || match instruction.callee() {
            Some(_) => Refusal::Call(instruction.callee_name()),
            None => Refusal::UnknownOperation(instruction.opcode().unwrap_or(LLVMRet)),
        };
        let (lane, swapped) = operation(instruction).ok_or_else(unknown)?;
        let lane = if instruction.is_disjoint_or() { Add } else { lane };
        let mut args: Vec<_> = instruction.inputs().collect();
        if swapped {
            args.swap(0, 1);
        }
        if lane == Select {
            let (condition, then, otherwise) = (self.low(args[0])?, self.get(args[1])?, self.get(args[2])?);
            return self.select(instruction, condition, then, otherwise);
        }
        let bits = bits_of(instruction)?;
        let low = self.arithmetic(lane, &args, bits)?.ok_or_else(unknown)?;
        let low = if bits == 1 { self.terms.wrap(low, 1, false) } else { low };
        // A product of invariants has a range that can be tested only once it has been cut to its type.
        let is_invariant = !self.terms.varies(low) && !self.terms.reads_memory(low);
        let is_wide = is_invariant && bits <= 32 && self.terms[low].kind == Kind::Product;
        let low = if is_wide && !self.terms.fits(low, bits + 1, true) { self.terms.wrap(low, bits, true) } else { low };
        let index = if self.terms.reads_memory(low) { None } else { self.as_index(instruction, lane, &args)? };
        Ok(Traced::Integer { low, index })
    }

    fn as_index(&mut self, instruction: Value<'m>, lane: Lane, args: &[Value<'m>]) -> Result<Option<Term>, Refusal> {
        let is_exact =
            instruction.bits() == Some(64) || instruction.has_no_signed_wrap() || instruction.is_disjoint_or();
        if lane == SExt || instruction.extends_natural() {
            return self.index(args[0]).map(Some);
        } else if !is_exact || !matches!(lane, Add | Sub | Mul | Shl) {
            return Ok(None);
        }
        let (left, right) = (self.index(args[0])?, self.index(args[1])?);
        Ok(match lane {
            Add => Some(self.terms.plus(left, right)),
            Sub => Some(self.terms.minus(left, right)),
            Mul => Some(self.terms.expanded_product(left, right)),
            _ => args[1].integer().filter(|by| (0..63).contains(by)).map(|by| self.terms.sum([(left, 1 << by)], 0)),
        })
    }

    /// `None` for an operation that has no term.
    fn arithmetic(&mut self, lane: Lane, args: &[Value<'m>], bits: u32) -> Result<Option<Term>, Refusal> {
        let signed = matches!(lane, SExt | AShr | SDiv | SRem | SMin | SMax | Slt | Sle | Abs | SAddSat | SSubSat);
        let (first, last) = (args[0], args[args.len().min(2) - 1]);
        let [left, right] = match lane {
            Add | Sub | Mul => [self.addend(first)?, self.addend(last)?],
            Shl => [self.addend(first)?, self.distance(last)?],
            LShr | AShr => [self.number(first, signed)?, self.distance(last)?],
            Trunc | And | Or | Xor => [self.low(first)?, self.low(last)?],
            Eq | Ne => self.compared(first, last)?,
            _ => [self.number(first, signed)?, self.number(last, signed)?],
        };
        let terms = &mut self.terms;
        Ok(Some(match lane {
            SExt | ZExt => left,
            Trunc => terms.clamp(left, bits).or_else(|| terms.with_small_factors(left, bits)).unwrap_or(left),
            Add => terms.plus(left, right),
            Sub => terms.minus(left, right),
            Mul => terms.make(Kind::Product, &[left, right]),
            Shl => {
                let power = terms.make(Kind::Power, &[right]);
                terms.make(Kind::Product, &[left, power])
            }
            LShr | AShr => terms.make(Kind::ShiftRight, &[left, right]),
            UDiv | SDiv | URem | SRem => {
                let Some(divisor) = terms.as_constant(right).filter(|&divisor| divisor > 0) else { return Ok(None) };
                let quotient = terms.make(Kind::Quotient, &[left, right]);
                if matches!(lane, UDiv | SDiv) { quotient } else { terms.sum([(left, 1), (quotient, -divisor)], 0) }
            }
            And => terms.make(Kind::And, &[left, right]),
            Or => terms.make(Kind::Or, &[left, right]),
            Xor => (terms.packed_magnitudes(left, right, bits))
                .or_else(|| terms.packed_magnitudes(right, left, bits))
                .unwrap_or_else(|| terms.make(Kind::Xor, &[left, right])),
            SMin | UMin => terms.make(Kind::Min, &[left, right]),
            SMax | UMax => terms.make(Kind::Max, &[left, right]),
            Abs => terms.make(Kind::Abs, &[left]),
            UAddSat | SAddSat | USubSat | SSubSat if bits <= 32 => {
                let exact = terms.sum([(left, 1), (right, if matches!(lane, UAddSat | SAddSat) { 1 } else { -1 })], 0);
                let limits = crate::graph::nodes::Range::of(bits, signed);
                let [least, most] = [limits.low, limits.high].map(|limit| terms.constant(limit as i64));
                let raised = terms.make(Kind::Max, &[exact, least]);
                terms.make(Kind::Min, &[raised, most])
            }
            Slt | Ult => terms.make(Kind::Less, &[left, right]),
            Eq => terms.make(Kind::Equal, &[left, right]),
            Sle | Ule | Ne => {
                let opposite = terms.make(if lane == Ne { Kind::Equal } else { Kind::Less }, &[right, left]);
                terms.not(opposite)
            }
            _ => return Ok(None),
        }))
    }

    /// A shift by the size of its type or more gives poison, so the higher bits of the distance do not matter.
    fn distance(&mut self, value: Value<'m>) -> Result<Term, Refusal> {
        let (number, bits) = (self.number(value, false)?, bits_of(value)?);
        Ok(self.terms.wrap(number, bits.max(2).next_power_of_two().ilog2(), false))
    }

    /// Two numbers that are equal if the values are.
    fn compared(&mut self, first: Value<'m>, second: Value<'m>) -> Result<[Term; 2], Refusal> {
        let (left, right, bits) = match (self.get(first)?, self.get(second)?) {
            (Traced::Pointer { base, distance }, Traced::Pointer { base: same, distance: other }) if base == same => {
                (self.terms.minus(distance, other), self.terms.constant(0), 64)
            }
            _ => (self.low(first)?, self.low(second)?, bits_of(first)?),
        };
        let signed = bits > 1 && self.terms.hull(&[left, right]).low < 0;
        Ok([left, right].map(|side| self.terms.wrap(side, bits, signed)))
    }

    /// `like` has the type of the result.
    pub(super) fn select(
        &mut self,
        like: Value<'m>,
        holds: Term,
        then: Traced,
        otherwise: Traced,
    ) -> Result<Traced, Refusal> {
        match self.terms.as_constant(holds) {
            Some(known) => return Ok(if known != 0 { then } else { otherwise }),
            None if then == otherwise => return Ok(then),
            None => {}
        }
        Ok(Traced::of(self.terms.choice([holds, then.term(), otherwise.term()], bits_of(like)?)))
    }

    fn address(&mut self, instruction: Value<'m>) -> Result<Traced, Refusal> {
        let Traced::Pointer { base, distance } = self.get(instruction.operand(0))? else {
            return Err(Refusal::NotIntegers);
        };
        let (mut parts, mut constant) = (vec![(distance, 1)], 0_i64);
        for (index, bytes) in address_parts(instruction)? {
            match index {
                Some(index) => parts.push((self.index(index)?, bytes as i64)),
                None => constant = constant.wrapping_add(bytes as i64),
            }
        }
        Ok(Traced::Pointer { base, distance: self.terms.sum(parts, constant) })
    }
}
