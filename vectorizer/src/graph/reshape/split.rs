//! Gives one of a nest's inner loops an outer loop of its own, which runs before the rest of the nest. That outer loop
//! can then be widened, though another inner loop would forbid it.

use crate::analysis::{LoopAnalysis, Region};
use crate::graph::code::Builder;
use crate::graph::editor::clone::clone_body;
use crate::graph::hook::Decisions;
use crate::graph::read::only_computes;
use crate::refusal::require;
use crate::{Hints, Loop, Refusal};
use itertools::Itertools;
use llvm::ir::Opcode::LLVMStore;
use llvm::ir::{Block, Value};
use rustc_hash::FxHashSet;

/// What one of the two nests keeps.
struct Half<'a, 'm> {
    needed: FxHashSet<Value<'m>>,
    dropped_loops: Vec<&'a Region<'m>>,
}

/// `nest` is left with only the inner loop of this number, from 1. After an error it is as it was.
pub fn split_nest(nest: &Loop, number: u32) -> Result<(), Refusal> {
    let analysis = nest.analyze()?;
    let (first, second) = halves(&analysis, number as usize - 1).ok_or(Refusal::CannotSplit)?;
    let (region, exit) = (&analysis.region, analysis.region.only_exit().ok_or(Refusal::EarlyExit)?);
    require(exit.phis().next().is_none(), Refusal::CannotSplit)?;

    let after = exit.split_before(exit.instructions().next().expect("a block has a terminator"));
    let ir = &Builder::before(after, Hints::on(region.latch().terminator()));
    ir.reopen(exit);
    let header = ir.new_block("rest");
    ir.jump(header);
    ir.move_to(header);
    let clones = clone_body(ir, region, &Decisions::default(), false, &|phi| ir.phi(phi.ty()));
    ir.copy(region.latch().terminator(), |it| if it == exit.as_value() { after.as_value() } else { clones.of(it) });
    for phi in region.header().phis() {
        clones.of(phi).add_incoming(phi.incoming_from(region.preheader), exit);
        clones.of(phi).add_incoming(clones.of(phi.incoming_from(region.latch())), ir.block());
    }
    second.cut_down(region, |value| clones.of(value), |block| clones.block(block));
    first.cut_down(region, |same| same, |same| same);

    drop(analysis);
    nest.analyses.invalidate(nest.function);
    nest.canonicalize();
    Ok(())
}

/// `None` unless each half leaves alone all that the other needs.
fn halves<'a, 'm>(analysis: &'a LoopAnalysis<'m>, index: usize) -> Option<(Half<'a, 'm>, Half<'a, 'm>)> {
    let (region, own) = (&analysis.region, &analysis.inner.get(index)?.region);
    let is_open = |it: &LoopAnalysis| Hints::on(it.region.latch().terminator()).number("isvectorized").is_none();
    let is_counted = |it: &LoopAnalysis| it.region.only_exit().is_some() && it.facts.trip_facts().counted;
    let is_plain = analysis.inner.iter().all(|it| it.inner.is_empty() && is_counted(it) && is_open(it))
        && is_counted(analysis)
        && analysis.is_structured()
        && region.instructions().all(only_computes);
    let others = analysis.inner.iter().map(|it| &it.region).filter(|it| it.header() != own.header()).collect_vec();
    if !is_plain || others.is_empty() {
        return None;
    }
    let first = Half::of(region, others, |store| own.defines(store))?;
    let second = Half::of(region, vec![own], |store| !own.defines(store))?;
    let accesses = |half: &Half<'a, 'm>| half.needed.iter().copied().filter(|it| it.access().is_some()).collect_vec();
    let conflict = |(one, other): (Value<'m>, Value<'m>)| {
        (one.is(LLVMStore) || other.is(LLVMStore)) && analysis.may_alias(one, other)
    };
    (!accesses(&first).into_iter().cartesian_product(accesses(&second)).any(conflict)).then_some((first, second))
}

impl<'a, 'm> Half<'a, 'm> {
    /// `None` if its stores or branches need a value of a loop that it drops.
    fn of(nest: &Region<'m>, dropped_loops: Vec<&'a Region<'m>>, has: impl Fn(Value<'m>) -> bool) -> Option<Self> {
        let is_dropped = |value| dropped_loops.iter().any(|each| each.defines(value));
        let is_root =
            |&each: &Value<'m>| (each.is(LLVMStore) && has(each)) || (each.is_terminator() && !is_dropped(each));
        let (mut pending, mut needed) = (nest.instructions().filter(is_root).collect_vec(), FxHashSet::default());
        while let Some(value) = pending.pop() {
            if nest.defines(value) && needed.insert(value) {
                pending.extend(value.operands());
            }
        }
        (!needed.iter().any(|&value| is_dropped(value))).then_some(Self { needed, dropped_loops })
    }

    /// Removes all else from the nest, or from the copy of it that the functions lead to.
    fn cut_down(
        &self,
        nest: &Region<'m>,
        value: impl Fn(Value<'m>) -> Value<'m>,
        block: impl Fn(Block<'m>) -> Block<'m>,
    ) {
        let unneeded = nest.instructions().filter(|each| !self.needed.contains(each) && !each.is_terminator());
        for each in unneeded.map(value).collect_vec() {
            if each.is_used() {
                each.replace_uses_with(each.ty().poison());
            }
            each.erase();
        }
        for inner in &self.dropped_loops {
            let exit = inner.only_exit().expect("it is counted");
            block(inner.preheader).terminator().set_operand(0, block(exit).as_value());
            Block::delete_all(&inner.blocks.iter().copied().map(&block).collect_vec());
        }
    }
}
