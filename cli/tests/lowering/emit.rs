use crate::common::{Sandbox, example, finish};
use crate::tool;

const LIBRARY: &str = "static int calls;
static void scale(float *a, int n) {
  for (int i = 0; i < n; i++) a[i] *= 3;
}
int both(float *a, short *b, int n) {
  scale(a, n);
  for (int i = 0; i < n; i++) b[i] += 7;
  return ++calls;
}
int other(void) { return calls; }
";

const CHECK: &str = "int both(float *, short *, int), other(void);
int main(void) {
  for (int n = 0; n < 70; n++) {
    float a[80]; short b[80];
    for (int i = 0; i < 80; i++) a[i] = b[i] = i;
    if (both(a, b, n) != other()) return 1;
    for (int i = 0; i < 80; i++) if (a[i] != (i < n ? 3 * i : i) || b[i] != (i < n ? i + 7 : i)) return 2;
  }
}";

fn emit(sandbox: &Sandbox, arguments: &[&str], output: &str) -> Vec<u8> {
    sandbox.run(&[&["emit", "-o", output], arguments].concat()).success();
    std::fs::read(sandbox.path().join(output)).unwrap()
}

#[test]
#[cfg(target_arch = "x86_64")]
fn objects_and_assembly_are_drop_ins() {
    let sandbox = Sandbox::default();
    sandbox.write("library.c", LIBRARY);
    sandbox.write("check.c", CHECK);
    let best = ["library.c", "--core", "silvermont", "--trip", "1..32"];
    let named = ["library.c", "--core", "silvermont", "--plan", "vf4-ic2-maskedepilogue"];
    for (arguments, output) in [(best, "best.o"), (named, "named.s"), (named, "named.ll")] {
        emit(&sandbox, &arguments, output);
        finish(sandbox.program(tool("clang")).args([output, "check.c", "-o", "check"])).success();
        finish(&mut sandbox.program(sandbox.path().join("check"))).success();
    }
}

#[test]
fn a_static_functions_plan_follows_it_into_its_callers() {
    let sandbox = Sandbox::default();
    sandbox.write("library.c", LIBRARY);
    let ir =
        emit(&sandbox, &["library.c", "--core", "znver4", "--function", "scale", "--plan", "vf4-ic1-folded"], "out.ll");
    let ir = String::from_utf8(ir).unwrap();
    assert!(ir.contains("llvm.masked.store.v4f32") && ir.contains("<32 x i16>") && !ir.contains("!dbg"), "{ir}");
}

#[test]
fn plan_llvm_is_clangs_own_code() {
    let sandbox = Sandbox::default();
    sandbox.write("library.c", LIBRARY);
    emit(&sandbox, &["library.c", "--core", "neoverse-v1", "--plan", "llvm"], "ours.o");
    let flags = ["--target=aarch64-linux-gnu", "-mcpu=neoverse-v1", "-O3", "-c", "library.c", "-o", "clangs.o"];
    finish(sandbox.program(tool("clang")).args(flags)).success();
    let [ours, clangs] = ["ours.o", "clangs.o"]
        .map(|name| finish(sandbox.program(tool("llvm-objdump")).args(["-drt", name])).success().replace(name, ""));
    assert_eq!(ours, clangs);
}

#[test]
fn refuses_what_it_cannot_write_as_asked() {
    let sandbox = Sandbox::default();
    let saxpy = example("saxpy");
    let emit = |more: &[&str]| sandbox.run(&[&["emit", &saxpy, "--core", "neoverse-n1"], more].concat());
    assert!(
        emit(&["--plan", "vfx4-ic1-scalarepilogue", "-o", "a.o"]).failure(1).contains("makes vf4-ic1-scalarepilogue")
    );
    assert!(emit(&["--plan", "vf3-ic1-folded", "-o", "a.o"]).failure(2).contains("power of two"));
    assert!(emit(&["--plan", "llvm", "--loop", "99", "-o", "a.o"]).failure(2).contains("no innermost loop at 99"));
    assert!(emit(&["-o", "a.o"]).failure(2).contains("one --trip"));
    assert!(emit(&["--trip", "7", "-o", "a.exe"]).failure(2).contains(".o, .s or .ll"));
    assert!(!sandbox.path().join("a.o").exists());
}

/// The same clang under the option, so that the test needs no second compiler.
#[test]
fn another_toolchain_is_steered_by_flags() {
    let sandbox = Sandbox::default();
    let (clang, sum) = (tool("clang"), example("sum_ordered"));
    let plans = ["--plan", "vfx4-ic1-folded", "--plan", "vf4-ic1-maskedepilogue", "--plan", "llvm"];
    let question = [&sum, "--core", "neoverse-v1", "--trip", "100", "--toolchain", clang.to_str().unwrap()];
    let report = sandbox.compare(&[&question[..], &plans].concat());
    let mut results: Vec<_> = report.results.iter().map(|each| (&*each.plan, each.verified, each.predicated)).collect();
    results.sort();
    assert_eq!(results, [("llvm", true, false), ("scalar", true, false), ("vfx4-ic1-folded", true, true)]);
    assert_eq!(report.loops[0].rejected[0].plan, "vf4-ic1-maskedepilogue");
    let assembly = emit(&sandbox, &[&question[..], &plans[..2]].concat(), "out.s");
    assert!(String::from_utf8(assembly).unwrap().contains("fadda"));
}

#[test]
fn plans_share_the_globals_and_callees_of_their_file() {
    let sandbox = Sandbox::default();
    let source = "static const short table[256] = {3, 1, 4, 1, 5};
      static int calls;
      struct Gain { int value; __attribute__((noinline)) Gain(int); };
      Gain::Gain(int n) : value(n & 7) {}
      template <class T> __attribute__((noinline)) T offset(T n) { return n + ++calls % 2 * 0 + table[n & 3]; }
      const char *f(int *__restrict out, const unsigned char *in, int n) {
        Gain gain(offset(n));
        for (int i = 0; i < n; i++) out[i] = table[in[i]] * gain.value;
        return \"done\";
      }
      int count() { return calls; }";
    sandbox.write("f.cpp", source);
    let plans = ["--plan", "llvm", "--plan", "vf4-ic2-vectorepilogue"];
    let report =
        sandbox.compare(&[&["f.cpp", "--core", "neoverse-n1", "--trip", "21", "--function", "f"], &plans[..]].concat());
    assert_eq!(report.results.iter().filter(|result| result.verified).count(), 3, "{report:?}");
}

const RECORDS: &str = "#include <stddef.h>
struct record { char tag; int value; };
int gain = GAIN;
size_t sizes(void) { return 10 * sizeof(struct record) + sizeof(wchar_t); }
int total(const struct record *r, int n) { int s = 0; for (int i = 0; i < n; i++) s += r[i].value * gain; return s; }
";

fn project(source: &str, flags: &str) -> Sandbox {
    let sandbox = Sandbox::default();
    sandbox.write("lib.c", source);
    let command = format!("cc --target=x86_64-linux-gnu -O2 -Wall {flags} -MD -c lib.c -o build/lib.o");
    let commands = serde_json::json!([{"directory": ".", "file": "lib.c", "command": command}]);
    sandbox.write("compile_commands.json", commands.to_string());
    sandbox
}

fn text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap()
}

#[test]
fn the_projects_abi_is_kept() {
    let flags = "-fPIC -fshort-wchar -fpack-struct -fvisibility=protected -Wp,-DGAIN=3 -mcmodel=medium \
                 -mlarge-data-threshold=1 -march=x86-64-v2";
    let sandbox = project(RECORDS, flags);
    let assembly = text(emit(&sandbox, &["lib.c", "--core", "skylake", "--plan", "vf4-ic1-scalarepilogue"], "lib.s"));
    for expected in ["$52, %eax", ".protected\ttotal", ".long\t3", ".ldata", "pmulld"] {
        assert!(assembly.contains(expected), "no {expected} in {assembly}");
    }
    assert!(!assembly.contains("\tv"), "{assembly}");
}

#[test]
fn a_file_with_no_loop_gets_the_compilers_own_code() {
    let sandbox = Sandbox::default();
    for source in ["int table[] = {1, 2};", "int g = 3; int add(int x) { return x + g; }"] {
        sandbox.write("plain.c", source);
        let flags = ["--target=x86_64-linux-gnu", "-march=znver4", "-O3", "-c", "plain.c"];
        finish(sandbox.program(tool("clang")).args(flags)).success();
        let own = std::fs::read(sandbox.path().join("plain.o")).unwrap();
        for choice in [["--trip", "9"], ["--plan", "vf4-ic1-folded"]] {
            let ran = sandbox.run(&[&["emit", "plain.c", "--core", "znver4", "-o", "a.o"], &choice[..]].concat());
            assert!(ran.failure(0).contains("plain.c has no loop to plan"), "{source}");
            assert!(std::fs::read(sandbox.path().join("a.o")).unwrap() == own, "{source} with {choice:?}");
        }
    }
    let named = ["emit", "plain.c", "--core", "znver4", "--trip", "9", "--function", "add", "-o", "b.o"];
    assert!(sandbox.run(&named).failure(1).contains("no loop"));
}

#[test]
fn a_flag_that_cannot_be_followed_is_refused_by_name() {
    for (flag, code) in [("-fsanitize=address", 1), ("--coverage", 1), ("-fplugin=other.so", 2)] {
        let sandbox = project(RECORDS, &format!("-DGAIN=1 {flag}"));
        let said = sandbox.run(&["emit", "lib.c", "--core", "skylake", "--plan", "llvm", "-o", "a.o"]).failure(code);
        assert!(said.contains(flag), "{said}");
    }
    let sandbox = project(RECORDS, "-DGAIN=1 -fno-ident");
    let server = sandbox.serve(&[]);
    let ran = sandbox.run(&["emit", "lib.c", "--core", "skylake", "--trip", "9", "--server", &server.url, "-o", "a.o"]);
    assert!(ran.failure(2).contains("`-fno-ident` is not on this server's allow-list"));
}

#[test]
fn no_instruction_is_used_that_march_excludes() {
    let (sandbox, saxpy) = (Sandbox::default(), example("saxpy"));
    let question = [&saxpy, "--core", "a64fx", "--plan", "llvm"];
    for (flags, uses_sve) in [(&[][..], true), (&["--", "-march=armv8-a"], false)] {
        assert_eq!(text(emit(&sandbox, &[&question, flags].concat(), "a.s")).contains("ld1w"), uses_sve);
        finish(sandbox.program(tool("clang")).args(["--target=aarch64-linux-gnu", "-c", "a.s"])).success();
    }
}

const INLINED: &str = "static void add(short *restrict to, const short *from, int n) {
  for (int i = 0; i < n; i++) to[i] += from[i];
}
void undefined(void);
void runs(short *a, short *b, int n) { add(a, b, n); }
void cannot_run(short *a, short *b, int n) { undefined(); add(a, b, n); }
";

#[test]
fn an_inlined_copy_gets_a_plan_only_where_it_was_verified() {
    let sandbox = Sandbox::default();
    sandbox.write("a.c", INLINED);
    let question = ["emit", "a.c", "--core", "znver4", "--plan", "vf32-ic1-folded", "-o", "a.ll"];
    let is_planned = |name: &str| {
        let ir = std::fs::read_to_string(sandbox.path().join("a.ll")).unwrap();
        ir.split("\ndefine ").find(|it| it.contains(&format!("@{name}("))).unwrap().contains("call void @llvm.masked")
    };
    assert!(sandbox.run(&question).failure(1).contains("give --no-verify to write it: cannot_run"));
    assert!(!sandbox.path().join("a.ll").exists());
    let said = sandbox.run(&[&question[..], &["--function", "add"]].concat()).failure(0);
    assert!(said.contains("cannot_run: left to LLVM") && is_planned("runs") && !is_planned("cannot_run"), "{said}");
    sandbox.run(&[&question[..], &["--no-verify"]].concat()).success();
    assert!(is_planned("cannot_run"));
}

#[test]
fn nothing_is_written_without_an_answer() {
    let (sandbox, saxpy) = (Sandbox::default(), example("saxpy"));
    let closed = format!("http://{}", std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    for plan in ["llvm", "vf8-ic1-folded"] {
        let question = ["emit", &saxpy, "--core", "znver4", "--plan", plan, "--server", &closed, "-o", "a.o"];
        assert!(sandbox.run(&question).failure(1).contains("--no-verify") && !sandbox.path().join("a.o").exists());
    }
}

#[test]
fn llvms_own_plan_is_replaced_where_it_is_wrong() {
    let sandbox = Sandbox::default();
    sandbox.write("pick.c", crate::plugin_safety::CONDITIONAL_STRIDE);
    let said = sandbox.run(&["emit", "pick.c", "--core", "neoverse-v2", "--plan", "llvm", "-o", "a.o"]).failure(0);
    assert!(said.contains("since LLVM's own plan is wrong"), "{said}");
    crate::plugin_safety::check_conditional_stride(&sandbox, "a.o");
}

#[test]
fn a_standalone_function_assembles_anywhere_with_no_flags() {
    let source = "static const short gains[4] = {3, 1, 4, 2};
      static int calls;
      static void scale(short *restrict out, const short *in, int n, int which) {
        for (int i = 0; i < n; i++) out[i] = in[i] * gains[which & 3] + (i & 7);
      }
      int counted(short *a, int n) { for (int i = 0; i < n; i++) a[i] += 1; return ++calls; }";
    for (core, plan, triple, assembler) in [
        ("neoverse-v2", "vfx8-ic1-folded", "aarch64-linux-gnu", "aarch64-linux-gnu-as"),
        ("cortex-m55", "vf8-ic1-folded", "arm-none-eabi", "arm-none-eabi-as"),
        ("znver4", "vf32-ic1-folded-graph", "x86_64-linux-gnu", "x86_64-linux-gnu-as"),
    ] {
        let sandbox = Sandbox::default();
        sandbox.write("a.c", source);
        let question = ["a.c", "--core", core, "--plan", plan, "--standalone", "--function"];
        let assembly = text(emit(&sandbox, &[&question[..], &["scale", "--symbol", "fast"]].concat(), "fast.S"));
        assert!(
            assembly.contains(" * void fast(short *restrict out, const short *in, int n, int which);"),
            "{assembly}"
        );
        assert!(!assembly.contains("x18") && assembly.contains(".arch ") != (core == "znver4"), "{assembly}");
        finish(sandbox.program(assembler).args(["fast.S", "-o", "gnu.o"])).success();
        finish(sandbox.program(tool("clang")).args([&format!("--target={triple}"), "-Werror", "-c", "fast.S"]))
            .success();
        assert_eq!(finish(sandbox.program(tool("llvm-nm")).args(["-gj", "gnu.o"])).success(), "fast\n");
        if core == "znver4" {
            let said = sandbox.run(&[&["emit", "-o", "b.S"], &question[..], &["counted"]].concat()).failure(1);
            assert!(said.contains("static variable `calls`"), "{said}");
        }
    }
}
