//! `[tables."DATABASE.TABLE"]`: a target that is described apart from the dataset that loads it.

use lakegate_model::DeclaredColumn;
use lakegate_model::services::TableName;

use crate::toml::Entry;
use crate::{PartitionKey, columns, keys, partition, table_name};

/// What the dataset with this `table` has, unless it says otherwise.
pub(crate) struct Target {
    pub(crate) name: TableName,
    pub(crate) partition_by: Vec<PartitionKey>,
    pub(crate) columns: Vec<DeclaredColumn>,
}

pub(crate) fn read(entry: &Entry<'_>) -> Option<Target> {
    let section = entry.section(&keys::TARGET)?;
    let partition_by = section.get("partition_by").map(partition::read_keys).unwrap_or_default();
    let columns = section.get("columns").map(columns::read).unwrap_or_default();
    let name = table_name::parse(entry.key).map_err(|fault| entry.key_error(fault)).ok()?;
    Some(Target { name, partition_by, columns })
}
