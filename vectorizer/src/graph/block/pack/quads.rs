//! Sums of weighted bytes on AArch64, where one instruction multiplies and adds four taps of each of four sums.

use super::Packer;
use super::products::{Numbered, Weighted};
use crate::graph::block::terms::{Cell, Term};
use crate::graph::nodes::{Id, Lane, Op, Scalar};
use crate::graph::patterns::Instruction;
use itertools::Itertools;

/// The taps in one dot product, and so also the sums that one register holds.
pub(super) const QUAD: usize = 4;

impl Packer<'_, '_> {
    /// Gives the numbers of the columns that it has taken, and what they come to.
    pub(super) fn in_quads(&mut self, found: &[Numbered]) -> Option<(Vec<usize>, Vec<Id>)> {
        let instruction = self.grammar.instruction("usquads", 8).or(self.grammar.instruction("squads", 8))?;
        let mut left = found.iter().filter(|(_, each)| each.weights.iter().all_equal()).collect_vec();
        let lanes = Some(left.first()?.1.bytes.len()).filter(|lanes| lanes.is_multiple_of(QUAD))?;
        let (mut taken, mut values) = (Vec::new(), Vec::new());
        while let Some((count, more)) = self.along_a_row(instruction, &left.iter().map(|it| &it.1).collect_vec()) {
            taken.extend(left.drain(..count));
            values.extend(more);
        }
        // Constant weights do as well in partial sums of 16 bits.
        left.retain(|(_, each)| self.terms.as_constant(each.weights[0]).is_none() && lanes.is_multiple_of(2 * QUAD));
        for &quad in left.as_chunks::<QUAD>().0 {
            taken.extend(quad);
            values.push(self.interleaved(instruction, quad.map(|it| &it.1)));
        }
        // Flipping the top bit has taken 128 from each byte.
        let lost = taken.iter().map(|(_, each)| (each.weights[0], if is_signed(instruction) { 128 } else { 0 }));
        let lost = self.terms.sum(lost, 0);
        values.push(self.value(&vec![lost; lanes], 32));
        (!taken.is_empty()).then(|| (taken.iter().map(|it| it.0).collect(), values))
    }

    fn flipped(&mut self, instruction: &Instruction, bytes: Id) -> Id {
        if is_signed(instruction) { self.apply_number(Lane::Xor, bytes, 128) } else { bytes }
    }

    /// Each of `windows` has the four bytes of each of four sums.
    fn dot_products(&mut self, instruction: &'static Instruction, windows: &[Id], weights: &[Term]) -> Id {
        let weights = self.value(&weights.repeat(QUAD), 8);
        let product =
            |&bytes: &Id| (self.graph().add(Op::Machine(instruction), Scalar::Int(32), &[bytes, weights]), QUAD);
        let products = windows.iter().map(product).collect_vec();
        self.pick(&products, (0..QUAD * windows.len()).collect())
    }

    /// Takes the first columns if they slide along rows. One load and a shuffle give the windows of four sums, and later
    /// taps reuse them.
    fn along_a_row(&mut self, instruction: &'static Instruction, columns: &[&Weighted]) -> Option<(usize, Vec<Id>)> {
        let starts = self.cells(&columns.first()?.bytes)?;
        let is_tap = |&(each, number): &(&&Weighted, i64)| {
            self.cells(&each.bytes) == Some(starts.iter().map(|start| start.after(number)).collect())
        };
        let taps = columns.iter().zip(0..).take_while(is_tap).map(|(each, _)| each.weights[0]).collect_vec();
        let slides = |quad: &[Cell]| quad.iter().copied().eq((0..QUAD as i64).map(|step| quad[0].after(step)));
        if taps.len() < QUAD || !starts.chunks(QUAD).all(slides) {
            return None;
        }
        let (zero, mut values) = (self.terms.constant(0), Vec::new());
        for done in (0..taps.len()).step_by(QUAD) {
            // The last window ends with the last tap, and has no weight for those that are done.
            let first = done.min(taps.len() - QUAD);
            let weights = (first..first + QUAD).map(|tap| if tap < done { zero } else { taps[tap] }).collect_vec();
            let windows = |quad: &[Cell]| {
                let cells =
                    quad.iter().cartesian_product(first..first + QUAD).map(|(start, tap)| start.after(tap as i64));
                self.window(&cells.collect_vec()).map(|bytes| self.flipped(instruction, bytes))
            };
            let windows = starts.chunks(QUAD).map(windows).collect::<Option<Vec<_>>>()?;
            values.push(self.dot_products(instruction, &windows, &weights));
        }
        Some((taps.len(), values))
    }

    /// For any four columns, as of a vertical filter. Other rows of results reuse the pairs and the quads that it makes.
    fn interleaved(&mut self, instruction: &'static Instruction, columns: [&Weighted; QUAD]) -> Id {
        let lanes = columns[0].bytes.len();
        let [first, second, third, fourth] = columns.map(|column| {
            let bytes = self.value(&column.bytes, 8);
            (self.flipped(instruction, bytes), lanes)
        });
        let mut windows = Vec::new();
        for half in (0..lanes).step_by(2 * QUAD) {
            let pairs = [[first, second], [third, fourth]].map(|pair| {
                let bytes = self.pick(&pair, (half..half + 2 * QUAD).flat_map(|at| [at, lanes + at]).collect());
                // LLVM would merge the two shuffles into a lookup in four registers.
                (self.graph().apply(Lane::Hide, &[bytes]), QUAD * QUAD)
            });
            windows.extend([0, QUAD].map(|from| {
                let places = (from..from + QUAD).flat_map(|at| [0, 1, 16, 17].map(|byte| 2 * at + byte));
                self.pick(&pairs, places.collect())
            }));
        }
        self.dot_products(instruction, &windows, &columns.map(|column| column.weights[0]))
    }
}

fn is_signed(instruction: &Instruction) -> bool {
    instruction.name == "squads"
}
