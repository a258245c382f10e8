//! The numbers that a term can be.

use super::{Kind, Node, Term, Terms};
use crate::graph::nodes::Range;
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// Nothing is known of a term that can reach this far, so only its low bits can be used.
const LIMIT: i128 = 1 << 66;
const UNBOUNDED: Range = Range { low: -LIMIT, high: LIMIT };

/// Bounding a sum of magnitudes takes the square of their number.
const MOST_MAGNITUDES: usize = 64;

/// The size of the narrowest lane of at least `least` bits that holds a range, and whether it has to be read as signed.
/// No lane holds a range that needs 128.
pub fn lane_for(range: Range, least: u32) -> (u32, bool) {
    let signed = range.low < 0;
    let holds = |&bits: &u32| bits >= least && Range::of(bits, signed).contains(range);
    ([8, 16, 32, 64].into_iter().find(holds).unwrap_or(128), signed)
}

fn bounded(range: Range) -> Range {
    if range.magnitude() < LIMIT { range } else { UNBOUNDED }
}

pub(super) fn plus(left: Range, right: Range) -> Range {
    if [left, right].contains(&UNBOUNDED) { UNBOUNDED } else { bounded(left.corners(right, |a, b| a + b)) }
}

pub(super) fn times(left: Range, right: Range) -> Range {
    bounded(left.corners(right, |a, b| a.saturating_mul(b).clamp(-LIMIT, LIMIT)))
}

impl Terms {
    pub fn hull(&self, terms: &[Term]) -> Range {
        terms.iter().map(|&term| self.range(term)).reduce(Range::hull).expect("there is a term")
    }

    pub fn fits(&self, term: Term, bits: u32, signed: bool) -> bool {
        Range::of(bits, signed).contains(self.range(term))
    }

    /// Notes that a term also lies in this range.
    pub(super) fn restrict(&mut self, term: Term, range: Range) {
        let known = &mut self.entries[term.0 as usize].range;
        if range != UNBOUNDED {
            *known = Range::new(known.low.max(range.low), known.high.min(range.high));
        }
    }

    pub(super) fn infer_range(&self, node @ Node { kind, args }: &Node) -> Range {
        let of = |position: usize| self.range(args[position]);
        match *kind {
            Kind::Sum { constant, ref factors } => {
                let parts = args.iter().zip(factors).map(|(&arg, &by)| times(self.range(arg), Range::new(by, by)));
                let whole = parts.fold(Range::new(constant, constant), plus);
                let tight = self.range_at_corners(node).unwrap_or(whole);
                Range::new(whole.low.max(tight.low), whole.high.min(tight.high))
            }
            Kind::Input(_) => UNBOUNDED,
            Kind::Load(cell) => Range::of(cell.bits, false),
            Kind::Wrap { bits, signed } => Range::of(bits, signed),
            Kind::Shared => of(0),
            Kind::Product if args[0] == args[1] => bounded(Range { low: 0, ..times(of(0), of(0)) }),
            Kind::Product => times(of(0), of(1)),
            Kind::Power => Range::new(1_i128 << of(0).low, 1_i128 << of(0).high),
            Kind::ShiftRight => of(0).corners(of(1), |a, b| a >> b),
            Kind::Quotient => of(0).corners(of(1), |a, b| a / b),
            Kind::And | Kind::Or | Kind::Xor => {
                let (natural, both) = ([of(0), of(1)].into_iter().filter(|it| it.low >= 0), of(0).hull(of(1)));
                let above = (both.high.max(-1 - both.low) as u128 + 1).next_power_of_two() as i128;
                match natural.map(|it| it.high).min().filter(|_| *kind == Kind::And) {
                    Some(high) => Range::new(0, high),
                    None => bounded(Range::new(if both.low < 0 { -above } else { 0 }, above - 1)),
                }
            }
            Kind::Min => of(0).corners(of(1), i128::min),
            Kind::Max => of(0).corners(of(1), i128::max),
            Kind::Abs => Range::new(0, of(0).magnitude()),
            Kind::Less | Kind::Equal => Range::new(0, 1),
            Kind::Select => of(1).hull(of(2)),
        }
    }

    /// Narrows the range of a sum of magnitudes of sums, which cannot all be greatest at once.
    pub(super) fn tighten(&mut self, sum: Term) {
        let (parts, constant) = self.parts(sum);
        let (magnitudes, others): (Vec<_>, Vec<_>) = parts.into_iter().partition(|&(it, _)| self[it].kind == Kind::Abs);
        if !(4..=MOST_MAGNITUDES).contains(&magnitudes.len()) {
            return;
        }
        let groups = magnitudes.into_iter().map(|(term, factor)| (factor, self[term].args[0])).into_group_map();
        let groups = groups.into_iter().map(|(factor, sums)| (self.range_of_magnitudes(&sums), factor));
        let all = groups.chain(others.into_iter().map(|(term, factor)| (self.range(term), factor)));
        let range = all.map(|(range, by)| times(range, Range::new(by, by))).fold(Range::new(constant, constant), plus);
        self.restrict(sum, range);
    }

    /// With each operand as its middle plus `d`, and whatever the signs `s`, the total is at most that at the middles
    /// plus `|s M| |d|`, by the Cauchy-Schwarz inequality. And `|s M|^2` is at most the sum of the magnitudes in `M M'`.
    fn range_of_magnitudes(&self, sums: &[Term]) -> Range {
        let rows = sums.iter().map(|&sum| self.parts(sum)).collect_vec();
        let is_small = |&(term, factor): &(Term, i64)| self.fits(term, 17, true) && factor.unsigned_abs() < 1 << 16;
        if !rows.iter().flat_map(|(parts, _)| parts).all(is_small) {
            return UNBOUNDED;
        }
        // All is doubled, so that the middles are whole numbers.
        let middle =
            |&(term, factor): &(Term, i64)| (self.range(term).low + self.range(term).high) * i128::from(factor);
        let at_middles =
            rows.iter().map(|(parts, constant)| parts.iter().map(middle).sum::<i128>() + 2 * i128::from(*constant));
        let operands = rows.iter().flat_map(|(parts, _)| parts).map(|&(term, _)| term).unique();
        let spread: i128 = operands.map(|term| (self.range(term).high - self.range(term).low).pow(2)).sum();
        let factors = rows.iter().map(|(parts, _)| parts.iter().copied().collect::<FxHashMap<_, _>>()).collect_vec();
        let inner = |(one, other): (&FxHashMap<Term, i64>, &FxHashMap<Term, i64>)| {
            i128::from(one.iter().filter_map(|(term, factor)| Some(factor * other.get(term)?)).sum::<i64>().abs())
        };
        let gram: i128 = factors.iter().cartesian_product(&factors).map(inner).sum();
        Range::new(0, (at_middles.map(i128::abs).sum::<i128>() + (gram * spread).isqrt() + 1) / 2)
    }
}
