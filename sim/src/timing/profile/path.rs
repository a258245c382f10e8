//! Follows, back from the last instruction, whatever each stage waited for longest.

use super::cause::Cause;
use crate::core::Pipeline;
use crate::timing::event::{Delay, Event, Stall};
use crate::timing::op::{Op, Read};
use crate::timing::timer::Timer;

/// How far back to look for the instruction that made room for another.
const REACH: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    Fetched,
    Dispatched,
    Addressed,
    Accessed,
    Loaded,
    Ready,
    Started,
    Completed,
    Retired,
}

/// An event's index, and a stage of it.
type Node = (usize, Stage);

/// The input that came last: where from, and when.
type Source = Option<(Node, u64)>;

pub struct Graph<'a> {
    pipeline: &'a Pipeline,
    events: &'a [Event],
    ops: Vec<&'a Op>,
    /// For each event, of its address and of its operation.
    sources: Vec<[Source; 2]>,
}

impl<'a> Graph<'a> {
    pub fn new(timer: &'a Timer, events: &'a [Event]) -> Self {
        let ops: Vec<_> =
            events.iter().map(|event| timer.ops[event.inst.0 as usize].as_deref().expect("it ran")).collect();
        let mut writers: [Option<(Node, u64, u64)>; 256] = [None; 256];
        let sources = events.iter().zip(&ops).enumerate().map(|(index, (event, op))| {
            let source = |read: Read| {
                writers[usize::from(read.slot)].map(|(node, ready, kind)| (node, read.needed_at(ready, kind)))
            };
            let sources = [&op.address_reads, &op.reads].map(|reads| latest(reads.iter().map(source)));
            for write in &op.writes {
                let stage = if write.writeback { Stage::Accessed } else { Stage::Completed };
                writers[usize::from(write.slot)] = Some(((index, stage), write.ready_at(event), write.kind));
            }
            sources
        });
        Self { pipeline: &timer.costs.pipeline, events, sources: sources.collect(), ops }
    }

    /// Each step's event, cause and cycles. A result that is forwarded early takes cycles back.
    pub fn critical_path(&self) -> impl Iterator<Item = (usize, Cause, i64)> {
        let mut at = self.events.len().checked_sub(1).map(|last| (last, Stage::Retired));
        std::iter::from_fn(move || {
            let node = at?;
            let (cause, earlier) = self.step_back(node)?;
            at = Some(earlier);
            // A wait for a result or a redirection is the fault of the instruction that gave it.
            let from_earlier = matches!(node.1, Stage::Ready | Stage::Addressed | Stage::Fetched);
            let cycles = self.time(node) as i64 - self.time(earlier) as i64;
            Some((if from_earlier { earlier.0 } else { node.0 }, cause, cycles))
        })
    }

    fn time(&self, (index, stage): Node) -> u64 {
        let event = &self.events[index];
        match stage {
            Stage::Fetched => event.fetched,
            Stage::Dispatched => event.dispatched,
            Stage::Addressed => event.addressed,
            Stage::Accessed => event.accessed,
            Stage::Loaded => event.loaded,
            Stage::Ready => event.ready,
            Stage::Started => event.started,
            Stage::Completed => event.completed,
            Stage::Retired => event.retired,
        }
    }

    /// Always leads to an earlier event, or an earlier stage of the same one.
    fn step_back(&self, (index, stage): Node) -> Option<(Cause, Node)> {
        let (event, [address, data]) = (&self.events[index], self.sources[index]);
        let arriving = |source: Source, cycle| source.filter(|&(_, ready)| ready >= cycle).map(|(node, _)| node);
        let stored = |back: u32| Some((index.checked_sub(back as usize)?, Stage::Completed));
        Some(match stage {
            Stage::Retired if event.retired <= event.completed + 1 => (Cause::Width, (index, Stage::Completed)),
            Stage::Retired => (Cause::Width, (index.checked_sub(1)?, Stage::Retired)),
            Stage::Completed => (Cause::Dependencies, (index, Stage::Started)),
            Stage::Started => (Cause::Ports, (index, Stage::Ready)),
            Stage::Ready if self.pipeline.in_order() => (Cause::Dependencies, (index, Stage::Loaded)),
            Stage::Ready => match arriving(data, event.ready) {
                Some(producer) => (Cause::Dependencies, producer),
                None if event.loaded >= event.entered => (Cause::Dependencies, (index, Stage::Loaded)),
                None => self.scheduler_room(index, event.entered).unwrap_or((Cause::Ports, (index, Stage::Dispatched))),
            },
            Stage::Loaded => match event.delay {
                Delay::None => (Cause::Dependencies, (index, Stage::Accessed)),
                Delay::Split => (Cause::SplitAccesses, (index, Stage::Accessed)),
                Delay::CacheMiss => (Cause::CacheMisses, (index, Stage::Accessed)),
                Delay::Forwarded(back) => (Cause::Forwarding, stored(back)?),
                Delay::NotForwarded(back) => (Cause::ForwardingFailures, stored(back)?),
            },
            Stage::Accessed => (Cause::Ports, (index, Stage::Addressed)),
            Stage::Addressed => {
                let source = if self.pipeline.in_order() { latest([address, data]) } else { address };
                let waited = arriving(source, event.addressed).filter(|_| event.addressed > event.dispatched);
                (Cause::Dependencies, waited.unwrap_or((index, Stage::Dispatched)))
            }
            Stage::Dispatched => return self.before_dispatch(index),
            Stage::Fetched => return self.before_fetch(index),
        })
    }

    fn before_dispatch(&self, index: usize) -> Option<(Cause, Node)> {
        let Event { stall, dispatched, .. } = self.events[index];
        let previous = (index.checked_sub(1)?, self.leaves_front_end());
        Some(match stall {
            Stall::Width => (Cause::Width, previous),
            Stall::Fetch => (Cause::Fetch, (index, Stage::Fetched)),
            Stall::StoreQueue => (Cause::StoreQueue, previous),
            Stall::AbsentPage => (Cause::AbsentPages, previous),
            Stall::SseTransition => (Cause::SseTransitions, (previous.0, Stage::Retired)),
            Stall::Scheduler => self.scheduler_room(index, dispatched).unwrap_or((Cause::Ports, previous)),
            Stall::Window => {
                let retired = self.events[..index].partition_point(|earlier| earlier.retired < dispatched);
                (Cause::Width, (retired.checked_sub(1)?, Stage::Retired))
            }
        })
    }

    fn before_fetch(&self, index: usize) -> Option<(Cause, Node)> {
        let (fetched, previous) = (self.events[index].fetched, index.checked_sub(1)?);
        let oldest_queued =
            index.checked_sub(self.pipeline.fetch_queue.into()).map(|old| (old, self.leaves_front_end()));
        // With no predictor, fetch waits for a branch to run.
        let awaited = self.ops[previous].branch.is_some() && self.pipeline.branch_patterns == 0;
        Some(match oldest_queued.filter(|&node| self.time(node) == fetched) {
            _ if self.events[previous].mispredicted => (Cause::Mispredictions, (previous, Stage::Completed)),
            Some(node) => (Cause::Fetch, node),
            None if awaited && self.events[previous].completed <= fetched => {
                (Cause::Fetch, (previous, Stage::Completed))
            }
            None => (Cause::Fetch, (previous, Stage::Fetched)),
        })
    }

    fn leaves_front_end(&self) -> Stage {
        if self.pipeline.in_order() { Stage::Accessed } else { Stage::Dispatched }
    }

    /// The earlier instruction whose start last freed a place in this one's scheduler before `cycle`.
    fn scheduler_room(&self, index: usize, cycle: u64) -> Option<(Cause, Node)> {
        let scheduler = self.ops[index].scheduler.or(self.ops[index].address_scheduler)?.scheduler;
        let departures = (index.saturating_sub(REACH)..index).flat_map(|earlier| {
            let op = self.ops[earlier];
            let places = [(op.address_scheduler, Stage::Accessed), (op.scheduler, Stage::Started)];
            let own =
                places.into_iter().filter(move |(route, _)| route.is_some_and(|route| route.scheduler == scheduler));
            own.map(move |(_, stage)| (earlier, stage))
        });
        // Of those that left together, the oldest has waited longest.
        let in_time = departures.rev().filter(|&node| self.time(node) < cycle);
        in_time.max_by_key(|&node| self.time(node)).map(|node| (Cause::Ports, node))
    }
}

fn latest(sources: impl IntoIterator<Item = Source>) -> Source {
    sources.into_iter().flatten().max_by_key(|&(_, ready)| ready)
}
