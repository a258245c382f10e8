//! What has been read of the loops inside a nest.

use super::Grid;
use crate::graph::nodes::Id;
use llvm::ir::{Block, Value};

/// The nodes that stand for one inner loop. Its `Op::Enter` and `Op::Leave` have its place in the body's list.
pub struct InnerLoop {
    /// The number of the turn, which all lanes share.
    pub turn: Id,
    /// The number of a lane's first turn, if that is not 0. Lanes that start on a diagonal then work on one row.
    pub delay: Option<Id>,
    /// Whether an iteration enters it, and if so, the turns that it takes.
    pub guard: Id,
    pub turns: Id,
    /// Whether a lane takes the current turn.
    pub running: Id,
    pub slots: Vec<Slot>,
}

/// A value that one turn of an inner loop hands to the next, or out of the loop.
pub struct Slot {
    pub first: Id,
    pub current: Id,
    pub next: Id,
    pub last: Id,
}

/// What has been read of a nest so far.
#[derive(Default)]
pub struct Nest<'m> {
    pub loops: Vec<InnerLoop>,
    /// The inner loops around the block that is being read, each with its number.
    pub(super) open: Vec<(Block<'m>, usize)>,
    /// The blocks of the inner loops that have been read.
    pub(super) closed: Vec<Block<'m>>,
    pub(super) effects: Vec<Id>,
    /// Whether each iteration touches new memory.
    pub walks: bool,
    /// Each load and store, with its addresses if they are regular.
    pub accesses: Vec<(Value<'m>, Option<Grid>)>,
}
