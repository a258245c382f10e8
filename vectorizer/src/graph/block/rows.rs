//! Reads a loop over the rows of a block as steps of one or more whole rows.

use super::draft::{Draft, Run, Setting, is_private};
use super::kept::Kept;
use super::motion::RowCounter;
use super::terms::{Kind, Term};
use super::trace::{Memory, Traced, Tracer};
use crate::analysis::SCOPE_DECLARATION;
use crate::graph::nodes::Range;
use crate::refusal::require;
use crate::{Loop, Refusal};
use itertools::Itertools;
use llvm::analysis::{LoopFacts, Scev};
use llvm::ir::{Block, Value};
use model::plan::Sums;
use rustc_hash::FxHashSet;

const MOST_ROWS: usize = 8;
/// No loop that touches memory has more iterations.
const HIGHEST: u64 = 1 << 62;

pub struct RowLoop<'m> {
    pub facts: LoopFacts<'m>,
    pub header: Block<'m>,
    pub preheader: Block<'m>,
    pub latch: Block<'m>,
    pub exit: Block<'m>,
    pub blocks: FxHashSet<Block<'m>>,
    /// How many rows it has, as 64 bits.
    pub count: Scev,
}

/// What becomes of a value that is used after the loop.
#[derive(Clone, Copy)]
pub enum Leaving {
    /// It is the last of the carried value of this number.
    Carried(usize),
    /// It is a step's result of this number.
    Result(usize),
}

#[derive(Clone, Copy)]
pub enum Start<'m> {
    Phi(Value<'m>),
    /// What the kept cell of this number holds.
    Kept(usize),
}

pub struct Carried<'m> {
    pub start: Start<'m>,
    /// Its number among the draft's inputs.
    pub input: usize,
    /// Whether nothing looks at it until the loop ends. Then a step's result is what it adds.
    pub is_total: bool,
}

/// The loop for one width. A step's results are one for each carried value, and then those that leave.
pub struct Version<'m> {
    pub draft: Draft<'m>,
    /// The invariant that bounds the inner loop, and what it has to be.
    pub width: Option<(Value<'m>, u32)>,
    /// For each of the draft's steps.
    pub rows: Vec<usize>,
    /// The numbers of the inputs that are a step's first row and the count of the rows.
    pub index: usize,
    pub count: usize,
    pub carried: Vec<Carried<'m>>,
    /// For each kept cell, the number of the carried value that it gets.
    pub kept: Vec<usize>,
    /// For each phi of the exit.
    pub leaving: Vec<Leaving>,
}

/// A phi of the header with its value before the loop. An induction has what each row adds to it.
#[derive(Clone, Copy)]
struct Phi<'m> {
    phi: Value<'m>,
    start: Traced,
    step: Option<Term>,
    /// If it may wrap, the step says only what its low bits do.
    may_wrap: bool,
}

fn input_number(tracer: &Tracer, term: Term) -> usize {
    let Kind::Input(number) = tracer.terms[term].kind else { unreachable!("it was made as an input") };
    number
}

/// The same pointer or integer with another distance or value.
fn with_term(traced: Traced, term: Term) -> Traced {
    match traced {
        Traced::Pointer { base, .. } => Traced::Pointer { base, distance: term },
        Traced::Integer { .. } => Traced::Integer { low: term, index: Some(term) },
    }
}

impl<'m> RowLoop<'m> {
    /// The function's loops must have been made canonical.
    pub fn of(site: &Loop<'m>) -> Result<Self, Refusal> {
        let facts = site.facts();
        let outline = facts.outline();
        let (true, Some(preheader), Some(latch)) = (outline.closed, outline.preheader, outline.latch) else {
            return Err(Refusal::NotCanonical);
        };
        let exit = outline.exit.filter(|_| facts.exiting() == [latch]).ok_or(Refusal::EarlyExit)?;
        let back_edges = facts.exit_count(latch).filter(|&it| facts.type_of(it).integer_bits() <= Some(64));
        let count = facts.trips(back_edges.ok_or(Refusal::Uncounted)?, 64);
        require(facts.can_expand(count), Refusal::NotComputable)?;
        let blocks = facts.blocks().into_iter().collect();
        Ok(Self { facts, header: site.header(), preheader, latch, exit, blocks, count })
    }

    pub fn has(&self, value: Value<'m>) -> bool {
        value.block().is_some_and(|block| self.blocks.contains(&block))
    }

    /// Runs so many rows from these values of the header's phis. Gives those that the next row would have.
    fn run(&self, tracer: &mut Tracer<'m>, mut values: Vec<Traced>, rows: usize) -> Result<Vec<Traced>, Refusal> {
        for _ in 0..rows {
            tracer.values.extend(self.header.phis().zip(values));
            let mut block = self.header;
            tracer.run(block)?;
            while block != self.latch {
                block = tracer.advance(block)?;
                require(self.blocks.contains(&block) && block != self.header, Refusal::UnknownBranch)?;
                tracer.run(block)?;
            }
            values = self.header.phis().map(|phi| tracer.get(phi.incoming_from(self.latch))).try_collect()?;
        }
        Ok(values)
    }

    /// The values of the header's phis in the row of this number.
    fn in_row(
        tracer: &mut Tracer<'m>,
        phis: &[Phi<'m>],
        unknown: &[Option<Traced>],
        row: Term,
    ) -> Result<Vec<Traced>, Refusal> {
        let value = |(&Phi { start, step, may_wrap, .. }, unknown): (&Phi<'m>, &Option<Traced>)| {
            let Some(step) = step else { return unknown.ok_or(Refusal::IndexedBlock) };
            let moved = tracer.terms.expanded_product(step, row);
            let term = tracer.terms.plus(start.term(), moved);
            Ok(if may_wrap { Traced::of(term) } else { with_term(start, term) })
        };
        phis.iter().zip(unknown).map(value).collect()
    }

    /// Guesses each step from the first row, and keeps the guesses that then hold from any row to the next. Leaves the
    /// tracer with the memory of one row.
    fn inductions(
        &self,
        tracer: &mut Tracer<'m>,
        unknown: &[Option<Traced>],
        index: Term,
    ) -> Result<Vec<Phi<'m>>, Refusal> {
        let mut phis = Vec::new();
        for phi in self.header.phis() {
            let before = phi.incoming_from(self.preheader);
            let start = with_term(tracer.get(before)?, tracer.index(before)?);
            phis.push(Phi { phi, start, step: None, may_wrap: false });
        }
        let is_condition = |each: &Phi| each.phi.bits() == Some(1);
        let starts =
            phis.iter().zip(unknown).map(|(each, other)| other.filter(|_| is_condition(each)).unwrap_or(each.start));
        self.run(tracer, starts.collect(), 1)?;
        for each in phis.iter_mut().filter(|each| !is_condition(each)) {
            let next = tracer.get(each.phi.incoming_from(self.latch))?;
            each.may_wrap = matches!(next, Traced::Integer { index: None, .. });
            let next = if let Traced::Integer { index: Some(index), .. } = next { index } else { next.term() };
            let step = tracer.terms.minus(next, each.start.term());
            each.step = Some(step).filter(|&step| !tracer.terms.reads_memory(step) && !tracer.terms.varies(step));
        }
        let next_row = tracer.terms.sum([(index, 1)], 1);
        loop {
            tracer.restart();
            let [values, wanted] = [index, next_row].map(|row| Self::in_row(tracer, &phis, unknown, row));
            let (next, mut holds) = (self.run(tracer, values?, 1)?, true);
            for ((each, next), wanted) in phis.iter_mut().zip(next).zip(wanted?) {
                let agrees = match each.phi.bits().filter(|_| each.may_wrap) {
                    Some(bits) => tracer.terms.agree(next.term(), wanted.term(), bits),
                    None => {
                        let index = tracer.index(each.phi.incoming_from(self.latch))?;
                        with_term(next, index) == wanted
                            || each.step.is_some() && with_term(next, tracer.without_wraps(index)) == wanted
                    }
                };
                if each.step.is_some() && !agrees {
                    (each.step, holds) = (None, false);
                }
            }
            if holds {
                return Ok(phis);
            }
        }
    }

    /// How many rows a step takes: enough to fill the plan's vectors, and then one at a time if any can be left.
    fn step_sizes(&self, setting: &Setting, memory: &Memory) -> Vec<usize> {
        let trips = self.facts.trip_facts();
        let stored = memory.stored.values().map(|stored| stored.cell).collect_vec();
        let cells = if stored.is_empty() { memory.loaded.iter().copied().collect() } else { stored };
        let width = cells.iter().counts_by(|cell| cell.row.base).into_values().max().unwrap_or(1);
        let lanes = (setting.plan.lanes * setting.plan.interleave) as usize;
        let wanted = if setting.plan.columns { lanes } else { (lanes / width).clamp(1, MOST_ROWS) };
        let rows = 1 << if trips.most == 0 { wanted } else { wanted.min(trips.most as usize) }.ilog2();
        // A single row has no columns to fill a vector, so half a step comes before it.
        let half = (setting.plan.columns && rows > 2).then_some(rows / 2);
        let sizes = [rows].into_iter().chain(half).chain([1]);
        sizes.take_while_inclusive(|&size| !trips.multiple.max(1).is_multiple_of(size as u64)).collect()
    }

    pub fn version(&self, setting: &Setting<'_, 'm>, width: Option<(Value<'m>, u32)>) -> Result<Version<'m>, Refusal> {
        let mut tracer = Tracer::new(setting.plan.sums == Sums::Shared);
        if let Some((bound, width)) = width {
            let width = Traced::of(tracer.terms.constant(width.into()));
            tracer.values.insert(bound, width);
        }
        let name = self.header.as_value().context().int(64).poison();
        let most = Some(self.facts.trip_facts().most).filter(|&most| most > 0).unwrap_or(HIGHEST);
        let index = tracer.input(name, Range::new(0, most.max(2) - 1), true);
        let count = tracer.input(name, Range::new(1, most.max(2)), false);
        let unknown = self.header.phis().map(|phi| tracer.unknown(phi, true).ok()).collect_vec();
        let phis = self.inductions(&mut tracer, &unknown, index)?;
        let carried = phis.iter().zip(&unknown).filter(|(each, _)| each.step.is_none());
        let carried =
            carried.map(|(each, input)| (each.phi, input.expect("a pointer that is carried has been refused")));
        let next = carried.clone().map(|(phi, _)| phi.incoming_from(self.latch)).collect_vec();
        let mut carried = carried.map(|(phi, input)| (Start::Phi(phi), input)).collect_vec();
        let one_row = &mut tracer.restart();
        let cells = Kept::all(&mut tracer, one_row, &next)?;
        let slot_of = |(number, cell): (usize, &Kept)| {
            carried.extend(cell.phi.is_none().then(|| (Start::Kept(number), cell.input())));
            cell.phi.unwrap_or(carried.len() - 1)
        };
        let kept = cells.iter().enumerate().map(slot_of).collect();
        let rows = self.step_sizes(setting, one_row);

        let (mut runs, mut leaving, mut others) = (Vec::new(), Vec::new(), Vec::new());
        for value in self.exit.phis().map(|phi| phi.incoming_from(self.latch)) {
            let same = next.iter().position(|&each| each == value);
            leaving.push(same.map_or(Leaving::Result(carried.len() + others.len()), Leaving::Carried));
            others.extend(same.is_none().then_some(value));
        }
        let all = || self.blocks.iter().flat_map(|block| block.instructions());
        // An array that lives on after a row could be read by a run of the loop that takes another version.
        let is_renewed =
            |slot: Value<'m>| all().any(|each| each.calls("llvm.lifetime.start") && each.operand(0) == slot);
        for &count in &rows {
            let values = Self::in_row(&mut tracer, &phis, &unknown, index)?;
            cells.iter().for_each(|cell| cell.begin_step(&mut tracer.memory));
            self.run(&mut tracer, values, count)?;
            let of_cells = cells.iter().filter_map(|cell| cell.end_step(&mut tracer.memory)).collect();
            let results = [tracer.results(&next)?, of_cells, tracer.results(&others)?].concat();
            let mut run = Run { rows: count, results, memory: tracer.restart() };
            run.memory.reopens_scopes = all().any(|each| each.calls(SCOPE_DECLARATION));
            run.forget_local_arrays(&tracer.inputs, |slot| {
                is_private(slot, &tracer.inputs, |user| self.has(user)) && is_renewed(slot)
            });
            runs.push(run);
        }
        let carry = |(slot, (start, input)): (usize, (Start<'m>, Traced))| {
            let is_total = take_out(&mut tracer, &mut runs, slot, input.term());
            Carried { start, input: input_number(&tracer, input.term()), is_total }
        };
        let carried = carried.into_iter().enumerate().map(carry).collect();
        let numbers = [index, count].map(|term| input_number(&tracer, term));
        let draft = Draft::new(setting, tracer, runs, Some(RowCounter { index, count, one_row }))?;
        Ok(Version { draft, width, rows, index: numbers[0], count: numbers[1], carried, kept, leaving })
    }
}

/// Takes a carried value out of its own next value, if each run only adds to it and has no other use for it.
fn take_out(tracer: &mut Tracer, runs: &mut [Run], slot: usize, input: Term) -> bool {
    let before = runs.iter().map(|run| run.results[slot].0).collect_vec();
    for run in runs.iter_mut() {
        run.results[slot].0 = Traced::of(tracer.terms.minus(run.results[slot].0.term(), input));
    }
    let is_total = runs.iter().all(|run| !tracer.terms.live(&run.roots()).contains(&input));
    runs.iter_mut().zip(before).filter(|_| !is_total).for_each(|(run, before)| run.results[slot].0 = before);
    is_total
}
