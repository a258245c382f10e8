//! Turns plans into object code, in child processes, so that a crash in LLVM loses only the plan that caused it.

mod assumed;
mod builds;
mod child;
mod emission;
mod extract;
mod gcc;
mod hopeless;
mod lookup;
mod obstacles;
mod offers;
mod pool;
mod site;
mod standalone;
mod task;
mod toolchain;
mod unit;
mod whole_file;

pub use child::serve;
pub use emission::emit;
pub use lookup::questions_of;
pub use pool::{WORKER_COMMAND, set_program, start_workers};
pub use site::Site;
pub use task::Output;

use crate::report::Rejection;
use crate::request::Source;
use crate::source::{Compiler, Language};
use crate::{Error, Trip};
use serde::{Deserialize, Serialize};
use sim::core::Core;
use task::{FunctionLoop, Input, Task};
use vectorizer::graph::{Description, OperationCosts};
use vectorizer::{Plan, Pragma};

/// One source file, ready to have its loops compiled in many ways.
pub struct Lowering {
    compiler: Compiler,
    source: Source,
    input: pool::Loaded,
    costs: OperationCosts,
}

#[derive(Clone, Debug, Default)]
pub struct Wanted {
    /// Without any, every plan that is worth measuring. `scalar` is always built.
    pub plans: Vec<Plan>,
    /// Further plans, each for one workload.
    pub extras: Vec<(Plan, Trip)>,
    pub unfused: bool,
    /// If all that matters is which plan is the best at this trip, on vectors of so many bits.
    pub best_at: Option<(Trip, u32)>,
    /// The plans that the function's other loops get, in every build but those of `scalar` and `llvm`.
    pub beside: Vec<Decision>,
}

#[derive(Clone, Debug, Default)]
pub struct Builds {
    /// `scalar` comes first.
    pub plans: Vec<Build>,
    /// An object that defines the globals and callees that all plans share.
    pub support: Option<Vec<u8>>,
    pub rejected: Vec<Rejection>,
    pub notes: Vec<String>,
    /// Why there was no vector plan to try, if there was none.
    pub no_plan: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Build {
    /// What was really emitted.
    pub plan: Plan,
    /// Other plans that gave this same code.
    pub same_code: Vec<String>,
    pub predicated: bool,
    pub code: Code,
    /// The same plan with no multiply fused into an add, if that is other code.
    pub unfused: Option<Code>,
    /// A fault that the code is known to have, which verification could miss.
    pub known_fault: Option<String>,
    /// For `llvm`, the nearest plan to what LLVM chose.
    resembles: Option<Plan>,
    /// The workloads that it is offered for, unless it is offered for all.
    only_for: Vec<Trip>,
}

impl Build {
    /// Whether the plan is offered for a workload, whose answer must not depend on what else was asked.
    pub fn suits(&self, trip: &Trip) -> bool {
        self.only_for.is_empty() || self.only_for.contains(trip)
    }

    /// For `llvm`, as much of its choice as any toolchain tells.
    pub fn chosen(&self) -> Option<String> {
        let Some(Plan::Forced(shape)) = &self.resembles else { return None };
        Some(format!("vf{}-ic{}", shape.width, shape.interleave))
    }

    /// The iterations in one step of each of its vector loops, on a core with vectors of this width.
    pub fn steps(&self, vector_bits: u32) -> Vec<u64> {
        self.resembles.as_ref().unwrap_or(&self.plan).steps(vector_bits)
    }
}

#[derive(Serialize, Deserialize)]
pub struct LoopAlone {
    /// A module that defines the function `kernel`.
    pub ir: String,
    pub arguments: Vec<String>,
    /// The plans that widen a loop around it, which it has no longer.
    pub of_nest: Vec<Plan>,
}

/// An object that defines one function. Its symbol is a hash of the object, so equal symbols mean equal code.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Code {
    pub symbol: String,
    pub object: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Text {
    Ir,
    Assembly,
}

/// The plan for one loop of a whole file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Decision {
    pub symbol: String,
    pub site: Site,
    pub plan: Plan,
}

impl Lowering {
    /// `bitcode` is the front end's output for `source`, before any optimisation.
    pub fn new(compiler: &Compiler, source: &Source, bitcode: &[u8]) -> Result<Self, Error> {
        let input = pool::Loaded::new(Input::new(&compiler.flags, bitcode)?);
        Ok(Self { compiler: compiler.clone(), source: source.clone(), input, costs: OperationCosts::default() })
    }

    /// Lets the core's cycle table guide the search for patterns.
    pub fn guided(self, core: &Core) -> Self {
        let costs = sim::timing::reciprocal_throughputs(core).map(OperationCosts::from_table).unwrap_or_default();
        Self { costs, ..self }
    }

    /// The function's innermost loops in source order. If all of them are gone before the vectorizer runs, as when
    /// they become `memset` or are fully unrolled, the first stands for them.
    pub fn sites(&self, symbol: &str) -> Result<Vec<Site>, Error> {
        let sites: Vec<Site> = self.input.ask(&Task::Sites { symbol: symbol.into() })?;
        let assumed = assumed::Assumed::of(&self.compiler.assumptions, symbol);
        Ok(sites.into_iter().map(|site| Site { assumed, ..site }).collect())
    }

    /// A loop as a function of its own, if it can be cut out.
    pub fn alone(&self, symbol: &str, site: &Site) -> Result<Option<LoopAlone>, Error> {
        self.input.ask(&Task::Alone { subject: FunctionLoop::new(symbol, site) })
    }

    /// The plan graph of one of lanecost's own plans.
    pub fn describe(&self, symbol: &str, site: &Site, plan: &Plan) -> Result<Option<Description>, Error> {
        self.input.ask(&Task::Describe { subject: FunctionLoop::new(symbol, site), plan: plan.clone() })
    }

    /// A pragma that gives this same code when put before the loop.
    pub fn pragma(&self, symbol: &str, site: &Site, build: &Build) -> Option<String> {
        let pragma = Pragma::of(&build.plan).filter(|_| self.compiler.toolchain.is_none())?;
        Language::of(&self.source.name).ok().filter(|language| language.is_c_family())?;
        let task = Task::Steer { subject: FunctionLoop::new(symbol, site), plan: build.plan.clone() };
        let steered: Code = self.input.ask(&task).ok()?;
        (steered.symbol == build.code.symbol).then(|| pragma.to_string())
    }

    /// Generates code for any module as it stands, in a child, because LLVM's back end may abort on the user's code.
    pub fn object(&self, bitcode: Vec<u8>) -> Result<Vec<u8>, Error> {
        self.input.ask(&Task::Object { bitcode })
    }

    /// A plan's optimised IR or assembly.
    pub fn text(&self, symbol: &str, site: &Site, plan: &Plan, text: Text) -> Result<String, Error> {
        if self.compiler.toolchain.is_some() {
            let output = if text == Text::Ir { Output::Ir } else { Output::Assembly };
            return Ok(String::from_utf8_lossy(&self.compile_with_toolchain(site, plan, output)?).into_owned());
        }
        self.input.ask(&Task::Text { subject: FunctionLoop::new(symbol, site), plan: plan.clone(), text })
    }
}
