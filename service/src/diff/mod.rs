//! Compares two runs, loop by loop.

mod change;
mod gate;
mod matching;
mod measure;
mod run;
mod saved;
mod summary;
pub mod text;

use itertools::Itertools;
use model::Error;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use utoipa::ToSchema;

pub use crate::statistics::Mean;
pub use change::{Change, Outcome, Verdict};
pub use gate::{Gate, Regression};
pub use measure::SourceSide;
pub use model::digest::{BEST, Digest};
pub use run::{MeasuredFile, Run, Stored, Unmeasured};
pub use saved::{is_saved, saved};
pub use summary::Summary;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Diff {
    pub before: Side,
    pub after: Side,
    /// The plan whose costs are compared, or `best`.
    pub plan: String,
    pub summary: Summary,
    /// One for each loop, core and trip, worst first.
    pub changes: Vec<Change>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = DiffSide)]
pub struct Side {
    pub name: String,
    pub cores: Vec<String>,
    pub compilers: Vec<String>,
    /// The kernels, each on one core, that its job was cancelled before. Both sides leave them out.
    #[serde(default)]
    pub cancelled: usize,
}

impl Side {
    fn of(run: &Run) -> Self {
        let compilers = run.digests().map(|(_, digest)| &digest.compiler).unique().cloned().collect();
        Self { name: run.name.clone(), cores: run.cores(), compilers, cancelled: run.cancelled() }
    }
}

/// The runs' digests must have the costs of `plan`.
/// `threshold` is a slowdown that matters to the caller, and so narrows any tie margin that would hide it.
pub fn diff(before: &Run, after: &Run, plan: &str, threshold: Option<f64>) -> Result<Diff, Error> {
    let mut changes = matching::changes(before, after, plan, threshold.unwrap_or(f64::INFINITY));
    // An empty comparison must not pass for one that found nothing.
    let outcomes = changes.iter().map(|change| (change.before.as_ref(), change.after.as_ref()));
    let (earlier, later): (Vec<_>, Vec<_>) = outcomes.unzip();
    for (run, outcomes) in [(before, earlier), (after, later)] {
        if !outcomes.iter().flatten().any(|outcome| outcome.cycles.is_some()) {
            let why = outcomes.iter().flatten().find_map(|outcome| outcome.problem.as_deref());
            return Err(Error::Kernel(format!(
                "`{}` has no cost to compare: {}",
                run.name,
                why.unwrap_or(if before.cancelled() + after.cancelled() > 0 {
                    "a run was cancelled too early"
                } else {
                    "it is empty"
                })
            )));
        }
    }
    if !changes.iter().any(|change| change.before.is_some() && change.after.is_some()) {
        let (before, after) = (&before.name, &after.name);
        return Err(Error::Usage(format!("`{before}` and `{after}` have no file, function, core and trip in common")));
    }
    // While each function's changes still lie together.
    let summary = Summary::of(&changes);
    let size = |change: &Change| change.ratio.map_or(0.0, |ratio| ratio.ln().abs());
    // Sizes are not negative, so their bits are in the same order.
    changes.sort_by_cached_key(|change| (change.verdict, Reverse(size(change).to_bits())));
    let [before, after] = [before, after].map(Side::of);
    Ok(Diff { before, after, plan: plan.into(), summary, changes })
}

impl Diff {
    /// The changes that fail where they did not, or that are significant and slower by more than this share.
    pub fn regressions(&self, threshold: f64) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(move |change| match change.verdict {
            Verdict::Slower => change.ratio > Some(1.0 + threshold),
            verdict => verdict == Verdict::Failed,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{Verdict::*, *};
    use model::report::{Failure, LoopReport, Measurement, Report};

    /// Rows of function, line, cycles and interval, under a 5% margin. Cycles of 0 stand for a function that failed.
    fn run(rows: &[(&str, u32, f64, f64)]) -> Run {
        let mut report = Report::default();
        report.core.tie_margin = 0.05;
        for &(function, line, cycles, interval) in rows {
            let (function, location) = (function.to_owned(), format!("a.c:{line}"));
            if cycles == 0.0 {
                report.failures.push(Failure { function, reason: "it crashed".into() });
                continue;
            }
            let found = LoopReport { function: function.clone(), location: location.clone(), ..Default::default() };
            report.loops.push(found);
            let (plan, trip, cycles) = ("llvm".into(), "7".into(), Some(cycles));
            let verified = Measurement { verified: true, ..Default::default() };
            report.results.push(Measurement { function, location, plan, trip, cycles, interval, ..verified });
        }
        Run {
            name: "run".into(),
            files: vec![MeasuredFile {
                file: "a.c".into(),
                core: "core".into(),
                stored: Default::default(),
                digest: Ok(Digest::of(&report, "slp")),
            }],
        }
    }

    fn verdicts(diff: &Diff) -> Vec<(&str, Verdict)> {
        diff.changes.iter().map(|change| (&*change.location, change.verdict)).collect()
    }

    #[test]
    fn significance_is_not_size() {
        let before = run(&[("small", 1, 100.0, 0.0), ("noisy", 2, 100.0, 20.0), ("real", 3, 100.0, 0.0)]);
        let after = run(&[("small", 1, 104.0, 0.0), ("noisy", 2, 120.0, 20.0), ("real", 3, 110.0, 0.0)]);
        let wide = diff(&before, &after, "llvm", None).unwrap();
        assert_eq!(verdicts(&wide), [("a.c:3", Slower), ("a.c:2", Unchanged), ("a.c:1", Unchanged)]);
        assert_eq!((wide.regressions(0.08).count(), wide.regressions(0.15).count()), (1, 0));
        assert_eq!(diff(&before, &after, "llvm", Some(0.02)).unwrap().regressions(0.02).count(), 2);
    }

    #[test]
    fn loops_keep_their_partners_when_lines_move() {
        let before = run(&[("f", 1, 100.0, 0.0), ("f", 5, 400.0, 0.0), ("gone", 9, 9.0, 0.0), ("g", 20, 9.0, 0.0)]);
        let after = run(&[("f", 5, 100.0, 0.0), ("f", 9, 200.0, 0.0), ("new", 12, 9.0, 0.0), ("g", 0, 0.0, 0.0)]);
        let diff = diff(&before, &after, "llvm", None).unwrap();
        assert_eq!(
            verdicts(&diff),
            [("a.c:20", Failed), ("a.c:9", Faster), ("a.c:9", Vanished), ("a.c:12", Appeared), ("a.c:5", Unchanged)]
        );
        assert!((diff.summary.geomean.unwrap().ratio - 0.5f64.sqrt()).abs() < 1e-9);
        let bins =
            diff.summary.distribution.iter().map(|bin| ([0.5, 1.0].map(|at| bin.low < at && at < bin.high), bin.cases));
        assert_eq!(bins.collect_vec(), [([true, false], 1), ([false, true], 1)]);
    }

    #[test]
    fn a_function_is_gated_on_its_cost_when_its_loops_cannot_be_paired() {
        let (before, gate) = (run(&[("f", 1, 45.0, 0.0)]), Gate { threshold: Some(0.05), mean_threshold: None });
        let check = |cycles| {
            let after = run(&[("f", 2, cycles, 0.0), ("f", 3, cycles, 0.0)]);
            gate.check(&diff(&before, &after, "llvm", gate.threshold).unwrap())
        };
        assert_eq!(check(1356.0), Err(Regression::Slower { count: 1, total: 4, threshold: 0.05 }));
        assert_eq!(check(45.0), Ok(()));
    }

    #[test]
    fn a_failure_does_not_slip_out_of_the_mean() {
        let [before, after] = [9.0, 0.0].map(|cycles| run(&[("f", 1, 9.0, 0.0), ("g", 2, cycles, 0.0)]));
        let gate = Gate { threshold: None, mean_threshold: Some(0.05) };
        assert!(matches!(gate.check(&diff(&before, &after, "llvm", None).unwrap()), Err(Regression::Failed { .. })));
    }

    #[test]
    fn nothing_to_compare_is_an_error() {
        let [one, other] = ["f", "g"].map(|function| run(&[(function, 1, 9.0, 0.0)]));
        assert!(diff(&one, &other, "llvm", None).unwrap_err().to_string().contains("in common"));
        assert!(diff(&one, &one, "slp", None).unwrap_err().to_string().contains("`slp` was not measured"));
    }
}
