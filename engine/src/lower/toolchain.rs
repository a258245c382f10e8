//! Plans through another clang, which reads neither this LLVM's IR nor its plugins, and so is steered by flags alone.

use super::extract::{ALIGNMENT, PLACEHOLDER};
use super::task::{FunctionLoop, Output};
use super::unit::{Made, refusal};
use super::{Build, Code, Decision, Lowering, Site, gcc};
use crate::Error;
use crate::request::Source;
use crate::source::Language;
use crate::source::compiler::run;
use crate::source::program::keeping;
use itertools::Itertools;
use std::path::Path;
use std::process::Command;
use vectorizer::{ForcedPlan, Memory, Plan, Reduction, Tail, Width, why_declined};

const REMARKS: [&str; 3] = ["-Rpass=loop-vectorize", "-Rpass-missed=loop-vectorize", "-Rpass-analysis=loop-vectorize"];

/// Why another toolchain does not make a plan.
#[derive(Debug, thiserror::Error)]
enum Unmade {
    #[error("GCC makes only `llvm`, `slp` and `scalar`, and no IR")]
    ByGcc,
    #[error("no flag of another toolchain forces it")]
    NoFlag,
    /// With what the compiler printed.
    #[error("{0}")]
    Failed(String),
    #[error("{0}")]
    Declined(String),
}

/// The flags that force a plan on every loop of a file, if there are any.
pub fn flags_for(plan: &Plan) -> Option<Vec<String>> {
    match *plan {
        Plan::Llvm => Some(Vec::new()),
        Plan::Slp => Some(vec!["-fno-vectorize".into()]),
        Plan::Scalar => Some(vec!["-fno-vectorize".into(), "-fno-slp-vectorize".into()]),
        Plan::Forced(ForcedPlan {
            width,
            interleave,
            tail,
            memory: Memory::Preferred,
            reduction: Reduction::Preferred,
        }) => {
            let tail = match tail {
                Tail::ScalarEpilogue => "scalar-epilogue",
                Tail::Folded => "predicate-dont-vectorize",
                Tail::VectorEpilogue(_) | Tail::MaskedEpilogue(_) => return None,
            };
            let options = [
                format!("-force-vector-width={}", width.lanes),
                format!("-force-vector-interleave={interleave}"),
                format!("-scalable-vectorization={}", if width.scalable { "on" } else { "off" }),
                format!("-prefer-predicate-over-epilogue={tail}"),
                "-enable-epilogue-vectorization=false".into(),
                // Without these two, a forced width reorders a strict floating-point sum.
                "-hints-allow-reordering=false".into(),
                "-force-ordered-reductions".into(),
            ];
            Some(options.into_iter().flat_map(|option| ["-mllvm".into(), option]).collect())
        }
        _ => None,
    }
}

/// The place and text of each remark.
fn placed_remarks(diagnostics: &str) -> Vec<(&str, &str)> {
    let remarks = diagnostics.lines().chain([""]).tuple_windows().filter_map(|(line, next)| {
        let (place, text) = line.split_once(": remark: ")?;
        // Where clang cannot open the file, it gives the true place in a note, both before and after the remark.
        let note = next.strip_prefix(place).and_then(|note| note.split_once("the original source location for "));
        Some((note.map_or(place, |(_, place)| place), text))
    });
    remarks.collect()
}

/// The remarks on one loop. Each loop's run of them ends in a verdict, which alone is placed at the loop's start.
fn remarks_on(site: &Site, diagnostics: &str) -> Vec<String> {
    let remarks = placed_remarks(diagnostics);
    let is_here =
        |place: &str| site.start.is_none() || place.rsplit_once(':').is_some_and(|(line, _)| site.matches(line));
    let runs = remarks.split_inclusive(|(_, text)| {
        !text.ends_with("[-Rpass-analysis=loop-vectorize]") && !text.ends_with("[-Rpass-analysis]")
    });
    let here = runs.filter(|run| run.last().is_some_and(|(place, _)| is_here(place))).flatten();
    here.map(|(_, text)| text.split(" [-R").next().unwrap_or(text).into()).collect()
}

/// The width and interleave count that the remarks report, if the loop was changed.
fn emitted(remarks: &[String]) -> Option<(Width, u32)> {
    remarks.iter().find_map(|remark| {
        let field = |label| remark.split_once(label)?.1.split([',', ')']).next();
        let (factor, interleave) = (field("vectorization width: ").unwrap_or("1"), field("interleaved count: ")?);
        let least = factor.strip_prefix("vscale x ");
        Some((
            Width { lanes: least.unwrap_or(factor).parse().ok()?, scalable: least.is_some() },
            interleave.parse().ok()?,
        ))
    })
}

fn action(output: Output) -> &'static [&'static str] {
    match output {
        Output::Object => &["-c"],
        Output::Assembly => &["-S"],
        Output::Ir => &["-S", "-emit-llvm"],
    }
}

impl Lowering {
    /// Compiles the whole source. Returns the output and the plan that the loop got, or why it got none.
    fn compile(
        &self,
        source: &Source,
        site: &Site,
        plan: &Plan,
        output: Output,
        more: &[&str],
    ) -> Result<Result<(Vec<u8>, Plan), Unmade>, Error> {
        if self.compiler.is_gcc() {
            let made = gcc::compile(&self.compiler, source, plan, output, more)?.map(|bytes| (bytes, plan.clone()));
            return Ok(made.ok_or(Unmade::ByGcc));
        }
        let Some(flags) = flags_for(plan) else {
            return Ok(Err(Unmade::NoFlag));
        };
        let folder = tempfile::tempdir().map_err(Error::io(std::env::temp_dir()))?;
        let language = Language::of(&source.name)?;
        let input = folder.path().join(Path::new(&source.name).file_name().unwrap_or_default());
        std::fs::write(&input, &source.text).map_err(Error::io(&input))?;
        let mut command = self.compiler.command(language);
        command.args(action(output)).args(flags).args(more).args(REMARKS).args([
            "-Wno-error",
            "-fno-caret-diagnostics",
            "-o",
            "-",
        ]);
        command.arg(format!("-ffile-prefix-map={}/=", folder.path().display()));
        let ran = command.args(["-x", language.clang_name()]).arg(&input).output();
        let ran = ran.map_err(Error::io(command.get_program()))?;
        let diagnostics = String::from_utf8_lossy(&ran.stderr);
        if !ran.status.success() {
            crate::outage::check_tool(command.get_program(), ran.status, &diagnostics)?;
            let said = diagnostics.lines().filter(|line| !line.contains(": remark: ")).take(20).join("\n");
            let errors = format!("{} failed ({})\n{said}", command.get_program().display(), ran.status);
            return if matches!(plan, Plan::Forced(_)) {
                Ok(Err(Unmade::Failed(errors)))
            } else {
                Err(Error::Compile(errors))
            };
        }
        let remarks = remarks_on(site, &diagnostics);
        let Plan::Forced(shape) = plan else {
            let chosen = emitted(&remarks).filter(|_| *plan == Plan::Llvm);
            let chosen = chosen.map(|(width, count)| ForcedPlan::new(width, count, Tail::ScalarEpilogue));
            return Ok(Ok((ran.stdout, chosen.map_or_else(|| plan.clone(), Plan::Forced))));
        };
        let emitted =
            emitted(&remarks).map(|(width, interleave)| Plan::Forced(ForcedPlan { width, interleave, ..*shape }));
        Ok(emitted.map(|emitted| (ran.stdout, emitted)).ok_or_else(|| Unmade::Declined(why_declined(&remarks))))
    }

    pub(super) fn compile_with_toolchain(&self, site: &Site, plan: &Plan, output: Output) -> Result<Vec<u8>, Error> {
        match self.compile(&self.source, site, plan, output, &[])? {
            Ok((bytes, emitted)) if emitted == *plan || *plan == Plan::Llvm => Ok(bytes),
            Ok((_, emitted)) => Err(refusal(&site.location, plan, &format!("LLVM makes {emitted} instead"))),
            Err(reason) => Err(refusal(&site.location, plan, &reason)),
        }
    }

    pub(super) fn build_with_toolchain(
        &self,
        FunctionLoop { symbol, site, .. }: &FunctionLoop,
        plan: &Plan,
        unfused: bool,
    ) -> Result<Made, Error> {
        // A static function is emitted only if its address is taken. A mangled name cannot be written in the source.
        let is_spelled = Language::of(&self.source.name)?.is_c_family() && !symbol.starts_with("_Z");
        let source = if is_spelled { keeping(&self.source, symbol) } else { self.source.clone() };
        let alignment = format!("-falign-functions={ALIGNMENT}");
        let layout = ["-ffunction-sections", "-fdata-sections", "-fno-addrsig", "-g0", &alignment];
        let (object, emitted) = match self.compile(&source, site, plan, Output::Object, &layout)? {
            Ok(compiled) => compiled,
            Err(reason) => return Ok(Made::Refused(reason.to_string())),
        };
        let code = renamed(&object, symbol)?;
        let strict = [&layout[..], &["-ffp-contract=off"]].concat();
        let unfused = unfused.then(|| self.compile(&source, site, plan, Output::Object, &strict)).transpose()?;
        let unfused = unfused.and_then(Result::ok).filter(|(other, _)| *other != object);
        let unfused = unfused.map(|(object, _)| renamed(&object, symbol)).transpose()?;
        let (plan, resembles) = if *plan == Plan::Llvm { (Plan::Llvm, Some(emitted)) } else { (emitted, None) };
        let predicated = match plan {
            Plan::Llvm => {
                self.compile(&source, site, &plan, Output::Ir, &[])?.is_ok_and(|(ir, _)| masks_its_tail(&ir, symbol))
            }
            _ => plan.predicated(),
        };
        Ok(Made::Built(
            Box::new(Build {
                plan,
                same_code: Vec::new(),
                predicated,
                code,
                unfused,
                known_fault: None,
                resembles,
                only_for: Vec::new(),
            }),
            None,
        ))
    }

    pub(super) fn emit_with_toolchain(&self, decisions: &[Decision], output: Output) -> Result<Vec<u8>, Error> {
        match decisions.iter().unique_by(|decision| &decision.plan).exactly_one() {
            _ if decisions.is_empty() && self.compiler.is_gcc() => {
                let made = gcc::compile(&self.compiler, &self.source, &Plan::Llvm, output, &[])?;
                made.ok_or_else(|| Error::Usage("GCC makes no IR".into()))
            }
            _ if decisions.is_empty() => self.compiler.compile(&self.source, action(output)),
            Ok(Decision { site, plan, .. }) => self.compile_with_toolchain(site, plan, output),
            Err(_) => Err(Error::Usage(
                "another toolchain gives all loops of a file one plan; choose it with --plan, or with --function and --loop".into(),
            )),
        }
    }
}

/// Every plan's object defines the whole file, and the linker keeps one of each weak symbol.
fn renamed(object: &[u8], symbol: &str) -> Result<Code, Error> {
    let mut rename = Command::new(Path::new(llvm::TOOLS).join("llvm-objcopy"));
    rename.args([format!("--redefine-sym={symbol}={PLACEHOLDER}"), format!("--globalize-symbol={symbol}")]);
    Ok(Code::new(run(rename.args(["--weaken", "-", "-"]), object)?))
}

fn masks_its_tail(ir: &[u8], symbol: &str) -> bool {
    let ir = String::from_utf8_lossy(ir);
    let is_start = |line: &str| line.starts_with("define ") && line.contains(&format!("@{symbol}("));
    let body = ir.lines().skip_while(|line| !is_start(line)).take_while(|line| *line != "}").join("\n");
    body.contains("@llvm.get.active.lane.mask") || (body.contains("icmp ule <") && body.contains("@llvm.masked."))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_remark_does_not_take_the_next_loops_place() {
        let note = |place| format!("t/a.c:1:6: note: could not determine the original source location for {place}\n");
        let said = ["a.c:2:3", "a.c:4:3"].map(|place| format!("{0}t/a.c:1:6: remark: done\n{0}", note(place))).concat();
        assert_eq!(super::placed_remarks(&said), [("a.c:2:3", "done"), ("a.c:4:3", "done")]);
    }
}
