//! Bounds a sum whose products share a factor. `a * m + b * (255 - m)` fits 16 bits, though its two products might not
//! if each were at its greatest.

use super::range::{plus, times};
use super::{Kind, Node, Term, Terms};
use crate::graph::nodes::Range;
use itertools::Itertools;

const MOST_ATOMS: usize = 48;
const MOST_REPEATED: usize = 3;

impl Terms {
    /// A sum of products in which no atom multiplies itself has its extremes where each atom has one of its own.
    pub(super) fn range_at_corners(&self, sum: &Node) -> Option<Range> {
        sum.args.iter().find(|&&arg| self[arg].kind == Kind::Product)?;
        let atoms = self.atoms(sum)?;
        let repeated = atoms.into_iter().duplicates().collect_vec();
        (1..=MOST_REPEATED).contains(&repeated.len()).then_some(())?;
        let ends = |&atom: &Term| [self.range(atom).low, self.range(atom).high].map(|end| (atom, Range::new(end, end)));
        let are_bounded = repeated.iter().all(|&atom| self.fits(atom, 33, true));
        let corners = repeated.iter().map(ends).multi_cartesian_product();
        corners.filter(|_| are_bounded).map(|corner| self.range_at(sum, &corner)).reduce(Range::hull)
    }

    fn is_atom(&self, term: Term) -> bool {
        !matches!(self[term].kind, Kind::Sum { .. } | Kind::Product | Kind::Shared)
    }

    /// Each as often as it is used. `None` if there are too many, or if one is on both sides of a product.
    fn atoms(&self, node: &Node) -> Option<Vec<Term>> {
        let mut all = Vec::new();
        for &arg in &node.args {
            let own = if self.is_atom(arg) { vec![arg] } else { self.atoms(&self[arg])? };
            let is_power = node.kind == Kind::Product && own.iter().any(|atom| all.contains(atom));
            all.extend(own);
            (!is_power && all.len() <= MOST_ATOMS).then_some(())?;
        }
        Some(all)
    }

    fn range_at(&self, node: &Node, corner: &[(Term, Range)]) -> Range {
        let of = |&arg: &Term| match corner.iter().find(|(atom, _)| *atom == arg) {
            Some(&(_, end)) => end,
            None if self.is_atom(arg) => self.range(arg),
            None => self.range_at(&self[arg], corner),
        };
        let args = node.args.iter().map(of);
        match node.kind {
            Kind::Sum { constant, ref factors } => args
                .zip(factors)
                .map(|(arg, &by)| times(arg, Range::new(by, by)))
                .fold(Range::new(constant, constant), plus),
            _ => args.reduce(times).expect("it has an operand"),
        }
    }
}
