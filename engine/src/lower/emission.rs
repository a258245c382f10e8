//! Compiles a whole file, or one function of it, with a plan for each loop.

use super::pool::Loaded;
use super::standalone::{self, Contract, Features};
use super::task::adds_passes;
use super::task::{Input, Task};
use super::whole_file::{FileOutcome, FileTask, OptimizedFile};
use super::{Decision, Lowering, Output, Site, start_workers};
use crate::source::compiler::run;
use crate::source::{Compiler, Function, Language, Program};
use crate::{Error, Request};
use itertools::Itertools;
use model::emit::{Emitted, LoopPlan, Plans, Product};
use std::cell::OnceCell;
use vectorizer::{Plan, faults};

/// Flags whose passes would be missing from the output. [`Input`] refuses those that bear on a loop's cost too.
const ADD_PASSES: [&str; 8] = [
    "--coverage",
    "-fprofile-arcs",
    "-fprofile-instr-generate",
    "-fcs-profile-generate",
    "-fsanitize-coverage",
    "-fmemory-profile",
    "-fpass-plugin",
    "-gsplit-dwarf",
];

struct Emission<'a> {
    request: &'a Request,
    compiler: Compiler,
    program: Program,
    /// Serves every function that the source exports.
    shared: OnceCell<Lowering>,
}

pub fn emit(request: &Request, plans: Plans, product: &Product) -> Result<Emitted, Error> {
    if let Some(flag) = request.flags.iter().find(|flag| ADD_PASSES.iter().any(|start| flag.starts_with(start))) {
        return Err(adds_passes(flag));
    }
    let compiler = Compiler::new(&crate::cores::resolve_set(request)?.target, request);
    let is_source = Language::of(&request.source.name)?.is_c_family() && matches!(product, Product::File(_));
    let as_asked = || is_source.then(|| front_end(&compiler, request)).transpose();
    start_workers(&request.flags);
    let is_whole_file = product.is_whole_file(request);
    let load = || match is_whole_file {
        true => Program::load_any(&compiler, &request.source),
        false => Program::load(&compiler, &request.source, request.function.as_deref()),
    };
    let (program, as_asked) = rayon::join(load, as_asked);
    let emission = Emission { request, program: program?, compiler, shared: OnceCell::new() };
    let decisions = match &plans {
        Plans::Everywhere(plan) => emission.everywhere(plan, is_whole_file)?,
        Plans::ByLoop(plans) => {
            plans.iter().map(|each| Ok((each.clone(), emission.decision(each)?))).try_collect::<_, _, Error>()?
        }
    };
    emission.write(as_asked?, decisions, matches!(plans, Plans::Everywhere(_)), product)
}

fn keeps_debug_information(request: &Request) -> bool {
    let sets_level = |flag: &&String| {
        flag.starts_with("-g") && !["-gno-", "-gz", "-gcolumn", "-grecord"].iter().any(|it| flag.starts_with(it))
    };
    request.flags.iter().rfind(sets_level).is_some_and(|level| level != "-g0")
}

/// The front end's output under the user's own flags.
fn front_end(compiler: &Compiler, request: &Request) -> Result<Vec<u8>, Error> {
    // Loops are found by their lines.
    let lines: &[&str] = if keeps_debug_information(request) { &[] } else { &["-gline-tables-only"] };
    compiler.own().compile(&request.source, &[&["-c", "-emit-llvm", "-Xclang", "-disable-llvm-passes"], lines].concat())
}

impl Emission<'_> {
    fn sites(&self, program: &Program, function: &Function) -> Result<Vec<Site>, Error> {
        if let Some(shared) = self.shared.get().filter(|_| function.is_exported()) {
            return shared.sites(&function.symbol);
        }
        let lowering = Lowering::new(&self.compiler, &self.request.source, &program.bitcode(function)?)?;
        match function.is_exported() {
            true => self.shared.get_or_init(|| lowering).sites(&function.symbol),
            false => lowering.sites(&function.symbol),
        }
    }

    fn decision(&self, LoopPlan { function: name, location, plan }: &LoopPlan) -> Result<Decision, Error> {
        let unknown = || Error::Bug(format!("`{name}` has no loop at {location}"));
        let is_meant = |function: &&Function| function.name == *name || function.symbol == *name;
        // A caller that has an inlined copy of the loop is not among the functions that were asked for.
        let caller = self.program.functions.iter().find(is_meant).is_none();
        let caller = caller.then(|| Program::load(&self.compiler, &self.request.source, Some(name))).transpose()?;
        let program = caller.as_ref().unwrap_or(&self.program);
        let function = program.functions.iter().find(is_meant).ok_or_else(unknown)?;
        let site = self.sites(program, function)?.into_iter().find(|site| site.location == *location);
        Ok(Decision { symbol: function.symbol.clone(), site: site.ok_or_else(unknown)?, plan: plan.clone() })
    }

    /// One plan for every loop that the request asks about.
    fn everywhere(&self, plan: &Plan, may_be_none: bool) -> Result<Vec<(LoopPlan, Decision)>, Error> {
        let (wanted, mut decisions) = (self.request.loop_location.as_deref(), Vec::new());
        for function in &self.program.functions {
            for site in self.sites(&self.program, function)? {
                if wanted.is_none_or(|wanted| site.matches(wanted)) {
                    let named = LoopPlan {
                        function: function.name.clone(),
                        location: site.location.clone(),
                        plan: plan.clone(),
                    };
                    decisions.push((named, Decision { symbol: function.symbol.clone(), site, plan: plan.clone() }));
                }
            }
        }
        if decisions.is_empty() && !may_be_none {
            let place = wanted.map(|wanted| format!(" at {wanted}")).unwrap_or_default();
            return Err(Error::Usage(format!("there is no innermost loop{place} to give plan {plan}")));
        }
        Ok(decisions)
    }

    /// The function to keep, with its new name.
    fn standalone(&self, product: &Product) -> Result<Option<(&Function, String)>, Error> {
        let Product::Standalone { symbol } = product else { return Ok(None) };
        if self.compiler.toolchain.is_some() {
            return Err(Error::Usage("--standalone cannot be used with another toolchain".into()));
        }
        let function = self.program.functions.iter().exactly_one().map_err(|functions| {
            let names = functions.map(|function| &function.name).join(", ");
            Error::Usage(format!("--standalone writes one function; give --function one of {names}"))
        })?;
        Ok(Some((function, symbol.clone().unwrap_or_else(|| function.symbol.clone()))))
    }

    /// `is_strict` makes it an error that a loop does not take its plan.
    fn write(
        &self,
        as_asked: Option<Vec<u8>>,
        decisions: Vec<(LoopPlan, Decision)>,
        is_strict: bool,
        product: &Product,
    ) -> Result<Emitted, Error> {
        let Self { request, compiler, program, .. } = self;
        let standalone = self.standalone(product)?;
        let output = if let Product::File(output) = *product { output } else { Output::Assembly };
        let keeps_debug_information = standalone.is_none() && (as_asked.is_none() || keeps_debug_information(request));
        let bitcode = as_asked.map_or_else(|| program.file_bitcode().map(Into::into), Ok)?;
        let (mut given, decisions): (Vec<_>, Vec<_>) = decisions.into_iter().unzip();
        if compiler.toolchain.is_some() {
            let bytes = Lowering::new(compiler, &request.source, &bitcode)?.emit_with_toolchain(&decisions, output)?;
            return Ok(Emitted { bytes, given, ..Emitted::default() });
        }

        let renaming = standalone.as_ref().map(|(function, symbol)| (function.symbol.clone(), symbol.clone()));
        let mut task =
            FileTask { decisions, keeps_debug_information, standalone: renaming, as_text: output == Output::Ir };
        let (input, mut refused) = (Loaded::new(Input::new(&request.flags, &bitcode)?), Vec::new());
        let OptimizedFile { module, features, copies, mended } = loop {
            match input.ask(&Task::File(task.clone()))? {
                FileOutcome::Optimized(file) => break file,
                FileOutcome::Refused(_, error) if is_strict => return Err(error),
                FileOutcome::Refused(number, error) => {
                    task.decisions.remove(number);
                    refused.push((given.remove(number), error.to_string()));
                }
            }
        };

        let features = Features { triple: &compiler.target.triple, enabled: &features };
        let caution =
            |mark: &str| request.caution().map(|text| format!("{mark} {text}\n")).unwrap_or_default().into_bytes();
        let bytes = match (&standalone, output) {
            (Some((function, symbol)), _) => {
                let assembly = self.generate(&module, &[&["-S"], &standalone::FLAGS[..]].concat())?;
                let contract = Contract { request, compiler, function, symbol, plans: &given };
                contract.file(&features, &String::from_utf8_lossy(&assembly))?.into()
            }
            (None, Output::Object) => self.generate(&module, &["-c"])?,
            (None, Output::Assembly) => {
                [caution("#"), features.extension_directives().into(), self.generate(&module, &["-S"])?].concat()
            }
            (None, Output::Ir) => [caution(";"), module].concat(),
        };
        let mended = mended.into_iter().map(|function| (function, faults::READS_PAST_A_GROUP.into())).collect();
        let copies = if standalone.is_some() { Vec::new() } else { copies };
        Ok(Emitted { bytes, symbol: standalone.map(|(_, symbol)| symbol), given, refused, copies, mended })
    }

    /// Clang generates the code, because many flags that bear on the ABI reach only its back end.
    fn generate(&self, bitcode: &[u8], action: &[&str]) -> Result<Vec<u8>, Error> {
        let mut clang = self.compiler.command(Language::Bitcode);
        run(
            clang.args(action).args(["-w", "-fno-lto", "-Xclang", "-disable-llvm-passes", "-x", "ir", "-", "-o", "-"]),
            bitcode,
        )
    }
}
