//! Reading jobs, alike from a database and from a server.

use crate::{
    Backend,
    diff::{MeasuredFile, Run, Stored, Unmeasured},
    wire::{JobItem, Kind, not_found},
};
use costdb::{Job, JobFilter, Lookup, Page, State, Window};
use model::{Error, Report, digest::Digest};
use tokio::task::block_in_place;

impl Backend {
    /// Newest first.
    pub async fn list(&self, filter: &JobFilter, window: Window) -> Result<Page<Job>, Error> {
        match self {
            Self::Local(local) => Ok(local.open().await?.jobs(filter, window).await?),
            Self::Remote(client) => block_in_place(|| client.get(&["jobs"], &(filter, window))),
        }
    }

    pub async fn job(&self, id: &str) -> Result<Job, Error> {
        match self {
            Self::Local(local) => Ok(local.open().await?.job(id).await?.ok_or_else(|| not_found("job", id))?),
            Self::Remote(client) => block_in_place(|| client.get(&["jobs", id], &())),
        }
    }

    /// The latest job of the run with this name, or else the job with this id.
    pub async fn find(&self, name: &str) -> Result<Job, Error> {
        let filter = JobFilter { run: Some(name.into()), ..JobFilter::default() };
        match self.list(&filter, Window { offset: 0, limit: 1 }).await?.items.pop() {
            Some(job) => Ok(job),
            None => self.job(name).await.map_err(|error| match error {
                Error::Usage(_) => Error::Usage(format!("there is no run or job `{name}`; `lanecost jobs` lists them")),
                other => other,
            }),
        }
    }

    pub async fn cancel(&self, id: &str) -> Result<(), Error> {
        match self {
            Self::Local(local) => Ok(local.open().await?.cancel(id).await?),
            Self::Remote(client) => block_in_place(|| client.post::<Job>(&["jobs", id, "cancel"], &()).map(drop)),
        }
    }

    /// All of a job's items, or all that are in one state.
    pub async fn items(&self, id: &str, state: Option<State>) -> Result<Vec<JobItem>, Error> {
        let mut items = Vec::new();
        loop {
            let window = Window { offset: items.len() as u32, limit: Window::LARGEST };
            let page: Page<JobItem> = match self {
                Self::Local(local) => local
                    .open()
                    .await?
                    .items_with_digests(id, state, window)
                    .await?
                    .map(|(item, digest)| JobItem::new(item, digest.as_ref())),
                Self::Remote(client) => block_in_place(|| {
                    client.get(&["jobs", id, "items"], &(serde_json::json!({ "state": state }), window))
                })?,
            };
            if page.items.is_empty() {
                return Ok(items);
            }
            items.extend(page.items);
        }
    }

    /// The job that a run's name stands for, or else the job with this id. Unlike [`Self::find`], it passes over later
    /// jobs of the run that got no result.
    pub async fn results_of(&self, name: &str) -> Result<Job, Error> {
        let latest = self.find(name).await?;
        if latest.id == name || !latest.state.is_finished() || latest.measured + latest.skipped > 0 {
            return Ok(latest);
        }
        match self {
            Self::Local(local) => Ok(local.open().await?.run(name).await?.unwrap_or(latest)),
            Self::Remote(client) => block_in_place(|| client.get(&["runs", name], &())),
        }
    }

    /// Like [`Self::results_of`], for a job that must have ended.
    pub async fn ended(&self, name: &str) -> Result<Job, Error> {
        match self.results_of(name).await? {
            job if job.state.is_finished() => Ok(job),
            job => Err(Error::Limit(format!("`{name}` is still {}", job.state.name()))),
        }
    }

    /// The costs of a job that has ended, those of `plan` among them, under this name.
    pub async fn run(&self, name: &str, job: &Job, plan: &str) -> Result<Run, Error> {
        let mut files = Vec::new();
        match self {
            Self::Local(local) if Digest::always_has(plan) => {
                let digests = local.open().await?.digests(&job.id).await?;
                files.extend(
                    digests.into_iter().map(|(item, digest)| measured(&job.id, JobItem::new(item, None), digest)),
                );
            }
            _ => {
                for item in self.items(&job.id, None).await? {
                    let digest = match item.state {
                        State::Done => Some(Digest::of(&self.report(&job.id, item.position).await?, plan)),
                        _ => None,
                    };
                    files.push(measured(&job.id, item, digest));
                }
            }
        }
        let name = match &job.run {
            Some(run) if name == job.id => format!("{run} (job {name})"),
            Some(run) if self.find(run).await?.id != job.id => {
                format!("{run} (job {}; its latest got no result)", job.id)
            }
            _ => name.into(),
        };
        Ok(Run { name, files })
    }

    /// The costs that an item got, with the tools of its day.
    pub async fn report(&self, id: &str, position: i64) -> Result<Report, Error> {
        let database = match self {
            Self::Local(local) => local.open().await?,
            Self::Remote(client) => {
                return block_in_place(|| client.get(&["jobs", id, "items", &position.to_string(), "report"], &()));
            }
        };
        if let Some(item) = database.item(id, position).await?
            && let Lookup::Found(report) = database.lookup(&item.question).await?
        {
            return Ok(*report);
        }
        Err(Kind::Conflict.because(format!("item {position} of job {id} has no costs")).into())
    }
}

fn measured(job: &str, item: JobItem, digest: Option<Digest>) -> MeasuredFile {
    let digest = digest.ok_or_else(|| match item.problem {
        Some(problem) if item.state != State::Cancelled => Unmeasured::Failed(problem.detail),
        _ => Unmeasured::Stopped(item.state),
    });
    MeasuredFile {
        file: item.label,
        core: item.core,
        stored: Stored {
            kernel: item.kernel,
            toolchain: item.toolchain,
            job: Some(job.into()),
            position: Some(item.position),
        }
        .into(),
        digest,
    }
}
