//! What the engine is asked to compile for `lanecost emit`, and what comes of it.

use crate::{Plan, Request};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Output {
    Object,
    Assembly,
    Ir,
}

/// How much of the file is written, and in what form.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Product {
    /// All of it, as the compiler would.
    File(Output),
    /// The request's function alone, as assembly that needs no flags, perhaps under another name.
    Standalone { symbol: Option<String> },
}

/// The plans that a file is compiled with. Other loops are left to LLVM.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Plans {
    /// For every loop that the request asks about. It is an error if one does not take it.
    Everywhere(Plan),
    /// A loop that does not take its plan is left to LLVM.
    ByLoop(Vec<LoopPlan>),
}

/// A plan for one loop of one function, both named as a report names them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LoopPlan {
    pub function: String,
    pub location: String,
    pub plan: Plan,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Emitted {
    pub bytes: Vec<u8>,
    /// The name of a standalone function.
    pub symbol: Option<String>,
    /// The plans that were asked for, less those in `refused`.
    pub given: Vec<LoopPlan>,
    /// Each with the reason why its loop did not take it.
    pub refused: Vec<(LoopPlan, String)>,
    /// The inlined copies of a static or inline function's loop that were left to LLVM, each with that loop's plan.
    pub copies: Vec<LoopPlan>,
    /// The functions in which a known fault of LLVM's own plan was mended, each with the fault.
    pub mended: Vec<(String, String)>,
}

impl Product {
    /// Whether it stands in for the compiler's output with no function or loop singled out, and so needs no loop.
    pub fn is_whole_file(&self, request: &Request) -> bool {
        matches!(self, Self::File(_)) && request.function.is_none() && request.loop_location.is_none()
    }
}
