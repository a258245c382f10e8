//! A core as it is listed.

use serde::Serialize;
use sim::core::Core;
use utoipa::ToSchema;

#[derive(Serialize, ToSchema)]
pub struct CoreInfo {
    name: String,
    description: String,
    triple: String,
    /// LLVM's name for the CPU.
    cpu: String,
    /// The width of the widest vector register.
    vector_bits: u32,
    /// How far the core's model has been checked against hardware.
    validation: String,
    /// Plans whose costs differ by less than this share are tied.
    tie_margin: f64,
}

impl From<&Core> for CoreInfo {
    fn from(core: &Core) -> Self {
        Self {
            name: core.name.clone(),
            description: core.description.clone(),
            triple: core.target.triple.clone(),
            cpu: core.target.cpu.clone(),
            vector_bits: core.target.vector_bits,
            validation: core.validation.to_string(),
            tie_margin: core.tie_margin,
        }
    }
}
