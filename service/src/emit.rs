//! Decides which plan each loop of an emitted file gets. A loop gets a plan only in a function where it was verified.

use crate::{cores, engine};
use itertools::Itertools;
use model::call::Call;
use model::emit::{Emitted, LoopPlan, Plans, Product};
use model::error::within;
use model::report::{Failure, Measurement};
use model::request::{ALL_PLANS, Candidate};
use model::{Error, Plan, Report, Request};
use std::fmt;

/// The trip at which a named plan is run if none is given. Verification tries many others beside it.
const SOME_TRIP: &str = "100";

/// What the user is told beside the file.
pub enum Note {
    Chose(LoopPlan),
    NoLoop {
        file: String,
    },
    /// What the core stands for, or where a chosen plan loses to LLVM's.
    Caution(String),
    /// LLVM's own plan for a loop is wrong, so it gets another.
    Replaced {
        instead: LoopPlan,
        problem: String,
    },
    LeftToLlvm {
        function: String,
        reason: String,
    },
    Mended {
        function: String,
        fault: String,
    },
}

impl fmt::Display for Note {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Chose(LoopPlan { function, location, plan }) => write!(formatter, "{function} {location}: {plan}"),
            Self::NoLoop { file } => {
                write!(formatter, "{file} has no loop to plan, so this is the compiler's own code")
            }
            Self::Caution(text) => formatter.write_str(text),
            Self::Replaced { instead: LoopPlan { function, location, plan }, problem } => {
                write!(formatter, "{function} {location}: {plan}, since LLVM's own plan is wrong: {problem}")
            }
            Self::LeftToLlvm { function, reason } => write!(formatter, "{function}: left to LLVM: {reason}"),
            Self::Mended { function, fault } => write!(formatter, "{function}: LLVM's own plan is mended: {fault}"),
        }
    }
}

struct Emitter<'a> {
    compare: &'a dyn Fn(&Request) -> Result<Report, Error>,
    request: Request,
    product: Product,
    /// Whether a named plan is run before it is written. The best plan always is.
    verifies: bool,
    /// Each loop whose `llvm` plan failed verification.
    wrong: Vec<Measurement>,
    /// The functions that are left to LLVM.
    skipped: Vec<Failure>,
    cautions: Vec<String>,
    has_no_loop: bool,
}

/// The file's bytes, and a note on each loop.
pub fn emit(
    compare: &dyn Fn(&Request) -> Result<Report, Error>,
    mut request: Request,
    product: Product,
    verifies: bool,
) -> Result<(Vec<u8>, Vec<Note>), Error> {
    if !request.candidates.is_empty() {
        return Err(Error::Usage("emit takes no --candidate".into()));
    }
    if matches!(product, Product::Standalone { .. }) {
        request.flags.extend(portable_flags(&cores::triple(&request)?));
    }
    let (wrong, skipped, cautions) = Default::default();
    let mut emitter = Emitter { compare, request, product, verifies, wrong, skipped, cautions, has_no_loop: false };
    let emitted = match &emitter.request.plans[..] {
        [name] if emitter.is_named() => emitter.named(name.parse()?)?,
        _ => emitter.best()?,
    };
    let emitted = emitter.with_inlined_copies(emitted)?;
    emitter.check_none_is_wrong(&emitted)?;
    if let Some(symbol) = emitted.symbol.as_ref().filter(|_| verifies) {
        emitter.read_back(&emitted.bytes, symbol)?;
    }
    emitter.cautions.extend(emitter.request.caution());
    let notes = emitter.notes(&emitted);
    Ok((emitted.bytes, notes))
}

/// A function that is taken away may end up in a shared library, or on a system that reserves x18.
fn portable_flags(triple: &str) -> impl Iterator<Item = String> {
    let flags = [(triple.contains("linux"), "-fPIC"), (triple.starts_with("aarch64"), "-ffixed-x18")];
    flags.into_iter().filter(|(applies, _)| *applies).map(|(_, flag)| flag.into())
}

impl Emitter<'_> {
    fn compile(&self, plans: Plans) -> Result<Emitted, Error> {
        engine::call(&Call::Emit { request: self.request.clone(), plans, product: self.product.clone() })
    }

    fn is_named(&self) -> bool {
        matches!(&self.request.plans[..], [name] if name != ALL_PLANS)
    }

    /// At the first trip, since plans are chosen for one.
    fn measure(&self, request: Request) -> Result<Report, Error> {
        let trip = request.trips.first().cloned().or(SOME_TRIP.parse().ok().filter(|_| !request.has_observed_trips()));
        (self.compare)(&Request { trips: trip.into_iter().collect(), ..request })
    }

    /// The best plan of each loop that a report has.
    fn winners(&mut self, report: Report) -> Result<Vec<LoopPlan>, Error> {
        self.cautions.extend(report.core.note.clone());
        for choice in &report.choices {
            let is_chosen = |it: &&Measurement| {
                (&it.function, &it.location, &it.plan) == (&choice.function, &choice.location, &choice.best)
            };
            let advice = report.results.iter().find(is_chosen).and_then(|result| result.advice.as_ref());
            let caveat = advice.filter(|advice| !advice.losses.is_empty()).and_then(|advice| advice.caveat());
            self.cautions.extend(caveat.map(|caveat| format!("{} {}: {caveat}", choice.function, choice.location)));
        }
        let is_wrong = |result: &Measurement| result.plan == model::rank::LLVM && !result.verified;
        self.wrong.extend(report.results.into_iter().filter(is_wrong));
        self.skipped.extend(report.failures);
        let winner = |choice: model::report::Choice| {
            let plan = choice.best.parse()?;
            Ok(LoopPlan { function: choice.function, location: choice.location, plan })
        };
        report.choices.into_iter().map(winner).collect()
    }

    fn best(&mut self) -> Result<Emitted, Error> {
        if self.request.trips.len() + usize::from(self.request.has_observed_trips()) != 1 {
            return Err(Error::Usage(
                "give one --trip or a --workload to choose the best plan for, or name one --plan".into(),
            ));
        }
        let report = match self.measure(self.request.clone()) {
            Err(error @ Error::Kernel(_)) if self.product.is_whole_file(&self.request) => {
                let own = self.compile(Plans::Everywhere(Plan::Llvm)).ok().filter(|own| own.given.is_empty());
                self.has_no_loop = own.is_some();
                return own.ok_or(error);
            }
            report => report?,
        };
        let winners = self.winners(report)?;
        self.compile(Plans::ByLoop(winners))
    }

    fn named(&mut self, plan: Plan) -> Result<Emitted, Error> {
        let emitted = self.compile(Plans::Everywhere(plan.clone()))?;
        self.has_no_loop = emitted.given.is_empty();
        if !self.verifies || self.has_no_loop {
            return Ok(emitted);
        }
        let unverified =
            |error| within(&format!("plan {plan} cannot be verified, so give --no-verify to write it"), error);
        let report = self.measure(self.request.clone()).map_err(unverified)?;
        let wrong = report.results.iter().filter(|result| !result.verified).collect_vec();
        if plan == Plan::Llvm {
            self.skipped.extend(report.failures.iter().cloned());
            return if wrong.is_empty() { Ok(emitted) } else { self.replace(emitted.given, &wrong) };
        }
        if let Some(Measurement { location, problem, .. }) = wrong.first() {
            let problem = problem.as_deref().unwrap_or_default();
            return Err(Error::Kernel(format!("{location}: plan {plan} is not verified: {problem}")));
        }
        // The compiler's own plans are written for a function that cannot be run, as they would be without lanecost.
        if matches!(plan, Plan::Scalar | Plan::Slp) {
            return Ok(emitted);
        }
        if let Some(Failure { function, reason }) = report.failures.first() {
            return Err(unverified(Error::Kernel(format!("{function}: {reason}"))));
        }
        // No call is timed in the copy of an outer loop that the optimiser makes for when the inner one does not run.
        let was_run = |given: &&LoopPlan| {
            let is_here = |it: &Measurement| it.function == given.function && it.location == given.location;
            report.results.iter().any(|result| is_here(result) && result.plan == plan.to_string())
        };
        let run = emitted.given.iter().filter(was_run).cloned().collect_vec();
        if run == emitted.given { Ok(emitted) } else { self.compile(Plans::ByLoop(run)) }
    }

    /// Gives each loop whose `llvm` plan is wrong its best plan.
    fn replace(&mut self, mut given: Vec<LoopPlan>, wrong: &[&Measurement]) -> Result<Emitted, Error> {
        for Measurement { function, location, .. } in wrong {
            let (function, loop_location) = (Some(function.clone()), Some(location.clone()));
            let report =
                self.measure(Request { function, loop_location, plans: Vec::new(), ..self.request.clone() })?;
            for winner in self.winners(report)? {
                given.retain(|each| (&each.function, &each.location) != (&winner.function, &winner.location));
                given.push(winner);
            }
        }
        self.compile(Plans::ByLoop(given))
    }

    /// With `--function`, the callers that its loop was inlined into have not been run yet. Without, they all have.
    fn with_inlined_copies(&mut self, emitted: Emitted) -> Result<Emitted, Error> {
        if self.request.function.is_none() {
            return Ok(emitted);
        }
        let mut plans = emitted.given.clone();
        for copy in &emitted.copies {
            plans.extend(if self.verifies || !self.is_named() { self.run_copy(copy)? } else { vec![copy.clone()] });
        }
        if plans == emitted.given { Ok(emitted) } else { self.compile(Plans::ByLoop(plans)) }
    }

    /// The plan that an inlined copy should have, if its caller can be run.
    fn run_copy(&mut self, copy: &LoopPlan) -> Result<Vec<LoopPlan>, Error> {
        let request = Request {
            function: Some(copy.function.clone()),
            loop_location: Some(copy.location.clone()),
            plans: vec![copy.plan.to_string(), Plan::Llvm.to_string()],
            // These were given for the other function.
            arguments: Vec::new(),
            assumptions: Vec::new(),
            setup: None,
            ..self.request.clone()
        };
        let reason = match self.measure(request) {
            Ok(report) if !self.is_named() => return self.winners(report),
            Ok(report) => match report.results.into_iter().find(|result| result.plan == copy.plan.to_string()) {
                Some(result) if result.verified => return Ok(vec![copy.clone()]),
                other => other.and_then(|it| it.problem).unwrap_or_else(|| format!("it does not take {}", copy.plan)),
            },
            Err(error @ Error::Environment(_)) => return Err(error),
            Err(error) => error.to_string(),
        };
        self.skipped.push(Failure { function: copy.function.clone(), reason });
        Ok(Vec::new())
    }

    fn problem_of_llvm(&self, at: &LoopPlan) -> Option<String> {
        let wrong = self.wrong.iter().find(|wrong| wrong.function == at.function && wrong.location == at.location)?;
        Some(wrong.problem.clone().unwrap_or_default())
    }

    /// A loop that refuses its plan falls back on LLVM's, which must then be right.
    fn check_none_is_wrong(&self, emitted: &Emitted) -> Result<(), Error> {
        match emitted.refused.iter().find_map(|(at, reason)| Some((at, reason, self.problem_of_llvm(at)?))) {
            Some((LoopPlan { location, .. }, reason, problem)) => {
                Err(Error::Kernel(format!("{location}: LLVM's own plan is wrong ({problem}), and {reason}")))
            }
            None => Ok(()),
        }
    }

    /// Assembles the text as a user would, and checks it like hand-written code.
    fn read_back(&self, assembly: &[u8], symbol: &str) -> Result<(), Error> {
        let (name, file_name) = ("standalone".to_owned(), "standalone.S".into());
        let candidate =
            Candidate { name: name.clone(), file_name, bytes: assembly.into(), symbol: Some(symbol.into()) };
        let report =
            self.measure(Request { candidates: vec![candidate], plans: Vec::new(), ..self.request.clone() })?;
        let results = report.results.iter().filter(|result| result.plan == name).collect_vec();
        if !results.is_empty() && results.iter().all(|result| result.verified) {
            return Ok(());
        }
        let problem = results.iter().find_map(|result| result.problem.as_deref()).unwrap_or("it was not run");
        Err(Error::Kernel(format!("the assembly of `{symbol}` is not verified when it is read back: {problem}")))
    }

    fn notes(&self, emitted: &Emitted) -> Vec<Note> {
        let left = |function: &String, reason: &String| Note::LeftToLlvm {
            function: function.clone(),
            reason: reason.clone(),
        };
        let skipped = self.skipped.iter().map(|failure| left(&failure.function, &failure.reason));
        let refused = emitted.refused.iter().map(|(at, reason)| left(&at.function, reason));
        let given = emitted.given.iter().map(|given| match self.problem_of_llvm(given) {
            Some(problem) => Note::Replaced { instead: given.clone(), problem },
            None => Note::Chose(given.clone()),
        });
        let mended = emitted.mended.iter().cloned().map(|(function, fault)| Note::Mended { function, fault });
        let no_loop = self.has_no_loop.then(|| Note::NoLoop { file: self.request.source.name.clone() });
        skipped
            .chain(no_loop)
            .chain(refused)
            .chain(given)
            .chain(mended)
            .chain(self.cautions.iter().unique().cloned().map(Note::Caution))
            .collect()
    }
}
