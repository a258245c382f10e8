//! A bounded search over the orders in which families of rules can rewrite a loop.

use super::Grammar;
use crate::graph::nodes::{Graph, Id, Lane, Method, Op, Rate, Roots};
use crate::graph::target::{Class, OperationCosts};
use itertools::Itertools;
use rustc_hash::FxHashSet;

/// A form that costs this many times the best is dropped.
const THRESHOLD: f64 = 1.5;
/// The forms that are rewritten further at each depth.
const BEAM: usize = 4;
const MOST_FAMILIES: usize = 4;
const MOST_VARIANTS: usize = 3;

/// One form of a loop's body.
#[derive(Clone)]
pub struct Variant {
    pub roots: Roots,
    /// What made it, in order.
    pub families: Vec<&'static str>,
    /// The cycles for as many iterations as a register has bytes, if nothing overlapped.
    cost: f64,
}

impl Grammar<'_> {
    /// The cheapest forms of a loop, best first.
    pub fn search(&self, graph: &mut Graph, roots: &Roots, costs: &OperationCosts) -> Vec<Variant> {
        self.search_among(model::plan::FAMILIES, graph, roots, costs)
    }

    /// The same with only these families.
    pub fn search_among(
        &self,
        allowed: &[&str],
        graph: &mut Graph,
        roots: &Roots,
        costs: &OperationCosts,
    ) -> Vec<Variant> {
        let variant = |graph: &Graph, roots: Roots, families| {
            let cost = graph.live(&roots).into_iter().map(|id| self.cost(graph, id, costs)).sum();
            Variant { roots, families, cost }
        };
        let families: Vec<_> =
            self.rules.iter().map(|(rule, _)| rule.family).filter(|it| allowed.contains(it)).unique().collect();
        let mut found = vec![variant(graph, roots.clone(), Vec::new())];
        let (mut frontier, mut seen) = (found.clone(), FxHashSet::from_iter([roots.clone()]));
        for _ in 0..MOST_FAMILIES {
            let mut forks = Vec::new();
            for (from, &family) in
                frontier.iter().cartesian_product(&families).filter(|(from, it)| !from.families.contains(it))
            {
                let roots = self.rewrite(graph, &from.roots, family, &mut Vec::new());
                if let Some(roots) = roots.filter(|roots| seen.insert(roots.clone())) {
                    forks.push(variant(graph, roots, [&from.families[..], &[family]].concat()));
                }
            }
            frontier = cheapest(forks, BEAM);
            found.extend(frontier.iter().cloned());
        }
        cheapest(found, MOST_VARIANTS)
    }

    fn cost(&self, graph: &Graph, id: Id, costs: &OperationCosts) -> f64 {
        let (node, isa) = (&graph[id], self.target.isa);
        if graph.rate(id) != Rate::Varying && !node.op.accumulates() {
            return 0.0;
        }
        let of = |class| costs.of(class, isa);
        let registers = |id: Id| f64::from(graph.factor(id) * graph.bits(id).max(8) / 8);
        let operands = node.args.iter().filter(|&&arg| graph.rate(arg) == Rate::Varying).map(|&arg| registers(arg));
        let (own, taken) = (registers(id), operands.fold(0.0, f64::max));
        let lanes = f64::from(self.target.register_bits / 8);
        match node.op {
            Op::Lane(Lane::Mul) if isa.multiplies_halfwords_only && node.ty.bits() != 16 => {
                2.0 * own * of(Class::Multiply)
            }
            // One step for each halving.
            Op::Lane(Lane::Trunc) => (2.0 * (taken - own)).max(own) * of(Class::Shuffle),
            Op::Lane(lane) => own.max(taken) * of(lane.class()),
            Op::Load(_) | Op::Repeated { .. } | Op::Span(_) => own * of(Class::Load),
            Op::Store(_) => own * of(Class::Store),
            Op::Gather(_) => lanes * of(Class::Load),
            Op::Scan(lane) => 3.0 * own * (of(Class::Shuffle) + of(lane.class())),
            Op::Escape => of(Class::Across),
            Op::Scatter(_) | Op::Compact(_) => lanes * of(Class::Store),
            Op::Interleave if taken == 0.0 => 0.0,
            Op::Field(_) => own.max(taken / 2.0) * of(Class::Shuffle),
            Op::Table(_) | Op::Interleave | Op::Previous | Op::Pick(_) => own * of(Class::Shuffle),
            Op::Spread { .. } => own * of(Class::Shift),
            Op::Collect => own * of(Class::Shuffle),
            Op::Machine(instruction) => {
                let count = if instruction.form.accumulates() { taken } else { own.max(taken) };
                count * instruction.classes().iter().copied().map(of).sum::<f64>()
            }
            Op::Reduce(_, Method::InLoop) => own * of(Class::Across),
            Op::Reduce(lane, _) => own * of(lane.class()),
            Op::Ordered => lanes * of(Class::Float),
            Op::Induction | Op::Offset(_) => own * of(Class::Simple),
            _ => 0.0,
        }
    }
}

/// Of equal costs, the form with the fewest rewrites comes first.
fn cheapest(mut variants: Vec<Variant>, most: usize) -> Vec<Variant> {
    variants.sort_by(|first, second| first.cost.total_cmp(&second.cost));
    let limit = variants.first().map_or(0.0, |best| best.cost * THRESHOLD);
    variants.into_iter().take_while(|variant| variant.cost <= limit).take(most).collect()
}
