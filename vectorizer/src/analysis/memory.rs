//! Groups a loop's loads and stores by the memory that they walk through.

use super::{Access, LoopAnalysis, Walk, WalkOffset};
use itertools::Itertools;
use llvm::analysis::{Affine, Scev, ScevKind};
use llvm::ir::Opcode::LLVMStore;
use llvm::ir::Value;

/// Steps and distances from this on are left to run time, so that arithmetic on them cannot overflow.
const FARTHEST: u64 = 1 << 20;

impl<'m> LoopAnalysis<'m> {
    pub(super) fn find_accesses(&mut self) {
        let layout = self.region.header().function().data_layout();
        for instruction in self.region.instructions().collect::<Vec<_>>() {
            let Some((address, value)) = instruction.access() else { continue };
            let certain = self.movement(address);
            let place = certain.or_else(|| self.unless_it_wraps(address)).map(|affine| self.join_walk(affine));
            self.accesses.push(Access {
                instruction,
                place,
                assumed: certain.is_none() && place.is_some(),
                bytes: layout.store_size(value.ty()).unwrap_or(0),
            });
        }
    }

    /// How an address moves if its index does not wrap.
    fn unless_it_wraps(&mut self, address: Value<'m>) -> Option<Affine> {
        // That would have to hold in every iteration of the inner loops too.
        if !self.inner.is_empty() {
            return None;
        }
        if self.back_edges().is_some() {
            return self.facts.affine(self.facts.assume_recurrence(address)?);
        }
        let (moves, counters) = self.facts.until_wrap(address)?;
        self.narrow_counters.extend(counters);
        Some(moves)
    }

    fn join_walk(&mut self, affine: Affine) -> WalkOffset {
        let near = |(walk, known): (usize, &Walk)| {
            let offset = self.facts.distance(affine.start, known.affine.start)?;
            (known.affine.step == affine.step && offset.unsigned_abs() < FARTHEST)
                .then_some(WalkOffset { walk, offset })
        };
        if let Some(place) = self.walks.iter().enumerate().find_map(near) {
            return place;
        }
        let step = self.constant(affine.step).filter(|step| step.unsigned_abs() < FARTHEST);
        self.walks.push(Walk { affine, step });
        WalkOffset { walk: self.walks.len() - 1, offset: 0 }
    }

    fn constant(&self, expression: Scev) -> Option<i64> {
        self.facts.value_of(expression)?.integer()
    }

    /// The value of which an expression is an extension or a constant multiple.
    fn only_variable(&self, expression: Scev) -> Option<Scev> {
        match (self.facts.kind(expression), &self.facts.operands(expression)[..]) {
            (ScevKind::Unknown, _) => Some(expression),
            (ScevKind::SignExtend | ScevKind::ZeroExtend, &[inner]) => self.only_variable(inner),
            (ScevKind::Multiply, &[factor, inner]) => self.constant(factor).and(self.only_variable(inner)),
            _ => None,
        }
    }

    /// Whether a store and another access walk through one object at different steps, so that they may cross.
    pub fn cross(&self, store: Value<'m>, other: Value<'m>) -> bool {
        let stream = |instruction| {
            let access = self.accesses.iter().find(|access| access.instruction == instruction)?;
            let WalkOffset { walk, offset } = access.place?;
            Some((self.walks[walk].affine.start, offset, self.walks[walk].step?, access.bytes as i64))
        };
        let (Some((here, offset, step, bytes)), Some((there, other_offset, other_step, other_bytes))) =
            (stream(store), stream(other))
        else {
            return false;
        };
        let lead = self.facts.distance(here, there).map(|lead| lead.saturating_add(offset - other_offset));
        let has_passed = |lead: i64| if step > other_step { lead >= other_bytes } else { lead <= -bytes };
        let have_parted = step * other_step <= 0 && lead.is_some_and(has_passed);
        let shares_object = self.facts.difference(here, there).is_some();
        store.is(LLVMStore) && step != other_step && shares_object && !have_parted && self.may_alias(store, other)
    }

    /// Each such store, with the other access.
    pub fn crossings(&self) -> impl Iterator<Item = (Value<'m>, Value<'m>)> {
        let all = self.accesses.iter().map(|access| access.instruction);
        all.clone().cartesian_product(all).filter(|&(store, other)| self.cross(store, other))
    }

    /// The accesses of one walk, each with its offset.
    pub fn accesses_of(&self, walk: usize) -> impl Iterator<Item = (Access<'m>, i64)> {
        let place = move |access: &Access<'m>| Some((*access, access.place.filter(|place| place.walk == walk)?.offset));
        self.accesses.iter().filter_map(place)
    }

    /// Assumes that each stride that is known only at run time is one element. Says whether there is any.
    pub fn assume_unit_strides(&mut self) -> bool {
        let mut any = false;
        for number in 0..self.walks.len() {
            let Some((bytes, variable)) = self.unit_stride(number).filter(|_| self.walks[number].step.is_none()) else {
                continue;
            };
            let step = self.walks[number].affine.step;
            self.facts.assume_equal(step, bytes);
            // A counter that moves by the stride, as in `i += stride`, ends the loop only at a known step.
            let is_counted = self.back_edges().is_some_and(|count| self.facts.can_expand(count));
            if let Some(stride) = self.only_variable(step).filter(|_| !is_counted) {
                self.facts.assume_equal(stride, variable);
            }
            self.walks.iter_mut().filter(|walk| walk.affine.step == step).for_each(|walk| walk.step = Some(bytes));
            any = true;
        }
        any
    }

    /// For a walk whose step is known only at run time: the step in bytes that it has when its stride is one element,
    /// and what its variable part is then. That is 1, unless the stride is counted in bytes.
    pub fn unit_stride(&self, walk: usize) -> Option<(i64, i64)> {
        let step = Some(self.walks[walk].affine.step).filter(|&step| self.constant(step).is_none())?;
        let size = self.accesses_of(walk).map(|(access, _)| access.bytes as i64).max()?;
        // A product has its constant first.
        let first = self.facts.operands(step).first().and_then(|&first| self.constant(first));
        let divides = |factor: &i64| self.facts.trailing_zeros(step) >= factor.trailing_zeros();
        let factor = first.filter(|factor| (1..FARTHEST).contains(&factor.unsigned_abs())).filter(divides).unwrap_or(1);
        let variable = (size / factor.abs()).max(size.min(1));
        let (low, high) = self.facts.range(step);
        // A stride that cannot be positive is taken to be minus one.
        let possible = [variable, -variable].into_iter().find(|variable| (low..=high).contains(&(factor * variable)));
        possible.filter(|&variable| variable != 0).map(|variable| (factor * variable, variable))
    }
}
