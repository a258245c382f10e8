//! The run-time test that iterations of a nest's outer loop can run side by side.

use crate::graph::code::{Builder, Progress};
use crate::graph::emit::Scalars;
use crate::graph::read::{Columns, Grid, GridCheck, InnerLoop};
use llvm::ir::Opcode::LLVMPtrToInt;
use llvm::ir::Value;

/// The test fails if a step or a count reaches this, so that sums of their products fit in 64 bits.
const FARTHEST: i64 = 1 << 29;

/// The most turns that an inner loop takes in any of `trips` iterations.
pub fn most_turns<'m>(scalars: &Scalars<'_, 'm>, inner: &InnerLoop, trips: Value<'m>) -> Value<'m> {
    let (ir, graph, zero) = (scalars.ir, scalars.graph, trips.ty().zero());
    if !graph.follows_from_index(inner.turns) {
        return ir.like(zero, FARTHEST);
    }
    if graph.is_uniform(inner.turns) {
        return scalars.get(inner.turns);
    }
    let most = ir.repeat(&Progress { index: zero, values: vec![zero] }, |at| {
        let scalars = scalars.in_iteration(at.index);
        let enters = if graph.follows_from_index(inner.guard) { scalars.get(inner.guard) } else { ir.int(1, -1) };
        let turns = ir.select(enters, scalars.get(inner.turns), zero);
        let index = ir.add(at.index, ir.like(zero, 1));
        (Progress { index, values: vec![ir.call("umax", zero.ty(), &[at.values[0], turns])] }, ir.below(index, trips))
    });
    most.values[0]
}

/// The bytes from `low` up to `high`, counted from the first grid's start in 64 bits.
#[derive(Clone, Copy)]
struct Span<'m> {
    low: Value<'m>,
    high: Value<'m>,
}

struct Tester<'a, 'm> {
    ir: &'a Builder<'m>,
    scalars: &'a Scalars<'a, 'm>,
    /// The bits of the size of each step and count.
    sizes: Value<'m>,
}

impl<'m> Tester<'_, 'm> {
    fn call(&self, name: &str, left: Value<'m>, right: Value<'m>) -> Value<'m> {
        self.ir.call(name, left.ty(), &[left, right])
    }

    fn size(&self, value: Value<'m>) -> Value<'m> {
        self.call("abs", value, self.ir.int(1, 0))
    }

    fn wide(&self, value: Value<'m>) -> Value<'m> {
        self.ir.resize(value, 64, true)
    }

    /// What a span covers when it is taken `count` times, `step` apart.
    fn swept(&mut self, span: Span<'m>, step: Value<'m>, count: Value<'m>) -> Span<'m> {
        let (ir, step, count) = (self.ir, self.wide(step), self.ir.resize(count, 64, false));
        self.sizes = ir.or(self.sizes, ir.or(self.size(step), count));
        let (travel, zero) = (ir.mul(step, ir.excess(count, ir.int(64, 1))), ir.int(64, 0));
        let [down, up] = ["smin", "smax"].map(|name| self.call(name, travel, zero));
        Span { low: ir.add(span.low, down), high: ir.add(span.high, up) }
    }

    /// What the first iteration touches.
    fn row(&mut self, grid: &Grid, turns: &[Value<'m>]) -> Span<'m> {
        let first = Span { low: self.ir.int(64, 0), high: self.ir.int(64, grid.bytes) };
        grid.pitches
            .iter()
            .fold(first, |span, &(number, pitch)| self.swept(span, self.scalars.get(pitch), turns[number]))
    }

    fn keeps_to_columns(&self, columns: Columns, distance: Value<'m>, trips: Value<'m>) -> Value<'m> {
        let ir = self.ir;
        let off = self.size(ir.sub(distance, ir.int(64, columns.skew)));
        let is = |bytes| ir.compare(llvm::ir::IntPredicate::LLVMIntEQ, off, bytes);
        let Some(pitch) = columns.pitch.map(|pitch| self.size(self.wide(self.scalars.get(pitch)))) else {
            return is(ir.int(64, 0));
        };
        let is_rows_off = ir.or(is(ir.int(64, 0)), ir.or(is(pitch), is(ir.add(pitch, pitch))));
        ir.and(is_rows_off, ir.at_most(ir.mul(ir.int(64, columns.width), ir.resize(trips, 64, false)), pitch))
    }
}

/// `turns` has the most that each inner loop takes.
pub fn fails<'m>(check: &GridCheck, scalars: &Scalars<'_, 'm>, turns: &[Value<'m>], trips: Value<'m>) -> Value<'m> {
    let (ir, counter) = (scalars.ir, trips.ty());
    let mut tester = Tester { ir, scalars, sizes: ir.int(64, 0) };
    let [first, second] = check.grids.each_ref().map(|grid| ir.cast(LLVMPtrToInt, scalars.get(grid.start), counter));
    let rows = check.grids.each_ref().map(|grid| tester.row(grid, turns));
    let [one, other] = [0, 1].map(|it| tester.swept(rows[it], scalars.get(check.grids[it].step), trips));

    // They meet if the distance lies strictly between two bounds. Addresses wrap, so this is done at their size.
    let least = ir.add(ir.sub(one.low, other.high), ir.int(64, 1));
    let range = ir.sub(ir.sub(one.high, other.low), least);
    let past_least = ir.sub(ir.sub(second, first), ir.resize(least, counter.bits(), true));
    let mut fails = ir.below(ir.resize(past_least, 64, false), range);

    let distance = tester.wide(ir.sub(second, first));
    let step = tester.size(tester.wide(scalars.get(check.grids[0].step)));
    if check.allows_rows {
        let low = tester.call("smin", rows[0].low, ir.add(rows[1].low, distance));
        let high = tester.call("smax", rows[0].high, ir.add(rows[1].high, distance));
        fails = ir.and(fails, ir.below(step, ir.sub(high, low)));
    }
    if let Some(columns) = check.columns {
        fails = ir.and(fails, ir.not(tester.keeps_to_columns(columns, distance, trips)));
    }
    ir.or(fails, ir.at_most(ir.int(64, FARTHEST), tester.sizes))
}
