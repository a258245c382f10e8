//! Lays out memory for one call, with each buffer as large as the scalar run turns out to need.

use super::faults::advice;
use super::harness::{Harness, Region};
use super::placing::{bases, fill_past_exit};
use super::tracer::{Run, Tracer};
use super::trial::{CALL_LIMIT, Placing, Trial, call_limit};
use crate::Error;
use crate::callee::probe;
use crate::callee::setup::{self, Array};
use crate::guest::{Contents, Stretch, Writes, write};
use crate::interface::{Object, Storage};
use crate::values::{ARRAY_PERIOD, Extent, union};
use itertools::Itertools;
use std::ops::Range;

/// How much larger than the bytes touched in it a buffer can be.
pub const SPARSE_BYTES: u64 = 32 << 20;
const GROWTH_ROUNDS: usize = 16;

pub struct CallMemory {
    pub bases: Vec<u64>,
    pub contents: Contents,
    /// What the run touched of each object, and what a set-up function asked for.
    pub needed: Vec<Extent>,
}

/// Runs the set-up function over the contents. Returns what it wrote, and the arrays that it asked for.
pub fn run_set_up(
    harness: &Harness,
    tracer: &mut Tracer,
    bases: &[u64],
    count: u64,
    contents: &[Stretch],
) -> Result<(Writes, Vec<Array>), Error> {
    tracer.stage(contents)?;
    write(&mut tracer.machine, &[setup::table(&bases[harness.callee.interface.objects.len()..])])?;
    let run =
        tracer.watch(harness.linked.address(setup::ENTRY)?, count, call_limit(count), &Writes::default(), &mut ());
    match run.outcome {
        Err(sim::Error::Memory { address: setup::STOP, .. }) => {
            Ok((run.writes, setup::arrays(tracer.machine.memory())?))
        }
        Err(error) if error.is_guest_fault() => Err(harness
            .linked
            .undefined_symbol(&error)
            .unwrap_or_else(|| Error::Kernel(format!("`lanecost_setup({count})` {error}")))),
        Err(error) => Err(error.into()),
        Ok(()) => Err(setup::never_calls(&harness.callee.function)),
    }
}

/// Runs the symbol, and again on larger buffers for as long as it touches memory that was not filled.
/// `known` is what it needed in another trial at this count.
pub fn run_until_filled(
    harness: &Harness,
    tracer: &mut Tracer,
    symbol: &str,
    trial: Trial,
    known: Option<&[Extent]>,
    budget: u64,
) -> Result<(CallMemory, Run), Error> {
    let (objects, regions) = (&harness.arguments.objects, harness.regions());
    let mut extents =
        known.map_or_else(|| objects.iter().map(|object| guess(object, trial.count)).collect(), <[_]>::to_vec);
    let bases = bases(harness, trial, &regions, &mut extents);
    fill_past_exit(harness, trial, &mut extents);
    let room = |at: usize| {
        regions[at].range.start.wrapping_sub(bases[at]) as i64..regions[at].range.end.wrapping_sub(bases[at]) as i64
    };
    let moved = |at| matches!(trial.placing, Placing::Overlapping { moved, .. } if moved == at);
    for _ in 0..GROWTH_ROUNDS {
        for (at, extent) in extents.iter_mut().enumerate().filter(|(at, _)| !moved(*at)) {
            *extent = extent.start.max(room(at).start)..extent.end.min(room(at).end);
        }
        let mut contents = harness.filler(trial, &bases).contents(&extents);
        let mut needed: Vec<Extent> = objects.iter().map(promised).collect();
        if harness.callee.setup.is_some() {
            let (writes, arrays) = run_set_up(harness, tracer, &bases, trial.count, &contents)?;
            contents.extend(writes.stretches());
            let first = harness.callee.interface.objects.len();
            needed[first..].iter_mut().zip(arrays).for_each(|(extent, array)| *extent = 0..array.bytes as i64);
        }
        let run = tracer.call(symbol, &contents, budget)?;
        for (at, touched) in &run.touched {
            let [start, end] = [touched.start, touched.end].map(|address| address.wrapping_sub(bases[*at]) as i64);
            needed[*at] = union(&needed[*at], &(start..end));
        }
        let is_short = |at: &usize| {
            !needed[*at].is_empty() && union(&extents[*at], &needed[*at]) != extents[*at] && !room(*at).is_empty()
        };
        let short = (0..objects.len()).filter(is_short).collect_vec();
        // Running on is no fault of the zeros past the data, unless the data can end the loop.
        let is_endless =
            matches!(run.outcome, Err(sim::Error::Budget(_))) && (budget >= CALL_LIMIT || !harness.can_end_early());
        if short.is_empty() || is_endless {
            return Ok((CallMemory { bases, contents, needed }, run));
        }
        for at in short {
            let Range { start, end } = union(&extents[at], &needed[at]);
            let sparse = known.map_or(SPARSE_BYTES, |known| 4 * (known[at].end - known[at].start) as u64 + (1 << 20));
            if (end - start) as u64 > sparse + 64 * run.accessed_bytes || union(&room(at), &needed[at]) != room(at) {
                return Err(too_scattered(harness, at, (end - start) as u64));
            }
            // What stopped the run may have been the zeros past the data.
            extents[at] = start..if run.outcome.is_ok() { end } else { end + (end - start) };
        }
    }
    Err(Error::Kernel(format!("it reads further each time that its buffers are made longer. {}", advice(harness))))
}

/// Runs the probe once on buffers of a guessed size, and shows the observer what it does. Gives each object's address.
pub fn observe_probe(
    harness: &Harness,
    tracer: &mut Tracer,
    trial: Trial,
    budget: u64,
    observer: &mut dyn sim::Observer,
) -> Result<(Vec<u64>, Run), Error> {
    let regions = harness.regions();
    let bases = regions.iter().map(|region| region.base).collect_vec();
    let extent = |(object, region): (&Object, &Region)| {
        let Range { start, end } = guess(object, 4 * trial.count);
        let before = if object.storage == Storage::Buffer { start.min(-end) } else { start };
        before..end.min((region.range.end - region.base) as i64)
    };
    let extents = harness.arguments.objects.iter().zip(&regions).map(extent).collect_vec();
    let contents = harness.filler(trial, &bases).contents(&extents);
    let run = tracer.call_observed(probe::SYMBOL, &contents, budget, &Writes::default(), observer)?;
    Ok((bases, run))
}

fn too_scattered(harness: &Harness, object: usize, bytes: u64) -> Error {
    let name = &harness.arguments.objects[object].name;
    Error::Kernel(format!("its accesses to `{name}` spread over {bytes} bytes, which is too many. {}", advice(harness)))
}

/// What the function may touch of an object, whatever its scalar plan does.
fn promised(object: &Object) -> Extent {
    let lone = object.fields.iter().filter(|field| field.stride == 0);
    let declared =
        if matches!(object.storage, Storage::Buffer | Storage::Call) { object.declared_size as i64 } else { 0 };
    lone.fold(0..declared, |extent, field| union(&extent, &(field.offset..field.offset + field.kind.size() as i64)))
}

pub fn guess(object: &Object, count: u64) -> Extent {
    let elements = if object.is_table { count.clamp(256, ARRAY_PERIOD as u64) } else { count + 32 };
    let repeats = object.fields.iter().any(|field| field.stride != 0);
    // A run that needs more shows how much, and one that is refused should not have waited for its data.
    union(&promised(object), &(0..if repeats { (elements * object.stride()).min(SPARSE_BYTES) as i64 } else { 0 }))
}
