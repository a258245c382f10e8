//! Builds many plans of one loop, and merges those that give the same code.

use super::hopeless::{is_hopeless, thin_out_for_nest};
use super::offers::Offer;
use super::task::{FunctionLoop, Task};
use super::toolchain::flags_for;
use super::unit::Made;
use super::{Build, Builds, Lowering, Site, Wanted};
use crate::Error;
use crate::report::Rejection;
use itertools::Itertools;
use rayon::prelude::*;
use vectorizer::Plan;
use vectorizer::graph::Dispatch;

fn keeps_its_row(plan: &Plan) -> bool {
    matches!(plan, Plan::Scalar | Plan::Slp | Plan::Llvm)
}

impl Lowering {
    /// The plans that are worth measuring at any trip count. None is compiled, so LLVM may yet refuse some.
    pub fn candidates(&self, symbol: &str, site: &Site) -> Result<Vec<Plan>, Error> {
        let task = Task::Candidates { subject: FunctionLoop::new(symbol, site), costs: self.costs.clone() };
        Ok(self.input.ask::<Offer>(&task)?.plans)
    }

    /// lanecost's own plans for long trips, with each of these dispatches that they allow.
    pub fn dispatching(&self, symbol: &str, site: &Site, dispatches: Vec<Dispatch>) -> Result<Vec<Plan>, Error> {
        self.input.ask(&Task::Dispatching {
            subject: FunctionLoop::new(symbol, site),
            costs: self.costs.clone(),
            dispatches,
        })
    }

    /// The block plans that have code of their own for these counts of the loop, the commonest first.
    pub fn for_widths(&self, symbol: &str, site: &Site, counts: Vec<u64>) -> Result<Vec<Plan>, Error> {
        self.input.ask(&Task::ForWidths { subject: FunctionLoop::new(symbol, site), costs: self.costs.clone(), counts })
    }

    /// Compiles a function once for each plan of one of its loops. Its other loops are left to LLVM.
    pub fn build(&self, symbol: &str, site: &Site, wanted: &Wanted) -> Result<Builds, Error> {
        let subject = FunctionLoop { beside: wanted.beside.clone(), ..FunctionLoop::new(symbol, site) };
        let Offer { mut plans, refusal } = match wanted.plans.is_empty() {
            true => self.input.ask(&Task::Candidates { subject: subject.clone(), costs: self.costs.clone() })?,
            false => Offer {
                plans: [&Plan::Scalar].into_iter().chain(&wanted.plans).unique().cloned().collect(),
                ..Offer::default()
            },
        };
        let thins =
            site.is_nested && wanted.plans.is_empty() && !wanted.is_thorough && self.compiler.toolchain.is_none();
        let left_out = if thins { thin_out_for_nest(&mut plans) } else { 0 };
        if let Some((trip, vector_bits)) = wanted.best_at.as_ref().filter(|_| wanted.plans.is_empty()) {
            plans.retain(|plan| !is_hopeless(plan, trip, *vector_bits));
        }
        let extras = wanted.extras.iter().filter(|(plan, _)| !plans.contains(plan)).collect_vec();
        plans.extend(extras.iter().map(|(plan, _)| plan.clone()).unique());
        if self.compiler.toolchain.is_some() && wanted.plans.is_empty() {
            let is_gcc = self.compiler.is_gcc();
            plans.retain(|plan| if is_gcc { keeps_its_row(plan) } else { flags_for(plan).is_some() });
        }
        let make = |plan| self.make(&subject, plan, &plans, wanted.unfused);
        let support = || match self.compiler.toolchain {
            Some(_) => Ok(None),
            None => self.input.ask(&Task::Support { symbol: symbol.into() }),
        };
        let (made, support) = rayon::join(|| plans.par_iter().with_max_len(1).map(make).collect::<Vec<_>>(), support);

        let mut builds = Builds { support: support?, ..Builds::default() };
        if left_out > 0 {
            builds
                .notes
                .push(format!("{left_out} plans that seldom win in a nest were left out; --plan all measures them"));
        }
        for (plan, made) in plans.iter().zip(made) {
            match made {
                Ok(Made::Built(mut build, note)) => {
                    build.only_for = extras.iter().filter(|it| it.0 == *plan).map(|it| it.1.clone()).collect();
                    if build.plan != *plan && !wanted.plans.is_empty() {
                        builds.reject(plan, format!("LLVM makes {} instead", build.plan));
                    }
                    builds.notes.extend(note);
                    builds.add(*build);
                }
                Ok(Made::Became(other)) => builds.reject(plan, format!("LLVM makes {other} instead")),
                Ok(Made::Refused(reason)) => builds.reject(plan, reason),
                Err(Error::Bug(crash)) if *plan != Plan::Scalar => builds.reject(plan, crash),
                Err(error) => return Err(error),
            }
        }
        if self.compiler.toolchain.is_some() && self.sites(symbol)?.len() > 1 {
            builds.notes.push("another toolchain gives each plan to every loop of the function at once".into());
        }
        if wanted.plans.is_empty() {
            builds.summarize_total_refusal(site);
        }
        if builds.plans.iter().any(|build| matches!(build.plan, Plan::Forced(_))) && self.compiler.toolchain.is_none() {
            builds
                .notes
                .extend(refusal.map(|reason| format!("lanecost has no plans of its own for the loop: {reason}")));
        }
        Ok(builds)
    }

    pub(super) fn make(
        &self,
        subject: &FunctionLoop,
        plan: &Plan,
        others: &[Plan],
        unfused: bool,
    ) -> Result<Made, Error> {
        if self.compiler.toolchain.is_some() {
            return self.build_with_toolchain(subject, plan, unfused);
        }
        self.input.ask(&Task::Build { subject: subject.clone(), plan: plan.clone(), others: others.into(), unfused })
    }
}

impl Builds {
    fn reject(&mut self, plan: &Plan, reason: String) {
        self.rejected.push(Rejection { plan: plan.to_string(), reason });
    }

    fn add(&mut self, mut build: Build) {
        if self.plans.iter().any(|built| built.plan == build.plan) {
            return;
        }
        let mut has_row = false;
        for same in self.plans.iter_mut().filter(|built| built.code.symbol == build.code.symbol) {
            has_row |= !keeps_its_row(&same.plan) && same.only_for.is_empty();
            build.same_code.push(same.plan.to_string());
            same.same_code.push(build.plan.to_string());
        }
        if !has_row || keeps_its_row(&build.plan) {
            self.plans.push(build);
        }
    }

    /// Where no plan can vectorize the loop, one note says why in place of a rejection for each.
    fn summarize_total_refusal(&mut self, site: &Site) {
        let has_none = self.plans.iter().all(|build| keeps_its_row(&build.plan));
        self.no_plan = (has_none && site.copies.is_empty()).then(|| super::obstacles::GONE.into());
        if has_none && !self.rejected.is_empty() {
            let reasons = self.rejected.drain(..).map(|rejection| rejection.reason).unique().join("; ");
            self.notes.retain(|note| !note.ends_with(&reasons));
            self.notes.push(format!("the loop cannot be vectorized: {reasons}"));
            self.no_plan = Some(super::obstacles::explain(&site.obstacles, &reasons));
        }
    }
}
