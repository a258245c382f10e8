//! One file in a child process: simplified once, then cloned for each plan.

use super::extract::{self, PLACEHOLDER};
use super::site::sites;
use super::task::{FunctionLoop, Input};
use super::{Build, Code, Decision, Site, Text};
use crate::Error;
use crate::source::bitcode::{self, bug};
use llvm::ir::{Function, Module};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use std::cell::OnceCell;
use std::fmt::Display;
use vectorizer::graph::block::FixedBlock;
use vectorizer::{Loop, Options, Pipeline, Plan, Pragma, Refusal, faults};

pub struct Unit {
    pub(super) pipeline: Pipeline,
    /// Generates code in which no multiply is fused unless the IR says so.
    unfused: OnceCell<Result<Pipeline, llvm::Error>>,
    options: Options,
    /// As the front end left it.
    pub(super) original: Module<'static>,
    /// At the vectorizer's place.
    prepared: Module<'static>,
    /// As clang would leave it.
    optimized: OnceCell<Module<'static>>,
    sites: FxHashMap<String, Vec<Site>>,
    /// The names of what `prepared` defines.
    defined: FxHashSet<String>,
    /// The part of `prepared` that the function of the last task needs.
    cut: Option<(String, Module<'static>)>,
}

/// What came of a plan.
#[derive(Serialize, Deserialize)]
pub enum Made {
    /// With a remark for the reader, if there is one.
    Built(Box<Build>, Option<String>),
    /// It turned out as another plan that is being built anyway.
    Became(Plan),
    Refused(String),
}

pub(super) fn function<'m>(module: &'m Module, symbol: &str) -> Result<Function<'m>, Error> {
    let defined = module.function(symbol).filter(|function| function.is_defined());
    defined.ok_or_else(|| Error::Kernel(format!("`{symbol}` is gone by the time the vectorizer runs")))
}

/// Unnamed constants need names by which other objects can refer to them.
fn name_every_global(module: &Module) {
    let unnamed = module.globals().filter(|global| global.name().is_empty());
    unnamed.enumerate().for_each(|(number, global)| global.set_name(&format!("lanecost.unnamed.{number}")));
}

impl Unit {
    pub fn new(input: &Input) -> Result<Self, Error> {
        let parse = || {
            Module::parse(&input.bitcode).inspect(name_every_global).map_err(|error| Error::Compile(error.to_string()))
        };
        let (original, mut prepared) = (parse()?, parse()?);
        let pipeline =
            Pipeline::new(&original, &input.options).map_err(|error| Error::Unsupported(error.to_string()))?;
        let (unfused, options) = (OnceCell::new(), input.options.clone());
        pipeline.prepare(&mut prepared);
        let functions = prepared.defined_functions();
        let sites = functions.map(|each| (each.name(), sites(&pipeline, each))).collect();
        prepared.strip_debug_information();
        let defined = prepared.globals().filter(|global| global.is_defined());
        let defined = defined.map(|global| global.name()).collect();
        Ok(Self {
            pipeline,
            unfused,
            options,
            original,
            prepared,
            optimized: OnceCell::new(),
            sites,
            defined,
            cut: None,
        })
    }

    pub fn sites(&self, symbol: &str) -> Result<Vec<Site>, Error> {
        let prepared = function(&self.prepared, symbol)?;
        match self.sites.get(symbol) {
            Some(sites) if !sites.is_empty() => Ok(sites.clone()),
            _ => {
                let reassociates = self.pipeline.reassociates(prepared);
                let has_block = || !FixedBlock::all(&self.pipeline.code(prepared).0).is_empty();
                let block = || has_block().then(|| Site::without_loop(symbol, reassociates));
                Ok(self.vanished_loop(symbol, reassociates).or_else(block).into_iter().collect())
            }
        }
    }

    /// The first loop in the source of a function or of what it calls.
    fn vanished_loop(&self, symbol: &str, reassociates: bool) -> Option<Site> {
        let root = self.original.function(symbol)?;
        let reached = extract::reached_from(root);
        let callees = self.original.functions().filter(|each| reached.contains(each));
        let mut functions = [root].into_iter().chain(callees).filter(|each| each.is_defined());
        let site = functions.find_map(|each| sites(&self.pipeline, each).into_iter().next())?;
        Some(Site { copies: Vec::new(), reassociates, is_elementwise: false, ..site })
    }

    /// A fresh copy of the part of the prepared module that a function needs.
    pub(super) fn fresh(&mut self, symbol: &str) -> Result<Module<'static>, Error> {
        if self.cut.as_ref().is_none_or(|(last, _)| last != symbol) {
            self.cut = Some((symbol.into(), extract::cut(&self.prepared, function(&self.prepared, symbol)?)));
        }
        Ok(self.cut.as_ref().expect("it was just made").1.clone())
    }

    fn unfusing(&self) -> Result<&Pipeline, llvm::Error> {
        let made = self.unfused.get_or_init(|| Pipeline::new(&self.original, &self.options.without_fusion()));
        made.as_ref().map_err(Clone::clone)
    }

    fn optimized(&self) -> &Module<'static> {
        self.optimized.get_or_init(|| {
            let mut module = self.original.clone();
            module.strip_debug_information();
            self.pipeline.optimize(&mut module);
            module
        })
    }

    /// The function alone, fully optimised; or what the plan came to instead.
    fn optimize(
        &mut self,
        subject: &FunctionLoop,
        plan: &Plan,
        others: &[Plan],
    ) -> Result<Result<(Plan, Module<'static>), Made>, Error> {
        let FunctionLoop { symbol, site, beside } = subject;
        if *plan == Plan::Llvm {
            let module = self.optimized();
            return Ok(Ok((Plan::Llvm, extract::isolate(module, function(module, symbol)?, &self.defined))));
        }
        let mut module = self.fresh(symbol)?;
        let target = function(&module, symbol)?;
        let applied = if beside.is_empty() || *plan == Plan::Scalar {
            apply(&self.pipeline.code(target), site, &site.copies, plan)
        } else {
            let own = Decision { symbol: symbol.clone(), site: site.clone(), plan: plan.clone() };
            let all = [&[own], &beside[..]].concat();
            self.apply_decisions(target, &self.sites(symbol)?, &all).map_err(|(_, error)| error)?;
            Ok(plan.clone())
        };
        let emitted = match applied {
            Ok(emitted) if emitted != *plan && others.contains(&emitted) => return Ok(Err(Made::Became(emitted))),
            Ok(emitted) => emitted,
            Err(reason) => return Ok(Err(Made::Refused(reason.to_string()))),
        };
        if *plan == Plan::Scalar {
            self.pipeline.forbid_slp(target);
        }
        self.pipeline.finish(&mut module, symbol);
        Ok(Ok((emitted, extract::isolate(&module, function(&module, symbol)?, &self.defined))))
    }

    pub fn build(
        &mut self,
        subject: &FunctionLoop,
        plan: &Plan,
        others: &[Plan],
        unfused: bool,
    ) -> Result<Made, Error> {
        let (plan, module) = match self.optimize(subject, plan, others)? {
            Ok(optimized) => optimized,
            Err(instead) => return Ok(instead),
        };
        let known_fault =
            module.defined_functions().any(faults::reads_past_a_group).then(|| faults::READS_PAST_A_GROUP.into());
        let unfused = unfused.then(|| module.clone()).filter(extract::unfuse);
        let unfused =
            unfused.map(|unfused| self.unfusing()?.object(unfused).map(Code::new)).transpose().map_err(bug)?;
        let code = Code::new(self.pipeline.object(module).map_err(bug)?);
        let unfused = unfused.filter(|unfused| *unfused != code);
        let (resembles, note) = match (plan == Plan::Llvm).then(|| self.llvms_choice(subject)).transpose()? {
            Some(Ok(nearest)) => {
                (Some(nearest.clone()), Some(format!("the nearest named plan to LLVM's is {nearest}")))
            }
            Some(Err(reason)) => (None, Some(format!("LLVM leaves the loop scalar: {reason}"))),
            None => (None, None),
        };
        let predicated = resembles.as_ref().unwrap_or(&plan).predicated();
        Ok(Made::Built(
            Box::new(Build {
                plan,
                same_code: Vec::new(),
                predicated,
                code,
                unfused,
                known_fault,
                resembles,
                only_for: Vec::new(),
            }),
            note,
        ))
    }

    pub fn steer(&self, FunctionLoop { symbol, site, .. }: &FunctionLoop, plan: &Plan) -> Result<Code, Error> {
        let mut module = self.original.clone();
        let steered = Pragma::of(plan).zip(site.start.as_ref());
        if !steered.is_some_and(|(pragma, start)| pragma.write_into(&module, start)) {
            return Err(refusal(&site.location, plan, "no pragma asks for it"));
        }
        module.strip_debug_information();
        self.pipeline.optimize_for(&mut module, symbol);
        let module = extract::isolate(&module, function(&module, symbol)?, &self.defined);
        if module.defined_functions().any(faults::narrows_under_a_mask) {
            return Err(refusal(&site.location, plan, "LLVM can miscompile the pragma's store in another caller"));
        }
        self.pipeline.object(module).map(Code::new).map_err(bug)
    }

    /// The nearest plan to what LLVM does by itself, or why it does nothing.
    fn llvms_choice(
        &mut self,
        FunctionLoop { symbol, site, .. }: &FunctionLoop,
    ) -> Result<Result<Plan, Refusal>, Error> {
        let module = self.fresh(symbol)?;
        let loops = self.pipeline.loops(function(&module, symbol)?);
        let choices = site.copies.iter().map(|&index| self.pipeline.let_llvm_choose(&loops[index]).map(Plan::Forced));
        Ok(choices.min_by_key(Result::is_err).unwrap_or(Err(Refusal::Vanished)))
    }

    pub fn support(&mut self, symbol: &str) -> Result<Option<Vec<u8>>, Error> {
        let reached = extract::reached_from(function(&self.prepared, symbol)?);
        if !reached.iter().any(|global| self.defined.contains(&global.name())) {
            return Ok(None);
        }
        let mut module = extract::keeping(&self.prepared, &|global| reached.contains(&global));
        module.globals().for_each(extract::share);
        // A plan may raise the alignment of a variable that it sees defined.
        for variable in module.variables().filter(|variable| variable.is_defined()) {
            variable.align_to(extract::ALIGNMENT);
        }
        self.pipeline.finish_all(&mut module);
        self.pipeline.object(module).map(Some).map_err(bug)
    }

    pub fn text(&mut self, subject: &FunctionLoop, plan: &Plan, text: Text) -> Result<String, Error> {
        let module = match self.optimize(subject, plan, &[])? {
            Ok((_, module)) => module,
            Err(Made::Refused(reason)) => return Err(refusal(&subject.site.location, plan, &reason)),
            Err(_) => unreachable!("no other plan was named"),
        };
        function(&module, PLACEHOLDER)?.set_name(&subject.symbol);
        match text {
            Text::Ir => Ok(module.to_string()),
            Text::Assembly => self.pipeline.assembly(module).map_err(bug),
        }
    }
}

pub fn object(bitcode: &[u8]) -> Result<Vec<u8>, Error> {
    let module = bitcode::parse(bitcode)?;
    let options = Options::from_flags(&["-O1", "-ffunction-sections", "-fdata-sections"]);
    Pipeline::new(&module, &options)
        .and_then(|pipeline| pipeline.object(module))
        .map_err(|error| Error::Compile(error.to_string()))
}

/// Applies a plan to each copy of a loop. Returns what was emitted, which is the plan itself if any copy took it.
pub fn apply<'m>(
    (code, loops): &(vectorizer::Code<'m>, Vec<Loop<'m>>),
    site: &Site,
    copies: &[usize],
    plan: &Plan,
) -> Result<Plan, Refusal> {
    site.grant_assumed(code, loops, copies, Some(plan));
    if let (Plan::Block(own), true) = (plan, loops.is_empty()) {
        return vectorizer::apply_to_block(&FixedBlock::of(code, None)?, own).map(|()| plan.clone());
    }
    let outcomes = copies
        .iter()
        .map(|&index| &loops[index])
        .filter(|each| each.exists())
        .map(|each| vectorizer::apply(each, plan));
    let best = outcomes.min_by_key(|made| (made.is_err(), made.as_ref() != Ok(plan)));
    best.unwrap_or_else(|| match plan {
        Plan::Scalar | Plan::Slp | Plan::Llvm => Ok(plan.clone()),
        _ => Err(Refusal::Vanished),
    })
}

pub fn refusal(location: &str, plan: &Plan, reason: &(impl Display + ?Sized)) -> Error {
    Error::Kernel(format!("{location}: plan {plan} cannot be made: {reason}"))
}
