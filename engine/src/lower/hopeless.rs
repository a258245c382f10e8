//! Tells from a plan's name alone that another does as well on a workload, so that it need not be compiled.

use crate::Trip;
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

#[cfg(test)]
mod tests {
    use super::*;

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
