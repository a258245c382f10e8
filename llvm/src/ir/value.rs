//! What any value can be asked.

use super::{Context, Function, Global, Metadata, Opcode, Type, handle, take_message, text};
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use std::fmt;
use std::iter::successors;

handle!(
    /// An instruction, an argument, a constant, a global or a block.
    Value,
    LLVMValueRef
);

impl<'m> Value<'m> {
    pub(super) fn is_a(self, class: unsafe extern "C" fn(LLVMValueRef) -> LLVMValueRef) -> bool {
        // SAFETY: each `LLVMIsA` function takes any live value.
        !unsafe { class(self.0) }.is_null()
    }

    /// Tells it from every other value that exists at the same time.
    pub fn id(self) -> usize {
        self.0.addr()
    }

    pub fn is_instruction(self) -> bool {
        self.is_a(LLVMIsAInstruction)
    }

    pub fn is_constant(self) -> bool {
        self.is_a(LLVMIsAConstant)
    }

    pub fn is_inline_assembly(self) -> bool {
        self.is_a(LLVMIsAInlineAsm)
    }

    pub fn is_block(self) -> bool {
        self.is_a(LLVMIsABasicBlock)
    }

    pub fn is_pointer(self) -> bool {
        self.ty().is_pointer()
    }

    pub fn as_global(self) -> Option<Global<'m>> {
        self.is_a(LLVMIsAGlobalValue).then_some(Global(self))
    }

    pub fn as_function(self) -> Option<Function<'m>> {
        self.is_a(LLVMIsAFunction).then_some(Function(Global(self)))
    }

    /// A constant, as the child of a metadata node.
    pub fn as_metadata(self) -> Metadata<'m> {
        assert!(self.is_constant(), "metadata holds only constants");
        Metadata::of(self.0)
    }

    pub fn ty(self) -> Type<'m> {
        // SAFETY: the value is live.
        Type::of(unsafe { LLVMTypeOf(self.0) })
    }

    pub fn context(self) -> Context<'m> {
        self.ty().context()
    }

    pub fn name(self) -> String {
        let mut size = 0;
        // SAFETY: the value is live, and LLVM gives the text's length.
        unsafe { text(LLVMGetValueName2(self.0, &mut size), size) }
    }

    pub fn set_name(self, name: &str) {
        // SAFETY: the value is live, and the text goes with its length.
        unsafe { LLVMSetValueName2(self.0, name.as_ptr().cast(), name.len()) }
    }

    /// The size of a scalar integer.
    pub fn bits(self) -> Option<u32> {
        self.ty().integer_bits()
    }

    /// The lanes of a vector; if it is scalable, the fewest.
    pub fn lanes(self) -> u32 {
        self.ty().lanes()
    }

    /// The value of an integer constant of up to 64 bits, with its sign extended.
    pub fn integer(self) -> Option<i64> {
        // SAFETY: the value is live, and an integer constant that fits.
        (self.is_a(LLVMIsAConstantInt) && self.bits()? <= 64).then(|| unsafe { LLVMConstIntGetSExtValue(self.0) })
    }

    /// The same, extended with zeros.
    pub fn unsigned(self) -> Option<u64> {
        Some(self.integer()? as u64 & (u64::MAX >> (64 - self.bits()?)))
    }

    /// The value of a floating-point constant.
    pub fn float(self) -> Option<f64> {
        // SAFETY: the value is live, and a floating-point constant.
        self.is_a(LLVMIsAConstantFP).then(|| unsafe { LLVMConstRealGetDouble(self.0, &mut 0) })
    }

    /// Whether it is a constant whose bits are all zero.
    pub fn is_zero(self) -> bool {
        // SAFETY: it takes any live value.
        unsafe { LLVMIsNull(self.0) != 0 }
    }

    pub fn is_all_ones(self) -> bool {
        self == self.ty().integer(-1)
    }

    /// A constant vector of constants.
    pub fn vector(lanes: &[Self]) -> Self {
        assert!(!lanes.is_empty() && lanes.iter().all(|lane| lane.is_constant()), "the lanes must be constants");
        // SAFETY: a `Value` is a transparent live reference, these are constants, and LLVM only reads the list.
        Self::of(unsafe { LLVMConstVector(lanes.as_ptr() as *mut _, lanes.len() as u32) })
    }

    /// A member of a constant array, vector or struct. `None` past its end.
    pub fn constant_member(self, index: u32) -> Option<Self> {
        assert!(self.is_constant(), "only a constant has members");
        // SAFETY: the value is live, and a constant. LLVM gives null for one with no such member.
        Self::wrap(unsafe { LLVMGetAggregateElement(self.0, index) })
    }

    /// An integer constant as an address.
    pub fn to_address(self) -> Self {
        assert!(self.is_a(LLVMIsAConstantInt), "an address is made of an integer constant");
        // SAFETY: the value is live, and an integer constant.
        Self::of(unsafe { LLVMConstIntToPtr(self.0, self.context().pointer().0) })
    }

    /// Of an instruction or a constant expression.
    pub fn opcode(self) -> Option<Opcode> {
        if self.is_instruction() {
            // SAFETY: the value is live, and an instruction.
            return Some(unsafe { LLVMGetInstructionOpcode(self.0) });
        }
        // SAFETY: the value is live, and a constant expression.
        self.is_a(LLVMIsAConstantExpr).then(|| unsafe { LLVMGetConstOpcode(self.0) })
    }

    pub fn is(self, opcode: Opcode) -> bool {
        self.opcode() == Some(opcode)
    }

    pub fn operand_count(self) -> u32 {
        // SAFETY: the value is live, and of a kind that has operands.
        if self.is_a(LLVMIsAUser) { unsafe { LLVMGetNumOperands(self.0) as u32 } } else { 0 }
    }

    pub fn operand(self, index: u32) -> Self {
        assert!(index < self.operand_count(), "there is no operand {index}");
        // SAFETY: the value is live, and has this operand.
        Self::of(unsafe { LLVMGetOperand(self.0, index) })
    }

    pub fn operands(self) -> impl Iterator<Item = Self> {
        (0..self.operand_count()).map(move |index| self.operand(index))
    }

    /// Once for each use. They are listed at once, so the caller may edit them.
    pub fn users(self) -> std::vec::IntoIter<Self> {
        let present = |each: LLVMUseRef| (!each.is_null()).then_some(each);
        // SAFETY: the value is live, and nothing changes its list of uses while that is walked.
        let users: Vec<_> = unsafe {
            let uses = successors(present(LLVMGetFirstUse(self.0)), |&last| present(LLVMGetNextUse(last)));
            uses.map(|each| Self::of(LLVMGetUser(each))).collect()
        };
        users.into_iter()
    }

    pub fn is_used(self) -> bool {
        // SAFETY: the value is live.
        !unsafe { LLVMGetFirstUse(self.0) }.is_null()
    }

    pub fn replace_uses_with(self, new: Self) {
        assert!(self.ty() == new.ty() && self != new, "a replacement is another value of the same type");
        // SAFETY: both are live, and of one type.
        unsafe { LLVMReplaceAllUsesWith(self.0, new.0) }
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        // SAFETY: the value is live, and the message is ours to free.
        formatter.write_str(&unsafe { take_message(LLVMPrintValueToString(self.0)) })
    }
}
