//! The bits of an instruction.

pub const NOP: [u8; 4] = 0xd503_201f_u32.to_le_bytes();

/// `count` bits of an instruction, from bit `low` up.
pub fn field(word: u32, low: u32, count: u32) -> u32 {
    word >> low & ((1 << count) - 1)
}
