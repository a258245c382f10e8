//! The few plans that are worth measuring for a loop.

use super::hook::Decisions;
use super::menu::Menu;
use super::patterns::{Grammar, Variant};
use super::prepare::{prepare, reshape_innermost};
use super::read::Body;
use super::reshape::split_nest;
use super::target::{OperationCosts, Target};
use crate::{Loop, Refusal, Width};
use itertools::Itertools;
use model::plan::{Dispatch, Ending, GraphPlan, MOST_OUTER, MOST_PARTS};

/// Lists plans that the loop allows at any trip count, or says why it is not accepted. `costs` guides the search for
/// patterns. Changes nothing but the form of the function's loops.
pub fn candidates(site: &Loop, costs: &OperationCosts) -> Result<Vec<GraphPlan>, Refusal> {
    // These come first, as they read the loop before it is reshaped.
    let outer = outer_candidates(site);
    let own = offer(site, costs, |menu, kind, rank| match rank {
        _ if menu.body.search.is_some() => menu.searching(rank.max((kind.short_factors || kind.by_lane).into())),
        0 if kind.by_lane => menu.few(),
        // Short factors change only the body, so they need no second set of every schedule.
        0 if !kind.short_factors => menu.full(),
        _ => menu.short(),
    });
    if outer.is_empty() { own } else { Ok([own.unwrap_or_default(), outer].concat()) }
}

/// The plans whose lanes are iterations of a loop further out.
pub fn outer_candidates(site: &Loop) -> Vec<GraphPlan> {
    site.canonicalize();
    let mut plans = Vec::new();
    for (outer, nest) in (1..=MOST_OUTER).map_while(|levels| Some((levels, site.enclosing(levels)?))) {
        // Lane-by-lane accesses pay only where the innermost loop has no good plan of its own.
        let allows_irregular = outer == 1 && with_menu(site, false, &plain(), |menu| menu.is_regular()) != Some(true);
        let whole = across(&nest, allows_irregular);
        let split = if whole.is_empty() && allows_irregular { across_part(site, &nest) } else { Vec::new() };
        plans.extend(whole.into_iter().chain(split).map(|plan| GraphPlan { outer, ..plan }));
    }
    plans
}

fn across(nest: &Loop, allows_irregular: bool) -> Vec<GraphPlan> {
    let list = |menu: &Menu| {
        let is_of_use = |plan: &GraphPlan| (allows_irregular || menu.is_regular()) && menu.allows(plan);
        let plans = menu.across().into_iter().unique().filter(is_of_use).collect_vec();
        let is_staggered = menu.body.inner.iter().any(|inner| inner.delay.is_some());
        let unmasked = plans.iter().filter(|plan| is_staggered && menu.has_slow_stores() && !plan.predicated());
        let by_lane = unmasked.map(|plan| GraphPlan { by_lane: true, ..plan.clone() }).collect_vec();
        [plans, by_lane].concat()
    };
    [false, true].into_iter().filter_map(|scalable| with_menu(nest, scalable, &plain(), list)).flatten().collect()
}

/// The plans for a nest of which only `site` is left.
fn across_part(site: &Loop, nest: &Loop) -> Vec<GraphPlan> {
    let loops = nest.analyze().map(|it| it.inner.iter().map(|inner| inner.region.header()).collect_vec());
    let number = loops.ok().filter(|it| it.len() > 1).and_then(|it| it.iter().position(|&it| it == site.header()));
    let Some(part) = number.map(|index| index as u32 + 1).filter(|&part| part <= MOST_PARTS) else { return Vec::new() };
    let plans = nest.on_copy(|nest| split_nest(nest, part).map(|()| across(nest, false)).unwrap_or_default());
    plans.into_iter().map(|plan| GraphPlan { part, ..plan }).collect()
}

/// The plans that search for rare changes of what the loop takes over from the loop around it. How rare those are shows
/// only in the whole nest. Changes nothing but the form of the function's loops.
pub fn rare_in_nest(site: &Loop) -> Vec<GraphPlan> {
    site.canonicalize();
    let is_inherited = |nest: &Loop| {
        let mut firsts = site.recurrences().flat_map(|phi| phi.operands());
        firsts.any(|first| nest.recurrences().contains(&first))
    };
    let list = |menu: &Menu| menu.searching(0).into_iter().filter(|plan| menu.allows(plan)).collect_vec();
    let kind = GraphPlan { rare: true, ..plain() };
    let plans = [false, true].into_iter().filter(|_| site.enclosing(1).as_ref().is_some_and(is_inherited));
    let plans = plans.filter_map(|scalable| with_menu(site, scalable, &kind, list)).flatten();
    plans.filter(|plan| plan.dispatch.is_none()).map(|plan| plan.read_as(&kind)).collect()
}

/// A plan that makes no choice of how its loop is read.
fn plain() -> GraphPlan {
    GraphPlan::new(Width::fixed(1), 1, Ending::ScalarEpilogue)
}

/// Looks at the schedules for a loop as it is written, if it is accepted.
fn with_menu<T>(site: &Loop, scalable: bool, kind: &GraphPlan, look: impl FnOnce(&Menu) -> T) -> Option<T> {
    prepare(site).ok()?;
    let target = Target::of(site, scalable).ok()?;
    let body = Body::read(site, &target, &Decisions::of(kind)).ok()?;
    Some(look(&Menu::new(&body, &body.roots, &target, false)))
}

/// Lists the plan that suits long trips, with each of these dispatches that it allows.
pub fn dispatching(site: &Loop, costs: &OperationCosts, dispatches: &[Dispatch]) -> Result<Vec<GraphPlan>, Refusal> {
    offer(site, costs, |menu, kind, rank| match rank == 0 && !kind.short_factors && menu.body.search.is_none() {
        true => menu.dispatching(dispatches),
        false => Vec::new(),
    })
}

/// What one way of reading a loop leads to.
#[derive(Default)]
struct Offer {
    plans: Vec<GraphPlan>,
    has_slow_stores: bool,
    /// Whether it works out the place of an extreme, which takes more than a search for the next extreme does.
    has_keys: bool,
}

/// `choose` gets each form of the body, with a plan that has the choices which it was read with, and with its rank.
fn offer(
    site: &Loop,
    costs: &OperationCosts,
    choose: impl Fn(&Menu, &GraphPlan, usize) -> Vec<GraphPlan>,
) -> Result<Vec<GraphPlan>, Refusal> {
    prepare(site)?;
    reshape_innermost(site);
    let for_target = |scalable, kind: &GraphPlan| {
        let target = Target::of(site, scalable)?;
        let (mut body, mut offer) = (Body::read(site, &target, &Decisions::of(kind))?, Offer::default());
        offer.has_keys = body.reduces_places();
        let variants = Grammar::of(&target).search(&mut body.graph, &body.roots, costs);
        for (rank, Variant { roots, families, .. }) in variants.into_iter().enumerate() {
            let menu = Menu::new(&body, &roots, &target, kind.by_lane);
            offer.has_slow_stores |= menu.has_slow_stores();
            let allowed = choose(&menu, kind, rank).into_iter().unique().filter(|plan| menu.allows(plan));
            offer.plans.extend(allowed.map(|plan| GraphPlan { rewrites: families.clone(), ..plan.read_as(kind) }));
        }
        Ok::<_, Refusal>(offer)
    };
    let read = |kind: &GraphPlan| [false, true].map(|scalable| for_target(scalable, kind));
    let mut offers = Vec::new();
    for kind in [plain(), GraphPlan { unit_stride: true, ..plain() }] {
        let own = read(&kind);
        let any = |has: fn(&Offer) -> bool| own.iter().flatten().any(has);
        let is_refused = own.iter().all(Result::is_err);
        let further = [
            (any(|it| it.has_slow_stores), GraphPlan { by_lane: true, ..kind.clone() }),
            (is_refused || any(|it| it.has_keys), GraphPlan { rare: true, ..kind.clone() }),
        ];
        offers.extend(own.into_iter().chain(further.iter().filter(|it| it.0).flat_map(|it| read(&it.1))));
    }
    offers.extend(read(&GraphPlan { short_factors: true, ..plain() }));
    offers.extend(read(&GraphPlan { stretches: true, ..plain() }));
    match &offers[0] {
        Err(refusal) if offers.iter().all(Result::is_err) => Err(refusal.clone()),
        _ => Ok(offers.into_iter().flatten().flat_map(|offer| offer.plans).collect()),
    }
}
