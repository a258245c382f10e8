//! Lane operations, written once for every instruction set.
//!
//! Functions take the vector's length in bytes, and leave the rest of their result zero.

pub mod convert;
pub mod float;
pub mod integer;
pub mod permute;
pub mod reduce;
pub mod resize;
mod vector;

pub(crate) use vector::with_lane_type;
pub use vector::{Block, Mask, Vector, Width};
