//! Builds the plan graph of a loop, or says why the loop is not accepted.

mod access;
mod addresses;
mod body;
mod carried;
mod checks;
mod counters;
mod crossing;
mod dependence;
mod exits;
mod grids;
mod held;
mod histograms;
mod indexed;
mod inner_loops;
mod lookups;
mod memory;
mod nest;
mod phis;
mod picked;
mod reader;
mod running;
mod values;

pub use body::{Body, only_computes};
pub use checks::{Check, Columns, Dependences, Extent, Grid, GridCheck};
pub use exits::{Hazard, Search, Stream};
pub use inner_loops::{InnerLoop, Slot};
pub use phis::{Derived, Exit, Progression};
pub use values::{address_parts, operation};

use reader::Reader;
