//! Estimates of reciprocals and of reciprocal square roots.
//!
//! Cores differ in their low bits. These are as far off as Intel's manual allows, so that code which takes one for an
//! exact result fails here as it can on hardware.

use super::operation::Operation;
use super::row::Row;
use crate::isa::x86::form::Form;
use crate::lanes::Width::{self, B16, B32, B64};
use crate::lanes::float::Rules;

pub static ROWS: &[Row] =
    &[("RCP% RCP14%", |f| operation(f, f64::recip)), ("RSQRT% RSQRT14%", |f| operation(f, |a| a.sqrt().recip()))];

#[derive(Clone, Copy)]
struct Estimate {
    exact: fn(f64) -> f64,
    /// The relative error stays below this.
    bound: f64,
    /// SSE's estimates know no denormals, and are not exact even for a power of two.
    is_coarse: bool,
}

fn operation(f: &Form, exact: fn(f64) -> f64) -> Operation {
    let estimate = Estimate::new(f.width, f.stem.contains("14"), exact);
    f.lanewise(1, move |_, width, [a, ..]| estimate.of(width, a))
}

impl Estimate {
    fn new(width: Width, has_14_bits: bool, exact: fn(f64) -> f64) -> Self {
        let bound = match width {
            B16 => 2_f64.powi(-11) + 2_f64.powi(-14),
            _ if has_14_bits => 2_f64.powi(-14),
            _ => 1.5 * 2_f64.powi(-12),
        };
        Self { exact, bound, is_coarse: width == B32 && !has_14_bits }
    }

    fn of(self, width: Width, a: u64) -> u64 {
        let rules = Rules { flush: self.is_coarse, ..Rules::X86 };
        if let Some(nan) = rules.propagate(width, &[a]) {
            return nan;
        }
        let exact = (self.exact)(width.value(rules.flushed(width, a)));
        if exact.is_nan() {
            return rules.default_nan(width);
        }
        let round = |value: f64| rules.convert(B64, width, value.to_bits());
        let is_power_of_two = exact.to_bits().trailing_zeros() >= 52;
        if !exact.is_normal() || is_power_of_two && !self.is_coarse {
            return round(exact);
        }
        // Half of all magnitudes err upwards, with no pattern that a sum could rely on.
        let is_over = width.magnitude(a).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 63 == 1;
        let furthest = round(exact * if is_over { 1.0 + self.bound } else { 1.0 - self.bound });
        let nearer = if is_over { furthest.wrapping_sub(1) } else { furthest + 1 };
        let is_allowed = |bits: &u64| (width.value(*bits) / exact - 1.0).abs() < self.bound;
        [furthest, nearer].into_iter().find(is_allowed).unwrap_or_else(|| round(exact))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn estimates_err_both_ways_by_nearly_their_bound() {
        for (width, has_14_bits, bits) in
            [(B32, false, 11.41), (B32, true, 14.0), (B64, true, 14.0), (B16, false, 10.83)]
        {
            let estimate = Estimate::new(width, has_14_bits, f64::recip);
            let errors = (3..1000).map(|number| {
                let a = Rules::X86.convert(B64, width, f64::from(number).to_bits());
                (width.value(estimate.of(width, a)) * f64::from(number) - 1.0) * 2_f64.powf(bits)
            });
            let (least, most) = errors.fold((0.0, 0.0), |(least, most), error| (error.min(least), error.max(most)));
            assert!((-1.001..-0.95).contains(&least) && (0.95..1.001).contains(&most), "{width:?}: {least}, {most}");
        }
    }

    #[test]
    fn only_the_finer_estimates_of_a_power_of_two_are_exact() {
        let of = |has_14_bits| Estimate::new(B32, has_14_bits, f64::recip).of(B32, 4_f32.to_bits().into()) as u32;
        assert_eq!(of(true), 0.25_f32.to_bits());
        assert_ne!(of(false), 0.25_f32.to_bits());
    }
}
