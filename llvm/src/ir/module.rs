//! A module, which owns everything that handles refer to.

use super::{Context, Function, Global, Metadata, Type, TypeKind, Value, c_string, take_buffer, take_message};
use crate::Error;
use llvm_sys::analysis::{LLVMVerifierFailureAction, LLVMVerifyModule};
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use std::ffi::c_void;
use std::fmt;
use std::iter::successors;
use std::marker::PhantomData;
use std::rc::Rc;

type Keep = unsafe extern "C" fn(*mut c_void, LLVMValueRef) -> bool;

unsafe extern "C" {
    fn lc_clone_module(module: LLVMModuleRef, keep: Keep, data: *mut c_void) -> LLVMModuleRef;
}

/// A module that was parsed has a context of its own, which its copies share, and `'c` is `'static`. Any other borrows
/// its context for `'c`.
pub struct Module<'c> {
    pub(crate) raw: LLVMModuleRef,
    owned: Option<Rc<OwnedContext>>,
    borrowed: PhantomData<&'c ()>,
}

struct OwnedContext(LLVMContextRef);

impl Module<'static> {
    /// Reads bitcode or text.
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        // SAFETY: it needs nothing.
        let context = OwnedContext(unsafe { LLVMContextCreate() });
        let raw = parse(Context::of(context.0), bytes)?;
        Ok(Self { raw, owned: Some(Rc::new(context)), borrowed: PhantomData })
    }
}

/// The caller owns the module.
fn parse(context: Context, bytes: &[u8]) -> Result<LLVMModuleRef, Error> {
    let (mut raw, mut message) = (std::ptr::null_mut(), std::ptr::null_mut());
    // SAFETY: the context is live. The buffer is a copy, which the parser does not keep.
    unsafe {
        let buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes.as_ptr().cast(), bytes.len(), c"bitcode".as_ptr());
        let failed = llvm_sys::ir_reader::LLVMParseIRInContext2(context.0, buffer, &mut raw, &mut message);
        LLVMDisposeMemoryBuffer(buffer);
        if failed == 0 { Ok(raw) } else { Err(Error::Malformed(take_message(message).trim_end().into())) }
    }
}

impl<'c> Module<'c> {
    /// # Safety
    /// Nothing else frees `raw`, and its context lives for `'c`.
    pub(crate) unsafe fn in_borrowed_context(raw: LLVMModuleRef) -> Self {
        Self { raw, owned: None, borrowed: PhantomData }
    }

    /// A copy in which each global that `keep` refuses is only declared. The order of each value's uses is kept.
    pub fn copy_keeping<'m>(&'m self, keep: &dyn Fn(Global<'m>) -> bool) -> Self {
        // SAFETY: the module is live, and the copy holds the context as this one does.
        Self { raw: unsafe { copy(self.raw, keep) }, owned: self.owned.clone(), borrowed: PhantomData }
    }

    pub fn context(&self) -> Context<'_> {
        // SAFETY: the module is live.
        Context::of(unsafe { LLVMGetModuleContext(self.raw) })
    }

    pub fn triple(&self) -> String {
        // SAFETY: the module is live, and its triple is a C string.
        unsafe { std::ffi::CStr::from_ptr(LLVMGetTarget(self.raw)) }.to_string_lossy().into_owned()
    }

    fn list(
        &self,
        first: unsafe extern "C" fn(LLVMModuleRef) -> LLVMValueRef,
        next: unsafe extern "C" fn(LLVMValueRef) -> LLVMValueRef,
    ) -> impl Iterator<Item = Global<'_>> {
        // SAFETY: the module is live, and `next` goes with `first`. Deleting a global takes `&mut self`.
        unsafe { successors(Value::wrap(first(self.raw)), move |last| Value::wrap(next(last.0))).map(Global) }
    }

    /// Declared ones too.
    pub fn functions(&self) -> impl Iterator<Item = Function<'_>> {
        self.list(LLVMGetFirstFunction, LLVMGetNextFunction).map(Function)
    }

    pub fn defined_functions(&self) -> impl Iterator<Item = Function<'_>> {
        self.functions().filter(|function| function.is_defined())
    }

    pub fn variables(&self) -> impl Iterator<Item = Global<'_>> {
        self.list(LLVMGetFirstGlobal, LLVMGetNextGlobal)
    }

    /// The variables, and then the functions.
    pub fn globals(&self) -> impl Iterator<Item = Global<'_>> {
        self.variables().chain(self.functions().map(|function| *function))
    }

    pub fn function(&self, name: &str) -> Option<Function<'_>> {
        // SAFETY: the module is live, and the text goes with its length.
        Value::wrap(unsafe { LLVMGetNamedFunctionWithLength(self.raw, name.as_ptr().cast(), name.len()) })?
            .as_function()
    }

    /// The function of this name, which is declared if there is none.
    pub fn declare<'m>(&'m self, name: &str, signature: Type<'m>) -> Function<'m> {
        assert!(signature.kind() == TypeKind::LLVMFunctionTypeKind, "a function needs a signature");
        // SAFETY: the module and the type are live, and the type is a function's.
        let add = || Value::of(unsafe { LLVMAddFunction(self.raw, c_string(name).as_ptr(), signature.0) });
        self.function(name).unwrap_or_else(|| Function(Global(add())))
    }

    /// Deletes each function and variable that nothing uses and that `unwanted` picks.
    pub fn delete_unused(&mut self, unwanted: impl Fn(Global) -> bool) {
        for global in self.globals().filter(|&global| !global.is_used() && unwanted(global)).collect::<Vec<_>>() {
            let delete = if global.is_variable() { LLVMDeleteGlobal } else { LLVMDeleteFunction };
            // SAFETY: no IR refers to the global, and `&mut self` rules out any other handle.
            unsafe { delete(global.raw()) }
        }
    }

    /// Links in IR that names no target, as text.
    pub fn link(&mut self, text: &str) -> Result<(), Error> {
        let context = self.context();
        let other = context.keeping_names(|| parse(context, text.as_bytes()))?;
        // SAFETY: both modules are live, and the linker frees `other`. `&mut self` rules out a handle to what it replaces.
        let failed = unsafe {
            LLVMSetTarget(other, LLVMGetTarget(self.raw));
            LLVMSetDataLayout(other, LLVMGetDataLayoutStr(self.raw));
            llvm_sys::linker::LLVMLinkModules2(self.raw, other)
        };
        if failed == 0 { Ok(()) } else { Err(Error::Malformed("the modules cannot be linked".into())) }
    }

    /// The path of the file that it was compiled from.
    pub fn source_file(&self) -> String {
        let mut length = 0;
        // SAFETY: the module is live, and the text comes with its length.
        unsafe { super::text(LLVMGetSourceFileName(self.raw, &mut length), length) }
    }

    /// Whether it has a module flag such as `PIC Level`.
    pub fn has_flag(&self, key: &str) -> bool {
        // SAFETY: the module is live, and the text goes with its length.
        !unsafe { LLVMGetModuleFlag(self.raw, key.as_ptr().cast(), key.len()) }.is_null()
    }

    /// The nodes under a name such as `llvm.ident`.
    pub fn named_metadata(&self, name: &str) -> Vec<Metadata<'_>> {
        let name = c_string(name);
        // SAFETY: the module is live, and the list has room for as many as LLVM has counted.
        unsafe {
            let mut nodes =
                vec![std::ptr::null_mut(); LLVMGetNamedMetadataNumOperands(self.raw, name.as_ptr()) as usize];
            LLVMGetNamedMetadataOperands(self.raw, name.as_ptr(), nodes.as_mut_ptr());
            nodes.into_iter().map(Metadata::of).collect()
        }
    }

    pub fn set_inline_assembly(&self, text: &str) {
        // SAFETY: the module is live, and the text goes with its length.
        unsafe { LLVMSetModuleInlineAsm2(self.raw, text.as_ptr().cast(), text.len()) }
    }

    pub fn strip_debug_information(&mut self) {
        // SAFETY: the module is live, and `&mut self` rules out a handle to what is deleted.
        unsafe { llvm_sys::debuginfo::LLVMStripModuleDebugInfo(self.raw) };
    }

    pub fn verify(&self) -> Result<(), Error> {
        let mut message = std::ptr::null_mut();
        // SAFETY: the module is live, and the message is ours to free.
        let (failed, message) = unsafe {
            let failed = LLVMVerifyModule(self.raw, LLVMVerifierFailureAction::LLVMReturnStatusAction, &mut message);
            (failed != 0, take_message(message))
        };
        if failed { Err(Error::Malformed(message)) } else { Ok(()) }
    }

    /// Bitcode from which the very same code is generated, since the order of a value's uses can change that.
    pub fn bitcode_with_use_order(&self) -> Vec<u8> {
        unsafe extern "C" {
            fn lc_bitcode_with_use_order(module: LLVMModuleRef) -> LLVMMemoryBufferRef;
        }
        // SAFETY: the module is live, and the buffer is ours to free.
        unsafe { take_buffer(lc_bitcode_with_use_order(self.raw)) }
    }

    pub fn bitcode(&self) -> Vec<u8> {
        // SAFETY: the module is live, and the buffer is ours to free.
        unsafe { take_buffer(llvm_sys::bit_writer::LLVMWriteBitcodeToMemoryBuffer(self.raw)) }
    }
}

/// # Safety
/// `module` is live. The caller owns the copy.
unsafe fn copy<'m>(module: LLVMModuleRef, mut keep: &dyn Fn(Global<'m>) -> bool) -> LLVMModuleRef {
    unsafe extern "C" fn ask(keep: *mut c_void, global: LLVMValueRef) -> bool {
        // SAFETY: `keep` is the address that is passed below, and the call has not returned.
        unsafe { (*keep.cast::<&dyn Fn(Global) -> bool>())(Global(Value::of(global))) }
    }
    // SAFETY: the caller says so.
    unsafe { lc_clone_module(module, ask, (&raw mut keep).cast()) }
}

impl<'m> Global<'m> {
    /// An empty module for the same target, which can use this one's types, constants and attributes.
    pub fn empty_module(self, name: &str) -> Module<'m> {
        // SAFETY: the context and the first module are live. The new one has no other owner, and its lifetime keeps
        // the context alive.
        unsafe {
            let raw = LLVMModuleCreateWithNameInContext(c_string(name).as_ptr(), self.context().0);
            LLVMSetTarget(raw, LLVMGetTarget(self.raw_module()));
            llvm_sys::target::LLVMSetModuleDataLayout(raw, self.data_layout().0);
            Module::in_borrowed_context(raw)
        }
    }
}

impl<'m> Function<'m> {
    /// A copy of its module in which it is the only function that is defined.
    pub fn copy_alone(self) -> Module<'m> {
        // SAFETY: the function's module is live, and keeps the context alive for as long as the copy can live.
        unsafe { Module::in_borrowed_context(copy(self.raw_module(), &|each| each == *self || each.is_variable())) }
    }
}

impl Clone for Module<'_> {
    fn clone(&self) -> Self {
        self.copy_keeping(&|_| true)
    }
}

impl fmt::Display for Module<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        // SAFETY: the module is live, and the message is ours to free.
        formatter.write_str(&unsafe { take_message(LLVMPrintModuleToString(self.raw)) })
    }
}

impl Drop for Module<'_> {
    fn drop(&mut self) {
        // SAFETY: this value owns the module, every handle borrowed it, and the context goes only after this.
        unsafe { LLVMDisposeModule(self.raw) }
    }
}

impl Drop for OwnedContext {
    fn drop(&mut self) {
        // SAFETY: each module of this context held it, so none is left.
        unsafe { LLVMContextDispose(self.0) }
    }
}
