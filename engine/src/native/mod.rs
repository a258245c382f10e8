//! Times verified plans on this machine. It runs the user's code for real, so only the command line may ask for it.

mod host;
mod readings;

pub use host::check_host;
pub(crate) use host::{Executable, timing_program};
pub use model::native::Timing;
pub(crate) use readings::{Reading, Untrusted, read};

use crate::compare::{CompiledRequest, LinkedLoop, each_loop};
use crate::time::{Bench, Snapshot, Workload};
use crate::verify::verify;
use crate::{Error, Report, Request, Trip};
use itertools::Itertools;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

const PROGRAM: &str = "replay";
/// About how long one sample should be.
const SAMPLE_CYCLES: f64 = 50_000.0;
/// More random trip counts than a branch predictor can learn.
const POOL_CALLS: usize = 1 << 17;
/// How many plans are given a second, at most, for each trip.
const PLANS_IN_A_SECOND: usize = 16;

/// The plans of one loop at one trip, which take turns in one process.
struct Heat {
    /// Each with its place among the callees. Plans of equal code share one.
    timings: Vec<(Timing, usize)>,
    /// What `replay.c` reads.
    input: Result<Vec<u8>, Error>,
}

/// Times each plan to which the report of this request gives a cost. The caller has passed [`check_host`].
pub fn time(request: &Request, report: &Report) -> Result<Vec<Timing>, Error> {
    let compiled = CompiledRequest::new(request)?;
    let replay = Executable::build(&timing_program(&compiled.core.target, PROGRAM, include_str!("replay.c"))?)?;
    let heats = each_loop(&compiled, |linked| {
        let (workloads, _) = linked.workloads()?;
        workloads.iter().filter_map(|workload| heat(linked, workload, report).transpose()).try_collect::<_, Vec<_>, _>()
    })?;
    let mut timings = Vec::new();
    // One at a time, and only now that nothing else of ours is running. The report tells of the loops that failed.
    for heat in heats.into_iter().flat_map(|(_, heats)| heats).flatten() {
        let readings = heat.input.and_then(|input| read("the timer's output", &replay.run(&[], &input)?, PROGRAM));
        for (timing, callee) in heat.timings {
            let failed = |problem: String| Timing { problem: Some(problem), ..timing.clone() };
            timings.push(match readings.as_ref().map(|all| all.get(&callee.to_string()).map(|it| it.trusted())) {
                Ok(Some(Ok(Reading { cycles, spread, .. }))) => {
                    Timing { cycles: Some(cycles), spread: Some(spread), ..timing }
                }
                Ok(Some(Err(untrusted))) => failed(untrusted.to_string()),
                Ok(None) => failed("the native run ended early".into()),
                Err(error) => failed(error.to_string()),
            });
        }
    }
    Ok(timings)
}

fn heat(linked: &LinkedLoop, workload: &Workload, report: &Report) -> Result<Option<Heat>, Error> {
    let (function, location) = (&linked.target.callee.function.name, &linked.target.site.location);
    let (trip, harness) = (workload.trip.to_string(), linked.harness());
    let own = report.results.iter().filter(|it| (&it.function, &it.location, &it.trip) == (function, location, &trip));
    let entered = own.filter_map(|result| {
        let named = linked.versions.iter().find(|named| named.name == result.plan)?;
        let (cycles, version) = (result.cycles?, named.version.as_ref().ok()?);
        // The report may come from a database, and it is this build that runs.
        let is_verified = verify(&linked.baseline, version, std::slice::from_ref(&workload.trip)) == Ok(None);
        is_verified.then_some((&named.name, cycles, version))
    });
    let entered = entered.sorted_by(|a, b| a.1.total_cmp(&b.1)).collect_vec();
    let (Some(&(_, fastest, version)), Some(&(_, slowest, _))) = (entered.first(), entered.last()) else {
        return Ok(None);
    };
    let symbols = entered.iter().map(|(.., version)| &version.symbol).unique().collect_vec();
    let timings = entered.iter().map(|&(plan, simulated, version)| {
        let (function, location, trip, plan) = (function.clone(), location.clone(), trip.clone(), plan.clone());
        let timing = Timing { function, location, trip, plan, simulated, cycles: None, spread: None, problem: None };
        (timing, symbols.iter().position(|symbol| **symbol == version.symbol).expect("it was listed"))
    });
    let callees = symbols.iter().map(|symbol| harness.image().symbols[*symbol].address).collect_vec();
    let calls = (SAMPLE_CYCLES / (fastest * slowest).sqrt()).ceil() as usize;
    let bench = Bench::new(harness, version, workload)?;
    let input = blocks(&linked.trip_run_for(workload)?, calls, workload.copies())
        .map(|blocks| encode(bench.snapshot(&blocks.concat()), &callees, blocks.len(), blocks[0].len()));
    Ok(Some(Heat { timings: timings.collect(), input }))
}

/// The trip counts of each sample's calls. Every block stands for the whole workload.
fn blocks(trip: &Trip, calls: usize, copies: usize) -> Result<Vec<Vec<u64>>, Error> {
    if let Some(count) = trip.fixed() {
        let calls = if copies <= calls { calls.next_multiple_of(copies) } else { calls };
        return Ok(vec![vec![count; calls]; copies.div_ceil(calls)]);
    }
    let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(0);
    let mut draw = |calls: usize| {
        let place = |call| (call as f64 + random.random_range(0.001..0.999)) / calls as f64;
        let block = (0..calls).map(place).map(|share| trip.quantile(share)).collect_vec();
        trip.arrange(&block, |runs| runs.shuffle(&mut random))
    };
    let is_typical = |block: &Vec<u64>| {
        (block.iter().sum::<u64>() as f64 / block.len() as f64 - trip.mean()).abs() <= 0.02 * trip.mean()
    };
    let sizes = std::iter::successors(Some(calls.max(32)), |calls| Some(2 * calls));
    let pools = sizes.take_while(|&calls| calls <= POOL_CALLS / 2);
    let mut pools = pools.map(|calls| (0..POOL_CALLS.max(copies).div_ceil(calls)).map(|_| draw(calls)).collect_vec());
    pools
        .find(|pool| pool.iter().all(is_typical))
        .ok_or_else(|| Error::Limit("its long calls are too rare to sample: time each count on its own".into()))
}

fn encode(snapshot: Snapshot, callees: &[u64], blocks: usize, calls: usize) -> Vec<u8> {
    let Snapshot { image, zeroed, mut contents, entry } = snapshot;
    // A snapshot ends with the word that the driver takes its callee from, and then the values for each call.
    let (stream, pool) = contents.pop().expect("it has a stream");
    let callee = contents.last().expect("it has a callee").0;
    let start = image.segments.iter().map(|segment| segment.address).min().unwrap_or_default();
    let end = image.segments.iter().map(|segment| segment.address + segment.size).max().unwrap_or_default();
    let pieces = image.segments.into_iter().map(|segment| (segment.address, segment.bytes)).chain(contents);
    let pieces = pieces.collect_vec();
    let words = |words: &[u64]| words.iter().flat_map(|word| word.to_le_bytes()).collect_vec();

    let mut input = words(&[start, end, zeroed.start, zeroed.end, pieces.len() as u64]);
    for (address, bytes) in pieces {
        input.extend(words(&[address, bytes.len() as u64]));
        input.extend(bytes);
    }
    let seconds = 2 + callees.len() / PLANS_IN_A_SECOND;
    input.extend(words(&[entry, callee, stream, calls as u64, seconds as u64, callees.len() as u64]));
    input.extend(words(callees));
    input.extend(words(&[blocks as u64, (pool.len() / blocks) as u64]));
    input.extend(pool);
    input
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_sample_holds_its_share_of_the_rare_calls() {
        let pool = blocks(&"1:99,1000:1".parse().unwrap(), 100, 1).unwrap();
        assert!(pool.iter().all(|block| block.iter().filter(|&&count| count == 1000).count() * 100 == block.len()));
        assert!(matches!(blocks(&"1:999999,1000000:1".parse().unwrap(), 100, 1), Err(Error::Limit(_))));
    }
}
