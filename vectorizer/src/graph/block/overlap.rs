//! The run-time tests that let a block do all of its loads first, and then its stores a vector at a time.

use super::motion::RowCounter;
use super::terms::{Kind, Row, Term, Terms};
use super::trace::{Memory, Stretch};
use crate::Refusal;
use crate::graph::nodes::Range;
use crate::refusal::{MOST_CHECKS, require};
use itertools::Itertools;
use llvm::analysis::Analyses;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// Stores, and other accesses whose order with them the plan changes.
pub type Hazard = (Stretch, Stretch);

/// Rows that lie a whole number of pitches from the first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Plane {
    first: Row,
    pitch: Option<Term>,
}

/// What the hazards between two planes span: the numbers of their rows, and the distances at which two rows meet.
#[derive(Clone, Copy)]
struct Spans {
    rows: [Range; 2],
    meeting: Range,
}

/// `stores` are in the order in which they are emitted. In a loop, the loads that do not vary are done before it, and the
/// stores to kept cells after it.
pub fn hazards<'m>(
    terms: &Terms,
    memory: &Memory<'m>,
    stores: &[Stretch],
    is_loop: bool,
    analyses: &Analyses<'m>,
) -> Vec<Hazard> {
    let is_kept = |write: &Stretch| memory.kept.iter().any(|cell| cell.row == write.row);
    let is_early = |(write, read): &Hazard| match is_loop && !terms.varies(read.row.distance) {
        _ if is_kept(write) => write.row != read.row,
        true => true,
        false => write.row != read.row && write.times.0 < read.times.1,
    };
    let loads = memory.writes.values().copied().cartesian_product(memory.reads.values().copied()).filter(is_early);
    let swapped = stores.iter().copied().tuple_combinations();
    let swapped = swapped.filter(|(first, second): &Hazard| first.row != second.row && second.times.0 < first.times.1);
    let late = memory.writes.values().copied().tuple_combinations();
    let late = late.filter(|(first, second): &Hazard| first.row != second.row && (is_kept(first) || is_kept(second)));
    let mut known = FxHashMap::default();
    let may_alias = |(first, second): &Hazard| {
        let [one, other] = [first, second].map(|stretch| memory.classes[stretch.class]);
        let ask =
            || one.access().and(other.access()).is_none() || analyses.may_alias(one, other, !memory.reopens_scopes);
        *known.entry((first.class, second.class)).or_insert_with(ask)
    };
    loads.chain(swapped).chain(late).filter(may_alias).collect()
}

/// The conditions under which no hazard's accesses meet, in any step.
pub fn tests(terms: &mut Terms, hazards: &[Hazard], counter: Option<RowCounter>) -> Result<Vec<Term>, Refusal> {
    let hazards = &counter.map_or(Ok(hazards.to_vec()), |counter| over_all_rows(terms, hazards, counter))?;
    let rows = hazards.iter().flat_map(|(first, second)| [first.row, second.row]).sorted().dedup().collect_vec();
    let places: FxHashMap<_, _> =
        rows.chunk_by(|one, next| one.base == next.base).flat_map(|it| planes(terms, it)).collect();
    let mut by_planes = BTreeMap::<_, Spans>::new();
    for (first, second) in hazards {
        let ((one, row), (other, other_row)) = (places[&first.row], places[&second.row]);
        // With one pitch, only the difference of the rows' numbers matters.
        let rows = if one.pitch == other.pitch { [row - other_row, 0] } else { [row, -other_row] };
        let meeting = Range::new(second.bytes.0 - first.bytes.1 + 1, second.bytes.1 - first.bytes.0 - 1);
        let new = Spans { rows: rows.map(|row| Range::new(row, row)), meeting };
        let spans = by_planes.entry([one, other]).or_insert(new);
        *spans = Spans {
            rows: [0, 1].map(|side| spans.rows[side].hull(new.rows[side])),
            meeting: spans.meeting.hull(meeting),
        };
    }
    require(by_planes.len() <= MOST_CHECKS, Refusal::TooManyChecks)?;
    by_planes.into_iter().map(|(planes, spans)| test(terms, planes, spans, counter)).flatten_ok().collect()
}

/// Two arrays that move at different rates have to lie wholly apart. What one row touches of them tells how far they reach.
fn over_all_rows(terms: &mut Terms, hazards: &[Hazard], counter: RowCounter) -> Result<Vec<Hazard>, Refusal> {
    // Only loads may move unevenly, so they always move at another rate than the stores.
    let mut drift = |stretch: Stretch| {
        let (rest, step) = counter.split(terms, stretch.row.distance);
        (!terms.varies(rest)).then_some(step)
    };
    require(hazards.iter().all(|&(write, _)| drift(write).is_some()), Refusal::IndexedBlock)?;
    let one_row = counter.one_row;
    let (mut abreast, others): (Vec<_>, Vec<_>) = hazards.iter().partition(|(one, other)| drift(*one) == drift(*other));
    let of = |base: usize| {
        one_row.writes.values().chain(one_row.reads.values()).copied().filter(move |it| it.row.base == base)
    };
    let arrays = others.iter().map(|(one, other): &Hazard| (one.row.base, other.row.base)).unique();
    let pairs = arrays.flat_map(|(one, other)| of(one).cartesian_product(of(other)));
    abreast.extend(pairs.filter(|(one, other)| one.row.base != other.row.base || drift(*one) != drift(*other)));
    Ok(abreast)
}

/// The plane and the number of each of one pointer's rows. The pitch is the distance between two rows that are really
/// accessed, so no multiple of it that leads to another can overflow.
fn planes(terms: &mut Terms, rows: &[Row]) -> Vec<(Row, (Plane, i64))> {
    let distances =
        rows.iter().tuple_combinations().map(|(one, other)| terms.minus(other.distance, one.distance)).collect_vec();
    let size =
        |&distance: &Term| terms.parts(distance).0.iter().map(|part| u128::from(part.1.unsigned_abs())).sum::<u128>();
    let pitch = distances.into_iter().filter(|&distance| !terms.varies(distance)).min_by_key(size);
    let pitch = pitch.map(|pitch| terms.sum([(pitch, terms.parts(pitch).0[0].1.signum())], 0));
    let mut places: Vec<(Row, (Plane, i64))> = Vec::new();
    for &row in rows {
        let place = |&(_, (plane, _)): &(Row, (Plane, i64))| {
            let distance = terms.minus(row.distance, plane.first.distance);
            let number = terms.parts(distance).0[0].1.checked_div(terms.parts(pitch?).0[0].1)?;
            (number.unsigned_abs() < 1 << 16 && terms.sum([(pitch?, number)], 0) == distance).then_some((plane, number))
        };
        let found = places.iter().find_map(place);
        places.push((row, found.unwrap_or((Plane { first: row, pitch }, 0))));
    }
    places
}

/// The distance from a row of the second plane to one of the first lies in an interval. That must miss `meeting`.
/// Its ends take few instructions if no pitch is negative, so that is tested too.
fn test(
    terms: &mut Terms,
    planes: [Plane; 2],
    spans: Spans,
    counter: Option<RowCounter>,
) -> Result<Vec<Term>, Refusal> {
    // Rows of one plane lie at least a pitch apart.
    if let Some(pitch) = planes[0].pitch.filter(|_| planes[0] == planes[1] && !spans.rows[0].contains(Range::new(0, 0)))
    {
        let reach = spans.meeting.magnitude() as i64;
        let moved = terms.sum([(pitch, 1)], reach);
        let sides = [terms.constant(2 * reach), terms.wrap(moved, 64, false)];
        return Ok(vec![terms.make(Kind::Less, &sides)]);
    }
    let [first, second] = planes.map(|Plane { first, .. }| {
        let address = terms.input(first.base, Range::of(64, false), false);
        terms.plus(address, first.distance)
    });
    let (mut greatest, mut width, mut conditions) = (Vec::new(), Vec::new(), Vec::new());
    let (mut starts, zero, one) = ([first, second], terms.constant(0), terms.constant(1));
    // Each is a step, a count of it that is not negative, and the multiples of their product that the distance may have.
    let moves = planes.iter().zip(spans.rows).filter_map(|(plane, rows)| Some((plane.pitch?, one, rows)));
    let mut moves = moves.collect_vec();
    if let Some(counter) = counter {
        let ([own, other], last) = (starts.map(|it| counter.split(terms, it).1), counter.last_row(terms));
        moves.extend([(own, last, Range::new(0, 1)), (other, last, Range::new(-1, 0))].iter().filter(|_| own != other));
        for (start, sign) in starts.iter_mut().zip([1, -1]) {
            let (rest, step) = counter.split(terms, *start);
            *start = rest;
            if terms.varies(rest) {
                require(step == zero, Refusal::IndexedBlock)?;
                let [from, to] = counter.ends(terms, rest, &mut conditions).ok_or(Refusal::IndexedBlock)?;
                let moved = terms.sum([(to, sign), (from, -sign)], 0);
                let moved = terms.wrap(moved, 64, true);
                greatest.push((terms.make(Kind::Max, &[moved, zero]), 1));
                width.push((terms.make(Kind::Abs, &[moved]), 1));
                *start = from;
            }
        }
    }
    require(moves.iter().all(|&(step, ..)| !terms.varies(step)), Refusal::IndexedBlock)?;
    greatest.push((terms.minus(starts[0], starts[1]), 1));
    for (step, count, times) in moves {
        let (parts, constant) = terms.parts(step);
        let sign = if parts.first().map_or(constant, |part| part.1) < 0 { -1 } else { 1 };
        let (step, times) = (terms.sum([(step, sign)], 0), times.corners(Range::new(sign, sign), |a, b| a * b));
        let sides = [terms.constant(-1), terms.wrap(step, 64, true)];
        conditions.extend((times.low < times.high).then(|| terms.make(Kind::Less, &sides)));
        let reach = terms.make(Kind::Product, &[step, count]);
        greatest.push((reach, times.high as i64));
        width.push((reach, (times.high - times.low) as i64));
    }
    let Range { low, high } = spans.meeting;
    let sides = [terms.sum(width, (high - low) as i64), terms.sum(greatest, -low as i64)];
    let sides = sides.map(|side| terms.wrap(side, 64, false));
    conditions.push(terms.make(Kind::Less, &sides));
    Ok(conditions)
}
