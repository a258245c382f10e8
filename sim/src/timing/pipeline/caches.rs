//! The levels of memory: each a capacity, a latency and a bandwidth.

use super::queues::Queue;
use crate::core::Pipeline;
use rustc_hash::FxHashMap;
use std::ops::Range;

pub const LINE: u64 = 64;
const WAYS: usize = 8;
const STREAMS: usize = 4;

/// A set's lines, most recently used first, as twice the line's number plus 1 if it is dirty.
/// Line 0 is never mapped, so 0 is an empty way.
type Set = [u32; WAYS];

/// Sets are made so many at a time, when they are first used: most runs touch little of a large cache.
const GROUP: usize = 64;

#[derive(Clone)]
struct Level {
    /// Main memory has none.
    groups: Vec<Option<Box<[Set; GROUP]>>>,
    sets: u32,
    /// It saves a division, where the number of sets allows.
    set_mask: Option<u32>,
    /// Beyond the first level's.
    latency: u64,
    cycles_per_line: f64,
    cycles_per_write_back: f64,
    free_at: f64,
}

#[cold]
fn empty_group() -> Box<[Set; GROUP]> {
    Box::new([[0; _]; _])
}

impl Level {
    /// Makes a line the most recent. Says whether it was there, and gives any dirty line that it pushed out.
    #[inline(always)]
    fn touch(&mut self, line: u32, dirty: bool) -> (bool, Option<u32>) {
        let index = self.set_mask.map_or_else(|| line % self.sets, |mask| line & mask) as usize;
        let Some(group) = self.groups.get_mut(index / GROUP) else { return (true, None) };
        let set = &mut group.get_or_insert_with(empty_group)[index % GROUP];
        let mut moving = line << 1 | u32::from(dirty);
        for way in 0..WAYS {
            moving = std::mem::replace(&mut set[way], moving);
            if moving >> 1 == line {
                set[0] |= moving & 1;
                return (true, None);
            }
        }
        (false, (moving & 1 == 1).then_some(moving >> 1))
    }

    /// Moves one line, starting no sooner than `cycle`, and says when it has gone through.
    fn transfer(&mut self, cycle: u64) -> u64 {
        self.free_at = self.free_at.max(cycle as f64) + self.cycles_per_line;
        self.free_at as u64
    }
}

#[derive(Clone)]
pub struct Caches {
    levels: Vec<Level>,
    misses: Queue,
    /// For the instruction at each address, the line of its last miss and the step that led there.
    strides: FxHashMap<u64, (u32, i32)>,
    /// The lines of the last few misses, newest first. The line after one of them is fetched ahead, whoever asks for it.
    recent: [u32; STREAMS],
    /// The loads since the last miss, and for how long each held up the second level.
    loads: u32,
    load_blocks_fills: f64,
    /// The lines that never miss.
    pub resident: Range<u64>,
    /// On demand, and by a prefetcher. A line counts once for each level that it enters.
    pub moved_lines: [u64; 2],
}

impl Caches {
    pub fn new(pipeline: &Pipeline) -> Self {
        let levels = pipeline.memory.iter().map(|level| {
            let sets = level.kib.unwrap_or(0) * (1024 / LINE as u32 / WAYS as u32);
            Level {
                groups: vec![None; (sets as usize).div_ceil(GROUP)],
                sets,
                set_mask: (sets.count_ones() <= 1).then(|| sets.saturating_sub(1)),
                latency: (level.latency - pipeline.memory[0].latency).into(),
                cycles_per_line: level.bytes_per_cycle.map_or(0.0, |rate| LINE as f64 / rate),
                cycles_per_write_back: level.write_bytes_per_cycle.map_or(0.0, |rate| LINE as f64 / rate),
                free_at: 0.0,
            }
        });
        Self {
            levels: levels.collect(),
            misses: Queue::new(pipeline.miss_buffers),
            strides: FxHashMap::default(),
            recent: [0; _],
            loads: 0,
            resident: 0..0,
            moved_lines: [0; _],
            load_blocks_fills: pipeline.load_blocks_fills,
        }
    }

    #[inline(always)]
    pub fn count_load(&mut self) {
        self.loads = self.loads.saturating_add(1);
    }

    /// When the first level has a line that the instruction at `site` asks for in `cycle`.
    /// With no cycle, the line only moves, and takes no bandwidth.
    #[inline(always)]
    pub fn access(&mut self, site: u64, line: u64, store: bool, cycle: Option<u64>) -> u64 {
        match self.levels[0].touch(line as u32, store) {
            (true, _) => 0,
            (false, evicted) => self.miss(site, line as u32, evicted, cycle),
        }
    }

    #[inline(never)]
    fn miss(&mut self, site: u64, line: u32, mut evicted: Option<u32>, cycle: Option<u64>) -> u64 {
        if self.resident.contains(&line.into()) {
            self.write_back(1, evicted, cycle.is_some());
            return 0;
        }
        let (last, stride) = self.strides.entry(site).or_default();
        let step = line.wrapping_sub(std::mem::replace(last, line)) as i32;
        let keeps_stride = std::mem::replace(stride, step) == step || step.unsigned_abs() <= 2;
        let prefetched = keeps_stride || self.recent.contains(&line.wrapping_sub(1));
        self.recent = std::array::from_fn(|age| if age == 0 { line } else { self.recent[age - 1] });
        self.levels[1].free_at += f64::from(std::mem::take(&mut self.loads)) * self.load_blocks_fills;
        let mut arrival = 0;
        for depth in 1..self.levels.len() {
            self.moved_lines[usize::from(prefetched)] += 1;
            self.write_back(depth, evicted, cycle.is_some());
            let level = &mut self.levels[depth];
            let hit;
            (hit, evicted) = level.touch(line, false);
            if let Some(cycle) = cycle {
                let asked =
                    if prefetched { cycle.saturating_sub(level.latency) } else { cycle.max(self.misses.free_at()) };
                let moved = level.transfer(asked);
                arrival = arrival.max(moved).max(if prefetched { cycle } else { asked + level.latency });
            }
            if hit {
                break;
            }
        }
        if !prefetched && cycle.is_some() {
            self.misses.hold_until(arrival);
        }
        arrival
    }

    /// Nothing waits for it but the lines that are read after it.
    fn write_back(&mut self, depth: usize, mut evicted: Option<u32>, is_timed: bool) {
        for level in &mut self.levels[depth..] {
            let Some(line) = evicted else { return };
            level.free_at += if is_timed { level.cycles_per_write_back } else { 0.0 };
            evicted = level.touch(line, true).1;
        }
    }
}
