//! Brings a loop into the form from which its graph is read.

use super::{GraphPlan, reshape};
use crate::refusal::require;
use crate::{Loop, Refusal, denormals, reorder};

/// Puts a loop in the form that is read, unless its floats must stay out of vectors.
pub(super) fn prepare(site: &Loop) -> Result<(), Refusal> {
    site.canonicalize();
    denormals::check(site)?;
    reorder::mark_reductions(site);
    Ok(())
}

/// Prepares the loop whose iterations become a plan's lanes.
pub(super) fn widened<'m>(site: &Loop<'m>, plan: &GraphPlan) -> Result<Loop<'m>, Refusal> {
    require(plan.outer == 0 || plan.jam == 1, Refusal::OuterChoice)?;
    site.canonicalize();
    let site = site.enclosing(plan.outer).ok_or(Refusal::NoParent)?;
    prepare(&site)?;
    match plan.part {
        _ if plan.outer == 0 => reshape_innermost(&site),
        0 => {}
        number => reshape::split_nest(&site, number)?,
    }
    Ok(site)
}

pub(super) fn reshape_innermost(site: &Loop) {
    reshape::peel_trailing_indices(site);
    reshape::part_stores(site);
    reshape::forward_stores(site);
}
