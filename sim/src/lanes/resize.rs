//! Moves values between lanes of different widths.

use super::vector::with_lane_type;
use super::{Vector, Width, integer};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Signed,
    Unsigned,
}

/// What happens to a value that does not fit its new lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overflow {
    Wrap,
    Signed,
    Unsigned,
    SignedToUnsigned,
}

/// Converts as many lanes as fit, of the wider type, in each of the blocks that make up `bytes`.
macro_rules! convert {
    ($a:expr, $from:ty, $to:ty, $bytes:expr, $lane:expr) => {{
        const COUNT: usize =
            16 / if size_of::<$from>() > size_of::<$to>() { size_of::<$from>() } else { size_of::<$to>() };
        let mut result = Vector::ZERO;
        // Blocks of a fixed size become host SIMD.
        for block in 0..$bytes.div_ceil(16).min(4) {
            result.lanes_mut::<[$to; COUNT]>()[block] = $a.lanes::<[$from; COUNT]>()[block].map($lane);
        }
        result
    }};
}

/// Extends the lowest lanes until they fill `bytes`, which are whole blocks of 16.
pub fn widen(a: &Vector, from: Width, to: Width, sign: Sign, bytes: usize) -> Vector {
    with_lane_type!(from, From => with_lane_type!(to, To => match sign {
        Sign::Signed => convert!(a, From, To, bytes, |lane| lane.cast_signed() as _),
        Sign::Unsigned => convert!(a, From, To, bytes, |lane| lane as _),
    }))
}

/// Extends one part of each wide lane in place: 0 for the bottom, 1 for the top of two.
#[inline]
pub fn widen_part(a: &Vector, from: Width, to: Width, part: usize, sign: Sign, bytes: usize) -> Vector {
    let (up, down) = (to.bits() - from.bits() * (part as u32 + 1), to.bits() - from.bits());
    with_lane_type!(to, Lane => match sign {
        Sign::Signed => integer::map::<Lane>(a, a, a, bytes, |a, _, _| ((a << up).cast_signed() >> down) as _),
        Sign::Unsigned => integer::map::<Lane>(a, a, a, bytes, |a, _, _| (a << up) >> down),
    })
}

/// Clamps each lane to the range of a narrower one, in place.
pub fn clamp(a: &Vector, from: Width, to: Width, overflow: Overflow, bytes: usize) -> Vector {
    let (low, high) = match overflow {
        Overflow::Wrap => return *a,
        Overflow::Unsigned => return integer::MIN_U.at(from)(a, &Vector::splat(from, to.ones()), a, bytes),
        Overflow::Signed => (to.sign_bit().wrapping_neg(), to.ones() >> 1),
        Overflow::SignedToUnsigned => (0, to.ones()),
    };
    let raised = integer::MAX_S.at(from)(a, &Vector::splat(from, low), a, bytes);
    integer::MIN_S.at(from)(&raised, &Vector::splat(from, high), a, bytes)
}

/// Packs the lanes in `bytes` of `a` into narrower lanes at the bottom of the result.
pub fn narrow(a: &Vector, from: Width, to: Width, overflow: Overflow, bytes: usize) -> Vector {
    let clamped = clamp(a, from, to, overflow, bytes);
    with_lane_type!(from, From => with_lane_type!(to, To => convert!(clamped, From, To, bytes, |lane| lane as _)))
}

/// Puts the bottom half of each wide lane of `a` in the bottom or top half of that lane of `into`.
pub fn insert_half(a: &Vector, wide: Width, top: bool, into: &Vector, bytes: usize) -> Vector {
    let half = wide.bits() / 2;
    match top {
        true => integer::SHIFT_LEFT_INSERT.at(wide)(a, &Vector::splat(wide, half.into()), into, bytes),
        false => integer::SELECT_BITS.at(wide)(a, into, &Vector::splat(wide, wide.ones() >> half), bytes),
    }
}
