//! Packs like terms into the lanes of the plan graph's nodes, each in the narrowest lanes that will do.
//!
//! Any list of terms can be packed: unlike ones are packed apart and shuffled together. So the choice of lanes, here and
//! in `network`, bears on speed alone.

mod grouping;
mod halfwords;
mod layers;
mod memory;
mod neighbours;
mod network;
mod operations;
mod packer;
mod partial_sums;
mod products;
mod quads;
mod reductions;
mod stores;
mod sums;
mod transpose;
mod windows;

pub use packer::{Packer, Pick, Vectors};
pub use stores::Store;

use grouping::grouped;
use packer::POINTER;
