//! Loops that LLVM leaves scalar get their plans through the plugin too.

use crate::common::{Sandbox, finish};
use crate::plugin::PLUGIN;
use crate::tool;

const LOOPS: &str = "
void filter(float *y, const float *x, const float *h, int n, int taps) {
  for (int i = 0; i < n; i++) { float sum = 0; for (int k = 0; k < taps; k++) sum += h[k] * x[i + k]; y[i] = sum; }
}
long same(const char *p, const char *q, long n) { long k = 0; while (k < n && p[k] == q[k]) k++; return k; }";

const MAIN: &str = r#"
#include <stdio.h>
void filter(float *, const float *, const float *, int, int);
long same(const char *, const char *, long);
float x[200], y[200];
char p[200], q[200];
int main(void) {
  for (int i = 0; i < 200; i++) x[i] = 1.0f / (i + 3);
  for (int n = 1; n < 90; n++) {
    filter(n % 5 ? y : x + 9, x, x + 150, n, n % 7);
    q[2 * n] = 1, printf("%a %a %ld\n", y[n / 2], x[n], same(p + n % 3, q, 190)), q[2 * n] = 0;
  }
}"#;

#[test]
fn a_filter_and_a_search_get_plans_and_keep_their_results() {
    check(LOOPS, MAIN, Some("64"), &[(3, "-graph-outer"), (5, "-graph")]);
}

/// Each of these lines gets a plan with a word in its name, and the program prints what it does without the plugin.
fn check(loops: &str, main: &str, trip: Option<&str>, plans: &[(u32, &str)]) {
    let sandbox = Sandbox::default();
    sandbox.write("loops.c", loops);
    sandbox.write("main.c", main);
    let server = sandbox.serve(&[]);
    let build = |flags: &[&str]| {
        let mut clang = sandbox.program(tool("clang"));
        clang.args(["--target=aarch64-linux-gnu", "-mcpu=neoverse-n1", "-O3", "-ffp-contract=off"]).args(flags);
        finish(
            clang
                .envs([("LANECOST_URL", &*server.url), ("LANECOST_WAIT", "1")])
                .envs(trip.map(|it| ("LANECOST_TRIP", it))),
        )
        .failure(0)
    };
    let remarks = build(&["-c", "loops.c", "-Rpass=lanecost", &format!("-fpass-plugin={}", *PLUGIN)]);
    for (line, word) in plans {
        let is_chosen =
            |it: &str| it.starts_with(&format!("loops.c:{line}:")) && it.contains("remark: chose") && it.contains(word);
        assert!(remarks.lines().any(is_chosen), "{remarks}");
    }
    let [planned, plain] = ["loops.o", "loops.c"].map(|loops| {
        build(&["-fuse-ld=lld", "-static", "main.c", loops]);
        finish(sandbox.program("qemu-aarch64").arg("a.out")).success()
    });
    assert_eq!(planned, plain);
}

const BLOCKS: &str = "typedef unsigned char u8;
void pairs(short *out, const u8 *in, long pitch) {
  for (int y = 0; y < 4; y++) for (int x = 0; x < 4; x++) out[4 * y + x] = in[y * pitch + x] * 5 - in[y * pitch + x + 1];
}
unsigned squares(const u8 *in, long pitch) { unsigned sum = 0, all = 0;
  for (int y = 0; y < 16; y++) for (int x = 0; x < 16; x++) sum += in[y * pitch + x] * in[y * pitch + x], all += in[y * pitch + x];
  return sum ^ all; }
void mean(u8 *out, const u8 *a, const u8 *b, long pitch, int w, int h) { for (int y = 0; y < h; y++, out += pitch, a += pitch, b += pitch)
  for (int x = 0; x < w; x++) out[x] = (a[x] + b[x] + 1) >> 1; }";

const BLOCKS_MAIN: &str = r#"
#include <stdio.h>
typedef unsigned char u8;
void pairs(short *, const u8 *, long);
unsigned squares(const u8 *, long);
void mean(u8 *, const u8 *, const u8 *, long, int, int);
short words[4000];
u8 *bytes = (u8 *)words;
int main(void) {
  for (int i = 0; i < 8000; i++) bytes[i] = i * i >> 3;
  for (int n = 0; n < 200; n++) {
    long pitch = n % 7 ? 32 : n % 5 - 2;
    pairs(words + 1000 + n % 3 * 40, bytes + 1960 + n, pitch);
    mean(bytes + 2000, bytes + 1990 + n * 7, bytes + 5000, pitch, n % 4 ? 8 : n % 11, n % 10);
    printf("%u\n", squares(bytes + 2000, 16));
  }
}"#;

#[test]
fn blocks_get_plans_with_a_loop_left_or_none_and_keep_their_results() {
    check(BLOCKS, BLOCKS_MAIN, Some("8"), &[(3, "-block"), (6, "-dot"), (9, "-rows-w8")]);
}

#[test]
fn rows_get_code_for_the_usual_widths_where_nothing_is_known() {
    check(BLOCKS, BLOCKS_MAIN, None, &[(9, "-rows-w4-w8-w16-w32")]);
}

#[test]
fn a_plan_that_branches_on_the_data_is_no_choice_where_llvms_does_not() {
    let sandbox = Sandbox::default();
    // With the same 48 elements in each call, the scalar loop's branch is never missed.
    let source = "void triple(unsigned *restrict to, const int *from, const unsigned *by) {
  for (int i = 0; i < 48; i++) if (from[i] < 0) to[i] = by[i] * 3;
}";
    let server = sandbox.serve(&[]);
    let report = |best_only| {
        let body = serde_json::json!({"source": source, "core": "znver3", "trips": ["48"], "best_only": best_only});
        serde_json::from_value::<model::Report>(server.post("/api/v1/compare", body).expect(200)).unwrap()
    };
    let (all, best) = (report(false), report(true));
    let [slp, llvm] = ["slp", "llvm"].map(|plan| all.results.iter().find(|result| result.plan == plan).unwrap());
    assert!(slp.cycles < llvm.cycles, "{slp:?} {llvm:?}");
    assert_eq!(slp.loses_on, ["changing data"]);
    for report in [&all, &best] {
        assert!(!["scalar", "slp"].contains(&report.choices[0].best.as_str()), "{:?}", report.choices);
    }
    assert!(best.results.len() <= 9 && all.results.len() > 9, "{:?}", best.results);
}

const NESTS: &str = "float a[64][64], b[64][64], c[64][64];
void both_ways(void) { for (int i = 1; i < 64; i++) {
  for (int j = 1; j < 64; j++) a[j][i] = a[j - 1][i] + c[j][i];
  for (int j = 1; j < 64; j++) b[j][i] = b[j][i - 1] + c[j][i]; } }
int peak(void) { float most = a[0][0]; int at = 0; for (int i = 0; i < 64; i++)
  for (int j = 0; j < 64; j++) if (c[i][j] > most) most = c[i][j], at = at * 3 + i * j & 0xffff;
  return at; }
void either(void) { float *p = a[0], *q = b[0], *r = c[0];
  for (int i = 0; i < 2000; i++) if (r[i] < 0) q[i] = p[i] + r[i]; else p[i] = r[i] * r[i]; }";

const NESTS_MAIN: &str = r#"
#include <stdio.h>
extern float a[64][64], b[64][64], c[64][64];
void both_ways(void), either(void);
int peak(void);
int main(void) {
  for (int n = 1; n < 20; n++) {
    for (int i = 0; i < 4096; i++) c[i / 64][i % 64] = i * i * n % 1009 - 60 * n;
    both_ways(), either();
    printf("%d %a %a %a %a\n", peak(), a[63][n], b[n][63], a[n][n], b[n][n]);
  }
}"#;

#[test]
fn a_nest_is_split_or_searched_whole_and_each_arm_gets_its_store() {
    check(NESTS, NESTS_MAIN, None, &[(3, "-outer-part1"), (6, "-rare"), (9, "-graph")]);
}
