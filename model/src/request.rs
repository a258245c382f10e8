use crate::recording::LoopWorkload;
use crate::{Error, Language, Trip};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// One question to the main job. It names no input file, so any worker can answer it, and it holds
/// everything of the user's that can change a cost.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Request {
    pub source: Source,
    /// The name of a built-in core.
    pub core: String,
    /// The text of the user's own core file, which then takes the place of `core`.
    pub core_file: Option<String>,
    /// Without one, every function that has a loop.
    pub function: Option<String>,
    /// A loop, as `file:line` or a line. Without one, every innermost loop.
    #[serde(rename = "loop")]
    pub loop_location: Option<String>,
    /// Without any, [`Trip::sweep`].
    pub trips: Vec<Trip>,
    /// Without any, the likely plans, or only `scalar` if there are candidates. [`ALL_PLANS`] stands for every plan.
    pub plans: Vec<String>,
    pub candidates: Vec<Candidate>,
    /// Whether a choice is all that is wanted: the plans that are fastest at the first trip, among those that keep up with
    /// LLVM's at the others. The rest are dropped after a rough timing, and nothing is advised.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub best_only: bool,
    /// Compiler flags.
    pub flags: Vec<String>,
    /// Another clang than the one that lanecost is built on.
    pub toolchain: Option<PathBuf>,
    /// Overrides of the arguments that lanecost works out, each as `NAME=VALUE` or `FUNCTION:NAME=VALUE`.
    pub arguments: Vec<String>,
    /// The bytes that arguments of the form `NAME=file(PATH)` stand for, by path.
    pub data: BTreeMap<String, Vec<u8>>,
    /// Code that defines `lanecost_setup`, which builds the arguments. It is a whole file: it declares or defines the function.
    pub setup: Option<Source>,
    /// An LLVM profile. Each loop is measured at the mean trip count that it saw, in place of the sweep.
    pub profile: Option<Vec<u8>>,
    /// What a record says of the source's loops. Each is measured on its own workload, in place of the sweep.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workloads: Option<Vec<LoopWorkload>>,
    pub placement: Placement,
    /// What every caller keeps to, each as a [`crate::contract::Assumption`] is written.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub assumptions: Vec<String>,
    /// The C declaration of the function, where the source is assembly.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prototype: Option<String>,
}

/// As the name of a plan, it asks for the whole search, even beside candidates.
pub const ALL_PLANS: &str = "all";

/// Where the buffers of the timed calls lie.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Placement {
    /// How far past a 64-byte boundary each buffer starts, rounded down to whole elements.
    pub misalign: u64,
    /// Calls take turns on copies of the buffers that together span this many bytes. With 0 they reuse one copy.
    pub rotate: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Source {
    /// The file's name, whose extension gives the language.
    pub name: String,
    /// C or C++ that includes only system headers, or LLVM IR.
    pub text: String,
}

/// The user's own version of the function.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    pub name: String,
    /// The file's name, whose extension gives the language.
    pub file_name: String,
    pub bytes: Vec<u8>,
    /// Its name in the file, if that is not the function's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub symbol: Option<String>,
}

/// An override, taken apart.
pub struct Override<'a> {
    /// The only function that it is for.
    pub function: Option<&'a str>,
    pub name: &'a str,
    pub value: &'a str,
}

impl<'a> Override<'a> {
    pub fn parse(text: &'a str) -> Result<Self, Error> {
        let invalid = || Error::Usage(format!("invalid argument `{text}`: write NAME=VALUE"));
        let (name, value) = text.split_once('=').ok_or_else(invalid)?;
        let (function, name) =
            name.rsplit_once(':').map_or((None, name), |(function, name)| (Some(function.trim()), name));
        Ok(Self { function, name: name.trim(), value: value.trim() })
    }

    /// The path in a value of the form `file(PATH)`.
    pub fn file(&self) -> Option<&'a str> {
        self.value.strip_prefix("file(")?.strip_suffix(')')
    }
}

impl Request {
    /// Whether it leaves the choice of trips to lanecost.
    pub fn is_sweep(&self) -> bool {
        self.trips.is_empty() || self.trips == Trip::sweep()
    }

    /// Whether a profile or a record says how long each loop runs.
    pub fn has_observed_trips(&self) -> bool {
        self.profile.is_some() || self.workloads.is_some()
    }

    /// The same question with the trip at which it is explained if it names none. That is long enough for any vector
    /// loop to run, and has a tail.
    pub fn with_trip_to_explain(mut self) -> Self {
        if self.trips.is_empty() && !self.has_observed_trips() {
            self.trips.push("100".parse().expect("a valid trip"));
        }
        self
    }

    /// What code that is made for it must say of itself.
    pub fn caution(&self) -> Option<String> {
        let facts = self.assumptions.iter().map(|fact| fact.split_whitespace().collect::<String>()).collect::<Vec<_>>();
        (!facts.is_empty()).then(|| format!("This code is right only for callers that keep to: {}.", facts.join("; ")))
    }

    /// Whether it names the plans or candidates that it is about, or is about one piece of assembly.
    pub fn names_plans(&self) -> bool {
        let is_assembly = Language::of(&self.source.name).is_ok_and(Language::is_assembly);
        is_assembly || !(self.plans.is_empty() && self.candidates.is_empty())
    }
}
