//! The M-profile Vector Extension.

mod across;
mod active;
mod float;
mod integer;
mod lanewise;
mod memory;
mod predicate;
mod sequence;

use super::state::Arm;
use super::syntax::Syntax;
use crate::machine::guest::{Decoded, Route};

pub fn route(syntax: &Syntax, decoded: Decoded) -> Option<Route<Arm>> {
    match decoded.inst.name() {
        // NEON has these, with the same encoding.
        name if name.starts_with("MVE_VMOV_to_lane") || name.starts_with("MVE_VMOV_from_lane") => {
            Some(Route::unicorn())
        }
        "MVE_VMOV_q_rr" | "MVE_VMOV_rr_q" => sequence::move_two_lanes(syntax),
        _ => predicate::route(syntax, decoded.bytes)
            .or_else(|| memory::route(syntax))
            .or_else(|| across::route(syntax))
            .or_else(|| sequence::route(syntax))
            .or_else(|| float::route(syntax))
            .or_else(|| integer::route(syntax)),
    }
}
