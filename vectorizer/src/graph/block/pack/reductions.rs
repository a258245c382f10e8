//! Packs the operands of one long sum, or of another operation whose order is free.

use super::{Packer, grouped};
use crate::graph::block::terms::{Kind, Term, lane_for};
use crate::graph::nodes::{Id, Lane, Method, Op, Range, Rate};
use itertools::Itertools;
use rustc_hash::FxHashSet;

/// Fewer like operands than this stay scalars.
const FEWEST: usize = 4;

impl Packer<'_, '_> {
    pub(super) fn scalar_sum(&mut self, sum: Term, bits: u32) -> Id {
        let (parts, constant) = self.terms.parts(sum);
        let mut values = Vec::new();
        for like in grouped(parts, |&(term, factor)| (self.likeness(term), factor)) {
            let (terms, factor) = (like.iter().map(|&(term, _)| term).collect_vec(), like[0].1);
            let (packs, scalars) = self.packs_of(&terms);
            values.extend(self.total(&packs, bits).map(|total| (vec![factor], total)));
            values.extend(scalars.into_iter().map(|term| (vec![factor], self.value(&[term], bits))));
        }
        self.weighted_sum(values, &[constant], bits)
    }

    /// The terms that a network has placed are packed as they lie, whatever their shapes.
    fn likeness(&self, term: Term) -> Option<u64> {
        (!self.network.holds(&[term])).then(|| self.terms.shape(term))
    }

    /// The vectors that some like terms make, and those that are left over.
    fn packs_of(&self, terms: &[Term]) -> (Vec<Vec<Term>>, Vec<Term>) {
        if terms.len() < FEWEST || !self.terms.reads_memory(terms[0]) {
            return (Vec::new(), terms.to_vec());
        }
        let packs = if self.network.holds(terms) {
            self.network.as_they_lie(terms)
        } else {
            // The differences across and down from one element have the same shape and position.
            let are_told = terms.iter().map(|&term| self.terms.position(term)).all_unique();
            let alike = grouped(terms.iter().copied(), |&term| (!are_told).then(|| self.terms.layout(term)));
            alike.iter().flat_map(|terms| self.in_memory_order(terms)).collect()
        };
        let (packs, singles): (Vec<_>, Vec<_>) = packs.into_iter().partition(|pack| pack.len() > 1);
        (packs, singles.concat())
    }

    fn total(&mut self, packs: &[Vec<Term>], bits: u32) -> Option<Id> {
        let all = Some(packs.concat()).filter(|all| !all.is_empty())?;
        let (each, count) = (self.terms.hull(&all), all.len() as i128);
        let (wide, signed) = lane_for(Range::new(each.low.min(0) * count, each.high.max(0) * count), 32);
        let wide = wide.min(bits.max(32));
        // Bytes and products have instructions of their own. Other vectors are added while their lanes stay short.
        let adds_short = lane_for(each, 8).0 > 8 && self.terms[all[0]].kind != Kind::Product;
        let at_once = if adds_short { (i128::from(i16::MAX) / each.magnitude()).max(1) as usize } else { 1 };
        let mut totals = Vec::new();
        for group in packs.chunk_by(|one, next| one.len() == next.len()).flat_map(|like| like.chunks(at_once)) {
            let value = match group {
                [pack] => self.summand(pack, wide),
                _ => {
                    let values = group.iter().map(|pack| (false, self.value(pack, 16))).collect();
                    let (_, sum) = self.add_up(values);
                    self.graph().resize(sum, wide, true)
                }
            };
            totals.push((false, self.across(Lane::Add, value, group[0].len())));
        }
        let (_, total) = self.add_up(totals);
        Some(self.graph().resize(total, bits, signed))
    }

    /// The square of a difference of bytes is a product of bytes, once its sign is dropped.
    fn summand(&mut self, pack: &[Term], bits: u32) -> Id {
        let root = |&term: &Term| {
            let args = Some(&self.terms[term].args).filter(|_| self.terms[term].kind == Kind::Product)?;
            (args[0] == args[1] && self.terms.range(args[0]).magnitude() < 256).then_some(args[0])
        };
        let Some(roots) =
            pack.iter().map(root).collect::<Option<Vec<_>>>().filter(|_| self.grammar.instruction("udot", 8).is_some())
        else {
            return self.value(pack, bits);
        };
        let magnitudes = roots.into_iter().map(|root| self.terms.make(Kind::Abs, &[root])).collect_vec();
        let value = self.value(&magnitudes, bits);
        self.graph().apply(Lane::Mul, &[value, value])
    }

    fn across(&mut self, lane: Lane, vector: Id, count: usize) -> Id {
        let graph = self.graph();
        match (graph.rate(vector), lane) {
            (Rate::Varying, _) => graph.add(Op::Reduce(lane, Method::AfterLoop), graph[vector].ty, &[vector]),
            (_, Lane::Add) => self.apply_number(Lane::Mul, vector, count as i64),
            (_, Lane::Xor) => self.apply_number(Lane::Mul, vector, count as i64 % 2),
            _ => vector,
        }
    }

    /// A chain of minima, maxima or bitwise operations, if it is long enough for vectors.
    pub(super) fn reduction(&mut self, root: Term, bits: u32) -> Option<Id> {
        let kind = self.terms[root].kind.clone();
        let choices = match kind {
            Kind::And => [Lane::And; 2],
            Kind::Or => [Lane::Or; 2],
            Kind::Xor => [Lane::Xor; 2],
            Kind::Min => [Lane::UMin, Lane::SMin],
            Kind::Max => [Lane::UMax, Lane::SMax],
            _ => return None,
        };
        let (mut pending, mut seen, mut operands) = (vec![root], FxHashSet::default(), Vec::new());
        while let Some(term) = pending.pop() {
            // An operand that comes twice would cancel in an exclusive or.
            seen.insert(term).then_some(())?;
            match self.terms[term].kind == kind && (term == root || !self.network.holds(&[term])) {
                true => pending.extend(&self.terms[term].args),
                false => operands.push(term),
            }
        }
        let range = self.terms.hull(&operands);
        let (whole, signed) = lane_for(range, 8);
        let narrow = Some(if choices[0] == choices[1] { whole.min(bits) } else { whole }).filter(|&it| it <= 64)?;
        let lane = choices[usize::from(signed)];
        let like = grouped(operands.into_iter().sorted(), |&term| self.likeness(term));
        let (packs, scalars): (Vec<_>, Vec<_>) = like.iter().map(|terms| self.packs_of(terms)).unzip();
        let packs = Some(packs.concat()).filter(|packs| !packs.is_empty())?;
        let mut values = scalars.concat().into_iter().map(|term| self.value(&[term], narrow)).collect_vec();
        for group in grouped(packs, Vec::len) {
            let vectors = group.iter().map(|pack| self.value(pack, narrow)).collect_vec();
            let vector = vectors.into_iter().tree_reduce(|one, other| self.graph().apply(lane, &[one, other]))?;
            values.push(self.across(lane, vector, group[0].len()));
        }
        let value = values.into_iter().reduce(|one, other| self.graph().apply(lane, &[one, other]))?;
        Some(self.graph().resize(value, bits, signed))
    }
}
