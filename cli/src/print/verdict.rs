//! What `compare` tells the user to do about one loop at one trip.

use super::percent;
use model::rank::{LLVM, Ranking, SCALAR};
use model::report::{Choice, LoopReport, Measurement};

/// Whole sentences. `emit_command` writes the best plan.
pub fn verdict(the_loop: &LoopReport, ranking: &Ranking, choice: &Choice, emit_command: &str) -> Vec<String> {
    let is_candidate = |name: &str| the_loop.plans.iter().any(|plan| plan.candidate && plan.name == name);
    let Some(llvm) = ranking.results.iter().find(|result| result.plan == LLVM) else {
        let lead = format!("Your candidate {} is the fastest of those measured.", choice.best);
        let caution = "LLVM's own pick was not measured, so no change is advised. Add --plan llvm to measure it.";
        return is_candidate(&choice.best).then_some(lead).into_iter().chain([caution.into()]).collect();
    };
    let mut lines =
        Vec::from_iter(the_loop.no_plan.iter().map(|why| format!("There was no vector plan to try: {why}.")));
    if choice.best == LLVM {
        let rival = ranking.fastest(|result| ![LLVM, SCALAR, "slp"].contains(&&*result.plan));
        match (&the_loop.no_plan, rival) {
            (Some(_), _) => {}
            (None, Some(_)) => lines.push("LLVM's own pick is the best plan, or ties with it: change nothing.".into()),
            (None, None) => lines.push("No other vector plan has a cost, so there is none to advise.".into()),
        }
        return lines;
    }
    lines.push(match choice.llvm_regret {
        Some(regret) => format!("LLVM's own pick has a regret of {}.", percent(regret)),
        None => "LLVM's own pick is not verified, so do not use it.".into(),
    });
    let row = |plan: &str| ranking.plan(plan).expect("a choice names plans that have costs");
    let caveat = |result: &Measurement| result.advice.as_ref()?.caveat();
    let pragma = |result: &Measurement| result.advice.as_ref()?.pragma.clone();
    let best = row(&choice.best);
    lines.push(match pragma(best) {
        _ if is_candidate(&best.plan) => format!("Your candidate {} wins.", best.plan),
        Some(pragma) => format!("For {}, put this before the loop: {pragma}", best.plan),
        None => format!("For {}, run: {emit_command}", best.plan),
    });
    lines.extend(caveat(best));
    if let Some(other) = choice.best_with_pragma.as_deref().map(row) {
        let gain = llvm.cycles.zip(other.cycles).map(|(llvm, own)| format!(", {:.2}x as fast as LLVM's", llvm / own));
        lines.push(format!(
            "The best plan that a pragma gives is {}{}. For it, put this before the loop: {}",
            other.plan,
            gain.unwrap_or_default(),
            pragma(other).unwrap_or_default()
        ));
        lines.extend(caveat(other));
    }
    lines
}

/// What the loop would gain if its sum could be reordered, and how to allow that.
pub fn reordering(ranking: &Ranking, choice: &Choice) -> Option<String> {
    let (reordered, best) = (ranking.plan(LLVM)?.reordered_cycles?, ranking.plan(&choice.best)?.cycles?);
    Some(format!(
        "Strict floating point holds this loop back. If it may round differently, LLVM's code takes {reordered:.1} cycles, \
         {:.2}x as fast as {}. To allow that for this loop alone, put this before it: #pragma clang loop vectorize(enable). \
         To search the plans that it allows, add --assume reorder.",
        best / reordered,
        choice.best
    ))
}

pub fn together(ranking: &Ranking, choice: &Choice) -> Option<String> {
    let (together, llvm) = (ranking.plan(&choice.best)?.together_cycles?, ranking.plan(LLVM)?.cycles?);
    Some(format!(
        "With the best plan for each of its loops, {} takes {together:.1} cycles, and is {:.2}x as fast as LLVM's code.",
        choice.function,
        llvm / together
    ))
}
