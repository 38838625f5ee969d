//! The outside services that lakegate talks to, as small as it needs them.

mod crawlers;
mod sql;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

pub use self::crawlers::{
    Crawl, CrawlOutcome, CrawlerMetrics, Crawlers, GlueCrawler, S3Target, TableExclusions, TargetUpdate,
};
pub use self::sql::{SqlDialect, SqlEngine, SqlRow};
use crate::{Column, Location};

/// The services around a gate in one account.
pub struct Services {
    /// Keeps the tables.
    pub catalog: Arc<dyn Catalog>,
    /// Has the stored rules.
    pub rulesets: Arc<dyn Rulesets>,
    /// Hears of results.
    pub events: Arc<dyn EventBus>,
}

/// A call to a service failed, after the retries that its client makes by itself.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("cannot {action}: {cause}")]
pub struct ServiceError {
    /// What was tried, beginning with a verb.
    pub action: String,
    /// The cause, and the way out where one is known.
    pub cause: String,
    /// Whether the same call may succeed later with nobody's help.
    pub is_transient: bool,
}

/// A table of the Glue Catalog, spelt as Glue stores it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct TableName {
    /// The database.
    pub database: String,
    /// The table within it.
    pub name: String,
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.database, self.name)
    }
}

/// A Parquet table as the catalog describes it. All names are catalog names.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CatalogTable {
    /// The folder that holds its files.
    pub location: Location,
    /// Without the partition keys.
    pub columns: Vec<Column>,
    /// Outermost first.
    pub partition_keys: Vec<Column>,
}

/// One folder of a partitioned table.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Partition {
    /// One for each key, without the escapes of a path.
    pub values: Vec<String>,
    /// The folder.
    pub location: Location,
}

/// The Glue Data Catalog.
pub trait Catalog: Send + Sync {
    /// Gives these columns their new types, in the table and its partitions. Without a table there is nothing to do.
    fn retype(&self, name: &TableName, columns: &[Column]) -> Result<(), ServiceError>;

    /// The table, if it exists.
    fn table(&self, name: &TableName) -> Result<Option<CatalogTable>, ServiceError>;

    /// Makes sure that the table exists, that it and its partitions have at least the columns and fields of
    /// `wanted`, and that it has `partitions`. Nothing is removed or retyped, and nothing is written without a
    /// change. Any number of workers may do this at once.
    fn register(
        &self,
        name: &TableName,
        wanted: &CatalogTable,
        partitions: &[Partition],
    ) -> Result<(), ServiceError>;
}

/// The rulesets that Glue Data Quality stores.
pub trait Rulesets: Send + Sync {
    /// The DQDL text of a ruleset, if it exists.
    fn ruleset(&self, name: &str) -> Result<Option<String>, ServiceError>;
}

/// An EventBridge event.
#[derive(Debug, Clone, PartialEq)]
pub struct Event {
    /// Its `source`.
    pub source: String,
    /// Its `detail-type`.
    pub detail_type: String,
    /// A JSON object. It holds no record values.
    pub detail: serde_json::Value,
}

/// An EventBridge bus.
pub trait EventBus: Send + Sync {
    /// Sends an event at least once.
    fn send(&self, event: &Event) -> Result<(), ServiceError>;
}

/// A message for people.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Message {
    /// Any text. A topic cuts it to what it can carry.
    pub subject: String,
    /// Likewise.
    pub body: String,
    /// What subscriptions can filter by.
    pub attributes: BTreeMap<String, String>,
}

/// An SNS topic.
pub trait Topic: Send + Sync {
    /// Publishes a message at least once.
    fn publish(&self, message: &Message) -> Result<(), ServiceError>;
}

/// An IAM role to assume.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Role {
    /// Its ARN.
    pub arn: String,
    /// What its trust policy expects as `sts:ExternalId`.
    pub external_id: Option<String>,
}
