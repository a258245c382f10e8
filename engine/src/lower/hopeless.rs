//! Tells from a plan's name alone that another does as well on a workload, so that it need not be compiled.

use crate::Trip;
use itertools::Itertools;
use model::plan::{Ending, Plan, Tail};

/// With so many steps, it hardly matters how the iterations that are left over are run.
const MANY_STEPS: u64 = 12;

pub fn is_hopeless(plan: &Plan, trip: &Trip, vector_bits: u32) -> bool {
    let Some(&step) = plan.steps(vector_bits).first() else { return false };
    let (is_short, is_long) = (trip.largest() < step, trip.smallest() >= MANY_STEPS * step);
    match plan {
        Plan::Forced(forced) => match forced.tail {
            _ if is_short && forced.interleave > 1 => true,
            Tail::ScalarEpilogue => is_short,
            Tail::VectorEpilogue(_) => false,
            Tail::MaskedEpilogue(_) => is_long,
            Tail::Folded => is_long && !forced.width.scalable && forced.interleave > 1,
        },
        // The steps of an outer loop do not go by this count.
        Plan::Own(own) if own.outer == 0 => match own.dispatch {
            Some(dispatch) => trip.smallest() > dispatch.limit().into(),
            None => is_short && (own.interleave > 2 || own.aligned || own.ending == Ending::ScalarEpilogue),
        },
        _ => false,
    }
}

/// A nest runs its inner loop many times in a call, so each plan takes longer to verify and to time. Where lanecost has
/// plans of its own, this leaves out those that lie between two others that are measured. Gives their number.
pub fn thin_out_for_nest(plans: &mut Vec<Plan>) -> usize {
    let forced = plans.iter().filter_map(|plan| if let Plan::Forced(it) = plan { Some(it.width) } else { None });
    let widest = forced.into_grouping_map_by(|width| width.scalable).max_by_key(|_, width| width.lanes);
    let is_kept = |plan: &Plan| match plan {
        Plan::Forced(forced) => match (forced.interleave, forced.tail) {
            (1, Tail::Folded | Tail::ScalarEpilogue) => true,
            (2, Tail::ScalarEpilogue) => widest[&forced.width.scalable] == forced.width,
            (4, Tail::VectorEpilogue(tail)) => {
                widest[&forced.width.scalable] == forced.width && tail == forced.width.of_vector_epilogue()
            }
            _ => false,
        },
        Plan::Own(own) if own.outer == 0 => match own.ending {
            Ending::Folded => own.interleave == 1,
            Ending::MaskedStep => own.interleave <= 2,
            _ => own.interleave <= 2 || own.dispatch.is_none(),
        },
        _ => true,
    };
    let (count, has_own) = (plans.len(), plans.iter().any(|plan| matches!(plan, Plan::Own(_))));
    plans.retain(|plan| !has_own || is_kept(plan));
    count - plans.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_nest_keeps_the_plainest_and_the_widest_plans_if_it_has_its_own() {
        let thinned = |names: &str| {
            let mut plans = names.split(' ').map(|name| name.parse().unwrap()).collect();
            (thin_out_for_nest(&mut plans), plans.iter().join(" "))
        };
        let forced = "vf8-ic2-scalarepilogue vf4-ic1-folded vf4-ic2-scalarepilogue";
        assert_eq!(thinned(forced), (0, forced.into()));
        assert_eq!(
            thinned(&format!("{forced} vf8-ic4-folded-graph vf8-ic4-maskedepilogue-graph-outer")),
            (2, "vf8-ic2-scalarepilogue vf4-ic1-folded vf8-ic4-maskedepilogue-graph-outer".into())
        );
    }

    #[test]
    fn only_steps_that_never_run_and_tails_that_hardly_matter_are_dropped() {
        let check = |plan: &str, trip: &str| is_hopeless(&plan.parse().unwrap(), &trip.parse().unwrap(), 256);
        for (plan, hopeless, hopeful) in [
            ("vf8-ic4-vectorepilogue", "4..31", "4..32"),
            ("vf8-ic1-scalarepilogue", "7", "8"),
            ("vf8-ic1-maskedepilogue", "96..200", "5"),
            ("vf8-ic2-maskedepilogue-graph-upto16", "17..99", "16:1,99:9"),
        ] {
            assert!(check(plan, hopeless) && !check(plan, hopeful), "{plan}");
        }
        assert!(!check("vf8-ic8-vectorepilogue-graph-outer", "3") && !check("vf32-ic4-rows-w4", "4"));
    }
}
