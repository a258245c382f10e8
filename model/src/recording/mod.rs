//! What runs of an instrumented program have recorded of its loops.
//!
//! The program takes a sample whenever it has done a certain amount of work, so a site is sampled in proportion to its
//! share of that work. Work is counted in operations: instructions of LLVM's IR, before any loop is vectorized.

mod file;
mod record;
mod site;
mod trips;
mod workload;

pub use file::{FILE_NAME, Field, Note, header};
pub use record::{Absence, Malformed, NAME_MARK, RecordError, Recording};
pub use site::{Invariant, Position, Site};
pub use trips::{LONG, shortened};
pub use workload::{LoopWorkload, Placing, Usage, Workload};

/// The folder to which an instrumented build's runs add their samples.
pub const INSTRUMENT_VARIABLE: &str = "LANECOST_INSTRUMENT";
/// The folder whose record a build is planned for.
pub const WORKLOAD_VARIABLE: &str = "LANECOST_WORKLOAD";

/// Code with a smaller share of the work is not worth measuring.
pub const HOT_SHARE: f64 = 0.002;
