//! Applies the verdicts to the real function.

use super::verdict::{Kept, LoopKey, Verdict, apply_exactly};
use super::warning::{contained, panic_on_request};
use crate::graph::block::{self, FixedBlock, Scope};
use crate::pipeline::has_open_loops;
use crate::{Code, Loop, Plan, Refusal, apply_to_block};
use itertools::Itertools;
use llvm::analysis::Analyses;
use llvm::ir::{Function, Value};
use llvm::passes::host::remark;
use model::tuning::{Decision, PlannedLoop};

/// Returns whether LLVM's vectorizer should still run on the function. If a plan goes wrong halfway, the function gets
/// its body back. `hot` learns of each plan that could not be given.
pub fn carry_out<'m>(
    function: Function<'m>,
    analyses: &Analyses<'m>,
    verdicts: &[Verdict],
    hot: &mut [PlannedLoop],
) -> bool {
    let attempt = || {
        let before = analyses.copy(function);
        let loops = Loop::all(analyses, function);
        let keyed =
            loops.iter().zip(LoopKey::of_all(function, &loops)).map(|(it, key)| (Replaced::Loop(it), it.start(), key));
        let has_fixed = verdicts.iter().any(is_fixed);
        let mut blocks =
            if has_fixed { FixedBlock::all(&Code { function, analyses: analyses.clone() }) } else { Vec::new() };
        blocks.retain(|block| !loops.iter().any(|each| block.holds(each)));
        let keyed = blocks.iter().map(|it| (Replaced::Block(it), it.start(), LoopKey::of_block(it))).chain(keyed);
        let chosen = keyed.flat_map(|(place, start, key)| {
            verdicts.iter().filter(move |verdict| verdict.key == key).map(move |verdict| (place, start, verdict))
        });
        // A fixed block has to be read before any of its loops changes.
        let chosen = chosen.sorted_by_key(|(.., verdict)| !is_fixed(verdict)).collect_vec();
        let outcomes = contained(|| chosen.iter().map(|(place, _, verdict)| give(place, verdict)).collect::<Vec<_>>());
        let is_as_measured = |outcome: &Result<_, _>| !matches!(outcome, Err(Kept::TurnsOutOtherwise { .. }));
        let outcomes = outcomes.filter(|outcomes| outcomes.iter().all(is_as_measured)).unwrap_or_else(|| {
            before.restore();
            vec![Err(Kept::Undone); chosen.len()]
        });
        for ((_, start, verdict), outcome) in chosen.iter().zip(&outcomes) {
            remark(function, *start, &outcome.as_ref().map_or_else(Kept::remark, |()| verdict.to_string()));
            if let (Some(index), Err(kept)) = (verdict.hot, outcome) {
                hot[index].decision = Decision::Kept(kept.in_brief());
            }
        }
        outcomes.iter().all(Result::is_err) || has_open_loops(&Loop::all(analyses, function))
    };
    contained(attempt).unwrap_or(true)
}

#[derive(Clone, Copy)]
enum Replaced<'a, 'm> {
    Loop(&'a Loop<'m>),
    /// One with no loop.
    Block(&'a FixedBlock<'m>),
}

fn is_fixed(verdict: &Verdict) -> bool {
    matches!(&verdict.choice.plan, Plan::Block(plan) if plan.scope == Scope::Fixed)
}

fn give(replaced: &Replaced, verdict: &Verdict) -> Result<(), Kept> {
    let target = match (replaced, &verdict.choice.plan) {
        (Replaced::Loop(target), _) => target,
        (Replaced::Block(block), plan @ Plan::Block(own)) => {
            return apply_to_block(block, own).map_err(|why| Kept::Refused { plan: plan.clone(), why });
        }
        (Replaced::Block(_), plan) => return Err(Kept::Refused { plan: plan.clone(), why: Refusal::Vanished }),
    };
    let has_vector_form = |each: Value| each.calls("") && each.call_attribute("vector-function-abi-variant").is_some();
    // Another loop's plan may have replaced this one, and then `apply` says so.
    if target.exists() && target.instructions().any(has_vector_form) {
        return Err(Kept::VectorLibrary);
    }
    // The loops of one block have one question, and so the plan that the first of them has given it.
    if is_fixed(verdict) && block::has_fixed_plan(target) {
        return Ok(());
    }
    apply_exactly(target, &verdict.choice.plan).inspect(|()| panic_on_request("apply"))
}
