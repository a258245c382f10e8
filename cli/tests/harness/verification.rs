//! Wrong candidates are caught, for the right reason, and right ones are not.

use crate::common::{Sandbox, example};
use crate::{problem, row, with, words};

/// Each candidate is a file name, its text, and a part of its problem, which is empty if it is right.
#[track_caller]
fn check(core: &str, source: &str, candidates: &[(&str, String, &str)]) {
    let sandbox = Sandbox::default();
    sandbox.write("kernel.c", source);
    let mut options = format!("kernel.c --core {core} --trip 64");
    for (file, text, _) in candidates {
        sandbox.write(file, text);
        options += &format!(" --candidate {file}={file}");
    }
    let report = sandbox.compare(&words(&options));
    for (file, _, expected) in candidates {
        let row = row(&report, file, "64");
        let problem = row.problem.as_deref().unwrap_or_default();
        assert!(problem.contains(expected) && problem.is_empty() == expected.is_empty(), "{file}: `{problem}`");
        assert_eq!((row.verified, row.cycles.is_some()), (expected.is_empty(), expected.is_empty()), "{file}");
        assert!(row.verified || report.choices[0].best != *file);
    }
}

fn text_of(name: &str) -> String {
    std::fs::read_to_string(example(name)).unwrap()
}

#[track_caller]
fn edit(source: &str, from: &str, to: &str) -> String {
    assert!(source.contains(from), "{from}");
    source.replace(from, to)
}

#[test]
fn a_sum_keeps_its_order_but_may_be_fused() {
    let source = &text_of("sum_ordered");
    let under = |pragma: &str| edit(source, "  float sum", &format!("#pragma clang fp {pragma}\n  float sum"));
    let unfused_at_first = edit(
        source,
        "sum += a[i] * a[i] - b[i];",
        "{ volatile float p = a[i] * a[i]; sum += i < 2 ? p - b[i] : a[i] * a[i] - b[i]; }",
    );
    let candidates = [
        ("reordered.c", under("reassociate(on)"), "the return value is"),
        ("unfused.c", under("contract(off)"), ""),
        ("partly_fused.c", unfused_at_first, ""),
        ("backwards.c", edit(source, "int i = 0; i < n; i++", "int i = n - 1; i >= 0; i--"), "the return value is"),
    ];
    for core in ["neoverse-n1", "silvermont", "znver4"] {
        check(core, source, &candidates);
    }
}

#[test]
fn a_sum_that_may_be_reordered_must_still_be_complete() {
    let source = &text_of("dot_reassociated");
    check(
        "neoverse-n1",
        source,
        &[
            ("backwards.c", edit(source, "int i = 0; i < n; i++", "int i = n - 1; i >= 0; i--"), ""),
            ("last_dropped.c", edit(source, "i < n;", "i < n - (n > 200);"), "the return value is"),
        ],
    );
}

#[test]
fn faults_in_tails_and_bounds_are_caught() {
    let source = &text_of("add_may_alias");
    let before = |code: &str| edit(source, "  for (", &format!("  {code}\n  for ("));
    check(
        "neoverse-n1",
        source,
        &[
            ("same.c", source.clone(), ""),
            ("no_tail.c", edit(source, "i < n;", "i < (n & ~3);"), "at trip 1, on random data: `out[0]` is"),
            (
                "rewrites_past_end.c",
                before("((volatile int *)out)[n] += 0;"),
                "it writes `out[0]`, which scalar leaves alone",
            ),
            ("writes_input.c", before("if (n > 30) *(volatile int *)b = *b;"), "it writes `b[0]`"),
            (
                "reads_past_end.c",
                before("(void)((volatile int *)a)[n];"),
                "at the end of a page: it faults by reading `a[",
            ),
            ("reads_before.c", before("if (n) (void)((volatile int *)a)[-1];"), "at the start of a page"),
            ("no_overlap_check.c", edit(source, "*out", "*restrict out"), "with out = a+1"),
            ("endless.c", before("while (*(volatile int *)&n == 17) {}"), "still running"),
            ("broken.c", before("syntax error"), "error:"),
            ("unlinked.c", before("void missing(void); missing();"), "undefined symbol `missing`"),
        ],
    );
}

#[test]
fn a_whole_element_may_be_written_where_the_scalar_code_changes_only_one_byte() {
    for update in ["x[i] ^= 5", "x[i] |= 0x100", "x[i] &= 0x7fffffff"] {
        let source = format!("void flags(int *x, int n) {{ for (int i = 0; i < n; i++) {update}; }}");
        let report = with(&[("k.c", &source)]).compare(&words("k.c --core znver4 --trip 40 --plan llvm"));
        assert!(report.results.iter().all(|result| result.verified), "{:?}", report.results);
    }
}

#[test]
fn rare_values_are_tried() {
    let source = &text_of("mul_q15");
    check(
        "neoverse-n1",
        source,
        &[("wraps.c", edit(source, "p > 32767 ? 32767 : p", "p"), "is -32768, but scalar gives 32767")],
    );
    let source = &text_of("select_scale");
    check("neoverse-n1", source, &[("ties.c", edit(source, "x > y", "x >= y"), "`out[")]);
    let source = &text_of("abs_diff_sum");
    check(
        "neoverse-n1",
        source,
        &[("narrow.c", edit(source, "uint32_t sum = 0", "uint16_t sum = 0"), "the return value")],
    );
    let source = &text_of("saxpy");
    check("neoverse-n1", source, &[("assumes_half.c", edit(source, "a * x", "0.5f * x"), "`y[")]);
}

#[test]
fn overflow_in_the_source_is_no_excuse() {
    let source =
        "int hash(const int *a, int n) { int h = 7; for (int i = 0; i < n; i++) h = h * 31 + a[i]; return h; }";
    check(
        "neoverse-n1",
        source,
        &[
            ("same.c", source.into(), ""),
            ("wrong_when_long.c", edit(source, "return h", "return h + (n > 40)"), "the return value"),
        ],
    );
}

#[test]
fn denormals_are_flushed_only_where_the_compiler_would() {
    let source = "void add(float *restrict out, const float *a, int n) { for (int i = 0; i < n; i++) out[i] += a[i]; }";
    let vector = edit(source, "for (", "_Pragma(\"clang loop vectorize(enable) vectorize_width(4)\") for (");
    check("cortex-a57-aarch32", source, &[("neon.c", vector.clone(), "on special values")]);
    check("cortex-m55", source, &[("helium.c", vector, "")]);
}

#[test]
fn assembly_must_keep_the_calling_convention() {
    let source = "void clear(char *a, long n) { for (long i = 0; i < n; i++) a[i] = i; }";
    let assembly = |extra: &str| {
        format!(
            ".globl clear\nclear:\n{extra}\nmov x2, 0\nb 2f\n1: strb w2, [x0, x2]\nadd x2, x2, 1\n2: cmp x2, x1\nb.lt 1b\nret\n"
        )
    };
    check(
        "neoverse-n1",
        source,
        &[
            ("plain.s", assembly(".arch armv8-a+unheard_of"), ""),
            ("uses_d9.s", assembly("movi v9.16b, 0"), "calling convention"),
            ("for_x86.s", "clear: retq".into(), "for_x86.s:1"),
        ],
    );
}

#[test]
fn a_candidate_shares_the_globals_and_may_be_static() {
    let source = "int in[64], out[64];\nstatic void twice(void) { for (int i = 0; i < 64; i++) out[i] = 2 * in[i]; }";
    check(
        "silvermont",
        source,
        &[("same.c", source.into(), ""), ("thrice.c", edit(source, "2 *", "3 *"), "`out[0]` is")],
    );
}

#[test]
fn a_search_must_look_at_its_last_elements() {
    let source =
        "int find(const int *a, int n, int key) { for (int i = 0; i < n; i++) if (a[i] == key) return i; return -1; }";
    check(
        "neoverse-n1",
        source,
        &[
            ("same.c", source.into(), ""),
            ("no_tail.c", edit(source, "i < n;", "i < (n < 16 ? n : n & ~15);"), "the return value is -1"),
        ],
    );
}

#[test]
fn fused_code_stays_within_rounding_on_every_kind_of_data() {
    let source = "void f(float *restrict y, const float *restrict x, int n) {
        for (int i = 0; i < n; i++) { float r = 0.3f * x[i] + y[i]; y[i] = r; } }";
    let storing = |value: &str| edit(source, "y[i] = r;", &format!("y[i] = {value};"));
    let candidates = [
        ("same.c", source.into(), ""),
        ("drops_large.c", storing("r > 1e6f && r < 1e30f ? 0 : r"), "`y["),
        ("drops_tiny.c", storing("r > 0 && r < 1e-9f && r > 1e-30f ? 0 : r"), "`y["),
        ("drops_nan.c", storing("r - r == 0 ? r : 0"), "`y["),
    ];
    check("neoverse-n1", source, &candidates);
    let relaxed = |text: &str| format!("#pragma clang fp reassociate(on)\n{text}");
    check("neoverse-n1", &relaxed(source), &[candidates[0].clone(), candidates[1].clone(), candidates[3].clone()]);
}

#[test]
fn an_estimate_is_no_division() {
    let source = "void f(float *restrict y, const float *x, int n) { for (int i = 0; i < n; i++) y[i] = 1.0f / x[i]; }";
    let estimate = edit(source, "1.0f / x[i]", "_mm_rcp14_ss(_mm_set_ss(0), _mm_set_ss(x[i]))[0]");
    check("znver4", source, &[("estimate.c", format!("#include <immintrin.h>\n{estimate}"), "`y[")]);
}

#[test]
fn a_pragma_that_forces_vectors_lets_a_sum_be_reordered() {
    for pragma in ["omp simd reduction(+ : t)", "clang loop vectorize(enable)", "clang loop vectorize_width(4)"] {
        let source = format!(
            "double f(const double *v, int n) {{ double t = 0;\n#pragma {pragma}\n\
             for (int k = 0; k < n; k++) t += v[k] * v[k];\nreturn t; }}"
        );
        let sandbox = with(&[("k.c", &source), ("short.c", &edit(&source, "k = 0", "k = n > 40"))]);
        let options = "k.c --core neoverse-n1 --trip 64 --plan llvm --candidate short=short.c -- -fopenmp-simd";
        let report = sandbox.compare(&words(options));
        assert_eq!(problem(&report, "llvm"), "", "{pragma}");
        assert!(problem(&report, "short").contains("the return value"), "{pragma}");
    }
}
