//! Which execution port is busy in which cycle. Older instructions book first.

use crate::core::{MAX_PORTS, PortSet, Use};

/// Bookings are kept for this many cycles back from the furthest. Before that, every port is free.
const CYCLES: u64 = 4096;
/// The cycles that are opened for booking at a time.
const STRIDE: u64 = 64;

/// Cycles in which none of a set of ports is free, so that a backlog is not searched twice.
#[derive(Clone, Copy, Default)]
struct Backlog {
    ports: PortSet,
    from: u64,
    until: u64,
}

#[derive(Clone)]
pub struct Ports {
    /// For each cycle, a bit for each port.
    busy: [PortSet; CYCLES as usize],
    /// The last cycle in `busy`.
    furthest: u64,
    /// By a hash of the ports.
    backlogs: [Backlog; 64],
    /// For each port, its bookings and below them its number, so that the least used is the least.
    ranks: [u64; MAX_PORTS],
}

impl Ports {
    pub fn new() -> Self {
        let ranks = std::array::from_fn(|port| port as u64);
        Self { busy: [0; _], furthest: STRIDE - 1, backlogs: [Backlog::default(); _], ranks }
    }

    pub fn booked(&self) -> [u64; MAX_PORTS] {
        self.ranks.map(|rank| rank / MAX_PORTS as u64)
    }

    /// Books the earliest free cycles from `ready` on, and says when the work in effect starts.
    /// The first use that has any of the `reachable` ports keeps to them, unless it is a run of microcode. Further uses
    /// are other micro-ops, which were dealt ports of their own.
    #[inline(always)]
    pub fn book(&mut self, uses: &[Use], mut reachable: PortSet, ready: u64) -> u64 {
        let mut start = ready;
        for used in uses {
            let ports =
                if used.ports & reachable == 0 || used.cycles > 2 { used.ports } else { used.ports & reachable };
            reachable = if used.ports & reachable == 0 { reachable } else { PortSet::MAX };
            let (mut cycle, mut later) = (ready, 0);
            loop {
                cycle = self.book_one(ports, cycle);
                start = start.max(cycle.saturating_sub(later));
                later += 1;
                if later >= u64::from(used.cycles) {
                    break;
                }
            }
        }
        start
    }

    #[inline(always)]
    fn book_one(&mut self, ports: PortSet, mut cycle: u64) -> u64 {
        if self.furthest.wrapping_sub(cycle) >= CYCLES && !self.open(cycle) {
            return cycle;
        }
        let mut free = ports & !self.busy[(cycle % CYCLES) as usize];
        if free == 0 {
            (cycle, free) = self.first_free_after(ports, cycle);
        }
        // Of the ports that are free first, the least used wins.
        let (mut port, mut rest) = (free.trailing_zeros() as usize % MAX_PORTS, free & (free - 1));
        if rest != 0 {
            let mut least = self.ranks[port];
            while rest != 0 {
                least = least.min(self.ranks[rest.trailing_zeros() as usize % MAX_PORTS]);
                rest &= rest - 1;
            }
            port = least as usize % MAX_PORTS;
        }
        self.busy[(cycle % CYCLES) as usize] |= 1 << port;
        self.ranks[port] += MAX_PORTS as u64;
        cycle
    }

    #[inline(always)]
    fn first_free_after(&mut self, ports: PortSet, taken: u64) -> (u64, PortSet) {
        let hash = (ports.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 58) as usize;
        let known = self.backlogs[hash];
        let is_known = known.ports == ports && known.from <= taken && taken <= known.until;
        let (from, mut cycle) = if is_known { (known.from, known.until) } else { (taken, taken + 1) };
        loop {
            if cycle > self.furthest {
                self.open(cycle);
            }
            let free = ports & !self.busy[(cycle % CYCLES) as usize];
            if free != 0 {
                self.backlogs[hash] = Backlog { ports, from, until: cycle };
                return (cycle, free);
            }
            cycle += 1;
        }
    }

    /// Makes room for bookings in a cycle, unless it is too long ago.
    #[cold]
    fn open(&mut self, cycle: u64) -> bool {
        if cycle <= self.furthest {
            return false;
        }
        let end = (cycle + 1).next_multiple_of(STRIDE);
        for first in ((self.furthest + 1).max(end.saturating_sub(CYCLES))..end).step_by(STRIDE as usize) {
            self.busy[(first % CYCLES) as usize..][..STRIDE as usize].fill(0);
        }
        self.furthest = end - 1;
        true
    }
}
