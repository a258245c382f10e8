//! Moves, permutations and searches across lanes.

use super::syntax::{Asm, Z, width_of};
use super::value::{Lanes, SEGMENT, Value, shuffled};
use crate::lanes::permute::{Shuffle, compress, pick};
use crate::lanes::{Mask, Vector, Width};

/// The permutations that vectors and predicates share.
pub fn fixed(mnemonic: &str, lanes @ Lanes { width, bytes }: Lanes, operands: [&Value; 2]) -> Option<Value> {
    let shuffle = match mnemonic {
        "zip1" => Shuffle::zip(width, bytes, bytes, false),
        "zip2" => Shuffle::zip(width, bytes, bytes, true),
        "uzp1" => Shuffle::unzip(width, bytes, false),
        "uzp2" => Shuffle::unzip(width, bytes, true),
        "rev" => Shuffle::reverse(width, bytes, bytes),
        "revb" | "revh" | "revw" => Shuffle::reverse(width_of(&mnemonic[3..])?, bytes, width.bytes()),
        "trn1" => return Some(transpose(lanes, operands, 0)),
        "trn2" => return Some(transpose(lanes, operands, 1)),
        _ => return None,
    };
    Some(shuffled(shuffle, &operands))
}

/// The even (0) or odd (1) lanes of two vectors, taken in turn.
pub fn transpose(lanes: Lanes, operands: [&Value; 2], part: usize) -> Value {
    lanes.shuffle(&operands, |lane| lane % 2 * lanes.count() + (lane & !1) + part)
}

/// The lane that is last active, or the one after it, which may wrap; `None` if no lane is active.
pub fn last_active(active: Mask, lanes: Lanes, after: bool) -> Option<usize> {
    Some((lanes.width.lanes(active.0.checked_ilog2()? as usize) + usize::from(after)) % lanes.count())
}

pub fn value(asm: &Asm) -> Option<Value> {
    let lanes @ Lanes { width, bytes } = asm.lanes(0)?;
    let [old, a, b] = &asm.values();
    // Two vectors may be given as a list.
    let second = &asm.z(1).filter(|z| z.count == 2).map_or_else(|| b.clone(), |z| Value::Register(z.number + 1));
    let guarded = |operands: &[&Value], compute: fn(Lanes, Mask, [&Vector; 3]) -> Vector| {
        let guard = asm.guard?;
        Some(Value::of(operands, move |cpu, operands| compute(lanes, guard.active(cpu, width), operands)))
    };
    let look_up = |tables: usize, operands: &[&Value]| {
        Value::of(operands, move |_, [indices, first, other]| {
            let otherwise = if tables == 1 { other } else { &Vector::ZERO };
            pick(&[first, other][..tables], bytes, otherwise, width, bytes, |lane| indices.get(width, lane) as usize)
        })
    };
    Some(match asm.mnemonic {
        "mov" | "fmov" | "dupm" | "movprfx" => match asm.z(1) {
            Some(Z { number, quad, index: Some(index), .. }) if quad || index > 0 => {
                let span = 1 + usize::from(quad);
                let source = |lane| (index * span < lanes.count()).then_some(index * span + lane % span);
                shuffled(Shuffle::new(width, bytes, source), &[&Value::Register(number)])
            }
            _ => a.clone(),
        },
        "ext" => {
            let start = Some(asm.immediate()? as usize).filter(|&start| start < bytes).unwrap_or(0);
            lanes.shuffle(&[a, second], |lane| start + lane)
        }
        "insr" => lanes.shuffle(&[old, a], |lane| lane.checked_sub(1).unwrap_or(lanes.count())),
        "tbl" if asm.z(1)?.count == 2 => look_up(2, &[b, a, second]),
        "tbl" => look_up(1, &[b, a]),
        "tbx" => look_up(1, &[b, a, old]),
        "sel" => guarded(&[a, b], |_, active, [a, b, _]| a.merge(active, b))?,
        "compact" => guarded(&[a], |lanes, active, [a, ..]| compress(a, active, lanes.width, lanes.bytes).0)?,
        "splice" => guarded(&[a, second], splice)?,
        "clasta" => guarded(&[a, b], |lanes, active, operands| spread_last(lanes, active, operands, true))?,
        "clastb" => guarded(&[a, b], |lanes, active, operands| spread_last(lanes, active, operands, false))?,
        "histcnt" => guarded(&[a, b], |Lanes { width, bytes }, active, [a, b, _]| {
            Vector::from_fn(width, bytes, |lane| {
                (0..=lane)
                    .filter(|&other| active.has(width, other) && a.get(width, lane) == b.get(width, other))
                    .count() as u64
            })
        })?,
        "histseg" => matches_in_segment(lanes, [a, b]),
        name => return fixed(name, lanes, [a, b]),
    })
}

/// For each lane of the first vector, how many lanes in the same segment of the second equal it.
pub fn matches_in_segment(Lanes { width, bytes }: Lanes, operands: [&Value; 2]) -> Value {
    let span = width.lanes(SEGMENT);
    Value::of(&operands, move |_, [a, b, _]| {
        Vector::from_fn(width, bytes, |lane| {
            (0..span).filter(|other| a.get(width, lane) == b.get(width, lane / span * span + other)).count() as u64
        })
    })
}

fn splice(Lanes { bytes, .. }: Lanes, active: Mask, [a, b, _]: [&Vector; 3]) -> Vector {
    let Some(last) = active.0.checked_ilog2() else { return *b };
    let (start, length) = (active.0.trailing_zeros() as usize, (last + 1 - active.0.trailing_zeros()) as usize);
    Vector::from_fn(Width::B8, bytes, |byte| if byte < length { a.0[start + byte] } else { b.0[byte - length] }.into())
}

fn spread_last(lanes: Lanes, active: Mask, [otherwise, from, _]: [&Vector; 3], after: bool) -> Vector {
    last_active(active, lanes, after).map_or(*otherwise, |lane| Vector::splat(lanes.width, from.get(lanes.width, lane)))
}
