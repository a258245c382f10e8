//! Tests vectors of iterations for an exit, and finds the first lane that takes it.

use super::{Coverage, Widener};
use crate::graph::isa::MaskWord;
use crate::graph::nodes::{Graph, Id, Op, Roots};
use llvm::ir::Opcode::{LLVMBitCast, LLVMLShr};
use llvm::ir::{Type, Value};

/// Whether each load of a search can be one that stops short of a fault.
pub fn can_stop_at_faults(graph: &Graph, roots: &Roots, lanes: u32) -> bool {
    graph.live(roots).into_iter().all(|id| match graph[id].op {
        Op::Load(layout) => {
            let (bits, ty) = (lanes * graph.bits(id), graph[id].ty);
            layout.factor == 1 && !layout.reversed && (bits == 128 || (bits < 128 && ty.is_int()))
        }
        _ => true,
    })
}

impl<'m> Widener<'_, 'm> {
    /// For the widener of a search: the lanes of `parts` vectors, merged, in which a new iteration leaves.
    pub fn stops(&self, index: Value<'m>, parts: u32, coverage: Coverage<'m>, state: &mut [Value<'m>]) -> Value<'m> {
        let ir = self.ir;
        let of_part = |number| {
            let mut part = self.part(index, number, parts, coverage);
            part.compute_all(state);
            let mut stops = part.vector(self.roots.results[0], self.width);
            if let Some(first_faulting) = self.first_faulting {
                // A lane that was not loaded is left to the scalar iteration, which faults if it must.
                let all = ir.context().int(1).vector_of(16, true).integer(-1);
                let loaded = ir.call(first_faulting.loaded_bytes, all.ty(), &[all]);
                stops = ir.or(stops, ir.not(ir.call(first_faulting.bytes_to_lanes, stops.ty(), &[loaded])));
            }
            ir.both(part.fresh(), stops)
        };
        (0..parts).map(of_part).reduce(|any, stops| ir.or(any, stops)).expect("a step has a vector")
    }

    /// Whether the iterations come in the opposite order to the memory that they load.
    fn runs_backwards(&self) -> bool {
        let is_forwards = |&id: &Id| matches!(self.graph[id].op, Op::Load(layout) if !layout.reversed);
        !self.live.iter().any(is_forwards)
    }

    /// [`Self::word_of`], in the order of memory.
    fn as_word(&self, mask: Value<'m>) -> Value<'m> {
        self.word_of(if self.runs_backwards() { self.ir.reverse(mask) } else { mask })
    }

    /// A fixed mask as an integer in which each lane has as many bits as any other.
    pub(super) fn word_of(&self, mask: Value<'m>) -> Value<'m> {
        let (ir, lanes, context) = (self.ir, mask.lanes(), self.ir.context());
        match self.target.isa.mask_word {
            MaskWord::NibbleForEachByte if matches!(lanes, 2 | 4 | 8 | 16) => {
                let pairs = ir.reinterpret(ir.resize(mask, 128 / lanes, true), 16);
                ir.cast(
                    LLVMBitCast,
                    ir.resize(ir.binary(LLVMLShr, pairs, ir.like(pairs, 4)), 8, false),
                    context.int(64),
                )
            }
            MaskWord::BitForEachByte(intrinsic) if matches!(lanes, 4 | 8 | 16) => {
                ir.resize(ir.call(intrinsic, context.int(32), &[mask]), 16, false)
            }
            _ => ir.cast(LLVMBitCast, mask, context.int(lanes)),
        }
    }

    pub fn any(&self, mask: Value<'m>) -> Value<'m> {
        if self.width.scalable {
            return self.ir.call("vector.reduce.or", mask.ty().element(), &[mask]);
        }
        let word = self.as_word(mask);
        self.ir.below(word.ty().zero(), word)
    }

    /// How many lanes come before the first that is on.
    pub fn lanes_before(&self, mask: Value<'m>, counter: Type<'m>) -> Value<'m> {
        let (ir, defined) = (self.ir, self.ir.int(1, 0));
        if self.width.scalable {
            return ir.call("experimental.cttz.elts", counter, &[mask, defined]);
        }
        let word = self.as_word(mask);
        let bits = ir.call(if self.runs_backwards() { "ctlz" } else { "cttz" }, word.ty(), &[word, defined]);
        let lanes = ir.binary(LLVMLShr, bits, ir.like(bits, (word.ty().bits() / self.width.lanes).ilog2()));
        ir.resize(lanes, counter.bits(), false)
    }
}
