//! Judges a version of the function in one trial.

use super::difference::{Rounding, difference};
use super::naming::name_at;
use crate::Error;
use crate::call::{Baseline, Harness, Placing, Reference, Sizes, Terms, Tracer, Trial, Version, plan_budget};
use crate::guest::Writes;
use crate::values::DataKind;
use itertools::Itertools;
use llvm::passes::VectorLibrary;
use std::sync::Arc;
use vectorizer::Options;

/// How many ways the inputs are nudged, to see how far rounding can move a result.
const NUDGES: u8 = 6;

enum Verdict {
    Right,
    Wrong(String),
    /// It differs, but the source's behaviour on this input is undefined.
    Excused(String),
}

/// How a version failed to return.
#[derive(Debug, thiserror::Error)]
enum Crash {
    #[error(transparent)]
    Undefined(Error),
    #[error("it faults by {} {target}", if *store { "writing" } else { "reading" })]
    Access { store: bool, target: String },
    #[error(transparent)]
    Other(sim::Error),
}

pub struct Checker<'a> {
    pub baseline: &'a Baseline<'a>,
    pub harness: &'a Harness<'a>,
    pub version: &'a Version,
    pub terms: Terms,
    pub tracer: Tracer,
    /// The trials that the version has passed, less those that were no fair test.
    pub evidence: i64,
}

impl Checker<'_> {
    pub fn reference(&mut self, trial: Trial) -> Result<Arc<Reference>, Error> {
        self.baseline.reference(&mut self.tracer, trial)
    }

    pub fn check(&mut self, trial: Trial) -> Result<Option<String>, Error> {
        let verdict = self.judge(trial)?;
        self.evidence += if verdict.is_some() { 1 } else { -1 };
        let problem = match verdict {
            None | Some(Verdict::Right) => return Ok(None),
            Some(Verdict::Wrong(problem)) => problem,
            // The excuse holds only if the version is right on some input of this length that is well defined.
            Some(Verdict::Excused(problem)) => {
                let mut is_excused = false;
                for (data, seed) in [(DataKind::Special, 3), (DataKind::Small, 1), (DataKind::Small, 0)] {
                    let tame = Trial { data, seed, ..trial };
                    match self.judge(tame)? {
                        Some(Verdict::Right) => is_excused = true,
                        Some(Verdict::Wrong(problem)) => return Ok(Some(self.situate(tame, &problem))),
                        _ => {}
                    }
                }
                if is_excused {
                    return Ok(None);
                }
                format!("{problem} (the source overflows on every input tried, so give ranges with --assume)")
            }
        };
        Ok(Some(self.situate(trial, &problem)))
    }

    fn situate(&self, trial: Trial, problem: &str) -> String {
        let name = |object: usize| &self.harness.arguments.objects[object].name;
        let setting = match trial.placing {
            Placing::Apart => format!("on {}", trial.data.describe()),
            Placing::BeforeGuard { padding: 0 } => "with each array at the end of a page".into(),
            Placing::BeforeGuard { padding } => format!("with each array {padding} bytes before the end of a page"),
            Placing::Skewed { guarded: Some(object), .. } => {
                format!("with `{}` next to an unmapped page", name(object))
            }
            Placing::Skewed { guarded: None, .. } => "across the end of a page".into(),
            Placing::AfterGuard => "with each array at the start of a page".into(),
            Placing::Overlapping { moved, onto, elements } => {
                format!("with {} = {}{elements:+}", name(moved), name(onto))
            }
        };
        let exit = trial.exit.map(|tested| format!(" and the exit at element {tested}")).unwrap_or_default();
        let sizes = if let Sizes::Varied(_) = trial.sizes { " and other heights, pitches and steps" } else { "" };
        format!("at trip {}, {setting}{exit}{sizes}: {problem}", trial.count)
    }

    /// Nothing, if the trial is no fair test.
    fn judge(&mut self, trial: Trial) -> Result<Option<Verdict>, Error> {
        let Ok(reference) = self.reference(trial) else { return Ok(None) };
        let Some(problem) = self.problem(trial, &reference)? else { return Ok(Some(Verdict::Right)) };
        let source = self.baseline.source_run(&mut self.tracer, &reference)?;
        let findings = &source.findings;
        let verdict = if findings.undefined_behaviour { Verdict::Excused(problem) } else { Verdict::Wrong(problem) };
        // Arrays are cut to what the scalar plan touches, and it may have dropped a last load that the source makes.
        let is_cut_short = source.faults && trial.placing != Placing::Apart;
        Ok((findings.overrun.is_none() && !is_cut_short).then_some(verdict))
    }

    /// What the symbol leaves in every block that it or `expected` wrote; or how it failed.
    fn run(&mut self, symbol: &str, reference: &Reference, expected: &Writes) -> Result<Result<Writes, Crash>, Error> {
        let budget = plan_budget(reference.instructions);
        let run = self.tracer.call_expecting(symbol, &reference.memory.contents, budget, expected)?;
        Ok(match run.outcome {
            Ok(()) => Ok(run.writes),
            Err(error) if let Some(undefined) = self.harness.linked.undefined_symbol(&error) => {
                Err(Crash::Undefined(undefined))
            }
            Err(sim::Error::Memory { address, store }) => {
                Err(Crash::Access { store, target: name_at(self.harness, reference, address) })
            }
            Err(error) if error.is_guest_fault() => Err(Crash::Other(error)),
            // A jump through a table of widths can land anywhere at a width that the table lacks.
            Err(error @ sim::Error::UnknownSemantics(_)) if self.version.is_candidate() => Err(Crash::Other(error)),
            Err(error) => return Err(error.into()),
        })
    }

    fn problem(&mut self, trial: Trial, reference: &Reference) -> Result<Option<String>, Error> {
        let (harness, version) = (self.harness, self.version);
        let actual = match self.run(&version.symbol, reference, &reference.writes)? {
            Ok(actual) => actual,
            Err(crash) => return Ok(Some(crash.to_string())),
        };
        if actual.beyond(&reference.writes).next().is_some() {
            // The scalar plan may have dropped a store that the source makes, because it changes nothing.
            let source = &self.baseline.source_run(&mut self.tracer, reference)?.writes;
            if let Some(stray) = actual.beyond(&reference.writes).find(|&at| source.written_byte(at) != actual.byte(at))
            {
                return Ok(Some(format!(
                    "it writes {}, which scalar leaves alone",
                    name_at(harness, reference, stray)
                )));
            }
        }
        let Some(problem) = difference(harness, reference, &reference.writes, &actual, None) else { return Ok(None) };
        if self.may_reorder() || Options::from_flags(&harness.request.flags).vector_library() != VectorLibrary::None {
            return self.beyond_rounding(trial, reference, &actual);
        } else if harness.scalar.unfused.is_none() && version.unfused.is_none() {
            return Ok(Some(problem));
        }

        // The source lets a multiply be fused into an add, and each plan may decide that for itself.
        let unfused = self.unfused(reference)?;
        let own_unfused = self.run(version.unfused.as_ref().unwrap_or(&version.symbol), reference, &unfused)?;
        let is_right_unfused =
            own_unfused.is_ok_and(|own| difference(harness, reference, &unfused, &own, None).is_none());
        match (is_right_unfused, &version.unfused) {
            (true, None) => Ok(None),
            // That was other code than the one that is timed.
            (true, Some(_)) => self.beyond_rounding(trial, reference, &actual),
            // A candidate has no unfused form, and may fuse only in places. It must be exact where fusing changes nothing.
            _ if version.is_candidate() && self.fusing_matters(trial)? => {
                self.beyond_rounding(trial, reference, &actual)
            }
            _ => Ok(Some(problem)),
        }
    }

    pub fn may_reorder(&self) -> bool {
        self.terms.reorder || self.harness.callee.interface.floats.relaxed
    }

    /// The first result that is further from the scalar plan's than rounding can explain.
    fn beyond_rounding(
        &mut self,
        trial: Trial,
        reference: &Reference,
        actual: &Writes,
    ) -> Result<Option<String>, Error> {
        let (harness, reorders) = (self.harness, self.may_reorder());
        let beyond = |samples: &[&Writes]| {
            let rounding = Rounding { data: trial.data, reorders, samples };
            difference(harness, reference, &reference.writes, actual, Some(rounding))
        };
        if beyond(&[]).is_none() {
            return Ok(None);
        }
        let unfused = self.unfused(reference)?;
        // Small values are there for their ties, which nudging would undo.
        let nudges = (1..=NUDGES).filter(|_| trial.data != DataKind::Small);
        let nudged = nudges.flat_map(|nudge| self.reference(Trial { nudge, ..trial })).collect_vec();
        Ok(beyond(&nudged.iter().map(|nudged| &nudged.writes).chain([&*unfused]).collect_vec()))
    }

    /// What the scalar plan writes when nothing is fused.
    fn unfused(&mut self, reference: &Reference) -> Result<Arc<Writes>, Error> {
        let scalar = &self.harness.scalar;
        let make = || {
            let writes = self.run(scalar.unfused.as_ref().unwrap_or(&scalar.symbol), reference, &reference.writes)?;
            Ok(Arc::new(writes.unwrap_or_else(|_| reference.writes.clone())))
        };
        reference.unfused.get_or_init(make).clone()
    }

    /// Whether fusing changes the scalar plan's results on this kind of data. One trial could hide that by chance.
    fn fusing_matters(&mut self, trial: Trial) -> Result<bool, Error> {
        let counts = self.harness.constant_trip.map_or([3, 7, 23], |count| [count; 3]);
        let others = counts.into_iter().cartesian_product(0..8).map(|(count, seed)| Trial {
            count,
            seed,
            exit: trial.exit.map(|_| count),
            ..trial
        });
        for trial in [trial].into_iter().chain(others) {
            let Ok(reference) = self.reference(trial) else { continue };
            let unfused = self.unfused(&reference)?;
            if difference(self.harness, &reference, &reference.writes, &unfused, None).is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
