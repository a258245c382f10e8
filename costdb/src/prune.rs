//! Deleting what is no longer wanted.

use crate::{
    Database, Result,
    browse::totals,
    jobs::{IS_LATEST_OF_RUN, IS_UNFINISHED},
    sql::sql,
};
use sqlx::AnyConnection;

/// A batch stores its kernels as it reads them, and its items only at the end.
const LONGEST_READING: i64 = 3600 * 1000;

pub struct Pruned {
    /// One for each loop, core, trip and plan.
    pub costs: i64,
    pub jobs: u64,
    /// The runs for whose sake stale costs stay.
    pub stale_runs: Vec<String>,
}

impl Database {
    /// Forgets these runs. Then deletes the costs that have none of these stamps, and the jobs that got them, but
    /// for what the latest job of a run or an unfinished job needs.
    pub async fn prune(&self, stamps: &[String], runs: &[String], dry_run: bool) -> Result<Pruned> {
        let (mut transaction, now) = self.write().await?;
        let on = &mut *transaction;
        let (before, mut jobs) = (totals(on).await?.costs, 0);
        for run in runs {
            jobs += sql!("DELETE FROM jobs WHERE run = ?", run).run(&mut *on).await?;
        }
        // An item that could not be read has no stamp.
        let stale_jobs = sql!("FROM jobs WHERE id IN (SELECT job FROM items WHERE stamp <> ''")
            .list("AND stamp NOT IN", stamps)
            .and(sql!(")"));
        let unwanted =
            sql!("AND (run IS NULL OR NOT").and(sql!(IS_LATEST_OF_RUN)).and(sql!(") AND NOT")).and(sql!(IS_UNFINISHED));
        jobs += sql!("DELETE").and(stale_jobs.clone()).and(unwanted).run(&mut *on).await?;
        let items = sql!("DELETE FROM items WHERE NOT EXISTS (SELECT 1 FROM jobs WHERE id = job)");
        let subjects = sql!("DELETE FROM subjects WHERE key IN (SELECT key FROM subjects")
            .list("WHERE stamp NOT IN", stamps)
            .and(sql!("EXCEPT SELECT key FROM items JOIN subjects USING (kernel, core, stamp))"));
        let dependents = ["costs", "regrets", "digests"].map(|table| {
            sql!("DELETE FROM")
                .and(sql!(table))
                .and(sql!("WHERE NOT EXISTS (SELECT 1 FROM subjects WHERE subjects.key = subject)"))
        });
        let documents = sql!("DELETE FROM documents").list("WHERE stamp NOT IN", stamps);
        for statement in [items, subjects, documents].into_iter().chain(dependents) {
            statement.run(&mut *on).await?;
        }
        delete_unused_kernels(on, now - LONGEST_READING).await?;

        let stale_runs = sql!("SELECT DISTINCT run").and(stale_jobs).and(sql!("AND run IS NOT NULL ORDER BY run"));
        let stale_runs = stale_runs.all::<(String,)>(&mut *on).await?.into_iter().map(|(run,)| run).collect();
        let pruned = Pruned { costs: before - totals(on).await?.costs, jobs, stale_runs };
        if !dry_run {
            transaction.commit().await?;
            sql!("VACUUM").run(&self.pool).await?;
        }
        Ok(pruned)
    }

    /// Forgets the jobs, other than batches, that finished more than `age` milliseconds ago. Their costs stay.
    pub async fn forget_jobs(&self, age: i64) -> Result<()> {
        let (mut transaction, now) = self.write().await?;
        let old = "DELETE FROM jobs WHERE kind <> 'batch'
                   AND NOT EXISTS (SELECT 1 FROM items WHERE job = id AND (finished_at IS NULL OR finished_at > ?))
                   RETURNING id";
        for (id,) in sql!(old, now - age).all::<(String,)>(&mut *transaction).await? {
            sql!("DELETE FROM items WHERE job = ?", id).run(&mut *transaction).await?;
        }
        delete_unused_kernels(&mut transaction, now - age).await?;
        Ok(transaction.commit().await?)
    }
}

/// Of those that were never measured, only the ones stored by the time `until`.
async fn delete_unused_kernels(on: &mut AnyConnection, until: i64) -> Result<()> {
    let unused = "DELETE FROM kernels WHERE key IN (SELECT key FROM kernels WHERE functions <> '' OR created_at <= ?
                  EXCEPT SELECT kernel FROM subjects EXCEPT SELECT kernel FROM items)";
    sql!(unused, until).run(on).await.map(drop)
}
