//! Runs `opt` and `llc` on many functions at a time.

use super::catalogue::Operation;
use super::loops::{LOOP_METADATA, reproducer};
use crate::Error;
use crate::source::compiler::run;
use itertools::Itertools;
use rayon::prelude::*;
use sim::{Image, Target};
use std::path::{Path, PathBuf};
use std::process::Command;

/// For each of some operations, an answer or why there is none.
pub type Each<T> = Result<Vec<Result<T, Skip>>, Error>;

/// Why an operation is left out of an audit.
#[derive(Debug, thiserror::Error)]
pub enum Skip {
    #[error("LLVM fails on it: {0}")]
    Llvm(String),
    #[error("it becomes a call to a library")]
    LibraryCall,
    #[error("its loop did not run twice")]
    NoIteration,
    #[error(transparent)]
    Simulator(#[from] sim::Error),
}

pub struct Tools<'a> {
    pub target: &'a Target,
    folder: PathBuf,
}

/// Shares items out among the threads. Where LLVM fails on a share, it is halved until the item to blame is alone.
pub fn in_batches<I: Sync, T: Send>(items: &[I], work: &(dyn Fn(&[I]) -> Each<T> + Sync)) -> Each<T> {
    fn halving<I, T>(items: &[I], work: &dyn Fn(&[I]) -> Each<T>) -> Each<T> {
        match work(items) {
            Err(Error::Compile(why)) if items.len() == 1 => {
                Ok(vec![Err(Skip::Llvm(why.lines().next().unwrap_or_default().into()))])
            }
            Err(Error::Compile(_)) => {
                items.chunks(items.len().div_ceil(2)).map(|half| halving(half, work)).flatten_ok().collect()
            }
            outcome => outcome,
        }
    }
    let share = items.len().div_ceil(2 * rayon::current_num_threads()).max(32);
    let shares: Vec<_> = items.par_chunks(share).map(|share| halving(share, work)).collect();
    shares.into_iter().flatten_ok().collect()
}

pub fn symbol(index: usize) -> String {
    format!("operation{index}")
}

impl<'a> Tools<'a> {
    /// Another toolchain's are the ones beside its clang.
    pub fn new(target: &'a Target, toolchain: Option<&Path>) -> Result<Self, Error> {
        let Some(clang) = toolchain else { return Ok(Self { target, folder: llvm::TOOLS.into() }) };
        let about = String::from_utf8_lossy(&run(Command::new(clang).arg("--version"), &[])?).into_owned();
        let major = about.split_once("clang version ").and_then(|(_, rest)| rest.split('.').next()?.parse().ok());
        if let Some(old @ ..22u32) = major {
            return Err(Error::Unsupported(format!("an audit writes the IR of LLVM 22, which LLVM {old} cannot read")));
        }
        let folder = about.lines().find_map(|line| line.strip_prefix("InstalledDir: ")).map(PathBuf::from);
        let folder = folder.filter(|folder| ["llc", "opt"].iter().all(|tool| folder.join(tool).exists()));
        let missing = || Error::Environment(format!("an audit needs `llc` and `opt` beside {}", clang.display()));
        Ok(Self { target, folder: folder.ok_or_else(missing)? })
    }

    /// A whole file, which needs no flag.
    pub fn module(&self, functions: &str) -> String {
        let Target { isa, triple, cpu, features, .. } = self.target;
        let features = if features.is_empty() { String::new() } else { format!(" \"target-features\"=\"{features}\"") };
        let scale = if isa.description().scalable_feature.is_some() { " vscale_range(1,16)" } else { "" };
        let mut parts = triple.split('-').collect_vec();
        if parts.len() < 4 {
            parts.insert(1, "unknown");
        }
        let (triple, attributes) = (parts.join("-"), format!("nounwind{scale} \"target-cpu\"=\"{cpu}\"{features}"));
        format!("target triple = \"{triple}\"\n\n{functions}\nattributes #0 = {{ {attributes} }}\n")
    }

    fn tool(&self, name: &str, arguments: &[&str], module: &str) -> Result<Vec<u8>, Error> {
        let mut command = Command::new(self.folder.join(name));
        run(command.args(arguments).arg(format!("-mcpu={}", self.target.cpu)), module.as_bytes())
    }

    fn reproducers<'o>(&self, operations: impl Iterator<Item = &'o Operation>) -> String {
        self.module(&operations.enumerate().map(|(index, each)| reproducer(&each.body, &symbol(index))).join("\n"))
    }

    /// Compiles and links loops. A call to a library is left to go nowhere.
    pub fn link(&self, loops: &str) -> Result<Image, Error> {
        let object = self.tool("llc", &["-O3", "-filetype=obj"], &(self.module(loops) + LOOP_METADATA))?;
        let folder = tempfile::tempdir().map_err(Error::io("a temporary folder"))?;
        let path = folder.path().join("loops.o");
        std::fs::write(&path, object).map_err(Error::io(&path))?;
        let options = "-static --threads=1 --entry=0 --image-base=0x10000 --unresolved-symbols=ignore-all \
                       -z separate-loadable-segments -o -";
        let mut command = Command::new(Path::new(llvm::TOOLS).join("ld.lld"));
        Ok(Image::from_elf(&run(command.args(options.split(' ')).arg(path), &[])?)?)
    }

    /// The sum of LLVM's costs for each operation's instructions, unless one of them is invalid.
    pub fn estimates(&self, operations: &[Operation]) -> Each<Option<f64>> {
        in_batches(operations, &|operations| {
            let input = tempfile::NamedTempFile::new().map_err(Error::io("a temporary file"))?;
            std::fs::write(&input, self.reproducers(operations.iter())).map_err(Error::io(&input))?;
            let mut command = Command::new(self.folder.join("opt"));
            let ran = command.args(["-passes=print<cost-model>", "-disable-output"]).arg(input.path()).output();
            let ran = ran.map_err(Error::io(command.get_program()))?;
            let printed = String::from_utf8_lossy(&ran.stderr);
            if !ran.status.success() {
                crate::outage::check_tool(command.get_program(), ran.status, &printed)?;
                return Err(Error::Compile(printed.into()));
            }
            let cost = |line: &str| line.split_once(" cost of ")?.1.split(' ').next()?.parse::<f64>().ok();
            let sum = |lines: &str| lines.lines().skip(1).filter(|line| !line.contains(" ret ")).map(cost).sum();
            let sums = printed.split("Printing analysis").skip(1).map(sum).map(Ok).collect_vec();
            if sums.len() == operations.len() { Ok(sums) } else { Err(Error::Bug("`opt` left out some costs".into())) }
        })
    }

    /// What each operation's reproducer compiles to.
    pub fn assembly(&self, operations: &[&Operation]) -> Each<String> {
        in_batches(operations, &|operations| {
            let text = self.tool("llc", &["-O3", "-asm-verbose=0"], &self.reproducers(operations.iter().copied()))?;
            let text = String::from_utf8_lossy(&text);
            let mut lines = text.lines();
            let function = |index| {
                let label = symbol(index) + ":";
                let body = lines.by_ref().skip_while(|line| *line != label).skip(1);
                let body = body.take_while(|line| !line.starts_with(".Lfunc_end"));
                Ok(body
                    .filter(|line| !line.starts_with("\t."))
                    .map(|line| line.trim().replace('\t', " ") + "\n")
                    .collect())
            };
            Ok((0..operations.len()).map(function).collect())
        })
    }
}
