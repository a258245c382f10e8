//! Cost storage on SQLite and PostgreSQL. Each query is written once, in the SQL that both understand.

#![forbid(unsafe_code)]

mod address;
mod browse;
mod costs;
mod database;
mod digests;
mod error;
mod jobs;
mod page;
mod pieces;
mod progress;
mod prune;
mod question;
mod queue;
mod sql;
mod stale;
mod storage;
mod transfer;
mod tunings;

pub use browse::{Cell, KernelSummary, Measured, Order, OverviewFilter, OverviewRow, Totals};
pub use costs::{Lookup, answer};
pub use database::Database;
pub use error::{Error, ImportFault, Result};
pub use jobs::{Item, Job, JobFilter, JobKind, NewItem, NewJob, State};
pub use page::{Page, Window};
pub use progress::{Assignment, Attempt, Ending};
pub use prune::Pruned;
pub use question::{Kernel, Question, Setting, Signature, signature};
pub use queue::{Consumer, Delivery, Queue, Retry, Scope};
pub use sql::key;
