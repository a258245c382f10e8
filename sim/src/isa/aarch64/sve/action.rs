//! What runs in an instruction's place.

use crate::isa::aarch64::registers::{AArch64, Core};

pub type Action = crate::machine::guest::Action<AArch64>;

/// An action that cannot fault.
pub fn infallible(action: impl Fn(&mut Core) + 'static) -> Action {
    Box::new(move |cpu| {
        action(cpu);
        Ok(())
    })
}
