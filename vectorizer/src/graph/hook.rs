//! The hook through which a client of the editor decides how each instruction is cloned.

use super::code::{self, Type, Value};
use crate::Loop;
use inkwell::builder::Builder;
use inkwell::types::BasicTypeEnum;
use inkwell::values::{AsValueRef, BasicValueEnum, InstructionValue};
use llvm_sys::LLVMOpcode::{LLVMLoad, LLVMPHI};
use llvm_sys::core::{LLVMGetFirstUse, LLVMIsATerminatorInst};
use rustc_hash::FxHashMap;
use std::mem::ManuallyDrop;

type Replacement<'ctx> =
    dyn Fn(&Builder<'ctx>, BasicTypeEnum<'ctx>, &[BasicValueEnum<'ctx>]) -> BasicValueEnum<'ctx> + 'ctx;

/// What becomes of one instruction of the loop, in every scalar and vector copy of the body.
pub enum Cloning<'ctx> {
    /// The editor copies it and widens it.
    Keep,
    /// It is left out. Nothing may use it.
    Drop,
    /// See [`Cloning::replace`].
    Replace(Box<Replacement<'ctx>>),
}

impl<'ctx> Cloning<'ctx> {
    /// The client emits each clone, given its type and the clones of the operands (of a call, the arguments). These are
    /// all scalars, or all vectors of one width.
    ///
    /// The code must give the original's value in each lane and stay in the builder's block. It also runs on lanes that
    /// the source does not run, so it must have no effect and no trap, whatever its operands.
    pub fn replace(
        emit: impl Fn(&Builder<'ctx>, BasicTypeEnum<'ctx>, &[BasicValueEnum<'ctx>]) -> BasicValueEnum<'ctx> + 'ctx,
    ) -> Self {
        Self::Replace(Box::new(emit))
    }
}

type Emit<'a> = dyn Fn(&code::Builder, Type, &[Value]) -> Value + 'a;

/// A hook's answers for one loop. The default keeps everything.
#[derive(Default)]
pub struct Decisions<'a> {
    pub dropped: Vec<Value>,
    replaced: FxHashMap<Value, Box<Emit<'a>>>,
}

impl<'ctx> Decisions<'ctx> {
    pub fn ask(site: &Loop, mut hook: impl FnMut(InstructionValue<'ctx>) -> Cloning<'ctx>) -> Result<Self, String> {
        let mut decisions = Self::default();
        for original in site.instructions().map(Value) {
            let (branches, is_used) =
                unsafe { (!LLVMIsATerminatorInst(original.0).is_null(), !LLVMGetFirstUse(original.0).is_null()) };
            let computes = is_used && !branches && !original.is(LLVMPHI) && !original.is(LLVMLoad);
            match hook(unsafe { InstructionValue::new(original.0) }) {
                Cloning::Keep => {}
                Cloning::Drop if branches || is_used => return Err("the hook drops a branch or a used value".into()),
                Cloning::Drop => decisions.dropped.push(original),
                Cloning::Replace(_) if !computes => {
                    return Err("the hook replaces a phi, a load or an instruction with no used value".into());
                }
                Cloning::Replace(emit) => drop(decisions.replaced.insert(original, for_own_builder(emit))),
            }
        }
        Ok(decisions)
    }

    pub fn replaces(&self, original: Value) -> bool {
        self.replaced.contains_key(&original)
    }

    /// The client's clone of an instruction that it replaces.
    pub fn emit(&self, original: Value, ir: &code::Builder, ty: Type, operands: &[Value]) -> Value {
        let clone = self.replaced[&original](ir, ty, operands);
        assert_eq!(clone.ty(), ty, "a replacement must have the type that it was given");
        clone
    }
}

fn for_own_builder<'ctx>(emit: Box<Replacement<'ctx>>) -> Box<Emit<'ctx>> {
    Box::new(move |ir, ty, operands| unsafe {
        let builder = ManuallyDrop::new(Builder::new(ir.raw));
        // inkwell builds nothing until it has positioned the builder itself.
        builder.position_at_end(builder.get_insert_block().expect("the editor is in a block"));
        let operands: Vec<_> = operands.iter().map(|operand| BasicValueEnum::new(operand.0)).collect();
        Value(emit(&builder, BasicTypeEnum::new(ty.0), &operands).as_value_ref())
    })
}
