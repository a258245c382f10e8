//! What `lanecost tune` learns from the plugin, and what it reports.

use crate::lookup::{Choice, Question};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Names a folder. The plugin takes its answers from [`ANSWERS_FILE`] there, and leaves a file of [`PlannedLoop`]s.
pub const TUNING_VARIABLE: &str = "LANECOST_TUNING";
/// A list of questions, each with its answer, as JSON.
pub const ANSWERS_FILE: &str = "answers";
/// The extension of a list of [`PlannedLoop`]s, as JSON.
pub const LOOPS_EXTENSION: &str = "loops";

/// What the plugin has made of a hot loop.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PlannedLoop {
    pub function: String,
    /// Among the function's loops.
    pub number: usize,
    pub location: String,
    /// Whether it is a block whose loops are all gone, and so is recorded with the work outside loops.
    pub is_unrolled: bool,
    /// Its share of the recorded operations.
    pub share: f64,
    pub operations: f64,
    /// Each with how many of its timed calls the recorded runs come to. One is asked only if those before it fail.
    pub questions: Vec<(Question, f64)>,
    /// About the plans of a loop further out.
    pub outer: Option<(Question, f64)>,
    pub decision: Decision,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Decision {
    /// Its questions have not been asked yet.
    Open,
    /// The question that decided, with the plan that the loop has.
    Chosen(Box<Question>, Choice),
    /// It keeps LLVM's plan, for a reason that the report shows.
    Kept(String),
}

/// A program's hot code, and what its plans gain.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Tuning {
    /// The command that builds the program.
    pub build: String,
    /// The command that runs it.
    pub run: String,
    /// The hottest first.
    pub loops: Vec<HotLoop>,
    /// How many times as fast the program should be, by its loops' shares and gains.
    pub expected_gain: f64,
    /// Processor time for a run of the plain build, in seconds, if this machine can run the code.
    pub plain_seconds: Option<f64>,
    /// The same for the tuned build.
    pub tuned_seconds: Option<f64>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct HotLoop {
    pub function: String,
    /// `file:line`, or only the file for the code outside a function's loops.
    pub location: String,
    /// Its estimated share of the plain build's time.
    pub share: f64,
    pub trip: Option<String>,
    /// For each call.
    pub llvm_cycles: Option<f64>,
    /// The plan that it has, if that is not LLVM's.
    pub plan: Option<String>,
    /// For each call, with that plan.
    pub cycles: Option<f64>,
    /// Whether the cycles were measured on hardware, and not simulated.
    pub is_native: bool,
    /// Why it has no plan.
    pub reason: Option<String>,
}

/// A report as it is stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct StoredTuning {
    pub id: String,
    /// In milliseconds since 1970.
    pub created_at: i64,
    pub report: Tuning,
}
