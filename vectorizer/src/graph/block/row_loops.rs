//! Emits the versions of a loop over rows. The width and the overlap are tested once, before any row.

use super::emit::{Emitter, keep_slots_alive};
use super::rows::{Carried, Leaving, RowLoop, Start, Version};
use crate::Hints;
use crate::graph::code::{Builder, Progress};
use itertools::Itertools;
use llvm::ir::{self, Block, IntPredicate, Value};

/// The loop stays as it is for other widths, and for when a test fails.
pub fn replace<'m>(rows: &RowLoop<'m>, versions: &[Version<'m>], register_bits: u32) {
    let count = rows.facts.expand(rows.count);
    keep_slots_alive(rows.blocks.iter().flat_map(|block| block.instructions()));
    let original = rows.preheader.split_before(rows.preheader.terminator());
    let hints =
        Hints::on(rows.latch.terminator()).unsteered().with_number("isvectorized", 1).with_flag("unroll.disable", true);
    let ir = &Builder::before(original, hints);
    ir.reopen(rows.preheader);
    for version in versions {
        let other = version.width.map(|(bound, width)| {
            let (this, other) = (ir.new_block("width"), ir.new_block("other"));
            ir.branch(ir.compare(IntPredicate::LLVMIntEQ, ir.freeze(bound), ir.like(bound, width)), this, other);
            ir.move_to(this);
            other
        });
        let mut emitter = Emitter::new(ir, register_bits, &version.draft);
        emitter.inputs[version.count] = count;
        emitter.test(original);
        let addresses = emitter.kept_addresses();
        let first = |carried: &Carried<'m>| match carried.start {
            Start::Phi(phi) => phi.incoming_from(original),
            Start::Kept(cell) => ir.load(emitter.inputs[carried.input].ty(), addresses[cell]).with_alignment(1),
        };
        let mut values = version.carried.iter().map(first).collect_vec();
        let results =
            rows.exit.phis().zip(&version.leaving).filter(|(_, leaving)| matches!(leaving, Leaving::Result(_)));
        values.extend(results.map(|(phi, _)| phi.ty().poison()));
        let mut at = Progress { index: count.ty().zero(), values };
        for (step, &size) in version.rows.iter().enumerate() {
            let enters = ir.at_most(ir.like(count, size as u32), ir.sub(count, at.index));
            at = ir.version(enters, step == 0, |enters| {
                if enters { repeat(ir, &emitter, version, step, &at) } else { at.clone() }
            });
        }
        for (&address, &slot) in addresses.iter().zip(&version.kept) {
            ir.store(at.values[slot], address).with_alignment(1);
        }
        for (phi, &(Leaving::Carried(slot) | Leaving::Result(slot))) in rows.exit.phis().zip(&version.leaving) {
            phi.add_incoming(at.values[slot], ir.block());
        }
        ir.jump(rows.exit);
        other.inspect(|&other| ir.move_to(other));
    }
    if versions.iter().any(|version| version.width.is_some()) {
        ir.jump(original);
    } else if original.predecessors().next().is_none() {
        Block::delete_all(&rows.blocks.iter().copied().chain([original]).collect_vec());
    }
}

/// Runs one kind of step for as long as it has its rows, and at least once. Totals stay in vectors until then.
fn repeat<'m>(
    ir: &Builder<'m>,
    emitter: &Emitter<'_, 'm>,
    version: &Version<'m>,
    number: usize,
    at: &Progress<'m>,
) -> Progress<'m> {
    let (mut emitter, step, count) = (emitter.clone(), &version.draft.steps[number], emitter.inputs[version.count]);
    emitter.hoist(step, &version.carried.iter().map(|carried| carried.input).chain([version.index]).collect_vec());
    let size = ir.like(count, version.rows[number] as u32);
    let (last, before, mut totals) = (ir.sub(count, size), ir.block(), Vec::<(usize, Value<'m>)>::new());
    let mut end = ir.repeat(at, |mut at| {
        emitter.inputs[version.index] = at.index;
        version.carried.iter().zip(&at.values).for_each(|(carried, &value)| emitter.inputs[carried.input] = value);
        emitter.step(step);
        for (slot, (value, &result)) in at.values.iter_mut().zip(&step.results).enumerate() {
            match (version.carried.get(slot).is_some_and(|carried| carried.is_total), emitter.unsummed(result)) {
                (true, Some(lanes)) => {
                    let sum = ir::Builder::before(at.index).phi(lanes.ty());
                    totals.push((slot, ir.add(sum, lanes)));
                    sum.add_incoming(lanes.ty().zero(), before);
                    sum.add_incoming(totals[totals.len() - 1].1, ir.block());
                }
                (true, None) => *value = ir.add(*value, emitter.result(result, *value)),
                (false, _) => *value = emitter.result(result, *value),
            }
        }
        let index = ir.add_without_wrap(at.index, size);
        (Progress { index, ..at }, ir.at_most(index, last))
    });
    for (slot, lanes) in totals {
        end.values[slot] = ir.add(end.values[slot], emitter.sum_of_lanes(lanes, end.values[slot].ty().bits()));
    }
    end
}
