//! Finds out what someone should know before they take a plan in place of LLVM's own.

use super::linked_loop::{LinkedLoop, NamedVersion};
use super::timing::Timings;
use crate::rank::{self, LLVM, Ranking};
use crate::report::{CHANGING_DATA, Measurement};
use crate::time::{self, Workload};
use crate::{Trip, cores};
use itertools::Itertools;
use model::advice::{Advice, Loss};
use model::choose::{Timed, is_tie, keeps_up, within_margin};
use rayon::prelude::*;
use std::collections::HashMap;
use vectorizer::Pragma;

/// The trip counts at which an advised plan is set against LLVM's, on and just short of whole vectors. Each round is
/// run only if calls were still short in the one before, since a nest may take very long over large counts.
const ROUNDS: [&[u64]; 3] = [&[1, 3, 4, 7, 8], &[15, 16, 31, 32], &[63, 64, 128, 255, 1000]];
const SHORT_CALL_INSTRUCTIONS: f64 = 5000.0;

/// How many plans are tried for a pragma where the winner has none. Each try is a run of the optimiser.
const PRAGMA_TRIES: usize = 3;

/// For a baseline, notes the cores on which each plan loses to LLVM's own.
pub fn note_losing_cores(linked: &LinkedLoop, results: &mut [Measurement]) {
    let of_llvm = results.iter().filter(|result| result.plan == LLVM);
    let of_llvm: HashMap<_, _> = of_llvm.map(|llvm| (llvm.trip.clone(), llvm.cores.clone())).collect();
    for result in results {
        let llvm = of_llvm.get(&result.trip).into_iter().flatten();
        let losing = itertools::izip!(&linked.compiled.cores.cores, &result.cores, llvm).filter(|(core, own, llvm)| {
            !within_margin((llvm.cycles, llvm.interval), (own.cycles, own.interval), core.tie_margin)
        });
        result.loses_on = losing.map(|(core, ..)| core.name.clone()).collect();
    }
}

/// Notes which of the plans that keep up with LLVM's own do so only while each call has the same data.
pub fn note_losses_on_changing_data(linked: &LinkedLoop, workloads: &[Workload], results: &mut [Measurement]) {
    let (timings, margin) = (Timings::of(linked), cores::set_summary(&linked.compiled.cores).tie_margin);
    let of_llvm = results.iter().filter(|result| result.plan == LLVM);
    let of_llvm: HashMap<_, _> = of_llvm.filter_map(|llvm| Some((llvm.trip.clone(), llvm.cycles?))).collect();
    results.par_iter_mut().filter(|result| result.plan != LLVM).for_each(|result| {
        let is_rival =
            result.cycles.zip(of_llvm.get(&result.trip)).is_some_and(|(own, &llvm)| keeps_up(own, llvm, margin));
        let workload = workloads.iter().find(|workload| workload.trip.as_str() == result.trip);
        if let (true, Some(workload), Some(instructions)) = (is_rival, workload, result.instructions)
            && timings.loses_on_changing_data(
                version(linked, &result.plan),
                version(linked, LLVM),
                workload,
                instructions,
            )
        {
            result.loses_on.push(CHANGING_DATA.into());
        }
    });
}

/// Gives advice to the winner of each trip, and, if no pragma gives that plan, to the best plan that one does give.
/// Nothing is advised where LLVM's own plan was not measured, for it might be the faster.
pub fn advise(linked: &LinkedLoop, results: &mut [Measurement]) {
    let margin = cores::set_summary(&linked.compiled.cores).tie_margin;
    let rankings = rank::rankings(results);
    let offers = rankings.iter().map(|ranking| (ranking.trip, offers(linked, ranking, margin))).collect_vec();

    let mut pragmas = HashMap::new();
    for place in 0..=PRAGMA_TRIES {
        let has_pragma = |plan: &&str| matches!(pragmas.get(plan), Some(Some(_)));
        let lacking = offers.iter().filter(|(_, plans)| !plans.iter().take(place).any(has_pragma));
        let next = lacking.filter_map(|(_, plans)| plans.get(place).copied());
        let untried = next.filter(|plan| !pragmas.contains_key(plan)).unique().collect_vec();
        pragmas.extend(untried.into_par_iter().map(|plan| (plan, pragma(linked, plan))).collect::<Vec<_>>());
    }
    let advised = offers.iter().flat_map(|(trip, plans)| {
        let with_pragma = plans.iter().find(|plan| matches!(pragmas.get(*plan), Some(Some(_))));
        plans.first().into_iter().chain(with_pragma).map(move |plan| (*trip, *plan))
    });
    let advised = advised.collect_vec();

    let llvm_is_right = results.iter().any(|result| result.plan == LLVM && result.verified);
    let plans = advised.iter().map(|&(_, plan)| plan).unique().collect_vec();
    let checked = if llvm_is_right { at_other_counts(linked, &plans, margin) } else { HashMap::new() };
    let advice = advised.into_iter().map(|(trip, plan)| {
        let advice = Advice { pragma: pragmas[plan].clone(), ..checked.get(plan).cloned().unwrap_or_default() };
        ((trip.to_owned(), plan.to_owned()), advice)
    });
    let mut advice: HashMap<_, _> = advice.collect();
    for result in results {
        result.advice = advice.remove(&(result.trip.clone(), result.plan.clone()));
    }
}

/// The winner, if it is to be advised, and then the next plans that beat LLVM's and that a pragma might give.
fn offers<'a>(linked: &LinkedLoop, ranking: &Ranking<'a>, margin: f64) -> Vec<&'a str> {
    let llvm = ranking.results.iter().find(|result| result.plan == LLVM);
    let Some((llvm, best)) = llvm.zip(ranking.best(margin).filter(|best| best.plan != LLVM)) else {
        return Vec::new();
    };
    let may_have_pragma = |plan| version(linked, plan).build.as_ref().is_some_and(|it| Pragma::of(&it.plan).is_some());
    let others = ranking.results.iter().copied().filter(|other| {
        other.plan != best.plan
            && other.may_be_chosen()
            && !is_tie(*other, *llvm, margin)
            && may_have_pragma(&other.plan)
    });
    [best].into_iter().chain(others.take(PRAGMA_TRIES)).map(|result| result.plan.as_str()).collect()
}

fn version<'a>(linked: &'a LinkedLoop, plan: &str) -> &'a NamedVersion {
    linked.versions.iter().find(|named| named.name == plan).expect("each result is of a version")
}

fn pragma(linked: &LinkedLoop, plan: &str) -> Option<String> {
    let target = linked.target;
    target.lowering.pragma(&target.callee.function.symbol, &target.site, version(linked, plan).build.as_ref()?)
}

/// For each plan, where it loses to LLVM's own. A count at which either cannot be run is passed over.
fn at_other_counts<'a>(linked: &LinkedLoop, plans: &[&'a str], margin: f64) -> HashMap<&'a str, Advice> {
    let mut checked = HashMap::<_, Advice>::new();
    if plans.is_empty() || linked.harness().constant_trip.is_some() {
        return checked;
    }
    for counts in ROUNDS {
        let trips: Vec<Trip> = counts.iter().flat_map(|count| count.to_string().parse()).collect();
        let workloads = time::workloads(&linked.baseline, &trips).into_iter().flatten().flatten().collect_vec();
        let (timings, names) = (Timings::of(linked), [&[LLVM], plans].concat());
        let costs_of = |plan: &&str| {
            workloads
                .iter()
                .map(|workload| timings.cost(version(linked, plan), workload, time::measure).ok())
                .collect_vec()
        };
        let costs: Vec<_> = names.par_iter().with_max_len(1).map(costs_of).collect();
        for (&plan, own) in plans.iter().zip(&costs[1..]) {
            for (workload, own, llvm) in itertools::izip!(&workloads, own, &costs[0]) {
                let (Some(own), Some(llvm), count) = (own, llvm, workload.trip.largest()) else { continue };
                let advice = checked.entry(plan).or_default();
                advice.checked_up_to = Some(count);
                if !within_margin((llvm.cycles, 0.0), (own.cycles, 0.0), margin) {
                    advice.losses.push(Loss { count, ratio: own.cycles / llvm.cycles });
                }
            }
        }
        if costs[0].iter().flatten().any(|llvm| llvm.instructions > SHORT_CALL_INSTRUCTIONS) {
            break;
        }
    }
    checked
}
