//! A rule, and an instruction set's own list of rules.

use super::Instruction;
use crate::graph::nodes::{Graph, Id};
use crate::graph::target::Target;
use std::fmt;

pub struct Rule {
    /// The word that a plan's name has for it and for the rules that go with it.
    pub family: &'static str,
    pub name: &'static str,
    pub(super) rewrite: Rewrite,
}

pub(super) enum Rewrite {
    /// A pattern and its replacement, in the notation of `syntax`.
    Text(&'static str, &'static str),
    /// For a shape of any size.
    Code(fn(&mut Graph, &Target, Id) -> Option<Id>),
}

pub const fn rule(family: &'static str, name: &'static str, from: &'static str, to: &'static str) -> Rule {
    Rule { family, name, rewrite: Rewrite::Text(from, to) }
}

impl fmt::Display for Rule {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.rewrite {
            Rewrite::Text(from, to) => write!(formatter, "{}: {from} -> {to}", self.name),
            Rewrite::Code(_) => formatter.write_str(self.name),
        }
    }
}

/// What one instruction set adds to the common grammar. Its rules are tried first.
pub struct Dialect {
    pub rules: &'static [Rule],
    /// Common rules, or families, that it cannot use. A rule that needs an instruction which it lacks is off too.
    pub off: &'static [&'static str],
    pub instructions: &'static [Instruction],
}
