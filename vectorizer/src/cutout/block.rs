//! Writes a fixed block as it stands, with the arithmetic that leads to its inputs and with its local arrays.

use super::copier::{Copier, can_be_parameter, needs};
use super::verbatim::Prelude;
use crate::Refusal;
use crate::analysis::{SCOPE_DECLARATION, is_annotation};
use crate::graph::block::FixedBlock;
use crate::refusal::require;
use crate::tables::as_table;
use itertools::Itertools;
use llvm::ir::Opcode::{LLVMAlloca, LLVMGetElementPtr, LLVMPHI};
use llvm::ir::{Builder, Value};
use rustc_hash::FxHashSet;

/// A pointer that an address is likely to come from. It only sorts accesses into groups.
fn origin(mut address: Value) -> Value {
    let mut seen = FxHashSet::default();
    while address.is_instruction() && (address.is(LLVMGetElementPtr) || address.is(LLVMPHI)) && seen.insert(address) {
        address = address.operands().find(|operand| !seen.contains(operand)).unwrap_or(address);
    }
    address
}

/// The kernel's IR. Its parameters are the block's inputs, and a place for each value that is used after it.
pub fn write(block: &FixedBlock) -> Result<String, Refusal> {
    let (from, outputs) = (block.code.function, block.results());
    let module = &from.empty_module("kernel");
    let context = module.context();
    let blocks = from.blocks().filter(|each| block.blocks.contains(each)).collect_vec();
    let body = block.with_branches().filter(|&each| !is_annotation(each)).collect_vec();
    let (defined, mut prelude) = (body.iter().copied().collect::<FxHashSet<_>>(), Prelude::default());
    body.iter()
        .flat_map(|&each| needs(each))
        .filter(|used| !defined.contains(used))
        .for_each(|used| prelude.add(used, 6));
    let is_local =
        |input: &Value| input.is(LLVMAlloca) && input.operand(0).is_constant() && block.owns(*input, &prelude.inputs);
    let (locals, inputs): (Vec<_>, Vec<_>) = prelude.inputs.iter().copied().partition(is_local);
    // A plan takes the contents of a table for constants.
    let (tables, inputs): (Vec<_>, Vec<_>) = inputs.into_iter().partition(|&input| as_table(input).is_some());
    require(inputs.iter().chain(&outputs).all(|&each| can_be_parameter(each)), Refusal::UnusualType)?;

    let types = inputs.iter().map(|input| input.ty()).chain(outputs.iter().map(|_| context.pointer()));
    let mut copier = Copier::new(from, module, context.void().function_of(&types.collect_vec()));
    inputs.iter().enumerate().for_each(|(number, &input)| copier.any_input(number, input, None));
    copier.copy_tables(&tables);
    let places = (0..outputs.len()).map(|number| copier.output(number)).collect_vec();
    let entry = copier.function.append_block("");
    copier.blocks = blocks.iter().map(|&each| (each, copier.function.append_block(""))).collect();
    let (ir, before) = (&Builder::at_end(entry), [locals, prelude.instructions].concat());
    before.iter().for_each(|&instruction| copier.copy(ir, instruction));
    ir.jump(copier.blocks[&block.first]);
    for &instruction in &body {
        ir.move_to(copier.block_of(instruction));
        copier.copy(ir, instruction);
    }
    before.iter().chain(&body).for_each(|&instruction| copier.connect(instruction, entry));
    ir.move_to(copier.blocks[&block.last]);
    outputs.iter().zip(places).for_each(|(&output, place)| _ = ir.store(copier.own(output), place));
    ir.return_nothing();

    let accesses = body.iter().filter_map(|&each| Some((origin(each.access()?.0), each))).collect_vec();
    let group = |origin| accesses.iter().filter(|(own, _)| *own == origin).map(|&(_, access)| access).collect();
    let groups = accesses.iter().map(|&(origin, _)| origin).unique().map(group).collect_vec();
    let trusts_scopes = blocks.len() == 1 || !block.instructions().any(|each| each.calls(SCOPE_DECLARATION));
    copier.state_overlaps(&groups, |one, other| block.code.analyses.may_alias(one, other, trusts_scopes));
    Ok(module.to_string())
}
