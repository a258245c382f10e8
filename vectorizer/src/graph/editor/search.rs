//! Emits the search for the next iteration that may leave a loop.
//!
//! It may stop short, as it does at the end of a page: the scalar iteration that follows it is always right, and the
//! search then starts again.

use super::stage::{Stage, Steps};
use crate::Width;
use crate::graph::code::{Builder, Paths, Progress};
use crate::graph::emit::{Coverage, Scalars, Widener, can_stop_at_faults};
use crate::graph::isa::FirstFaulting;
use crate::graph::nodes::Op;
use crate::graph::read::{Body, Hazard, Search, Stream};
use crate::graph::target::Target;
use llvm::ir::IntPredicate::LLVMIntSLE;
use llvm::ir::Opcode::{LLVMPtrToInt, LLVMUDiv};
use llvm::ir::Value;

/// The vectors that a search takes, which are like those of the stage that follows it.
#[derive(Clone, Copy)]
pub struct Stride {
    pub width: Width,
    parts: u32,
    masked: bool,
}

impl Stride {
    /// `None` for a stage with no vectors.
    pub fn of(stage: &Stage) -> Option<Self> {
        let (width, steps) = stage.steps().max_by_key(|(width, steps)| (width.lanes, steps.parts()))?;
        let masked = stage.steps().any(|(_, steps)| matches!(steps, Steps::Folded(_) | Steps::Masked(..)));
        Some(Self { width, parts: steps.parts(), masked: masked || width.scalable })
    }
}

struct Searcher<'a, 'm> {
    ir: &'a Builder<'m>,
    widener: Widener<'a, 'm>,
    /// The paths on which the search has ended.
    ends: Paths<'m>,
}

/// Gives an iteration, from `at` on, before which none leaves the loop.
pub fn search<'m>(
    scalars: &Scalars<'_, 'm>,
    (body, search, target): (&Body<'m>, &Search, &Target),
    stride: Stride,
    at: &Progress<'m>,
) -> Value<'m> {
    let (ir, from, graph) = (scalars.ir, at.index, &body.graph);
    let bound = search.bound.map(|bound| scalars.get(bound));
    let least = |first, second| ir.min(first, second);
    let undisturbed = search.hazards.iter().map(|hazard| iterations_undisturbed(scalars, hazard, from)).reduce(least);
    let limit = [undisturbed.map(|count| ir.add(from, count)), bound].into_iter().flatten().reduce(least);
    if let Some(limit) = limit.filter(|_| search.reads.is_empty()) {
        return ir.call("umax", from.ty(), &[limit, from]);
    }
    // Past these tests, each load has really been made by this iteration or, if it comes late, by the one before.
    let mut ends = Paths::new();
    let is_first = search.loads_late.then(|| ir.at_most(from, from.ty().zero()));
    for test in bound.map(|bound| ir.at_most(bound, from)).into_iter().chain(is_first) {
        ir.leave_if(&mut ends, test, || Progress::at(from));
    }
    let scalars = &scalars.clone();
    let live = graph.live(&search.roots);
    live.iter().filter(|&&id| graph.is_uniform(id)).for_each(|&id| scalars.keep(id));

    let may_fault = !search.is_counted;
    let first_faulting =
        target.isa.first_faulting.filter(|_| may_fault && can_stop_at_faults(graph, &search.roots, stride.width.lanes));
    let in_page = |&read: &Stream| iterations_in_page(scalars, read, from, search.loads_late, target.isa.page_bytes);
    let in_pages = search.reads.iter().filter(|_| may_fault && first_faulting.is_none()).map(in_page).reduce(least);
    let readable = if may_fault { in_pages.map(|count| ir.add(from, count)) } else { bound };
    let end = [readable, limit].into_iter().flatten().reduce(least);

    // LLVM takes it for granted that no load passes the end of an object, so it must not know which objects these are.
    for &id in live.iter().filter(|&&id| may_fault && matches!(graph[id].op, Op::Load(_))) {
        scalars.set(graph[id].args[0], ir.opaque(scalars.get(graph[id].args[0])));
    }
    let mut widener = Widener::new(scalars, body, &search.roots, target, stride.width, 1);
    if let Some(loads) = first_faulting {
        ir.call(loads.reset, ir.context().void(), &[]);
        let load = if search.loads_late { loads.quiet_load } else { loads.load };
        widener.first_faulting = Some(FirstFaulting { load, ..loads });
    }
    let start = Progress { index: from, values: widener.open(&at.values) };
    let mut searcher = Searcher { ir, widener, ends };
    let last = match readable.zip(end).filter(|_| !stride.masked) {
        Some((readable, end)) => searcher.in_whole_vectors(start, stride.parts, readable, end),
        None => searcher.in_masked_vectors(start, end),
    };
    ir.join(searcher.ends, Progress::at(last)).index
}

fn address<'m>(scalars: &Scalars<'_, 'm>, walk: Stream, index: Value<'m>) -> Value<'m> {
    let ir = scalars.ir;
    ir.advance(ir.cast(LLVMPtrToInt, scalars.get(walk.start), index.ty()), ir.like(index, walk.step), index)
}

/// How many iterations, from `from` on, keep to the page that it reads, or with `late`, that the one before it read.
fn iterations_in_page<'m>(
    scalars: &Scalars<'_, 'm>,
    walk: Stream,
    from: Value<'m>,
    late: bool,
    page: u32,
) -> Value<'m> {
    let (ir, number) = (scalars.ir, |number: i64| from.ty().integer(number));
    let earlier = number(late.into());
    let within = ir.and(address(scalars, walk, ir.sub(from, earlier)), number(i64::from(page) - 1));
    let bytes = if walk.step > 0 { ir.sub(number(page.into()), within) } else { ir.add(within, number(walk.bytes)) };
    ir.excess(ir.binary(LLVMUDiv, bytes, number(walk.step.abs())), earlier)
}

/// How many iterations, from `from` on, load nothing that the store of one of them has changed.
fn iterations_undisturbed<'m>(scalars: &Scalars<'_, 'm>, hazard: &Hazard, from: Value<'m>) -> Value<'m> {
    let (ir, number) = (scalars.ir, |number: i64| from.ty().integer(number));
    let [store, load] = [hazard.store, hazard.load].map(|walk| address(scalars, walk, from));
    // The address of a store that never runs may be poison.
    let lead = ir.freeze(if hazard.load.step < 0 { ir.sub(load, store) } else { ir.sub(store, load) });
    let gap = ir.call("abs", lead.ty(), &[lead, ir.int(1, 0)]);
    let speed = (hazard.store.step.unsigned_abs() + hazard.load.step.unsigned_abs()).next_power_of_two().max(2);
    let room = ir.excess(gap, number(hazard.store.bytes.max(hazard.load.bytes)));
    let count = ir.binary(LLVMUDiv, room, number(speed as i64));
    let unless_at_most = |lead, most| ir.select(ir.compare(LLVMIntSLE, lead, number(most)), number(1 << 30), count);
    // Walks that have passed each other in opposite directions never meet again.
    if hazard.store.step * hazard.load.step <= 0 && hazard.store.step != hazard.load.step {
        let store_rises = (hazard.store.step > hazard.load.step) != (hazard.load.step < 0);
        let lag = if store_rises { ir.sub(number(0), lead) } else { lead };
        return unless_at_most(lag, -hazard.store.bytes.max(hazard.load.bytes));
    }
    hazard.harmless_lead.map_or(count, |most| unless_at_most(lead, most))
}

impl<'m> Searcher<'_, 'm> {
    /// Tests one vector, and ends the search at its first exit or at `end`, if it has an exit.
    fn test(&mut self, mut at: Progress<'m>, coverage: Coverage<'m>, end: Option<Value<'m>>) -> Progress<'m> {
        let (ir, widener, counter) = (self.ir, &self.widener, at.index.ty());
        let stops = widener.stops(at.index, 1, coverage, &mut at.values);
        ir.leave_if(&mut self.ends, widener.any(stops), || {
            let found = ir.add(at.index, widener.lanes_before(stops, counter));
            Progress::at(end.map_or(found, |end| ir.min(found, end)))
        });
        Progress { index: ir.add(at.index, widener.iterations(counter, 1)), ..at }
    }

    /// Reads nothing past `end`. Gives where the search ends if it finds no exit.
    fn in_masked_vectors(&mut self, start: Progress<'m>, end: Option<Value<'m>>) -> Value<'m> {
        let ir = self.ir;
        let Some(end) = end else {
            return ir.repeat(&start, |at| (self.test(at, WHOLE, None), ir.int(1, -1))).index;
        };
        ir.repeat_if(ir.below(start.index, end), start, |at| {
            let coverage = Coverage::Prefix { count: ir.sub(end, at.index), fits: false };
            let next = self.test(at, coverage, None);
            let again = ir.below(next.index, end);
            (next, again)
        });
        end
    }

    /// May read past `end`, up to `readable`. Gives where the search ends if it finds no exit.
    fn in_whole_vectors(&mut self, start: Progress<'m>, parts: u32, readable: Value<'m>, end: Value<'m>) -> Value<'m> {
        let (ir, lanes) = (self.ir, self.widener.iterations(end.ty(), 1));
        // Most searches are short, and end with their first vector.
        let mut at = ir.version(ir.at_most(ir.add(start.index, lanes), readable), true, |fits| {
            if !fits {
                return start.clone();
            }
            let next = self.test(start.clone(), WHOLE, Some(end));
            ir.leave_if(&mut self.ends, ir.at_most(end, next.index), || Progress::at(end));
            next
        });
        if parts > 1 {
            at = self.skip_steps(at, parts, end);
        }
        let limit = ir.min(end, ir.excess(readable, ir.sub(lanes, ir.like(lanes, 1))));
        let at = ir.repeat_if(ir.below(at.index, limit), at, |at| {
            let next = self.test(at, WHOLE, Some(end));
            let again = ir.below(next.index, limit);
            (next, again)
        });
        if !at.values.is_empty() {
            return ir.min(at.index, end);
        }
        // The vector that ends with the page reaches back over iterations that have run.
        let is_over = ir.or(ir.at_most(end, at.index), ir.below(readable, lanes));
        ir.leave_if(&mut self.ends, is_over, || Progress::at(ir.min(at.index, end)));
        let last = ir.sub(readable, lanes);
        self.test(Progress::at(last), Coverage::Overlap { done: ir.sub(at.index, last) }, Some(end));
        end
    }

    /// Passes over steps of several vectors, up to one that has an exit or does not end by `end`.
    fn skip_steps(&self, at: Progress<'m>, parts: u32, end: Value<'m>) -> Progress<'m> {
        let (ir, step, mut found) = (self.ir, self.widener.iterations(end.ty(), parts), Paths::new());
        let limit = ir.excess(end, ir.sub(step, ir.like(step, 1)));
        let passed = ir.repeat_if(ir.below(at.index, limit), at, |at| {
            let mut next = Progress { index: ir.add(at.index, step), ..at.clone() };
            let stops = self.widener.stops(at.index, parts, WHOLE, &mut next.values);
            ir.leave_if(&mut found, self.widener.any(stops), || at);
            let again = ir.below(next.index, limit);
            (next, again)
        });
        ir.join(found, passed)
    }
}

/// The page holds whole iterations, so a group's trailing gap may be read too.
const WHOLE: Coverage = Coverage::Full { followed: true };
