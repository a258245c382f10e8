/// What the critical path was waiting for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    Dependencies,
    Ports,
    Width,
    Fetch,
    Mispredictions,
    Forwarding,
    ForwardingFailures,
    SplitAccesses,
    CacheMisses,
    StoreQueue,
    AbsentPages,
    SseTransitions,
}

impl Cause {
    pub fn name(self) -> &'static str {
        match self {
            Self::Dependencies => "latency",
            Self::Ports => "busy ports",
            Self::Width => "dispatch width",
            Self::Fetch => "fetch and taken branches",
            Self::Mispredictions => "mispredicted branches",
            Self::Forwarding => "store forwarding",
            Self::ForwardingFailures => "failed store forwarding",
            Self::SplitAccesses => "split accesses",
            Self::CacheMisses => "cache misses",
            Self::StoreQueue => "a full store queue",
            Self::AbsentPages => "masked-off lanes in an absent page",
            Self::SseTransitions => "switching between SSE and AVX",
        }
    }
}
