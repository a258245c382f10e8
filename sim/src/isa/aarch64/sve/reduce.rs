//! Instructions that give a scalar.

use super::action::{Action, infallible};
use super::permute::last_active;
use super::syntax::{Arg, Asm};
use super::value::Lanes;
use super::{bfloat, float};
use crate::isa::aarch64::registers::Core;
use crate::lanes::float::{Op, Rules};
use crate::lanes::reduce::{tree, values};
use crate::lanes::resize::Sign;
use crate::lanes::{Mask, Vector, Width};

pub fn action(asm: &Asm) -> Option<Action> {
    if asm.mnemonic == "bfcvt" {
        let source = asm.z(1)?.number;
        return assign(asm, move |cpu| bfloat::narrow(cpu.state.rules, cpu.z(source).get(Width::B32, 0)));
    }
    let lanes @ Lanes { width, bytes } = asm.lanes(asm.operands.len() - 1)?;
    let integer = |sign, start: i128, combine: fn(i128, i128) -> i128| {
        reduce(asm, move |_, a, active| values(a, active, width, sign, bytes).fold(start, combine) as u64)
    };
    let float = |identity| {
        let op = float::plain(asm.mnemonic.strip_suffix('v')?)?;
        reduce(asm, move |cpu, a, active| {
            let filled = a.merge(active, &Vector::splat(width, identity));
            tree(&filled, width, bytes, |a, b| cpu.state.rules.apply(op, width, [a, b, 0]))
        })
    };
    let (largest, after) = (i128::from(width.ones() >> 1), asm.mnemonic.ends_with('a'));
    match asm.mnemonic {
        "andv" => integer(Sign::Unsigned, -1, |a, b| a & b),
        "orv" => integer(Sign::Unsigned, 0, |a, b| a | b),
        "eorv" => integer(Sign::Unsigned, 0, |a, b| a ^ b),
        "saddv" => integer(Sign::Signed, 0, |a, b| a + b),
        "uaddv" => integer(Sign::Unsigned, 0, |a, b| a + b),
        "smaxv" => integer(Sign::Signed, !largest, i128::max),
        "umaxv" => integer(Sign::Unsigned, 0, i128::max),
        "sminv" => integer(Sign::Signed, largest, i128::min),
        "uminv" => integer(Sign::Unsigned, width.ones().into(), i128::min),
        "faddv" => float(0),
        "fmaxv" => float(width.sign_bit() | width.infinity()),
        "fminv" => float(width.infinity()),
        "fmaxnmv" | "fminnmv" => float(Rules::ARM.default_nan(width)),
        "fadda" => {
            let start = asm.value(1, None);
            reduce(asm, move |cpu, a, active| {
                let add = |sum, lane| cpu.state.rules.apply(Op::Add, width, [sum, lane as u64, 0]);
                values(a, active, width, Sign::Unsigned, bytes).fold(start.get(cpu).get(width, 0), add)
            })
        }
        "lasta" | "lastb" => {
            let fallback = if after { 0 } else { lanes.count() - 1 };
            reduce(asm, move |_, a, active| a.get(width, last_active(active, lanes, after).unwrap_or(fallback)))
        }
        "clasta" | "clastb" => {
            let otherwise = asm.value(1, None);
            reduce(asm, move |cpu, a, active| match last_active(active, lanes, after) {
                Some(lane) => a.get(width, lane),
                None => otherwise.get(cpu).get(width, 0),
            })
        }
        _ => None,
    }
}

/// Reduces the last operand under the governing predicate.
fn reduce(asm: &Asm, compute: impl Fn(&Core, &Vector, Mask) -> u64 + 'static) -> Option<Action> {
    let (source, guard) = (asm.z(asm.operands.len() - 1)?, asm.guard?);
    assign(asm, move |cpu| compute(cpu, cpu.z(source.number), guard.active(cpu, source.width)))
}

/// Writes to a general register, or to the lowest lane of a vector register, whose other lanes become zero.
pub fn assign(asm: &Asm, compute: impl Fn(&Core) -> u64 + 'static) -> Option<Action> {
    let (destination, ones) = (*asm.operands.first()?, asm.width(0)?.ones());
    Some(infallible(move |cpu| {
        let value = compute(cpu) & ones;
        match destination {
            Arg::General(register, _) => register.set(cpu, value),
            Arg::Scalar(z) => cpu.set_z(z.number, Vector::from_low(value.into())),
            _ => unreachable!("only instructions with a scalar destination get here"),
        }
    }))
}
