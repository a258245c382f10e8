//! NEON and SVE on AArch64.

use super::{Architecture, Denormals, Fault, FirstFaulting, InstructionSet, MaskWord, Splits, TailMask};
use crate::graph::patterns::{Dialect, Form::*, instruction};

pub const ARCHITECTURE: Architecture = Architecture {
    is_named: |name| name == "aarch64",
    sets: &[&NEON, &SVE],
    wider_registers: &[],
    vector_constraint: 'w',
    core_suffix: |_, _| "",
};

#[rustfmt::skip]
const NEON: InstructionSet = InstructionSet {
    needs: "",
    scalable: false,
    register_bits: 128,
    dialect: &NEON_DIALECT,
    opcodes: ["ADDv4i32", "SSHRv4i32_shift", "MULv8i16", "UZP1v8i16", "FMULv4f32", "FDIVv4f32", "LDRQui", "STRQui", "ADDVv4i32v"],
    tail_mask: TailMask::Compare,
    masks_accesses: false,
    splits: Splits::Never,
    absent_pages_are_slow: false,
    table_lookup: Some("aarch64.neon.tbl"),
    compresses: |_| None,
    byte_shuffle: Some(("aarch64.neon.tbl1", "")),
    splice: None,
    histograms: None,
    mask_word: MaskWord::NibbleForEachByte,
    first_faulting: None,
    page_bytes: 4096,
    permutes_bytes: None,
    converts_long_integers: true,
    picks_at_once: false,
    multiplies_halfwords_only: false,
    accumulates_products: true,
    folds_for_free: true,
    denormals: Denormals::Kept,
    faults: &[Fault::PairedMultiplyHigh],
};

#[rustfmt::skip]
const SVE: InstructionSet = InstructionSet {
    scalable: true,
    dialect: &SVE_DIALECT,
    opcodes: ["ADD_ZZZ_S", "ASR_ZZI_S", "MUL_ZPmZ_H", "UZP1_ZZZ_H", "FMUL_ZZZ_S", "FDIV_ZPmZ_S", "LD1W", "ST1W", "UADDV_VPZ_S"],
    tail_mask: TailMask::WhileLess,
    masks_accesses: true,
    table_lookup: None,
    compresses: |_| Some(""),
    splice: Some("aarch64.sve.splice"),
    histograms: Some("+sve2"),
    first_faulting: Some(FirstFaulting {
        load: "aarch64.sve.ldff1",
        quiet_load: "aarch64.sve.ldnf1",
        reset: "aarch64.sve.setffr",
        loaded_bytes: "aarch64.sve.rdffr.z",
        bytes_to_lanes: "aarch64.sve.convert.from.svbool",
    }),
    ..NEON
};

const ALL: &[u32] = &[8, 16, 32];
const WIDE: &[u32] = &[16, 32, 64];

#[rustfmt::skip]
const NEON_DIALECT: Dialect = Dialect {
    rules: &[],
    // Its widening and narrowing instructions take the low and the high half, which keeps the lanes in order.
    off: &["halves", "gather"],
    instructions: &[
        instruction("sqdmulh", &[16, 32], Lanewise, "aarch64.neon.sqdmulh"),
        instruction("sqrdmulh", &[16, 32], Lanewise, "aarch64.neon.sqrdmulh"),
        instruction("uhadd", ALL, Lanewise, "aarch64.neon.uhadd"),
        instruction("shadd", ALL, Lanewise, "aarch64.neon.shadd"),
        instruction("urhadd", ALL, Lanewise, "aarch64.neon.urhadd"),
        instruction("srhadd", ALL, Lanewise, "aarch64.neon.srhadd"),
        instruction("sqxtn", WIDE, Narrow, "aarch64.neon.sqxtn a"),
        instruction("sqxtun", WIDE, Narrow, "aarch64.neon.sqxtun a"),
        instruction("sqrshrn", WIDE, Narrow, "aarch64.neon.sqrshrn a #b"),
        instruction("sqrshrun", WIDE, Narrow, "aarch64.neon.sqrshrun a #b"),
        instruction("uqxtn", WIDE, Narrow, "aarch64.neon.uqxtn a"),
        instruction("sdot", &[8], Accumulate(32), "aarch64.neon.sdot sum a b").needs("+dotprod"),
        instruction("udot", &[8], Accumulate(32), "aarch64.neon.udot sum a b").needs("+dotprod"),
        instruction("usdot", &[8], Accumulate(32), "aarch64.neon.usdot sum a b").needs("+i8mm"),
        instruction("addneighbours", &[8], Neighbours(2), "aarch64.neon.uaddlp a"),
        instruction("squads", &[8], Neighbours(4), "aarch64.neon.sdot zero a b").needs("+dotprod"),
        instruction("usquads", &[8], Neighbours(4), "aarch64.neon.usdot zero a b").needs("+i8mm"),
        instruction("ssum", &[16], Partial(32), "aarch64.neon.saddlp a"),
        instruction("ssum", &[32], Partial(64), "aarch64.neon.saddlp a"),
        instruction("usum", &[16], Partial(32), "aarch64.neon.uaddlp a"),
        instruction("usum", &[32], Partial(64), "aarch64.neon.uaddlp a"),
    ],
};

#[rustfmt::skip]
const SVE_DIALECT: Dialect = Dialect {
    rules: &[],
    // A shuffle needs a fixed number of lanes.
    off: &["shuffles", "table"],
    instructions: &[
        instruction("smulh", ALL, Lanewise, "aarch64.sve.smulh.u all a b"),
        instruction("umulh", ALL, Lanewise, "aarch64.sve.umulh.u all a b"),
        instruction("sqdmulh", ALL, Lanewise, "aarch64.sve.sqdmulh").needs("+sve2"),
        instruction("sqrdmulh", ALL, Lanewise, "aarch64.sve.sqrdmulh").needs("+sve2"),
        instruction("uhadd", ALL, Lanewise, "aarch64.sve.uhadd all a b").needs("+sve2"),
        instruction("shadd", ALL, Lanewise, "aarch64.sve.shadd all a b").needs("+sve2"),
        instruction("urhadd", ALL, Lanewise, "aarch64.sve.urhadd all a b").needs("+sve2"),
        instruction("srhadd", ALL, Lanewise, "aarch64.sve.srhadd all a b").needs("+sve2"),
        instruction("smull", ALL, Halves("aarch64.sve.smullt"), "aarch64.sve.smullb").needs("+sve2"),
        instruction("umull", ALL, Halves("aarch64.sve.umullt"), "aarch64.sve.umullb").needs("+sve2"),
        instruction("sqxtn2", WIDE, Merge("aarch64.sve.sqxtnt sum a"), "aarch64.sve.sqxtnb a").needs("+sve2"),
        instruction("sqxtun2", WIDE, Merge("aarch64.sve.sqxtunt sum a"), "aarch64.sve.sqxtunb a").needs("+sve2"),
        instruction("sdot", &[8], Accumulate(32), "aarch64.sve.sdot sum a b"),
        instruction("udot", &[8], Accumulate(32), "aarch64.sve.udot sum a b"),
        instruction("sdot", &[16], Accumulate(64), "aarch64.sve.sdot sum a b"),
        instruction("udot", &[16], Accumulate(64), "aarch64.sve.udot sum a b"),
        instruction("usdot", &[8], Accumulate(32), "aarch64.sve.usdot sum a b").needs("+i8mm"),
        instruction("ssum", &[32], Accumulate(64), "aarch64.sve.sadalp all sum a").needs("+sve2"),
        instruction("usum", &[32], Accumulate(64), "aarch64.sve.uadalp all sum a").needs("+sve2"),
    ],
};
