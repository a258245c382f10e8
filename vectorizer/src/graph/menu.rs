//! The schedules that suit one form of a loop's body.

use super::editor::legality;
use super::isa::TailMask;
use super::nodes::{Graph, Id, Op, Rate, Roots, Scalar};
use super::read::Body;
use super::schedule;
use super::target::Target;
use crate::Width;
use itertools::Itertools;
use model::plan::{Dispatch, Ending, GraphPlan, MOST_DISPATCH};

/// A step of more register operations than this gains less from its length than it loses in the front end.
const LONGEST_STEP: u32 = 320;
/// The most elements that a step may gather or scatter. LLVM takes minutes over a few thousand, and they gain nothing.
const MOST_SCATTERED: u32 = 384;

pub struct Menu<'a> {
    pub body: &'a Body<'a>,
    roots: &'a Roots,
    target: &'a Target,
    vectors: Vec<Id>,
    /// The width at which the narrowest lanes fill a register.
    full: Width,
    /// The width at which the widest lanes do.
    lean: Width,
    masks: bool,
}

/// The size of the lanes that a node holds data in.
fn data_bits(graph: &Graph, id: Id) -> Option<u32> {
    let is_data = graph.rate(id) == Rate::Varying && !matches!(graph[id].ty, Scalar::Pointer(_) | Scalar::Int(1));
    is_data.then(|| graph.bits(id))
}

impl<'a> Menu<'a> {
    pub fn new(body: &'a Body, roots: &'a Roots, target: &'a Target, by_lane: bool) -> Self {
        let graph = &body.graph;
        let vectors: Vec<_> = body.live(roots).into_iter().filter(|&id| data_bits(graph, id).is_some()).collect();
        let (narrowest, widest) = vectors.iter().map(|&id| graph.bits(id)).minmax().into_option().unwrap_or((32, 32));
        let width = |bits: u32| {
            let lanes = (target.register_bits / bits).min(1 << body.once.most_lanes.ilog2());
            Width { lanes, scalable: target.is_scalable() }
        };
        let mut accesses = vectors.iter().filter(|&&id| matches!(graph[id].op, Op::Load(_) | Op::Store(_)));
        let masks = target.masks(Scalar::Int(32)) && accesses.all(|&id| target.masks(graph[id].ty));
        let masks = masks && legality::allows_masks(body) && !by_lane;
        // Scalable vectors are compacted in lanes of at least 32 bits.
        let widest = if target.is_scalable() && body.compacts() { widest.max(32) } else { widest };
        Self { body, roots, target, full: width(narrowest), lean: width(widest), masks, vectors }
    }

    /// The registers that the nodes of one vector take between them.
    fn size(&self, width: Width) -> u32 {
        let graph = &self.body.graph;
        let registers =
            |&id: &Id| (width.lanes * graph.factor(id) * graph.bits(id)).div_ceil(self.target.register_bits);
        self.vectors.iter().map(registers).sum()
    }

    pub fn allows(&self, plan: &GraphPlan) -> bool {
        let graph = &self.body.graph;
        let scattered =
            self.vectors.iter().filter(|&&id| matches!(graph[id].op, Op::Gather(_) | Op::Scatter(_))).count() as u32;
        schedule::of(plan, self.body, self.roots, self.target).is_ok_and(|stage| {
            stage.steps().all(|(width, steps)| {
                let is_short = steps.parts() == 1 || steps.parts() * self.size(width) <= LONGEST_STEP;
                is_short && steps.parts() * width.lanes * scattered <= MOST_SCATTERED
            })
        })
    }

    /// The best ending that needs no mask.
    fn unmasked(&self, width: Width, interleave: u32) -> GraphPlan {
        let overlap = GraphPlan::new(width, interleave, Ending::Overlap);
        let suits = self.allows(&overlap) && !schedule::reads_past_last_iteration(self.body, self.target);
        if suits { overlap } else { GraphPlan { ending: Ending::NarrowerVectors, ..overlap } }
    }

    fn masked(&self, width: Width, interleave: u32, limit: Option<u32>) -> GraphPlan {
        GraphPlan { dispatch: limit.map(Dispatch::Masked), ..GraphPlan::new(width, interleave, Ending::MaskedStep) }
    }

    /// Full vectors with the cheapest ending.
    fn main(&self, interleave: u32) -> GraphPlan {
        if self.masks { self.masked(self.full, interleave, None) } else { self.unmasked(self.full, interleave) }
    }

    /// Whether it has a store that would take a mask, on a target where that may be slower than going lane by lane.
    pub fn has_slow_stores(&self) -> bool {
        let graph = &self.body.graph;
        let is_masked = |&store: &Id| {
            let node = &graph[store];
            matches!(node.op, Op::Store(_)) && graph.as_integer(node.args[2]).is_none() && self.target.masks(node.ty)
        };
        self.target.isa.tail_mask == TailMask::Compare && self.roots.stores.iter().any(is_masked)
    }

    /// For a body that another differs from only in how it stores.
    pub fn few(&self) -> Vec<GraphPlan> {
        [vec![self.unmasked(self.full, 1), self.unmasked(self.full, 2)], self.dispatching(&[Dispatch::Scalar(7)])]
            .concat()
    }

    /// For a form that the cycle table does not think the best.
    pub fn short(&self) -> Vec<GraphPlan> {
        match (self.masks, self.target.isa.folds_for_free) {
            (false, _) => vec![self.unmasked(self.full, 2)],
            (true, false) => vec![self.masked(self.full, 1, Some(32)), self.masked(self.lean, 2, None)],
            (true, true) => vec![GraphPlan::new(self.full, 1, Ending::Folded)],
        }
    }

    pub fn full(&self) -> Vec<GraphPlan> {
        let (full, lean) = (self.full, self.lean);
        let folded = |width, interleave| GraphPlan::new(width, interleave, Ending::Folded);
        let main = self.main(2);
        let mut plans = vec![main.clone(), GraphPlan { jam: 2, ..main.clone() }, GraphPlan { jam: 4, ..main.clone() }];
        if self.masks {
            plans.extend([self.masked(full, 1, None), self.masked(full, 4, None), folded(full, 1), folded(full, 2)]);
            plans.extend([folded(lean, 1), self.masked(lean, 2, None)]);
            let limits =
                if self.target.has_mask_registers() { [8, 32, 256] } else { [1, 2, 4].map(|it| it * full.lanes) };
            plans.extend(limits.map(|limit| self.masked(full, 2, Some(limit))));
        } else {
            let half = Width { lanes: full.lanes / 2, ..full };
            plans.extend([self.unmasked(full, 1), self.unmasked(full, 4), self.unmasked(half, 2)]);
            plans.push(GraphPlan::new(full, 1, Ending::ScalarEpilogue));
            // Without masks, only a scalar path keeps up with LLVM on the shortest trips.
            plans.extend(self.dispatching(&[Dispatch::Scalar(3), Dispatch::Scalar(7)]));
        }
        if self.target.has_mask_registers() {
            plans.extend([folded(full, 4), self.masked(lean, 1, None), self.masked(lean, 4, None)]);
            plans.extend([self.masked(lean, 4, Some(32)), self.unmasked(full, 4)]);
            let dispatch = Some(Dispatch::Masked(full.lanes));
            plans.push(GraphPlan { dispatch, ..GraphPlan::new(full, 1, Ending::Overlap) });
        } else if self.masks && !full.scalable {
            plans.push(self.unmasked(full, 2));
        }
        let rows =
            [self.main(1), self.main(2), self.unmasked(full, 1), GraphPlan::new(full, 1, Ending::ScalarEpilogue)];
        plans.extend(
            rows.into_iter().chain(self.masks.then(|| folded(full, 1))).map(|it| GraphPlan { keeps_sums: true, ..it }),
        );
        plans.push(GraphPlan { aligned: true, ..main });
        plans
    }

    /// Whether it works on whole vectors: no access goes lane by lane, and no sum is kept in order.
    pub fn is_regular(&self) -> bool {
        let graph = &self.body.graph;
        let mut depth = 0;
        let in_inner_loop = |id: &Id| {
            depth +=
                i32::from(matches!(graph[*id].op, Op::Enter(_))) - i32::from(matches!(graph[*id].op, Op::Leave(_)));
            depth > 0
        };
        let nodes = match self.body.inner.is_empty() {
            true => graph.live(self.roots),
            false => self.roots.stores.iter().copied().filter(in_inner_loop).collect(),
        };
        !nodes.into_iter().any(|id| matches!(graph[id].op, Op::Gather(_) | Op::Scatter(_) | Op::Ordered))
    }

    /// For an outer loop. Its vectors go through the inner loops together, so more of them pay than elsewhere.
    pub fn across(&self) -> Vec<GraphPlan> {
        let counts: &[u32] = if self.is_regular() { &[1, 2, 4, 8] } else { &[1, 2] };
        let mut plans = Vec::new();
        if !self.full.scalable {
            plans.extend(counts.iter().map(|&count| GraphPlan::new(self.full, count, Ending::NarrowerVectors)));
            plans.push(self.unmasked(self.full, counts[counts.len() / 2]));
        }
        if self.masks {
            plans.extend(counts.iter().take(3).map(|&count| self.masked(self.full, count, None)));
        }
        plans
    }

    /// For a loop whose trip count is not known when it starts.
    pub fn searching(&self, rank: usize) -> Vec<GraphPlan> {
        let (full, mut plans) = (self.full, Vec::new());
        if self.masks {
            plans.push(GraphPlan::new(full, 1, Ending::Folded));
            plans.extend(self.body.has_effects().then(|| self.masked(full, 2, None)));
        }
        if !full.scalable {
            let half = Width { lanes: full.lanes / 2, ..full };
            plans
                .extend([(full, 2), (full, 1), (full, 4), (half, 1)].map(|(width, count)| self.unmasked(width, count)));
        }
        plans.truncate(if rank == 0 { plans.len() } else { 1 });
        // A search takes some cycles to start, which a loop that ends soon would not win back.
        let long = plans.iter().find(|plan| plan.interleave == 2).or(plans.first()).cloned();
        let limits = if rank == 0 { &[16, 32][..] } else { &[32] };
        let late = |(&limit, long)| GraphPlan { dispatch: Some(Dispatch::Scalar(limit)), ..long };
        plans.extend(limits.iter().cartesian_product(long).map(late));
        plans
    }

    pub fn dispatching(&self, dispatches: &[Dispatch]) -> Vec<GraphPlan> {
        let long = Some(self.main(4)).filter(|long| self.allows(long)).unwrap_or(self.main(2));
        let is_of_use = |dispatch: &&Dispatch| {
            (1..=MOST_DISPATCH).contains(&dispatch.limit()) && (self.masks || matches!(dispatch, Dispatch::Scalar(_)))
        };
        dispatches.iter().filter(is_of_use).map(|&it| GraphPlan { dispatch: Some(it), ..long.clone() }).collect()
    }
}
