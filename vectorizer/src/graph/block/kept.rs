//! Finds the totals that a loop over rows keeps in memory, as `*sum += d` does. A plan keeps them in registers.

use super::terms::Cell;
use super::trace::{Memory, Stored, Traced, Tracer};
use crate::Refusal;
use itertools::Itertools;
use llvm::ir::Opcode::LLVMAlloca;
use llvm::ir::Value;

/// More cells than this are a row, which is stored as a vector.
const MOST_KEPT: usize = 4;

/// A cell that every row stores to.
pub struct Kept {
    /// Unless a phi has its value, that value is the input which stands for it when a step begins.
    stored: Stored,
    /// The number of that phi.
    pub phi: Option<usize>,
}

impl Kept {
    /// Takes them out of the stores of the row that has last run. `phis` are the next values of the carried phis.
    pub fn all<'m>(
        tracer: &mut Tracer<'m>,
        one_row: &mut Memory<'m>,
        phis: &[Value<'m>],
    ) -> Result<Vec<Self>, Refusal> {
        let stays = |Stored { cell: Cell { row, .. }, .. }: &Stored| {
            let base = tracer.inputs[row.base];
            !(tracer.terms.varies(row.distance) || base.is_instruction() && base.is(LLVMAlloca))
        };
        let stored = one_row.stored.values().copied().filter(stays).collect_vec();
        let keep = |stored @ Stored { cell, value, .. }: Stored| {
            one_row.keep(cell);
            let has_value = |phi: &Value<'m>| {
                phi.bits() == Some(cell.bits) && tracer.values.get(phi).is_some_and(|it| it.term() == value)
            };
            let phi = phis.iter().position(has_value).filter(|_| !one_row.loaded.contains(&cell));
            let name = tracer.inputs[cell.row.base].context().int(cell.bits).poison();
            Ok(Self { stored: Stored { value: tracer.unknown(name, true)?.term(), ..stored }, phi })
        };
        if stored.len() > MOST_KEPT { Ok(Vec::new()) } else { stored.into_iter().map(keep).collect() }
    }

    pub fn input(&self) -> Traced {
        Traced::of(self.stored.value)
    }

    pub fn begin_step(&self, memory: &mut Memory) {
        memory.stored.insert((self.stored.cell.row, self.stored.cell.offset), self.stored);
    }

    /// Gives its next value and its size, unless a phi has those.
    pub fn end_step(&self, memory: &mut Memory) -> Option<(Traced, u32)> {
        let value = memory.keep(self.stored.cell);
        self.phi.is_none().then_some((Traced::of(value), self.stored.cell.bits))
    }
}
