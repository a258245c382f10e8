//! From a loop's samples to the calls on which its plans are timed.

use super::file::{Field, Sample};
use super::{Invariant, Site, trips};
use crate::Trip;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use utoipa::ToSchema;

/// A nest is timed on fewer rows if a call would take more operations than this.
const MOST_OPERATIONS: u64 = 20_000;
/// A stride above the first is timed as the second, which keeps the buffers small.
const WIDEST_STRIDE: u64 = 1 << 14;
const WIDE_STRIDE: i64 = 4096 + 64;
/// Pointers that are further apart than this do not bear on each other.
const NEAR: u64 = 4096;
/// A rule that holds for this share of the work is taken to hold for all of it.
const USUAL: f64 = 0.8;

/// How a loop is called when it is timed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Workload {
    #[schema(value_type = String)]
    pub trip: Trip,
    #[serde(flatten)]
    pub placing: Placing,
}

/// What timed calls are given in place of guesses. Verification tries other values too.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Placing {
    /// Each as `NAME=VALUE`.
    pub arguments: Vec<String>,
    /// How far past a 64-byte boundary each buffer starts.
    pub misalign: u64,
}

/// A workload, and the loops that it is for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LoopWorkload {
    /// The loop's name in the record. Without one, any loop.
    pub name: Option<String>,
    /// The symbol that the loop ran in. Without one, any.
    pub function: Option<String>,
    #[serde(flatten)]
    pub workload: Workload,
}

/// The samples of one loop.
pub struct Usage<'r> {
    /// Of the program's operations.
    pub share: f64,
    /// Its own.
    pub operations: f64,
    samples: Vec<(&'r Site, &'r Sample)>,
}

fn weight(sample: &Sample) -> f64 {
    sample.get(Field::Weight) as f64
}

/// How many calls a sample stands for.
fn calls(sample: &Sample) -> f64 {
    weight(sample) / sample.get(Field::Operations).max(1) as f64
}

/// The key with the most weight, and its share of all the weight.
fn commonest<K: Ord>(weighted: impl Iterator<Item = (K, f64)>) -> Option<(K, f64)> {
    let mut sums = BTreeMap::<K, f64>::new();
    weighted.for_each(|(key, weight)| *sums.entry(key).or_default() += weight);
    let total: f64 = sums.values().sum();
    sums.into_iter().max_by(|one, other| one.1.total_cmp(&other.1)).map(|(key, sum)| (key, sum / total))
}

impl<'r> Usage<'r> {
    pub(super) fn of(mut samples: Vec<(&'r Site, &'r Sample)>, all_operations: f64) -> Option<Self> {
        samples
            .retain(|(site, sample)| weight(sample) > 0.0 && (site.position.is_none() || sample.get(Field::Trip) > 0));
        let operations = samples.iter().map(|(_, sample)| weight(sample)).sum::<f64>();
        (operations > 0.0).then(|| Self { share: operations / all_operations, operations, samples })
    }

    pub(super) fn heaviest_site(&self) -> &'r Site {
        let weights = self.samples.iter().map(|&(site, sample)| (std::ptr::from_ref(site), weight(sample)));
        let (heaviest, _) = commonest(weights).expect("it has samples");
        self.samples.iter().find(|(site, _)| std::ptr::eq(*site, heaviest)).expect("it was among them").0
    }

    fn sum(&self, term: impl Fn(&Sample) -> f64) -> f64 {
        self.samples.iter().map(|(_, sample)| term(sample)).sum()
    }

    /// The iterations of the innermost loop in all of the runs.
    pub fn iterations(&self) -> f64 {
        self.sum(|sample| calls(sample) * sample.get(Field::Iterations) as f64)
    }

    /// The workload of code that has these invariants, and how often each of its calls enters the innermost loop.
    pub fn workload(&self, invariants: &[Invariant]) -> (Workload, u64) {
        let (mut placing, rows) = (Placing::default(), self.usual_rows(invariants));
        let mut placed = Vec::new();
        for (index, invariant) in invariants.iter().enumerate() {
            let values = || self.values(invariants, index);
            let usual = || commonest(values().map(|(value, sample)| (value, weight(sample))));
            let is_alone = invariants.iter().filter(|other| other.is_like(invariant)).count() == 1;
            // The other values come from calls of one shape, so that they suit each other.
            let in_usual_call = || values().find(|(_, sample)| std::ptr::eq(*sample, rows.sample)).map(|it| it.0);
            placing.arguments.extend(match invariant {
                Invariant::Count(Some(name)) if is_alone => rule_of_trip(values()).map(|rule| format!("{name}={rule}")),
                Invariant::Rows(Some(name)) => in_usual_call().and_then(|value| {
                    let is_count = is_alone && value == rows.real as i64;
                    (is_count || rows.timed == rows.real)
                        .then(|| format!("{name}={}", if is_count { rows.timed as i64 } else { value }))
                }),
                Invariant::Stride(Some(name)) => in_usual_call()
                    .map(
                        |value| if value.unsigned_abs() > WIDEST_STRIDE { value.signum() * WIDE_STRIDE } else { value },
                    )
                    .map(|value| format!("{name}={value}")),
                Invariant::Distance { to: Some(to), from: Some(from), element } => usual()
                    .filter(|&(bytes, share)| share >= USUAL && bytes.unsigned_abs() <= NEAR && bytes % element == 0)
                    .filter(|_| !placed.contains(&to) && !placed.contains(&from))
                    .inspect(|_| placed.extend([to, from]))
                    .map(|(bytes, _)| format!("{to}={from}{:+}", bytes / element)),
                Invariant::Condition { array: Some(array), holds, fails } => {
                    let shares = values().map(|(count, sample)| {
                        (weight(sample) * count as f64 / sample.get(Field::Iterations) as f64, weight(sample))
                    });
                    let (held, all) = shares.fold((0.0, 0.0), |sums, each| (sums.0 + each.0, sums.1 + each.1));
                    let percent = (100.0 * held / all).round().min(100.0);
                    (all > 0.0).then(|| format!("{array}={holds}:{percent},{fails}:{}", 100.0 - percent))
                }
                Invariant::Alignment => {
                    let offsets = values().map(|(value, sample)| (value as u64 % 64, weight(sample)));
                    let (even, odd): (Vec<_>, Vec<_>) = offsets.partition(|(offset, _)| offset % 32 == 0);
                    let weight = |part: &[(u64, f64)]| part.iter().map(|it| it.1).sum::<f64>();
                    let is_usual = weight(&odd) > weight(&even);
                    placing.misalign = commonest(odd.into_iter()).filter(|_| is_usual).map_or(0, |it| it.0);
                    None
                }
                _ => None,
            });
        }
        let has_rows = invariants.iter().any(|each| matches!(each, Invariant::Rows(_)));
        (Workload { trip: self.trip(), placing }, if has_rows { rows.timed } else { rows.real })
    }

    /// What the samples have for one of the invariants. A site with more or fewer of that kind has nothing for it.
    fn values(&self, invariants: &[Invariant], index: usize) -> impl Iterator<Item = (i64, &'r Sample)> {
        let alike = move |list: &[Invariant]| list.iter().positions(|it| it.is_like(&invariants[index])).collect_vec();
        let wanted = alike(invariants);
        self.samples.iter().filter_map(move |&(site, sample)| {
            let own = Some(alike(&site.invariants)).filter(|own| own.len() == wanted.len())?;
            Some((sample.invariant(own[wanted.iter().position(|&it| it == index)?])?, sample))
        })
    }

    fn usual_rows(&self, invariants: &[Invariant]) -> Rows<'r> {
        let shape = |site: &Site, sample: &Sample| {
            let strides = site.invariants.iter().positions(|each| matches!(each, Invariant::Stride(_)));
            let fits = site.invariants.len() == invariants.len();
            (fits, sample.get(Field::Rows), strides.map(|index| sample.invariant(index)).collect_vec())
        };
        let (usual, _) = commonest(self.samples.iter().map(|(site, sample)| (shape(site, sample), weight(sample))))
            .expect("it has samples");
        let (_, sample) =
            self.samples.iter().find(|(site, sample)| shape(site, sample) == usual).expect("it was among them");
        let real = usual.1.max(1);
        let affordable = MOST_OPERATIONS / (sample.get(Field::Operations) / real).max(1);
        Rows { sample, real, timed: real.min(affordable.max(2)) }
    }

    fn trip(&self) -> Trip {
        let calls_by_count = self.samples.iter().map(|(_, sample)| (sample.get(Field::Trip), calls(sample)));
        let surprises = self.sum(|it| calls(it) * surprises(it.get(Field::History))) / self.sum(calls);
        trips::of(calls_by_count.into_grouping_map().sum().into_iter().collect(), surprises)
    }
}

/// The commonest shape of a call.
struct Rows<'r> {
    sample: &'r Sample,
    real: u64,
    timed: u64,
}

/// The share of the last calls whose count differs from that a few calls before, at the distance where that is least. A
/// branch predictor learns short cycles as well as it does repeats, and so too counts that rise or fall evenly.
fn surprises(history: u64) -> f64 {
    let count = |call: u32| history >> (4 * call) & 15;
    let at = |period: u32| {
        (period..16).filter(|&call| count(call) != count(call - period)).count() as f64 / f64::from(16 - period)
    };
    let step = |call: u32| count(call).wrapping_sub(count(call - 1)) & 15;
    let uneven = (2..16).filter(|&call| step(call) != step(call - 1)).count() as f64 / 14.0;
    // Few calls are a long period apart, so those could nearly agree by chance.
    let is_cycle = (5..=10).any(|period| at(period) == 0.0);
    if is_cycle { 0.0 } else { (1..=4).map(at).fold(uneven, f64::min) }
}

/// A value as a multiple of the trip count and a small constant, if it usually is one.
fn rule_of_trip<'r>(values: impl Iterator<Item = (i64, &'r Sample)>) -> Option<String> {
    let values = values.map(|(value, sample)| (value, sample.get(Field::Trip) as i64, weight(sample))).collect_vec();
    let (value, trip, _) = values.iter().max_by_key(|it| it.1)?;
    let scale = (*value as f64 / *trip as f64).round().clamp(1.0, 64.0) as i64;
    let offsets = values.iter().map(|&(value, trip, weight)| (value.wrapping_sub(scale.wrapping_mul(trip)), weight));
    let (offset, _) = commonest(offsets).filter(|&(offset, share)| offset.unsigned_abs() <= 64 && share >= USUAL)?;
    Some(format!("{scale}*trip{offset:+}"))
}

#[cfg(test)]
mod tests {
    use super::surprises;

    #[test]
    fn the_counts_of_a_triangle_are_no_surprise() {
        for history in [0x1234_5678_1234_5678, 0x3451_2345_1234_5123, 0xfedc_ba98_7654_3210] {
            assert_eq!(surprises(history), 0.0, "{history:x}");
        }
        assert!(surprises(0x3141_5926_5358_9793) > 0.6);
    }
}
