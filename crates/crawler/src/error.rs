//! Why a crawler could not be looked after.

use lakegate_model::services::ServiceError;

use crate::MarkError;

/// The result of work on one crawler.
pub type Result<T> = std::result::Result<T, Error>;

/// Why work on one crawler failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Glue does not know the name.
    #[error("there is no crawler `{0}`; check its name and the region")]
    NoCrawler(String),
    /// The settings do not single out one S3 target.
    #[error("the crawler `{crawler}` {problem}")]
    Target {
        /// Its name.
        crawler: String,
        /// What it has, and the way out.
        problem: String,
    },
    /// It is not known which patterns are lakegate's.
    #[error("cannot tell whose patterns the crawler `{crawler}` has: {cause}")]
    Mark {
        /// Its name.
        crawler: String,
        /// What is wrong with its mark.
        cause: MarkError,
    },
    /// Each attempt found it changed.
    #[error("others keep changing the crawler `{0}`; try again later")]
    Contended(String),
    /// A call to Glue failed.
    #[error(transparent)]
    Service(#[from] ServiceError),
    /// The target could not be listed.
    #[error(transparent)]
    Store(#[from] lakegate_store::Error),
}
