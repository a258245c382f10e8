//! The state of a core's pipeline, and one instruction's way through it.

mod absent_pages;
mod banks;
mod caches;
mod commit;
mod front_end;
mod memory;
mod ports;
mod predictor;
mod queues;
mod scheduler;
mod upper_halves;

pub use absent_pages::AbsentPages;

use super::event::{Delay, Event, Stall};
use super::op::{Op, Reads, Route};
use super::repeats::Totals;
use super::slots::Split;
use crate::core::{Costs, MAX_PORTS, PortSet, Use};
use crate::{Access, InstId};
use banks::Banks;
use front_end::FrontEnd;
use memory::Memory;
use ports::Ports;
use queues::{Queue, Stage};
use scheduler::{Admission, Scheduler};
use upper_halves::UpperState;

/// The last value written to a register.
#[derive(Clone, Copy, Default)]
struct Value {
    ready: u64,
    kind: u64,
}

#[derive(Clone)]
pub struct State {
    front_end: FrontEnd,
    dispatch: Stage,
    retire: Stage,
    window: Queue,
    /// By [`super::op::Buffer`].
    buffers: [Queue; 4],
    schedulers: Vec<Scheduler>,
    ports: Ports,
    memory: Memory,
    banks: Option<Banks>,
    pub absent_pages: AbsentPages,
    upper_halves: UpperState,
    sse_transition_cycles: u64,
    values: [Value; 256],
    /// How many instructions have been timed.
    sequence: u64,
}

impl State {
    pub fn new(costs: &Costs) -> Self {
        let pipeline = &costs.pipeline;
        Self {
            front_end: FrontEnd::new(pipeline),
            dispatch: Stage::new(pipeline.dispatch_width),
            retire: Stage::new(pipeline.retire_width),
            window: Queue::new(pipeline.window),
            buffers: [
                pipeline.integer_registers,
                pipeline.vector_registers,
                pipeline.mask_registers,
                pipeline.load_queue,
            ]
            .map(Queue::new),
            schedulers: pipeline
                .schedulers
                .iter()
                .zip(&costs.schedulers)
                .map(|(each, banks)| Scheduler::new(each, banks))
                .collect(),
            ports: Ports::new(),
            memory: Memory::new(pipeline),
            banks: Banks::new(pipeline),
            absent_pages: AbsentPages::default(),
            upper_halves: UpperState::default(),
            sse_transition_cycles: pipeline.sse_transition_cycles.into(),
            values: [Value::default(); _],
            sequence: 0,
        }
    }

    pub fn keep_resident(&mut self, addresses: std::ops::Range<u64>) {
        self.memory.caches.resident = addresses.start / caches::LINE..addresses.end.div_ceil(caches::LINE);
    }

    pub fn cycles(&self) -> f64 {
        self.retire.position()
    }

    pub fn totals(&self) -> Totals {
        let [misses, prefetches] = self.memory.moved_lines();
        Totals { cycles: self.cycles(), prefetches, surprises: misses + self.front_end.mispredictions }
    }

    pub fn port_use(&self) -> [u64; MAX_PORTS] {
        self.ports.booked()
    }

    pub fn split(&mut self, Split { old, new }: Split) {
        self.values[usize::from(new)] = self.values[usize::from(old)];
    }

    #[inline(always)]
    pub fn warm(&mut self, op: &Op, accesses: &[Access], next: u64) {
        self.front_end.predict(op, next);
        if let Some(effect) = op.upper_halves {
            self.upper_halves.needs_microcode(effect);
        }
        self.memory.warm(op, accesses);
    }

    /// Times one instruction. It is inlined so that a caller who drops the event does not pay for it.
    #[inline(always)]
    pub fn run<const IN_ORDER: bool>(&mut self, inst: InstId, op: &Op, accesses: &[Access], next: u64) -> Event {
        let fetched = self.front_end.fetch(op);
        if op.begins_group {
            self.dispatch.close();
        }
        let (dispatched, stall) = self.first_dispatch::<IN_ORDER>(op, accesses, fetched);
        let mut event = Event {
            inst,
            fetched,
            dispatched,
            stall,
            addressed: dispatched,
            accessed: dispatched,
            loaded: dispatched,
            delay: Delay::None,
            entered: 0,
            ready: 0,
            started: 0,
            completed: 0,
            retired: 0,
            mispredicted: false,
        };
        let left_front_end = if IN_ORDER {
            self.execute_in_order(op, accesses, &mut event)
        } else {
            self.execute_out_of_order(op, accesses, &mut event)
        };
        self.dispatch.pass(left_front_end, op.micro_ops);
        if op.ends_group {
            self.dispatch.close();
        }
        for write in &op.writes {
            self.values[usize::from(write.slot)] = Value { ready: write.ready_at(&event), kind: write.kind };
        }
        event.retired = self.retire::<IN_ORDER>(op, event.completed.max(event.accessed + u64::from(op.load_latency)));
        if op.stores || accesses.last().is_some_and(|access| access.store) {
            let times = [event.dispatched, event.accessed, event.completed, event.retired];
            self.memory.store(op, accesses, self.sequence, times);
        }
        event.mispredicted = self.front_end.follow(op, next, [fetched, left_front_end, event.completed]);
        self.sequence += 1;
        event
    }

    /// The first cycle in which there is room for an instruction.
    #[inline(always)]
    fn first_dispatch<const IN_ORDER: bool>(&mut self, op: &Op, accesses: &[Access], fetched: u64) -> (u64, Stall) {
        let mut latest = (self.dispatch.cycle(), Stall::Width);
        let mut wait = |cycle: u64, stall| latest = if cycle > latest.0 { (cycle, stall) } else { latest };
        wait(fetched, Stall::Fetch);
        if op.stores {
            wait(self.memory.store_queue.free_at(), Stall::StoreQueue);
        }
        wait(self.dispatch.cycle() + self.absent_pages.stall(accesses), Stall::AbsentPage);
        if IN_ORDER {
            return latest;
        }
        if op.upper_halves.is_some_and(|effect| self.upper_halves.needs_microcode(effect)) {
            wait(self.retire.cycle() + self.sse_transition_cycles, Stall::SseTransition);
        }
        wait(self.window.free_at(), Stall::Window);
        for &buffer in &op.buffers {
            wait(self.buffers[buffer as usize].free_at(), Stall::Window);
        }
        latest
    }

    /// The access and the operation each start when their own inputs are there. Gives the cycle of dispatch.
    #[inline(always)]
    fn execute_out_of_order(&mut self, op: &Op, accesses: &[Access], event: &mut Event) -> u64 {
        let access_admission = self.admit(op.address_scheduler, event);
        let admission = self.admit(op.scheduler, event);
        (event.addressed, event.accessed, event.loaded) = (event.dispatched, event.dispatched, event.dispatched);
        if op.accesses {
            event.addressed = self.inputs_ready(&op.address_reads, event.dispatched.max(access_admission.entered));
            let reachable = if op.address_scheduler.is_some() { access_admission.ports } else { admission.ports };
            self.access(op, accesses, reachable, event, event.addressed);
            self.leave(op.address_scheduler, access_admission, event.accessed);
        }
        event.entered = admission.entered.max(event.dispatched);
        event.ready = self.inputs_ready(&op.reads, event.entered.max(event.loaded));
        event.started = self.ports.book(&op.uses, admission.ports, event.ready);
        self.leave(op.scheduler, admission, event.started);
        event.completed = event.started + u64::from(op.latency);
        event.dispatched
    }

    /// The whole instruction starts at once, and nothing later starts before it. Gives that cycle.
    #[inline(always)]
    fn execute_in_order(&mut self, op: &Op, accesses: &[Access], event: &mut Event) -> u64 {
        let ready = self.inputs_ready(&op.reads, self.inputs_ready(&op.address_reads, event.dispatched));
        let started = self.ports.book(&op.uses, PortSet::MAX, ready);
        (event.addressed, event.accessed, event.loaded) = (ready, started, started);
        if op.accesses {
            self.access(op, accesses, PortSet::MAX, event, started);
            let stall = self.banks.as_mut().map_or(0, |banks| banks.stall(accesses, event.accessed));
            if stall > 0 {
                // It keeps its units while it waits.
                for used in &op.address_uses {
                    self.ports.book(&[Use { cycles: stall as u16, ..*used }], PortSet::MAX, event.accessed);
                }
                (event.accessed, event.loaded) = (event.accessed + stall, event.loaded + stall);
            }
        }
        (event.ready, event.started) = (event.loaded, event.loaded);
        event.completed = event.loaded + u64::from(op.latency);
        event.accessed
    }

    #[inline(always)]
    fn access(&mut self, op: &Op, accesses: &[Access], reachable: PortSet, event: &mut Event, ready: u64) {
        event.accessed = self.ports.book(&op.address_uses, reachable, ready);
        if matches!(accesses, [only] if self.memory.splits(only)) {
            self.ports.book(&op.address_uses, reachable, event.accessed);
        }
        (event.loaded, event.delay) = match op.loads {
            true => self.memory.load(op, accesses, self.sequence, event.dispatched, event.accessed),
            false => (event.accessed, Delay::None),
        };
    }

    #[inline(always)]
    fn retire<const IN_ORDER: bool>(&mut self, op: &Op, finished: u64) -> u64 {
        let retired = self.retire.pass(finished + 1, op.micro_ops);
        if !IN_ORDER {
            let freed = retired + 1;
            (0..op.micro_ops).for_each(|_| self.window.hold_until(freed));
            op.buffers.iter().for_each(|&buffer| self.buffers[buffer as usize].hold_until(freed));
        }
        retired
    }

    #[inline(always)]
    fn inputs_ready(&self, reads: &Reads, earliest: u64) -> u64 {
        let prompt =
            reads.prompt.iter().fold(earliest, |latest, &slot| latest.max(self.values[usize::from(slot)].ready));
        reads.others.iter().fold(prompt, |latest, read| {
            let value = self.values[usize::from(read.slot)];
            latest.max(read.needed_at(value.ready, value.kind))
        })
    }

    /// Finds an instruction a place, and holds up its dispatch if need be.
    #[inline(always)]
    fn admit(&mut self, route: Option<Route>, event: &mut Event) -> Admission {
        let Some(route) = route else { return Admission::ANYWHERE };
        let (admission, dispatched) = self.schedulers[usize::from(route.scheduler)].admit(route, event.dispatched);
        if dispatched > event.dispatched {
            (event.dispatched, event.stall) = (dispatched, Stall::Scheduler);
        }
        admission
    }

    #[inline(always)]
    fn leave(&mut self, route: Option<Route>, admission: Admission, started: u64) {
        if let Some(route) = route {
            self.schedulers[usize::from(route.scheduler)].leave(admission, started);
        }
    }
}
