//! A loop's `llvm.loop` metadata.

use crate::ir;
use inkwell::values::{AsValueRef, InstructionValue};
use llvm_sys::core::*;
use llvm_sys::debuginfo::*;
use llvm_sys::prelude::*;

const PREFIX: &str = "llvm.loop.";

/// The entries of a loop's metadata, apart from its reference to itself.
#[derive(Clone)]
pub struct Hints {
    context: LLVMContextRef,
    entries: Vec<LLVMValueRef>,
}

fn is_location(entry: LLVMValueRef) -> bool {
    matches!(unsafe { LLVMGetMetadataKind(LLVMValueAsMetadata(entry)) }, LLVMMetadataKind::LLVMDILocationMetadataKind)
}

/// An entry's name without the prefix that all hints share.
fn name<'a>(entry: LLVMValueRef) -> &'a str {
    if is_location(entry) || unsafe { LLVMIsAMDNode(entry) }.is_null() {
        return "";
    }
    let Some(first) = ir::operands(entry).next().filter(|first| !first.is_null()) else { return "" };
    let mut size = 0;
    let start = unsafe { LLVMGetMDString(first, &mut size) };
    ir::text(start, size as usize).strip_prefix(PREFIX).unwrap_or_default()
}

impl Hints {
    /// The hints on the branch that closes a loop.
    pub fn on(branch: LLVMValueRef) -> Self {
        let node = Self::node_on(branch);
        let entries = if node.is_null() { Vec::new() } else { ir::operands(node).skip(1).collect() };
        Self { context: ir::context(branch), entries: entries.into_iter().filter(|entry| !entry.is_null()).collect() }
    }

    /// Null if it has none.
    pub fn node_on(branch: LLVMValueRef) -> LLVMValueRef {
        unsafe { LLVMGetMetadata(branch, ir::metadata_kind(branch, "llvm.loop")) }
    }

    pub fn attach(&self, branch: LLVMValueRef) {
        self.attach_to_all(&[branch]);
    }

    pub fn attach_to_all(&self, branches: &[LLVMValueRef]) {
        let entries = self.entries.iter().map(|&entry| unsafe { LLVMValueAsMetadata(entry) });
        let node = ir::distinct_node(self.context, entries);
        branches.iter().for_each(|&branch| ir::set_metadata(branch, "llvm.loop", node));
    }

    /// Whether a pragma, or an earlier vectorizer, has said how to compile the loop.
    pub fn has_pragma(&self) -> bool {
        let others = ["unroll.count", "unroll.disable", "unroll.enable", "unroll.full", "distribute.enable"];
        self.names().any(|hint| steers_vectorizer(hint) || others.contains(&hint))
    }

    /// Where the loop starts in the source.
    pub fn location(&self) -> Option<LLVMMetadataRef> {
        self.entries.iter().find(|&&entry| is_location(entry)).map(|&entry| unsafe { LLVMValueAsMetadata(entry) })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|&entry| name(entry))
    }

    pub fn number(&self, hint: &str) -> Option<u64> {
        let value = ir::operands(*self.entries.iter().find(|&&entry| name(entry) == hint)?).nth(1)?;
        unsafe { (!LLVMIsAConstantInt(value).is_null()).then(|| LLVMConstIntGetZExtValue(value)) }
    }

    /// Without anything that steers the vectorizer.
    pub fn unsteered(mut self) -> Self {
        self.entries.retain(|&entry| !steers_vectorizer(name(entry)));
        self
    }

    pub fn with_flag(self, hint: &str, value: bool) -> Self {
        self.with(hint, 1, value.into())
    }

    pub fn with_number(self, hint: &str, value: u32) -> Self {
        self.with(hint, 32, value)
    }

    fn with(mut self, hint: &str, bits: u32, value: u32) -> Self {
        let hint = format!("{PREFIX}{hint}");
        unsafe {
            let mut pair = [
                LLVMMDStringInContext2(self.context, hint.as_ptr().cast(), hint.len()),
                LLVMValueAsMetadata(LLVMConstInt(LLVMIntTypeInContext(self.context, bits), value.into(), 0)),
            ];
            let entry = LLVMMDNodeInContext2(self.context, pair.as_mut_ptr(), pair.len());
            self.entries.push(LLVMMetadataAsValue(self.context, entry));
        }
        self
    }
}

pub fn steers_vectorizer(hint: &str) -> bool {
    hint.starts_with("vectorize.") || hint == "interleave.count" || hint == "isvectorized"
}

/// Asks the code generator to start the loop that this branch closes on a multiple of `bytes`.
pub fn align_loop(back_branch: InstructionValue, bytes: u32) {
    let branch = back_branch.as_value_ref();
    Hints::on(branch).with_number("align", bytes).attach(branch);
}
