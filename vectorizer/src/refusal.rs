//! Why a loop is not accepted, or does not allow a plan.

use crate::graph::editor::StageFault;

/// The most instructions in a loop that is analysed.
pub const MOST_INSTRUCTIONS: usize = 500;
/// The most run-time tests for overlap before one loop.
pub const MOST_CHECKS: usize = 16;
/// The most instructions that one run of a block, or one step over its rows, may execute.
pub const MOST_TRACED: usize = 12_000;

/// In each message, "it" is the loop.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    // The target.
    #[error("there are no patterns for {0}")]
    UnknownArchitecture(String),
    #[error("the target has no vector unit")]
    NoVectorUnit,
    #[error("the target has no scalable vectors")]
    NoScalableVectors,
    #[error("its function must not use vector registers")]
    VectorsForbidden,
    #[error("the vector unit flushes denormals, which the source does not allow")]
    FlushesDenormals,
    #[error("the vector unit flushes denormals, and clang's own code for the loop does not")]
    FlushesUnlikeClang,

    // The loop's control flow and instructions.
    #[error("it is not in loop-simplify and LCSSA form")]
    NotCanonical,
    #[error("it has more than {MOST_INSTRUCTIONS} instructions")]
    TooLarge,
    #[error("a loop of its nest does not leave only at the end of an iteration")]
    EarlyExit,
    #[error("its body has a cycle of its own")]
    InnerCycle,
    #[error("it is not inside another loop")]
    NoParent,
    #[error("its trip count is not known when it starts")]
    Uncounted,
    #[error("its trip count may be too large to hold")]
    CountTooLarge,
    #[error("an address or its trip count cannot be computed before it")]
    NotComputable,
    #[error("it calls {0}")]
    Call(String),
    #[error("it has an indirect call or inline assembly")]
    IndirectCall,
    #[error("it has an atomic or stack operation")]
    AtomicOrStack,
    #[error("it has an unusual branch")]
    UnusualBranch,
    #[error("it has an operation that no lane does ({0:?})")]
    UnknownOperation(llvm::ir::Opcode),
    #[error("it has a value of a type that no lane holds")]
    UnusualType,
    #[error("it is vector code already")]
    AlreadyVector,
    #[error("it computes nothing but its inductions")]
    OnlyInductions,

    // Memory.
    #[error("it has a volatile, atomic or one-bit access")]
    UnusualAccess,
    #[error("it stores to a fixed address")]
    FixedStore,
    #[error("its accesses lie more than a megabyte apart")]
    FarApart,
    #[error("an indexed access may touch what a store does")]
    IndexedOverlap,
    #[error("accesses with an unknown stride may touch the same memory")]
    StridedOverlap,
    #[error("an iteration depends on the one before it through memory")]
    MemoryRecurrence,
    #[error("an iteration depends on the one {0} before it through memory")]
    Distance(u32),
    #[error("it needs more than {MOST_CHECKS} overlap checks")]
    TooManyChecks,

    // Loops whose trip count is not known when they start.
    #[error("its exit depends on {0}")]
    ExitNeeds(ExitInput),
    #[error("its trip count is not known when it starts, and a sanitizer forbids reading ahead")]
    Sanitized,

    // Outer loops.
    #[error("the trip count of a loop inside it is not known when that starts")]
    InnerUncounted,
    #[error("it needs an overlap test, but the length of a loop inside it depends on data")]
    InnerUnforeseen,
    #[error("an iteration of its outer loop depends on another")]
    OuterDependence,
    #[error("an outer loop is not jammed, searched or rewritten by patterns")]
    OuterChoice,

    // Blocks.
    #[error("block plans need a target with 64-bit pointers")]
    ShortPointers,
    #[error("a sanitizer forbids reading the gaps in a block's rows")]
    SanitizedBlock,
    #[error("it lies in no stretch of integer code whose loops all have constant counts")]
    NoFixedBlock,
    #[error("its block runs more than {MOST_TRACED} instructions")]
    BlockTooLarge,
    #[error("its block has a value that is not an integer of up to 64 bits, or a pointer that comes from data")]
    NotIntegers,
    #[error("its block has a loop whose count is not a constant")]
    UnknownBranch,
    #[error("its block stores a cell, or loads beyond its other accesses, only under a condition on data")]
    ConditionalAccess,
    #[error("an address in its block does not follow from the numbers of the row and the column")]
    IndexedBlock,
    #[error("its block accesses the same bytes in different sizes")]
    MixedSizes,
    #[error("its block has no elements that lie side by side")]
    NoRows,
    #[error("its count is not one number that is the same for all rows")]
    NoWidth,
    #[error("no results of its block share a sum")]
    NoSharedSums,
    #[error("its block has no rows that each compute unlike results side by side")]
    NoColumns,

    // Carried values.
    #[error("an iteration needs the result of the one before it, and that is no reduction")]
    Recurrence,
    #[error("it uses a running total that cannot be computed in vectors")]
    RunningTotal,
    #[error("its {0} reduction must keep its order")]
    OrderedReduction(&'static str),

    // The plan.
    #[error("no `{0}` pattern matches it")]
    NoMatch(String),
    #[error("it has no stride that is known only at run time")]
    NoVariableStride,
    #[error("it multiplies no narrow value by a wide invariant")]
    NoWideFactor,
    #[error("it carries no value that it assigns only under a condition")]
    NoRareUpdate,
    #[error("it is no counted loop in which two walks through one array may cross")]
    NoCrossing,
    #[error("its nest cannot be split around that inner loop")]
    CannotSplit,
    #[error("it has no integer sum that is used only after its parent loop")]
    NoSumOverRows,
    #[error("its nest does not allow unroll-and-jam")]
    CannotJam,
    #[error("the loop runs at most {0} iterations, fewer than one step")]
    TooShort(u64),
    #[error(transparent)]
    Stage(#[from] StageFault),
    #[error("the hook drops a branch or a used value")]
    HookDrops,
    #[error("the hook replaces a phi, a load or an instruction with no used value")]
    HookReplaces,
    #[error("the loop is fully unrolled, removed, turned into a call or left in a callee before the vectorizer runs")]
    Vanished,
    #[error("the plan of another loop has replaced its nest or its block")]
    Replaced,

    // LLVM.
    #[error("-mllvm -{0} is set")]
    OptionSet(String),
    #[error("LLVM 22 can miscompile a floating-point reduction in the loop under MVE's tail predication")]
    MiscompiledReduction,
    #[error("LLVM 22 miscompiles a saturating doubling multiply-high in vectors of two lanes on AArch64")]
    MiscompiledPairs,
    /// With its vectorizer's own words.
    #[error("{0}")]
    LlvmDeclines(String),
}

/// What cannot be worked out ahead of a loop.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum ExitInput {
    #[error("an indexed, conditional or widely strided load")]
    IrregularLoad,
    #[error("a division")]
    Division,
    #[error("what an earlier iteration may store")]
    Store,
}

/// `Ok` if a condition holds.
pub(crate) fn require<E>(holds: bool, otherwise: E) -> Result<(), E> {
    if holds { Ok(()) } else { Err(otherwise) }
}
