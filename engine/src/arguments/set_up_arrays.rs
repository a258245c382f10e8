//! The arrays that a set-up function asks for, as arguments.

use super::reach::SAMPLE_COUNTS;
use crate::Error;
use crate::call::{Harness, run_set_up};
use crate::callee::setup::{self, MAX_ARRAYS};
use crate::guest::{little_endian, memory_map};
use crate::interface::{ARGUMENTS, Field, Kind, Object, Storage};
use crate::values::{Arguments, Value};
use itertools::Itertools;

/// Runs the set-up function once, to learn the arrays that it asks for and what the function does with them.
pub fn adopt_arrays(harness: &mut Harness) -> Result<(), Error> {
    let interface = &harness.callee.clone().interface;
    let mut objects = harness.arguments.objects.clone();
    objects[ARGUMENTS].fields.clear();
    objects
        .iter_mut()
        .filter(|object| object.storage == Storage::Buffer)
        .for_each(|object| object.storage = Storage::Private);
    objects.extend((0..MAX_ARRAYS).map(|_| Object::default()));
    harness.arguments = Arguments::plain(objects.clone());

    let mut tracer = harness.tracer()?;
    let regions = harness.regions();
    let bases = regions.iter().map(|region| region.base).collect_vec();
    let (_, arrays) = run_set_up(harness, &mut tracer, &bases, SAMPLE_COUNTS[0], &[])?;
    let (first, memory) = (interface.objects.len(), tracer.machine.memory());
    let mut uses = vec![None; MAX_ARRAYS];
    let mut pending = vec![(ARGUMENTS, memory_map::ARGUMENTS)];
    while let Some((object, base)) = pending.pop() {
        for (field, pointee) in
            interface.objects[object].fields.iter().filter_map(|field| Some((field, field.pointee?)))
        {
            let Ok(pointer) = memory.read(base.wrapping_add_signed(field.offset), field.kind.size() as usize) else {
                continue;
            };
            let pointer = little_endian(pointer);
            if let Some(array) = regions[first..].iter().position(|region| region.range.contains(&pointer)) {
                uses[array].get_or_insert(&interface.objects[pointee]);
            }
            pending.push((pointee, pointer));
        }
    }
    for (index, array) in arrays.iter().enumerate() {
        objects[first + index] = setup::array_object(index, array.kind, uses[index]);
    }
    harness.arguments = Arguments::plain(objects);
    let is_data = |field: &Field| field.stride != 0 && !matches!(field.kind, Kind::Pointer(_));
    for id in harness.arguments.fields().filter(|(_, field)| !is_data(field)).map(|(id, _)| id).collect_vec() {
        harness.arguments.assume(id, Value::Kept);
    }
    Ok(())
}
