//! `cargo bench --bench speed [-- simulator|compare|long|features [CORE]]`: each beside its peer in the same run.

#[path = "../../tests/common/mod.rs"]
pub mod common;
mod compare;
mod features;
mod long;
mod peers;
mod simulator;

use engine::{Request, request::Source};
use std::time::Instant;

/// With NEON, SVE2, MVE and AVX-512.
const CORES: [&str; 4] = ["neoverse-n1", "neoverse-v2", "cortex-m55", "znver4"];

fn main() {
    engine::lower::set_program(env!("CARGO_BIN_EXE_lanecost-engine").into());
    let only = argument(0);
    let benchmarks: [(_, fn()); 4] =
        [("simulator", simulator::run), ("compare", compare::run), ("long", long::run), ("features", features::run)];
    for (_, benchmark) in benchmarks.iter().filter(|(name, _)| only.as_ref().is_none_or(|only| only == name)) {
        benchmark();
    }
}

fn argument(place: usize) -> Option<String> {
    std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).nth(place)
}

fn is_wanted(core: &str) -> bool {
    argument(1).is_none_or(|only| only == core)
}

fn heading(columns: &[&str]) {
    println!("\n| {} |\n{}|", columns.join(" | "), "| --- ".repeat(columns.len()));
}

fn seconds<T>(work: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

fn least_of_three<T>(mut work: impl FnMut() -> T) -> f64 {
    [(); 3].map(|()| seconds(&mut work)).into_iter().fold(f64::MAX, f64::min)
}

/// The path of each example, in order.
fn examples() -> Vec<String> {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../examples")).unwrap();
    let mut paths: Vec<_> = files.map(|file| file.unwrap().path().display().to_string()).collect();
    paths.retain(|path| path.ends_with(".c"));
    paths.sort();
    paths
}

fn request(file: &str, core: &str, trip: &str) -> Request {
    let source = Source { name: "kernel.c".into(), text: std::fs::read_to_string(file).unwrap() };
    Request { source, core: core.into(), trips: vec![trip.parse().unwrap()], ..Request::default() }
}
