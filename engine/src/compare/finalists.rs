//! Drops the plans that cannot be chosen, before any time goes into verifying them.

use super::linked_loop::{LinkedLoop, NamedVersion};
use super::timing::Timings;
use crate::rank::LLVM;
use crate::time::{self, Cost};
use crate::{Error, cores};
use model::choose::{FINALISTS, keeps_up};
use rayon::prelude::*;
use std::collections::HashMap;
use vectorizer::Plan;

/// Where they must keep up at further trips too, each takes many more timings.
const CHECKED_FINALISTS: usize = 2;

/// The names of `scalar` and `llvm`, of the fastest other plan at the first workload, and of the fastest few that also keep
/// up with LLVM's at the others.
pub fn names(linked: &LinkedLoop) -> Result<Vec<String>, Error> {
    let (workloads, _) = linked.workloads()?;
    let (asked, checks) = workloads.split_first().expect("it fails if there is none");
    let (timings, margin) = (Timings::of(linked), cores::set_summary(&linked.compiled.cores).tie_margin);
    let rough_cost = |named, workload| timings.cost(named, workload, time::measure_roughly).ok();
    let is_baseline = |named: &&NamedVersion| matches!(named.name.parse(), Ok(Plan::Scalar | Plan::Llvm));
    let (baselines, others): (Vec<_>, Vec<_>) = linked.versions.iter().partition(is_baseline);
    let llvm = baselines.iter().copied().find(|named| named.name == LLVM);
    let to_beat = llvm.and_then(|llvm| rough_cost(llvm, asked));
    let timed = others.into_par_iter().with_max_len(1).filter_map(|named| Some((rough_cost(named, asked)?, named)));
    let mut ranked: Vec<_> = timed.collect();
    ranked.sort_by(|one, other| one.0.cycles.total_cmp(&other.0.cycles));

    let mut of_llvm = HashMap::new();
    let mut passes_checks = |named| {
        checks.iter().enumerate().all(|(index, check)| {
            let llvm = of_llvm.entry(index).or_insert_with(|| rough_cost(llvm?, check));
            llvm.as_ref().is_none_or(|llvm| {
                rough_cost(named, check).is_some_and(|own| {
                    let mut on_cores = own.on_cores.iter().zip(&llvm.on_cores);
                    on_cores.all(|(own, llvm)| keeps_up(own.0, llvm.0, margin))
                })
            })
        })
    };
    let may_win = |cost: &Cost| to_beat.as_ref().is_none_or(|llvm| cost.cycles - cost.interval < llvm.cycles);
    let holds_on_changing_data = |(cost, named): &&(Cost, &NamedVersion)| {
        llvm.is_none_or(|llvm| !timings.loses_on_changing_data(named, llvm, asked, cost.instructions))
    };
    let hopeful = ranked.iter().take_while(|(cost, _)| may_win(cost)).filter(holds_on_changing_data);
    let hopeful = hopeful.map(|&(_, named)| named);
    let finalists = hopeful.filter(|&named| passes_checks(named)).take(if checks.is_empty() {
        FINALISTS
    } else {
        CHECKED_FINALISTS
    });
    // The fastest takes the place of a wrong plan of LLVM's, and shows what was passed over.
    let fastest = ranked.first().map(|&(_, named)| named);
    Ok(baselines.iter().copied().chain(fastest).chain(finalists).map(|named| named.name.clone()).collect())
}
