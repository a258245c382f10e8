//! Products of unsigned 16-bit values, such as pixels of high depth, with signed weights.

use super::Packer;
use super::products::Column;
use crate::graph::block::terms::{Kind, Term};
use itertools::Itertools;

const HALF: i64 = 1 << 15;

impl Packer<'_, '_> {
    /// Makes `x * w` into `(x - 32768) * w + 32768 * w`, because no instruction multiplies halfwords of mixed signs. x86
    /// has none for two unsigned ones either. Gives what has to be added to each sum.
    pub(super) fn sign_halfwords(&mut self, columns: &mut [Column]) -> Option<Term> {
        let found = columns.iter().enumerate().filter_map(|(at, column)| Some((at, self.unsigned_product(column)?)));
        let found = found.collect_vec();
        let is_mixed = found.iter().any(|&(_, (_, weight))| self.terms.range(weight).low < 0);
        if found.len() < 2 || !(is_mixed || self.grammar.instruction("mulpairs", 16).is_some()) {
            return None;
        }
        let lost = self.terms.sum(found.iter().map(|&(_, (_, weight))| (weight, HALF)), 0);
        for (at, (values, weight)) in found {
            let product = |value: Term| {
                let signed = self.terms.sum([(value, 1)], -HALF);
                self.terms.make(Kind::Product, &[signed, weight])
            };
            columns[at].1 = values.into_iter().map(product).collect();
        }
        Some(lost)
    }

    /// The values and their one weight.
    fn unsigned_product(&self, (factors, column): &Column) -> Option<(Vec<Term>, Term)> {
        let (first, terms) = (&self.terms[column[0]], &self.terms);
        let are_plain =
            factors.iter().all(|&factor| factor == 1) && column.iter().all(|&it| terms[it].kind == Kind::Product);
        let split = |&weight: &Term| {
            let other =
                |&term: &Term| Some(terms[term].args[1 - terms[term].args.iter().position(|&it| it == weight)?]);
            let values = column.iter().map(other).collect::<Option<Vec<_>>>()?;
            let is_unsigned = |&value: &Term| terms.fits(value, 16, false) && !terms.fits(value, 16, true);
            (terms.fits(weight, 16, true) && values.iter().all(is_unsigned)).then_some((values, weight))
        };
        first.args.iter().filter(|_| are_plain).find_map(split)
    }
}
