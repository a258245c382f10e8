//! The plans that pack the elements of a two-dimensional block into vectors.

/// The widest row that a plan makes code of its own for, and how many widths it can list.
pub const WIDEST_ROW: u32 = 128;
pub const MOST_WIDTHS: usize = 8;

/// Its name says all there is to it, such as `vf16-ic1-block-butterflies-dot` or `vf32-ic2-rows-w8-w16-avg`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BlockPlan {
    /// The most elements in a vector.
    pub lanes: u32,
    /// A step over rows takes as many of them as fill so many vectors.
    pub interleave: u32,
    pub scope: Scope,
    pub sums: Sums,
    /// Whether each lane is a row, so that rows are transposed as they are loaded and stored.
    pub columns: bool,
    pub weights: Weights,
    /// The families of patterns, in the order in which they rewrite the vectors.
    pub rewrites: Vec<&'static str>,
}

/// The code that a block plan replaces.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    /// Each stretch of the function whose loops have constant counts, or that has none left.
    Fixed,
    /// The loop itself, whose body is one row.
    Rows,
    /// The loop around it. The loop itself has one of these counts, which rise, or with none a constant count.
    OuterRows(Vec<u32>),
}

/// How a block's additions are arranged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sums {
    /// Each result adds up all of its own terms.
    Flat,
    /// Results that share terms are built from sums and differences of pairs, whichever way the source has them.
    Butterflies,
    /// The partial sums that the source shares are kept.
    Shared,
}

/// What a plan tests of the weights or taps that are known only at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Weights {
    Any,
    /// That sums of their products fit 16 bits.
    ShortSums,
    /// That one which comes with its complement, as `k` does with `64 - k`, lies between 0 and that whole.
    Fractions,
    /// That they fit signed bytes, as a dot product needs.
    Bytes,
}

impl BlockPlan {
    pub fn new(lanes: u32, interleave: u32, scope: Scope) -> Self {
        Self { lanes, interleave, scope, sums: Sums::Flat, columns: false, weights: Weights::Any, rewrites: Vec::new() }
    }

    /// The counts of the innermost loop that have code of their own.
    pub fn widths(&self) -> &[u32] {
        if let Scope::OuterRows(widths) = &self.scope { widths } else { &[] }
    }
}
