//! Timing samples of a steady run must give nearly the cycles of timing all of it.

use crate::{BUFFER, SMALL_CACHES, core, tools};
use itertools::Itertools;
use lanecost_sim::core::Core;
use lanecost_sim::timing::{Profiler, Timer};
use lanecost_sim::{Code, Machine, Observer, Trace};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

/// `@` is a register's number, and `#` an offset. `rcx` walks through the buffer.
const STATEMENTS: [&str; 18] = [
    "add %r8, %r9",
    "imul %r9, %r10",
    "shr $3, %r9",
    "vaddps %ymm@, %ymm@, %ymm@",
    "vfmadd231ps %ymm@, %ymm@, %ymm@",
    "vpaddd %ymm@, %ymm@, %ymm@",
    "vpshufb %ymm@, %ymm@, %ymm@",
    "vpermq $27, %ymm@, %ymm@",
    "vmovups #(%rsi,%rcx), %ymm@",
    "vpaddd #(%rsi,%rcx), %ymm@, %ymm@",
    "vmovups %ymm@, #(%rsi,%rcx)",
    "add #(%rsi,%rcx), %r9",
    "mov %r9d, #(%rsi,%rcx)",
    "incl #(%rsi)",
    "mov $7, %eax; 2: add %rax, %r9; dec %eax; jnz 2b",
    "test $4, %dil; jz 2f; imul %r10, %r10; 2:",
    // A place, and a branch, that follow a random sequence.
    "imul $1664525, %r11d, %r11d; add $1013904223, %r11d; mov %r11, %rax; shr $12, %eax; and %edx, %eax; \
     incb (%rsi,%rax)",
    "imul $1664525, %r11d, %r11d; add $1013904223, %r11d; js 2f; nop; 2:",
];

fn random_loop(seed: u64, random: &mut Pcg64) -> String {
    let statements = (0..random.random_range(1..16)).map(|_| *STATEMENTS.choose(random).unwrap()).join("\n");
    let fill = |character| match character {
        '@' => random.random_range(0..6).to_string(),
        '#' => [0, 0, 4, 32, 64, 1088].choose(random).unwrap().to_string(),
        other => String::from(other),
    };
    let body: String = statements.chars().map(fill).collect();
    let step = [4, 32, 64, 200].choose(random).unwrap();
    format!(
        ".globl f{seed}\nf{seed}: xor %ecx, %ecx\n1:\n{body}\nadd ${step}, %rcx; and %rdx, %rcx; dec %rdi; jnz 1b; ret\n"
    )
}

/// `LANECOST_STEADY_LOOPS` sets the number of loops, and `--nocapture` shows the figures.
#[test]
fn samples_of_random_loops_give_the_cycles_of_the_whole() {
    let count = std::env::var("LANECOST_STEADY_LOOPS").map_or(40, |count| count.parse().unwrap());
    let (mut random, folder) = (Pcg64::seed_from_u64(0), tempfile::tempdir().unwrap());
    let (source, loops) =
        (folder.path().join("random.s"), (0..count).map(|seed| random_loop(seed, &mut random)).join(""));
    std::fs::write(&source, format!(".globl _start\n_start:\n{loops}")).unwrap();
    let image = tools::build(source.to_str().unwrap(), &[], folder.path()).1;
    let named = ["znver3", "znver5", "skylake"].map(|name| Core::named(name).unwrap());
    let cores = [&named[..], &[core(&[SMALL_CACHES]), core(&["window = 0"])]].concat();

    let (mut errors, mut executed, mut skipped) = (Vec::new(), 0, 0);
    for (seed, core) in (0..count).zip(cores.iter().cycle()) {
        let mut machine = Machine::new(&core.target, &image).unwrap();
        machine.map(BUFFER, 1 << 22).unwrap();
        let mut timers = [Timer::new(core), Timer::new(core).exact()];
        let (turns, mask) = (50 << random.random_range(0..10), (1 << random.random_range(10..22)) - 1);
        let mut both = |code: &Code, trace: Trace| {
            executed += trace.steps.len() as u64;
            timers.iter_mut().try_for_each(|timer| timer.observe(code, trace))
        };
        for _ in 0..(20_000 / turns).max(2) {
            machine
                .call(image.symbols[&format!("f{seed}")].address, &[turns, BUFFER, mask], u64::MAX, &mut both)
                .unwrap();
        }
        errors.push(((timers[0].cycles() / timers[1].cycles() - 1.0).abs(), seed));
        skipped += timers[0].skipped_instructions();
        assert_eq!(timers[1].skipped_instructions(), 0);
    }
    let mean = errors.iter().map(|(error, _)| error).sum::<f64>() / count as f64;
    let (worst, seed) = errors.into_iter().max_by(|one, other| one.0.total_cmp(&other.0)).unwrap();
    println!("{skipped} of {executed} instructions skipped; mean error {mean:.4}, and at worst {worst:.4} in f{seed}");
    // No core has a tie margin below 5%.
    assert!(mean < 0.003 && worst < 0.05 && 4 * skipped > executed);
}

#[test]
fn a_profile_counts_every_instruction_and_leaves_the_cycles_alone() {
    const TURNS: u64 = 20_000;
    let core = core(&[]);
    let (mut plain, mut profiled, mut profiler) = (Timer::new(&core), Timer::new(&core), Profiler::default());
    let mut both =
        |code: &Code, trace: Trace| plain.observe(code, trace).and(profiler.observe(&mut profiled, code, trace, 1.0));
    let mut machine = Machine::new(&core.target, &crate::LOOPS).unwrap();
    machine.call(crate::LOOPS.symbols["sums"].address, &[TURNS], u64::MAX, &mut both).unwrap();
    assert!(plain.skipped_instructions() > 0 && plain.cycles() == profiled.cycles());
    let profile = profiler.finish(&profiled, profiled.cycles());
    assert_eq!(profile.instructions.iter().filter(|(_, spent)| spent.executions == TURNS as f64).count(), 14);
}
