//! Copies a loop's instructions into the function `kernel` of a module of its own.

use super::callees;
use crate::Refusal;
use crate::analysis::{LoopAnalysis, is_annotation};
use crate::refusal::require;
use crate::tables::{as_table, is_literal};
use itertools::Itertools;
use llvm::analysis::LoopFacts;
use llvm::ir::Opcode::*;
use llvm::ir::{Attribute, Block, Builder, Function, Module, Position, Type, Value};
use rustc_hash::FxHashMap;

/// The function attributes that bear on a loop's code.
const TARGET_FACTS: [&str; 11] = [
    "target-cpu",
    "tune-cpu",
    "target-features",
    "prefer-vector-width",
    "min-legal-vector-width",
    "denormal-fp-math",
    "denormal-fp-math-f32",
    "no-infs-fp-math",
    "no-nans-fp-math",
    "no-signed-zeros-fp-math",
    "no-trapping-math",
];

pub fn can_be_parameter(value: Value) -> bool {
    value.ty().is_float() || value.is_pointer() || matches!(value.bits(), Some(1 | 8 | 16 | 32 | 64))
}

/// The operands that a copy of an instruction has to compute or be given.
pub fn needs(instruction: Value) -> impl Iterator<Item = Value> {
    instruction.inputs().filter(|&operand| !is_literal(operand) && !operand.is_block())
}

/// Refuses a loop that cannot run apart from its module, or that has vectors already.
pub fn check(analysis: &LoopAnalysis) -> Result<(), Refusal> {
    require(analysis.accesses.iter().all(|access| access.instruction.is_plain_access()), Refusal::UnusualAccess)?;
    callees::reached(analysis.region.instructions())?;
    analysis.region.instructions().filter(|&each| !is_annotation(each)).try_for_each(|instruction| {
        let is_vector = |value: Value| value.ty().is_vector();
        Err(match instruction.opcode().expect("it is an instruction") {
            LLVMInvoke | LLVMCallBr | LLVMIndirectBr => Refusal::UnusualBranch,
            LLVMAlloca | LLVMFence | LLVMAtomicRMW | LLVMAtomicCmpXchg | LLVMVAArg => Refusal::AtomicOrStack,
            _ if is_vector(instruction) || instruction.operands().any(is_vector) => Refusal::AlreadyVector,
            _ => return Ok(()),
        })
    })
}

/// Each of a kernel's parameters by its name, with the loop's value that it stands for. For a buffer, that is the address
/// of the lowest access.
pub type Parameters<'m> = Vec<(String, Value<'m>)>;

fn input_name(number: usize) -> String {
    format!("input{number}")
}

pub fn named_inputs<'m>(inputs: &[Value<'m>]) -> Parameters<'m> {
    inputs.iter().enumerate().map(|(number, &input)| (input_name(number), input)).collect()
}

pub struct Copier<'m> {
    module: &'m Module<'m>,
    pub function: Function<'m>,
    /// How many parameters have been named.
    named: u32,
    /// The kernel's value for each of the loop's.
    pub copies: FxHashMap<Value<'m>, Value<'m>>,
    pub blocks: FxHashMap<Block<'m>, Block<'m>>,
}

impl<'m> Copier<'m> {
    pub fn new(from: Function<'m>, module: &'m Module<'m>, signature: Type<'m>) -> Self {
        let function = module.declare("kernel", signature);
        for key in TARGET_FACTS {
            from.string_attribute(key).inspect(|value| function.set_string_attribute(key, value));
        }
        let others =
            [from.attribute(Position::Function, "vscale_range"), Some(module.context().attribute("nounwind", 0))];
        others.into_iter().flatten().for_each(|attribute| function.add_attribute(Position::Function, attribute));
        Self { module, function, named: 0, copies: FxHashMap::default(), blocks: FxHashMap::default() }
    }

    /// With the functions that the loop calls.
    pub fn for_loop(analysis: &LoopAnalysis<'m>, module: &'m Module<'m>, signature: Type<'m>) -> Self {
        let mut copier = Self::new(analysis.region.header().function(), module, signature);
        copier.copy_callees(&callees::reached(analysis.region.instructions()).expect("the loop has been checked"));
        copier
    }

    /// They stay calls, as they have in the loop's function.
    fn copy_callees(&mut self, callees: &[Function<'m>]) {
        for (number, &callee) in callees.iter().enumerate() {
            let copy = self.module.declare(&format!("callee{number}"), callee.content_type());
            copy.set_call_convention(callee.call_convention());
            let parameters = (0..callee.parameters().len() as u32).map(Position::Parameter);
            for position in parameters.chain([Position::Result, Position::Function]) {
                callee.attributes(position).into_iter().for_each(|attribute| copy.add_attribute(position, attribute));
            }
            copy.remove_attribute("alwaysinline");
            copy.add_attribute(Position::Function, self.module.context().attribute("noinline", 0));
            self.copies
                .extend(callee.parameters().zip(copy.parameters()).chain([(callee.as_value(), copy.as_value())]));
            self.blocks.extend(callee.blocks().map(|block| (block, copy.append_block(""))));
        }
        let body =
            callees.iter().flat_map(|callee| callee.instructions()).filter(|&each| !is_annotation(each)).collect_vec();
        body.iter().for_each(|&instruction| self.copy(&Builder::at_end(self.block_of(instruction)), instruction));
        let inputs = body.iter().flat_map(|instruction| instruction.inputs()).unique();
        let tables = inputs.filter(|&input| as_table(input).is_some()).collect_vec();
        self.copy_tables(&tables);
        body.iter().for_each(|&instruction| self.connect(instruction, self.block_of(instruction)));
        // The loop itself is given its tables as parameters.
        tables.iter().for_each(|table| _ = self.copies.remove(table));
    }

    pub fn copy_tables(&mut self, tables: &[Value<'m>]) {
        for (number, (table, contents)) in tables.iter().copied().filter_map(as_table).enumerate() {
            let copy = self.function.private_constant(&format!("table{number}"), || contents);
            self.copies.insert(table.as_value(), copy.as_value());
        }
    }

    /// Names the next parameter, so that an argument can be given for it.
    pub fn parameter(&mut self, name: &str, attribute: Option<Attribute<'m>>) -> Value<'m> {
        let parameter = self.function.parameters().nth(self.named as usize).expect("the signature has it");
        parameter.context().keeping_names(|| parameter.set_name(name));
        attribute.inspect(|&attribute| self.function.add_attribute(Position::Parameter(self.named), attribute));
        self.named += 1;
        parameter
    }

    /// Makes the next parameter stand for a value from before the loop. Gives the least and the greatest that it can
    /// be, if it is an integer that cannot be just any.
    pub fn input(&mut self, facts: &LoopFacts<'m>, number: usize, input: Value<'m>) -> Option<(i64, i64)> {
        let range = input.bits().filter(|&bits| bits > 1).and_then(|bits| {
            let ((least, most), mask) = (facts.range(facts.expression(input)?), u64::MAX >> (64 - bits));
            let (start, end) = (least as u64 & mask, (most as u64).wrapping_add(1) & mask);
            (start != end).then(|| (input.context().range_attribute(bits, start, end), (least, most)))
        });
        let (attribute, bounds) = range.unzip();
        self.any_input(number, input, attribute);
        bounds
    }

    /// The same, with only an attribute to say what is known of the value.
    pub fn any_input(&mut self, number: usize, input: Value<'m>, attribute: Option<Attribute<'m>>) {
        let parameter = self.parameter(&input_name(number), attribute);
        self.copies.insert(input, parameter);
    }

    /// Makes the next parameter the place for a value that is used after the loop.
    pub fn output(&mut self, number: usize) -> Value<'m> {
        self.parameter(&format!("output{number}"), Some(self.function.context().attribute("noalias", 0)))
    }

    /// The copy of an instruction's block.
    pub fn block_of(&self, instruction: Value<'m>) -> Block<'m> {
        self.blocks[&instruction.block().expect("it is in the loop")]
    }

    /// Adds a copy of an instruction that still uses the original's operands.
    pub fn copy(&mut self, ir: &Builder<'m>, instruction: Value<'m>) {
        let copy = if instruction.is(LLVMPHI) { ir.phi(instruction.ty()) } else { ir.copy(instruction, |same| same) };
        copy.set_fast_math_flags(instruction.fast_math_flags().unwrap_or(0));
        copy.keep_only_metadata(&["range", "fpmath", "nontemporal"]);
        self.copies.insert(instruction, copy);
    }

    /// The kernel's own value or block for one of the loop's. A literal is its own.
    pub fn own(&self, value: Value<'m>) -> Value<'m> {
        let block = || self.blocks.iter().find(|(old, _)| old.as_value() == value).map(|(_, new)| new.as_value());
        self.copies.get(&value).copied().or_else(block).unwrap_or(value)
    }

    /// Makes an instruction's copy use the kernel's own values. `entry` stands for the preheader.
    pub fn connect(&self, instruction: Value<'m>, entry: Block<'m>) {
        let copy = self.copies[&instruction];
        if instruction.is(LLVMPHI) {
            let own = |(value, from)| (self.own(value), *self.blocks.get(&from).unwrap_or(&entry));
            let incoming = instruction.incoming().map(own).sorted_by_key(|&(_, from)| from != entry);
            return incoming.for_each(|(value, from)| copy.add_incoming(value, from));
        }
        instruction.operands().zip(0..).for_each(|(value, index)| copy.set_operand(index, self.own(value)));
        if let Some(callee) = instruction.callee().and_then(Value::as_function).filter(|callee| !callee.is_defined()) {
            let declared = self.module.declare(&callee.name(), callee.content_type());
            copy.set_operand(copy.operand_count() - 1, declared.as_value());
        }
    }

    /// Records as alias scopes which groups of accesses the loop's function knows to be apart, however it knows.
    pub fn state_overlaps(&self, groups: &[Vec<Value<'m>>], may_alias: impl Fn(Value<'m>, Value<'m>) -> bool) {
        let context = self.function.context();
        let domain = context.distinct_node(&[]);
        let scopes = groups.iter().map(|_| context.distinct_node(&[domain])).collect_vec();
        for (number, group) in groups.iter().enumerate() {
            let earlier = groups[..number].iter().zip(&scopes);
            let apart =
                earlier.filter(|(other, _)| are_apart(group, other, &may_alias)).map(|(_, &scope)| scope).collect_vec();
            for copy in group.iter().filter_map(|access| self.copies.get(access)) {
                copy.set_metadata("alias.scope", context.node(&[scopes[number]]));
                if !apart.is_empty() {
                    copy.set_metadata("noalias", context.node(&apart));
                }
            }
        }
    }
}

/// Whether one of two groups writes, and is known to write nothing that the other touches.
fn are_apart<'m>(first: &[Value<'m>], second: &[Value<'m>], may_alias: impl Fn(Value<'m>, Value<'m>) -> bool) -> bool {
    let pairs = first.iter().cartesian_product(second);
    let mut conflicts = pairs.filter(|(one, other)| one.is(LLVMStore) || other.is(LLVMStore)).peekable();
    conflicts.peek().is_some() && conflicts.all(|(&one, &other)| !may_alias(one, other))
}
