//! Carried values that an iteration changes only under a condition, such as the best so far by any measure. A search
//! takes them for invariants, and finds the next iteration that changes one.

use super::Reader;
use super::access::Access;
use super::values::intrinsic;
use crate::Refusal;
use crate::graph::nodes::{Id, Lane};
use itertools::Itertools;
use llvm::ir::Opcode::{LLVMPHI, LLVMSelect};
use llvm::ir::Value;

/// How many choices may lie between a value and its next.
const DEEPEST: u32 = 6;

impl<'m> Reader<'_, 'm> {
    pub(super) fn is_held(&self, phi: Value<'m>) -> bool {
        self.decisions.rare && self.may_be(phi.incoming_from(self.region.latch()), phi, DEEPEST)
    }

    /// Whether a value is a choice among some that include the phi.
    fn may_be(&self, value: Value<'m>, phi: Value<'m>, depth: u32) -> bool {
        let is_inside = depth > 0 && self.region.defines(value);
        let arms = match value.opcode().filter(|_| is_inside) {
            Some(LLVMSelect) => value.operands().skip(1).collect_vec(),
            Some(LLVMPHI) if value.block() != Some(self.region.header()) => value.operands().collect(),
            Some(_) => return value == phi || (extreme(value).is_some() && value.inputs().contains(&phi)),
            None => Vec::new(),
        };
        value == phi || arms.into_iter().any(|arm| self.may_be(arm, phi, depth - 1))
    }

    /// Whether an iteration may change a held value. It reads the conditions, and not what they assign.
    pub(super) fn held_changes(&mut self) -> Result<Id, Refusal> {
        let mut any = None;
        for phi in self.carried.iter().copied().filter(|&phi| self.is_held(phi)).collect_vec() {
            let changes = self.differs(phi.incoming_from(self.region.latch()), phi)?;
            // Lanes after the first change are computed from a value that is out of date, and may be poison.
            let changes = self.graph.apply(Lane::Freeze, &[changes]);
            any = Some(
                any.filter(|&any| any != changes).map_or(changes, |any| self.graph.apply(Lane::Or, &[any, changes])),
            );
        }
        any.ok_or(Refusal::NoRareUpdate)
    }

    fn differs(&mut self, value: Value<'m>, phi: Value<'m>) -> Result<Id, Refusal> {
        if value == phi || !self.may_be(value, phi, DEEPEST) {
            return Ok(self.graph.truth(value != phi));
        }
        if let Some((test, is_maximum)) = extreme(value) {
            let other = value.inputs().find(|&input| input != phi).unwrap_or(phi);
            let (held, other) = (self.value(phi)?, self.value(other)?);
            return Ok(self.graph.apply(test, &if is_maximum { [held, other] } else { [other, held] }));
        }
        if value.is(LLVMSelect) {
            let condition = self.value(value.operand(0))?;
            let args = [condition, self.differs(value.operand(1), phi)?, self.differs(value.operand(2), phi)?];
            return Ok(self.graph.apply(Lane::Select, &args));
        }
        let (mut any, block) = (self.graph.truth(false), value.block().expect("it is a phi"));
        for (arm, from) in value.incoming().filter(|&(arm, _)| arm != phi) {
            let (reached, taken, differs) = (self.condition(from)?, self.taken(from, block)?, self.differs(arm, phi)?);
            let edge = self.graph.both(reached, taken);
            let changes = self.graph.both(edge, differs);
            any = self.graph.apply(Lane::Or, &[any, changes]);
        }
        Ok(any)
    }

    /// Whether a load is like `a[best]`: every iteration makes it, and it gives the same until a held value changes.
    pub(super) fn is_held_load(&mut self, load: &Access<'m>) -> bool {
        let is_stored =
            |store: &Access<'m>| store.stores() && self.analysis.may_alias(store.instruction, load.instruction);
        let is_certain = load.always && self.analysis.back_edges().is_some() && !self.accesses.iter().any(is_stored);
        let is_indexed = self.decisions.rare && load.place.is_none();
        is_indexed && is_certain && self.value(load.pointer()).is_ok_and(|address| self.graph.is_uniform(address))
    }
}

/// For the least or the greatest of two integers, the test of their order, and whether it is the greatest.
fn extreme(value: Value) -> Option<(Lane, bool)> {
    match value.calls("llvm.").then(|| intrinsic(value))?? {
        lane @ (Lane::SMin | Lane::SMax) => Some((Lane::Slt, lane == Lane::SMax)),
        lane @ (Lane::UMin | Lane::UMax) => Some((Lane::Ult, lane == Lane::UMax)),
        _ => None,
    }
}
