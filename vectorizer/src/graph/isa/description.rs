//! What has to be said of an architecture and of each of its vector instruction sets.

use crate::graph::patterns::Dialect;

pub struct Architecture {
    /// Whether the first word of a triple names it.
    pub is_named: fn(&str) -> bool,
    /// A function gets the first of these whose feature it has, among the fixed or the scalable ones.
    pub sets: &'static [&'static InstructionSet],
    /// Features that bring wider registers than LLVM may choose to use, each with their size.
    pub wider_registers: &'static [(&'static str, u32)],
    /// The letter that asks for a vector register in inline assembly.
    pub vector_constraint: char,
    /// What follows LLVM's name for a CPU in the name of the core, given the triple and that name.
    pub core_suffix: fn(&str, &str) -> &'static str,
}

/// A core with SVE has two, since its fixed vectors are NEON's.
pub struct InstructionSet {
    /// The features that it takes, as LLVM names them.
    pub needs: &'static str,
    pub scalable: bool,
    /// The widest register; if scalable, its least size.
    pub register_bits: u32,
    pub dialect: &'static Dialect,
    /// LLVM's opcodes that stand for each class of operation, in the order of `target::CLASSES`.
    pub opcodes: [&'static str; 9],
    pub tail_mask: TailMask,
    /// Whether its loads and stores take a mask, where LLVM says that those of a size do.
    pub masks_accesses: bool,
    pub splits: Splits,
    /// Whether masked-off lanes in a page that is not present take hundreds of cycles.
    pub absent_pages_are_slow: bool,
    /// The intrinsic, less its number of registers, that looks up bytes where a plain shuffle would be slow.
    pub table_lookup: Option<&'static str>,
    /// For lanes of a size, the features with which one instruction packs the chosen lanes of a register together.
    pub compresses: fn(u32) -> Option<&'static str>,
    /// The intrinsic that picks 16 bytes by their numbers and gives zero for 128, with the features that it takes.
    pub byte_shuffle: Option<(&'static str, &'static str)>,
    /// Of scalable vectors, the intrinsic that gives the chosen lanes of one vector and then the lanes of another.
    pub splice: Option<&'static str>,
    /// The features with which it counts the lanes that share an index.
    pub histograms: Option<&'static str>,
    pub mask_word: MaskWord,
    pub first_faulting: Option<FirstFaulting>,
    /// The least size of a stretch of memory that is readable or not as a whole.
    pub page_bytes: u32,
    /// The feature with which one instruction takes any bytes of two registers.
    pub permutes_bytes: Option<&'static str>,
    /// Whether it converts 64-bit integers to doubles.
    pub converts_long_integers: bool,
    /// Whether a floating-point comparison and its select are one instruction.
    pub picks_at_once: bool,
    /// Whether only 16-bit lanes are multiplied at the full rate.
    pub multiplies_halfwords_only: bool,
    /// Whether one instruction multiplies integers and adds the product to a sum.
    pub accumulates_products: bool,
    /// Whether a loop that masks every step is as fast as one that masks only its last.
    pub folds_for_free: bool,
    pub denormals: Denormals,
    /// The faults of LLVM 22 that its plans have to avoid.
    pub faults: &'static [Fault],
}

/// How the lanes past the trip count are masked off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TailMask {
    /// By comparing each lane's number with the count.
    Compare,
    /// By the low bits of an integer, from this intrinsic less its size.
    LowBits(&'static str),
    /// By LLVM's `get.active.lane.mask`.
    WhileLess,
    /// For 4, 8 or 16 lanes, by this intrinsic less the size of a lane.
    FromCount(&'static str),
}

/// How a fixed mask becomes an integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MaskWord {
    BitForEachLane,
    /// By a narrowing shift, which keeps four bits of each byte.
    NibbleForEachByte,
    /// For 4, 8 or 16 lanes, by this intrinsic.
    BitForEachByte(&'static str),
}

/// The intrinsics of loads that stop short of a fault, and of the register that says which lanes they have loaded.
#[derive(Clone, Copy, Debug)]
pub struct FirstFaulting {
    /// Faults only in its first lane.
    pub load: &'static str,
    /// Never faults.
    pub quiet_load: &'static str,
    pub reset: &'static str,
    pub loaded_bytes: &'static str,
    pub bytes_to_lanes: &'static str,
}

/// Which wide accesses are made one register at a time. The others are left whole for the back end to match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Splits {
    Never,
    MaskedGroups,
    GroupsAndTails,
}

/// What the vector unit does with denormal floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Denormals {
    Kept,
    /// It flushes them, and so clang keeps strict code off it.
    Flushed,
    /// It flushes them, and clang uses it for strict code all the same.
    FlushedByClang,
}

/// See docs/verification.md.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// A tail-predicated loop leaves stale values in lanes that a scalar instruction then reads.
    TailPredication,
    /// A floating-point comparison with a scalar gets its operands swapped.
    ScalarComparison,
    /// The pass for gathers takes over the loop's counter.
    GatherCounter,
    /// A saturating doubling multiply-high of two 16-bit lanes is made with 32-bit lanes.
    PairedMultiplyHigh,
    /// The quotients of fewer than 16 bytes are lost if they are shuffled and then multiplied.
    ShortQuotients,
}
