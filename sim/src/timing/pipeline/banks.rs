//! Tightly coupled memory, whose words lie in turn in a few banks. A bank does one access a cycle.

use crate::Access;
use crate::core::Pipeline;

const WORD: u64 = 4;
/// The bytes that one access moves in a cycle.
const BEAT: u64 = 8;

#[derive(Clone)]
pub struct Banks {
    count: u64,
    store_blocks_load: bool,
    /// The cycle in which the last store's last beat is written, and a bit for each bank that it takes.
    writing: (u64, u64),
}

impl Banks {
    pub fn new(pipeline: &Pipeline) -> Option<Self> {
        let (count, store_blocks_load) = (pipeline.memory_banks.into(), pipeline.store_blocks_bank);
        (count > 0).then_some(Self { count, store_blocks_load, writing: (0, 0) })
    }

    /// The cycles that an instruction loses if its accesses start in `cycle`.
    pub fn stall(&mut self, accesses: &[Access], cycle: u64) -> u64 {
        let (Some(first), Some(last)) = (accesses.first(), accesses.last()) else { return 0 };
        let first_beat = self.touched(first.address, u64::from(first.size).min(BEAT));
        let is_blocked = !first.store && cycle == self.writing.0 && first_beat & self.writing.1 != 0;
        // The lanes of a gather or scatter go two at a time.
        let clashes = |[one, other]: &&[Access; 2]| {
            let (word, other_word) = (one.address / WORD, other.address / WORD);
            u64::from(one.size) <= WORD && word != other_word && word % self.count == other_word % self.count
        };
        let stall = u64::from(is_blocked) + accesses.as_chunks().0.iter().filter(clashes).count() as u64;
        if last.store && self.store_blocks_load {
            let (size, lanes) = (u64::from(last.size), accesses.len() as u64);
            let beats = size.div_ceil(BEAT).max(lanes.div_ceil(2));
            self.writing = (cycle + stall + beats, self.touched(last.address + size - size.min(BEAT), size.min(BEAT)));
        }
        stall
    }

    fn touched(&self, address: u64, bytes: u64) -> u64 {
        (address / WORD..=(address + bytes - 1) / WORD).fold(0, |banks, word| banks | 1 << (word % self.count))
    }
}
