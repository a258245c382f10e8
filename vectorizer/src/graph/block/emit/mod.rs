//! Emits a draft's vectors as IR.

mod shuffles;
mod unpacked;

use super::draft::{Draft, Step};
use super::order;
use crate::Width;
use crate::graph::code::Builder;
use crate::graph::emit::{Machine, compute};
use crate::graph::nodes::{Id, Lane, Op, Rate};
use crate::graph::patterns::Form;
use itertools::Itertools;
use llvm::ir::{Block, Value};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone)]
pub struct Emitter<'a, 'm> {
    ir: &'a Builder<'m>,
    machine: Machine<'a, 'm>,
    draft: &'a Draft<'m>,
    /// What each input is here.
    pub inputs: Vec<Value<'m>>,
    /// A total that is a vector here stands for the sum of its lanes, which are added up as late as can be.
    values: FxHashMap<Id, Value<'m>>,
    /// The vectors whose lanes are in the order that widening lanes of this size leaves them in. See
    /// [`Machine::unpacked_order`].
    unpacked: FxHashMap<Id, u32>,
    /// The extensions that may give that order, because all that follows them is narrowed again.
    may_unpack: FxHashSet<Id>,
}

impl<'a, 'm> Emitter<'a, 'm> {
    pub fn new(ir: &'a Builder<'m>, register_bits: u32, draft: &'a Draft<'m>) -> Self {
        let machine = Machine { ir, register_bits };
        Self {
            ir,
            machine,
            draft,
            inputs: draft.inputs.clone(),
            values: FxHashMap::default(),
            unpacked: FxHashMap::default(),
            may_unpack: order::free_extensions(draft),
        }
    }

    fn emit(&mut self, ids: impl IntoIterator<Item = Id>) {
        for id in ids {
            if !self.values.contains_key(&id) {
                let (value, order) = self.in_best_order(id);
                self.values.insert(id, value);
                self.unpacked.extend(order.map(|bits| (id, bits)));
            }
        }
    }

    /// Leaves for `otherwise` if any of the draft's tests fails. Each has a branch of its own, because the SLP vectorizer
    /// would put a conjunction of them into vectors, which is slower.
    pub fn test(&mut self, otherwise: Block<'m>) {
        for &test in &self.draft.tests {
            self.emit(self.draft.needed([test]));
            let passed = self.ir.new_block("packed");
            self.ir.favor_first(self.ir.branch(self.ir.freeze(self.get(test)), passed, otherwise));
            self.ir.move_to(passed);
        }
    }

    pub fn kept_addresses(&mut self) -> Vec<Value<'m>> {
        self.emit(self.draft.needed(self.draft.kept.iter().copied()));
        self.draft.kept.iter().map(|&address| self.get(address)).collect()
    }

    /// Emits all of a step that depends on none of these inputs.
    pub fn hoist(&mut self, step: &Step, varying: &[usize]) {
        let (graph, mut varies) = (&self.draft.vectors.graph, FxHashSet::default());
        let mut is_invariant = |&id: &Id| {
            let is_input = matches!(graph[id].op, Op::Outer(number) if varying.contains(&number));
            !((is_input || graph[id].args.iter().any(|arg| varies.contains(arg))) && varies.insert(id))
        };
        let invariants = self.draft.needed_by(step).into_iter().filter(&mut is_invariant).collect_vec();
        self.emit(invariants);
    }

    /// All loads come before the first store.
    pub fn step(&mut self, step: &Step) {
        self.emit(self.draft.needed_by(step));
        let (ir, mut values) = (self.ir, FxHashMap::default());
        for store in &step.stores {
            let count = store.lanes.len() as u32;
            let value = *values.entry(store.value).or_insert_with(|| self.to_store(store.value, count));
            let part = match value.ty().is_vector() {
                true if count < value.lanes() && count * value.ty().bits() <= 64 => {
                    let words = ir.reinterpret(value, count * value.ty().bits());
                    ir.extract(words, ir.int(32, store.lanes.start as u32 / count))
                }
                true => ir.slice(value, store.lanes.start as u32, count),
                false => self.with_lanes(value, count),
            };
            ir.store(part, self.get(store.address)).with_alignment(1);
        }
    }

    /// The vector whose lanes add up to a total, if they have not been added yet.
    pub fn unsummed(&self, id: Id) -> Option<Value<'m>> {
        Some(self.values[&id])
            .filter(|value| value.ty().is_vector() && self.draft.vectors.graph.rate(id) == Rate::Total)
    }

    pub fn sum_of_lanes(&self, vector: Value<'m>, bits: u32) -> Value<'m> {
        self.ir.resize(self.ir.call("vector.reduce.add", vector.ty().element(), &[vector]), bits, false)
    }

    pub fn get(&self, id: Id) -> Value<'m> {
        if let Some(&bits) = self.unpacked.get(&id) {
            return self.in_order(self.values[&id], bits);
        }
        self.unsummed(id).map_or(self.values[&id], |lanes| self.sum_of_lanes(lanes, self.draft.vectors.graph.bits(id)))
    }

    /// A result with the type of the value that it stands for.
    pub fn result(&self, id: Id, like: Value<'m>) -> Value<'m> {
        like.bits().map_or_else(|| self.get(id), |bits| self.ir.resize(self.get(id), bits, false))
    }

    fn with_lanes(&self, value: Value<'m>, lanes: u32) -> Value<'m> {
        if value.ty().is_vector() { value } else { self.ir.splat(value, Width::fixed(lanes)) }
    }

    /// An addition of dot products as the instruction that does both, which the x86 back end does not find.
    fn accumulated(&self, id: Id, args: &[Value<'m>]) -> Option<Value<'m>> {
        let graph = &self.draft.vectors.graph;
        let (side, instruction) = [1, 0].into_iter().find_map(|side| match graph[graph[id].args[side]].op {
            Op::Machine(it) if it.form == Form::Neighbours(4) && self.machine.register_bits > 128 => Some((side, it)),
            _ => None,
        })?;
        let lanes = args[side].lanes();
        let operands = graph[graph[id].args[side]].args.iter().map(|&arg| self.with_lanes(self.get(arg), 4 * lanes));
        let mut sum = [self.with_lanes(args[1 - side], lanes)];
        self.machine.accumulate(instruction, &operands.collect_vec(), 0, &mut sum);
        Some(sum[0])
    }

    fn node(&self, id: Id, get: impl Fn(Id) -> Value<'m>) -> Value<'m> {
        let (ir, vectors) = (self.ir, &self.draft.vectors);
        let (node, scalar) = (&vectors.graph[id], ir.ty(vectors.graph[id].ty));
        match (node.op, &node.args.iter().map(|&arg| self.unsummed(arg)).collect_vec()[..]) {
            (Op::Lane(Lane::Trunc), &[Some(lanes)]) => return lanes,
            (Op::Lane(lane @ (Lane::Add | Lane::Sub)), &[Some(left), Some(right)]) if left.ty() == right.ty() => {
                return compute(ir, lane, left.ty(), &[left, right], 0);
            }
            _ => {}
        }
        let args = node.args.iter().copied().map(get).collect_vec();
        let lanes = args.iter().find(|arg| arg.ty().is_vector()).map(|arg| arg.lanes());
        let alike = || args.iter().map(|&arg| lanes.map_or(arg, |lanes| self.with_lanes(arg, lanes))).collect_vec();
        match node.op {
            Op::Constant(value) => scalar.integer(value),
            Op::Constants(number) => {
                Value::vector(&vectors.constants[number].iter().map(|&it| scalar.integer(it)).collect_vec())
            }
            Op::Outer(number) => match self.inputs[number].bits() {
                Some(bits) => ir.resize(self.inputs[number], scalar.bits(), bits > 1),
                None => self.inputs[number],
            },
            Op::Offset(scale) => ir.offset(args[0], args[1], scale),
            Op::Fetch(alignment) => ir.load(scalar, args[0]).with_alignment(alignment),
            Op::Span(lanes) => ir.load(scalar.vector_of(lanes, false), args[0]).with_alignment(1),
            Op::Pick(number) => self.pick(&vectors.picks[number], &args),
            Op::Lane(Lane::Hide) if lanes.is_some() => self.machine.opaque(args[0]),
            Op::Lane(Lane::Add) if let Some(sum) = self.accumulated(id, &args) => sum,
            Op::Lane(Lane::Trunc) if let Some(narrowed) = self.narrowed_by_permute(id, args[0]) => narrowed,
            Op::Lane(Lane::Trunc)
                if self.unpacked.contains_key(&node.args[0])
                    && scalar.bits() == 8
                    && args[0].ty().bits() == 16
                    && let Some(pack) = self.draft.packs_bytes =>
            {
                let fits = vectors.graph.fits(node.args[0], 8, false);
                self.machine.instruction(pack, &[if fits { args[0] } else { ir.and(args[0], ir.like(args[0], 255)) }])
            }
            // In a loop, the AArch64 back end would make this one lookup in four registers, and shift apart from it.
            Op::Lane(Lane::Trunc)
                if (args[0].ty().bits(), scalar.bits()) == (32, 8)
                    && self.draft.packs_bytes.is_none()
                    && lanes >= Some(8) =>
            {
                ir.resize(self.machine.opaque(ir.resize(args[0], 16, false)), 8, false)
            }
            Op::Lane(lane) => compute(ir, lane, lanes.map_or(scalar, |it| scalar.vector_of(it, false)), &alike(), 0),
            Op::Reduce(lane, _) => {
                assert!(lanes.is_some(), "only a vector is reduced");
                let name = format!("vector.reduce.{}", lane.reduction().expect("the operation reduces"));
                if lane == Lane::Add { args[0] } else { ir.call(&name, scalar, &args) }
            }
            Op::Machine(instruction) if instruction.form.accumulates() => {
                let operands = alike();
                let mut sum = [self.machine.accumulator(instruction, scalar, operands[0].ty()).zero()];
                self.machine.accumulate(instruction, &operands, 0, &mut sum);
                sum[0]
            }
            Op::Machine(instruction) => self.machine.instruction(instruction, &alike()),
            op => unreachable!("{} is no part of a block", op.name()),
        }
    }
}

/// The new code has no marks for where a slot of the stack lives. A slot that has none at all is always alive.
pub(super) fn keep_slots_alive<'m>(replaced: impl Iterator<Item = Value<'m>>) {
    let slots = replaced
        .filter(|each| each.calls("llvm.lifetime"))
        .map(|mark| mark.operand(0))
        .filter(|it| it.is_instruction());
    for slot in slots.unique().collect_vec() {
        slot.users().filter(|user| user.calls("llvm.lifetime")).for_each(Value::erase);
    }
}
