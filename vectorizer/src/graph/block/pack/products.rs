//! Sums of weighted bytes, in the instructions that multiply and add neighbouring lanes.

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

impl Packer<'_, '_> {
    fn weighted(&mut self, (factors, column): &Column) -> Option<Weighted> {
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
        // Elements that lie apart are taken out of wider lanes, and are best multiplied there.
        let offsets = bytes.iter().take(2).filter_map(|&term| Some(self.terms.position(term)?.3)).collect_tuple();
        (offsets.is_some_and(|(first, second)| second - first < 2) && !bytes.iter().all_equal()).then_some(Weighted {
            bytes,
            weights,
            range,
        })
    }

    /// Takes out the columns that an instruction can multiply and add, and gives what they come to.
    pub(super) fn byte_products(&mut self, sums: &[Term], columns: &mut Vec<Column>, bits: u32) -> Vec<Id> {
        let mut values = if bits == 16 { self.neighbours(columns) } else { Vec::new() };
        let found =
            columns.iter().enumerate().filter_map(|(at, column)| Some((at, self.weighted(column)?))).collect_vec();
        let (taken, more) = match bits {
            16 => self.in_pairs(sums, &found).unwrap_or_default(),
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

    /// Takes out each two columns that are the even and the odd bytes of some rows, and gives their sums.
    fn neighbours(&mut self, columns: &mut Vec<Column>) -> Vec<Id> {
        let mut values = Vec::new();
        let Some(instruction) = self.grammar.instruction("addneighbours", 8) else { return values };
        loop {
            let plain = |(factors, terms): &Column| {
                self.cells(terms).filter(|it| it[0].bits == 8 && factors.iter().all(|&by| by == 1))
            };
            let cells = columns.iter().map(plain).tuple_windows().find_position(|pair| match pair {
                (Some(even), Some(odd)) => {
                    even[0].after(2) == even[1] && even.iter().map(|it| it.after(1)).eq(odd.clone())
                }
                _ => false,
            });
            let Some((at, (Some(even), Some(odd)))) = cells else { return values };
            columns.drain(at..at + 2);
            let args = [self.load(&even.into_iter().interleave(odd).collect_vec()), self.numbers(&[1], 8)];
            values.push(self.graph().add(Op::Machine(instruction), Scalar::Int(16), &args));
        }
    }

    /// The instruction saturates, so the sum of each pair must be known to fit.
    fn in_pairs(&mut self, sums: &[Term], found: &[(usize, Weighted)]) -> Option<(Vec<usize>, Vec<Id>)> {
        let (pairs, neighbours) =
            (self.grammar.instruction("mulbytepairs", 8)?, self.grammar.instruction("addneighbours", 8)?);
        let is_short = sums.iter().all(|&sum| self.terms.has_short_parts(sum));
        let fit = |one: &Weighted, other: &Weighted| {
            is_short || Range::of(16, true).contains(one.range.corners(other.range, |a, b| a + b))
        };
        let multiplies = found.iter().any(|(_, each)| self.terms.hull(&each.weights).magnitude() > 2);
        let rows = |(_, each): &&(usize, Weighted)| {
            Some(self.cells(&each.bytes)?.iter().map(|it| (it.row, it.bits)).collect_vec())
        };
        let (mut taken, mut values, mut others) = (Vec::new(), Vec::new(), Vec::new());
        for like in grouped(found, rows) {
            let taps = like
                .iter()
                .map(|(_, each)| Some((self.cells(&each.bytes).filter(|it| it[0].bits == 8)?, each.weights.clone())));
            let suits = like.len() > 2 && like.iter().tuples().all(|((_, one), (_, other))| fit(one, other));
            match taps
                .collect::<Option<Vec<_>>>()
                .filter(|_| suits)
                .and_then(|taps| self.sliding_pairs(&taps, neighbours))
            {
                Some(more) => {
                    taken.extend(like.iter().map(|&&(at, _)| at));
                    values.extend(more);
                }
                None => others.extend(like),
            }
        }
        let gains = multiplies && (sums.len() != AWKWARD_LANES || self.grammar.register_bits() == 128);
        for ((first, one), (second, other)) in others.into_iter().sorted_by_key(|(at, _)| *at).tuples() {
            if gains && fit(one, other) {
                let args = [&one.bytes, &one.weights, &other.bytes, &other.weights].map(|terms| self.value(terms, 8));
                taken.extend([first, second]);
                values.push(self.graph().add(Op::Machine(pairs), Scalar::Int(16), &args));
            }
        }
        Some((taken, values))
    }
}
