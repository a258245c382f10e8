//! The list of architectures, and finding one in it.

use super::{Architecture, InstructionSet, aarch64, arm, x86};
use llvm::ir::Function;

const ARCHITECTURES: [&Architecture; 3] = [&x86::ARCHITECTURE, &aarch64::ARCHITECTURE, &arm::ARCHITECTURE];

impl Architecture {
    pub fn of(triple: &str) -> Option<&'static Self> {
        ARCHITECTURES.into_iter().find(|each| (each.is_named)(triple.split('-').next().unwrap_or_default()))
    }

    /// The instruction set of a function's fixed vectors, as far as its own list of features tells.
    pub fn fixed_vectors_of(function: Function) -> Option<&'static InstructionSet> {
        let has = |needs: &str| needs.split_terminator(',').all(|feature| function.has_feature(feature));
        Self::of(&function.triple())?.sets.iter().copied().find(|set| !set.scalable && has(set.needs))
    }
}

pub fn all_sets() -> impl Iterator<Item = &'static InstructionSet> {
    ARCHITECTURES.into_iter().flat_map(|architecture| architecture.sets.iter().copied())
}
