//! apalis's tables, which lie in the same database as ours.

use crate::address::Address;
use apalis_postgres::PostgresStorage;
use apalis_sqlite::SqliteStorage;
use futures::future::BoxFuture;
use sqlx::{
    ConnectOptions, Executor, PgPool, SqlitePool,
    postgres::{PgConnectOptions, PgPoolOptions},
    sqlite::{SqliteConnectOptions, SqlitePoolOptions, SqliteSynchronous},
};
use std::time::Duration;

const CONNECTIONS: u32 = 4;

/// apalis needs a pool of the database's own kind.
pub(crate) enum Storage {
    Sqlite(SqlitePool),
    Postgres(PgPool),
}

impl Storage {
    /// Also makes apalis's tables.
    ///
    /// The future is boxed so that it is compiled once, and not again in each crate that awaits it.
    pub(crate) fn open(address: &Address) -> BoxFuture<'_, sqlx::Result<Self>> {
        Box::pin(async move {
            match address {
                Address::File(file) => {
                    // A power cut may undo the last writes here, which only has work delivered again.
                    let options = SqliteConnectOptions::new().filename(file).synchronous(SqliteSynchronous::Normal);
                    let options = options.busy_timeout(Duration::from_secs(60)).disable_statement_logging();
                    let pool = SqlitePoolOptions::new().max_connections(CONNECTIONS).connect_lazy_with(options);
                    // `SqliteStorage::setup` would turn `synchronous` off, and share the table of our own migrations.
                    let mut migrations = SqliteStorage::migrations();
                    migrations.dangerous_set_table_name("_apalis_migrations");
                    let _lock = address.lock_for_migration().await?;
                    migrations.run_direct(None, &mut *pool.acquire().await?, false).await?;
                    Ok(Self::Sqlite(pool))
                }
                Address::Server(options) => {
                    let options = PgConnectOptions::from_url(&options.database_url)?.disable_statement_logging();
                    let pool =
                        PgPoolOptions::new().max_connections(CONNECTIONS).acquire_timeout(Duration::from_secs(10));
                    let pool = pool.connect_lazy_with(options);
                    // A connection of its own, so that a failure does not leave the migrations' lock held.
                    let mut connection = pool.acquire().await?.detach();
                    connection.execute("SET client_min_messages = warning").await?;
                    PostgresStorage::migrations().run_direct(None, &mut connection, false).await?;
                    sqlx::Connection::close(connection).await?;
                    Ok(Self::Postgres(pool))
                }
            }
        })
    }

    pub(crate) async fn close(&self) {
        match self {
            Self::Sqlite(pool) => pool.close().await,
            Self::Postgres(pool) => pool.close().await,
        }
    }
}
