//! Says where a run's cycles went.

mod cause;
mod path;

pub use cause::Cause;

use super::event::Event;
use super::timer::Timer;
use crate::{Code, Error, InstId, Observer, Trace};
use std::collections::BTreeMap;

/// Events are traced back in batches of at least this many, so that memory stays flat.
const BATCH: usize = 1 << 16;

/// One instruction's part in a run. Counts and cycles are weighted sums.
#[derive(Clone, Debug, Default)]
pub struct Spent {
    pub executions: f64,
    pub mispredictions: f64,
    /// Its cycles on the critical path. Those of all instructions add up to the run's.
    pub cycles: BTreeMap<Cause, f64>,
    pub latency: u32,
    pub micro_ops: u16,
    pub ports: String,
}

#[derive(Clone, Debug)]
pub struct Profile {
    /// Those that ran.
    pub instructions: Vec<(InstId, Spent)>,
    /// Each port's name and busy cycles.
    pub ports: Vec<(String, f64)>,
}

/// Gathers a [`Profile`] from the parts of a run that are timed through it. They must follow one another.
#[derive(Default)]
pub struct Profiler {
    /// A copy of the caller's timer that skips nothing.
    exact: Option<Timer>,
    events: Vec<Event>,
    weights: Vec<f64>,
    /// By [`InstId`].
    spent: Vec<Spent>,
    ports: Vec<f64>,
}

impl Profiler {
    /// Times a trace, and counts all that happens in it `weight` times.
    pub fn observe(&mut self, timer: &mut Timer, code: &Code, trace: Trace, weight: f64) -> Result<(), Error> {
        let mut exact = self.exact.take().unwrap_or_else(|| timer.clone().exact());
        let outcome = timer.observe(code, trace).and_then(|()| self.record(&mut exact, code, trace, weight));
        self.exact = Some(exact);
        outcome
    }

    fn record(&mut self, timer: &mut Timer, code: &Code, trace: Trace, weight: f64) -> Result<(), Error> {
        if self.events.len() >= BATCH {
            self.trace_back(timer);
        }
        let before = timer.state.port_use();
        timer.time(code, trace, |event| self.events.push(event))?;
        self.weights.resize(self.events.len(), weight);
        self.ports.resize(before.len(), 0.0);
        for ((total, after), before) in self.ports.iter_mut().zip(timer.state.port_use()).zip(before) {
            *total += weight * (after - before) as f64;
        }
        Ok(())
    }

    /// The path's ends are ragged, so its cycles are scaled to add up to `cycles`.
    pub fn finish(mut self, timer: &Timer, cycles: f64) -> Profile {
        self.trace_back(timer);
        self.spent.iter_mut().for_each(|spent| spent.cycles.retain(|_, cycles| *cycles > 0.0));
        let on_path: f64 = self.spent.iter().flat_map(|spent| spent.cycles.values()).sum();
        let ran = self.spent.into_iter().zip(&timer.ops).zip(0..).filter(|((spent, _), _)| spent.executions > 0.0);
        let instructions = ran.map(|((mut spent, op), id)| {
            let op = op.as_ref().expect("it has run");
            spent.cycles.values_mut().for_each(|own| *own *= cycles / on_path);
            let latency = u32::from(op.load_latency) + u32::from(op.latency - op.bypass);
            let ports = timer.costs.units.print(op.uses.iter().chain(&op.address_uses));
            (InstId(id), Spent { latency, micro_ops: op.micro_ops, ports, ..spent })
        });
        let ports = timer.costs.units.names().map(String::from).zip(self.ports).collect();
        Profile { instructions: instructions.collect(), ports }
    }

    fn trace_back(&mut self, timer: &Timer) {
        self.spent.resize_with(timer.ops.len(), Spent::default);
        for (event, weight) in self.events.iter().zip(&self.weights) {
            let spent = &mut self.spent[event.inst.0 as usize];
            spent.executions += weight;
            spent.mispredictions += if event.mispredicted { *weight } else { 0.0 };
        }
        for (index, cause, cycles) in path::Graph::new(timer, &self.events).critical_path() {
            let spent = &mut self.spent[self.events[index].inst.0 as usize];
            *spent.cycles.entry(cause).or_default() += self.weights[index] * cycles as f64;
        }
        self.events.clear();
        self.weights.clear();
    }
}
