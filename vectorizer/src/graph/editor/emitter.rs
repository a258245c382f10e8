//! Emits the stages in place of the loop.

mod rounds;

use super::checks;
use super::clone::{Clones, clone_body};
use super::grid_checks::most_turns;
use super::legality::{self, access_to_align};
use super::row_sums::{self, KeptSums};
use super::stage::{Stage, Steps, Test, Until};
use crate::graph::code::{Builder, Progress};
use crate::graph::emit::{Coverage, Scalars, Widener};
use crate::graph::hook::Decisions;
use crate::graph::nodes::Op;
use crate::graph::read::{Body, Check, Derived, Exit, Progression};
use crate::graph::target::Target;
use crate::hints::Hints;
use llvm::ir::FloatPredicate::LLVMRealORD;
use llvm::ir::Opcode::{LLVMAnd, LLVMFMul, LLVMLShr, LLVMOr, LLVMPtrToInt, LLVMSIToFP};
use llvm::ir::{Block, Value};

struct Emitter<'a, 'm> {
    ir: &'a Builder<'m>,
    body: &'a Body<'m>,
    target: &'a Target,
    scalars: Scalars<'a, 'm>,
    checks: &'a [Check],
    kept: &'a KeptSums<'m>,
    /// The iterations that the stages run.
    trips: Value<'m>,
    /// The iterations that the tests for overlap cover.
    tested: Value<'m>,
}

/// The loop stays, as a second version, if an assumption of LLVM's analyses can fail.
pub fn replace<'m>(body: &Body<'m>, target: &Target, stage: &Stage, decisions: &Decisions<'m>) {
    let (region, graph) = (&body.analysis.region, &body.graph);
    decisions.dropped.iter().for_each(|dropped| dropped.erase());
    let back_edge = region.latch().terminator();
    let hints = Hints::on(back_edge).unsteered().with_number("isvectorized", 1).with_flag("unroll.disable", true);
    // At any other stride the loop itself does all the work, so it may be unrolled as clang would have it.
    let unrollable = Hints::on(back_edge).unsteered().with_number("isvectorized", 1);
    // Where a premise fails, the loop is left wholly to LLVM.
    if body.premises.is_empty() {
        if decisions.unit_stride { &unrollable } else { &hints }.attach(back_edge);
    }
    let kept = &KeptSums::new(if decisions.keeps_sums { row_sums::find(body, &body.roots) } else { Vec::new() });
    let ir = &Builder::before(region.header(), hints);
    let scalars = Scalars::new(ir, body, decisions);
    for id in graph.ids() {
        if let Op::Expression(expression) = graph[id].op {
            scalars.set(id, body.analysis.facts.expand(expression));
        }
    }
    let misjudged = body.analysis.facts.expand_assumptions();

    let start = ir.new_block("planned");
    ir.reopen(region.preheader);
    let misjudged = body.premises.iter().fold(misjudged, |any, &holds| ir.or(ir.not(scalars.get(holds)), any));
    let keeps_original = misjudged.integer() != Some(0);
    if keeps_original {
        ir.favor_first(ir.branch(ir.not(ir.freeze(misjudged)), start, region.header()));
    } else {
        ir.jump(start);
    }
    ir.move_to(start);
    scalars.keep(body.trips);

    let (checks, trips) = (&legality::dependences(body, stage).checks, scalars.get(body.trips));
    let emitter = Emitter { ir, body, target, scalars, checks, kept, trips, tested: trips };
    let values = body.carried.iter().map(|phi| phi.incoming_from(region.preheader)).collect();
    let first = Progress { index: trips.ty().zero(), values };
    match &body.search {
        Some(search) => emitter.searched(search, stage, &first),
        None => emitter.counted(stage, first),
    }
    kept.finish();
    crate::faults::freeze_recast_loads(start.function());
    if !keeps_original {
        Block::delete_all(&region.blocks);
    }
}

impl<'m> Emitter<'_, 'm> {
    fn counted(mut self, stage: &Stage, first: Progress<'m>) {
        let (ir, body, region) = (self.ir, self.body, &self.body.analysis.region);
        self.keep_invariants();
        let last = ir.sub(self.trips, ir.like(self.trips, 1));
        let stage = if body.peels_last() { &stage.clone().if_any() } else { stage };
        if body.peels_last() {
            self.trips = last;
        }
        let end = self.after_doubts(self.after_escapes(self.stage(stage, first.clone())), first);
        let peeled = body.peels_last().then(|| self.iteration(&end, false));
        for &(phi, exit) in &body.exits {
            let value = match (exit, &peeled) {
                (_, Some(clones)) => clones.of(phi.incoming_from(region.latch())),
                (Exit::Outer | Exit::Peeled, None) => phi.incoming_from(region.latch()),
                (Exit::Carried(index), None) => end.values[index],
                (Exit::Induction(moves), None) => self.at(moves, last),
            };
            phi.add_incoming(value, ir.block());
        }
        ir.jump(region.only_exit().expect("a counted loop has one exit"));
    }

    /// What a nest computes may depend on the turn of an inner loop, so it is left to where it is used.
    fn keep_invariants(&self) {
        let graph = &self.body.graph;
        let live = graph.live(&self.body.roots).into_iter().filter(|_| self.body.inner.is_empty());
        live.filter(|&id| graph.is_uniform(id)).for_each(|id| self.scalars.keep(id));
    }

    fn at(&self, moves: Progression, index: Value<'m>) -> Value<'m> {
        self.ir.advance(self.scalars.get(moves.start), self.scalars.get(moves.step), index)
    }

    fn left(&self, at: &Progress<'m>) -> Value<'m> {
        self.ir.sub(self.trips, at.index)
    }

    fn stage(&self, stage: &Stage, at: Progress<'m>) -> Progress<'m> {
        let ir = self.ir;
        match stage {
            Stage::Chain(stages) => stages.iter().fold(at, |at, stage| self.stage(stage, at)),
            Stage::Scalar(until) => self.scalar_loop(self.end(*until, &at), at),
            Stage::Version(test, then, otherwise) => {
                let left = self.left(&at);
                let (holds, favored) = match *test {
                    Test::Apart => (self.apart(then), true),
                    Test::AtMost(limit) => (ir.at_most(left, ir.like(left, limit)), limit > 0),
                    Test::AtLeast(width, more) => {
                        (ir.at_most(ir.add(ir.count(left.ty(), width), ir.like(left, more)), left), false)
                    }
                };
                ir.version(holds, favored, |holds| self.stage(if holds { then } else { otherwise }, at.clone()))
            }
            Stage::Widened(width, steps) => {
                let parts = steps.iter().map(|steps| steps.parts()).max().unwrap_or(1);
                let widener = Widener::new(&self.scalars, self.body, &self.body.roots, self.target, *width, parts);
                let mut opened = Progress { index: at.index, values: widener.open(&at.values) };
                self.kept.load(ir, &widener, &mut opened.values);
                let mut end = steps.iter().fold(opened, |at, &steps| self.steps(&widener, steps, at));
                self.kept.store(ir, &widener, &mut end.values);
                Progress { index: end.index, values: widener.close(&at.values, &end.values) }
            }
        }
    }

    fn after_doubts(&self, end: Progress<'m>, first: Progress<'m>) -> Progress<'m> {
        let (ir, body) = (self.ir, self.body);
        let doubted = body.doubted.iter().map(|&phi| end.values[body.carried_index(phi)]);
        let are_numbers = doubted.map(|value| ir.compare_floats(LLVMRealORD, value, value));
        let Some(is_sure) = are_numbers.reduce(|all, next| ir.and(all, next)) else { return end };
        ir.version(ir.freeze(is_sure), true, |is_sure| match is_sure {
            true => end.clone(),
            false => self.scalar_loop(self.trips, first.clone()),
        })
    }

    /// Where vectors have given up, the scalar loop runs the rest. A body that can do so carries no values.
    fn after_escapes(&self, end: Progress<'m>) -> Progress<'m> {
        let (ir, escapes) = (self.ir, self.scalars.escapes.take());
        if escapes.is_empty() {
            return end;
        }
        let (escaped, finished) = (ir.new_block("escaped"), ir.new_block("finished"));
        ir.jump(finished);
        ir.move_to(escaped);
        let index = ir.phi(self.trips.ty());
        for (block, first) in escapes {
            index.add_incoming(first, block);
            ir.move_to(block);
            ir.jump(escaped);
        }
        ir.move_to(escaped);
        self.scalar_loop(self.trips, Progress { index, values: Vec::new() });
        ir.jump(finished);
        ir.move_to(finished);
        Progress { index: self.trips, values: Vec::new() }
    }

    /// The iteration at which to stop, which is past `at` if any is left.
    fn end(&self, until: Until, at: &Progress<'m>) -> Value<'m> {
        let Until::Aligned(lanes) = until else { return self.trips };
        let (ir, counter) = (self.ir, self.trips.ty());
        let access = &self.body.graph[access_to_align(self.body).expect("the stage has been checked")];
        let address = ir.freeze(ir.cast(LLVMPtrToInt, self.scalars.get(access.args[0]), counter));
        let element = ir.add(ir.binary(LLVMLShr, address, ir.like(address, access.ty.bytes().ilog2())), at.index);
        let count = ir.sub(ir.like(element, lanes), ir.binary(LLVMAnd, element, ir.like(element, lanes - 1)));
        ir.add(at.index, ir.min(count, self.left(at)))
    }

    /// A scalar copy of the next iteration.
    fn iteration(&self, at: &Progress<'m>, may_leave: bool) -> Clones<'m> {
        let (ir, body) = (self.ir, self.body);
        clone_body(ir, &body.analysis.region, self.scalars.decisions, may_leave, &|phi| match body
            .derived
            .iter()
            .find(|(derived, _)| *derived == phi)
        {
            Some(&(_, Derived::Induction(moves))) => self.at(moves, at.index),
            Some(&(_, Derived::Counted(moves, unit))) => {
                ir.binary(LLVMFMul, ir.cast(LLVMSIToFP, self.at(moves, at.index), phi.ty()), self.scalars.get(unit))
            }
            Some(&(_, Derived::Loaded(walk, alignment))) => {
                ir.load(phi.ty(), self.at(walk, at.index)).with_alignment(alignment)
            }
            None => at.values[body.carried_index(phi)],
        })
    }

    /// Whether no overlap can disturb the vectors of a stage.
    fn apart(&self, stage: &Stage) -> Value<'m> {
        let (ir, trips) = (self.ir, self.tested);
        let turns: &Vec<_> = &self.body.inner.iter().map(|inner| most_turns(&self.scalars, inner, trips)).collect();
        let widest = stage.steps().map(|(width, _)| width).max_by_key(|width| width.lanes);
        let failures = widest.into_iter().flat_map(|width| {
            self.checks.iter().map(move |check| checks::fails(check, &self.scalars, width, trips, turns))
        });
        // The address of an access that never runs may be poison.
        ir.not(ir.freeze(failures.fold(ir.int(1, 0), |any, failure| ir.binary(LLVMOr, failure, any))))
    }

    /// The progress after a scalar iteration.
    fn after(&self, at: &Progress<'m>, clones: &Clones<'m>) -> Progress<'m> {
        let values =
            self.body.carried.iter().map(|phi| clones.of(phi.incoming_from(self.body.analysis.region.latch())));
        Progress { index: self.ir.add_without_wrap(at.index, self.ir.like(at.index, 1)), values: values.collect() }
    }

    fn scalar_loop(&self, end: Value<'m>, at: Progress<'m>) -> Progress<'m> {
        let ir = self.ir;
        ir.repeat_if(ir.below(at.index, end), at, |at| {
            let next = self.after(&at, &self.iteration(&at, false));
            let again = ir.below(next.index, end);
            (next, again)
        })
    }

    fn steps(&self, widener: &Widener<'_, 'm>, steps: Steps, mut at: Progress<'m>) -> Progress<'m> {
        let (ir, parts) = (self.ir, steps.parts());
        let step = widener.iterations(self.trips.ty(), parts);
        match steps {
            Steps::Whole { peel_last, .. } => {
                let needed = ir.add(step, ir.like(step, peel_last));
                let last_start = ir.sub(self.trips, needed);
                ir.repeat_if(ir.at_most(needed, self.left(&at)), at, |mut at| {
                    widener.step(at.index, parts, Coverage::Full { followed: peel_last }, &mut at.values);
                    let index = ir.add_without_wrap(at.index, step);
                    (Progress { index, ..at }, ir.at_most(index, last_start))
                })
            }
            Steps::Folded(_) => {
                // Counting down is what a tail-predicated hardware loop does.
                at.values.push(self.left(&at));
                let mut end = ir.repeat(&at, |mut at| {
                    let count = at.values.pop().expect("the count was pushed");
                    widener.step(at.index, parts, Coverage::Prefix { count, fits: false }, &mut at.values);
                    at.values.push(ir.sub(count, step));
                    (Progress { index: ir.add(at.index, step), ..at }, ir.below(step, count))
                });
                end.values.pop();
                Progress { index: self.trips, ..end }
            }
            Steps::Masked(_, until) => {
                let end = self.end(until, &at);
                widener.step(
                    at.index,
                    parts,
                    Coverage::Prefix { count: ir.sub(end, at.index), fits: true },
                    &mut at.values,
                );
                Progress { index: end, ..at }
            }
            Steps::Overlapping => {
                let start = ir.sub(self.trips, step);
                widener.step(start, 1, Coverage::Overlap { done: ir.sub(at.index, start) }, &mut at.values);
                Progress { index: self.trips, ..at }
            }
        }
    }
}
