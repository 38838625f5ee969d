//! Why the gate could not do its job. Bad data is never one of these: it ends in a result.

use std::io;

use lakegate_model::services::{ServiceError, TableName};
use lakegate_model::stored::FormatError;
use lakegate_model::{ColumnType, Diagnostics, Location};
use lakegate_reader::ReadError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why the gate could not do its job. Nothing is lost, and the object can be gated again.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Store(lakegate_store::Error),
    #[error(transparent)]
    Service(#[from] ServiceError),
    /// Unlike with other services, a commit is not in its table until this one has answered.
    #[error(transparent)]
    Catalog(ServiceError),
    #[error(transparent)]
    Config(#[from] Diagnostics),
    #[error("cannot open `{location}`: {cause}")]
    Stored { location: Location, cause: FormatError },
    #[error(
        "`{column}` is declared as `{declared}`, but the table of `{dataset}` has it as `{stored}`; \
         declare it as `{stored}`, or rewrite the table with `lakegate migrate {dataset}`"
    )]
    TypeChanged { dataset: String, column: String, declared: Box<ColumnType>, stored: Box<ColumnType> },
    #[error(
        "the table of `{dataset}` was written with `partition_by = {stored:?}`, and no reader could query \
         two layouts at once; restore that setting, or rewrite the table with `lakegate migrate {dataset}`"
    )]
    PartitioningChanged { dataset: String, stored: Vec<String> },
    /// The config or the state no longer fits the table, which loading on would double. It says what to do.
    #[error("{0}")]
    Displaced(String),
    #[error(
        "the Glue table `{table}` {difference}; name another `table`, or change the config to agree with it"
    )]
    ForeignTable { table: Box<TableName>, difference: String },
    #[error("`{0}` is paused; `lakegate resume {0}` lets its objects through again")]
    Paused(String),
    /// A delivery waits for its marker, or for more of its parts.
    #[error("the delivery in `{0}` is not complete: {1}")]
    Incomplete(Location, String),
    /// Data that is only being looked at cannot be read. A run or a check holds such data instead.
    #[error(transparent)]
    Read(ReadError),
    /// The caller asked for something that cannot be done. The message says what to do instead.
    #[error("{0}")]
    Invalid(String),
    /// A run, a table, a ruleset or a config that the caller named.
    #[error("{0}")]
    NotFound(String),
    /// A file is not as lakegate left it.
    #[error("{0}")]
    Corrupt(String),
    #[error("{0}")]
    Conflict(String),
    /// The operating system or a server did not do its part.
    #[error("{0}")]
    System(String),
    #[error("cancelled")]
    Cancelled,
    #[error("cannot use the temporary folder: {0}; make room there, or point `TMPDIR` at a larger one")]
    Scratch(io::Error),
    #[error("cannot encode the output: {0}")]
    Encode(String),
}

impl Error {
    /// Whether every other object of the dataset would meet the same error.
    pub fn is_about_dataset(&self) -> bool {
        matches!(
            self,
            Self::TypeChanged { .. }
                | Self::PartitioningChanged { .. }
                | Self::Displaced(_)
                | Self::ForeignTable { .. }
                | Self::Paused(_)
        )
    }

    /// Whether the same call may succeed later, with nobody's help.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Service(error) | Self::Catalog(error) => error.is_transient,
            Self::Store(lakegate_store::Error::NotFound(_) | lakegate_store::Error::Archived(_)) => false,
            Self::Store(_) | Self::Read(ReadError::Store(_)) => true,
            _ => matches!(self, Self::Conflict(_) | Self::System(_) | Self::Cancelled | Self::Scratch(_)),
        }
    }

    pub fn is_missing(&self, object: &Location) -> bool {
        matches!(self, Self::Store(lakegate_store::Error::NotFound(missing)) if missing == object)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        lakegate_store::Error::take_from(error).map_or_else(Self::Scratch, Self::from)
    }
}

impl From<lakegate_store::Error> for Error {
    fn from(error: lakegate_store::Error) -> Self {
        match error {
            lakegate_store::Error::Cancelled => Self::Cancelled,
            error => Self::Store(error),
        }
    }
}

impl From<ReadError> for Error {
    fn from(error: ReadError) -> Self {
        match error {
            ReadError::Store(lakegate_store::Error::Cancelled) => Self::Cancelled,
            error => Self::Read(error),
        }
    }
}

impl From<arrow::error::ArrowError> for Error {
    fn from(error: arrow::error::ArrowError) -> Self {
        Self::Encode(error.to_string())
    }
}

impl From<parquet::errors::ParquetError> for Error {
    fn from(error: parquet::errors::ParquetError) -> Self {
        match error {
            parquet::errors::ParquetError::External(cause) => match cause.downcast::<io::Error>() {
                Ok(failed_write) => (*failed_write).into(),
                Err(other) => Self::Encode(other.to_string()),
            },
            other => Self::Encode(other.to_string()),
        }
    }
}
