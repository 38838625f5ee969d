use std::ops::Range;

use lakegate_model::services::TableName;
use lakegate_model::{Location, POSITION_COLUMN, find_column};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::context::Context;
use crate::document::{At, Text, parsed};
use crate::problem::Problem;
use crate::{Dataset, DedupeWithin, RemoteEngine, Schedule, engine, path, schedule, table_name};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Upsert {
    /// The columns that tell records apart. Never empty.
    pub key: Vec<String>,
    /// The column whose greatest value wins among the records of one key. Under `cdc`, the place in the log.
    pub latest_by: Option<String>,
    /// As it is written. [`Dataset::delete_when`] adds what `cdc` implies.
    pub delete_when: Option<String>,
    pub delete_when_span: Range<usize>,
    pub target: UpsertTarget,
    /// None if it is merged on demand only.
    pub schedule: Option<Schedule>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum UpsertTarget {
    /// lakegate writes the table.
    Local { table: Option<TableName>, location: Location },
    Remote {
        engine: RemoteEngine,
        /// The dataset's own table, which has every delivery.
        source: TableName,
        table: TableName,
        /// Trino's catalog of that table, if it is not that of the source.
        catalog: Option<String>,
        location: Option<Location>,
    },
}

impl Upsert {
    pub fn is_local(&self) -> bool {
        matches!(self.target, UpsertTarget::Local { .. })
    }

    pub fn table(&self) -> Option<&TableName> {
        match &self.target {
            UpsertTarget::Local { table, .. } => table.as_ref(),
            UpsertTarget::Remote { table, .. } => Some(table),
        }
    }

    pub fn location(&self) -> Option<&Location> {
        match &self.target {
            UpsertTarget::Local { location, .. } => Some(location),
            UpsertTarget::Remote { location, .. } => location.as_ref(),
        }
    }
}

/// An Iceberg table with the current row of each key, which `merge` keeps up to date.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct UpsertTable {
    /// DATABASE.TABLE. It is created if it does not exist. Athena and Trino need it.
    #[schemars(example = &"sales.orders_latest")]
    table: Option<Text>,
    /// The columns that tell records apart.
    #[schemars(length(min = 1), example = ["order_id"])]
    key: Vec<String>,
    /// Of the records with one key, that with the greatest value in this column wins.
    latest_by: Option<Text>,
    /// SQL that is true of a record which deletes the row of its key.
    #[schemars(example = &"op = 'D'")]
    delete_when: Option<Text>,
    /// Trino's catalog of the Iceberg table. Default: that of the URL.
    catalog: Option<Text>,
    /// The table's folder. Default: {lake}/iceberg/NAME; in Athena, {lake}/iceberg/DATABASE.TABLE; in Trino, the
    /// schema's.
    pub(crate) location: Option<Text>,
    /// Minutes, hours, days or weeks, from 15 minutes to 366 days. Default: 1 day with `at`, else on demand only.
    #[schemars(example = &"1 hour", example = &"1 day")]
    every: Option<Text>,
    /// The time of day from which `every` counts. Default: 00:00.
    at: Option<Text>,
    /// The IANA zone of that clock. Default: UTC.
    timezone: Option<Text>,
    /// `local`, `athena`, or a Trino's URL. Default: local.
    #[schemars(pattern("^(local$|athena$|https?://)"), example = &"athena")]
    engine: Option<Text>,
    /// Athena's workgroup. Default: LAKEGATE_ATHENA_WORKGROUP, or else primary.
    workgroup: Option<Text>,
    /// The s3:// folder for Athena's results. Default: {lake}/_lakegate/athena/.
    query_results: Option<Text>,
}

pub(crate) fn read(keys: &At<UpsertTable>, dataset: &Dataset, context: &Context) -> Option<Upsert> {
    let report = context.report;
    if keys.key.is_empty() {
        report.error(
            keys.span(),
            Problem::new("the upsert has no key", r#"add a line such as `key = ["order_id"]`"#),
        );
    }
    match (dataset.read.cdc, &keys.latest_by, &keys.delete_when) {
        (Some(_), Some(column), _) => {
            report.warn(
                column.span(),
                Problem::new("under `cdc`, the order of the log decides", "remove `latest_by`"),
            );
        }
        (None, None, Some(sql)) => {
            let help = "name the column that orders the changes in `latest_by`";
            report.error(
                sql.span(),
                Problem::new("nothing says whether a delete comes before or after a row", help),
            );
        }
        _ => {}
    }
    let is_of_key = |column: &String| find_column(keys.key.iter().map(String::as_str), column).is_some();
    if !dataset.dedupe_by.is_empty() && dataset.dedupe_by.iter().all(is_of_key) {
        let problem = Problem::new(
            "`dedupe_by` drops the later changes to a row, since it names only the upsert's key",
            "remove it, or add the column that orders the changes to it",
        );
        match keys.latest_by {
            _ if dataset.read.cdc.is_some() => report.error(keys.span(), problem),
            Some(_) if dataset.dedupe_within != DedupeWithin::Object => report.error(keys.span(), problem),
            Some(_) => report.warn(keys.span(), problem),
            None => {}
        }
    }
    let position = dataset.read.cdc.map(|_| POSITION_COLUMN.to_owned());
    Some(Upsert {
        key: keys.key.clone(),
        latest_by: position.or_else(|| keys.latest_by.as_deref().cloned()),
        delete_when: keys.delete_when.as_deref().cloned(),
        delete_when_span: keys.delete_when.as_ref().map_or_else(|| keys.span(), Text::span),
        schedule: schedule::read(&keys.every, &keys.at, &keys.timezone, report),
        target: target(keys, dataset, context)?,
    })
}

fn target(keys: &At<UpsertTable>, dataset: &Dataset, context: &Context) -> Option<UpsertTarget> {
    let Context { report, lake, folder, .. } = *context;
    let error = |span, message, help| report.error(span, Problem::new(message, help));
    let table = parsed(&keys.table, report, |text| match table_name::parse(text)? {
        table if Some(&table) == dataset.table.as_ref() => {
            Err(Problem::new(format!("`{table}` is the dataset's own table"), "name another for Iceberg"))
        }
        table => Ok(table),
    });
    let engine = engine::read(keys.engine.as_ref(), &keys.workgroup, &keys.query_results, lake, report);
    if keys.engine.as_ref().is_none_or(|name| **name == "local") {
        if let Some(catalog) = &keys.catalog {
            error(catalog.span(), "`catalog` is only for Trino", "give its URL as `engine`, or remove it");
        }
        let location = parsed(&keys.location, report, |text| path::resolve(text, folder));
        let location = location.unwrap_or_else(|| lake.join("iceberg").join(&dataset.name));
        return Some(UpsertTarget::Local { table, location });
    }
    if dataset.table.is_none() {
        error(
            keys.span(),
            "an engine reads the dataset's table, and it has none",
            "give the dataset a `table`",
        );
    }
    if keys.table.is_none() {
        error(
            keys.span(),
            "an engine needs the name of the table that it writes",
            "give the upsert a `table`",
        );
    }
    let location = parsed(&keys.location, report, engine::s3_folder);
    let (table, engine) = (table?, engine?);
    // Trino has a default of its own, and Athena has none.
    let is_in_lake = matches!((&engine, lake), (RemoteEngine::Athena { .. }, Location::S3 { .. }));
    let location = location.or_else(|| is_in_lake.then(|| lake.join("iceberg").join(&table.to_string())));
    let catalog = keys.catalog.as_deref().cloned();
    Some(UpsertTarget::Remote { engine, source: dataset.table.clone()?, table, catalog, location })
}
