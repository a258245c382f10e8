//! MVE's reductions into general-purpose registers.

use super::active::{BYTES, predicated};
use super::float::RULES;
use super::lanewise::Source;
use crate::isa::arm::registers::{Gpr, Pair};
use crate::isa::arm::state::Arm;
use crate::isa::arm::syntax::{Syntax, Type};
use crate::lanes::float::Op;
use crate::lanes::reduce::values;
use crate::lanes::resize::Sign;
use crate::lanes::{Vector, Width};
use crate::machine::guest::Route;

/// What a lane adds to the sum, from its two values and whether it is odd.
type Term = fn(i64, i64, bool) -> i128;

const PRODUCT: Term = |n, m, _| i128::from(n) * i128::from(m);
const ALTERNATING: Term = |n, m, odd| if odd { -PRODUCT(n, m, odd) } else { PRODUCT(n, m, odd) };

/// A name may go on with `a`, to add to the old sum, and with `x`, to swap the first vector's neighbouring lanes.
const SUMS: &[(&[&str], Term)] = &[
    (&["vaddv", "vaddlv"], |n, _, _| n.into()),
    (&["vabav"], |n, m, _| n.abs_diff(m).into()),
    (&["vmlav", "vmladav", "vmlalv", "vmlaldav"], PRODUCT),
    (&["vmlsdav", "vmlsldav"], ALTERNATING),
    (&["vrmlalvh", "vrmlaldavh"], |n, m, odd| (PRODUCT(n, m, odd) + 0x80) >> 8),
    (&["vrmlsldavh"], |n, m, odd| (ALTERNATING(n, m, odd) + 0x80) >> 8),
];

/// Whether each seeks the greatest value, and whether it takes the lanes' absolute values.
const EXTREMES: &[([&str; 2], bool, bool)] = &[
    (["vmaxv", "vmaxnmv"], true, false),
    (["vminv", "vminnmv"], false, false),
    (["vmaxav", "vmaxnmav"], true, true),
    (["vminav", "vminnmav"], false, true),
];

pub fn route(syntax: &Syntax) -> Option<Route<Arm>> {
    match EXTREMES.iter().find(|row| row.0.contains(&syntax.mnemonic.as_str())) {
        Some(&(_, greatest, absolute)) => extreme(syntax, greatest, absolute),
        None => sum(syntax),
    }
}

fn sum(syntax: &Syntax) -> Option<Route<Arm>> {
    let unswapped = syntax.mnemonic.trim_end_matches('x');
    let stem = unswapped.trim_end_matches('a');
    let &(_, term) = SUMS.iter().find(|row| row.0.contains(&stem))?;
    let (swap, accumulates) = (usize::from(unswapped != syntax.mnemonic), stem != unswapped || stem == "vabav");
    let first = if syntax.gpr(1).is_some() { 2 } else { 1 };
    let total = Pair(syntax.gpr(0)?, syntax.gpr(1).unwrap_or(Gpr::ZERO));
    let (n, m) = (Source::at(syntax, first)?, Source::at(syntax, first + 1).unwrap_or(Source::NONE));
    let Type { kind, width } = syntax.lane_type();
    let get = move |vector: &Vector, lane| match kind {
        's' => vector.get_signed(width, lane),
        _ => vector.get(width, lane).cast_signed(),
    };
    Some(predicated(move |cpu, active| {
        let (n, m) = (n.read(cpu), m.read(cpu));
        let lanes = (0..width.lanes(BYTES)).filter(|&lane| active.mask.has(width, lane));
        let sum: i128 = lanes.map(|lane| term(get(&n, lane ^ swap), get(&m, lane), lane % 2 == 1)).sum();
        total.set(cpu, (sum as u64).wrapping_add(if accumulates { total.get(cpu) } else { 0 }));
    }))
}

fn extreme(syntax: &Syntax, greatest: bool, absolute: bool) -> Option<Route<Arm>> {
    let (result, source, lane @ Type { width, .. }) = (syntax.gpr(0)?, syntax.fp(1)?, syntax.lane_type());
    Some(predicated(move |cpu, active| {
        let (start, source) = (u64::from(result.get(cpu)) & width.ones(), source.vector(cpu));
        let lanes = values(&source, active.mask, width, lane.sign(), BYTES);
        let best = if lane.is_float() {
            let op = if greatest { Op::MaxNumber } else { Op::MinNumber };
            let lanes = lanes.map(|bits| if absolute { width.magnitude(bits as u64) } else { bits as u64 });
            lanes.fold(start, |best, bits| RULES.apply(op, width, [quiet(width, best), quiet(width, bits), 0])).into()
        } else {
            let start =
                if lane.sign() == Sign::Signed && !absolute { width.sign_extend(start).into() } else { start.into() };
            let lanes = lanes.map(|value| if absolute { value.abs() } else { value });
            lanes.fold(start, if greatest { i128::max } else { i128::min })
        };
        result.set(cpu, best as u32);
    }))
}

fn quiet(width: Width, bits: u64) -> u64 {
    if width.is_nan(bits) { bits | width.quiet_bit() } else { bits }
}
