//! Clang's optimisation pipeline, in two halves that meet at the loop vectorizer.

use crate::{Code, ForcedPlan, Loop, Refusal, apply, faults};
use llvm::Error;
use llvm::analysis::Analyses;
use llvm::ir::{Function, Module, fast_math};
use llvm::passes::{Passes, Settings, VectorLibrary};
use serde::{Deserialize, Serialize};

pub(crate) const LOOP_VECTORIZER: &str = "LoopVectorizePass";
const SLP_VECTORIZER: &str = "SLPVectorizerPass";

/// What clang's flags say about its pipeline and code generator, beyond what the IR holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Options {
    speed: u8,
    size: u8,
    vectorize: bool,
    slp: bool,
    unroll: bool,
    fuse_anywhere: bool,
    function_sections: bool,
    data_sections: bool,
    interchange: bool,
    vector_library: Option<String>,
}

impl Default for Options {
    /// As for `-O3`.
    fn default() -> Self {
        Self::from_flags::<&str>(&[])
    }
}

impl Options {
    /// Reads the flags of a clang command that starts with `-O3`.
    pub fn from_flags<S: AsRef<str>>(flags: &[S]) -> Self {
        let latest_first = || flags.iter().rev().map(S::as_ref);
        let level = latest_first().find_map(|flag| flag.strip_prefix("-O")).unwrap_or("3");
        let (speed, size) = match level {
            "0" => (0, 0),
            "" | "1" | "g" => (1, 0),
            "2" => (2, 0),
            "s" => (2, 1),
            "z" => (2, 2),
            _ => (3, 0),
        };
        let switch = |names: &[&str]| {
            latest_first().find_map(|flag| {
                let (on, name) =
                    flag.strip_prefix("-fno-").map_or((true, flag.strip_prefix("-f")), |n| (false, Some(n)));
                names.contains(&name?).then_some(on)
            })
        };
        let fuse_anywhere = latest_first().find_map(|flag| match flag {
            "-ffp-contract=fast" | "-ffast-math" | "-Ofast" | "-funsafe-math-optimizations" => Some(true),
            "-ffp-model=fast" | "-ffp-model=aggressive" => Some(true),
            _ => (flag.starts_with("-ffp-contract=") || flag.starts_with("-ffp-model=") || flag == "-fno-fast-math")
                .then_some(false),
        });
        Self {
            speed,
            size,
            vectorize: switch(&["vectorize", "tree-vectorize"]).unwrap_or(speed > 1 && size < 2),
            slp: switch(&["slp-vectorize", "tree-slp-vectorize"]).unwrap_or(speed > 1),
            unroll: switch(&["unroll-loops"]).unwrap_or(speed > 1),
            fuse_anywhere: fuse_anywhere.unwrap_or(false),
            function_sections: switch(&["function-sections"]).unwrap_or(false),
            data_sections: switch(&["data-sections"]).unwrap_or(false),
            interchange: switch(&["loop-interchange"]).unwrap_or(false),
            vector_library: latest_first().find_map(|flag| flag.strip_prefix("-fveclib=")).map(Into::into),
        }
    }

    /// With no multiply fused into an add unless the IR allows it.
    pub fn without_fusion(&self) -> Self {
        Self { fuse_anywhere: false, ..self.clone() }
    }

    /// Its functions round otherwise than the scalar ones.
    pub fn vector_library(&self) -> VectorLibrary {
        self.vector_library.as_deref().map(VectorLibrary::named).unwrap_or_default()
    }

    /// Whether the pipeline has a vectorizer at all, which at `-O0` it has not.
    pub fn optimizes(&self) -> bool {
        self.speed > 0
    }
}

/// Clang's pipeline and code generator for one target.
pub struct Pipeline {
    passes: Passes,
    options: Options,
}

impl Pipeline {
    /// For the target that `module` names.
    pub fn new(module: &Module, options: &Options) -> Result<Self, Error> {
        let attribute =
            |key| module.functions().find_map(|function| function.string_attribute(key)).unwrap_or_default();
        let settings = Settings {
            speed: options.speed,
            size: options.size,
            vectorize: options.vectorize,
            slp: options.slp,
            unroll: options.unroll,
            fuse_anywhere: options.fuse_anywhere,
            position_independent: module.has_flag("PIC Level"),
            function_sections: options.function_sections,
            data_sections: options.data_sections,
            interchange: options.interchange,
            vector_library: options.vector_library(),
        };
        let passes = Passes::new(&module.triple(), &attribute("target-cpu"), &attribute("target-features"), &settings)?;
        Ok(Self { passes, options: options.clone() })
    }

    /// Optimises a front end's output from start to end, with no plan applied.
    pub fn optimize(&self, module: &mut Module) {
        self.passes.run(module, true, &mut |_, _, _| true);
    }

    /// The same for one function. The others are simplified, since they bear on it, but not vectorized.
    pub fn optimize_for(&self, module: &mut Module, name: &str) {
        self.passes.run(module, true, &mut |pass, function, _| {
            ![LOOP_VECTORIZER, SLP_VECTORIZER].contains(&pass) || function.is_none_or(|it| it.name() == name)
        });
    }

    /// Optimises a front end's output up to the loop vectorizer.
    pub fn prepare(&self, module: &mut Module) {
        self.run_to_vectorizer(module, true);
    }

    pub(crate) fn run_to_vectorizer(&self, module: &mut Module, simplify: bool) {
        // The function that has last reached the vectorizer. A pass over the module after that ends the run.
        let (mut reached, mut ended) = (None, false);
        self.passes.run(module, simplify, &mut |pass, function, _| {
            let function = function.map(|function| function.id());
            if pass == LOOP_VECTORIZER {
                reached = function;
            }
            ended |= reached.is_some() && function.is_none();
            !ended && (reached.is_none() || reached != function)
        });
    }

    /// The innermost loops of a function in a prepared module.
    pub fn loops<'m>(&'m self, function: Function<'m>) -> Vec<Loop<'m>> {
        self.loops_by(&self.passes.analyses(function), function)
    }

    /// A function of a prepared module with its innermost loops, for plans that may cover more than a loop.
    pub fn code<'m>(&'m self, function: Function<'m>) -> (Code<'m>, Vec<Loop<'m>>) {
        let analyses = self.passes.analyses(function);
        let loops = self.loops_by(&analyses, function);
        (Code { function, analyses }, loops)
    }

    fn loops_by<'m>(&self, analyses: &Analyses<'m>, function: Function<'m>) -> Vec<Loop<'m>> {
        let mut loops = Loop::all(analyses, function);
        loops.iter_mut().for_each(|each| each.may_widen = self.options.vectorize);
        loops
    }

    /// Each function that a prepared module defines, with its innermost loops.
    pub fn all_loops<'m>(&'m self, module: &'m Module) -> Vec<(Code<'m>, Vec<Loop<'m>>)> {
        let Some(analyses) = module.functions().next().map(|any| self.passes.analyses(any)) else { return Vec::new() };
        module
            .defined_functions()
            .map(|function| (Code { function, analyses: analyses.clone() }, self.loops_by(&analyses, function)))
            .collect()
    }

    /// Whether the source lets the compiler reorder any of a function's floating-point arithmetic.
    pub fn reassociates(&self, function: Function) -> bool {
        function.instructions().any(|each| each.allows(fast_math::REASSOCIATE))
            || self.loops(function).iter().any(Loop::pragma_allows_reordering)
    }

    /// Runs LLVM's vectorizer on a loop as the pipeline would. Returns the nearest plan to what it did, or why it did
    /// nothing.
    pub fn let_llvm_choose(&self, target: &Loop) -> Result<ForcedPlan, Refusal> {
        crate::widen::let_llvm_choose(target, self.options.vectorize, self.options.unroll)
    }

    /// Runs the rest of the pipeline on one function of a prepared module.
    pub fn finish(&self, module: &mut Module, function: &str) {
        self.run_from_vectorizer(module, Some(function));
    }

    /// Runs the rest of the pipeline on a prepared module. Returns the functions in which LLVM's own plan for a loop had
    /// to be mended.
    pub fn finish_all(&self, module: &mut Module) -> Vec<String> {
        self.run_from_vectorizer(module, None)
    }

    /// Runs those passes on functions that follow inlining and that the gate allows.
    #[cfg(feature = "client")]
    pub(crate) fn optimize_after_inlining(
        &self,
        module: &mut Module,
        gate: &mut dyn for<'m> FnMut(&str, Function<'m>, &Analyses<'m>) -> bool,
    ) {
        self.passes
            .run(module, false, &mut |pass, function, analyses| function.is_some_and(|it| gate(pass, it, analyses)));
    }

    fn run_from_vectorizer(&self, module: &mut Module, only: Option<&str>) -> Vec<String> {
        let mut reached = None;
        self.passes.run(module, false, &mut |pass, function, analyses| {
            if pass == LOOP_VECTORIZER {
                reached = function.map(|function| function.id());
            }
            match function {
                None => reached.is_some(),
                Some(function) if reached != Some(function.id()) || only.is_some_and(|it| it != function.name()) => {
                    false
                }
                Some(function) if pass == LOOP_VECTORIZER => has_open_loops(&Loop::all(analyses, function)),
                Some(function) => pass != SLP_VECTORIZER || function.string_attribute(apply::NO_SLP).is_none(),
            }
        });
        module.defined_functions().filter(|&each| faults::avoid(each)).map(|each| each.name()).collect()
    }

    /// Keeps the SLP vectorizer out of a function, as `Plan::Scalar` does for one with a loop.
    pub fn forbid_slp(&self, function: Function) {
        apply::forbid_slp(function);
    }

    /// Generates an ELF object.
    pub fn object(&self, module: Module) -> Result<Vec<u8>, Error> {
        self.passes.object(module)
    }

    pub fn assembly(&self, module: Module) -> Result<String, Error> {
        self.passes.assembly(module)
    }
}

/// With no loop left to decide, another run of the vectorizer would only reshape those that it has made.
pub(crate) fn has_open_loops(loops: &[Loop]) -> bool {
    loops.iter().any(|each| each.hints().number("isvectorized") != Some(1))
}
