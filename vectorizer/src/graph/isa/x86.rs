//! SSE, AVX2 and AVX-512.

use super::{Architecture, Denormals, Fault, InstructionSet, MaskWord, Splits, TailMask};
use crate::graph::patterns::{Dialect, Form::*, instruction, rule};

pub const ARCHITECTURE: Architecture = Architecture {
    is_named: |name| name == "x86_64",
    sets: &[&AVX512, &AVX2, &SSE],
    wider_registers: &[("+avx512f", 512), ("+avx", 256)],
    vector_constraint: 'v',
    core_suffix: |_, _| "",
};

const SSE: InstructionSet = InstructionSet {
    needs: "",
    scalable: false,
    register_bits: 128,
    dialect: &X86_DIALECT,
    opcodes: ["PADDDrr", "PSRADri", "PMULLWrr", "PSHUFBrr", "MULPSrr", "DIVPSrr", "MOVUPSrm", "MOVUPSmr", "PHADDDrr"],
    tail_mask: TailMask::Compare,
    masks_accesses: true,
    splits: Splits::GroupsAndTails,
    absent_pages_are_slow: true,
    table_lookup: None,
    compresses: |_| None,
    byte_shuffle: Some(("x86.ssse3.pshuf.b.128", "+ssse3")),
    splice: None,
    histograms: None,
    mask_word: MaskWord::BitForEachLane,
    first_faulting: None,
    page_bytes: 4096,
    permutes_bytes: None,
    converts_long_integers: false,
    picks_at_once: true,
    multiplies_halfwords_only: true,
    accumulates_products: false,
    folds_for_free: false,
    denormals: Denormals::Kept,
    faults: &[Fault::ShortQuotients],
};

const AVX2: InstructionSet = InstructionSet { needs: "+avx2", register_bits: 256, ..SSE };

const AVX512: InstructionSet = InstructionSet {
    needs: "+avx512bw,+avx512vl,+avx512dq,+bmi2",
    register_bits: 512,
    tail_mask: TailMask::LowBits("x86.bmi.bzhi."),
    compresses: |bits| Some(if bits < 32 { "+avx512vbmi2" } else { "" }),
    permutes_bytes: Some("+avx512vbmi"),
    converts_long_integers: true,
    ..SSE
};

#[rustfmt::skip]
const X86_DIALECT: Dialect = Dialect {
    rules: &[
        // Only the square of the least value overflows, and its high half alone is a quarter of the range.
        rule("mulh", "doubling-multiply-high", "(trunc:N (smin (ashr (mul a:s b:s) N-1) smax))",
            "(or (sadd.sat (smulh a b) (smulh a b)) (lshr (mul a b) N-1))"),
        rule("mulh", "rounding-doubling-multiply-high", "(trunc:N (smin (ashr (add (mul a:s b:s) quarter) N-1) smax))",
            "(select (eq (mulhrs a b) smin) smax (mulhrs a b))"),
        rule("mulh", "wrapping-rounding-multiply-high", "(trunc:N (shr (add (mul a:s b:s) quarter) N-1))", "(mulhrs a b)"),
        rule("mulh", "multiply-and-shift", "(trunc:N (shr (mul a:s b:s) k:shift))", "(fshr (smulh a b) (mul a b) k)"),
        rule("mulh", "multiply-and-shift", "(trunc:N (shr (mul a:u b:u) k:shift))", "(fshr (umulh a b) (mul a b) k)"),
        rule("pairs", "multiply-add-pairs", "(add:2N (mul a:s b:s) (mul c:s d:s))", "(mulpairs a b c d)"),
        rule("halves", "multiply-add-pairs", "(add:2N (mul a:hs b:hs) (mul c:hs d:hs))", "(mulpairs2 a b c d)"),
        rule("avg", "halving-add", "(trunc:N (shr (add a:u b:u) 1))", "(sub (urhadd a b) (and (xor a b) 1))"),
        rule("dot", "sum-of-differences", "(sum (zext (uabd a:n b:n)))", "(usad a b)"),
        // Flipping the top bit adds half the range, which makes a signed operand unsigned.
        rule("dot", "biased-dot-product", "(sum (mul a:s b:s))", "(sub (usdot (xor a half) b) (usdot half b))"),
        rule("dot", "widening-sum", "(sum a:u)", "(usad a 0)"),
        rule("dot", "widening-sum", "(sum a:s)", "(usdot 1 a)"),
    ],
    // Its own min and max are the comparison and the select.
    off: &["saturating-conversion", "converted-min-max", "inloop", "shuffles"],
    instructions: &[
        instruction("smulh", &[16], Lanewise, "x86.sse2.pmulh.w|x86.avx2.pmulh.w|x86.avx512.pmulh.w.512"),
        instruction("umulh", &[16], Lanewise, "x86.sse2.pmulhu.w|x86.avx2.pmulhu.w|x86.avx512.pmulhu.w.512"),
        instruction("mulhrs", &[16], Lanewise, "x86.ssse3.pmul.hr.sw.128|x86.avx2.pmul.hr.sw|x86.avx512.pmul.hr.sw.512").needs("+ssse3"),
        instruction("mulpairs", &[16], Pairs, PMADDWD),
        instruction("mulbytepairs", &[8], Pairs, PMADDUBSW).needs("+ssse3"),
        instruction("addneighbours", &[8], Neighbours(2), PMADDUBSW).needs("+ssse3"),
        instruction("usquads", &[8], Neighbours(4), VPDPBUSD).needs(VNNI),
        instruction("mulpairs2", &[16], SpreadPairs, PMADDWD),
        instruction("urhadd", &[8], Lanewise, "x86.sse2.pavg.b|x86.avx2.pavg.b|x86.avx512.pavg.b.512"),
        instruction("urhadd", &[16], Lanewise, "x86.sse2.pavg.w|x86.avx2.pavg.w|x86.avx512.pavg.w.512"),
        instruction("sqxtn", &[16], Pack, "x86.sse2.packsswb.128|x86.avx2.packsswb|x86.avx512.packsswb.512"),
        instruction("sqxtn", &[32], Pack, "x86.sse2.packssdw.128|x86.avx2.packssdw|x86.avx512.packssdw.512"),
        instruction("sqxtun", &[16], Pack, "x86.sse2.packuswb.128|x86.avx2.packuswb|x86.avx512.packuswb.512"),
        instruction("sqxtun", &[32], Pack, "x86.sse41.packusdw|x86.avx2.packusdw|x86.avx512.packusdw.512").needs("+sse4.1"),
        instruction("usad", &[8], Partial(64), "x86.sse2.psad.bw|x86.avx2.psad.bw|x86.avx512.psad.bw.512"),
        instruction("usdot", &[8], Accumulate(32), VPDPBUSD).needs(VNNI),
        instruction("sdot", &[16], Accumulate(32), "x86.avx512.vpdpwssd.128|x86.avx512.vpdpwssd.256|x86.avx512.vpdpwssd.512 sum a b").needs(VNNI),
        instruction("sdot", &[16], Partial(32), PMADDWD),
        instruction("sdot", &[16], LongPairs, PMADDWD),
        instruction("sdot", &[32], EvenAndOdd(true), "").needs("+sse4.1"),
        instruction("udot", &[32], EvenAndOdd(false), ""),
    ],
};

const PMADDWD: &str = "x86.sse2.pmadd.wd|x86.avx2.pmadd.wd|x86.avx512.pmaddw.d.512";
const PMADDUBSW: &str = "x86.ssse3.pmadd.ub.sw.128|x86.avx2.pmadd.ub.sw|x86.avx512.pmaddubs.w.512";
const VPDPBUSD: &str = "x86.avx512.vpdpbusd.128|x86.avx512.vpdpbusd.256|x86.avx512.vpdpbusd.512 sum a b";
const VNNI: &str = "+avx512vnni,+avx512vl";
