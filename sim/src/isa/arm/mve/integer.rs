//! MVE's integer operations on each lane.

use super::active::BYTES;
use super::lanewise::Takes::{M, Ndm, Nm, Nmd};
use super::lanewise::{Source, Takes, complex_add, half_of, lanewise};
use crate::isa::arm::state::Arm;
use crate::isa::arm::syntax::{Syntax, Type};
use crate::lanes::integer::*;
use crate::lanes::permute::Shuffle;
use crate::lanes::resize::{Overflow, Sign, clamp, insert_half, widen_part};
use crate::lanes::{Vector, Width};
use crate::machine::guest::Route;

ops! {
    MAX_ABS = |a, b, _| a.max(b.s().unsigned_abs());
    MIN_ABS = |a, b, _| a.min(b.s().unsigned_abs());
    REVERSE_LOW_BITS = |a, b, _| a.reverse_bits().unbounded_shr(L::BITS.saturating_sub(b.to_le_bytes()[0].into()));
}

/// The operation for signed and sign-less types, and the one for unsigned types.
type BySign = [&'static Op; 2];

static SAME_WIDTH: &[(&str, Takes, BySign)] = &[
    ("vmov", M, [&MOVE; 2]),
    ("vdup", M, [&MOVE; 2]),
    ("vmvn", M, [&NOT; 2]),
    ("vabs", M, [&ABS; 2]),
    ("vneg", M, [&NEG; 2]),
    ("vqabs", M, [&SAT_ABS; 2]),
    ("vqneg", M, [&SAT_NEG; 2]),
    ("vcls", M, [&LEADING_SIGNS; 2]),
    ("vclz", M, [&LEADING_ZEROS; 2]),
    ("vand", Nm, [&AND; 2]),
    ("vbic", Nm, [&AND_NOT; 2]),
    ("vorr", Nm, [&OR; 2]),
    ("vorn", Nm, [&OR_NOT; 2]),
    ("veor", Nm, [&XOR; 2]),
    ("vadd", Nm, [&ADD; 2]),
    ("vsub", Nm, [&SUB; 2]),
    ("vmul", Nm, [&MUL; 2]),
    ("vbrsr", Nm, [&REVERSE_LOW_BITS; 2]),
    ("vmaxa", Nm, [&MAX_ABS; 2]),
    ("vmina", Nm, [&MIN_ABS; 2]),
    ("vmax", Nm, [&MAX_S, &MAX_U]),
    ("vmin", Nm, [&MIN_S, &MIN_U]),
    ("vabd", Nm, [&ABS_DIFF_S, &ABS_DIFF_U]),
    ("vqadd", Nm, [&SAT_ADD_S, &SAT_ADD_U]),
    ("vqsub", Nm, [&SAT_SUB_S, &SAT_SUB_U]),
    ("vhadd", Nm, [&HALVING_ADD_S, &HALVING_ADD_U]),
    ("vhsub", Nm, [&HALVING_SUB_S, &HALVING_SUB_U]),
    ("vrhadd", Nm, [&ROUNDING_HALVING_ADD_S, &ROUNDING_HALVING_ADD_U]),
    ("vmulh", Nm, [&MUL_HIGH_S, &MUL_HIGH_U]),
    ("vrmulh", Nm, [&ROUNDING_MUL_HIGH_S, &ROUNDING_MUL_HIGH_U]),
    ("vqdmulh", Nm, [&SAT_DOUBLING_MUL_HIGH; 2]),
    ("vqrdmulh", Nm, [&SAT_ROUNDING_DOUBLING_MUL_HIGH; 2]),
    ("vmla", Nmd, [&MUL_ADD; 2]),
    ("vmlas", Ndm, [&MUL_ADD; 2]),
    ("vqdmlah", Nmd, [&SAT_DOUBLING_MUL_ADD_HIGH; 2]),
    ("vqdmlash", Ndm, [&SAT_DOUBLING_MUL_ADD_HIGH; 2]),
    ("vqrdmlah", Nmd, [&SAT_ROUNDING_DOUBLING_MUL_ADD_HIGH; 2]),
    ("vqrdmlash", Ndm, [&SAT_ROUNDING_DOUBLING_MUL_ADD_HIGH; 2]),
    ("vsli", Nmd, [&SHIFT_LEFT_INSERT; 2]),
    ("vsri", Nmd, [&SHIFT_RIGHT_INSERT; 2]),
];

static SHIFT: BySign = [&SHIFT_S, &SHIFT_U];
static ROUNDING_SHIFT: BySign = [&ROUNDING_SHIFT_S, &ROUNDING_SHIFT_U];

/// Shifts by the signed low byte of each lane, or, where the name ends in `r`, right by a constant.
static SHIFTS: &[(&str, BySign)] = &[
    ("vshl", SHIFT),
    ("vshr", SHIFT),
    ("vrshl", ROUNDING_SHIFT),
    ("vrshr", ROUNDING_SHIFT),
    ("vqshl", [&SAT_SHIFT_S, &SAT_SHIFT_U]),
    ("vqshlu", [&SAT_SHIFT_S_TO_U; 2]),
    ("vqrshl", [&SAT_ROUNDING_SHIFT_S, &SAT_ROUNDING_SHIFT_U]),
];

/// On the bottom or top halves of wide lanes, once they are extended.
static WIDENING: &[(&str, Takes, &Op)] =
    &[("vmovl", M, &MOVE), ("vshll", Nm, &SHIFT_LEFT), ("vmull", Nm, &MUL), ("vqdmull", Nm, &SAT_DOUBLING_MUL)];

const WRAP: [Overflow; 2] = [Overflow::Wrap; 2];
const SATURATE: [Overflow; 2] = [Overflow::Signed, Overflow::Unsigned];
const TO_UNSIGNED: [Overflow; 2] = [Overflow::SignedToUnsigned; 2];

/// Shift right, then write the bottom or top halves of the destination's wide lanes.
static NARROWING: &[(&str, BySign, [Overflow; 2])] = &[
    ("vmovn", SHIFT, WRAP),
    ("vqmovn", SHIFT, SATURATE),
    ("vqmovun", SHIFT, TO_UNSIGNED),
    ("vshrn", SHIFT, WRAP),
    ("vqshrn", SHIFT, SATURATE),
    ("vqshrun", SHIFT, TO_UNSIGNED),
    ("vrshrn", ROUNDING_SHIFT, WRAP),
    ("vqrshrn", ROUNDING_SHIFT, SATURATE),
    ("vqrshrun", ROUNDING_SHIFT, TO_UNSIGNED),
];

static COMPLEX: [(&str, [&Op; 2]); 2] = [("vcadd", [&ADD, &SUB]), ("vhcadd", [&HALVING_ADD_S, &HALVING_SUB_S])];

/// Each may end in `x`: whether it rounds, and the sign of the second product.
const DUAL: [(&str, bool, i128); 4] =
    [("vqdmladh", false, 1), ("vqdmlsdh", false, -1), ("vqrdmladh", true, 1), ("vqrdmlsdh", true, -1)];

pub fn route(syntax: &Syntax) -> Option<Route<Arm>> {
    let (mnemonic, lane @ Type { width, .. }) = (syntax.mnemonic.as_str(), syntax.lane_type());
    let unsigned = usize::from(lane.kind == 'u');
    if lane.is_float() && mnemonic != "vmov" {
        return None;
    }
    if let Some(&(_, takes, ops)) = SAME_WIDTH.iter().find(|row| row.0 == mnemonic) {
        let kernel = ops[unsigned].at(width);
        return lanewise(syntax, takes.sources(syntax)?, move |a, b, c| kernel(a, b, c, BYTES));
    }
    if let Some((_, ops)) = SHIFTS.iter().find(|row| row.0 == mnemonic) {
        let (kernel, mut sources) = (ops[unsigned].at(width), Nm.sources(syntax)?);
        if mnemonic.ends_with('r') {
            sources[1] = right_by(syntax);
        }
        return lanewise(syntax, sources, move |a, b, c| {
            kernel(a, &widen_part(b, Width::B8, width, 0, Sign::Signed, BYTES), c, BYTES)
        });
    }
    if let Some((_, ops)) = COMPLEX.iter().find(|row| row.0 == mnemonic) {
        let kernels = ops.map(|op| op.at(width));
        return complex_add(syntax, move |n, m| kernels.map(|kernel| kernel(n, m, m, BYTES)));
    }
    if let Some(bits) = mnemonic.strip_prefix("vrev") {
        let shuffle = Shuffle::reverse(width, BYTES, bits.parse::<usize>().ok()? / 8);
        return lanewise(syntax, M.sources(syntax)?, move |a, b, _| shuffle.apply(a, b));
    }
    dual(syntax).or_else(|| widening(syntax)).or_else(|| narrowing(syntax))
}

fn right_by(syntax: &Syntax) -> Source {
    Source::splat(syntax.lane_type().width, (-syntax.immediate(2).unwrap_or(0)).cast_unsigned())
}

fn widening(syntax: &Syntax) -> Option<Route<Arm>> {
    let ((stem, top), lane) = (half_of(&syntax.mnemonic)?, syntax.lane_type());
    let &(_, takes, op) = WIDENING.iter().find(|row| row.0 == stem)?;
    let wide = lane.width.double()?;
    let kernel = if lane.kind == 'p' { &CARRYLESS_MUL } else { op }.at(wide);
    lanewise(syntax, takes.sources(syntax)?, move |a, b, c| {
        let [a, b] = [a, b].map(|half| widen_part(half, lane.width, wide, top.into(), lane.sign(), BYTES));
        kernel(&a, &b, c, BYTES)
    })
}

fn narrowing(syntax: &Syntax) -> Option<Route<Arm>> {
    let ((stem, top), Type { kind, width }) = (half_of(&syntax.mnemonic)?, syntax.lane_type());
    let (_, shifts, overflows) = NARROWING.iter().find(|row| row.0 == stem)?;
    let unsigned = usize::from(kind == 'u');
    let (shift, overflow, narrow) = (shifts[unsigned].at(width), overflows[unsigned], width.half()?);
    lanewise(syntax, [Source::at(syntax, 1)?, right_by(syntax), Source::at(syntax, 0)?], move |m, by, d| {
        insert_half(&clamp(&shift(m, by, d, BYTES), width, narrow, overflow, BYTES), width, top, d, BYTES)
    })
}

/// Two products for each pair of lanes, whose high half goes to the even lane, or crosswise to the odd one.
fn dual(syntax: &Syntax) -> Option<Route<Arm>> {
    let (odd, width) = (usize::from(syntax.mnemonic.ends_with('x')), syntax.lane_type().width);
    let &(_, round, sign) = DUAL.iter().find(|row| row.0 == syntax.mnemonic.trim_end_matches('x'))?;
    let (bits, limit) = (width.bits(), i128::from(width.sign_bit()));
    lanewise(syntax, Nmd.sources(syntax)?, move |n, m, d| {
        let product = |lane: usize| i128::from(n.get_signed(width, lane) * m.get_signed(width, lane ^ odd));
        Vector::from_fn(width, BYTES, |lane| match lane % 2 == odd {
            true => {
                let sum = 2 * (product(lane) + sign * product(lane ^ 1)) + i128::from(round) * limit;
                (sum >> bits).clamp(-limit, limit - 1) as u64
            }
            false => d.get(width, lane),
        })
    })
}
