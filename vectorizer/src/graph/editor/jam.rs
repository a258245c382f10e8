//! Whether a nest allows unroll-and-jam.

use super::fault::StageFault;
use crate::refusal::require;
use crate::{Loop, Refusal};
use llvm::analysis::LoopFacts;
use llvm::ir::Opcode::LLVMStore;
use llvm::ir::Value;

const MOST_JAM: u32 = 16;

pub fn check_jam(site: &Loop, count: u32) -> Result<(), Refusal> {
    require((2..=MOST_JAM).contains(&count), StageFault::JamCount(MOST_JAM))?;
    let parent = site.parent_facts().ok_or(Refusal::CannotJam)?;
    require(parent.can_jam() && !(1..count.into()).contains(&parent.trip_facts().exact), Refusal::CannotJam)?;
    // LLVM's test compares each two accesses, but no store with itself.
    let turns = Some(site.facts().trip_facts().most).filter(|&most| most > 0).unwrap_or(u64::MAX);
    let keeps_order = |store| StoreSteps::of(site, &parent, store).is_some_and(|it| it.keep_order(count, turns));
    require(site.instructions().filter(|each| each.is(LLVMStore)).all(keeps_order), Refusal::CannotJam)
}

/// How a store moves, in bytes.
struct StoreSteps {
    inner: i128,
    outer: i128,
    size: i128,
}

impl StoreSteps {
    fn of<'m>(site: &Loop<'m>, parent: &LoopFacts<'m>, store: Value<'m>) -> Option<Self> {
        let (address, value) = store.access()?;
        let (_, inner) = parent.recurrence(parent.expression(address)?).filter(|it| it.0 == site.header())?;
        let constant = |step| Some(i128::from(parent.value_of(step)?.integer()?));
        let size = site.function.data_layout().store_size(value.ty())?.into();
        Some(Self { inner: constant(inner.step)?, outer: constant(parent.affine(inner.start)?.step)?, size })
    }

    /// Jamming puts a turn of a later row before the later turns of an earlier row, so those must not meet.
    fn keep_order(&self, rows: u32, turns: u64) -> bool {
        let meets = |rows: i128| {
            let nearest = (rows * self.outer).checked_div(self.inner).unwrap_or(1);
            let later = (nearest - 1..=nearest + 1).map(|later| later.min(i128::from(turns) - 1).max(1));
            later.into_iter().any(|later| (rows * self.outer - later * self.inner).abs() < self.size)
        };
        !(1..rows.into()).any(meets)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use itertools::iproduct;

    #[test]
    fn stores_keep_their_order_just_where_no_two_that_swap_meet() {
        for (inner, outer, size, rows, turns) in iproduct!(-9..=9, -20..=20, [1, 2, 4], 2..=4, 2..=6) {
            let meets = |(down, along): (u32, u64)| (i128::from(down) * outer - i128::from(along) * inner).abs() < size;
            let expected = !iproduct!(1..rows, 1..turns).any(meets);
            assert_eq!(StoreSteps { inner, outer, size }.keep_order(rows, turns), expected, "{inner} {outer} {size}");
        }
    }
}
