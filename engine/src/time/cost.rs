//! Turns a workload into cycles for each call: picks the calls, warms the core up and times them.

use super::bench::Bench;
use super::calls::{Call, CallTimer, CallTimers, Role};
use super::sample::Sample;
use crate::guest::memory_map::{BUFFERS, STREAM};
use crate::{Error, Trip};
use itertools::Itertools;
use model::statistics::mean;
use sim::core::Core;
use sim::timing::{Profile, Profiler, Timer};
use std::iter::repeat_n;

/// Buffers of more than this, and of more than twice the largest cache, gain nothing from a warm-up.
const COLD_BYTES: u64 = 16 << 20;
/// Beside a call of more than this fraction of the instructions that a timing may take, starting the driver and filling
/// the pipeline are as nothing.
const SETTLED_SHARE: u64 = 3;
/// About how many instructions warm a core up for a fixed trip count, and how many are then timed.
const FIXED_INSTRUCTIONS: u64 = 4000;
/// About how many loop iterations a random workload's calls add up to, and the most instructions they should take.
const RANDOM_ITERATIONS: f64 = 32768.0;
const RANDOM_INSTRUCTIONS: u64 = 600_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Cost {
    /// On several cores, the geometric mean.
    pub cycles: f64,
    /// Half the width of the 95% confidence interval.
    pub interval: f64,
    pub instructions: f64,
    /// Whether one cold call stands for the steady state.
    pub sampled: bool,
    /// Whether any masked access ran.
    pub masked: bool,
    /// The cycles and their interval on each core.
    pub on_cores: Vec<(f64, f64)>,
}

/// Runs the code once, and times that run on each of the cores.
pub fn measure(cores: &[Core], trip: &Trip, bench: &mut Bench) -> Result<Cost, Error> {
    time(cores, &mut timers(cores, bench), trip, bench, instructions_for(trip, bench))
}

/// Each call of a nest runs the loop several times, so fewer calls tell as much.
fn instructions_for(trip: &Trip, bench: &Bench) -> u64 {
    RANDOM_INSTRUCTIONS / if bench.is_nested() && trip.fixed().is_none() { 4 } else { 1 }
}

/// The same on fewer calls, so that a random workload's cost is less certain.
pub fn measure_roughly(cores: &[Core], trip: &Trip, bench: &mut Bench) -> Result<Cost, Error> {
    time(cores, &mut timers(cores, bench), trip, bench, RANDOM_INSTRUCTIONS / 16)
}

/// The cost where each call has new data, on which the predictor cannot learn the branches. It includes starting the
/// driver for each call, so it compares only with another such cost.
pub fn measure_on_changing_data(cores: &[Core], trip: &Trip, bench: &mut Bench, calls: usize) -> Result<Cost, Error> {
    let (mut timers, sample) = (timers(cores, bench), Sample::draw(trip, calls, 0));
    let mut timed = vec![Vec::new(); cores.len()];
    let warm_up = Sample::draw(trip, calls, 1).counts.into_iter().map(|count| (count, Role::Train));
    let counted = sample.counts.iter().copied().zip(sample.weights().map(Role::Count));
    for (seed, call) in (1..).zip(warm_up.chain(counted)) {
        bench.redraw(seed)?;
        let on_cores = timers.time(bench, std::iter::once(call))?;
        timed.iter_mut().zip(on_cores).for_each(|(all, own)| all.extend(own));
    }
    Ok(cost_of(&timers, &timed, |values| sample.estimate(values)))
}

fn timers(cores: &[Core], bench: &Bench) -> CallTimers {
    CallTimers(cores.iter().map(|core| CallTimer::new(timer(core, bench), None)).collect())
}

/// The same cost as [`measure`] gives, and where a mean call spends it.
pub fn profile(core: &Core, trip: &Trip, bench: &mut Bench) -> Result<(Cost, Profile), Error> {
    let mut timers = CallTimers(vec![CallTimer::new(timer(core, bench), Some(Profiler::default()))]);
    let cost = time(std::slice::from_ref(core), &mut timers, trip, bench, instructions_for(trip, bench))?;
    let timer = timers.0.remove(0);
    let profile = timer.profiler.expect("it was given one").finish(&timer.timer, cost.cycles);
    Ok((cost, profile))
}

fn timer(core: &Core, bench: &Bench) -> Timer {
    let filled = bench.workload().contents.iter().filter(|stretch| stretch.length > 0);
    let filled = filled.map(|stretch| stretch.address..stretch.address + stretch.length as u64);
    let buffers = filled.filter(|range| BUFFERS.contains(&range.start)).collect_vec();
    // Each call's arguments are read only once, where a real caller would have them at hand.
    Timer::new(core).with_buffers(&buffers).with_resident(STREAM)
}

fn time(
    cores: &[Core],
    timers: &mut CallTimers,
    trip: &Trip,
    bench: &mut Bench,
    instructions: u64,
) -> Result<Cost, Error> {
    let (workload, copies) = (bench.workload(), bench.workload().copies());
    let caches = cores.iter().flat_map(|core| &core.pipeline().memory).flat_map(|level| level.kib);
    let cached = caches.max().map_or(0, |kib| u64::from(kib) << 10);
    let exact = |values: &[f64]| (mean(values), 0.0);
    if let Some(count) = trip.fixed().filter(|_| workload.touched_bytes > COLD_BYTES.max(2 * cached)) {
        let calls = timers.time(bench, [(count, Role::Count(1.0))].into_iter())?;
        return Ok(Cost { sampled: true, ..cost_of(timers, &calls, exact) });
    }

    let length = timers.train(bench, trip.mean().round() as u64)?;
    if let Some(count) = trip.fixed() {
        let counted = (FIXED_INSTRUCTIONS / length).clamp(1, 48) as usize;
        let roles = repeat_n(Role::Train, copies - 1)
            .chain(repeat_n(Role::Settle, if length > instructions / SETTLED_SHARE { 0 } else { counted }))
            .chain(repeat_n(Role::Count(1.0 / counted as f64), counted));
        let calls = timers.time(bench, roles.map(|role| (count, role)))?;
        return Ok(cost_of(timers, &calls, exact));
    }

    let affordable = (instructions / length).max(8) as usize;
    let counted = ((RANDOM_ITERATIONS / trip.mean()) as usize).next_power_of_two().clamp(32, 512);
    let counted = counted.min(1 << affordable.ilog2());
    // Another draw warms up, or the branch predictor would learn the very calls that are timed.
    let warm_up = Sample::draw(trip, counted / 2 + copies - 1, 1).counts;
    let trained = warm_up.len() - (counted / 16).max(1);
    let warm_up =
        warm_up.iter().enumerate().map(|(at, &count)| (count, if at < trained { Role::Train } else { Role::Settle }));
    let sample = Sample::draw(trip, counted, 0);
    let calls =
        timers.time(bench, warm_up.chain(sample.counts.iter().copied().zip(sample.weights().map(Role::Count))))?;
    Ok(cost_of(timers, &calls, |values| sample.estimate(values)))
}

/// `estimate` gives a mean and its interval from one value for each call.
fn cost_of(timers: &CallTimers, calls: &[Vec<Call>], estimate: impl Fn(&[f64]) -> (f64, f64)) -> Cost {
    let on_core = |calls: &Vec<Call>| estimate(&calls.iter().map(|call| call.cycles).collect_vec());
    let on_cores = calls.iter().map(on_core).map(|(cycles, interval)| (round(cycles), round(interval))).collect_vec();
    let (instructions, _) = estimate(&calls[0].iter().map(|call| call.instructions as f64).collect_vec());
    let cycles = mean(&on_cores.iter().map(|(cycles, _)| cycles.ln()).collect_vec()).exp();
    // Every core sees the same calls, so their errors do not average out.
    let error = mean(&on_cores.iter().map(|(cycles, interval)| interval / cycles).collect_vec());
    let (cycles, interval) = if let [only] = on_cores[..] { only } else { (round(cycles), round(cycles * error)) };
    Cost { cycles, interval, instructions, sampled: false, masked: timers.0[0].masked, on_cores }
}

/// Drops the noise of floating point, so that a third of a cycle taken three times is one.
fn round(cycles: f64) -> f64 {
    (cycles * 1000.0).round() / 1000.0
}
