//! The rules of all targets together.

use super::isa;
use super::patterns::{COMMON_RULES, Rule};
use itertools::Itertools;

fn all_rules() -> impl Iterator<Item = &'static Rule> {
    COMMON_RULES.iter().chain(isa::all_sets().flat_map(|set| set.dialect.rules))
}

/// The name of every rule of any target.
pub fn rule_names() -> Vec<&'static str> {
    all_rules().map(|rule| rule.name).unique().collect()
}

/// Every row of every target's grammar, as a plan's description shows those that fired.
pub fn rule_texts() -> Vec<String> {
    all_rules().map(Rule::to_string).unique().collect()
}

#[test]
fn plan_names_know_every_family() {
    assert!(all_rules().map(|rule| rule.family).sorted().dedup().eq(model::plan::FAMILIES.iter().copied()));
}
