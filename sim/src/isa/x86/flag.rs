//! Bits of EFLAGS.

pub const CARRY: u64 = 1;
pub const PARITY: u64 = 1 << 2;
pub const ZERO: u64 = 1 << 6;
pub const SIGN: u64 = 1 << 7;
pub const DIRECTION: u64 = 1 << 10;
pub const OVERFLOW: u64 = 1 << 11;

pub fn when(condition: bool, flag: u64) -> u64 {
    if condition { flag } else { 0 }
}
