//! Emits a draft's vectors as IR.

use super::draft::{Draft, Step};
use super::order;
use super::pack::Pick;
use crate::Width;
use crate::graph::code::Builder;
use crate::graph::emit::{Machine, compute};
use crate::graph::nodes::{Id, Lane, Op, Rate};
use crate::graph::patterns::Form;
use itertools::Itertools;
use llvm::ir::Opcode::{LLVMAShr, LLVMBitCast, LLVMLShr, LLVMShuffleVector};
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

    /// LLVM would make each row of a wide register with shuffles of its own, where one serves them all.
    fn to_store(&self, id: Id, lanes: u32) -> Value<'m> {
        let (value, register) = (self.get(id), self.machine.register_bits);
        let is_shuffled = value.is_instruction() && value.is(LLVMShuffleVector);
        let bits = |lanes: u32| lanes * value.ty().bits();
        if is_shuffled && bits(lanes) < register && bits(value.lanes()) > 128 && register > 128 {
            self.machine.opaque(value)
        } else {
            value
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

    fn in_order(&self, unpacked: Value<'m>, bits: u32) -> Value<'m> {
        let order = self.machine.unpacked_order(unpacked.lanes(), bits).zip(0..).sorted();
        self.ir.pick(unpacked, order.map(|(_, place)| place))
    }

    /// With the size of lane whose unpacked order it is in, if it is.
    fn in_best_order(&self, id: Id) -> (Value<'m>, Option<u32>) {
        let (graph, node) = (&self.draft.vectors.graph, &self.draft.vectors.graph[id]);
        let vectors = node.args.iter().filter(|&&arg| graph.rate(arg) == Rate::Varying).collect_vec();
        let form = if let Op::Machine(instruction) = node.op { Some(instruction.form) } else { None };
        let order = vectors.iter().map(|arg| self.unpacked.get(arg)).all_equal_value().ok().flatten().copied();
        if let Some(bits) =
            order.filter(|_| matches!(node.op, Op::Lane(_)) || matches!(form, Some(Form::Pack | Form::Lanewise)))
        {
            let value = self.node(id, |arg| if vectors.contains(&&arg) { self.values[&arg] } else { self.get(arg) });
            return if graph.bits(id) == bits { (self.in_order(value, bits), None) } else { (value, order) };
        }
        if let Op::Pick(number) = node.op
            && self.undoes_unpacking(&self.draft.vectors.picks[number], graph.bits(id))
            && vectors.len() == node.args.len()
        {
            return (
                self.ir.concat(&node.args.iter().map(|&arg| self.get(arg)).collect_vec()),
                Some(graph.bits(id) / 2),
            );
        }
        let operand = vectors.first().map(|&arg| self.values[arg].ty());
        match (node.op, operand.filter(|ty| ty.lanes().is_power_of_two() && ty.lanes() * ty.bits() > 128)) {
            (Op::Machine(instruction), Some(ty)) if instruction.form == Form::Pairs => {
                let operands = node.args.iter().map(|&arg| self.with_lanes(self.get(arg), ty.lanes())).collect_vec();
                (self.machine.unpacked_pairs(instruction, &operands), Some(ty.bits()))
            }
            (Op::Lane(Lane::ZExt), Some(ty)) if self.may_unpack.contains(&id) && self.machine.register_bits > 128 => {
                let places =
                    self.machine.unpacked_order(ty.lanes(), ty.bits()).flat_map(|lane| [lane, ty.lanes() + lane]);
                let pairs = self.ir.shuffle(self.ir.freeze(self.get(node.args[0])), ty.zero(), places);
                (self.ir.reinterpret(pairs, 2 * ty.bits()), Some(ty.bits()))
            }
            _ => (self.node(id, |arg| self.get(arg)), None),
        }
    }

    /// Whether a shuffle's operands, side by side, are its result in the unpacked order.
    fn undoes_unpacking(&self, Pick { sizes, lanes }: &Pick, bits: u32) -> bool {
        let is_whole = sizes.iter().all_equal() && sizes.iter().sum::<usize>() == lanes.len();
        let is_wide =
            bits == 32 && lanes.len() >= 16 && lanes.len().is_power_of_two() && self.machine.register_bits > 128;
        let sources = || self.machine.unpacked_order(lanes.len() as u32, bits / 2).map(|lane| lanes[lane as usize]);
        is_whole && is_wide && sources().eq(0..lanes.len())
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

    /// A truncation of several registers as one permute of each two, which also does a shift by whole lanes before it.
    fn narrowed_by_permute(&self, id: Id, wide: Value<'m>) -> Option<Value<'m>> {
        let (graph, operand) = (&self.draft.vectors.graph, self.draft.vectors.graph[id].args[0]);
        let (bits, parts) = (graph.bits(id), graph.bits(operand) / graph.bits(id));
        let is_wide = wide.ty().is_vector() && wide.lanes() * wide.ty().bits() > self.machine.register_bits;
        (self.draft.permutes_bytes && is_wide && bits >= 8 && wide.lanes().is_power_of_two()).then_some(())?;
        let is_shift = wide.is_instruction() && (wide.is(LLVMLShr) || wide.is(LLVMAShr));
        let distance = match graph.as_lane(operand) {
            Some((Lane::LShr | Lane::AShr, &[_, by])) if is_shift => graph.as_integer(by).map(|by| by as u32),
            _ => None,
        };
        let (source, part) = match distance.filter(|by| by % bits == 0 && by / bits < parts) {
            Some(by) => (wide.operand(0), by / bits),
            None if self.unpacked.contains_key(&operand) && graph.fits(operand, bits, false) => return None,
            None => (wide, 0),
        };
        // LLVM would make it a truncation again.
        let lanes = self.machine.opaque(self.ir.reinterpret(source, bits));
        Some(self.ir.pick(lanes, (0..wide.lanes()).map(|lane| lane * parts + part)))
    }

    fn pick(&self, Pick { sizes, lanes }: &Pick, args: &[Value<'m>]) -> Value<'m> {
        let (ir, largest) = (self.ir, *sizes.iter().max().expect("there is an operand"));
        let parts = args.iter().zip(sizes).map(|(&arg, &size)| self.with_lanes(arg, size as u32)).collect_vec();
        // Each operand is filled up to the size of the largest.
        let numbers =
            sizes.iter().enumerate().flat_map(|(part, &size)| (0..size).map(move |lane| part * largest + lane));
        let numbers = numbers.collect_vec();
        let lanes = lanes.iter().map(|&lane| numbers[lane] as u32);
        let parts = parts.into_iter().map(|part| ir.slice(part, 0, largest as u32)).collect_vec();
        let bits = largest as u32 * parts[0].ty().bits();
        match parts[..] {
            // Short rows go into a vector as whole words, which the back ends load straight into their lanes.
            [_, _, ..]
                if [8, 16, 32, 64].contains(&bits)
                    && lanes.len() == parts.len() * largest
                    && lanes.clone().is_sorted() =>
            {
                let word = ir.context().int(bits);
                let insert =
                    |all, (&part, at): (_, u32)| ir.insert(all, ir.cast(LLVMBitCast, part, word), ir.int(32, at));
                let words = parts.iter().zip(0..).fold(word.vector_of(parts.len() as u32, false).poison(), insert);
                ir.pick(ir.reinterpret(words, parts[0].ty().bits()), lanes)
            }
            [first, second] => ir.shuffle(first, second, lanes),
            _ => ir.pick(ir.concat(&parts), lanes),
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
