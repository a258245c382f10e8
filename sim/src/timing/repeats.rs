//! Recognises a run that repeats the same instructions at a steady rate, so that only samples of it need be timed.
//!
//! The run is cut into windows of whole repeats. Once two timed windows agree, the next few are charged their mean.
//! Those still pass through the caches and the branch predictor, and must meet as many misses there.

use crate::{InstId, Step};

/// The fewest instructions that are searched for a period, and the most.
const SHORTEST_WATCH: usize = 1 << 13;
const LONGEST_WATCH: usize = 1 << 16;
/// A period counts once it has been seen so often, and has filled half of the shortest watch.
const REPEATS: usize = 3;
/// The fewest instructions in a window.
const WINDOW: usize = 2048;
/// Enough instructions to replace all that were in flight before a skip.
const SETTLING: usize = 768;
/// The windows that may be skipped in a row for each that was timed, and at most.
const SKIPS_PER_SAMPLE: usize = 2;
const MOST_SKIPS: usize = 24;
/// Two figures agree if they are within this share of each other.
const TOLERANCE: f64 = 0.08;

/// Totals since the start of the run, or over a window.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub cycles: f64,
    /// Lines that a prefetcher moved, once for each level.
    pub prefetches: u64,
    /// Other cache misses, likewise, and mispredicted branches.
    pub surprises: u64,
}

impl Totals {
    fn since(self, start: Self) -> Self {
        let (prefetches, surprises) = (self.prefetches - start.prefetches, self.surprises - start.surprises);
        Self { cycles: self.cycles - start.cycles, prefetches, surprises }
    }

    /// A window need not hold a whole number of each stream's lines, but one rare surprise can outweigh all the rest.
    fn misses_like(self, other: Self) -> bool {
        let agree = |one: u64, other: u64, slack| one.abs_diff(other) as f64 <= slack + TOLERANCE * other as f64;
        agree(self.prefetches, other.prefetches, 4.0) && agree(self.surprises, other.surprises, 0.0)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    /// The last search was in vain, so the next is put off.
    Resting,
    Watching,
    Settling,
    Sampling,
    /// With so many more windows to follow.
    Skipping(usize),
}

#[derive(Clone)]
pub struct Repeats {
    phase: Phase,
    /// The instructions until the phase ends.
    left: usize,
    start: Totals,
    watch: usize,
    /// What has been watched, and from then on one window.
    pattern: Vec<InstId>,
    place: usize,
    left_pattern: bool,
    samples: usize,
    /// The last sample's misses, with the mean of all samples' cycles.
    window: Totals,
    skipped_windows: usize,
}

impl Repeats {
    pub fn new() -> Self {
        Self {
            phase: Phase::Watching,
            left: SHORTEST_WATCH,
            start: Totals::default(),
            watch: SHORTEST_WATCH,
            pattern: Vec::new(),
            place: 0,
            left_pattern: false,
            samples: 0,
            window: Totals::default(),
            skipped_windows: 0,
        }
    }

    /// Takes the first so many of the steps, and gives their cycles if they need not be timed.
    /// Once they have passed, the caller must call [`Self::advance`].
    pub fn take(&mut self, steps: &[Step]) -> (usize, Option<f64>) {
        let steps = &steps[..steps.len().min(self.left)];
        let mut count = steps.len();
        match self.phase {
            Phase::Resting => {}
            Phase::Watching => self.pattern.extend(steps.iter().map(|step| step.inst)),
            Phase::Settling | Phase::Sampling | Phase::Skipping(_) => {
                let expected = &self.pattern[self.place..];
                let differs = steps.iter().zip(expected).position(|(step, &inst)| step.inst != inst);
                (count, self.left_pattern) = (differs.unwrap_or(count.min(expected.len())), differs.is_some());
                self.place = (self.place + count) % self.pattern.len();
            }
        }
        self.left -= count;
        let is_skipped = matches!(self.phase, Phase::Skipping(_));
        (count, is_skipped.then(|| self.window.cycles * count as f64 / self.pattern.len() as f64))
    }

    /// Starts the next phase if this one is over.
    pub fn advance(&mut self, totals: Totals) {
        if self.left > 0 && !self.left_pattern {
            return;
        }
        let passed = totals.since(std::mem::replace(&mut self.start, totals));
        (self.phase, self.left) = match self.phase {
            _ if self.left_pattern => self.give_up(),
            Phase::Resting => (Phase::Watching, self.watch),
            Phase::Watching => self.find_pattern(),
            Phase::Settling => (Phase::Sampling, self.pattern.len()),
            Phase::Sampling => self.add_sample(passed),
            Phase::Skipping(_) if !passed.misses_like(self.window) => self.give_up(),
            Phase::Skipping(more) => {
                self.skipped_windows += 1;
                more.checked_sub(1)
                    .map_or((Phase::Settling, SETTLING), |more| (Phase::Skipping(more), self.pattern.len()))
            }
        };
    }

    fn find_pattern(&mut self) -> (Phase, usize) {
        let Some(period) = final_period(&self.pattern) else { return self.give_up() };
        self.pattern.drain(..self.pattern.len() - WINDOW.next_multiple_of(period));
        (Phase::Sampling, self.pattern.len())
    }

    fn add_sample(&mut self, sample: Totals) -> (Phase, usize) {
        let mean = self.window.cycles;
        if self.samples > 0 && !(sample.misses_like(self.window) && (sample.cycles - mean).abs() <= TOLERANCE * mean) {
            return self.give_up();
        }
        self.samples += 1;
        self.window = Totals { cycles: mean + (sample.cycles - mean) / self.samples as f64, ..sample };
        let skips = (SKIPS_PER_SAMPLE * self.samples).min(MOST_SKIPS);
        (if self.samples == 1 { Phase::Sampling } else { Phase::Skipping(skips - 1) }, self.pattern.len())
    }

    /// If the attempt saved less than it took, the next one comes later, and looks for a longer period.
    fn give_up(&mut self) -> (Phase, usize) {
        let paid = self.skipped_windows * self.pattern.len() >= self.watch;
        self.watch = if paid { self.watch } else { LONGEST_WATCH.min(2 * self.watch) };
        self.pattern.clear();
        (self.place, self.left_pattern, self.samples, self.skipped_windows) = (0, false, 0, 0);
        self.window = Totals::default();
        if !paid && self.watch == LONGEST_WATCH {
            (Phase::Resting, 2 * self.watch)
        } else {
            (Phase::Watching, self.watch)
        }
    }
}

/// The period of the longest end of a run that repeats itself enough, by Knuth, Morris and Pratt's table of borders.
fn final_period(run: &[InstId]) -> Option<usize> {
    let from_end = |count: usize| run[run.len() - 1 - count];
    let (mut borders, mut border, mut found) = (vec![0_u32; run.len()], 0, None);
    for count in 1..run.len() {
        while border > 0 && from_end(count) != from_end(border) {
            border = borders[border - 1] as usize;
        }
        border += usize::from(from_end(count) == from_end(border));
        borders[count] = border as u32;
        let (length, period) = (count + 1, count + 1 - border);
        if length >= (REPEATS * period).max(SHORTEST_WATCH / 2) {
            found = Some(period);
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_period_of_a_nest_is_its_outer_loop() {
        let row = |turns| [[InstId(1), InstId(2)].repeat(turns), vec![InstId(3)]].concat();
        assert_eq!(final_period(&[vec![InstId(0)], row(50).repeat(50)].concat()), Some(101));
        assert_eq!(final_period(&row(3000)[..6000]), Some(2));
        assert_eq!(final_period(&(1..100).flat_map(row).collect::<Vec<_>>()), None);
    }
}
