//! A dataset's table now or as it was, and the list of its snapshots.

use std::sync::Arc;

use chrono::{DateTime, NaiveDate, NaiveTime, Utc};
use lakegate_context::{DatasetContext, Error, Result};
use lakegate_model::{Column, ColumnType, Format, ReadOptions, Schema};
use lakegate_privacy::Mask;
use lakegate_reader::{Records, SchemaHints};
use lakegate_sql::TimeTravel;
use lakegate_store::MemoryObject;
use lakegate_table::{AsOf, IcebergTable, Table};
use serde_json::json;

pub(super) fn masked_records(cx: DatasetContext, travel: Option<TimeTravel>) -> Result<Records> {
    let (table, mut dataset) = (Table::of(cx), cx.dataset.clone());
    let records = match if travel.is_some() { iceberg(cx).map(Some) } else { table.iceberg() }? {
        None => table.snapshot()?.records()?,
        Some(iceberg) => {
            dataset.upstream_aliases.0.extend(iceberg.renames()?.0);
            iceberg.records(travel.map_or(Ok(AsOf::Now), as_of).map_err(Error::Invalid)?)?
        }
    };
    Ok(Mask::of(cx.environment, &dataset).records(&records))
}

fn as_of(travel: TimeTravel) -> Result<AsOf, String> {
    match travel {
        TimeTravel::Version(id) => {
            id.parse().map(AsOf::Snapshot).map_err(|_| format!("`{id}` is not the id of a snapshot"))
        }
        TimeTravel::Timestamp(text) => time(&text)
            .map(AsOf::Time)
            .ok_or_else(|| format!("`{text}` is no time; write one like '2026-01-31 09:00:00'")),
    }
}

/// In UTC, unless it says otherwise.
fn time(text: &str) -> Option<DateTime<Utc>> {
    let (day, rest) =
        NaiveDate::parse_and_remainder(text.trim().trim_end_matches("UTC").trim(), "%F").ok()?;
    let clock = rest.get(1..).map_or(Some(NaiveTime::MIN), |clock| clock.parse().ok());
    clock.map(|clock| day.and_time(clock).and_utc()).or_else(|| text.parse().ok())
}

fn iceberg(cx: DatasetContext<'_>) -> Result<IcebergTable<'_>> {
    Table::of(cx).iceberg()?.ok_or_else(|| {
        Error::Invalid(format!(
            "`{}` has no snapshots, since it is no Iceberg table; see `table_format`",
            cx.dataset.name
        ))
    })
}

pub(super) fn has_snapshots(cx: DatasetContext) -> bool {
    iceberg(cx).is_ok()
}

pub(super) fn snapshots(cx: DatasetContext) -> Result<Records> {
    use ColumnType::{BigInt, String, Timestamp};
    let mut lines = Vec::new();
    for snapshot in iceberg(cx)?.history()? {
        let count = |name: &str| snapshot.summary.get(name).and_then(|count| count.parse::<i64>().ok());
        let line = json!({
            "snapshot_id": snapshot.snapshot_id,
            "parent_id": snapshot.parent_snapshot_id,
            "committed_at": snapshot.committed_at(),
            "operation": snapshot.summary.get("operation"),
            "added_records": count("added-records").unwrap_or(0),
            "deleted_records": count("deleted-records").unwrap_or(0),
            "total_records": count("total-records"),
            "total_data_files": count("total-data-files"),
        });
        lines.extend(format!("{line}\n").into_bytes());
    }
    let first =
        [("snapshot_id", BigInt), ("parent_id", BigInt), ("committed_at", Timestamp), ("operation", String)];
    let counts =
        ["added_records", "deleted_records", "total_records", "total_data_files"].map(|name| (name, BigInt));
    let columns = first.into_iter().chain(counts).map(|(name, kind)| Column::new(name, kind)).collect();
    let known =
        SchemaHints { stored: Some(Schema { columns }), is_existing_table: true, ..SchemaHints::default() };
    let options = ReadOptions { format: Some(Format::Json), ..ReadOptions::default() };
    Ok(Records::open(
        vec![Arc::new(MemoryObject::new(cx.dataset.curated.join("snapshots.jsonl"), lines))],
        &options,
        &known,
    )?)
}
