//! Opening a database, and the little that differs between the two kinds.

use crate::{
    Error, Result,
    address::{Address, cannot_open, cannot_open_file},
    sql::sql,
    storage::Storage,
};
use futures::future::BoxFuture;
use sqlx::{
    Any, AnyConnection, AnyPool, ConnectOptions, Connection, Executor, Transaction,
    any::{AnyConnectOptions, AnyPoolOptions},
    migrate::Migrator,
    sqlite::SqliteConnectOptions,
};
use std::{sync::Arc, time::Duration};
use tokio::sync::OnceCell;

static MIGRATIONS: Migrator = sqlx::migrate!("../migrations");

const CONNECTIONS: u32 = 8;

pub(crate) struct Dialect {
    on_connect: &'static str,
    before_migrating: &'static str,
    /// Starts a transaction that excludes every other writer.
    pub(crate) begin: &'static str,
    /// Starts a transaction whose reads all see one moment.
    snapshot: &'static str,
    now: &'static str,
}

static SQLITE: Dialect = Dialect {
    // With less than FULL, a power cut can undo a commit, and so lose a job that was accepted.
    on_connect: "PRAGMA busy_timeout = 60000; PRAGMA synchronous = FULL",
    before_migrating: "PRAGMA journal_mode = WAL",
    begin: "BEGIN IMMEDIATE",
    snapshot: "BEGIN",
    now: "SELECT CAST(unixepoch('subsec') * 1000 AS BIGINT)",
};

static POSTGRES: Dialect = Dialect {
    on_connect: "SET client_min_messages = warning",
    before_migrating: "SELECT 1",
    // The timeout frees the lock of a machine that vanished. The lock's number spells "lanecost".
    begin: "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '60s';
            DO $$ BEGIN PERFORM pg_advisory_xact_lock(7809644610842555252); END $$",
    snapshot: "BEGIN ISOLATION LEVEL REPEATABLE READ",
    now: "SELECT CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)",
};

/// A pool of connections; clones share it.
#[derive(Clone)]
pub struct Database {
    pub(crate) pool: AnyPool,
    pub(crate) dialect: &'static Dialect,
    address: Arc<Address>,
    /// Opened when first needed, since most commands queue nothing.
    storage: Arc<OnceCell<Storage>>,
}

impl Database {
    /// Opens a `sqlite://` or `postgres://` URL, or else the user's own file, and brings its schema up to date.
    pub async fn open(url: Option<&str>) -> Result<Self> {
        Self::open_at(Address::of(url)?, CONNECTIONS).await
    }

    /// The future is boxed so that it is compiled once, and not again in each crate that awaits it.
    pub(crate) fn open_at(address: Address, connections: u32) -> BoxFuture<'static, Result<Self>> {
        Box::pin(async move {
            sqlx::any::install_default_drivers();
            let pool = AnyPoolOptions::new().max_connections(connections);
            match &address {
                Address::Server(options) => {
                    // A pool would retry a refused connection until its timeout, and then hide the cause.
                    options.connect().await.map_err(cannot_open)?.close().await?;
                    let pool = pool.acquire_timeout(Duration::from_secs(10));
                    Self::connect(pool, options.clone(), &POSTGRES, &address).await.map_err(cannot_open)
                }
                Address::File(file) => {
                    let url = SqliteConnectOptions::new().filename(file).create_if_missing(true).to_url_lossy();
                    let options = AnyConnectOptions::from_url(&url).map_err(cannot_open_file(file))?;
                    let pool = pool.acquire_timeout(Duration::from_secs(60)).test_before_acquire(false);
                    Self::connect(pool, options, &SQLITE, &address).await.map_err(cannot_open_file(file))
                }
            }
        })
    }

    async fn connect(
        pool: AnyPoolOptions,
        options: AnyConnectOptions,
        dialect: &'static Dialect,
        address: &Address,
    ) -> sqlx::Result<Self> {
        // A pool would retry a failure here until its timeout. The connection's next statement names the cause.
        let pool = pool
            .after_connect(|connection, _| {
                Box::pin(async { connection.execute(dialect.on_connect).await.map(drop).or(Ok(())) })
            })
            .connect_lazy_with(options.disable_statement_logging());
        migrate(&mut *pool.acquire().await?, dialect, address).await?;
        Ok(Self { pool, dialect, address: address.clone().into(), storage: Arc::default() })
    }

    pub(crate) async fn storage(&self) -> Result<&Storage> {
        self.storage.get_or_try_init(|| Storage::open(&self.address)).await.map_err(Error::queue)
    }

    pub async fn close(self) {
        if let Some(storage) = self.storage.get() {
            storage.close().await;
        }
        self.pool.close().await;
    }

    /// The database's clock in milliseconds, which machines that share it agree on.
    pub async fn now(&self) -> Result<i64> {
        sql!(self.dialect.now).number(&self.pool).await
    }

    /// Writers take turns on both databases, so that no transaction has to allow for another. Also gives the time.
    pub(crate) async fn write(&self) -> Result<(Transaction<'static, Any>, i64)> {
        let mut transaction = self.begin(self.dialect.begin).await?;
        let now = sql!(self.dialect.now).number(&mut *transaction).await?;
        Ok((transaction, now))
    }

    pub(crate) async fn snapshot(&self) -> Result<Transaction<'static, Any>> {
        self.begin(self.dialect.snapshot).await
    }

    /// In a task of its own: a caller dropped halfway would return an open transaction to the pool.
    async fn begin(&self, statement: &'static str) -> Result<Transaction<'static, Any>> {
        let pool = self.pool.clone();
        let begun = tokio::spawn(async move { pool.begin_with(statement).await });
        Ok(begun.await.map_err(|_| sqlx::Error::WorkerCrashed)??)
    }
}

async fn migrate(connection: &mut AnyConnection, dialect: &Dialect, address: &Address) -> sqlx::Result<()> {
    let applied = sql!("SELECT MAX(version) FROM _sqlx_migrations").number(&mut *connection).await;
    if applied.ok() == MIGRATIONS.iter().map(|migration| migration.version).max() {
        return Ok(());
    }
    let _lock = address.lock_for_migration().await?;
    connection.execute(dialect.before_migrating).await?;
    Ok(MIGRATIONS.run_direct(None, connection, false).await?)
}
