//! A vectorizer's questions about cut-out loops, in the terms of the main job.

use model::lookup::{Answer, Costs, PlanCost, Question};
use model::plan::GraphPlan;
use model::recording::{LoopWorkload, Workload};
use model::report::Measurement;
use model::request::Source;
use model::{Error, Plan, Report, Request, choose, rank};

pub fn request_for(question: &Question) -> Result<Request, Error> {
    let checks = question.checks.iter().map(u64::to_string).filter(|count| *count != question.trip);
    let trip: model::Trip = question.trip.parse()?;
    let recorded = |placing| vec![LoopWorkload { name: None, function: None, workload: Workload { trip, placing } }];
    Ok(Request {
        workloads: question.recorded.clone().map(recorded),
        source: Source { name: "kernel.ll".into(), text: question.ir.clone() },
        core: question.core.clone(),
        function: Some("kernel".into()),
        trips: [question.trip.clone()].into_iter().chain(checks).map(|trip| trip.parse()).collect::<Result<_, _>>()?,
        plans: question.plans.clone(),
        best_only: question.best_only,
        flags: question.flags.clone(),
        arguments: question.arguments.clone(),
        ..Request::default()
    })
}

/// `report` answers what [`request_for`] has made.
pub fn costs_in(report: &Report) -> Answer {
    if let Some(failure) = report.failures.first() {
        return Answer::failed(&failure.reason);
    }
    // A plan for an outer loop or for a block is the same for each of the loops inside it.
    let is_outer = |plan: &str| matches!(plan.parse(), Ok(Plan::Own(GraphPlan { outer: 1.., .. }) | Plan::Block(_)));
    let is_nest = report.results.iter().any(|result| is_outer(&result.plan));
    let Some(first) = report.loops.first().filter(|_| report.loops.len() == 1 || is_nest) else {
        return Answer::failed(format!("the kernel has {} loops in place of one", report.loops.len()));
    };
    let results: Vec<_> = report.results.iter().filter(|result| result.location == first.location).cloned().collect();
    let (rankings, tie_margin) = (rank::rankings(&results), report.core.tie_margin);
    let Some((asked, checks)) = rankings.split_first() else { return Answer::failed("nothing was measured") };
    // A plan that was made for the asked trip alone has no cost at the others.
    let loses = |plan: &str, check: &&rank::Ranking| {
        check.plan(rank::LLVM).is_some_and(|llvm| {
            !check.plan(plan).is_some_and(|own| own.loses_on.is_empty() && keeps_up(own, llvm, tie_margin))
        })
    };
    let plans = asked.results.iter().filter_map(|result| {
        let elsewhere = result.loses_on.first().map(|setting| format!("on {setting}"));
        let at_a_count = checks.iter().find(|check| loses(&result.plan, check));
        let loses_at = elsewhere.or(at_a_count.map(|check| format!("at trip {}", check.trip)));
        Some(PlanCost { plan: result.plan.parse().ok()?, cycles: result.cycles?, interval: result.interval, loses_at })
    });
    let llvm_is_wrong = asked.results.iter().any(|result| result.plan == rank::LLVM && !result.verified);
    Answer::Measured(Costs { tie_margin, plans: plans.collect(), llvm_is_wrong })
}

/// At a fixed count, and on each core of a baseline.
fn keeps_up(own: &Measurement, llvm: &Measurement, tie_margin: f64) -> bool {
    let on_cores = own.cores.iter().zip(&llvm.cores).map(|(own, llvm)| (own.cycles, llvm.cycles));
    let mut pairs = own.cycles.zip(llvm.cycles).into_iter().chain(on_cores);
    pairs.all(|(own, llvm)| choose::keeps_up(own, llvm, tie_margin))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(rows: &[(&str, &str, Option<f64>)]) -> String {
        let result = |&(trip, plan, cycles): &(&str, &str, Option<f64>)| Measurement {
            trip: trip.into(),
            plan: plan.into(),
            cycles,
            verified: cycles.is_some(),
            ..Measurement::default()
        };
        let (loops, results) = (vec![Default::default()], rows.iter().map(result).collect());
        let Answer::Measured(costs) = costs_in(&Report { loops, results, ..Report::default() }) else { panic!() };
        costs.choose(|_| true).unwrap().plan.to_string()
    }

    #[test]
    fn a_plan_that_loses_at_a_checked_count_is_passed_over() {
        let (wide, narrow) = ("vf16-ic4-folded", "vf4-ic1-folded");
        let asked = [("1..99", "llvm", Some(90.0)), ("1..99", wide, Some(30.0)), ("1..99", narrow, Some(60.0))];
        let at_three = |cycles| [("3", "llvm", Some(9.0)), ("3", wide, Some(cycles)), ("3", narrow, Some(8.0))];
        assert_eq!(chosen(&[asked, at_three(9.9)].concat()), wide);
        assert_eq!(chosen(&[asked, at_three(10.5)].concat()), narrow);
        assert_eq!(chosen(&[&asked[..], &at_three(9.0)[..1]].concat()), "llvm");
    }

    #[test]
    fn a_wrong_plan_of_llvms_gives_way_to_a_slower_one() {
        assert_eq!(chosen(&[("9", "llvm", None), ("9", "slp", Some(99.0))]), "slp");
    }
}
