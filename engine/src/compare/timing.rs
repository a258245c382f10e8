//! Times named versions of a loop beside its results, to check a choice.

use super::linked_loop::{LinkedLoop, NamedVersion};
use crate::guest::{MemoryPermit, Spares};
use crate::time::{self, Bench, Cost, Workload};
use crate::{Error, Trip};
use model::choose::within_margin;
use sim::core::Core;
use std::collections::HashMap;
use std::sync::Mutex;

/// No predictor learns the branches of a call that is longer than this.
const LEARNABLE_INSTRUCTIONS: f64 = 300_000.0;
/// About how many instructions are timed on changing data.
const CHANGING_INSTRUCTIONS: f64 = 20_000.0;

pub struct Timings<'w> {
    linked: &'w LinkedLoop<'w>,
    benches: Spares<Bench<'w>>,
    /// LLVM's costs on changing data, by the trip and the number of calls.
    of_llvm: Mutex<HashMap<(&'w str, usize), Option<Cost>>>,
}

impl<'w> Timings<'w> {
    pub fn of(linked: &'w LinkedLoop<'w>) -> Self {
        Self { linked, benches: Spares::default(), of_llvm: Mutex::default() }
    }

    pub fn cost(
        &self,
        named: &NamedVersion,
        workload: &'w Workload,
        measure: impl Fn(&[Core], &Trip, &mut Bench) -> Result<Cost, Error>,
    ) -> Result<Cost, Error> {
        let (linked, _permit) = (self.linked, MemoryPermit::wait_for(workload.bytes()));
        let mut bench = Bench::reusing(&self.benches, linked.harness(), &named.version.clone()?, workload)?;
        let cost = measure(&linked.compiled.cores.cores, &linked.trip_run_for(workload)?, &mut bench)?;
        bench.put_back(&self.benches);
        Ok(cost)
    }

    /// A cost is taken on the same data in each call, so the predictor learns the branches on that data. A plan that
    /// branches where LLVM's does not can then look fast, and be several times as slow in a program.
    pub fn loses_on_changing_data(
        &self,
        own: &NamedVersion,
        llvm: &NamedVersion,
        workload: &'w Workload,
        instructions: f64,
    ) -> bool {
        let harness = self.linked.harness();
        let tests_data = harness.arguments.fields().any(|(_, field)| field.stride != 0 && field.roles.is_tested);
        if !tests_data || harness.callee.setup.is_some() || instructions > LEARNABLE_INSTRUCTIONS {
            return false;
        }
        let calls = ((CHANGING_INSTRUCTIONS / instructions) as usize).clamp(2, 24);
        let measure =
            |cores: &[Core], trip: &Trip, bench: &mut Bench| time::measure_on_changing_data(cores, trip, bench, calls);
        let (key, of_llvm) = ((workload.trip.as_str(), calls), || self.of_llvm.lock().expect("no thread panicked"));
        let known = of_llvm().get(&key).cloned();
        let llvm = known.unwrap_or_else(|| self.cost(llvm, workload, measure).ok());
        of_llvm().insert(key, llvm.clone());
        // Other data may not suit the source at all. If it does, a plan that fails on it must not be chosen.
        let Some(llvm) = llvm else { return false };
        let Ok(own) = self.cost(own, workload, measure) else { return true };
        itertools::izip!(&self.linked.compiled.cores.cores, own.on_cores, llvm.on_cores)
            .any(|(core, own, llvm)| !within_margin(llvm, own, core.tie_margin))
    }
}
