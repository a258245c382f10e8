//! The state that Unicorn does not hold, and the way to run an instruction in its place.

use crate::lanes::Width;
use crate::machine::guest::{Cpu, Route};
use crate::{Error, Target};

pub struct Arm {
    pub(super) m_profile: bool,
    pub(super) predication: Predication,
}

pub type Core = Cpu<Arm>;

impl Arm {
    pub fn new(target: &Target) -> Self {
        Self { m_profile: target.triple.contains("m.main"), predication: Predication::default() }
    }
}

#[derive(Default)]
pub struct Predication {
    /// One bit for each byte of a vector.
    pub p0: u16,
    /// What is left of the current VPT block. The lowest set bit ends it, and each above that inverts P0.
    pub block: u8,
    /// The lanes that LR counts, within a tail-predicated loop.
    pub tail: Option<Width>,
}

/// Does the work of a 32-bit Thumb instruction in Unicorn's place.
pub fn try_emulate(action: impl Fn(&mut Core) -> Result<(), Error> + 'static) -> Route<Arm> {
    const NOP: [u8; 4] = [0xaf, 0xf3, 0x00, 0x80];
    Route::instead(Box::new(action), &NOP)
}

pub fn emulate(action: impl Fn(&mut Core) + 'static) -> Route<Arm> {
    try_emulate(move |cpu| {
        action(cpu);
        Ok(())
    })
}
