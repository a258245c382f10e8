//! What the API and the workers of one process share.

use crate::{cores, engine, limits::LIMITS, metrics::Metrics, sandbox::Sandbox, tools::Tools};
use costdb::{Database, Item, Job, JobKind, NewItem, NewJob, Question, Setting};
use futures::future::BoxFuture;
use model::Error;
use std::{path::PathBuf, sync::Arc, time::Duration};
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::watch,
};
use tokio_util::sync::CancellationToken;

/// How often the database is asked about what other processes have done.
pub const POLL: Duration = Duration::from_millis(100);

/// How long questions under way may take to finish once a shutdown has begun.
pub const GRACE: Duration = Duration::from_secs(20);

pub struct Settings {
    /// Other compilers, by name.
    pub toolchains: Vec<(String, PathBuf)>,
    /// What confined code may read besides the toolchains. Without it, the code is the user's own and is not confined.
    pub confinement: Option<Vec<PathBuf>>,
    /// For each measurement.
    pub seconds: u64,
    pub memory_bytes: u64,
    /// How long a worker may be silent before its item goes to another.
    pub lease: Duration,
}

pub struct Service {
    pub database: Database,
    pub tools: Tools,
    /// Or why code cannot be run safely here.
    pub sandbox: Result<Sandbox, Error>,
    pub(crate) lease: Duration,
    pub metrics: Metrics,
    /// Signals that this process has queued work.
    pub(crate) queued: watch::Sender<()>,
    /// Signals that this process has ended an item.
    pub finished: watch::Sender<()>,
    /// Once cancelled, no more work is taken, and batch work is given back.
    pub stopping: CancellationToken,
    /// Once cancelled, nothing more is waited for.
    pub stopped: CancellationToken,
}

impl Service {
    pub async fn new(database: Database, settings: Settings) -> Result<Arc<Self>, Error> {
        engine::hold(&engine::program()?)?;
        // A missing or mismatched engine would fail every item.
        cores::built_in()?;
        database.prepare_queue().await?;
        let tools = Tools::new(&settings.toolchains)?;
        let sandbox = Sandbox::open(settings.seconds, settings.memory_bytes);
        let sandbox = match settings.confinement {
            Some(readable) => {
                let sandbox = sandbox.confined_to(tools.paths(), &readable);
                sandbox.verify().await.map(|()| sandbox)
            }
            None => Ok(sandbox),
        };
        Ok(Arc::new(Self {
            database,
            tools,
            sandbox,
            lease: settings.lease,
            metrics: Metrics::new(),
            queued: watch::Sender::new(()),
            finished: watch::Sender::new(()),
            stopping: CancellationToken::new(),
            stopped: CancellationToken::new(),
        }))
    }

    /// Begins a graceful shutdown.
    pub fn stop(&self) {
        self.stopping.cancel();
        let stopped = self.stopped.clone();
        tokio::spawn(async move {
            tokio::time::sleep(GRACE).await;
            stopped.cancel();
        });
    }

    /// The future is boxed so that it is compiled once, and not again in each crate that awaits it.
    pub fn submit<'a>(&'a self, job: &'a NewJob) -> BoxFuture<'a, costdb::Result<Job>> {
        Box::pin(async move {
            let job = self.database.submit(job, LIMITS.queue(job.kind)).await?;
            tracing::info!(job = job.id, kind = ?job.kind, run = job.run, queued = job.queued, skipped = job.skipped, "job accepted");
            self.enqueue().await;
            Ok(job)
        })
    }

    /// Hands recorded items to the queue. Every worker does so each second, so a failure here only delays them.
    pub(crate) async fn enqueue(&self) {
        match self.database.enqueue().await {
            Ok(true) => self.queued.send_replace(()),
            Ok(false) => {}
            Err(error) => tracing::warn!(%error, "cannot queue work"),
        }
    }

    /// A batch of everything that has only stale costs or that the machine failed on, and whose compiler is here.
    pub async fn stale_job(&self, run: Option<String>) -> costdb::Result<NewJob> {
        self.tools.refresh();
        let items = self.database.stale(|setting| self.stamp_today(setting)).await?;
        let items = items.into_iter().take(LIMITS.job_items).collect();
        Ok(NewJob { kind: JobKind::Batch, run, attended: false, kernels: Vec::new(), items })
    }

    /// A batch that asks all that this job asked, of today's tools. What could not be read stays failed.
    pub async fn repeated_job(&self, job: Job) -> Result<NewJob, Error> {
        self.tools.refresh();
        let items =
            self.database.all_items(&job.id).await?.into_iter().map(|Item { label, question, error, .. }| {
                if question.kernel.is_empty() {
                    return Ok(NewItem { label, question, error });
                }
                let stamp = self.tools.stamp(question.setting.toolchain.as_deref())?;
                Ok(NewItem { label, question: Question { stamp, ..question }, error: None })
            });
        let items = items.collect::<Result<_, Error>>()?;
        Ok(NewJob { kind: JobKind::Batch, run: job.run, attended: false, kernels: Vec::new(), items })
    }

    fn stamp_today(&self, setting: &Setting) -> Option<String> {
        self.tools.stamp(setting.toolchain.as_deref()).ok()
    }

    /// Keeps the queue in step with the tools, and forgets old questions. It never ends.
    pub async fn keep_house(&self) {
        const DAY: Duration = Duration::from_secs(24 * 3600);
        let (mut known, mut swept) = (Vec::new(), None::<std::time::Instant>);
        loop {
            let stamps = self.tools.stamps();
            if stamps != known && self.database.restamp(|setting| self.stamp_today(setting)).await.is_ok() {
                known = stamps;
            }
            if swept.is_none_or(|swept| swept.elapsed() > DAY / 24)
                && self.database.forget_jobs(DAY.as_millis() as i64).await.is_ok()
                && self.database.delete_void_tasks().await.is_ok()
            {
                swept = Some(std::time::Instant::now());
            }
            tokio::time::sleep(Duration::from_secs(5)).await;
        }
    }
}

/// Catches SIGTERM and SIGINT from now on, and ends at the first of them.
pub fn termination() -> std::io::Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}
