//! A value for every argument, struct member and array of a function.

use super::exit::EarlyExit;
use super::kinds::Calm;
use super::limits::Limits;
use super::value::{FieldId, Linear, Span, Value};
use crate::Error;
use crate::interface::{ARGUMENTS, Field, Kind, Object, RESULT, Storage};
use crate::report::Argument;
use itertools::Itertools;
use std::collections::BTreeMap;

/// The size of the dimensions that the trip count does not set.
pub const OTHER_SIZE: i64 = 8;

#[derive(Clone)]
pub struct Arguments {
    pub objects: Vec<Object>,
    /// For each object, a value for each field.
    pub values: Vec<Vec<Value>>,
    pub calm: Calm,
    /// The largest size that does not follow the trip count.
    pub largest_size: i64,
    pub exit: Option<EarlyExit>,
    /// The fields that were found to be distances between rows.
    pub pitches: Vec<FieldId>,
    /// What the user's contract allows of some integers.
    pub limits: BTreeMap<FieldId, Limits>,
    /// The fields that the user gave.
    given: Vec<FieldId>,
}

impl Arguments {
    /// Everything but the sizes and the ends of ranges.
    pub fn plain(objects: Vec<Object>) -> Self {
        let values = objects.iter().map(|object| object.fields.iter().map(|field| plain(object, field)).collect());
        let (exit, pitches, limits, given) = Default::default();
        Self {
            values: values.collect(),
            objects,
            calm: Calm::Random,
            largest_size: OTHER_SIZE,
            exit,
            pitches,
            limits,
            given,
        }
    }

    pub fn fields(&self) -> impl Iterator<Item = (FieldId, &Field)> {
        let objects =
            self.objects.iter().enumerate().filter(|(at, object)| *at != RESULT && object.storage != Storage::Private);
        objects
            .flat_map(|(at, object)| object.fields.iter().enumerate().map(move |(index, field)| ((at, index), field)))
    }

    pub fn value(&self, (object, field): FieldId) -> &Value {
        &self.values[object][field]
    }

    /// Leaves what the user gave as it is.
    pub fn assume(&mut self, id: FieldId, value: Value) {
        if !self.given.contains(&id) {
            self.values[id.0][id.1] = value;
        }
    }

    pub fn field(&self, (object, field): FieldId) -> &Field {
        &self.objects[object].fields[field]
    }

    /// Sets a value that no guess may change.
    pub fn give(&mut self, id: FieldId, value: Value) {
        self.values[id.0][id.1] = value;
        self.given.push(id);
    }

    pub fn is_given(&self, id: FieldId) -> bool {
        self.given.contains(&id)
    }

    pub fn follows_trip(&self) -> bool {
        self.values.iter().flatten().any(Value::follows_trip)
    }

    /// The nearest value that the user's contract allows.
    pub fn allowed(&self, id: FieldId, value: i64) -> i64 {
        self.limits.get(&id).map_or(value, |limits| limits.nearest(value))
    }

    /// The integers that bound some loop and follow the trip count.
    pub fn bounds(&self) -> impl Iterator<Item = (FieldId, Linear)> {
        self.fields().filter(|(_, field)| field.roles.is_size()).filter_map(|(id, _)| match self.value(id) {
            Value::Size(size) if size.scale != 0 => Some((id, *size)),
            _ => None,
        })
    }

    /// The sizes that were guessed and do not follow the trip count, such as heights.
    pub fn other_sizes(&self) -> impl Iterator<Item = FieldId> {
        let is_constant = |id| matches!(self.value(id), Value::Size(Linear { scale: 0, offset: 2.., .. }));
        let sizes = self.fields().filter(|(_, field)| !field.roles.lengthens.is_empty()).map(|(id, _)| id);
        sizes.filter(move |&id| is_constant(id) && !self.is_given(id))
    }

    /// Whether it is a step or an offset in an array, such as `incx` or `lag`, that is 1 when timed.
    pub fn is_free_offset(&self, id: FieldId) -> bool {
        let field = self.field(id);
        *self.value(id) == Value::Free && field.roles.index && matches!(field.kind, Kind::Integer(2..))
    }

    /// Whether it is an array of integers that are read as plain data, with any value.
    pub fn is_integer_input(&self, id: FieldId) -> bool {
        let field = self.field(id);
        let is_plain = !field.roles.index && !field.roles.divisor && field.roles.exits.is_empty();
        *self.value(id) == Value::Data && matches!(field.kind, Kind::Integer(_)) && field.read && is_plain
    }

    /// Whether the trip count is the length of a string.
    pub fn has_text_pointer(&self) -> bool {
        self.values.iter().flatten().any(|value| matches!(value, Value::TextPointer(_)))
    }

    /// Whether the object is made of rows, to which an array of pointers points.
    pub fn has_rows(&self, object: usize) -> bool {
        self.values.iter().flatten().any(|value| *value == Value::Rows(object))
    }

    /// Fails if a size that follows the trip count cannot hold its value.
    pub fn check_sizes_fit(&self, count: u64) -> Result<(), Error> {
        for (id, field) in self.fields().filter(|(_, field)| matches!(field.kind, Kind::Integer(_))) {
            if let Value::Size(size @ Linear { scale: 1.., .. }) = self.value(id)
                && !field.kind.holds(i128::from(size.at(count)) << u32::from(field.roles.signed && size.at(count) > 0))
            {
                return Err(Error::Kernel(format!(
                    "`{}` is an {}, which cannot hold {}",
                    field.name,
                    field.kind,
                    size.at(count)
                )));
            }
        }
        Ok(())
    }

    pub fn names(&self) -> String {
        self.fields().map(|(_, field)| &field.name).unique().join(", ")
    }

    /// What the user is told was assumed.
    pub fn describe(&self) -> Vec<Argument> {
        let mut lines = Vec::new();
        self.describe_object(ARGUMENTS, &mut lines);
        let is_pointee = |object| self.fields().any(|(_, field)| field.pointee == Some(object));
        (RESULT + 1..self.objects.len())
            .filter(|&at| !is_pointee(at))
            .for_each(|at| self.describe_object(at, &mut lines));
        lines.into_iter().unique_by(|line| (line.name.clone(), line.value.clone())).collect()
    }

    fn describe_object(&self, object: usize, lines: &mut Vec<Argument>) {
        let timed_exit = self.exit.as_ref().filter(|exit| exit.is_timed);
        for (id, field) in self.fields().filter(|(id, _)| id.0 == object) {
            let array = if field.stride == 0 { String::new() } else { format!("{}[] ", field.kind) };
            let value = match self.value(id) {
                Value::Pointer(inner, _) | Value::TextPointer(inner) | Value::Rows(inner)
                    if field.pointee == Some(*inner) =>
                {
                    self.describe_object(*inner, lines);
                    continue;
                }
                Value::Pointer(other, offset) => format!("{} + {offset}", self.objects[*other].name),
                Value::Size(Linear { scale: 0, offset, .. }) => format!("{array}{}", self.allowed(id, *offset)),
                Value::Size(size) => format!("{array}{size}"),
                Value::Free | Value::Data if !field.read && field.written => format!("{array}output"),
                Value::Free if field.kind.is_float() => "0.5".into(),
                Value::Free => self.allowed(id, 1).to_string(),
                Value::Data => format!("{array}{}", self.calm.describe(field)),
                Value::Drawn(spans) => format!("{array}{}", Span::describe(spans)),
                Value::File(path) => format!("{array}file({path})"),
                Value::Offsets => format!("{array}0, trip, 2*trip, ..."),
                Value::Text if timed_exit.is_some() => format!("{array}text"),
                Value::Text => format!("{array}text of trip characters"),
                Value::Kept | Value::TextPointer(_) | Value::Rows(_) => continue,
            };
            let ends_loop = timed_exit.is_some_and(|exit| exit.scans[exit.stop(0).scan].field == id);
            let value = if ends_loop { value + ", ending the loop after trip elements" } else { value };
            lines.push(Argument { name: field.name.clone(), value });
        }
    }
}

fn plain(object: &Object, field: &Field) -> Value {
    let is_text = field.roles.text && !field.kind.is_float();
    match (field.pointee, field.stride) {
        _ if matches!(object.storage, Storage::Private | Storage::Global { initialised: true, .. }) => Value::Kept,
        (Some(pointee), 0) => Value::Pointer(pointee, Linear::constant(0)),
        (Some(pointee), _) => Value::Rows(pointee),
        (None, 0) => Value::Free,
        (None, _) if is_text => Value::Text,
        (None, _) => Value::Data,
    }
}
