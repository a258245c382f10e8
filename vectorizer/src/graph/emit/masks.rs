//! The cheapest way that each target has to mask off the lanes past the trip count.

use super::{Coverage, Part};
use crate::Width;
use crate::graph::isa::{Fault, TailMask};
use crate::graph::nodes::{BOOL, Id, Op, Rate, Scalar};
use crate::graph::patterns::Form;
use llvm::ir::IntPredicate::LLVMIntSLT;
use llvm::ir::Opcode::LLVMBitCast;
use llvm::ir::Value;

impl<'m> Part<'_, 'm> {
    /// True in the lanes whose iterations exist.
    pub(super) fn active(&self) -> Value<'m> {
        self.elements(1, 1, 0, self.of.width.lanes)
    }

    /// True in the lanes whose iterations exist and have not run before.
    pub(super) fn fresh(&self) -> Value<'m> {
        let Coverage::Overlap { done } = self.coverage else { return self.active() };
        let lanes = self.of.width.lanes;
        self.ir.not(self.prefix(done, self.number * lanes, lanes, self.parts * lanes))
    }

    /// The mask for `lanes` elements, from `start`, of this vector's group. Each iteration has `factor` elements, of
    /// which the last iteration has only `span`.
    pub(super) fn elements(&self, factor: u32, span: u32, start: u32, lanes: u32) -> Value<'m> {
        let (ir, width, counter) = (self.ir, self.of.width, self.index.ty());
        let (start, most) = (self.number * width.lanes * factor + start, self.parts * width.lanes * factor);
        let step = || self.of.iterations(counter, self.parts);
        let count = match self.coverage {
            Coverage::Prefix { count, fits }
                if fits || (factor == 1 && self.saturates(lanes) && self.may_count_down()) =>
            {
                count
            }
            Coverage::Prefix { count, .. } => ir.min(count, step()),
            Coverage::Full { followed: false } | Coverage::Overlap { .. } if span < factor && start + lanes == most => {
                step()
            }
            _ => return ir.vector(ir.ty(BOOL), Width { lanes, ..width }).integer(-1),
        };
        let elements = match factor {
            1 => count,
            _ => ir.sub(ir.mul(count, ir.like(count, factor)), ir.like(count, factor - span)),
        };
        self.prefix(elements, start, lanes, most)
    }

    /// Whether the target's instruction for a mask takes a count of any size.
    fn saturates(&self, lanes: u32) -> bool {
        match self.of.target.isa.tail_mask {
            TailMask::WhileLess => true,
            TailMask::FromCount(_) => matches!(lanes, 4 | 8 | 16),
            TailMask::Compare | TailMask::LowBits(_) => false,
        }
    }

    /// LLVM turns a loop whose `vctp` takes the bare count into one that masks every instruction, even those that fill
    /// the masked-off lanes for a scalar instruction to read. So only a body whose lanes stay apart gets that form.
    fn may_count_down(&self) -> bool {
        let (graph, lanes) = (self.of.graph, self.of.width.lanes);
        let has_halves = self.of.live.iter().any(|&id| match graph[id].op {
            Op::Machine(instruction) => matches!(instruction.form, Form::Merge(_)),
            op => op == Op::Collect,
        });
        let keeps_lanes_apart = |&id: &Id| match (graph[id].op, graph[id].ty) {
            (Op::Repeated { .. }, _) => false,
            (Op::Ordered | Op::Previous | Op::Scan(_) | Op::Compact(_) | Op::Escape, _) => false,
            (Op::Load(layout) | Op::Store(layout), _) if layout.reversed || layout.factor > 1 => false,
            (Op::Lane(lane), _) if lane.is_division() => false,
            _ if graph.rate(id) != Rate::Varying => true,
            (_, Scalar::Float(bits)) => lanes * bits == 128,
            (_, ty) => lanes * ty.bits() <= if has_halves && ty.bits() < 64 { 256 } else { 128 },
        };
        !self.of.target.avoids(Fault::TailPredication) || self.of.live.iter().all(keeps_lanes_apart)
    }

    /// True where `start + lane < count`. Unless the target saturates, `count` is no more than `most`.
    pub(super) fn prefix(&self, count: Value<'m>, start: u32, lanes: u32, most: u32) -> Value<'m> {
        let (ir, target, width) = (self.ir, self.of.target, Width { lanes, ..self.of.width });
        let mask = ir.vector(ir.ty(BOOL), width);
        if target.isa.tail_mask == TailMask::WhileLess {
            return ir.call(
                "get.active.lane.mask",
                mask,
                &[ir.count(count.ty(), Width { lanes: start, ..width }), count],
            );
        }
        if let TailMask::FromCount(name) = target.isa.tail_mask
            && self.saturates(lanes)
        {
            return ir.call(&format!("{name}{}", 128 / lanes), mask, &[ir.excess(count, ir.like(count, start))]);
        }
        if let TailMask::LowBits(name) = target.isa.tail_mask {
            let bits = if most <= 32 { 32 } else { 64 };
            let (count, word_start) = (ir.resize(count, bits, false), start / bits * bits);
            let mut left = ir.excess(count, ir.like(count, word_start));
            // `bzhi` reads only the low byte of its count.
            if most - word_start > 255 {
                left = ir.min(left, ir.like(left, bits));
            }
            let word = ir.call(&format!("{name}{bits}"), left.ty(), &[ir.like(left, -1), left]);
            return ir.slice(ir.cast(LLVMBitCast, word, mask.with_lanes(bits)), start - word_start, lanes);
        }
        // Compared in lanes that fill a register, so that the result needs no resizing.
        let least = (most + 1).next_power_of_two().ilog2() + 1;
        let bits = (target.register_bits / lanes).max(least.next_power_of_two()).clamp(8, 64);
        let counts = ir.splat(ir.resize(count, bits, false), width);
        ir.compare(LLVMIntSLT, ir.constants(bits, start..start + lanes), counts)
    }
}
