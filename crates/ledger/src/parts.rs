//! What a commit remembers of a delivery.

use chrono::{DateTime, Utc};
use lakegate_reader::Dialect;
use serde::{Deserialize, Serialize};

use crate::ids::{ContentHash, Etag};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DeliveredParts {
    /// The key of its marker or manifest.
    pub marker: String,
    /// Changes whenever the marker is written.
    pub seal: Etag,
    pub sealed_at: DateTime<Utc>,
    /// Those of this run, in the order in which they are read.
    pub parts: Vec<Part>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Part {
    pub key: String,
    pub size: u64,
    pub etag: Etag,
    pub content: ContentHash,
    /// How to read its quarantined text, if that is not as for the others.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dialect: Option<Dialect>,
}
