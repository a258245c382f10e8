//! Keeps sums of products narrow where the weights or taps that are known only at run time allow it.

use super::{Kind, Node, Term, Terms};
use crate::graph::nodes::Range;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

const SHORT: u32 = 16;
/// With wider factors, the bounds of a sum might not fit 64 bits.
const WIDEST_FACTOR: u32 = 40;

/// How many products each term is a factor of.
type Uses = FxHashMap<Term, usize>;

impl Terms {
    /// A sum of weighted bytes is taken to fit 16 bits, and so is any part of it. With `has_byte_weights`, its weights are
    /// taken to fit 8 bits. Any other weight of a 16-bit value is taken to fit 16 bits itself. Gives the conditions under
    /// which that is so, which do not vary.
    pub fn shorten_sums(&mut self, roots: &mut [Term], has_byte_weights: bool) -> Vec<Term> {
        if has_byte_weights {
            self.weigh_bytes(roots);
        }
        let has_pairs = has_byte_weights && self.weights(roots).len() > 1;
        let mut premises = self.narrow_weights(roots, |terms, value| match terms.fits(value, 9, true) {
            true => has_pairs.then_some(8),
            false => (terms.fits(value, SHORT, true) || terms.fits(value, SHORT, false)).then_some(SHORT),
        });
        let weights = self.weights(roots);
        self.rebuild(roots, |terms, _, term| {
            let Some([least, most]) = (!terms.fits(term, SHORT, true)).then(|| terms.bounds(term, &weights)).flatten()
            else {
                return term;
            };
            let [below, above] = [-(1 << (SHORT - 1)) - 1, 1 << (SHORT - 1)].map(|limit| terms.constant(limit));
            premises.extend([[below, least], [most, above]].map(|sides| terms.make(Kind::Less, &sides)));
            terms.short_sums.insert(term);
            terms.wrap(term, SHORT, true)
        });
        self.rebuild(roots, |terms, _, term| terms.with_short_invariants(term, &mut premises).unwrap_or(term));
        premises.into_iter().unique().collect()
    }

    /// The same where only the weights of bytes are taken to fit 8 bits.
    pub fn narrow_taps(&mut self, roots: &mut [Term]) -> Vec<Term> {
        self.narrow_weights(roots, |terms, value| terms.fits(value, 8, false).then_some(8))
    }

    /// `bits_for` gives the size of the weight of a value.
    fn narrow_weights(&mut self, roots: &mut [Term], bits_for: impl Fn(&Self, Term) -> Option<u32>) -> Vec<Term> {
        let (weights, mut premises) = (self.weights(roots), Vec::new());
        self.rebuild(roots, |terms, _, term| {
            let Some((weight, value)) = terms.weighted(term, &weights) else { return term };
            let Some(bits) = bits_for(terms, value) else { return term };
            let narrow = terms.taken_to_fit(weight, bits, &mut premises);
            terms.make(Kind::Product, &[narrow, value])
        });
        premises
    }

    /// Adds the condition under which it has the same value.
    pub fn taken_to_fit(&mut self, invariant: Term, bits: u32, premises: &mut Vec<Term>) -> Term {
        let narrow = self.wrap(invariant, bits, true);
        premises.extend((narrow != invariant).then(|| self.make(Kind::Equal, &[narrow, invariant])));
        narrow
    }

    /// An offset, a limit or a threshold that meets only short values is taken to be short, with a bit to spare for a sum.
    fn with_short_invariants(&mut self, term: Term, premises: &mut Vec<Term>) -> Option<Term> {
        let Node { kind, mut args } = Some(term).filter(|&it| self.reads_memory(it)).map(|it| self[it].clone())?;
        let is_invariant = |terms: &Self, term: Term| !terms.varies(term) && !terms.reads_memory(term);
        let kind = match kind {
            Kind::Sum { constant, .. } => {
                let (fixed, others): (Vec<_>, Vec<_>) =
                    self.parts(term).0.into_iter().partition(|&(it, _)| is_invariant(self, it));
                args = vec![self.sum(fixed, constant), self.sum(others, 0)];
                Kind::Sum { constant: 0, factors: vec![1, 1] }
            }
            Kind::Min | Kind::Max | Kind::Less | Kind::Equal | Kind::Select => kind,
            _ => return None,
        };
        // A wide value can saturate as it narrows if its limit is that of a pixel.
        if kind == Kind::Min
            && let Some(limit) = args.iter().position(|&it| is_invariant(self, it) && self.as_constant(it).is_none())
            && !self.fits(args[1 - limit], SHORT, true)
            && self.fits(args[limit], WIDEST_FACTOR, true)
        {
            let natural = self.wrap(args[limit], SHORT, false);
            premises.extend((natural != args[limit]).then(|| self.make(Kind::Equal, &[natural, args[limit]])));
            return Some(self.make(kind, &[args[1 - limit], natural]));
        }
        let wide = args.iter().positions(|&arg| !self.fits(arg, SHORT, true)).exactly_one().ok()?;
        let is_open = self.as_constant(args[wide]).is_none() && self.fits(args[wide], WIDEST_FACTOR, true);
        let may_be_small = self.range(args[wide]).contains(Range::new(0, 0));
        (is_open && may_be_small && is_invariant(self, args[wide])).then_some(())?;
        args[wide] = self.taken_to_fit(args[wide], SHORT - 1, premises);
        Some(self.make(kind, &args))
    }

    /// Writes `16 * a + w * (b - a)` as `(16 - w) * a + w * b`, where a weight multiplies a sum of bytes.
    pub(super) fn weigh_bytes(&mut self, roots: &mut [Term]) {
        let weights = self.weights(roots);
        self.rebuild(roots, |terms, _, term| terms.by_bytes(term, &weights).unwrap_or(term));
    }

    fn by_bytes(&mut self, sum: Term, weights: &FxHashSet<Term>) -> Option<Term> {
        let Kind::Sum { constant, .. } = self[sum].kind else { return None };
        let (one, mut shares, mut is_expanded) = (self.constant(1), BTreeMap::<_, Vec<_>>::new(), false);
        for (term, factor) in self.parts(sum).0 {
            let (weight, value) = self.weighted(term, weights).unwrap_or((one, term));
            let (bytes, 0) = self.parts(value) else { return None };
            is_expanded |= bytes.len() > 1;
            for (byte, own) in bytes {
                (self.fits(byte, 8, false) && self.reads_memory(byte)).then_some(())?;
                shares.entry(byte).or_default().push((weight, factor.checked_mul(own)?));
            }
        }
        let product = |(byte, share)| {
            let weight = self.sum(share, 0);
            (self.make(Kind::Product, &[weight, byte]), 1)
        };
        let products = is_expanded.then(|| shares.into_iter().map(product).collect_vec())?;
        Some(self.sum(products, constant))
    }

    /// Whether any of a sum's operands, with their factors, add up to a number of 16 bits.
    pub fn has_short_parts(&self, sum: Term) -> bool {
        self.short_sums.contains(&sum)
    }

    pub(super) fn weights(&self, roots: &[Term]) -> FxHashSet<Term> {
        let live = self.live(roots);
        let products = live.iter().filter(|&&term| self[term].kind == Kind::Product);
        let uses: Uses = products.flat_map(|&term| self[term].args.clone()).counts().into_iter().collect();
        live.iter().filter_map(|&term| self.weight(term, &uses)).collect()
    }

    /// The factor of a product that does not vary, and that more products share than they do its other factor.
    fn weight(&self, product: Term, uses: &Uses) -> Option<Term> {
        let args = Some(&self[product].args).filter(|_| self[product].kind == Kind::Product)?;
        let sharing = |term: Term| (!self.varies(term), !self.reads_memory(term), uses[&term]);
        let (weight, value) = if sharing(args[0]) > sharing(args[1]) { (args[0], args[1]) } else { (args[1], args[0]) };
        let is_weight = !self.varies(weight) && sharing(weight) > sharing(value) && self.reads_memory(value);
        (is_weight && self.fits(weight, WIDEST_FACTOR, true)).then_some(weight)
    }

    fn weighted(&self, term: Term, weights: &FxHashSet<Term>) -> Option<(Term, Term)> {
        let args = Some(&self[term].args).filter(|_| self[term].kind == Kind::Product)?;
        [(args[0], args[1]), (args[1], args[0])].into_iter().find(|(weight, _)| weights.contains(weight))
    }

    /// The least and the greatest value of any part of a sum that has weighted bytes or invariants in it, given those weights.
    fn bounds(&mut self, sum: Term, weights: &FxHashSet<Term>) -> Option<[Term; 2]> {
        let (parts, constant) = self.parts(sum);
        let (one, zero) = (self.constant(1), self.constant(0));
        let (mut least, mut most) = (Vec::new(), Vec::new());
        if !matches!(self[sum].kind, Kind::Sum { .. })
            || !self.reads_memory(sum)
            || constant.unsigned_abs() >= 1 << SHORT
        {
            return None;
        }
        for (term, factor) in parts {
            let (weight, value) = match self.weighted(term, weights) {
                Some((weight, value)) if self.fits(value, 9, true) => (weight, value),
                _ if !self.varies(term) && !self.reads_memory(term) && self.fits(term, WIDEST_FACTOR, true) => {
                    (term, one)
                }
                _ if self.fits(term, SHORT - 1, true) => (one, term),
                _ => return None,
            };
            let factor = Some(factor).filter(|factor| factor.unsigned_abs() <= 1 << 8)?;
            let ends = [self.range(value).low, self.range(value).high].map(|end| end as i64 * factor);
            let (low, high) = (ends[0].min(ends[1]).min(0), ends[0].max(ends[1]).max(0));
            let positive = self.make(Kind::Max, &[weight, zero]);
            least.extend([(weight, high), (positive, low - high)]);
            most.extend([(weight, low), (positive, high - low)]);
        }
        let bounds = [self.sum(least, constant.min(0)), self.sum(most, constant.max(0))];
        let are_known = bounds.iter().all(|&bound| self.as_constant(bound).is_some());
        (!are_known && bounds.iter().all(|&bound| self.fits(bound, 64, true))).then_some(bounds)
    }
}
