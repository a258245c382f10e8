//! The one analysis of a loop: its blocks, the loops inside it, and where its loads and stores go. The plan graph and
//! the cutting out of loops both start from it.

mod access;
mod annotations;
mod loop_analysis;
mod memory;
mod region;

pub use access::{Access, Walk, WalkOffset};
pub use annotations::{SCOPE_DECLARATION, is_annotation};
pub use loop_analysis::LoopAnalysis;
pub use region::Region;
