//! Cuts a loop out of its function, as a module of its own that keeps the facts that bear on its cost.
//!
//! The result holds no name, position or type-based alias tag of the source.

mod block;
mod callees;
mod copier;
mod core;
mod counted;
mod verbatim;

#[cfg(feature = "client")]
pub(crate) use callees::movable_callees;
pub(crate) use copier::Parameters;

use crate::analysis::LoopAnalysis;
use crate::costs::Question;
use crate::graph::block::FixedBlock;
use crate::graph::reshape::store_to_part;
use crate::{Loop, Refusal};
use llvm::analysis::TripFacts;
use model::recording::{LONG, shortened};
use std::fmt;

/// The workload of a loop about which nothing is known.
pub const DEFAULT_TRIP: &str = "5:25,23:25,100:25,1000:25";

/// Short counts, whole vectors, at which LLVM's plan is at its best, and the widths of blocks in real programs.
const PLAUSIBLE_COUNTS: [u64; 13] = [1, 2, 3, 4, 7, 8, 12, 16, 20, 32, 64, 256, 1000];

/// Where a loop's workload comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TripOrigin {
    Constant,
    Recorded,
    Profile,
    Given,
    WholeRange,
    Default,
}

impl TripOrigin {
    /// Whether the loop may well run with other counts. A profile gives only their mean.
    pub fn is_guess(self) -> bool {
        !matches!(self, Self::Constant | Self::Recorded | Self::Given)
    }
}

impl fmt::Display for TripOrigin {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Constant => "constant",
            Self::Recorded => "recorded",
            Self::Profile => "from the profile",
            Self::Given => "given",
            Self::WholeRange => "its whole range",
            Self::Default => "the default",
        })
    }
}

/// One loop or nest, cut out at the vectorizer's place in the pipeline.
#[derive(Clone, Debug)]
pub struct CutOut {
    ir: String,
    arguments: Vec<String>,
    core: String,
    /// The `-mtune` that narrows a baseline.
    tuning: Option<String>,
    trips: TripFacts,
}

impl CutOut {
    /// The error says why the loop cannot be measured apart from its function.
    pub fn of(target: &Loop) -> Result<Self, Refusal> {
        target.canonicalize();
        Ok(Self::of_loop_with_parameters(target, &target.analyze()?)?.0)
    }

    /// The loop around `target`, with all the loops inside it. The workload is still that of `target`.
    pub fn of_nest(target: &Loop) -> Result<Self, Refusal> {
        target.canonicalize();
        Ok(Self::of_nest_with_parameters(target, &target.analyze_parent()?)?.0)
    }

    /// A loop over rows as it stands, so that its pitches are found as those of any function are.
    pub fn of_rows(target: &Loop) -> Result<Self, Refusal> {
        target.canonicalize();
        Ok(Self::of_nest_with_parameters(target, &target.analyze()?)?.0)
    }

    /// A fixed block, which runs once in each call.
    pub fn of_block(target: &FixedBlock) -> Result<Self, Refusal> {
        let ((core, tuning), trips) = (core::of(target.code.function), TripFacts { exact: 1, ..TripFacts::default() });
        Ok(Self { ir: block::write(target)?, arguments: Vec::new(), core, tuning, trips })
    }

    pub(crate) fn of_loop_with_parameters<'m>(
        target: &Loop<'m>,
        analysis: &LoopAnalysis<'m>,
    ) -> Result<(Self, Parameters<'m>), Refusal> {
        copier::check(analysis)?;
        let mut trips = analysis.facts.trip_facts();
        if !trips.counted || analysis.region.only_exit().is_none() {
            // With an early exit, the count that LLVM knows is only a bound.
            return Self::verbatim(target, analysis, TripFacts { exact: 0, ..trips });
        }
        if analysis.crossings().next().is_some() || store_to_part(analysis).is_some() {
            // In buffers of their own, the accesses would never meet.
            return Self::verbatim(target, analysis, trips);
        }
        trips.exact = shortened(trips.exact);
        let (ir, arguments, parameters) = counted::write(target, analysis, &trips)?;
        let (core, tuning) = core::of(target.function);
        Ok((Self { ir, arguments, core, tuning, trips }, parameters))
    }

    pub(crate) fn of_nest_with_parameters<'m>(
        target: &Loop<'m>,
        nest: &LoopAnalysis<'m>,
    ) -> Result<(Self, Parameters<'m>), Refusal> {
        copier::check(nest)?;
        Self::verbatim(target, nest, target.facts().trip_facts())
    }

    fn verbatim<'m>(
        target: &Loop,
        analysis: &LoopAnalysis<'m>,
        trips: TripFacts,
    ) -> Result<(Self, Parameters<'m>), Refusal> {
        let ((core, tuning), (ir, parameters)) = (core::of(target.function), verbatim::write(analysis)?);
        Ok((Self { ir, arguments: Vec::new(), core, tuning, trips }, parameters))
    }

    /// A module that defines the function `kernel`.
    pub fn ir(&self) -> &str {
        &self.ir
    }

    /// Values for the parameters that cannot be random, each as `NAME=VALUE`.
    pub fn arguments(&self) -> &[String] {
        &self.arguments
    }

    /// Whether a profile says that the loop never ran.
    pub fn is_cold(&self) -> bool {
        self.trips.has_profile && self.trips.profiled == 0
    }

    /// The workload to measure, and where it comes from: a constant, then a profile, then `given`, then a default.
    pub fn trip(&self, given: Option<&str>) -> (String, TripOrigin) {
        let TripFacts { exact, most, profiled, has_profile, .. } = self.trips;
        if exact > 0 {
            (exact.to_string(), TripOrigin::Constant)
        } else if has_profile && profiled > 0 {
            // A profile gives only the mean, and one fixed count would make every branch predictable.
            let mean = profiled.min(LONG);
            (format!("{}..{}", mean - mean / 2, mean + mean / 2), TripOrigin::Profile)
        } else if let Some(given) = given {
            (given.into(), TripOrigin::Given)
        } else if (1..=256).contains(&most) {
            (format!("1..{most}"), TripOrigin::WholeRange)
        } else {
            (DEFAULT_TRIP.into(), TripOrigin::Default)
        }
    }

    /// The counts at which a plan that is chosen on a guess must not lose to LLVM's.
    pub fn plausible_counts(&self) -> Vec<u64> {
        PLAUSIBLE_COUNTS.into_iter().filter(|&count| self.trips.most == 0 || count <= self.trips.most).collect()
    }

    /// Asks for the cost of every plan. `flags` are those of clang's that the IR does not record, such as `-O2`.
    pub fn question(&self, trip: &str, flags: &[String]) -> Question {
        Question {
            core: self.core.clone(),
            trip: trip.into(),
            ir: self.ir.clone(),
            flags: flags.iter().chain(&self.tuning).cloned().collect(),
            arguments: self.arguments.clone(),
            ..Question::default()
        }
    }
}
