//! Applies a target's rules to a graph.

use super::matching::Matcher;
use super::rules::Rewrite;
use super::syntax::Pattern;
use super::{COMMON_RULES, Dialect, Instruction, Rule};
use crate::graph::isa::Fault;
use crate::graph::nodes::{Graph, Id, Node, Rate, Roots};
use crate::graph::target::Target;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

/// A family's rules feed each other, but never for longer than this.
const MOST_ROUNDS: usize = 8;
const LANE_SIZES: [u32; 3] = [8, 16, 32];

/// A rule, and its patterns once they have been needed.
pub(super) type Parsed = (&'static Rule, OnceCell<[Pattern; 2]>);

thread_local!(static PARSED: RefCell<FxHashMap<*const Dialect, Rc<[Parsed]>>> = Default::default());

impl Dialect {
    fn all_rules(&self) -> Rc<[Parsed]> {
        let is_on = |rule: &&Rule| !self.off.contains(&rule.name) && !self.off.contains(&rule.family);
        self.rules.iter().chain(COMMON_RULES.iter().filter(is_on)).map(|rule| (rule, OnceCell::new())).collect()
    }
}

/// The rules of one target.
pub struct Grammar<'a> {
    pub(super) target: &'a Target,
    pub(super) rules: Rc<[Parsed]>,
    instructions: Vec<&'static Instruction>,
}

impl<'a> Grammar<'a> {
    pub fn of(target: &'a Target) -> Self {
        let dialect = target.isa.dialect;
        let rules =
            PARSED.with_borrow_mut(|parsed| parsed.entry(dialect).or_insert_with(|| dialect.all_rules()).clone());
        let needs = dialect.instructions.iter().map(|instruction| instruction.needs).unique();
        let lacking: Vec<_> = needs.filter(|features| !target.has(features)).collect();
        let instructions = dialect.instructions.iter().filter(|instruction| !lacking.contains(&instruction.needs));
        Self { target, rules, instructions: instructions.collect() }
    }

    pub fn register_bits(&self) -> u32 {
        self.target.register_bits
    }

    pub fn avoids(&self, fault: Fault) -> bool {
        self.target.avoids(fault)
    }

    pub fn permutes_bytes(&self) -> bool {
        self.target.isa.permutes_bytes.is_some_and(|feature| self.target.has(feature))
    }

    pub fn accumulates_products(&self) -> bool {
        self.target.isa.accumulates_products
    }

    /// The target's instruction of this name for operands of this size, if it has one.
    pub fn instruction(&self, name: &str, bits: u32) -> Option<&'static Instruction> {
        self.instructions
            .iter()
            .copied()
            .find(|instruction| instruction.name == name && instruction.sizes.contains(&bits))
    }

    /// Applies a family's rules until none matches, and notes their names. `None` if none matched at all.
    pub fn rewrite(
        &self,
        graph: &mut Graph,
        roots: &Roots,
        family: &str,
        fired: &mut Vec<&'static Rule>,
    ) -> Option<Roots> {
        let rules: Vec<_> = self.rules.iter().filter(|(rule, _)| rule.family == family).collect();
        let mut current = roots.clone();
        for _ in 0..MOST_ROUNDS {
            let mut round = Round { grammar: self, rules: &rules, graph, fired, done: FxHashMap::default() };
            let [stores, results] =
                [&current.stores, &current.results].map(|ids| ids.iter().map(|&id| round.visit(id)).collect());
            let next = Roots { stores, results };
            if next == current {
                break;
            }
            current = next;
        }
        (current != *roots).then_some(current)
    }
}

/// One pass over a graph from its roots down, so that the largest pattern wins.
struct Round<'a> {
    grammar: &'a Grammar<'a>,
    rules: &'a [&'a Parsed],
    graph: &'a mut Graph,
    fired: &'a mut Vec<&'static Rule>,
    done: FxHashMap<Id, Id>,
}

impl Round<'_> {
    fn visit(&mut self, id: Id) -> Id {
        if self.graph.is_uniform(id) {
            return id;
        }
        if let Some(&result) = self.done.get(&id) {
            return result;
        }
        // A replacement may contain the node that it replaces.
        self.done.insert(id, id);
        let is_vector = self.graph.rate(id) == Rate::Varying || self.graph[id].op.accumulates();
        let replaced = if is_vector { self.replace(id) } else { None }.unwrap_or(id);
        let node = self.graph[replaced].clone();
        let args: Vec<_> = node.args.iter().map(|&arg| self.visit(arg)).collect();
        let result = if args == node.args { replaced } else { self.graph.insert(Node { args, ..node }) };
        self.done.insert(id, result);
        result
    }

    /// The narrowest lanes are tried first.
    fn replace(&mut self, id: Id) -> Option<Id> {
        let (rule, result) =
            LANE_SIZES.into_iter().cartesian_product(self.rules).find_map(|(bits, (rule, patterns))| {
                let result = match rule.rewrite {
                    Rewrite::Code(code) if bits == LANE_SIZES[0] => code(self.graph, self.grammar.target, id),
                    Rewrite::Code(_) => None,
                    Rewrite::Text(from, to) => {
                        let [from, to] = patterns.get_or_init(|| [from, to].map(Pattern::parse));
                        Matcher::new(self.graph, &self.grammar.instructions, id, bits).rewrite(from, to)
                    }
                };
                Some((rule, result.filter(|&result| result != id)?))
            })?;
        if !self.fired.iter().any(|&fired| std::ptr::eq(fired, *rule)) {
            self.fired.push(rule);
        }
        Some(result)
    }
}
