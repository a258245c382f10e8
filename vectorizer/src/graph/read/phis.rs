//! How the values of a loop's phis come about.

use crate::graph::nodes::Id;

/// `start + step * iteration`, both uniform.
#[derive(Clone, Copy, PartialEq)]
pub struct Progression {
    pub start: Id,
    pub step: Id,
}

/// A phi whose value follows from the number of the iteration.
#[derive(Clone, Copy)]
pub enum Derived {
    Induction(Progression),
    /// A float that is a 32-bit count of this unit.
    Counted(Progression, Id),
    /// What lies at an address, with its alignment.
    Loaded(Progression, u32),
}

/// A value that is used after the loop.
#[derive(Clone, Copy)]
pub enum Exit {
    Outer,
    Carried(usize),
    Induction(Progression),
    /// Any other. It comes from a scalar copy of the last iteration.
    Peeled,
}
