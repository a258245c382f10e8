//! Where each term of a network of butterflies lies, among the vectors that have been chosen so far.

use super::grouped;
use crate::graph::block::terms::{Kind, Term};
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// A vector by its number, and a lane of it.
pub(super) type VectorLane = (usize, usize);

#[derive(Default)]
pub struct Network {
    pub(super) vectors: Vec<Vec<Term>>,
    /// For the vectors that are computed and not shuffled together.
    pub(super) bundles: FxHashMap<Vec<Term>, Bundle>,
    /// Where each term is computed, and where it was last brought.
    pub(super) computed: FxHashMap<Term, VectorLane>,
    pub(super) latest: FxHashMap<Term, VectorLane>,
}

/// A term whose operands all have their places, or are scalars.
pub(super) struct Ready {
    pub(super) term: Term,
    /// Each operand, with its factor in a sum.
    pub(super) operands: Vec<(Term, i64)>,
    pub(super) places: Vec<VectorLane>,
    /// The same for terms that one instruction can compute.
    pub(super) action: (Option<Kind>, Vec<(i64, Option<u64>)>),
}

impl Network {
    pub fn holds(&self, terms: &[Term]) -> bool {
        terms.iter().all(|term| self.computed.contains_key(term))
    }

    pub fn bundle(&self, terms: &[Term]) -> Option<&Bundle> {
        self.bundles.get(terms)
    }

    pub fn as_they_lie(&self, terms: &[Term]) -> Vec<Vec<Term>> {
        grouped(terms.iter().copied().sorted_by_key(|term| self.computed[term]), |term| self.computed[term].0)
    }

    fn bring(&mut self, terms: &[Term]) {
        self.latest.extend(terms.iter().zip(0..).map(|(&term, lane)| (term, (self.vectors.len(), lane))));
        self.vectors.push(terms.to_vec());
    }

    pub(super) fn compute(&mut self, terms: Vec<Term>, bundle: Bundle) {
        for column in bundle.columns.iter().filter(|column| column.iter().all_unique()) {
            if self.holds(column) && self.vectors[self.latest[&column[0]].0] != *column {
                self.bring(column);
            }
        }
        self.bring(&terms);
        self.computed.extend(terms.iter().map(|term| (*term, self.latest[term])));
        self.bundles.insert(terms, bundle);
    }

    /// The groups that take each lane of their newest operand's vector once.
    pub(super) fn lane_by_lane<'r>(&self, ready: &'r [Ready]) -> Vec<Vec<&'r Ready>> {
        let newest = |each: &Ready| *each.places.iter().max().expect("an operand has a place");
        let mut groups = Vec::new();
        for like in grouped(ready, |each| (each.action.clone(), newest(each).0)) {
            let size = self.vectors[newest(like[0]).0].len();
            let sorted = like.into_iter().sorted_by_key(|each| (newest(each).1, each.places.clone()));
            let by_lane = grouped(sorted, |each| newest(each).1);
            let complete = by_lane.iter().map(Vec::len).min().filter(|_| by_lane.len() == size).unwrap_or(0);
            groups.extend((0..complete).map(|rank| by_lane.iter().map(|lane| lane[rank]).collect()));
        }
        groups
    }
}

/// The operands of some terms, with a lane of each column for each term.
#[derive(Clone)]
pub struct Bundle {
    pub columns: Vec<Vec<Term>>,
    /// Of sums, for each column.
    pub factors: Vec<Vec<i64>>,
}
