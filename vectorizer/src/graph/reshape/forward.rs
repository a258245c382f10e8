//! Turns `a[i] += a[i - 1]` into a loop that carries its total in a register, which the graph reads as a running total.

use crate::Loop;
use crate::analysis::{Access, LoopAnalysis};
use crate::graph::read::only_computes;
use llvm::analysis::Scev;
use llvm::ir::Opcode::{LLVMLoad, LLVMStore};
use llvm::ir::{Builder, Value};

/// Replaces each load of what the iteration before has stored. No vector could make such a load.
pub fn forward_stores(site: &Loop) {
    while site.analyze().ok().and_then(|analysis| forward_one(&analysis)).is_some() {
        site.analyses.invalidate(site.function);
    }
}

fn forward_one(analysis: &LoopAnalysis) -> Option<()> {
    let region = &analysis.region;
    // The first load moves before the loop, so nothing may keep the loop from reaching it.
    let is_plain =
        region.only_exit().is_some() && analysis.inner.is_empty() && region.instructions().all(only_computes);
    let loads = analysis.accesses.iter().filter(|access| is_plain && access.instruction.is(LLVMLoad));
    let (load, store, start) = loads.into_iter().find_map(|load| {
        Some((load.instruction, store_before(analysis, load)?, first_address(analysis, load.instruction)?))
    })?;
    let address = analysis.facts.expand(start);
    let first =
        Builder::before(region.preheader.terminator()).load(load.ty(), address).with_alignment(load.alignment());
    let carried = Builder::before(region.header().instructions().next()?).phi(load.ty());
    carried.add_incoming(first, region.preheader);
    carried.add_incoming(store.operand(0), region.latch());
    load.replace_uses_with(carried);
    load.erase();
    Some(())
}

/// The only store that can reach a load's memory, if it writes just what the next iteration loads.
fn store_before<'m>(analysis: &LoopAnalysis<'m>, load: &Access<'m>) -> Option<Value<'m>> {
    let stores = analysis.accesses.iter().filter(|other| other.instruction.is(LLVMStore));
    let mut reaching = stores.filter(|store| analysis.may_alias(store.instruction, load.instruction));
    let (Some(store), None) = (reaching.next(), reaching.next()) else { return None };
    let is_certain =
        |access: &Access<'m>| !access.assumed && access.instruction.block().is_some_and(|it| analysis.always_runs(it));
    let (from, to) = (load.place?, store.place?);
    let step = analysis.walks[from.walk].step.filter(|step| step.unsigned_abs() >= load.bytes.max(1))?;
    let is_next = from.walk == to.walk && to.offset - from.offset == step;
    let is_whole = store.instruction.operand(0).ty() == load.instruction.ty();
    (is_next && is_whole && is_certain(load) && is_certain(store)).then_some(store.instruction)
}

fn first_address<'m>(analysis: &LoopAnalysis<'m>, load: Value<'m>) -> Option<Scev> {
    Some(analysis.movement(load.operand(0))?.start).filter(|&start| analysis.facts.can_expand(start))
}
