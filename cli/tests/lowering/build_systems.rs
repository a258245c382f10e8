//! The plugin under CMake, Meson, Autotools with libtool, and ccache.

use crate::common::{Sandbox, finish};
use crate::plugin::{PLUGIN, costs, mock};
use crate::tool;

const SOURCE: &str =
    "void scale(float *restrict a, const float *b, int n) { for (int i = 0; i < n; i++) a[i] = b[i] * 3; }";

/// Runs a shell command that builds a shared library under ThinLTO, with the flags that the manual gives.
fn check(files: &[(&str, &str)], command: &str, library: &str) {
    let sandbox = Sandbox::default();
    for (name, text) in files.iter().chain(&[("scale.c", SOURCE)]) {
        sandbox.write(name, text);
    }
    let flags = format!("-O3 -march=znver4 -flto=thin -fpass-plugin={} -Xclang=-Rpass=lanecost", *PLUGIN);
    let mut shell = sandbox.program("sh");
    shell.args(["-ec", &format!("exec 2>&1; {command}")]).env("CC", tool("clang")).env("CFLAGS", flags);
    shell.env("LDFLAGS", "-fuse-ld=lld").env("LANECOST_URL", mock(Some(&costs("vf8-ic1-folded", 50.0))).0);
    let log = finish(&mut shell).success();
    assert!(log.contains("remark: chose vf8-ic1-folded"), "{log}");
    let code = finish(sandbox.program(tool("llvm-objdump")).args(["--disassemble-symbols=scale", library])).success();
    assert!(code.contains("{%k"), "{code}");
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "it builds for x86")]
fn cmake() {
    let lists = "cmake_minimum_required(VERSION 3.13)\nproject(scale C)\nadd_library(scale SHARED scale.c)\n";
    check(&[("CMakeLists.txt", lists)], "cmake -B build -G Ninja; ninja -C build", "build/libscale.so");
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "it builds for x86")]
fn meson() {
    let build = "project('scale', 'c')\nshared_library('scale', 'scale.c')\n";
    check(&[("meson.build", build)], "meson setup build --buildtype=plain; ninja -C build", "build/libscale.so");
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "it builds for x86")]
fn autotools() {
    let configure =
        "AC_INIT(scale, 1)\nAM_INIT_AUTOMAKE(foreign)\nLT_INIT(disable-static)\nAC_CONFIG_FILES(Makefile)\nAC_OUTPUT\n";
    let makefile = "lib_LTLIBRARIES = libscale.la\nlibscale_la_SOURCES = scale.c\n";
    // libtool passes a linker's name on only inside the compiler's.
    let command = "autoreconf -i; ./configure CC=\"$CC $LDFLAGS\" NM=\"${CC%clang}llvm-nm\"; make";
    check(&[("configure.ac", configure), ("Makefile.am", makefile)], command, ".libs/libscale.so");
}

#[test]
fn ccache_never_serves_an_object_from_other_settings() {
    let sandbox = Sandbox::default();
    sandbox.write("scale.c", SOURCE);
    let compile = |plugin: &str, variables: &[(&str, &str)]| {
        let mut ccache = sandbox.program("ccache");
        ccache.arg(tool("clang")).args(["--target=x86_64-linux-gnu", "-march=znver4", "-O3", "-MD", "-c", "scale.c"]);
        ccache.arg(format!("-fpass-plugin={}", plugin.trim())).envs(variables.iter().copied());
        let said = finish(ccache.env("CCACHE_DIR", sandbox.path().join("cache"))).failure(0);
        (std::fs::read(sandbox.path().join("scale.o")).unwrap(), said)
    };
    let mut objects = Vec::new();
    for plan in ["vf8-ic1-folded", "vf4-ic1-folded"] {
        let url = mock(Some(&costs(plan, 50.0))).0;
        let (live, said) =
            compile(&PLUGIN, &[("LANECOST_URL", &url), ("LANECOST_RECORD", "plans.toml"), ("LANECOST_TRIP", "7")]);
        assert_eq!(said, "");
        let mut pin = sandbox.lanecost();
        pin.args(["plugin-path", "--snapshot", "plans.toml", "--trip", "7"])
            .env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
        let pinned = finish(&mut pin).success();
        assert!(compile(&pinned, &[("LANECOST_TRIP", "9")]).0 == live && compile(&pinned, &[]).0 == live);
        objects.push(live);
    }
    assert!(objects[0] != objects[1]);
    let counters =
        finish(sandbox.program("ccache").arg("--print-stats").env("CCACHE_DIR", sandbox.path().join("cache")));
    assert!(counters.success().lines().any(|line| line.ends_with("_cache_hit\t2")));
    assert!(
        compile(&PLUGIN, &[("CCACHE_DEPEND", "1"), ("LANECOST_SNAPSHOT", "plans.toml")])
            .1
            .contains("plugin-path --snapshot")
    );
}
