//! A load or a store, and the walk through memory that it belongs to.

use llvm::analysis::Affine;
use llvm::ir::Value;

/// An address that moves by the same step in each iteration. Accesses at constant distances share one.
#[derive(Clone, Copy, Debug)]
pub struct Walk {
    /// Of its first access.
    pub affine: Affine,
    /// The step in bytes, if that is a constant of less than a megabyte.
    pub step: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WalkOffset {
    pub walk: usize,
    /// In bytes from the walk's first access.
    pub offset: i64,
}

/// A load or a store.
#[derive(Clone, Copy, Debug)]
pub struct Access<'m> {
    pub instruction: Value<'m>,
    /// `None` for one whose address the loop computes in some other way.
    pub place: Option<WalkOffset>,
    /// Whether it keeps to its walk only if an index does not wrap, which a plan has to test.
    pub assumed: bool,
    /// The size of what it moves; 0 if that is not a constant.
    pub bytes: u64,
}
