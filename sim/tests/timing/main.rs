//! Tiny loops that each pin one mechanism of the pipeline, and the parameter that governs it.

mod steady;
#[path = "../x86/tools.rs"]
mod tools;

use lanecost_sim::core::{Core, CoreSet, Validation};
use lanecost_sim::timing::{Timer, reciprocal_throughputs};
use lanecost_sim::{Error, Image, Machine};
use std::ops::Range;
use std::sync::LazyLock;

const BUFFER: u64 = 0x1000_0000;
/// The page after the first is in use, and the page after the second is not.
const FILLED: [Range<u64>; 2] = [BUFFER..BUFFER + 4096, BUFFER + 4200..BUFFER + 8192];
const ITERATIONS: u64 = 2048;

/// One scheduler, so that ports are shared out perfectly.
const IDEAL: &str = "schedulers = [{ ports = '.*', size = 200 }]";
const SMALL_CACHES: &str = "memory = [{ kib = 4, latency = 4 }, { kib = 16, latency = 14, bytes_per_cycle = 32 }, \
                            { latency = 100, bytes_per_cycle = 8 }]";

static LOOPS: LazyLock<Image> =
    LazyLock::new(|| tools::build("../timing/loops.S", &[], tempfile::tempdir().unwrap().path()).1);

/// Zen 4, with some parameters changed.
fn core(parameters: &[&str]) -> Core {
    let header = "name = 'test'\ndescription = ''\nparent = 'znver4'\n[[parameters]]\nsource = ''\n";
    Core::from_toml(&format!("{header}{}", parameters.join("\n"))).unwrap()
}

fn run(core: &Core, function: &str, argument: u64) -> Result<f64, Error> {
    let (mut machine, mut timer) = (Machine::new(&core.target, &LOOPS)?, Timer::new(core).with_buffers(&FILLED));
    machine.map(BUFFER, 1 << 20)?;
    let mut call = || {
        machine.call(LOOPS.symbols[function].address, &[ITERATIONS, BUFFER, argument], u64::MAX, &mut timer)?;
        Ok::<_, Error>(timer.cycles())
    };
    let warm = call()?;
    Ok((call()? - warm) / ITERATIONS as f64)
}

#[track_caller]
fn check_with(core: &Core, function: &str, argument: u64, expected: f64) {
    let cycles = run(core, function, argument).unwrap();
    assert!((cycles / expected - 1.0).abs() < 0.05, "{function} takes {cycles:.2} cycles, not {expected}");
}

#[track_caller]
fn check(core: &Core, function: &str, expected: f64) {
    check_with(core, function, 0, expected);
}

#[test]
fn fetch_takes_one_block_and_one_taken_branch_a_cycle() {
    let zen = core(&[]);
    check(&zen, "empty", 1.0);
    check(&zen, "straddling", 2.0);
    check(&core(&["taken_branch_cycles = 3"]), "empty", 3.0);
    check(&zen, "nops", 10.0);
    check(&core(&["fetch_width = 3"]), "nops", 20.0);
}

#[test]
fn the_renamer_fuses_pairs_and_removes_moves_and_zeroing() {
    let zen = core(&[IDEAL]);
    check(&zen, "multiplies", 12.0);
    check(&zen, "independent_multiplies", 4.0);
    check(&zen, "zeroed_multiplies", 4.0);
    check(&zen, "moved_multiplies", 12.0);
    check(&core(&[IDEAL, "dispatch_width = 1"]), "fused_pairs", 12.0);
    check(&core(&[IDEAL, "dispatch_width = 1", "fusions = []"]), "fused_pairs", 24.0);
}

#[test]
fn wide_vectors_divisions_and_gathers_hold_their_units() {
    let zen = core(&[]);
    check(&zen, "half_products", 4.0);
    check(&zen, "full_products", 8.0);
    check(&zen, "divisions", 18.0);
    check(&zen, "gathers", 40.0);
    let throughput = reciprocal_throughputs(&zen).unwrap();
    assert_eq!(["VMULPSZrr", "VDIVPDYrr", "NONSENSE"].map(throughput), [Some(1.0), Some(4.5), None]);
}

#[test]
fn dealing_to_banks_loses_throughput() {
    check(&core(&[IDEAL]), "multiplies_among_adds", 4.0);
    let in_turn = "schedulers = [{ ports = 'ALU.', banks = ['ALU0', 'ALU1', 'ALU2', 'ALU3'], size = 24 }]";
    check(&core(&[in_turn]), "multiplies_among_adds", 6.0);
}

#[test]
fn buffers_limit_how_much_overlaps() {
    check(&core(&[IDEAL, "vector_registers = 300"]), "separate_chains", 12.5);
    for tight in [
        &["schedulers = [{ ports = 'FP.', size = 1 }]"][..],
        &[IDEAL, "window = 2"],
        &[IDEAL, "vector_registers = 2"],
        &["window = 0"],
    ] {
        assert!(run(&core(tight), "separate_chains", 0).unwrap() > 60.0, "{tight:?}");
    }
    check(&core(&[IDEAL]), "root_and_stores", 8.0);
    for tight in ["store_queue = 2", "load_queue = 1"] {
        assert!(run(&core(&[IDEAL, tight]), "root_and_stores", 0).unwrap() > 11.0, "{tight}");
    }
}

#[test]
fn a_load_takes_a_stores_data_only_if_the_store_covers_it_unmasked() {
    let zen = core(&[]);
    check(&zen, "forwarded", 9.0);
    check(&zen, "forwarded_part", 9.0);
    check(&zen, "wider_than_the_store", 22.0);
    check(&zen, "masked_round_trip", 23.0);
    assert!(run(&zen, "masked_apart", 0).unwrap() < 2.0);
    check(&core(&["forward_masked = true"]), "masked_round_trip", 10.0);
    check(&zen, "counter_in_memory", 1.0);
    check(&core(&["memory_renaming = false"]), "counter_in_memory", 8.0);
}

#[test]
fn masked_off_lanes_conflict_with_a_store_and_are_slow_in_an_absent_page() {
    let zen = core(&[]);
    check(&zen, "masked_neighbours", 23.0);
    assert!(run(&core(&["masked_lanes_conflict = false"]), "masked_neighbours", 0).unwrap() < 2.0);
    check(&core(&["masked_failure_delay = 10"]), "masked_round_trip", 33.0);
    check(&core(&["masked_failure_delay = 10"]), "wider_than_the_store", 22.0);
    check(&core(&["forward_to_masked = true"]), "masked_load", 10.0);
    check(&core(&["forward_to_masked = true"]), "masked_round_trip", 23.0);
    check(&core(&["split_failure_delay = 10"]), "across_the_store", 32.0);
    check(&zen, "masked_near_a_page", 600.0);
    assert!(run(&zen, "masked_near_a_used_page", 0).unwrap() < 2.0);
}

#[test]
fn a_masked_store_in_microcode_conflicts_by_its_active_lanes() {
    let by_lane = core(&["masked_stores_by_lane = true"]);
    assert!(run(&by_lane, "masked_neighbours", 0).unwrap() < 2.0);
    check(&by_lane, "masked_round_trip", 23.0);
}

#[test]
fn stores_are_written_a_block_at_a_time_and_slowly_to_part_of_a_busy_word() {
    check(&core(&[IDEAL]), "stores_apart", 4.0);
    let zen = core(&[IDEAL, "commit_bytes = 32", "partial_store_cycles = 3", "page_split_store_cycles = 25"]);
    check(&zen, "stores_together", 4.0);
    check(&zen, "stores_apart", 8.0);
    check(&zen, "bytes_together", 4.0);
    check(&zen, "byte_and_word_apart", 20.0);
    assert!(run(&zen, "store_across_pages", 0).unwrap() > 25.0);
}

#[test]
fn a_value_loses_time_between_the_float_and_the_integer_units() {
    let floats = "[[corrections]]\nsource = ''\nrows = [{ opcodes = 'VADDPS.*', float_domain = true }]";
    let zen = core(&["bypass_delay = 2", floats]);
    check(&zen, "float_sums", 12.0);
    check(&zen, "float_and_integer_sums", 12.0);
    check(&core(&[floats]), "float_and_integer_sums", 8.0);
}

#[test]
fn sse_is_slow_while_an_upper_half_is_in_use() {
    let zen = core(&[]);
    check(&zen, "sse_after_avx", 342.0);
    for quick in ["sse_after_narrowing", "sse_after_clearing"] {
        assert!(run(&zen, quick, 0).unwrap() < 2.0, "{quick}");
    }
    let zen_5 = Core::from_toml("name = 'test'\nparent = 'znver5'").unwrap();
    assert!(run(&zen_5, "sse_after_avx", 0).unwrap() < 4.0);
}

#[test]
fn only_the_first_micro_op_keeps_to_the_bank_that_it_was_dealt() {
    let rows = "[[corrections]]\nsource = ''\nrows = [{ opcodes = 'VPINSR.*', ports = 'FP2 + FP1|FP2' }]";
    check(&core(&[rows]), "insertions", 8.0);
}

#[test]
fn a_16_bit_division_waits_for_the_one_before() {
    let rows = "[[corrections]]\nsource = ''\nrows = [{ opcodes = 'IDIV16r', latency = 10, ports = 'ALU0' }]";
    check(&core(&[IDEAL, rows]), "short_divisions", 22.0);
}

#[test]
fn the_next_line_is_fetched_ahead_whichever_instruction_asks_for_it() {
    assert!(run(&core(&[IDEAL, SMALL_CACHES]), "stream_by_turns", 64 * 1024 - 1).unwrap() < 20.0);
}

#[test]
fn paired_fetch_reads_two_blocks_or_follows_two_jumps_but_loops_once_a_cycle() {
    let paired = core(&[IDEAL, "paired_fetch = true", "taken_branch_cycles = 0"]);
    check(&paired, "straddling", 1.0);
    check(&paired, "empty", 1.0);
    check(&paired, "jumps", 4.0);
    check(&core(&[IDEAL, "paired_fetch = true"]), "jumps", 8.0);
}

#[test]
fn ports_can_be_added_and_entry_to_a_scheduler_limited() {
    check(&core(&[IDEAL, "port_counts = { ALU1 = 2 }"]), "independent_multiplies", 2.0);
    check(
        &core(&["schedulers = [{ ports = 'FP.', banks = ['FP[02]', 'FP[13]'], size = 30, width = 1 }]"]),
        "sums",
        6.0,
    );
    let unknown = Core::from_toml("name = ''\nparent = 'znver4'\n[[parameters]]\nsource = ''\nport_counts = { X = 1 }");
    assert!(unknown.unwrap_err().to_string().contains("unknown port `X`"));
}

#[test]
fn write_backs_and_loads_can_take_turns_with_fills() {
    let shared = SMALL_CACHES.replace("bytes_per_cycle = 32", "bytes_per_cycle = 32, write_bytes_per_cycle = 16");
    let mask = 16 * 1024 - 1;
    check_with(&core(&[IDEAL, SMALL_CACHES]), "update", mask, 2.0);
    check_with(&core(&[IDEAL, &shared]), "update", mask, 6.0);
    check_with(&core(&[IDEAL, &shared]), "stream", mask, 2.0);
    check_with(&core(&[IDEAL, &shared, "load_blocks_fills = 0.5"]), "stream", mask, 2.5);
}

#[test]
fn a_measured_error_gives_the_validation_level_and_the_tie_margin() {
    let judged = |error: &str| {
        let core = Core::from_toml(&format!("name = ''\nparent = 'znver4'\nmeasured_error = {error}"))?;
        Ok::<_, Error>((core.validation, core.tie_margin))
    };
    assert_eq!(judged("0.02").unwrap(), (Validation::Loops, 0.05));
    assert_eq!(judged("0.124").unwrap(), (Validation::Rough, 0.12));
    assert!(judged("7").is_err());
}

#[test]
fn one_run_feeds_the_timers_of_a_baselines_cores() {
    let set = CoreSet::resolve("x86-64-v4", None).unwrap();
    let own = |core: &Core| run(&Core::named(&core.name).unwrap(), "full_products", 0).unwrap();
    for core in &set.cores {
        assert_eq!(run(core, "full_products", 0).unwrap(), own(core), "{}", core.name);
    }
    assert_eq!(set.cores.iter().map(|core| own(core).round()).collect::<Vec<_>>(), [4.0, 4.0, 8.0, 4.0]);
}

#[test]
fn an_access_across_two_lines_takes_its_ports_twice() {
    let zen = core(&[IDEAL]);
    check(&zen, "aligned_loads", 4.0);
    check(&zen, "split_loads", 8.0);
}

#[test]
fn each_level_of_memory_has_a_capacity_a_latency_and_a_bandwidth() {
    let small = core(&[IDEAL, SMALL_CACHES]);
    for (kib, latency, cycles_per_line) in [(4, 4.0, 2.0), (16, 14.0, 2.0), (64, 100.0, 8.0)] {
        check_with(&small, "chase", kib * 1024 - 1, latency + 1.0);
        check_with(&small, "stream", kib * 1024 - 1, cycles_per_line);
    }
}

#[test]
fn the_predictor_learns_as_far_as_its_history_reaches() {
    let short = core(&[IDEAL, "branch_history = 32", "mispredict_penalty = 20"]);
    check_with(&short, "nested", 30, 31.0);
    check_with(&short, "nested", 40, 62.0);
    assert!(run(&core(&[IDEAL]), "coin", 0).unwrap() < 4.5, "a repeated sequence is learnt");
    check(&core(&[IDEAL, "branch_patterns = 64", "mispredict_penalty = 100"]), "coin", 54.0);
}

#[test]
fn an_instruction_with_no_cost_is_an_error_that_names_it() {
    let mut core = Core::named("silvermont").unwrap();
    core.target = tools::target("silvermont", "+avx512f,+avx512dq,+avx512vl");
    let error = run(&core, "full_products", 0).unwrap_err();
    assert!(matches!(&error, Error::UnknownCost { instruction, .. } if instruction.contains("vmulps")), "{error}");
}

#[test]
fn every_built_in_core_loads_and_reads_back_from_its_text() {
    for name in Core::names() {
        let core = Core::named(&name).unwrap();
        let again = Core::from_toml(core.text()).unwrap_or_else(|error| panic!("{name}: {error}"));
        assert_eq!((&core.name, core.pipeline(), core.text()), (&name, again.pipeline(), again.text()));
    }
}
