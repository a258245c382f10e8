//! What a block computes, as whole numbers of no fixed size.
//!
//! A value of the source equals its term in as many low bits as its type has. So extensions and truncations leave no
//! trace unless they can change a number, sums are flat, and elements that LLVM has spelled differently look alike.

mod algebra;
mod arms;
mod butterflies;
mod corners;
mod factoring;
mod fractions;
mod idioms;
#[cfg(test)]
mod proofs;
mod range;
mod row_sums;
mod short_sums;

pub use algebra::common_factor;
pub use range::lane_for;

use crate::graph::nodes::Range;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::hash::BuildHasher;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(u32);

/// A pointer from before the block, by its number among the inputs, plus a distance that has no constant part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Row {
    pub base: usize,
    pub distance: Term,
}

/// An integer in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cell {
    pub row: Row,
    pub offset: i64,
    pub bits: u32,
}

/// Orders cells as a block lies in memory: by pointer, by the pitches in the row, and by offset.
pub type Position = (usize, i64, Term, i64);

/// The operands of each are in brackets.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// With a factor for each operand. No operand is a sum, and with none it is a constant.
    Sum {
        constant: i64,
        factors: Vec<i64>,
    },
    /// A value from before the block or the step, by its number. Of a pointer, its address.
    Input(usize),
    /// What a cell holds before the block's stores, read as unsigned.
    Load(Cell),
    /// The number that the low bits make. [value]
    Wrap {
        bits: u32,
        signed: bool,
    },
    /// A sum that stays whole in the sums that use it. [sum]
    Shared,
    Product,
    /// Two to the power of its operand.
    Power,
    /// Rounds down. [value, distance]
    ShiftRight,
    /// Rounds towards zero. [value, positive constant]
    Quotient,
    And,
    Or,
    Xor,
    Min,
    Max,
    Abs,
    /// These give 0 or 1.
    Less,
    Equal,
    /// [0 or 1, if 1, if 0]
    Select,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub kind: Kind,
    pub args: Vec<Term>,
}

struct Entry {
    node: Node,
    range: Range,
    shape: u64,
    layout: u64,
    position: Option<Position>,
    varies: bool,
}

#[derive(Default)]
pub struct Terms {
    entries: Vec<Entry>,
    known: FxHashMap<Node, Term>,
    short_sums: FxHashSet<Term>,
}

impl Cell {
    pub fn bytes(self) -> i64 {
        (self.bits / 8).into()
    }

    /// The cell so many elements further on.
    pub fn after(self, elements: i64) -> Self {
        Self { offset: self.offset + elements * self.bytes(), ..self }
    }
}

impl std::ops::Index<Term> for Terms {
    type Output = Node;

    fn index(&self, term: Term) -> &Node {
        &self.entry(term).node
    }
}

impl Terms {
    fn entry(&self, term: Term) -> &Entry {
        &self.entries[term.0 as usize]
    }

    pub fn range(&self, term: Term) -> Range {
        self.entry(term).range
    }

    /// The same for terms that differ only in their constants and in the cells that they load.
    pub fn shape(&self, term: Term) -> u64 {
        self.entry(term).shape
    }

    /// The same for like terms whose cells of one array lie in the same way around the first.
    pub fn layout(&self, term: Term) -> u64 {
        self.entry(term).layout
    }

    /// That of the first cell that it depends on.
    pub fn position(&self, term: Term) -> Option<Position> {
        self.entry(term).position
    }

    pub fn position_of(&self, Cell { row, offset, .. }: Cell) -> Position {
        let pitches = self.parts(row.distance).0.iter().fold(0_i64, |all, &(_, factor)| all.wrapping_add(factor));
        (row.base, pitches, row.distance, offset)
    }

    pub fn reads_memory(&self, term: Term) -> bool {
        self.position(term).is_some()
    }

    /// Whether it can differ from one step over the rows to the next.
    pub fn varies(&self, term: Term) -> bool {
        self.entry(term).varies
    }

    pub fn input(&mut self, number: usize, range: Range, varies: bool) -> Term {
        let term = self.insert(Node { kind: Kind::Input(number), args: Vec::new() });
        let entry = &mut self.entries[term.0 as usize];
        (entry.range, entry.varies) = (range, varies);
        term
    }

    /// Adds a node as it is.
    fn insert(&mut self, node: Node) -> Term {
        if let Some(&term) = self.known.get(&node) {
            return term;
        }
        // A sum of the operands' shapes does not depend on their order.
        let of_args = node.args.iter().fold(0_u64, |all, &arg| all.wrapping_add(self.shape(arg).rotate_left(17)));
        let mut position = node.args.iter().filter_map(|&arg| self.position(arg)).min();
        let mut varies = node.args.iter().any(|&arg| self.varies(arg));
        let shape = match &node.kind {
            Kind::Load(cell) => {
                (position, varies) = (Some(self.position_of(*cell)), self.varies(cell.row.distance));
                FxBuildHasher.hash_one((cell.row.base, cell.bits, varies))
            }
            Kind::Sum { .. } => FxBuildHasher.hash_one((node.args.len(), of_args)),
            kind => FxBuildHasher.hash_one((kind, of_args)),
        };
        let placed = |&arg: &Term| {
            let both = self.position(arg).zip(position).filter(|(own, first)| own.0 == first.0);
            FxBuildHasher.hash_one((self.layout(arg), both.map(|(own, first)| (own.1 != first.1, own.3 - first.3))))
        };
        let layout = node.args.iter().map(placed).fold(0, u64::wrapping_add);
        let (term, range) = (Term(self.entries.len() as u32), self.infer_range(&node));
        self.known.insert(node.clone(), term);
        self.entries.push(Entry { node, range, shape, layout, position, varies });
        term
    }

    /// The terms that the roots need, operands first.
    pub fn live(&self, roots: &[Term]) -> Vec<Term> {
        let mut needed = vec![false; self.entries.len()];
        roots.iter().for_each(|root| needed[root.0 as usize] = true);
        for (index, entry) in self.entries.iter().enumerate().rev() {
            if needed[index] {
                entry.node.args.iter().for_each(|arg| needed[arg.0 as usize] = true);
            }
        }
        (0..).zip(needed).filter(|&(_, is_needed)| is_needed).map(|(index, _)| Term(index)).collect()
    }

    /// Makes the roots anew. `change` gets each term that they need and its new form, and gives one of the same value.
    fn rebuild(&mut self, roots: &mut [Term], mut change: impl FnMut(&mut Self, Term, Term) -> Term) {
        let mut new = FxHashMap::default();
        for old in self.live(roots) {
            let Node { kind, args } = self[old].clone();
            let remade = match args.iter().map(|arg| new[arg]).collect::<Vec<_>>() {
                same if same == args => old,
                args => self.make(kind, &args),
            };
            self.restrict(remade, self.range(old));
            new.insert(old, change(self, old, remade));
        }
        roots.iter_mut().for_each(|root| *root = new[root]);
    }
}
