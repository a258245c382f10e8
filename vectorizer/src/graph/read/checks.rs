//! What must hold of memory if iterations run side by side.

use super::Progression;
use crate::graph::nodes::Id;
use llvm::analysis::Scev;

pub struct Dependences {
    /// The most lanes that a vector may have.
    pub most_lanes: u32,
    /// What has to be tested at run time.
    pub checks: Vec<Check>,
}

/// A test that passes if two walks through memory do not disturb each other.
#[derive(PartialEq)]
pub enum Check {
    /// Both move by `step`. `first - second` must not lie strictly between the bounds.
    Distance { first: Id, second: Id, step: i64, low: Bound, high: Bound },
    /// All that one touches in the whole loop lies apart from all that the other does.
    Apart([Extent; 2]),
    /// Of a nest.
    Grids(GridCheck),
    /// The first, which rises no faster than the second, does not start within it, unless where that starts.
    Behind([Extent; 2]),
}

#[derive(Clone, Copy, PartialEq)]
pub struct Bound {
    pub bytes: i64,
    /// Whether it moves outward by a step for each lane after the first.
    pub grows: bool,
}

/// Each iteration touches the bytes from `low` up to `high` around an address.
#[derive(Clone, Copy, PartialEq)]
pub struct Extent {
    pub walk: Progression,
    pub low: i64,
    pub high: i64,
}

/// An address that moves by a fixed step in the outer loop and in each loop inside it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Grid {
    /// The start, the step and the last of the pitches, as scalar evolution has them.
    pub(super) origin: Scev,
    pub(super) stride: Scev,
    pub(super) last_pitch: Option<Scev>,
    pub start: Id,
    pub step: Id,
    /// For each inner loop in which it moves, that loop's number and the step.
    pub pitches: Vec<(usize, Id)>,
    pub bytes: i64,
}

/// Two accesses of which one stores. They do not disturb each other if they lie wholly apart, or in the further ways
/// that are allowed here.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct GridCheck {
    pub grids: [Grid; 2],
    /// Whether it is enough that all that one iteration touches lies before all that the next one does.
    pub allows_rows: bool,
    pub columns: Option<Columns>,
}

/// It is enough that each iteration keeps to its own column, in rows that do not overlap.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Columns {
    /// The distance between rows, unless there is only one.
    pub pitch: Option<Id>,
    /// The bytes from one iteration's column to the next one's.
    pub width: i64,
    /// A distance from the first start to the second that is known to keep them in one column.
    pub skew: i64,
}
