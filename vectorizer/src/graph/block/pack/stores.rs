//! Packs the values that a block stores.

use super::grouping::fill;
use super::transpose::SEGMENT_BITS;
use super::{Packer, grouped};
use crate::graph::block::terms::{Cell, Term};
use crate::graph::block::trace::{Stored, Stretch};
use crate::graph::nodes::Id;
use itertools::Itertools;

const PERIODS: std::ops::RangeInclusive<usize> = 2..=4;
const FEWEST_PERIODS: usize = 4;

/// Some lanes of a vector that go side by side into one row.
pub struct Store {
    pub value: Id,
    pub lanes: std::ops::Range<usize>,
    pub address: Id,
    /// One for each class of access among them.
    pub stretches: Vec<Stretch>,
}

impl Store {
    /// When the source begins it.
    pub fn time(&self) -> Option<usize> {
        self.stretches.iter().map(|stretch| stretch.times.0).min()
    }
}

fn runs(stored: &[Stored]) -> impl Iterator<Item = &[Stored]> {
    stored.chunk_by(|one, next| one.cell.after(1) == next.cell)
}

fn values(stored: &[Stored]) -> Vec<Term> {
    stored.iter().map(|each| each.value).collect()
}

impl Packer<'_, '_> {
    /// The cells of each array, in the order of memory.
    fn by_array(&self, stored: &[Stored]) -> Vec<Vec<Stored>> {
        let sorted = stored.iter().copied().sorted_by_key(|each| self.terms.position_of(each.cell));
        grouped(sorted, |each| (each.cell.row.base, each.cell.bits))
    }

    /// The piece's values are the lanes from `start` on.
    fn store(&mut self, value: Id, start: usize, piece: &[Stored]) -> Store {
        let by_class = grouped(piece.iter().map(|each| each.stretch), |stretch| stretch.class);
        let stretches = by_class.into_iter().filter_map(|all| all.into_iter().reduce(Stretch::join)).collect();
        let Cell { row, offset, .. } = piece[0].cell;
        let address = self.address(row.base, row.distance, offset);
        Store { value, lanes: start..start + piece.len(), address, stretches }
    }

    pub fn stores(&mut self, stored: &[Stored]) -> Vec<Store> {
        let mut stores = Vec::new();
        for array in self.by_array(stored) {
            let (bits, packs) = (array[0].cell.bits, self.packs_to_reorder(&array));
            for pieces in fill(runs(&array), self.lanes) {
                let terms = values(&pieces.concat());
                let needed = packs.iter().filter(|pack| pack.iter().any(|term| terms.contains(term))).cloned();
                let value = if packs.is_empty() {
                    self.value(&terms, bits)
                } else {
                    self.in_groups(&terms, bits, needed.collect())
                };
                let mut start = 0;
                for piece in pieces {
                    stores.push(self.store(value, start, piece));
                    start += piece.len();
                }
            }
        }
        stores
    }

    /// If like values are stored in another order than that of their inputs, as in a zigzag, the vectors in which to
    /// compute them. Then only the results are shuffled.
    fn packs_to_reorder(&self, array: &[Stored]) -> Vec<Vec<Term>> {
        let terms = values(array);
        let Some(positions) = terms.iter().map(|&term| self.terms.position(term)).collect::<Option<Vec<_>>>() else {
            return Vec::new();
        };
        let is_scattered = |run: &[Stored]| {
            let positions = run.iter().filter_map(|each| self.terms.position(each.value)).tuple_windows();
            !positions.map(|(one, next)| (next.2 == one.2).then_some(next.3 - one.3)).all_equal()
        };
        if self.network.holds(&terms) || !runs(array).any(is_scattered) {
            return Vec::new();
        }
        let are_alike = terms.iter().map(|&term| self.terms.shape(term)).all_equal() && positions.iter().all_unique();
        if are_alike {
            return self.in_memory_order(&terms);
        }
        let phases = PERIODS.into_iter().find_map(|period| self.phases(array, period)).unwrap_or_default();
        phases.iter().flat_map(|phase| self.in_memory_order(phase)).collect()
    }

    /// Every second or third value and so on, if each of those comes from the next element, as in enlarging an image.
    fn phases(&self, array: &[Stored], period: usize) -> Option<Vec<Vec<Term>>> {
        let follows = |(one, next): (&Stored, &Stored)| {
            let [one, next] =
                [one, next].map(|it| self.terms.position(it.value).map(|at| (self.terms.shape(it.value), at)));
            one.zip(next).is_some_and(|((shape, one), (same, next))| {
                (shape, one.2) == (same, next.2)
                    && (1..period as i64 * array[0].cell.bytes()).contains(&(next.3 - one.3))
            })
        };
        let is_periodic = |run: &[Stored]| {
            run.len() >= FEWEST_PERIODS * period
                && run.len().is_multiple_of(period)
                && run.iter().zip(&run[period..]).all(follows)
        };
        let phase = |first: usize| array[first..].iter().step_by(period).map(|each| each.value).collect();
        runs(array).all(is_periodic).then(|| (0..period).map(phase).collect())
    }

    /// Takes out the rows whose elements are unlike each other, but like those of other rows. Each of their columns is
    /// computed as a vector, and the columns are then transposed.
    pub fn store_columns(&mut self, stored: &mut Vec<Stored>) -> Vec<Store> {
        let (mut stores, arrays) = (Vec::new(), self.by_array(&std::mem::take(stored)));
        for like in arrays.iter().flat_map(|array| grouped(runs(array), |run| run.len())) {
            let (width, bits) = (like[0].len(), like[0][0].cell.bits);
            let is_varied = !like[0].iter().map(|each| self.terms.shape(each.value)).all_equal();
            for rows in fill(std::iter::once(&like[..]), self.lanes).into_iter().flatten() {
                if !is_varied || rows.len() == 1 {
                    stored.extend(rows.concat());
                    continue;
                }
                let column = |number: usize| self.value(&rows.iter().map(|row| row[number].value).collect_vec(), bits);
                let (columns, mut done) = ((0..width).map(column).collect_vec(), 0);
                for part in fill(std::iter::once(&columns[..]), SEGMENT_BITS / bits as usize).into_iter().flatten() {
                    for (number, row) in rows.iter().enumerate() {
                        let (value, _, start) = self.transposed(part, rows.len(), number, bits);
                        stores.push(self.store(value, start, &row[done..done + part.len()]));
                    }
                    done += part.len();
                }
            }
        }
        stores
    }
}
