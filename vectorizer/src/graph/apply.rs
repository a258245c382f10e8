//! Applies or describes a plan of the graph.

use super::editor::{self, Draft};
use super::hook::Decisions;
use super::prepare::widened;
use super::{Description, GraphPlan, schedule};
use crate::{Loop, Refusal};
use itertools::Itertools;

/// Replaces a loop as a plan says, or says why the loop does not allow the plan. The function's analyses are dropped.
///
/// After an error the IR is as it was, but for the form of its loops, and for a nest that was jammed or split and then
/// refused.
pub fn apply(site: &Loop, plan: &GraphPlan) -> Result<(), Refusal> {
    if plan.jam > 1 {
        describe(site, plan)?;
        editor::unroll_and_jam(site, plan.jam)?;
    }
    let (site, decisions) = (&widened(site, plan)?, Decisions::of(plan));
    let draft = Draft::new(site, plan.width.scalable, &plan.rewrites, &decisions)?;
    let stage = schedule::of(&GraphPlan { jam: 1, ..plan.clone() }, &draft.body, &draft.body.roots, &draft.target)?;
    draft.commit(&stage)
}

/// Changes nothing but the form of the function's loops. A jammed plan is shown as it is for one copy of the body.
pub fn describe(site: &Loop, plan: &GraphPlan) -> Result<Description, Refusal> {
    let (site, decisions) = (&widened(site, plan)?, Decisions::of(plan));
    let Draft { target, body, rules, .. } = Draft::new(site, plan.width.scalable, &plan.rewrites, &decisions)?;
    let stage = schedule::of(plan, &body, &body.roots, &target)?;
    let jam = if plan.jam > 1 { format!("{} iterations of the parent loop at once\n", plan.jam) } else { "".into() };
    let stride = if plan.unit_stride { "with each stride at one element, or else the loop as it was\n" } else { "" };
    let factors = if plan.short_factors { "with each factor in 16 bits, or else LLVM's own code\n" } else { "" };
    let part =
        if plan.part > 0 { format!("inner loop {} first, in a nest of its own\n", plan.part) } else { "".into() };
    let stretches = if plan.stretches { "in stretches in which no two walks cross\n" } else { "" };
    let by_lane = if plan.by_lane { "with no masked stores: all lanes, none, or one at a time\n" } else { "" };
    let sums = if plan.keeps_sums { "with the sums kept in vectors until the parent loop ends\n" } else { "" };
    let last = if body.peels_last() { "the last iteration by itself\n" } else { "" };
    let rows: String = rules.iter().map(|rule| format!("{rule}\n")).collect();
    let outer = if plan.outer > 0 { "each lane is an iteration of an outer loop\n" } else { "" };
    let search = body.search.as_ref().filter(|search| !search.reads.is_empty()).map(|search| {
        let goal = if search.holds { "changes a held value or leaves" } else { "leaves" };
        format!("search ahead for the iteration that {goal}, where result0 holds\n{}", body.graph.print(&search.roots))
    });
    let loops = format!("{jam}{part}{outer}{stride}{factors}{stretches}{by_lane}{sums}{stage}{last}");
    let graph = [search.unwrap_or_default(), loops, rows, body.graph.print(&body.roots)];
    Ok(Description {
        graph: graph.iter().filter(|part| !part.is_empty()).join("\n"),
        rules: rules.iter().map(|rule| rule.name.into()).unique().collect(),
        work: body.graph.work(&body.roots),
        in_place: body.graph.works_in_place(&body.roots),
    })
}
