//! Goes through the loops that a request asks about.

use super::compiled::{AskedLoop, CompiledRequest, is_all};
use super::linked_loop::LinkedLoop;
use super::{dispatch, finalists, shortlist};
use crate::Error;
use crate::contract::Assumption;
use crate::error::combine;
use crate::lower::{Site, Wanted};
use crate::progress::LoopCounter;
use crate::request::Override;
use crate::source::Function;
use itertools::Itertools;
use rayon::prelude::*;
use std::collections::BTreeSet;
use std::sync::Mutex;
use vectorizer::Plan;

/// By the name of the function.
pub type Outcomes<T> = Vec<(String, Result<T, Error>)>;

/// Builds and links the plans of each loop that was asked for, and hands them to `work`.
/// It fails only if no loop succeeds.
pub fn each_loop<T: Send>(
    compiled: &CompiledRequest,
    work: impl Fn(&LinkedLoop) -> Result<T, Error> + Sync,
) -> Result<Outcomes<T>, Error> {
    each_loop_with(compiled, |_| true, |_| None, work)
}

/// The same, but with unfused forms of the plans only where `needs_unfused` says so. For a loop that was
/// worked on before, `earlier` gives the outcome and the arguments that it took.
pub fn each_loop_with<T: Send>(
    compiled: &CompiledRequest,
    needs_unfused: impl Fn(&Site) -> bool + Sync,
    earlier: impl Fn(&AskedLoop) -> Option<(T, Vec<String>)> + Sync,
    work: impl Fn(&LinkedLoop) -> Result<T, Error> + Sync,
) -> Result<Outcomes<T>, Error> {
    let names = Mutex::new(Names::default());
    // Until it has been read, each function counts as one loop.
    let counter = LoopCounter::default();
    counter.add(0, compiled.program.functions.len());
    let of_target = |target: &AskedLoop| {
        if let Some((outcome, taken)) = earlier(target) {
            let mut names = names.lock().expect("no thread panicked");
            names.functions.insert(target.callee.function.name.clone());
            names.taken.extend(taken);
            return Ok(outcome);
        }
        if compiled.request.workloads.is_some() && target.recorded.is_none() {
            let why = "it is cold, or the record is stale because the loop has changed";
            return Err(Error::Kernel(format!("the record has no samples of this loop: {why}")));
        }
        let shortlist = shortlist::plans(compiled, target)?;
        let note = shortlist.is_some().then(|| shortlist::NOTE.to_owned());
        let (plans, extras) = match shortlist {
            Some(extras) => (vec![Plan::Slp, Plan::Llvm], extras),
            None if compiled.plans.is_empty() => (Vec::new(), dispatch::plans(compiled, target)?),
            None => (compiled.plans.clone(), Vec::new()),
        };
        let only_trip = target.asked_trips(compiled.request).into_iter().exactly_one().ok();
        let best_at = only_trip.filter(|_| compiled.request.best_only).zip(Some(compiled.core.target.vector_bits));
        let (unfused, is_thorough) = (needs_unfused(&target.site), compiled.request.plans.iter().any(|it| is_all(it)));
        let wanted = Wanted { plans, is_thorough, extras, unfused, best_at, beside: Vec::new() };
        let mut linked = LinkedLoop::new(compiled, target, &wanted)?;
        linked.notes.extend(note);
        if compiled.request.best_only && compiled.request.candidates.is_empty() {
            let kept = finalists::names(&linked)?;
            linked.versions.retain(|named| kept.contains(&named.name));
        }
        names.lock().expect("no thread panicked").note(&linked);
        if compiled.is_one_function() {
            check_names(compiled, &names.lock().expect("no thread panicked"))?;
        }
        work(&linked)
    };
    let of_function = |function: &Function| match compiled.loops(function) {
        Ok((targets, all)) => {
            names.lock().expect("no thread panicked").loops.extend(all);
            counter.add(usize::from(targets.is_empty()), targets.len().saturating_sub(1));
            let outcomes = targets.par_iter().map(|target| of_target(target).map_err(|error| target.locate(error)));
            outcomes.inspect(|_| counter.add(1, 0)).collect()
        }
        Err(error) => {
            counter.add(1, 0);
            vec![Err(error)]
        }
    };
    let named = |function: &'_ Function| {
        of_function(function).into_iter().map(|each| (function.name.clone(), each)).collect_vec()
    };
    let outcomes: Outcomes<T> = compiled.program.functions.par_iter().flat_map_iter(named).collect();

    let names = names.into_inner().expect("no thread panicked");
    if outcomes.iter().any(|(_, outcome)| outcome.is_ok()) {
        return check_names(compiled, &names).map(|()| outcomes);
    }
    match (&compiled.request.loop_location, outcomes.is_empty()) {
        (Some(wanted), true) => Err(Error::Usage(format!(
            "there is no innermost loop at {wanted}; the loops are {}",
            names.loops.iter().join(", ")
        ))),
        _ => Err(combine(outcomes.into_iter().filter_map(|(name, outcome)| Some((name, outcome.err()?))).collect())),
    }
}

/// A misspelt name must not pass for an argument that was applied.
fn check_names(compiled: &CompiledRequest, names: &Names) -> Result<(), Error> {
    let is_meant = |function: &str| {
        compiled.program.functions.iter().any(|known| known.is(function) && names.functions.contains(&known.name))
    };
    let refuse = |function: Option<&str>, name: &str| match function.is_none_or(is_meant) {
        true => Err(Error::Usage(format!(
            "there is no argument `{name}`; the arguments are {}",
            names.arguments.iter().join("; ")
        ))),
        false => Ok(()),
    };
    for argument in compiled.request.arguments.iter().filter(|argument| !names.taken.contains(*argument)) {
        let Override { function, name, .. } = Override::parse(argument)?;
        refuse(function, name)?;
    }
    for assumption in compiled.request.assumptions.iter().filter(|assumption| !names.taken.contains(*assumption)) {
        let Assumption { function, fact } = assumption.parse()?;
        refuse(function.as_deref(), fact.name().unwrap_or_default())?;
    }
    Ok(())
}

/// What the loops that were looked at answer to.
#[derive(Default)]
struct Names {
    loops: BTreeSet<String>,
    functions: BTreeSet<String>,
    arguments: BTreeSet<String>,
    taken: BTreeSet<String>,
}

impl Names {
    fn note(&mut self, linked: &LinkedLoop) {
        self.functions.insert(linked.target.callee.function.name.clone());
        self.arguments.insert(linked.harness().argument_names());
        self.taken.extend(linked.harness().taken.iter().cloned());
    }
}
