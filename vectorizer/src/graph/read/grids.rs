//! The addresses of a nest's accesses, and what must hold of them if iterations of the outer loop run side by side.

use super::{Check, Columns, Dependences, Grid, GridCheck, Reader};
use crate::Refusal;
use crate::refusal::MOST_CHECKS;
use itertools::Itertools;
use llvm::analysis::Scev;
use llvm::ir::Opcode::LLVMStore;
use llvm::ir::Value;

impl<'m> Reader<'_, 'm> {
    pub(super) fn grid(&mut self, pointer: Value<'m>, bytes: i64) -> Option<Grid> {
        let (facts, mut pitches, mut last_pitch) = (self.facts, Vec::new(), None);
        let mut expression = facts.expression(pointer)?;
        while let Some((number, moves)) =
            facts.recurrence(expression).and_then(|(header, moves)| Some((self.open_loop(header)?, moves)))
        {
            let pitch = Some(moves.step).filter(|&step| facts.is_invariant(step))?;
            pitches.push((number, self.expression(pitch).ok()?));
            (expression, last_pitch) = (moves.start, Some(pitch));
        }
        let moves = facts.affine(expression)?;
        let (start, step) = (self.expression(moves.start).ok()?, self.expression(moves.step).ok()?);
        Some(Grid { origin: moves.start, stride: moves.step, last_pitch, start, step, pitches, bytes })
    }

    /// A step as a whole number of rows, 1 or -1, and one element along a row.
    pub(super) fn diagonal(&self, step: Scev, pitch: Scev, bytes: i64) -> Option<(i64, i64)> {
        let facts = self.facts;
        let is_short = |it: Scev| facts.value_of(it).and_then(Value::integer).is_some_and(|it| it.abs() <= 2 * bytes);
        let backwards = facts.difference(facts.difference(pitch, pitch)?, pitch)?;
        let along = |(rows, pitch)| Some((rows, facts.distance(step, pitch).filter(|along| along.abs() == bytes)?));
        [(1, pitch), (-1, backwards)].into_iter().find_map(along).filter(|_| !is_short(pitch))
    }

    /// With `again`, some iterations may run a second time, so they must not load what any stores.
    pub(super) fn nest_dependences(&self, again: bool) -> Result<Dependences, Refusal> {
        let mut checks = Vec::new();
        let accesses = self.nest.accesses.iter().enumerate();
        for (at, (store, here)) in accesses.clone().filter(|(_, (access, _))| access.is(LLVMStore)) {
            for (position, (other, there)) in accesses.clone() {
                if (other.is(LLVMStore) && position < at) || !self.analysis.may_alias(*store, *other) {
                    continue;
                }
                let (Some(here), Some(there)) = (here, there) else {
                    return Err(Refusal::IndexedOverlap);
                };
                let may_share = other.is(LLVMStore) || !again;
                let columns = self.columns(here, there).filter(|_| may_share);
                let allows_rows = may_share && here.step == there.step;
                let check = GridCheck { grids: [here.clone(), there.clone()], allows_rows, columns };
                if self.is_hopeless(&check) {
                    return match again {
                        true => Ok(Dependences { most_lanes: 0, checks: Vec::new() }),
                        false => Err(Refusal::OuterDependence),
                    };
                }
                if !here.pitches.iter().chain(&there.pitches).all(|&(number, _)| self.is_foreseen(number)) {
                    return Err(Refusal::InnerUnforeseen);
                }
                checks.push(check);
            }
        }
        let checks = checks.into_iter().unique().map(Check::Grids).collect_vec();
        if checks.len() > MOST_CHECKS {
            return Err(Refusal::TooManyChecks);
        }
        Ok(Dependences { most_lanes: u32::MAX, checks })
    }

    fn columns(&self, first: &Grid, second: &Grid) -> Option<Columns> {
        let pitch = first.pitches.iter().chain(&second.pitches).map(|&(_, pitch)| pitch).unique().at_most_one().ok()?;
        let along = |grid: &Grid| {
            let rows = [first, second].into_iter().find_map(|it| it.last_pitch);
            let diagonal = rows.and_then(|rows| self.diagonal(grid.stride, rows, grid.bytes));
            diagonal.map(|(_, along)| along).or(self.graph.as_integer(grid.step))
        };
        let width = along(first).filter(|&it| Some(it) == along(second))?.checked_abs()?;
        let skew = self.facts.distance(second.origin, first.origin).unwrap_or(0);
        let within = match pitch.and_then(|pitch| self.graph.as_integer(pitch)?.checked_abs()).filter(|&it| it > 0) {
            Some(pitch) => skew.checked_add(pitch / 2)?.rem_euclid(pitch) - pitch / 2,
            None => skew,
        };
        let span = first.bytes.max(within.checked_add(second.bytes)?).checked_sub(within.min(0))?;
        (span <= width).then_some(Columns { pitch, width, skew })
    }

    /// Whether the two are close together in one object, in a way that no test is likely to allow.
    fn is_hopeless(&self, GridCheck { grids: [first, second], allows_rows, columns }: &GridCheck) -> bool {
        let size = |id| self.graph.as_integer(id).map(i64::unsigned_abs);
        let Some(distance) = self.facts.distance(second.origin, first.origin).map(i64::unsigned_abs) else {
            return false;
        };
        let mut pitches = first.pitches.iter().chain(&second.pitches).map(|&(_, pitch)| size(pitch));
        let longest = pitches.clone().flatten().max().unwrap_or(0);
        let Some(step) = size(first.step) else { return distance == 0 && !allows_rows && columns.is_none() };
        let has_rows = *allows_rows && distance < step && longest < step;
        let has_columns =
            columns.is_some_and(|it| pitches.all(|pitch| pitch.is_none_or(|pitch| pitch > it.width.unsigned_abs())));
        distance <= step.max(longest) && !has_rows && !has_columns
    }

    /// Whether the turns that an inner loop takes in each iteration can be worked out before the nest runs.
    fn is_foreseen(&self, number: usize) -> bool {
        self.graph.follows_from_index(self.nest.loops[number].turns)
    }
}
