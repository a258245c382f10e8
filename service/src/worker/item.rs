//! What a worker does with one item.

use crate::{
    Service,
    sandbox::{Document, Threads, Work},
};
use costdb::{Assignment, Delivery, Ending, JobKind, Kernel, Question, Retry};
use model::{Error, Report, Request, explanation::Listing};
use serde::de::DeserializeOwned;
use serde_json::value::{RawValue, to_raw_value};
use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, Instant},
};

/// The pauses between the attempts at an item on which the machine fails: when someone may be waiting, and when not.
const BRIEF_PAUSES: [u64; 2] = [250, 500];
const LONG_PAUSES: [u64; 6] = [1000, 2000, 4000, 8000, 16_000, 32_000];

/// How soon a worker notices that its item was cancelled.
const WATCH: Duration = Duration::from_secs(1);

/// Why an item got no answer.
enum Stop {
    Failed(Error),
    /// The database is down, or the tools are not the item's.
    Postponed(Error),
    Unwanted,
    ShuttingDown,
}

impl From<costdb::Error> for Stop {
    fn from(error: costdb::Error) -> Self {
        match error {
            costdb::Error::Record(_) => Self::Failed(Error::Bug(error.to_string())),
            _ => Self::Postponed(error.into()),
        }
    }
}

impl Service {
    /// `is_own` says that this process submitted the item, and that its user waits for it.
    pub(super) async fn work_on(&self, delivery: &Delivery, is_own: bool) -> Result<(), Retry> {
        let item = match self.database.start(&delivery.ticket).await {
            Ok(Some(item)) => item,
            Ok(None) => return Ok(()),
            Err(error) => return self.retry_after(WATCH, &error).await,
        };
        let started = Instant::now();
        let shutdown = if item.kind == JobKind::Question { &self.stopped } else { &self.stopping };
        let outcome = tokio::select! {
            outcome = self.answer(&item) => outcome,
            () = self.until_unwanted(&item) => Err(Stop::Unwanted),
            () = shutdown.cancelled() => Err(Stop::ShuttingDown),
        };
        let pauses = if item.kind == JobKind::Batch && !is_own { &LONG_PAUSES[..] } else { &BRIEF_PAUSES };
        let pause = pauses.get(delivery.attempt.saturating_sub(1)).copied().map(Duration::from_millis);
        let (ending, retry) = match (outcome, pause) {
            (Ok(ending), _) => (Some(ending), None),
            (Err(Stop::Failed(error @ Error::Environment(_))), Some(pause)) => (None, Some((pause, Some(error)))),
            // Nothing else would ever move the item to other tools.
            (Err(Stop::Postponed(error)), None) if is_own => (Some(Ending::Failed(error)), None),
            (Err(Stop::Failed(error)), _) => (Some(Ending::Failed(error)), None),
            (Err(Stop::Postponed(error)), _) => (None, Some((WATCH, Some(error)))),
            (Err(Stop::ShuttingDown), _) => (None, Some((Duration::ZERO, None))),
            (Err(Stop::Unwanted), _) => (None, None),
        };
        let recorded = match &ending {
            Some(ending) => self.database.finish(&item, ending).await,
            None => self.database.interrupt(&item).await,
        };
        self.log(&item, ending.as_ref(), started.elapsed());
        self.finished.send_replace(());
        match (recorded, retry) {
            (Err(error), _) => self.retry_after(WATCH, &error).await,
            (Ok(()), Some((pause, Some(error)))) => self.retry_after(pause, &error).await,
            (Ok(()), Some((_, None))) => Err(Retry),
            (Ok(()), None) => Ok(()),
        }
    }

    /// apalis delivers a failed task again at once, so the pause is taken here.
    async fn retry_after(&self, pause: Duration, error: &(impl std::fmt::Display + Sync)) -> Result<(), Retry> {
        tracing::warn!(%error, "an item will be tried again");
        self.stopping.run_until_cancelled(tokio::time::sleep(pause)).await;
        Err(Retry)
    }

    fn log(&self, item: &Assignment, ending: Option<&Ending>, took: Duration) {
        let (outcome, error) = match ending {
            Some(Ending::Failed(error)) => ("failed", Some(error.to_string())),
            Some(_) => ("done", None),
            None => ("given up", None),
        };
        let (seconds, core) = (took.as_secs_f64(), &item.question.setting.core);
        self.metrics.tasks.get_or_create(&[("outcome", outcome)]).observe(seconds);
        tracing::info!(job = item.job, item = item.position, core, seconds, outcome, error, "item ended");
    }

    async fn until_unwanted(&self, item: &Assignment) {
        loop {
            tokio::time::sleep(WATCH).await;
            if matches!(self.database.is_wanted(item).await, Ok(false)) {
                return;
            }
        }
    }

    /// Stores whatever the item lacks.
    async fn answer(&self, item: &Assignment) -> Result<Ending, Stop> {
        let question = &item.question;
        let missing = || costdb::Error::Record(format!("kernel {} is missing", question.kernel));
        let kernel = self.database.kernel(&question.kernel).await?.ok_or_else(missing)?;
        if let Some(document) = &question.document {
            let document = serde_json::from_value(document.clone());
            let document: Document = document.map_err(|error| costdb::Error::Record(error.to_string()))?;
            if self.database.document(question).await?.is_some() {
                return Ok(Ending::Found);
            }
            let work = |request| Work::Document(document, request);
            let body: Box<RawValue> = self.perform(item, kernel.request(question), work).await?;
            self.database.store_document(question, &body).await?;
            return Ok(Ending::Measured);
        }
        let measured = AtomicBool::new(false);
        let is_open = self.sandbox.as_ref().is_ok_and(|sandbox| !sandbox.is_confined());
        let work = |request| match is_open {
            true => Work::Resume { request, stamp: question.stamp.clone() },
            false => Work::Compare(request),
        };
        let measure = |request| {
            measured.store(true, Ordering::Relaxed);
            self.perform(item, request, work)
        };
        let report = self.database.complete(&kernel, question, measure).await??;
        if item.needs_listing {
            self.keep_listing(item, &kernel, &report).await?;
        }
        Ok(if measured.into_inner() { Ending::Measured } else { Ending::Found })
    }

    async fn keep_listing(&self, item: &Assignment, kernel: &Kernel, report: &Report) -> Result<(), Stop> {
        let question = item.question.listing();
        if self.database.document(&question).await?.is_some() {
            return Ok(());
        }
        let work = |request| Work::List(request, Listing::wanted(report, &question.setting.plans));
        let listing = match self.perform::<Listing>(item, kernel.request(&question), work).await {
            // The costs stand without their code.
            Err(Stop::Failed(error)) if !matches!(error, Error::Environment(_)) => Listing::default(),
            outcome => outcome?,
        };
        Ok(self.database.store_document(&question, &to_raw_value(&listing).expect("it is plain data")).await?)
    }

    async fn perform<T: DeserializeOwned>(
        &self,
        Assignment { question: Question { stamp, .. }, kind, .. }: &Assignment,
        request: Request,
        work: impl FnOnce(Request) -> Work,
    ) -> Result<T, Stop> {
        let changed = || Stop::Postponed(Error::Environment("the compiler changed while the item was queued".into()));
        // A toolchain is known by its stamp, and may lie elsewhere on this machine.
        let toolchain = self.tools.with_stamp(stamp).ok_or_else(changed)?;
        let work = work(Request { toolchain: toolchain.map(Into::into), ..request });
        let threads = if *kind == JobKind::Question { Threads::All } else { Threads::One };
        let answer = self.sandbox.as_ref().expect("workers start only with a sandbox").run(&work, threads).await;
        // What other tools made must not be stored under this stamp.
        if self.tools.fresh_stamp(toolchain).as_ref() != Ok(stamp) {
            return Err(changed());
        }
        answer.map_err(Stop::Failed)
    }
}
