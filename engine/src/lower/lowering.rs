//! A source file whose loops are compiled in child processes.

use super::task::{FunctionLoop, Input, Output, Task};
use super::{Build, Code, LoopAlone, Site, Text, assumed, pool};
use crate::Error;
use crate::request::Source;
use crate::source::{Compiler, Language};
use sim::core::Core;
use vectorizer::graph::{Description, OperationCosts};
use vectorizer::{Plan, Pragma};

/// One source file, ready to have its loops compiled in many ways.
pub struct Lowering {
    pub(super) compiler: Compiler,
    pub(super) source: Source,
    pub(super) input: pool::Loaded,
    pub(super) costs: OperationCosts,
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
