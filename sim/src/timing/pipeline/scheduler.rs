//! Where instructions wait for their inputs and ports.

use super::queues::{Queue, Stage};
use crate::core;
use crate::core::PortSet;
use crate::timing::op::Route;
use rand::Rng;
use rand_pcg::Pcg32;
use std::hint::select_unpredictable;

/// The furthest ahead that a departure is tracked.
const HORIZON: u64 = 2048;

/// After so many instructions a bank misses its turn. Otherwise a loop would keep whichever pattern of banks it
/// happened to start in, and patterns can differ by a quarter in speed.
const SLIP_PERIOD: u32 = 200;

/// A count for each of up to eight banks, a byte each, so that one addition serves them all.
type Counts = u64;

/// An instruction's place in a scheduler.
#[derive(Clone, Copy)]
pub struct Admission {
    pub entered: u64,
    /// The ports that it can reach from there.
    pub ports: PortSet,
    bank: u32,
}

impl Admission {
    /// On a core that has no scheduler for the instruction.
    pub const ANYWHERE: Self = Self { entered: 0, ports: PortSet::MAX, bank: 0 };
}

/// Buffers, or banks, that instructions enter in order and leave in any.
///
/// If it has several, an instruction is dealt to a bank and a port as it enters. That port may turn out to be busy
/// while another idles, which is why real loops fall short of their ports' throughput.
#[derive(Clone)]
pub struct Scheduler {
    /// When the last instruction entered.
    entered: u64,
    free: Counts,
    /// What `free` is with nothing inside.
    empty: Counts,
    /// Departures up to this cycle have been counted in `free`.
    counted: u64,
    departures: Box<[Counts; HORIZON as usize]>,
    queue: Option<Queue>,
    /// For each bank, if only so many can enter it in a cycle.
    entrances: Option<[Stage; 8]>,
    is_banked: bool,
    late_ports: bool,
    /// Those that each bank feeds.
    ports: [PortSet; 8],
    /// A draw below this sends an instruction to the emptiest bank.
    balanced: u32,
    random: Pcg32,
    until_slip: u32,
    /// For each set of banks, the last of them to have had its turn.
    turns: [u8; 256],
}

impl Scheduler {
    pub fn new(scheduler: &core::Scheduler, banks: &[PortSet]) -> Self {
        Self {
            entered: 0,
            free: Counts::from_le_bytes([scheduler.size; 8]),
            empty: Counts::from_le_bytes([scheduler.size; 8]),
            counted: 0,
            departures: Box::new([0; _]),
            queue: (scheduler.queue > 0).then(|| Queue::new(scheduler.queue)),
            entrances: (scheduler.width > 0).then(|| std::array::from_fn(|_| Stage::new(scheduler.width))),
            late_ports: scheduler.late_ports,
            is_banked: banks.len() > 1,
            ports: std::array::from_fn(|bank| banks.get(bank).copied().unwrap_or(0)),
            balanced: (scheduler.balanced * 65536.0) as u32,
            random: Pcg32::new(0, 0),
            until_slip: SLIP_PERIOD,
            turns: [0; 256],
        }
    }

    /// Finds a place, and the first cycle from `earliest` in which the instruction may be dispatched.
    #[inline(always)]
    pub fn admit(&mut self, route: Route, earliest: u64) -> (Admission, u64) {
        let queued = self.queue.as_ref().map_or(earliest, |queue| queue.free_at().max(earliest));
        self.entered = self.entered.max(queued);
        let (bank, ports) = if self.is_banked { self.deal(route) } else { (0, PortSet::MAX) };
        while self.free_in(bank) == 0 {
            self.count_a_cycle();
        }
        self.entered = self.entered.max(self.counted);
        if let Some(entrances) = &mut self.entrances {
            self.entered = entrances[bank as usize % 8].pass(self.entered, 1);
        }
        let admission = Admission { entered: self.entered, ports, bank };
        match &mut self.queue {
            Some(queue) => {
                queue.hold_until(self.entered);
                (admission, queued)
            }
            None => (admission, self.entered),
        }
    }

    #[inline(always)]
    pub fn leave(&mut self, admission: Admission, started: u64) {
        let (one, mut gone) = (1 << (8 * admission.bank), started + 1);
        if gone >= self.counted + HORIZON {
            self.catch_up();
            gone = gone.min(self.counted + HORIZON);
        }
        self.free -= one;
        self.departures[(gone % HORIZON) as usize] += one;
    }

    #[inline(always)]
    fn free_in(&self, bank: u32) -> u8 {
        (self.free >> (8 * bank)) as u8
    }

    /// Counts the departures so far.
    #[inline(always)]
    fn catch_up(&mut self) {
        while self.counted < self.entered && self.free != self.empty {
            self.count_a_cycle();
        }
        self.counted = self.entered;
    }

    #[inline(always)]
    fn count_a_cycle(&mut self) {
        self.counted += 1;
        self.free += std::mem::take(&mut self.departures[(self.counted % HORIZON) as usize]);
    }

    /// Picks a bank, and the ports that the instruction keeps to.
    #[inline(always)]
    fn deal(&mut self, mut route: Route) -> (u32, PortSet) {
        if let Some(entrances) = &self.entrances {
            let open = entrances.iter().rev().fold(0, |open, each| open << 1 | u8::from(each.cycle() <= self.entered));
            route.banks = if route.banks & open == 0 { route.banks } else { route.banks & open };
        }
        self.until_slip -= 1;
        if self.until_slip == 0 {
            self.until_slip = SLIP_PERIOD;
            self.take_turn(route.banks);
        }
        let (draw, mut chosen) = (self.random.next_u32(), self.take_turn(route.banks));
        if draw & 0xffff < self.balanced {
            chosen = self.emptiest(route.banks, chosen);
        }
        let reachable = self.ports[chosen as usize % 8];
        if self.late_ports {
            return (chosen, reachable);
        }
        let usable = reachable & route.ports;
        let mut from_drawn = usable;
        let passed = ((draw >> 16) * usable.count_ones()) >> 16;
        for port in 1..usable.count_ones() {
            from_drawn = select_unpredictable(port <= passed, from_drawn & (from_drawn - 1), from_drawn);
        }
        (chosen, reachable & !usable | from_drawn & from_drawn.wrapping_neg())
    }

    #[inline(always)]
    fn take_turn(&mut self, banks: u8) -> u32 {
        let turn = &mut self.turns[usize::from(banks)];
        let later = banks & (0xfe << *turn);
        *turn = select_unpredictable(later == 0, banks, later).trailing_zeros() as u8;
        u32::from(*turn)
    }

    /// If they are all full, it waits for the first to have room.
    #[inline(always)]
    fn emptiest(&mut self, banks: u8, mut best: u32) -> u32 {
        self.catch_up();
        loop {
            let (mut rest, mut most) = (banks, self.free_in(best));
            while rest != 0 {
                let (other, free) = (rest.trailing_zeros(), self.free_in(rest.trailing_zeros()));
                (best, most, rest) =
                    (select_unpredictable(free > most, other, best), most.max(free), rest & (rest - 1));
            }
            if most > 0 {
                return best;
            }
            self.count_a_cycle();
            self.entered = self.counted;
        }
    }
}
