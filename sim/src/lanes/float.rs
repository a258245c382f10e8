//! Floating-point arithmetic on 16-, 32- and 64-bit lanes, bit for bit under each architecture's rules.
//!
//! The host computes the ordinary cases. Directed rounding and half precision go through `rustc_apfloat`.

use super::{Mask, Vector, Width};
use rustc_apfloat::{Float, Round, ieee};
use std::cmp::Ordering;
use wide::{f32x4, f64x2};

/// Which NaN an operation gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nans {
    /// The first NaN operand; a new NaN is negative.
    X86,
    /// The first signalling NaN operand, else the first quiet one.
    Arm,
    /// Always the default NaN.
    ArmDefault,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rules {
    pub nans: Nans,
    /// Arm's flush to zero, of denormal operands and results. Half precision is exempt.
    pub flush: bool,
    pub round: Round,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Add,
    Sub,
    Mul,
    Div,
    Sqrt,
    /// `a * b + c`, rounded once.
    MulAdd,
    /// NaN if either is.
    Min,
    Max,
    /// The other operand if one is a quiet NaN.
    MinNumber,
    MaxNumber,
    /// x86's: `b` unless `a` is strictly less.
    MinElseSecond,
    MaxElseSecond,
    /// To a whole number, in the rules' direction.
    RoundToInteger,
}

/// Runs `$body` with `$format` as the `rustc_apfloat` type of a width.
macro_rules! with_format {
    ($width:expr, $format:ident => $body:expr) => {
        match $width {
            Width::B64 => with_format!(@ Double, $format, $body),
            Width::B32 => with_format!(@ Single, $format, $body),
            _ => with_format!(@ Half, $format, $body),
        }
    };
    (@ $type:ident, $format:ident, $body:expr) => {{
        type $format = ieee::$type;
        $body
    }};
}
pub(super) use with_format;

/// A width as an IEEE format.
impl Width {
    pub const fn fraction_bits(self) -> u32 {
        match self {
            Self::B64 => 52,
            Self::B32 => 23,
            _ => 10,
        }
    }

    pub const fn magnitude(self, bits: u64) -> u64 {
        bits & (self.ones() >> 1)
    }

    pub const fn infinity(self) -> u64 {
        self.magnitude(u64::MAX << self.fraction_bits())
    }

    pub const fn quiet_bit(self) -> u64 {
        1 << (self.fraction_bits() - 1)
    }

    pub const fn is_nan(self, bits: u64) -> bool {
        self.magnitude(bits) > self.infinity()
    }

    pub const fn is_signalling(self, bits: u64) -> bool {
        self.is_nan(bits) && bits & self.quiet_bit() == 0
    }

    /// The number that the bits stand for.
    #[inline]
    pub fn value(self, bits: u64) -> f64 {
        match self {
            Self::B64 => f64::from_bits(bits),
            Self::B32 => f32::from_bits(bits as u32).into(),
            _ => half::f16::from_bits(bits as u16).into(),
        }
    }

    /// The bits of the nearest number, with ties to even.
    #[inline]
    pub fn nearest(self, value: f64) -> u64 {
        const DROPPED: u64 = (1 << 29) - 1;
        match (self, value.to_bits()) {
            (Self::B64, bits) => bits,
            (Self::B32, _) => (value as f32).to_bits().into(),
            // `half` rounds by way of single precision, which is exact only if that step rounds to odd.
            (_, bits) => {
                let odd = f64::from_bits((bits | ((bits & DROPPED) + DROPPED)) & !DROPPED);
                half::f16::from_f32(odd as f32).to_bits().into()
            }
        }
    }
}

impl Rules {
    pub const X86: Self = Self { nans: Nans::X86, flush: false, round: Round::NearestTiesToEven };
    /// AArch64, and scalar Arm, with the control register as a program finds it.
    pub const ARM: Self = Self { nans: Nans::Arm, ..Self::X86 };
    /// The fixed "standard" setting of MVE and of 32-bit NEON.
    pub const ARM_STANDARD: Self = Self { nans: Nans::ArmDefault, flush: true, ..Self::X86 };

    pub fn default_nan(self, width: Width) -> u64 {
        width.infinity() | width.quiet_bit() | if self.nans == Nans::X86 { width.sign_bit() } else { 0 }
    }

    /// The NaN that an operation on these operands gives, if any of them is one.
    pub fn propagate(self, width: Width, operands: &[u64]) -> Option<u64> {
        let first = operands.iter().find(|&&bits| width.is_nan(bits))?;
        let chosen = match self.nans {
            Nans::X86 => first,
            Nans::Arm => operands.iter().find(|&&bits| width.is_signalling(bits)).unwrap_or(first),
            Nans::ArmDefault => return Some(self.default_nan(width)),
        };
        Some(chosen | width.quiet_bit())
    }

    #[inline]
    pub fn flushed(self, width: Width, bits: u64) -> u64 {
        if self.flush && width != Width::B16 && bits & width.infinity() == 0 { bits & width.sign_bit() } else { bits }
    }

    /// `None` if they are unordered.
    #[inline]
    pub fn compare(self, width: Width, a: u64, b: u64) -> Option<Ordering> {
        width.value(self.flushed(width, a)).partial_cmp(&width.value(self.flushed(width, b)))
    }

    /// All ones in the lanes whose comparison is among `accepted`.
    pub fn compare_lanes(self, accepted: Relations, width: Width, a: &Vector, b: &Vector, bytes: usize) -> Vector {
        Vector::from_fn(width, bytes, |lane| {
            u64::from(accepted.holds(self.compare(width, a.get(width, lane), b.get(width, lane)))).wrapping_neg()
        })
    }

    /// Applies `op` to every lane. It ignores the operands that it does not need.
    #[inline]
    pub fn map(self, op: Op, width: Width, operands: [&Vector; 3], bytes: usize) -> Vector {
        let mut result = Vector::ZERO;
        if !crate::host::tuned(
            #[inline(always)]
            || self.on_host(op, width, operands, bytes, &mut result),
        ) {
            return Vector::from_fn(width, bytes, |lane| self.apply(op, width, operands.map(|v| v.get(width, lane))));
        }
        if bytes < 16 { result.truncated(bytes) } else { result }
    }

    /// Applies `op` to one lane.
    #[inline]
    pub fn apply(self, op: Op, width: Width, operands: [u64; 3]) -> u64 {
        self.through_double(op, width, operands).unwrap_or_else(|| self.in_software(op, width, operands))
    }

    /// The host's answer for one lane. A double is so much wider than the other formats that rounding twice is exact.
    #[inline]
    fn through_double(self, op: Op, width: Width, operands: [u64; 3]) -> Option<u64> {
        let value = |index: usize| width.value(operands[index]);
        let result = match op {
            _ if self.flush && width != Width::B16 || self.round != Round::NearestTiesToEven => return None,
            Op::Add => value(0) + value(1),
            Op::Sub => value(0) - value(1),
            Op::Mul => value(0) * value(1),
            Op::Div => value(0) / value(1),
            Op::MulAdd if width == Width::B16 => value(0) * value(1) + value(2),
            _ => return None,
        };
        (!result.is_nan()).then(|| width.nearest(result))
    }

    fn in_software(self, op: Op, width: Width, operands: [u64; 3]) -> u64 {
        let operands @ [a, b, c] = operands.map(|bits| self.flushed(width, bits));
        let is_quiet = |bits| width.is_nan(bits) && !width.is_signalling(bits);
        let nan = match op {
            Op::MinElseSecond => return if self.compare(width, a, b) == Some(Ordering::Less) { a } else { b },
            Op::MaxElseSecond => return if self.compare(width, a, b) == Some(Ordering::Greater) { a } else { b },
            Op::MinNumber | Op::MaxNumber if is_quiet(a) && !width.is_nan(b) => return b,
            Op::MinNumber | Op::MaxNumber if is_quiet(b) && !width.is_nan(a) => return a,
            Op::Sqrt | Op::RoundToInteger => self.propagate(width, &[a]),
            Op::MulAdd if self.nans == Nans::X86 => self.propagate(width, &operands),
            Op::MulAdd => {
                let factors = [width.magnitude(a), width.magnitude(b)];
                match is_quiet(c) && factors.contains(&0) && factors.contains(&width.infinity()) {
                    true => Some(self.default_nan(width)),
                    false => self.propagate(width, &[c, a, b]),
                }
            }
            _ => self.propagate(width, &[a, b]),
        };
        nan.unwrap_or_else(|| self.finish(width, |round| compute(op, width, operands, round)))
    }

    /// Rounds and flushes a result, and gives a new NaN this architecture's form.
    pub(super) fn finish(self, width: Width, rounded: impl Fn(Round) -> u64) -> u64 {
        let result = rounded(self.round);
        if width.is_nan(result) {
            return self.default_nan(width);
        }
        // Arm flushes what is denormal before rounding, even if it would round up to the smallest normal.
        if self.flush && width != Width::B16 && width.magnitude(result) == 1 << width.fraction_bits() {
            return self.flushed(width, rounded(Round::TowardZero));
        }
        self.flushed(width, result)
    }

    /// Writes the host's answer, and says whether every architecture would give the same.
    #[inline(always)]
    fn on_host(self, op: Op, width: Width, operands: [&Vector; 3], bytes: usize, result: &mut Vector) -> bool {
        macro_rules! on {
            ($float:ty, $bits:ty, $block:ty, $lanes:literal) => {{
                macro_rules! each {
                    ($lane:expr) => {{
                        let lane: fn($float, $float, $float) -> $float = $lane;
                        let mut special = <$block>::ZERO;
                        for block in 0..bytes.div_ceil(16).min(4) {
                            let [a, b, c] = operands.map(|vector| vector.lanes::<[$float; $lanes]>()[block]);
                            let value = <$block>::from(std::array::from_fn::<_, $lanes, _>(|i| lane(a[i], b[i], c[i])));
                            result.lanes_mut()[block] = value;
                            special |= value.is_nan();
                            if self.flush {
                                for lanes in [a.into(), b.into(), c.into(), value] {
                                    let least = <$block>::splat(<$float>::MIN_POSITIVE);
                                    special |= lanes.abs().simd_le(least) & lanes.simd_ne(<$block>::ZERO);
                                }
                            }
                        }
                        u64::from(special.to_bitmask()) & Mask::first(width.lanes(bytes)).0 == 0
                    }};
                }
                // Of two equal numbers, only zeros can differ. A NaN sends the whole vector to software.
                #[inline(always)]
                fn bound<const LEAST: bool>(a: $float, b: $float, _: $float) -> $float {
                    let [one, other] = [if (a < b) == LEAST { a } else { b }, if (b < a) == LEAST { b } else { a }];
                    let [one, other] = [one, other].map(<$float>::to_bits);
                    let unordered = <$bits>::from(a.is_nan() | b.is_nan()).wrapping_neg();
                    <$float>::from_bits(if LEAST { one | other } else { one & other } | unordered)
                }
                match op {
                    Op::Min | Op::MinNumber => each!(bound::<true>),
                    Op::Max | Op::MaxNumber => each!(bound::<false>),
                    Op::Add => each!(|a, b, _| a + b),
                    Op::Sub => each!(|a, b, _| a - b),
                    Op::Mul => each!(|a, b, _| a * b),
                    Op::Div => each!(|a, b, _| a / b),
                    Op::Sqrt => each!(|a, _, _| a.sqrt()),
                    Op::MulAdd => each!(|a, b, c| a.mul_add(b, c)),
                    Op::MinElseSecond => each!(|a, b, _| if a < b { a } else { b }),
                    Op::MaxElseSecond => each!(|a, b, _| if a > b { a } else { b }),
                    Op::RoundToInteger => false,
                }
            }};
        }
        match (width, self.round) {
            (Width::B32, Round::NearestTiesToEven) => on!(f32, u32, f32x4, 4),
            (Width::B64, Round::NearestTiesToEven) => on!(f64, u64, f64x2, 2),
            _ => false,
        }
    }
}

/// A set of outcomes of a comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relations(pub u8);

impl Relations {
    pub const LESS: u8 = 1;
    pub const EQUAL: u8 = 2;
    pub const GREATER: u8 = 4;
    pub const UNORDERED: u8 = 8;

    #[inline]
    pub fn holds(self, order: Option<Ordering>) -> bool {
        self.0 & order.map_or(Self::UNORDERED, |order| 1 << (order as i8 + 1)) != 0
    }
}

/// The IEEE result for operands that are not NaNs.
fn compute(op: Op, width: Width, operands: [u64; 3], round: Round) -> u64 {
    let [first, second, _] = operands;
    // In this order -0 lies below +0.
    let first_is_less = width.value(first).total_cmp(&width.value(second)).is_lt();
    with_format!(width, Format => {
        let [a, b, c] = operands.map(|bits| Format::from_bits(bits.into()));
        let result = match op {
            Op::Add => a.add_r(b, round),
            Op::Sub => a.sub_r(b, round),
            Op::Mul => a.mul_r(b, round),
            Op::Div => a.div_r(b, round),
            Op::MulAdd => a.mul_add_r(b, c, round),
            Op::RoundToInteger => {
                let whole = Rules { round, ..Rules::ARM }.whole(width.value(first));
                return Rules::ARM.convert(Width::B64, width, whole.to_bits());
            }
            Op::Sqrt => return square_root(width, first, round),
            Op::Min | Op::MinNumber | Op::MinElseSecond => return if first_is_less { first } else { second },
            Op::Max | Op::MaxNumber | Op::MaxElseSecond => return if first_is_less { second } else { first },
        };
        result.value.to_bits() as u64
    })
}

fn square_root(width: Width, bits: u64, round: Round) -> u64 {
    let square = width.value(bits);
    let nearest = Rules::ARM.convert(Width::B64, width, square.sqrt().to_bits());
    // Scaling keeps the residual of a tiny square from underflowing.
    let scale = if square < 1e-200 { 2_f64.powi(300) } else { 1.0 };
    let root = width.value(nearest) * scale;
    let excess = root.mul_add(root, -(square * scale * scale));
    match round {
        Round::TowardPositive if excess < 0.0 => nearest + 1,
        Round::TowardNegative | Round::TowardZero if excess > 0.0 => nearest - 1,
        _ => nearest,
    }
}
