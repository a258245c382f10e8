//! Global arrays whose contents are known when the code is compiled.

use llvm::ir::{Global, Linkage, TypeKind, Value};

/// Whether an operand means the same in any module.
pub fn is_literal(value: Value) -> bool {
    value.is_constant() && value.as_global().is_none() && value.operand_count() == 0
}

fn is_all_literals(value: Value) -> bool {
    is_literal(value) || value.ty().kind() == TypeKind::LLVMArrayTypeKind && value.operands().all(is_all_literals)
}

/// An array of numbers that is never written, with its contents.
pub fn as_table(value: Value) -> Option<(Global, Value)> {
    let global = value.as_global().filter(|global| global.is_variable() && global.is_read_only())?;
    // The linker may take another definition of a weak one.
    let is_final = !matches!(global.linkage(), Linkage::WeakAny | Linkage::LinkOnceAny);
    Some((global, global.initializer().filter(|&contents| is_final && is_all_literals(contents))?))
}

fn size_in_bytes(contents: Value) -> Option<u64> {
    match contents.bits() {
        Some(bits @ (8 | 16 | 32 | 64)) => Some((bits / 8).into()),
        _ if contents.ty().kind() != TypeKind::LLVMArrayTypeKind => None,
        _ => Some(contents.ty().length() * size_in_bytes(contents.constant_member(0)?)?),
    }
}

/// The element of a table that a load of so many bits reads, if it reads just one.
pub fn element(table: Value, offset: i64, bits: u32) -> Option<i64> {
    let (mut part, mut offset) = (as_table(table)?.1, u64::try_from(offset).ok()?);
    while part.bits().is_none() {
        let size = size_in_bytes(part)?.checked_div(part.ty().length()).filter(|&size| size > 0)?;
        (part, offset) = (part.constant_member(u32::try_from(offset / size).ok()?)?, offset % size);
    }
    part.integer().filter(|_| offset == 0 && part.bits() == Some(bits))
}
