//! The run-time tests that the 32-bit arithmetic in a block's addresses does not wrap.

use super::draft::Run;
use super::motion::RowCounter;
use super::terms::{Kind, Term, Terms};
use crate::Refusal;
use crate::graph::nodes::Range;
use crate::refusal::{MOST_CHECKS, require};
use std::collections::BTreeMap;

/// Whether each part in a step is that of one of its rows, for which there will be a test.
fn is_covered(terms: &mut Terms, run: &Run, counter: RowCounter) -> bool {
    run.memory.unwrapped.iter().all(|&(part, signed)| {
        let step = counter.split(terms, part).1;
        (0..run.rows as i64)
            .any(|row| counter.one_row.unwrapped.contains(&(terms.sum([(part, 1), (step, -row)], 0), signed)))
    })
}

/// In a loop a part has to move evenly from row to row, so that the first and the last tell.
pub fn tests(terms: &mut Terms, runs: &[Run], counter: Option<RowCounter>) -> Result<Vec<Term>, Refusal> {
    require(counter.is_none_or(|it| runs.iter().all(|run| is_covered(terms, run, it))), Refusal::IndexedBlock)?;
    let (memory, mut offsets) = (counter.map_or(&runs[0].memory, |it| it.one_row), BTreeMap::<_, Range>::new());
    let mut conditions = Vec::new();
    for &(part, signed) in &memory.unwrapped {
        let mut ends = vec![part];
        if let Some(counter) = counter {
            let ((first, step), last_row) = (counter.split(terms, part), counter.last_row(terms));
            require(!terms.varies(first) && !terms.varies(step), Refusal::IndexedBlock)?;
            // Two ends tell nothing if the way between them could itself wrap, at 64 bits.
            let mut moved = terms.make(Kind::Product, &[step, last_row]);
            if !terms.fits(moved, 64, true) {
                let factors = [step, last_row].map(|factor| terms.taken_to_fit(factor, 32, &mut conditions));
                moved = terms.make(Kind::Product, &factors);
            }
            ends = vec![first, terms.plus(first, moved)];
        }
        for end in ends {
            let (parts, offset) = terms.parts(end);
            let own = Range::new(offset, offset);
            offsets.entry((terms.sum(parts, 0), signed)).and_modify(|all| *all = all.hull(own)).or_insert(own);
        }
    }
    require(offsets.len() <= 2 * MOST_CHECKS, Refusal::TooManyChecks)?;
    let test = |((part, signed), offsets): ((Term, bool), Range)| {
        let whole = Range::of(32, signed);
        let allowed = Range { low: whole.low - offsets.low, high: whole.high - offsets.high };
        require(allowed.low <= allowed.high, Refusal::IndexedBlock)?;
        let moved = terms.sum([(part, 1)], -allowed.low as i64);
        let sides = [terms.wrap(moved, 64, false), terms.constant((allowed.high - allowed.low + 1) as i64)];
        Ok(terms.make(Kind::Less, &sides))
    };
    offsets.into_iter().map(test).chain(conditions.into_iter().map(Ok)).collect()
}
