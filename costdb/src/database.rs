//! Opening a database, and the little that differs between the two kinds.

use crate::{Error, Result, sql::sql};
use sqlx::{
    Any, AnyConnection, AnyPool, ConnectOptions, Connection, Executor, Transaction,
    any::{AnyConnectOptions, AnyPoolOptions},
    migrate::Migrator,
    sqlite::SqliteConnectOptions,
};
use std::{
    fmt::Display,
    fs::File,
    path::{Path, PathBuf},
    time::Duration,
};

static MIGRATIONS: Migrator = sqlx::migrate!("../migrations");

const CONNECTIONS: u32 = 8;

struct Dialect {
    on_connect: &'static str,
    before_migrating: &'static str,
    /// Starts a transaction that excludes every other writer.
    begin: &'static str,
    /// Starts a transaction whose reads all see one moment.
    snapshot: &'static str,
    now: &'static str,
}

static SQLITE: Dialect = Dialect {
    on_connect: "PRAGMA busy_timeout = 60000; PRAGMA synchronous = NORMAL",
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
    dialect: &'static Dialect,
}

/// Where a database is.
pub(crate) enum Place {
    Server(AnyConnectOptions),
    /// An absolute path, in a folder that exists.
    File(PathBuf),
}

impl Place {
    /// A `sqlite://` or `postgres://` URL, or else the user's own file.
    pub(crate) fn of(url: Option<&str>) -> Result<Self> {
        let file = match url.filter(|url| !url.is_empty()) {
            None => default_file()?,
            Some(url) if url.starts_with("postgres://") || url.starts_with("postgresql://") => {
                return Ok(Self::Server(url.parse().map_err(cannot_open)?));
            }
            Some(url) if url.contains(":memory:") || url.contains("mode=memory") => {
                return Err(cannot_open("costs are kept in a file, not in memory: write sqlite://PATH"));
            }
            Some(url) if url.starts_with("sqlite:") => {
                url.parse::<SqliteConnectOptions>().map_err(cannot_open)?.get_filename().into()
            }
            Some(_) => return Err(cannot_open("its URL must start with sqlite:// or postgres://")),
        };
        let file = std::path::absolute(&file).map_err(cannot_open_file(&file))?;
        std::fs::create_dir_all(file.with_file_name("")).map_err(cannot_open_file(&file))?;
        Ok(Self::File(file))
    }

    /// Makes an empty file if there is none. Returns whether it did, in which case nothing is stored yet.
    pub(crate) fn create(&self) -> bool {
        matches!(self, Self::File(file) if File::create_new(file).is_ok())
    }

    /// Also brings the schema up to date.
    pub(crate) async fn open(self, connections: u32) -> Result<Database> {
        sqlx::any::install_default_drivers();
        let pool = AnyPoolOptions::new().max_connections(connections);
        match self {
            Self::Server(options) => {
                // A pool would retry a refused connection until its timeout, and then hide the cause.
                options.connect().await.map_err(cannot_open)?.close().await?;
                let pool = pool.acquire_timeout(Duration::from_secs(10));
                Database::connect(pool, options, &POSTGRES, None).await.map_err(cannot_open)
            }
            Self::File(file) => {
                let url = SqliteConnectOptions::new().filename(&file).create_if_missing(true).to_url_lossy();
                let options = AnyConnectOptions::from_url(&url).map_err(cannot_open_file(&file))?;
                let pool = pool.acquire_timeout(Duration::from_secs(60)).test_before_acquire(false);
                Database::connect(pool, options, &SQLITE, file.parent()).await.map_err(cannot_open_file(&file))
            }
        }
    }
}

impl Database {
    /// Opens a `sqlite://` or `postgres://` URL, or else the user's own file, and brings its schema up to date.
    pub async fn open(url: Option<&str>) -> Result<Self> {
        Place::of(url)?.open(CONNECTIONS).await
    }

    async fn connect(
        pool: AnyPoolOptions,
        options: AnyConnectOptions,
        dialect: &'static Dialect,
        folder: Option<&Path>,
    ) -> sqlx::Result<Self> {
        // A pool would retry a failure here until its timeout. The connection's next statement names the cause.
        let pool = pool
            .after_connect(|connection, _| {
                Box::pin(async { connection.execute(dialect.on_connect).await.map(drop).or(Ok(())) })
            })
            .connect_lazy_with(options.disable_statement_logging());
        migrate(&mut *pool.acquire().await?, dialect, folder).await?;
        Ok(Self { pool, dialect })
    }

    pub async fn close(self) {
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

async fn migrate(connection: &mut AnyConnection, dialect: &Dialect, folder: Option<&Path>) -> sqlx::Result<()> {
    let applied = sql!("SELECT MAX(version) FROM _sqlx_migrations").number(&mut *connection).await;
    if applied.ok() == MIGRATIONS.iter().map(|migration| migration.version).max() {
        return Ok(());
    }
    // sqlx locks PostgreSQL while it migrates, but not SQLite. Closing a second handle on the file itself
    // would drop SQLite's own locks, so lock its folder.
    let lock = folder.map(File::open).transpose()?;
    lock.iter().try_for_each(File::lock)?;
    connection.execute(dialect.before_migrating).await?;
    Ok(MIGRATIONS.run_direct(None, connection, false).await?)
}

fn default_file() -> Result<PathBuf> {
    let folders = directories::ProjectDirs::from("", "", "lanecost");
    Ok(folders.ok_or_else(|| cannot_open("no home directory: set LANECOST_DATABASE"))?.data_dir().join("costs.db"))
}

fn cannot_open(why: impl Display) -> Error {
    Error::Open(why.to_string())
}

fn cannot_open_file<E: Display>(file: &Path) -> impl FnOnce(E) -> Error {
    move |why| cannot_open(format!("{}: {why}", file.display()))
}
