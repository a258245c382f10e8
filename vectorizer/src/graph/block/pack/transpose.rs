//! Turns rows into columns by steps that interleave two vectors, which the other columns then share.

use super::Packer;
use crate::graph::block::terms::Cell;
use crate::graph::nodes::Id;
use itertools::Itertools;

/// Wider registers shuffle cheaply only within parts of this size.
pub(super) const SEGMENT_BITS: usize = 128;
const FEWEST_ROWS: usize = 4;

impl Packer<'_, '_> {
    /// A vector that has one lane of each source side by side, with its size and the first of those lanes. The number of
    /// sources and their size are powers of two.
    pub(super) fn transposed(&mut self, sources: &[Id], size: usize, mut lane: usize, bits: u32) -> (Id, usize, usize) {
        // Each source holds `kept` runs, and each run holds one lane of `run` of the first sources.
        let (mut sources, mut kept, mut run) = (sources.to_vec(), size, 1);
        while sources.len() > 1 {
            let (size, fitting) = (kept * run, (SEGMENT_BITS / bits as usize / (2 * run)).clamp(1, kept));
            let first = lane / fitting * fitting;
            let places = itertools::iproduct!(first..first + fitting, [0, size], 0..run);
            let lanes = places.map(|(number, side, within)| side + number * run + within).collect_vec();
            sources =
                sources.chunks(2).map(|two| self.pick(&[(two[0], size), (two[1], size)], lanes.clone())).collect();
            (kept, run, lane) = (fitting, 2 * run, lane - first);
        }
        (sources[0], kept * run, lane * run)
    }

    /// One cell from each of some rows, if the source reads its neighbours in all of them.
    pub(super) fn load_column(&mut self, cells: &[Cell]) -> Option<Id> {
        let (first, is_read) =
            (cells[0], |step: &i64| cells.iter().all(|cell| self.loaded.contains(&cell.after(*step))));
        if cells.len() < FEWEST_ROWS || !cells.len().is_power_of_two() {
            return None;
        }
        let most = SEGMENT_BITS as i64 / i64::from(first.bits);
        let pitch =
            if cells[1].row == first.row { (cells[1].offset - first.offset).abs() / first.bytes() } else { most };
        // Each column of one stretch has to find the same windows.
        let reach = |sign: i64| (1..=4 * most).map(|step| sign * step).take_while(is_read).count() as i64;
        let (before, after) = (reach(-1), reach(1));
        let size = 1 << (before + after + 1).min(most).min(pitch).checked_ilog2().filter(|&power| power > 0)?;
        let lane = (before % size).max(size - 1 - after);
        let rows = cells.iter().map(|cell| self.span(cell.after(-lane), size as usize)).collect_vec();
        let (value, lanes, start) = self.transposed(&rows, size as usize, lane as usize, first.bits);
        Some(self.pick(&[(value, lanes)], (start..start + cells.len()).collect()))
    }
}
