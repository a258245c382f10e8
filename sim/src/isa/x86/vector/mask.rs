//! Mask registers, and tests that set the flags.

use super::operation::Operation;
use super::row::Row;
use crate::isa::x86::flag::{CARRY, ZERO, when};
use crate::isa::x86::form::Form;
use crate::lanes::Width::{B8, B64};
use crate::lanes::{Mask, Vector};

pub static ROWS: &[Row] = &[
    ("KAND?", |f| logic(f, 2, |a, b| a & b)),
    ("KANDN?", |f| logic(f, 2, |a, b| !a & b)),
    ("KOR?", |f| logic(f, 2, |a, b| a | b)),
    ("KXOR?", |f| logic(f, 2, |a, b| a ^ b)),
    ("KXNOR?", |f| logic(f, 2, |a, b| !(a ^ b))),
    ("KADD?", |f| logic(f, 2, u64::wrapping_add)),
    ("KNOT?", |f| logic(f, 1, |a, _| !a)),
    ("KSHIFTL?", |f| {
        let count = f.immediate() as u32;
        logic(f, 1, move |a, _| a.unbounded_shl(count))
    }),
    ("KSHIFTR?", |f| {
        let count = f.immediate() as u32;
        logic(f, 1, move |a, _| a.unbounded_shr(count))
    }),
    ("KUNPCK??", |f| {
        let half = f.width;
        f.number(2, move |x| x.a.get(half, 0) << half.bits() | x.b.get(half, 0))
    }),
    ("KORTEST?", |f| {
        let width = f.width;
        f.number(2, move |x| {
            let either = x.a.get(width, 0) | x.b.get(width, 0);
            when(either == 0, ZERO) | when(either == width.ones(), CARRY)
        })
    }),
    ("KTEST?", |f| test(f, f.width.ones(), 1)),
    ("PTEST", |f| test(f, u64::MAX, f.bytes / 8)),
    ("TEST%", |f| test(f, Vector::splat(f.width, f.width.sign_bit()).get(B64, 0), f.bytes / 8)),
    ("PMOVMSK? MOVMSK% PMOV?2M", |f| {
        let (width, bytes) = (f.width, f.bytes);
        f.number(1, move |x| x.a.sign_bits(width, bytes))
    }),
    ("PMOVM2?", |f| {
        let width = f.width;
        f.op(1, move |x| Vector::splat(B8, 0xff).merge(Mask::from_lanes(x.a.get(B64, 0), width), &Vector::ZERO))
    }),
];

fn logic(f: &Form, arity: usize, op: impl Fn(u64, u64) -> u64 + 'static) -> Operation {
    let width = f.width;
    f.number(arity, move |x| op(x.a.get(width, 0), x.b.get(width, 0)) & width.ones())
}

/// Tests the `tested` bits of so many 64-bit words.
fn test(f: &Form, tested: u64, words: usize) -> Operation {
    f.number(2, move |x| {
        let none = |flip: u64| (0..words).all(|i| (x.a.get(B64, i) ^ flip) & x.b.get(B64, i) & tested == 0);
        when(none(0), ZERO) | when(none(u64::MAX), CARRY)
    })
}
