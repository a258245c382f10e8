//! Takes each executed instruction through the pipeline.

use super::event::Event;
use super::op::Op;
use super::pipeline::{AbsentPages, State};
use super::repeats::Repeats;
use super::slots::Slots;
use crate::core::{Core, Costs};
use crate::{Access, Code, Error, InstId, Observer, Trace};
use std::ops::Range;
use std::sync::Arc;

/// Times the runs of one [`crate::Machine`], one after another, as if they were a single run.
///
/// The machine may be of any target that the core can run, so one run can feed the timers of several cores.
#[derive(Clone)]
pub struct Timer {
    pub(super) costs: Arc<Costs>,
    slots: Slots,
    /// By [`InstId`], once executed.
    pub(super) ops: Vec<Option<Box<Op>>>,
    pub(super) state: Box<State>,
    /// Nothing if every instruction is timed.
    repeats: Option<Repeats>,
    skipped_instructions: u64,
    skipped_cycles: f64,
}

impl Timer {
    pub fn new(core: &Core) -> Self {
        let costs = core.costs().expect("a user's core is checked as it is read, and the built-in ones by a test");
        Self {
            costs: costs.clone(),
            slots: Slots::default(),
            ops: Vec::new(),
            state: Box::new(State::new(costs)),
            repeats: Some(Repeats::new()),
            skipped_instructions: 0,
            skipped_cycles: 0.0,
        }
    }

    /// Times every instruction, even where the run has settled into repeating itself.
    pub fn exact(self) -> Self {
        Self { repeats: None, ..self }
    }

    /// Takes the pages that follow these buffers to be absent, as they can be after a fresh allocation.
    pub fn with_buffers(mut self, buffers: &[Range<u64>]) -> Self {
        self.state.absent_pages = AbsentPages::after(buffers, self.costs.pipeline.absent_page_cycles);
        // One access there can outweigh a whole sample.
        if self.state.absent_pages.is_empty() { self } else { self.exact() }
    }

    /// Takes these addresses to be in the first cache whenever they are used.
    pub fn with_resident(mut self, addresses: Range<u64>) -> Self {
        self.state.keep_resident(addresses);
        self
    }

    /// When the last instruction seen retires.
    pub fn cycles(&self) -> f64 {
        self.state.cycles() + self.skipped_cycles
    }

    /// How many instructions were charged the rate of a sample, and not timed themselves.
    pub fn skipped_instructions(&self) -> u64 {
        self.skipped_instructions
    }

    /// An observer that trains the branch predictor and fills the caches, quickly, while no time passes.
    pub fn warming(&mut self) -> impl Observer {
        |code: &Code, trace: Trace| {
            self.repeats.iter_mut().for_each(|repeats| *repeats = Repeats::new());
            self.warm(code, trace)
        }
    }

    fn warm(&mut self, code: &Code, trace: Trace) -> Result<(), Error> {
        self.walk(
            code,
            trace,
            #[inline(always)]
            |state, _, op, accesses, next| state.warm(op, accesses, next),
        )
    }

    fn time_quietly(&mut self, code: &Code, trace: Trace) -> Result<(), Error> {
        crate::host::tuned(
            #[inline(always)]
            || self.time(code, trace, drop),
        )
    }

    /// Times a trace, and tells what happened to each instruction.
    #[inline(always)]
    pub(super) fn time(&mut self, code: &Code, trace: Trace, mut tell: impl FnMut(Event)) -> Result<(), Error> {
        match self.costs.pipeline.in_order() {
            true => self.walk(
                code,
                trace,
                #[inline(always)]
                |state, id, op, accesses, next| tell(state.run::<true>(id, op, accesses, next)),
            ),
            false => self.walk(
                code,
                trace,
                #[inline(always)]
                |state, id, op, accesses, next| tell(state.run::<false>(id, op, accesses, next)),
            ),
        }
    }

    #[inline(always)]
    fn walk(
        &mut self,
        code: &Code,
        trace: Trace,
        mut visit: impl FnMut(&mut State, InstId, &Op, &[Access], u64),
    ) -> Result<(), Error> {
        self.ops.resize_with(code.len(), || None);
        let (mut steps, mut accesses) = (trace.steps, trace.accesses);
        loop {
            // The inner loop borrows nothing that resolving changes, so the compiler keeps more in registers.
            let (ops, state) = (&self.ops[..], &mut *self.state);
            while let [step, later @ ..] = steps
                && let Some(op) = &ops[step.inst.0 as usize]
            {
                let next = match op.branch {
                    None => 0,
                    Some(_) => later.first().map_or(trace.next, |next| code.inst(next.inst).address),
                };
                let own;
                (steps, (own, accesses)) = (later, accesses.split_at(step.accesses as usize));
                visit(state, step.inst, op, own, next);
            }
            let Some(unseen) = steps.first() else { return Ok(()) };
            self.resolve(code, unseen.inst)?;
        }
    }

    #[cold]
    fn resolve(&mut self, code: &Code, id: InstId) -> Result<(), Error> {
        let op = Op::new(&self.costs, &mut self.slots, code, id)?;
        for split in self.slots.splits.drain(..) {
            self.state.split(split);
            self.ops.iter_mut().flatten().for_each(|op| op.split(split));
        }
        self.ops[id.0 as usize] = Some(Box::new(op));
        Ok(())
    }
}

impl Observer for Timer {
    fn observe(&mut self, code: &Code, mut trace: Trace) -> Result<(), Error> {
        while !trace.steps.is_empty() {
            let (count, cycles) = self.repeats.as_mut().map_or((trace.steps.len(), None), |it| it.take(trace.steps));
            let taken;
            (taken, trace) = trace.split_at(code, count);
            if let Some(cycles) = cycles {
                self.warm(code, taken)?;
                self.skipped_instructions += count as u64;
                self.skipped_cycles += cycles;
            } else {
                self.time_quietly(code, taken)?;
            }
            self.repeats.iter_mut().for_each(|repeats| repeats.advance(self.state.totals()));
        }
        Ok(())
    }
}
