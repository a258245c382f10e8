//! Changes to a loop's scalar code that keep what it does, and that let the graph read it.

mod forward;
mod peel;
mod split;
mod stores;

pub use forward::forward_stores;
pub use peel::peel_trailing_indices;
pub use split::split_nest;
pub use stores::{part_stores, store_to_part};
