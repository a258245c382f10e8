//! Times operations. Each loop is run on the emulator, and one iteration of its trace, less the loop's own counting, is
//! then played to the timer over and over.

use super::catalogue::Operation;
use super::loops::{MARKER, Repetition, timed_loop};
use super::notation::{Element, Value};
use super::tools::{Each, Skip, Tools, in_batches, symbol};
use crate::Error;
use itertools::Itertools;
use llvm::mc::{Flow, Inst};
use sim::core::Core;
use sim::timing::Timer;
use sim::{Access, Code, Isa, Machine, Observer, Step, Trace};
use std::collections::HashSet;

const DATA: u64 = 0x4000_0000;
/// No lane made of these bytes is zero, and each float is an ordinary one.
const CONTENTS: [u8; 4096] = [0x3f; 4096];
const ITERATIONS: u64 = 2;
const BUDGET: u64 = 100_000;
/// About how many instructions fill the pipeline, and how many are then timed.
const STEADY_INSTRUCTIONS: usize = 600;
/// Copies in flight: enough to hide a latency, and for chains to fill every port.
const INDEPENDENT_COPIES: usize = 4;
const CHAINS: usize = 12;
/// An operation of more instructions than this keeps a core busy by itself.
const LONG: usize = 32;

#[derive(Clone, Debug)]
pub struct Timing {
    pub throughput: f64,
    pub latency: Option<f64>,
    pub instructions: usize,
    pub registers: usize,
}

/// One iteration of a loop.
struct Iteration {
    /// In the steady state.
    cycles: f64,
    /// In whole cycles, from the start of an idle core.
    alone: f64,
    instructions: usize,
    /// The vector and predicate registers that are read and never written.
    read_only: usize,
}

/// The first operation must feed itself: it gives the time that an idle core takes to start.
pub fn time(core: &Core, tools: &Tools, operations: &[Operation]) -> Each<Timing> {
    let run = |loops: &[(usize, Repetition)]| {
        in_batches(loops, &|loops| {
            let text = |(number, &(index, repetition)): (usize, &(usize, Repetition))| {
                timed_loop(&core.target, &operations[index].body, repetition, &symbol(number))
            };
            run_loops(core, tools, &loops.iter().enumerate().map(text).join("\n"), loops.len())
        })
    };
    let singles =
        run(&(0..operations.len()).map(|index| (index, Repetition { copies: 1, chained: true })).collect_vec())?;
    let start = singles[0]
        .as_ref()
        .map(|first| first.alone - first.cycles)
        .map_err(|why| Error::Unsupported(why.to_string()))?;
    let timing = |(Operation { body, .. }, single): (&Operation, Result<Iteration, Skip>)| {
        let Iteration { cycles, alone, instructions, read_only } = single?;
        let latency = if body.carried().is_some() { cycles } else { alone - start };
        let held = body.operands.iter().filter(|&operand| Some(operand) != body.carried());
        let registers = read_only.saturating_sub(registers(core, held));
        Ok(Timing { throughput: cycles, latency: body.results.first().map(|_| latency), instructions, registers })
    };
    let mut timings: Vec<Result<Timing, Skip>> = operations.iter().zip(singles).map(timing).collect();

    // Independent copies cost a move each where an instruction overwrites its operand. Only then are chains needed.
    let mut pending = (0..operations.len()).collect_vec();
    for chained in [false, true] {
        let repetition = |&index: &usize| {
            Some((index, repetition(core, &operations[index], timings[index].as_ref().ok()?, chained)?))
        };
        let loops = pending.iter().filter_map(repetition).collect_vec();
        pending.clear();
        for (&(index, Repetition { copies, .. }), iteration) in loops.iter().zip(run(&loops)?) {
            match (&mut timings[index], iteration) {
                (Ok(timing), Ok(iteration)) => {
                    timing.throughput = timing.throughput.min(iteration.cycles / copies as f64);
                    pending.extend((iteration.instructions > copies * timing.instructions).then_some(index));
                    timing.instructions = timing.instructions.min(iteration.instructions.div_ceil(copies));
                }
                (timing, Err(reason)) => *timing = Err(reason),
                (Err(_), _) => {}
            }
        }
    }
    Ok(timings)
}

/// As many copies as fit in the registers, unless that could tell no more than the single one did.
fn repetition(core: &Core, Operation { body, .. }: &Operation, single: &Timing, chained: bool) -> Option<Repetition> {
    let file = (core.target.isa.description().vector_registers)(&core.target);
    let free = file.saturating_sub(single.registers + single.instructions.min(3));
    let each = registers(core, body.operands.iter().chain(body.results.iter().filter(|_| !chained)));
    let wanted = match body.results.first() {
        _ if single.instructions > LONG => 1,
        Some(result) if chained && result.ty.lanes.is_some() => CHAINS,
        _ => INDEPENDENT_COPIES,
    };
    let copies = (free / each.max(1)).clamp(1, wanted);
    let is_new = if body.carried().is_some() { copies > 1 || !chained } else { copies > 1 && !chained };
    is_new.then_some(Repetition { copies, chained })
}

/// The vector and predicate registers that values take.
fn registers<'a>(core: &Core, values: impl Iterator<Item = &'a Value>) -> usize {
    let count = |Value { ty, .. }: &Value| match (ty.lanes, ty.element) {
        (None, Element::Int(_) | Element::Pointer) => 0,
        (_, Element::Int(1)) => 1,
        _ => ty.pieces(core.target.fixed_vector_bits()).len(),
    };
    values.map(count).sum()
}

fn run_loops(core: &Core, tools: &Tools, loops: &str, count: usize) -> Each<Iteration> {
    let image = tools.link(loops)?;
    let mut machine = Machine::new(&core.target, &image)?;
    machine.map(DATA, CONTENTS.len() as u64)?;
    let run = |index| {
        let (mut steps, mut accesses) = (Vec::new(), Vec::new());
        let mut record = |_: &Code, trace: Trace| {
            steps.extend_from_slice(trace.steps);
            accesses.extend_from_slice(trace.accesses);
            Ok(())
        };
        machine.memory_mut().write(DATA, CONTENTS.len()).expect("it was mapped").copy_from_slice(&CONTENTS);
        let ran = machine.call(image.symbols[&symbol(index)].address, &[DATA, ITERATIONS], BUDGET, &mut record);
        if steps.iter().any(|step| matches!(machine.code().inst(step.inst).flow, Flow::Call { .. })) {
            return Err(Skip::LibraryCall);
        }
        ran?;
        let (steps, accesses) = last_iteration(core.target.isa, machine.code(), &steps, &accesses)?;
        Ok(replay(core, machine.code(), &steps, &accesses)?)
    };
    Ok((0..count).map(run).collect())
}

/// What ran between the last two markers, without the loop's counting and its branch.
fn last_iteration(
    isa: Isa,
    code: &Code,
    steps: &[Step],
    accesses: &[Access],
) -> Result<(Vec<Step>, Vec<Access>), Skip> {
    let markers = steps.iter().positions(|step| code.inst(step.inst).size <= 4 && code.text(step.inst) == MARKER);
    let (end, start) = markers.rev().next_tuple().ok_or(Skip::NoIteration)?;
    let made = |steps: &[Step]| steps.iter().map(|step| step.accesses as usize).sum::<usize>();
    let iteration = &steps[start + 1..end];
    let branch = iteration.iter().position(|step| code.inst(step.inst).flow != Flow::Next).unwrap_or(0);
    let is_work = |(place, step): &(usize, &Step)| {
        let inst = code.inst(step.inst);
        *place > branch
            || step.accesses > 0
            || (0..inst.operands.len()).any(|at| !vector_registers(isa, inst, at).is_empty())
    };
    let work = iteration.iter().enumerate().filter(is_work).map(|(_, step)| *step).collect();
    Ok((work, accesses[made(&steps[..start])..][..made(iteration)].to_vec()))
}

fn replay(core: &Core, code: &Code, steps: &[Step], accesses: &[Access]) -> Result<Iteration, sim::Error> {
    let Some(first) = steps.first() else {
        return Ok(Iteration { cycles: 0.0, alone: 0.0, instructions: 0, read_only: 0 });
    };
    let trace = Trace { steps, accesses, next: code.inst(first.inst).address };
    // A multiple of 12 ends on a whole cycle for up to four ports, and for six.
    let rounds = STEADY_INSTRUCTIONS.div_ceil(steps.len()).next_multiple_of(12);
    let mut timer = Timer::new(core);
    (0..12).try_for_each(|_| timer.warming().observe(code, trace))?;
    let mut after = |rounds| (0..rounds).try_for_each(|_| timer.observe(code, trace)).map(|()| timer.cycles());
    let (alone, settled, end) = (after(1)?.ceil(), after(rounds)?, after(rounds)?);

    let (mut read, mut written) = (HashSet::new(), HashSet::new());
    for inst in steps.iter().map(|step| code.inst(step.inst)) {
        for at in 0..inst.operands.len() {
            if at < inst.opcode.definitions { &mut written } else { &mut read }.extend(vector_registers(
                core.target.isa,
                inst,
                at,
            ));
        }
    }
    let (cycles, read_only) = ((end - settled) / rounds as f64, read.difference(&written).count());
    Ok(Iteration { cycles, alone, instructions: steps.len(), read_only })
}

/// The whole vector and mask registers that an operand lies in.
fn vector_registers(isa: Isa, inst: &Inst, operand: usize) -> Vec<(sim::RegisterFile, u32)> {
    let conventions = &isa.description().operands;
    inst.register(operand).into_iter().flat_map(|register| conventions.whole_registers(register)).collect()
}
