//! Vector loads and stores.

use super::{Coverage, Part};
use crate::Width;
use crate::graph::isa::Splits;
use crate::graph::nodes::{Id, Layout, Op};
use llvm::ir::Opcode::{LLVMBitCast, LLVMLShr};
use llvm::ir::Value;

/// In bytes from the return address: past what a small function keeps on the stack, and most likely in the same page.
const BELOW_THE_FRAME: i64 = 256;

/// What one instruction loads or stores.
#[derive(Clone, Copy)]
pub(super) struct Piece<'m> {
    pub address: Value<'m>,
    pub mask: Value<'m>,
    pub alignment: u32,
}

impl<'m> Part<'_, 'm> {
    /// In the order of the iterations.
    fn pieces(&self, id: Id, layout: Layout) -> Vec<Piece<'m>> {
        let (ir, node, target) = (self.ir, &self.of.graph[id], self.of.target);
        let (total, condition) = (self.of.width_of(id).lanes, self.operand(id, node.args.len() - 1));
        let is_partial = matches!(self.coverage, Coverage::Prefix { .. });
        let is_masked = is_partial || !condition.is_all_ones();
        // Arm's back ends turn one wide access and its shuffles into `ld3` and its like.
        let splits = match target.isa.splits {
            Splits::GroupsAndTails => layout.factor > 1 || is_partial,
            Splits::MaskedGroups => layout.factor > 1 && is_masked,
            Splits::Never => false,
        };
        let lanes =
            if splits { (1 << total.trailing_zeros()).min(target.register_bits / node.ty.bits()) } else { total };
        let piece = |start: u32| {
            let exists = match target.is_scalable() && layout.span == layout.factor && is_masked {
                true => ir.interleave(&vec![self.active(); layout.factor as usize]),
                false => self.elements(layout.factor, layout.span, start, lanes),
            };
            let mask = ir.both(exists, ir.slice(condition, start, lanes));
            Piece {
                address: self.address(id, layout, start, lanes),
                mask: if layout.reversed { ir.reverse(mask) } else { mask },
                alignment: layout.alignment.min(node.ty.bytes() as u32),
            }
        };
        (0..total).step_by(lanes as usize).map(piece).collect()
    }

    /// The lowest address of `lanes` elements, from `start`, of this vector's group.
    fn address(&self, id: Id, layout: Layout, start: u32, lanes: u32) -> Value<'m> {
        let (ir, node, width, counter) = (self.ir, &self.of.graph[id], self.of.width, self.index.ty());
        let size = counter.integer(if layout.reversed { -node.ty.bytes() } else { node.ty.bytes() });
        let step = ir.mul(size, ir.like(size, layout.factor));
        let first = ir.advance(self.of.scalars.get(node.args[0]), step, self.index);
        let position = self.number * width.lanes * layout.factor + start;
        let ahead = ir.count(counter, Width { lanes: position, ..width });
        let lowest = |mut ahead| {
            if layout.reversed {
                let last = ir.sub(ir.count(counter, Width { lanes, ..width }), counter.integer(1));
                ahead = ir.sub(counter.zero(), ir.add(ahead, last));
            }
            ir.offset(first, ahead, node.ty.bytes() as u64)
        };
        let (true, Coverage::Prefix { count, .. }, 1..) =
            (self.of.target.isa.absent_pages_are_slow, self.coverage, position)
        else {
            return lowest(ahead);
        };
        // x86 takes some 600 cycles over masked-off lanes in a page that is not present. So a piece that lies wholly
        // past the last iteration goes to the step's first address. A load would there wait for a store, even with no
        // lane on, so where it may meet one it goes to the free end of the stack.
        let iterations_before = (position + layout.factor - layout.span) / layout.factor;
        let exists = ir.below(ir.like(count, iterations_before), count);
        if matches!(node.op, Op::Load(_)) && self.of.loads_meet_stores {
            let stack = ir.call("addressofreturnaddress", first.ty(), &[]);
            ir.select(exists, lowest(ahead), ir.offset(stack, counter.integer(-BELOW_THE_FRAME), 1))
        } else {
            lowest(ir.select(exists, ahead, counter.zero()))
        }
    }

    fn load_piece(&self, id: Id, piece @ Piece { address, mask, alignment }: Piece<'m>) -> Value<'m> {
        let (ir, ty) = (self.ir, self.of.type_of(id).with_lanes(mask.lanes()));
        match self.of.first_faulting {
            Some(first_faulting) => ir.call(first_faulting.load, ty, &[mask, address]),
            None if mask.is_all_ones() => ir.load(ty, address).with_alignment(alignment),
            None if self.goes_by_lane(id, mask) => self.load_by_lane(ty, piece),
            None => ir.aligned(ir.call("masked.load", ty, &[address, mask, ty.zero()]), 0, alignment),
        }
    }

    pub(super) fn load(&self, id: Id, layout: Layout) -> Value<'m> {
        let load = |piece| {
            let loaded = self.load_piece(id, piece);
            if layout.reversed { self.ir.reverse(loaded) } else { loaded }
        };
        self.ir.concat(&self.pieces(id, layout).into_iter().map(load).collect::<Vec<_>>())
    }

    /// Lanes that lie `1 << shift` apart take elements that lie side by side, whichever index the vector starts at.
    pub(super) fn load_repeated(&self, id: Id, shift: u32, alignment: u32) -> Value<'m> {
        let (ir, node, lanes) = (self.ir, &self.of.graph[id], self.of.width.lanes);
        let [array, first] = [0, 1].map(|position| self.of.scalars.get(node.args[position]));
        let (mask, members) = (ir.both(self.active(), self.operand(id, 2)), lanes.min(1 << shift));
        let member = |member: u32| {
            let index = ir.add(ir.add(first, self.index), ir.like(first, self.number * lanes + member));
            let address = ir.offset(array, ir.binary(LLVMLShr, index, ir.like(index, shift)), node.ty.bytes() as u64);
            self.load_piece(id, Piece { address, mask: ir.field(mask, members, member), alignment })
        };
        ir.interleave(&(0..members).map(member).collect::<Vec<_>>())
    }

    pub(super) fn store(&self, id: Id) {
        let (ir, value) = (self.ir, self.operand(id, 1));
        let layout = match self.of.graph[id].op {
            Op::Store(layout) => layout,
            Op::Scatter(alignment) => {
                let args = [value, self.operand(id, 0), ir.both(self.active(), self.operand(id, 2))];
                ir.aligned(ir.call("masked.scatter", ir.context().void(), &args), 1, alignment);
                return;
            }
            Op::Tally => {
                let amount = self.of.scalars.get(self.of.graph[id].args[1]);
                let args = [self.operand(id, 0), amount, ir.both(self.active(), self.operand(id, 2))];
                ir.call("experimental.vector.histogram.add", ir.context().void(), &args);
                return;
            }
            op => unreachable!("{} does not store", op.name()),
        };
        let pieces = self.pieces(id, layout);
        let values = ir.split(value, pieces[0].mask.lanes());
        for (piece @ Piece { address, mask, alignment }, value) in pieces.into_iter().zip(values) {
            let value = if layout.reversed { ir.reverse(value) } else { value };
            if mask.is_all_ones() {
                ir.store(value, address).with_alignment(alignment);
            } else if self.goes_by_lane(id, mask) {
                self.store_by_lane(value, piece);
            } else {
                ir.aligned(ir.call("masked.store", ir.context().void(), &[value, address, mask]), 1, alignment);
            }
        }
    }

    /// Moves one field of a group into the low bytes of lanes of `bits`, and clears the others.
    pub(super) fn look_up(&self, group: Value<'m>, index: u32, bits: u32) -> Value<'m> {
        let (ir, lanes, size) = (self.ir, self.of.width.lanes, group.ty().bits() / 8);
        let (stride, wide) = (group.lanes() / lanes * size, bits / 8);
        let source = |byte: u32| (byte % wide < size).then(|| byte / wide * stride + index * size + byte % wide);
        let (bytes, result) = (ir.reinterpret(group, 8), group.ty().with_bits(bits).with_lanes(lanes));
        let Some(lookup) = self.of.target.isa.table_lookup else {
            return ir.cast(
                LLVMBitCast,
                ir.pick(bytes, (0..lanes * wide).map(|it| source(it).unwrap_or(u32::MAX))),
                result,
            );
        };
        let register = |start: u32| {
            let wanted = || (start..start + 16).map(|byte| source(byte).filter(|_| byte < lanes * wide));
            let (first, last) = (source(start).unwrap_or(0) / 16, wanted().flatten().max().unwrap_or(0) / 16);
            let mut args: Vec<_> = (first..=last).map(|table| ir.slice(bytes, table * 16, 16)).collect();
            args.push(ir.constants(8, wanted().map(|byte| byte.map_or(255, |byte| byte - first * 16))));
            ir.call(&format!("{lookup}{}", last - first + 1), args[0].ty(), &args)
        };
        let registers: Vec<_> = (0..lanes * wide).step_by(16).map(register).collect();
        ir.cast(LLVMBitCast, ir.slice(ir.concat(&registers), 0, lanes * wide), result)
    }
}
