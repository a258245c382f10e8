//! Turns instructions into nodes, and branches into conditions and selects.

use super::Reader;
use crate::Refusal;
use crate::graph::nodes::{BOOL, Id, Lane, Node, Op, Range, Spelling};
use itertools::Itertools;
use llvm::ir::FloatPredicate::*;
use llvm::ir::IntPredicate::*;
use llvm::ir::Opcode::*;
use llvm::ir::{Block, Value};
use rustc_hash::FxHashMap;

/// The operation that a call stands for.
pub fn intrinsic(call: Value) -> Option<Lane> {
    let name = call.callee_name();
    let name = name.strip_prefix("llvm.")?;
    let is_called = |lane: &Lane| name.strip_prefix(lane.name()).is_some_and(|types| types.starts_with('.'));
    Lane::all()
        .filter(|lane| matches!(lane.spelling(), Spelling::Intrinsic | Spelling::IntrinsicWithFlag))
        .find(is_called)
}

/// The operation of an instruction, and whether it takes the operands the other way round.
pub fn operation(instruction: Value) -> Option<(Lane, bool)> {
    let lane = match instruction.opcode()? {
        LLVMICmp => match instruction.predicate()? {
            LLVMIntSGT => return Some((Lane::Slt, true)),
            LLVMIntSGE => return Some((Lane::Sle, true)),
            LLVMIntUGT => return Some((Lane::Ult, true)),
            LLVMIntUGE => return Some((Lane::Ule, true)),
            predicate => Lane::spelled(Spelling::Compare(predicate)),
        },
        LLVMFCmp => match instruction.float_predicate()? {
            LLVMRealOGT => return Some((Lane::Olt, true)),
            LLVMRealOGE => return Some((Lane::Ole, true)),
            LLVMRealUGT => return Some((Lane::FUlt, true)),
            LLVMRealUGE => return Some((Lane::FUle, true)),
            predicate => Lane::spelled(Spelling::CompareFloats(predicate)),
        },
        LLVMCall => intrinsic(instruction),
        LLVMSelect => Some(Lane::Select),
        LLVMFNeg => Some(Lane::FNeg),
        LLVMFreeze => Some(Lane::Freeze),
        opcode => Lane::spelled(Spelling::Binary(opcode)).or(Lane::spelled(Spelling::Cast(opcode))),
    };
    Some((lane?, false))
}

/// What a `getelementptr` adds to its pointer: each index with the bytes that it counts, or the offset of a member.
pub fn address_parts(instruction: Value) -> Result<Vec<(Option<Value>, u64)>, Refusal> {
    let layout = instruction.block().expect("it is an instruction").function().data_layout();
    let mut within = instruction.indexed_type();
    let part =
        |(position, index): (usize, _)| match Value::integer(index).filter(|_| position > 0 && within.is_struct()) {
            Some(field) => {
                let offset;
                (offset, within) = layout.member(within, field as u32);
                Ok((None, offset))
            }
            None => {
                if position > 0 {
                    within = within.member(0);
                }
                Ok((Some(index), layout.size(within).filter(|_| !within.is_vector()).ok_or(Refusal::UnusualType)?))
            }
        };
    instruction.operands().skip(1).enumerate().map(part).collect()
}

impl<'m> Reader<'_, 'm> {
    pub(super) fn value(&mut self, value: Value<'m>) -> Result<Id, Refusal> {
        if let Some(&id) = self.values.get(&value) {
            return Ok(id);
        }
        let id = match value.block().filter(|_| self.region.defines(value)) {
            None => self.outer(value)?,
            Some(_) if self.decisions.replaces(value) => {
                let args = value.inputs().map(|input| self.value(input)).collect::<Result<Vec<_>, _>>()?;
                let number = self.number_of(value);
                self.graph.add(Op::Custom(number), self.scalar(value.ty())?, &args)
            }
            Some(block) if value.is(LLVMPHI) && block == self.region.header() => self.header_phi(value)?,
            Some(block) if value.is(LLVMPHI) => self.blend(value, block)?,
            Some(_) if value.is(LLVMLoad) => self.load(value)?,
            Some(_) if value.is(LLVMGetElementPtr) => self.address(value)?,
            Some(block) => self.compute(value, block)?,
        };
        // Reading its operands may have shown it to be a running total.
        Ok(*self.values.entry(value).or_insert(id))
    }

    fn outer(&mut self, value: Value<'m>) -> Result<Id, Refusal> {
        let ty = self.scalar(value.ty())?;
        if let Some(number) = value.float().filter(|number| !number.is_nan()) {
            return Ok(self.graph.add(Op::Constant(number.to_bits() as i64), ty, &[]));
        }
        let known = self.analysis.movement(value).map(|affine| self.facts.range(affine.start));
        let number = self.number_of(value);
        Ok(self.graph.leaf(Op::Outer(number), ty, known.map_or(ty.range(), |(low, high)| Range::new(low, high))))
    }

    fn compute(&mut self, instruction: Value<'m>, block: Block<'m>) -> Result<Id, Refusal> {
        let unknown = || Refusal::UnknownOperation(instruction.opcode().unwrap_or(LLVMRet));
        let (mut lane, swapped) = operation(instruction).ok_or_else(unknown)?;
        let flag = usize::from(lane.spelling() == Spelling::IntrinsicWithFlag);
        let operands = instruction.inputs().take(instruction.inputs().count() - flag);
        let mut args = operands.map(|operand| self.value(operand)).collect::<Result<Vec<_>, _>>()?;
        if swapped {
            args.swap(0, 1);
        }
        let ty = self.scalar(instruction.ty())?;
        if instruction.is_disjoint_or() {
            lane = Lane::Add;
        }
        if lane == Lane::Mul && self.decisions.short_factors {
            args = vec![self.shortened(args[0], args[1]), self.shortened(args[1], args[0])];
        }
        // A lane that the source does not run must not divide by zero or overflow.
        if lane.is_division() && self.graph.as_integer(args[1]).is_none_or(|divisor| matches!(divisor, 0 | -1)) {
            let (active, condition) = (self.graph.add(Op::Active, BOOL, &[]), self.condition(block)?);
            let (runs, one) = (self.graph.both(active, condition), self.graph.number(ty, 1));
            args[1] = self.graph.apply(Lane::Select, &[runs, args[1], one]);
        }
        let flags = instruction.fast_math_flags().unwrap_or(0);
        Ok(self.graph.insert(Node { op: Op::Lane(lane), ty, args, flags }))
    }

    /// A factor as a 16-bit number, if it is a wide invariant and the other factor is narrow. Notes the premise.
    fn shortened(&mut self, factor: Id, other: Id) -> Id {
        let graph = &mut self.graph;
        let is_wide = graph.is_uniform(factor) && graph.as_integer(factor).is_none() && !graph.fits(factor, 16, true);
        let is_plain = self.analysis.inner.is_empty() && self.region.only_exit().is_some();
        // A premise is tested once, but what a search holds or fetches may change.
        let is_plain = is_plain && !self.decisions.rare && !self.decisions.stretches;
        if !(is_plain && is_wide && graph.bits(factor) == 32 && !graph.is_uniform(other) && graph.fits(other, 16, true))
        {
            return factor;
        }
        let low = graph.resize(factor, 16, true);
        let same = graph.resize(low, 32, true);
        self.premises.push(graph.apply(Lane::Eq, &[same, factor]));
        self.has_short_factors = true;
        // LLVM would fold the truncation into shifts, in which the back end finds no widening multiply.
        let hidden = graph.apply(Lane::Hide, &[low]);
        graph.resize(hidden, 32, true)
    }

    fn address(&mut self, instruction: Value<'m>) -> Result<Id, Refusal> {
        let (ty, mut pointer) = (self.scalar(instruction.ty())?, self.value(instruction.operand(0))?);
        for (index, bytes) in address_parts(instruction)? {
            let (index, scale) = match index {
                Some(index) => (self.value(index)?, bytes),
                None => (self.offset(bytes as i64), 1),
            };
            pointer = self.graph.add(Op::Offset(scale), ty, &[pointer, index]);
        }
        Ok(pointer)
    }

    /// Selects that nest as the branches do, which is the shape that patterns know.
    fn blend(&mut self, phi: Value<'m>, block: Block<'m>) -> Result<Id, Refusal> {
        let region = self.region;
        let earlier = region.blocks.split(|&each| each == block).next().unwrap_or_default();
        // For each block that leads to the phi, the value that it leads to.
        let mut ahead = FxHashMap::default();
        for &from in earlier.iter().rev() {
            let mut arms = Vec::new();
            for to in from.successors().unique() {
                let value =
                    if to == block { Some(self.value(phi.incoming_from(from))?) } else { ahead.get(&to).copied() };
                arms.extend(value.map(|value| (to, value)));
            }
            let Some((_, mut result)) = arms.pop() else { continue };
            for (to, value) in arms {
                if value != result {
                    let taken = self.taken(from, to)?;
                    result = self.graph.apply(Lane::Select, &[taken, value, result]);
                }
            }
            ahead.insert(from, result);
        }
        Ok(ahead[&region.header()])
    }

    /// Whether an iteration runs a block.
    pub(super) fn condition(&mut self, block: Block<'m>) -> Result<Id, Refusal> {
        if let Some(&known) = self.conditions.get(&block) {
            return Ok(known);
        }
        if self.analysis.always_runs(block) {
            return Ok(self.graph.truth(true));
        }
        let (mut condition, region) = (self.graph.truth(false), self.region);
        for &from in region.blocks.iter().filter(|from| from.successors().any(|to| to == block)) {
            let (reached, taken) = (self.condition(from)?, self.taken(from, block)?);
            let edge = self.graph.both(reached, taken);
            condition = self.graph.apply(Lane::Or, &[condition, edge]);
        }
        self.conditions.insert(block, condition);
        Ok(condition)
    }

    /// Whether an iteration that runs one block passes straight to another.
    pub(super) fn taken(&mut self, from: Block<'m>, to: Block<'m>) -> Result<Id, Refusal> {
        let branch = from.terminator();
        let successors: Vec<_> = from.successors().collect();
        if successors.iter().all(|&each| each == to) {
            return Ok(self.graph.truth(true));
        }
        let tested = self.value(branch.operand(0))?;
        // Whether the branch differs from its first successor in going to `to`, or in not going there.
        let mut differs = self.graph.truth(false);
        for (index, _) in (0..).zip(&successors).filter(|&(_, &each)| (each == to) != (successors[0] == to)) {
            let taken = if branch.is(LLVMSwitch) {
                let case = self.value(branch.case_value(index))?;
                self.graph.apply(Lane::Eq, &[tested, case])
            } else if successors[0] == to {
                return Ok(tested);
            } else {
                self.graph.not(tested)
            };
            differs = self.graph.apply(Lane::Or, &[differs, taken]);
        }
        Ok(if successors[0] == to { self.graph.not(differs) } else { differs })
    }
}
