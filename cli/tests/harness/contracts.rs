//! `--assume`: verification keeps to what callers promise, and says what a candidate would need.

use crate::{assert_says, compare_files, problem, row, run_on_files, with, words};

const BRIGHTEN: &str = "void brighten(unsigned char *o, const unsigned char *a, int n) { for (int i = 0; i < n; i++) o[i] = a[i] ^ 0x80; }";

/// The candidate is timed but not chosen, its problem names just these facts, and under them it is verified.
#[track_caller]
fn check(source: &str, candidate: &str, facts: &[&str]) {
    let sandbox = with(&[("k.c", source), ("mine.c", candidate)]);
    let file = if candidate.starts_with('@') { candidate } else { "mine.c" };
    let options = format!("k.c --core neoverse-n1 --trip 32 --plan llvm --candidate mine={file}");
    let plain = compare_files(&sandbox, &options);
    let advice = facts.iter().map(|fact| format!(" --assume '{fact}'")).collect::<String>();
    assert!(problem(&plain, "mine").ends_with(&format!("It passes with{advice}")), "{}", problem(&plain, "mine"));
    let unverified = row(&plain, "mine", "32");
    assert!(unverified.cycles.is_none() && plain.choices[0].best != "mine");

    let assumed = compare_files(&sandbox, &(options + &advice.replace('\'', "")));
    assert_eq!(
        (problem(&assumed, "mine"), &assumed.loops[0].assumptions),
        (String::new(), &facts.iter().map(|it| it.to_string()).collect())
    );
    assert!(
        unverified.unverified_cycles.is_some() && row(&assumed, "mine", "32").cycles == unverified.unverified_cycles
    );
    assert_eq!(row(&assumed, "llvm", "32").cycles, row(&plain, "llvm", "32").cycles);
}

#[test]
fn an_unknown_instruction_at_other_counts_leaves_a_candidate_its_time() {
    let candidate = r#"void brighten(unsigned char *o, const unsigned char *a, int n) {
        if (n != 32) __asm__ volatile("svc 0");
        for (int i = 0; i < 32; i++) o[i] = a[i] ^ 0x80;
    }"#;
    check(BRIGHTEN, candidate, &["n==32"]);
}

#[test]
fn a_candidate_is_told_what_it_must_assume() {
    check(BRIGHTEN, "@padding_neon.c", &["n>=16", "n%16==0", "disjoint", "padding=16"]);
    let energy =
        "float energy(const float *x, int n) { float s = 0; for (int i = 0; i < n; i++) s += x[i] * x[i]; return s; }";
    check(energy, "@reordered_sum_neon.c", &["n%4==0", "reorder"]);
    let halve = "void halve(short *a, int n) { for (int i = 0; i < n; i++) a[i] = 3 * a[i] >> 1; }";
    check(halve, &halve.replace("3 * a[i]", "(short)(3 * a[i])"), &["a=-8192..8191"]);
}

#[test]
fn trips_keep_to_the_contract() {
    let sandbox =
        with(&[("k.c", BRIGHTEN), ("k.lanecost.toml", "assume = ['n>0']\n[functions.brighten]\nassume = ['n%16==0']")]);
    let options = "k.c --core neoverse-n1 --plan scalar";
    let sweep = compare_files(&sandbox, options);
    let trips: Vec<_> = sweep.choices.iter().map(|choice| &*choice.trip).collect();
    assert_eq!(trips, ["16", "32", "112", "272", "1008", "1..32", "1..256"]);
    let [short, long, mixed] = ["16", "32", "1..32"].map(|trip| crate::instructions(&sweep, trip));
    assert!((mixed - (short + long) / 2.0).abs() < 1.0, "{short} {long} {mixed}");
    let refusal = |more: &str| run_on_files(&sandbox, &words(&format!("compare {options} {more}"))).failure(2);
    assert_says(refusal("--trip 7"), &["rule out trip 7", "16"]);
    assert_says(refusal("--assume width>=16"), &["no argument `width`"]);
    assert_says(refusal("--assume n<16"), &["no integer is then left"]);
    assert_says(refusal("--assume n!=0"), &["cannot assume", "disjoint"]);
}

#[test]
fn a_strict_sum_says_what_reordering_would_gain() {
    let source =
        "float total(const float *x, int n) { float s = 0;\nfor (int i = 0; i < n; i++) s += x[i]; return s; }";
    let sandbox =
        with(&[("k.c", source), ("loose.c", &source.replace("\nfor", "\n#pragma clang loop vectorize(enable)\nfor"))]);
    let (options, vector) = ("--core skylake --trip 256 --plan llvm", "vf8-ic4-scalarepilogue");
    let [strict, loose, assumed] = ["k.c", "loose.c", &format!("k.c --assume reorder --plan {vector}")]
        .map(|rest| compare_files(&sandbox, &format!("{rest} {options}")));
    let [strict_llvm, loose_llvm] = [&strict, &loose].map(|report| row(report, "llvm", "256"));
    assert_eq!((strict_llvm.reordered_cycles, loose_llvm.reordered_cycles), (loose_llvm.cycles, None));
    assert_eq!(row(&assumed, "llvm", "256").cycles, strict_llvm.cycles);
    assert!(row(&assumed, vector, "256").cycles.unwrap() < strict_llvm.cycles.unwrap() / 5.0);
}

#[test]
fn no_contract_is_named_that_only_impossible_calls_keep_to() {
    let source = "int a[40], b[40];\nvoid f(int n) { for (int i = 0; i < n; i++) a[i] = 2 * b[i]; }";
    let sandbox = with(&[("k.c", source), ("wrong.c", &source.replace("2 * b[i]", "2 * b[i] + 1"))]);
    let report =
        compare_files(&sandbox, "k.c --core neoverse-n1 --trip 32 --candidate wrong=wrong.c --candidate same=k.c");
    assert_eq!(problem(&report, "same"), "");
    let problem = problem(&report, "wrong");
    assert!(problem.contains("`a[0]`") && !problem.contains("--assume"), "{problem}");
}
