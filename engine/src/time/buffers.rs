//! Lays out the buffers with which a trip is timed.

use super::slots::{field_slots, set_up_slots};
use super::workload::Workload;
use crate::call::{
    Baseline, Harness, PROBE_SLOWDOWN, Reference, Tracer, Trial, advice, call_limit, plan_budget, refuse_overrun,
    run_until_filled,
};
use crate::callee::probe::{self, Findings};
use crate::guest::MemoryPermit;
use crate::guest::memory_map::BUFFERS;
use crate::interface::Storage;
use crate::request::Placement;
use crate::values::{Extent, union};
use crate::{Error, Trip};
use itertools::Itertools;
use std::sync::Arc;

/// Buffers start a multiple of the first plus the second apart, so that they fall in different cache sets.
const SPACING: u64 = 65536;
const STAGGER: u64 = 1088;

const LINE: u64 = 64;

const MAX_ROTATION: u64 = 1 << 30;

/// Enough for most calls to reach their loop.
const FIRST_LOOK: u64 = 10_000;

/// Runs the scalar plan at each trip, to size the buffers and to see that it reaches the loop.
pub fn workloads(baseline: &Baseline, trips: &[Trip]) -> Result<Vec<Result<Workload, Error>>, Error> {
    let harness = &baseline.harness;
    let arrays = (0..harness.arguments.objects.len()).filter(|&at| harness.is_plain_array(at));
    let iteration_bytes: u64 = arrays.map(|at| harness.arguments.objects[at].stride()).sum();
    let _permit = MemoryPermit::wait_for(iteration_bytes * trips.iter().map(Trip::largest).max().unwrap_or(0));
    let mut tracer = harness.tracer()?;
    let mut too_long: Option<(u64, Error)> = None;
    let of_trip = |trip: &Trip| {
        // Finding the limit takes seconds, and a longer trip would only find it again.
        if let Some((_, error)) = too_long.as_ref().filter(|(count, _)| trip.largest() >= *count) {
            return Err(error.clone());
        }
        workload(baseline, &mut tracer, trip).inspect_err(|error| {
            if matches!(error, Error::Limit(_)) {
                too_long = Some((trip.largest(), error.clone()));
            }
        })
    };
    let workloads = trips.iter().map(of_trip).collect();
    harness.put_back(tracer);
    Ok(workloads)
}

fn workload(baseline: &Baseline, tracer: &mut Tracer, trip: &Trip) -> Result<Workload, Error> {
    let harness = &baseline.harness;
    let [smallest, largest] = [trip.smallest(), trip.largest()].map(|count| harness.constant_trip.unwrap_or(count));
    let trial = harness.timed_trial(largest);
    if smallest == largest && trial.count != largest && harness.constant_trip.is_none() {
        return Err(Error::Usage(format!(
            "the assumptions rule out trip {largest}: the nearest that they allow is {}",
            trial.count
        )));
    }
    harness.arguments_for(trial.sizes).check_sizes_fit(trial.count)?;
    let longest = survey(baseline, tracer, trial)?;
    let mut extents = longest.memory.needed.clone();
    if let Ok(shortest) = baseline.reference(tracer, harness.timed_trial(smallest)) {
        extents = extents.iter().zip(&shortest.memory.needed).map(|(a, b)| union(a, b)).collect();
    }
    // The bound of a search lies at twice its exit.
    let elements = if trial.exit.is_some() { 2 * trial.count } else { trial.count };
    // Other counts and later calls may reach other parts of a table, or elements that this call skipped.
    for (at, extent) in extents.iter_mut().enumerate().filter(|(at, _)| harness.is_plain_array(*at)) {
        *extent = union(extent, &(0..(elements * harness.arguments.objects[at].stride()) as i64));
    }
    let (bases, pitches, copies) = lay_out(harness, &extents)?;
    let mut contents = harness.filler(trial, &bases).contents(&extents);
    let (slots, source) = match harness.callee.setup {
        Some(_) => set_up_slots(harness, trip, &bases, &mut contents)?,
        None => field_slots(harness, smallest != largest, &bases, copies)?,
    };
    for (at, &pitch) in pitches.iter().enumerate().filter(|(_, pitch)| **pitch != 0) {
        let start = bases[at].wrapping_add_signed(extents[at].start);
        if let Some(stretch) = contents.iter_mut().find(|stretch| stretch.address == start && copies > 1) {
            stretch.pattern = stretch.bytes();
            stretch.pattern.resize(pitch as usize, 0);
            stretch.length = (pitch * copies) as usize;
        }
    }
    let budget = plan_budget(longest.instructions);
    let touched_bytes = longest.touched_bytes;
    Ok(Workload {
        trip: trip.clone(),
        touched_bytes,
        contents,
        trial,
        extents,
        slots,
        budget,
        bases,
        pitches,
        copies,
        source,
    })
}

/// The scalar run at a count, once the probe has seen that it stays within its arrays and reaches the loop.
fn survey(baseline: &Baseline, tracer: &mut Tracer, trial: Trial) -> Result<Arc<Reference>, Error> {
    let (harness, count) = (&baseline.harness, trial.count);
    let reference = baseline.reference(tracer, trial);
    if harness.callee.checks_bounds && !matches!(reference, Err(Error::Limit(_))) {
        let known = reference.as_ref().ok().map(|reference| &reference.memory.needed[..]);
        run_until_filled(harness, tracer, probe::SYMBOL, trial, known, 4 * call_limit(count))?;
        refuse_overrun(harness, &Findings::read(tracer.machine.memory(), &harness.callee.interface)?, count)?;
    }
    let reference = reference?;
    if let Some((exit, tested)) = harness.arguments_for(trial.sizes).exit.as_ref().zip(trial.exit) {
        let scan = exit.scans[exit.stop(0).scan];
        if !reference.memory.needed[scan.field.0].contains(&scan.offset(count, tested)) {
            return Err(Error::Kernel(format!(
                "no data was found under which the loop runs {count} iterations. {}",
                advice(harness)
            )));
        }
    }
    for budget in [FIRST_LOOK, PROBE_SLOWDOWN * reference.instructions + FIRST_LOOK] {
        tracer.call(probe::SYMBOL, &reference.memory.contents, budget)?;
        let findings = Findings::read(tracer.machine.memory(), &harness.callee.interface)?;
        if findings.entries(&harness.loops) > 0 || count == 0 || harness.loops.is_empty() {
            return Ok(reference);
        }
    }
    Err(Error::Kernel(format!("with a trip count of {count} the function returns before it reaches the loop")))
}

/// Each object's base and the distance between its copies; and the number of copies.
fn lay_out(harness: &Harness, extents: &[Extent]) -> Result<(Vec<u64>, Vec<u64>, u64), Error> {
    let Placement { misalign, rotate } = harness.placement;
    if rotate > 0 && harness.callee.setup.is_some() {
        return Err(Error::Usage("the buffers of a set-up function cannot be rotated".into()));
    }
    if rotate > MAX_ROTATION || misalign >= LINE {
        return Err(Error::Limit(format!(
            "the limits are {MAX_ROTATION} bytes to rotate and {} to misalign",
            LINE - 1
        )));
    }
    let span = |at: usize| ((extents[at].end - extents[at].start).max(1) as u64).next_multiple_of(LINE);
    let pitch = |at: usize| if rotate > 0 && harness.is_plain_array(at) { span(at) } else { 0 };
    let pitches = (0..extents.len()).map(pitch).collect_vec();
    let copies = rotate.div_ceil(pitches.iter().sum::<u64>().max(1)).max(1);
    let copies = if pitches.iter().all(|pitch| *pitch == 0) { 1 } else { copies };

    let mut bases = harness.regions().iter().map(|region| region.base).collect_vec();
    let (mut base, mut end) = (BUFFERS.start + SPACING, BUFFERS.start);
    for (at, object) in
        harness.arguments.objects.iter().enumerate().filter(|(_, object)| object.storage == Storage::Buffer)
    {
        let before = extents[at].start.min(0).unsigned_abs();
        base += (end + before).saturating_sub(base).next_multiple_of(SPACING);
        let unit = object.alignment.max(object.fields.iter().map(|field| field.kind.size()).max().unwrap_or(1));
        bases[at] = base + if harness.is_plain_array(at) { misalign / unit * unit } else { 0 };
        end = bases[at] + extents[at].end.max(0) as u64 + (copies - 1) * pitches[at];
        base += SPACING + STAGGER;
    }
    if end + SPACING > BUFFERS.end {
        return Err(Error::Limit(format!(
            "the buffers are past the limit of {} MiB",
            (BUFFERS.end - BUFFERS.start) >> 20
        )));
    }
    Ok((bases, pitches, copies))
}
