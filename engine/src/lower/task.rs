//! What a child process is asked.

use super::whole_file::FileTask;
use super::{Decision, Site, Text};
use crate::Error;
use llvm::passes::VectorLibrary;
pub use model::emit::Output;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::io::{self, Read};
use vectorizer::graph::{Dispatch, OperationCosts};
use vectorizer::{Options, Plan};

/// Flags with which clang's pipeline is not the one that plans go through.
const ADD_PASSES: [&str; 4] = ["-fsanitize=", "-fprofile-generate", "-fprofile-use", "-fprofile-sample-use"];

/// A file to work on.
#[derive(Serialize, Deserialize)]
pub struct Input {
    pub bitcode: Vec<u8>,
    pub options: Options,
    /// What follows each `-mllvm`. These stay set for the life of a process.
    pub llvm_arguments: Vec<String>,
}

impl Input {
    pub fn new(flags: &[String], bitcode: &[u8]) -> Result<Self, Error> {
        let options = Options::from_flags(flags);
        if !options.optimizes() {
            return Err(Error::Usage("no vectorizer runs at -O0; leave the flag out, or give -O1 or more".into()));
        }
        let is_other_library =
            |flag: &str| flag.strip_prefix("-fveclib=").map(VectorLibrary::named) == Some(VectorLibrary::Other);
        if let Some(flag) = flags.iter().find(|flag| is_other_library(flag)) {
            return Err(Error::Unsupported(format!("lanecost cannot run the library of {flag}; leave the flag out")));
        }
        if let Some(flag) = flags.iter().find(|flag| ADD_PASSES.iter().any(|start| flag.starts_with(start))) {
            return Err(adds_passes(flag));
        }
        Ok(Self { bitcode: bitcode.into(), options, llvm_arguments: llvm_arguments(flags) })
    }
}

pub fn adds_passes(flag: &str) -> Error {
    Error::Unsupported(format!(
        "{flag} adds a step to clang's compilation that lanecost does not run. Leave the flag out, or build with clang \
         and lanecost's plugin: see `lanecost plugin-path --help`"
    ))
}

pub fn llvm_arguments(flags: &[String]) -> Vec<String> {
    let separate = flags.windows(2).filter(|pair| pair[0] == "-mllvm").map(|pair| pair[1].as_str());
    let joined = flags.iter().filter_map(|flag| flag.strip_prefix("-mllvm="));
    separate.chain(joined).map(Into::into).collect()
}

#[derive(Clone, Serialize, Deserialize)]
pub struct FunctionLoop {
    pub symbol: String,
    pub site: Site,
    /// As in [`super::Wanted`].
    pub beside: Vec<Decision>,
}

impl FunctionLoop {
    pub fn new(symbol: &str, site: &Site) -> Self {
        Self { symbol: symbol.into(), site: site.clone(), beside: Vec::new() }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) enum Task {
    /// The next message is an [`Input`], to which later tasks refer. This has no answer.
    Load,
    Sites {
        symbol: String,
    },
    Candidates {
        subject: FunctionLoop,
        costs: OperationCosts,
    },
    Dispatching {
        subject: FunctionLoop,
        costs: OperationCosts,
        dispatches: Vec<Dispatch>,
    },
    ForWidths {
        subject: FunctionLoop,
        costs: OperationCosts,
        counts: Vec<u64>,
    },
    Alone {
        subject: FunctionLoop,
    },
    Describe {
        subject: FunctionLoop,
        plan: Plan,
    },
    /// No code is generated if the plan turns out as one of `others`.
    Build {
        subject: FunctionLoop,
        plan: Plan,
        others: Vec<Plan>,
        unfused: bool,
    },
    /// The code that LLVM makes by itself under the plan's pragma.
    Steer {
        subject: FunctionLoop,
        plan: Plan,
    },
    Object {
        bitcode: Vec<u8>,
    },
    Support {
        symbol: String,
    },
    Text {
        subject: FunctionLoop,
        plan: Plan,
        text: Text,
    },
    File(FileTask),
}

pub fn encode(message: &impl Serialize) -> Vec<u8> {
    let mut bytes = postcard::to_extend(message, vec![0; 8]).expect("messages are plain data");
    let size = bytes.len() as u64 - 8;
    bytes[..8].copy_from_slice(&size.to_le_bytes());
    bytes
}

pub fn receive<T: DeserializeOwned>(pipe: &mut impl Read) -> io::Result<T> {
    let mut size = [0; 8];
    pipe.read_exact(&mut size)?;
    let mut bytes = Vec::new();
    pipe.take(u64::from_le_bytes(size)).read_to_end(&mut bytes)?;
    postcard::from_bytes(&bytes).map_err(io::Error::other)
}
