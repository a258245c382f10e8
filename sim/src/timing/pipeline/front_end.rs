//! Fetch: in each cycle, a run of instructions from one block, up to a taken branch. Some cores fetch two.

use super::predictor::Predictor;
use super::queues::{Queue, Stage};
use crate::core::Pipeline;
use crate::timing::op::{BranchKind, Op};
use std::hint::select_unpredictable;

/// The address of no instruction.
const NOWHERE: u64 = 0;

#[derive(Clone)]
pub struct FrontEnd {
    /// It counts runs, and not cycles.
    stage: Stage,
    /// 1 if there are two runs to a cycle.
    run_bits: u32,
    queue: Queue,
    predictor: Predictor,
    block_bits: u32,
    /// The block last read from, and in which run.
    block: u64,
    latest: u64,
    penalty: u64,
    predicts: bool,
    /// The loop end that was last taken, which the core now passes for free.
    cached_loop: Option<u64>,
    loop_exit_cycles: u64,
    /// The last branch taken, if fetch has stayed in one block since.
    looping: u64,
    pub mispredictions: u64,
}

impl FrontEnd {
    pub fn new(pipeline: &Pipeline) -> Self {
        Self {
            stage: Stage::new(pipeline.fetch_width),
            run_bits: pipeline.paired_fetch.into(),
            queue: Queue::new(pipeline.fetch_queue),
            predictor: Predictor::new(pipeline.branch_history, pipeline.branch_patterns),
            block_bits: pipeline.fetch_block.ilog2(),
            block: 0,
            latest: 0,
            loop_exit_cycles: pipeline.loop_exit_cycles.into(),
            looping: NOWHERE,
            penalty: pipeline.mispredict_penalty.into(),
            predicts: pipeline.branch_patterns > 0,
            cached_loop: None,
            mispredictions: 0,
        }
    }

    #[inline(always)]
    pub fn fetch(&mut self, op: &Op) -> u64 {
        let moved_on = (std::mem::replace(&mut self.block, op.block) != op.block) & op.is_fetched;
        self.looping = select_unpredictable(moved_on, NOWHERE, self.looping);
        // Microcode expands after fetch.
        let earliest = (self.queue.free_at() << self.run_bits).max(self.latest + u64::from(moved_on));
        self.latest = self.stage.pass(earliest, op.micro_ops.min(1));
        self.latest >> self.run_bits
    }

    /// Fetches nothing before a cycle. Gives the first run that it can.
    #[inline(always)]
    fn wait(&mut self, cycle: u64) -> u64 {
        self.stage.wait(cycle << self.run_bits)
    }

    /// Measured, a loop goes round once a cycle even on a core that can follow two branches.
    fn can_pair(op: &Op, kind: BranchKind, target: u64) -> bool {
        matches!(kind, BranchKind::Conditional | BranchKind::Certain) && target > op.address
    }

    /// Whether a branch was mispredicted.
    #[inline(always)]
    pub fn predict(&mut self, op: &Op, next: u64) -> bool {
        let Some(branch) = op.branch.filter(|_| self.predicts) else { return false };
        let missed = self.predictor.mispredicts(op.address, branch.kind, next != op.end, next);
        self.mispredictions += u64::from(missed);
        missed
    }

    /// Moves on past an instruction to `next`, and says whether that was mispredicted.
    #[inline(always)]
    pub fn follow(&mut self, op: &Op, next: u64, [fetched, dispatched, completed]: [u64; 3]) -> bool {
        self.queue.hold_until(dispatched);
        let Some(branch) = op.branch else { return false };
        let mispredicted = self.predict(op, next);
        let (taken, loop_end) = (next != op.end, branch.kind == BranchKind::LoopEnd);
        let cached =
            loop_end && std::mem::replace(&mut self.cached_loop, taken.then_some(op.address)) == Some(op.address);
        if loop_end && !taken {
            self.wait(completed);
        }
        if taken {
            // With no predictor, fetch turns only once the branch has run.
            let known = if self.predicts { fetched } else { completed.saturating_sub(1) };
            self.latest = match branch.taken_cycles {
                _ if cached => self.wait(fetched),
                0 if self.run_bits > 0 && Self::can_pair(op, branch.kind, next) => self.stage.wait(self.latest + 1),
                cycles => self.wait(known + u64::from(cycles).max(self.run_bits.into())),
            };
            self.block = next >> self.block_bits;
            self.looping = op.address;
        } else if self.looping == op.address {
            self.wait(fetched + self.loop_exit_cycles);
        }
        if mispredicted {
            self.wait(completed + self.penalty);
        }
        mispredicted
    }
}
