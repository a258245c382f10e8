//! Writes a loop or a whole nest as it stands. That suits one whose count is not known when it starts.
//!
//! The arithmetic that leads to its inputs comes with it, so that `p` and `p + n` stay related, and so do the tests on
//! those same values that the function makes before it enters the loop.

use super::copier::{Copier, Parameters, can_be_parameter, named_inputs, needs};
use crate::Refusal;
use crate::analysis::{LoopAnalysis, is_annotation};
use crate::refusal::require;
use itertools::Itertools;
use llvm::ir::Opcode::*;
use llvm::ir::{Block, Builder, Value};

/// The most instructions from before the loop that are copied.
const MOST_PRELUDE: usize = 48;

/// What the kernel computes before its loop, and what it is given for that.
#[derive(Clone, Default)]
pub struct Prelude<'m> {
    /// Operands come first.
    pub instructions: Vec<Value<'m>>,
    pub inputs: Vec<Value<'m>>,
}

/// Whether an instruction has no effect and no trap, whatever its operands.
fn is_pure(value: Value) -> bool {
    let is_arithmetic = matches!(
        value.opcode(),
        Some(LLVMAdd | LLVMSub | LLVMMul | LLVMShl | LLVMLShr | LLVMAShr | LLVMAnd | LLVMOr | LLVMXor)
            | Some(LLVMZExt | LLVMSExt | LLVMTrunc | LLVMPtrToInt | LLVMICmp | LLVMGetElementPtr)
    ) || ["llvm.smin", "llvm.smax", "llvm.umin", "llvm.umax"].iter().any(|name| value.calls(name));
    is_arithmetic && value.is_instruction() && needs(value).all(can_be_parameter)
}

/// For a constant address within a global, that global and the offset in bytes.
fn within_global(value: Value) -> Option<(Value, Value)> {
    let is_offset = value.is(LLVMGetElementPtr) && value.is_constant() && value.operand_count() == 2;
    let counts_bytes = is_offset && value.indexed_type().integer_bits() == Some(8);
    let (global, offset) = counts_bytes.then(|| (value.operand(0), value.operand(1)))?;
    (global.as_global().is_some() && offset.integer().is_some()).then_some((global, offset))
}

impl<'m> Prelude<'m> {
    pub fn add(&mut self, value: Value<'m>, depth: u32) {
        if self.instructions.contains(&value) || self.inputs.contains(&value) {
            return;
        }
        if is_pure(value) && depth > 0 && self.instructions.len() < MOST_PRELUDE {
            needs(value).for_each(|operand| self.add(operand, depth - 1));
            self.instructions.push(value);
        } else {
            self.inputs.push(value);
        }
    }

    /// Adds a condition if it needs no further input.
    fn try_add(&mut self, condition: Value<'m>) -> bool {
        let mut longer = self.clone();
        longer.add(condition, 4);
        let fits = condition.is_instruction() && longer.inputs.len() == self.inputs.len();
        if fits {
            *self = longer;
        }
        fits
    }
}

/// Each condition whose value is known when the loop is entered, with that value.
fn guards<'m>(analysis: &LoopAnalysis<'m>) -> Vec<(Value<'m>, bool)> {
    let preheader = analysis.region.preheader;
    let guard = |block: Block<'m>| {
        let leads_here =
            |next: Block<'m>| next.predecessors().count() == 1 && analysis.facts.dominates(next, preheader);
        Some((block.terminator().condition()?, block.successors().position(leads_here)? == 0))
    };
    let mut pending = preheader.function().blocks().filter_map(guard).collect_vec();
    let mut guards = Vec::new();
    while let Some((condition, holds)) = pending.pop() {
        match condition.is(if holds { LLVMAnd } else { LLVMOr }) {
            true => pending.extend(condition.operands().map(|part| (part, holds))),
            false => guards.push((condition, holds)),
        }
    }
    guards
}

/// The kernel's IR. Its parameters are the loop's inputs, a place for each value that is used after the loop, and one
/// for the number of the exit that was taken, from 1, or 0 if the loop was not entered.
pub fn write<'m>(analysis: &LoopAnalysis<'m>) -> Result<(String, Parameters<'m>), Refusal> {
    let region = &analysis.region;
    let module = &region.header().function().empty_module("kernel");
    let context = module.context();
    let body = region.instructions().filter(|&each| !is_annotation(each)).collect_vec();
    let mut prelude = Prelude::default();
    body.iter()
        .flat_map(|&each| needs(each))
        .filter(|&used| !region.defines(used))
        .for_each(|used| prelude.add(used, 6));
    let guards = guards(analysis).into_iter().filter(|&(condition, _)| prelude.try_add(condition)).collect_vec();
    // Addresses within one global stay related.
    let addresses = prelude.inputs.iter().filter_map(|&it| Some((it, within_global(it)?))).collect_vec();
    let inputs = prelude.inputs.iter().map(|&it| within_global(it).map_or(it, |(global, _)| global));
    prelude.inputs = inputs.unique().collect();
    let exits = region.exits.iter().copied().unique().collect_vec();
    let leaving = |&(from, to): &(Block<'_>, Block<'_>)| -> Vec<_> {
        let defined = |value: &Value| body.contains(value);
        body.iter()
            .copied()
            .filter(|&it| to.phis().map(|phi| phi.incoming_from(from)).filter(defined).contains(&it))
            .collect()
    };
    let outputs = exits.iter().flat_map(leaving).unique().collect_vec();
    require(prelude.inputs.iter().chain(&outputs).all(|&each| can_be_parameter(each)), Refusal::UnusualType)?;
    require(!analysis.accesses.is_empty(), Refusal::OnlyInductions)?;

    let types = prelude.inputs.iter().map(|input| input.ty()).chain((0..=outputs.len()).map(|_| context.pointer()));
    let mut copier = Copier::for_loop(analysis, module, context.void().function_of(&types.collect_vec()));
    prelude.inputs.iter().enumerate().for_each(|(number, &input)| _ = copier.input(&analysis.facts, number, input));
    let places = (0..=outputs.len()).map(|number| copier.output(number)).collect_vec();

    let function = copier.function;
    let (entry, end) = (function.append_block(""), function.append_block(""));
    copier.blocks = region.blocks.iter().map(|&block| (block, function.append_block(""))).collect();
    let ir = &Builder::at_end(end);
    let taken = ir.phi(context.int(32));
    ir.store(taken, places[outputs.len()]);
    ir.return_nothing();
    ir.move_to(entry);
    for (address, (global, offset)) in addresses {
        copier.copies.insert(address, ir.offset(copier.own(global), offset, 1));
    }
    prelude.instructions.iter().for_each(|&instruction| copier.copy(ir, instruction));
    for (condition, holds) in guards {
        let next = copier.blocks[&region.header()].insert_before("");
        taken.add_incoming(taken.ty().zero(), ir.block());
        ir.branch(copier.own(condition), if holds { next } else { end }, if holds { end } else { next });
        ir.move_to(next);
    }
    let preheader = ir.block();
    ir.jump(copier.blocks[&region.header()]);
    for &instruction in &body {
        ir.move_to(copier.block_of(instruction));
        copier.copy(ir, instruction);
    }
    prelude.instructions.iter().chain(&body).for_each(|&instruction| copier.connect(instruction, preheader));

    for (exit @ &(from, to), number) in exits.iter().zip(1..) {
        let (block, branch) = (function.append_block(""), copier.own(from.terminator()));
        let edges = branch.operands().positions(|operand| operand == to.as_value()).collect_vec();
        edges.into_iter().for_each(|index| branch.set_operand(index as u32, block.as_value()));
        ir.move_to(block);
        for value in leaving(exit) {
            ir.store(copier.own(value), places[outputs.iter().position(|&it| it == value).expect("it is an output")]);
        }
        taken.add_incoming(taken.ty().integer(number), block);
        ir.jump(end);
    }
    let groups = analysis.accesses.iter().map(|access| vec![access.instruction]).collect_vec();
    copier.state_overlaps(&groups, |one, other| analysis.may_alias(one, other));
    Ok((module.to_string(), named_inputs(&prelude.inputs)))
}
