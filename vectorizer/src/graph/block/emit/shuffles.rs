//! Emits shuffles in the forms that the back ends lower well.

use super::Emitter;
use crate::graph::block::pack::Pick;
use crate::graph::nodes::{Id, Lane};
use itertools::Itertools;
use llvm::ir::Opcode::{LLVMAShr, LLVMBitCast, LLVMLShr, LLVMShuffleVector};
use llvm::ir::Value;

impl<'m> Emitter<'_, 'm> {
    pub(super) fn pick(&self, Pick { sizes, lanes }: &Pick, args: &[Value<'m>]) -> Value<'m> {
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

    /// LLVM would make each row of a wide register with shuffles of its own, where one serves them all.
    pub(super) fn to_store(&self, id: Id, lanes: u32) -> Value<'m> {
        let (value, register) = (self.get(id), self.machine.register_bits);
        let is_shuffled = value.is_instruction() && value.is(LLVMShuffleVector);
        let bits = |lanes: u32| lanes * value.ty().bits();
        if is_shuffled && bits(lanes) < register && bits(value.lanes()) > 128 && register > 128 {
            self.machine.opaque(value)
        } else {
            value
        }
    }

    /// A truncation of several registers as one permute of each two, which also does a shift by whole lanes before it.
    pub(super) fn narrowed_by_permute(&self, id: Id, wide: Value<'m>) -> Option<Value<'m>> {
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
}
