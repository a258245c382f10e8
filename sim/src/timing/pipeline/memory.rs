//! Loads and stores: forwarding, split accesses, and writing stores to the cache.

use super::caches::{Caches, LINE};
use super::commit::Commit;
use super::queues::Queue;
use crate::Access;
use crate::core::Pipeline;
use crate::timing::event::Delay;
use crate::timing::op::Op;

const STORES: usize = 256;
const BUCKETS: usize = 256;

/// The part of a store that lies in one line.
#[derive(Clone, Copy, Default)]
struct Store {
    line: u64,
    bytes: u64,
    /// The addresses of the whole store's first and last byte.
    extent: [u64; 2],
    /// Whether a load may take these bytes.
    forwards: bool,
    spelling: u64,
    /// Its instruction's place in the run.
    sequence: u64,
    data_ready: u64,
    committed: u64,
    /// The number of the store before it in its bucket.
    previous: usize,
}

/// The stores whose lines have one hash.
#[derive(Clone, Copy, Default)]
struct Bucket {
    /// Stores are numbered from 1.
    newest: usize,
    /// Every byte that those not yet in the cache may touch.
    bytes: u64,
}

#[derive(Clone)]
pub struct Memory {
    pub caches: Caches,
    stores: [Store; STORES],
    buckets: [Bucket; BUCKETS],
    count: usize,
    commit: Commit,
    pub store_queue: Queue,
    /// When the load or store is masked, and when neither is.
    failure_delay: u64,
    plain_failure_delay: u64,
    split_failure_delay: u64,
    forward_masked: bool,
    forward_to_masked: bool,
    /// Whether masked-off lanes count, for a load and for a store.
    masked_lanes_conflict: [bool; 2],
    split_bytes: u64,
    split_delay: u64,
}

/// Visits each line that an access touches, with its bytes there.
#[inline(always)]
fn for_each_piece(access: &Access, mut visit: impl FnMut(u64, u64)) {
    let (mut line, offset) = (access.address / LINE, access.address % LINE);
    let (mut bytes, mut next) = (access.active << offset, access.active >> 1 >> (LINE - 1 - offset));
    loop {
        if bytes != 0 {
            visit(line, bytes);
        }
        if next == 0 {
            return;
        }
        (line, bytes, next) = (line + 1, next, 0);
    }
}

/// The addresses of the first and last byte of an access that touches any.
fn extent(access: &Access) -> [u64; 2] {
    [access.active.trailing_zeros(), access.active.ilog2()].map(|offset| access.address + u64::from(offset))
}

fn bucket(line: u64) -> usize {
    (line.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as usize % BUCKETS
}

impl Memory {
    pub fn new(pipeline: &Pipeline) -> Self {
        Self {
            caches: Caches::new(pipeline),
            stores: [Store::default(); _],
            buckets: [Bucket::default(); _],
            count: 0,
            commit: Commit::new(pipeline),
            store_queue: Queue::new(pipeline.store_queue),
            failure_delay: u64::from(pipeline.forward_failure_delay) + u64::from(pipeline.masked_failure_delay),
            plain_failure_delay: pipeline.forward_failure_delay.into(),
            split_failure_delay: pipeline.split_failure_delay.into(),
            forward_masked: pipeline.forward_masked,
            forward_to_masked: pipeline.forward_masked || pipeline.forward_to_masked,
            masked_lanes_conflict: [true, !pipeline.masked_stores_by_lane]
                .map(|own| own && pipeline.masked_lanes_conflict),
            split_bytes: pipeline.split_bytes.into(),
            split_delay: pipeline.split_delay.into(),
        }
    }

    /// See [`Caches::moved_lines`].
    pub fn moved_lines(&self) -> [u64; 2] {
        self.caches.moved_lines
    }

    #[inline(always)]
    pub fn warm(&mut self, op: &Op, accesses: &[Access]) {
        for access in accesses {
            for_each_piece(access, |line, _| _ = self.caches.access(op.address, line, access.store, None));
        }
    }

    /// The bytes by which an access is checked against others.
    #[inline(always)]
    fn checked(&self, access: &Access) -> Access {
        let is_whole = self.masked_lanes_conflict[usize::from(access.store)];
        let active = if is_whole { u64::MAX >> (64 - access.size) } else { access.active };
        Access { active, ..*access }
    }

    /// Whether an access spans one more block than its size needs.
    #[inline(always)]
    pub fn splits(&self, access: &Access) -> bool {
        let within = self.split_bytes - 1;
        (access.address & within) + (u64::from(access.size).wrapping_sub(1) & within) > within
    }

    /// When the loads among `accesses` have their data.
    #[inline(always)]
    pub fn load(&mut self, op: &Op, accesses: &[Access], sequence: u64, dispatched: u64, issued: u64) -> (u64, Delay) {
        let (latency, forward_delay) = (u64::from(op.load_latency), u64::from(op.forward_delay));
        let mut slowest = (if accesses.is_empty() { issued + latency } else { dispatched }, Delay::None);
        let mut wait = |cycle: u64, delay| {
            if cycle > slowest.0 {
                slowest = (cycle, delay);
            }
        };
        for access in accesses.iter().filter(|access| !access.store) {
            let mut renamed = false;
            let (split, split_failure) =
                if self.splits(access) { (self.split_delay, self.split_failure_delay) } else { (0, 0) };
            let checked = self.checked(access);
            self.caches.count_load();
            for_each_piece(
                access,
                #[inline(always)]
                |line, _| {
                    let arrival = self.caches.access(op.address, line, false, Some(issued));
                    if arrival > issued {
                        wait(arrival + latency, Delay::CacheMiss);
                    }
                },
            );
            for_each_piece(
                &checked,
                #[inline(always)]
                |line, bytes| {
                    let Some(store) = self.newest_store(line, bytes, issued) else { return };
                    let distance = (sequence - store.sequence) as u32;
                    let ([first, last], reloaded) = (extent(&checked), store.committed + split_failure + latency);
                    if !store.forwards || (access.masked && !self.forward_to_masked) {
                        wait(reloaded + self.failure_delay, Delay::NotForwarded(distance));
                    } else if bytes & !store.bytes != 0 || first < store.extent[0] || last > store.extent[1] {
                        wait(reloaded + self.plain_failure_delay, Delay::NotForwarded(distance));
                    } else if op.spelling != 0
                        && op.spelling == store.spelling
                        && bytes == store.bytes
                        && access.size >= 4
                    {
                        renamed = true;
                        wait(store.data_ready, Delay::Forwarded(distance));
                    } else if store.data_ready + forward_delay > issued {
                        wait(store.data_ready + forward_delay + latency + split, Delay::Forwarded(distance));
                    }
                },
            );
            if !renamed {
                wait(issued + latency + split, if split > 0 { Delay::Split } else { Delay::None });
            }
        }
        slowest
    }

    /// The last store to any of these bytes that is not in the cache by `cycle`.
    #[inline(always)]
    fn newest_store(&self, line: u64, bytes: u64, cycle: u64) -> Option<&Store> {
        let bucket = self.buckets[bucket(line)];
        let mut number = if bucket.bytes & bytes == 0 { 0 } else { bucket.newest };
        while number > self.count.saturating_sub(STORES) {
            let store = &self.stores[number % STORES];
            if store.committed + self.failure_delay <= cycle {
                break;
            }
            if store.line == line && store.bytes & bytes != 0 {
                return Some(store);
            }
            number = store.previous;
        }
        None
    }

    /// Queues the stores among `accesses`, and writes them to the cache once they have retired.
    #[inline(always)]
    pub fn store(
        &mut self,
        op: &Op,
        accesses: &[Access],
        sequence: u64,
        [dispatched, issued, data_ready, retired]: [u64; 4],
    ) {
        let mut committed = retired;
        for access in accesses.iter().filter(|access| access.store) {
            let mut earliest = retired;
            for_each_piece(
                access,
                #[inline(always)]
                |line, _| {
                    earliest = earliest.max(self.caches.access(op.address, line, true, Some(issued)));
                },
            );
            committed = self.commit.write(access, self.splits(access), earliest);
            let (forwards, checked) = (self.forward_masked || !access.masked, self.checked(access));
            for_each_piece(
                &checked,
                #[inline(always)]
                |line, bytes| {
                    let bucket = &mut self.buckets[bucket(line)];
                    let previous = bucket.newest;
                    let settled = previous <= self.count.saturating_sub(STORES)
                        || self.stores[previous % STORES].committed + self.failure_delay <= dispatched;
                    self.count += 1;
                    *bucket = Bucket { newest: self.count, bytes: if settled { bytes } else { bucket.bytes | bytes } };
                    self.stores[self.count % STORES] = Store {
                        line,
                        bytes,
                        extent: extent(&checked),
                        forwards,
                        spelling: op.spelling,
                        sequence,
                        data_ready,
                        committed,
                        previous,
                    };
                },
            );
        }
        if op.stores {
            self.store_queue.hold_until(committed + 1);
        }
    }
}
