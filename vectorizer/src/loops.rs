//! Innermost loops, and what a plan needs to know of them.

use crate::hints::Hints;
use crate::ir;
use llvm::passes::Analyses;
use llvm_sys::debuginfo::*;
use llvm_sys::prelude::*;
use serde::{Deserialize, Serialize};
use std::fmt;

/// An innermost loop at the vectorizer's place in the pipeline. It serves until a plan is applied to it, or its
/// pipeline runs again.
#[derive(Clone, Copy, Debug)]
pub struct Loop {
    pub(crate) function: LLVMValueRef,
    pub(crate) header: LLVMBasicBlockRef,
    pub(crate) analyses: Analyses,
}

/// Where a loop starts in the source.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Location {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

impl Location {
    /// The name of the file without its folder.
    pub fn file_name(&self) -> &str {
        self.file.rsplit('/').next().unwrap_or_default()
    }

    fn is_in_library(&self) -> bool {
        self.file.starts_with("/rustc/") || (self.file.starts_with("/usr/") && self.file.contains("/include/"))
    }

    pub(crate) fn of(location: LLVMMetadataRef) -> Self {
        let mut size = 0;
        unsafe {
            let name = LLVMDIFileGetFilename(LLVMDIScopeGetFile(LLVMDILocationGetScope(location)), &mut size);
            let file = ir::text(name, size as usize).into();
            Self { file, line: LLVMDILocationGetLine(location), column: LLVMDILocationGetColumn(location) }
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}:{}", self.file_name(), self.line)
    }
}

impl Loop {
    pub(crate) fn all(analyses: Analyses, function: LLVMValueRef) -> Vec<Self> {
        let headers = unsafe { analyses.innermost_headers(function) };
        headers.into_iter().map(|header| Self { function, header, analyses }).collect()
    }

    /// `None` without debug information. A loop inlined from a system header is placed at the user's call.
    pub fn location(&self) -> Option<Location> {
        self.start().map(Location::of)
    }

    pub(crate) fn start(&self) -> Option<LLVMMetadataRef> {
        let present = |location: LLVMMetadataRef| (!location.is_null()).then_some(location);
        let first_instruction = || {
            let mut locations =
                self.instructions().filter_map(|each| present(unsafe { LLVMInstructionGetDebugLoc(each) }));
            locations.find(|&location| unsafe { LLVMDILocationGetLine(location) } > 0)
        };
        let start = self.hints().location().or_else(first_instruction)?;
        let mut calls = std::iter::successors(Some(start), |&at| present(unsafe { LLVMDILocationGetInlinedAt(at) }));
        Some(calls.find(|&at| !Location::of(at).is_in_library()).unwrap_or(start))
    }

    /// Whether a pragma, or an earlier vectorizer, has said how to compile the loop.
    pub fn is_steered(&self) -> bool {
        self.hints().has_pragma()
    }

    /// Clang takes a pragma that forces vectorization as leave to reorder a floating-point recurrence.
    pub(crate) fn pragma_allows_reordering(&self) -> bool {
        let hints = self.hints();
        let forces = hints.number("vectorize.enable") == Some(1) || hints.number("vectorize.width") > Some(1);
        forces && self.carries_floats()
    }

    /// Whether no iteration hands anything but inductions to the next.
    pub fn is_elementwise(&self) -> bool {
        self.recurrences().next().is_none()
    }

    /// Whether one iteration hands a floating-point value to the next.
    pub fn carries_floats(&self) -> bool {
        self.recurrences().any(|phi| ir::fast_math_flags(phi).is_some())
    }

    /// The header comes first.
    pub(crate) fn blocks(&self) -> Vec<LLVMBasicBlockRef> {
        unsafe { self.analyses.blocks_of_loop(self.header) }
    }

    pub(crate) fn instructions(&self) -> impl Iterator<Item = LLVMValueRef> + use<> {
        self.blocks().into_iter().flat_map(ir::instructions)
    }

    /// The values that one iteration hands to the next, other than inductions.
    pub(crate) fn recurrences(&self) -> impl Iterator<Item = LLVMValueRef> {
        let phis = ir::instructions(self.header).take_while(|&each| ir::is_phi(each));
        phis.filter(|&phi| unsafe { self.analyses.step(self.header, phi) }.is_none())
    }

    pub(crate) fn hints(&self) -> Hints {
        Hints::on(self.back_edge())
    }

    pub(crate) fn set_hints(&self, hints: &Hints) {
        hints.attach(self.back_edge());
    }

    pub(crate) fn back_edge(&self) -> LLVMValueRef {
        let latch = self.blocks().into_iter().find(|&block| ir::successors(block).any(|next| next == self.header));
        ir::terminator(latch.expect("a loop has a latch"))
    }
}
