//! Loop counting: arithmetic with the number of lanes.

use super::action::{Action, infallible};
use super::reduce::assign;
use super::syntax::{Arg, Asm, PATTERN_ALL, width_of};
use super::value::{Lanes, Value};
use crate::isa::aarch64::registers::Core;
use crate::lanes::integer::{ADD, SAT_ADD_S, SAT_ADD_U, SAT_SUB_S, SAT_SUB_U, SUB};
use crate::lanes::{Mask, Vector, Width};

pub fn action(asm: &Asm) -> Option<Action> {
    let add_multiple = |unit: usize| {
        let (base, offset) = (asm.general(1), asm.immediate()? * unit as i64);
        assign(asm, move |cpu| base.map_or(0, |base| base.get(cpu)).wrapping_add_signed(offset))
    };
    match asm.mnemonic {
        "rdvl" | "addvl" => add_multiple(asm.bytes),
        "addpl" => add_multiple(asm.bytes / 8),
        "ctermeq" | "ctermne" => {
            let (a, b, ones, on_equal) =
                (asm.general(0)?, asm.general(1)?, asm.width(0)?.ones(), asm.mnemonic == "ctermeq");
            Some(infallible(move |cpu| {
                let ([_, zero, carry, _], ends) = (cpu.flags(), ((a.get(cpu) ^ b.get(cpu)) & ones == 0) == on_equal);
                cpu.set_flags([ends, zero, carry, !ends && !carry]);
            }))
        }
        name => {
            let (stem, unit) = name.split_at(name.len() - 1);
            step(asm, stem, unit)
        }
    }
}

/// `unit` is a lane's width, or `p` for the active lanes of a predicate.
fn step(asm: &Asm, stem: &str, unit: &str) -> Option<Action> {
    let op = match stem {
        "cnt" => return assign(asm, counter(asm, unit)?),
        "inc" => &ADD,
        "dec" => &SUB,
        "sqinc" => &SAT_ADD_S,
        "sqdec" => &SAT_SUB_S,
        "uqinc" => &SAT_ADD_U,
        "uqdec" => &SAT_SUB_U,
        _ => return None,
    };
    let (count, lanes) = (counter(asm, unit)?, asm.lanes(0)?);
    let Some(register) = asm.general(0) else {
        let counts = Value::new(move |cpu| Vector::splat(lanes.width, count(cpu)));
        return Some(asm.assign(lanes.integer(op, &[&asm.value(0, None), &counts])));
    };
    if let "inc" | "dec" = stem {
        let direction = if stem == "inc" { 1 } else { -1 };
        return assign(asm, move |cpu| register.get(cpu).wrapping_add_signed(direction * count(cpu) as i64));
    }
    // The signed 32-bit forms name the register twice, as a 64-bit result and a 32-bit source.
    let narrow = asm.operands.iter().any(|operand| matches!(operand, Arg::General(_, Width::B32)));
    let width = if narrow { Width::B32 } else { Width::B64 };
    let kernel = op.at(width);
    assign(asm, move |cpu| {
        let [value, count] = [register.get(cpu), count(cpu)].map(|value| Vector::from_low(value.into()));
        kernel(&value, &count, &count, width.bytes()).get_signed(width, 0) as u64
    })
}

fn counter(asm: &Asm, unit: &str) -> Option<impl Fn(&Core) -> u64 + use<>> {
    let times = if let Some(&Arg::Times(times)) = asm.operands.last() { times } else { 1 };
    let (fixed, predicate, lanes) = match unit {
        "p" => (0, asm.p(1)?, Mask::leaders(asm.width(1)?).0),
        _ => (lanes_in_pattern(asm, Lanes { width: width_of(unit)?, bytes: asm.bytes }) as u64 * times, 0, 0),
    };
    let guard = asm.guard.map_or(predicate, |guard| guard.number);
    Some(move |cpu: &Core| fixed + u64::from((cpu.state.p[predicate] & cpu.state.p[guard] & lanes).count_ones()))
}

/// How many lanes the instruction's pattern selects.
pub fn lanes_in_pattern(asm: &Asm, lanes: Lanes) -> usize {
    let all = lanes.count();
    let wanted = match asm.immediate().unwrap_or(PATTERN_ALL) {
        // Vector lengths are powers of two.
        0 | PATTERN_ALL => all,
        count @ 1..=8 => count as usize,
        power @ 9..=13 => 1 << (power - 5),
        29 => all - all % 4,
        30 => all - all % 3,
        _ => 0,
    };
    if wanted <= all { wanted } else { 0 }
}
