//! Optimises a whole file in a child process, with the plans that were decided for its loops.

use super::site::sites;
use super::unit::{Unit, apply, refusal};
use super::{Decision, Site, extract};
use crate::Error;
use itertools::Itertools;
use llvm::ir::{Function, Global, Linkage, Module};
use model::emit::LoopPlan;
use serde::{Deserialize, Serialize};
use vectorizer::graph::block::{Scope, has_fixed_plan};
use vectorizer::{Plan, faults};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct FileTask {
    pub decisions: Vec<Decision>,
    pub keeps_debug_information: bool,
    /// The only function to keep, and its new name.
    pub standalone: Option<(String, String)>,
    /// Whether to give the module as text, and not as bitcode.
    pub as_text: bool,
}

#[derive(Serialize, Deserialize)]
pub enum FileOutcome {
    Optimized(OptimizedFile),
    /// The loop of this decision, by its number, does not take its plan.
    Refused(usize, Error),
}

#[derive(Serialize, Deserialize)]
pub struct OptimizedFile {
    pub module: Vec<u8>,
    /// LLVM's target features that any of its functions has.
    pub features: Vec<String>,
    /// As in [`model::emit::Emitted`].
    pub copies: Vec<LoopPlan>,
    /// The functions in which LLVM's own plan read past an array.
    pub mended: Vec<String>,
}

impl Unit {
    /// Starts again from the front end's output, so as to keep any debug information.
    pub(super) fn optimize_file(&self, task: &FileTask) -> Result<FileOutcome, Error> {
        let (mut module, mut copies) = (self.original.clone(), Vec::new());
        let decides = task.decisions.iter().any(|decision| decision.plan != Plan::Llvm);
        if decides {
            self.pipeline.prepare(&mut module);
            for function in module.defined_functions() {
                let sites = sites(&self.pipeline, function);
                copies.extend(self.undecided_copies(function, &sites, &task.decisions));
                if let Err((number, error)) = self.apply_decisions(function, &sites, &task.decisions) {
                    return Ok(FileOutcome::Refused(number, error));
                }
            }
        }
        if !task.keeps_debug_information {
            module.strip_debug_information();
        }
        let mended = if decides {
            self.pipeline.finish_all(&mut module)
        } else {
            self.pipeline.optimize(&mut module);
            module.defined_functions().filter(|&each| faults::avoid(each)).map(|each| each.name()).collect()
        };
        if let Some((symbol, new_name)) = &task.standalone {
            module = alone(&module, symbol, new_name)?;
        }
        let lists = module.defined_functions().filter_map(|each| each.string_attribute("target-features")).join(",");
        let features = lists.split(',').filter(|feature| feature.starts_with('+')).unique().map(Into::into).collect();
        let module = if task.as_text { module.to_string().into_bytes() } else { module.bitcode_with_use_order() };
        Ok(FileOutcome::Optimized(OptimizedFile { module, features, copies, mended }))
    }

    pub(super) fn apply_decisions(
        &self,
        function: Function,
        sites: &[Site],
        decisions: &[Decision],
    ) -> Result<(), (usize, Error)> {
        let (name, loops) = (function.name(), self.pipeline.code(function));
        let own = decisions.iter().enumerate().filter(|(_, it)| it.symbol == name);
        // A block may span several loops, and has to be read before any of them changes.
        let is_fixed = |plan: &Plan| matches!(plan, Plan::Block(own) if own.scope == Scope::Fixed);
        for (number, Decision { site, plan, .. }) in own.sorted_by_key(|(_, it)| !is_fixed(&it.plan)) {
            let is_same = |it: &&Site| it.start == site.start && (site.start.is_some() || it.location == site.location);
            let copies = sites.iter().find(is_same).map_or(&[][..], |site| &site.copies);
            if is_fixed(plan) && !copies.is_empty() && copies.iter().all(|&index| has_fixed_plan(&loops.1[index])) {
                continue;
            }
            let refused = |reason: &str| (number, refusal(&site.location, plan, reason));
            match apply(&loops, site, copies, plan).map_err(|reason| refused(&reason.to_string()))? {
                emitted if emitted != *plan => return Err(refused(&format!("LLVM makes {emitted} instead"))),
                Plan::Llvm => {}
                _ => function.align_to(extract::ALIGNMENT),
            }
            if *plan == Plan::Scalar {
                self.pipeline.forbid_slp(function);
            }
        }
        Ok(())
    }

    /// The loop of a static or inline function lives on in its callers.
    fn undecided_copies(&self, caller: Function, sites: &[Site], decisions: &[Decision]) -> Vec<LoopPlan> {
        let is_exported = |symbol| self.original.function(symbol).is_some_and(|it| it.linkage() == Linkage::External);
        let copy = |site: &Site| {
            let same_loop = || decisions.iter().filter(|each| site.start.is_some() && each.site.start == site.start);
            let original = same_loop().find(|each| !is_exported(&each.symbol) && each.plan != Plan::Llvm)?;
            let copy =
                LoopPlan { function: caller.name(), location: site.location.clone(), plan: original.plan.clone() };
            same_loop().all(|each| each.symbol != copy.function).then_some(copy)
        };
        sites.iter().filter_map(copy).collect()
    }
}

/// One function under a new name, with local copies of the constants and functions that it uses.
fn alone(module: &Module<'static>, symbol: &str, new_name: &str) -> Result<Module<'static>, Error> {
    let function = module.function(symbol).ok_or_else(|| Error::Bug(format!("`{symbol}` is gone")))?;
    let mut copied = extract::reached_from(function);
    let is_state = |global: &Global| global.is_variable() && !global.is_read_only();
    if let Some(state) = copied.iter().filter(|it| is_state(it) && it.is_local()).map(|it| it.name()).min() {
        return Err(Error::Unsupported(format!(
            "`{symbol}` uses the static variable `{state}`, which a standalone copy would not share; make it const or extern"
        )));
    }
    // The linker may put another definition in the place of a weak one.
    copied.retain(|global| !is_state(global) && !global.is_alias() && global.linkage() != Linkage::WeakAny);
    let alone = extract::keeping(module, &|global| global == *function || copied.contains(&global));
    for global in alone.globals().filter(|global| global.is_defined()) {
        global.leave_comdat();
        global.set_linkage(match global.name() == symbol {
            true => Linkage::External,
            false if global.is_variable() => Linkage::Private,
            false => Linkage::Internal,
        });
    }
    alone.set_inline_assembly("");
    let function = alone.function(symbol).expect("it was kept");
    function.set_name(new_name);
    if function.name() != new_name {
        return Err(Error::Usage(format!("`{symbol}` uses something else that is named `{new_name}`")));
    }
    Ok(alone)
}
