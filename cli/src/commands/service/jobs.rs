//! Starting jobs, and looking at them.

use super::{Failure, Global, Outcome, run::Workers};
use crate::commands::remote::Remote;
use crate::print::{self, Cell, Format, Table};
use costdb::{Job, JobFilter, JobKind, State, Window};
use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use model::{Error, Trip};
use service::{
    Backend, JobContents, Launch,
    batch::{self, CoreChoice, Defaults},
    cores,
};
use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

/// How long following a job outlasts a server or database that does not answer.
const OUTAGE: Duration = Duration::from_secs(120);

#[derive(clap::Args)]
pub struct Batch {
    /// A folder of sources, a manifest (.toml), a compile_commands.json or a source file
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Names of cores, core files, or `all` [default: the manifest's, or this machine's]
    #[arg(long = "core", value_name = "CORE", value_delimiter = ',')]
    cores: Vec<String>,
    /// A workload: a count (100), a range (1..32) or a weighted mix (7:90,1000:10) [default: a sweep]
    #[arg(long = "trip", value_name = "SPEC")]
    trips: Vec<Trip>,
    /// The folder of a record, made under LANECOST_INSTRUMENT; only the files that it saw loops run in are measured
    #[arg(long, value_name = "DIR")]
    workload: Option<PathBuf>,
    /// A plan, such as llvm or vf8-ic2-folded [default: every plan]
    #[arg(long = "plan", value_name = "NAME")]
    plans: Vec<String>,
    /// Another clang to compile with
    #[arg(long, value_name = "CLANG")]
    toolchain: Option<PathBuf>,
    /// Flags for the compiler
    #[arg(last = true, value_name = "CFLAGS")]
    flags: Vec<String>,
    #[command(flatten)]
    start: Start,
}

#[derive(clap::Args)]
pub struct Remeasure {
    /// Another clang whose costs are to be brought up to date too
    #[arg(long = "toolchain", value_name = "CLANG")]
    toolchains: Vec<PathBuf>,
    #[command(flatten)]
    start: Start,
}

#[derive(clap::Args)]
struct Start {
    /// A name for the results
    #[arg(long, value_name = "NAME")]
    run: Option<String>,
    /// Queue the job for a server or workers, and do not wait
    #[arg(long)]
    detach: bool,
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    #[command(flatten)]
    remote: Remote,
    #[command(flatten)]
    workers: Workers,
}

#[derive(clap::Args)]
pub struct Jobs {
    /// A run's name or a job's id [default: list the latest batches]
    job: Option<String>,
    /// Cancel what is left of it
    #[arg(long, requires = "job")]
    cancel: bool,
    /// Wait until it ends
    #[arg(long, requires = "job")]
    follow: bool,
    /// Print the best plan of each loop, core and trip
    #[arg(long, requires = "job")]
    results: bool,
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    #[command(flatten)]
    remote: Remote,
}

impl Batch {
    pub async fn run(self, global: &Global) -> Outcome {
        let all: Vec<_> = cores::built_in()?.iter().map(|core| core.name.clone()).collect();
        let names = self.cores.into_iter().flat_map(|core| if core == "all" { all.clone() } else { vec![core] });
        let cores = names.map(|core| CoreChoice::load(core.trim(), Path::new(""))).collect::<Result<_, _>>()?;
        let defaults =
            Defaults { cores, trips: self.trips, plans: self.plans, flags: self.flags, toolchain: self.toolchain };
        let mut listed = Vec::new();
        for input in &self.inputs {
            listed.extend(batch::list(input, &defaults.or_native(input)?)?);
        }
        if let Some(folder) = &self.workload {
            listed = batch::follow_record(listed, folder)?;
        }
        let toolchain = defaults.toolchain.clone();
        self.start.launch(global, JobContents::Batch(listed, defaults), toolchain.as_slice()).await
    }
}

impl Remeasure {
    pub async fn run(self, global: &Global) -> Outcome {
        self.start.launch(global, JobContents::Stale, &self.toolchains).await
    }
}

impl Start {
    async fn launch(&self, global: &Global, contents: JobContents, toolchains: &[PathBuf]) -> Outcome {
        let toolchains = toolchains.iter().map(|path| (path.display().to_string(), path.clone())).collect();
        let (run, workers) = (self.run.clone(), if self.detach { 0 } else { self.workers.count() });
        let launch = Launch { contents, run, workers, settings: self.workers.settings(toolchains, None) };
        let backend = self.remote.backend(global);
        backend.launch(launch, async |job| self.see_through(job, &backend).await).await?
    }

    async fn see_through(&self, job: Job, backend: &Backend) -> Outcome {
        let job = if self.detach { job } else { follow(backend, job).await? };
        show(backend, &job, self.format).await?;
        match job.state {
            State::Failed => Err(Failure::Failed("no kernel could be measured".into())),
            State::Cancelled => Err(Failure::Failed("the job was cancelled".into())),
            _ => Ok(()),
        }
    }
}

impl Jobs {
    pub async fn run(self, global: &Global) -> Outcome {
        let backend = self.remote.backend(global);
        let Some(name) = &self.job else {
            let batches = JobFilter { kind: Some(JobKind::Batch), ..JobFilter::default() };
            let jobs = backend.list(&batches, Window::default()).await?.items;
            return Ok(if self.format == Format::Json {
                print::json(&jobs)
            } else {
                print::text(&table(&jobs).render(self.format))
            }?);
        };
        let only_results = self.results && !self.follow && !self.cancel;
        let mut job = if only_results { backend.results_of(name).await } else { backend.find(name).await }?;
        if self.cancel {
            backend.cancel(&job.id).await?;
            job = backend.job(&job.id).await?;
        }
        if self.follow {
            job = follow(&backend, job).await?;
        }
        if self.results { results(&backend, &job, self.format).await } else { show(&backend, &job, self.format).await }
    }
}

async fn follow(backend: &Backend, mut job: Job) -> Result<Job, Error> {
    let style =
        ProgressStyle::with_template("{spinner} {bar:30} {pos}/{len} ({elapsed}) {msg}").expect("a valid template");
    let (bar, mut heard) = (ProgressBar::new(job.total as u64).with_style(style), Instant::now());
    while !job.state.is_finished() {
        bar.set_position((job.total - job.queued - job.running) as u64);
        bar.set_message(format!("{} failed; {}", job.failed, progress(&job)));
        tokio::time::sleep(Duration::from_millis(200)).await;
        match backend.job(&job.id).await {
            Ok(latest) => (job, heard) = (latest, Instant::now()),
            Err(Error::Environment(_)) if heard.elapsed() < OUTAGE => {}
            Err(error) => return Err(error),
        }
    }
    bar.finish_and_clear();
    Ok(job)
}

fn progress(job: &Job) -> String {
    let left = job.eta_seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    left.map_or_else(|| job.state.name(), |left| format!("{} left", HumanDuration(left)))
}

fn table(jobs: &[Job]) -> Table {
    let mut table = Table::new(&["job", "run", "state", "total", "measured", "already stored", "failed", "cancelled"]);
    for job in jobs {
        let counts = [job.total, job.measured, job.skipped, job.failed, job.cancelled];
        let names = [job.id.clone(), job.run.clone().unwrap_or_default(), progress(job)];
        table.push(names.map(Cell::from).into_iter().chain(counts.map(|count| Cell::Number(count.to_string()))));
    }
    table
}

/// The job, and why each kernel that failed did so.
async fn show(backend: &Backend, job: &Job, format: Format) -> Outcome {
    let failures = backend.items(&job.id, Some(State::Failed)).await?;
    if format == Format::Json {
        return Ok(print::json(&serde_json::json!({ "job": job, "failures": failures }))?);
    }
    for item in failures {
        let reason = item.problem.map(|problem| problem.detail).unwrap_or_default();
        eprintln!("{}", Format::Table.escape(&format!("{} on {}: {reason}", item.label, item.core)));
    }
    Ok(print::text(&table(std::slice::from_ref(job)).render(format))?)
}

async fn results(backend: &Backend, job: &Job, format: Format) -> Outcome {
    let mut table = Table::new(&["kernel", "core", "function", "loop", "trip", "best", "speed-up", "LLVM's regret"]);
    let mut reports = Vec::new();
    for item in backend.items(&job.id, None).await? {
        // A kernel that failed is listed with an empty report, so that a diff of these results sees the failure.
        let report = match item.state {
            State::Done => backend.report(&job.id, item.position).await?,
            State::Failed => model::Report::default(),
            _ => continue,
        };
        for choice in &report.choices {
            let names = [&item.label, &item.core, &choice.function, &choice.location, &choice.trip, &choice.best];
            let speedup = Cell::number(choice.speedup, |speedup| format!("{speedup:.2}"));
            let regret = Cell::number(choice.llvm_regret, print::percent);
            table.push(names.map(Cell::from).into_iter().chain([speedup, regret]));
        }
        reports.extend((format == Format::Json).then(|| serde_json::json!({ "item": item, "report": report })));
    }
    Ok(if format == Format::Json { print::json(&reports) } else { print::text(&table.render(format)) }?)
}
