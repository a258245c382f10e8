//! Follows a block's code as it would run, with terms for its values. That unrolls the loops whose counts are known,
//! and turns the branches on data into choices.

mod accesses;
mod branches;
mod memory;
mod operations;
mod traced;
mod tracer;

pub use accesses::fills_or_copies;
pub use memory::{Memory, Stored, Stretch};
pub use traced::Traced;
pub use tracer::{Tracer, body};
