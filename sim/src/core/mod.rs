//! Named CPU models. `docs/cores.md` describes their files.

mod correction;
mod costs;
mod file;
mod model;
mod names;
mod pipeline;
mod set;
mod units;

pub use correction::{Correction, Corrections, UpperHalves};
pub(crate) use costs::{Cost, Costs};
pub use model::{Core, Parameters, Validation};
pub use names::StandIn;
pub use pipeline::{Fusion, Level, Pipeline, Scheduler};
pub use set::{CoreSet, native_name};
pub(crate) use units::{MAX_PORTS, PortSet, Use};
