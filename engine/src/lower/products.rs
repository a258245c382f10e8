//! What is asked of a lowering, and what comes of it.

use super::site::Decision;
use crate::Trip;
use crate::report::Rejection;
use serde::{Deserialize, Serialize};
use vectorizer::Plan;

#[derive(Clone, Debug, Default)]
pub struct Wanted {
    /// Without any, every plan that is worth measuring. `scalar` is always built.
    pub plans: Vec<Plan>,
    /// Whether that includes the plans that seldom win in a nest.
    pub is_thorough: bool,
    /// Further plans, each for one workload.
    pub extras: Vec<(Plan, Trip)>,
    pub unfused: bool,
    /// If all that matters is which plan is the best at this trip, on vectors of so many bits.
    pub best_at: Option<(Trip, u32)>,
    /// The plans that the function's other loops get, in every build but those of `scalar` and `llvm`.
    pub beside: Vec<Decision>,
}

#[derive(Clone, Debug, Default)]
pub struct Builds {
    /// `scalar` comes first.
    pub plans: Vec<Build>,
    /// An object that defines the globals and callees that all plans share.
    pub support: Option<Vec<u8>>,
    pub rejected: Vec<Rejection>,
    pub notes: Vec<String>,
    /// Why there was no vector plan to try, if there was none.
    pub no_plan: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Build {
    /// What was really emitted.
    pub plan: Plan,
    /// Other plans that gave this same code.
    pub same_code: Vec<String>,
    pub predicated: bool,
    pub code: Code,
    /// The same plan with no multiply fused into an add, if that is other code.
    pub unfused: Option<Code>,
    /// A fault that the code is known to have, which verification could miss.
    pub known_fault: Option<String>,
    /// For `llvm`, the nearest plan to what LLVM chose.
    pub(super) resembles: Option<Plan>,
    /// The workloads that it is offered for, unless it is offered for all.
    pub(super) only_for: Vec<Trip>,
}

impl Build {
    /// Whether the plan is offered for a workload, whose answer must not depend on what else was asked.
    pub fn suits(&self, trip: &Trip) -> bool {
        self.only_for.is_empty() || self.only_for.contains(trip)
    }

    /// For `llvm`, as much of its choice as any toolchain tells.
    pub fn chosen(&self) -> Option<String> {
        let Some(Plan::Forced(shape)) = &self.resembles else { return None };
        Some(format!("vf{}-ic{}", shape.width, shape.interleave))
    }

    /// The iterations in one step of each of its vector loops, on a core with vectors of this width.
    pub fn steps(&self, vector_bits: u32) -> Vec<u64> {
        self.resembles.as_ref().unwrap_or(&self.plan).steps(vector_bits)
    }
}

#[derive(Serialize, Deserialize)]
pub struct LoopAlone {
    /// A module that defines the function `kernel`.
    pub ir: String,
    pub arguments: Vec<String>,
    /// The plans that widen a loop around it, which it has no longer.
    pub of_nest: Vec<Plan>,
}

/// An object that defines one function. Its symbol is a hash of the object, so equal symbols mean equal code.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Code {
    pub symbol: String,
    pub object: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Text {
    Ir,
    Assembly,
}
