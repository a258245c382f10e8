//! The functions that a loop calls, which have to come with it.

use crate::Refusal;
use crate::analysis::is_annotation;
use crate::refusal::{MOST_INSTRUCTIONS, require};
use crate::tables::{as_table, is_literal};
use llvm::ir::Opcode::*;
use llvm::ir::{Function, Value};

/// Whether an instruction calls something other than an operation that every module has.
pub fn is_real_call(instruction: Value) -> bool {
    (instruction.is(LLVMCall) || instruction.is(LLVMInvoke))
        && (!instruction.calls("llvm.") || instruction.calls("llvm.mem"))
}

/// The functions that some instructions call, directly or not. Each must need nothing of its module but tables.
pub fn reached<'m>(instructions: impl Iterator<Item = Value<'m>>) -> Result<Vec<Function<'m>>, Refusal> {
    let (mut callees, mut size) = (Vec::new(), 0);
    let mut calls: Vec<_> = instructions.filter(|&each| is_real_call(each)).collect();
    while let Some(call) = calls.pop() {
        let callee = call.callee().and_then(Value::as_function).ok_or(Refusal::IndirectCall)?;
        if !callees.contains(&callee) {
            let body: Vec<_> = callee.instructions().filter(|&each| !is_annotation(each)).collect();
            size += body.len();
            let can_move = call.is(LLVMCall) && callee.is_defined() && body.iter().copied().all(is_self_contained);
            require(can_move && size <= MOST_INSTRUCTIONS, Refusal::Call(callee.name()))?;
            calls.extend(body.into_iter().filter(|&each| is_real_call(each)));
            callees.push(callee);
        }
    }
    Ok(callees)
}

/// Those that any of a function's calls could take along.
#[cfg(feature = "client")]
pub fn movable_callees(caller: Function) -> impl Iterator<Item = Function> {
    caller.instructions().flat_map(|instruction| reached(std::iter::once(instruction)).unwrap_or_default())
}

fn is_self_contained(instruction: Value) -> bool {
    let is_own = |input: Value| !input.is_constant() || is_literal(input) || as_table(input).is_some();
    !matches!(instruction.opcode(), Some(LLVMInvoke | LLVMCallBr | LLVMIndirectBr)) && instruction.inputs().all(is_own)
}
