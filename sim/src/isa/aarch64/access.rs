//! Where the scalar and NEON loads and stores that Unicorn runs touch memory, read from their encoding.

use super::encoding::field;
use super::registers::{Core, Gpr};
use crate::Error;

/// Whether an instruction lies in the encoding space of loads and stores.
pub fn contains(word: u32) -> bool {
    word & 0x0a00_0000 == 0x0800_0000
}

/// How an index becomes an offset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Extend {
    #[default]
    None,
    UnsignedWord,
    SignedWord,
}

impl Extend {
    #[inline]
    pub fn apply(self, index: u64) -> u64 {
        match self {
            Self::None => index,
            Self::UnsignedWord => index as u32 as u64,
            Self::SignedWord => index as i32 as u64,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub base: Gpr,
    pub offset: i64,
    pub index: Gpr,
    pub extend: Extend,
    pub shift: u32,
}

impl Address {
    pub fn new(base: Gpr, offset: i64) -> Self {
        Self { base, offset, index: Gpr::ZERO, extend: Extend::None, shift: 0 }
    }

    #[inline]
    pub fn get(&self, cpu: &Core) -> u64 {
        let index = self.extend.apply(self.index.get(cpu)) << self.shift;
        self.base.get(cpu).wrapping_add(index).wrapping_add_signed(self.offset)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Load,
    Store,
    /// A compare-and-swap counts as a store even when it fails: it needs the permission and the cache line.
    Update,
    Prefetch,
}

#[derive(Clone, Copy)]
pub struct Transfer {
    address: Address,
    size: usize,
    kind: Kind,
}

impl Transfer {
    #[inline]
    pub fn note(&self, cpu: &mut Core) -> Result<(), Error> {
        let address = self.address.get(cpu);
        match self.kind {
            Kind::Prefetch => Ok(()),
            Kind::Update => cpu.note(address, self.size, false).and_then(|()| cpu.note(address, self.size, true)),
            kind => cpu.note(address, self.size, kind == Kind::Store),
        }
    }
}

pub fn decode(word: u32, at: u64) -> Option<Transfer> {
    let bits = |low, count| field(word, low, count);
    let bit = |index| bits(index, 1) == 1;
    let signed = |low, count| i64::from((word << (32 - low - count)) as i32 >> (32 - count));
    let from_base = |offset| Address::new(Gpr::x_or_sp(bits(5, 5)), offset);
    let (size, vector) = (bits(30, 2), bit(26));
    let direction = if bit(22) { Kind::Load } else { Kind::Store };
    let (address, size, kind) = match (bits(28, 2), bit(24)) {
        (0b00, _) if vector => (from_base(0), structure_bytes(word)?, direction),
        // Exclusive, ordered and compare-and-swap forms.
        (0b00, false) => match (bit(23), bit(21)) {
            (_, false) => (from_base(0), 1 << size, direction),
            (true, true) => (from_base(0), 1 << size, Kind::Update),
            (false, true) if size >= 2 => (from_base(0), 2 << size, direction),
            (false, true) => (from_base(0), 8 << size, Kind::Update),
        },
        // Literals.
        (0b01, false) => {
            let address = Address::new(Gpr::ZERO, at as i64 + 4 * signed(5, 19));
            let kind = if size == 3 { Kind::Prefetch } else { Kind::Load };
            (address, if vector { 4 << size } else { 4 << (size & 1) }, kind)
        }
        // Pairs.
        (0b10, _) => {
            let scale = 2 + if vector { size } else { size >> 1 };
            let post_index = bits(23, 2) == 0b01;
            (from_base(if post_index { 0 } else { signed(15, 7) << scale }), 2 << scale, direction)
        }
        (0b11, false) if bit(21) && bits(10, 2) == 0 => {
            let acquire_only = bits(12, 4) == 0b1100;
            (from_base(0), 1 << size, if acquire_only { Kind::Load } else { Kind::Update })
        }
        // One register.
        (class @ (0b01 | 0b11), scaled) => {
            let (scale, kind) = match (vector, size, bits(22, 2)) {
                (true, _, opcode) => (size | (opcode & 2) << 1, direction),
                (false, 3, 2) => (size, Kind::Prefetch),
                (false, _, opcode) => (size, if opcode == 0 { Kind::Store } else { Kind::Load }),
            };
            let address = match (bit(21), bits(10, 2)) {
                _ if scaled && class == 0b11 => from_base(i64::from(bits(10, 12)) << scale),
                (false, 0b01) => from_base(0),
                (false, _) => from_base(signed(12, 9)),
                (true, 0b10) => {
                    let extend = match bits(13, 3) {
                        0b010 => Extend::UnsignedWord,
                        0b110 => Extend::SignedWord,
                        _ => Extend::None,
                    };
                    Address { index: Gpr::x(bits(16, 5)), extend, shift: bits(12, 1) * scale, ..from_base(0) }
                }
                // Loads through an authenticated pointer.
                (true, _) => return None,
            };
            (address, 1 << scale, kind)
        }
        _ => return None,
    };
    Some(Transfer { address, size: size as usize, kind })
}

/// The bytes that a NEON `ld1` to `ld4` or `st1` to `st4` moves.
fn structure_bytes(word: u32) -> Option<u32> {
    let bits = |low, count| field(word, low, count);
    if bits(24, 1) == 0 {
        let registers = match bits(12, 4) {
            0b0111 => 1,
            0b1000 | 0b1010 => 2,
            0b0100 | 0b0110 => 3,
            0b0000 | 0b0010 => 4,
            _ => return None,
        };
        return Some(registers << (3 + bits(30, 1)));
    }
    let registers = (bits(13, 1) << 1 | bits(21, 1)) + 1;
    let scale = match bits(14, 2) {
        2 => 2 + bits(10, 1),
        3 => bits(10, 2),
        scale => scale,
    };
    Some(registers << scale)
}
