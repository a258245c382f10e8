//! Arithmetic on polynomials over GF(2): GFNI, carry-less products and AES rounds.

use super::operation::Operation;
use super::row::Row;
use crate::isa::x86::form::Form;
use crate::lanes::Vector;
use crate::lanes::Width::{B8, B32, B64};
use std::array::from_fn;
use std::sync::LazyLock;

pub static ROWS: &[Row] = &[
    ("GF2P8MUL?", |f| f.each(2, |x, i| multiply(x.a.0[i], x.b.0[i]).into())),
    ("GF2P8AFFINEQ?", |f| affine(f, |byte| byte)),
    ("GF2P8AFFINEINVQ?", |f| affine(f, |byte| INVERSES[usize::from(byte)])),
    ("PCLMULQDQ", |f| {
        let (first, second) = (f.selector(1, 0), f.selector(1, 4));
        f.at(B64).each(2, move |x, i| {
            let (a, b) = (u128::from(x.a.get(B64, i & !1 | first)), x.b.get(B64, i & !1 | second));
            ((0..64).filter(|bit| b >> bit & 1 == 1).fold(0, |sum, bit| sum ^ a << bit) >> (i % 2 * 64)) as u64
        })
    }),
    ("AESENC", |f| round(f, &SUBSTITUTES, 5, [2, 3, 1, 1])),
    ("AESENCLAST", |f| round(f, &SUBSTITUTES, 5, UNMIXED)),
    ("AESDEC", |f| round(f, &ORIGINALS, 13, UNMIX)),
    ("AESDECLAST", |f| round(f, &ORIGINALS, 13, UNMIXED)),
    ("AESIMC", |f| f.at(B8).each(1, |x, i| mix(x.a, i, UNMIX).into())),
    ("AESKEYGENASSIST", |f| {
        let constant = f.immediate() as u32;
        f.each(1, move |x, i| {
            let word =
                u32::from_le_bytes((x.a.get(B32, i | 1) as u32).to_le_bytes().map(|b| SUBSTITUTES[usize::from(b)]));
            if i % 2 == 0 { word } else { word.rotate_right(8) ^ constant }.into()
        })
    }),
];

type Table = LazyLock<[u8; 256]>;

/// Zero stands for its own inverse.
static INVERSES: Table = LazyLock::new(|| from_fn(|a| (1..=255).find(|&b| multiply(a as u8, b) == 1).unwrap_or(0)));
/// The AES S-box, and its inverse.
static SUBSTITUTES: Table =
    LazyLock::new(|| INVERSES.map(|b| (0..5).fold(0x63, |sum, turn| sum ^ b.rotate_left(turn))));
static ORIGINALS: Table =
    LazyLock::new(|| from_fn(|b| (0..=255).find(|&a| usize::from(SUBSTITUTES[usize::from(a)]) == b).unwrap_or(0)));

const UNMIXED: [u8; 4] = [1, 0, 0, 0];
const UNMIX: [u8; 4] = [14, 11, 13, 9];

/// Modulo x^8 + x^4 + x^3 + x + 1.
fn multiply(a: u8, b: u8) -> u8 {
    (0..8).rev().fold(0, |sum: u8, bit| (sum << 1) ^ ((sum >> 7) * 0x1b) ^ ((b >> bit & 1) * a))
}

fn affine(f: &Form, prepare: impl Fn(u8) -> u8 + 'static) -> Operation {
    let constant = f.immediate() as u64;
    let operation = f.each(2, move |x, i| {
        let (byte, matrix) = (prepare(x.a.0[i]), &x.b.0[i & !7..][..8]);
        matrix.iter().fold(0, |bits, row| bits << 1 | u64::from((row & byte).count_ones() & 1)) ^ constant
    });
    operation.whole()
}

/// One byte of a mixed column.
fn mix(state: &Vector, i: usize, weights: [u8; 4]) -> u8 {
    (0..4).fold(0, |sum, j| sum ^ multiply(state.0[i & !3 | (i + j) & 3], weights[j]))
}

/// Shifting the rows takes byte `i` of a block from byte `i * stride`.
fn round(f: &Form, substitutes: &'static Table, stride: usize, weights: [u8; 4]) -> Operation {
    let bytes = f.bytes;
    f.op(2, move |x| {
        let state = Vector::from_fn(B8, bytes, |i| substitutes[usize::from(x.a.0[i & !15 | (i * stride) & 15])].into());
        Vector::from_fn(B8, bytes, |i| (mix(&state, i, weights) ^ x.b.0[i]).into())
    })
}
