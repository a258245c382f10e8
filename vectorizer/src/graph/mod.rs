//! lanecost's own plans. A loop is read into a graph, patterns rewrite the graph, and the [`editor`] emits it as the
//! loops that a plan names. See docs/plan-graph.md.

mod apply;
pub mod block;
mod candidates;
mod catalogue;
mod code;
mod description;
pub mod editor;
mod emit;
mod hook;
pub(crate) mod isa;
mod menu;
mod nodes;
mod patterns;
mod prepare;
mod read;
pub(crate) mod reshape;
mod schedule;
mod target;

pub use apply::{apply, describe};
pub use candidates::{candidates, dispatching, outer_candidates, rare_in_nest};
pub use catalogue::{rule_names, rule_texts};
pub use description::Description;
pub use model::plan::{Dispatch, Ending, GraphPlan};
pub use nodes::{Work, WorkClass};
pub use schedule::plain as stage_of;
pub use target::OperationCosts;

use prepare::prepare;
