//! Writes retired stores to the first cache, in order.

use super::queues::Stage;
use crate::core::Pipeline;
use crate::{Access, PAGE};

/// The cache checks its contents in words of so many bytes, so it must read a word to change a part of it.
const WORD: u64 = 4;
/// For so many cycles after a word was written in part, reading it again is slow.
const WORD_BUSY_CYCLES: u64 = 8;
const RECENT_WORDS: usize = 64;

#[derive(Clone)]
pub struct Commit {
    stage: Stage,
    /// Nothing if one cycle's stores may lie anywhere.
    block_bits: Option<u32>,
    /// The block last written.
    block: u64,
    partial_cycles: u64,
    page_split_cycles: u64,
    /// By a hash: a word that was written in part, and until when it is busy.
    partial_words: [(u64, u64); RECENT_WORDS],
}

impl Commit {
    pub fn new(pipeline: &Pipeline) -> Self {
        Self {
            stage: Stage::new(pipeline.commit_width),
            block_bits: pipeline.commit_bytes.checked_ilog2(),
            block: 0,
            partial_cycles: pipeline.partial_store_cycles.into(),
            page_split_cycles: pipeline.page_split_store_cycles.into(),
            partial_words: [(0, 0); _],
        }
    }

    /// The cycle, from `earliest` on, in which a store is written.
    #[inline(always)]
    pub fn write(&mut self, access: &Access, is_split: bool, earliest: u64) -> u64 {
        let (first, end) = (access.address, access.address.wrapping_add(access.size.into()));
        let last = end.wrapping_sub(1);
        if is_split && first / PAGE != last / PAGE {
            self.stall(earliest, self.page_split_cycles);
        }
        let Some(bits) = self.block_bits else { return self.stage.pass(earliest, 1 + u16::from(is_split)) };
        let (mut cycle, mut moved_on) = (earliest, false);
        for block in first >> bits..(last >> bits) + 1 {
            if std::mem::replace(&mut self.block, block) != block {
                self.stage.close();
                moved_on = true;
            }
            cycle = self.stage.pass(earliest, 1);
        }
        if (first | end) % WORD != 0 {
            let words = [(first, first), (end, last)].map(|(edge, byte)| (edge % WORD != 0).then_some(byte / WORD));
            // Stores that follow each other in one block merge before they are written.
            if moved_on && words.iter().flatten().any(|&word| self.is_busy(word, cycle)) {
                cycle = self.stall(cycle, self.partial_cycles);
            }
            for &word in words.iter().flatten() {
                self.partial_words[place(word)] = (word, cycle + WORD_BUSY_CYCLES);
            }
        }
        cycle
    }

    fn is_busy(&self, word: u64, cycle: u64) -> bool {
        let (known, until) = self.partial_words[place(word)];
        known == word && cycle < until
    }

    fn stall(&mut self, earliest: u64, cycles: u64) -> u64 {
        let start = self.stage.wait(earliest);
        self.stage.delay(cycles);
        start + cycles
    }
}

fn place(word: u64) -> usize {
    (word.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - RECENT_WORDS.ilog2())) as usize
}
