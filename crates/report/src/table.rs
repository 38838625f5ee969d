//! How a dataset's table has changed: its columns, and its snapshots.

use chrono::{DateTime, Utc};
use lakegate_context::{DatasetContext, Result};
use lakegate_model::RunResult;
use lakegate_table::Table;
use serde::Serialize;

use crate::values::Values;

const SNAPSHOTS: usize = 10;

#[derive(Serialize)]
pub(crate) struct SchemaChange {
    at: DateTime<Utc>,
    file: String,
    change: String,
}

#[derive(Serialize)]
pub(crate) struct TableSnapshot {
    /// As text, since JavaScript would round it.
    id: String,
    at: DateTime<Utc>,
    operation: Option<String>,
    added: Option<u64>,
    total: Option<u64>,
}

/// Newest first. `noticed` have their notices, and `all` do not. Both are masked.
pub(crate) fn schema_changes(noticed: &[RunResult], all: &[RunResult], values: Values) -> Vec<SchemaChange> {
    let of = |result: &RunResult, change| SchemaChange {
        at: result.started_at,
        file: values.file(&result.source),
        change,
    };
    let added = noticed.iter().filter(|result| result.loaded).flat_map(|result| {
        let columns = result.notices.iter().filter_map(|notice| notice.strip_prefix("new to the dataset: "));
        columns.map(move |columns| of(result, format!("added {columns}")))
    });
    let widened = all.iter().flat_map(|result| {
        result
            .widened
            .iter()
            .map(move |it| of(result, format!("widened `{}` from {} to {}", it.column, it.from, it.to)))
    });
    let mut changes: Vec<_> = added.chain(widened).collect();
    changes.sort_by_key(|change| std::cmp::Reverse(change.at));
    changes
}

/// The latest of an Iceberg table, newest first.
pub(crate) fn snapshots(cx: DatasetContext) -> Result<Vec<TableSnapshot>> {
    let Some(table) = Table::of(cx).iceberg()? else { return Ok(Vec::new()) };
    let mut history = table.history()?;
    history.sort_by_key(|snapshot| std::cmp::Reverse(snapshot.sequence_number));
    let shown = history.into_iter().take(SNAPSHOTS).map(|snapshot| {
        let count = |name| snapshot.summary.get(name)?.parse().ok();
        TableSnapshot {
            id: snapshot.snapshot_id.to_string(),
            at: snapshot.committed_at(),
            operation: snapshot.summary.get("operation").cloned(),
            added: count("added-records"),
            total: count("total-records"),
        }
    });
    Ok(shown.collect())
}
