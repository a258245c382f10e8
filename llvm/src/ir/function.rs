//! Functions, variables and aliases.

use super::{Attribute, Block, DataLayout, Metadata, Position, Type, Value, c_string};
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::{LLVMLinkage, LLVMVisibility};
use std::iter::successors;
use std::ops::Deref;

/// A function, a variable or an alias.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Global<'m>(pub(super) Value<'m>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Function<'m>(pub(super) Global<'m>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    External,
    AvailableExternally,
    LinkOnceAny,
    LinkOnceOdr,
    WeakAny,
    WeakOdr,
    Appending,
    Internal,
    Private,
    ExternalWeak,
    Common,
}

const LINKAGES: [(Linkage, LLVMLinkage); 11] = [
    (Linkage::External, LLVMLinkage::LLVMExternalLinkage),
    (Linkage::AvailableExternally, LLVMLinkage::LLVMAvailableExternallyLinkage),
    (Linkage::LinkOnceAny, LLVMLinkage::LLVMLinkOnceAnyLinkage),
    (Linkage::LinkOnceOdr, LLVMLinkage::LLVMLinkOnceODRLinkage),
    (Linkage::WeakAny, LLVMLinkage::LLVMWeakAnyLinkage),
    (Linkage::WeakOdr, LLVMLinkage::LLVMWeakODRLinkage),
    (Linkage::Appending, LLVMLinkage::LLVMAppendingLinkage),
    (Linkage::Internal, LLVMLinkage::LLVMInternalLinkage),
    (Linkage::Private, LLVMLinkage::LLVMPrivateLinkage),
    (Linkage::ExternalWeak, LLVMLinkage::LLVMExternalWeakLinkage),
    (Linkage::Common, LLVMLinkage::LLVMCommonLinkage),
];

impl<'m> Deref for Global<'m> {
    type Target = Value<'m>;

    fn deref(&self) -> &Value<'m> {
        &self.0
    }
}

impl<'m> Deref for Function<'m> {
    type Target = Global<'m>;

    fn deref(&self) -> &Global<'m> {
        &self.0
    }
}

impl<'m> Global<'m> {
    pub(crate) fn raw(self) -> LLVMValueRef {
        self.0.0
    }

    pub(crate) fn raw_module(self) -> LLVMModuleRef {
        // SAFETY: the value is live, and a global.
        unsafe { LLVMGetGlobalParent(self.raw()) }
    }

    fn object(self) -> LLVMValueRef {
        assert!(self.is_a(LLVMIsAGlobalObject), "`{}` is an alias", self.name());
        self.raw()
    }

    pub fn as_value(self) -> Value<'m> {
        self.0
    }

    pub fn is_variable(self) -> bool {
        self.is_a(LLVMIsAGlobalVariable)
    }

    pub fn is_alias(self) -> bool {
        self.is_a(LLVMIsAGlobalAlias)
    }

    pub fn is_defined(self) -> bool {
        // SAFETY: the value is live, and a global.
        unsafe { LLVMIsDeclaration(self.raw()) == 0 }
    }

    /// Whether it is a variable that is never written.
    pub fn is_read_only(self) -> bool {
        // SAFETY: the value is live, and a variable.
        self.is_variable() && unsafe { LLVMIsGlobalConstant(self.raw()) != 0 }
    }

    pub fn is_thread_local(self) -> bool {
        // SAFETY: the value is live, and a variable.
        self.is_variable() && unsafe { LLVMIsThreadLocal(self.raw()) != 0 }
    }

    pub fn initializer(self) -> Option<Value<'m>> {
        self.operands().next().filter(|_| self.is_variable())
    }

    /// The type of a variable's contents, or a function's signature.
    pub fn content_type(self) -> Type<'m> {
        // SAFETY: the value is live, and a global.
        Type::of(unsafe { LLVMGlobalGetValueType(self.raw()) })
    }

    pub fn linkage(self) -> Linkage {
        // SAFETY: the value is live, and a global.
        let raw = unsafe { LLVMGetLinkage(self.raw()) };
        LINKAGES.iter().find(|row| row.1 == raw).expect("LLVM gives no obsolete linkage").0
    }

    /// Whether its own file hides it.
    pub fn is_local(self) -> bool {
        matches!(self.linkage(), Linkage::Internal | Linkage::Private)
    }

    pub fn set_linkage(self, linkage: Linkage) {
        // SAFETY: the value is live, and a global.
        unsafe { LLVMSetLinkage(self.raw(), LINKAGES[linkage as usize].1) }
    }

    /// Gives it hidden visibility.
    pub fn hide(self) {
        // SAFETY: the value is live, and a global.
        unsafe { LLVMSetVisibility(self.raw(), LLVMVisibility::LLVMHiddenVisibility) }
    }

    pub fn leave_comdat(self) {
        // SAFETY: the value is live, and a function or a variable.
        unsafe { llvm_sys::comdat::LLVMSetComdat(self.object(), std::ptr::null_mut()) }
    }

    /// Raises its alignment to at least `bytes`.
    pub fn align_to(self, bytes: u32) {
        assert!(bytes.is_power_of_two(), "an alignment is a power of two");
        // SAFETY: the value is live, and a function or a variable.
        unsafe { LLVMSetAlignment(self.object(), LLVMGetAlignment(self.raw()).max(bytes)) }
    }

    /// Its debug information.
    pub fn description(self) -> Option<Metadata<'m>> {
        let (debug, mut count) = (self.context().metadata_kind("dbg"), 0);
        // SAFETY: the value is live, and a function or a variable. The entries are a copy, freed after its last use.
        unsafe {
            let entries = LLVMGlobalCopyAllMetadata(self.object(), &mut count);
            let found = (0..count as u32).find(|&index| LLVMValueMetadataEntriesGetKind(entries, index) == debug);
            let found = found.map(|index| LLVMValueMetadataEntriesGetMetadata(entries, index));
            LLVMDisposeValueMetadataEntries(entries);
            found.map(|found| self.context().metadata(found))
        }
    }

    pub fn remove_description(self) {
        // SAFETY: the value is live, and a function or a variable.
        unsafe { LLVMGlobalEraseMetadata(self.object(), self.context().metadata_kind("dbg")) }
    }

    /// Of its module.
    pub fn triple(self) -> String {
        // SAFETY: the module of a live global is live, and its triple is a C string.
        unsafe { std::ffi::CStr::from_ptr(LLVMGetTarget(self.raw_module())) }.to_string_lossy().into_owned()
    }

    /// Of its module.
    pub fn data_layout(self) -> DataLayout<'m> {
        // SAFETY: the module of a live global is live.
        DataLayout::of(unsafe { llvm_sys::target::LLVMGetModuleDataLayout(self.raw_module()) })
    }

    /// The constant of this name in its module, which is made if there is none.
    pub fn private_constant(self, name: &str, make: impl FnOnce() -> Value<'m>) -> Global<'m> {
        // SAFETY: the module is live, and the name is a C string.
        let known = Value::wrap(unsafe { LLVMGetNamedGlobal(self.raw_module(), c_string(name).as_ptr()) }).map(Global);
        known.filter(|known| known.is_defined()).unwrap_or_else(|| {
            let new = self.add_variable(name, make()).make_read_only();
            new.align_to(64);
            new
        })
    }
}

impl<'m> Function<'m> {
    pub fn parameters(self) -> impl ExactSizeIterator<Item = Value<'m>> {
        // SAFETY: the function is live, and is asked only for the parameters that it has.
        unsafe { (0..LLVMCountParams(self.raw())).map(move |index| Value::of(LLVMGetParam(self.raw(), index))) }
    }

    pub fn blocks(self) -> impl Iterator<Item = Block<'m>> {
        // SAFETY: the function is live.
        successors(Block::wrap(unsafe { LLVMGetFirstBasicBlock(self.raw()) }), |last| last.next())
    }

    pub fn instructions(self) -> impl Iterator<Item = Value<'m>> {
        self.blocks().flat_map(Block::instructions)
    }

    pub fn append_block(self, name: &str) -> Block<'m> {
        // SAFETY: the function and its context are live.
        Block::of(unsafe { LLVMAppendBasicBlockInContext(self.context().0, self.raw(), c_string(name).as_ptr()) })
    }

    pub fn call_convention(self) -> u32 {
        // SAFETY: the function is live.
        unsafe { LLVMGetFunctionCallConv(self.raw()) }
    }

    pub fn set_call_convention(self, convention: u32) {
        // SAFETY: the function is live.
        unsafe { LLVMSetFunctionCallConv(self.raw(), convention) }
    }

    pub fn attributes(self, position: Position) -> Vec<Attribute<'m>> {
        // SAFETY: the function is live, and the list has room for as many as LLVM has counted.
        unsafe {
            let mut all =
                vec![std::ptr::null_mut(); LLVMGetAttributeCountAtIndex(self.raw(), position.index()) as usize];
            LLVMGetAttributesAtIndex(self.raw(), position.index(), all.as_mut_ptr());
            all.into_iter().map(Attribute::of).collect()
        }
    }

    /// One of LLVM's own attributes, such as `noalias`.
    pub fn attribute(self, position: Position, name: &str) -> Option<Attribute<'m>> {
        // SAFETY: the function is live.
        Attribute::wrap(unsafe { LLVMGetEnumAttributeAtIndex(self.raw(), position.index(), Attribute::kind(name)) })
    }

    /// Whether the function as a whole has one of LLVM's own attributes.
    pub fn has_attribute(self, name: &str) -> bool {
        self.attribute(Position::Function, name).is_some()
    }

    /// The value of one such as `"target-cpu"`.
    pub fn string_attribute(self, key: &str) -> Option<String> {
        let (index, size) = (Position::Function.index(), key.len() as u32);
        // SAFETY: the function is live, and the text goes with its length.
        Attribute::wrap(unsafe { LLVMGetStringAttributeAtIndex(self.raw(), index, key.as_ptr().cast(), size) })?.text()
    }

    /// Whether it is compiled with a feature such as `+avx`.
    pub fn has_feature(self, feature: &str) -> bool {
        self.string_attribute("target-features").is_some_and(|all| all.split(',').any(|each| each == feature))
    }

    pub fn add_attribute(self, position: Position, attribute: Attribute<'m>) {
        // SAFETY: both are live.
        unsafe { LLVMAddAttributeAtIndex(self.raw(), position.index(), attribute.0) }
    }

    pub fn set_string_attribute(self, key: &str, value: &str) {
        self.add_attribute(Position::Function, self.context().string_attribute(key, value));
    }

    pub fn remove_attribute(self, name: &str) {
        // SAFETY: the function is live.
        unsafe { LLVMRemoveEnumAttributeAtIndex(self.raw(), Position::Function.index(), Attribute::kind(name)) }
    }

    pub fn remove_string_attribute(self, key: &str) {
        let index = Position::Function.index();
        // SAFETY: the function is live, and the text goes with its length.
        unsafe { LLVMRemoveStringAttributeAtIndex(self.raw(), index, key.as_ptr().cast(), key.len() as u32) }
    }
}
