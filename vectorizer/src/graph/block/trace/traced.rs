//! What a value is in terms, and which values can be followed.

use crate::Refusal;
use crate::graph::block::terms::Term;
use crate::graph::nodes::Lane::{self, Freeze, Select};
use crate::graph::read::operation;
use llvm::ir::Opcode::LLVMGetElementPtr;
use llvm::ir::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Traced {
    Integer {
        /// Has its low bits. For a condition, it is 0 or 1.
        low: Term,
        /// Its signed value as an address sees it, where the source's promise not to overflow says more than `low`.
        index: Option<Term>,
    },
    Pointer {
        base: usize,
        distance: Term,
    },
}

impl Traced {
    pub fn of(low: Term) -> Self {
        Self::Integer { low, index: None }
    }

    /// The term that has to be computed for it.
    pub fn term(self) -> Term {
        let (Self::Integer { low: term, .. } | Self::Pointer { distance: term, .. }) = self;
        term
    }
}

pub fn bits_of(value: Value) -> Result<u32, Refusal> {
    value.bits().filter(|&bits| bits <= 64).ok_or(Refusal::NotIntegers)
}

/// Whether an instruction before the block is cheap to do again, and tells something of its result.
pub fn is_followed(instruction: Value) -> bool {
    let is_cheap = |(lane, _): (Lane, bool)| !lane.is_division() && !matches!(lane, Select | Freeze);
    instruction.is(LLVMGetElementPtr) || operation(instruction).is_some_and(is_cheap)
}
