//! Packs a sum in each lane.

use super::network::Bundle;
use super::products::Column;
use super::{Packer, grouped};
use crate::graph::block::terms::Term;
use crate::graph::nodes::{Id, Lane, Op, Range};
use itertools::Itertools;

/// So many like operands are better added up across lanes, unless each lane's lie just beside the last one's.
const LONG_SUM: usize = 16;

impl Packer<'_, '_> {
    pub(super) fn sum(&mut self, lanes: &[Term], bits: u32) -> Id {
        if let [term] = *lanes {
            return self.scalar_sum(term, bits);
        }
        let bundle = match self.network.bundle(lanes) {
            Some(bundle) => bundle.clone(),
            None if self.are_totals(lanes) => {
                return self.in_groups(lanes, bits, lanes.iter().map(|&it| vec![it]).collect());
            }
            None => self.align(lanes),
        };
        // A lane that is no sum is its own operand, and must not lead back here.
        if bundle.columns.iter().any(|column| column == lanes) {
            return self.by_shape(lanes, bits);
        }
        let mut constants = lanes.iter().map(|&term| self.terms.parts(term).1).collect_vec();
        let mut columns = bundle.factors.into_iter().zip(bundle.columns).collect_vec();
        let lost = if bits == 32 { self.sign_halfwords(&mut columns) } else { None };
        let invariants = self.take_invariants(lanes, &mut columns);
        let products = self.byte_products(lanes, &mut columns, &mut constants, bits);
        let columns = if bits > 16 && !self.network.holds(lanes) { self.add_short_columns(columns) } else { columns };
        let mut parts = products.into_iter().map(|product| (vec![1; lanes.len()], product)).collect_vec();
        parts.extend(columns.into_iter().map(|(factors, column)| (factors, self.value(&column, bits))));
        if lost.is_some() || !invariants.is_empty() {
            let of_lane = |(lane, &constant): (usize, &i64)| {
                let own = invariants.iter().map(|(factors, terms)| (terms[lane], factors[lane]));
                self.terms.sum(own.chain(lost.map(|lost| (lost, 1))), constant)
            };
            let rest = constants.iter().enumerate().map(of_lane).collect_vec();
            let rest = self.value(&rest, bits);
            // LLVM would move the constant back out of it, and into the loop.
            let rest = if invariants.is_empty() { rest } else { self.graph().apply(Lane::Hide, &[rest]) };
            let sum = self.added_to(rest, parts, bits);
            self.note_range(sum, lanes, bits);
            return sum;
        }
        let sum = self.weighted_sum(parts, &constants, bits);
        // The patterns for rounding need to know that adding the constant cannot overflow.
        if let Some((Lane::Add, &[rest, last])) = self.graph().as_lane(sum)
            && let Some(constant @ 1..) =
                self.graph().as_integer(last).filter(|&it| constants.iter().all(|&own| own == it))
        {
            let Range { low, high } = self.terms.hull(lanes);
            let (before, whole) =
                (Range::new(low - i128::from(constant), high - i128::from(constant)), Range::of(bits, true));
            if bits == 16 && lanes.iter().all(|&term| self.terms.has_short_parts(term)) {
                self.graph().restrict(rest, Range::new(i16::MIN, i64::from(i16::MAX) - constant));
            } else if whole.contains(before) && high <= whole.high {
                self.graph().restrict(rest, before);
                self.graph().restrict(sum, Range { low, high });
            }
        }
        sum
    }

    /// Products are added to `start` one by one, so that one instruction can make and add each.
    fn added_to(&mut self, start: Id, parts: Vec<(Vec<i64>, Id)>, bits: u32) -> Id {
        let is_product = |(factors, id): &(Vec<i64>, Id)| {
            self.vectors.graph[*id].op == Op::Lane(Lane::Mul) && factors.iter().all(|&factor| factor == 1)
        };
        let (products, others): (Vec<_>, Vec<_>) = parts.into_iter().partition(is_product);
        let start = products.iter().fold(start, |sum, &(_, product)| self.graph().apply(Lane::Add, &[sum, product]));
        let args = [self.weighted_sum(others, &[0], bits), start];
        self.graph().apply(Lane::Add, &args)
    }

    /// Takes out the columns that are the same in every step, if adding them up beforehand spares an addition in each.
    fn take_invariants(&self, sums: &[Term], columns: &mut Vec<Column>) -> Vec<Column> {
        let is_invariant = |(_, terms): &Column| !terms.iter().any(|&term| self.terms.varies(term));
        let count = columns.iter().filter(|column| is_invariant(column)).count();
        let has_constant = sums.iter().any(|&sum| self.terms.parts(sum).1 != 0);
        let gains = count < columns.len() && count + usize::from(has_constant) > 1;
        columns.extract_if(.., |column| gains && is_invariant(column)).collect()
    }

    fn are_totals(&self, lanes: &[Term]) -> bool {
        let like =
            self.terms.parts(lanes[0]).0.into_iter().counts_by(|(term, factor)| (self.terms.shape(term), factor));
        let are_beside = match [0, 1].map(|lane| self.terms.position(lanes[lane])) {
            [Some(one), Some(next)] => (one.0, one.2) == (next.0, next.2) && (1..=8).contains(&(next.3 - one.3).abs()),
            _ => false,
        };
        like.values().any(|&count| count >= LONG_SUM) && !are_beside
    }

    /// Lines up the operands by shape and position. A lane that lacks one takes another lane's, times zero.
    fn align(&self, lanes: &[Term]) -> Bundle {
        let parts = lanes.iter().enumerate().flat_map(|(lane, &sum)| {
            let own = self.terms.parts(sum).0.into_iter().sorted_by_key(|&(term, _)| (self.terms.position(term), term));
            own.map(move |(term, factor)| (lane, term, factor))
        });
        let mut bundle = Bundle { columns: Vec::new(), factors: Vec::new() };
        for like in grouped(parts, |&(_, term, _)| self.terms.shape(term)) {
            let by_lane = like.into_iter().map(|(lane, term, factor)| (lane, (term, factor))).into_group_map();
            for rank in 0..by_lane.values().map(Vec::len).max().unwrap_or(0) {
                let found = (0..lanes.len()).map(|lane| by_lane.get(&lane)?.get(rank).copied()).collect_vec();
                let (any, _) = *found.iter().flatten().next().expect("some lane has so many");
                let (column, factors) = found.into_iter().map(|part| part.unwrap_or((any, 0))).unzip();
                bundle.columns.push(column);
                bundle.factors.push(factors);
            }
        }
        bundle
    }

    /// Operands with the same factors are added before they are multiplied.
    pub(super) fn weighted_sum(&mut self, parts: Vec<(Vec<i64>, Id)>, constants: &[i64], bits: u32) -> Id {
        let signed = parts.into_iter().map(|(factors, value)| {
            match factors.iter().all(|&factor| factor == factors[0] && factor < 0) {
                true => (factors.iter().map(|factor| factor.wrapping_neg()).collect(), true, value),
                false => (factors, false, value),
            }
        });
        let (mut products, has_pairs) = (Vec::new(), bits == 32 && self.grammar.instruction("mulpairs", 16).is_some());
        for group in grouped(signed, |(factors, ..): &(Vec<i64>, bool, Id)| factors.clone()) {
            let factors = self.numbers(&group[0].0, bits);
            let (mut is_negative, sum) =
                self.add_up(group.into_iter().map(|(_, is_negative, value)| (is_negative, value)).collect());
            let mut factors = factors;
            // The instruction that multiplies pairs adds them.
            if let Some(factor) =
                self.graph().as_integer(factors).filter(|&it| is_negative && has_pairs && it.count_ones() > 1)
            {
                (factors, is_negative) = (self.numbers(&[factor.wrapping_neg()], bits), false);
            }
            products.push((is_negative, self.graph().apply(Lane::Mul, &[sum, factors])));
        }
        let constant = self.numbers(constants, bits);
        match (!products.is_empty()).then(|| self.add_up(products)) {
            Some((true, sum)) => self.graph().apply(Lane::Sub, &[constant, sum]),
            Some((false, sum)) => self.graph().apply(Lane::Add, &[sum, constant]),
            None => constant,
        }
    }

    /// Each value, and the result, comes with whether it is to be negated. Neighbours are added first, unless they are
    /// products that an instruction can add as it makes them.
    pub(super) fn add_up(&mut self, mut values: Vec<(bool, Id)>) -> (bool, Id) {
        let graph = &self.vectors.graph;
        let is_product = |&(_, id): &(bool, Id)| graph[id].op == Op::Lane(Lane::Mul) && !graph.is_uniform(id);
        let chains = self.grammar.accumulates_products() && values.iter().all(is_product);
        while values.len() > 1 {
            let add = |pair: &[(bool, Id)]| match *pair {
                [(true, first), (false, second)] => (false, self.graph().apply(Lane::Sub, &[second, first])),
                [(false, first), (true, second)] => (false, self.graph().apply(Lane::Sub, &[first, second])),
                [(is_negative, first), (_, second)] => (is_negative, self.graph().apply(Lane::Add, &[first, second])),
                _ => pair[0],
            };
            let (now, later) = values.split_at(if chains { 2 } else { values.len() });
            values = now.chunks(2).map(add).chain(later.iter().copied()).collect();
        }
        values[0]
    }
}
