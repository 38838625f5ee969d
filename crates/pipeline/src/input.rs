use std::sync::Arc;

use chrono::{DateTime, Utc};
use lakegate_config::{Config, Dataset, Upsert};
use lakegate_context::{DatasetContext, Environment, Result, objects_at, watched};
use lakegate_iceberg::Data;
use lakegate_model::{Column, ColumnType, Format, Limits, Location, OnNewColumn, ReadOptions, Schema};
use lakegate_reader::{ReadError, Records, SchemaHints};
use lakegate_store::Object;
use lakegate_table::{RUN_COLUMN, TableMetadata, TableState, key_columns, known_columns};

use crate::clean::Cleaning;

/// The records of a file or a folder, read by the settings of `dataset`. With the config that it comes from,
/// they are also matched to its stored schema.
pub fn open_records(
    environment: &Environment,
    data: &Location,
    dataset: &Dataset,
    config: Option<&Config>,
) -> Result<Records> {
    let opened = open_data(environment, data, dataset)?;
    let table =
        config.map(|config| TableState::load(DatasetContext { environment, config, dataset })).transpose()?;
    let mut known = known_to(data, &opened, dataset, table.as_ref());
    Cleaning::plan(dataset, &mut known)?;
    Ok(Records::open(watched(environment, opened.objects), &dataset.read, &known)?)
}

/// Without the manifest of a delivery.
pub(crate) fn open_data(environment: &Environment, data: &Location, dataset: &Dataset) -> Result<Data> {
    let mut opened = Data::open(environment, data)?;
    opened
        .objects
        .retain(|it| data.key_of(&it.entry().location).is_none_or(|key| !dataset.describes_delivery(&key)));
    Ok(opened)
}

/// The lines of the dataset's quarantine, with `record` typed by its stored schema, or as JSON text if some record
/// was quarantined under other types.
pub fn open_quarantine(cx: DatasetContext) -> Result<Records> {
    use ColumnType::{Array, BigInt, Boolean, String, Struct, Unknown};
    let stored = TableMetadata::document(cx).read()?;
    let cleaned = cx.dataset.clean.iter().map(|step| step.column.as_str());
    let arrived = stored.map(|(metadata, _)| Cleaning::as_arrived(metadata.columns, cleaned));
    let fields = arrived.map(|schema| schema.columns).filter(|fields| !fields.is_empty());
    let known = |record| {
        let columns = [
            ("version", BigInt),
            ("run_id", String),
            ("source", String),
            ("line", BigInt),
            ("failed", Array(String.into())),
            ("record", record),
            ("raw", String),
            ("raw_base64", String),
            ("cut", Boolean),
            ("no_record", Boolean),
        ];
        let columns = columns.into_iter().chain(cx.dataset.stream.as_ref().map(|_| ("position", String)));
        let schema = Schema { columns: columns.map(|(name, kind)| Column::new(name, kind)).collect() };
        SchemaHints {
            stored: Some(schema),
            on_new_column: OnNewColumn::Ignore,
            is_existing_table: true,
            ..SchemaHints::default()
        }
    };
    // A line holds its record twice, escaped and one level down, and none may be skipped for its size.
    let Limits { record_bytes, depth, columns, partitions } = cx.dataset.read.limits;
    let record_bytes = record_bytes.saturating_mul(16).clamp(256 << 20, 1 << 30);
    let limits = Limits { record_bytes, depth: depth + 2, columns: columns + 16, partitions };
    let options = ReadOptions { format: Some(Format::Json), limits, ..ReadOptions::default() };
    let objects = watched(cx.environment, objects_at(&cx.environment.store, &cx.dataset.quarantine)?);
    let typed = Records::open(objects.clone(), &options, &known(fields.map_or(Unknown, Struct)))?;
    match typed.retry_with_full_inference(
        |error| matches!(error, ReadError::SchemaMismatch),
        |typed| typed.scan(|_| Ok(()), Ok).map(|_| typed.clone()),
    ) {
        Err(error) if error.reason().is_some() => Ok(Records::open(objects, &options, &known(String))?),
        typed => Ok(typed?),
    }
}

/// What a reader is to know of what was `opened` at `data`. In the dataset's source they have the keys that a run
/// would see, and elsewhere `data` stands for the source.
pub(crate) fn known_to(
    data: &Location,
    opened: &Data,
    dataset: &Dataset,
    table: Option<&TableState>,
) -> SchemaHints {
    let root = if table.is_some() && dataset.source.contains(data) { &dataset.source } else { data };
    let in_key = |object: &Arc<dyn Object>| {
        let location = &object.entry().location;
        let key = root.key_of(location)?;
        // DMS says in its name what a file is, wherever that lies.
        let key = if key.is_empty() && dataset.read.cdc.is_some() { location.name() } else { key };
        Some((location.clone(), key_columns::values(dataset, table.map(TableState::metadata), &key)))
    };
    let in_keys = opened.objects.iter().filter_map(in_key).collect();
    // Its tables have what `cdc` has made of the changes.
    let mut tables = [&dataset.curated].into_iter().chain(dataset.upsert.as_ref().and_then(Upsert::location));
    let is_existing_table = dataset.read.cdc.is_some() && tables.any(|folder| folder.contains(data));
    opened.hints(SchemaHints { in_keys, is_existing_table, ..known_columns(dataset, table) }, RUN_COLUMN)
}

/// The hour in `key`; or its day at the landing's time of day, so that a daily seasonality still shows.
pub fn event_time(dataset: &Dataset, key: &str, landed_at: DateTime<Utc>) -> Option<DateTime<Utc>> {
    Some(dataset.source_layout.as_ref()?.time_of(key, landed_at.time())?.and_utc())
}
