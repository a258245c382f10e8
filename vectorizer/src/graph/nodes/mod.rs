//! The plan graph: what one iteration computes, with no control flow and no width.
//!
//! Nodes never change, and equal nodes are one node. A rewrite adds nodes and gives new roots, so all the forms of a
//! loop that a search visits share one graph. All loads of a step happen before its stores.

mod graph;
mod infer_range;
mod operation;
mod print;
mod range;
mod scalar;
mod simplify;
mod work;

pub use graph::{Graph, Id, Layout, Method, Node, Op, Rate, Roots};
pub use operation::{Lane, Spelling};
pub use range::Range;
pub use scalar::{BOOL, Scalar};
pub use work::{Work, WorkClass};
