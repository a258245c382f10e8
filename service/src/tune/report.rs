//! Estimates where a program's time goes, and what its plans gain.
//!
//! A measured loop takes its calls times their cycles. For all other code, an operation is taken to cost what it does
//! on average in the measured loops' scalar plans.

use super::costs::{Entry, Measured};
use itertools::Itertools;
use model::Plan;
use model::recording::{HOT_SHARE, Recording};
use model::tuning::{Decision, HotLoop, PlannedLoop, Tuning};

/// A loop that has costs, with how many timed calls the runs come to.
fn costed<'a>(each: &PlannedLoop, measured: &'a Measured) -> Option<(&'a Entry, f64)> {
    let entries = each.questions.iter().filter_map(|(question, calls)| Some((measured.entry(question)?, *calls)));
    entries.into_iter().find(|(entry, _)| entry.costs().is_some())
}

fn cycles_of(entry: &Entry, plan: &Plan) -> Option<f64> {
    Some(entry.costs()?.of(plan)?.cycles)
}

pub fn of(loops: &[PlannedLoop], measured: &Measured, recording: &Recording) -> Tuning {
    let in_runs = |each: &PlannedLoop, plan: &Plan| {
        costed(each, measured).and_then(|(entry, calls)| Some(calls * cycles_of(entry, plan)?))
    };
    let scalar = loops.iter().filter_map(|each| Some((in_runs(each, &Plan::Scalar)?, each.operations)));
    let (cycles, operations) = scalar.fold((0.0, 0.0), |sums, each| (sums.0 + each.0, sums.1 + each.1));
    let each_operation = if operations > 0.0 { cycles / operations } else { 1.0 };
    let whole = recording.operations() * each_operation;
    let time = |each: &PlannedLoop| in_runs(each, &Plan::Llvm).unwrap_or(each.share * whole);
    let total = whole + loops.iter().map(|each| time(each) - each.share * whole).sum::<f64>();

    let rows = loops.iter().map(|each| HotLoop { share: time(each) / total, ..row(each, measured) });
    let in_blocks = |function: &str| -> f64 {
        loops.iter().filter(|each| each.is_unrolled && each.function == function).map(|each| each.share).sum()
    };
    let outside = recording.shares_outside_loops().map(|(site, share)| (site, share - in_blocks(&site.function)));
    let others = outside.filter(|&(_, share)| share >= HOT_SHARE).map(|(site, share)| HotLoop {
        function: site.function.clone(),
        location: site.file.clone(),
        share: share * whole / total,
        reason: Some("this code is in no innermost loop, and in no block that has plans".into()),
        ..HotLoop::default()
    });
    let loops = rows.chain(others).sorted_by(|one, other| other.share.total_cmp(&one.share)).collect_vec();
    let saved = loops.iter().filter_map(|each| Some(each.share * (1.0 - each.cycles? / each.llvm_cycles?)));
    Tuning { expected_gain: 1.0 / (1.0 - saved.sum::<f64>()), loops, ..Tuning::default() }
}

fn row(each: &PlannedLoop, measured: &Measured) -> HotLoop {
    let asked = || each.questions.iter().chain(&each.outer).filter_map(|(question, _)| measured.entry(question));
    let (decided, choice, reason) = match &each.decision {
        Decision::Open => (None, None, None),
        Decision::Chosen(question, choice) => (measured.entry(question), Some(choice), None),
        Decision::Kept(own) => (None, None, asked().find_map(|it| it.objection.clone()).or(Some(own.clone()))),
    };
    let entry = decided.or(costed(each, measured).map(|(entry, _)| entry));
    HotLoop {
        function: each.function.clone(),
        location: each.location.clone(),
        share: 0.0,
        trip: entry.map(|entry| entry.question.trip.clone()),
        llvm_cycles: entry.and_then(|entry| cycles_of(entry, &Plan::Llvm)),
        plan: choice.map(|choice| choice.plan.to_string()),
        cycles: choice.map(|choice| choice.cycles),
        is_native: entry.is_some_and(|entry| entry.is_native),
        reason,
    }
}
