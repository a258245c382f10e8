//! Comparisons of vectors, which give predicates.

use super::action::Action;
use super::permute::matches_in_segment;
use super::predicate::{assign, assign_and_test};
use super::syntax::Asm;
use super::value::Value;
use crate::isa::aarch64::registers::Core;
use crate::lanes::float::Relations;
use crate::lanes::integer::*;
use crate::lanes::resize::Sign::{Signed, Unsigned};
use crate::lanes::{Mask, Width};

const LESS: u8 = Relations::LESS;
const EQUAL: u8 = Relations::EQUAL;
const GREATER: u8 = Relations::GREATER;
const UNORDERED: u8 = Relations::UNORDERED;

pub fn action(asm: &Asm) -> Option<Action> {
    let (guard, lanes) = (asm.guard?, asm.lanes(0)?);
    let [_, a, b] = &asm.values();
    let to_predicate = |flags: Value| {
        move |cpu: &Core| flags.get(cpu).to_mask().0 & Mask::leaders(lanes.width).0 & cpu.state.p[guard.number]
    };
    let integer = |op: &Op, sign| {
        let flags = match asm.width(2) {
            // Each lane is compared with the 64-bit lane that overlaps it.
            Some(Width::B64) if lanes.width != Width::B64 => {
                let wide = lanes.at(Width::B64);
                (0..lanes.width.lanes(8)).fold(Value::zero(), |flags, part| {
                    let outcome = wide.integer(op, &[&wide.part(a, lanes.width, part, sign), b]);
                    let place = wide.constant(lanes.width.ones() << (part as u32 * lanes.width.bits()));
                    wide.integer(&SELECT_BITS, &[&outcome, &flags, &place])
                })
            }
            _ => lanes.integer(op, &[a, b]),
        };
        assign_and_test(asm, to_predicate(flags))
    };
    let float = |accepted, operands: [&Value; 2]| {
        let flags = Value::of(&operands, move |cpu, [a, b, _]| {
            cpu.state.rules.compare_lanes(Relations(accepted), lanes.width, a, b, lanes.bytes)
        });
        assign(asm, to_predicate(flags))
    };
    let search = |op| assign_and_test(asm, to_predicate(lanes.integer(op, &[&matches_in_segment(lanes, [a, b])])));
    match asm.mnemonic {
        "cmpeq" => integer(&EQ, Signed),
        "cmpne" => integer(&NE, Signed),
        "cmpgt" => integer(&GT_S, Signed),
        "cmpge" => integer(&GE_S, Signed),
        "cmplt" => integer(&LT_S, Signed),
        "cmple" => integer(&LE_S, Signed),
        "cmphi" => integer(&GT_U, Unsigned),
        "cmphs" => integer(&GE_U, Unsigned),
        "cmplo" => integer(&LT_U, Unsigned),
        "cmpls" => integer(&LE_U, Unsigned),
        "match" => search(&NE),
        "nmatch" => search(&EQ),
        "fcmeq" => float(EQUAL, [a, b]),
        "fcmne" => float(LESS | GREATER | UNORDERED, [a, b]),
        "fcmgt" => float(GREATER, [a, b]),
        "fcmge" => float(GREATER | EQUAL, [a, b]),
        "fcmlt" => float(LESS, [a, b]),
        "fcmle" => float(LESS | EQUAL, [a, b]),
        "fcmuo" => float(UNORDERED, [a, b]),
        "facgt" => float(GREATER, [&lanes.magnitude(a), &lanes.magnitude(b)]),
        "facge" => float(GREATER | EQUAL, [&lanes.magnitude(a), &lanes.magnitude(b)]),
        _ => None,
    }
}
