//! Decides how many iterations can run side by side, from the distances that scalar evolution gives and the pairs
//! that alias analysis cannot tell apart.
//!
//! A vector makes all its loads and then all its stores, and vectors follow one another. So a store must not touch
//! what a later iteration of the same vector loads, nor what another store of that vector touches,
//! unless the two can be put in order.

use super::access::Access;
use super::checks::Bound;
use super::{Check, Dependences, Extent, Reader};
use crate::Refusal;
use crate::refusal::MOST_CHECKS;
use llvm::ir::Opcode::LLVMPHI;
use std::collections::{BTreeMap, BTreeSet};

/// The iterations, counted from a store's, in which another access must not touch the same bytes.
#[derive(Clone, Copy, PartialEq)]
enum Window {
    From(i64),
    Around,
}

impl<'m> Reader<'_, 'm> {
    /// With `again`, some iterations may run a second time, so they must not load what they or others stored.
    pub(super) fn dependences(&mut self, again: bool) -> Result<Dependences, Refusal> {
        let mut most_lanes = u32::MAX;
        let (mut near, mut apart) = (BTreeMap::new(), BTreeSet::new());
        let (accesses, mut indexed) = (self.accesses.clone(), Vec::new());
        for (at, store) in accesses.iter().enumerate().filter(|(_, access)| access.stores()) {
            for (position, other) in accesses.iter().enumerate() {
                let is_settled = (other.stores() && position <= at) || other.instruction.is(LLVMPHI);
                let is_in_stretches =
                    self.decisions.stretches && self.analysis.cross(store.instruction, other.instruction);
                if is_settled
                    || is_in_stretches
                    || self.follow_each_other(store, other)
                    || !self.analysis.may_alias(store.instruction, other.instruction)
                {
                    continue;
                }
                let (Some(here), Some(there)) = (store.place, other.place) else {
                    let check = self.indexed_check(store, other, position < at)?;
                    indexed.extend(check.filter(|check| !indexed.contains(check)));
                    continue;
                };
                let window = match other.stores() || again {
                    true => Window::Around,
                    false => Window::From((position < at || store.coincides(other)).into()),
                };
                let distance = here.offset - there.offset;
                match self.step(store).filter(|&step| Some(step) == self.step(other)) {
                    Some(step) if here.walk == there.walk => {
                        most_lanes = most_lanes.min(first_clash(store, other, distance, step, window));
                    }
                    Some(step) => {
                        let (low, high) = bounds(store, other, distance, step, window);
                        let (lowest, highest) = near.entry((here.walk, there.walk, step)).or_insert((low, high));
                        *lowest = Bound { bytes: lowest.bytes.min(low.bytes), grows: lowest.grows || low.grows };
                        *highest = Bound { bytes: highest.bytes.max(high.bytes), grows: highest.grows || high.grows };
                    }
                    None if here.walk != there.walk && self.is_bounded(store) && self.is_bounded(other) => {
                        apart.insert([here.walk.min(there.walk), here.walk.max(there.walk)]);
                    }
                    None => return Err(Refusal::StridedOverlap),
                }
            }
        }
        if !again && most_lanes < 2 {
            return Err(Refusal::MemoryRecurrence);
        }
        let start = |base: usize| self.walks[base].start;
        let distances = near.into_iter().map(|((first, second, step), (low, high))| Check::Distance {
            first: start(first),
            second: start(second),
            step,
            low,
            high,
        });
        let extents = apart.into_iter().map(|bases| Check::Apart(bases.map(|base| self.extent(base))));
        let checks: Vec<_> = distances.chain(extents).chain(indexed).collect();
        if checks.len() > MOST_CHECKS {
            return Err(Refusal::TooManyChecks);
        }
        Ok(Dependences { most_lanes, checks })
    }

    /// Whether two stores write the same elements in different iterations. A vector makes the leading one first.
    fn follow_each_other(&self, store: &Access<'m>, other: &Access<'m>) -> bool {
        let shares_walk = store.place.zip(other.place).is_some_and(|(here, there)| {
            here.walk == there.walk && (here.offset - there.offset) % store.ty.bytes() == 0
        });
        other.stores() && other.ty == store.ty && shares_walk && self.lead(store).is_some()
    }

    /// For a contiguous access, how far it is ahead in its walk.
    pub(super) fn lead(&self, access: &Access<'m>) -> Option<i64> {
        let step = self.step(access).filter(|step| step.abs() == access.ty.bytes())?;
        Some(access.place?.offset * step.signum())
    }

    /// Whether the length of an access's whole walk cannot wrap, because real memory is at least as long.
    pub(super) fn is_bounded(&self, access: &Access<'m>) -> bool {
        let certain = self.accesses.iter().filter(|other| other.always).filter_map(|other| self.step(other));
        access.always || self.step(access).is_some_and(|step| step.abs() <= certain.map(i64::abs).max().unwrap_or(0))
    }

    pub(super) fn extent(&self, base: usize) -> Extent {
        let touched = self.accesses.iter().filter_map(|access| {
            let offset = access.place.filter(|place| place.walk == base)?.offset;
            Some((offset, offset + access.ty.bytes()))
        });
        let (low, high) = touched.reduce(|all, each| (all.0.min(each.0), all.1.max(each.1))).unwrap_or_default();
        Extent { walk: self.walks[base], low, high }
    }
}

/// The fewest iterations apart at which two accesses of one walk overlap, where the store lies `distance` ahead.
fn first_clash(store: &Access, other: &Access, distance: i64, step: i64, window: Window) -> u32 {
    let overlaps = |later: &i64| (1 - store.ty.bytes()..other.ty.bytes()).contains(&(distance - later * step));
    let matters = |&later: &i64| match window {
        Window::From(first) => later >= first,
        // Stores to one place have become one store.
        Window::Around => later != 0 || !(other.stores() && store.coincides(other)),
    };
    let nearest = distance / step;
    (nearest - 8..=nearest + 8)
        .filter(overlaps)
        .filter(matters)
        .map(|later| later.unsigned_abs() as u32)
        .min()
        .unwrap_or(u32::MAX)
}

/// The distances between two bases at which their accesses overlap within a vector.
fn bounds(store: &Access, other: &Access, distance: i64, step: i64, window: Window) -> (Bound, Bound) {
    let mut low = Bound { bytes: -store.ty.bytes() - distance, grows: true };
    let mut high = Bound { bytes: other.ty.bytes() - distance, grows: true };
    if let Window::From(first) = window {
        let behind = if step > 0 { &mut low } else { &mut high };
        *behind = Bound { bytes: behind.bytes + first * step, grows: false };
    }
    (low, high)
}
