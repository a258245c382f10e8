//! The few block plans that are worth measuring.

use super::apply::{row_drafts, target_of};
use super::draft::{Draft, Setting};
use super::{BlockPlan, FixedBlock, Scope, Sums, Weights, estimate, width};
use crate::graph::target::{OperationCosts, Target};
use crate::{Code, Loop, Refusal};
use itertools::Itertools;
use llvm::ir::Value;
use model::plan::{MOST_WIDTHS, WIDEST_ROW};

/// The sizes of vector in which butterflies are tried, as far as a register holds so many of 16 bits.
const NETWORK_LANES: [u32; 3] = [16, 8, 4];
/// The numbers of rows that are tried as the lanes of a vector.
const COLUMN_LANES: [u32; 3] = [16, 8, 4];
/// A row that is shorter than this fills no vector, however many rows there are.
const NARROWEST_ROW: u32 = 2;

/// No pattern makes up for so many times the instructions of the leanest plan.
const HOPELESS: f64 = 3.0;

const FEWEST_ACCESSES: usize = 4;
const SHORTEST_PITCH: u64 = 16;

/// Whether an address that moves by so many bytes, or by 0 for a number that is not a constant, goes to another row.
fn is_pitch(step: i64) -> bool {
    step == 0 || step.unsigned_abs() >= SHORTEST_PITCH
}

/// `costs` guides the search for patterns. Changes no IR.
pub fn fixed_candidates(block: &FixedBlock, costs: &OperationCosts) -> Vec<BlockPlan> {
    let Ok(target) = target_of(&block.code) else { return Vec::new() };
    offer(&block.code, &target, Scope::Fixed, costs, |setting| Ok(vec![(block.draft(setting)?, 1)]))
}

/// The plans for rows of a constant width: the iterations of this loop, or of the one around it. Changes nothing but the
/// form of the function's loops.
pub fn row_candidates(site: &Loop, costs: &OperationCosts) -> Vec<BlockPlan> {
    site.canonicalize();
    // A loop that walks along one row is better served by the plans that widen it.
    let addresses = site.instructions().filter_map(Value::access).map(|(address, _)| address).collect_vec();
    let has_rows =
        addresses.len() >= FEWEST_ACCESSES && addresses.iter().any(|&it| site.step(it).is_some_and(is_pitch));
    let has_rows = has_rows || width::call_length(site).is_some();
    let is_row = (NARROWEST_ROW.into()..=WIDEST_ROW.into()).contains(&site.facts().trip_facts().exact);
    let scopes = [has_rows.then_some(Scope::Rows), is_row.then_some(Scope::OuterRows(Vec::new()))];
    scopes.into_iter().flatten().flat_map(|scope| over_rows(site, scope, costs)).collect()
}

/// The same for a loop along one row whose count is known only at run time. `counts` are those that it often has, the
/// commonest first.
pub fn width_candidates(site: &Loop, costs: &OperationCosts, counts: &[u64]) -> Vec<BlockPlan> {
    site.canonicalize();
    let widths = counts.iter().filter_map(|&count| u32::try_from(count).ok()).unique();
    let widths =
        widths.filter(|width| (NARROWEST_ROW..=WIDEST_ROW).contains(width)).take(MOST_WIDTHS).sorted().collect_vec();
    if widths.is_empty() { Vec::new() } else { over_rows(site, Scope::OuterRows(widths), costs) }
}

fn over_rows(site: &Loop, scope: Scope, costs: &OperationCosts) -> Vec<BlockPlan> {
    let Ok(target) = target_of(&site.code()) else { return Vec::new() };
    offer(&site.code(), &target, scope, costs, |setting| {
        Ok(row_drafts(site, setting)?.1.into_iter().map(|version| (version.draft, version.rows[0])).collect())
    })
}

/// Each way to arrange the sums that the code allows, in the sizes of vector that suit it and with its best patterns.
/// Each draft comes with the rows in its first step.
fn offer<'m>(
    code: &Code<'m>,
    target: &Target,
    scope: Scope,
    costs: &OperationCosts,
    drafts: impl Fn(&Setting<'_, 'm>) -> Result<Vec<(Draft<'m>, usize)>, Refusal>,
) -> Vec<BlockPlan> {
    let (bytes, has_rows) = (target.register_bits / 8, scope != Scope::Fixed);
    let flat = [(bytes / 2, 2), (bytes, 1), (bytes, 2), (bytes, 4), (bytes / 2, 1), (bytes / 4, 2)];
    let flat = flat.map(|(lanes, count)| (lanes, if has_rows { count } else { 1 })).into_iter().unique().collect_vec();
    let networks = NETWORK_LANES.into_iter().filter(|&lanes| lanes <= bytes / 2).map(|lanes| (lanes, 1)).collect_vec();
    let columns = COLUMN_LANES.into_iter().filter(|&lanes| lanes <= bytes).map(|lanes| (lanes, 1)).collect_vec();
    let flat_plan = BlockPlan::new(0, 0, scope);
    let kinds = [
        (flat_plan.clone(), &flat),
        (BlockPlan { weights: Weights::ShortSums, ..flat_plan.clone() }, &flat),
        (BlockPlan { weights: Weights::Fractions, ..flat_plan.clone() }, &flat),
        (BlockPlan { weights: Weights::Bytes, ..flat_plan.clone() }, &flat),
        (BlockPlan { sums: Sums::Butterflies, ..flat_plan.clone() }, &networks),
        (BlockPlan { sums: Sums::Shared, ..flat_plan.clone() }, &networks),
        (BlockPlan { sums: Sums::Shared, columns: true, ..flat_plan }, &columns),
    ];
    let (mut drafted, mut refusal) = (Vec::new(), None);
    for (kind, sizes) in kinds {
        let plans = sizes.iter().map(|&(lanes, interleave)| BlockPlan { lanes, interleave, ..kind.clone() });
        drafted.extend(plans.enumerate().map_while(|(rank, plan)| {
            let drafts = drafts(&Setting { plan: &plan, target, analyses: &code.analyses });
            let drafts = drafts.map_err(|reason| _ = refusal.get_or_insert(reason)).ok()?;
            let per_row = |(draft, rows): &(Draft, usize)| {
                estimate::instructions(draft, target.register_bits) as f64 / *rows as f64
            };
            Some((drafts.iter().map(per_row).sum::<f64>(), rank, plan, drafts))
        }));
        // Only a want of vectors depends on how the sums are arranged.
        if drafted.is_empty() && !matches!(refusal, Some(Refusal::NoRows)) {
            break;
        }
    }
    // The weights may turn out to fail their tests.
    let general = drafted.iter().filter(|(_, _, plan, _)| plan.weights == Weights::Any);
    let least = general.map(|&(estimate, ..)| estimate).fold(f64::INFINITY, f64::min);
    let mut plans = Vec::new();
    for (_, rank, plan, drafts) in drafted.into_iter().filter(|&(estimate, ..)| estimate <= HOPELESS * least) {
        let forms = drafts.into_iter().map(|(mut draft, _)| draft.forms(target, costs)).collect_vec();
        let form = |rank: usize| forms.iter().filter_map(|forms| forms.get(rank)).flatten().copied().unique().collect();
        plans.extend((0..if rank == 0 { 2 } else { 1 }).map(|rank| BlockPlan { rewrites: form(rank), ..plan.clone() }));
    }
    plans.into_iter().unique().collect()
}
