//! Applies what the user says that every caller keeps to.

use super::overrides::named;
use crate::Error;
use crate::call::Harness;
use crate::contract::{Assumption, End, Fact};
use crate::interface::{Field, Kind, Storage};
use crate::values::{FieldId, Limits, Number, Span, Value};
use std::collections::BTreeMap;

/// How far data reaches on the side that a range leaves open, for floats; and for numbers that steer the loop.
const OPEN_FLOATS: f64 = 1024.0;
const OPEN_STEERING: i64 = 7;

/// The sizes have been guessed, and the probe has not yet run.
pub fn apply(harness: &mut Harness) -> Result<(), Error> {
    let mut floats = BTreeMap::<FieldId, (Option<f64>, Option<f64>)>::new();
    for text in &harness.request.assumptions {
        let Assumption { function, fact } = text.parse()?;
        if function.is_some_and(|name| !harness.callee.function.is(&name)) {
            continue;
        }
        let fields = fact.name().map(|name| named(&harness.arguments, &harness.callee.interface, name));
        match (&fact, fields) {
            (Fact::Disjoint, _) => harness.terms.disjoint = true,
            (Fact::Reorder, _) => harness.terms.reorder = true,
            (&Fact::Padding(bytes), _) => harness.terms.padding = bytes,
            (&Fact::Aligned(bytes), _) => {
                let buffers = harness.arguments.objects.iter_mut().filter(|object| object.storage == Storage::Buffer);
                buffers.for_each(|object| object.alignment = object.alignment.max(bytes));
            }
            (_, Some(fields)) if !fields.is_empty() => {
                for id in fields {
                    match (harness.arguments.field(id).kind, &fact) {
                        (Kind::Pointer(_), _) => {}
                        (Kind::Integer(_), _) => narrow(harness.arguments.limits.entry(id).or_default(), &fact, text)?,
                        (_, &Fact::Range { low, high, .. }) => {
                            let range = floats.entry(id).or_default();
                            // A float that is drawn at the very end could round past it.
                            let inside = |end: End, sign: f64| {
                                end.value + if end.is_open { sign * (end.value.abs() + 1.0) / 512.0 } else { 0.0 }
                            };
                            *range = (
                                low.map(|end| inside(end, 1.0)).or(range.0),
                                high.map(|end| inside(end, -1.0)).or(range.1),
                            );
                        }
                        _ => {
                            return Err(Error::Usage(format!(
                                "cannot assume `{text}`: only an integer has a remainder"
                            )));
                        }
                    }
                }
            }
            _ if fact.name() == Some("trip") => narrow(&mut harness.terms.counts, &fact, text)?,
            _ => continue,
        }
        harness.taken.push(text.clone());
    }
    for (id, (low, high)) in floats {
        let reach = |end: f64| OPEN_FLOATS.max(end.abs());
        let low = low.or(high.map(|high| high - reach(high))).unwrap_or_default();
        let [low, high] = [low, high.unwrap_or(low + reach(low))].map(Number::Real);
        if low.real() > high.real() {
            return Err(no_value(harness.arguments.field(id)));
        }
        harness.arguments.assume(id, Value::Drawn(vec![Span { low, high, weight: 1.0 }]));
    }
    harness.arguments.limits.clone().into_iter().try_for_each(|(id, limits)| keep_to(harness, id, limits))
}

fn narrow(limits: &mut Limits, fact: &Fact, text: &str) -> Result<(), Error> {
    match *fact {
        Fact::Range { low, high, .. } => {
            let above = |End { value, is_open }| (if is_open { value.floor() + 1.0 } else { f64::ceil(value) }) as i64;
            let below = |End { value, is_open }| (if is_open { value.ceil() - 1.0 } else { f64::floor(value) }) as i64;
            limits.low = low.map_or(limits.low, |end| limits.low.max(above(end)));
            limits.high = high.map_or(limits.high, |end| limits.high.min(below(end)));
        }
        Fact::Multiple { of, remainder, .. }
            if of % limits.multiple == 0 && remainder % limits.multiple == limits.remainder =>
        {
            (limits.multiple, limits.remainder) = (of, remainder);
        }
        Fact::Multiple { of, remainder, .. } if limits.multiple % of == 0 && limits.remainder % of == remainder => {}
        _ => return Err(Error::Usage(format!("cannot assume `{text}` as well: give one remainder for each number"))),
    }
    if limits.is_empty() {
        return Err(Error::Usage(format!("cannot assume `{text}`: no integer is then left")));
    }
    Ok(())
}

fn no_value(field: &Field) -> Error {
    Error::Usage(format!("the assumptions leave no value for `{}`, which is an {}", field.name, field.kind))
}

/// Sizes are moved to the nearest allowed value as they are used. Data is drawn from the whole range.
fn keep_to(harness: &mut Harness, id: FieldId, limits: Limits) -> Result<(), Error> {
    let (field, open) = (harness.arguments.field(id), Limits::default());
    let is_unusable = |end: i64, none: i64| end != none && !field.kind.holds(end.into());
    if is_unusable(limits.low, open.low) || is_unusable(limits.high, open.high) {
        return Err(Error::Usage(format!(
            "`{}` is an {}, which cannot hold what is assumed of it",
            field.name, field.kind
        )));
    }
    match harness.arguments.value(id) {
        Value::Size(size) if harness.arguments.is_given(id) && size.scale == 0 && !limits.allows(size.offset) => {
            return Err(Error::Usage(format!("`{}` is given as {size}, which the assumptions rule out", field.name)));
        }
        // An offset may yet turn out to be a pitch.
        Value::Free if field.roles.index && limits.high == open.high => {}
        Value::Data | Value::Free if (limits.low, limits.high) != (open.low, open.high) => {
            // The IR does not say whether an integer is signed, so an open side stays within both readings.
            let largest = (i64::MAX >> (64 - 8 * field.kind.size())).min(open.high);
            let low = if limits.low != open.low {
                limits.low
            } else if limits.high >= 0 {
                0
            } else {
                -largest
            };
            let most = if field.roles.limit.is_some() { low + OPEN_STEERING } else { largest.max(low) };
            let [low, high] =
                [low, if limits.high == open.high { most } else { limits.high }].map(|end| Number::Integer(end.into()));
            harness.arguments.assume(id, Value::Drawn(vec![Span { low, high, weight: 1.0 }]));
        }
        _ => {}
    }
    Ok(())
}
