//! Fills vectors from the rows of a block.

use super::grouping::fill;
use super::{POINTER, Packer};
use crate::graph::block::terms::{Cell, Term};
use crate::graph::nodes::{Id, Lane, Op, Scalar};
use itertools::Itertools;

/// A load may span this many times the elements that are needed of it.
const MOST_SPREAD: i64 = 4;

fn are_consecutive(cells: &[Cell]) -> bool {
    cells.iter().tuple_windows().all(|(one, &next)| one.after(1) == next)
}

impl Packer<'_, '_> {
    /// Packs like terms as the cells that they come from lie. If those do not tell them apart, in the source's order.
    pub(super) fn in_memory_order(&self, terms: &[Term]) -> Vec<Vec<Term>> {
        let position = |&term: &Term| self.terms.position(term).unwrap_or((0, 0, term, 0));
        let is_told = terms.iter().map(position).all_unique();
        let terms = terms.iter().copied().sorted_by_key(|term| (is_told.then(|| position(term)), *term)).collect_vec();
        let step = terms.get(1).map(|next| position(next).3 - position(&terms[0]).3);
        let follows = |one: &Term, next: &Term| {
            let (one, next) = (position(one), position(next));
            (one.0, one.2, step) == (next.0, next.2, Some(next.3 - one.3))
        };
        fill(terms.chunk_by(follows), self.lanes).into_iter().map(|pieces| pieces.concat()).collect()
    }

    pub fn address(&mut self, base: usize, distance: Term, offset: i64) -> Id {
        let base = self.graph().add(Op::Outer(base), POINTER, &[]);
        // The part that changes from step to step is the same for all the rows of a step.
        let (parts, constant) = self.terms.parts(distance);
        let (varying, fixed): (Vec<_>, Vec<_>) = parts.into_iter().partition(|&(term, _)| self.terms.varies(term));
        let parts = [self.terms.sum(varying, 0), self.terms.sum(fixed, constant), self.terms.constant(offset)];
        parts.into_iter().fold(base, |pointer, part| {
            let part = self.value(&[part], 64);
            self.graph().add(Op::Offset(1), POINTER, &[pointer, part])
        })
    }

    /// Any load begins and ends with a cell that the source reads.
    pub(super) fn load(&mut self, cells: &[Cell]) -> Id {
        if cells.iter().all_equal() || are_consecutive(cells) {
            return self.span(cells[0], if cells.iter().all_equal() { 1 } else { cells.len() });
        }
        let runs = cells.chunk_by(|one, next| one.after(1) == *next).collect_vec();
        if runs.iter().map(|run| run.len()).all_equal()
            && runs[0].len() as u32 * cells[0].bits >= 32
            && runs[0].len() > 1
        {
            let distinct = runs.iter().copied().unique().collect_vec();
            return self.joined(&distinct, cells);
        }
        if let Some(value) = self.as_fields(cells).or_else(|| self.window(cells)).or_else(|| self.load_column(cells)) {
            return value;
        }
        let (first, second) = cells.split_at(cells.len() / 2);
        self.joined(&[first, second], cells)
    }

    /// The cells, out of one load for each part.
    fn joined(&mut self, parts: &[&[Cell]], cells: &[Cell]) -> Id {
        let sources = parts.iter().map(|part| (self.load(part), part.len())).collect_vec();
        let all = parts.concat();
        let place = |cell: &Cell| all.iter().position(|each| each == cell).expect("a part has it");
        self.pick(&sources, if all == cells { (0..all.len()).collect() } else { cells.iter().map(place).collect() })
    }

    pub(super) fn span(&mut self, first: Cell, count: usize) -> Id {
        let address = self.address(first.row.base, first.row.distance, first.offset);
        let op = if count == 1 { Op::Fetch(1) } else { Op::Span(count as u32) };
        self.graph().add(op, Scalar::Int(first.bits), &[address])
    }

    /// Every second or fourth element is a part of a wider integer, which a shift and a truncation take out.
    fn as_fields(&mut self, cells: &[Cell]) -> Option<Id> {
        let (first, bits) = (cells[0], cells[0].bits);
        let factor: i64 =
            [2, 4].into_iter().find(|&factor| first.after(factor) == cells[1] && factor as u32 * bits <= 32)?;
        let is_whole = |cell: &Cell, field: i64| {
            [-field, factor - 1 - field].iter().all(|&end| self.loaded.contains(&cell.after(end)))
        };
        let usual = first.offset.div_euclid(first.bytes());
        let mut fields = (0..factor).map(|more| (usual + more).rem_euclid(factor));
        let field = fields.find(|&field| cells.iter().all(|cell| is_whole(cell, field)))?;
        let wide = cells.iter().map(|cell| Cell { bits: factor as u32 * bits, ..cell.after(-field) }).collect_vec();
        let runs = wide.chunk_by(|one, next| one.after(1) == *next).collect_vec();
        let words = runs.iter().map(|run| run.len()).all_equal().then(|| self.joined(&runs, &wide))?;
        let shifted = self.apply_number(Lane::LShr, words, field * i64::from(bits));
        Some(self.graph().resize(shifted, bits, false))
    }

    /// One load and a shuffle, for cells that lie close together in any order.
    pub(super) fn window(&mut self, cells: &[Cell]) -> Option<Id> {
        let first = *cells.iter().min_by_key(|cell| cell.offset)?;
        let number =
            |cell: &Cell| Some((cell.offset - first.offset) / first.bytes()).filter(|&it| first.after(it) == *cell);
        let numbers = cells.iter().map(number).collect::<Option<Vec<_>>>()?;
        let needed =
            Some(numbers.iter().max()? + 1).filter(|&it| it <= MOST_SPREAD * cells.iter().unique().count() as i64)?;
        let whole = (needed as u64).next_power_of_two() as i64;
        let is_read =
            |&start: &i64| [start, start + whole - 1].iter().all(|&end| self.loaded.contains(&first.after(end)));
        let (start, count) = (needed - whole..=0).rev().find(is_read).map_or((0, needed), |start| (start, whole));
        let source = self.span(first.after(start), count as usize);
        Some(self.pick(&[(source, count as usize)], numbers.into_iter().map(|it| (it - start) as usize).collect()))
    }
}
