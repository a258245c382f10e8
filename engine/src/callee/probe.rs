//! The function as its source reads, with counters in its loops and checks for undefined behaviour.
//!
//! It tells whether a call reached a loop, and whether a difference between two plans is the input's fault.

use crate::Error;
use crate::guest::memory_map::PROBE;
use crate::interface::{Interface, Origins};
use llvm::ir::FloatPredicate::*;
use llvm::ir::IntPredicate::*;
use llvm::ir::Opcode::*;
use llvm::ir::{Builder, Function, Value, fast_math};
use sim::Memory;
use vectorizer::source_loops::SourceLoop;

pub const SYMBOL: &str = "lanecost.probe";

const UNDEFINED: u64 = PROBE;
/// One more than the first object that was overrun.
const OVERRUN: u64 = PROBE + 8;
/// For each loop, its entries and its completed iterations.
const COUNTERS: u64 = PROBE + 16;

#[derive(Clone, Debug, Default)]
pub struct Findings {
    pub undefined_behaviour: bool,
    pub overrun: Option<usize>,
    counters: Vec<u64>,
}

impl Findings {
    pub fn clear(memory: &mut Memory, interface: &Interface) -> Result<(), Error> {
        memory.write(PROBE, 16 + 16 * interface.loops.len())?.fill(0);
        Ok(())
    }

    pub fn read(memory: &Memory, interface: &Interface) -> Result<Self, Error> {
        let bytes = memory.read(PROBE, 16 + 16 * interface.loops.len())?;
        let words: Vec<u64> = bytes.chunks(8).map(crate::guest::little_endian).collect();
        let overrun = (words[1] as usize).checked_sub(1).filter(|object| *object < interface.objects.len());
        Ok(Self { undefined_behaviour: words[0] != 0, overrun, counters: words[2..].into() })
    }

    pub fn entries(&self, loops: &[usize]) -> u64 {
        loops.iter().map(|each| self.counters[2 * each]).sum()
    }

    pub fn iterations(&self, loops: &[usize]) -> u64 {
        loops.iter().map(|each| self.counters[2 * each + 1]).sum()
    }
}

/// Returns whether it added a check that an array is not overrun.
pub fn instrument<'m>(function: Function<'m>, loops: &[SourceLoop<'m>], origins: &mut Origins<'m>) -> bool {
    let editor = Editor(Builder::at_end(function.blocks().next().expect("the function is defined")));
    let mut checks_bounds = false;
    for instruction in function.instructions().collect::<Vec<_>>() {
        let variable = instruction.access().filter(|(address, _)| address.is_instruction());
        if let Some((address, (object, start, size))) = variable.and_then(|(at, _)| Some((at, origins.bounds(at)?))) {
            editor.check_bounds(instruction, address, start, size, object);
            checks_bounds = true;
        }
        editor.check(instruction);
        // The back end would store only the low byte of `x ^= 5`, and the rest would seem to be left alone.
        if instruction.is(LLVMStore) {
            instruction.volatile();
        }
    }
    for (index, each) in (0..).zip(loops) {
        for block in each.header.predecessors().collect::<Vec<_>>() {
            editor.count(block.terminator(), COUNTERS + 16 * index + if each.has_block(block) { 8 } else { 0 });
        }
    }
    checks_bounds
}

struct Editor<'m>(Builder<'m>);

impl<'m> Editor<'m> {
    fn before(&self, instruction: Value<'m>) -> &Builder<'m> {
        self.0.move_before(instruction);
        &self.0
    }

    fn word(&self, value: u64) -> Value<'m> {
        self.0.context().int(64).integer(value as i64)
    }

    fn update(&self, address: u64, change: impl FnOnce(Value<'m>) -> Value<'m>) {
        let address = self.word(address);
        self.0.store(change(self.0.load(address.ty(), address.to_address())), address.to_address()).volatile();
    }

    fn count(&self, at: Value<'m>, counter: u64) {
        let ir = self.before(at);
        self.update(counter, |old| ir.add(old, self.word(1)));
    }

    fn record_if(&self, condition: Value<'m>, address: u64, value: u64) {
        self.update(address, |old| self.0.select(condition, self.word(value), old));
    }

    fn check_bounds(&self, access: Value<'m>, address: Value<'m>, start: Value<'m>, size: u64, object: usize) {
        let (ir, size) = (self.before(access), self.word(size));
        // A local array may be declared on another path.
        if start.block().is_some_and(|block| block.predecessors().next().is_some()) {
            return;
        }
        let [address, start] = [address, start].map(|pointer| ir.cast(LLVMPtrToInt, pointer, size.ty()));
        self.record_if(ir.compare(LLVMIntUGE, ir.sub(address, start), size), OVERRUN, object as u64 + 1);
    }

    fn check(&self, instruction: Value<'m>) {
        if let Some(undefined) = self.undefined(instruction) {
            self.record_if(undefined, UNDEFINED, 1);
        }
    }

    /// Builds the condition under which the instruction's result is undefined.
    fn undefined(&self, instruction: Value<'m>) -> Option<Value<'m>> {
        let opcode = instruction.opcode().filter(|opcode| !matches!(opcode, LLVMPHI | LLVMLandingPad))?;
        let (ir, callee) = (self.before(instruction), instruction.callee_name());
        let operand = |index| instruction.operand(index);
        let is = |index, number: i64| ir.compare(LLVMIntEQ, operand(index), instruction.ty().integer(number));
        let outside = |value, low: f64, high: f64| {
            let value = ir.resize_float(value, ir.context().double());
            let below = ir.compare_floats(LLVMRealULE, value, value.ty().real(low));
            ir.or(below, ir.compare_floats(LLVMRealUGE, value, value.ty().real(high)))
        };
        let promises_finite =
            instruction.ty().is_float() && instruction.allows(fast_math::NO_INFINITIES | fast_math::NO_NANS);
        Some(match (opcode, instruction.bits()) {
            (LLVMUnreachable, _) => ir.context().int(1).integer(1),
            (LLVMCall, _) if callee == "llvm.assume" => ir.not(operand(0)),
            (LLVMCall, Some(bits @ ..=64)) if callee.starts_with("llvm.abs") => is(0, 1 << (bits - 1)),
            (LLVMCall, Some(_)) if callee.starts_with("llvm.ctlz") || callee.starts_with("llvm.cttz") => {
                ir.and(operand(1), is(0, 0))
            }
            (LLVMAdd | LLVMSub | LLVMMul, Some(bits @ ..=64)) if instruction.has_no_signed_wrap() => {
                let widen = |value| ir.resize(value, 2 * bits, true);
                let exact = ir.binary(opcode, widen(operand(0)), widen(operand(1)));
                instruction.set_no_signed_wrap(false);
                ir.compare(LLVMIntNE, exact, widen(ir.resize(exact, bits, true)))
            }
            (LLVMShl | LLVMLShr | LLVMAShr, Some(bits)) => {
                ir.compare(LLVMIntUGE, operand(1), instruction.ty().integer(bits.into()))
            }
            (LLVMUDiv | LLVMURem, Some(_)) => is(1, 0),
            (LLVMSDiv | LLVMSRem, Some(bits @ ..=64)) => ir.or(is(1, 0), ir.and(is(0, 1 << (bits - 1)), is(1, -1))),
            (LLVMFPToSI, Some(bits)) => {
                let limit = 2_f64.powi(bits as i32 - 1);
                outside(operand(0), -limit - 1.0, limit)
            }
            (LLVMFPToUI, Some(bits)) => outside(operand(0), -1.0, 2_f64.powi(bits as i32)),
            (LLVMFAdd | LLVMFSub | LLVMFMul | LLVMFDiv | LLVMCall, _) if promises_finite => {
                // Under its own flags, the optimiser would take the test for false.
                instruction.set_fast_math_flags(0);
                self.before(instruction.next()?);
                outside(instruction, f64::NEG_INFINITY, f64::INFINITY)
            }
            _ => return None,
        })
    }
}
