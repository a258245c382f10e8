//! Times a version of the function: lays out the buffers for a trip, and makes calls from a counted loop.

mod bench;
mod buffers;
mod calls;
mod cost;
mod repeats;
mod sample;
mod slots;
mod workload;

pub use bench::{Bench, Snapshot};
pub use buffers::workloads;
pub use cost::{Cost, measure, measure_on_changing_data, measure_roughly, profile};
pub use repeats::check_repeats;
pub use workload::Workload;
