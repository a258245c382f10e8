//! A loop's loads and stores, in the terms of the graph.

use super::access::Access;
use super::{Progression, Reader};
use crate::Refusal;
use crate::analysis::WalkOffset;
use crate::graph::nodes::{Id, Op, Scalar};
use llvm::ir::Opcode::*;
use llvm::ir::Value;

impl<'m> Reader<'_, 'm> {
    pub(super) fn find_accesses(&mut self) -> Result<(), Refusal> {
        for walk in &self.analysis.walks {
            let mut moves =
                Progression { start: self.expression(walk.affine.start)?, step: self.expression(walk.affine.step)? };
            // It may have been assumed.
            moves.step = walk.step.map_or(moves.step, |bytes| self.offset(bytes));
            self.walks.push(moves);
        }
        for found in
            self.analysis.accesses.iter().filter(|access| !self.decisions.dropped.contains(&access.instruction))
        {
            let instruction = found.instruction;
            let stores = instruction.is(LLVMStore);
            let ty = self.scalar(if stores { instruction.operand(0) } else { instruction }.ty())?;
            if !instruction.is_plain_access() || ty.bits() < 8 {
                return Err(Refusal::UnusualAccess);
            }
            let always = instruction.block().is_some_and(|block| self.analysis.always_runs(block));
            let access = Access { instruction, ty, alignment: instruction.alignment(), place: found.place, always };
            self.scalar(access.pointer().ty())?;
            if stores && self.step(&access) == Some(0) {
                return Err(Refusal::FixedStore);
            }
            self.accesses.push(access);
        }
        let certain: Vec<_> = self.accesses.iter().filter(|access| access.always).copied().collect();
        for access in &mut self.accesses {
            if let Some(other) = certain.iter().find(|other| other.coincides(access)) {
                (access.always, access.alignment) = (true, other.alignment);
            }
        }
        Ok(())
    }

    /// Where a fixed address lies from a walk's first.
    pub(super) fn distance_from(&self, walk: usize, pointer: Value<'m>) -> Option<i64> {
        self.scalar(pointer.ty()).ok()?;
        self.facts.distance(self.analysis.movement(pointer)?.start, self.analysis.walks[walk].affine.start)
    }

    /// The bytes by which an access moves, if that is a constant.
    pub(super) fn step(&self, access: &Access<'m>) -> Option<i64> {
        self.analysis.walks[access.place?.walk].step
    }

    pub(super) fn offset(&mut self, bytes: i64) -> Id {
        self.graph.number(Scalar::Int(self.pointer_bits), bytes)
    }

    /// The address in the first iteration.
    pub(super) fn first_address(&mut self, place: WalkOffset) -> Id {
        let args = [self.walks[place.walk].start, self.offset(place.offset)];
        self.graph.add(Op::Offset(1), Scalar::Pointer(self.pointer_bits), &args)
    }
}
