//! How many instructions a second are executed and timed, on one thread.

use crate::common::example;
use crate::peers::Peers;
use crate::{CORES, heading, is_wanted, least_of_three, request};
use engine::Request;
use engine::compare::{CompiledRequest, each_loop};
use engine::time::Bench;
use itertools::{Itertools, iproduct};
use llvm::mc::Flow;
use sim::{Code, Observer, Step, Trace, timing::Timer};

const KERNELS: [&str; 4] = ["select_scale", "mul_q15", "dot_reassociated", "clamp_narrow"];
/// For each core, a plan that uses its vector extension.
const PLANS: [&str; 4] = ["vf8-ic2-scalarepilogue", "vfx4-ic1-folded", "vf4-ic1-scalarepilogue", "vf16-ic1-folded"];
const TRIP: u64 = 1000;
/// About how many instructions llvm-mca is given.
const INSTRUCTIONS: usize = 100_000;

pub fn run() {
    heading(&[
        "core",
        "kernel",
        "lanecost timing every instruction, million a second",
        "timing samples",
        "llvm-mca, given the trace",
        "ratios",
        "repeating one call",
        "ratios",
    ]);
    for ((core, plan), kernel) in iproduct!(CORES.into_iter().zip(PLANS).filter(|(core, _)| is_wanted(core)), KERNELS) {
        let ([exact, own], call) =
            simulate(&Request { plans: vec![plan.into()], ..request(&example(kernel), core, "1000") });
        let calls = INSTRUCTIONS.div_ceil(call.len());
        let peers = Peers::new(core);
        let [traced, repeated] =
            [(calls, 1), (1, calls)].map(|(copies, rounds)| mca_rate(&peers, &call, copies, rounds));
        let [exact, own, traced, repeated] = [exact, own, traced, repeated].map(|rate| rate / 1e6);
        println!(
            "| {core} | {kernel} | {exact:.1} | {own:.1} | {traced:.2} | {:.0}, {:.0} | {repeated:.2} | {:.0}, {:.0} |",
            exact / traced,
            own / traced,
            exact / repeated,
            own / repeated
        );
    }
}

/// Gives the rates with an exact timer and with the usual one, and the instructions of one call, less those that llvm-mca cannot time.
fn simulate(request: &Request) -> ([f64; 2], Vec<String>) {
    let compiled = CompiledRequest::new(request).unwrap();
    let outcomes = each_loop(&compiled, |linked| {
        let named = linked.versions.iter().find(|named| named.name == request.plans[0]).expect("it can be made");
        let (workloads, _) = linked.workloads()?;
        let mut bench = Bench::new(linked.harness(), &named.version.clone()?, &workloads[0])?;
        let mut call = Vec::new();
        bench.run(&[TRIP], &mut |code: &Code, trace: Trace| {
            let has_cost = |step: &&Step| code.decoder(step.inst).schedule(code.inst(step.inst)).is_some();
            call.extend(trace.steps.iter().filter(has_cost).filter_map(|step| match code.inst(step.inst).flow {
                Flow::Next => Some(code.text(step.inst)),
                Flow::Jump { target: Some(_), .. } => {
                    Some(format!("{} .Lstart", code.text(step.inst).rsplit_once(' ')?.0))
                }
                _ => None,
            }));
            Ok(())
        })?;
        let rates = [|timer: Timer| timer.exact(), |timer| timer].map(|set_up| {
            let mut instructions = 0;
            let elapsed = least_of_three(|| {
                let mut timer = set_up(Timer::new(&compiled.core));
                instructions = 0;
                let mut observer = |code: &Code, trace: Trace| {
                    instructions += trace.steps.len();
                    timer.observe(code, trace)
                };
                bench.run(&[TRIP; 500], &mut observer).unwrap();
            });
            instructions as f64 / elapsed
        });
        Ok((rates, call))
    });
    outcomes.unwrap().remove(0).1.unwrap()
}

/// For so many copies of a call, repeated so many times. Its start-up does not count against it.
fn mca_rate(peers: &Peers, call: &[String], copies: usize, rounds: usize) -> f64 {
    peers.sandbox.write("empty.s", "nop\n");
    peers.sandbox.write("trace.s", format!(".Lstart:\n{}\n", vec![call.join("\n"); copies].iter().join("\n")));
    let start_up = least_of_three(|| peers.mca("empty.s", &[]));
    let mut timed = 0.0;
    let elapsed = least_of_three(|| timed = peers.mca("trace.s", &[&format!("-iterations={rounds}")]));
    assert!(timed >= 0.99 * (call.len() * copies * rounds) as f64, "llvm-mca skipped instructions");
    timed / (elapsed - start_up)
}
