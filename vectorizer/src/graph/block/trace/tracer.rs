//! Runs a block's instructions, and finds the terms of the values from before it.

use super::traced::{bits_of, is_followed};
use super::{Memory, Traced, fills_or_copies};
use crate::Refusal;
use crate::analysis::{SCOPE_DECLARATION, is_annotation};
use crate::graph::block::terms::{Term, Terms};
use crate::graph::nodes::Range;
use crate::refusal::{MOST_TRACED, require};
use llvm::ir::Opcode::*;
use llvm::ir::{Block, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// How far the arithmetic before a block is followed, so that `p` and `p + pitch` stay related.
const MOST_DEPTH: u32 = 10;

pub struct Tracer<'m> {
    pub terms: Terms,
    /// What `Kind::Input` stands for.
    pub inputs: Vec<Value<'m>>,
    pub values: FxHashMap<Value<'m>, Traced>,
    pub memory: Memory<'m>,
    /// Whether a sum with several uses stays whole.
    pub(super) keeps_shared: bool,
    /// The blocks that have run, and those of them that have run again.
    pub visited: FxHashSet<Block<'m>>,
    pub repeated: FxHashSet<Block<'m>>,
    /// Whether the code runs only under a condition on data.
    pub(super) is_conditional: bool,
    count: usize,
}

impl<'m> Tracer<'m> {
    pub fn new(keeps_shared: bool) -> Self {
        let (terms, inputs, values, memory, visited, repeated) = Default::default();
        Self { terms, inputs, values, memory, keeps_shared, visited, repeated, is_conditional: false, count: 0 }
    }

    /// Forgets what has run, and keeps the terms.
    pub fn restart(&mut self) -> Memory<'m> {
        self.count = 0;
        std::mem::take(&mut self.memory)
    }

    /// A number that is known only when the code runs. `value` may be just a name for it.
    pub fn input(&mut self, value: Value<'m>, range: Range, varies: bool) -> Term {
        self.inputs.push(value);
        self.terms.input(self.inputs.len() - 1, range, varies)
    }

    /// An integer or a pointer of which nothing is known.
    pub fn unknown(&mut self, value: Value<'m>, varies: bool) -> Result<Traced, Refusal> {
        if value.ty().address_space() == Some(0) && !varies {
            self.inputs.push(value);
            return Ok(Traced::Pointer { base: self.inputs.len() - 1, distance: self.terms.constant(0) });
        }
        let bits = bits_of(value)?;
        Ok(Traced::of(self.input(value, Range::of(bits, bits > 1), varies)))
    }

    pub fn get(&mut self, value: Value<'m>) -> Result<Traced, Refusal> {
        self.get_within(value, MOST_DEPTH)
    }

    /// Each with its size.
    pub fn results(&mut self, values: &[Value<'m>]) -> Result<Vec<(Traced, u32)>, Refusal> {
        values.iter().map(|&value| Ok((self.get(value)?, value.bits().unwrap_or(64)))).collect()
    }

    fn get_within(&mut self, value: Value<'m>, depth: u32) -> Result<Traced, Refusal> {
        if let Some(&known) = self.values.get(&value) {
            return Ok(known);
        }
        let is_followed = depth > 0 && value.is_instruction() && is_followed(value);
        let traced = if let Some(number) = value.integer() {
            Traced::of(self.terms.constant(if value.bits() == Some(1) { number & 1 } else { number }))
        } else if is_followed
            && value.inputs().all(|operand| self.get_within(operand, depth - 1).is_ok())
            && let Ok(traced) = self.compute(value)
        {
            traced
        } else {
            self.unknown(value, false)?
        };
        self.values.insert(value, traced);
        Ok(traced)
    }

    /// Runs a block, less its phis and its terminator.
    pub fn run(&mut self, block: Block<'m>) -> Result<(), Refusal> {
        self.visit(block);
        body(block).try_for_each(|instruction| self.execute(instruction))
    }

    pub fn visit(&mut self, block: Block<'m>) {
        self.repeated.extend((!self.visited.insert(block)).then_some(block));
    }

    pub(super) fn count_instruction(&mut self) -> Result<(), Refusal> {
        self.count += 1;
        require(self.count <= MOST_TRACED, Refusal::BlockTooLarge)
    }

    /// Runs one instruction of the block that was last visited.
    pub fn execute(&mut self, instruction: Value<'m>) -> Result<(), Refusal> {
        self.count_instruction()?;
        let traced = match instruction.opcode() {
            Some(LLVMStore) => return self.store(instruction),
            Some(LLVMCall) if fills_or_copies(instruction) => return self.fill_or_copy(instruction),
            Some(LLVMCall) if is_annotation(instruction) => {
                let is_again = instruction.block().is_some_and(|block| self.repeated.contains(&block));
                self.memory.reopens_scopes |= is_again && instruction.calls(SCOPE_DECLARATION);
                return Ok(());
            }
            Some(LLVMLoad) => self.load(instruction)?,
            _ => self.compute(instruction)?,
        };
        self.values.insert(instruction, traced);
        Ok(())
    }
}

/// What a block does. The slots of a function's stack come first in its entry, and stay there.
pub fn body<'m>(block: Block<'m>) -> impl Iterator<Item = Value<'m>> {
    let rest = block.instructions().skip_while(|each| each.is(LLVMPHI) || each.is(LLVMAlloca));
    rest.filter(|each| !each.is_terminator())
}
