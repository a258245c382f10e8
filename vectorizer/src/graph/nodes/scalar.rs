//! The type of one lane.

use super::Range;

/// The type of a lane, with its size in bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Int(u32),
    Float(u32),
    Pointer(u32),
}

pub const BOOL: Scalar = Scalar::Int(1);

impl Scalar {
    pub fn bits(self) -> u32 {
        let (Self::Int(bits) | Self::Float(bits) | Self::Pointer(bits)) = self;
        bits
    }

    pub fn bytes(self) -> i64 {
        (self.bits() / 8).into()
    }

    pub fn is_int(self) -> bool {
        matches!(self, Self::Int(_))
    }

    /// The low bits of `value`, with their sign extended.
    pub fn wrap(self, value: i64) -> i64 {
        let unused = 64 - self.bits();
        value << unused >> unused
    }

    pub fn range(self) -> Range {
        Range::of(self.bits(), true)
    }
}
