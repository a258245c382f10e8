//! The plans that are worth measuring for a loop.

use crate::graph::block::{self, FixedBlock};
use crate::graph::isa::Architecture;
use crate::{ForcedPlan, Loop, Memory, Plan, Reduction, Refusal, Tail, Width, graph, reorder};
use itertools::Itertools;
use llvm::analysis::VectorUnit;
use llvm::ir::Value;

/// A step of more instructions than this has enough work to overlap, so interleaving adds only to the time to compile it.
const LONGEST_STEP: u32 = 320;
/// With strided accesses LLVM may make a copy of the body for each lane, and takes seconds over more than this.
const LONGEST_STRIDED_STEP: u32 = 2400;

/// The plans that are worth measuring for a loop. Only [`crate::apply`] can tell which of them are legal.
pub struct Candidates {
    pub plans: Vec<Plan>,
    /// Why lanecost has no plan of its own among them.
    pub refusal: Option<Refusal>,
}

pub fn candidates(target: &Loop, costs: &graph::OperationCosts) -> Candidates {
    let mut plans = vec![Plan::Scalar, Plan::Slp, Plan::Llvm];
    let (size, is_strided) = (target.instructions().count() as u32, has_strided_access(target));
    let is_short = |forced: &ForcedPlan| {
        let lanes = if is_strided { forced.width.lanes } else { 1 };
        (forced.interleave == 1 || size * forced.interleave <= LONGEST_STEP)
            && size * lanes * forced.interleave <= LONGEST_STRIDED_STEP
    };
    plans.extend(forced_plans(target).into_iter().filter(is_short).map(Plan::Forced));
    // A block is read as it stands, so it comes before the graph reshapes the loop.
    target.canonicalize();
    let fixed = FixedBlock::of(&target.code(), Some(target)).map(|fixed| block::fixed_candidates(&fixed, costs));
    let blocks = fixed.into_iter().flatten().chain(block::row_candidates(target, costs)).collect_vec();
    let own = graph::candidates(target, costs).map(|own| plans.extend(own.into_iter().map(Plan::Own)));
    plans.extend(blocks.into_iter().map(Plan::Block));
    Candidates { plans, refusal: own.err() }
}

/// What to tell LLVM's vectorizer.
pub(crate) fn forced_plans(target: &Loop) -> Vec<ForcedPlan> {
    reorder::mark_reductions(target);
    let unit = target.analyses.vector_unit(target.function);
    let accessed = accesses(target).map(|(_, bytes)| bytes as u32 * 8);
    let carried = target.recurrences().map(|phi| size_in_bytes(target, phi) as u32 * 8);
    let sizes = accessed.chain(carried).map(|bits| bits.next_power_of_two().clamp(8, 64));
    let (narrowest, widest) = sizes.minmax().into_option().unwrap_or((32, 32));
    let has_masks = accesses(target).all(|(_, bytes)| unit.masked_bits & (bytes as u32 * 8) != 0);

    let fixed = widths(register_bits(target, &unit) / narrowest, 64 / widest, false);
    let scalable = widths(unit.scalable_bits / narrowest, 128 / widest, true);
    let mut plans = Vec::new();
    // Where vectors can scale, fewer fixed widths are of interest, and masks go with the scalable ones.
    let families = match scalable.is_empty() {
        true => [(&fixed[..], 4, has_masks), (&[][..], 0, false)],
        false => [(&scalable[..], 3, has_masks), (&fixed[..], 2, false)],
    };
    for (widths, count, masks) in families {
        for (rank, &width) in widths.iter().take(count).enumerate() {
            // Half a register is seldom of use.
            let rank = if rank > 0 && width.lanes * widest < 128 { 3 } else { rank };
            // Under a mask, LLVM by itself makes a strided access of fixed width one lane at a time.
            let regroups =
                |forced: &ForcedPlan| !width.scalable && forced.tail.is_masked() && has_strided_access(target);
            plans.extend(tails_and_interleaves(width, rank, masks).into_iter().map(|forced| match regroups(&forced) {
                true => ForcedPlan { memory: Memory::Interleaved, ..forced },
                false => forced,
            }));
            if rank < 2 {
                plans.extend(variants(target, width, masks));
            }
        }
    }
    // Without masked accesses each lane gets a branch. One such plan of each kind shows what that costs.
    if let Some(&width) = fixed.iter().find(|width| width.lanes <= 4).or(fixed.last()).filter(|_| !has_masks) {
        plans.extend([Tail::MaskedEpilogue(width), Tail::Folded].map(|tail| ForcedPlan::new(width, 1, tail)));
    }
    plans.into_iter().unique().collect()
}

/// Widest first.
fn widths(most: u32, least: u32, scalable: bool) -> Vec<Width> {
    let lanes = [64, 32, 16, 8, 4, 2].into_iter().filter(|lanes| (least..=most).contains(lanes));
    lanes.map(|lanes| Width { lanes, scalable }).collect()
}

/// LLVM prefers narrower registers on some cores than they have.
fn register_bits(target: &Loop, unit: &VectorUnit) -> u32 {
    let wider = Architecture::of(&target.function.triple()).into_iter().flat_map(|it| it.wider_registers);
    wider
        .filter(|(feature, _)| target.function.has_feature(feature))
        .map(|&(_, bits)| bits)
        .fold(unit.fixed_bits, u32::max)
}

/// `rank` is 0 for the widest vectors. Narrow vectors interleaved are much like wide ones, so fewer are tried.
fn tails_and_interleaves(width: Width, rank: usize, masks: bool) -> Vec<ForcedPlan> {
    let interleaves: &[u32] = if rank < 2 { &[1, 2, 4] } else { &[1, 2] };
    let mut plans = Vec::new();
    for &interleave in interleaves {
        let step = width.lanes * interleave;
        let mut tails = Tail::usual(width).to_vec();
        if rank == 0 && interleave > 1 {
            tails.push(Tail::VectorEpilogue(if width.scalable || width.lanes < 16 {
                width
            } else {
                Width::fixed(width.lanes / 4)
            }));
        }
        tails.retain(|tail| match tail {
            Tail::ScalarEpilogue => true,
            Tail::VectorEpilogue(epilogue) => epilogue.lanes < step && (rank < 3 || interleave == 1),
            Tail::MaskedEpilogue(_) => masks && (rank < 3 || interleave == 1),
            Tail::Folded => masks && (interleave == 1 || (interleave == 2 && rank < 2)),
        });
        plans.extend(tails.into_iter().map(|tail| ForcedPlan::new(width, interleave, tail)));
    }
    plans
}

/// The other memory and reduction strategies, where the loop gives them something to change.
fn variants(target: &Loop, width: Width, masks: bool) -> Vec<ForcedPlan> {
    let bases = [(1, if masks { Tail::Folded } else { Tail::ScalarEpilogue }), (2, Tail::ScalarEpilogue)];
    let bases = bases.map(|(interleave, tail)| ForcedPlan::new(width, interleave, tail));
    let mut plans = Vec::new();
    if has_strided_access(target) && width.lanes <= 16 {
        plans.extend(bases.map(|base| ForcedPlan { memory: Memory::Gather, ..base }));
    }
    let is_tree = target.recurrences().any(|phi| reorder::is_reassociated(target, phi));
    if is_tree || target.recurrences().any(|phi| phi.fast_math_flags().is_none()) {
        plans.extend(bases.map(|base| ForcedPlan { reduction: Reduction::InLoop, ..base }));
    }
    if is_tree {
        plans.push(ForcedPlan { reduction: Reduction::Ordered, ..bases[0] });
    }
    plans
}

pub(crate) fn has_strided_access(target: &Loop) -> bool {
    accesses(target).any(|(address, bytes)| target.step(address).is_some_and(|step| step.unsigned_abs() > bytes))
}

/// The address and size of each load and store.
fn accesses<'m>(target: &Loop<'m>) -> impl Iterator<Item = (Value<'m>, u64)> {
    target.instructions().filter_map(Value::access).map(|(address, value)| (address, size_in_bytes(target, value)))
}

/// A scalable vector counts as its least size.
fn size_in_bytes(target: &Loop, value: Value) -> u64 {
    target.function.data_layout().store_size(value.ty()).unwrap_or(16)
}
