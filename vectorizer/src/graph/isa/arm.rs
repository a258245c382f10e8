//! NEON and MVE on 32-bit Arm.

use super::{Architecture, Denormals, Fault, InstructionSet, MaskWord, Splits, TailMask};
use crate::graph::patterns::{Dialect, Form::*, instruction, rule};

pub const ARCHITECTURE: Architecture = Architecture {
    is_named: |name| (name.starts_with("armv") || name.starts_with("thumbv")) && !name.ends_with("eb"),
    sets: &[&MVE, &NEON],
    wider_registers: &[],
    vector_constraint: 'w',
    // Such a CPU can run 64-bit code too.
    core_suffix: |triple, cpu| {
        let is_v8 = triple.starts_with("armv8") || triple.starts_with("thumbv8");
        if is_v8 && cpu.starts_with("cortex-a") { "-aarch32" } else { "" }
    },
};

const NEON: InstructionSet = InstructionSet {
    needs: "",
    scalable: false,
    register_bits: 128,
    dialect: &NEON_DIALECT,
    opcodes: ["VADDv4i32", "VSHRsv4i32", "VMULv8i16", "VEXTq8", "VMULfq", "VDIVS", "VLD1q32", "VST1q32", "VPADDi32"],
    tail_mask: TailMask::Compare,
    masks_accesses: false,
    splits: Splits::Never,
    absent_pages_are_slow: false,
    table_lookup: None,
    compresses: |_| None,
    byte_shuffle: None,
    splice: None,
    histograms: None,
    mask_word: MaskWord::NibbleForEachByte,
    first_faulting: None,
    page_bytes: 4096,
    permutes_bytes: None,
    converts_long_integers: false,
    picks_at_once: false,
    multiplies_halfwords_only: false,
    accumulates_products: true,
    folds_for_free: true,
    denormals: Denormals::Flushed,
    faults: &[],
};

#[rustfmt::skip]
const MVE: InstructionSet = InstructionSet {
    mask_word: MaskWord::BitForEachByte("arm.mve.pred.v2i"),
    // There are no pages, and a region of the memory protection unit can end at any multiple of this.
    page_bytes: 32,
    needs: "+mve",
    dialect: &MVE_DIALECT,
    opcodes: [
        "MVE_VADDi32", "MVE_VSHR_imms32", "MVE_VMULi16", "MVE_VMOVNi32bh", "MVE_VMULf32", "VDIVS", "MVE_VLDRWU32",
        "MVE_VSTRWU32", "MVE_VADDVu32acc",
    ],
    tail_mask: TailMask::FromCount("arm.mve.vctp"),
    masks_accesses: true,
    splits: Splits::MaskedGroups,
    denormals: Denormals::FlushedByClang,
    faults: &[Fault::TailPredication, Fault::ScalarComparison, Fault::GatherCounter],
    ..NEON
};

const ALL: &[u32] = &[8, 16, 32];

#[rustfmt::skip]
const NEON_DIALECT: Dialect = Dialect {
    rules: &[],
    // It has no minimum that passes over a NaN before Armv8, and its table lookups take 64 bits.
    off: &["halves", "gather", "table", "saturating-conversion", "converted-min-max"],
    instructions: &[
        instruction("sqdmulh", &[16, 32], Lanewise, "arm.neon.vqdmulh"),
        instruction("sqrdmulh", &[16, 32], Lanewise, "arm.neon.vqrdmulh"),
        instruction("uhadd", ALL, Lanewise, "arm.neon.vhaddu"),
        instruction("shadd", ALL, Lanewise, "arm.neon.vhadds"),
        instruction("urhadd", ALL, Lanewise, "arm.neon.vrhaddu"),
        instruction("srhadd", ALL, Lanewise, "arm.neon.vrhadds"),
        instruction("sqxtn", &[16, 32, 64], Narrow, "arm.neon.vqmovns a"),
        instruction("sqxtun", &[16, 32, 64], Narrow, "arm.neon.vqmovnsu a"),
        instruction("uqxtn", &[16, 32, 64], Narrow, "arm.neon.vqmovnu a"),
        instruction("sdot", &[8], Accumulate(32), "arm.neon.sdot sum a b").needs("+dotprod"),
        instruction("udot", &[8], Accumulate(32), "arm.neon.udot sum a b").needs("+dotprod"),
        instruction("ssum", &[16], Accumulate(32), "arm.neon.vpadals sum a"),
        instruction("ssum", &[32], Accumulate(64), "arm.neon.vpadals sum a"),
        instruction("usum", &[16], Accumulate(32), "arm.neon.vpadalu sum a"),
        instruction("usum", &[32], Accumulate(64), "arm.neon.vpadalu sum a"),
    ],
};

#[rustfmt::skip]
const MVE_DIALECT: Dialect = Dialect {
    rules: &[
        rule("dot", "sum-of-differences", "(sum (zext (uabd a:n b:n)))", "(usad a b)"),
        rule("dot", "widening-sum", "(sum a:u)", "(usum a)"),
        rule("dot", "widening-sum", "(sum a:s)", "(ssum a)"),
    ],
    // It has hardly any shuffles.
    off: &["table", "shuffles"],
    instructions: &[
        instruction("smulh", ALL, Lanewise, "arm.mve.vmulh a b 0"),
        instruction("umulh", ALL, Lanewise, "arm.mve.vmulh a b 1"),
        instruction("srmulh", ALL, Lanewise, "arm.mve.vrmulh a b 0"),
        instruction("sqdmulh", ALL, Lanewise, "arm.mve.vqdmulh"),
        instruction("sqrdmulh", ALL, Lanewise, "arm.mve.vqrdmulh"),
        instruction("shadd", ALL, Lanewise, "arm.mve.vhadd a b 0"),
        instruction("uhadd", ALL, Lanewise, "arm.mve.vhadd a b 1"),
        instruction("srhadd", ALL, Lanewise, "arm.mve.vrhadd a b 0"),
        instruction("urhadd", ALL, Lanewise, "arm.mve.vrhadd a b 1"),
        instruction("smull", &[8, 16], Halves("arm.mve.vmull a b 0 1"), "arm.mve.vmull a b 0 0"),
        instruction("umull", &[8, 16], Halves("arm.mve.vmull a b 1 1"), "arm.mve.vmull a b 1 0"),
        instruction("sqxtn2", &[16, 32], Merge("arm.mve.vqmovn sum a 0 0 1"), "arm.mve.vqmovn sum a 0 0 0"),
        instruction("sqxtun2", &[16, 32], Merge("arm.mve.vqmovn sum a 1 0 1"), "arm.mve.vqmovn sum a 1 0 0"),
        instruction("usad", ALL, Scalar(32), "arm.mve.vabav 1 sum a b"),
        instruction("sdot", &[8, 16], Across(32, true), ""),
        instruction("udot", &[8, 16], Across(32, false), ""),
        instruction("sdot", &[16, 32], Across(64, true), ""),
        instruction("udot", &[16, 32], Across(64, false), ""),
        instruction("ssum", &[8, 16], Across(32, true), ""),
        instruction("usum", &[8, 16], Across(32, false), ""),
        instruction("ssum", &[32], Across(64, true), ""),
        instruction("usum", &[32], Across(64, false), ""),
    ],
};
