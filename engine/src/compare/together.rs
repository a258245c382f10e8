//! What a function gains when each of its loops gets its best plan.

use super::compiled::{AskedLoop, CompiledRequest};
use super::linked_loop::LinkedLoop;
use super::timing::Timings;
use crate::lower::{Decision, Wanted};
use crate::rank::LLVM;
use crate::report::Choice;
use crate::source::Function;
use crate::verify::verify;
use crate::{Error, Report, Trip, time};
use itertools::Itertools;
use rayon::prelude::*;
use vectorizer::Plan;

/// Each loop's location and plan. The first is the loop whose arguments the function is called with.
type Plans = Vec<(String, Plan)>;

/// The report has been ranked. A function whose plans cannot be made or verified together gets no figure.
pub fn note_gains(compiled: &CompiledRequest, report: &mut Report) {
    if compiled.request.best_only || compiled.compiler.toolchain.is_some() {
        return;
    }
    let of_function = |function: &Function| {
        let groups = gaining(report, &function.name);
        let (loops, _) = (!groups.is_empty()).then(|| compiled.loops(function))?.ok()?;
        let of_group = |(plans, trips): (Plans, Vec<Trip>)| {
            let timed = costs(compiled, &loops, &plans, &trips).unwrap_or_default().into_iter();
            timed.map(move |(trip, cycles)| (function.name.clone(), plans[0].clone(), trip, cycles))
        };
        Some(groups.into_par_iter().flat_map_iter(of_group).collect::<Vec<_>>())
    };
    let found: Vec<_> = compiled.program.functions.par_iter().filter_map(of_function).flatten().collect();
    for (function, (location, plan), trip, cycles) in found {
        let wanted = (&function, &location, trip.as_str(), &plan.to_string());
        let rows = report.results.iter_mut().filter(|it| (&it.function, &it.location, &*it.trip, &it.plan) == wanted);
        rows.for_each(|row| row.together_cycles = Some(cycles));
    }
}

/// The best plans of a function wherever several of its loops gain, each with the trips at which they are the best.
fn gaining(report: &Report, function: &str) -> Vec<(Plans, Vec<Trip>)> {
    let of_llvm = report.results.iter().filter(|it| it.function == function && it.plan == LLVM);
    let of_llvm: std::collections::HashMap<_, _> =
        of_llvm.filter_map(|it| Some(((&it.location, &it.trip), it.cycles?))).collect();
    let length = |choice: &Choice| of_llvm.get(&(&choice.location, &choice.trip)).copied();
    let choices = report.choices.iter().filter(|it| it.function == function && it.best != LLVM && length(it).is_some());
    let at_trip = |(trip, mut choices): (&String, Vec<&Choice>)| {
        // The longest call is the likeliest to run all of the loops.
        choices.sort_by(|one, other| length(other).partial_cmp(&length(one)).expect("cycles are finite"));
        let plans = choices.iter().filter_map(|it| Some((it.location.clone(), it.best.parse().ok()?)));
        // `scalar` is always built with the other loops as LLVM has them.
        let plans: Plans = plans.sorted_by_key(|(_, plan)| *plan == Plan::Scalar).collect();
        (plans.len() > 1 && plans[0].1 != Plan::Scalar).then_some((plans, trip.parse().ok()?))
    };
    choices.into_group_map_by(|it| &it.trip).into_iter().filter_map(at_trip).into_group_map().into_iter().collect()
}

fn costs(
    compiled: &CompiledRequest,
    loops: &[AskedLoop],
    plans: &Plans,
    trips: &[Trip],
) -> Result<Vec<(Trip, f64)>, Error> {
    let asked = |location: &str| loops.iter().find(|each| each.site.location == location).expect("it was measured");
    let (target, plan) = (asked(&plans[0].0), &plans[0].1);
    let decision = |(location, plan): &(String, Plan)| Decision {
        symbol: target.callee.function.symbol.clone(),
        site: asked(location).site.clone(),
        plan: plan.clone(),
    };
    let beside = plans[1..].iter().map(decision).collect();
    let wanted = Wanted { plans: vec![plan.clone()], unfused: true, beside, ..Wanted::default() };
    let linked = LinkedLoop::new(compiled, target, &wanted)?;
    let Some(named) = linked.versions.iter().find(|named| named.name == plan.to_string()) else {
        return Ok(Vec::new());
    };
    // The other loops take other paths at other counts.
    let mut version = named.version.clone()?;
    let steps = plans[1..].iter().flat_map(|(_, plan)| plan.steps(compiled.core.target.vector_bits));
    version.steps = version.steps.map(|own| own.into_iter().chain(steps).unique().collect());
    if verify(&linked.baseline, &version, trips)?.is_some() {
        return Ok(Vec::new());
    }
    let workloads = time::workloads(&linked.baseline, trips)?;
    let timings = Timings::of(&linked);
    let cost = |workload| Ok(timings.cost(named, workload, time::measure)?.cycles);
    workloads.iter().flatten().map(|workload| cost(workload).map(|cycles| (workload.trip.clone(), cycles))).collect()
}
