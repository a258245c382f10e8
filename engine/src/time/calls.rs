//! Times a run of the driver loop, call by call.

use super::bench::Bench;
use crate::Error;
use llvm::mc::Flow;
use sim::timing::{Profiler, Timer};
use sim::{Code, Observer, Trace};

/// What a call is made for.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// It trains the branch predictor and fills the caches, and takes no time.
    Train,
    /// It brings the pipeline to a steady state.
    Settle,
    /// It stands for this share of the workload.
    Count(f64),
}

/// What passed between one return to the driver and the next.
#[derive(Clone, Copy, Default)]
pub struct Call {
    pub cycles: f64,
    pub instructions: u64,
}

pub struct CallTimer {
    pub timer: Timer,
    /// If present, it sees the calls that count.
    pub profiler: Option<Profiler>,
    pub masked: bool,
    /// Where the driver's call returns to. The first call that it makes is the one in its loop.
    return_address: Option<u64>,
    roles: Vec<Role>,
    calls: Vec<Call>,
    current: Call,
}

impl CallTimer {
    pub fn new(timer: Timer, profiler: Option<Profiler>) -> Self {
        let (roles, calls, current) = Default::default();
        Self { timer, profiler, masked: false, return_address: None, roles, calls, current }
    }

    /// Takes a stretch of one call.
    fn pass(&mut self, code: &Code, trace: Trace) -> Result<(), sim::Error> {
        let before = self.timer.cycles();
        match (self.roles.get(self.calls.len()), &mut self.profiler) {
            (Some(Role::Train), _) => self.timer.warming().observe(code, trace),
            (Some(&Role::Count(share)), Some(profiler)) => profiler.observe(&mut self.timer, code, trace, share),
            _ => self.timer.observe(code, trace),
        }?;
        self.current.cycles += self.timer.cycles() - before;
        self.current.instructions += trace.steps.len() as u64;
        Ok(())
    }
}

/// A timer for each core. They all see one run of the code.
pub struct CallTimers(pub Vec<CallTimer>);

impl CallTimers {
    /// Makes the calls in one run of the driver, and gives for each core what each call took.
    fn run(&mut self, bench: &mut Bench, calls: impl Iterator<Item = (u64, Role)>) -> Result<Vec<Vec<Call>>, Error> {
        let (counts, roles): (Vec<_>, Vec<_>) = calls.unzip();
        for timer in &mut self.0 {
            (timer.roles, timer.current) = (roles.clone(), Call::default());
            timer.profiler.iter_mut().for_each(|profiler| *profiler = Profiler::default());
        }
        bench.run(&counts, self)?;
        let calls: Vec<_> = self.0.iter_mut().map(|timer| std::mem::take(&mut timer.calls)).collect();
        if calls[0].len() != counts.len() {
            return Err(Error::Bug(format!("{} of the driver's {} calls returned", calls[0].len(), counts.len())));
        }
        Ok(calls)
    }

    /// Makes one call that only trains the cores, and gives its number of instructions.
    pub fn train(&mut self, bench: &mut Bench, count: u64) -> Result<u64, Error> {
        Ok(self.run(bench, std::iter::once((count, Role::Train)))?[0][0].instructions)
    }

    /// Makes the calls in one run of the driver, and gives for each core those that count.
    pub fn time(
        &mut self,
        bench: &mut Bench,
        calls: impl Iterator<Item = (u64, Role)>,
    ) -> Result<Vec<Vec<Call>>, Error> {
        let on_cores = self.run(bench, calls)?;
        let counted = |calls: Vec<Call>| {
            let counted = calls.into_iter().zip(&self.0[0].roles).filter(|(_, role)| matches!(role, Role::Count(_)));
            counted.map(|(call, _)| call).collect()
        };
        Ok(on_cores.into_iter().map(counted).collect())
    }
}

impl Observer for CallTimers {
    fn observe(&mut self, code: &Code, trace: Trace) -> Result<(), sim::Error> {
        self.0.iter_mut().try_for_each(|timer| timer.observe(code, trace))
    }
}

impl Observer for CallTimer {
    fn observe(&mut self, code: &Code, trace: Trace) -> Result<(), sim::Error> {
        self.masked = self.masked || trace.accesses.iter().any(|access| access.masked);
        if self.return_address.is_none() {
            let mut insts = trace.steps.iter().map(|step| code.inst(step.inst));
            self.return_address = insts.find(|inst| matches!(inst.flow, Flow::Call { .. })).map(|call| call.end());
        }
        let mut rest = trace;
        if let Some((next, landing)) = self.return_address.and_then(|at| Some((at, code.id_at(at)?))) {
            let mut from = 0;
            while let Some(found) = rest.steps[from..].iter().position(|step| step.inst == landing) {
                let (steps, later_steps) = rest.steps.split_at(from + found);
                let (accesses, later) = rest.accesses.split_at(steps.iter().map(|step| step.accesses as usize).sum());
                self.pass(code, Trace { steps, accesses, next })?;
                self.calls.push(std::mem::take(&mut self.current));
                (rest, from) = (Trace { steps: later_steps, accesses: later, next: trace.next }, 1);
            }
        }
        self.pass(code, rest)
    }
}
