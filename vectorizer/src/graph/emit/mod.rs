//! Widens the plan graph into vector IR.

mod by_lane;
mod compaction;
mod lanes;
mod machine;
mod masks;
mod memory;
mod nest;
mod reduce;
mod running;
mod search;

pub use lanes::{Scalars, compute};
pub use machine::Machine;
pub use search::can_stop_at_faults;

use super::code::Builder;
use super::isa::{Fault, FirstFaulting};
use super::nodes::{Graph, Id, Lane, Op, Rate, Roots, Spelling};
use super::read::{Body, InnerLoop};
use super::target::{Class, Target};
use crate::Width;
use itertools::Itertools;
use llvm::ir::{Opcode, fast_math};
use llvm::ir::{Type, Value};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::ops::Range;

/// Which lanes of a step do new work.
#[derive(Clone, Copy)]
pub enum Coverage<'m> {
    /// All. `followed` says that the loop has a further iteration.
    Full { followed: bool },
    /// The first `count`, which is at least 1. `fits` says that it is no more than the step.
    Prefix { count: Value<'m>, fits: bool },
    /// All but the first `done`, which have run already and run again.
    Overlap { done: Value<'m> },
}

/// The body at one width.
pub struct Widener<'a, 'm> {
    ir: &'a Builder<'m>,
    graph: &'a Graph,
    roots: &'a Roots,
    target: &'a Target,
    scalars: &'a Scalars<'a, 'm>,
    pub width: Width,
    loads_meet_stores: bool,
    /// Whether the vectors of a step could be one.
    allows_any_width: bool,
    /// For a search whose loads stop short of a fault.
    pub first_faulting: Option<FirstFaulting>,
    inner: &'a [InnerLoop],
    live: Vec<Id>,
    /// For each node that keeps something from one step to the next, where that is in the state.
    slots: Vec<(Id, Range<usize>)>,
}

/// One vector of a step.
#[derive(Clone)]
struct Part<'a, 'm> {
    of: &'a Widener<'a, 'm>,
    ir: &'a Builder<'m>,
    /// The step's first iteration.
    index: Value<'m>,
    number: u32,
    parts: u32,
    coverage: Coverage<'m>,
    values: FxHashMap<Id, Value<'m>>,
    /// Masks as integers. Accesses that share one can then share their branches.
    words: RefCell<FxHashMap<Value<'m>, Value<'m>>>,
}

impl<'a, 'm> Widener<'a, 'm> {
    /// For steps of up to `parts` vectors.
    pub fn new(
        scalars: &'a Scalars<'a, 'm>,
        body: &'a Body<'m>,
        roots: &'a Roots,
        target: &'a Target,
        width: Width,
        parts: u32,
    ) -> Self {
        let (ir, graph, loads_meet_stores) = (scalars.ir, &body.graph, body.may_meet_itself());
        let mut widener = Self {
            ir,
            graph,
            roots,
            target,
            scalars,
            width,
            loads_meet_stores,
            allows_any_width: body.allows_any_width(),
            first_faulting: None,
            inner: &body.inner,
            live: graph.live(roots),
            slots: Vec::new(),
        };
        let mut used = 0;
        for &id in widener.live.iter().filter(|&&id| graph[id].op.keeps_state()) {
            let count = widener.slot_count(id, parts);
            widener.slots.push((id, used..used + count));
            used += count;
        }
        widener
    }

    fn machine(&self) -> Machine<'a, 'm> {
        Machine { ir: self.ir, register_bits: self.target.register_bits }
    }

    fn width_of(&self, id: Id) -> Width {
        Width { lanes: self.width.lanes * self.graph.factor(id), ..self.width }
    }

    fn type_of(&self, id: Id) -> Type<'m> {
        self.ir.vector(self.ir.ty(self.graph[id].ty), self.width_of(id))
    }

    /// Where in the state a node keeps something.
    pub fn slots_of(&self, id: Id) -> Range<usize> {
        self.slots.iter().find(|(owner, _)| *owner == id).map_or(0..0, |(_, slots)| slots.clone())
    }

    /// The iterations in `parts` vectors.
    pub fn iterations(&self, ty: Type<'m>, parts: u32) -> Value<'m> {
        self.ir.count(ty, Width { lanes: self.width.lanes * parts, ..self.width })
    }

    /// Runs `parts` vectors from iteration `index`: one after the other, or in a nest side by side.
    pub fn step(&self, index: Value<'m>, parts: u32, coverage: Coverage<'m>, state: &mut [Value<'m>]) {
        let all = (0..parts).map(|number| self.part(index, number, parts, coverage));
        if !self.inner.is_empty() {
            return self.step_through_nest(&mut all.collect::<Vec<_>>(), state);
        }
        // A mask takes long to reach the integer registers, so stores that need it there wait for the other vectors.
        let at_once = if self.scalars.decisions.by_lane && self.allows_any_width { parts as usize } else { 1 };
        for group in all.collect::<Vec<_>>().chunks_mut(at_once) {
            for part in group.iter_mut() {
                part.compute_all(state);
                part.prepare_words();
            }
            for (part, &store) in group.iter().cartesian_product(&self.roots.stores) {
                match self.slots.iter().find(|(owner, _)| *owner == store) {
                    Some((_, slots)) => part.compact(store, &mut state[slots.clone()]),
                    None => part.store(store),
                }
            }
        }
    }

    fn part(&self, index: Value<'m>, number: u32, parts: u32, coverage: Coverage<'m>) -> Part<'_, 'm> {
        Part {
            of: self,
            ir: self.ir,
            index,
            number,
            parts,
            coverage,
            values: FxHashMap::default(),
            words: RefCell::default(),
        }
    }
}

impl<'m> Part<'_, 'm> {
    /// All but the stores.
    fn compute_all(&mut self, state: &mut [Value<'m>]) {
        let of = self.of;
        for &id in of.live.iter().filter(|id| !of.roots.stores.contains(id)) {
            if let Some((_, slots)) = of.slots.iter().find(|(owner, _)| *owner == id) {
                self.carry(id, &mut state[slots.clone()]);
            } else if of.graph.rate(id) == Rate::Varying {
                self.values.insert(id, self.compute(id));
            }
        }
    }

    fn vector(&self, id: Id, width: Width) -> Value<'m> {
        self.values.get(&id).copied().unwrap_or_else(|| self.ir.splat(self.of.scalars.get(id), width))
    }

    /// An operand of `user`, with as many lanes as that has.
    fn operand(&self, user: Id, position: usize) -> Value<'m> {
        self.vector(self.of.graph[user].args[position], self.of.width_of(user))
    }

    fn operands(&self, user: Id) -> Vec<Value<'m>> {
        (0..self.of.graph[user].args.len()).map(|position| self.operand(user, position)).collect()
    }

    /// On MVE, LLVM 22 swaps the operands of a floating-point comparison with a scalar, which makes it true of a NaN.
    /// So it must not see that a vector was made of one scalar.
    fn lane_operands(&self, user: Id, lane: Lane) -> Vec<Value<'m>> {
        let (ir, graph, node) = (self.ir, self.of.graph, &self.of.graph[user]);
        let compares = matches!(lane.spelling(), Spelling::CompareFloats(_)) || lane.class() == Class::Pick;
        let is_at_risk =
            self.of.target.avoids(Fault::ScalarComparison) && compares && node.flags & fast_math::NO_NANS == 0;
        let operand = |(position, &arg): (usize, &Id)| {
            if !(is_at_risk && graph.is_uniform(arg) && graph.bits(arg) < 64) {
                return self.operand(user, position);
            }
            let register = ir.opaque(self.vector(arg, Width::fixed(128 / graph.bits(arg))));
            ir.pick(register, (0..self.of.width_of(user).lanes).map(|lane| lane % register.lanes()))
        };
        node.args.iter().enumerate().map(operand).collect()
    }

    fn induction(&self, id: Id) -> Value<'m> {
        let (ir, node, width) = (self.ir, &self.of.graph[id], self.of.width);
        let [start, step] = [0, 1].map(|position| self.of.scalars.get(node.args[position]));
        let lanes = ir.mul(ir.iota(step.ty().bits(), width), ir.splat(step, width));
        let ahead = self.of.iterations(self.index.ty(), self.number);
        let first = ir.advance(ir.advance(start, step, self.index), step, ahead);
        if node.ty.is_int() {
            return ir.add(ir.splat(first, width), lanes);
        }
        // If LLVM 22 hoists the lanes' offsets and adds the scalar one last, MVE's pass for gathers takes over the loop's
        // counter. This call does nothing but keep the two apart.
        let is_at_risk = self.of.target.avoids(Fault::GatherCounter);
        ir.offset(if is_at_risk { ir.call("strip.invariant.group", first.ty(), &[first]) } else { first }, lanes, 1)
    }

    fn compute(&self, id: Id) -> Value<'m> {
        let (ir, graph) = (self.ir, self.of.graph);
        let (node, ty) = (&graph[id], self.of.type_of(id));
        let source = || self.values[&node.args[0]];
        match node.op {
            Op::Active => self.active(),
            Op::Escape => self.escape(id),
            Op::Induction => self.induction(id),
            Op::Lane(lane) => lanes::compute(ir, lane, ty, &self.lane_operands(id, lane), node.flags),
            Op::Custom(number) => self.of.scalars.custom(number, ty, &self.operands(id)),
            // Gathers take a scalar base with a vector of indices.
            Op::Offset(scale) if graph.is_uniform(node.args[0]) => {
                ir.offset(self.of.scalars.get(node.args[0]), self.operand(id, 1), scale)
            }
            Op::Pinned(_) => source(),
            Op::Offset(scale) => ir.offset(source(), self.operand(id, 1), scale),
            Op::Load(layout) => self.load(id, layout),
            Op::Repeated { shift, alignment } => self.load_repeated(id, shift, alignment),
            Op::Gather(alignment) => {
                let mask = ir.both(self.active(), self.operand(id, 1));
                ir.aligned(ir.call("masked.gather", ty, &[self.operand(id, 0), mask, ty.zero()]), 0, alignment)
            }
            Op::Field(index) => ir.field(source(), graph.factor(node.args[0]), index),
            Op::Table(index) => self.look_up(source(), index, node.ty.bits()),
            Op::Whole => ir.cast(Opcode::LLVMBitCast, source(), ty),
            Op::Interleave => self.interleave(&node.args),
            Op::Spread { signed } => {
                // Neighbouring lanes share an integer for a moment, so poison in one must not reach the other.
                let is_loaded = matches!(graph[node.args[0]].op, Op::Load(_) | Op::Field(_));
                ir.concat(&ir.halves(if is_loaded { source() } else { ir.freeze(self.operand(id, 0)) }, signed))
            }
            Op::Collect => self.collect(self.operand(id, 0)),
            Op::Machine(instruction) => self.of.machine().instruction(instruction, &self.operands(id)),
            _ => unreachable!("{} is not a vector of its own", node.op.name()),
        }
    }

    fn escape(&self, id: Id) -> Value<'m> {
        let (ir, met) = (self.ir, self.ir.both(self.active(), self.operand(id, 0)));
        let any = ir.call("vector.reduce.or", met.ty().element(), &[ir.freeze(met)]);
        let (stays, leaves) = (ir.new_block("stays"), ir.new_block("leaves"));
        ir.favor_first(ir.branch(ir.not(any), stays, leaves));
        ir.move_to(leaves);
        let first = ir.add(self.index, self.of.iterations(self.index.ty(), self.number));
        self.of.scalars.escapes.borrow_mut().push((leaves, first));
        ir.move_to(stays);
        met.ty().integer(-1)
    }

    fn interleave(&self, members: &[Id]) -> Value<'m> {
        let (graph, width, factor) = (self.of.graph, self.of.width, members.len() as u32);
        let group = graph[members[0]].args.first().filter(|_| !width.scalable);
        let field = |&member: &Id| match graph[member].op {
            Op::Field(index) if graph[member].args.first() == group => Some(index),
            _ => None,
        };
        if let (Some(&group), Some(fields)) = (group, members.iter().map(field).collect::<Option<Vec<_>>>()) {
            let source = |lane: u32| lane / factor * graph.factor(group) + fields[(lane % factor) as usize];
            return self.ir.pick(self.values[&group], (0..width.lanes * factor).map(source));
        }
        self.ir.interleave(&members.iter().map(|&member| self.vector(member, width)).collect::<Vec<_>>())
    }

    fn collect(&self, wide: Value<'m>) -> Value<'m> {
        let (ir, lanes, bits) = (self.ir, wide.lanes(), wide.ty().bits() / 2);
        let [even, odd] = [0, lanes / 2].map(|start| ir.slice(wide, start, lanes / 2));
        if self.of.width.scalable {
            let low = ir.binary(Opcode::LLVMAnd, even, ir.like(even, (1_i64 << bits) - 1));
            let high = ir.binary(Opcode::LLVMShl, odd, ir.like(odd, bits));
            return ir.reinterpret(ir.binary(Opcode::LLVMOr, ir.freeze(low), ir.freeze(high)), bits);
        }
        let source = |lane: u32| lane / 2 * 2 + lane % 2 * lanes;
        ir.shuffle(ir.reinterpret(even, bits), ir.reinterpret(odd, bits), (0..lanes).map(source))
    }
}
