//! The parameters of a core's pipeline. Times are in cycles.

use crate::Error;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pipeline {
    /// Micro-ops fetched in a cycle.
    pub fetch_width: u16,
    /// One cycle's fetch stays within an aligned block of this many bytes.
    pub fetch_block: u16,
    /// Whether fetch can read a second run of instructions in a cycle. Each run has up to `fetch_width`.
    #[serde(default)]
    pub paired_fetch: bool,
    /// Instructions that fetch may run ahead of dispatch.
    pub fetch_queue: u16,
    /// From the fetch of a taken branch to the fetch of its target.
    /// With `paired_fetch` it can be 0, which holds for jumps and branches forwards. The others then take 1.
    pub taken_branch_cycles: u16,
    /// What fetch loses on leaving a loop that lies within one block.
    pub loop_exit_cycles: u16,
    /// Taken branches that the predictor remembers.
    pub branch_history: u16,
    /// Histories that it can tell apart; 0 on a core with no predictor.
    pub branch_patterns: u32,
    /// From the result of a mispredicted branch to the next dispatch.
    pub mispredict_penalty: u16,
    /// Pairs of adjacent instructions that run as one.
    pub fusions: Vec<Fusion>,
    /// Whether an access shares a dispatch slot with its instruction's operation.
    pub micro_fusion: bool,

    pub dispatch_width: u16,
    pub retire_width: u16,
    /// Micro-ops between dispatch and retirement; 0 on an in-order core.
    pub window: u16,
    pub schedulers: Vec<Scheduler>,
    /// Results in flight, beyond the architectural registers.
    pub integer_registers: u16,
    pub vector_registers: u16,
    pub mask_registers: u16,
    /// What a value loses on its way into the `float_domain` and back. It is for cores without LLVM's forwarding.
    #[serde(default)]
    pub bypass_delay: u16,
    /// What an SSE instruction costs while the `upper_halves` of the vector registers are in use, and again the AVX
    /// instruction after it.
    #[serde(default)]
    pub sse_transition_cycles: u16,
    /// Units that LLVM's model lacks, for corrections to use. A name given twice makes two of a kind.
    pub extra_ports: Vec<String>,
    /// How many ports there are of a kind, in place of LLVM's number or of `extra_ports`'. Each can do all that the kind can.
    #[serde(default)]
    pub port_counts: BTreeMap<String, u32>,
    /// A pattern for the ports that need only an access's address.
    pub address_ports: String,

    pub load_queue: u16,
    pub store_queue: u16,
    /// From an address to its data in a vector register. It splits x86 latencies into load and operation.
    pub vector_load_latency: u16,
    /// Stores written to the cache in a cycle.
    pub commit_width: u16,
    /// One cycle's stores lie in one aligned block of this many bytes; 0 if they may lie anywhere.
    #[serde(default)]
    pub commit_bytes: u16,
    /// What a store to part of a 4-byte word loses if that word was just written, with another such block in between.
    #[serde(default)]
    pub partial_store_cycles: u16,
    /// What a store across two pages loses.
    #[serde(default)]
    pub page_split_store_cycles: u16,
    /// From a store's data to the start of a load that takes it.
    pub forward_delay: u16,
    /// What a load into an integer register adds to that.
    pub integer_forward_delay: u16,
    /// From a store's write to the cache to the start of a load that could not take its data.
    pub forward_failure_delay: u16,
    /// What a split load adds to that.
    #[serde(default)]
    pub split_failure_delay: u16,
    /// Whether data passes from store to load when either is masked.
    pub forward_masked: bool,
    /// If not, whether it still does when only the load is.
    #[serde(default)]
    pub forward_to_masked: bool,
    /// What a load that a mask keeps from the data adds to `forward_failure_delay`.
    #[serde(default)]
    pub masked_failure_delay: u16,
    /// Whether a masked access counts as touching its whole vector when loads are checked against stores.
    #[serde(default)]
    pub masked_lanes_conflict: bool,
    /// Whether a masked store is spared that, because microcode stores its active lanes one by one.
    #[serde(default)]
    pub masked_stores_by_lane: bool,
    /// What a masked access costs if its masked-off lanes reach the untouched page after a buffer.
    #[serde(default)]
    pub absent_page_cycles: u16,
    /// Whether an integer load gets a store's register at once when both spell their address alike.
    pub memory_renaming: bool,
    /// An access that crosses a multiple of this many bytes takes its ports twice.
    pub split_bytes: u16,
    /// What such a load adds to its latency.
    pub split_delay: u16,
    /// Cache misses in flight that no prefetcher saw coming.
    pub miss_buffers: u16,
    /// For how long each load keeps the first cache from moving lines to and from the second.
    #[serde(default)]
    pub load_blocks_fills: f64,
    /// On an in-order core, the banks of one word each over which memory is spread; 0 if they never clash.
    #[serde(default)]
    pub memory_banks: u8,
    /// Whether a load waits a cycle if the store just before it is writing to its bank.
    #[serde(default)]
    pub store_blocks_bank: bool,
    /// Nearest first. The last is main memory, and holds everything.
    pub memory: Vec<Level>,
}

/// Patterns for the opcodes of two instructions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fusion {
    pub first: String,
    pub second: String,
    /// A pattern for the whole of the first one's assembly text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_text: Option<String>,
}

/// Where instructions wait for their inputs and ports.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scheduler {
    /// A pattern for the ports that it feeds.
    pub ports: String,
    /// Patterns for the ports of each bank, if it is split into banks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub banks: Vec<String>,
    /// The places in each bank.
    pub size: u8,
    /// The share of instructions that go to the emptiest bank. The rest take the banks in turn.
    #[serde(default)]
    pub balanced: f64,
    /// Instructions that can wait, in order, for a place in it.
    #[serde(default)]
    pub queue: u16,
    /// Instructions that can enter each bank in a cycle; 0 for any number.
    #[serde(default)]
    pub width: u16,
    /// Whether an instruction takes whichever of its bank's ports is free, and not one that it was dealt.
    #[serde(default)]
    pub late_ports: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Level {
    /// Absent for main memory.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kib: Option<u32>,
    /// From an address to its data in an integer register.
    pub latency: u16,
    /// Absent for the first level, whose ports limit it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes_per_cycle: Option<f64>,
    /// The rate of write-backs into it, if they take turns with reads. Absent if they have a path of their own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub write_bytes_per_cycle: Option<f64>,
}

impl Pipeline {
    pub fn in_order(&self) -> bool {
        self.window == 0
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        let sizes = [
            ("fetch_width", self.fetch_width),
            ("fetch_queue", self.fetch_queue),
            ("dispatch_width", self.dispatch_width),
            ("retire_width", self.retire_width),
            ("integer_registers", self.integer_registers),
            ("vector_registers", self.vector_registers),
            ("mask_registers", self.mask_registers),
            ("load_queue", self.load_queue),
            ("store_queue", self.store_queue),
            ("commit_width", self.commit_width),
            ("miss_buffers", self.miss_buffers),
        ];
        let schedulers = self.schedulers.iter().map(|scheduler| ("a scheduler's size", scheduler.size.into()));
        if let Some((name, _)) = sizes.into_iter().chain(schedulers).find(|&(_, size)| size == 0) {
            return Err(Error::CoreFile(format!("{name} must be at least 1")));
        }
        for (name, bytes) in [("fetch_block", self.fetch_block), ("split_bytes", self.split_bytes)] {
            require(bytes.is_power_of_two(), &format!("{name} must be a power of two"))?;
        }
        require(self.commit_bytes.count_ones() <= 1, "commit_bytes must be 0 or a power of two")?;
        require(self.schedulers.len() <= 8, "a core has at most 8 schedulers")?;
        require(self.schedulers.iter().all(|each| each.banks.len() <= 8), "a scheduler has at most 8 banks")?;
        require(self.branch_patterns <= 1 << 20, "branch_patterns must be at most 1048576")?;
        let (main, caches) =
            self.memory.split_last().ok_or_else(|| Error::CoreFile("memory needs at least one level".into()))?;
        require(main.kib.is_none(), "the last level of memory holds everything, so it takes no kib")?;
        require(
            caches.iter().all(|cache| cache.kib.is_some_and(|kib| (1..=1 << 20).contains(&kib))),
            "each cache needs a kib from 1 to 1048576",
        )?;
        require(
            self.memory[1..].iter().all(|level| level.bytes_per_cycle.is_some_and(|rate| rate >= 0.01)),
            "each level of memory after the first needs a bytes_per_cycle of at least 0.01",
        )?;
        require(
            self.memory.iter().flat_map(|level| level.write_bytes_per_cycle).all(|rate| rate >= 0.01),
            "write_bytes_per_cycle must be at least 0.01",
        )?;
        require((0.0..=16.0).contains(&self.load_blocks_fills), "load_blocks_fills must be from 0 to 16")?;
        require(self.memory_banks <= 64, "a core has at most 64 memory_banks")?;
        require(self.memory.is_sorted_by_key(|level| level.latency), "the levels of memory must go from fast to slow")
    }
}

fn require(holds: bool, message: &str) -> Result<(), Error> {
    holds.then_some(()).ok_or_else(|| Error::CoreFile(message.into()))
}
