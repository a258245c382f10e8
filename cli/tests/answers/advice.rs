use crate::common::Sandbox;
use crate::{SCALE, compare, run};

#[test]
fn no_change_is_advised_unless_llvm_was_measured() {
    let sandbox = Sandbox::default();
    sandbox.write("a.c", SCALE);
    sandbox.write("wrong.c", SCALE.replace('3', "4"));
    let question = "a.c --core neoverse-n1 --trip 1024 --candidate mine=wrong.c";
    let page = run(&sandbox, &format!("compare {question}")).success();
    assert!(page.contains("no change is advised") && !page.contains("pragma") && !page.contains("emit"), "{page}");
    let report = compare(&sandbox, question);
    assert!(report.results.iter().all(|result| result.advice.is_none()));
    assert!(report.loops[0].plans.iter().all(|plan| plan.pragma.is_none()));
}

#[test]
fn advice_says_where_its_plan_loses() {
    let sandbox = Sandbox::default();
    sandbox.write("a.c", include_str!("pragma_cliff.c"));
    let question = |trip| format!("a.c --core znver4 --trip {trip} --plan llvm --plan vf32-ic1-scalarepilogue");
    let report = compare(&sandbox, &question(32));
    let winner = report.results.iter().find(|result| result.plan == report.choices[0].best).unwrap();
    let loss = winner.advice.as_ref().expect("the plan wins").losses.iter().find(|loss| loss.count == 16).unwrap();

    let there = compare(&sandbox, &question(16));
    let cycles = |plan: &str| there.results.iter().find(|result| result.plan == plan).unwrap().cycles.unwrap();
    let ratio = cycles(&winner.plan) / cycles("llvm");
    assert!(ratio > 2.0 && (loss.ratio / ratio - 1.0).abs() < 0.01, "{loss:?} against {ratio}");
    assert!(run(&sandbox, &format!("compare {}", question(32))).success().contains("slower than LLVM's own pick"));
}

#[test]
fn a_winner_with_no_pragma_comes_with_the_best_plan_that_has_one() {
    let sandbox = Sandbox::default();
    sandbox.write(
        "a.c",
        "void f(char *restrict d, char *s, int n) {\n  for (int i = 0; i < n; i++) d[i] = s[i] + 1;\n}\n",
    );
    let plans = "--plan llvm --plan vf32-ic1-maskedepilogue-graph-upto32 --plan vf32-ic1-folded";
    let question = format!("a.c --core znver4 --trip 1..32 {plans}");
    let choice = compare(&sandbox, &question).choices.remove(0);
    assert_eq!((choice.best.contains("graph"), choice.best_with_pragma.as_deref()), (true, Some("vf32-ic1-folded")));
    let page = run(&sandbox, &format!("compare {question}")).success();
    assert!(page.contains("lanecost emit") && page.contains("vectorize_width(32) interleave_count(1)"), "{page}");
}

#[test]
fn a_loop_with_no_vector_plan_is_told_why() {
    let sandbox = Sandbox::default();
    for (body, reason) in [
        ("__asm volatile(\"\"); x[i] += 1;", "`asm` statement"),
        ("x[i] = step(x[i]);", "calls `step`"),
        ("x[i] = 0;", "memset"),
        ("((volatile int *)x)[i] = 1;", "volatile"),
    ] {
        let step = "__attribute__((noinline)) int step(int x) { return 3 * x; }";
        sandbox.write(
            "a.c",
            format!("{step}\nvoid f(int *x, int n) {{\n  for (int i = 0; i < n; i++) {{ {body} }}\n}}\n"),
        );
        let page = run(&sandbox, "compare a.c --core neoverse-n1 --trip 100").success();
        let verdict = page.lines().find(|line| line.starts_with("There was no vector plan to try"));
        assert!(verdict.is_some_and(|line| line.contains(reason)) && !page.contains("change nothing"), "{page}");
    }
}

#[test]
fn the_gain_of_a_whole_function_is_that_of_the_code_that_emit_writes() {
    let sandbox = Sandbox::default();
    let source = "void two(int *restrict a, short *restrict b, int n) {
  for (int i = 0; i < n; i++) a[i] += 3;
  for (int i = 0; i < n; i++) b[i] ^= 5;
}";
    sandbox.write("two.c", source);
    let options = "two.c --core znver4 --trip 1..32";
    let report = compare(&sandbox, options);
    let rows: Vec<_> = report.results.iter().filter(|row| row.together_cycles.is_some()).collect();
    let [row] = rows[..] else { panic!("{rows:?}") };
    let together = row.together_cycles.unwrap();
    assert!(report.results.iter().all(|other| other.cycles.unwrap() > together), "{together}");
    assert!(
        run(&sandbox, &format!("compare {options}")).success().contains("With the best plan for each of its loops")
    );

    run(&sandbox, &format!("emit {options} -o two.o")).success();
    let emitted = compare(&sandbox, &format!("{options} --loop {} --candidate emitted=two.o", row.location));
    let cycles = emitted.results.iter().find(|row| row.plan == "emitted").unwrap().cycles.unwrap();
    assert!((cycles / together - 1.0).abs() < 0.03, "{cycles} {together}");
}
