//! How an invocation fails. A state machine catches these by name.

use lambda_runtime::Diagnostic;

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Failure {
    /// Nothing is lost, and the same call may succeed later.
    Retryable(String),
    /// The config is missing or has mistakes.
    BadConfig(String),
    /// The event is of no known form.
    BadEvent(String),
    /// The caller asked for a held object to be a failure.
    ObjectHeld(String),
    /// The caller asked for that, and the object waits for a pause to end.
    DatasetPaused(String),
}

impl From<Failure> for Diagnostic {
    fn from(failure: Failure) -> Self {
        let (error_type, error_message) = match failure {
            Failure::Retryable(message) => ("Retryable", message),
            Failure::BadConfig(message) => ("BadConfig", message),
            Failure::BadEvent(message) => ("BadEvent", message),
            Failure::ObjectHeld(message) => ("ObjectHeld", message),
            Failure::DatasetPaused(message) => ("DatasetPaused", message),
        };
        Self { error_type: error_type.to_owned(), error_message }
    }
}
