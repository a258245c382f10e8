//! Keeps an apalis worker on each queue that this process can serve.

mod item;

use crate::{POLL, Service};
use costdb::{Consumer, Delivery, Queue, Retry, Scope};
use futures::future::BoxFuture;
use futures::stream;
use itertools::Itertools;
use model::Error;
use std::{collections::HashMap, sync::Arc, time::Duration};
use tokio::{sync::Semaphore, task::JoinSet};
use tokio_util::sync::CancellationToken;

/// How often the queues to serve are looked at again, and how long a database that failed is left alone.
const REVIEW: Duration = Duration::from_secs(1);

/// The workers of one process.
#[derive(Clone, Debug)]
pub struct Crew {
    /// How many items are worked on at once.
    pub size: usize,
    /// Only this job, which is attended. Without one, a further worker is kept for questions that someone waits for.
    pub job: Option<String>,
}

/// Limits the items under way over all queues together.
struct Capacity {
    crew: Crew,
    shared: Semaphore,
    for_questions: Semaphore,
}

impl Service {
    /// Works until [`Service::stop`].
    ///
    /// The future is boxed so that it is compiled once, and not again in each crate that awaits it.
    pub fn work(self: Arc<Self>, crew: Crew) -> BoxFuture<'static, Result<(), Error>> {
        Box::pin(async move {
            self.sandbox.as_ref().map_err(Error::clone)?;
            let capacity =
                Arc::new(Capacity { shared: Semaphore::new(crew.size), for_questions: Semaphore::new(1), crew });
            let (mut served, mut consumers) = (HashMap::<Queue, CancellationToken>::new(), JoinSet::new());
            while capacity.crew.size > 0 && !self.stopping.is_cancelled() {
                self.enqueue().await;
                match self.queues(&capacity.crew).await {
                    Ok(wanted) => {
                        served.extract_if(|queue, _| !wanted.contains(queue)).for_each(|(_, stop)| stop.cancel());
                        for queue in wanted {
                            served.entry(queue).or_insert_with_key(|queue| {
                                let stop = self.stopping.child_token();
                                consumers.spawn(self.clone().consume(queue.clone(), capacity.clone(), stop.clone()));
                                stop
                            });
                        }
                    }
                    Err(error) => tracing::warn!(%error, "cannot list the queues"),
                }
                while let Some(ended) = consumers.try_join_next() {
                    ended.map_err(|error| Error::Bug(error.to_string()))?;
                }
                self.stopping.run_until_cancelled(tokio::time::sleep(REVIEW)).await;
            }
            consumers.join_all().await;
            Ok(())
        })
    }

    async fn queues(&self, crew: &Crew) -> costdb::Result<Vec<Queue>> {
        let stamps = self.tools.stamps();
        let mut queues = self.database.attended_queues(crew.job.as_deref(), &stamps).await?;
        if crew.job.is_none() {
            let shared = stamps.into_iter().cartesian_product([Scope::Questions, Scope::Background]);
            queues.extend(shared.map(|(stamp, scope)| Queue { stamp, scope }));
        }
        Ok(queues)
    }

    /// Takes tasks from one queue until `stop`, through any outage of the database.
    async fn consume(self: Arc<Self>, queue: Queue, capacity: Arc<Capacity>, stop: CancellationToken) {
        while !stop.is_cancelled() {
            let wakeups = stream::unfold(self.queued.subscribe(), |mut queued| async {
                tokio::time::timeout(2 * POLL, queued.changed()).await.ok();
                Some(((), queued))
            });
            let consumer = Consumer {
                queue: queue.clone(),
                concurrency: capacity.crew.size + usize::from(queue.scope == Scope::Questions),
                lease: self.lease,
                wakeups,
                stop: stop.clone().cancelled_owned(),
            };
            let (service, capacity, scope) = (self.clone(), capacity.clone(), queue.scope.clone());
            let receive = move |delivery| service.clone().receive(delivery, scope.clone(), capacity.clone());
            if let Err(error) = self.database.consume(consumer, receive).await {
                tracing::warn!(%error, "cannot take work");
                stop.run_until_cancelled(tokio::time::sleep(REVIEW)).await;
            }
        }
    }

    async fn receive(self: Arc<Self>, delivery: Delivery, scope: Scope, capacity: Arc<Capacity>) -> Result<(), Retry> {
        let _turn = tokio::select! {
            biased;
            () = self.stopping.cancelled() => return Err(Retry),
            turn = capacity.for_questions.acquire(), if scope == Scope::Questions => turn,
            turn = capacity.shared.acquire() => turn,
        };
        self.work_on(&delivery, capacity.crew.job.is_some()).await
    }
}
