//! `ldsmax` and `ldsmin`. Below 64 bits, Unicorn compares their operands as if one were unsigned.

use super::encoding::{NOP, field};
use super::registers::{AArch64, Core, Gpr};
use crate::lanes::Width;
use crate::machine::guest::Route;

pub fn is_signed_bound(word: u32) -> bool {
    word & 0x3f20_ec00 == 0x3820_4000
}

pub fn route(word: u32) -> Route<AArch64> {
    let width = Width::ALL[field(word, 30, 2) as usize];
    let choose = if field(word, 12, 1) == 1 { i64::min } else { i64::max };
    let (bound, base, result) =
        (Gpr::x(field(word, 16, 5)), Gpr::x_or_sp(field(word, 5, 5)), Gpr::x(field(word, 0, 5)));
    let action = move |cpu: &mut Core| {
        let (address, mut bytes) = (base.get(cpu), [0; 8]);
        cpu.load(address, &mut bytes[..width.bytes()])?;
        let old = u64::from_le_bytes(bytes);
        let new = choose(width.sign_extend(old), width.sign_extend(bound.get(cpu)));
        cpu.store(address, &new.to_le_bytes()[..width.bytes()])?;
        result.set(cpu, old);
        Ok(())
    };
    Route::instead(Box::new(action), &NOP)
}
