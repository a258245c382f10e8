//! Innermost loops, and what a plan needs to know of them.

use crate::Refusal;
use crate::analysis::LoopAnalysis;
use crate::hints::Hints;
use llvm::analysis::{Analyses, LoopFacts};
use llvm::ir::{Block, Function, Metadata, SourceLocation, TrackedBlock, Value};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::rc::Rc;

/// An innermost loop at the vectorizer's place in the pipeline. It borrows its module and its pipeline. A plan may
/// replace it, and any use after that panics.
#[derive(Clone, Debug)]
pub struct Loop<'m> {
    pub(crate) function: Function<'m>,
    pub(crate) analyses: Analyses<'m>,
    header: Rc<TrackedBlock<'m>>,
    /// Whether the compiler's flags let LLVM widen a loop that has no pragma.
    pub(crate) may_widen: bool,
}

/// A whole function at the same place, which may have no loop left.
#[derive(Clone, Debug)]
pub struct Code<'m> {
    pub(crate) function: Function<'m>,
    pub(crate) analyses: Analyses<'m>,
}

/// Where a loop starts in the source.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Location {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

impl<'m> Code<'m> {
    pub fn function(&self) -> Function<'m> {
        self.function
    }
}

impl Location {
    /// The name of the file without its folder.
    pub fn file_name(&self) -> &str {
        self.file.rsplit('/').next().unwrap_or_default()
    }

    fn is_in_library(&self) -> bool {
        let is_rust =
            ["/rustc/", "library/core/", "library/alloc/", "library/std/"].iter().any(|it| self.file.starts_with(it));
        is_rust || (self.file.starts_with("/usr/") && self.file.contains("/include/"))
    }

    pub(crate) fn of(location: Metadata) -> Option<Self> {
        location.location().map(|SourceLocation { path, line, column }| Self { file: path, line, column })
    }
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}:{}", self.file_name(), self.line)
    }
}

impl<'m> Loop<'m> {
    pub(crate) fn all(analyses: &Analyses<'m>, function: Function<'m>) -> Vec<Self> {
        let at = |header| Self {
            function,
            analyses: analyses.clone(),
            header: Rc::new(TrackedBlock::new(header)),
            may_widen: true,
        };
        let loops = analyses.loop_headers(function).into_iter().map(at);
        loops.filter(|each| each.facts().children().is_empty()).collect()
    }

    pub fn function(&self) -> Function<'m> {
        self.function
    }

    pub fn code(&self) -> Code<'m> {
        Code { function: self.function, analyses: self.analyses.clone() }
    }

    pub(crate) fn header(&self) -> Block<'m> {
        self.header.get().expect("a plan has replaced the loop")
    }

    /// Whether it is still a loop of its function.
    pub fn exists(&self) -> bool {
        self.header.get().is_some_and(|header| self.analyses.is_header(header))
    }

    pub(crate) fn facts(&self) -> LoopFacts<'m> {
        LoopFacts::new(&self.analyses, self.header())
    }

    /// The function's loops must have been made canonical.
    pub(crate) fn analyze(&self) -> Result<LoopAnalysis<'m>, Refusal> {
        LoopAnalysis::of(&self.analyses, self.header())
    }

    /// The same for the loop around it, with all the loops inside that.
    pub(crate) fn analyze_parent(&self) -> Result<LoopAnalysis<'m>, Refusal> {
        LoopAnalysis::of(&self.analyses, self.facts().outline().parent.ok_or(Refusal::NoParent)?)
    }

    /// The loop so many levels further out.
    pub fn enclosing(&self, levels: u32) -> Option<Self> {
        (0..levels).try_fold(self.clone(), |inner, _| {
            let parent = inner.facts().outline().parent?;
            Some(Self { header: Rc::new(TrackedBlock::new(parent)), ..inner })
        })
    }

    /// Hands `work` the same loop in a passing copy of its function.
    pub(crate) fn on_copy<T>(&self, work: impl FnOnce(&Self) -> T) -> T {
        let copy = self.analyses.copy(self.function);
        let place = self.function.blocks().position(|block| block == self.header());
        let header = place.and_then(|place| copy.function().blocks().nth(place)).expect("a copy has the same blocks");
        work(&Self { function: copy.function(), header: Rc::new(TrackedBlock::new(header)), ..self.clone() })
    }

    /// Those of the loop around it.
    pub(crate) fn parent_facts(&self) -> Option<LoopFacts<'m>> {
        Some(LoopFacts::new(&self.analyses, self.facts().outline().parent?))
    }

    /// Puts the function's loops in the form that LLVM's loop passes need.
    pub(crate) fn canonicalize(&self) {
        self.analyses.canonicalize_loops(self.function);
    }

    /// What each iteration adds to an induction (0 if that is not a constant); `None` for any other value.
    pub(crate) fn step(&self, value: Value<'m>) -> Option<i64> {
        let facts = self.facts();
        let (header, moves) = facts.recurrence(facts.expression(value)?)?;
        (header == self.header()).then(|| facts.value_of(moves.step).and_then(Value::integer).unwrap_or(0))
    }

    /// `None` without debug information. A loop inlined from a system header is placed at the user's call.
    pub fn location(&self) -> Option<Location> {
        Location::of(self.start()?)
    }

    pub(crate) fn start(&self) -> Option<Metadata<'m>> {
        let has_line = |&at: &Metadata| Location::of(at).is_some_and(|at| at.line > 0);
        let first_instruction = || self.instructions().filter_map(Value::debug_location).find(has_line);
        let start = self.hints().location().or_else(first_instruction)?;
        let mut calls = std::iter::successors(Some(start), |at| at.inlined_at());
        Some(calls.find(|&at| Location::of(at).is_some_and(|at| !at.is_in_library())).unwrap_or(start))
    }

    /// Whether a pragma, or an earlier vectorizer, has said how to compile the loop.
    pub fn is_steered(&self) -> bool {
        self.hints().has_pragma()
    }

    /// Clang takes a pragma that forces vectorization as leave to reorder a floating-point recurrence.
    pub(crate) fn pragma_allows_reordering(&self) -> bool {
        self.hints().allow_reordering() && self.carries_floats()
    }

    /// Whether no iteration hands anything but inductions to the next.
    pub fn is_elementwise(&self) -> bool {
        self.recurrences().next().is_none()
    }

    /// Whether one iteration hands a floating-point value to the next.
    pub fn carries_floats(&self) -> bool {
        self.recurrences().any(|phi| phi.fast_math_flags().is_some())
    }

    /// The header comes first.
    pub(crate) fn blocks(&self) -> Vec<Block<'m>> {
        self.facts().blocks()
    }

    pub fn instructions(&self) -> impl Iterator<Item = Value<'m>> + use<'m> {
        self.blocks().into_iter().flat_map(Block::instructions)
    }

    /// The values that one iteration hands to the next, other than inductions.
    pub(crate) fn recurrences(&self) -> impl Iterator<Item = Value<'m>> {
        self.header().phis().filter(|&phi| self.step(phi).is_none())
    }

    pub fn hints(&self) -> Hints<'m> {
        Hints::on(self.back_edge())
    }

    pub fn set_hints(&self, hints: &Hints<'m>) {
        hints.attach(self.back_edge());
    }

    pub(crate) fn back_edge(&self) -> Value<'m> {
        let latch = self.blocks().into_iter().find(|block| block.successors().any(|next| next == self.header()));
        latch.expect("a loop has a latch").terminator()
    }
}
