//! `compare` on every example, beside the script and one run of clang.

use crate::common::{Sandbox, finish};
use crate::peers::{Peers, script_plans};
use crate::{CORES, examples, heading, is_wanted, seconds};
use itertools::Itertools;

struct Times {
    kernel: String,
    script: f64,
    named: f64,
    default: f64,
    repeated: f64,
    clang: f64,
}

pub fn run() {
    println!(
        "\nMilliseconds, as the geometric mean over the examples; then lanecost's time over its peer's, and the worst."
    );
    heading(&["core", "script", "its 16 plans", "", "default plans and trips", "", "one clang run", "repeated", ""]);
    for core in CORES.into_iter().filter(|core| is_wanted(core)) {
        let all = examples().iter().map(|file| time(core, file)).collect_vec();
        let mean =
            |of: &dyn Fn(&Times) -> f64| (all.iter().map(|it| of(it).ln()).sum::<f64>() / all.len() as f64).exp();
        let beside = |own: fn(&Times) -> f64, peer: fn(&Times) -> f64| {
            let ratio = |times: &Times| own(times) / peer(times);
            let worst = all.iter().max_by(|one, other| ratio(one).total_cmp(&ratio(other))).unwrap();
            format!("{:.0} | {:.2}, {:.2} (`{}`)", 1e3 * mean(&own), mean(&ratio), ratio(worst), worst.kernel)
        };
        println!(
            "| {core} | {:.0} | {} | {} | {:.0} | {} |",
            1e3 * mean(&|it| it.script),
            beside(|it| it.named, |it| it.script),
            beside(|it| it.default, |it| it.script),
            1e3 * mean(&|it| it.clang),
            beside(|it| it.repeated, |it| it.clang),
        );
    }
}

/// Each cold run has a new database.
fn time(core: &str, file: &str) -> Times {
    let (peers, [first, second]) = (Peers::new(core), [(); 2].map(|()| Sandbox::default()));
    let ask = |sandbox: &Sandbox, more: &[String]| {
        seconds(|| finish(sandbox.lanecost().args(["compare", file, "--core", core]).args(more)).success())
    };
    Times {
        kernel: std::path::Path::new(file).file_stem().unwrap().to_string_lossy().into(),
        script: seconds(|| peers.script(file)),
        named: ask(&first, &[script_plans(), vec!["--trip=100".into()]].concat()),
        default: ask(&second, &[]),
        repeated: ask(&second, &[]),
        clang: seconds(|| peers.clang(file, &[], "plain.s")),
    }
}
