//! Whether a loop allows a stage. A stage or a plan's name can come from anywhere, so nothing is taken on trust.

use super::coverage::{self, MOST_VSCALE};
use super::fault::StageFault;
use super::stage::{Stage, Steps, Until};
use crate::Refusal;
use crate::Width;
use crate::graph::nodes::{Graph, Id, Lane, Op, Rate, Roots, Scalar};
use crate::graph::patterns::Form;
use crate::graph::read::{Body, Dependences};
use crate::refusal::require;
use itertools::Itertools;

/// The most lane operations that one step may be emitted as.
const MOST_WORK: u64 = 1 << 16;

/// What must hold of memory for a stage's vectors.
pub fn dependences<'a>(body: &'a Body, stage: &Stage) -> &'a Dependences {
    if stage.steps().any(|(_, steps)| steps == Steps::Overlapping) { &body.again } else { &body.once }
}

/// A masked step does not say which lane was its last, so it can hand no recurrence on.
pub fn allows_masks(body: &Body) -> bool {
    !(body.recurs() && (body.peels_last() || body.search.is_some()))
}

/// The contiguous access that peeling aligns: a store if there is one.
pub fn access_to_align(body: &Body) -> Option<Id> {
    let is_contiguous =
        |&id: &Id| matches!(body.graph[id].op, Op::Load(it) | Op::Store(it) if it.factor == 1 && !it.reversed);
    body.roots
        .stores
        .iter()
        .copied()
        .chain(body.graph.live(&body.roots))
        .find(is_contiguous)
        .filter(|_| body.inner.is_empty())
}

pub fn check(body: &Body, roots: &Roots, stage: &Stage) -> Result<(), Refusal> {
    let live = body.live(roots);
    require(body.search.is_none() || stage.steps().next().is_some(), StageFault::NoVectors)?;
    require(stage.steps().map(|(width, _)| width.scalable).all_equal(), StageFault::MixedVectors)?;
    stage.steps().try_for_each(|(width, steps)| check_steps(body, &live, width, steps))?;
    let peels = stage.nested().into_iter().filter_map(|part| match part {
        Stage::Scalar(until) => Some(*until),
        _ => None,
    });
    for until in peels.chain(stage.steps().map(|(_, steps)| steps.until())) {
        if let Until::Aligned(lanes) = until {
            require(lanes.is_power_of_two(), StageFault::OddAlignment)?;
            require(access_to_align(body).is_some(), StageFault::NothingToAlign)?;
        }
    }
    Ok(coverage::check(stage, !dependences(body, stage).checks.is_empty())?)
}

fn check_steps(body: &Body, live: &[Id], width: Width, steps: Steps) -> Result<(), Refusal> {
    let graph = &body.graph;
    require(width.lanes >= 2 && width.lanes.is_power_of_two(), StageFault::OddWidth)?;
    require(!width.scalable || width.lanes <= 16, StageFault::ScalableTooWide)?;
    require(width != Width::fixed(2) || !body.fails_in_pairs, Refusal::MiscompiledPairs)?;
    require(steps.parts() > 0, StageFault::EmptyStep)?;
    let lanes: u32 = live.iter().filter(|&&id| graph.rate(id) == Rate::Varying).map(|&id| graph.factor(id)).sum();
    let work = [lanes.max(1), width.lanes, steps.parts()].map(u64::from).into_iter().fold(1, u64::saturating_mul);
    require(work <= MOST_WORK, StageFault::StepTooLong)?;
    let widest = width.lanes * if width.scalable { MOST_VSCALE } else { 1 };
    if widest > body.once.most_lanes {
        return Err(Refusal::Distance(body.once.most_lanes));
    }
    match steps {
        Steps::Whole { .. } => Ok(()),
        Steps::Overlapping => require(widest <= body.again.most_lanes && !body.recurs(), StageFault::CannotRepeat),
        Steps::Masked(_, Until::Aligned(_)) => require(!body.recurs(), StageFault::MaskLosesValue),
        _ => require(allows_masks(body), StageFault::MaskLosesValue),
    }?;
    match live.iter().find(|&&id| width.scalable && !can_scale(graph, id, width.lanes)) {
        Some(&id) => Err(StageFault::NoScalableForm(graph[id].op.name()).into()),
        None => Ok(()),
    }
}

/// A scalable vector that does not fill a register has gaps between its lanes.
fn can_scale(graph: &Graph, id: Id, lanes: u32) -> bool {
    let node = &graph[id];
    let fills_registers = |id: Id| lanes * graph.factor(id) * graph.bits(id) >= 128;
    match node.op {
        Op::Reduce(Lane::Mul | Lane::FMul, _) => false,
        Op::Ordered => matches!(node.args.len() - 1, 1 | 2 | 4),
        Op::Scan(_) => lanes * graph.bits(id) == 128,
        Op::Compact(_) => lanes <= 4 && lanes * graph.bits(id) <= 128 && node.ty != Scalar::Float(16),
        Op::Spread { .. } => fills_registers(node.args[0]),
        Op::Collect | Op::Whole => fills_registers(id),
        Op::Machine(instruction) if matches!(instruction.form, Form::Merge(_)) => fills_registers(id),
        Op::Machine(instruction) if matches!(instruction.form, Form::Halves(_)) => lanes * graph.bits(id) >= 256,
        _ => true,
    }
}
