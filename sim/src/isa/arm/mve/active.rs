//! Which bytes of a vector an instruction works on, within a VPT block or a tail-predicated loop.

use crate::Error;
use crate::isa::arm::registers::{Fp, Gpr};
use crate::isa::arm::state::{Arm, Core, Predication, try_emulate};
use crate::lanes::{Mask, Vector};
use crate::machine::guest::Route;

/// The length of a vector.
pub const BYTES: usize = 16;

/// The bytes that an instruction works on.
#[derive(Clone, Copy)]
pub struct Active {
    pub mask: Mask,
    /// It runs in a VPT block or a tail-predicated loop.
    pub predicated: bool,
}

impl Active {
    #[inline]
    pub fn now(cpu: &Core) -> Self {
        let Predication { p0, block, tail } = cpu.state.predication;
        let left = tail.map_or(BYTES, |width| Gpr::LR.get(cpu) as usize * width.bytes());
        let mask = Mask::first(left).0 & u64::from(if block == 0 { u16::MAX } else { p0 });
        Self { mask: Mask(mask), predicated: block != 0 || tail.is_some() }
    }

    /// Inactive bytes keep their value.
    #[inline]
    pub fn write(self, cpu: &mut Core, register: Fp, value: &Vector) {
        match self.mask == Mask::first(BYTES) {
            true => register.set_vector(cpu, value),
            false => register.set_vector(cpu, &value.merge(self.mask, &register.vector(cpu))),
        }
    }
}

/// An instruction that obeys predication, and takes one place in a VPT block.
pub fn try_predicated(body: impl Fn(&mut Core, Active) -> Result<(), Error> + 'static) -> Route<Arm> {
    try_emulate(move |cpu| {
        body(cpu, Active::now(cpu))?;
        let state = &mut cpu.state.predication;
        if state.block > 0b1000 {
            state.p0 = !state.p0;
        }
        state.block = state.block << 1 & 0b1111;
        Ok(())
    })
}

pub fn predicated(body: impl Fn(&mut Core, Active) + 'static) -> Route<Arm> {
    try_predicated(move |cpu, active| {
        body(cpu, active);
        Ok(())
    })
}
