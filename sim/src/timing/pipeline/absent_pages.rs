//! The page after a buffer may never have been touched. Microcode must then find out that the lanes there are off.

use crate::{Access, PAGE};
use std::ops::Range;

/// How far past its end a buffer's masked accesses are taken to reach: eight of the widest vectors. Further on, lanes
/// are off because of a condition in the loop, and the real buffer goes on.
const REACH: u64 = 512;

#[derive(Clone, Default)]
pub struct AbsentPages {
    /// The start of each such page, as far as it can be reached.
    ranges: Vec<Range<u64>>,
    cycles: u64,
}

impl AbsentPages {
    pub fn after(buffers: &[Range<u64>], cycles: u16) -> Self {
        let is_present = |page: u64| buffers.iter().any(|buffer| buffer.start < page + PAGE && page < buffer.end);
        let beyond = buffers.iter().map(|buffer| buffer.end.next_multiple_of(PAGE)..buffer.end + REACH);
        let ranges = beyond.filter(|range| cycles > 0 && !range.is_empty() && !is_present(range.start));
        Self { ranges: ranges.collect(), cycles: cycles.into() }
    }

    pub fn is_empty(&self) -> bool {
        self.ranges.is_empty()
    }

    /// The cycles that an instruction loses.
    #[inline(always)]
    pub fn stall(&self, accesses: &[Access]) -> u64 {
        let ([_, ..], [access @ Access { masked: true, .. }]) = (&self.ranges[..], accesses) else { return 0 };
        let last = access.address.wrapping_add(u64::from(access.size) - 1);
        // A lane that is on would have made the page present.
        let reaches =
            |range: &Range<u64>| range.contains(&last) && access.touched().is_none_or(|on| on.end <= range.start);
        if self.ranges.iter().any(reaches) { self.cycles } else { 0 }
    }
}
