//! The MVE instructions that pass a value from lane to lane, or between lanes and general-purpose registers.

use super::active::{BYTES, predicated};
use crate::isa::arm::registers::{CARRY, Fp, Gpr};
use crate::isa::arm::state::{Arm, emulate};
use crate::isa::arm::syntax::Syntax;
use crate::lanes::Vector;
use crate::lanes::Width::B32;
use crate::machine::guest::Route;
use unicorn_engine::RegisterARM::FPSCR;

pub fn route(syntax: &Syntax) -> Option<Route<Arm>> {
    match syntax.mnemonic.as_str() {
        "vidup" | "viwdup" => count(syntax, |value, step, limit| {
            Some(value.wrapping_add(step)).filter(|&next| next != limit).unwrap_or(0)
        }),
        "vddup" | "vdwdup" => {
            count(syntax, |value, step, limit| if value == 0 { limit } else { value }.wrapping_sub(step))
        }
        "vadc" => add_with_carry(syntax, false, None),
        "vadci" => add_with_carry(syntax, false, Some(false)),
        "vsbc" => add_with_carry(syntax, true, None),
        "vsbci" => add_with_carry(syntax, true, Some(true)),
        "vshlc" => shift_with_carry(syntax),
        _ => None,
    }
}

/// Fills the lanes from a counter. Not wrapping is wrapping at zero.
fn count(syntax: &Syntax, next: fn(u32, u32, u32) -> u32) -> Option<Route<Arm>> {
    let (result, counter, limit) = (syntax.fp(0)?, syntax.gpr(1)?, syntax.gpr(2).unwrap_or(Gpr::ZERO));
    let (step, width) = (syntax.immediate(syntax.count() - 1)? as u32, syntax.lane_type().width);
    Some(predicated(move |cpu, active| {
        let (mut value, limit) = (counter.get(cpu), limit.get(cpu));
        let lanes = Vector::from_fn(width, BYTES, |_| {
            let following = next(value, step, limit);
            std::mem::replace(&mut value, following).into()
        });
        active.write(cpu, result, &lanes);
        counter.set(cpu, value);
    }))
}

fn add_with_carry(syntax: &Syntax, subtract: bool, initial: Option<bool>) -> Option<Route<Arm>> {
    let (result, n, m) = (syntax.fp(0)?, syntax.fp(1)?, syntax.fp(2)?);
    Some(predicated(move |cpu, active| {
        let (n, m, status) = (n.vector(cpu), m.vector(cpu), cpu.get(FPSCR));
        let mut carry = u64::from(initial.unwrap_or(status & CARRY != 0));
        let sums = Vector::from_fn(B32, BYTES, |lane| {
            let sum = n.get(B32, lane) + (m.get(B32, lane) ^ if subtract { B32.ones() } else { 0 }) + carry;
            if active.mask.has(B32, lane) {
                carry = sum >> 32;
            }
            sum
        });
        active.write(cpu, result, &sums);
        if initial.is_some() || (0..4).any(|lane| active.mask.has(B32, lane)) {
            cpu.set(FPSCR, status & 0x0fff_ffff | (carry * CARRY));
        }
    }))
}

fn shift_with_carry(syntax: &Syntax) -> Option<Route<Arm>> {
    let (register, carrier, amount) = (syntax.fp(0)?, syntax.gpr(1)?, syntax.immediate(2)?);
    Some(predicated(move |cpu, active| {
        let (old, mut carry) = (register.vector(cpu), u64::from(carrier.get(cpu)));
        let shifted = Vector::from_fn(B32, BYTES, |lane| {
            let wide = old.get(B32, lane) << amount | carry & ((1 << amount) - 1);
            if active.mask.has(B32, lane) {
                carry = wide >> 32;
            }
            wide
        });
        active.write(cpu, register, &shifted);
        carrier.set(cpu, carry as u32);
    }))
}

/// `vmov q0[2], q0[0], r0, r1` and its reverse, which ignore predication. The first register is the lower lane.
pub fn move_two_lanes(syntax: &Syntax) -> Option<Route<Arm>> {
    let inward = syntax.gpr(2).is_some();
    let (lanes, scalars) = if inward { (0, 2) } else { (2, 0) };
    let (name, index) = syntax.operand(lanes + 1)?.strip_suffix(']')?.split_once('[')?;
    let (register, lane) = (Fp::named(name)?, index.parse::<usize>().ok()?);
    let moves = [(lane, syntax.gpr(scalars)?), (lane + 2, syntax.gpr(scalars + 1)?)];
    Some(emulate(move |cpu| {
        let mut value = register.vector(cpu);
        for (lane, scalar) in moves {
            match inward {
                true => value.set(B32, lane, scalar.get(cpu).into()),
                false => scalar.set(cpu, value.get(B32, lane) as u32),
            }
        }
        register.set(cpu, value.low());
    }))
}
