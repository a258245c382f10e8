//! Makes one product of those that multiply the same changing value by invariants.

use super::{Kind, Term, Terms};
use std::collections::BTreeMap;

impl Terms {
    /// `w * a + (256 - w) * b` becomes `w * (a - b) + 256 * b` if only `w` changes from row to row.
    pub fn factor_invariants(&mut self, roots: &mut [Term]) {
        self.rebuild(roots, |terms, _, term| terms.factored(term).unwrap_or(term));
    }

    fn factored(&mut self, sum: Term) -> Option<Term> {
        let (parts, constant) = Some(self.parts(sum)).filter(|(parts, _)| parts.len() > 1)?;
        let (mut by_value, mut rest) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for (term, factor) in parts {
            match self.by_invariant(term) {
                Some((value, scale, offset, invariant)) => {
                    by_value.entry(value).or_default().push((term, factor, scale, offset, invariant));
                }
                None => rest.push((term, factor)),
            }
        }
        by_value.values().find(|products| products.len() > 1)?;
        for (value, products) in by_value {
            if let [(term, factor, ..)] = products[..] {
                rest.push((term, factor));
                continue;
            }
            rest.extend(products.iter().map(|&(_, factor, _, offset, it)| (it, factor.wrapping_mul(offset))));
            let weight =
                self.sum(products.iter().map(|&(_, factor, scale, _, it)| (it, factor.wrapping_mul(scale))), 0);
            rest.push((self.make(Kind::Product, &[value, weight]), 1));
        }
        let same = self.sum(rest, constant);
        self.restrict(same, self.range(sum));
        Some(same)
    }

    /// A product as `(scale * value + offset) * invariant`.
    fn by_invariant(&self, term: Term) -> Option<(Term, i64, i64, Term)> {
        let (changing, invariant) = match self[term].args[..] {
            [one, other] | [other, one]
                if self[term].kind == Kind::Product && self.varies(one) && !self.varies(other) =>
            {
                (one, other)
            }
            _ => return None,
        };
        let (parts, offset) = self.parts(changing);
        let [(value, scale)] = parts[..] else { return None };
        Some((value, scale, offset, invariant))
    }
}
