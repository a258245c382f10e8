//! Integer arithmetic, logic, shifts and comparisons.

use super::operation::Operation;
use super::row::Row;
use crate::isa::x86::form::Form;
use crate::lanes::Vector;
use crate::lanes::Width::{self, B8, B16, B32, B64};
use crate::lanes::integer::*;
use crate::lanes::reduce::dot;
use crate::lanes::resize::Sign::{Signed, Unsigned};
use crate::lanes::resize::{Sign, widen_part};

ops! {
    NOT_AND = |a, b, _| !a & b;
    APPLY_SIGN = |a, b, _| a.wrapping_mul(b.s().signum() as L);
    ANY_COMMON = |a, b, _| L::flag(a & b != 0);
    NONE_COMMON = |a, b, _| L::flag(a & b == 0);
    NEVER = |_, _, _| 0;
    ALWAYS = |_, _, _| L::MAX;
    FUNNEL_LEFT = |a, b, c| a << (c % L::BITS as L) | b >> 1 >> (!c % L::BITS as L);
    FUNNEL_RIGHT = |a, b, c| a >> (c % L::BITS as L) | b << 1 << (!c % L::BITS as L);
}

pub static ROWS: &[Row] = &[
    ("PAND PAND? AND%", |f| f.binary(&AND)),
    ("PANDN PANDN? ANDN%", |f| f.binary(&NOT_AND)),
    ("POR POR? OR%", |f| f.binary(&OR)),
    ("PXOR PXOR? XOR%", |f| f.binary(&XOR)),
    ("PTERNLOG?", ternary_logic),
    ("PADD?", |f| f.binary(&ADD)),
    ("PADDS?", |f| f.binary(&SAT_ADD_S)),
    ("PADDUS?", |f| f.binary(&SAT_ADD_U)),
    ("PSUB?", |f| f.binary(&SUB)),
    ("PSUBS?", |f| f.binary(&SAT_SUB_S)),
    ("PSUBUS?", |f| f.binary(&SAT_SUB_U)),
    ("PAVG?", |f| f.binary(&ROUNDING_HALVING_ADD_U)),
    ("PMINS?", |f| f.binary(&MIN_S)),
    ("PMINU?", |f| f.binary(&MIN_U)),
    ("PMAXS?", |f| f.binary(&MAX_S)),
    ("PMAXU?", |f| f.binary(&MAX_U)),
    ("PABS?", |f| f.unary(&ABS)),
    ("PSIGN?", |f| f.binary(&APPLY_SIGN)),
    ("PHADD?", |f| horizontal(f, &ADD)),
    ("PHADDS?", |f| horizontal(f, &SAT_ADD_S)),
    ("PHSUB?", |f| horizontal(f, &SUB)),
    ("PHSUBS?", |f| horizontal(f, &SAT_SUB_S)),
    ("PHMINPOSUW", |f| {
        f.op(1, |x| {
            Vector::from_low(
                (0..8).map(|i| x.a.get(B16, i) << 16 | i as u64).min().map_or(0, |m| (m as u32).rotate_left(16).into()),
            )
        })
    }),
    // Products.
    ("PMULL?", |f| f.binary(&MUL)),
    ("PMULH?", |f| f.binary(&MUL_HIGH_S)),
    ("PMULHU?", |f| f.binary(&MUL_HIGH_U)),
    ("PMULHRS?", |f| f.binary(&ROUNDING_DOUBLING_MUL_HIGH)),
    ("PMULD?", |f| even_products(f, Signed)),
    ("PMULUD?", |f| even_products(f, Unsigned)),
    ("PMADDW?", |f| {
        let bytes = f.bytes;
        f.op(2, move |x| dot([(x.a, Signed), (x.b, Signed)], Vector::ZERO, B16, B32, bytes)).whole()
    }),
    ("PMADDUBS?", |f| {
        let bytes = f.bytes;
        let operation = f.op(2, move |x| {
            let [even, odd] = [0, 1].map(|part| product([(x.a, Unsigned), (x.b, Signed)], B8, B16, part, bytes));
            SAT_ADD_S.at(B16)(&even, &odd, &odd, bytes)
        });
        operation.whole()
    }),
    ("PDPBUSD", |f| accumulate_dot(f, B8, Unsigned)),
    ("PDPWSSD", |f| accumulate_dot(f, B16, Signed)),
    ("PDPBUSDS", |f| {
        let bytes = f.bytes;
        f.op(3, move |x| {
            SAT_ADD_S.at(B32)(&dot([(x.b, Unsigned), (x.c, Signed)], Vector::ZERO, B8, B32, bytes), x.a, x.a, bytes)
        })
    }),
    ("PDPWSSDS", |f| {
        f.each(3, |x, i| {
            let products = (2 * i..2 * i + 2).map(|j| x.b.get_signed(B16, j) * x.c.get_signed(B16, j));
            u32::saturate_signed(products.sum::<i64>() + x.a.get_signed(B32, i)).into()
        })
    }),
    ("PMADD52LU?", |f| multiply_add_52(f, 0)),
    ("PMADD52HU?", |f| multiply_add_52(f, 52)),
    // Sums of absolute differences.
    ("PSADBW", |f| f.at(B64).each(2, |x, i| differences(&x.a.0[8 * i..][..8], &x.b.0[8 * i..])).whole()),
    ("MPSADBW", |f| {
        let control = f.immediate();
        f.at(B16).each(2, move |x, i| {
            let (block, control) = (i / 8 * 16, control >> (i / 8 % 2 * 3));
            differences(&x.a.0[block + (control & 4) + i % 8..][..4], &x.b.0[block + control % 4 * 4..])
        })
    }),
    ("DBPSADBW", |f| {
        let (shuffle, bytes) = (f.at(B32).permutation(|i| Some(i / 4 * 4 + f.selector(2, i))), f.bytes);
        let operation = f.at(B16).op(2, move |x| {
            let b = shuffle.apply(x.b, x.b);
            Vector::from_fn(B16, bytes, |i| differences(&x.a.0[i / 2 * 4..][..4], &b.0[i / 4 * 8 + i % 4..]))
        });
        operation.whole()
    }),
    // Shifts.
    ("PSLL?", |f| shift(f, &SHIFT_LEFT)),
    ("PSRL?", |f| shift(f, &SHIFT_RIGHT_U)),
    ("PSRA?", |f| shift(f, &SHIFT_RIGHT_S)),
    ("PROL?", |f| shift(f, &ROTATE_LEFT)),
    ("PROR?", |f| shift(f, &ROTATE_RIGHT)),
    ("PSLLV?", |f| f.binary(&SHIFT_LEFT)),
    ("PSRLV?", |f| f.binary(&SHIFT_RIGHT_U)),
    ("PSRAV?", |f| f.binary(&SHIFT_RIGHT_S)),
    ("PROLV?", |f| f.binary(&ROTATE_LEFT)),
    ("PRORV?", |f| f.binary(&ROTATE_RIGHT)),
    ("PSHLD? PSHLDV?", |f| funnel(f, &FUNNEL_LEFT)),
    ("PSHRD? PSHRDV?", |f| funnel(f, &FUNNEL_RIGHT)),
    // Bits.
    ("POPCNT?", |f| f.unary(&COUNT_ONES)),
    ("PLZCNT?", |f| f.unary(&LEADING_ZEROS)),
    ("PCONFLICT?", |f| {
        let width = f.width;
        f.each(1, move |x, i| (0..i).map(|j| u64::from(x.a.get(width, j) == x.a.get(width, i)) << j).sum()).whole()
    }),
    ("PMULTISHIFTQ?", |f| f.each(2, |x, i| x.b.get(B64, i / 8).rotate_right(x.a.0[i].into())).whole()),
    ("PSHUFBITQM?", |f| f.each(2, |x, i| x.a.get(B64, i / 8).rotate_right(x.b.0[i].into()) << 7)),
    // Comparisons.
    ("PCMPEQ?", |f| f.binary(&EQ)),
    ("PCMPGT?", |f| f.binary(&GT_S)),
    ("PCMP?", |f| f.binary([&EQ, &LT_S, &LE_S, &NEVER, &NE, &GE_S, &GT_S, &ALWAYS][f.selector(3, 0)])),
    ("PCMPU?", |f| f.binary([&EQ, &LT_U, &LE_U, &NEVER, &NE, &GE_U, &GT_U, &ALWAYS][f.selector(3, 0)])),
    ("PTESTM?", |f| f.binary(&ANY_COMMON)),
    ("PTESTNM?", |f| f.binary(&NONE_COMMON)),
];

fn ternary_logic(f: &Form) -> Operation {
    let table: [u64; 8] = std::array::from_fn(|row| (f.selector(1, row) as u64).wrapping_neg());
    let (bytes, choose) = (f.bytes, |by: u64, clear: u64, set: u64| by & set | !by & clear);
    f.op(3, move |x| {
        map::<u64>(x.a, x.b, x.c, bytes, |a, b, c| {
            let [p, q, r, s] = [0, 2, 4, 6].map(|row| choose(c, table[row], table[row + 1]));
            choose(a, choose(b, p, q), choose(b, r, s))
        })
    })
}

fn horizontal(f: &Form, op: &Op) -> Operation {
    let (kernel, bytes) = (op.at(f.width), f.bytes);
    f.pairwise(move |even, odd, _| kernel(even, odd, odd, bytes))
}

/// The products of one narrow part of each wide lane.
fn product(operands: [(&Vector, Sign); 2], from: Width, to: Width, part: usize, bytes: usize) -> Vector {
    let [a, b] = operands.map(|(vector, sign)| widen_part(vector, from, to, part, sign, bytes));
    MUL.at(to)(&a, &b, &b, bytes)
}

fn even_products(f: &Form, sign: Sign) -> Operation {
    let bytes = f.bytes;
    f.op(2, move |x| product([(x.a, sign), (x.b, sign)], B32, B64, 0, bytes))
}

fn accumulate_dot(f: &Form, from: Width, first: Sign) -> Operation {
    let bytes = f.bytes;
    f.op(3, move |x| dot([(x.b, first), (x.c, Signed)], *x.a, from, B32, bytes))
}

fn multiply_add_52(f: &Form, shift: u32) -> Operation {
    const LOW: u64 = (1 << 52) - 1;
    f.lanewise(3, move |_, _, [a, b, c]| {
        a.wrapping_add(((u128::from(b & LOW) * u128::from(c & LOW)) >> shift) as u64 & LOW)
    })
}

fn differences(a: &[u8], b: &[u8]) -> u64 {
    a.iter().zip(b).map(|(a, b)| u64::from(a.abs_diff(*b))).sum()
}

/// Every lane by the immediate, or by the low 64 bits of the last source.
fn shift(f: &Form, op: &Op) -> Operation {
    let (kernel, width, bytes) = (op.at(f.width), f.width, f.bytes);
    if f.immediates.is_empty() {
        let operation = f.op(2, move |x| kernel(x.a, &Vector::splat(width, x.b.get(B64, 0).min(64)), x.a, bytes));
        return operation.loads(B64, 16).whole();
    }
    let count = Vector::splat(width, f.immediate() as u64);
    f.op(1, move |x| kernel(x.a, &count, x.a, bytes))
}

fn funnel(f: &Form, op: &Op) -> Operation {
    let (kernel, bytes, count) = (op.at(f.width), f.bytes, Vector::splat(f.width, f.immediate() as u64));
    match f.immediates.is_empty() {
        true => f.op(3, move |x| kernel(x.a, x.b, x.c, bytes)),
        false => f.op(2, move |x| kernel(x.a, x.b, &count, bytes)),
    }
}
