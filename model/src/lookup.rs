//! What a vectorizer asks about one cut-out loop, and what it is told.

use crate::Plan;
use crate::choose::{self, Timed};
use crate::recording::Placing;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Names a file to which the plugin writes its questions, as JSON, in place of asking them.
pub const QUESTIONS_VARIABLE: &str = "LANECOST_QUESTIONS";

/// The extensions of two files beside the plugin, which then take the place of all variables: a snapshot, and the trip.
pub const PINNED_SNAPSHOT: &str = "toml";
pub const PINNED_TRIP: &str = "trip";

/// The most loops in one [`Lookup`].
pub const MOST_LOOPS: usize = 256;

/// What the plans of one cut-out loop cost on one core, for one workload.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[schema(as = LoopQuestion)]
pub struct Question {
    pub core: String,
    /// A count (`100`), a range (`1..32`) or a weighted mix (`7:90,1000:10`).
    pub trip: String,
    /// LLVM IR that defines the function `kernel`, with one loop or one nest.
    pub ir: String,
    /// Compiler flags, such as `-O2`.
    #[serde(default)]
    pub flags: Vec<String>,
    /// Values for the kernel's parameters, each as `NAME=VALUE`.
    #[serde(default)]
    pub arguments: Vec<String>,
    /// Without any, every plan.
    #[serde(default)]
    pub plans: Vec<String>,
    /// Further counts. A plan that is slower than LLVM's at one of them is marked with `loses_at`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<u64>,
    /// Whether only the plans that may be chosen are wanted, which takes less time.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub best_only: bool,
    /// What a record says of the loop's other inputs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recorded: Option<Placing>,
}

impl Question {
    /// The same for calls as a record has them. Its values replace those that were guessed, which would otherwise stay.
    pub fn placed(mut self, recorded: Placing) -> Self {
        let name = |argument: &str| argument.split_once('=').map(|(name, _)| name.to_owned());
        for guess in &mut self.arguments {
            if let Some(real) = recorded.arguments.iter().find(|real| name(real) == name(guess)) {
                guess.clone_from(real);
            }
        }
        Self { recorded: Some(recorded), ..self }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = LoopAnswer)]
pub enum Answer {
    Measured(Costs),
    /// Not measured yet.
    Pending,
    Failed {
        reason: String,
        /// Whether the fault is in the asker's settings, such as the core, the trip or the token, and not in the loop.
        #[serde(default)]
        refused: bool,
    },
}

impl Answer {
    /// For a fault in the loop.
    pub fn failed(reason: impl Into<String>) -> Self {
        Self::Failed { reason: reason.into(), refused: false }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = LoopCosts)]
pub struct Costs {
    /// Plans whose costs differ by less than this share are tied.
    pub tie_margin: f64,
    /// Only plans whose results were verified.
    pub plans: Vec<PlanCost>,
    /// Whether LLVM's own plan failed verification.
    #[serde(default)]
    pub llvm_is_wrong: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PlanCost {
    #[schema(value_type = String)]
    pub plan: Plan,
    /// Cycles for each call.
    pub cycles: f64,
    /// Half the width of the 95% confidence interval of `cycles`.
    pub interval: f64,
    /// Where it is slower than LLVM's plan, or is not known to keep up with it, such as `at trip 3`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub loses_at: Option<String>,
}

impl PlanCost {
    /// An exact cost.
    pub fn new(plan: Plan, cycles: f64) -> Self {
        Self { plan, cycles, interval: 0.0, loses_at: None }
    }
}

/// The body of `POST /api/v1/lookup`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Lookup {
    pub loops: Vec<Question>,
}

/// The answer to a [`Lookup`], in the same order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = LookupReply)]
pub struct Reply {
    pub loops: Vec<Answer>,
}

/// The plan to apply, and the evidence for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Choice {
    pub plan: Plan,
    pub cycles: f64,
    /// `None` if LLVM's own plan is wrong.
    pub llvm_cycles: Option<f64>,
}

impl Question {
    /// Names the loop whatever its workload. It survives renaming, moving and comments, and changes with the loop's
    /// operations, its alias, alignment and range facts, the target and the flags.
    pub fn fingerprint(&self) -> String {
        let Self { core, ir, flags, arguments, plans, trip: _, checks: _, best_only: _, recorded: _ } = self;
        let bytes = serde_json::to_vec(&(core, flags, arguments, plans)).expect("strings can be written");
        blake3::Hasher::new().update(&bytes).update(ir.as_bytes()).finalize().to_hex()[..20].into()
    }
}

impl Timed for PlanCost {
    fn cost(&self) -> (f64, f64) {
        (self.cycles, self.interval)
    }
}

impl Costs {
    pub fn of(&self, plan: &Plan) -> Option<&PlanCost> {
        self.plans.iter().find(|cost| cost.plan == *plan)
    }

    pub fn cheapest(&self, mut accept: impl FnMut(&Plan) -> bool) -> Option<&PlanCost> {
        self.plans.iter().filter(|cost| accept(&cost.plan)).min_by(|one, other| one.cycles.total_cmp(&other.cycles))
    }

    /// Whether one plan is cheaper than another by more than a tie.
    pub fn beats(&self, one: &PlanCost, other: &PlanCost) -> bool {
        !choose::is_tie(one, other, self.tie_margin)
    }

    /// The cheapest accepted plan that loses nowhere, if it beats LLVM's own or that is wrong, and else LLVM's own.
    /// `None` if LLVM's own was not measured.
    pub fn choose(&self, mut accept: impl FnMut(&Plan) -> bool) -> Option<Choice> {
        let llvm = if self.llvm_is_wrong { None } else { Some(self.of(&Plan::Llvm)?) };
        let plans = self.plans.iter().filter(|cost| cost.loses_at.is_none() && accept(&cost.plan));
        let best = choose::best(plans, llvm, self.tie_margin)?;
        Some(Choice { plan: best.plan.clone(), cycles: best.cycles, llvm_cycles: llvm.map(|llvm| llvm.cycles) })
    }

    /// Whether every figure could have been measured.
    pub fn is_plausible(&self) -> bool {
        self.tie_margin >= 0.0 && self.plans.iter().all(|cost| cost.cycles > 0.0 && cost.interval >= 0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(cycles: f64, interval: f64) -> String {
        let cost = |name: &str, cycles| PlanCost { interval, ..PlanCost::new(name.parse().unwrap(), cycles) };
        let costs = Costs {
            tie_margin: 0.05,
            plans: vec![cost("llvm", 100.0), cost("vf4-ic1-folded", cycles)],
            llvm_is_wrong: false,
        };
        costs.choose(|_| true).unwrap().plan.to_string()
    }

    #[test]
    fn llvm_is_overridden_only_beyond_a_tie() {
        assert_eq!(chosen(94.0, 0.0), "vf4-ic1-folded");
        assert_eq!(chosen(96.0, 0.0), "llvm");
        assert_eq!(chosen(94.0, 5.0), "llvm");
    }
}
