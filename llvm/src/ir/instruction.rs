//! What instructions can be asked, and their edits.

use super::Opcode::*;
use super::{Attribute, Block, FloatPredicate, IntPredicate, Metadata, Position, Type, Value, fast_math};
use llvm_sys::core::*;
use llvm_sys::debuginfo::{LLVMInstructionGetDebugLoc, LLVMInstructionSetDebugLoc};
use llvm_sys::prelude::*;

unsafe extern "C" {
    fn lc_set_fast_math_flags(instruction: LLVMValueRef, flags: fast_math::Flags);
}

impl<'m> Value<'m> {
    /// The raw reference, once it is known to be of a kind that a method suits.
    #[track_caller]
    fn checked(self, suits: bool, kind: &str) -> LLVMValueRef {
        assert!(suits, "`{self}` is not {kind}");
        self.0
    }

    #[track_caller]
    pub(super) fn instruction(self) -> LLVMValueRef {
        self.checked(self.is_instruction(), "an instruction")
    }

    fn raw_access(self) -> LLVMValueRef {
        self.checked(self.access().is_some(), "a load or a store")
    }

    fn raw_call(self) -> LLVMValueRef {
        self.checked(self.is(LLVMCall) || self.is(LLVMInvoke), "a call")
    }

    fn raw_phi(self) -> LLVMValueRef {
        self.checked(self.is(LLVMPHI), "a phi")
    }

    /// `None` unless this is an instruction.
    pub fn block(self) -> Option<Block<'m>> {
        // SAFETY: the value is live, and an instruction.
        self.is_instruction().then(|| Block::wrap(unsafe { LLVMGetInstructionParent(self.0) }))?
    }

    /// The next instruction of the block.
    pub fn next(self) -> Option<Self> {
        // SAFETY: the value is live, and an instruction.
        Self::wrap(unsafe { LLVMGetNextInstruction(self.instruction()) })
    }

    pub fn is_terminator(self) -> bool {
        self.is_a(LLVMIsATerminatorInst)
    }

    /// The operands, less the callee of a call.
    pub fn inputs(self) -> impl Iterator<Item = Self> {
        self.operands().take(self.operand_count() as usize - usize::from(self.is(LLVMCall)))
    }

    pub fn set_operand(self, index: u32, value: Self) {
        assert!(index < self.operand_count(), "there is no operand {index}");
        // SAFETY: both are live, and the instruction has this operand.
        unsafe { LLVMSetOperand(self.instruction(), index, value.0) }
    }

    /// Deletes an instruction that nothing uses.
    pub fn erase(self) {
        assert!(!self.is_used(), "`{self}` is still used");
        // SAFETY: the value is live, and an instruction to which no other refers.
        unsafe { LLVMInstructionEraseFromParent(self.instruction()) }
    }

    /// Of an integer comparison.
    pub fn predicate(self) -> Option<IntPredicate> {
        // SAFETY: the value is live, and an integer comparison.
        self.is(LLVMICmp).then(|| unsafe { LLVMGetICmpPredicate(self.0) })
    }

    /// Of a floating-point comparison.
    pub fn float_predicate(self) -> Option<FloatPredicate> {
        // SAFETY: the value is live, and a floating-point comparison.
        self.is(LLVMFCmp).then(|| unsafe { LLVMGetFCmpPredicate(self.0) })
    }

    /// Whether it is an `or` whose operands share no bit.
    pub fn is_disjoint_or(self) -> bool {
        // SAFETY: the value is live, and an `or`.
        self.is(LLVMOr) && unsafe { LLVMGetIsDisjoint(self.instruction()) != 0 }
    }

    /// Whether it is a `zext` whose operand must not be negative.
    pub fn extends_natural(self) -> bool {
        // SAFETY: the value is live, and a `zext`.
        self.is_instruction() && self.is(LLVMZExt) && unsafe { LLVMGetNNeg(self.0) != 0 }
    }

    fn can_wrap(self) -> bool {
        self.is_instruction() && matches!(self.opcode(), Some(LLVMAdd | LLVMSub | LLVMMul | LLVMShl))
    }

    /// Whether it has the flag `nsw`.
    pub fn has_no_signed_wrap(self) -> bool {
        // SAFETY: the value is live, and an instruction that has the flag.
        self.can_wrap() && unsafe { LLVMGetNSW(self.0) != 0 }
    }

    pub fn set_no_signed_wrap(self, promised: bool) {
        // SAFETY: the value is live, and an instruction that has the flag.
        unsafe { LLVMSetNSW(self.checked(self.can_wrap(), "integer arithmetic"), promised.into()) }
    }

    /// `None` unless this is an instruction that can have them.
    pub fn fast_math_flags(self) -> Option<fast_math::Flags> {
        // SAFETY: the value is live, and the flags are read only of an instruction that has them.
        unsafe { (LLVMCanValueUseFastMathFlags(self.0) != 0).then(|| LLVMGetFastMathFlags(self.0)) }
    }

    /// Whether it has any of these fast-math flags.
    pub fn allows(self, flags: fast_math::Flags) -> bool {
        self.fast_math_flags().is_some_and(|own| own & flags != 0)
    }

    /// Replaces the fast-math flags. A value that can have none is left alone.
    pub fn set_fast_math_flags(self, flags: fast_math::Flags) {
        if self.fast_math_flags().is_some() {
            // SAFETY: the value is live, and an instruction that has such flags.
            unsafe { lc_set_fast_math_flags(self.0, flags) }
        }
    }

    /// The address of a load or a store, and the value that it moves.
    pub fn access(self) -> Option<(Self, Self)> {
        match self.opcode()? {
            LLVMLoad => Some((self.operand(0), self)),
            LLVMStore => Some((self.operand(1), self.operand(0))),
            _ => None,
        }
    }

    /// Of a load or a store.
    pub fn alignment(self) -> u32 {
        // SAFETY: the value is live, and a load or a store.
        unsafe { LLVMGetAlignment(self.raw_access()) }
    }

    /// Sets the alignment of a load or a store.
    pub fn with_alignment(self, bytes: u32) -> Self {
        assert!(bytes.is_power_of_two(), "an alignment is a power of two");
        // SAFETY: the value is live, and a load or a store.
        unsafe { LLVMSetAlignment(self.raw_access(), bytes) };
        self
    }

    /// Makes a load or a store volatile.
    pub fn volatile(self) -> Self {
        // SAFETY: the value is live, and a load or a store.
        unsafe { LLVMSetVolatile(self.raw_access(), 1) };
        self
    }

    /// Whether a load or a store is neither volatile nor atomic.
    pub fn is_plain_access(self) -> bool {
        let (raw, plain) = (self.raw_access(), llvm_sys::LLVMAtomicOrdering::LLVMAtomicOrderingNotAtomic);
        // SAFETY: the value is live, and a load or a store.
        unsafe { LLVMGetVolatile(raw) == 0 && LLVMGetOrdering(raw) == plain }
    }

    /// What the first index of a `getelementptr` counts.
    pub fn indexed_type(self) -> Type<'m> {
        // SAFETY: the value is live, and a `getelementptr`.
        Type::of(unsafe { LLVMGetGEPSourceElementType(self.checked(self.is(LLVMGetElementPtr), "an address")) })
    }

    /// Whether a `getelementptr` promises that its base and its result lie in one object.
    pub fn is_in_bounds(self) -> bool {
        // SAFETY: the value is live, and a `getelementptr`.
        unsafe { LLVMIsInBounds(self.checked(self.is(LLVMGetElementPtr), "an address")) != 0 }
    }

    pub fn allocated_type(self) -> Type<'m> {
        // SAFETY: the value is live, and an `alloca`.
        Type::of(unsafe { LLVMGetAllocatedType(self.checked(self.is(LLVMAlloca), "an alloca")) })
    }

    /// The first index of an `extractvalue`.
    pub fn extracted_member(self) -> u32 {
        // SAFETY: the value is live, and an `extractvalue`, which has at least one index.
        unsafe { *LLVMGetIndices(self.checked(self.is(LLVMExtractValue), "an extractvalue")) }
    }

    /// For a `shufflevector` of fixed vectors, the lane that each of its own is taken from, unless that is poison.
    pub fn shuffled_lanes(self) -> Option<Vec<Option<u32>>> {
        let is_shuffle = self.is_instruction() && self.is(LLVMShuffleVector) && !self.ty().is_scalable();
        // SAFETY: it is a live `shufflevector`, whose mask has as many lanes as its result.
        is_shuffle
            .then(|| (0..self.lanes()).map(|lane| unsafe { LLVMGetMaskValue(self.0, lane) }.try_into().ok()).collect())
    }

    /// The value for which a `switch` takes a successor other than its first.
    pub fn case_value(self, successor: u32) -> Self {
        let raw = self.checked(self.is(LLVMSwitch), "a switch");
        // SAFETY: the value is live, and a `switch` that is checked to have this case.
        unsafe {
            assert!((1..LLVMGetNumSuccessors(raw)).contains(&successor), "there is no such case");
            Self::of(LLVMGetSwitchCaseValue(raw, successor))
        }
    }

    /// What a conditional branch tests.
    pub fn condition(self) -> Option<Self> {
        (self.is(LLVMBr) && self.operand_count() == 3).then(|| self.operand(0))
    }

    /// What a call or an invoke calls.
    pub fn callee(self) -> Option<Self> {
        // SAFETY: the value is live, and a call or an invoke.
        (self.is(LLVMCall) || self.is(LLVMInvoke)).then(|| Self::of(unsafe { LLVMGetCalledValue(self.0) }))
    }

    /// Empty unless this calls a function by its name.
    pub fn callee_name(self) -> String {
        self.callee().and_then(Self::as_global).map(|callee| callee.name()).unwrap_or_default()
    }

    /// Whether this is a `call` of a function whose name starts with `prefix`.
    pub fn calls(self, prefix: &str) -> bool {
        self.is(LLVMCall) && self.callee_name().starts_with(prefix)
    }

    pub fn has_operand_bundles(self) -> bool {
        // SAFETY: the value is live, and a call.
        unsafe { LLVMGetNumOperandBundles(self.raw_call()) > 0 }
    }

    pub fn add_call_attribute(self, position: Position, attribute: Attribute<'m>) {
        // SAFETY: both are live, and the value is a call.
        unsafe { LLVMAddCallSiteAttribute(self.raw_call(), position.index(), attribute.0) }
    }

    /// A string attribute of a call as a whole.
    pub fn call_attribute(self, key: &str) -> Option<Attribute<'m>> {
        let (raw, index) = (self.raw_call(), Position::Function.index());
        // SAFETY: the value is live, and a call. The text goes with its length.
        Attribute::wrap(unsafe { LLVMGetCallSiteStringAttribute(raw, index, key.as_ptr().cast(), key.len() as u32) })
    }

    pub fn set_call_convention(self, convention: u32) {
        // SAFETY: the value is live, and a call.
        unsafe { LLVMSetInstructionCallConv(self.raw_call(), convention) }
    }

    /// The values of a phi, each with the block that it comes from.
    pub fn incoming(self) -> impl Iterator<Item = (Self, Block<'m>)> {
        let raw = self.raw_phi();
        // SAFETY: the value is live, and a phi. `operands` has checked that it has this entry.
        self.operands().zip(0..).map(move |(value, at)| (value, Block::of(unsafe { LLVMGetIncomingBlock(raw, at) })))
    }

    pub fn incoming_from(self, block: Block<'m>) -> Self {
        self.incoming().find(|&(_, from)| from == block).expect("a phi has an entry for each predecessor").0
    }

    pub fn add_incoming(self, mut value: Self, mut from: Block<'m>) {
        // SAFETY: all are live, and this is a phi.
        unsafe { LLVMAddIncoming(self.raw_phi(), &mut value.0, &mut from.0, 1) }
    }

    /// What is attached to an instruction under a name such as `tbaa`.
    pub fn metadata(self, kind: &str) -> Option<Metadata<'m>> {
        // SAFETY: the value is live, and an instruction.
        Metadata::wrap(unsafe { LLVMGetMetadata(self.instruction(), self.context().metadata_kind(kind)) })
    }

    pub fn set_metadata(self, kind: &str, node: Metadata<'m>) {
        assert!(node.kind().is_some(), "only a node can be attached");
        // SAFETY: both are live, and are an instruction and a node.
        unsafe { LLVMSetMetadata(self.instruction(), self.context().metadata_kind(kind), node.0) }
    }

    /// Drops an instruction's source location, and all its metadata but these kinds.
    pub fn keep_only_metadata(self, kinds: &[&str]) {
        let kept: Vec<_> = kinds.iter().map(|kind| self.context().metadata_kind(kind)).collect();
        let (raw, mut count) = (self.instruction(), 0);
        // SAFETY: the value is live, and an instruction. The entries are a copy, which is freed after its last use.
        unsafe {
            LLVMInstructionSetDebugLoc(raw, std::ptr::null_mut());
            let entries = LLVMInstructionGetAllMetadataOtherThanDebugLoc(raw, &mut count);
            let all = (0..count as u32).map(|index| LLVMValueMetadataEntriesGetKind(entries, index));
            all.filter(|kind| !kept.contains(kind)).for_each(|kind| LLVMSetMetadata(raw, kind, std::ptr::null_mut()));
            LLVMDisposeValueMetadataEntries(entries);
        }
    }

    /// An instruction's `DILocation`.
    pub fn debug_location(self) -> Option<Metadata<'m>> {
        // SAFETY: the value is live, and an instruction.
        let raw = unsafe { LLVMInstructionGetDebugLoc(self.instruction()) };
        (!raw.is_null()).then(|| self.context().metadata(raw))
    }
}
