//! Predicts a branch from the longest stretch of history that it has met before.
//!
//! History starts afresh with each outermost call. A real predictor sees random trip counts in its history as noise,
//! over more calls than it can learn. This one must not learn the order of the few calls that it is shown.

use crate::timing::op::BranchKind;
use rustc_hash::FxHashMap;

const SHORT_HISTORY: u16 = 12;
const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

/// A rolling hash of the last few taken branches.
#[derive(Clone)]
struct History {
    branches: Box<[u64]>,
    seen: usize,
    oldest: usize,
    hash: u64,
    /// What the oldest branch has been multiplied by when it drops out.
    weight: u64,
}

impl History {
    fn new(length: u16) -> Self {
        let length = length.max(1);
        let weight = MULTIPLIER.wrapping_pow(length.into());
        Self { branches: vec![0; length.into()].into(), seen: 0, oldest: 0, hash: 0, weight }
    }

    #[inline]
    fn push(&mut self, branch: u64) {
        let dropped = std::mem::replace(&mut self.branches[self.oldest], branch);
        let dropped = if self.seen >= self.branches.len() { dropped } else { 0 };
        self.hash =
            self.hash.wrapping_mul(MULTIPLIER).wrapping_add(branch).wrapping_sub(dropped.wrapping_mul(self.weight));
        self.oldest = if self.oldest + 1 == self.branches.len() { 0 } else { self.oldest + 1 };
        self.seen += 1;
    }

    fn clear(&mut self) {
        (self.seen, self.hash) = (0, 0);
    }
}

#[derive(Clone)]
pub struct Predictor {
    histories: [History; 2],
    /// Counters that lean to taken from 0 up: with no history, a short one and the whole.
    counters: [FxHashMap<u64, i8>; 3],
    targets: FxHashMap<u64, u64>,
    capacity: usize,
    depth: u32,
}

impl Predictor {
    pub fn new(history: u16, patterns: u32) -> Self {
        Self {
            histories: [History::new(history.min(SHORT_HISTORY)), History::new(history)],
            counters: Default::default(),
            targets: FxHashMap::default(),
            capacity: patterns as usize,
            depth: 0,
        }
    }

    /// Learns where a branch went, and says whether that was a surprise.
    #[inline]
    pub fn mispredicts(&mut self, address: u64, kind: BranchKind, taken: bool, next: u64) -> bool {
        let name = address.wrapping_mul(0xd6e8_feb8_6659_fd93).rotate_left(32);
        let missed = match kind {
            BranchKind::Conditional | BranchKind::Return { conditional: true } => self.direction(name, taken) != taken,
            BranchKind::Indirect | BranchKind::Call { indirect: true } if taken => !self.knows_target(name, next),
            _ => false,
        };
        if taken {
            self.histories.iter_mut().for_each(|history| history.push(name ^ next));
            let outside = self.depth == 0;
            match kind {
                BranchKind::Call { .. } => self.depth += 1,
                BranchKind::Return { .. } => self.depth = self.depth.saturating_sub(1),
                _ => return missed,
            }
            if outside || self.depth == 0 {
                self.histories.iter_mut().for_each(History::clear);
            }
        }
        missed
    }

    #[inline]
    fn direction(&mut self, name: u64, taken: bool) -> bool {
        let mut guess = false;
        for (counters, history) in self.counters.iter_mut().zip([0, self.histories[0].hash, self.histories[1].hash]) {
            if counters.len() > self.capacity {
                counters.clear();
            }
            let learn = |counter: &mut i8| {
                guess = *counter >= 0;
                *counter = (*counter + if taken { 1 } else { -1 }).clamp(-4, 3);
            };
            counters.entry(name ^ history).and_modify(learn).or_insert(i8::from(taken) - 1);
        }
        guess
    }

    fn knows_target(&mut self, name: u64, target: u64) -> bool {
        if self.targets.len() > self.capacity {
            self.targets.clear();
        }
        let last = self.targets.insert(name, target);
        self.targets.insert(!name ^ self.histories[0].hash, target).or(last) == Some(target)
    }
}
