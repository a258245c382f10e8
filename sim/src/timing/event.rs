use crate::InstId;

/// The cycles in which one executed instruction passed each stage, and what held it up.
#[derive(Clone, Copy, Debug)]
pub struct Event {
    pub inst: InstId,
    pub fetched: u64,
    pub dispatched: u64,
    pub stall: Stall,
    /// When its address was known. Without an access, this and the next two are `dispatched`.
    pub addressed: u64,
    /// When its access got a port.
    pub accessed: u64,
    pub loaded: u64,
    pub delay: Delay,
    /// When its operation got a place in its scheduler.
    pub entered: u64,
    /// When its operation had all its inputs.
    pub ready: u64,
    pub started: u64,
    pub completed: u64,
    pub retired: u64,
    pub mispredicted: bool,
}

/// Why an instruction was dispatched no sooner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stall {
    /// Earlier instructions took the dispatch slots.
    Width,
    Fetch,
    /// The window, a register file or the load queue was full until an earlier instruction retired.
    Window,
    StoreQueue,
    Scheduler,
    /// Microcode saved or restored the upper halves of the vector registers.
    SseTransition,
    /// Its masked-off lanes reach a page that is not present.
    AbsentPage,
}

/// Why a load took longer than its latency.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delay {
    None,
    Split,
    CacheMiss,
    /// It took its data from the store so many instructions back.
    Forwarded(u32),
    /// It waited for the store so many instructions back to reach the cache.
    NotForwarded(u32),
}
