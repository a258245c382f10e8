//! The integer instructions that Armv8.1-M adds: conditional selects, and long and saturating shifts.

use super::registers::{Condition, Gpr, Pair};
use super::state::{Arm, emulate};
use super::syntax::Syntax;
use crate::lanes::integer::Lane;
use crate::machine::guest::Route;
use llvm::mc::Inst;
use unicorn_engine::RegisterARM;

/// By LLVM's names, because the text has five aliases.
pub fn select(inst: &Inst) -> Option<Route<Arm>> {
    let otherwise: fn(u32) -> u32 = match inst.name() {
        "t2CSEL" => |value| value,
        "t2CSINC" => |value| value.wrapping_add(1),
        "t2CSINV" => |value| !value,
        "t2CSNEG" => u32::wrapping_neg,
        _ => return None,
    };
    let register = |index| Gpr::named(&inst.register(index)?.name.to_lowercase());
    let (result, first, second) = (register(0)?, register(1)?, register(2)?);
    let condition = Condition(inst.immediate(3)? as u8);
    Some(emulate(move |cpu| {
        let value = if condition.holds(cpu) { first.get(cpu) } else { otherwise(second.get(cpu)) };
        result.set(cpu, value);
    }))
}

const SIGNED: u8 = 1;
const RIGHT: u8 = 2;
const ROUND: u8 = 4;
const SATURATE: u8 = 8;

/// The form on one register, the form on a pair, and what they do.
const SHIFTS: &[(&str, &str, u8)] = &[
    ("", "lsll", 0),
    ("", "lsrl", RIGHT),
    ("", "asrl", SIGNED | RIGHT),
    ("uqshl", "uqshll", SATURATE),
    ("sqshl", "sqshll", SIGNED | SATURATE),
    ("urshr", "urshrl", RIGHT | ROUND),
    ("srshr", "srshrl", SIGNED | RIGHT | ROUND),
    ("uqrshl", "uqrshll", ROUND | SATURATE),
    ("sqrshr", "sqrshrl", SIGNED | RIGHT | ROUND | SATURATE),
];

pub fn shift(syntax: &Syntax) -> Option<Route<Arm>> {
    const SATURATED: u64 = 1 << 27;
    let &(_, long, kind) = SHIFTS.iter().find(|row| syntax.mnemonic == row.0 || syntax.mnemonic == row.1)?;
    let [signed, right, round, saturate] = [SIGNED, RIGHT, ROUND, SATURATE].map(|flag| kind & flag != 0);
    let (high, size) = if syntax.mnemonic == long { (syntax.gpr(1)?, 64) } else { (Gpr::ZERO, 32) };
    let (pair, last) = (Pair(syntax.gpr(0)?, high), syntax.count() - 1);
    let (by_register, by_constant) = (syntax.gpr(last).unwrap_or(Gpr::ZERO), syntax.immediate(last).unwrap_or(0));
    let bits = if syntax.count() == 4 { syntax.immediate(2)? } else { size };
    let (lowest, highest) = if signed { (-1 << (bits - 1), (1 << (bits - 1)) - 1) } else { (0, (1 << bits) - 1) };
    Some(emulate(move |cpu| {
        let top = pair.get(cpu) << (64 - size);
        let amount = by_constant + i64::from(by_register.get(cpu) as i8);
        let value = if signed { top.sx() } else { top.zx() } >> (64 - size);
        let exact = u64::shift(value, if right { -amount } else { amount }, round);
        let result = if saturate { exact.clamp(lowest, highest) } else { exact };
        if result != exact {
            cpu.set(RegisterARM::APSR, cpu.get(RegisterARM::APSR) | SATURATED);
        }
        pair.set(cpu, result as u64);
    }))
}
