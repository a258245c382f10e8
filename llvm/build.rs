mod config;

use config::{PREFIX, ask, find_config};
use std::{fs, path::Path};

const ADVICE: &str = "On Debian or Ubuntu, run `apt-get install llvm-22-dev libclang-22-dev clang-22 lld-22`. \
                      Elsewhere, install LLVM 22 with its headers and shared library, and set LLVM_SYS_221_PREFIX \
                      to the folder that holds bin/llvm-config.";
const COMPONENTS: [&str; 8] = ["executionengine", "x86", "arm", "aarch64", "passes", "irreader", "bitwriter", "linker"];

struct NoSharedLibrary;

fn main() {
    println!("cargo:rerun-if-changed=cpp");
    println!("cargo:rerun-if-env-changed={PREFIX}");
    let why = match find_config().map(|config| build(&config)) {
        Ok(Ok(())) => return,
        Ok(Err(NoSharedLibrary)) => "its shared library is missing".into(),
        Err(unusable) => unusable.to_string(),
    };
    println!("cargo::error=lanecost needs LLVM 22, but {why}. {ADVICE}");
}

fn build(config: &Path) -> Result<(), NoSharedLibrary> {
    let answer = |question| ask(config, &["--link-shared", question]).ok_or(NoSharedLibrary);
    let mut sources: Vec<_> = fs::read_dir("cpp").unwrap().map(|entry| entry.unwrap().path()).collect();
    sources.retain(|path| path.extension().is_some_and(|extension| extension == "cpp"));
    sources.sort();

    let mut build = cc::Build::new();
    // The bridge only forwards calls, so optimising it buys nothing but build time.
    build.cpp(true).opt_level(0).flag("-isystem").flag(answer("--includedir")?).files(sources);
    for flag in answer("--cxxflags")?.split_whitespace().filter(|flag| !flag.starts_with("-I")) {
        build.flag(flag);
    }
    build.compile("lanecost_bridge");
    println!("cargo:rustc-link-search=native={}", answer("--libdir")?);
    for library in answer("--libs")?.split_whitespace() {
        println!("cargo:rustc-link-lib=dylib={}", library.trim_start_matches("-l"));
    }
    // Where LLVM was built without them, the binary uses the shared library too.
    let archives = ask(config, &[&["--link-static", "--libs"], &COMPONENTS[..]].concat()).unwrap_or_default();
    println!("cargo::metadata=archives={}", archives.replace("-lLLVM", "LLVM"));
    println!("cargo:rustc-env=LANECOST_LLVM_VERSION={}", answer("--version")?);
    println!("cargo:rustc-env=LANECOST_LLVM_BINDIR={}", answer("--bindir")?);
    Ok(())
}
