//! Follows loop bounds, addresses, divisors and shift counts back to the fields that they come from.

use super::objects::{Roles, Storage};
use super::origins::{ObjectOffset, Origins};
use super::types::Kind;
use llvm::ir::IntPredicate::*;
use llvm::ir::Opcode::*;
use llvm::ir::{Function, Value};
use rustc_hash::FxHashSet;
use vectorizer::source_loops::SourceLoop;

/// A table of this many elements can be made for any index.
const TABLE: u64 = 1 << 16;

/// Wide indices stay below this.
const WIDE_INDEX: u64 = 256;

/// How a value takes part in the expression that it was reached from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Path {
    /// The expression falls as the value grows.
    falling: bool,
    step: bool,
    factor: bool,
    signed: bool,
    /// Its result is confined to a small range, whatever the value.
    masked: bool,
}

struct Source<'m> {
    value: Value<'m>,
    place: ObjectOffset,
    path: Path,
}

struct Slicer<'a, 'm> {
    loops: &'a [SourceLoop<'m>],
    origins: &'a mut Origins<'m>,
}

pub fn assign<'m>(function: Function<'m>, loops: &[SourceLoop<'m>], origins: &mut Origins<'m>) {
    let mut slicer = Slicer { loops, origins };
    for (index, each) in loops.iter().enumerate() {
        for block in function.blocks().filter(|block| each.has_block(*block)) {
            let Some(exit) = block.successors().position(|next| !each.has_block(next)) else { continue };
            let branch = block.terminator();
            if branch.is(LLVMBr) || branch.is(LLVMSwitch) {
                slicer.condition(index, branch.operand(0), exit == 1, &mut FxHashSet::default());
            }
        }
    }
    function.instructions().for_each(|instruction| slicer.instruction(instruction));
}

impl<'m> Slicer<'_, 'm> {
    /// The loop goes on while the condition equals `holds`.
    fn condition(&mut self, index: usize, condition: Value<'m>, holds: bool, seen: &mut FxHashSet<Value<'m>>) {
        if !seen.insert(condition) || condition.is_constant() {
            return;
        }
        if condition.bits() == Some(1)
            && matches!(condition.opcode(), Some(LLVMAnd | LLVMOr | LLVMXor | LLVMSelect | LLVMPHI))
        {
            let holds = holds != (condition.opcode() == Some(LLVMXor));
            return condition.operands().for_each(|part| self.condition(index, part, holds, seen));
        }
        let sources = match condition.predicate() {
            Some(predicate) => {
                let (left, right) = (condition.operand(0), condition.operand(1));
                let left_is_less = match predicate {
                    LLVMIntULT | LLVMIntULE | LLVMIntSLT | LLVMIntSLE => holds,
                    LLVMIntUGT | LLVMIntUGE | LLVMIntSGT | LLVMIntSGE => !holds,
                    _ if right.is_constant() => right.integer().is_some_and(|bound| bound > 1),
                    _ => self.loops[index].has(left) != self.counts_down(left, right),
                };
                let mut sources = self.slice(left, Path { falling: left_is_less, ..Path::default() });
                sources.extend(self.slice(right, Path { falling: !left_is_less, ..Path::default() }));
                sources
            }
            None => self.slice(condition, Path::default()),
        };
        let is_data = |source: &Source<'m>| source.place.stride != 0 && self.loops[index].changes(source.value);
        let ends_early = sources.iter().any(is_data) || condition.is(LLVMFCmp);
        let goes_on_unless_zero = condition.predicate() == Some(if holds { LLVMIntNE } else { LLVMIntEQ })
            && condition.operand(1).integer() == Some(0)
            && sources.iter().all(|source| source.value == sources[0].value);
        for source in &sources {
            let is_data = source.place.stride != 0;
            let roles = self.roles(source);
            if ends_early {
                roles.exits.push(index);
                roles.text |= is_data && goes_on_unless_zero && !source.path.masked;
            } else {
                if source.path.falling { &mut roles.shortens } else { &mut roles.lengthens }.push(index);
                roles.step |= source.path.step;
                roles.factor |= source.path.factor;
                roles.signed |= source.path.signed;
            }
        }
    }

    /// Whether either value is a counter that falls, before or after its step.
    fn counts_down(&self, left: Value<'m>, right: Value<'m>) -> bool {
        let falls = |next: Value<'m>| match next.opcode() {
            Some(LLVMAdd | LLVMGetElementPtr) => {
                next.operands().last().and_then(Value::integer).is_some_and(|by| by < 0)
            }
            Some(LLVMSub) => true,
            _ => false,
        };
        let steps_down = |phi: Value<'m>| phi.operands().any(|next| falls(next) && next.operand(0) == phi);
        let counter = |value: Value<'m>| if falls(value) { value.operand(0) } else { value };
        [left, right].map(counter).iter().any(|value| value.opcode() == Some(LLVMPHI) && steps_down(*value))
    }

    fn instruction(&mut self, instruction: Value<'m>) {
        match instruction.opcode() {
            Some(LLVMGetElementPtr) => self.address(instruction),
            Some(LLVMSDiv | LLVMUDiv | LLVMSRem | LLVMURem) => {
                self.mark(instruction.operand(1), |roles| roles.divisor = true)
            }
            Some(LLVMShl | LLVMLShr | LLVMAShr) => self.mark(instruction.operand(1), |roles| roles.limit_to(8)),
            Some(LLVMLoad) => {
                let range = instruction.metadata("range");
                if let Some(end @ 1..) = range.and_then(|range| range.child(1)?.integer()) {
                    self.mark(instruction, |roles| roles.limit_to(end as u64));
                }
            }
            Some(LLVMICmp | LLVMSwitch) => {
                let constants: Vec<_> = instruction.operands().skip(1).filter_map(Value::integer).collect();
                self.mark(instruction.operand(0), |roles| roles.compared.extend(&constants));
                instruction.operands().for_each(|side| self.mark(side, |roles| roles.is_tested = true));
            }
            Some(LLVMFCmp) => instruction.operands().for_each(|side| self.mark(side, |roles| roles.is_tested = true)),
            _ => self.library_call(instruction),
        }
    }

    fn address(&mut self, gep: Value<'m>) {
        let tables = self.origins.places_of(gep.operand(0));
        for (index, scale) in self.origins.layout.displacement(gep).1 {
            let objects = tables.iter().map(|table| &self.origins.objects[table.object]);
            let fixed = objects.filter(|object| object.storage != Storage::Buffer && object.declared_size > 0);
            let room = fixed.map(|object| object.declared_size / scale).min();
            let steps = gep.users().any(|user| user.opcode() == Some(LLVMPHI));
            for source in self.slice(index, Path { step: steps, ..Path::default() }) {
                let Source { value, place, path } = source;
                if place.stride != 0 {
                    tables.iter().for_each(|table| self.origins.objects[table.object].is_table = true);
                }
                if !path.masked && !value.is_pointer() {
                    let whole =
                        value.bits().filter(|bits| *bits <= 16).map(|bits| 1 << (bits - u32::from(path.signed)));
                    let roles = self.roles(&source);
                    roles.index = true;
                    roles.strides |= path.step || path.factor;
                    roles.limit_to(whole.unwrap_or(WIDE_INDEX).min(room.unwrap_or(TABLE)));
                }
            }
        }
    }

    fn library_call(&mut self, call: Value<'m>) {
        let Some(name) = call.callee().map(Value::name) else { return };
        if name.starts_with("str") {
            for argument in call.operands().filter(|argument| argument.is_pointer()) {
                for place in self.origins.places_of(argument) {
                    let field = self.origins.field(ObjectOffset { stride: 1, ..place }, Kind::Integer(1));
                    (field.read, field.roles.text) = (true, true);
                }
            }
        }
        if ["llvm.mem", "mem", "strn", "malloc", "calloc", "_Zn"].iter().any(|prefix| name.starts_with(prefix))
            && let Some(length) = call.operands().filter(|argument| argument.bits() > Some(8)).last()
        {
            self.mark(length, |roles| {
                roles.index = true;
                roles.limit_to(WIDE_INDEX);
            });
        }
    }

    fn mark(&mut self, value: Value<'m>, mark: impl Fn(&mut Roles)) {
        for source in self.slice(value, Path::default()).iter().filter(|source| !source.path.masked) {
            mark(self.roles(source));
        }
    }

    fn roles(&mut self, source: &Source<'m>) -> &mut Roles {
        let kind = self.origins.layout.scalars(source.value.ty()).first().map_or(Kind::Integer(1), |first| first.1);
        let field = self.origins.field(source.place, kind);
        field.read = true;
        &mut field.roles
    }

    /// The arguments and loads that the value is computed from.
    fn slice(&mut self, value: Value<'m>, path: Path) -> Vec<Source<'m>> {
        let (mut sources, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), vec![(value, path)]);
        while let Some((value, path)) = pending.pop() {
            if value.is_constant() || !seen.insert((value, path)) {
                continue;
            }
            // Coming round a loop to the same counter again would make a step of its start.
            if value.opcode() == Some(LLVMPHI) {
                seen.insert((value, Path { step: true, ..path }));
            }
            let places = self.origins.sources(value);
            if places.is_empty() {
                pending.extend(self.inputs(value, path));
            }
            sources.extend(places.into_iter().map(|place| Source { value, place, path }));
        }
        sources
    }

    fn inputs(&self, value: Value<'m>, path: Path) -> Vec<(Value<'m>, Path)> {
        let Some(opcode) = value.opcode() else { return Vec::new() };
        let each = |path| value.operands().map(move |operand| (operand, path));
        let opposite = Path { falling: !path.falling, ..path };
        let constant = || value.operand(1).integer().map(|constant| constant as u64);
        let masked_if = |small: bool| Path { masked: path.masked || small, ..path };
        match opcode {
            LLVMLoad | LLVMAlloca => Vec::new(),
            LLVMSelect => each(path).skip(1).collect(),
            LLVMSub => vec![(value.operand(0), path), (value.operand(1), opposite)],
            LLVMMul if !value.operands().any(|operand| operand.is_constant()) => {
                each(Path { factor: true, ..path }).collect()
            }
            LLVMSDiv | LLVMUDiv | LLVMAShr | LLVMLShr => {
                let left = constant().zip(value.bits()).map(|(shift, bits)| u64::from(bits).saturating_sub(shift));
                let small = opcode == LLVMLShr && left.is_some_and(|left| left <= 16);
                vec![(value.operand(0), masked_if(small)), (value.operand(1), Path { step: true, ..opposite })]
            }
            LLVMAnd | LLVMURem => each(masked_if(constant().is_some_and(|mask| mask <= TABLE))).collect(),
            LLVMICmp | LLVMFCmp => each(masked_if(true)).collect(),
            LLVMSExt | LLVMZExt => each(Path { signed: opcode == LLVMSExt, ..path }).collect(),
            LLVMPHI => {
                let own = self.loops.iter().find(|each| Some(each.header) == value.block());
                let is_latch = |block| own.is_some_and(|own| own.has_block(block));
                value
                    .incoming()
                    .map(|(next, from)| (next, Path { step: path.step || is_latch(from), ..path }))
                    .collect()
            }
            _ => each(path).filter(|(operand, _)| !operand.is_block()).collect(),
        }
    }
}
