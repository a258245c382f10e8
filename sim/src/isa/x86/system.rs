//! Instructions that describe the core or control its vector unit.

use super::features::Features;
use super::form::{Form, ROUNDINGS};
use super::state::{INITIAL_MXCSR, X86};
use crate::Error;
use crate::machine::guest::Action;
use unicorn_engine::RegisterX86 as Reg;

pub fn action(form: &Form, features: &mut Features) -> Option<Action<X86>> {
    let is_amd = features.is_amd;
    let mut has = |feature| features.has(form.decoded.decoder, feature);
    Some(match (form.stem, form.memory) {
        ("ZEROUPPER" | "ZEROALL", _) => {
            let kept = if form.stem == "ZEROALL" { 0 } else { u128::MAX };
            Box::new(move |cpu| {
                cpu.state.vectors[..16].iter_mut().for_each(|v| *v = crate::lanes::Vector::from_low(v.low() & kept));
                Ok(())
            })
        }
        ("STMXCSR", Some(address)) => {
            Box::new(move |cpu| cpu.store(address.resolve(cpu), &cpu.state.mxcsr.to_le_bytes()))
        }
        ("LDMXCSR", Some(address)) => Box::new(move |cpu| {
            let mut bytes = [0; 4];
            cpu.load(address.resolve(cpu), &mut bytes)?;
            set_mxcsr(&mut cpu.state, u32::from_le_bytes(bytes))
        }),
        ("XGETBV", _) => {
            let enabled = 3 | if has("avx") { 4 } else { 0 } | if has("avx512f") { 0xe0 } else { 0 };
            Box::new(move |cpu| {
                cpu.set(Reg::RAX, enabled);
                cpu.set(Reg::RDX, 0);
                Ok(())
            })
        }
        ("CPUID", _) => {
            let leaves = cpuid_leaves(is_amd, has);
            Box::new(move |cpu| {
                let (leaf, subleaf) = (cpu.get(Reg::RAX) as u32, cpu.get(Reg::RCX) as u32);
                let asked = (leaf, if matches!(leaf, 4 | 7) { subleaf } else { 0 });
                let answer = leaves.iter().find(|(key, _)| *key == asked).map_or([0; 4], |(_, answer)| *answer);
                for (register, value) in [Reg::RAX, Reg::RBX, Reg::RCX, Reg::RDX].into_iter().zip(answer) {
                    cpu.set(register, value.into());
                }
                Ok(())
            })
        }
        _ => return None,
    })
}

fn set_mxcsr(state: &mut X86, value: u32) -> Result<(), Error> {
    const STATUS_AND_ROUNDING: u32 = 0x603f;
    if value & !STATUS_AND_ROUNDING != INITIAL_MXCSR {
        return Err(Error::UnknownSemantics(format!(
            "ldmxcsr of {value:#x} (flushes denormals or unmasks exceptions)"
        )));
    }
    (state.mxcsr, state.rules.round) = (value, ROUNDINGS[value as usize >> 13 & 3]);
    Ok(())
}

/// By leaf and subleaf. The features are the core's; the model is generic and the caches are nominal.
fn cpuid_leaves(is_amd: bool, mut has: impl FnMut(&'static str) -> bool) -> Vec<((u32, u32), [u32; 4])> {
    let mut word =
        |bits: &[(u32, &'static str)]| bits.iter().fold(0, |word, &(bit, name)| word | u32::from(has(name)) << bit);
    #[rustfmt::skip]
    let (basic_ecx, basic_edx, extended_ebx, extended_ecx, extended_edx, further_eax, amd_ecx) = (
        word(&[(0, "sse3"), (1, "pclmul"), (9, "ssse3"), (12, "fma"), (13, "cx16"), (19, "sse4.1"), (20, "sse4.2"),
            (22, "movbe"), (23, "popcnt"), (25, "aes"), (26, "xsave"), (27, "xsave"), (28, "avx"), (29, "f16c")]),
        word(&[(0, "x87"), (8, "cx8"), (15, "cmov"), (23, "mmx"), (24, "fxsr"), (25, "sse"), (26, "sse2")]),
        word(&[(3, "bmi"), (5, "avx2"), (8, "bmi2"), (9, "ermsb"), (16, "avx512f"), (17, "avx512dq"), (19, "adx"),
            (21, "avx512ifma"), (28, "avx512cd"), (30, "avx512bw"), (31, "avx512vl")]),
        word(&[(1, "avx512vbmi"), (6, "avx512vbmi2"), (8, "gfni"), (9, "vaes"), (10, "vpclmulqdq"),
            (11, "avx512vnni"), (12, "avx512bitalg"), (14, "avx512vpopcntdq")]),
        word(&[(4, "fsrm"), (23, "avx512fp16")]),
        word(&[(4, "avxvnni"), (5, "avx512bf16")]),
        word(&[(0, "sahf"), (5, "lzcnt"), (6, "sse4a"), (8, "prfchw")]),
    );
    let [b, d, c]: [u32; 3] = bytemuck::cast(if is_amd { *b"AuthenticAMD" } else { *b"GenuineIntel" });
    let (level_1, level_2, level_3) = (32, 1 << 10, 32 << 10);
    // Eight ways of 64-byte lines, from a size in KiB.
    let cache = |level: u32, kind: u32, size: u32| [level << 5 | kind, 7 << 22 | 63, size * 2 - 1, 0];
    vec![
        ((0, 0), [7, b, c, d]),
        ((1, 0), [if is_amd { 0x00a0_0f00 } else { 0x600 }, 0x0001_0800, basic_ecx, basic_edx]),
        // "See leaf 4."
        ((2, 0), [0xff01, 0, 0, 0]),
        ((4, 0), cache(1, 1, level_1)),
        ((4, 1), cache(1, 2, level_1)),
        ((4, 2), cache(2, 3, level_2)),
        ((4, 3), cache(3, 3, level_3)),
        ((7, 0), [1, extended_ebx, extended_ecx, extended_edx]),
        ((7, 1), [further_eax, 0, 0, 0]),
        ((0x8000_0000, 0), [0x8000_0006, b, c, d]),
        ((0x8000_0001, 0), [0, 0, amd_ecx, 1 << 29]),
        ((0x8000_0005, 0), [0, 0, level_1 << 24 | 0x08_0140, level_1 << 24 | 0x08_0140]),
        ((0x8000_0006, 0), [0, 0, level_2 << 16 | 0x6140, (level_3 / 512) << 18 | 0x6140]),
    ]
}
