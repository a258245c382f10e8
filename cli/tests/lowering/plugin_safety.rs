//! What the plugin does when LLVM, the disk, the server or the plugin itself goes wrong.

use crate::common::{Sandbox, finish};
use crate::plugin::{PLUGIN, TWO_LOOPS, clang, costs, mock, with_plugin};
use crate::tool;

pub const CONDITIONAL_STRIDE: &str = "void pick(const int *c, const int *a, int *restrict out, int n) { for (int i = 0; i < n; i++) if (c[i] > 0) out[i] = a[2 * i]; }";

/// Runs an object for [`CONDITIONAL_STRIDE`] on an array that ends with its last element that is read.
pub fn check_conditional_stride(sandbox: &Sandbox, object: &str) {
    let main = "#include <sys/mman.h>
      void pick(const int *, const int *, int *, int);
      int out[64], c[64];
      int main(void) {
        char *page = mmap(0, 131072, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        mprotect(page + 65536, 65536, PROT_NONE);
        for (int last = 0; last < 60; last++) c[last] = 1, pick(c, (int *)(page + 65536) - 2 * last - 1, out, last + 2);
      }";
    sandbox.write("main.c", main);
    let link = ["--target=aarch64-linux-gnu", "-fuse-ld=lld", "-static", "main.c", object];
    finish(sandbox.program(tool("clang")).args(link)).success();
    finish(sandbox.program("qemu-aarch64").args(["-cpu", "max,sve128=on", "a.out"])).success();
}

#[test]
fn llvms_own_wrong_plan_is_never_kept() {
    let sandbox = Sandbox::default();
    sandbox.write("a.c", CONDITIONAL_STRIDE);
    let plans = [serde_json::json!({"plan": "vfx4-ic1-scalarepilogue", "cycles": 9.0, "interval": 0.0})];
    let wrong =
        serde_json::json!({"measured": {"tie_margin": 0.05, "plans": plans, "llvm_is_wrong": true}}).to_string();
    for (answer, remark) in
        [(&*wrong, "LLVM's plan, which fails verification"), ("\"pending\"", "with its loads mended")]
    {
        let mut clang = sandbox.program(tool("clang"));
        clang.args(["--target=aarch64-linux-gnu", "-mcpu=neoverse-v2", "-O3", "-c", "a.c", "-Rpass=lanecost"]);
        clang.arg(format!("-fpass-plugin={}", *PLUGIN)).env("LANECOST_URL", mock(Some(answer)).0);
        let said = finish(&mut clang).failure(0);
        assert!(said.contains(remark), "{said}");
        check_conditional_stride(&sandbox, "a.o");
    }
}

#[test]
fn an_empty_endless_loop_does_not_hang_the_compiler() {
    let sandbox = Sandbox::default();
    sandbox.write("a.c", "void halt(void) { for (;;); }");
    let mut clang = sandbox.program("timeout");
    clang.arg("120").arg(tool("clang")).args(["--target=x86_64-linux-gnu", "-march=znver4", "-O3", "-c", "a.c"]);
    finish(clang.arg(format!("-fpass-plugin={}", *PLUGIN)).env("LANECOST_URL", mock(None).0)).failure(0);
}

#[test]
fn a_cortex_m_plan_flushes_denormals_only_where_clang_does() {
    let sandbox = Sandbox::default();
    sandbox.write("a.c", TWO_LOOPS.replace("total += values[i]", "total += values[i] * 3"));
    for plan in ["vf4-ic1-scalarepilogue", "vf4-ic1-scalarepilogue-graph"] {
        let emit = |function, flag| {
            let question = ["emit", "a.c", "--core", "cortex-m55", "--plan", plan, "--no-verify", "-o", "a.s"];
            sandbox.run(&[&question[..], &["--function", function, "--", flag]].concat())
        };
        emit("scale", "-O3").success();
        emit("sum", "-fdenormal-fp-math=preserve-sign").success();
        assert!(emit("sum", "-O3").failure(1).contains("denormals"), "{plan}");
    }
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "only a debug build panics on request")]
fn a_panic_leaves_llvms_code_and_one_warning() {
    let sandbox = Sandbox::default();
    let url = mock(Some(&costs("vf16-ic1-folded-graph", 50.0))).0;
    let instructions = |assembly: String| -> Vec<String> {
        assembly.lines().filter(|line| line.starts_with("\tv")).map(Into::into).collect()
    };
    let plain = instructions(finish(clang(&sandbox, TWO_LOOPS).arg("-g")).success());
    for stage in ["decide", "apply"] {
        let ran =
            finish(with_plugin(&sandbox, TWO_LOOPS).arg("-g").env("LANECOST_URL", &url).env("LANECOST_PANIC", stage));
        let said = &ran.stderr;
        assert!(said.starts_with("lanecost: warning: internal error") && said.lines().count() == 1, "{said}");
        assert_eq!(instructions(ran.success()), plain, "{stage}");
    }
}

#[test]
fn a_recorded_choice_outlives_a_pending_answer_and_a_full_disk() {
    let sandbox = Sandbox::default();
    let record = |answer: &str, source: &str, blocks: &str| {
        let compile = with_plugin(&sandbox, source);
        let mut shell = sandbox.program("sh");
        shell.args(["-c", &format!("ulimit -f {blocks}; exec \"$@\""), "sh"]).arg(compile.get_program());
        shell.args(compile.get_args()).env("LANECOST_URL", mock(Some(answer)).0).env("LANECOST_RECORD", "plans.toml");
        finish(shell.arg("-fno-crash-diagnostics"));
        std::fs::read_to_string(sandbox.path().join("plans.toml")).unwrap()
    };
    let winner = costs("vf8-ic1-folded", 50.0);
    let first = record(&winner, TWO_LOOPS, "unlimited");
    assert_eq!(first.matches("vf8-ic1-folded").count(), 2);
    assert_eq!(record("\"pending\"", TWO_LOOPS, "unlimited"), first);
    assert_eq!(record(r#"{"failed": {"reason": "no"}}"#, TWO_LOOPS, "unlimited"), first);
    let many = (3..20).map(|by| format!("void f{by}(int *a, int n) {{ for (int i = 0; i < n; i++) a[i] ^= {by}; }}"));
    let many: String = many.collect();
    assert_eq!(record(&winner, &many, "1"), first);
    assert_eq!(record(&winner, &many, "unlimited").lines().count(), 20);
}

#[test]
fn a_server_on_this_machine_is_asked_directly_and_its_password_is_not_shown() {
    let sandbox = Sandbox::default();
    let ((proxy, proxied), (url, asked)) = (mock(None), mock(Some("42")));
    let mut clang = with_plugin(&sandbox, TWO_LOOPS);
    clang.envs(["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"].map(|name| (name, &proxy)));
    clang.env_remove("NO_PROXY").env_remove("no_proxy").env("LANECOST_URL", url.replace("//", "//me:secret@"));
    let said = finish(&mut clang).failure(0);
    assert!(said.contains("no costs from") && !said.contains("secret"), "{said}");
    assert_eq!((asked.try_iter().count(), proxied.try_iter().count()), (1, 0));
}
