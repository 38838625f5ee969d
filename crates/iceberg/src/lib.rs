//! Apache Iceberg, format version 2: <https://iceberg.apache.org/spec/>.
//!
//! A [`Catalog`] gives a [`Table`], which is one version of its metadata. A [`Change`] makes the next version, and
//! the catalog takes that only if no other has come between. This crate knows nothing of ledgers or runs.

mod catalog;
mod change;
mod expire;
mod metrics;
mod position_deletes;
mod read;
mod spec;
mod table;

pub use self::catalog::Catalog;
pub use self::change::{Change, Operation, Outcome};
pub use self::metrics::Footer;
pub use self::read::{Data, LiveFile, Scan};
pub use self::spec::datum::Datum;
pub use self::spec::manifest::DataFile;
pub use self::spec::metadata::{Metadata, Snapshot};
pub use self::spec::partition::{Partition, PartitionRule, Transform};
pub use self::spec::schema::Schema;
pub use self::table::Table;
