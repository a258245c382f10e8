//! SVE and SVE2, and the NEON forms of I8MM and BF16, which are SVE's at a shorter length.
//!
//! An instruction is read from its assembly text: there one mnemonic has one meaning at every width and in every
//! form, and immediates are already expanded. Each table maps mnemonics to a [`Value`], an expression that is
//! built once, when the instruction is decoded.

mod action;
mod bfloat;
mod compare;
mod complex;
mod count;
mod estimate;
mod float;
mod integer;
mod memory;
mod permute;
mod predicate;
mod reduce;
mod syntax;
mod value;
mod widening;

use action::Action;
use syntax::{Arg, Asm};
use value::Value;

/// What the instruction does on Z registers of so many bytes.
pub fn action(text: &str, bytes: usize) -> Option<Action> {
    let asm = &Asm::parse(text, bytes)?;
    memory::action(asm).or_else(|| count::action(asm)).or_else(|| match asm.operands.first() {
        Some(Arg::Z(_)) => vector(asm).map(|value| asm.assign(value)),
        Some(Arg::Scalar(_) | Arg::General(..)) => reduce::action(asm),
        _ => compare::action(asm).or_else(|| predicate::action(asm)),
    })
}

fn vector(asm: &Asm) -> Option<Value> {
    const TABLES: [fn(&Asm) -> Option<Value>; 6] =
        [integer::value, float::value, permute::value, widening::value, complex::value, bfloat::value];
    TABLES.iter().find_map(|table| table(asm))
}
