//! Why the database could not do something.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot open the database: {0}")]
    Open(String),
    #[error("database: {0}")]
    Query(#[from] sqlx::Error),
    #[error("the database's queue: {0}")]
    Queue(Box<dyn std::error::Error + Send + Sync>),
    #[error("the database holds a record that this version of lanecost cannot read: {0}")]
    Record(String),
    #[error("the queue is limited to {0} unfinished questions of this kind: try again later")]
    QueueFull(i64),
    #[error("cannot import line {line}: {why}")]
    Import { line: usize, why: ImportFault },
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

/// What is wrong with a line of an export.
#[derive(Debug, thiserror::Error)]
pub enum ImportFault {
    #[error(transparent)]
    Unreadable(#[from] std::io::Error),
    #[error(transparent)]
    Syntax(#[from] serde_json::Error),
    #[error("this is not what `lanecost export` writes")]
    NotAnExport,
    #[error("the export is cut short")]
    CutShort,
    #[error("not a row of any table")]
    UnknownTable,
    #[error("a value is missing, or of the wrong type for `{0}`")]
    WrongValue(&'static str),
}

impl Error {
    pub(crate) fn queue(error: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self::Queue(error.into())
    }
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl From<Error> for model::Error {
    fn from(error: Error) -> Self {
        Self::Environment(error.to_string())
    }
}
