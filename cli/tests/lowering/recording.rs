//! A program records its own loops, and a later build is planned for that record.

use crate::common::{Sandbox, finish};
use crate::plugin::{PLUGIN, costs, mock};
use crate::tool;
use model::recording::Recording;
use std::process::Command;
use vectorizer::costs::Question;

pub const KERNELS: &str = "
void average(unsigned char *to, long to_pitch, const unsigned char *from, long from_pitch, int width, int height) {
  for (int y = 0; y < height; y++, to += to_pitch, from += from_pitch)
    for (int x = 0; x < width; x++) to[x] = (to[x] + from[x] + 1) >> 1;
}
void scale(float *to, const float *from, int n) {
  for (int i = 0; i < n; i++) to[i] = 3 * from[i] + 1;
}
int pack(short *to, const short *from, int n) {
  int count = 0;
  for (int i = 0; i < n; i++) if (from[i]) to[count++] = from[i];
  return count;
}
void unused(int *values, int n) {
  for (int i = 0; i < n; i++) values[i] *= 7;
}";

/// Blocks are 8 or 12 wide in long runs, `scale` works in place on 5 or 7 at random, and a tenth of `sparse` is not 0.
pub const MAIN: &str = r#"
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
void average(unsigned char *, long, const unsigned char *, long, int, int);
void scale(float *, const float *, int);
int pack(short *, const short *, int);
_Alignas(64) unsigned char picture[1 << 14], block[1 << 14];
_Alignas(64) float signal[64];
_Alignas(64) short sparse[1 << 13], packed[1 << 13];
int main(int count, char **arguments) {
  unsigned random = 1, sum = 0;
  for (int i = 0; i < 40; i += 10) sparse[i] = 0x5ec7;
  errno = 77;
  for (int call = 0, calls = atoi(arguments[1]); call < calls; call++) {
    random = random * 1664525 + 1013904223, picture[call & 7] = call, signal[0] = 1;
    average(block, 32, picture, 640, call & 256 ? 8 : 12, 4);
    scale(signal, signal, random >> 31 ? 5 : 7);
    sum += pack(packed, sparse, 40) + block[call & 7] + (int)signal[0];
  }
  printf("%u %d\n", sum, errno);
}"#;

fn clang(sandbox: &Sandbox, arguments: &[&str]) -> Command {
    let mut command = sandbox.program(tool("clang"));
    command.args(["-O3", "-Werror", "-fuse-ld=lld", "-Wno-unused-command-line-argument"]).args(arguments);
    command.arg(format!("-fpass-plugin={}", *PLUGIN));
    command
}

/// Builds `a.out` with these flags, and runs it on the host once.
fn recorded(flags: &[&str]) -> Sandbox {
    let sandbox = Sandbox::default();
    sandbox.write("kernels.c", KERNELS);
    sandbox.write("main.c", MAIN);
    let built = finish(clang(&sandbox, &["kernels.c", "main.c"]).args(flags).env("LANECOST_INSTRUMENT", "record"));
    assert_eq!(built.failure(0), "");
    let mut run = sandbox.program(sandbox.path().join("a.out"));
    assert!(finish(run.arg("20000").current_dir("/")).success().ends_with(" 77\n"));
    sandbox
}

fn samples(sandbox: &Sandbox) -> Vec<u8> {
    std::fs::read(sandbox.path().join("record/samples")).unwrap()
}

/// What a build of the kernels asks a server, and its remarks.
fn planned(sandbox: &Sandbox, target: &[&str]) -> (Vec<Question>, String) {
    let (url, lookups) = mock(Some(&costs("vf4-ic1-scalarepilogue", 50.0)));
    let mut build = clang(sandbox, &["-c", "kernels.c", "-Rpass=lanecost"]);
    let remarks =
        finish(build.args(target).envs([("LANECOST_URL", &*url), ("LANECOST_WORKLOAD", "record")])).failure(0);
    (lookups.try_iter().flat_map(|lookup| lookup.loops).collect(), remarks)
}

fn counts(question: &Question) -> Vec<&str> {
    question.trip.split(',').map(|part| part.split(':').next().unwrap()).collect()
}

fn values(question: &Question) -> Vec<&str> {
    question.recorded.as_ref().unwrap().arguments.iter().map(|each| each.split_once('=').unwrap().1).collect()
}

#[test]
fn a_record_replaces_the_guesses_on_every_target() {
    for flags in [&["-g"][..], &["-flto=thin"], &["-flto", "-fPIC"]] {
        let sandbox = recorded(flags);
        for target in
            [&["--target=x86_64-linux-gnu", "-march=znver4"], &["--target=aarch64-linux-gnu", "-mcpu=cortex-a76"]]
        {
            let (questions, remarks) = planned(&sandbox, target);
            let [average, scale, pack] = &questions[..] else { panic!("{flags:?} {remarks}") };
            assert_eq!((counts(average), counts(scale), counts(pack)), (vec!["8", "12"], vec!["5", "7"], vec!["40"]));
            assert!(average.trip.ends_with("@16") || average.trip.ends_with("@32"), "{}", average.trip);
            assert!(!scale.trip.contains('@'), "{}", scale.trip);
            let mut shape = values(average);
            shape.sort();
            assert_eq!(shape, ["1*trip+0", "32", "4", "640"]);
            assert_eq!((values(scale), values(pack)), (vec!["buffer0+0"], vec!["0:90,1:10"]));
            assert!(
                remarks.contains("kernels.c:15:3: remark: kept LLVM's plan: the record says that the loop is cold")
            );
        }
    }
}

#[test]
fn a_recorded_stride_replaces_the_guess_of_one_element() {
    let sandbox = Sandbox::default();
    sandbox
        .write("kernels.c", "void halve(float *x, int n, int step) { for (int i = 0; i < n; i++) x[i * step] /= 2; }");
    let main = "void halve(float *, int, int); float x[999]; int main(void) { for (int i = 0; i < 9999; i++) halve(x, 99, 7); }";
    sandbox.write("main.c", main);
    finish(clang(&sandbox, &["kernels.c", "main.c"]).env("LANECOST_INSTRUMENT", "record")).success();
    finish(&mut sandbox.program("./a.out")).success();
    let arguments = planned(&sandbox, &["-march=znver4"]).0.remove(0).arguments;
    assert!(matches!(&arguments[..], [_, step] if step.ends_with("=7")), "{arguments:?}");
}

#[test]
fn a_record_holds_no_element_of_an_array() {
    let bytes = samples(&recorded(&[]));
    assert!(!bytes.windows(8).any(|word| word == 0x5ec7_u64.to_le_bytes()));
    assert!(bytes.windows(8).any(|word| word == 640_u64.to_le_bytes()));
}

#[test]
fn threads_processes_and_runs_add_up() {
    let sandbox = Sandbox::default();
    sandbox.write("kernels.c", KERNELS);
    let main = "#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>
void scale(float *, const float *, int);
void *work(void *n) { float own[99] = {0}; for (long i = 0; i < 400000 / (long)n; i++) scale(own, own, (long)n); return 0; }
int main(int count, char **arguments) {
  pthread_t thread;
  if (count > 1) return !!work((void *)30);
  if (!fork()) work((void *)20), _exit(0);
  pthread_create(&thread, 0, work, (void *)10), pthread_join(thread, 0), wait(0);
}";
    sandbox.write("main.c", main);
    finish(clang(&sandbox, &["kernels.c", "main.c"]).env("LANECOST_INSTRUMENT", "record")).success();
    for arguments in [&[][..], &["again"]] {
        finish(sandbox.program("./a.out").args(arguments)).success();
    }
    let recording = Recording::parse(&samples(&sandbox)).unwrap();
    let trip = recording.of_file("kernels.c").remove(0).workload.trip;
    let model::trip::Distribution::Mix(mix) = trip.distribution() else { panic!("{trip}") };
    for (&(count, share), (expected_count, calls)) in mix.iter().zip([(10, 6.0), (20, 3.0), (30, 2.0)]) {
        assert!(count == expected_count && (share - calls / 11.0).abs() < 0.03, "{trip}");
    }
    assert_eq!(mix.len(), 3);
}

#[test]
fn an_edit_makes_only_its_own_nest_stale() {
    let sandbox = recorded(&[]);
    let edited = format!("int added(int *p, int n) {{ int s = 0; while (n--) s += p[n]; return s; }}{KERNELS}");
    sandbox.write("kernels.c", edited.replace("int count = 0;", "int count = n > 99;").replace("3 * from", "5 * from"));
    let (questions, remarks) = planned(&sandbox, &[]);
    assert_eq!(questions.iter().map(counts).collect::<Vec<_>>(), [vec!["8", "12"], vec!["40"]]);
    let says = |line: &str, what| remarks.lines().any(|it| it.starts_with(line) && it.contains(what));
    assert!(says("kernels.c:1:", "missing from the record") && says("kernels.c:7:", "record is stale"), "{remarks}");
    assert!(says("lanecost: warning:", "stale"), "{remarks}");

    let report = sandbox.compare(&["kernels.c", "--core", "znver4", "--workload", "record", "--plan", "llvm"]);
    assert!(report.failures.iter().any(|it| it.function == "scale" && it.reason.contains("stale")));
    let average = report.loops.iter().find(|each| each.function == "average").unwrap();
    let argument = |name| &*average.arguments.iter().find(|each| each.name == name).unwrap().value;
    assert_eq!(["from_pitch", "height", "width"].map(argument), ["640", "4", "trip"]);
    assert!(report.results.iter().any(|result| result.function == "pack" && result.trip == "40"));
}

#[test]
fn a_missing_or_damaged_record_is_said() {
    let sandbox = recorded(&[]);
    let whole = samples(&sandbox);
    for (bytes, message) in [(Vec::new(), "the record is missing"), ([b"text file", &whole[..]].concat(), "damaged")] {
        sandbox.write("record/samples", bytes);
        let (questions, remarks) = planned(&sandbox, &[]);
        assert!(questions.is_empty() && remarks.contains(message), "{remarks}");
        assert!(sandbox.run(&["compare", "kernels.c", "--workload", "record"]).failure(2).contains(message));
    }
    sandbox.write("record/samples", &whole[..whole.len() - 5]);
    assert_eq!(planned(&sandbox, &[]).0.len(), 3);
}

#[test]
fn a_program_for_arm_records_itself() {
    let sandbox = Sandbox::default();
    sandbox.write("kernels.c", KERNELS);
    sandbox.write("main.c", MAIN);
    for (target, emulator) in [("aarch64-linux-gnu", "qemu-aarch64"), ("armv7a-linux-gnueabihf", "qemu-arm")] {
        let mut build = clang(&sandbox, &["kernels.c", "main.c", "-static", &format!("--target={target}")]);
        finish(build.env("LANECOST_INSTRUMENT", "record")).success();
        finish(sandbox.program(emulator).args(["a.out", "5000"])).success();
        assert_eq!(counts(&planned(&sandbox, &[]).0[0]), ["8", "12"], "{target}");
        std::fs::remove_dir_all(sandbox.path().join("record")).unwrap();
    }
}

#[test]
fn emit_and_batch_follow_a_record() {
    let sandbox = recorded(&[]);
    let notes = sandbox.run(&["emit", "kernels.c", "--core", "znver4", "--workload", "record", "-o", "k.s"]).failure(0);
    assert!(notes.lines().any(|line| line.contains("average") && line.contains("vf")), "{notes}");
    let batch = ["batch", ".", "--core", "znver4", "--workload", "record", "--plan", "llvm", "--run", "real"];
    sandbox.run(&batch).success();
    let results = sandbox.run(&["jobs", "real", "--results", "--format", "csv"]).success();
    assert!(results.lines().any(|line| line.contains("pack") && line.contains(",40,")), "{results}");
}
