//! Filters along a row on x86. Each 16 bytes of a register are loaded with all that eight sums need, and a shuffle within
//! them gives each pair of taps.

use super::Packer;
use crate::graph::block::terms::{Cell, Term};
use crate::graph::nodes::{Id, Lane, Op, Scalar};
use crate::graph::patterns::Instruction;
use itertools::Itertools;

/// The bytes within which a shuffle is cheap, and the sums that they hold.
const SEGMENT: usize = 16;
const SUMS: usize = SEGMENT / 2;

/// A byte and its weight for each sum.
pub(super) type Tap = (Vec<Cell>, Vec<Term>);

/// The cells that neighbouring sums of one row need, and the bytes of a segment that they may take.
struct Stretch {
    first: Cell,
    last: Cell,
    room: i64,
}

/// Splits the sums where a segment or a row ends.
fn stretches(taps: &[Tap]) -> Option<Vec<Stretch>> {
    let starts = &taps[0].0;
    let runs = starts.chunks(SUMS).flat_map(|part| part.chunk_by(|one, next| one.after(1) == *next));
    let sums = runs.map(<[_]>::len).all_equal_value().ok().filter(|&sums| sums >= SUMS / 2)?;
    let stretch = |from: usize| {
        let cells = taps.iter().flat_map(|(cells, _)| &cells[from..from + sums]).copied();
        let (first, last) = cells.minmax_by_key(|cell| cell.offset).into_option()?;
        let room = 2 * sums as i64;
        (room / 2..room).contains(&(last.offset - first.offset)).then_some(Stretch { first, last, room })
    };
    (0..starts.len()).step_by(sums).map(stretch).collect()
}

impl Packer<'_, '_> {
    /// One load for each stretch if the source reads far enough around all of them, or else one for each of its ends.
    fn loads_of(&self, stretches: &[Stretch]) -> Vec<Vec<Cell>> {
        let run = |first: Cell, count: i64| (0..count).map(|step| first.after(step)).collect_vec();
        let whole = |&Stretch { first, last, room }: &Stretch| {
            let starts = (last.offset - first.offset + 1 - room..=0).rev().map(|step| first.after(step));
            let is_read = |start: &Cell| [*start, start.after(room - 1)].iter().all(|end| self.loaded.contains(end));
            starts.into_iter().find(is_read).map(|start| run(start, room))
        };
        let ends =
            |&Stretch { first, last, room }: &Stretch| [first, last.after(1 - room / 2)].map(|it| run(it, room / 2));
        let are_read = |loads: &Vec<Vec<Cell>>| loads.iter().flatten().all(|cell| self.loaded.contains(cell));
        let wholes = stretches.iter().map(whole).collect::<Option<_>>();
        wholes.or_else(|| Some(stretches.iter().flat_map(ends).collect()).filter(are_read)).unwrap_or_default()
    }

    /// The sum of each two taps, which all lie in the same rows. `None` unless that takes fewer loads than one for each tap.
    pub(super) fn sliding_pairs(&mut self, taps: &[Tap], instruction: &'static Instruction) -> Option<Vec<Id>> {
        let (lanes, register) = (taps[0].0.len(), self.grammar.register_bits() as usize / 8);
        let loads = self.loads_of(&stretches(taps).filter(|_| lanes.is_multiple_of(SUMS))?);
        let rows = taps[0].0.chunk_by(|one, next| one.after(1) == *next);
        let plain = taps.len() * rows.map(|row| row.len().div_ceil(register)).sum::<usize>();
        (1..plain).contains(&loads.len()).then_some(())?;
        let (sources, all) =
            (loads.iter().map(|load| (self.span(load[0], load.len()), load.len())).collect_vec(), loads.concat());
        let joined = self.pick(&sources, (0..all.len()).collect());
        // LLVM would merge the shuffles, and make each from the loads.
        let source = self.graph().apply(Lane::Hide, &[joined]);
        let unweighted = (taps[taps.len() - 1].0.clone(), vec![self.terms.constant(0); lanes]);
        let pair = |(one, other): (&Tap, &Tap)| {
            let place = |(at, cell): (usize, &Cell)| {
                let start = at / SEGMENT * SEGMENT;
                start + all[start..].iter().position(|each| each == cell).expect("its segment has it")
            };
            let bytes =
                self.pick(&[(source, all.len())], one.0.iter().interleave(&other.0).enumerate().map(place).collect());
            let weights = self.value(&one.1.iter().interleave(&other.1).copied().collect_vec(), 8);
            self.graph().add(Op::Machine(instruction), Scalar::Int(16), &[bytes, weights])
        };
        Some(taps.iter().chain([&unweighted]).tuples().map(pair).collect())
    }
}
