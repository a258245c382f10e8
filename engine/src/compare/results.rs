//! Checks and times the versions of one loop.

use super::linked_loop::{LinkedLoop, NamedVersion};
use super::{advice, reordering};
use crate::call::Version;
use crate::guest::{MemoryPermit, Spares};
use crate::lower::{Build, Wanted};
use crate::report::{CoreCost, LoopReport, Measurement, PlanReport};
use crate::time::{self, Bench, Cost, Workload};
use crate::verify::verify;
use crate::{Error, cores, rank};
use itertools::Itertools;
use model::call::MeasuredLoop;
use rayon::prelude::*;
use std::collections::HashMap;
use vectorizer::Plan;

#[derive(Clone, Default)]
struct Outcome {
    /// What is wrong with the code, if anything.
    problem: Option<String>,
    /// For each workload at which it is offered. Of the versions that are wrong, only a candidate is timed, and only where it runs to its end.
    costs: Vec<Option<Cost>>,
}

/// For a choice, the further trips are there to show where any plan loses.
fn is_offered(linked: &LinkedLoop, named: &NamedVersion, workload: &Workload) -> bool {
    linked.compiled.request.best_only || named.build.as_ref().is_none_or(|build| build.suits(&workload.trip))
}

fn measure_version<'w>(
    linked: &'w LinkedLoop,
    version: &Version,
    workloads: &'w [Workload],
    benches: &Spares<Bench<'w>>,
) -> Result<Outcome, Error> {
    let _permit = MemoryPermit::wait_for(workloads.iter().map(Workload::bytes).max().unwrap_or(0));
    let has_code = |named: &&NamedVersion| named.version.as_ref().is_ok_and(|own| own.symbol == version.symbol);
    let is_wanted =
        |workload: &Workload| linked.versions.iter().filter(has_code).any(|it| is_offered(linked, it, workload));
    let trips = workloads.iter().filter(|it| is_wanted(it)).map(|workload| workload.trip.clone()).collect_vec();
    let mut outcome = Outcome { problem: verify(&linked.baseline, version, &trips)?, costs: Vec::new() };
    for workload in workloads.iter().filter(|_| outcome.problem.is_none() || version.is_candidate()) {
        let known = linked.harness().constant_trip.and_then(|_| outcome.costs.iter().flatten().next().cloned());
        if known.is_some() || !is_wanted(workload) {
            outcome.costs.push(known);
            continue;
        }
        let mut bench = Bench::reusing(benches, linked.harness(), version, workload)?;
        match time::measure(&linked.compiled.cores.cores, &linked.trip_run_for(workload)?, &mut bench) {
            Err(Error::Kernel(_) | Error::Limit(_)) if outcome.problem.is_some() => outcome.costs.push(None),
            cost => outcome.costs.push(Some(cost?)),
        }
        // A wrong version may have written where a bench does not clean up.
        if outcome.problem.is_none() {
            bench.put_back(benches);
        }
    }
    Ok(outcome)
}

/// By symbol, so that equal code is run once.
fn all_costs(linked: &LinkedLoop, workloads: &[Workload]) -> Result<HashMap<String, Result<Outcome, Error>>, Error> {
    let versions = linked.versions.iter().flat_map(|named| &named.version);
    let versions = versions.unique_by(|version| &version.symbol).collect_vec();
    let benches = Spares::default();
    let measure = |version: &Version| (version.symbol.clone(), measure_version(linked, version, workloads, &benches));
    let mut costs: HashMap<_, _> = versions.into_par_iter().with_max_len(1).map(measure).collect();

    let builds = linked.versions.iter().flat_map(|named| &named.build);
    let failed =
        builds.filter(|build| matches!(costs.get(&build.code.symbol), Some(Ok(Outcome { problem: Some(_), .. }))));
    let failed = failed.map(|build| build.plan.clone()).collect_vec();
    if !linked.has_unfused && !failed.is_empty() {
        let again = LinkedLoop::new(
            linked.compiled,
            linked.target,
            &Wanted { plans: failed, unfused: true, ..Wanted::default() },
        )?;
        let outcomes = time::workloads(&again.baseline, &workloads.iter().map(|each| each.trip.clone()).collect_vec())?;
        costs.extend(all_costs(&again, &outcomes.into_iter().collect::<Result<Vec<_>, _>>()?)?);
    }
    Ok(costs)
}

/// For each workload, a measurement of each version.
fn results(linked: &LinkedLoop, workloads: &[Workload]) -> Result<Vec<Measurement>, Error> {
    let costs = all_costs(linked, workloads)?;
    let costs_of = |named: &NamedVersion| named.version.clone().and_then(|version| costs[&version.symbol].clone());
    costs_of(&linked.versions[0])?;

    let outcomes = linked.versions.iter().map(|named| {
        costs_of(named).unwrap_or_else(|error| Outcome { problem: Some(error.to_string()), ..Outcome::default() })
    });
    let outcomes = linked.versions.iter().zip(outcomes).collect_vec();
    let rows = workloads.iter().enumerate().cartesian_product(&outcomes);
    let rows = rows.filter(|((_, workload), (named, _))| is_offered(linked, named, workload));
    let rows = rows.map(|((index, workload), (named, Outcome { problem, costs }))| {
        let cost = costs.get(index).and_then(Option::as_ref);
        let cycles = cost.map(|cost| cost.cycles);
        Measurement {
            function: linked.target.callee.function.name.clone(),
            location: linked.target.site.location.clone(),
            plan: named.name.clone(),
            trip: workload.trip.to_string(),
            cycles: cycles.filter(|_| problem.is_none()),
            unverified_cycles: cycles.filter(|_| problem.is_some()),
            interval: cost.map_or(0.0, |cost| cost.interval),
            instructions: cost.map(|cost| cost.instructions),
            verified: problem.is_none(),
            predicated: named.build.as_ref().map_or(cost.is_some_and(|cost| cost.masked), |build| build.predicated),
            sampled: cost.is_some_and(|cost| cost.sampled),
            problem: problem.clone(),
            cores: cost.map(|cost| core_costs(linked, cost)).unwrap_or_default(),
            loses_on: Vec::new(),
            advice: None,
            reordered_cycles: None,
            together_cycles: None,
        }
    });
    Ok(rows.collect())
}

/// Nothing for a single core.
fn core_costs(linked: &LinkedLoop, cost: &Cost) -> Vec<CoreCost> {
    let cores = linked.compiled.cores.cores.iter().zip(&cost.on_cores).filter(|_| cost.on_cores.len() > 1);
    cores.map(|(core, &(cycles, interval))| CoreCost { core: core.name.clone(), cycles, interval }).collect()
}

/// GCC does not say what it chose, but its code shows whether it vectorized.
fn chosen(linked: &LinkedLoop, build: &Build) -> Option<String> {
    if !linked.compiled.compiler.is_gcc() {
        return build.chosen();
    }
    let scalar = linked.versions.iter().flat_map(|version| &version.build).find(|other| other.plan == Plan::Scalar)?;
    (build.plan == Plan::Llvm && build.code.symbol != scalar.code.symbol).then(|| "vectorized".into())
}

fn plan_reports(linked: &LinkedLoop, results: &[Measurement]) -> Vec<PlanReport> {
    let (rankings, margin) = (rank::rankings(results), cores::set_summary(&linked.compiled.cores).tie_margin);
    let winners = rankings.iter().filter_map(|ranking| ranking.best(margin)).collect_vec();
    let report = |NamedVersion { name, build, .. }: &NamedVersion| PlanReport {
        name: name.clone(),
        same_code: build.as_ref().map(|build| build.same_code.clone()).unwrap_or_default(),
        pragma: winners.iter().find(|winner| winner.plan == *name).and_then(|it| it.advice.as_ref()?.pragma.clone()),
        chosen: build.as_ref().and_then(|build| chosen(linked, build)),
        candidate: build.is_none(),
    };
    linked.versions.iter().map(report).collect()
}

pub fn measure(linked: &LinkedLoop) -> Result<MeasuredLoop, Error> {
    let (workloads, skipped) = linked.workloads()?;
    let mut results = results(linked, &workloads)?;
    advice::note_losing_cores(linked, &mut results);
    advice::note_losses_on_changing_data(linked, &workloads, &mut results);
    if !linked.compiled.request.best_only {
        advice::advise(linked, &mut results);
        reordering::note_gain(linked, &mut results);
    }
    let notes = linked.notes.clone();
    let report = LoopReport {
        function: linked.target.callee.function.name.clone(),
        location: linked.target.site.location.clone(),
        arguments: linked.harness().arguments(),
        assumptions: linked.assumptions(),
        plans: plan_reports(linked, &results),
        rejected: linked.rejected.clone(),
        notes,
        has_fixed_count: linked.harness().constant_trip.is_some(),
        no_plan: linked.no_plan.clone(),
    };
    let arguments_taken = linked.harness().taken.clone();
    Ok(MeasuredLoop { report, results, skipped, arguments_taken })
}
