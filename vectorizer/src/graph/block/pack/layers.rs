//! Chooses the lanes for a network of butterflies, from its loads upwards.
//!
//! Whatever can be done lane by lane is done first. When nothing can, because operands share a vector, the next layer is
//! grouped so that fetching its operands is a transposition.

use super::network::{Bundle, Ready};
use super::transpose::SEGMENT_BITS;
use super::{Packer, grouped};
use crate::graph::block::terms::{Kind, Term};
use crate::graph::nodes::Id;
use itertools::Itertools;

/// A sum of so many operands with one factor is a total, and no part of the network.
const TOTAL: usize = 8;

/// With as many vectors as lanes, each lane comes from a vector of its own. Otherwise two vectors exchange halves.
fn across_vectors(ready: &[Ready], lanes: usize) -> Vec<Vec<&Ready>> {
    let mut groups = Vec::new();
    for mut like in grouped(ready, |each| each.action.clone()) {
        like.sort_by_key(|each| each.places.clone());
        let by_lanes = grouped(like.iter().copied(), |each| each.places.iter().map(|place| place.1).collect_vec());
        if by_lanes.iter().all(|group| group.len() % lanes == 0) {
            groups.extend(by_lanes.iter().flat_map(|group| group.chunks(lanes)).map(<[_]>::to_vec));
            continue;
        }
        for mut group in like.chunks(lanes).map(<[_]>::to_vec) {
            let sources = group.iter().flat_map(|each| &each.places).map(|place| place.0).unique().collect_vec();
            if sources.len() == 2 && group.iter().all(|each| matches!(each.places[..], [a, b] if a.0 == b.0)) {
                let lanes_of = |each: &Ready| [each.places[0].1, each.places[1].1].into_iter().sorted().collect_vec();
                group.sort_by_key(|each| lanes_of(each)[usize::from(each.places[0].0 != sources[0])]);
            }
            groups.push(group);
        }
    }
    groups.retain(|group| group.len() > 1);
    groups
}

impl Packer<'_, '_> {
    /// Says whether the roots have any shared sums, and so a network.
    pub fn place_network(&mut self, roots: &[Term]) -> bool {
        let mut waiting = self.terms.live(roots);
        waiting.retain(|&term| self.terms.reads_memory(term));
        let shared = waiting.iter().copied().filter(|&term| self.terms[term].kind == Kind::Shared).collect_vec();
        let loads = self.terms.live(&shared).into_iter().filter(|&term| matches!(self.terms[term].kind, Kind::Load(_)));
        for like in grouped(loads, |&term| self.terms.shape(term)) {
            for vector in self.in_memory_order(&like).into_iter().filter(|vector| vector.len() > 1) {
                self.network.compute(vector, Bundle { columns: Vec::new(), factors: Vec::new() });
            }
        }
        loop {
            waiting.retain(|&term| !self.network.holds(&[term]));
            let ready = waiting.iter().filter_map(|&term| self.ready(term)).collect_vec();
            let groups = Some(self.network.lane_by_lane(&ready)).filter(|groups| !groups.is_empty());
            let groups = groups.unwrap_or_else(|| across_vectors(&ready, self.lanes));
            if groups.is_empty() {
                return !shared.is_empty();
            }
            for group in groups {
                let column = |position: usize| group.iter().map(|each| each.operands[position]).unzip();
                let (columns, factors) = (0..group[0].operands.len()).map(column).unzip();
                self.network.compute(group.iter().map(|each| each.term).collect(), Bundle { columns, factors });
            }
        }
    }

    fn ready(&self, term: Term) -> Option<Ready> {
        let (node, place) = (&self.terms[term], |operand: Term| self.network.latest.get(&operand).copied());
        if node.args.is_empty() || node.args.iter().any(|&arg| self.terms.reads_memory(arg) && place(arg).is_none()) {
            return None;
        }
        let is_sum = matches!(node.kind, Kind::Sum { .. });
        let mut operands =
            if is_sum { self.terms.parts(term).0 } else { node.args.iter().map(|&arg| (arg, 1)).collect() };
        if is_sum || matches!(node.kind, Kind::Min | Kind::Max) {
            operands.sort_by_key(|&(operand, factor)| {
                (std::cmp::Reverse(factor), place(operand).is_none(), place(operand))
            });
        }
        if operands.iter().counts_by(|operand| operand.1).values().any(|&count| count >= TOTAL) {
            return None;
        }
        let role =
            |&(operand, factor): &(Term, i64)| (factor, place(operand).is_none().then(|| self.terms.shape(operand)));
        let action = ((!is_sum).then(|| node.kind.clone()), operands.iter().map(role).collect());
        let places = operands.iter().filter_map(|&(operand, _)| place(operand)).collect();
        Some(Ready { term, operands, places, action })
    }

    /// Shuffles together terms that the network has placed. Lanes from many vectors come by steps that interleave halves
    /// of two, which the other lanes of a transposition then share.
    pub(super) fn gather(&mut self, terms: &[Term], bits: u32) -> Id {
        let mut places = terms.iter().map(|term| self.network.computed[term]).collect_vec();
        let numbers = places.iter().map(|place| place.0).unique().collect_vec();
        let mut sources = Vec::new();
        for &number in &numbers {
            let vector = self.network.vectors[number].clone();
            sources.push((self.value(&vector, bits), vector.len()));
        }
        places
            .iter_mut()
            .for_each(|place| place.0 = numbers.iter().position(|&it| it == place.0).expect("it is listed"));
        let (size, mut run) = (sources[0].1, 1);
        let segment = size.min(SEGMENT_BITS / bits as usize);
        let is_regular = size.is_power_of_two() && sources.len() > 2 && sources.iter().all(|source| source.1 == size);
        while is_regular && sources.len() % 2 == 0 && run < segment {
            let Ok(half) = places.iter().map(|place| place.1 % segment / (segment / 2)).all_equal_value() else {
                break;
            };
            let from = |lane: usize| {
                let within = lane % segment / (2 * run) * run + lane % run;
                lane / run % 2 * size + lane / segment * segment + half * segment / 2 + within
            };
            let lanes = (0..size).map(from).collect_vec();
            sources = sources.chunks(2).map(|pair| (self.pick(pair, lanes.clone()), size)).collect();
            for (source, lane) in &mut places {
                let before = *source % 2 * size + *lane;
                (*source, *lane) = (*source / 2, lanes.iter().position(|&it| it == before).expect("its half is kept"));
            }
            run *= 2;
        }
        let start = |source: usize| sources[..source].iter().map(|source| source.1).sum::<usize>();
        let lanes = places.iter().map(|&(source, lane)| start(source) + lane).collect();
        self.pick(&sources, lanes)
    }
}
