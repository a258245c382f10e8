//! Takes the vectors of a step through a nest's inner loops together, which hides the latency of each one's chain.

use super::{Part, Widener};
use crate::graph::code::Progress;
use crate::graph::nodes::{Id, Op, Rate};
use crate::graph::read::{InnerLoop, Slot};
use itertools::Itertools;
use llvm::ir::IntPredicate::{LLVMIntNE, LLVMIntSLT};
use llvm::ir::Value;

impl<'m> Part<'_, 'm> {
    /// Computes a node here, unless it is known.
    fn need(&mut self, id: Id) {
        let (graph, scalars) = (self.of.graph, self.of.scalars);
        if self.values.contains_key(&id) || scalars.knows(id) || graph.rate(id) == Rate::Total {
            return;
        }
        self.need_operands(id);
        if graph.is_uniform(id) {
            scalars.keep(id);
        } else {
            self.values.insert(id, self.compute(id));
        }
    }

    fn need_operands(&mut self, id: Id) {
        self.of.graph[id].args.iter().for_each(|&arg| self.need(arg));
    }
}

impl<'m> Widener<'_, 'm> {
    pub(super) fn step_through_nest(&self, parts: &mut [Part<'_, 'm>], state: &mut [Value<'m>]) {
        self.scalars.scoped(|| {
            self.run(&self.roots.stores, parts);
            for part in parts {
                for (id, slots) in &self.slots {
                    part.need_operands(*id);
                    part.carry(*id, &mut state[slots.clone()]);
                }
            }
        });
    }

    fn run(&self, mut effects: &[Id], parts: &mut [Part<'_, 'm>]) {
        while let &[effect, ref rest @ ..] = effects {
            effects = rest;
            parts.iter_mut().for_each(|part| part.need_operands(effect));
            match self.graph[effect].op {
                Op::Enter(number) => {
                    let end = rest.iter().position(|&id| self.graph[id].op == Op::Leave(number));
                    let within;
                    (within, effects) = rest.split_at(end.expect("an inner loop ends") + 1);
                    self.run_inner(&self.inner[number], within, parts);
                }
                Op::Leave(_) => {}
                Op::Store(_) | Op::Scatter(_) => parts.iter().for_each(|part| part.store(effect)),
                _ => parts.iter_mut().for_each(|part| part.need(effect)),
            }
        }
    }

    fn run_inner(&self, inner: &InnerLoop, effects: &[Id], parts: &mut [Part<'_, 'm>]) {
        let (ir, graph, width) = (self.ir, self.graph, self.width);
        let count = parts.len();
        let slots = || (0..count).cartesian_product(&inner.slots).collect_vec();
        let zero = parts[0].index.ty().zero();
        let values = slots().into_iter().map(|(part, slot)| parts[part].vector(slot.first, width)).collect();
        let start = Progress { index: zero, values };
        let guards = parts.iter().map(|part| ir.both(part.active(), part.vector(inner.guard, width))).collect_vec();

        let take_turn = |at: Progress<'m>, end: Value<'m>, masked: bool| {
            let mut parts = parts.to_vec();
            self.scalars.scoped(|| {
                self.scalars.set(inner.turn, at.index);
                for (part, &guard) in parts.iter_mut().zip(&guards).filter(|_| !graph.is_uniform(inner.running)) {
                    let has_turn = || {
                        let turn = ir.splat(at.index, width);
                        let taken = inner.delay.map_or(turn, |delay| ir.sub(turn, part.vector(delay, width)));
                        ir.below(taken, part.vector(inner.turns, width))
                    };
                    let running = match masked {
                        true if graph.is_uniform(inner.turns) && inner.delay.is_none() => guard,
                        true => ir.both(guard, has_turn()),
                        false => guard.ty().integer(-1),
                    };
                    part.values.insert(inner.running, running);
                }
                for ((part, slot), &value) in slots().into_iter().zip(&at.values) {
                    parts[part].values.insert(slot.current, value);
                }
                self.run(effects, &mut parts);
                let next = |((part, slot), &old): ((usize, &Slot), &Value<'m>)| {
                    let (part, new) = (&parts[part], parts[part].vector(slot.next, width));
                    if masked { ir.select(part.values[&inner.running], new, old) } else { new }
                };
                let values = slots().into_iter().zip(&at.values).map(next).collect();
                let index = ir.add(at.index, ir.like(zero, 1));
                (Progress { index, values }, ir.compare(LLVMIntNE, index, end))
            })
        };
        let end = if graph.is_uniform(inner.running) {
            let turns = self.scalars.get(inner.turns);
            match self.scalars.get(inner.guard) {
                guard if guard.is_all_ones() => ir.repeat(&start, |at| take_turn(at, turns, false)),
                guard => ir.repeat_if(guard, start, |at| take_turn(at, turns, false)),
            }
        } else if let Some(delay) = inner.delay {
            // The turns that every lane takes lie in the middle.
            let [first, all_in, all_out, last] = self.delayed_turns(inner, delay, parts);
            let phases = [(ir.call("smin", last.ty(), &[all_in, last]), true), (all_out, false), (last, true)];
            phases.into_iter().fold(Progress { index: first, ..start }, |at, (end, masked)| {
                ir.repeat_if(ir.compare(LLVMIntSLT, at.index, end), at, |at| take_turn(at, end, masked))
            })
        } else {
            // First the turns that every lane takes, which need no mask.
            let [fewest, most] = self.turns_of_lanes(inner, parts);
            let at = ir.repeat_if(ir.below(zero, fewest), start, |at| take_turn(at, fewest, false));
            ir.repeat_if(ir.below(fewest, most), at, |at| take_turn(at, most, true))
        };
        for ((part, slot), value) in slots().into_iter().zip(end.values) {
            parts[part].values.insert(slot.last, value);
        }
    }

    /// The least or the greatest of a value over the lanes of all the parts in which a mask is on.
    fn extreme(
        &self,
        (name, identity): (&str, i64),
        parts: &[Part<'_, 'm>],
        of_part: impl Fn(&Part<'_, 'm>) -> [Value<'m>; 2],
    ) -> Value<'m> {
        let ir = self.ir;
        let lanes = parts.iter().map(of_part).map(|[mask, value]| ir.select(mask, value, ir.like(value, identity)));
        let lanes = lanes.reduce(|all, each| ir.call(name, all.ty(), &[all, each])).expect("a step has a vector");
        ir.call(&format!("vector.reduce.{name}"), lanes.ty().element(), &[lanes])
    }

    /// The turns that each lane takes.
    fn taken(&self, inner: &InnerLoop, part: &Part<'_, 'm>) -> Value<'m> {
        let turns = part.vector(inner.turns, self.width);
        self.ir.select(part.vector(inner.guard, self.width), turns, turns.ty().zero())
    }

    /// The fewest and the most turns that an active lane takes.
    fn turns_of_lanes(&self, inner: &InnerLoop, parts: &[Part<'_, 'm>]) -> [Value<'m>; 2] {
        [("umin", -1), ("umax", 0)].map(|it| self.extreme(it, parts, |part| [part.active(), self.taken(inner, part)]))
    }

    /// The turns at which the first lane starts, the last lane starts, the first has ended and the last has ended.
    fn delayed_turns(&self, inner: &InnerLoop, delay: Id, parts: &[Part<'_, 'm>]) -> [Value<'m>; 4] {
        let (ir, range) = (self.ir, self.graph[delay].ty.range());
        let (least, greatest) = (("smin", range.high as i64), ("smax", range.low as i64));
        let start = |part: &Part<'_, 'm>| part.vector(delay, self.width);
        let end = |part: &Part<'_, 'm>| ir.add(start(part), self.taken(inner, part));
        let enters = |part: &Part<'_, 'm>| ir.both(part.active(), part.vector(inner.guard, self.width));
        [
            self.extreme(least, parts, |part| [enters(part), start(part)]),
            self.extreme(greatest, parts, |part| [part.active(), start(part)]),
            self.extreme(least, parts, |part| [part.active(), end(part)]),
            self.extreme(greatest, parts, |part| [enters(part), end(part)]),
        ]
    }
}
