//! Named CPU models. `docs/cores.md` describes their files.

mod correction;
mod file;
mod pipeline;

pub use correction::{Correction, Corrections};
pub use pipeline::{Fusion, Level, Pipeline, Scheduler};

use crate::timing::Costs;
use crate::{Error, Target};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, OnceLock};

/// How far a core's cycles have been checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Validation {
    Loops,
    Instructions,
    Tables,
}

impl fmt::Display for Validation {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Loops => "whole loops on hardware",
            Self::Instructions => "single instructions on hardware",
            Self::Tables => "tables only",
        })
    }
}

/// Values for some of the [`Pipeline`]'s fields that rest on one source.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parameters {
    pub source: String,
    #[serde(flatten)]
    pub values: toml::Table,
}

#[derive(Clone, Debug)]
pub struct Core {
    pub name: String,
    pub description: String,
    pub target: Target,
    pub validation: Validation,
    /// Plans whose costs differ by less than this fraction are a tie.
    pub tie_margin: f64,
    pipeline: Pipeline,
    parameters: Vec<Parameters>,
    corrections: Vec<Corrections>,
    text: String,
    /// Built on first use, which an answer from the database never reaches.
    costs: OnceCosts,
}

type OnceCosts = Arc<OnceLock<Arc<Costs>>>;

/// A core file, merged with its ancestors.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    name: String,
    description: String,
    target: Target,
    validation: Validation,
    tie_margin: f64,
    parameters: Vec<Parameters>,
    #[serde(default)]
    corrections: Vec<Corrections>,
}

impl Core {
    pub fn named(name: &str) -> Result<Self, Error> {
        static READ: Mutex<BTreeMap<String, Core>> = Mutex::new(BTreeMap::new());
        let mut read = READ.lock().expect("no holder panics");
        if !read.contains_key(name) {
            let unknown = || Error::UnknownCore { name: name.into(), known: Self::names() };
            read.insert(name.into(), Self::from_table(file::resolve(file::built_in(name).ok_or_else(unknown)?)?)?);
        }
        Ok(read[name].clone())
    }

    /// Reads and checks a user's core file.
    pub fn from_toml(text: &str) -> Result<Self, Error> {
        let core = Self::from_table(file::resolve_users(text)?)?;
        core.costs()?.check_rows(&core.target.decoder()?)?;
        Ok(core)
    }

    /// The built-in cores, in order.
    pub fn names() -> Vec<String> {
        file::built_in_names()
    }

    /// A core file with no parent that gives this same core: everything that can change its cycles.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn pipeline(&self) -> &Pipeline {
        &self.pipeline
    }

    /// Where the pipeline's values come from, ancestors first.
    pub fn parameters(&self) -> &[Parameters] {
        &self.parameters
    }

    /// In the order in which they apply.
    pub fn corrections(&self) -> &[Corrections] {
        &self.corrections
    }

    /// Does now what the first timing would have to.
    pub fn prepare(&self) {
        let _ = self.costs();
    }

    pub(crate) fn costs(&self) -> Result<&Arc<Costs>, Error> {
        if let Some(costs) = self.costs.get() {
            return Ok(costs);
        }
        let costs = Arc::new(Costs::new(self)?);
        Ok(self.costs.get_or_init(|| costs))
    }

    fn from_table(table: toml::Table) -> Result<Self, Error> {
        let text = table.to_string();
        let File { name, description, target, validation, tie_margin, parameters, corrections } =
            table.try_into().map_err(file::invalid)?;
        if !(0.0..1.0).contains(&tie_margin) {
            return Err(file::invalid("tie_margin must be a fraction from 0 up to 1"));
        }
        if ![128, 256, 512].contains(&target.vector_bits) {
            return Err(file::invalid("vector_bits must be 128, 256 or 512"));
        }
        let values: toml::Table = parameters.iter().flat_map(|group| group.values.clone()).collect();
        let pipeline: Pipeline = values.try_into().map_err(file::invalid)?;
        pipeline.check().map_err(file::invalid)?;
        let costs = OnceCosts::default();
        Ok(Self { name, description, target, validation, tie_margin, pipeline, parameters, corrections, text, costs })
    }
}
