//! The pipeline's limited widths and buffers.

/// The bits of a [`Stage`]'s position that count micro-ops.
const SLOT_BITS: u32 = 20;
const CYCLE: u64 = 1 << SLOT_BITS;

/// A stage that passes so many micro-ops a cycle, in order.
#[derive(Clone)]
pub struct Stage {
    width: u64,
    /// The current cycle, and below it the micro-ops that have passed in that cycle.
    position: u64,
}

impl Stage {
    pub fn new(width: u16) -> Self {
        Self { width: width.into(), position: 0 }
    }

    #[inline(always)]
    pub fn cycle(&self) -> u64 {
        self.position / CYCLE
    }

    /// Lets nothing pass before a cycle. Gives the first in which something can.
    #[inline(always)]
    pub fn wait(&mut self, earliest: u64) -> u64 {
        self.position = self.position.max(earliest * CYCLE);
        self.cycle()
    }

    /// Passes `count` micro-ops, no sooner than `earliest`. Gives the cycle of the first.
    #[inline(always)]
    pub fn pass(&mut self, earliest: u64, count: u16) -> u64 {
        let first = self.wait(earliest);
        let (position, width) = (self.position + u64::from(count), self.width);
        self.position = if count <= 1 {
            std::hint::select_unpredictable(position % CYCLE == width, position + CYCLE - width, position)
        } else {
            let mut position = position;
            while position % CYCLE >= width {
                position += CYCLE - width;
            }
            position
        };
        first
    }

    /// Moves on by whole cycles, with the current one as full as it is.
    #[inline(always)]
    pub fn delay(&mut self, cycles: u64) {
        self.position += cycles * CYCLE;
    }

    /// Lets nothing more into a cycle that has been started.
    #[inline(always)]
    pub fn close(&mut self) {
        self.position = self.position.next_multiple_of(CYCLE);
    }

    pub fn position(&self) -> f64 {
        self.cycle() as f64 + (self.position % CYCLE) as f64 / self.width as f64
    }
}

/// A buffer whose entries are freed in the order in which they were taken.
#[derive(Clone)]
pub struct Queue {
    /// A ring of the cycles in which the entries are freed.
    freed: Box<[u64]>,
    oldest: usize,
    free_at: u64,
}

impl Queue {
    pub fn new(size: u16) -> Self {
        Self { freed: vec![0; usize::from(size.max(1))].into(), oldest: 0, free_at: 0 }
    }

    #[inline(always)]
    pub fn free_at(&self) -> u64 {
        self.free_at
    }

    #[inline(always)]
    pub fn hold_until(&mut self, cycle: u64) {
        let next = if self.oldest + 1 == self.freed.len() { 0 } else { self.oldest + 1 };
        // SAFETY: `freed` is not empty, and both indices wrap at its length.
        unsafe {
            *self.freed.get_unchecked_mut(self.oldest) = cycle;
            self.free_at = *self.freed.get_unchecked(next);
        }
        self.oldest = next;
    }
}
