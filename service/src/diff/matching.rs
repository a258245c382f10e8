//! Finds each loop's partner in the other run.

use super::change::{Change, Outcome, Verdict};
use super::run::{MeasuredFile, Run};
use itertools::Itertools;
use model::digest::{Case, Cost, LoopDigest};
use rayon::prelude::*;
use std::collections::HashMap;

/// What one side has of a function.
#[derive(Default)]
struct Function<'a> {
    /// In source order.
    loops: Vec<&'a LoopDigest>,
    /// Why some of its loops or trips are missing.
    problem: Option<&'a str>,
}

/// Joins two lists by key. Items that share a key are joined in order.
fn join<T, K: Ord>(sides: [impl IntoIterator<Item = (K, T)>; 2]) -> impl Iterator<Item = [Option<T>; 2]> {
    let [before, after] = sides.map(|side| side.into_iter().sorted_by(|a, b| a.0.cmp(&b.0)));
    let pairs = before.merge_join_by(after, |a, b| a.0.cmp(&b.0));
    pairs.map(|pair| pair.map_any(|(_, item)| item, |(_, item)| item).left_and_right().into())
}

/// The later side's, or else the earlier one's.
fn latest<T>([before, after]: [Option<T>; 2]) -> T {
    after.or(before).expect("one side has it")
}

pub fn changes(before: &Run, after: &Run, plan: &str, widest_margin: f64) -> Vec<Change> {
    // A lone file or core stands against the other side's, whatever their names.
    let one_file = [before, after].iter().all(|run| run.files.iter().map(|each| &each.file).all_equal());
    let one_core = [before, after].iter().all(|run| run.cores().len() == 1);
    let keyed = [before, after].map(|run| {
        run.files.iter().map(|each| (((!one_file).then_some(&each.file), (!one_core).then_some(&each.core)), each))
    });
    let measured = join(keyed).filter(|files| !files.iter().flatten().any(|file| file.is_cancelled()));
    let files: Vec<_> =
        measured.collect_vec().into_par_iter().map(|files| file_changes(files, plan, widest_margin)).collect();
    let mut changes = Vec::with_capacity(files.iter().map(Vec::len).sum());
    changes.extend(files.into_iter().flatten());
    changes
}

fn file_changes<'a>(files: [Option<&'a MeasuredFile>; 2], plan: &str, widest_margin: f64) -> Vec<Change> {
    let MeasuredFile { file, core, .. } = latest(files);
    let digests = files.iter().flatten().flat_map(|file| &file.digest);
    let margin = digests.map(|digest| digest.tie_margin).fold(0.0, f64::max).min(widest_margin);
    let change = |function: &str, location: &str, trip: &str, [before, after]: [Option<Outcome>; 2]| {
        let costs = before.as_ref().zip(after.as_ref()).and_then(|(before, after)| before.cycles.zip(after.cycles));
        Change {
            file: file.into(),
            function: function.into(),
            location: location.into(),
            core: core.into(),
            trip: trip.into(),
            verdict: Verdict::of(before.as_ref(), after.as_ref(), margin),
            ratio: costs.map(|(before, after)| after / before),
            cycles_gained: costs.map(|(before, after)| before - after),
            changed_plan: costs.is_some() && !before.iter().chain(&after).map(|outcome| &outcome.plan).all_equal(),
            before,
            after,
        }
    };
    let file_problems = files.map(|file| Some(file?.digest.as_ref().err()?.to_string()));
    let mut changes = Vec::new();
    let named = files.map(|file| functions(file).into_iter().map(|named| (named.0, named)));
    for pair in join(named) {
        let name = latest(pair.each_ref().map(|side| Some(side.as_ref()?.0)));
        let sides = pair.map(|side| side.map(|(_, function)| function).unwrap_or_default());
        let missing = [0, 1].map(|side| sides[side].problem.or(file_problems[side].as_deref()).map(failure));
        if sides.iter().all(|side| side.loops.is_empty()) {
            changes.push(change(name, "", "", missing.clone()));
        }
        // Lines move as a file is edited, so they decide only where the loops cannot be counted off.
        let by_order = sides[0].loops.len() == sides[1].loops.len()
            && (missing.iter().all(Option::is_none) || sides[0].loops.len() == 1);
        let line = |found: &'a LoopDigest| found.location.split_once(':').filter(|_| !by_order).map(|(_, line)| line);
        let first = changes.len();
        for loops in join(sides.each_ref().map(|side| side.loops.iter().map(|&found| (line(found), found)))) {
            let location = &latest(loops).location;
            let cases =
                loops.map(|found| found.into_iter().flat_map(|found| &found.cases).map(|case| (&case.trip, case)));
            for cases in join(cases) {
                let outcomes = [0, 1].map(|side| {
                    let measured = || Some(outcome(files[side]?, loops[side]?, cases[side]?.cost(plan)));
                    measured().or_else(|| missing[side].clone())
                });
                changes.push(change(name, location, &latest(cases).trip, outcomes));
            }
        }
        if changes[first..].iter().any(|change| matches!(change.verdict, Verdict::Appeared | Verdict::Vanished)) {
            for (trip, cases) in whole_function(&sides, plan) {
                let outcomes = [0, 1].map(|side| Some(outcome(files[side]?, cases[side].0, cases[side].1.cost(plan))));
                let whole = change(name, "", trip, outcomes);
                let is_told = |known: &Change| (&known.trip, known.ratio) == (&whole.trip, whole.ratio);
                if !changes[first..].iter().any(is_told) {
                    changes.push(whole);
                }
            }
        }
    }
    if changes.is_empty() && file_problems.iter().any(Option::is_some) {
        changes.push(change("", "", "", file_problems.map(|problem| problem.as_deref().map(failure))));
    }
    changes
}

/// A cost is that of a whole call, so two versions of a function can be compared even if their loops cannot be paired.
/// This gives the dearest case of each side at each trip that both have.
fn whole_function<'a>(sides: &[Function<'a>; 2], plan: &str) -> Vec<(&'a str, [(&'a LoopDigest, &'a Case); 2])> {
    let cases = sides.each_ref().map(|side| {
        let cases = side.loops.iter().flat_map(|&found| found.cases.iter().map(move |case| (found, case)));
        let cases = cases.filter_map(|(found, case)| Some((case.cost(plan).cycles?, (found, case))));
        cases.sorted_by(|one, other| other.0.total_cmp(&one.0)).map(|(_, case)| case).collect_vec()
    });
    let by_trip = cases
        .each_ref()
        .map(|side| side.iter().map(|&(found, case)| (case.trip.as_str(), (found, case))).unique_by(|(trip, _)| *trip));
    let shared = join(by_trip).filter_map(|[before, after]| Some((after?.1.trip.as_str(), [before?, after?])));
    let shared = shared.collect_vec();
    // A loop whose count is in the source is measured at that count, which an edit may have changed.
    match (cases[0].first(), cases[1].first()) {
        (Some(&before), Some(&after)) if shared.is_empty() && before.0.has_fixed_count && after.0.has_fixed_count => {
            vec![(after.1.trip.as_str(), [before, after])]
        }
        _ => shared,
    }
}

fn functions(file: Option<&MeasuredFile>) -> HashMap<&str, Function<'_>> {
    let mut functions = HashMap::<_, Function>::new();
    let Some(MeasuredFile { digest: Ok(digest), .. }) = file else { return functions };
    for found in &digest.loops {
        functions.entry(&*found.function).or_default().loops.push(found);
    }
    for failure in &digest.failures {
        functions.entry(&*failure.function).or_default().problem = Some(&failure.reason);
    }
    functions
}

fn failure(problem: &str) -> Outcome {
    Outcome { problem: Some(problem.into()), ..Outcome::default() }
}

fn outcome(file: &MeasuredFile, found: &LoopDigest, cost: &Cost) -> Outcome {
    Outcome {
        stored: file.stored.clone(),
        core: (&file.core).into(),
        location: found.location.clone(),
        row: cost.row.clone(),
        plan: cost.plan().into(),
        cycles: cost.cycles,
        interval: cost.interval,
        problem: cost.problem.clone(),
    }
}
