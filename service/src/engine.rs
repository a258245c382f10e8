//! Runs `lanecost-engine`, which holds LLVM and Unicorn. [`model::call`] describes the exchange.

use crate::progress::Task;
use installation::ENGINE_BUILD;
use model::Error;
use model::call::{CALL_COMMAND, Call, MeasuredLoop, Message};
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::OnceLock;

const NAME: &str = "lanecost-engine";
const REMEDY: &str = "Install lanecost again, and keep `lanecost` and `lanecost-engine` in one folder.";

/// How often a call is started if the engine is killed from outside, or finds that the machine failed.
const TRIES: usize = 3;

static HELD: OnceLock<File> = OnceLock::new();

/// Where the engine is installed: beside this program.
fn installed() -> Result<PathBuf, Error> {
    Ok(std::env::current_exe().map_err(Error::io("/proc/self/exe"))?.with_file_name(NAME))
}

/// The path by which the engine is started, in this process or in any that it starts.
pub(crate) fn program() -> Result<PathBuf, Error> {
    HELD.get().map_or_else(installed, |file| Ok(format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd()).into()))
}

/// Opens the engine's file, so that a process that runs for long keeps its own engine through an upgrade.
pub(crate) fn hold(path: &Path) -> Result<(), Error> {
    let file = File::open(path).map_err(|error| cannot_start(path, error))?;
    HELD.get_or_init(|| file);
    Ok(())
}

/// Starts the engine for one call, and waits for the answer. [`Call`] says which type that has.
pub fn call<T: DeserializeOwned>(call: &Call) -> Result<T, Error> {
    call_noting(call, &mut drop)
}

/// The same, with each loop handed to `note` as it is finished.
pub(crate) fn call_noting<T: DeserializeOwned>(call: &Call, note: &mut dyn FnMut(MeasuredLoop)) -> Result<T, Error> {
    let task = Task::begin(match call {
        Call::Compare(_) | Call::Resume { .. } => "Measuring loops",
        Call::Explain { .. } => "Explaining loops",
        Call::TimeNatively { .. } | Call::RunCalibration { .. } => "Timing on this machine",
        Call::Fit(_) | Call::Calibrate { .. } => "Fitting",
        _ => "Working",
    });
    let mut listen = |message| match message {
        Message::Progress { done, total } => task.advance(done as usize, total as usize),
        Message::Finished(measured) => note(*measured),
        Message::Answer(_) => unreachable!("the answer ends the exchange"),
    };
    let mut line = serde_json::to_vec(call).map_err(|error| Error::Usage(error.to_string()))?;
    line.push(b'\n');
    let mut tries = 1;
    let answer = loop {
        let error = match run(&line, &mut listen) {
            Ok(Ok(answer)) => break answer,
            Ok(Err(status)) if is_killed(status) => Error::Environment(format!("{NAME} was killed ({status})")),
            Ok(Err(status)) => Error::Bug(format!("{NAME} ended with {status}")),
            Err(error) => error,
        };
        if tries == TRIES || !matches!(error, Error::Environment(_)) {
            return Err(error);
        }
        tries += 1;
    };
    serde_json::from_str(answer.get()).map_err(|error| Error::Bug(format!("{NAME} answered nonsense: {error}")))
}

/// These signals come from outside, and say nothing of the code that was being measured.
pub(crate) fn is_killed(status: ExitStatus) -> bool {
    matches!(status.signal(), Some(libc::SIGKILL | libc::SIGTERM))
}

/// The answer, or how the engine ended without one.
fn run(call: &[u8], listen: &mut dyn FnMut(Message)) -> Result<Result<Box<RawValue>, ExitStatus>, Error> {
    let program = program()?;
    let mut command = Command::new(&program);
    command.arg0(NAME).arg(CALL_COMMAND).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().map_err(|error| cannot_start(&program, error))?;
    let other_build = match exchange(&mut child, call, listen) {
        Exchange::Answered(answer) => {
            // The answer need not wait while the engine's memory is freed.
            std::thread::spawn(move || child.wait());
            return answer.map(Ok);
        }
        Exchange::Unanswered => None,
        Exchange::OtherBuild(build) => {
            // Left to end by itself, it would complain of its empty input.
            if !build.is_empty() {
                child.kill().ok();
            }
            Some(build)
        }
    };
    // Waiting closes its input, which ends it.
    let status = child.wait().map_err(Error::io(NAME))?;
    match other_build.filter(|build| !build.is_empty() || !is_killed(status)) {
        None => Ok(Err(status)),
        Some(build) => Err(Error::Environment(format!(
            "{} does not belong to this lanecost: it names itself {build:?}, not {ENGINE_BUILD:?}. {REMEDY}",
            installed()?.display()
        ))),
    }
}

enum Exchange {
    Answered(Result<Box<RawValue>, Error>),
    Unanswered,
    /// With the first line that the program wrote.
    OtherBuild(String),
}

fn exchange(child: &mut Child, call: &[u8], listen: &mut dyn FnMut(Message)) -> Exchange {
    let (mut output, mut build) = (BufReader::new(child.stdout.take().expect("it is piped")), String::new());
    (&mut output).take(200).read_line(&mut build).ok();
    if build.trim_end() != ENGINE_BUILD {
        return Exchange::OtherBuild(build.trim_end().into());
    }
    // An engine that stops reading has failed, and its status says how.
    child.stdin.as_mut().expect("it is piped").write_all(call).ok();
    // Any other line was printed by LLVM or Unicorn.
    for message in output.split(b'\n').map_while(Result::ok).flat_map(|line| serde_json::from_slice(&line)) {
        match message {
            Message::Answer(answer) => return Exchange::Answered(answer),
            other => listen(other),
        }
    }
    Exchange::Unanswered
}

fn cannot_start(program: &Path, error: std::io::Error) -> Error {
    Error::Environment(format!("cannot start the engine, {}: {error}. {REMEDY}", program.display()))
}
