//! The width of a plan's vectors.

/// Lanes in a vector; if scalable, in each 128 bits of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Width {
    pub lanes: u32,
    pub scalable: bool,
}

impl Width {
    pub fn fixed(lanes: u32) -> Self {
        Self { lanes, scalable: false }
    }

    /// The lanes on a core whose scalable vectors have `vscale` times 128 bits.
    pub fn count(self, vscale: u32) -> u64 {
        u64::from(self.lanes * if self.scalable { vscale } else { 1 })
    }

    /// The width of a vector epilogue whose name gives none.
    pub fn of_vector_epilogue(self) -> Self {
        Self::fixed(if self.scalable { self.lanes } else { self.lanes / 2 }.max(2))
    }
}
