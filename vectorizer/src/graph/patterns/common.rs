//! The rules that every target starts from.

use super::rules::Rewrite;
use super::{Rule, algebra, regroup, rule};

const fn code(family: &'static str, name: &'static str, rewrite: regroup::Code) -> Rule {
    Rule { family, name, rewrite: Rewrite::Code(rewrite) }
}

#[rustfmt::skip]
pub const COMMON_RULES: &[Rule] = &[
    // Work in the narrowest lanes that hold the values.
    rule("narrow", "narrow-min", "(umin a:u b:u)", "(zext (umin a b))"),
    rule("narrow", "narrow-min", "(smin a:s b:s)", "(sext (smin a b))"),
    rule("narrow", "narrow-max", "(umax a:u b:u)", "(zext (umax a b))"),
    rule("narrow", "narrow-max", "(smax a:s b:s)", "(sext (smax a b))"),
    rule("narrow", "narrow-abs", "(abs a:s)", "(zext (abs a))"),
    rule("narrow", "narrow-shift", "(lshr a:u k:shift)", "(zext (lshr a k))"),
    rule("narrow", "narrow-shift", "(ashr a:s k:shift)", "(sext (ashr a k))"),
    rule("narrow", "narrow-compare", "(ult a:u b:u)", "(ult a b)"),
    rule("narrow", "narrow-compare", "(slt a:s b:s)", "(slt a b)"),
    rule("narrow", "narrow-compare", "(ule a:u b:u)", "(ule a b)"),
    rule("narrow", "narrow-compare", "(sle a:s b:s)", "(sle a b)"),
    rule("narrow", "narrow-compare", "(eq a:u b:u)", "(eq a b)"),
    rule("narrow", "narrow-compare", "(ne a:u b:u)", "(ne a b)"),
    rule("narrow", "narrow-max-reduction", "(umax-all a:u)", "(zext (umax-all a))"),
    rule("narrow", "narrow-max-reduction", "(smax-all a:u)", "(zext (umax-all a))"),
    rule("narrow", "narrow-max-reduction", "(smax-all a:s)", "(sext (smax-all a))"),
    rule("narrow", "narrow-min-reduction", "(umin-all a:u)", "(zext (umin-all a))"),
    rule("narrow", "narrow-min-reduction", "(smin-all a:u)", "(zext (umin-all a))"),
    rule("narrow", "narrow-min-reduction", "(smin-all a:s)", "(sext (smin-all a))"),

    rule("mulh", "multiply-high", "(trunc:N (shr (mul a:s b:s) N))", "(smulh a b)"),
    rule("mulh", "multiply-high", "(trunc:N (shr (mul a:u b:u) N))", "(umulh a b)"),
    rule("mulh", "rounding-multiply-high", "(trunc:N (shr (add (mul a:s b:s) half) N))", "(srmulh a b)"),
    rule("mulh", "doubling-multiply-high", "(trunc:N (smin (ashr (mul a:s b:s) N-1) smax))", "(sqdmulh a b)"),
    rule("mulh", "rounding-doubling-multiply-high", "(trunc:N (smin (ashr (add (mul a:s b:s) quarter) N-1) smax))", "(sqrdmulh a b)"),
    code("mulh", "scaled-multiply-high", algebra::scaled_multiply_high),
    code("mulh", "blend-by-multiply-high", algebra::blend_by_multiply_high),

    rule("avg", "rounding-halving-add", "(trunc:N (shr (add (add a:u 1) b:u) 1))", "(urhadd a b)"),
    rule("avg", "rounding-halving-add", "(trunc:N (shr (add (add a:u b:u) 1) 1))", "(urhadd a b)"),
    rule("avg", "rounding-halving-add", "(trunc:N (shr (add (add a:s 1) b:s) 1))", "(srhadd a b)"),
    rule("avg", "rounding-halving-add", "(trunc:N (shr (add (add a:s b:s) 1) 1))", "(srhadd a b)"),
    rule("avg", "halving-add", "(trunc:N (shr (add a:u b:u) 1))", "(uhadd a b)"),
    rule("avg", "halving-add", "(trunc:N (shr (add a:s b:s) 1))", "(shadd a b)"),

    rule("abd", "absolute-difference", "(abs (sub a:u b:u))", "(zext (uabd a b))"),
    rule("abd", "absolute-difference", "(abs (sub a:s b:s))", "(zext (sabd a b))"),
    rule("abd", "absolute-difference", "(sub (umax a b) (umin a b))", "(uabd a b)"),
    rule("abd", "absolute-difference", "(select (ult b a) (sub a b) (sub b a))", "(uabd a b)"),
    rule("abd", "absolute-difference", "(select (slt b a) (sub a b) (sub b a))", "(sabd a b)"),

    rule("sat", "saturating-narrow", "(trunc:N (smin:2N (smax x smin) smax))", "(sqxtn x)"),
    rule("sat", "saturating-narrow", "(trunc:N (smin:2N (smax x 0) umax))", "(sqxtun x)"),
    rule("sat", "saturating-narrow", "(trunc:N (umin:2N x umax))", "(uqxtn x)"),
    rule("sat", "saturating-narrow", "(trunc:N (smin:4N (smax x smin) smax))", "(sqxtn (sqxtn x))"),
    rule("sat", "saturating-narrow", "(trunc:N (smin:4N (smax x 0) umax))", "(sqxtun (sqxtn x))"),
    rule("sat", "clamped-narrow", "(trunc:N (smin:2N (smax x l:u) k:u))", "(umin (umax (sqxtun x) l) k)"),
    code("sat", "rounding-narrow", algebra::rounding_narrow),
    rule("sat", "saturating-add", "(trunc:N (umin (add a:u b:u) umax))", "(uadd.sat a b)"),
    rule("sat", "saturating-add", "(trunc:N (smax (sub a:u b:u) 0))", "(usub.sat a b)"),

    code("satsum", "saturating-sum", algebra::saturating_sum),
    code("satsum", "rounding-shift", algebra::rounding_shift),
    code("round", "rounding-by-multiply", algebra::rounding_by_multiply),
    code("blend", "blend", algebra::blend),

    // A conversion to an integer hides the sign of a zero, and gives poison for a NaN.
    rule("minmax", "saturating-conversion", "(fptoui:N (lesser (greater x 0) umax))", "(fptoui.sat x)"),
    rule("minmax", "saturating-conversion", "(fptoui:N (select (olt x 0) 0 (lesser umax x)))", "(fptoui.sat x)"),
    rule("minmax", "saturating-conversion", "(fptosi:N (select (olt x smin) smin (lesser smax x)))", "(fptosi.sat x)"),
    rule("minmax", "saturating-conversion", "(fptosi:N (select (olt smax x) smax (greater smin x)))", "(fptosi.sat x)"),
    rule("minmax", "saturating-conversion", "(select (olt x 0) 0 (select (olt umax x) -1 (fptoui:N x)))", "(fptoui.sat x)"),
    rule("minmax", "saturating-conversion", "(select (olt x smin) smin (select (olt smax x) smax (fptosi:N x)))", "(fptosi.sat x)"),
    rule("minmax", "saturating-conversion", "(select (olt smax x) smax (select (olt x smin) smin (fptosi:N x)))", "(fptosi.sat x)"),
    rule("minmax", "converted-min-max", "(toint (lesser (greater x:quiet c:const) d:const))", "(same (minnum (maxnum x c) d))"),
    rule("minmax", "converted-min-max", "(toint (greater (lesser x:quiet d:const) c:const))", "(same (maxnum (minnum x d) c))"),
    rule("minmax", "converted-min-max", "(toint (lesser d:const (greater c:const x)))", "(same (minnum (maxnum x c) d))"),
    rule("minmax", "converted-min-max", "(toint (greater c:const (lesser d:const x)))", "(same (maxnum (minnum x d) c))"),
    rule("minmax", "converted-min-max", "(toint (lesser x:quiet c:const))", "(same (minnum x c))"),
    rule("minmax", "converted-min-max", "(toint (greater x:quiet c:const))", "(same (maxnum x c))"),
    rule("minmax", "converted-abs", "(toint (select (olt x 0) (fneg x) x))", "(same (fabs x))"),

    // Partial reductions: each lane of the accumulator takes several iterations.
    rule("dot", "negated-sum", "(sum (sub 0 x))", "(sub 0 (sum x))"),
    rule("dot", "sum-of-differences", "(sum (zext (uabd a:n b:n)))", "(usad a b)"),
    rule("dot", "dot-product", "(sum (mul a:s b:s))", "(sdot a b)"),
    rule("dot", "dot-product", "(sum (mul a:u b:u))", "(udot a b)"),
    rule("dot", "dot-product", "(sum (mul a:u b:s))", "(usdot a b)"),
    rule("dot", "dot-product", "(sum (sext (mul:2N+ a:s b:s)))", "(sdot a b)"),
    rule("dot", "dot-product", "(sum (zext (mul:2N+ a:u b:u)))", "(udot a b)"),
    rule("dot", "widening-sum", "(sum a:u)", "(udot a 1)"),
    rule("dot", "widening-sum", "(sum a:s)", "(sdot a 1)"),
    rule("dot", "widening-sum", "(sum a:u)", "(usum a)"),
    rule("dot", "widening-sum", "(sum a:s)", "(ssum a)"),

    rule("inloop", "reduce-in-loop", "(sum x)", "(add-all-in-loop x)"),
    rule("inloop", "reduce-in-loop", "(smax-all x)", "(smax-all-in-loop x)"),
    rule("inloop", "reduce-in-loop", "(smin-all x)", "(smin-all-in-loop x)"),
    rule("inloop", "reduce-in-loop", "(umax-all x)", "(umax-all-in-loop x)"),
    rule("inloop", "reduce-in-loop", "(umin-all x)", "(umin-all-in-loop x)"),
    rule("shuffles", "reduce-by-shuffles", "(sum x)", "(add-all-by-shuffles x)"),
    rule("shuffles", "reduce-by-shuffles", "(fadd-all x)", "(fadd-all-by-shuffles x)"),
    rule("shuffles", "reduce-by-shuffles", "(xor-all x)", "(xor-all-by-shuffles x)"),
    code("ordered", "keep-order", regroup::keep_order),

    code("gather", "strided-gather", regroup::gather),
    code("table", "strided-table", regroup::table),
    code("mask", "strided-mask", regroup::mask),
    code("deinterleave", "deinterleave", regroup::deinterleave),

    // Top and bottom instructions stand for extends and truncates.
    code("halves", "lane-interleave", regroup::halves),
    rule("halves", "widening-multiply", "(mul:2N a:hs b:hs)", "(smull a b)"),
    rule("halves", "widening-multiply", "(mul:2N a:hu b:hu)", "(umull a b)"),
    rule("halves", "saturating-merge", "(collect:N (smin (smax x smin) smax))", "(sqxtn2 x)"),
    rule("halves", "saturating-merge", "(collect:N (smin (smax x 0) umax))", "(sqxtun2 x)"),
];
