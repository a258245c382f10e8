//! Fills in a report's choices. A pure function of the results, so stored costs rank like fresh ones.

use crate::choose::{self, Timed};
use crate::report::{Choice, Crossover, Measurement};
use crate::{Report, Trip};
use itertools::Itertools;
use std::collections::HashMap;

pub use crate::choose::{is_tie, within_margin};

/// The plan that the compiler picks by itself.
pub const LLVM: &str = "llvm";
/// The plan with no vectorizer.
pub const SCALAR: &str = "scalar";

/// The results of one loop at one trip.
pub struct Ranking<'a> {
    pub function: &'a str,
    pub location: &'a str,
    pub trip: &'a str,
    /// Fastest first; then those with no cost.
    pub results: Vec<&'a Measurement>,
}

/// Groups results by loop and trip, in the order that these first appear.
pub fn rankings(results: &[Measurement]) -> Vec<Ranking<'_>> {
    let (mut rankings, mut places) = (Vec::new(), HashMap::new());
    for result in results {
        let Measurement { function, location, trip, .. } = result;
        let place = *places.entry((function, location, trip)).or_insert_with(|| {
            rankings.push(Ranking { function, location, trip, results: Vec::new() });
            rankings.len() - 1
        });
        rankings[place].results.push(result);
    }
    for ranking in &mut rankings {
        ranking.results.sort_by(|a, b| cycles(a).total_cmp(&cycles(b)));
    }
    rankings
}

/// Fills in the report's choices and crossovers from its results.
pub fn rank(report: &mut Report) {
    let (rankings, margin) = (rankings(&report.results), report.core.tie_margin);
    report.choices = rankings.iter().filter_map(|ranking| ranking.choice(margin)).collect();
    report.crossovers = crossovers(&rankings, margin);
}

fn cycles(result: &Measurement) -> f64 {
    result.cycles.filter(|_| result.verified).unwrap_or(f64::INFINITY)
}

impl Timed for Measurement {
    fn cost(&self) -> (f64, f64) {
        (cycles(self), self.interval)
    }

    fn loses_elsewhere(&self) -> bool {
        !self.loses_on.is_empty()
    }
}

impl<'a> Ranking<'a> {
    /// The fastest verified plan that passes the test.
    pub fn fastest(&self, test: impl Fn(&Measurement) -> bool) -> Option<&'a Measurement> {
        self.results.iter().copied().find(|result| cycles(result).is_finite() && test(result))
    }

    pub fn plan(&self, name: &str) -> Option<&'a Measurement> {
        self.fastest(|result| result.plan == name)
    }

    /// The plan to take.
    pub fn best(&self, margin: f64) -> Option<&'a Measurement> {
        choose::best(self.results.iter().copied(), self.plan(LLVM), margin)
    }

    fn choice(&self, margin: f64) -> Option<Choice> {
        let fastest = self.fastest(Timed::may_be_chosen)?;
        let tied = self.results.iter().filter(|result| result.may_be_chosen() && is_tie(fastest, **result, margin));
        let best = self.best(margin)?;
        let with_pragma = self.fastest(|result| result.advice.as_ref().is_some_and(|advice| advice.pragma.is_some()));
        let best_of_kind = |predicated| Some(self.fastest(|result| result.predicated == predicated)?.plan.clone());
        Some(Choice {
            function: self.function.into(),
            location: self.location.into(),
            trip: self.trip.into(),
            best: best.plan.clone(),
            tied: tied.map(|result| result.plan.clone()).collect(),
            speedup: self.plan(SCALAR).map(|scalar| cycles(scalar) / cycles(best)),
            llvm_regret: self.plan(LLVM).map(|llvm| cycles(llvm) / cycles(fastest) - 1.0),
            best_predicated: best_of_kind(true),
            best_unpredicated: best_of_kind(false),
            predicated_leads: self.predicated_leads(margin),
            best_with_pragma: with_pragma.map(|result| result.plan.clone()).filter(|plan| *plan != best.plan),
        })
    }

    /// Whether predicated plans lead; `None` for a tie, or if there is only one kind.
    fn predicated_leads(&self, margin: f64) -> Option<bool> {
        let leader = self.fastest(|_| true)?;
        let rival = self.fastest(|result| result.predicated != leader.predicated)?;
        (!is_tie(leader, rival, margin)).then_some(leader.predicated)
    }
}

fn crossovers(rankings: &[Ranking], margin: f64) -> Vec<Crossover> {
    let leads = rankings.iter().filter_map(|ranking| {
        let count = ranking.trip.parse::<Trip>().ok()?.fixed()?;
        Some(((ranking.function, ranking.location), count, ranking.predicated_leads(margin)?))
    });
    leads
        .sorted()
        .tuple_windows()
        .filter(|(earlier, later)| earlier.0 == later.0 && earlier.2 != later.2)
        .map(|((_, after, _), ((function, location), at, predicated))| Crossover {
            function: function.into(),
            location: location.into(),
            after,
            at,
            predicated,
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Ranks rows of trip, plan, cycles and interval under a 2% margin. Cycles of 0 stand for a wrong plan.
    fn check(rows: &[(&str, &str, f64, f64)]) -> Report {
        let results = rows.iter().map(|&(trip, plan, cycles, interval)| Measurement {
            trip: trip.into(),
            plan: plan.into(),
            cycles: (cycles > 0.0).then_some(cycles),
            interval,
            verified: cycles > 0.0,
            predicated: plan == "folded",
            ..Measurement::default()
        });
        let mut report = Report { results: results.collect(), ..Report::default() };
        report.core.tie_margin = 0.02;
        rank(&mut report);
        report
    }

    #[test]
    fn llvm_keeps_a_tie_and_loses_otherwise() {
        let report = check(&[
            ("7", "llvm", 101.0, 0.0),
            ("7", "folded", 100.0, 0.0),
            ("7", "scalar", 202.0, 0.0),
            ("8", "llvm", 125.0, 0.0),
            ("8", "plain", 101.0, 0.0),
            ("8", "folded", 100.0, 0.0),
            ("1..9", "llvm", 104.0, 3.0),
            ("1..9", "folded", 100.0, 3.0),
        ]);
        assert_eq!(report.choices.iter().map(|choice| &choice.best).collect_vec(), ["llvm", "folded", "llvm"]);
        assert_eq!(report.choices[0].speedup, Some(2.0));
        assert_eq!(report.choices[1].tied, ["folded", "plain"]);
        assert_eq!(report.choices[1].llvm_regret, Some(0.25));
    }

    #[test]
    fn a_wrong_plan_is_never_chosen() {
        let choice = check(&[("7", "folded", 0.0, 0.0), ("7", "scalar", 50.0, 0.0)]).choices.remove(0);
        assert_eq!((choice.best.as_str(), choice.tied.len(), choice.best_predicated), ("scalar", 1, None));
    }

    #[test]
    fn the_best_mean_is_not_chosen_if_it_loses_elsewhere() {
        let mut report = check(&[("7", "llvm", 100.0, 0.0), ("7", "folded", 50.0, 0.0), ("7", "plain", 80.0, 0.0)]);
        report.results[1].loses_on = vec!["skylake".into()];
        rank(&mut report);
        let choice = &report.choices[0];
        assert_eq!((choice.best.as_str(), choice.tied.len(), choice.llvm_regret), ("plain", 1, Some(0.25)));
    }

    #[test]
    fn a_crossover_spans_ties_and_ignores_random_trips() {
        let rows = [("1000", 120.0), ("7", 80.0), ("100", 101.0), ("1..5000", 50.0)];
        let rows = rows.map(|(trip, folded)| [(trip, "folded", folded, 0.0), (trip, "plain", 100.0, 0.0)]);
        let expected = Crossover { after: 7, at: 1000, predicated: false, ..Crossover::default() };
        assert_eq!(check(rows.as_flattened()).crossovers, [expected]);
    }
}
