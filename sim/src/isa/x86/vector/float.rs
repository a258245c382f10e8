//! Floating-point arithmetic and comparisons.

use super::operation::Operation;
use super::row::Row;
use crate::isa::x86::flag::{CARRY, PARITY, ZERO};
use crate::isa::x86::form::Form;
use crate::lanes::Width::{self, B16, B32};
use crate::lanes::float::{Op, Relations, Rules};
use crate::lanes::integer::ops;
use crate::lanes::{Vector, reduce};
use std::cmp::Ordering;

pub static ROWS: &[Row] = &[
    ("ADD%", |f| arithmetic(f, 2, Op::Add)),
    ("SUB%", |f| arithmetic(f, 2, Op::Sub)),
    ("MUL%", |f| arithmetic(f, 2, Op::Mul)),
    ("DIV%", |f| arithmetic(f, 2, Op::Div)),
    ("MIN%", |f| arithmetic(f, 2, Op::MinElseSecond)),
    ("MAX%", |f| arithmetic(f, 2, Op::MaxElseSecond)),
    ("SQRT%", |f| arithmetic(f, 1, Op::Sqrt)),
    ("HADD%", |f| horizontal(f, Op::Add)),
    ("HSUB%", |f| horizontal(f, Op::Sub)),
    ("ADDSUB%", |f| {
        let (negate, width, bytes) = (negation(f, EVEN), f.width, f.bytes);
        f.op(2, move |x| x.rules.map(Op::Add, width, [x.a, &negate(x.b), x.a], bytes))
    }),
    ("FMADD...%", |f| fused(f, NONE, NONE)),
    ("FMSUB...%", |f| fused(f, NONE, ALL)),
    ("FNMADD...%", |f| fused(f, ALL, NONE)),
    ("FNMSUB...%", |f| fused(f, ALL, ALL)),
    ("FMADDSUB...%", |f| fused(f, NONE, EVEN)),
    ("FMSUBADD...%", |f| fused(f, NONE, ODD)),
    ("FMULC% FCMULC%", |f| complex(f, 2)),
    ("FMADDC% FCMADDC%", |f| complex(f, 3)),
    ("DP%", dot_product),
    ("DPBF16PS", |f| {
        let rules = Rules { flush: true, ..Rules::X86 };
        f.lanewise(3, move |_, _, [sum, a, b]| {
            let sum = rules.apply(Op::MulAdd, B32, [a & 0xffff_0000, b & 0xffff_0000, sum]);
            rules.apply(Op::MulAdd, B32, [(a & 0xffff) << 16, (b & 0xffff) << 16, sum])
        })
    }),
    ("CMP%", |f| {
        // The predicates from 16 up differ only in the exceptions that they signal.
        const PREDICATES: [u8; 16] = [2, 1, 3, 8, 13, 14, 12, 7, 10, 9, 11, 0, 5, 6, 4, 15];
        let accepted = Relations(PREDICATES[f.selector(if f.is_legacy() { 3 } else { 4 }, 0)]);
        let (width, bytes) = (f.width, f.bytes);
        f.op(2, move |x| x.rules.compare_lanes(accepted, width, x.a, x.b, bytes))
    }),
    ("COMI% UCOMI%", |f| {
        let width = f.width;
        f.number(2, move |x| match x.rules.compare(width, x.a.get(width, 0), x.b.get(width, 0)) {
            Some(Ordering::Greater) => 0,
            Some(Ordering::Less) => CARRY,
            Some(Ordering::Equal) => ZERO,
            None => ZERO | PARITY | CARRY,
        })
    }),
];

// Whether even and odd lanes are negated.
const NONE: [bool; 2] = [false, false];
const ALL: [bool; 2] = [true, true];
const EVEN: [bool; 2] = [true, false];
const ODD: [bool; 2] = [false, true];

ops! {
    /// Flips the bits `b` unless the lane's magnitude is above `c`: a NaN operand keeps its sign.
    FLIP_NUMBERS = |a, b, c| if a & L::MAX >> 1 > c { a } else { a ^ b };
}

fn negation(f: &Form, negated: [bool; 2]) -> impl Fn(&Vector) -> Vector + use<> {
    let (width, bytes) = (f.width, f.bytes);
    let signs = Vector::from_fn(width, 64, |lane| if negated[lane % 2] { width.sign_bit() } else { 0 });
    let infinity = Vector::splat(width, width.infinity());
    move |a| FLIP_NUMBERS.at(width)(a, &signs, &infinity, bytes)
}

fn arithmetic(f: &Form, arity: usize, op: Op) -> Operation {
    let (width, bytes) = (f.width, f.bytes);
    f.op(arity, move |x| x.rules.map(op, width, [x.a, x.b, x.b], bytes))
}

fn horizontal(f: &Form, op: Op) -> Operation {
    let (width, bytes) = (f.width, f.bytes);
    f.pairwise(move |even, odd, rules| rules.map(op, width, [even, odd, odd], bytes))
}

/// The digits in the stem say which sources are the two factors and the addend.
fn fused(f: &Form, product: [bool; 2], addend: [bool; 2]) -> Operation {
    let digits = f.stem.trim_matches(|c: char| c.is_ascii_alphabetic()).as_bytes();
    let order: [usize; 3] = std::array::from_fn(|role| usize::from(digits[role] - b'1'));
    let (width, bytes, negate_product, negate_addend) = (f.width, f.bytes, negation(f, product), negation(f, addend));
    let operation = f.op(3, move |x| {
        let [a, b, c] = order.map(|source| [x.a, x.b, x.c][source]);
        let a = if product == NONE { a } else { &negate_product(a) };
        let c = if addend == NONE { c } else { &negate_addend(c) };
        x.rules.map(Op::MulAdd, width, [a, b, c], bytes)
    });
    operation.upper(f.scalar.then_some(2))
}

/// Products of pairs of half-precision lanes, rounded after each of two steps.
fn complex(f: &Form, arity: usize) -> Operation {
    let conjugate = f.stem.starts_with("FC");
    let pairs = Form { bytes: f.bytes.max(4), ..f.at(B32) };
    pairs.lanewise(arity, move |rules, _, lanes| {
        let parts = |lane: u64| [lane & 0xffff, lane >> 16];
        let (sum, a, b) = (parts(lanes[0]), parts(lanes[arity - 2]), parts(lanes[arity - 1]));
        let [real, imaginary] = [0, 1].map(|part| {
            let first = rules.apply(if arity == 3 { Op::MulAdd } else { Op::Mul }, B16, [a[part], b[0], sum[part]]);
            let negated = (part == 1) == conjugate && !B16.is_nan(a[1 - part]);
            rules.apply(Op::MulAdd, B16, [a[1 - part] ^ u64::from(negated) << 15, b[1], first])
        });
        imaginary << 16 | real
    })
}

fn dot_product(f: &Form) -> Operation {
    let (width, control): (Width, _) = (f.width, f.immediate());
    let span = width.lanes(16);
    f.each(2, move |x, i| {
        let products = Vector::from_fn(width, 16, |j| match control >> (4 + j) & 1 {
            0 => 0,
            _ => x.rules.apply(Op::Mul, width, [x.a, x.b, x.b].map(|v| v.get(width, i / span * span + j))),
        });
        let sum = reduce::tree(&products, width, 16, |a, b| x.rules.apply(Op::Add, width, [a, b, 0]));
        if control >> (i % span) & 1 == 1 { sum } else { 0 }
    })
}
