//! Emits the stages in place of the loop.

use super::checks;
use super::clone::clone_body;
use super::legality::{self, access_to_align};
use super::stage::{Stage, Steps, Test, Until};
use crate::graph::code::{Block, Builder, Value};
use crate::graph::emit::{Coverage, Scalars, Widener};
use crate::graph::hook::Decisions;
use crate::graph::nodes::Op;
use crate::graph::read::{Body, Check, Derived, Exit, Progression};
use crate::graph::target::Target;
use crate::hints::Hints;
use llvm_sys::LLVMOpcode::{LLVMAnd, LLVMLShr, LLVMOr, LLVMPtrToInt};

/// How far the iterations have come.
#[derive(Clone)]
struct Progress {
    /// The next iteration.
    index: Value,
    /// Between stages, the carried values. Between steps, the widener's state.
    values: Vec<Value>,
}

struct Emitter<'a> {
    ir: &'a Builder,
    body: &'a Body,
    target: &'a Target,
    scalars: Scalars<'a>,
    checks: &'a [Check],
    /// The iterations that the stages run.
    trips: Value,
    /// What each new loop is marked with.
    hints: Hints,
}

/// The loop stays, as a second version, if an assumption of LLVM's analyses can fail.
pub fn replace(body: &Body, target: &Target, stage: &Stage, decisions: &Decisions) {
    let (shape, graph) = (&body.shape, &body.graph);
    decisions.dropped.iter().for_each(|dropped| dropped.erase());
    let ir = &Builder::before(shape.header());
    let mut scalars = Scalars::new(ir, graph, decisions);
    for id in graph.ids() {
        if let Op::Expression(expression) = graph[id].op {
            scalars.set(id, Value(body.facts.expand(expression)));
        }
    }
    let (trips, misjudged) = (scalars.get(body.trips), Value(body.facts.expand_assumptions()));
    let back_edge = shape.latch().terminator().0;
    let hints = Hints::on(back_edge).unsteered().with_number("isvectorized", 1).with_flag("unroll.disable", true);
    hints.attach(back_edge);

    let start = ir.new_block(c"planned");
    ir.reopen(shape.preheader);
    let keeps_original = misjudged.integer() != Some(0);
    if keeps_original {
        ir.favor_first(ir.branch(ir.not(ir.freeze(misjudged)), start, shape.header()));
    } else {
        ir.jump(start);
    }
    ir.move_to(start);
    graph.live(&body.roots).into_iter().filter(|&id| graph.is_uniform(id)).for_each(|id| scalars.keep(id));

    let last = ir.sub(trips, ir.like(trips, 1));
    let checks = &legality::dependences(body, stage).checks;
    let (stage, trips) = if body.peels_last() { (&stage.clone().if_any(), last) } else { (stage, trips) };
    let emitter = Emitter { ir, body, target, scalars, checks, trips, hints };
    let values = body.carried.iter().map(|phi| phi.incoming_from(shape.preheader)).collect();
    let end = emitter.stage(stage, Progress { index: trips.ty().zero(), values });
    let peeled = body.peels_last().then(|| emitter.iteration(&end));
    for &(phi, exit) in &body.exits {
        let value = match (exit, &peeled) {
            (_, Some(clone_of)) => clone_of(phi.incoming_from(shape.latch())),
            (Exit::Outer | Exit::Peeled, None) => phi.incoming_from(shape.latch()),
            (Exit::Carried(index), None) => end.values[index],
            (Exit::Induction(moves), None) => emitter.at(moves, last),
        };
        phi.add_incoming(value, ir.block());
    }
    ir.jump(shape.exit);
    if !keeps_original {
        unsafe { llvm::analysis::delete_blocks(&shape.blocks.iter().map(|block| block.0).collect::<Vec<_>>()) };
    }
}

impl Progress {
    fn all(&self) -> impl Iterator<Item = Value> {
        std::iter::once(self.index).chain(self.values.iter().copied())
    }
}

impl Emitter<'_> {
    fn at(&self, moves: Progression, index: Value) -> Value {
        self.ir.advance(self.scalars.get(moves.start), self.scalars.get(moves.step), index)
    }

    fn left(&self, at: &Progress) -> Value {
        self.ir.sub(self.trips, at.index)
    }

    /// Phis, at the builder's place, that take `first` from `from`.
    fn phis(&self, first: &Progress, from: Block) -> Progress {
        let phi = |value: Value| {
            let phi = self.ir.phi(value.ty());
            phi.add_incoming(value, from);
            phi
        };
        Progress { index: phi(first.index), values: first.values.iter().copied().map(phi).collect() }
    }

    /// Runs one of two versions.
    fn version(&self, test: Value, favored: bool, mut version: impl FnMut(bool) -> Progress) -> Progress {
        let ir = self.ir;
        let (then, otherwise) = (ir.new_block(c"then"), ir.new_block(c"otherwise"));
        let branch = ir.branch(test, then, otherwise);
        if favored {
            ir.favor_first(branch);
        }
        let [(first, first_end), (second, second_end)] = [then, otherwise].map(|block| {
            ir.move_to(block);
            (version(block == then), ir.block())
        });
        let join = ir.new_block(c"join");
        for end in [first_end, second_end] {
            ir.move_to(end);
            ir.jump(join);
        }
        ir.move_to(join);
        let joined = self.phis(&first, first_end);
        joined.all().zip(second.all()).for_each(|(phi, value)| phi.add_incoming(value, second_end));
        joined
    }

    /// A loop that runs at least once. `turn` gives the next progress, and whether to go round again.
    fn repeat(&self, at: &Progress, turn: impl FnOnce(Progress) -> (Progress, Value)) -> Progress {
        let ir = self.ir;
        let (before, header) = (ir.block(), ir.new_block(c"turn"));
        ir.jump(header);
        ir.move_to(header);
        let phis = self.phis(at, before);
        let (next, again) = turn(phis.clone());
        phis.all().zip(next.all()).for_each(|(phi, value)| phi.add_incoming(value, ir.block()));
        let after = ir.new_block(c"after");
        self.hints.attach(ir.branch(again, header, after).0);
        ir.move_to(after);
        next
    }

    /// The same, if `enters` is true.
    fn repeat_if(&self, enters: Value, at: Progress, turn: impl Fn(Progress) -> (Progress, Value)) -> Progress {
        self.version(enters, false, |entered| if entered { self.repeat(&at, &turn) } else { at.clone() })
    }

    fn stage(&self, stage: &Stage, at: Progress) -> Progress {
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
                self.version(holds, favored, |holds| self.stage(if holds { then } else { otherwise }, at.clone()))
            }
            Stage::Widened(width, steps) => {
                let parts = steps.iter().map(|steps| steps.parts()).max().unwrap_or(1);
                let widener = Widener::new(&self.scalars, self.body, self.target, *width, parts);
                let opened = Progress { index: at.index, values: widener.open(&at.values) };
                let end = steps.iter().fold(opened, |at, &steps| self.steps(&widener, steps, at));
                Progress { index: end.index, values: widener.close(&at.values, &end.values) }
            }
        }
    }

    /// The iteration at which to stop, which is past `at` if any is left.
    fn end(&self, until: Until, at: &Progress) -> Value {
        let Until::Aligned(lanes) = until else { return self.trips };
        let (ir, counter) = (self.ir, self.trips.ty());
        let access = &self.body.graph[access_to_align(self.body).expect("the stage has been checked")];
        let address = ir.freeze(ir.cast(LLVMPtrToInt, self.scalars.get(access.args[0]), counter));
        let element = ir.add(ir.binary(LLVMLShr, address, ir.like(address, access.ty.bytes().ilog2())), at.index);
        let count = ir.sub(ir.like(element, lanes), ir.binary(LLVMAnd, element, ir.like(element, lanes - 1)));
        ir.add(at.index, ir.min(count, self.left(at)))
    }

    /// A scalar copy of the next iteration. Gives the clone of each value.
    fn iteration(&self, at: &Progress) -> impl Fn(Value) -> Value {
        let (ir, body) = (self.ir, self.body);
        clone_body(ir, &body.shape, self.scalars.decisions, &|phi| match body
            .derived
            .iter()
            .find(|(derived, _)| *derived == phi)
        {
            Some(&(_, Derived::Induction(moves))) => self.at(moves, at.index),
            Some(&(_, Derived::Loaded(walk, alignment))) => ir.load(phi.ty(), self.at(walk, at.index), alignment),
            None => at.values[body.carried_index(phi)],
        })
    }

    /// Whether no overlap can disturb the vectors of a stage.
    fn apart(&self, stage: &Stage) -> Value {
        let (ir, trips) = (self.ir, self.scalars.get(self.body.trips));
        let widest = stage.steps().map(|(width, _)| width).max_by_key(|width| width.lanes);
        let failures = widest
            .into_iter()
            .flat_map(|width| self.checks.iter().map(move |check| checks::fails(check, &self.scalars, width, trips)));
        // The address of an access that never runs may be poison.
        ir.not(ir.freeze(failures.fold(ir.int(1, 0), |any, failure| ir.binary(LLVMOr, failure, any))))
    }

    fn scalar_loop(&self, end: Value, at: Progress) -> Progress {
        let (ir, body) = (self.ir, self.body);
        self.repeat_if(ir.below(at.index, end), at, |at| {
            let clone_of = self.iteration(&at);
            let values = body.carried.iter().map(|phi| clone_of(phi.incoming_from(body.shape.latch()))).collect();
            let index = ir.add_without_wrap(at.index, ir.like(end, 1));
            (Progress { index, values }, ir.below(index, end))
        })
    }

    fn steps(&self, widener: &Widener, steps: Steps, mut at: Progress) -> Progress {
        let (ir, parts) = (self.ir, steps.parts());
        let step = widener.iterations(self.trips.ty(), parts);
        match steps {
            Steps::Whole { peel_last, .. } => {
                let needed = ir.add(step, ir.like(step, peel_last));
                let last_start = ir.sub(self.trips, needed);
                self.repeat_if(ir.at_most(needed, self.left(&at)), at, |mut at| {
                    widener.step(at.index, parts, Coverage::Full { followed: peel_last }, &mut at.values);
                    let index = ir.add_without_wrap(at.index, step);
                    (Progress { index, ..at }, ir.at_most(index, last_start))
                })
            }
            Steps::Folded(_) => {
                // Counting down is what a tail-predicated hardware loop does.
                at.values.push(self.left(&at));
                let mut end = self.repeat(&at, |mut at| {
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
