//! What a block loads and stores, and in which order.
//!
//! Cells of one row are told apart by their offsets. Those of different rows are taken to be apart, which
//! [`crate::graph::block::overlap`] then has to prove or to test.

use crate::Refusal;
use crate::graph::block::terms::{Cell, Row, Term};
use llvm::ir::{Metadata, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet};

/// What a load or a store tells alias analysis.
type Tags<'m> = [Option<Metadata<'m>>; 3];

/// The last value that a cell is given.
#[derive(Clone, Copy)]
pub struct Stored {
    pub cell: Cell,
    pub value: Term,
    pub stretch: Stretch,
}

/// By row and offset.
pub type Contents = BTreeMap<(Row, i64), Stored>;

/// Some accesses of one class to one row.
#[derive(Clone, Copy)]
pub struct Stretch {
    pub row: Row,
    pub class: usize,
    /// The offsets of the first byte and of the one past the last.
    pub bytes: (i64, i64),
    /// When the first and the last of them run.
    pub times: (usize, usize),
}

#[derive(Default)]
pub struct Memory<'m> {
    pub stored: Contents,
    /// The cells whose stores wait until a loop over rows has ended.
    pub kept: Vec<Cell>,
    /// The cells that are read before the block stores to them.
    pub loaded: FxHashSet<Cell>,
    /// Those of them that the source reads only under a condition on data.
    pub(super) doubtful: Vec<Cell>,
    /// What the arm of a branch that is being followed is sure to have read.
    pub(super) read_in_arm: Vec<Cell>,
    /// For each row, the offsets of the first byte that is sure to be accessed and of the one past the last.
    pub(super) certain: FxHashMap<Row, (i64, i64)>,
    /// By row and class.
    pub reads: BTreeMap<(Row, usize), Stretch>,
    pub writes: BTreeMap<(Row, usize), Stretch>,
    /// An access of each class. Alias analysis cannot tell those of one class apart.
    pub classes: Vec<Value<'m>>,
    pub(super) class_numbers: FxHashMap<(usize, Option<Tags<'m>>), usize>,
    /// Whether a `noalias` scope opens more than once, and so says nothing about two accesses.
    pub reopens_scopes: bool,
    /// The parts of addresses that are taken to fit 32 bits, each with whether it is signed.
    pub unwrapped: BTreeSet<(Term, bool)>,
    pub(super) time: usize,
}

impl Stretch {
    pub fn join(self, other: Self) -> Self {
        let bytes = (self.bytes.0.min(other.bytes.0), self.bytes.1.max(other.bytes.1));
        Self { bytes, times: (self.times.0.min(other.times.0), self.times.1.max(other.times.1)), ..self }
    }
}

impl<'m> Memory<'m> {
    pub(super) fn note(&mut self, access: Value<'m>, cell: Cell, is_store: bool) -> Stretch {
        let tags = ["tbaa", "alias.scope", "noalias"].map(|kind| access.metadata(kind));
        let class =
            *self.class_numbers.entry((cell.row.base, access.access().map(|_| tags))).or_insert(self.classes.len());
        self.classes.extend((class == self.classes.len()).then_some(access));
        self.time += 1;
        let bytes = (cell.offset, cell.offset + cell.bytes());
        let stretch = Stretch { row: cell.row, class, bytes, times: (self.time, self.time) };
        let all = if is_store { &mut self.writes } else { &mut self.reads };
        all.entry((cell.row, class)).and_modify(|known| *known = known.join(stretch)).or_insert(stretch);
        stretch
    }

    /// Puts off the store to a cell, and gives its value.
    pub fn keep(&mut self, cell: Cell) -> Term {
        self.kept.push(cell);
        self.stored.remove(&(cell.row, cell.offset)).expect("the cell has been stored").value
    }

    /// Notes that all of a row between these bytes and those known before lies in one object.
    pub(super) fn confirm(&mut self, row: Row, (start, end): (i64, i64)) {
        let known = self.certain.entry(row).or_insert((start, end));
        *known = (known.0.min(start), known.1.max(end));
    }

    /// The same for the cells that have been stored or read in every arm of a branch.
    pub(super) fn confirm_arms(&mut self) {
        let cells: Vec<_> = self.stored.values().map(|stored| stored.cell).chain(self.read_in_arm.drain(..)).collect();
        cells.into_iter().for_each(|cell| self.confirm(cell.row, (cell.offset, cell.after(1).offset)));
    }

    /// Whether all that it loads can be loaded whatever the data.
    pub fn can_load_all(&self) -> bool {
        let is_inside = |cell: &Cell, &(start, end): &(i64, i64)| start <= cell.offset && cell.after(1).offset <= end;
        self.doubtful.iter().all(|cell| self.certain.get(&cell.row).is_some_and(|bytes| is_inside(cell, bytes)))
    }

    /// What the block has stored in a cell, if it has stored all of it or none.
    pub(super) fn content(&self, cell: Cell) -> Result<Option<Term>, Refusal> {
        let near = self.stored.range((cell.row, cell.offset - 7)..(cell.row, cell.after(1).offset));
        match near.map(|(_, stored)| stored).find(|stored| stored.cell.after(1).offset > cell.offset) {
            Some(stored) if stored.cell != cell => Err(Refusal::MixedSizes),
            found => Ok(found.map(|stored| stored.value)),
        }
    }
}
