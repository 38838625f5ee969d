//! Rules and upserts as SQL for Athena and Trino.
//!
//! [`evaluate`] has an [`SqlEngine`] count what the rules need, and the local engine evaluate the counts, so
//! outcomes, metrics and messages are those of a local audit. [`merge`] keeps an Iceberg table up to date.
//! The engine is a [`Trino`], or `Aws::athena(workgroup, results)` of `lakegate-aws`.

mod cast;
mod census;
mod checks;
mod evaluate;
mod matching;
mod merge;
mod quote;
mod scan;
mod spark;
mod table;
mod trino;
mod values;

use lakegate_model::services::ServiceError;
pub use lakegate_model::services::SqlEngine;
use lakegate_rules::EvaluationError;

pub use self::evaluate::evaluate;
pub use self::merge::{Merged, Upsert, merge};
pub use self::trino::Trino;

#[derive(Debug, thiserror::Error)]
pub enum RemoteError {
    #[error(transparent)]
    Service(#[from] ServiceError),
    /// The history or a reference could not be read.
    #[error(transparent)]
    Engine(#[from] EvaluationError),
    /// A table, or an answer, is not as the job needs it.
    #[error("{0}")]
    Unfit(String),
}
