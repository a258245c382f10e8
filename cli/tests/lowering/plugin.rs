use crate::common::{Sandbox, finish};
use crate::tool;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::Command;
use std::sync::LazyLock;
use std::sync::mpsc::{Receiver, channel};
use vectorizer::costs::{Lookup, Question};

pub static PLUGIN: LazyLock<String> = LazyLock::new(|| {
    let mut command = Sandbox::default().lanecost();
    command.current_dir("/").arg("plugin-path").env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
    finish(&mut command).success().trim().into()
});

pub const TWO_LOOPS: &str = "void scale(float *restrict to, const float *from, int n) {
  for (int i = 0; i < n; i++) to[i] = from[i] * 3;
}
float sum(const float *values, int n) {
  float total = 0;
  for (int i = 0; i < n; i++) total += values[i];
  return total;
}";

pub fn clang(sandbox: &Sandbox, source: &str) -> Command {
    sandbox.write("a.c", source);
    let mut command = sandbox.program(tool("clang"));
    command.args(["--target=x86_64-linux-gnu", "-march=znver4", "-O3", "-Werror", "-S", "a.c", "-o", "-"]);
    command
}

pub fn with_plugin(sandbox: &Sandbox, source: &str) -> Command {
    let mut command = clang(sandbox, source);
    command.arg(format!("-fpass-plugin={}", *PLUGIN));
    command
}

/// A server that gives each loop the same answer, or with `None` never replies. Returns its URL and what it is asked.
pub fn mock(answer: Option<&str>) -> (String, Receiver<Lookup>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let (asked, lookups) = channel();
    let answer = answer.map(str::to_owned);
    std::thread::spawn(move || {
        for stream in listener.incoming() {
            let mut stream = BufReader::new(stream.unwrap());
            let head: Vec<_> =
                stream.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            let size = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
            let lookup: Lookup = serde_json::from_reader(stream.by_ref().take(size.parse().unwrap())).unwrap();
            let count = lookup.loops.len();
            let _ = asked.send(lookup);
            let _ = match &answer {
                Some(answer) => {
                    let body = format!("{{\"loops\": [{}]}}", vec![answer.as_str(); count].join(","));
                    write!(stream.get_mut(), "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.len())
                }
                None => stream.read_to_end(&mut Vec::new()).map(drop),
            };
        }
    });
    (url, lookups)
}

pub fn costs(plan: &str, cycles: f64) -> String {
    let plans = [("llvm", 100.0), (plan, cycles)];
    let plans = plans.map(|(plan, cycles)| serde_json::json!({"plan": plan, "cycles": cycles, "interval": 0.0}));
    serde_json::json!({"measured": {"tie_margin": 0.05, "plans": plans}}).to_string()
}

#[test]
fn applies_the_winner_after_one_lookup_as_emit_would() {
    let sandbox = Sandbox::default();
    let (url, lookups) = mock(Some(&costs("vf8-ic1-folded", 50.0)));
    let mut command = with_plugin(&sandbox, TWO_LOOPS);
    let ran = finish(command.env("LANECOST_URL", url).env("LANECOST_TRIP", "1..9").arg("-Rpass=lanecost"));
    assert_eq!(
        ran.stderr.matches("remark: chose vf8-ic1-folded (predicated): 50.0 cycles").count(),
        2,
        "{}",
        ran.stderr
    );
    let lookups: Vec<_> = lookups.try_iter().collect();
    assert_eq!((lookups.len(), lookups[0].loops.len(), &*lookups[0].loops[0].trip), (1, 2, "1..9"));

    sandbox.run(&["emit", "a.c", "--core", "znver4", "--plan", "vf8-ic1-folded", "-o", "a.s"]).success();
    let instructions = |text: &str| -> Vec<String> {
        let lines = text.lines().filter(|line| line.starts_with('\t') && !line.starts_with("\t."));
        lines.map(|line| line.split('#').next().unwrap().trim().into()).collect()
    };
    assert_eq!(
        instructions(&ran.success()),
        instructions(&std::fs::read_to_string(sandbox.path().join("a.s")).unwrap())
    );
}

#[test]
fn a_bad_service_leaves_llvms_code_and_one_warning() {
    let sandbox = Sandbox::default();
    let plain = finish(&mut clang(&sandbox, TWO_LOOPS)).success();
    let closed = format!("http://{}", TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    let nonsense = ["42", "\"pending\", \"pending\"", &costs("rm -rf", 1.0), &costs("vf8-ic1-folded", -1.0)];
    for url in nonsense.map(|answer| mock(Some(answer)).0).into_iter().chain([closed, mock(None).0, String::new()]) {
        let ran = finish(with_plugin(&sandbox, TWO_LOOPS).env("LANECOST_URL", &url).env("LANECOST_WAIT", "1"));
        assert!(
            ran.stderr.starts_with("lanecost: warning: ") && ran.stderr.lines().count() == 1,
            "{url}: {}",
            ran.stderr
        );
        assert_eq!(ran.success(), plain);
    }
}

#[test]
fn stands_aside_where_it_must() {
    let sandbox = Sandbox::default();
    let winner = costs("vf8-ic1-folded", 50.0);
    let pragmas = TWO_LOOPS.replace("  for", "#pragma clang loop interleave_count(2)\n  for");
    let lagging = "void f(int *a, int n) { for (int i = 2; i < n; i++) a[i] = a[i - 2] * 3; }";
    for (source, flag, answer, remark) in [
        (TWO_LOOPS, "-O3", &*costs("vf8-ic1-folded", 97.0), "by more than a tie"),
        (TWO_LOOPS, "-O3", &costs("vf64-ic16-folded", 1.0), "vf64-ic16-folded is faster"),
        (TWO_LOOPS, "-O3", "\"pending\"", "queued"),
        (lagging, "-O3", &winner, "in its function"),
        (&pragmas, "-O3", &winner, "pragma"),
        (TWO_LOOPS, "-Os", &winner, "for size"),
        (TWO_LOOPS, "-fno-vectorize", &winner, "switched off"),
        (TWO_LOOPS, "-flto=thin", "\"pending\"", "queued"),
    ] {
        let flags = [flag, "-Rpass=lanecost"];
        let ran = finish(with_plugin(&sandbox, source).env("LANECOST_URL", mock(Some(answer)).0).args(flags));
        assert!(ran.stderr.contains(remark) && !ran.stderr.contains("warning"), "{flag} {answer}: {}", ran.stderr);
        assert_eq!(ran.success(), finish(clang(&sandbox, source).args(flags)).success(), "{flag} {answer}");
    }
}

#[test]
fn a_snapshot_gives_the_same_code_with_no_server() {
    let sandbox = Sandbox::default();
    let url = mock(Some(&costs("vf16-ic2-maskedepilogue", 50.0))).0;
    let live = finish(with_plugin(&sandbox, TWO_LOOPS).env("LANECOST_URL", url).env("LANECOST_RECORD", "plans.toml"))
        .success();
    assert_ne!(live, finish(&mut clang(&sandbox, TWO_LOOPS)).success());
    let snapshot = std::fs::read_to_string(sandbox.path().join("plans.toml")).unwrap();
    assert_eq!(snapshot.lines().count(), 3);
    sandbox.write("windows.toml", format!("\u{feff}{}", snapshot.replace('\n', "\r\n")));
    for file in ["plans.toml", "windows.toml"] {
        assert_eq!(finish(with_plugin(&sandbox, TWO_LOOPS).env("LANECOST_SNAPSHOT", file)).success(), live);
    }
}

#[test]
fn works_in_opt() {
    let sandbox = Sandbox::default();
    let ir = finish(clang(&sandbox, TWO_LOOPS).args(["-emit-llvm", "-Xclang", "-disable-llvm-passes"])).success();
    sandbox.write("a.ll", ir);
    let mut opt = sandbox.program(tool("opt"));
    opt.args([&format!("-load-pass-plugin={}", *PLUGIN), "-passes=default<O3>", "-S", "a.ll"]);
    let ir = finish(opt.env("LANECOST_URL", mock(Some(&costs("vf4-ic1-folded", 50.0))).0)).success();
    assert!(ir.contains("llvm.masked.store.v4f32"));
}

fn questions(source: &str, flags: &[&str]) -> Vec<Question> {
    let sandbox = Sandbox::default();
    finish(with_plugin(&sandbox, source).args(flags).env("LANECOST_QUESTIONS", "asked.json")).success();
    serde_json::from_slice(&std::fs::read(sandbox.path().join("asked.json")).unwrap()).unwrap()
}

#[test]
fn a_fingerprint_follows_cost_and_not_spelling() {
    let fingerprint = |source: &str, flags: &[&str]| questions(source, flags)[0].fingerprint();
    let base = "void f(float *restrict a, float *b, int n) { for (int i = 0; i < n; i++) a[i] = b[i] + 1; }";
    let moved = "static void add(float *restrict to, float *from, int count) {
      // One more.
      for (int k = 0; k < count; ++k)
        to[k] = from[k] + 1;
    }
    void other(void);
    void g(int count, float *restrict x, float *y) { other(); add(x, y, count); }";
    let known = fingerprint(base, &[]);
    assert_eq!(fingerprint(moved, &["-g"]), known);
    for changed in [
        base.replace("restrict", ""),
        base.replace("+ 1", "* 3"),
        base.replace("b[i]", "b[2 * i]"),
        base.replace("i < n", "i < (n & ~7)"),
        base.replace("i < n", "i < (n & 63)"),
        base.replace("{ for", "{ a = __builtin_assume_aligned(a, 64); for"),
    ] {
        assert_ne!(fingerprint(&changed, &[]), known, "{changed}");
    }
    for flag in ["-O2", "-ffast-math", "-march=znver3", "-mno-avx512f"] {
        assert_ne!(fingerprint(base, &[flag]), known, "{flag}");
    }
}

#[test]
fn a_cut_out_loop_needs_an_overlap_check_only_where_it_did_in_place() {
    let sandbox = Sandbox::default();
    for (source, checks) in [
        ("void f(int *restrict a, int *b, int n) { for (int i = 0; i < n; i++) a[i] += b[i]; }", false),
        ("void f(float *a, int *b, int n) { for (int i = 0; i < n; i++) a[i] += b[i]; }", false),
        ("int a[999], b[999]; void f(int n) { for (int i = 0; i < n; i++) a[i] += b[i] + a[i + 1]; }", false),
        ("void f(int *a, int *b, int n) { for (int i = 0; i < n; i++) a[i] += b[i]; }", true),
    ] {
        sandbox.write("kernel.ll", &questions(source, &[])[0].ir);
        let ir = finish(sandbox.program(tool("opt")).args(["-O3", "-S", "kernel.ll"])).success();
        assert!(ir.contains("vector.body"));
        assert_eq!(ir.contains("vector.memcheck"), checks, "{source}");
    }
}

#[test]
fn trips_come_from_constants_then_profiles_then_the_environment() {
    let sandbox = Sandbox::default();
    let source = "void fixed(int *a) { for (int i = 0; i < 1001; i++) a[i] *= 3; }
      void varying(int *a, int n) { for (int i = 0; i < n; i++) a[i] *= 5; }";
    let trips = |flags: &[&str]| questions(source, flags).into_iter().map(|question| question.trip).collect::<Vec<_>>();
    assert_eq!(trips(&[]), ["1001", vectorizer::DEFAULT_TRIP]);
    let checks: Vec<_> = questions(source, &[]).into_iter().map(|question| question.checks).collect();
    assert!(checks[0].is_empty() && checks[1].starts_with(&[1, 2, 3]), "only a guess is checked: {checks:?}");

    let instrumented = finish(clang(&sandbox, source).args(["-emit-llvm", "-fprofile-instr-generate"])).success();
    let hash = |name: &str| {
        let record = instrumented.lines().find(|line| line.starts_with(&format!("@__profd_{name}"))).unwrap();
        record.split("{ i64 ").nth(1).unwrap().split(", i64 ").nth(1).unwrap().parse::<i64>().unwrap() as u64
    };
    let counts =
        format!("fixed\n{}\n2\n1000\n1001000\n\nvarying\n{}\n2\n1000\n40000\n", hash("fixed"), hash("varying"));
    sandbox.write("counts.txt", counts);
    finish(sandbox.program(tool("llvm-profdata")).args(["merge", "counts.txt", "-o", "counts.profdata"])).success();
    assert_eq!(
        trips(&[&format!("-fprofile-instr-use={}/counts.profdata", sandbox.path().display())]),
        ["1001", "20..60"]
    );
}

#[test]
fn the_core_follows_the_flags() {
    for (flags, core) in [
        ("-march=x86-64", "x86-64"),
        ("-march=x86-64-v3", "x86-64-v3"),
        ("-march=x86-64 -mavx2", "x86-64-v3"),
        ("--target=aarch64-linux-gnu -march=armv8-a", "armv8-a"),
        ("--target=aarch64-linux-gnu -march=armv8.2-a+dotprod", "armv8.2-a"),
        ("--target=aarch64-linux-gnu -march=armv9-a", "armv9-a"),
    ] {
        assert_eq!(questions(TWO_LOOPS, &flags.split(' ').collect::<Vec<_>>())[0].core, core, "{flags}");
    }
    assert_eq!(questions(TWO_LOOPS, &["-march=x86-64-v3", "-mtune=znver3"])[0].flags, ["-O3", "-mtune=znver3"]);
}

#[test]
fn a_plan_that_leaves_nothing_of_a_loop_in_a_block_is_given() {
    let sandbox = Sandbox::default();
    // The body is too long to be unrolled, so the loop is asked about both alone and as a block.
    let rounds = "v = (v ^ v >> 3) * 7 + in[i];".repeat(20);
    let source = format!(
        "void mix(unsigned *restrict out, unsigned *in) {{ for (int i = 0; i < 8; i++) {{ unsigned v = in[i]; {rounds} out[i] = v; }} }}"
    );
    let (url, lookups) = mock(Some(&costs("vf8-ic1-scalarepilogue", 50.0)));
    let ran = finish(with_plugin(&sandbox, &source).env("LANECOST_URL", url).arg("-Rpass=lanecost"));
    assert_eq!(lookups.recv().unwrap().loops.len(), 2);
    assert!(ran.stderr.contains("chose vf8-ic1-scalarepilogue") && !ran.stderr.contains("warning"), "{}", ran.stderr);
}
