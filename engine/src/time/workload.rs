//! The buffers and the per-call values with which one trip is timed.

use crate::Trip;
use crate::call::{Harness, Trial};
use crate::callee::driver::{Purpose, Slot};
use crate::guest::Contents;
use crate::values::{Extent, FieldId, Filler};
use itertools::Itertools;
use std::collections::BTreeMap;

pub struct Workload {
    pub trip: Trip,
    /// The memory that the longest call touches, at least.
    pub touched_bytes: u64,
    pub(super) contents: Contents,
    /// The longest call, and how far it reaches in each object.
    pub(super) trial: Trial,
    pub(super) extents: Vec<Extent>,
    pub(super) slots: Vec<Slot>,
    /// The most instructions that a call may take.
    pub(super) budget: u64,
    pub(super) bases: Vec<u64>,
    /// For each object, the distance between its copies, or 0.
    pub(super) pitches: Vec<u64>,
    pub(super) copies: u64,
    pub(super) source: SlotSource,
}

pub(super) enum SlotSource {
    Fields(Vec<FieldId>),
    /// By trip count.
    SetUp(BTreeMap<u64, Vec<u64>>),
}

impl Workload {
    /// The calls that it takes to use each copy of the buffers once.
    pub fn copies(&self) -> usize {
        self.copies as usize
    }

    pub(super) fn purpose(&self) -> Purpose {
        Purpose::Timing(self.slots.iter().map(|slot| (slot.size, slot.argument_offset())).collect())
    }

    /// The size of the buffers.
    pub fn bytes(&self) -> u64 {
        self.contents.iter().map(|stretch| stretch.length as u64).sum()
    }

    /// Other data of the same kind for the arrays that are read. Those that place the exit of a search keep theirs.
    pub(super) fn redrawn(&self, harness: &Harness, seed: u64) -> Contents {
        let is_free = |at: usize| {
            let fields = &harness.arguments.objects[at].fields;
            harness.is_plain_array(at)
                && fields.iter().any(|field| field.read)
                && fields.iter().all(|field| field.roles.exits.is_empty())
        };
        let extents = self.extents.iter().enumerate().map(|(at, own)| if is_free(at) { own.clone() } else { 0..0 });
        harness.filler(Trial { seed, ..self.trial }, &self.bases).contents(&extents.collect_vec())
    }

    /// The value of each slot in a call, by the call's trip count and its number.
    pub(super) fn values(&self, harness: &Harness, count: u64, call: u64) -> Vec<u64> {
        match &self.source {
            SlotSource::Fields(fields) => {
                let mut bases = self
                    .bases
                    .iter()
                    .zip(&self.pitches)
                    .map(|(base, pitch)| base + call % self.copies * pitch)
                    .collect_vec();
                let largest = harness.constant_trip.unwrap_or(self.trip.largest());
                let [own, longest] = [count.min(largest), largest].map(|count| harness.timed_trial(count));
                // The exit of a search stays where it is, and a shorter call starts nearer to it.
                if let (Some(exit), Some(most)) = (&harness.arguments_for(own.sizes).exit, longest.exit) {
                    for (base, scan) in
                        bases.iter_mut().enumerate().filter_map(|(at, base)| Some((base, exit.scan_of(at)?)))
                    {
                        let nearer = scan.offset(longest.count, most) - scan.offset(own.count, own.exit.unwrap_or(1));
                        *base = base.wrapping_add_signed(nearer);
                    }
                }
                let filler = Filler { count: own.count, ..harness.filler(longest, &bases) };
                fields
                    .iter()
                    .map(|&id| filler.element(id, 0, harness.arguments.objects[id.0].fields[id.1].offset))
                    .collect()
            }
            SlotSource::SetUp(values) => {
                let nearest = values.range(count..).next().or(values.last_key_value());
                nearest.expect("a workload has a count").1.clone()
            }
        }
    }
}
