//! Turns arguments into bytes.

use super::assignment::Arguments;
use super::data::Dataset;
use super::kinds::IntegerRange;
use super::value::{FieldId, Number, Span, Value};
use crate::guest::{BLOCK, Contents, Stretch};
use crate::interface::{Field, RESULT, Storage};
use std::collections::BTreeMap;
use std::ops::Range;

/// A table's data repeats after this many elements. It is prime, so that a wrong bit in an index still shows.
const TABLE_PERIOD: i64 = 8191;
/// An array's does after this many: far more than a branch predictor can learn, and whole blocks of results.
pub const ARRAY_PERIOD: i64 = 251 * BLOCK as i64;

/// For each variation, the size of the other dimensions, and a pitch as a share of the usual one and an addition to it.
const VARIATIONS: [(i64, f64, i64); 6] =
    [(1, 1.0, 0), (2, -1.0, 0), (3, 1.0, 24), (5, 0.0, 0), (7, 0.5, 0), (13, -1.0, -8)];
pub const VARIATION_COUNT: u8 = VARIATIONS.len() as u8;

/// Offsets from an object's base.
pub type Extent = Range<i64>;

pub fn union(a: &Extent, b: &Extent) -> Extent {
    match (a.is_empty(), b.is_empty()) {
        (true, _) => b.clone(),
        (_, true) => a.clone(),
        _ => a.start.min(b.start)..a.end.max(b.end),
    }
}

#[derive(Clone, Copy)]
pub struct Filler<'a> {
    pub arguments: &'a Arguments,
    pub files: &'a BTreeMap<String, Vec<u8>>,
    pub data: Dataset<'a>,
    /// Where each object lies; 0 for one that the program lacks.
    pub bases: &'a [u64],
    pub count: u64,
    /// The largest count that these buffers serve.
    pub largest: u64,
    /// The elements that a search tests, if the data is to end it.
    pub exit: Option<u64>,
    /// Which change is made to the sizes that do not follow the count; 0 for none.
    pub variation: u8,
    pub range: Option<IntegerRange>,
    /// Which way floats are nudged; 0 for not at all.
    pub nudge: u8,
}

impl Filler<'_> {
    pub fn contents(&self, extents: &[Extent]) -> Contents {
        let mut contents = Contents::new();
        for (object, extent) in
            extents.iter().enumerate().filter(|(at, extent)| self.bases[*at] != 0 && !extent.is_empty())
        {
            let (own, values) = (&self.arguments.objects[object], &self.arguments.values[object]);
            if object == RESULT {
                continue;
            } else if !matches!(own.storage, Storage::Global { .. }) || !values.contains(&Value::Kept) {
                contents.push(self.stretch(object, extent.clone()));
                continue;
            }
            for (field, _) in own.fields.iter().zip(values).filter(|(_, value)| **value != Value::Kept) {
                let size = field.kind.size() as i64;
                contents.extend(field.elements(extent.clone()).map(|at| self.stretch(object, at..at + size)));
            }
        }
        contents
    }

    /// The distance between the rows of an object: room for a few elements in each iteration, and no power of two.
    fn pitch(&self, object: usize) -> i64 {
        let own = &self.arguments.objects[object];
        let elements = self.largest.max(self.arguments.largest_size as u64) + 16;
        let repeats = own.fields.iter().any(|field| field.stride != 0);
        let fixed = own.fields.iter().map(|field| field.offset.max(0) as u64 + field.kind.size()).max().unwrap_or(1);
        ((fixed + if repeats { 4 * elements * own.stride() } else { 0 }).next_multiple_of(64) | 64) as i64
    }

    /// Making every element of a long array, or of a table that a short run ranges over, would take longer than the run.
    fn stretch(&self, object: usize, extent: Extent) -> Stretch {
        let address = self.bases[object].wrapping_add_signed(extent.start);
        let Some(period) = self.period(object).filter(|period| extent.start <= -period / 8 || extent.end > *period)
        else {
            return Stretch::new(address, self.generate(object, extent));
        };
        let mut pattern = self.generate(object, 0..period);
        pattern.rotate_left(extent.start.rem_euclid(period) as usize);
        Stretch { address, length: (extent.end - extent.start) as usize, pattern }
    }

    /// The bytes after which an object's data may repeat, if it is random and no part of it is special.
    fn period(&self, object: usize) -> Option<i64> {
        let own = &self.arguments.objects[object];
        // A user's range of indices may be wider than one period can cover.
        let is_random = |(field, value): (&Field, &Value)| {
            (*value == Value::Data || matches!(value, Value::Drawn(_)) && !field.roles.index)
                && field.stride == own.stride()
                && field.roles.exits.is_empty()
        };
        let repeats =
            !self.arguments.has_rows(object) && own.fields.iter().zip(&self.arguments.values[object]).all(is_random);
        let elements = if own.is_table { TABLE_PERIOD } else { ARRAY_PERIOD };
        (repeats && !own.fields.is_empty()).then_some(elements * own.stride() as i64)
    }

    fn generate(&self, object: usize, extent: Extent) -> Vec<u8> {
        let mut bytes = vec![0; (extent.end - extent.start) as usize];
        let rows = match self.arguments.has_rows(object).then(|| self.pitch(object)) {
            Some(pitch) => {
                let starts = (extent.start.div_euclid(pitch) * pitch..extent.end).step_by(pitch as usize);
                starts.map(|start| (start, (extent.start - start).max(0)..pitch.min(extent.end - start))).collect()
            }
            None => vec![(0, extent.clone())],
        };
        for (row, within) in rows {
            for (index, field) in self.arguments.objects[object].fields.iter().enumerate() {
                for offset in field.elements(within.clone()) {
                    let element = self.element((object, index), row, offset).to_le_bytes();
                    let start = row + offset - extent.start;
                    let (low, high) = (start.max(0), (start + field.kind.size() as i64).min(bytes.len() as i64));
                    bytes[low as usize..high as usize]
                        .copy_from_slice(&element[(low - start) as usize..(high - start) as usize]);
                }
            }
        }
        bytes
    }

    /// The element at an offset in the row that starts at `row`.
    pub fn element(&self, id: FieldId, row: i64, offset: i64) -> u64 {
        let (kind, plain) = (self.arguments.field(id).kind, self.plain_element(id, row, offset));
        let allowed = match self.arguments.limits.get(&id) {
            Some(limits) if !limits.allows(plain as i64) => limits.nearest(kind.signed(plain)) as u64,
            _ => plain,
        };
        let nudged = if self.nudge > 0 && kind.is_float() {
            self.data.nudged(kind, allowed, self.nudge, offset)
        } else {
            allowed
        };
        self.stopping(id, offset, nudged).unwrap_or(nudged)
    }

    /// What the element becomes if it is to end a search. With odd seeds, so do half of those that come later.
    fn stopping(&self, id: FieldId, offset: i64, element: u64) -> Option<u64> {
        let (exit, wanted) = (self.arguments.exit.as_ref()?, self.exit?);
        let stop = exit.stop(self.data.seed / 2);
        let tested = Some(exit.scans[stop.scan]).filter(|scan| scan.field == id)?.tested_at(self.count, offset)?;
        let is_stop = tested == wanted || tested > wanted && self.data.seed % 2 == 1 && self.data.is_picked(offset);
        is_stop.then_some(element & stop.keep ^ stop.flip)
    }

    fn is_timed_search(&self) -> bool {
        self.exit == Some(self.largest)
            && self.arguments.exit.as_ref().is_some_and(|exit| exit.is_timed)
            && !self.arguments.has_text_pointer()
    }

    fn size(&self, id: FieldId, usual: i64) -> i64 {
        let Some((other, share, more)) = self.variation.checked_sub(1).map(|at| VARIATIONS[usize::from(at)]) else {
            return usual;
        };
        if self.arguments.pitches.contains(&id) {
            // A pitch in bytes must stay a multiple of the element's size.
            let scaled = (usual as f64 * share) as i64;
            more + if share.abs() == 1.0 { scaled } else { scaled / 8 * 8 }
        } else if self.arguments.is_free_offset(id) {
            if share < 0.0 { -other } else { other }
        } else if self.arguments.other_sizes().any(|size| size == id) {
            other
        } else {
            usual
        }
    }

    fn plain_element(&self, id: FieldId, row: i64, offset: i64) -> u64 {
        let (object, field) = (id.0, &self.arguments.objects[id.0].fields[id.1]);
        let index = || (offset - field.offset).div_euclid(field.stride.max(1) as i64);
        let into = |object: usize, elements: i64| {
            self.bases[object]
                .wrapping_add_signed(elements.wrapping_mul(self.arguments.objects[object].stride() as i64))
        };
        match self.arguments.value(id) {
            Value::Size(size) => field.kind.encode_integer(self.size(id, size.at(self.count)).into()),
            Value::Free if self.variation > 0 && self.arguments.is_free_offset(id) => self.size(id, 1) as u64,
            Value::Free => self.data.free(object, field, row + offset),
            Value::Data => match self.range.and_then(|range| range.within(field)) {
                Some((low, high)) if self.arguments.is_integer_input(id) => {
                    let [low, high] = [low, high].map(|end| Number::Integer(end.into()));
                    self.data.drawn(object, field.kind, row + offset, &[Span { low, high, weight: 1.0 }])
                }
                _ => self.data.element(object, field, row + offset),
            },
            Value::Drawn(spans) => self.data.drawn(object, field.kind, row + offset, spans),
            Value::File(path) => {
                let (file, size) = (&self.files[path], field.kind.size() as i64);
                let byte = |at: i64| file[(index() * size + at).rem_euclid(file.len() as i64) as usize];
                (0..size).rev().fold(0, |element, at| element << 8 | u64::from(byte(at)))
            }
            Value::Offsets => {
                (index() + field.offset.div_euclid(field.stride as i64)).wrapping_mul(self.count as i64) as u64
            }
            // A string that a search leaves early goes on past the exit.
            Value::Text if index() == self.largest as i64 * if self.is_timed_search() { 2 } else { 1 } => 0,
            Value::Text => self.data.character(object, row + offset),
            Value::Pointer(other, elements) => into(*other, elements.at(self.count)),
            Value::TextPointer(other) => into(*other, (self.largest - self.count) as i64),
            Value::Rows(other) => self.bases[*other].wrapping_add_signed(index() * self.pitch(*other)),
            Value::Kept => 0,
        }
    }
}
