//! Peels the first iterations off a loop such as `for (i = 0, last = n - 1; i < n; last = i++)`. In the others, `last`
//! moves as `i` does, so what it indexes is contiguous.

use crate::analysis::LoopAnalysis;
use crate::graph::code::Builder;
use crate::graph::editor::clone::clone_body;
use crate::graph::hook::Decisions;
use crate::graph::read::only_computes;
use crate::{Hints, Loop};
use llvm::ir::Opcode::LLVMPHI;
use llvm::ir::Value;

const MOST_PEELED: u32 = 3;
/// How many operations may lie between an index and its access.
const DEEPEST: u32 = 6;

pub fn peel_trailing_indices(site: &Loop) {
    let count = site.analyze().ok().filter(|it| it.inner.is_empty() && it.region.instructions().all(only_computes));
    let count = count.and_then(|analysis| {
        let indices = analysis.region.header().phis().filter(|&phi| indexes(&analysis, phi, DEEPEST));
        indices.filter_map(|phi| lag(&analysis, phi, MOST_PEELED)).max()
    });
    for _ in 0..count.unwrap_or(0) {
        peel(&site.analyze().expect("peeling leaves the loop as it was"));
        site.analyses.invalidate(site.function);
        site.canonicalize();
    }
}

/// The iterations after which a value moves by a fixed step, if those are at most `most`.
fn lag<'m>(analysis: &LoopAnalysis<'m>, value: Value<'m>, most: u32) -> Option<u32> {
    if analysis.movement(value).is_some() {
        return Some(0);
    }
    let is_carried = value.is(LLVMPHI) && value.block() == Some(analysis.region.header());
    let next = is_carried.then(|| value.incoming_from(analysis.region.latch()))?;
    Some(lag(analysis, next, most.checked_sub(1)?)? + 1)
}

/// Whether a value goes into an address.
fn indexes<'m>(analysis: &LoopAnalysis<'m>, value: Value<'m>, depth: u32) -> bool {
    value.users().filter(|&user| analysis.region.defines(user)).any(|user| match user.access() {
        Some((address, _)) => address == value,
        None => depth > 0 && !user.is(LLVMPHI) && indexes(analysis, user, depth - 1),
    })
}

fn peel(analysis: &LoopAnalysis) {
    let (region, before) = (&analysis.region, analysis.region.preheader);
    let preheader = before.split_before(before.terminator());
    let ir = &Builder::before(preheader, Hints::on(region.latch().terminator()));
    ir.reopen(before);
    let clones = clone_body(ir, region, &Decisions::default(), true, &|phi| phi.incoming_from(preheader));
    clones.finish_with_exits(ir, region);
    ir.jump(preheader);
    for phi in region.header().phis() {
        let position = phi.incoming().position(|(_, from)| from == preheader).expect("the preheader leads here");
        phi.set_operand(position as u32, clones.of(phi.incoming_from(region.latch())));
    }
}
