//! Lists and describes a loop's plans in a child process, without building any.

use super::LoopAlone;
use super::task::FunctionLoop;
use super::unit::{Unit, function, refusal};
use crate::Error;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use vectorizer::graph::block::{self, FixedBlock};
use vectorizer::graph::{self, Description, Dispatch, OperationCosts};
use vectorizer::{Candidates, Code, CutOut, Loop, Plan, Refusal};

/// The plans that are worth building.
#[derive(Default, Serialize, Deserialize)]
pub struct Offer {
    pub plans: Vec<Plan>,
    /// Why the plan graph does not accept the loop.
    pub refusal: Option<String>,
}

impl Unit {
    /// Hands a fresh copy of the function to `work`, with each copy of the loop, which knows of the user's contract.
    fn with_copies<T>(
        &mut self,
        FunctionLoop { symbol, site, .. }: &FunctionLoop,
        work: impl for<'m> FnOnce(&Code<'m>, &[&Loop<'m>]) -> T,
    ) -> Result<T, Error> {
        let module = self.fresh(symbol)?;
        let (code, loops) = self.pipeline.code(function(&module, symbol)?);
        site.grant_assumed(&code, &loops, &site.copies, None);
        Ok(work(&code, &site.copies.iter().map(|&index| &loops[index]).collect_vec()))
    }

    pub fn candidates(&mut self, subject: &FunctionLoop, costs: &OperationCosts) -> Result<Offer, Error> {
        self.with_copies(subject, |code, copies| {
            let mut offer = Offer { plans: vec![Plan::Scalar, Plan::Slp, Plan::Llvm], ..Offer::default() };
            for target in copies {
                let Candidates { plans, refusal } = vectorizer::candidates(target, costs);
                offer.plans.extend(plans);
                offer.refusal = refusal.map(|reason| reason.to_string());
            }
            if let Some(Ok(fixed)) = copies.is_empty().then(|| FixedBlock::of(code, None)) {
                offer.plans.extend(block::fixed_candidates(&fixed, costs).into_iter().map(Plan::Block));
            }
            Offer { plans: offer.plans.into_iter().unique().collect(), ..offer }
        })
    }

    pub fn dispatching(
        &mut self,
        subject: &FunctionLoop,
        costs: &OperationCosts,
        dispatches: &[Dispatch],
    ) -> Result<Vec<Plan>, Error> {
        self.with_copies(subject, |_, copies| {
            let plans = copies.iter().flat_map(|each| graph::dispatching(each, costs, dispatches));
            plans.flatten().unique().map(Plan::Own).collect()
        })
    }

    pub fn for_widths(
        &mut self,
        subject: &FunctionLoop,
        costs: &OperationCosts,
        trips: &[u64],
    ) -> Result<Vec<Plan>, Error> {
        self.with_copies(subject, |_, copies| {
            let plans = copies.iter().flat_map(|each| {
                let counts = trips.iter().map(|&trip| block::count_at(each, trip).unwrap_or(trip)).collect_vec();
                block::width_candidates(each, costs, &counts)
            });
            plans.unique().map(Plan::Block).collect()
        })
    }

    pub fn alone(&mut self, FunctionLoop { symbol, site, .. }: &FunctionLoop) -> Result<Option<LoopAlone>, Error> {
        let module = self.fresh(symbol)?;
        let loops = self.pipeline.loops(function(&module, symbol)?);
        let [index] = site.copies[..] else { return Ok(None) };
        // A pragma does not go with the loop.
        let Some(cut) = CutOut::of(&loops[index]).ok().filter(|_| !loops[index].is_steered()) else { return Ok(None) };
        let of_nest = graph::outer_candidates(&loops[index]).into_iter().map(Plan::Own).collect();
        Ok(Some(LoopAlone { ir: cut.ir().into(), arguments: cut.arguments().into(), of_nest }))
    }

    pub fn describe(&mut self, subject: &FunctionLoop, plan: &Plan) -> Result<Option<Description>, Error> {
        let described = self.with_copies(subject, |code, copies| {
            let described = match plan {
                Plan::Own(own) => copies.iter().map(|each| graph::describe(each, own)).min_by_key(Result::is_err),
                Plan::Block(own) if copies.is_empty() => Some(block::describe(code, None, own)),
                Plan::Block(own) => {
                    copies.iter().map(|each| block::describe(code, Some(each), own)).min_by_key(Result::is_err)
                }
                _ => return None,
            };
            Some(described.unwrap_or(Err(Refusal::Vanished)))
        })?;
        described.transpose().map_err(|reason| refusal(&subject.site.location, plan, &reason))
    }
}
