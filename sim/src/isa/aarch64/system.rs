//! The system instructions that user code meets. The others are refused.

use super::encoding::{NOP, field};
use super::registers::{AArch64, Core, Gpr};
use crate::Error;
use crate::lanes::float::{Nans, Rules};
use crate::machine::guest::Route;
use llvm::mc::Inst;
use rustc_apfloat::Round;

/// The block that `dc zva` zeroes.
const ZERO_BLOCK: u64 = 64;

// Encodings without their register, and without the bit that tells a read from a write.
const NZCV: u32 = 0x1b_4200;
const FPCR: u32 = 0x1b_4400;
const FPSR: u32 = 0x1b_4420;
const TPIDR_EL0: u32 = 0x1b_d040;
const DCZID_EL0: u32 = 0x1b_00e0;
const DC_ZVA: u32 = 0x0b_7420;

/// Whether an instruction is a system instruction, or raises or returns from an exception.
pub fn contains(word: u32) -> bool {
    word >> 25 == 0b110_1010 || word >> 22 == 0b11_0101_1010
}

pub fn route(inst: &Inst, word: u32) -> Option<Route<AArch64>> {
    // Hints, pointer authentication among them: a program that never sets a key does without it.
    if word & 0xffff_f01f == 0xd503_201f {
        return Some(Route { action: None, replacement: Some(NOP.to_vec()) });
    }
    let register = Gpr::x(field(word, 0, 5));
    match (inst.name(), word & 0x1f_ffe0) {
        ("DMB" | "DSB" | "ISB" | "SB" | "CLREX" | "CFINV" | "AXFLAG" | "XAFLAG", _) => Some(Route::unicorn()),
        ("MSR", FPCR) => Some(Route::before(move |cpu: &mut Core| {
            cpu.state.rules = rules(register.get(cpu) as u32)?;
            Ok(())
        })),
        ("MRS" | "MSR", NZCV | FPCR | FPSR | TPIDR_EL0) => Some(Route::unicorn()),
        ("MRS", DCZID_EL0) => {
            let action = move |cpu: &mut Core| {
                register.set(cpu, (ZERO_BLOCK / 4).ilog2().into());
                Ok(())
            };
            Some(Route::instead(Box::new(action), &NOP))
        }
        ("SYSxt", DC_ZVA) => {
            let action =
                move |cpu: &mut Core| cpu.store(register.get(cpu) & !(ZERO_BLOCK - 1), &[0; ZERO_BLOCK as usize]);
            Some(Route::instead(Box::new(action), &NOP))
        }
        _ => None,
    }
}

fn rules(fpcr: u32) -> Result<Rules, Error> {
    const ROUNDING: [Round; 4] =
        [Round::NearestTiesToEven, Round::TowardPositive, Round::TowardNegative, Round::TowardZero];
    if field(fpcr, 19, 1) == 1 {
        return Err(Error::UnknownSemantics("msr FPCR with FZ16 set".into()));
    }
    Ok(Rules {
        nans: if field(fpcr, 25, 1) == 1 { Nans::ArmDefault } else { Nans::Arm },
        flush: field(fpcr, 24, 1) == 1,
        round: ROUNDING[field(fpcr, 22, 2) as usize],
    })
}
