//! Emits instructions. None carries a flag that could make a masked-off lane poison, unless its name says so.

use super::{Block, Type, Value};
use crate::graph::nodes::Scalar;
use crate::ir;
use llvm_sys::core::*;
use llvm_sys::debuginfo::LLVMInstructionGetDebugLoc;
use llvm_sys::prelude::*;
use llvm_sys::{
    LLVMAttributeFunctionIndex, LLVMFastMathFlags, LLVMInlineAsmDialect, LLVMIntPredicate, LLVMOpcode,
    LLVMRealPredicate,
};
use std::ffi::{CStr, c_char};

pub(super) const UNNAMED: *const c_char = c"".as_ptr();

pub struct Builder {
    pub raw: LLVMBuilderRef,
    context: LLVMContextRef,
    /// New blocks are laid out before this one.
    anchor: Block,
}

impl Builder {
    /// The code takes its source location from the end of `anchor`.
    pub fn before(anchor: Block) -> Self {
        let context = ir::context(anchor.function());
        unsafe {
            let raw = LLVMCreateBuilderInContext(context);
            LLVMSetCurrentDebugLocation2(raw, LLVMInstructionGetDebugLoc(anchor.terminator().0));
            Self { raw, context, anchor }
        }
    }

    pub fn new_block(&self, name: &CStr) -> Block {
        Block(unsafe { LLVMInsertBasicBlockInContext(self.context, self.anchor.0, name.as_ptr()) })
    }

    pub fn block(&self) -> Block {
        Block(unsafe { LLVMGetInsertBlock(self.raw) })
    }

    pub fn move_to(&self, block: Block) {
        unsafe { LLVMPositionBuilderAtEnd(self.raw, block.0) }
    }

    pub fn ty(&self, scalar: Scalar) -> Type {
        Type(unsafe {
            match scalar {
                Scalar::Int(bits) => LLVMIntTypeInContext(self.context, bits),
                Scalar::Float(16) => LLVMHalfTypeInContext(self.context),
                Scalar::Float(32) => LLVMFloatTypeInContext(self.context),
                Scalar::Float(_) => LLVMDoubleTypeInContext(self.context),
                Scalar::Pointer(_) => LLVMPointerTypeInContext(self.context, 0),
            }
        })
    }

    pub fn void(&self) -> Type {
        Type(unsafe { LLVMVoidTypeInContext(self.context) })
    }

    pub fn tuple(&self, member: Type, count: u32) -> Type {
        let mut members = vec![member.0; count as usize];
        Type(unsafe { LLVMStructTypeInContext(self.context, members.as_mut_ptr(), count, 0) })
    }

    pub fn int(&self, bits: u32, value: impl Into<i64>) -> Value {
        self.ty(Scalar::Int(bits)).integer(value.into())
    }

    pub fn float(&self, ty: Type, value: f64) -> Value {
        Value(unsafe { LLVMConstReal(ty.0, value) })
    }

    /// An integer constant of the type of `like`, in every lane if that is a vector.
    pub fn like(&self, like: Value, value: impl Into<i64>) -> Value {
        let (ty, scalar) = (like.ty(), like.ty().element().integer(value.into()));
        if ty.is_vector() { self.splat(scalar, ty.width()) } else { scalar }
    }

    pub fn binary(&self, opcode: LLVMOpcode, left: Value, right: Value) -> Value {
        Value(unsafe { LLVMBuildBinOp(self.raw, opcode, left.0, right.0, UNNAMED) })
    }

    pub fn add(&self, left: Value, right: Value) -> Value {
        self.binary(LLVMOpcode::LLVMAdd, left, right)
    }

    pub fn add_without_wrap(&self, left: Value, right: Value) -> Value {
        Value(unsafe { LLVMBuildNUWAdd(self.raw, left.0, right.0, UNNAMED) })
    }

    pub fn sub(&self, left: Value, right: Value) -> Value {
        self.binary(LLVMOpcode::LLVMSub, left, right)
    }

    pub fn mul(&self, left: Value, right: Value) -> Value {
        self.binary(LLVMOpcode::LLVMMul, left, right)
    }

    pub fn min(&self, left: Value, right: Value) -> Value {
        self.call("umin", left.ty(), &[left, right])
    }

    /// `left - right`, or zero if that is negative.
    pub fn excess(&self, left: Value, right: Value) -> Value {
        if right == right.ty().zero() { left } else { self.call("usub.sat", left.ty(), &[left, right]) }
    }

    pub fn not(&self, value: Value) -> Value {
        self.binary(LLVMOpcode::LLVMXor, value, value.ty().integer(-1))
    }

    pub fn negate_float(&self, value: Value) -> Value {
        Value(unsafe { LLVMBuildFNeg(self.raw, value.0, UNNAMED) })
    }

    pub fn freeze(&self, value: Value) -> Value {
        Value(unsafe { LLVMBuildFreeze(self.raw, value.0, UNNAMED) })
    }

    pub fn cast(&self, opcode: LLVMOpcode, value: Value, to: Type) -> Value {
        Value(unsafe { LLVMBuildCast(self.raw, opcode, value.0, to.0, UNNAMED) })
    }

    /// Extends or truncates integers.
    pub fn resize(&self, value: Value, bits: u32, signed: bool) -> Value {
        Value(unsafe { LLVMBuildIntCast2(self.raw, value.0, value.ty().with_bits(bits).0, signed.into(), UNNAMED) })
    }

    pub fn compare(&self, predicate: LLVMIntPredicate, left: Value, right: Value) -> Value {
        Value(unsafe { LLVMBuildICmp(self.raw, predicate, left.0, right.0, UNNAMED) })
    }

    pub fn below(&self, left: Value, right: Value) -> Value {
        self.compare(LLVMIntPredicate::LLVMIntULT, left, right)
    }

    pub fn at_most(&self, left: Value, right: Value) -> Value {
        self.compare(LLVMIntPredicate::LLVMIntULE, left, right)
    }

    pub fn compare_floats(&self, predicate: LLVMRealPredicate, left: Value, right: Value) -> Value {
        Value(unsafe { LLVMBuildFCmp(self.raw, predicate, left.0, right.0, UNNAMED) })
    }

    pub fn select(&self, condition: Value, then: Value, otherwise: Value) -> Value {
        if condition.is_all_ones() {
            return then;
        }
        Value(unsafe { LLVMBuildSelect(self.raw, condition.0, then.0, otherwise.0, UNNAMED) })
    }

    /// `first && second`: where `first` is false, `second` may be poison.
    pub fn both(&self, first: Value, second: Value) -> Value {
        if second.is_all_ones() { first } else { self.select(first, second, first.ty().zero()) }
    }

    /// Puts fast-math flags on an instruction that has just been made.
    pub fn flagged(&self, flags: LLVMFastMathFlags, value: Value) -> Value {
        if value.opcode().is_some() && ir::fast_math_flags(value.0).is_some() {
            unsafe { LLVMSetFastMathFlags(value.0, flags) };
        }
        value
    }

    /// Calls an intrinsic, named without `llvm.` and without type suffixes.
    pub fn call(&self, name: &str, result: Type, arguments: &[Value]) -> Value {
        let arguments: Vec<_> = arguments.iter().map(|argument| argument.0).collect();
        let call = unsafe { llvm::analysis::call_intrinsic(self.raw, &format!("llvm.{name}"), result.0, &arguments) };
        assert!(!call.is_null(), "LLVM has no intrinsic llvm.{name}");
        Value(call)
    }

    /// The same 128-bit Arm vector, of which the optimiser knows nothing. It costs no instruction.
    pub fn opaque(&self, vector: Value) -> Value {
        let (mut ty, mut argument, constraints) = (vector.ty().0, vector.0, "=w,0");
        unsafe {
            let signature = LLVMFunctionType(ty, &mut ty, 1, 0);
            let dialect = LLVMInlineAsmDialect::LLVMInlineAsmDialectATT;
            let (text, size) = (constraints.as_ptr().cast(), constraints.len());
            let assembly = LLVMGetInlineAsm(signature, UNNAMED, 0, text, size, 0, 0, dialect, 0);
            let call = Value(LLVMBuildCall2(self.raw, signature, assembly, &mut argument, 1, UNNAMED));
            // With these it can leave a loop.
            for name in ["memory", "nounwind", "willreturn"] {
                self.attribute(call, LLVMAttributeFunctionIndex, name, 0);
            }
            call
        }
    }

    fn attribute(&self, call: Value, index: u32, name: &str, value: u64) {
        unsafe {
            let kind = LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len());
            LLVMAddCallSiteAttribute(call.0, index, LLVMCreateEnumAttribute(self.context, kind, value));
        }
    }

    /// Says how the pointer that a masked access takes at `position` is aligned.
    pub fn aligned(&self, call: Value, position: u32, alignment: u32) -> Value {
        self.attribute(call, position + 1, "align", alignment.into());
        call
    }

    pub fn member(&self, tuple: Value, index: u32) -> Value {
        Value(unsafe { LLVMBuildExtractValue(self.raw, tuple.0, index, UNNAMED) })
    }

    /// `pointer + index * scale` bytes.
    pub fn offset(&self, pointer: Value, mut index: Value, scale: u64) -> Value {
        let byte = self.ty(Scalar::Int(8));
        unsafe {
            let unit = if scale == 1 { byte.0 } else { LLVMArrayType2(byte.0, scale) };
            Value(LLVMBuildGEP2(self.raw, unit, pointer.0, &mut index.0, 1, UNNAMED))
        }
    }

    /// `start + step * index`, for an integer or a pointer.
    pub fn advance(&self, start: Value, step: Value, index: Value) -> Value {
        let distance = self.mul(self.resize(index, step.ty().bits(), false), step);
        if start.ty() == step.ty() { self.add(start, distance) } else { self.offset(start, distance, 1) }
    }

    pub fn load(&self, ty: Type, pointer: Value, alignment: u32) -> Value {
        unsafe {
            let load = LLVMBuildLoad2(self.raw, ty.0, pointer.0, UNNAMED);
            LLVMSetAlignment(load, alignment);
            Value(load)
        }
    }

    pub fn store(&self, value: Value, pointer: Value, alignment: u32) {
        unsafe { LLVMSetAlignment(LLVMBuildStore(self.raw, value.0, pointer.0), alignment) }
    }

    pub fn phi(&self, ty: Type) -> Value {
        Value(unsafe { LLVMBuildPhi(self.raw, ty.0, UNNAMED) })
    }

    pub fn jump(&self, to: Block) {
        unsafe { LLVMBuildBr(self.raw, to.0) };
    }

    pub fn branch(&self, condition: Value, then: Block, otherwise: Block) -> Value {
        Value(unsafe { LLVMBuildCondBr(self.raw, condition.0, then.0, otherwise.0) })
    }

    /// Has the code generator lay out a branch's first successor straight after it.
    pub fn favor_first(&self, branch: Value) {
        let name = "branch_weights";
        unsafe {
            let mut entries = [
                LLVMMDStringInContext2(self.context, name.as_ptr().cast(), name.len()),
                LLVMValueAsMetadata(self.int(32, 15).0),
                LLVMValueAsMetadata(self.int(32, 1).0),
            ];
            let node = LLVMMDNodeInContext2(self.context, entries.as_mut_ptr(), entries.len());
            LLVMSetMetadata(branch.0, ir::metadata_kind(branch.0, "prof"), LLVMMetadataAsValue(self.context, node));
        }
    }

    /// A copy of an instruction, with each operand passed through `replace`.
    pub fn copy(&self, original: Value, replace: impl Fn(Value) -> Value) -> Value {
        unsafe {
            let copy = LLVMInstructionClone(original.0);
            for (index, operand) in original.operands().enumerate() {
                LLVMSetOperand(copy, index as u32, replace(operand).0);
            }
            LLVMInsertIntoBuilder(self.raw, copy);
            Value(copy)
        }
    }

    /// Removes a block's terminator, and goes on from there.
    pub fn reopen(&self, block: Block) {
        block.terminator().erase();
        self.move_to(block);
    }
}

impl Drop for Builder {
    fn drop(&mut self) {
        unsafe { LLVMDisposeBuilder(self.raw) }
    }
}
