//! Why a pass over the records ended early, and whether the data is to blame.

use lakegate_context::{Error, Result};
use lakegate_model::text::listed;
use lakegate_model::{Hold, HoldCause};
use lakegate_reader::ReadError;
use lakegate_rules::EvaluationError;

#[derive(Debug)]
pub(crate) enum Abort {
    Read(ReadError),
    Error(Error),
}

impl Abort {
    pub(crate) fn is_schema_mismatch(&self) -> bool {
        matches!(self, Self::Read(ReadError::SchemaMismatch))
    }

    /// The hold that this ends in if the data is to blame, and the error if it is not.
    pub(crate) fn into_hold(self, dataset: &str) -> Result<Hold> {
        let error = match self {
            Self::Read(error) => error,
            Self::Error(error) => return Err(error),
        };
        let reason = error.to_string();
        let hold = |cause| Ok(Hold { cause, reason });
        match error {
            ReadError::Store(error) => Err(error.into()),
            ReadError::TypeConflict { column, declared, stored } => Err(Error::TypeChanged {
                dataset: dataset.to_owned(),
                column,
                declared: declared.into(),
                stored: stored.into(),
            }),
            ReadError::NewColumns(columns) => Ok(Hold {
                cause: HoldCause::NewColumn,
                reason: format!(
                    "the dataset does not have {}; declare new columns under `columns`, or set \
                     `on_new_column` to `add` or `ignore`",
                    listed(columns)
                ),
            }),
            ReadError::Ambiguous { .. } => hold(HoldCause::Ambiguous),
            ReadError::OtherColumns { .. } => hold(HoldCause::SchemaChange),
            ReadError::Unreadable { .. } | ReadError::SchemaMismatch => hold(HoldCause::Unreadable),
        }
    }
}

impl From<ReadError> for Abort {
    fn from(error: ReadError) -> Self {
        Self::Read(error)
    }
}

impl From<Error> for Abort {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl From<arrow::error::ArrowError> for Abort {
    fn from(error: arrow::error::ArrowError) -> Self {
        Self::Error(error.into())
    }
}

impl From<std::io::Error> for Abort {
    fn from(error: std::io::Error) -> Self {
        Self::Error(error.into())
    }
}

impl From<EvaluationError> for Abort {
    fn from(error: EvaluationError) -> Self {
        match error {
            EvaluationError::Read(error) => Self::Read(error),
            EvaluationError::Spill(error) => Self::Error(Error::Scratch(error)),
        }
    }
}

pub fn evaluation_error(error: EvaluationError) -> Error {
    match error {
        EvaluationError::Read(ReadError::Store(error)) => error.into(),
        EvaluationError::Read(error) => Error::Read(error),
        EvaluationError::Spill(error) => Error::Scratch(error),
    }
}
