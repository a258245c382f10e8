//! Turns plans into object code, in child processes, so that a crash in LLVM loses only the plan that caused it.

mod assumed;
mod builds;
mod child;
mod emission;
mod extract;
mod gcc;
mod hopeless;
mod lookup;
mod lowering;
mod obstacles;
mod offers;
mod pool;
mod products;
mod site;
mod standalone;
mod task;
mod toolchain;
mod unit;
mod whole_file;

pub use child::serve;
pub use emission::emit;
pub use lookup::questions_of;
pub use lowering::Lowering;
pub use pool::{WORKER_COMMAND, set_program, start_workers};
pub use products::{Build, Builds, Code, LoopAlone, Text, Wanted};
pub use site::{Decision, Site};
pub use task::Output;
