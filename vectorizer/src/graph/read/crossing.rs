//! Walks that cross in one array, as `a[i]` does with `a[n - 1 - i]` or with `a[middle]`. No one test before the loop can
//! keep them apart, so vectors run in stretches that are each too short for them to meet.

use super::{Hazard, Reader};
use crate::Refusal;
use crate::refusal::{MOST_CHECKS, require};
use llvm::ir::Value;

impl<'m> Reader<'_, 'm> {
    /// What limits a stretch. There is nothing unless the plan runs in stretches.
    pub(super) fn crossings(&mut self, is_counted: bool) -> Result<Vec<Hazard>, Refusal> {
        if !self.decisions.stretches {
            return Ok(Vec::new());
        }
        let analysis = self.analysis;
        let mut stream = |instruction: Value<'m>| {
            let access = *self.accesses.iter().find(|access| access.instruction == instruction)?;
            self.stream(&access)
        };
        let hazard = |(store, other)| Some(Hazard { store: stream(store)?, load: stream(other)?, harmless_lead: None });
        let hazards: Vec<_> = analysis.crossings().filter_map(hazard).collect();
        require(is_counted && !hazards.is_empty(), Refusal::NoCrossing)?;
        require(hazards.len() <= MOST_CHECKS, Refusal::TooManyChecks).map(|()| hazards)
    }
}
