//! Plans and their names.

mod block;
mod graph;
mod name;
mod width;

pub use block::{BlockPlan, MOST_WIDTHS, Scope, Sums, WIDEST_ROW, Weights};
pub use graph::{Dispatch, Ending, FAMILIES, GraphPlan, MOST_DISPATCH, MOST_OUTER, MOST_PARTS};
pub use name::UnknownPlan;
pub use width::Width;

use serde::{Deserialize, Serialize};

/// One way to compile a loop. Its name says all there is to it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Plan {
    /// No vectorizer.
    Scalar,
    /// Only the SLP vectorizer.
    Slp,
    /// What LLVM picks by itself.
    Llvm,
    /// LLVM's loop vectorizer, told what to do.
    Forced(ForcedPlan),
    /// One that lanecost emits itself, from its plan graph.
    Own(GraphPlan),
    /// One of its own for a whole block of rows and columns.
    Block(BlockPlan),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ForcedPlan {
    pub width: Width,
    pub interleave: u32,
    pub tail: Tail,
    pub memory: Memory,
    pub reduction: Reduction,
}

/// What runs the iterations that do not fill a step of the vector loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Tail {
    ScalarEpilogue,
    /// A second vector loop, and then a scalar one.
    VectorEpilogue(Width),
    /// A second vector loop, under a mask.
    MaskedEpilogue(Width),
    /// The vector loop itself, under a mask.
    Folded,
}

/// How strided accesses are made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Memory {
    /// As the target prefers, which is mostly in interleaved groups.
    Preferred,
    /// In interleaved groups even under a mask.
    Interleaved,
    Gather,
    /// One lane at a time.
    Scalarized,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reduction {
    /// As the target prefers, and in order unless the source allows a tree.
    Preferred,
    /// Each step's vector is reduced in the loop.
    InLoop,
    /// In order, although the source allows a tree.
    Ordered,
}

impl Plan {
    /// Whether the plan's name says that its tail runs under a mask.
    pub fn predicated(&self) -> bool {
        match self {
            Self::Scalar | Self::Slp | Self::Llvm | Self::Block(_) => false,
            Self::Forced(shape) => shape.tail.is_masked(),
            Self::Own(plan) => plan.predicated(),
        }
    }

    /// The iterations in one step of each of the plan's vector loops, on a core with vectors of this width.
    pub fn steps(&self, vector_bits: u32) -> Vec<u64> {
        let vscale = (vector_bits / 128).max(1);
        let lanes = |width: Width| width.count(vscale);
        match self {
            Self::Scalar | Self::Slp | Self::Llvm => Vec::new(),
            Self::Own(plan) => plan.steps(vscale),
            Self::Block(plan) => plan.widths().iter().copied().chain([plan.lanes]).map(u64::from).collect(),
            Self::Forced(shape) => {
                let body = lanes(shape.width) * u64::from(shape.interleave);
                std::iter::once(body).chain(shape.tail.width().map(lanes)).collect()
            }
        }
    }
}

impl ForcedPlan {
    pub fn new(width: Width, interleave: u32, tail: Tail) -> Self {
        Self { width, interleave, tail, memory: Memory::Preferred, reduction: Reduction::Preferred }
    }
}

impl Tail {
    pub fn is_masked(self) -> bool {
        matches!(self, Self::MaskedEpilogue(_) | Self::Folded)
    }

    pub fn width(self) -> Option<Width> {
        match self {
            Self::VectorEpilogue(width) | Self::MaskedEpilogue(width) => Some(width),
            Self::ScalarEpilogue | Self::Folded => None,
        }
    }

    /// Each kind of tail, with the width that it has unless its name gives one.
    pub fn usual(body: Width) -> [Self; 4] {
        [
            Self::ScalarEpilogue,
            Self::VectorEpilogue(body.of_vector_epilogue()),
            Self::MaskedEpilogue(body),
            Self::Folded,
        ]
    }
}
