//! The questions that the plugin asks about one loop.

use super::blocks;
use super::questions::{Asked, Questions, check_open};
use super::settings::Settings;
use super::verdict::Kept;
use super::warning::warn;
use crate::costs::Question;
use crate::graph::block::FixedBlock;
use crate::recording::Subject;
use crate::{CutOut, Loop, Plan, Refusal, TripOrigin, graph};
use itertools::Itertools;
use model::Trip;
use model::recording::{Absence, HOT_SHARE, Position, Recording, Usage};

/// A nest whose timed call would take more operations than this is left for its inner loop.
const LARGEST_NEST: f64 = 400_000.0;

const USUAL_WIDTHS: &str = "4:25,8:25,16:25,32:25@4";
const WIDEST_BLOCK: u64 = 32;

/// What is known of how a loop runs.
pub enum Knowledge<'r> {
    Guess,
    Recorded(Usage<'r>),
    /// A snapshot has the choice that was made for it on a record.
    InSnapshot,
}

/// One loop, and all that its questions depend on.
pub struct Asker<'a, 'm> {
    pub target: &'a Loop<'m>,
    /// Among its function's loops.
    pub number: usize,
    pub settings: &'a Settings,
    pub flags: &'a [String],
}

impl<'a, 'm> Asker<'a, 'm> {
    /// It takes the place of the trip in a snapshot, so that a build from that needs no record.
    fn place(&self) -> String {
        format!("of loop {} in {}", self.number + 1, self.target.function.name())
    }

    /// The error says why the loop is not worth asking about.
    pub fn knowledge(&self, position: &Position) -> Result<Knowledge<'a>, Kept> {
        match &self.settings.recording {
            _ if self.settings.snapshot_trips.contains(&self.place()) => Ok(Knowledge::InSnapshot),
            Some(recording) => self.recorded(recording, position),
            None => Ok(Knowledge::Guess),
        }
    }

    fn recorded(&self, recording: &'a Recording, position: &Position) -> Result<Knowledge<'a>, Kept> {
        let function = self.target.function.name();
        let has_fixed_count = self.target.facts().trip_facts().exact > 0;
        match recording.usage(&function, position) {
            Ok(usage) if usage.share < HOT_SHARE => Err(Kept::Rare(usage.share)),
            Ok(usage) => Ok(Knowledge::Recorded(usage)),
            // For the target on which the record was made, LLVM has unrolled the loop away.
            Err(Absence::Cold)
                if has_fixed_count
                    && !recording.has_copies(&function, position)
                    && recording.share_outside_loops(&function) >= HOT_SHARE =>
            {
                Ok(Knowledge::Guess)
            }
            Err(absence) => {
                if absence == Absence::Stale {
                    warn(format_args!("the record is stale for a loop in {function}, so record again"));
                }
                Err(Kept::Unrecorded(absence))
            }
        }
    }

    pub fn questions(&self, knowledge: &Knowledge) -> Result<Questions, Kept> {
        check_open(self.target)?;
        self.target.canonicalize();
        let alone = Subject::alone(self.target).map_err(Kept::NotMeasurable).and_then(|it| self.about(&it, knowledge));
        let is_whole =
            !matches!(knowledge, Knowledge::Guess) && self.target.enclosing(1).is_some_and(|it| !it.is_steered());
        let nest =
            is_whole.then(|| Subject::nest(self.target)).flatten().and_then(|it| self.about(&it, knowledge).ok());
        let outer = self.about_fixed_block().or_else(|| {
            let kinds = [Self::about_rows, Self::about_outer_plans, Self::about_usual_widths];
            nest.is_none().then(|| kinds.iter().find_map(|about| about(self, knowledge)))?
        });
        match (nest, alone) {
            (None, Err(kept)) if outer.is_none() => Err(kept),
            (nest, alone) => Ok(Questions { own: nest.into_iter().chain(alone).collect(), outer }),
        }
    }

    fn about(&self, subject: &Subject, knowledge: &Knowledge) -> Result<Asked, Kept> {
        let invariants = || subject.observed().into_iter().map(|each| each.invariant).collect_vec();
        let recorded = |usage: &Usage| {
            let (workload, rows) = usage.workload(&invariants());
            let iterations = workload.trip.mean() * if subject.is_nest() { rows as f64 } else { 1.0 };
            let is_large = subject.is_nest() && iterations * self.target.instructions().count() as f64 > LARGEST_NEST;
            if is_large {
                Err(Kept::NotMeasurable(Refusal::TooLarge))
            } else {
                Ok((workload, usage.iterations() / iterations))
            }
        };
        self.ask(&subject.cut_out, subject.is_nest(), Vec::new(), knowledge, recorded)
    }

    fn about_fixed_block(&self) -> Option<Asked> {
        let has_fixed_count = self.target.facts().trip_facts().exact > 0;
        let block = has_fixed_count.then(|| FixedBlock::of(&self.target.code(), Some(self.target)))?.ok()?;
        blocks::about_fixed(&block, self.flags)
    }

    /// With a record, the loop's own questions have these plans.
    fn about_rows(&self, knowledge: &Knowledge) -> Option<Asked> {
        let Knowledge::Guess = knowledge else { return None };
        let (cut_out, plans) = blocks::for_rows(self.target, self.settings.trip.as_deref())?;
        self.guess(&cut_out, self.trip(&cut_out), true, plans).ok()
    }

    /// Where nothing says how wide the rows are, they get code for the widths that blocks usually have.
    fn about_usual_widths(&self, knowledge: &Knowledge) -> Option<Asked> {
        let Knowledge::Guess = knowledge else { return None };
        let (cut_out, plans) = blocks::for_rows(self.target, Some(USUAL_WIDTHS))?;
        let (trip, origin) = self.trip(&cut_out);
        let may_be_block = origin.is_guess() && trip.parse::<Trip>().ok()?.smallest() <= WIDEST_BLOCK;
        may_be_block.then(|| self.guess(&cut_out, (USUAL_WIDTHS.into(), TripOrigin::Default), true, plans))?.ok()
    }

    /// The other plans are measured on the inner loop alone.
    fn about_outer_plans(&self, knowledge: &Knowledge) -> Option<Asked> {
        let outer = graph::outer_candidates(self.target).into_iter().filter(|plan| plan.outer == 1);
        let outer = outer.chain(graph::rare_in_nest(self.target)).map(Plan::Own);
        let plans = [Plan::Llvm].into_iter().chain(outer).map(String::from).collect_vec();
        let is_open = plans.len() > 1 && !self.target.enclosing(1)?.is_steered();
        let cut_out = is_open.then(|| CutOut::of_nest(self.target))?.ok()?;
        // How many rows its timed calls have is not known, so nothing says what they come to.
        self.ask(&cut_out, true, plans, knowledge, |usage| Ok((usage.workload(&[]).0, 0.0))).ok()
    }

    fn ask(
        &self,
        cut_out: &CutOut,
        is_nest: bool,
        plans: Vec<String>,
        knowledge: &Knowledge,
        recorded: impl Fn(&Usage) -> Result<(model::recording::Workload, f64), Kept>,
    ) -> Result<Asked, Kept> {
        let at = |trip: &str| self.question(cut_out, trip, plans.clone());
        let (key, origin) = (at(&self.place()), TripOrigin::Recorded);
        match knowledge {
            Knowledge::InSnapshot => Ok(Asked { question: key.clone(), key, origin, is_nest, calls: 0.0 }),
            Knowledge::Recorded(usage) => {
                let (workload, calls) = recorded(usage)?;
                let question = at(workload.trip.as_str()).placed(workload.placing);
                Ok(Asked { question, key, origin, is_nest, calls })
            }
            Knowledge::Guess => self.guess(cut_out, self.trip(cut_out), is_nest, plans),
        }
    }

    fn trip(&self, cut_out: &CutOut) -> (String, TripOrigin) {
        cut_out.trip(self.settings.trip.as_deref())
    }

    fn guess(
        &self,
        cut_out: &CutOut,
        (trip, origin): (String, TripOrigin),
        is_nest: bool,
        plans: Vec<String>,
    ) -> Result<Asked, Kept> {
        if cut_out.is_cold() {
            return Err(Kept::Cold);
        }
        let checks = if origin.is_guess() { cut_out.plausible_counts() } else { Vec::new() };
        let question = Question { checks, ..self.question(cut_out, &trip, plans) };
        Ok(Asked { key: question.clone(), question, origin, is_nest, calls: 0.0 })
    }

    fn question(&self, cut_out: &CutOut, trip: &str, plans: Vec<String>) -> Question {
        Question { plans, best_only: true, ..cut_out.question(trip, self.flags) }
    }
}
