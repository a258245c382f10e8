//! Short programs with known answers.

use crate::tools;
use lanecost_sim::{Code, Error, Image, Machine, Trace};
use std::sync::LazyLock;

static SNIPPETS: LazyLock<Image> =
    LazyLock::new(|| tools::build("snippets.S", &[], tempfile::tempdir().unwrap().path()).1);

fn machine(cpu: &str) -> Machine {
    Machine::new(&tools::target(cpu, ""), &SNIPPETS).unwrap()
}

fn call(machine: &mut Machine, function: &str, arguments: &[u64]) -> Result<u64, Error> {
    machine.call(SNIPPETS.symbols[function].address, arguments, u64::MAX, &mut ())
}

#[test]
fn calls_note_the_stack_and_their_constants() {
    let mut noted = Vec::new();
    let mut observer = |_: &Code, trace: Trace| {
        noted.extend(trace.accesses.iter().map(|access| (access.address, access.size, access.store)));
        Ok(())
    };
    assert_eq!(machine("skylake").call(SNIPPETS.symbols["calls"].address, &[2], 100, &mut observer).unwrap(), 42);
    let (top, at) = (noted[0].0, |name: &str| SNIPPETS.symbols[name].address);
    let (way_in, way_out) = (
        [(top, 8, true), (at("callee"), 8, false), (top - 8, 8, true), (at("constant"), 16, false)],
        [(top - 8, 8, false), (top, 8, false), (top + 8, 8, false)],
    );
    assert_eq!(noted, [&way_in[..], &way_out].concat());
}

#[test]
fn both_halves_of_the_emulator_see_thread_local_storage() {
    let mut machine = machine("skylake");
    machine.map(0x100_0000, 24).unwrap();
    machine.memory_mut().write(0x100_0000, 24).unwrap().copy_from_slice(bytemuck::bytes_of(&[0_u64, 5, 100]));
    machine.set_thread_pointer(0x100_0000);
    assert_eq!(call(&mut machine, "thread_local", &[]).unwrap(), 205);
}

#[test]
fn a_core_reports_its_own_features() {
    let [sse4_2, avx, avx2, avx512f] = [20, 28, 32 + 5, 32 + 16].map(|bit| 1_u64 << bit);
    let all = sse4_2 | avx | avx2 | avx512f;
    for (cpu, expected, state) in
        [("silvermont", sse4_2, None), ("znver3", all - avx512f, Some(7)), ("znver4", all, Some(0xe7))]
    {
        let mut machine = machine(cpu);
        assert_eq!(call(&mut machine, "features", &[]).unwrap() & all, expected, "{cpu}");
        assert_eq!(call(&mut machine, "saved_state", &[]).ok(), state, "{cpu}");
    }
}

#[test]
fn a_core_refuses_what_it_lacks() {
    let refusal = |cpu, function| call(&mut machine(cpu), function, &[1]).unwrap_err().to_string();
    assert_eq!(refusal("silvermont", "calls"), "`vmovq %rdi, %xmm0` needs avx, which this core lacks");
    assert!(refusal("skylake", "vector_loop").ends_with("needs avx512f, which this core lacks"));
    assert_eq!(refusal("skylake", "system_call"), "lanecost does not know what `syscall (SYSCALL)` does");
}

#[test]
fn tzcnt_is_bsf_without_bmi() {
    assert_eq!(call(&mut machine("skylake"), "trailing_zeros", &[0]).unwrap(), 32);
    assert_eq!(call(&mut machine("silvermont"), "trailing_zeros", &[0]).unwrap(), 77);
    assert_eq!(call(&mut machine("silvermont"), "trailing_zeros", &[8]).unwrap(), 3);
}

#[test]
fn every_divide_error_is_reported() {
    let mut machine = machine("skylake");
    for _ in 0..4 {
        assert_eq!(call(&mut machine, "quotient", &[1, 0]).unwrap_err().to_string(), "`idivq %rsi` divided by zero");
    }
    assert_eq!(
        call(&mut machine, "quotient", &[1 << 63, u64::MAX]).unwrap_err().to_string(),
        "the quotient of `idivq %rsi` overflowed"
    );
    assert_eq!(call(&mut machine, "quotient_by_high_byte", &[23, 0, 0, 0x500]).unwrap(), 0x304);
    assert!(call(&mut machine, "quotient_by_high_byte", &[23, 0, 0, 5]).is_err());
}

#[test]
fn control_words_select_the_rounding() {
    let mut machine = machine("silvermont");
    assert_eq!(call(&mut machine, "rounded", &[0x1f80]).unwrap(), 2);
    assert_eq!(call(&mut machine, "rounded", &[0x5f80]).unwrap(), 3);
    assert_eq!(call(&mut machine, "rounded_x87", &[0xb7f]).unwrap(), 32);
    assert!(call(&mut machine, "rounded", &[0x9fc0]).unwrap_err().to_string().contains("flushes denormals"));
}

#[test]
fn half_precision_agrees_with_single() -> Result<(), Error> {
    let flags = ["-O1", "-march=sapphirerapids", "-ffreestanding", "-ffp-contract=off"];
    let (_, image) = tools::build("half.c", &flags, tempfile::tempdir().unwrap().path());
    let mut machine = Machine::new(&tools::target("sapphirerapids", ""), &image)?;
    for seed in 0..1000 {
        let line = machine.call(image.symbols["_start"].address, &[seed], 10_000, &mut ())?;
        assert_eq!(line, 0, "half.c:{line} fails with seed {seed}");
    }
    Ok(())
}

/// What is left is MMX, which compilers no longer emit, and the SHA extensions.
#[test]
fn cores_lack_only_the_documented_opcodes() {
    for cpu in ["silvermont", "skylake", "znver3", "skylake-avx512", "znver4", "icelake-server", "sapphirerapids"] {
        let mut unsupported = lanecost_sim::coverage(&tools::target(cpu, "")).unwrap().unsupported;
        unsupported.retain(|name| !name.starts_with("MMX_") && !name.starts_with("SHA"));
        assert!(unsupported.is_empty(), "{cpu}: {unsupported:?}");
    }
}

#[test]
#[ignore = "a benchmark"]
fn speed() {
    let cpu_seconds = || {
        std::fs::read_to_string("/proc/thread-self/schedstat")
            .unwrap()
            .split(' ')
            .next()
            .unwrap()
            .parse::<f64>()
            .unwrap()
            / 1e9
    };
    for (function, length) in [("vector_loop", 9.0), ("scalar_loop", 6.0)] {
        let (mut machine, start) = (machine("znver4"), cpu_seconds());
        call(&mut machine, function, &[5_000_000]).unwrap();
        println!(
            "{function}: {:.0} million instructions for each second of CPU",
            5.0 * length / (cpu_seconds() - start)
        );
    }
}

#[test]
fn a_machine_takes_host_addresses_only_for_the_memory_that_it_uses() {
    let mapped = || {
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        let number = |text| u64::from_str_radix(text, 16).unwrap();
        let ranges = maps.lines().filter_map(|line| line.split(' ').next()?.split_once('-'));
        ranges.map(|(start, end)| number(end) - number(start)).sum::<u64>()
    };
    let before = mapped();
    let mut machines: Vec<_> = (0..16).map(|_| machine("znver4")).collect();
    for (machine, byte) in machines.iter_mut().zip(1..) {
        machine.map(0x4000_0000, 2 << 30).unwrap();
        machine.memory_mut().write(0x7fff_fff0, 32).unwrap().fill(byte);
    }
    // Other tests' threads and machines come and go meanwhile.
    assert!(mapped().saturating_sub(before) < 2 << 30);
    assert_eq!(machines[3].memory().read(0x7fff_ffef, 34).unwrap(), [&[0][..], &[4; 32], &[0]].concat());
    machines[3].unmap(0x4000_0000, 2 << 30).unwrap();
    machines[3].map(0x4000_0000, 2 << 30).unwrap();
    assert_eq!(machines[3].memory().read(0x7fff_fff0, 32).unwrap(), [0; 32]);
}
