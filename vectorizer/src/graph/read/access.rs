//! A load or a store, as the graph sees it.

use crate::analysis::WalkOffset;
use crate::graph::nodes::Scalar;
use llvm::ir::Opcode::*;
use llvm::ir::Value;

#[derive(Clone, Copy)]
pub struct Access<'m> {
    /// A load, a store, or a phi that is loaded again in place of being carried.
    pub instruction: Value<'m>,
    pub ty: Scalar,
    pub alignment: u32,
    /// `None` for an indexed access.
    pub place: Option<WalkOffset>,
    /// Whether every iteration touches this memory.
    pub always: bool,
}

impl<'m> Access<'m> {
    pub fn stores(&self) -> bool {
        self.instruction.is(LLVMStore)
    }

    pub fn pointer(&self) -> Value<'m> {
        self.instruction.operand(self.stores().into())
    }

    pub fn coincides(&self, other: &Self) -> bool {
        self.place.is_some() && self.place == other.place && self.ty == other.ty
    }
}
