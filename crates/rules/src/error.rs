use std::io;

use arrow::error::ArrowError;
use lakegate_model::Outcome;
use lakegate_reader::ReadError;
use lakegate_sql::ExecutionError;

#[derive(Debug, thiserror::Error)]
pub enum EvaluationError {
    /// The records could not be read, or the store failed.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// Keys did not fit in memory, nor on disk.
    #[error("cannot keep keys in a temporary file: {0}; free some space, or set `TMPDIR`")]
    Spill(#[from] io::Error),
}

#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub(crate) struct RuleError {
    pub(crate) outcome: Outcome,
    pub(crate) message: String,
}

impl RuleError {
    /// The rule itself is at fault, or the machine.
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { outcome: Outcome::Error, message: message.into() }
    }

    /// The data lacks what the rule is about.
    pub(crate) fn unfit(message: impl Into<String>) -> Self {
        Self { outcome: Outcome::Fail, message: message.into() }
    }
}

impl From<ExecutionError> for RuleError {
    fn from(error: ExecutionError) -> Self {
        Self::new(error.to_string())
    }
}

impl From<io::Error> for RuleError {
    fn from(error: io::Error) -> Self {
        Self::new(format!("cannot read keys back from a temporary file: {error}"))
    }
}

impl From<ArrowError> for RuleError {
    fn from(error: ArrowError) -> Self {
        ExecutionError::from(error).into()
    }
}

#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub(crate) enum BindError {
    Rule(#[from] RuleError),
    Fatal(EvaluationError),
}

impl BindError {
    /// For data other than that under test, whose faults must not be taken for those of the object.
    pub(crate) fn of_other_data(error: ReadError) -> Self {
        match error {
            ReadError::Store(_) => error.into(),
            other => RuleError::new(other.to_string()).into(),
        }
    }

    /// Separates what stops everything from what stops one rule.
    pub(crate) fn split<T>(bound: Result<T, Self>) -> Result<Result<T, RuleError>, EvaluationError> {
        match bound {
            Ok(bound) => Ok(Ok(bound)),
            Err(Self::Rule(error)) => Ok(Err(error)),
            Err(Self::Fatal(error)) => Err(error),
        }
    }
}

impl From<ArrowError> for BindError {
    fn from(error: ArrowError) -> Self {
        Self::Rule(error.into())
    }
}

impl From<ReadError> for BindError {
    fn from(error: ReadError) -> Self {
        Self::Fatal(error.into())
    }
}

impl From<io::Error> for BindError {
    fn from(error: io::Error) -> Self {
        Self::Fatal(error.into())
    }
}
