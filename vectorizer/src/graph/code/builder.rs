//! Emits instructions. None carries a flag that could make a masked-off lane poison, unless its name says so.

use crate::Width;
use crate::graph::isa::Architecture;
use crate::graph::nodes::Scalar;
use crate::hints::Hints;
use llvm::ir::Opcode::LLVMSelect;
use llvm::ir::{self, Block, IntPredicate, Position, Type, Value, fast_math};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::ops::Deref;

pub struct Builder<'m> {
    plain: ir::Builder<'m>,
    /// New blocks are laid out before this one.
    anchor: Block<'m>,
    /// What each new loop is marked with.
    pub hints: Hints<'m>,
    spares: RefCell<FxHashMap<(Type<'m>, bool), Value<'m>>>,
}

/// What a lane can hold, if it can hold this.
pub fn scalar_of(ty: Type, pointer_bits: u32) -> Option<Scalar> {
    match ty.integer_bits() {
        Some(bits) => matches!(bits, 1 | 8 | 16 | 32 | 64).then_some(Scalar::Int(bits)),
        None if ty.is_float() => Some(Scalar::Float(ty.bits())),
        None => (ty.address_space()? == 0).then_some(Scalar::Pointer(pointer_bits)),
    }
}

impl<'m> Deref for Builder<'m> {
    type Target = ir::Builder<'m>;

    fn deref(&self) -> &Self::Target {
        &self.plain
    }
}

impl<'m> Builder<'m> {
    /// The code takes its source location from the end of `anchor`.
    pub fn before(anchor: Block<'m>, hints: Hints<'m>) -> Self {
        let plain = ir::Builder::at_end(anchor);
        plain.set_location(anchor.terminator().debug_location());
        Self { plain, anchor, hints, spares: RefCell::default() }
    }

    pub fn new_block(&self, name: &str) -> Block<'m> {
        self.anchor.insert_before(name)
    }

    pub fn ty(&self, scalar: Scalar) -> Type<'m> {
        match scalar {
            Scalar::Int(bits) => self.context().int(bits),
            Scalar::Float(16) => self.context().half(),
            Scalar::Float(32) => self.context().float(),
            Scalar::Float(_) => self.context().double(),
            Scalar::Pointer(_) => self.context().pointer(),
        }
    }

    pub fn int(&self, bits: u32, value: impl Into<i64>) -> Value<'m> {
        self.context().int(bits).integer(value.into())
    }

    /// An integer constant of the type of `like`, in every lane if that is a vector.
    pub fn like(&self, like: Value<'m>, value: impl Into<i64>) -> Value<'m> {
        let (ty, scalar) = (like.ty(), like.ty().element().integer(value.into()));
        if ty.is_vector() {
            self.splat(scalar, Width { lanes: ty.lanes(), scalable: ty.is_scalable() })
        } else {
            scalar
        }
    }

    pub fn min(&self, left: Value<'m>, right: Value<'m>) -> Value<'m> {
        self.call("umin", left.ty(), &[left, right])
    }

    /// `left - right`, or zero if that is negative.
    pub fn excess(&self, left: Value<'m>, right: Value<'m>) -> Value<'m> {
        if right.is_zero() { left } else { self.call("usub.sat", left.ty(), &[left, right]) }
    }

    pub fn below(&self, left: Value<'m>, right: Value<'m>) -> Value<'m> {
        self.compare(IntPredicate::LLVMIntULT, left, right)
    }

    pub fn at_most(&self, left: Value<'m>, right: Value<'m>) -> Value<'m> {
        self.compare(IntPredicate::LLVMIntULE, left, right)
    }

    /// `first && second`: where `first` is false, `second` may be poison.
    pub fn both(&self, first: Value<'m>, second: Value<'m>) -> Value<'m> {
        match (first.is_all_ones(), second.is_all_ones()) {
            (_, true) => first,
            (true, _) => second,
            _ => self.select(first, second, first.ty().zero()),
        }
    }

    /// For a condition that the data decides, and that no predictor can learn.
    pub fn select_without_branch(&self, condition: Value<'m>, then: Value<'m>, otherwise: Value<'m>) -> Value<'m> {
        let chosen = self.select(condition, then, otherwise);
        if chosen.is(LLVMSelect) {
            chosen.set_metadata("unpredictable", self.context().node(&[]));
        }
        chosen
    }

    pub fn size_of(&self, ty: Type<'m>) -> u64 {
        self.anchor.function().data_layout().store_size(ty).expect("it has a fixed size")
    }

    /// Room on the stack for the lanes of a fixed vector. It is opaque, or LLVM would branch around each use of it.
    /// Loads have room of their own, so that none waits for a store.
    pub fn spare(&self, ty: Type<'m>, is_written: bool) -> Value<'m> {
        self.opaque(*self.spares.borrow_mut().entry((ty, is_written)).or_insert_with(|| {
            let entry = self.anchor.function().instructions().next().expect("a function has an instruction");
            ir::Builder::before(entry).alloca(ty.element().array_of(ty.lanes().into()))
        }))
    }

    /// Adds fast-math flags to an instruction that has just been made.
    pub fn flagged(&self, flags: fast_math::Flags, value: Value<'m>) -> Value<'m> {
        value.set_fast_math_flags(value.fast_math_flags().unwrap_or(0) | flags);
        value
    }

    /// The same integer, pointer or register of lanes, of which the optimiser knows nothing. It costs no instruction.
    pub fn opaque(&self, value: Value<'m>) -> Value<'m> {
        let architecture = value.ty().is_vector().then(|| Architecture::of(&self.anchor.function().triple())).flatten();
        let call = self.empty_assembly(&format!("={},0", architecture.map_or('r', |it| it.vector_constraint)), value);
        // With these it can leave a loop.
        for name in ["memory", "nounwind", "willreturn"] {
            call.add_call_attribute(Position::Function, self.context().attribute(name, 0));
        }
        call
    }

    /// Says how the pointer that a masked access takes at `position` is aligned.
    pub fn aligned(&self, call: Value<'m>, position: u32, alignment: u32) -> Value<'m> {
        call.add_call_attribute(Position::Parameter(position), self.context().attribute("align", alignment.into()));
        call
    }

    /// `start + step * index`, for an integer or a pointer.
    pub fn advance(&self, start: Value<'m>, step: Value<'m>, index: Value<'m>) -> Value<'m> {
        let distance = self.mul(self.resize(index, step.ty().bits(), false), step);
        if start.ty() == step.ty() { self.add(start, distance) } else { self.offset(start, distance, 1) }
    }

    /// Has the code generator lay out a branch's first successor straight after it.
    pub fn favor_first(&self, branch: Value<'m>) {
        let [likely, unlikely] = [15, 1].map(|weight| self.int(32, weight).as_metadata());
        branch.set_metadata("prof", self.context().node(&[self.context().string("branch_weights"), likely, unlikely]));
    }

    /// Removes a block's terminator, and goes on from there.
    pub fn reopen(&self, block: Block<'m>) {
        block.terminator().erase();
        self.move_to(block);
    }
}
