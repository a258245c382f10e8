//! Changes of lane width and of type.

use super::operation::Operation;
use super::row::Row;
use crate::isa::x86::form::{Form, ROUNDINGS};
use crate::lanes::Vector;
use crate::lanes::Width::{self, B16, B32, B64};
use crate::lanes::float::Rules;
use crate::lanes::resize::Sign::{self, Signed, Unsigned};
use crate::lanes::resize::{self, Overflow};
use rustc_apfloat::Round;

pub static ROWS: &[Row] = &[
    ("PMOVSX??", |f| widen(f, Signed)),
    ("PMOVZX??", |f| widen(f, Unsigned)),
    ("PMOV??", |f| narrow(f, Overflow::Wrap)),
    ("PMOVS??", |f| narrow(f, Overflow::Signed)),
    ("PMOVUS??", |f| narrow(f, Overflow::Unsigned)),
    ("PACKSS??", |f| pack(f, Overflow::Signed)),
    ("PACKUS??", |f| pack(f, Overflow::SignedToUnsigned)),
    ("CVT%2% CVT%2%X", |f| {
        let (from, to, round) = (f.width, f.last_width, f.immediate_rounding());
        convert(f, from, to, move |rules, bits| {
            Rules { round: round.unwrap_or(rules.round), ..rules }.convert(from, to, bits)
        })
    }),
    ("CVT%2W CVTT%2W", |f| to_integer(f, B16, Signed)),
    ("CVT%2UW CVTT%2UW", |f| to_integer(f, B16, Unsigned)),
    ("CVT%2DQ CVTT%2DQ CVT%2SI CVTT%2SI", |f| to_integer(f, B32, Signed)),
    ("CVT%2UDQ CVTT%2UDQ CVT%2USI CVTT%2USI", |f| to_integer(f, B32, Unsigned)),
    ("CVT%2QQ CVTT%2QQ CVT%2SI64 CVTT%2SI64", |f| to_integer(f, B64, Signed)),
    ("CVT%2UQQ CVTT%2UQQ CVT%2USI64 CVTT%2USI64", |f| to_integer(f, B64, Unsigned)),
    ("CVTW2%", |f| to_float(f, B16, Signed)),
    ("CVTUW2%", |f| to_float(f, B16, Unsigned)),
    ("CVTDQ2% CVTSI2%", |f| to_float(f, B32, Signed)),
    ("CVTUDQ2% CVTUSI2%", |f| to_float(f, B32, Unsigned)),
    ("CVTQQ2% CVTSI642%", |f| to_float(f, B64, Signed)),
    ("CVTUQQ2% CVTUSI642%", |f| to_float(f, B64, Unsigned)),
    ("CVTNEPS2BF16", |f| convert(f, B32, B16, |_, bits| to_bfloat(bits))),
    ("CVTNE2PS2BF16", |f| {
        let lanes = f.lanes();
        f.at(B16)
            .each(2, move |x, i| to_bfloat(if i < lanes { x.b.get(B32, i) } else { x.a.get(B32, i - lanes) }))
            .whole()
    }),
];

impl Form<'_> {
    /// The rounding that an immediate asks for, unless it defers to MXCSR.
    pub fn immediate_rounding(&self) -> Option<Round> {
        self.immediates.first().and_then(|control| ROUNDINGS.get(control & 7)).copied()
    }
}

/// The wider of the two sides fills the vector.
fn resized(f: &Form, from: Width, to: Width, operation: impl FnOnce(usize) -> Operation) -> Operation {
    let lanes = if f.scalar { 1 } else { from.max(to).lanes(f.bytes) };
    operation(lanes * to.bytes()).gives(to, lanes * to.bytes()).loads(from, lanes * from.bytes())
}

fn widen(f: &Form, sign: Sign) -> Operation {
    let (from, to) = (f.width, f.last_width);
    resized(f, from, to, |bytes| f.op(1, move |x| resize::widen(x.a, from, to, sign, bytes)))
}

fn narrow(f: &Form, overflow: Overflow) -> Operation {
    let (from, to, bytes) = (f.width, f.last_width, f.bytes);
    resized(f, from, to, |_| f.op(1, move |x| resize::narrow(x.a, from, to, overflow, bytes)))
}

/// Each 128 bits of the result take 64 from the first source and 64 from the second.
fn pack(f: &Form, overflow: Overflow) -> Operation {
    let (from, to, bytes) = (f.width, f.last_width, f.bytes);
    let operation = f.at(to).op(2, move |x| {
        let halves = [x.a, x.b].map(|source| resize::narrow(source, from, to, overflow, bytes));
        Vector::from_fn(B64, bytes, |i| halves[i % 2].get(B64, i / 2))
    });
    operation.whole()
}

fn convert(f: &Form, from: Width, to: Width, lane: impl Fn(Rules, u64) -> u64 + 'static) -> Operation {
    resized(f, from, to, |bytes| f.op(1, move |x| Vector::from_fn(to, bytes, |i| lane(x.rules, x.a.get(from, i)))))
}

fn to_integer(f: &Form, to: Width, sign: Sign) -> Operation {
    let (from, truncates) = (f.width, f.stem.starts_with("CVTT"));
    convert(f, from, to, move |rules, bits| {
        Rules { round: if truncates { Round::TowardZero } else { rules.round }, ..rules }
            .to_integer(from, to, sign, 0, bits)
    })
}

fn to_float(f: &Form, from: Width, sign: Sign) -> Operation {
    let to = f.width;
    convert(f, from, to, move |rules, bits| rules.to_float(from, sign, 0, to, bits))
}

/// Always to nearest, and denormals count as zero.
fn to_bfloat(bits: u64) -> u64 {
    let flushed = Rules { flush: true, ..Rules::X86 }.flushed(B32, bits);
    half::bf16::from_f32(f32::from_bits(flushed as u32)).to_bits().into()
}
