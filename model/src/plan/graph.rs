//! The plans that the graph and the editor can make.

use super::Width;
use serde::{Deserialize, Serialize};

pub const MOST_OUTER: u32 = 2;
pub const MOST_PARTS: u32 = 8;
pub const MOST_DISPATCH: u32 = 1024;

/// The families of patterns that a name can list.
pub const FAMILIES: &[&str] = &[
    "abd",
    "avg",
    "blend",
    "deinterleave",
    "dot",
    "gather",
    "halves",
    "inloop",
    "mask",
    "minmax",
    "mulh",
    "narrow",
    "ordered",
    "pairs",
    "round",
    "sat",
    "satsum",
    "shuffles",
    "table",
];

/// Its name says all there is to it, such as `vf32-ic2-maskedepilogue-graph-upto64-mulh`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct GraphPlan {
    pub width: Width,
    pub interleave: u32,
    pub ending: Ending,
    pub dispatch: Option<Dispatch>,
    /// Whether iterations are peeled off until the main access is aligned.
    pub aligned: bool,
    /// Whether vectors take each stride that is known only at run time to be one element, behind a test for that.
    pub unit_stride: bool,
    /// Whether vectors take each invariant factor of a narrow value to fit 16 signed bits, behind a test for that.
    pub short_factors: bool,
    /// Whether each carried value that is assigned under a condition is taken to change seldom, and is searched for.
    pub rare: bool,
    /// Whether vectors run in the stretches between the places where two walks through one array cross.
    pub stretches: bool,
    /// Whether a store under a condition goes lane by lane, though the target could mask it.
    pub by_lane: bool,
    /// Whether integer sums stay in vectors from one iteration of the parent loop to the next.
    pub keeps_sums: bool,
    /// How many iterations of the parent loop are fused into one; 1 leaves the nest alone.
    pub jam: u32,
    /// How many levels further out the loop is whose iterations become lanes.
    pub outer: u32,
    /// Which of that loop's inner loops, from 1, first gets an outer loop of its own. 0 leaves the nest whole.
    pub part: u32,
    /// The families of patterns, in the order in which they rewrite the graph.
    pub rewrites: Vec<&'static str>,
}

/// What runs the iterations that do not fill a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ending {
    ScalarEpilogue,
    /// Single vectors, then narrower ones, then the scalar loop.
    NarrowerVectors,
    /// A last vector that runs some iterations again.
    Overlap,
    /// One masked step, with no test before it.
    MaskedStep,
    Folded,
}

/// What runs a trip count up to a limit, in place of the plan's loops.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Dispatch {
    /// Masked vectors in a straight line.
    Masked(u32),
    Scalar(u32),
}

impl Dispatch {
    pub fn limit(self) -> u32 {
        let (Self::Masked(limit) | Self::Scalar(limit)) = self;
        limit
    }
}

impl GraphPlan {
    pub fn new(width: Width, interleave: u32, ending: Ending) -> Self {
        Self {
            width,
            interleave,
            ending,
            dispatch: None,
            aligned: false,
            unit_stride: false,
            short_factors: false,
            rare: false,
            stretches: false,
            by_lane: false,
            keeps_sums: false,
            jam: 1,
            outer: 0,
            part: 0,
            rewrites: Vec::new(),
        }
    }

    /// With the other plan's choices of how the loop is read.
    pub fn read_as(self, other: &Self) -> Self {
        let &Self { unit_stride, short_factors, rare, stretches, by_lane, .. } = other;
        Self { unit_stride, short_factors, rare, stretches, by_lane, ..self }
    }

    /// Whether the last iterations can run under a mask.
    pub fn predicated(&self) -> bool {
        matches!(self.ending, Ending::MaskedStep | Ending::Folded) || matches!(self.dispatch, Some(Dispatch::Masked(_)))
    }

    /// The trip counts around which the plan takes another path, where a scalable vector has `vscale` times 128 bits.
    pub fn steps(&self, vscale: u32) -> Vec<u64> {
        let lanes = self.width.lanes * if self.width.scalable { vscale } else { 1 };
        let limit = self.dispatch.map(Dispatch::limit);
        let narrowest = matches!(self.ending, Ending::NarrowerVectors | Ending::Overlap).then_some((lanes / 4).max(2));
        let mut steps: Vec<_> = [lanes * self.interleave, lanes].into_iter().chain(narrowest).chain(limit).collect();
        steps.dedup();
        steps.into_iter().map(u64::from).collect()
    }
}
