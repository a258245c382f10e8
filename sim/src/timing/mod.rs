//! Turns a trace into cycles.
//!
//! A core says what each instruction costs. `pipeline` takes the executed instructions once, in
//! program order, and works out when each passes each stage. There is no loop over cycles. Where `repeats`
//! finds the run steady, only samples of it go through the pipeline.

mod event;
mod op;
mod pipeline;
mod profile;
mod repeats;
mod slots;
mod table;
mod timer;

pub use profile::{Cause, Profile, Profiler, Spent};
pub use table::{TableRow, port_counts, reciprocal_throughputs, table};
pub use timer::Timer;
