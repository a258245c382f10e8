//! The pattern grammar: rules that rewrite the graph into the shape that the target will run.

mod algebra;
mod common;
mod grammar;
mod instruction;
mod matching;
mod regroup;
mod rules;
mod search;
mod syntax;

pub use common::COMMON_RULES;
pub use grammar::Grammar;
pub use instruction::{Form, Instruction, instruction};
pub use rules::{Dialect, Rule, rule};
pub use search::Variant;
