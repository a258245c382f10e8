//! Each vector instruction set, described once. A further architecture is a file here and a row in `architectures`.

mod aarch64;
mod architectures;
mod arm;
mod description;
mod x86;

pub use architectures::all_sets;
pub use description::{Architecture, Denormals, Fault, FirstFaulting, InstructionSet, MaskWord, Splits, TailMask};
