//! The words of a block plan's name.

use super::fault::{Fault, number};
use crate::plan::{BlockPlan, FAMILIES, MOST_WIDTHS, Scope, Sums, WIDEST_ROW, Weights, Width};
use std::fmt;

const FIXED: &str = "block";
const ROWS: &str = "rows";
const OUTER: &str = "outer";
const COLUMNS: &str = "columns";
const WEIGHTS: [(Weights, &str); 3] =
    [(Weights::ShortSums, "shortsums"), (Weights::Fractions, "fractions"), (Weights::Bytes, "bytetaps")];
const SUMS: [(Sums, &str); 2] = [(Sums::Butterflies, "butterflies"), (Sums::Shared, "shared")];

/// `None` unless the third word is that of a block plan.
pub fn read(width: Width, interleave: u32, third: &str, rest: &[&str]) -> Option<Result<BlockPlan, Fault>> {
    let mut plan = match third {
        FIXED => BlockPlan::new(width.lanes, 1, Scope::Fixed),
        ROWS => BlockPlan::new(width.lanes, interleave, Scope::Rows),
        _ => return None,
    };
    Some(rest.iter().try_for_each(|word| choose(&mut plan, word)).map(|()| plan))
}

fn choose(plan: &mut BlockPlan, word: &str) -> Result<(), Fault> {
    let has_rows = plan.scope != Scope::Fixed;
    if let Some(&(sums, _)) = SUMS.iter().find(|(_, known)| *known == word) {
        plan.sums = sums;
    } else if let Some(family) = FAMILIES.iter().find(|&family| *family == word && !plan.rewrites.contains(family)) {
        plan.rewrites.push(family);
    } else if word == COLUMNS {
        plan.columns = true;
    } else if let Some(&(weights, _)) = WEIGHTS.iter().find(|(_, known)| *known == word) {
        plan.weights = weights;
    } else if word == OUTER && has_rows {
        plan.scope = Scope::OuterRows(Vec::new());
    } else if let Some(width) =
        number(word, "w", 1, WIDEST_ROW).filter(|_| has_rows && plan.widths().len() < MOST_WIDTHS)
    {
        let mut widths = [plan.widths(), &[width?]].concat();
        widths.sort();
        widths.dedup();
        plan.scope = Scope::OuterRows(widths);
    } else {
        return Err(Fault::Choice(word.into()));
    }
    Ok(())
}

impl fmt::Display for BlockPlan {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let third = if self.scope == Scope::Fixed { FIXED } else { ROWS };
        write!(formatter, "vf{}-ic{}-{third}", self.lanes, self.interleave)?;
        self.widths().iter().try_for_each(|width| write!(formatter, "-w{width}"))?;
        let outer = (self.scope == Scope::OuterRows(Vec::new())).then_some(OUTER);
        let sums = SUMS.iter().find(|(sums, _)| *sums == self.sums).map(|&(_, word)| word);
        let weights = WEIGHTS.iter().find(|(weights, _)| *weights == self.weights).map(|&(_, word)| word);
        let words = [outer, sums, self.columns.then_some(COLUMNS), weights].into_iter().flatten();
        words.chain(self.rewrites.iter().copied()).try_for_each(|word| write!(formatter, "-{word}"))
    }
}

#[cfg(test)]
mod tests {
    use crate::Plan;

    #[test]
    fn a_name_reads_back_as_itself() {
        for name in [
            "vf16-ic1-block-butterflies-dot",
            "vf8-ic2-rows-outer-shared-columns",
            "vf32-ic4-rows-w4-w20-shortsums-sat",
            "vf16-ic1-block-fractions",
            "vf16-ic2-rows-w8-bytetaps-sat",
        ] {
            assert_eq!(name.parse::<Plan>().unwrap().to_string(), name);
        }
    }

    #[test]
    fn nonsense_is_refused() {
        let rows = ["w8-w4", "w8-w8", "w0", "w129", "outer-w8", "dot-shared", "w1-w2-w3-w4-w5-w6-w7-w8-w9"];
        let others = ["vfx4-ic1-block", "vf4-ic2-block", "vf4-ic1-block-w8", "vf4-ic1-block-outer"].map(String::from);
        for name in rows.map(|words| format!("vf8-ic1-rows-{words}")).into_iter().chain(others) {
            assert!(name.parse::<Plan>().is_err(), "{name}");
        }
    }
}
