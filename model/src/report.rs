//! The answer to a [`crate::Request`], as the CLI and the API give it in JSON.

use crate::advice::Advice;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// In [`Measurement::loses_on`], it stands for calls that each have new data.
pub const CHANGING_DATA: &str = "changing data";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Report {
    pub core: CoreSummary,
    /// The compiler's version line.
    pub compiler: String,
    pub loops: Vec<LoopReport>,
    /// One for each loop, trip and plan.
    pub results: Vec<Measurement>,
    /// One for each loop and trip.
    pub choices: Vec<Choice>,
    pub crossovers: Vec<Crossover>,
    /// The functions that could not be measured.
    pub failures: Vec<Failure>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CoreSummary {
    pub name: String,
    /// How far the core's model has been checked against hardware.
    pub validation: String,
    /// Plans whose costs differ by less than this share are tied.
    pub tie_margin: f64,
    /// For a baseline, the cores that its code is timed on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<String>,
    /// What a reader should know, such as which core stands in for a CPU that has none of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LoopReport {
    pub function: String,
    /// The loop, as `file:line`.
    #[serde(rename = "loop")]
    pub location: String,
    /// How the function was called.
    pub arguments: Vec<Argument>,
    /// The user's contract, as far as it concerns this function. Results are verified only for calls that keep to it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub assumptions: Vec<String>,
    pub plans: Vec<PlanReport>,
    /// The plans that could not be made.
    pub rejected: Vec<Rejection>,
    /// What a reader should know, such as why the loop cannot be vectorized.
    pub notes: Vec<String>,
    /// Whether the source fixes its trip count, so that every call costs the same.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_fixed_count: bool,
    /// Why there was no vector plan to try, if there was none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub no_plan: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Argument {
    pub name: String,
    pub value: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PlanReport {
    pub name: String,
    /// Other plans that gave this same code.
    pub same_code: Vec<String>,
    /// A pragma that was seen to give this same code.
    pub pragma: Option<String>,
    /// For `llvm`, the width and interleave count that it chose, such as `vf8-ic4`; null if it left the loop scalar.
    pub chosen: Option<String>,
    /// Whether it is the user's own version.
    pub candidate: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Rejection {
    pub plan: String,
    pub reason: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Measurement {
    pub function: String,
    #[serde(rename = "loop")]
    pub location: String,
    pub plan: String,
    /// As it was given.
    pub trip: String,
    /// Cycles for each call; null unless the plan is verified. For a baseline, the geometric mean over its cores.
    pub cycles: Option<f64>,
    /// Cycles for each call of a candidate that ran, but is not verified.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unverified_cycles: Option<f64>,
    /// For `llvm`, where strict floating point holds the loop back: its cycles under `#pragma clang loop vectorize(enable)`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reordered_cycles: Option<f64>,
    /// Cycles for each call if the function's other loops get their best plans too. One best plan of a function has it at
    /// each trip at which several loops gain.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub together_cycles: Option<f64>,
    /// Half the width of the 95% confidence interval of `cycles`; 0 for a fixed trip count.
    pub interval: f64,
    /// Instructions executed for each call.
    pub instructions: Option<f64>,
    /// Whether its results equal the scalar plan's.
    pub verified: bool,
    /// Whether its tail runs under a mask; for a candidate, whether any masked access ran.
    pub predicated: bool,
    /// Whether the buffers are so much larger than the caches that one cold call was timed.
    pub sampled: bool,
    /// Why it is not verified.
    pub problem: Option<String>,
    /// For a baseline, its cost on each core.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cores: Vec<CoreCost>,
    /// Where it is slower than `llvm` by more than a tie: on cores of a baseline, or on `changing data`, which is new in
    /// each call. With any, it is never chosen.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub loses_on: Vec<String>,
    /// Present if the plan is advised for this trip in place of LLVM's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub advice: Option<Advice>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CoreCost {
    pub core: String,
    pub cycles: f64,
    /// Half the width of the 95% confidence interval of `cycles`.
    pub interval: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Choice {
    pub function: String,
    #[serde(rename = "loop")]
    pub location: String,
    pub trip: String,
    /// `llvm` if it ties with the fastest plan, else the fastest plan.
    pub best: String,
    /// The fastest plan and those that tie with it, fastest first.
    pub tied: Vec<String>,
    /// The cost of `scalar` over the cost of `best`.
    pub speedup: Option<f64>,
    /// The cost of `llvm` over the cost of the fastest plan, minus one.
    pub llvm_regret: Option<f64>,
    pub best_predicated: Option<String>,
    pub best_unpredicated: Option<String>,
    /// Whether the first of those two is the faster; absent if they tie, or if there is only one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub predicated_leads: Option<bool>,
    /// If no pragma gives `best`, the best plan that beats `llvm` and that a pragma does give.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub best_with_pragma: Option<String>,
}

/// Between two neighbouring trip counts, the lead passes between predicated and unpredicated plans.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Crossover {
    pub function: String,
    #[serde(rename = "loop")]
    pub location: String,
    /// The last measured count at which the other kind led.
    pub after: u64,
    /// The first measured count at which this kind leads.
    pub at: u64,
    /// Whether it is predicated plans that lead from `at` on.
    pub predicated: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Failure {
    pub function: String,
    pub reason: String,
}
