use crate::common::{Sandbox, finish, server::Running, server::eventually};
use crate::{SCALE, run};
use object::{Object, ObjectSymbol};
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

const QUESTION: [&str; 8] = ["compare", "a.c", "--core", "neoverse-n1", "--trip", "7", "--plan", "scalar"];

fn has_symbol(executable: &str, parts: &[&str]) -> Vec<bool> {
    let bytes = fs::read(executable).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    let names: Vec<_> = file.symbols().chain(file.dynamic_symbols()).flat_map(|symbol| symbol.name()).collect();
    parts.iter().map(|part| names.iter().any(|name| name.contains(part))).collect()
}

#[test]
fn unicorn_and_the_crates_that_its_licence_excludes_are_in_different_executables() {
    let parts = ["uc_emu_start", "_ZN4llvm", "ring_core_", "sync_wrapper"];
    assert_eq!(has_symbol(env!("CARGO_BIN_EXE_lanecost-engine"), &parts), [true, true, false, false]);
    assert_eq!(has_symbol(env!("CARGO_BIN_EXE_lanecost"), &parts[..3]), [false, false, true]);
}

#[test]
fn a_stored_answer_needs_no_engine_and_any_other_says_what_is_wrong_with_it() {
    let sandbox = Sandbox::default();
    sandbox.write("a.c", SCALE);
    let (alone, link) = (sandbox.path().join("lanecost"), sandbox.path().join("link"));
    // Another process writes the copy, since a file that a forking process has open for writing cannot be run.
    finish(sandbox.program("cp").arg(env!("CARGO_BIN_EXE_lanecost")).arg(&alone)).success();
    let ask = |program| finish(sandbox.program(program).args(QUESTION));
    assert!(ask(&alone).failure(1).contains("/lanecost-engine: No such file"));

    let other = sandbox.write("other", "#!/bin/sh\necho lanecost-engine 0.0.1 older\n");
    fs::set_permissions(&other, PermissionsExt::from_mode(0o755)).unwrap();
    finish(sandbox.program("cp").arg(other).arg("lanecost-engine")).success();
    assert!(ask(&alone).failure(1).contains("does not belong to this lanecost"));

    symlink(env!("CARGO_BIN_EXE_lanecost"), &link).unwrap();
    assert_eq!(ask(&link).success(), ask(&alone).success());
}

#[test]
fn an_interrupted_command_goes_on_from_the_loops_that_it_finished() {
    interrupt_and_resume("compare");
    interrupt_and_resume("batch");
}

fn interrupt_and_resume(verb: &str) {
    let sandbox = Sandbox::default();
    sandbox.write("a.c", String::from_iter((0..12).map(|n| SCALE.replace("scale", &format!("scale{n}")))));
    let command = |verb| {
        let mut command = sandbox.lanecost();
        command.arg(verb).args(&QUESTION[1..]).args(["--format", "json"]).env("XDG_CACHE_HOME", sandbox.path());
        command.env("RAYON_NUM_THREADS", "1");
        command
    };
    let first = Running(command(verb).stdout(std::process::Stdio::null()).spawn().unwrap());
    let (journal, mut finished) = eventually(|| {
        let path = fs::read_dir(sandbox.path().join("lanecost/unfinished")).ok()?.next()?.ok()?.path();
        let line = fs::read_to_string(&path).ok()?.lines().nth(1)?.to_owned();
        Some((path, serde_json::from_str::<model::call::MeasuredLoop>(&line).ok()?))
    });
    drop(first);
    // What it started writes nothing more once its input has closed.
    std::thread::sleep(std::time::Duration::from_millis(500));
    // The mark shows that the loop is not measured again, and the rest is a line that was cut short.
    finished.report.notes.push("kept".into());
    fs::write(&journal, format!("\n{}\n{{\"report\":", serde_json::json!(finished))).unwrap();

    finish(&mut command(verb)).success();
    assert!(!journal.exists());
    let report: model::Report = serde_json::from_str(&finish(&mut command("compare")).success()).unwrap();
    let kept = report.loops.iter().filter(|found| found.notes.contains(&"kept".into()));
    assert_eq!((report.loops.len(), kept.count()), (12, 1), "{verb}");
}

#[test]
fn a_server_on_this_machine_is_asked_directly_and_its_password_is_not_shown() {
    let sandbox = Sandbox::default();
    let (server, proxy) = (sandbox.serve(&[]), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let url = server.url.replace("://", "://me:secret@");
    let jobs = |arguments: &[&str]| {
        let mut command = sandbox.lanecost();
        command.env_remove("NO_PROXY").env_remove("no_proxy").env("LANECOST_SERVER", &url);
        let proxies =
            ["HTTPS_PROXY", "ALL_PROXY"].map(|name| (name, format!("http://{}", proxy.local_addr().unwrap())));
        finish(command.envs(proxies).arg("jobs").args(arguments))
    };
    jobs(&[]).success();
    proxy.set_nonblocking(true).unwrap();
    assert!(proxy.accept().is_err());
    assert!(!jobs(&["--help"]).success().contains("secret"));
    let error = jobs(&["--server", &format!("{url}/no path")]).failure(1);
    assert!(error.contains("127.0.0.1") && !error.contains("secret"), "{error}");
    assert!(!run(&sandbox, &format!("jobs --server={url} --no-such-option")).failure(2).contains("secret"));
}
