//! Leaves wide lanes in the order in which x86 unpacks them, until a narrowing puts them back.

use super::Emitter;
use crate::graph::block::pack::Pick;
use crate::graph::nodes::{Id, Lane, Op, Rate};
use crate::graph::patterns::Form;
use itertools::Itertools;
use llvm::ir::Value;

impl<'m> Emitter<'_, 'm> {
    pub(super) fn in_order(&self, unpacked: Value<'m>, bits: u32) -> Value<'m> {
        let order = self.machine.unpacked_order(unpacked.lanes(), bits).zip(0..).sorted();
        self.ir.pick(unpacked, order.map(|(_, place)| place))
    }

    /// With the size of lane whose unpacked order it is in, if it is.
    pub(super) fn in_best_order(&self, id: Id) -> (Value<'m>, Option<u32>) {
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
}
