//! Plans for two-dimensional blocks of integers. See docs/blocks.md.
//!
//! `trace` follows a block's code into `terms`, `pack` puts those into the lanes of the plan graph, where the usual
//! patterns rewrite them, and `overlap` says what has to be tested first. `fixed` and `rows` find the code to replace.

mod apply;
mod candidates;
mod draft;
mod emit;
mod estimate;
mod fixed;
mod kept;
mod motion;
mod order;
mod overlap;
mod pack;
mod row_loops;
mod rows;
mod terms;
mod trace;
mod width;
mod wrapping;

pub use apply::{apply, apply_fixed, describe, has_fixed_plan};
pub use candidates::{fixed_candidates, row_candidates, width_candidates};
pub use fixed::FixedBlock;
pub use model::plan::{BlockPlan, Scope, Sums, Weights};
pub use width::count_at;
