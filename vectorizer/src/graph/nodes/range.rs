//! The values that an integer node can take.

/// Inclusive, with the bits read as signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub low: i128,
    pub high: i128,
}

impl Range {
    pub fn new(low: impl Into<i128>, high: impl Into<i128>) -> Self {
        Self { low: low.into(), high: high.into() }
    }

    pub fn of(bits: u32, signed: bool) -> Self {
        if signed {
            Self::new(-1_i128 << (bits - 1), (1_i128 << (bits - 1)) - 1)
        } else {
            Self::new(0, (1_i128 << bits) - 1)
        }
    }

    pub fn contains(self, other: Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    pub fn hull(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// For an operation whose extremes lie at those of its operands.
    pub fn corners(self, other: Self, operation: fn(i128, i128) -> i128) -> Self {
        let corners = [self.low, self.high].map(|left| [other.low, other.high].map(|right| operation(left, right)));
        let values = corners.as_flattened().iter().map(|&value| Self::new(value, value));
        values.reduce(Self::hull).expect("there are four corners")
    }

    pub fn magnitude(self) -> i128 {
        self.low.abs().max(self.high.abs())
    }
}
