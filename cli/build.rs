fn main() {
    // Loading libLLVM takes longer than most answers do. These come first, so the linker drops that library.
    let archives = std::env::var("DEP_LANECOST_BRIDGE_ARCHIVES").expect("the bridge's build script lists them");
    for archive in archives.split_whitespace() {
        println!("cargo:rustc-link-lib=static:-bundle={archive}");
    }
    for library in ["z", "zstd"] {
        println!("cargo:rustc-link-lib=dylib={library}");
    }
    println!("cargo:rerun-if-changed=build.rs");
}
