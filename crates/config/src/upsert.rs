//! `[datasets.NAME.upsert]`.

use lakegate_model::Location;
use lakegate_model::services::TableName;

use crate::toml::{Entry, Fault};
use crate::{RemoteEngine, Schedule, engine, keys, schedule, table_name};

/// An Iceberg table that holds each key of a dataset once.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Upsert {
    /// The dataset's own table, which has every delivery.
    pub source: TableName,
    /// The Iceberg table.
    pub table: TableName,
    /// Trino's catalog of that table, if it is not that of the source.
    pub catalog: Option<String>,
    /// Where the table is created.
    pub location: Option<Location>,
    /// The columns that tell records apart. Never empty.
    pub key: Vec<String>,
    /// The column whose greatest value wins among the records of one key.
    pub latest_by: Option<String>,
    /// What runs the `MERGE`.
    pub engine: RemoteEngine,
    /// None if it is merged on demand only.
    pub schedule: Option<Schedule>,
}

pub(crate) fn read(entry: &Entry<'_>, source: Option<&TableName>, lake: &Location) -> Option<Upsert> {
    let section = entry.section(&keys::UPSERT)?;
    if source.is_none() {
        entry.error(Fault::new(
            "an upsert reads the dataset's table, and it has none",
            "give the dataset a `table`",
        ));
    }
    let target = |text| match table_name::parse(text)? {
        table if Some(&table) == source => {
            Err(Fault::new(format!("`{table}` is the dataset's own table"), "name another for Iceberg"))
        }
        table => Ok(table),
    };
    let table = section.require("table", "sales.orders_latest").and_then(|entry| entry.parsed(target));

    let parts = section.get("key").map(Entry::items).unwrap_or_default();
    let key: Vec<_> = parts.iter().filter_map(Entry::text).map(str::to_owned).collect();
    if key.is_empty() {
        entry.error(Fault::new("the upsert has no key", r#"add a line such as `key = ["order_id"]`"#));
    }
    let latest_by = section.read("latest_by", Entry::text).map(str::to_owned);
    let catalog = section.read("catalog", Entry::text).map(str::to_owned);
    let location = section.read("location", |entry| entry.parsed(engine::s3_folder));
    let schedule = schedule::read(&section);

    let engine = engine::read(&section);
    let written_engine = section.require("engine", "athena")?;
    if written_engine.value().and_then(toml_edit::Value::as_str) == Some("local") {
        written_engine
            .error(Fault::new("lakegate cannot merge by itself", "write `athena`, or a Trino's URL"));
    }
    let (table, engine) = (table?, engine?);
    // Trino has a default of its own, and Athena has none.
    let is_in_lake = matches!((&engine, lake), (RemoteEngine::Athena { .. }, Location::S3 { .. }));
    let location = location.or_else(|| is_in_lake.then(|| lake.join("iceberg").join(&table.to_string())));
    Some(Upsert { source: source?.clone(), table, catalog, location, key, latest_by, engine, schedule })
}
