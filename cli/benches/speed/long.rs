//! How time and memory grow from a trip count of one million to ten.

use crate::common::{Sandbox, example};
use crate::{heading, seconds};
use std::process::Stdio;

/// Each with the bytes of its buffers for one iteration.
const CASES: [(&str, &str, u64); 5] = [
    ("znver4", "saxpy", 8),
    ("znver4", "dot_bytes", 2),
    ("neoverse-v2", "select_scale", 12),
    ("neoverse-n1", "divide", 24),
    ("cortex-m55", "rgb_to_gray", 4),
];

pub fn run() {
    heading(&["core", "kernel", "1 million, s", "10 million, s", "ratio", "buffers, MB", "peak beyond them, MB"]);
    for (core, kernel, bytes) in CASES {
        let [(short, _), (long, peak)] = ["1000000", "10000000"].map(|trip| time_and_peak(core, kernel, trip));
        let buffers = 10 * bytes as i64;
        println!(
            "| {core} | {kernel} | {short:.2} | {long:.2} | {:.1} | {buffers} | {} |",
            long / short,
            peak - buffers
        );
    }
}

/// Seconds, and the most megabytes that were resident.
fn time_and_peak(core: &str, kernel: &str, trip: &str) -> (f64, i64) {
    let sandbox = Sandbox::default();
    let mut command = sandbox.lanecost();
    command.args(["compare", &example(kernel), "--core", core, "--trip", trip]).stdout(Stdio::null());
    command.args(["--plan=llvm", "--plan=vf4-ic1-scalarepilogue", "--plan=vf8-ic2-scalarepilogue"]);
    // SAFETY: it is plain numbers.
    let (mut status, mut usage): (_, libc::rusage) = (0, unsafe { std::mem::zeroed() });
    let elapsed = seconds(|| {
        let process = command.spawn().map(|child| child.id()).unwrap();
        // SAFETY: both pointers are to live values.
        unsafe { libc::wait4(process as i32, &mut status, 0, &mut usage) }
    });
    assert_eq!(status, 0);
    (elapsed, usage.ru_maxrss * 1024 / 1_000_000)
}
