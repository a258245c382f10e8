//! Reads `table[index] += amount`, which some targets can do for lanes that share an index.

use super::Reader;
use super::access::Access;
use crate::Refusal;
use crate::graph::nodes::{Id, Op};
use llvm::ir::Opcode::{LLVMAdd, LLVMLoad};
use llvm::ir::Value;

impl<'m> Reader<'_, 'm> {
    /// For a store that counts in a table, the load that it adds to and the invariant that it adds.
    fn tally(&self, store: &Access<'m>) -> Option<(Value<'m>, Value<'m>)> {
        let is_helped = self.target.isa.histograms.is_some_and(|features| self.target.has(features));
        let sum = (is_helped && store.stores() && store.place.is_none()).then(|| store.instruction.operand(0))?;
        let is_private = |value: Value<'m>| value.users().count() == 1 && value.block() == store.instruction.block();
        let is_load = |value: Value<'m>| value.is(LLVMLoad) && value.operand(0) == store.pointer() && is_private(value);
        let [left, right] =
            (sum.is(LLVMAdd) && is_private(sum)).then(|| [0, 1].map(|position| sum.operand(position)))?;
        let (load, amount) = if is_load(left) { (left, right) } else { (right, left) };
        (is_load(load) && !self.region.defines(amount) && store.ty.bits() >= 32).then_some((load, amount))
    }

    /// Leaves each such load to its store.
    pub(super) fn merge_tallies(&mut self) {
        let loads: Vec<_> = self.accesses.iter().filter_map(|store| Some(self.tally(store)?.0)).collect();
        self.accesses.retain(|access| !loads.contains(&access.instruction));
    }

    /// The node of a store, if it counts in a table.
    pub(super) fn tallying_store(&mut self, store: &Access<'m>) -> Result<Option<Id>, Refusal> {
        let Some((_, amount)) = self.tally(store) else { return Ok(None) };
        let args = [self.value(store.pointer())?, self.value(amount)?, self.runs(store)?];
        Ok(Some(self.graph.add(Op::Tally, store.ty, &args)))
    }
}
