//! From a loop's costs to the plan that it gets.

use super::questions::Asked;
use super::verdict::Kept;
use crate::costs::{Choice, Costs};
use crate::graph::block::Scope;
use crate::{Loop, Plan, candidates};

/// The plan with its evidence. It may be LLVM's own.
pub fn choose(target: Option<&Loop>, costs: &Costs, asked: &Asked) -> Result<Choice, Kept> {
    let (offered, is_nest) = (target.map(candidates::forced_plans).unwrap_or_default(), asked.is_nest);
    let choice = costs.choose(|plan| match plan {
        // It would keep the SLP vectorizer out of the rest of the function too.
        Plan::Scalar => false,
        Plan::Slp => target.is_some(),
        Plan::Llvm => true,
        // A question that names its plans is about a block or an outer loop, and names none of these.
        Plan::Forced(forced) => offered.contains(forced) && asked.question.plans.is_empty(),
        // These check their own legality. A loop that was cut out alone has no nest to jam.
        Plan::Own(own) => is_nest || own.jam == 1,
        // A fixed block may reach beyond a loop that was measured, so it has a question of its own.
        Plan::Block(own) => own.scope != Scope::Fixed || asked.question.plans.contains(&plan.to_string()),
    });
    choice.ok_or(Kept::NoBaseline)
}

/// Why [`choose`] gave LLVM's plan. A faster plan may have been passed over.
pub fn why_llvm(costs: &Costs, setting: String) -> Kept {
    let Some(llvm) = costs.of(&Plan::Llvm) else { return Kept::NoBaseline };
    match costs.cheapest(|_| true).filter(|fastest| costs.beats(fastest, llvm)).cloned() {
        None => Kept::NoGain { llvm_cycles: llvm.cycles, setting },
        Some(fastest) => match fastest.loses_at {
            Some(at) => Kept::Loses { plan: fastest.plan, at, setting },
            None => Kept::Unsuited { plan: fastest.plan, setting },
        },
    }
}
