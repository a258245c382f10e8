//! Follows pointers back to the objects that they point into, and collects those objects' fields.

use super::names::SourceType;
use super::objects::{ARGUMENTS, Field, Object, RESULT, Roles, Storage};
use super::types::{Kind, Layout};
use itertools::Itertools;
use llvm::ir::Opcode::*;
use llvm::ir::{Function, Global, Metadata, Position, Value};
use num_integer::gcd;
use rustc_hash::FxHashMap;

/// A longer chain of pointers is taken for a linked structure.
const MAX_DEPTH: usize = 4;

/// The most objects that one pointer is followed into.
const MAX_PLACES: usize = 16;

/// An offset in an object, give or take any multiple of the stride.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ObjectOffset {
    pub object: usize,
    pub offset: i64,
    pub stride: u64,
}

/// What only the analysis needs to know of an object.
#[derive(Default)]
struct Draft<'m> {
    source_type: Option<SourceType<'m>>,
    depth: usize,
    /// The global or the `alloca`.
    definition: Option<Value<'m>>,
    restrict: bool,
    /// It is passed to a function whose code is not seen.
    escapes: bool,
    /// The type-based alias tags of its accesses.
    tags: Vec<Option<Metadata<'m>>>,
}

pub struct Origins<'m> {
    pub layout: Layout<'m>,
    pub(super) objects: Vec<Object>,
    pub(super) parameter_offsets: Vec<u64>,
    pub(super) obstacle: Option<String>,
    /// What the code calls the member at each offset of an object, which may differ from what its type does.
    member_names: FxHashMap<(usize, i64), String>,
    drafts: Vec<Draft<'m>>,
    /// The globals that are private to the source file.
    statics: Vec<String>,
    /// Each parameter, its name and its type.
    parameters: Vec<(Value<'m>, String, Option<SourceType<'m>>)>,
    places: FxHashMap<Value<'m>, Vec<ObjectOffset>>,
    pointees: FxHashMap<(usize, i64), usize>,
    /// Where the pointers that the function stores at each offset of an object point.
    stored: FxHashMap<(usize, i64), Vec<ObjectOffset>>,
    /// The source promises more about overlap or alignment than its parameters say.
    promises_independence: bool,
    promises_alignment: bool,
}

impl<'m> Origins<'m> {
    pub fn of(function: Function<'m>, layout: Layout<'m>, statics: Vec<String>) -> Self {
        let mut origins = Self {
            layout,
            statics,
            objects: Vec::new(),
            parameter_offsets: Vec::new(),
            obstacle: None,
            member_names: FxHashMap::default(),
            drafts: Vec::new(),
            parameters: Vec::new(),
            places: FxHashMap::default(),
            pointees: FxHashMap::default(),
            stored: FxHashMap::default(),
            promises_independence: false,
            promises_alignment: false,
        };
        origins.add_call(function);
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for pointer in function.instructions().filter(|instruction| instruction.is_pointer()) {
                let mut places = origins.places.get(&pointer).cloned().unwrap_or_default();
                origins.derive(pointer).into_iter().for_each(|place| changed |= join(&mut places, place));
                origins.places.insert(pointer, places);
            }
            for store in function.instructions().filter(|store| store.is(LLVMStore) && store.operand(0).is_pointer()) {
                for (slot, place) in origins
                    .places_of(store.operand(1))
                    .into_iter()
                    .cartesian_product(origins.places_of(store.operand(0)))
                {
                    changed |= join(origins.stored.entry((slot.object, slot.offset)).or_default(), place);
                }
            }
        }
        function.instructions().for_each(|instruction| origins.note(instruction));
        origins
    }

    /// The global or local array that the pointer must stay within: its object, its start and its size.
    pub fn bounds(&mut self, pointer: Value<'m>) -> Option<(usize, Value<'m>, u64)> {
        let [ObjectOffset { object, .. }] = self.places_of(pointer)[..] else { return None };
        let size = self.objects[object].declared_size;
        self.drafts[object].definition.filter(|_| size > 0).map(|definition| (object, definition, size))
    }

    pub(super) fn places_of(&mut self, pointer: Value<'m>) -> Vec<ObjectOffset> {
        if !pointer.is_instruction() && !self.places.contains_key(&pointer) {
            let places = self.derive(pointer);
            self.places.insert(pointer, places);
        }
        self.places.get(&pointer).cloned().unwrap_or_default()
    }

    /// Where the value was read from, if it is an argument, a load, or a part of either.
    pub(super) fn sources(&mut self, value: Value<'m>) -> Vec<ObjectOffset> {
        let moved = |places: Vec<ObjectOffset>, by: i64| {
            places.iter().map(|at| ObjectOffset { offset: at.offset + by, ..*at }).collect()
        };
        if let Some(index) = self.parameters.iter().position(|(parameter, ..)| *parameter == value) {
            return vec![ObjectOffset { object: ARGUMENTS, offset: self.parameter_offsets[index] as i64, stride: 0 }];
        }
        match value.opcode() {
            Some(LLVMLoad) => self.places_of(value.operand(0)),
            Some(LLVMExtractValue) => {
                let (offset, _) = self.layout.element(value.operand(0).ty(), value.extracted_member());
                moved(self.sources(value.operand(0)), offset)
            }
            // A small struct is passed as one wide integer.
            Some(LLVMTrunc) => {
                let wide = value.operand(0);
                let shift = (wide.opcode() == Some(LLVMLShr)).then(|| wide.operand(1).integer()).flatten();
                let wide = if shift.is_some() { wide.operand(0) } else { wide };
                let packed = wide.opcode() == Some(LLVMExtractValue) || wide.name().contains(".coerce");
                if packed { moved(self.sources(wide), shift.unwrap_or(0) / 8) } else { Vec::new() }
            }
            _ => Vec::new(),
        }
    }

    pub(super) fn field(&mut self, place: ObjectOffset, kind: Kind) -> &mut Field {
        let ObjectOffset { object, offset, stride } = place;
        let same = |field: &Field| (field.offset, field.stride, field.kind.size()) == (offset, stride, kind.size());
        let index = self.objects[object].fields.iter().position(same).unwrap_or_else(|| {
            let (name, roles) = (self.name(place).0, Roles::default());
            let fields = &mut self.objects[object].fields;
            fields.push(Field { name, offset, stride, kind, pointee: None, read: false, written: false, roles });
            fields.len() - 1
        });
        let field = &mut self.objects[object].fields[index];
        if matches!(field.kind, Kind::Integer(_)) {
            field.kind = kind;
        }
        field
    }

    fn add(&mut self, object: Object, draft: Draft<'m>) -> ObjectOffset {
        self.objects.push(object);
        self.drafts.push(draft);
        ObjectOffset { object: self.drafts.len() - 1, offset: 0, stride: 0 }
    }

    fn add_call(&mut self, function: Function<'m>) {
        for name in ["the arguments", "the return value"] {
            self.add(Object { name: name.into(), storage: Storage::Call, ..Object::default() }, Draft::default());
        }
        let mut end = 0_u64;
        for (parameter, index) in function.parameters().zip(0..) {
            let name = parameter.name().split('.').next().filter(|name| !name.is_empty()).map(String::from);
            let name = name.unwrap_or_else(|| format!("arg{index}"));
            // The halves of a struct that is passed in two registers lie side by side.
            let continues = self.parameters.last().is_some_and(|(_, last, _)| *last == name);
            let offset = end.next_multiple_of(if continues { 8 } else { 16 });
            end = offset + self.layout.size(parameter.ty());
            self.parameter_offsets.push(offset);
            self.parameters.push((parameter, name.clone(), SourceType::of_parameter(function, &name)));
            for (within, kind) in self.layout.scalars(parameter.ty()) {
                let place = ObjectOffset { object: ARGUMENTS, offset: offset as i64 + within, stride: 0 };
                let field = self.field(place, kind);
                field.read = true;
                field.roles.limit = (parameter.bits() == Some(1)).then_some(2);
                let Some(ObjectOffset { object, .. }) =
                    matches!(kind, Kind::Pointer(_)).then(|| self.pointee(place)).flatten()
                else {
                    continue;
                };
                let attribute = |name| function.attribute(Position::Parameter(index), name);
                let number = |name| attribute(name).map_or(0, |found| found.number());
                let copied = attribute("byval").and_then(|found| found.ty()).map(|ty| self.layout.size(ty));
                self.drafts[object].restrict = attribute("noalias").is_some() || copied.is_some();
                self.objects[object].declared_size = copied.unwrap_or_else(|| number("dereferenceable"));
                self.objects[object].alignment = number("align");
            }
        }
        self.objects[ARGUMENTS].declared_size = end;
        let returned = function.content_type().result();
        self.objects[RESULT].declared_size = self.layout.size(returned);
        for (offset, kind) in self.layout.scalars(returned) {
            self.field(ObjectOffset { object: RESULT, offset, stride: 0 }, kind).written = true;
        }
    }

    /// What the user calls the scalar at a place, and its type.
    fn name(&self, place: ObjectOffset) -> (String, Option<SourceType<'m>>) {
        let object = &self.objects[place.object];
        let (name, source_type, offset) = if place.object == ARGUMENTS {
            let last = self.parameter_offsets.iter().rposition(|&start| start as i64 <= place.offset).unwrap_or(0);
            let first = self.parameters.iter().position(|(_, name, _)| *name == self.parameters[last].1).unwrap_or(0);
            (&self.parameters[first].1, self.parameters[first].2, place.offset - self.parameter_offsets[first] as i64)
        } else {
            (&object.name, self.drafts[place.object].source_type, place.offset)
        };
        // A pointer to a base struct has been cast to one that holds more.
        let is_outside = source_type.is_some_and(|known| known.is_struct() && offset >= known.size() as i64);
        if let Some(member) = self.member_names.get(&(place.object, offset)).filter(|_| is_outside && place.stride == 0)
        {
            return (format!("{name}.{member}"), None);
        }
        let (path, scalar) = source_type.map(|known| known.member(offset)).unzip();
        match path.filter(|path| !path.is_empty()) {
            Some(path) => (format!("{name}{path}"), scalar),
            None if offset != 0 && scalar.is_none_or(SourceType::is_struct) => (format!("{name}.{offset}"), scalar),
            None => (name.clone(), scalar),
        }
    }

    /// The start of the object that the pointer at a place leads to.
    fn pointee(&mut self, place: ObjectOffset) -> Option<ObjectOffset> {
        if let Some(&object) = self.pointees.get(&(place.object, place.offset)) {
            return Some(ObjectOffset { object, offset: 0, stride: 0 });
        }
        let (parent, depth) = (&self.objects[place.object], self.drafts[place.object].depth + 1);
        if matches!(parent.storage, Storage::Private | Storage::Global { initialised: true, .. }) {
            return None;
        }
        let (name, pointer) = self.name(place);
        if depth > MAX_DEPTH {
            let root = name.split('.').next().unwrap_or_default();
            self.obstacle.get_or_insert(format!("`{root}` leads to a linked structure"));
            return None;
        }
        // A struct that is passed in memory has a pointer in the IR and none in the source.
        let source_type = pointer.and_then(SourceType::pointee);
        let by_value = self.parameters.iter().find(|(_, own, _)| depth == 1 && name.split('.').next() == Some(own));
        let (name, source_type) = match by_value {
            Some((parameter, own, whole)) if parameter.name() == *own && *own != name => (own.clone(), *whole),
            _ => (name, source_type),
        };
        let start = self.add(Object { name, ..Object::default() }, Draft { source_type, depth, ..Draft::default() });
        self.pointees.insert((place.object, place.offset), start.object);
        Some(start)
    }

    fn derive(&mut self, pointer: Value<'m>) -> Vec<ObjectOffset> {
        if let Some(global) = pointer.as_global().filter(|global| global.is_variable()) {
            return vec![self.add_global(global)];
        }
        match pointer.opcode() {
            Some(LLVMAlloca) if !self.places.contains_key(&pointer) => {
                let each = self.layout.size(pointer.allocated_type());
                let declared_size = each * pointer.operand(0).integer().unwrap_or(0) as u64;
                let object =
                    Object { name: pointer.name(), storage: Storage::Private, declared_size, ..Object::default() };
                vec![self.add(object, Draft { definition: Some(pointer), ..Draft::default() })]
            }
            Some(LLVMGetElementPtr) => {
                let (constant, variables) = self.layout.displacement(pointer);
                let moved = |place: ObjectOffset| ObjectOffset {
                    offset: place.offset.wrapping_add(constant),
                    stride: variables.iter().fold(place.stride, |stride, (_, scale)| gcd(stride, *scale)),
                    ..place
                };
                let places = self.places_of(pointer.operand(0)).into_iter().map(moved).collect_vec();
                // Clang names a member's address after the member. Inlining and repeats add suffixes.
                let name = pointer.name();
                let member =
                    name.split('.').next().unwrap_or_default().trim_end_matches(|each: char| each.is_ascii_digit());
                for place in places.iter().filter(|_| !["", "arrayidx", "add", "incdec"].contains(&member)) {
                    self.member_names.entry((place.object, place.offset)).or_insert_with(|| member.into());
                }
                places
            }
            Some(LLVMPHI | LLVMSelect | LLVMFreeze) => {
                pointer.operands().filter(|each| each.is_pointer()).flat_map(|each| self.places_of(each)).collect()
            }
            _ => {
                let value = if pointer.opcode() == Some(LLVMIntToPtr) { pointer.operand(0) } else { pointer };
                let mut places = Vec::new();
                for source in self.sources(value) {
                    places.extend(self.pointee(source));
                    places.extend(self.stored.get(&(source.object, source.offset)).into_iter().flatten());
                }
                places
            }
        }
    }

    fn add_global(&mut self, global: Global<'m>) -> ObjectOffset {
        let initialised = global.initializer().is_some_and(|first| !first.is_zero());
        let is_static = self.statics.contains(&global.name());
        let storage = match global.is_read_only() || global.is_thread_local() {
            false => Storage::Global { symbol: global.name(), initialised, is_static },
            true => Storage::Private,
        };
        let described = global.description().and_then(|node| node.child(0)?.child(1)?.string());
        let declared_size = self.layout.size(global.content_type());
        let object =
            Object { name: described.unwrap_or_else(|| global.name()), storage, declared_size, ..Object::default() };
        self.add(
            object,
            Draft { source_type: SourceType::of_global(global), definition: Some(*global), ..Draft::default() },
        )
    }

    fn note(&mut self, instruction: Value<'m>) {
        if let Some((address, value)) = instruction.access() {
            self.promises_independence |=
                ["llvm.access.group", "noalias"].iter().any(|name| instruction.metadata(name).is_some());
            for place in self.places_of(address) {
                self.drafts[place.object].tags.push(instruction.metadata("tbaa"));
                self.objects[place.object].is_descriptor |=
                    type_name(instruction.metadata("tbaa")).as_deref() == Some("descriptor member");
                let alignment = &mut self.objects[place.object].alignment;
                *alignment = (*alignment).max(instruction.alignment().into());
                for (within, kind) in self.layout.scalars(value.ty()) {
                    let field = self.field(ObjectOffset { offset: place.offset + within, ..place }, kind);
                    *if value == instruction { &mut field.read } else { &mut field.written } = true;
                }
            }
        } else if instruction.opcode() == Some(LLVMIntToPtr) {
            for source in self.sources(instruction.operand(0)) {
                self.field(source, self.layout.pointer());
            }
        } else if let Some(callee) = instruction.callee() {
            self.promises_alignment |= callee.name() == "llvm.assume" && instruction.has_operand_bundles();
            for source in self.sources(callee) {
                if !matches!(self.objects[source.object].storage, Storage::Private | Storage::Global { .. }) {
                    self.obstacle = Some(format!("`{}` leads to a function", self.name(source).0));
                }
            }

            for argument in instruction.operands().filter(|argument| argument.is_pointer()) {
                self.places_of(argument).iter().for_each(|place| self.drafts[place.object].escapes = true);
            }
        }
    }

    pub(super) fn finish(&mut self) -> Vec<Object> {
        let (mut objects, mut classes) = (self.objects.clone(), Vec::new());
        for (index, (object, draft)) in objects.iter_mut().zip(&self.drafts).enumerate() {
            for field in object.fields.iter_mut().filter(|field| matches!(field.kind, Kind::Pointer(_))) {
                field.pointee = self.pointees.get(&(index, field.offset)).copied();
            }
            object.fields.iter_mut().for_each(|field| field.read |= draft.escapes);
            simplify(object);
            object.alignment = object.alignment.max(if self.promises_alignment { 64 } else { 1 });
            // A callee may forbid overlap, as `memcpy` does.
            let free =
                object.storage == Storage::Buffer && !draft.restrict && !draft.escapes && !self.promises_independence;
            let kind = object.element().filter(|field| free && field.pointee.is_none()).map(|field| field.kind);
            if let (Some(kind), Ok(tag)) = (kind, draft.tags.iter().all_equal_value()) {
                classes.push((kind, tag));
                let first = classes.iter().position(|class| *class == (kind, tag)).expect("it was just added");
                let is_char = type_name(*tag).as_deref() == Some("omnipotent char");
                object.alias_class = Some(if is_char { 0 } else { first + 1 });
            }
        }
        objects
    }
}

/// The name of the type that an alias tag is for.
fn type_name(tag: Option<Metadata>) -> Option<String> {
    tag?.child(0)?.child(0)?.string()
}

/// Makes one array of the fields that differ only in where they start, and puts the most specific fields last.
fn simplify(object: &mut Object) {
    let fields = &mut object.fields;
    if fields.is_empty() && object.storage != Storage::Call {
        let (name, roles) = (object.name.clone(), Roles::default());
        let kind = Kind::Integer(1);
        fields.push(Field { name, offset: 0, stride: 1, kind, pointee: None, read: false, written: false, roles });
    }
    fields.sort_by_key(|field| (field.stride == 0, field.offset, std::cmp::Reverse(field.kind.size())));
    let is_data = |field: &Field| field.pointee.is_none() && (field.stride != 0 || !field.roles.is_size());
    let is_array = fields.iter().all(is_data) && fields.iter().map(|field| field.kind).all_equal();
    if is_array && fields.first().is_some_and(|first| first.stride != 0) {
        let mut array =
            Field { name: object.name.clone(), offset: 0, stride: fields[0].kind.size(), ..fields[0].clone() };
        for field in &fields[1..] {
            array.roles.merge(&field.roles);
            array.read |= field.read;
            array.written |= field.written;
        }
        *fields = vec![array];
    }
}

/// Returns whether that told anything new.
fn join(places: &mut Vec<ObjectOffset>, new: ObjectOffset) -> bool {
    let before = places.clone();
    match places.iter_mut().find(|known| known.object == new.object) {
        Some(known) => known.stride = gcd(gcd(known.stride, new.stride), known.offset.abs_diff(new.offset)),
        None if before.len() < MAX_PLACES => places.push(new),
        None => {}
    }
    *places != before
}
