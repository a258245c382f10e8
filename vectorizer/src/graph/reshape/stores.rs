//! Gives each arm of `if (c) p[i] = x; else q[i] = y;` its store back. LLVM makes one store of the two, through an
//! address that follows no walk.

use crate::Loop;
use crate::analysis::LoopAnalysis;
use crate::graph::read::only_computes;
use itertools::Itertools;
use llvm::ir::Opcode::{LLVMGetElementPtr, LLVMPHI, LLVMSelect, LLVMStore};
use llvm::ir::{Builder, Value};

/// More stores than this, each with a mask, cost more than one for each lane does.
const MOST_ARMS: usize = 4;

pub fn part_stores(site: &Loop) {
    while site.analyze().ok().and_then(|analysis| part_one(&analysis)).is_some() {
        site.analyses.invalidate(site.function);
    }
}

/// The pointers between which an instruction chooses, if each is at hand anywhere after the loop's header.
fn arms<'m>(analysis: &LoopAnalysis<'m>, choice: Value<'m>) -> Option<Vec<Value<'m>>> {
    let region = &analysis.region;
    let is_in_header = |value: Value<'m>| value.block() == Some(region.header());
    let arms = match choice.opcode().filter(|_| region.defines(choice))? {
        LLVMPHI if !is_in_header(choice) => choice.operands().unique().collect_vec(),
        LLVMSelect if analysis.facts.expression(choice).is_some_and(|it| !analysis.facts.is_invariant(it)) => {
            choice.operands().skip(1).collect()
        }
        _ => return None,
    };
    let is_at_hand = |value| !region.defines(value) || (is_in_header(value) && analysis.movement(value).is_some());
    let can_be_made = |arm: Value<'m>| arm.is(LLVMGetElementPtr) && arm.operands().all(is_at_hand);
    (arms.len() <= MOST_ARMS && arms.iter().all(|&arm| is_at_hand(arm) || can_be_made(arm))).then_some(arms)
}

/// Whether a choice has fallen on one of its arms.
fn falls_on<'m>(choice: Value<'m>, arm: Value<'m>) -> Value<'m> {
    let ir = Builder::before(choice);
    if choice.is(LLVMSelect) {
        return ir.freeze(choice.operand(0));
    }
    let taken = ir.phi(ir.context().int(1));
    choice.incoming().for_each(|(value, from)| taken.add_incoming(taken.ty().integer((value == arm).into()), from));
    taken
}

/// A store to part, with the choice in its address and the arms of that.
pub fn store_to_part<'m>(analysis: &LoopAnalysis<'m>) -> Option<(Value<'m>, Value<'m>, Vec<Value<'m>>)> {
    let region = &analysis.region;
    let is_plain = analysis.inner.is_empty() && region.instructions().all(only_computes);
    region.instructions().filter(|it| is_plain && it.is(LLVMStore)).find_map(|store| {
        let address = store.operand(1);
        let choice = if address.is(LLVMGetElementPtr) { address.operand(0) } else { address };
        let walks = |index| !region.defines(index) || analysis.movement(index).is_some();
        let arms = arms(analysis, choice).filter(|_| choice == address || address.operands().skip(1).all(walks))?;
        Some((store, choice, arms))
    })
}

fn part_one(analysis: &LoopAnalysis) -> Option<()> {
    let (store, choice, arms) = store_to_part(analysis)?;
    let (address, before) = (store.operand(1), store.block()?);
    let after = before.split_before(store);
    before.terminator().erase();
    let ir = Builder::at_end(before);
    ir.set_location(store.debug_location());
    for (position, &arm) in arms.iter().enumerate() {
        let otherwise = (position + 1 < arms.len()).then(|| {
            let [then, otherwise] = ["arm", "arms"].map(|name| after.insert_before(name));
            ir.branch(falls_on(choice, arm), then, otherwise);
            ir.move_to(then);
            otherwise
        });
        let base = if analysis.region.defines(arm) && !arm.is(LLVMPHI) { ir.copy(arm, |it| it) } else { arm };
        let own = if choice == address { base } else { ir.copy(address, |it| if it == choice { base } else { it }) };
        ir.copy(store, |it| it).set_operand(1, own);
        ir.jump(after);
        otherwise.inspect(|&otherwise| ir.move_to(otherwise));
    }
    store.erase();
    Some(())
}
