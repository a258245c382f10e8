use crate::{Code, Error, InstId};

/// One access to memory. A gather or scatter makes one for each active lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub address: u64,
    /// Bit `i` is set if byte `address + i` was really touched.
    pub active: u64,
    /// The bytes that it spans, inactive ones included: 1 to 64.
    pub size: u8,
    pub store: bool,
    /// It ran under a mask or predicate, even if every lane was on.
    pub masked: bool,
}

impl Access {
    pub fn plain(address: u64, size: usize, store: bool) -> Self {
        Self { address, active: u64::MAX >> (64 - size), size: size as u8, store, masked: false }
    }

    /// From the first touched byte to past the last, if any was touched.
    pub fn touched(&self) -> Option<std::ops::Range<u64>> {
        (self.active != 0).then(|| {
            self.address + u64::from(self.active.trailing_zeros())..self.address + u64::from(self.active.ilog2()) + 1
        })
    }
}

/// One executed instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    pub inst: InstId,
    /// How many of the trace's accesses, taken in order, are this step's.
    pub accesses: u32,
}

/// A stretch of a run. Long runs come in many, so that memory stays flat.
#[derive(Clone, Copy, Debug)]
pub struct Trace<'a> {
    pub steps: &'a [Step],
    pub accesses: &'a [Access],
    /// The address at which execution goes on after the last step.
    pub next: u64,
}

impl Trace<'_> {
    /// The first so many steps, and the rest.
    pub fn split_at(self, code: &Code, count: usize) -> (Self, Self) {
        let (steps, later_steps) = self.steps.split_at(count);
        let Some(first_later) = later_steps.first() else { return (self, Self { steps: &[], accesses: &[], ..self }) };
        let (accesses, later) = self.accesses.split_at(steps.iter().map(|step| step.accesses as usize).sum());
        let next = code.inst(first_later.inst).address;
        (Self { steps, accesses, next }, Self { steps: later_steps, accesses: later, ..self })
    }
}

pub trait Observer {
    /// An error ends the run.
    fn observe(&mut self, code: &Code, trace: Trace) -> Result<(), Error>;
}

impl<F: FnMut(&Code, Trace) -> Result<(), Error>> Observer for F {
    fn observe(&mut self, code: &Code, trace: Trace) -> Result<(), Error> {
        self(code, trace)
    }
}

/// Ignores the run.
impl Observer for () {
    fn observe(&mut self, _: &Code, _: Trace) -> Result<(), Error> {
        Ok(())
    }
}
