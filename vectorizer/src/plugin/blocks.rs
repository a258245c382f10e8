//! The questions about fixed blocks, and about loops over the rows of a block.

use super::questions::{Asked, Questions, check_function};
use super::settings::Settings;
use crate::costs::Question;
use crate::graph::OperationCosts;
use crate::graph::block::{self, BlockPlan, FixedBlock};
use crate::{Code, CutOut, Loop, Plan, TripOrigin};
use itertools::Itertools;
use model::Trip;
use model::recording::HOT_SHARE;
use model::tuning::{Decision, PlannedLoop};

/// A block with no loop, whose plans are worth asking about.
pub struct Unrolled<'m> {
    pub block: FixedBlock<'m>,
    pub questions: Questions,
    /// What a record says of it.
    pub hot: Option<PlannedLoop>,
}

/// The names of these plans and of LLVM's, unless there are none.
fn with_llvm(plans: Vec<BlockPlan>) -> Option<Vec<String>> {
    let names = [Plan::Llvm].into_iter().chain(plans.into_iter().map(Plan::Block)).map(String::from).collect_vec();
    Some(names).filter(|names| names.len() > 1)
}

/// A fixed block does the same work in every call, so its question needs no workload.
pub fn about_fixed(block: &FixedBlock, flags: &[String]) -> Option<Asked> {
    let plans = with_llvm(block::fixed_candidates(block, &OperationCosts::default()))?;
    let question = Question { plans, ..CutOut::of_block(block).ok()?.question("1", flags) };
    Some(Asked { key: question.clone(), question, origin: TripOrigin::Constant, is_nest: true, calls: 0.0 })
}

/// Where no record gives a nest its pitches and widths, the plans for its rows and the code to measure them on.
pub fn for_rows(target: &Loop, given: Option<&str>) -> Option<(CutOut, Vec<String>)> {
    let costs = &OperationCosts::default();
    let counts = given.and_then(|trip| trip.parse::<Trip>().ok()).map(|trip| trip.usual_counts()).unwrap_or_default();
    let all = [block::row_candidates(target, costs), block::width_candidates(target, costs, &counts)].concat();
    let (own, outer): (Vec<_>, Vec<_>) = all.into_iter().partition(|plan| plan.scope == block::Scope::Rows);
    match with_llvm(outer).filter(|_| target.enclosing(1).is_some_and(|parent| !parent.is_steered())) {
        Some(plans) => Some((CutOut::of_nest(target).ok()?, plans)),
        None => with_llvm(own).and_then(|plans| Some((CutOut::of_rows(target).ok()?, plans))),
    }
}

/// With a record, a function's work outside its loops is shared among its blocks by their sizes.
pub fn unrolled<'m>(code: &Code<'m>, loops: &[Loop<'m>], settings: &Settings, flags: &[String]) -> Vec<Unrolled<'m>> {
    let function = code.function;
    let outside = settings.recording.as_ref().map(|it| (it.share_outside_loops(&function.name()), it.operations()));
    if check_function(function).is_err() || outside.is_some_and(|(share, _)| share < HOT_SHARE) {
        return Vec::new();
    }
    let size = function.instructions().count() - loops.iter().map(|each| each.instructions().count()).sum::<usize>();
    let blocks = FixedBlock::all(code).into_iter().filter(|block| !loops.iter().any(|each| block.holds(each)));
    let found = blocks.zip(loops.len()..).filter_map(|(block, number)| {
        let own = block.instructions().count() as f64;
        let work = outside.map(|(share, operations)| (share * own / size as f64, operations));
        let asked = work.is_none_or(|(share, _)| share >= HOT_SHARE).then(|| about_fixed(&block, flags))??;
        let hot = work.map(|(share, operations)| PlannedLoop {
            function: function.name(),
            number,
            location: block.location().map(|at| at.to_string()).unwrap_or_default(),
            is_unrolled: true,
            share,
            operations: share * operations,
            questions: vec![(asked.question.clone(), share * operations / own)],
            outer: None,
            decision: Decision::Open,
        });
        Some(Unrolled { block, questions: Questions { own: vec![asked], outer: None }, hot })
    });
    found.collect()
}
