//! Rounding, and instructions that take a floating-point number apart.

use super::row::Row;
use crate::lanes::Width::{self, B64};
use crate::lanes::float::{Op, Rules};
use rustc_apfloat::Round;

pub static ROWS: &[Row] = &[
    ("ROUND%", |f| {
        let (round, width, bytes) = (f.immediate_rounding(), f.width, f.bytes);
        f.op(1, move |x| directed(x.rules, round).map(Op::RoundToInteger, width, [x.a; 3], bytes))
    }),
    ("RNDSCALE%", |f| {
        let (round, kept) = (f.immediate_rounding(), f.selector(4, 1));
        f.lanewise(1, move |rules, width, [a, ..]| round_to(directed(rules, round), width, kept, a))
    }),
    ("REDUCE%", |f| {
        let (round, kept) = (f.immediate_rounding(), f.selector(4, 1));
        f.lanewise(1, move |rules, width, [a, ..]| match directed(rules, round) {
            _ if width.value(a).is_infinite() => 0,
            rules => rules.apply(Op::Sub, width, [a, round_to(rules, width, kept, a), 0]),
        })
    }),
    ("SCALEF%", |f| f.lanewise(2, scale)),
    ("GETEXP%", |f| {
        f.lanewise(1, |rules, width, [a, ..]| {
            rules.propagate(width, &[a]).unwrap_or_else(|| match width.value(a).abs() {
                0.0 => from_f64(width, f64::NEG_INFINITY),
                f64::INFINITY => width.infinity(),
                value => from_f64(width, split(value).1.into()),
            })
        })
    }),
    ("GETMANT%", |f| {
        let control = f.immediate();
        f.lanewise(1, move |rules, width, [a, ..]| mantissa(rules, width, control, a))
    }),
    ("RANGE%", |f| {
        let control = f.immediate();
        f.lanewise(2, move |_, width, [a, b, _]| range(width, control, a, b))
    }),
    ("FIXUPIMM%", |f| f.lanewise(3, fix_up)),
    ("FPCLASS%", |f| {
        let accepted = f.immediate();
        f.lanewise(1, move |_, width, [a, ..]| u64::from(classes(width, a) & accepted != 0).wrapping_neg())
    }),
];

fn directed(rules: Rules, round: Option<Round>) -> Rules {
    Rules { round: round.unwrap_or(rules.round), ..rules }
}

fn from_f64(width: Width, value: f64) -> u64 {
    Rules::X86.convert(B64, width, value.to_bits())
}

/// Rounds to `kept` bits after the binary point.
fn round_to(rules: Rules, width: Width, kept: usize, a: u64) -> u64 {
    let (value, scale) = (width.value(a), f64::from(1 << kept));
    match rules.propagate(width, &[a]) {
        Some(nan) => nan,
        None if value.abs() >= 2_f64.powi(52) => a,
        None => from_f64(width, rules.whole(value * scale) / scale),
    }
}

fn scale(rules: Rules, width: Width, [a, b, _]: [u64; 3]) -> u64 {
    let (value, power) = (width.value(a), width.value(b).floor());
    if power.is_infinite() && !width.is_signalling(a) {
        let factor = if power > 0.0 { width.infinity() } else { 0 };
        return if value.is_nan() { factor } else { rules.apply(Op::Mul, width, [a, factor, 0]) };
    }
    rules.propagate(width, &[a, b]).unwrap_or_else(|| rules.scale(width, a, power as i64))
}

/// A positive, finite number as a mantissa in [1, 2) and an exponent.
fn split(value: f64) -> (f64, i32) {
    let lift = if value.is_normal() { 0 } else { 64 };
    let bits = (value * 2_f64.powi(lift)).to_bits();
    (f64::from_bits(bits & ((1 << 52) - 1) | 1_f64.to_bits()), (bits >> 52) as i32 - 1023 - lift)
}

fn mantissa(rules: Rules, width: Width, control: usize, a: u64) -> u64 {
    let (value, sign) = (width.value(a), if control & 4 == 0 { a & width.sign_bit() } else { 0 });
    if value.is_nan() || value < 0.0 && control & 8 != 0 {
        return rules.propagate(width, &[a]).unwrap_or(rules.default_nan(width));
    }
    if value == 0.0 || value.is_infinite() {
        return sign | from_f64(width, 1.0);
    }
    let (mantissa, exponent) = split(value.abs());
    let halved = [false, exponent & 1 == 1, true, mantissa >= 1.5][control & 3];
    sign | from_f64(width, if halved { mantissa / 2.0 } else { mantissa })
}

fn range(width: Width, control: usize, a: u64, b: u64) -> u64 {
    if let Some(signalling) = [a, b].into_iter().find(|&bits| width.is_signalling(bits)) {
        return signalling | width.quiet_bit();
    }
    let by_value = width.value(a).total_cmp(&width.value(b));
    let order = if control & 2 == 0 { by_value } else { width.magnitude(a).cmp(&width.magnitude(b)).then(by_value) };
    let first = width.is_nan(b) || !width.is_nan(a) && order.is_lt() == (control & 1 == 0);
    let chosen = if first { a } else { b };
    width.magnitude(chosen) | [a, chosen, 0, u64::MAX][control >> 2 & 3] & width.sign_bit()
}

fn fix_up(rules: Rules, width: Width, [old, a, table]: [u64; 3]) -> u64 {
    let class = match width.value(a) {
        value if value.is_nan() => width.is_signalling(a).into(),
        0.0 => 2,
        1.0 => 3,
        f64::NEG_INFINITY => 4,
        f64::INFINITY => 5,
        value => 6 + u32::from(value > 0.0),
    };
    let (infinity, sign) = (width.infinity(), width.sign_bit());
    match (table >> (4 * class) & 15) as usize {
        0 => old,
        1 => a,
        2 => a | infinity | width.quiet_bit(),
        3 => rules.default_nan(width),
        4 => sign | infinity,
        5 => infinity,
        6 => a & sign | infinity,
        14 => infinity - 1,
        15 => sign | (infinity - 1),
        constant => from_f64(width, [-0.0, 0.0, -1.0, 1.0, 0.5, 90.0, std::f64::consts::FRAC_PI_2][constant - 7]),
    }
}

/// The bits of `vfpclass`'s immediate that a number matches.
fn classes(width: Width, a: u64) -> usize {
    let negative = usize::from(a & width.sign_bit() != 0);
    match width.magnitude(a) {
        _ if width.is_signalling(a) => 0x80,
        _ if width.is_nan(a) => 1,
        0 => 2 << negative,
        magnitude if magnitude == width.infinity() => 8 << negative,
        magnitude => usize::from(magnitude & width.infinity() == 0) << 5 | negative << 6,
    }
}
