//! A row of the tables that say what vector instructions do.

use super::operation::Operation;
use crate::isa::x86::form::Form;
use crate::isa::x86::state::X86;
use crate::machine::guest::Action;

/// Patterns of stems (see [`crate::isa::x86::encoding::matches`]), and what those instructions do.
pub type Row = (&'static str, fn(&Form) -> Operation);

/// For the few that do not fit an [`Operation`].
pub type IrregularRow = (&'static str, fn(&Form) -> Option<Action<X86>>);
