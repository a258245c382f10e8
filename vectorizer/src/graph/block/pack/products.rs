//! Sums of weighted bytes, in the instructions that multiply and add neighbouring lanes.

use super::windows::Tap;
use super::{Packer, grouped};
use crate::graph::block::terms::{Cell, Kind, Term};
use crate::graph::nodes::{Id, Op, Range, Scalar};
use itertools::Itertools;

/// A column of a sum, with its factors.
pub type Column = (Vec<i64>, Vec<Term>);

/// Pairing so many bytes takes shuffles across the halves of a 256-bit register, which cost all that it saves.
const AWKWARD_LANES: usize = 16;

/// A column as unsigned bytes times signed ones.
pub(super) struct Weighted {
    pub bytes: Vec<Term>,
    pub weights: Vec<Term>,
    range: Range,
}

/// With the number of its column.
pub(super) type Numbered = (usize, Weighted);

impl Packer<'_, '_> {
    pub(super) fn as_weighted(&mut self, (factors, column): &Column) -> Option<Weighted> {
        let split = |(&factor, &term): (&i64, &Term)| {
            let (node, fits) =
                (self.terms[term].clone(), |a, b| self.terms.fits(a, 8, false) && self.terms.fits(b, 8, true));
            if node.kind == Kind::Product && factor == 1 {
                return [(node.args[0], node.args[1]), (node.args[1], node.args[0])]
                    .into_iter()
                    .find(|&(a, b)| fits(a, b));
            }
            (self.terms.fits(term, 8, false) && i8::try_from(factor).is_ok())
                .then(|| (term, self.terms.constant(factor)))
        };
        let (bytes, weights): (Vec<_>, Vec<_>) = factors.iter().zip(column).map(split).collect::<Option<_>>()?;
        let range = self.terms.hull(&bytes).corners(self.terms.hull(&weights), |a, b| a * b);
        Some(Weighted { bytes, weights, range })
    }

    /// Elements that lie apart are taken out of wider lanes, and are best multiplied there.
    fn weighted(&mut self, column: &Column) -> Option<Weighted> {
        let each = self.as_weighted(column).filter(|each| !each.bytes.iter().all_equal())?;
        let offsets = each.bytes.iter().take(2).filter_map(|&term| Some(self.terms.position(term)?.3));
        offsets.collect_tuple().filter(|(first, second)| second - first < 2).map(|_| each)
    }

    /// Takes out the columns that an instruction can multiply and add, perhaps with the sums' constants, and gives what
    /// they come to.
    pub(super) fn byte_products(
        &mut self,
        sums: &[Term],
        columns: &mut Vec<Column>,
        constants: &mut [i64],
        bits: u32,
    ) -> Vec<Id> {
        let mut values = if bits == 16 { self.neighbours(sums, columns) } else { Vec::new() };
        let found =
            columns.iter().enumerate().filter_map(|(at, column)| Some((at, self.weighted(column)?))).collect_vec();
        let (taken, more) = match bits {
            16 => self.in_pairs(sums, &found).unwrap_or_default(),
            32 if self.grammar.register_bits() > 128 => self.in_wide_quads(&found, constants).unwrap_or_default(),
            32 => self.in_quads(&found).unwrap_or_default(),
            _ => Default::default(),
        };
        taken.into_iter().sorted().rev().for_each(|at| drop(columns.remove(at)));
        values.extend(more);
        values
    }

    pub(super) fn cells(&self, terms: &[Term]) -> Option<Vec<Cell>> {
        let cell = |&term: &Term| if let Kind::Load(cell) = self.terms[term].kind { Some(cell) } else { None };
        terms.iter().map(cell).collect()
    }

    /// The instructions saturate, so the sum of each pair must be known to fit.
    pub(super) fn can_add(&self, sums: &[Term], one: &Weighted, other: &Weighted) -> bool {
        Range::of(16, true).contains(one.range.corners(other.range, |a, b| a + b))
            || sums.iter().all(|&sum| self.terms.has_short_parts(sum))
    }

    /// The columns that lie in the same rows, and the same as taps if there are enough for a filter.
    fn by_rows<'a>(&self, found: &'a [Numbered]) -> Vec<(Vec<&'a Numbered>, Option<Vec<Tap>>)> {
        let rows =
            |(_, each): &&Numbered| Some(self.cells(&each.bytes)?.iter().map(|it| (it.row, it.bits)).collect_vec());
        let tap =
            |(_, each): &&Numbered| Some((self.cells(&each.bytes).filter(|it| it[0].bits == 8)?, each.weights.clone()));
        let with_taps = |like: Vec<&'a Numbered>| {
            let taps = like.iter().map(tap).collect::<Option<Vec<_>>>().filter(|taps| taps.len() > 2);
            (like, taps)
        };
        grouped(found, rows).into_iter().map(with_taps).collect()
    }

    fn in_wide_quads(&mut self, found: &[Numbered], constants: &mut [i64]) -> Option<(Vec<usize>, Vec<Id>)> {
        let instruction = self.grammar.instruction("usquads", 8)?;
        let (columns, rows): (Vec<_>, Vec<_>) =
            self.by_rows(found).into_iter().filter_map(|(like, taps)| Some((like, taps?))).unzip();
        let (taken, total) = self.sliding_quads(&rows, constants[0], instruction)?;
        let added = constants[0];
        constants.iter_mut().for_each(|constant| *constant = constant.wrapping_sub(added));
        Some((taken.into_iter().flat_map(|row| &columns[row]).map(|&&(at, _)| at).collect(), vec![total]))
    }

    fn in_pairs(&mut self, sums: &[Term], found: &[Numbered]) -> Option<(Vec<usize>, Vec<Id>)> {
        let (pairs, neighbours) =
            (self.grammar.instruction("mulbytepairs", 8)?, self.grammar.instruction("addneighbours", 8)?);
        let multiplies = found.iter().any(|(_, each)| self.terms.hull(&each.weights).magnitude() > 2);
        let (mut taken, mut values, mut others) = (Vec::new(), Vec::new(), Vec::new());
        for (like, taps) in self.by_rows(found) {
            let suits = like.iter().tuples().all(|((_, one), (_, other))| self.can_add(sums, one, other));
            match taps.filter(|_| suits).and_then(|taps| self.sliding_pairs(&taps, neighbours)) {
                Some(more) => {
                    taken.extend(like.iter().map(|&&(at, _)| at));
                    values.extend(more);
                }
                None => others.extend(like),
            }
        }
        let gains = multiplies && (sums.len() != AWKWARD_LANES || self.grammar.register_bits() == 128);
        for ((first, one), (second, other)) in others.into_iter().sorted_by_key(|(at, _)| *at).tuples() {
            if gains && self.can_add(sums, one, other) {
                let args = [&one.bytes, &one.weights, &other.bytes, &other.weights].map(|terms| self.value(terms, 8));
                taken.extend([first, second]);
                values.push(self.graph().add(Op::Machine(pairs), Scalar::Int(16), &args));
            }
        }
        Some((taken, values))
    }
}
