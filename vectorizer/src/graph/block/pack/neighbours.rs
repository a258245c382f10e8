//! Sums of every second byte, as in halving an image, in the instruction that adds neighbouring lanes.

use super::Packer;
use super::products::Column;
use crate::graph::block::terms::Term;
use crate::graph::nodes::{Id, Op, Scalar};
use itertools::Itertools;

impl Packer<'_, '_> {
    /// Takes out the columns that are every second byte of some rows, and gives their products. One instruction takes the
    /// even bytes together with the odd ones, or else gives those no weight.
    pub(super) fn neighbours(&mut self, sums: &[Term], columns: &mut Vec<Column>) -> Vec<Id> {
        let (mut taken, mut values) = (Vec::new(), Vec::new());
        let Some(instruction) = self.grammar.instruction("addneighbours", 8) else { return values };
        let spaced = |(at, column): (usize, &Column)| {
            let each = self.as_weighted(column).filter(|each| each.weights.iter().all_equal())?;
            let cells = self.cells(&each.bytes).filter(|all| all.iter().all(|cell| cell.bits == 8))?;
            (cells[0].after(2) == cells[1]).then_some((at, cells, each))
        };
        let mut left = columns.iter().enumerate().filter_map(spaced).collect_vec();
        // Only x86 has such a multiply. Other targets add neighbours with no weights.
        let (weighs, zero) = (self.grammar.instruction("mulbytepairs", 8).is_some(), self.terms.constant(0));
        left.retain(|(.., each)| weighs || self.terms.as_constant(each.weights[0]) == Some(1));
        while !left.is_empty() {
            let (at, cells, each) = left.remove(0);
            let moved = |by: i64| cells.iter().map(|cell| cell.after(by)).collect_vec();
            let multiplies = self.terms.as_constant(each.weights[0]).is_some_and(|it| it.abs().count_ones() > 1);
            let is_read = |by: &i64| moved(*by).iter().all(|cell| self.loaded.contains(cell));
            let partner = left.iter().position(|(_, odd, other)| *odd == moved(1) && self.can_add(sums, &each, other));
            let sides = if cells[0].offset % 2 == 0 { [1, -1] } else { [-1, 1] };
            let (first, weights) = match (partner.map(|it| left.remove(it)), sides.into_iter().find(is_read)) {
                (Some((other_at, _, other)), _) => {
                    taken.push(other_at);
                    (0, [each.weights[0], other.weights[0]])
                }
                (None, Some(1)) if multiplies => (0, [each.weights[0], zero]),
                (None, Some(_)) if multiplies => (-1, [zero, each.weights[0]]),
                _ => continue,
            };
            taken.push(at);
            let bytes = self.load(&moved(first).into_iter().interleave(moved(first + 1)).collect_vec());
            let args = [bytes, self.value(&weights.repeat(cells.len()), 8)];
            values.push(self.graph().add(Op::Machine(instruction), Scalar::Int(16), &args));
        }
        taken.into_iter().sorted().rev().for_each(|at| drop(columns.remove(at)));
        values
    }
}
