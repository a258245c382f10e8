//! Adds up in 16-bit lanes those operands of a wider sum that allow it.

use super::products::Column;
use super::{Packer, grouped};
use crate::graph::block::terms::{Term, common_factor, lane_for};
use itertools::Itertools;

impl Packer<'_, '_> {
    /// Makes one column of each group that has a short sum, once its common factor is taken out. The groups are all of
    /// the small columns, or else those with the same factor.
    pub(super) fn add_short_columns(&mut self, columns: Vec<Column>) -> Vec<Column> {
        let is_small = |(factors, terms): &Column| {
            let is_vector = !terms.iter().all_equal() && !self.network.holds(terms);
            is_vector && factors.iter().all_equal() && self.terms.hull(terms).magnitude() < 1 << 14
        };
        let (small, mut columns): (Vec<_>, Vec<_>) = columns.into_iter().partition(is_small);
        if let Some(whole) = self.short_sum(&small) {
            columns.push(whole);
            return columns;
        }
        for like in grouped(small, |(factors, _)| factors[0].unsigned_abs()) {
            columns.extend(self.short_sum(&like).map_or(like, |sum| vec![sum]));
        }
        columns
    }

    fn short_sum(&mut self, columns: &[Column]) -> Option<Column> {
        let lanes = columns.get(1)?.1.len();
        let common = common_factor(columns.iter().map(|(factors, _)| factors[0]))?;
        let sum =
            |lane: usize| self.terms.sum(columns.iter().map(|(factors, terms)| (terms[lane], factors[0] / common)), 0);
        let sums: Vec<Term> = (0..lanes).map(sum).collect();
        (lane_for(self.terms.hull(&sums), 16).0 == 16).then(|| (vec![common; lanes], sums))
    }
}
