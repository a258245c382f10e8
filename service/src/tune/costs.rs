//! The costs of the hot loops' plans: simulated, and then, for the best few, measured on this machine.

use crate::lookup::{costs_in, request_for};
use crate::progress::Task;
use crate::{Backend, engine};
use itertools::Itertools;
use model::call::Call;
use model::choose::FINALISTS;
use model::lookup::{Answer, Costs, PlanCost, Question};
use model::native::Timing;
use model::tuning::PlannedLoop;
use model::{Error, Plan, Report, Request};

/// Times on hardware that differ by less than this share are tied.
const NATIVE_TIE: f64 = 0.03;

#[derive(Clone)]
pub struct Entry {
    pub question: Question,
    pub answer: Answer,
    pub is_native: bool,
    /// Why a plan that wins in the model is not to be used.
    pub objection: Option<String>,
}

/// The hottest loop's entries come first.
#[derive(Clone, Default)]
pub struct Measured {
    entries: Vec<Entry>,
    /// Whether this machine can run the code of every loop.
    pub runs_here: bool,
}

fn winner(answer: &Answer) -> Option<Plan> {
    let Answer::Measured(costs) = answer else { return None };
    // `scalar` is never applied.
    costs.choose(|plan| *plan != Plan::Scalar).map(|choice| choice.plan).filter(|plan| *plan != Plan::Llvm)
}

impl Measured {
    pub fn of(backend: &Backend, loops: &[PlannedLoop]) -> Result<Self, Error> {
        let (mut measured, mut reports) = (Self::default(), Vec::new());
        let task = Task::begin("Measuring the hot loops");
        for (done, each) in loops.iter().enumerate() {
            task.advance(done, loops.len());
            for (question, _) in &each.questions {
                if measured.simulate(backend, question, &mut reports)? {
                    break;
                }
            }
            each.outer
                .iter()
                .try_for_each(|(question, _)| measured.simulate(backend, question, &mut reports).map(drop))?;
        }
        drop(task);
        let targets =
            reports.iter().map(|(_, request, _)| request).unique_by(|request| (&request.core, &request.flags));
        measured.runs_here = targets.cloned().all(|request| engine::call::<()>(&Call::CheckHost(request)).is_ok());
        reports.retain(|(index, ..)| measured.runs_here && winner(&measured.entries[*index].answer).is_some());
        let (task, total) = (Task::begin("Timing the best plans on this machine"), reports.len());
        for (done, (index, request, report)) in reports.into_iter().enumerate() {
            task.advance(done, total);
            measured.entries[index].time_natively(request, report)?;
        }
        Ok(measured)
    }

    /// Says whether the question has costs.
    fn simulate(
        &mut self,
        backend: &Backend,
        question: &Question,
        reports: &mut Vec<(usize, Request, Report)>,
    ) -> Result<bool, Error> {
        if self.entry(question).is_none() {
            let request = request_for(question)?;
            let answer = match backend.compare(&request) {
                Ok(report) => {
                    let answer = costs_in(&report);
                    reports.push((self.entries.len(), request, report));
                    answer
                }
                Err(error @ Error::Environment(_)) => return Err(error),
                Err(error) => Answer::failed(error.to_string()),
            };
            self.entries.push(Entry { question: question.clone(), answer, is_native: false, objection: None });
        }
        Ok(self.entry(question).and_then(Entry::costs).is_some())
    }

    pub fn entry(&self, question: &Question) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.question == *question)
    }

    /// The questions for which some plan beats LLVM's.
    pub fn winners(&self) -> impl Iterator<Item = &Question> {
        self.entries.iter().filter(|entry| winner(&entry.answer).is_some()).map(|entry| &entry.question)
    }

    /// Leaves a question only the compiler's own plans.
    pub fn withdraw(&mut self, question: &Question, objection: String) {
        for entry in self.entries.iter_mut().filter(|entry| entry.question == *question) {
            if let Answer::Measured(costs @ Costs { llvm_is_wrong: false, .. }) = &mut entry.answer {
                costs.plans.retain(|cost| matches!(cost.plan, Plan::Llvm | Plan::Scalar));
                entry.objection = Some(objection.clone());
            }
        }
    }

    pub fn with_only(&self, questions: &[Question]) -> Self {
        let mut fewer = self.clone();
        self.winners().filter(|it| !questions.contains(it)).for_each(|other| fewer.withdraw(other, String::new()));
        fewer
    }

    /// As the plugin reads them.
    pub fn to_json(&self) -> Vec<u8> {
        let pairs = self.entries.iter().map(|entry| (&entry.question, &entry.answer)).collect_vec();
        serde_json::to_vec(&pairs).expect("it is plain data")
    }
}

impl Entry {
    pub fn costs(&self) -> Option<&Costs> {
        if let Answer::Measured(costs) = &self.answer { Some(costs) } else { None }
    }

    /// The simulated costs stay if the machine is too noisy to time LLVM's plan and another.
    fn time_natively(&mut self, request: Request, report: Report) -> Result<(), Error> {
        let (Some(costs), Some(favourite)) = (self.costs(), winner(&self.answer)) else { return Ok(()) };
        let is_open = |cost: &&PlanCost| cost.loses_at.is_none() && !matches!(cost.plan, Plan::Llvm | Plan::Scalar);
        let finalists = costs.plans.iter().filter(is_open).sorted_by(|one, other| one.cycles.total_cmp(&other.cycles));
        let plans = finalists.take(FINALISTS).map(|cost| cost.plan.clone()).chain([Plan::Llvm, Plan::Scalar]);
        let request = Request { plans: plans.map(String::from).collect(), best_only: false, ..request };
        let timings: Vec<Timing> = engine::call(&Call::TimeNatively { request, report })?;
        let cost = |timing: &Timing| Some(PlanCost::new(timing.plan.parse().ok()?, timing.cycles?));
        let plans = timings.iter().filter_map(cost).unique_by(|cost| cost.plan.clone()).collect();
        let native = Costs { tie_margin: NATIVE_TIE, plans, llvm_is_wrong: costs.llvm_is_wrong };
        if native.of(&Plan::Llvm).is_some() && native.of(&favourite).is_some() {
            (self.answer, self.is_native) = (Answer::Measured(native), true);
            let has_lost = winner(&self.answer).is_none();
            self.objection = has_lost.then(|| format!("{favourite} is faster in the model, but not on this machine"));
        }
        Ok(())
    }
}
