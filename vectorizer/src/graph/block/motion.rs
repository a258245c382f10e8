//! How an address moves from one row of a loop to the next.

use super::terms::{Kind, Node, Term, Terms};
use super::trace::Memory;
use itertools::{Either, Itertools};

#[derive(Clone, Copy)]
pub struct RowCounter<'a, 'm> {
    /// The number of a step's first row, and how many rows there are.
    pub index: Term,
    pub count: Term,
    pub one_row: &'a Memory<'m>,
}

impl RowCounter<'_, '_> {
    pub fn last_row(self, terms: &mut Terms) -> Term {
        terms.sum([(self.count, 1)], -1)
    }

    /// A distance as a rest plus a multiple of the row's number.
    pub fn split(self, terms: &mut Terms, distance: Term) -> (Term, Term) {
        let ((parts, constant), one, index) = (terms.parts(distance), terms.constant(1), self.index);
        let (rest, multiples): (Vec<_>, Vec<_>) = parts.into_iter().partition_map(|(term, factor)| {
            let is_product = terms[term].kind == Kind::Product && terms[term].args.contains(&index);
            let other = terms[term].args.iter().copied().find(|&arg| is_product && arg != index);
            match other.or((term == index).then_some(one)) {
                Some(step) => Either::Right((step, factor)),
                None => Either::Left((term, factor)),
            }
        });
        (terms.sum(rest, constant), terms.sum(multiples, 0))
    }

    /// The values in the first and the last row of a term that only rises or only falls, as `y * slope >> 5` does. Adds
    /// the conditions under which that is so.
    pub fn ends(self, terms: &mut Terms, term: Term, conditions: &mut Vec<Term>) -> Option<[Term; 2]> {
        if term == self.index {
            return Some([terms.constant(0), self.last_row(terms)]);
        }
        let Node { kind, args } = terms[term].clone();
        let moving = args.iter().positions(|&arg| terms.varies(arg)).exactly_one().ok()?;
        let ends = self.ends(terms, args[moving], conditions)?;
        let are_exact = ends.iter().all(|&end| terms.fits(end, 64, true));
        let at = |terms: &mut Terms, end: Term| {
            terms.make(kind.clone(), &[&args[..moving], &[end], &args[moving + 1..]].concat())
        };
        match kind {
            Kind::Sum { .. } | Kind::Product => {}
            Kind::ShiftRight | Kind::Quotient if moving == 0 && are_exact => {}
            Kind::Wrap { .. } if are_exact => conditions.extend(ends.map(|end| {
                let wrapped = at(terms, end);
                terms.make(Kind::Equal, &[wrapped, end])
            })),
            _ => return None,
        }
        Some(ends.map(|end| at(terms, end)))
    }
}
