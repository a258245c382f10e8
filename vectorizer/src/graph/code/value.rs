//! Values, types and blocks.

use crate::graph::nodes::Scalar;
use crate::{Width, ir};
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::target::{LLVMGetModuleDataLayout, LLVMPointerSize, LLVMTargetDataRef};
use llvm_sys::{LLVMOpcode, LLVMTypeKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(pub LLVMValueRef);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type(pub LLVMTypeRef);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block(pub LLVMBasicBlockRef);

impl Value {
    pub fn ty(self) -> Type {
        Type(unsafe { LLVMTypeOf(self.0) })
    }

    /// `None` unless this is an instruction.
    pub fn opcode(self) -> Option<LLVMOpcode> {
        unsafe { (!LLVMIsAInstruction(self.0).is_null()).then(|| LLVMGetInstructionOpcode(self.0)) }
    }

    pub fn is(self, opcode: LLVMOpcode) -> bool {
        self.opcode() == Some(opcode)
    }

    /// `None` unless this is an instruction.
    pub fn block(self) -> Option<Block> {
        self.opcode().map(|_| Block(unsafe { LLVMGetInstructionParent(self.0) }))
    }

    pub fn operand(self, index: u32) -> Self {
        Self(unsafe { LLVMGetOperand(self.0, index) })
    }

    pub fn operands(self) -> impl Iterator<Item = Self> {
        ir::operands(self.0).map(Self)
    }

    /// The operands, less the callee of a call.
    pub fn inputs(self) -> impl Iterator<Item = Self> {
        self.operands().take(self.operands().count() - usize::from(self.is(LLVMOpcode::LLVMCall)))
    }

    /// Of an instruction that nothing uses.
    pub fn erase(self) {
        unsafe { LLVMInstructionEraseFromParent(self.0) }
    }

    /// The value of an integer constant, with its sign extended.
    pub fn integer(self) -> Option<i64> {
        let is_integer = unsafe { !LLVMIsAConstantInt(self.0).is_null() };
        (is_integer && self.ty().bits() <= 64).then(|| unsafe { LLVMConstIntGetSExtValue(self.0) })
    }

    pub fn float(self) -> Option<f64> {
        unsafe { (!LLVMIsAConstantFP(self.0).is_null()).then(|| LLVMConstRealGetDouble(self.0, &mut 0)) }
    }

    /// The name of what a call calls.
    pub fn callee<'a>(self) -> &'a str {
        ir::name(unsafe { LLVMGetCalledValue(self.0) })
    }

    /// Of a load or a store.
    pub fn alignment(self) -> u32 {
        unsafe { LLVMGetAlignment(self.0) }
    }

    /// The entries of a phi.
    pub fn incoming(self) -> impl Iterator<Item = (Self, Block)> {
        (0..unsafe { LLVMCountIncoming(self.0) }).map(move |index| unsafe {
            (Self(LLVMGetIncomingValue(self.0, index)), Block(LLVMGetIncomingBlock(self.0, index)))
        })
    }

    pub fn incoming_from(self, block: Block) -> Self {
        self.incoming().find(|&(_, from)| from == block).expect("a phi has an entry for each predecessor").0
    }

    pub fn add_incoming(self, mut value: Self, mut from: Block) {
        unsafe { LLVMAddIncoming(self.0, &mut value.0, &mut from.0, 1) }
    }

    /// The lanes of a vector; if it is scalable, in each 128 bits.
    pub fn lanes(self) -> u32 {
        self.ty().width().lanes
    }

    pub fn is_all_ones(self) -> bool {
        self == self.ty().integer(-1)
    }
}

impl Type {
    fn kind(self) -> LLVMTypeKind {
        unsafe { LLVMGetTypeKind(self.0) }
    }

    pub fn is_vector(self) -> bool {
        matches!(self.kind(), LLVMTypeKind::LLVMVectorTypeKind | LLVMTypeKind::LLVMScalableVectorTypeKind)
    }

    /// Of a vector.
    pub fn width(self) -> Width {
        let scalable = self.kind() == LLVMTypeKind::LLVMScalableVectorTypeKind;
        Width { lanes: unsafe { LLVMGetVectorSize(self.0) }, scalable }
    }

    /// A scalar is its own element.
    pub fn element(self) -> Self {
        if self.is_vector() { Self(unsafe { LLVMGetElementType(self.0) }) } else { self }
    }

    /// The size of an integer or floating-point element.
    pub fn bits(self) -> u32 {
        match self.element().kind() {
            LLVMTypeKind::LLVMHalfTypeKind => 16,
            LLVMTypeKind::LLVMFloatTypeKind => 32,
            LLVMTypeKind::LLVMDoubleTypeKind => 64,
            _ => unsafe { LLVMGetIntTypeWidth(self.element().0) },
        }
    }

    pub fn vector(self, width: Width) -> Self {
        let make = if width.scalable { LLVMScalableVectorType } else { LLVMVectorType };
        Self(unsafe { make(self.0, width.lanes) })
    }

    pub fn with_lanes(self, lanes: u32) -> Self {
        self.element().vector(Width { lanes, ..self.width() })
    }

    pub fn with_element(self, element: Self) -> Self {
        if self.is_vector() { element.vector(self.width()) } else { element }
    }

    /// The same shape, with integers of this size.
    pub fn with_bits(self, bits: u32) -> Self {
        self.with_element(Self(unsafe { LLVMIntTypeInContext(LLVMGetTypeContext(self.0), bits) }))
    }

    /// What a lane can hold, if it can hold this.
    pub fn as_scalar(self, pointer_bits: u32) -> Option<Scalar> {
        use LLVMTypeKind::*;
        match self.kind() {
            LLVMIntegerTypeKind if matches!(self.bits(), 1 | 8 | 16 | 32 | 64) => Some(Scalar::Int(self.bits())),
            LLVMHalfTypeKind | LLVMFloatTypeKind | LLVMDoubleTypeKind => Some(Scalar::Float(self.bits())),
            LLVMPointerTypeKind if unsafe { LLVMGetPointerAddressSpace(self.0) } == 0 => {
                Some(Scalar::Pointer(pointer_bits))
            }
            _ => None,
        }
    }

    /// The size of the elements, if they are integers.
    pub fn as_integer_lanes(self) -> Option<u32> {
        (self.element().kind() == LLVMTypeKind::LLVMIntegerTypeKind).then(|| self.bits())
    }

    pub fn is_struct(self) -> bool {
        self.kind() == LLVMTypeKind::LLVMStructTypeKind
    }

    /// Of an integer type. In a vector, only 0 and -1 can be asked for.
    pub fn integer(self, value: i64) -> Value {
        Value(unsafe {
            match value {
                0 => LLVMConstNull(self.0),
                -1 => LLVMConstAllOnes(self.0),
                _ => LLVMConstInt(self.0, value as u64 & (u64::MAX >> (64 - self.bits())), 0),
            }
        })
    }

    pub fn zero(self) -> Value {
        self.integer(0)
    }

    pub fn poison(self) -> Value {
        Value(unsafe { LLVMGetPoison(self.0) })
    }
}

impl Block {
    pub fn instructions(self) -> impl Iterator<Item = Value> {
        ir::instructions(self.0).map(Value)
    }

    pub fn phis(self) -> impl Iterator<Item = Value> {
        self.instructions().take_while(|each| each.is(LLVMOpcode::LLVMPHI))
    }

    pub fn terminator(self) -> Value {
        Value(ir::terminator(self.0))
    }

    pub fn successors(self) -> impl Iterator<Item = Self> {
        ir::successors(self.0).map(Self)
    }

    pub fn as_value(self) -> Value {
        Value(unsafe { LLVMBasicBlockAsValue(self.0) })
    }

    pub fn function(self) -> LLVMValueRef {
        unsafe { LLVMGetBasicBlockParent(self.0) }
    }

    pub fn data_layout(self) -> LLVMTargetDataRef {
        unsafe { LLVMGetModuleDataLayout(LLVMGetGlobalParent(self.function())) }
    }

    pub fn pointer_bits(self) -> u32 {
        unsafe { LLVMPointerSize(self.data_layout()) * 8 }
    }
}
