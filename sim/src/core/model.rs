//! A core: a target, a pipeline, and corrections to LLVM's cycle table.

use super::correction::Corrections;
use super::costs::Costs;
use super::file;
use super::names::{BASELINES, STAND_INS, StandIn};
use super::pipeline::Pipeline;
use crate::{Error, Target};
use llvm::mc::Decoder;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, OnceLock};

/// How far a core's cycles have been checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Validation {
    Loops,
    /// Whole loops were compared with hardware, and were over 10% off.
    Rough,
    Instructions,
    Tables,
}

impl fmt::Display for Validation {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Loops => "whole loops on hardware",
            Self::Rough => "whole loops on hardware, over 10% off",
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
    /// Present if this CPU has no file of its own.
    pub stand_in: Option<StandIn>,
    /// The CPU whose scheduling model in LLVM it starts from.
    scheduling_model: String,
    pipeline: Pipeline,
    parameters: Vec<Parameters>,
    corrections: Vec<Corrections>,
    table: Arc<toml::Table>,
    text: OnceLock<String>,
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
    scheduling_model: Option<String>,
    parameters: Vec<Parameters>,
    #[serde(default)]
    corrections: Vec<Corrections>,
}

impl Core {
    /// A built-in core, or another of LLVM's CPUs with the timing of the core that stands in for it.
    pub fn named(name: &str) -> Result<Self, Error> {
        static READ: Mutex<BTreeMap<String, Core>> = Mutex::new(BTreeMap::new());
        let read = || READ.lock().expect("no holder panics");
        if let Some(core) = read().get(name) {
            return Ok(core.clone());
        }
        let core = match (file::built_in(name), STAND_INS.get(name), BASELINES.get(name)) {
            (Some(text), ..) => Self::from_table(file::resolve(text)?)?,
            (_, Some(stand_in), _) => Self::named(&stand_in.core)?.standing_in(stand_in)?,
            (.., Some(baseline)) => return Err(Error::SeveralCores(name.into(), baseline.cores.join(" or "))),
            _ => return Err(Error::UnknownCore { name: name.into(), known: Self::names() }),
        };
        Ok(read().entry(name.into()).or_insert(core).clone())
    }

    /// Reads and checks a user's core file.
    pub fn from_toml(text: &str) -> Result<Self, Error> {
        let other_cpu = |name: &str| Some((*Self::named(&STAND_INS.get(name)?.cpu).ok()?.table).clone());
        let core = Self::from_table(file::resolve_users(text, other_cpu)?)?;
        core.costs()?.check_rows(&core.target.decoder()?)?;
        Ok(core)
    }

    /// The same core, running code for another target of its instruction set.
    pub fn running(&self, target: &Target) -> Result<Self, Error> {
        let mut core = self.clone();
        if *target != self.target {
            core.set("target", toml::Value::try_from(target).map_err(file::invalid)?);
            core.set("scheduling_model", self.scheduling_model.clone().into());
            core.target = target.clone();
        }
        // Costs depend on the target only through the length of scalable vectors.
        if target.vector_bits != self.target.vector_bits && target.is_scalable()? {
            core.costs = OnceCosts::default();
        }
        Ok(core)
    }

    fn standing_in(&self, stand_in: &StandIn) -> Result<Self, Error> {
        let target = Target { cpu: stand_in.cpu.clone(), ..self.target.clone() };
        let mut core = self.running(&Target { vector_bits: target.widest_register()?, ..target })?;
        core.set("name", stand_in.cpu.clone().into());
        core.set("description", format!("{}, timed as {}", stand_in.cpu, stand_in.core).into());
        if !stand_in.shares_design {
            file::unchecked().into_iter().for_each(|(key, value)| core.set(&key, value));
        }
        Ok(Self { stand_in: Some(stand_in.clone()), ..Self::from_table(Arc::unwrap_or_clone(core.table))? })
    }

    /// Changes what [`Self::text`] gives.
    fn set(&mut self, key: &str, value: toml::Value) {
        Arc::make_mut(&mut self.table).insert(key.into(), value);
        self.text = OnceLock::new();
    }

    /// LLVM's other CPUs that [`Self::named`] takes, in order.
    pub fn other_names() -> Vec<StandIn> {
        STAND_INS.values().cloned().collect()
    }

    /// The built-in cores, in order.
    pub fn names() -> Vec<String> {
        file::built_in_names()
    }

    /// A core file with no parent that gives this same core: everything that can change its cycles.
    pub fn text(&self) -> &str {
        self.text.get_or_init(|| self.table.to_string())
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
        let model = Decoder::new(&self.target.triple, &self.scheduling_model, &self.target.features)?;
        let costs = Arc::new(Costs::new(&self.name, &self.target, model, self.pipeline.clone(), &self.corrections)?);
        Ok(self.costs.get_or_init(|| costs))
    }

    fn from_table(table: toml::Table) -> Result<Self, Error> {
        let File { name, description, target, validation, tie_margin, scheduling_model, parameters, corrections } =
            table.clone().try_into().map_err(file::invalid)?;
        if !(0.0..1.0).contains(&tie_margin) {
            return Err(file::invalid("tie_margin must be a fraction from 0 up to 1"));
        }
        if ![128, 256, 512].contains(&target.vector_bits) {
            return Err(file::invalid("vector_bits must be 128, 256 or 512"));
        }
        let values = parameters.iter().fold(toml::Table::new(), |mut values, group| {
            for (name, value) in group.values.clone() {
                match (values.get_mut(&name), value) {
                    (Some(toml::Value::Table(earlier)), toml::Value::Table(later)) => earlier.extend(later),
                    (_, value) => drop(values.insert(name, value)),
                }
            }
            values
        });
        let pipeline: Pipeline = values.try_into().map_err(file::invalid)?;
        pipeline.check()?;
        Ok(Self {
            scheduling_model: scheduling_model.unwrap_or_else(|| target.cpu.clone()),
            stand_in: None,
            table: table.into(),
            text: OnceLock::new(),
            costs: OnceCosts::default(),
            name,
            description,
            target,
            validation,
            tie_margin,
            pipeline,
            parameters,
            corrections,
        })
    }
}
