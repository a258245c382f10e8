//! Filters along a row on x86. Each 16 bytes of a register are loaded with all that eight sums need, and a shuffle within
//! them gives each two or four taps.

use super::Packer;
use super::quads::QUAD;
use crate::graph::block::terms::{Cell, Term};
use crate::graph::nodes::{Id, Lane, Op, Scalar};
use crate::graph::patterns::Instruction;
use itertools::Itertools;

/// The bytes within which a shuffle is cheap, unless the target can permute a whole register. They hold half as many sums.
const SEGMENT: usize = 16;

/// A byte and its weight for each sum.
pub(super) type Tap = (Vec<Cell>, Vec<Term>);

/// The cells that neighbouring sums of one row need, and the bytes of a segment that they may take.
struct Stretch {
    first: Cell,
    last: Cell,
    room: i64,
}

/// The bytes that some sums need, twice as many as there are sums.
struct Source {
    bytes: Id,
    cells: Vec<Cell>,
    segment: usize,
}

/// Splits the sums where a segment or a row ends.
fn stretches(taps: &[Tap], segment: usize) -> Option<Vec<Stretch>> {
    let starts = &taps[0].0;
    let runs = starts.chunks(segment / 2).flat_map(|part| part.chunk_by(|one, next| one.after(1) == *next));
    let sums = runs.map(<[_]>::len).all_equal_value().ok().filter(|&sums| sums >= SEGMENT / 4)?;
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

    /// `None` unless the taps, which all lie in the same rows, take fewer loads than one each.
    fn source(&mut self, taps: &[Tap]) -> Option<Source> {
        let (lanes, register) = (taps[0].0.len(), self.grammar.register_bits() as usize / 8);
        let rows = taps[0].0.chunk_by(|one, next| one.after(1) == *next);
        let are_long = rows.clone().all(|row| row.len().is_multiple_of(register / 2));
        let segment = if are_long && self.grammar.permutes_bytes() { register } else { SEGMENT };
        let loads = self.loads_of(&stretches(taps, segment).filter(|_| lanes.is_multiple_of(segment / 2))?);
        let plain = taps.len() * rows.map(|row| row.len().div_ceil(register)).sum::<usize>();
        (1..plain).contains(&loads.len()).then_some(())?;
        let (spans, cells) =
            (loads.iter().map(|load| (self.span(load[0], load.len()), load.len())).collect_vec(), loads.concat());
        let joined = self.pick(&spans, (0..cells.len()).collect());
        // LLVM would merge the shuffles, and make each from the loads.
        Some(Source { bytes: self.graph().apply(Lane::Hide, &[joined]), cells, segment })
    }

    /// The products of some taps for the sums of these numbers, which the instruction adds up for each.
    fn products(&mut self, source: &Source, taps: &[&Tap], sums: &[usize], instruction: &'static Instruction) -> Id {
        let all = sums.iter().copied().cartesian_product(taps);
        let place = |(sum, tap): (usize, &&Tap)| {
            let start = 2 * sum / source.segment * source.segment;
            start + source.cells[start..].iter().position(|&each| each == tap.0[sum]).expect("its segment has it")
        };
        let bytes = self.pick(&[(source.bytes, source.cells.len())], all.clone().map(place).collect());
        let weights = self.value(&all.map(|(sum, tap)| tap.1[sum]).collect_vec(), 8);
        self.graph().add(Op::Machine(instruction), Scalar::Int(8 * taps.len() as u32), &[bytes, weights])
    }

    /// The last tap again, with no weight.
    fn filler(&mut self, taps: &[Tap]) -> Tap {
        let cells = taps[taps.len() - 1].0.clone();
        let weights = vec![self.terms.constant(0); cells.len()];
        (cells, weights)
    }

    /// The sum of each two taps.
    pub(super) fn sliding_pairs(&mut self, taps: &[Tap], instruction: &'static Instruction) -> Option<Vec<Id>> {
        let (source, filler, sums) = (self.source(taps)?, self.filler(taps), (0..taps[0].0.len()).collect_vec());
        let pair = |(one, other)| self.products(&source, &[one, other], &sums, instruction);
        Some(taps.iter().chain([&filler]).tuples().map(pair).collect())
    }

    /// `start` plus all taps of some rows, four at a time. One register takes the first four sums of each eight and another
    /// the rest, so that they share shuffles, and narrowing puts them in order. Gives the rows that it has taken.
    pub(super) fn sliding_quads(
        &mut self,
        rows: &[Vec<Tap>],
        start: i64,
        instruction: &'static Instruction,
    ) -> Option<(Vec<usize>, Id)> {
        let lanes = Some(rows.first()?[0].0.len()).filter(|lanes| lanes.is_power_of_two())?;
        let sourced = |(number, taps): (usize, &Vec<Tap>)| Some((number, self.source(taps)?, self.filler(taps)));
        let taken = Some(rows.iter().enumerate().filter_map(sourced).collect_vec()).filter(|it| !it.is_empty())?;
        let (mut totals, mut order) = (Vec::new(), Vec::new());
        for register in &(0..lanes).chunks(self.grammar.register_bits() as usize / 16) {
            let halves: (Vec<_>, Vec<_>) = register.partition(|sum| sum % (2 * QUAD) < QUAD);
            for sums in [halves.0, halves.1] {
                let mut total = self.numbers(&[start], 32);
                for (number, source, filler) in &taken {
                    for quad in rows[*number].chunks(QUAD) {
                        let taps = quad.iter().pad_using(QUAD, |_| filler).collect_vec();
                        let products = self.products(source, &taps, &sums, instruction);
                        total = self.graph().apply(Lane::Add, &[total, products]);
                    }
                }
                totals.push((total, sums.len()));
                order.extend(sums);
            }
        }
        let places = (0..lanes).sorted_by_key(|&place| order[place]).collect();
        Some((taken.into_iter().map(|(number, ..)| number).collect(), self.pick(&totals, places)))
    }
}
