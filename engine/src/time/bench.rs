//! Calls one version of the function, back to back, from the counted loop that defines a cost.

use super::workload::Workload;
use crate::Error;
use crate::call::{Harness, Version};
use crate::callee::driver::{Driver, record_layout};
use crate::guest::memory_map::{BUFFERS, CALLEE, CONTROL, STREAM};
use crate::guest::{SMALL_BYTES, Spares, Stretch, write};
use sim::{Image, Machine, Observer};
use std::ops::Range;
use std::sync::Arc;

pub struct Bench<'a> {
    harness: &'a Harness<'a>,
    workload: &'a Workload,
    callee: u64,
    driver: Arc<Driver>,
    machine: Machine,
    calls: u64,
}

/// All that it takes to make the same calls on a real processor.
pub struct Snapshot {
    pub image: Image,
    /// To be mapped writable and zeroed, besides the image.
    pub zeroed: Range<u64>,
    /// To be written over both, in order.
    pub contents: Vec<(u64, Vec<u8>)>,
    /// The driver: a function that takes the number of calls to make.
    pub entry: u64,
}

impl<'a> Bench<'a> {
    pub fn new(harness: &'a Harness, version: &Version, workload: &'a Workload) -> Result<Self, Error> {
        let (callee, driver) = (harness.linked.address(&version.symbol)?, harness.callee.driver(workload.purpose())?);
        let mut bench = Self { harness, workload, callee, machine: open(harness, &driver)?, driver, calls: 0 };
        bench.fill()?;
        Ok(bench)
    }

    /// Like [`Self::new`], but takes over a spare bench of the same harness if there is one.
    pub fn reusing(
        spares: &Spares<Self>,
        harness: &'a Harness,
        version: &Version,
        workload: &'a Workload,
    ) -> Result<Self, Error> {
        let Some(mut bench) = spares.take() else { return Self::new(harness, version, workload) };
        bench.callee = harness.linked.address(&version.symbol)?;
        bench.switch(workload).map(|()| bench)
    }

    pub fn put_back(self, spares: &Spares<Self>) {
        if self.workload.bytes() <= SMALL_BYTES {
            spares.give(self);
        }
    }

    /// Starts afresh on another workload.
    fn switch(&mut self, workload: &'a Workload) -> Result<(), Error> {
        if self.driver.purpose == workload.purpose() && !self.harness.linked.has_variables() {
            for stretch in self.workload.contents.iter().filter(|stretch| stretch.length > 0) {
                self.machine.memory_mut().write(stretch.address, stretch.length)?.fill(0);
            }
        } else {
            self.driver = self.harness.callee.driver(workload.purpose())?;
            self.machine = open(self.harness, &self.driver)?;
        }
        (self.workload, self.calls) = (workload, 0);
        self.fill()
    }

    /// Makes one call for each trip count, all of which the workload must be able to draw.
    pub fn run(&mut self, counts: &[u64], observer: &mut dyn Observer) -> Result<(), sim::Error> {
        let stream = self.stream(counts);
        write(&mut self.machine, &[stream])?;
        self.calls += counts.len() as u64;
        let budget = self.workload.budget.saturating_mul(counts.len() as u64);
        self.machine.call(self.harness.linked.entry(&self.driver), &[counts.len() as u64], budget, observer).map(drop)
    }

    /// Gives the next call other data in its arrays.
    pub fn redraw(&mut self, seed: u64) -> Result<(), Error> {
        // Of rotated buffers, the first copy is the one that is drawn again.
        self.calls = 0;
        Ok(write(&mut self.machine, &self.workload.redrawn(self.harness, seed))?)
    }

    pub fn workload(&self) -> &'a Workload {
        self.workload
    }

    pub fn is_nested(&self) -> bool {
        self.harness.is_nested
    }

    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    /// The memory from which a fresh bench would make these calls.
    pub fn snapshot(&self, counts: &[u64]) -> Snapshot {
        let control = [self.addresses(), self.stream(counts)];
        let contents = self.workload.contents.iter().chain(&control).map(|each| (each.address, each.bytes())).collect();
        let image = self.harness.linked.with_driver(&self.driver);
        Snapshot { image, zeroed: CONTROL.start..BUFFERS.end, contents, entry: self.harness.linked.entry(&self.driver) }
    }

    fn fill(&mut self) -> Result<(), Error> {
        let addresses = self.addresses();
        write(&mut self.machine, &self.workload.contents)?;
        Ok(write(&mut self.machine, &[addresses])?)
    }

    /// What the driver reads before its loop.
    fn addresses(&self) -> Stretch {
        let addresses = [self.callee].into_iter().chain(self.workload.slots.iter().map(|slot| slot.address));
        Stretch::new(CALLEE, addresses.flat_map(u64::to_le_bytes).collect())
    }

    fn stream(&self, counts: &[u64]) -> Stretch {
        let slots = &self.workload.slots;
        let (offsets, size) = record_layout(slots.iter().map(|slot| slot.size));
        let mut stream = vec![0; counts.len() * size as usize];
        for ((call, &count), record) in (self.calls..).zip(counts).zip(stream.chunks_mut(size.max(1) as usize)) {
            for ((value, slot), &offset) in
                self.workload.values(self.harness, count, call).iter().zip(slots).zip(&offsets)
            {
                record[offset as usize..][..slot.size as usize]
                    .copy_from_slice(&value.to_le_bytes()[..slot.size as usize]);
            }
        }
        Stretch::new(STREAM.start, stream)
    }
}

fn open(harness: &Harness, driver: &Driver) -> Result<Machine, Error> {
    let mut machine = harness.linked.start(driver)?;
    machine.map(BUFFERS.start, BUFFERS.end - BUFFERS.start)?;
    Ok(machine)
}
