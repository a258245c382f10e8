//! Adds up each row of a two-dimensional filter once, for all the rows of results that use it.

use super::{Kind, Row, Term, Terms, common_factor};
use itertools::Itertools;
use std::collections::BTreeMap;

impl Terms {
    /// Changes nothing unless that spares at least a fifth of the rows' sums.
    pub fn share_row_sums(&mut self, roots: &mut [Term]) {
        let splits = self.live(roots).into_iter().filter_map(|term| self.by_rows(term)).collect_vec();
        let all = splits.iter().flat_map(|&sum| self[sum].args.clone());
        let uses = all.filter(|&term| self[term].kind == Kind::Shared).collect_vec();
        if !uses.is_empty() && 5 * uses.iter().unique().count() <= 4 * uses.len() {
            self.rebuild(roots, |terms, _, term| terms.by_rows(term).unwrap_or(term));
        }
    }

    /// The same sum with the elements of each row as one operand, if several rows have several.
    fn by_rows(&mut self, sum: Term) -> Option<Term> {
        let (parts, constant) = Some(self.parts(sum)).filter(|(parts, _)| parts.len() >= 4)?;
        let mut rows = BTreeMap::<_, Vec<_>>::new();
        for (term, factor) in parts.into_iter().sorted_by_key(|&(term, _)| self.position(term)) {
            rows.entry(self.row_of(term)).or_default().push((term, factor));
        }
        let mut parts = rows.remove(&None).unwrap_or_default();
        rows.values().filter(|row| row.len() > 1).nth(1)?;
        for row in rows.into_values() {
            let common = common_factor(row.iter().map(|&(_, factor)| factor))?;
            let own = self.sum(row.into_iter().map(|(term, factor)| (term, factor / common)), 0);
            parts.push((self.make(Kind::Shared, &[own]), common));
        }
        Some(self.sum(parts, constant))
    }

    /// The row of a cell, or of its signed value.
    fn row_of(&self, term: Term) -> Option<Row> {
        match self[term].kind {
            Kind::Load(cell) => Some(cell.row),
            Kind::Wrap { .. } => self.row_of(self[term].args[0]),
            _ => None,
        }
    }
}
