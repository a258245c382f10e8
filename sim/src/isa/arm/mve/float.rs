//! MVE's floating-point operations on each lane.

use super::active::BYTES;
use super::lanewise::Takes::{M, Ndm, Nm, Nmd};
use super::lanewise::{Source, Takes, complex_add, even_lanes, half_of, lanewise};
use crate::isa::arm::convert::conversion;
use crate::isa::arm::state::Arm;
use crate::isa::arm::syntax::Syntax;
use crate::lanes::float::{Op, Rules};
use crate::lanes::permute::Shuffle;
use crate::lanes::resize::insert_half;
use crate::lanes::{Mask, Vector, Width};
use crate::machine::guest::Route;

/// MVE ignores the FPSCR's settings.
pub const RULES: Rules = Rules::ARM_STANDARD;

/// What happens to signs around an operation.
#[derive(Clone, Copy, PartialEq)]
enum Signs {
    Kept,
    NegateFirst,
    AbsoluteOperands,
    AbsoluteResult,
}

const ARITHMETIC: &[(&str, Takes, Option<Op>, Signs)] = &[
    ("vabs", M, None, Signs::AbsoluteResult),
    ("vneg", M, None, Signs::NegateFirst),
    ("vadd", Nm, Some(Op::Add), Signs::Kept),
    ("vsub", Nm, Some(Op::Sub), Signs::Kept),
    ("vabd", Nm, Some(Op::Sub), Signs::AbsoluteResult),
    ("vmul", Nm, Some(Op::Mul), Signs::Kept),
    ("vfma", Nmd, Some(Op::MulAdd), Signs::Kept),
    ("vfms", Nmd, Some(Op::MulAdd), Signs::NegateFirst),
    ("vfmas", Ndm, Some(Op::MulAdd), Signs::Kept),
    ("vmaxnm", Nm, Some(Op::MaxNumber), Signs::Kept),
    ("vminnm", Nm, Some(Op::MinNumber), Signs::Kept),
    ("vmaxnma", Nm, Some(Op::MaxNumber), Signs::AbsoluteOperands),
    ("vminnma", Nm, Some(Op::MinNumber), Signs::AbsoluteOperands),
];

pub fn route(syntax: &Syntax) -> Option<Route<Arm>> {
    let width = syntax.types.iter().find(|lane| lane.is_float())?.width;
    match syntax.mnemonic.as_str() {
        "vcadd" => complex_add(syntax, move |n, m| [Op::Add, Op::Sub].map(|op| RULES.map(op, width, [n, m, m], BYTES))),
        "vcmul" => complex_multiply(syntax, Op::Mul, width),
        "vcmla" => complex_multiply(syntax, Op::MulAdd, width),
        "vcvtb" | "vcvtt" => change_precision(syntax, width),
        _ => match conversion(syntax) {
            Some(convert) => lanewise(syntax, [Source::at(syntax, 1)?, Source::NONE, Source::NONE], move |m, _, _| {
                Vector::from_fn(width, BYTES, |lane| convert(RULES, m.get(width, lane)))
            }),
            None => arithmetic(syntax, width),
        },
    }
}

fn sign_bits(width: Width, lanes: Mask) -> u128 {
    Vector::splat(width, width.sign_bit()).merge(lanes, &Vector::ZERO).low()
}

fn arithmetic(syntax: &Syntax, width: Width) -> Option<Route<Arm>> {
    let &(_, takes, op, signs) = ARITHMETIC.iter().find(|row| row.0 == syntax.mnemonic)?;
    let [negated, cleared, dropped] = [Signs::NegateFirst, Signs::AbsoluteOperands, Signs::AbsoluteResult]
        .map(|change| if change == signs { sign_bits(width, Mask::first(BYTES)) } else { 0 });
    if let (Some(op), Signs::Kept) = (op, signs) {
        return lanewise(syntax, takes.sources(syntax)?, move |a, b, c| RULES.map(op, width, [a, b, c], BYTES));
    }
    lanewise(syntax, takes.sources(syntax)?, move |a, b, c| {
        let [a, b] = [a.low() ^ negated, b.low()].map(|bits| Vector::from_low(bits & !cleared));
        Vector::from_low(op.map_or(a, |op| RULES.map(op, width, [&a, &b, c], BYTES)).low() & !dropped)
    })
}

/// Multiplies the real or imaginary part of `n` by `m`, turned by a multiple of 90 degrees.
fn complex_multiply(syntax: &Syntax, op: Op, width: Width) -> Option<Route<Arm>> {
    let turns = syntax.immediate(3)? as usize / 90;
    let part = Shuffle::duplicate(width, BYTES, 2 * width.bytes(), turns % 2);
    let swap = Shuffle::new(width, BYTES, |lane| Some(lane ^ (turns % 2)));
    let real = even_lanes(width).0;
    let negated = sign_bits(width, Mask([0, real, u64::MAX, !real][turns]));
    lanewise(syntax, Nmd.sources(syntax)?, move |n, m, d| {
        RULES.map(op, width, [&part.apply(n, n), &Vector::from_low(swap.apply(m, m).low() ^ negated), d], BYTES)
    })
}

/// Between single precision and the bottom or top half of each 32-bit lane.
fn change_precision(syntax: &Syntax, to: Width) -> Option<Route<Arm>> {
    let (_, top) = half_of(&syntax.mnemonic)?;
    lanewise(syntax, Nm.sources(syntax)?, move |d, m, _| match to {
        Width::B32 => Vector::from_fn(to, BYTES, |lane| {
            RULES.convert(Width::B16, to, m.get(Width::B16, 2 * lane + usize::from(top)))
        }),
        _ => {
            let halves =
                Vector::from_fn(Width::B32, BYTES, |lane| RULES.convert(Width::B32, to, m.get(Width::B32, lane)));
            insert_half(&halves, Width::B32, top, d, BYTES)
        }
    })
}
