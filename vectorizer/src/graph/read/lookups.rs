//! Keeps indexed accesses apart from the stores that they may alias.
//!
//! Where the type of an index confines it to a small table, that table is tested once, before the loop. Any other
//! lookup tests its own addresses in each vector, before it loads, and leaves the rest to the scalar loop if one of them
//! lies in what the loop writes.

use super::access::Access;
use super::{Check, Extent, Progression, Reader};
use crate::Refusal;
use crate::graph::nodes::{BOOL, Id, Lane, Op, Rate, Scalar};
use itertools::Itertools;

const WORD: Scalar = Scalar::Int(32);

/// A real table may be shorter than its index allows, and so a test of a longer stretch than this often fails.
const SMALL_TABLE: i64 = 4096;
const LARGEST_TABLE: i128 = 1 << 24;

impl<'m> Reader<'_, 'm> {
    /// A pointer from before the loop, and the least and greatest offset from it that an address can have.
    fn offsets(&self, address: Id) -> Option<(Id, i128, i128)> {
        let node = &self.graph[address];
        match node.op {
            _ if self.graph.is_uniform(address) => Some((address, 0, 0)),
            Op::Offset(scale) => {
                let ((start, low, high), index) = (self.offsets(node.args[0])?, self.graph.range(node.args[1]));
                let [least, most] = [index.low, index.high].map(|index| index.checked_mul(scale.into()));
                let [least, most] = [least, most].map(|bytes| bytes.filter(|bytes| bytes.abs() < LARGEST_TABLE));
                Some((start, low + least?, high + most?))
            }
            _ => None,
        }
    }

    /// All that an indexed access can touch, if that is to be tested before the loop.
    fn table(&mut self, access: &Access<'m>) -> Result<Option<Extent>, Refusal> {
        let address = self.value(access.pointer())?;
        let Some((start, low, high)) = self.offsets(address) else { return Ok(None) };
        let walk = Progression { start, step: self.offset(0) };
        let table = Extent { walk, low: low as i64, high: high as i64 + access.ty.bytes() };
        let is_better_guarded = table.high - table.low > SMALL_TABLE && self.guarded_walks(access).is_some();
        Ok((!is_better_guarded).then_some(table))
    }

    /// The walks of the stores that a load may alias, if it can test its own addresses against them.
    fn guarded_walks(&self, load: &Access<'m>) -> Option<Vec<usize>> {
        let conflicts =
            |store: &&Access<'m>| store.stores() && self.analysis.may_alias(store.instruction, load.instruction);
        let walk = |store: &Access<'m>| {
            Some(store.place?.walk).filter(|_| self.step(store).is_some() && self.is_bounded(store))
        };
        let walks: Vec<_> = self.accesses.iter().filter(conflicts).map(walk).collect::<Option<_>>()?;
        let can_escape = !load.stores() && (walks.is_empty() || self.carried.is_empty());
        can_escape.then(|| walks.into_iter().unique().collect())
    }

    fn reach(&mut self, access: &Access<'m>) -> Result<Option<Extent>, Refusal> {
        match (access.place, self.compacted_extent(access)) {
            (Some(place), _) => Ok(self.is_bounded(access).then(|| self.extent(place.walk))),
            (None, Some(extent)) => Ok(Some(extent)),
            (None, None) => self.table(access),
        }
    }

    /// The test before the loop for a store and another access, one of which is indexed. `None` if that has a guard.
    pub(super) fn indexed_check(
        &mut self,
        store: &Access<'m>,
        other: &Access<'m>,
        other_is_first: bool,
    ) -> Result<Option<Check>, Refusal> {
        let size = store.ty.bytes();
        let keeps_ahead = other_is_first && other.ty.bytes() == size && self.step(other) == Some(size);
        // A compaction can work in place, since it never overtakes the load.
        if let (Some(written), Some(place)) = (self.compacted_extent(store), other.place.filter(|_| keeps_ahead)) {
            let read = Extent { walk: self.walks[place.walk], low: place.offset, high: place.offset + size };
            return Ok(Some(Check::Behind([written, read])));
        }
        match (self.reach(store)?, self.reach(other)?) {
            (Some(written), Some(touched)) if written.walk.start != touched.walk.start => {
                Ok(Some(Check::Apart([written, touched])))
            }
            (_, None) if other.place.is_none() && self.guarded_walks(other).is_some() => Ok(None),
            _ => Err(Refusal::IndexedOverlap),
        }
    }

    /// The condition of an indexed load, with the guard that it needs.
    pub(super) fn guarded(&mut self, load: &Access<'m>, address: Id, runs: Id) -> Result<Id, Refusal> {
        let walks = self.guarded_walks(load).unwrap_or_default();
        if walks.is_empty() || self.table(load)?.is_some() {
            return Ok(runs);
        }
        let trips = self.trips()?;
        let mut any = self.graph.truth(false);
        for walk in walks {
            let meets = self.meets(address, load.ty.bytes(), walk, trips);
            any = self.graph.apply(Lane::Or, &[any, meets]);
        }
        let met = self.graph.both(runs, any);
        let stays = self.graph.add(Op::Escape, BOOL, &[met]);
        Ok(self.graph.both(stays, runs))
    }

    /// The low 32 bits of an address, as a uniform part and the rest.
    fn low_bits(&mut self, address: Id) -> [Id; 2] {
        let (node, zero) = (self.graph[address].clone(), self.graph.number(WORD, 0));
        let (mut parts, term) = match node.op {
            Op::Offset(scale) if !self.graph.is_uniform(address) => {
                let args = [self.graph.resize(node.args[1], 32, true), self.graph.number(WORD, scale as i64)];
                (self.low_bits(node.args[0]), self.graph.apply(Lane::Mul, &args))
            }
            _ => {
                let whole = self.graph.add(Op::Lane(Lane::PtrToInt), Scalar::Int(self.pointer_bits), &[address]);
                ([zero; 2], self.graph.resize(whole, 32, false))
            }
        };
        let part = &mut parts[usize::from(self.graph.rate(term) != Rate::Uniform)];
        *part = self.graph.apply(Lane::Add, &[*part, term]);
        parts
    }

    /// True if `size` bytes at an address lie in what a walk touches in the whole loop. Only the low 32 bits are
    /// compared, which halves the work and can only make it true more often.
    fn meets(&mut self, address: Id, size: i64, walk: usize, trips: Id) -> Id {
        let (extent, step) = (self.extent(walk), self.analysis.walks[walk].step.expect("a guarded walk has a step"));
        let ([fixed, varying], [start, _]) = (self.low_bits(address), self.low_bits(extent.walk.start));
        let graph = &mut self.graph;
        let mut with = |lane, id: Id, number| {
            let number = graph.number(graph[id].ty, number);
            graph.apply(lane, &[id, number])
        };
        let later = with(Lane::Sub, trips, 1);
        let travel = with(Lane::Mul, later, step.abs());
        let farthest = with(Lane::Add, travel, extent.high - extent.low + size - 2);
        let (farthest, below) =
            (with(Lane::UMin, farthest, u32::MAX.into()), with(Lane::Mul, travel, (step < 0).into()));
        let start = with(Lane::Add, start, extent.low - (size - 1));
        let [farthest, below] = [farthest, below].map(|id| graph.resize(id, 32, false));
        let lowest = graph.apply(Lane::Sub, &[start, below]);
        let bias = graph.apply(Lane::Sub, &[fixed, lowest]);
        let distance = graph.apply(Lane::Add, &[varying, bias]);
        graph.apply(Lane::Ule, &[distance, farthest])
    }
}
