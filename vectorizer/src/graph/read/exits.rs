//! Reads a loop whose trip count is not known when it starts: what ends it, and what can be read ahead to find out.

use super::access::Access;
use super::{Progression, Reader};
use crate::graph::nodes::{Graph, Id, Lane, Op, Range, Rate, Roots, Scalar};
use crate::refusal::require;
use crate::{ExitInput, Refusal};
use llvm::analysis::NarrowCounter;
use llvm::ir::IntPredicate::{self, *};
use llvm::ir::Opcode::{LLVMAnd, LLVMOr, LLVMPHI, LLVMSelect};
use llvm::ir::{Block, Value};

/// A function with one of these attributes has each of its loads checked.
const SANITIZERS: [&str; 6] = [
    "sanitize_address",
    "sanitize_hwaddress",
    "sanitize_memory",
    "sanitize_memtag",
    "sanitize_thread",
    "sanitize_type",
];

/// What finds the next iteration that may leave the loop.
pub struct Search {
    /// Its one result is true in an iteration that leaves on account of its data, or that changes a held value.
    pub roots: Roots,
    /// No counter ends the loop, or wraps, in the iterations before this one.
    pub bound: Option<Id>,
    /// The moving addresses that the result loads from. Each is in use by every iteration that does not leave.
    pub reads: Vec<Stream>,
    /// Whether every iteration up to the bound runs, so that those loads are known to exist.
    pub is_counted: bool,
    /// Whether it also finds an iteration that changes a held value.
    pub holds: bool,
    /// Whether an iteration can leave before it has made all of those loads.
    pub loads_late: bool,
    pub hazards: Vec<Hazard>,
}

/// An address that moves by a constant.
#[derive(Clone, Copy)]
pub struct Stream {
    pub start: Id,
    pub step: i64,
    pub bytes: i64,
}

/// A store that may reach what the search loads, or what a stretch of vectors loads or stores.
pub struct Hazard {
    pub store: Stream,
    pub load: Stream,
    /// Where both move alike, how far the store may be ahead and still never touch a load that is yet to come.
    pub harmless_lead: Option<i64>,
}

/// The tests that a branch is made of. It leaves if any of them has the value that it is paired with.
fn tests_of<'m>(condition: Value<'m>, leaves_if: bool, tests: &mut Vec<(Value<'m>, bool)>) {
    let is = |position, value: bool| condition.operand(position).integer().is_some_and(|it| (it != 0) == value);
    let second = match condition.opcode() {
        Some(LLVMOr) if leaves_if => 1,
        Some(LLVMAnd) if !leaves_if => 1,
        Some(LLVMSelect) if leaves_if && is(1, true) => 2,
        Some(LLVMSelect) if !leaves_if && is(2, false) => 1,
        _ => return tests.push((condition, leaves_if)),
    };
    [0, second].into_iter().for_each(|position| tests_of(condition.operand(position), leaves_if, tests));
}

/// The comparison that holds while the loop goes on, and whether it takes the operands the other way round.
fn while_staying(predicate: IntPredicate, leaves_if: bool) -> Option<(Lane, bool)> {
    Some(match (predicate, leaves_if) {
        (LLVMIntNE, false) | (LLVMIntEQ, true) => (Lane::Ne, false),
        (LLVMIntULT, false) | (LLVMIntUGE, true) => (Lane::Ult, false),
        (LLVMIntUGT, false) | (LLVMIntULE, true) => (Lane::Ult, true),
        (LLVMIntULE, false) | (LLVMIntUGT, true) => (Lane::Ule, false),
        (LLVMIntUGE, false) | (LLVMIntULT, true) => (Lane::Ule, true),
        (LLVMIntSLT, false) | (LLVMIntSGE, true) => (Lane::Slt, false),
        (LLVMIntSGT, false) | (LLVMIntSLE, true) => (Lane::Slt, true),
        (LLVMIntSLE, false) | (LLVMIntSGT, true) => (Lane::Sle, false),
        (LLVMIntSGE, false) | (LLVMIntSLT, true) => (Lane::Sle, true),
        _ => return None,
    })
}

impl<'m> Reader<'_, 'm> {
    /// Must be the first to read any value, so that the loads that have been read are the search's.
    pub(super) fn search(&mut self, trips: Option<Id>) -> Result<Search, Refusal> {
        let (mut stops, mut bound, mut first_stop) = (self.graph.truth(false), None, None);
        let (region, is_counted) = (self.region, trips.is_some());
        if let Some(trips) = trips {
            let one = self.offset(1);
            bound = Some(self.graph.apply(Lane::Sub, &[trips, one]));
        }
        let function = region.header().function();
        require(is_counted || !SANITIZERS.iter().any(|name| function.has_attribute(name)), Refusal::Sanitized)?;
        for &counter in &self.analysis.narrow_counters {
            let count = self.iterations_before_wrap(counter).ok_or(Refusal::ExitNeeds(ExitInput::IrregularLoad))?;
            self.lower(&mut bound, count);
        }
        for (position, &block) in region.blocks.iter().enumerate().filter(|_| !is_counted) {
            for exit in block.successors().filter(|to| !region.blocks.contains(to)) {
                for stop in self.stops(block, exit, &mut bound)? {
                    // Lanes past the exit hold whatever memory does, of which an operation may make poison.
                    let stop = self.graph.apply(Lane::Freeze, &[stop]);
                    stops = self.graph.apply(Lane::Or, &[stops, stop]);
                    first_stop.get_or_insert(position);
                }
            }
        }
        let holds = self.decisions.rare;
        if holds {
            let changes = self.held_changes()?;
            stops = self.graph.apply(Lane::Or, &[stops, changes]);
        }
        let roots = Roots { stores: Vec::new(), results: vec![stops] };
        for id in self.graph.live(&roots) {
            match self.graph[id].op {
                Op::Gather(_) => return Err(Refusal::ExitNeeds(ExitInput::IrregularLoad)),
                Op::Active => return Err(Refusal::ExitNeeds(ExitInput::Division)),
                _ => {}
            }
        }
        if self.graph.rate(stops) == Rate::Total {
            return Err(Refusal::RunningTotal);
        }
        let hazards = self.crossings(is_counted)?;
        let mut search = Search { roots, bound, reads: Vec::new(), is_counted, holds, loads_late: false, hazards };
        let sure = &region.blocks[..first_stop.map_or(region.blocks.len(), |position| position + 1)];
        for (position, load) in self.accesses.clone().into_iter().enumerate() {
            if !load.stores() && self.values.contains_key(&load.instruction) && !self.is_held_load(&load) {
                self.read_ahead(&mut search, position, &load, sure)?;
            }
        }
        if search.reads.is_empty() && (first_stop.is_some() || holds || bound.is_none()) {
            return Err(Refusal::Uncounted);
        }
        Ok(search)
    }

    /// The conditions on data under which a block goes to an exit. Those on counters lower `bound` instead.
    fn stops(&mut self, block: Block<'m>, exit: Block<'m>, bound: &mut Option<Id>) -> Result<Vec<Id>, Refusal> {
        let always = self.analysis.always_runs(block);
        let Some(condition) = block.terminator().condition().filter(|_| always) else {
            let (reached, taken) = (self.condition(block)?, self.taken(block, exit)?);
            return Ok(vec![self.graph.both(reached, taken)]);
        };
        let (mut tests, mut stops) = (Vec::new(), Vec::new());
        tests_of(condition, block.successors().next() == Some(exit), &mut tests);
        for (test, leaves_if) in tests {
            if let Some(count) = self.iterations_staying(test, leaves_if) {
                self.lower(bound, count);
            } else {
                let value = self.value(test)?;
                stops.push(if leaves_if { value } else { self.graph.not(value) });
            }
        }
        Ok(stops)
    }

    /// For a comparison of two counters that close in on each other, a number of iterations in which it surely does
    /// not end the loop. Neither can wrap before they meet.
    fn iterations_staying(&mut self, test: Value<'m>, leaves_if: bool) -> Option<Id> {
        let (lane, swapped) = while_staying(test.predicate()?, leaves_if)?;
        let mut side = |position| {
            let Progression { start, step } = self.progression(test.operand(position))?;
            let step = self.assumed_integer(step).filter(|step| step.unsigned_abs() < 1 << 20)?;
            let integer = Scalar::Int(self.graph.bits(start));
            let is_pointer = !self.graph[start].ty.is_int();
            Some((if is_pointer { self.graph.add(Op::Lane(Lane::PtrToInt), integer, &[start]) } else { start }, step))
        };
        let mut sides = [side(0)?, side(1)?];
        if swapped || (lane == Lane::Ne && sides[0].1 < sides[1].1) {
            sides.reverse();
        }
        let ([(low, rise), (high, fall)], graph) = (sides, &mut self.graph);
        let ty = graph[low].ty;
        if rise < 0 || fall > 0 || rise == fall || ty.wrap(rise - fall) != rise - fall {
            return None;
        }
        let [zero, one, speed] = [0, 1, rise - fall].map(|number| graph.number(ty, number));
        let divided = |graph: &mut Graph, gap| graph.apply(Lane::UDiv, &[gap, speed]);
        let mut gap = graph.apply(Lane::Sub, &[high, low]);
        let count = if lane == Lane::Ne {
            divided(graph, gap)
        } else {
            if matches!(lane, Lane::Ult | Lane::Slt) {
                gap = graph.apply(Lane::Sub, &[gap, one]);
            }
            let further = divided(graph, gap);
            let args = [graph.apply(lane, &[low, high]), graph.apply(Lane::Add, &[further, one]), zero];
            graph.apply(Lane::Select, &args)
        };
        // The loop may leave before it ever makes this comparison.
        let count = graph.apply(Lane::Freeze, &[count]);
        Some(graph.resize(count, self.pointer_bits, false))
    }

    /// A number of iterations in which a counter surely does not wrap.
    fn iterations_before_wrap(&mut self, NarrowCounter { moves, signed }: NarrowCounter) -> Option<Id> {
        let (start, step) = (self.expression(moves.start).ok()?, self.expression(moves.step).ok()?);
        let (step, graph) = (self.graph.as_integer(step).filter(|&step| step != 0)?, &mut self.graph);
        let (ty, range) = (graph[start].ty, Range::of(graph.bits(start), signed));
        let last = graph.number(ty, if step > 0 { range.high } else { range.low } as i64);
        let room = graph.apply(Lane::Sub, &if step > 0 { [last, start] } else { [start, last] });
        let args = [room, graph.number(ty, step.wrapping_abs())];
        let count = graph.apply(Lane::UDiv, &args);
        let count = graph.apply(Lane::Freeze, &[count]);
        Some(graph.resize(count, self.pointer_bits, false))
    }

    fn lower(&mut self, bound: &mut Option<Id>, count: Id) {
        *bound = Some(bound.map_or(count, |other| self.graph.apply(Lane::UMin, &[other, count])));
    }

    pub(super) fn stream(&mut self, access: &Access<'m>) -> Option<Stream> {
        Some(Stream { step: self.step(access)?, start: self.first_address(access.place?), bytes: access.ty.bytes() })
    }

    /// Adds a load to those that the search makes ahead of the loop. Each iteration runs those of `sure` that it can.
    fn read_ahead(
        &mut self,
        search: &mut Search,
        at: usize,
        load: &Access<'m>,
        sure: &[Block<'m>],
    ) -> Result<(), Refusal> {
        let walk = self.stream(load).filter(|_| load.always).ok_or(Refusal::ExitNeeds(ExitInput::IrregularLoad))?;
        let first = self.group(load).and_then(|group| group.members[0]).unwrap_or(*load);
        let is_sure = |block| sure.contains(&block) && self.analysis.always_runs(block);
        search.loads_late |= !first.instruction.is(LLVMPHI) && !first.instruction.block().is_some_and(is_sure);
        let read = self.stream(&first).expect("the members of a group move alike");
        if read.step != 0 && search.reads.iter().all(|known| (known.start, known.step) != (read.start, read.step)) {
            search.reads.push(read);
        }
        for (position, store) in self.accesses.clone().into_iter().enumerate().filter(|(_, access)| access.stores()) {
            if load.instruction.is(LLVMPHI) || !self.analysis.may_alias(store.instruction, load.instruction) {
                continue;
            }
            let stored = self.stream(&store).ok_or(Refusal::ExitNeeds(ExitInput::Store))?;
            let behind = i64::from(at < position || store.coincides(load)) * walk.step.abs();
            let harmless_lead =
                (stored.step == walk.step).then(|| behind - if walk.step > 0 { stored.bytes } else { walk.bytes });
            match store.place.zip(load.place).filter(|(here, there)| here.walk == there.walk) {
                None => search.hazards.push(Hazard { store: stored, load: walk, harmless_lead }),
                Some((here, there)) if Some((here.offset - there.offset) * walk.step.signum()) <= harmless_lead => {}
                Some(_) => return Err(Refusal::ExitNeeds(ExitInput::Store)),
            }
        }
        Ok(())
    }
}
