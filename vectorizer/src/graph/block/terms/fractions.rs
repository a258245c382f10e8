//! Takes a weight that comes with its complement, as `k` does with `64 - k`, to lie between 0 and that whole.

use super::{Kind, Term, Terms};
use crate::graph::nodes::Range;
use itertools::Itertools;
use rustc_hash::FxHashMap;

const WHOLES: std::ops::RangeInclusive<i64> = 2..=1 << 14;

impl Terms {
    /// Gives the conditions under which the roots keep their values, which do not vary.
    pub fn bound_fractions(&mut self, roots: &mut [Term]) -> Vec<Term> {
        self.weigh_bytes(roots);
        let parts = self.live(&self.weights(roots).into_iter().collect_vec());
        let fractions = parts.into_iter().filter_map(|term| self.complemented(term)).unique_by(|&(weight, _)| weight);
        let (mut bounded, mut premises) = (FxHashMap::default(), Vec::new());
        for (weight, whole) in fractions.collect_vec() {
            let bits = if self.fits(weight, 32, true) { 32 } else { 64 };
            let [natural, most, above] =
                [self.wrap(weight, bits, false), self.constant(whole), self.constant(whole + 1)];
            premises.push(self.make(Kind::Less, &[natural, above]));
            // This has the range whether or not the condition holds, so the range cannot decide that condition.
            bounded.insert(weight, self.make(Kind::Min, &[natural, most]));
        }
        self.rebuild(roots, |_, old, remade| bounded.get(&old).copied().unwrap_or(remade));
        premises
    }

    /// The `k` and the 64 of `64 - k`, if `k` may lie both inside and outside that range.
    fn complemented(&self, term: Term) -> Option<(Term, i64)> {
        let (parts, whole) = self.parts(term);
        let [(weight, -1)] = parts[..] else { return None };
        let (range, wanted) = (self.range(weight), Range::new(0, whole));
        let is_open = !wanted.contains(range) && range.low < wanted.high && range.high > 0;
        (WHOLES.contains(&whole) && is_open && self.fits(weight, 64, true)).then_some((weight, whole))
    }
}
