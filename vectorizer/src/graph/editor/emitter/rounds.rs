//! Emits a loop that is searched, as rounds of a search, the stage and a scalar iteration.

use super::Emitter;
use crate::graph::code::Progress;
use crate::graph::editor::search::{self, Stride};
use crate::graph::editor::stage::{Stage, Test, Until};
use crate::graph::nodes::Op;
use crate::graph::read::Search;
use llvm::ir::Value;

/// The copies of the body in a loop of scalar iterations that may leave, which share one test of their count.
const COPIES: u32 = 4;

impl<'m> Emitter<'_, 'm> {
    /// The stage runs the iterations that a search has shown to stay in the loop. The next is a scalar one, with the
    /// loop's own exits, and if it takes none the search starts again.
    pub(super) fn searched(&self, search: &Search, stage: &Stage, first: &Progress<'m>) {
        let ir = self.ir;
        // The count is not known, so a dispatch on it runs its scalar iterations first.
        let (mut first, stage) = match stage {
            Stage::Version(Test::AtMost(limit), short, long) if **short == Stage::Scalar(Until::End) => {
                (self.scalar_run(first, ir.like(first.index, *limit)), &**long)
            }
            _ => (first.clone(), stage),
        };
        first.values.push(first.index.ty().zero());
        let phis = ir.enter("search", &first);
        let (again, mut at) = (ir.block(), phis.clone());
        let pause = at.values.pop().expect("the pause was pushed");

        let stride = Stride::of(stage).expect("the stage has been checked");
        let found = self.round(search, stage, stride, &at);
        let mut next = self.leaving_iteration(&found);
        let mut next_pause = pause;
        // Searches that keep ending at once cost more than they save, so ever more scalar iterations come between them.
        if search.holds || !search.hazards.is_empty() {
            let lanes = ir.count(pause.ty(), stride.width);
            let is_near = ir.below(ir.sub(found.index, at.index), lanes);
            next_pause = ir.select(is_near, ir.add(ir.add(pause, pause), lanes), pause.ty().zero());
            let until = ir.add(next.index, pause);
            let pauses = ir.and(is_near, ir.below(next.index, until));
            next = ir.version(pauses, false, |it| if it { self.scalar_run(&next, until) } else { next.clone() });
        }
        next.values.push(next_pause);
        phis.receive(&next, ir.block());
        ir.hints.attach(ir.jump(again));
    }

    /// Searches, and runs the stage up to the iteration that was found.
    fn round(&self, search: &Search, stage: &Stage, stride: Stride, at: &Progress<'m>) -> Progress<'m> {
        let (ir, body, scalars) = (self.ir, self.body, self.scalars.clone());
        for id in body.graph.ids() {
            if let Op::Held(index) = body.graph[id].op {
                scalars.set(id, at.values[index]);
            }
        }
        let end = search::search(&scalars, (body, search, self.target), stride, at);
        let skipped = Progress { index: end, ..at.clone() };
        if !body.has_effects() {
            return skipped;
        }
        ir.version(ir.below(at.index, end), true, |any| {
            if !any {
                return skipped.clone();
            }
            let emitter = Self { scalars: scalars.clone(), trips: end, tested: end, ..*self };
            emitter.keep_invariants();
            Progress { index: end, ..emitter.after_escapes(emitter.stage(stage, at.clone())) }
        })
    }

    fn leaving_iteration(&self, at: &Progress<'m>) -> Progress<'m> {
        let clones = self.iteration(at, true);
        clones.finish_with_exits(self.ir, &self.body.analysis.region);
        self.after(at, &clones)
    }

    /// Scalar iterations, with the loop's own exits, up to `until` or just past it.
    fn scalar_run(&self, at: &Progress<'m>, until: Value<'m>) -> Progress<'m> {
        self.ir.repeat(at, |at| {
            let next = (0..COPIES).fold(at, |at, _| self.leaving_iteration(&at));
            let again = self.ir.below(next.index, until);
            (next, again)
        })
    }
}
