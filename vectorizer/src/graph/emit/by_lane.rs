//! Loads and stores under a condition, where the target has no mask for them or a slow one.
//!
//! Real conditions mostly hold in all of a vector's lanes or in none, and such vectors take a branch. In any other, each
//! lane goes either to its place or to a spare one on the stack, with no branch for the data to mislead.

use super::Part;
use super::memory::Piece;
use crate::graph::code::Progress;
use crate::graph::nodes::{Id, Op};
use llvm::ir::IntPredicate::{LLVMIntEQ, LLVMIntNE};
use llvm::ir::Opcode::LLVMLShr;
use llvm::ir::{Type, Value};

impl<'m> Part<'_, 'm> {
    /// LLVM needs no branch for a constant mask, and cannot select a masked access of one lane for MVE.
    pub(super) fn goes_by_lane(&self, id: Id, mask: Value<'m>) -> bool {
        let (node, of) = (&self.of.graph[id], self.of);
        let is_unmasked =
            !of.target.masks(node.ty) || (of.scalars.decisions.by_lane && matches!(node.op, Op::Store(_)));
        (is_unmasked || mask.lanes() == 1) && !of.width.scalable && !mask.is_constant()
    }

    fn word(&self, mask: Value<'m>) -> Value<'m> {
        *self.words.borrow_mut().entry(mask).or_insert_with(|| self.of.word_of(self.ir.freeze(mask)))
    }

    /// Makes the stores' conditions integers here, ahead of their branches.
    pub(super) fn prepare_words(&self) {
        for &store in self.of.roots.stores.iter().filter(|&&store| matches!(self.of.graph[store].op, Op::Store(_))) {
            if let Some(&mask) =
                self.values.get(&self.of.graph[store].args[2]).filter(|&&it| self.goes_by_lane(store, it))
            {
                self.word(mask);
            }
        }
    }

    /// Emits `whole` for a mask that is all on, and `mixed` with each lane's address for one that is partly on. Each
    /// gives values like those of `none`.
    fn by_mask(
        &self,
        ty: Type<'m>,
        Piece { address, mask, .. }: Piece<'m>,
        none: Vec<Value<'m>>,
        whole: impl FnOnce() -> Vec<Value<'m>>,
        mixed: impl FnOnce(&dyn Fn(u32) -> Value<'m>) -> Vec<Value<'m>>,
    ) -> Vec<Value<'m>> {
        let (ir, word, is_store, mut paths) = (self.ir, self.word(mask), none.is_empty(), Vec::new());
        let outcome = |values| Progress { index: self.index, values };
        ir.leave_if(&mut paths, ir.compare(LLVMIntEQ, word, ir.like(word, -1)), || outcome(whole()));
        ir.leave_if(&mut paths, ir.compare(LLVMIntEQ, word, word.ty().zero()), || outcome(none));
        let (spare, size) = (ir.spare(ty, is_store), ir.size_of(ty.element()));
        let place = |lane: u32| {
            let shifted = ir.binary(LLVMLShr, word, ir.like(word, lane * (word.ty().bits() / ty.lanes())));
            let is_on = ir.compare(LLVMIntNE, ir.and(shifted, ir.like(word, 1)), word.ty().zero());
            ir.offset(ir.select_without_branch(is_on, address, spare), ir.like(self.index, lane), size)
        };
        let values = mixed(&place);
        ir.join(paths, outcome(values)).values
    }

    /// A lane that is off gives zero.
    pub(super) fn load_by_lane(&self, ty: Type<'m>, piece: Piece<'m>) -> Value<'m> {
        let (ir, load) = (self.ir, |ty, address| self.ir.load(ty, address).with_alignment(piece.alignment));
        let mixed = |place: &dyn Fn(u32) -> Value<'m>| {
            let insert = |vector, lane| ir.insert(vector, load(ty.element(), place(lane)), ir.int(32, lane));
            vec![ir.select(piece.mask, (0..ty.lanes()).fold(ty.poison(), insert), ty.zero())]
        };
        self.by_mask(ty, piece, vec![ty.zero()], || vec![load(ty, piece.address)], mixed)[0]
    }

    pub(super) fn store_by_lane(&self, value: Value<'m>, piece: Piece<'m>) {
        let (ir, store) = (self.ir, |value, address| _ = self.ir.store(value, address).with_alignment(piece.alignment));
        let whole = || {
            store(value, piece.address);
            Vec::new()
        };
        let mixed = |place: &dyn Fn(u32) -> Value<'m>| {
            (0..value.lanes()).for_each(|lane| store(ir.extract(value, ir.int(32, lane)), place(lane)));
            Vec::new()
        };
        self.by_mask(value.ty(), piece, Vec::new(), whole, mixed);
    }
}
