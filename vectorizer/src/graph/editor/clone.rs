//! Copies a loop's body.

use crate::analysis::Region;
use crate::graph::code::Builder;
use crate::graph::hook::Decisions;
use llvm::ir::Opcode::LLVMPHI;
use llvm::ir::{Block, Value};
use rustc_hash::FxHashMap;

/// One scalar copy of a loop's body.
pub struct Clones<'m> {
    blocks: FxHashMap<Block<'m>, Block<'m>>,
    values: FxHashMap<Value<'m>, Value<'m>>,
}

impl<'m> Clones<'m> {
    /// A value from outside the loop stands for itself.
    pub fn of(&self, value: Value<'m>) -> Value<'m> {
        self.values.get(&value).copied().unwrap_or(value)
    }

    pub fn block(&self, original: Block<'m>) -> Block<'m> {
        self.blocks[&original]
    }

    /// Adds the latch's branch, and joins the copy to the loop's exits. The builder goes on where the back edge leads.
    pub fn finish_with_exits(&self, ir: &Builder<'m>, region: &Region<'m>) {
        let again = ir.new_block("again");
        let replace = |value| if value == region.header().as_value() { again.as_value() } else { self.of(value) };
        ir.copy(region.latch().terminator(), replace).keep_only_metadata(&[]);
        for &(block, exit) in &region.exits {
            for phi in exit.phis() {
                phi.add_incoming(self.of(phi.incoming_from(block)), self.blocks[&block]);
            }
        }
        ir.move_to(again);
    }
}

/// Emits one scalar iteration from the builder's place on, without the latch's branch. `start` gives what stands for
/// each phi of the header. Unless it `may_leave`, it is known to take no exit.
pub fn clone_body<'m>(
    ir: &Builder<'m>,
    region: &Region<'m>,
    decisions: &Decisions<'m>,
    may_leave: bool,
    start: &dyn Fn(Value<'m>) -> Value<'m>,
) -> Clones<'m> {
    let copy_of =
        |&block: &Block<'m>| (block, if block == region.header() { ir.block() } else { ir.new_block("scalar") });
    let blocks: FxHashMap<_, _> = region.blocks.iter().map(copy_of).collect();
    let values = blocks.iter().map(|(old, new)| (old.as_value(), new.as_value())).collect();
    let mut clones = Clones { blocks, values };
    for &(_, exit) in region.exits.iter().filter(|&&(from, _)| !may_leave && from != region.latch()) {
        ir.move_to(ir.new_block("never"));
        ir.unreachable();
        clones.values.insert(exit.as_value(), ir.block().as_value());
    }
    for block in &region.blocks {
        ir.move_to(clones.blocks[block]);
        for original in block.instructions().filter(|&each| each != region.latch().terminator()) {
            let clone_of = |value| clones.of(value);
            let clone = if original.is(LLVMPHI) {
                if *block == region.header() { start(original) } else { ir.phi(original.ty()) }
            } else if decisions.replaces(original) {
                decisions.emit(original, ir, original.ty(), &original.inputs().map(clone_of).collect::<Vec<_>>())
            } else {
                ir.copy(original, clone_of)
            };
            clones.values.insert(original, clone);
        }
    }
    // Those of an inner loop take values that come after them.
    for phi in region.blocks[1..].iter().flat_map(|block| block.phis()) {
        phi.incoming().for_each(|(value, from)| clones.of(phi).add_incoming(clones.of(value), clones.blocks[&from]));
    }
    clones
}
