//! What `lakegate status` says of a dataset, for the page.

use chrono::{DateTime, Utc};
use lakegate_config::Dataset;
use lakegate_ingest::{DatasetStatus, way_out_of_failure};
use lakegate_model::{Offset, RunResult};
use lakegate_privacy::Mask;
use lakegate_stream::ShardStatus;
use serde::Serialize;
use serde_json::{Value, json};

use crate::values::Values;

const LISTED: usize = 100;

/// The status of a dataset or an audit, as the command has it.
#[derive(Default)]
pub struct Status {
    pub objects: DatasetStatus,
    pub failed: Vec<RunResult>,
    pub shards: Vec<ShardStatus>,
    /// What keeps it from being known, in part or at all.
    pub errors: Vec<String>,
}

/// The lists have only the first few.
#[derive(Default, Serialize)]
pub(crate) struct Waiting {
    pending: Vec<String>,
    pending_objects: usize,
    incomplete: Vec<Value>,
    incomplete_deliveries: usize,
    late: Option<String>,
    paused: Option<Value>,
    unfinished: Vec<String>,
    failed: Vec<Value>,
    held_objects: usize,
    quarantined_records: u64,
    unapplied_changes: Option<u64>,
    shards: Vec<Shard>,
}

/// Without its age, so that the page changes only when the lake does.
#[derive(Serialize)]
struct Shard {
    shard: String,
    offset: Offset,
    batches: u64,
    newest: DateTime<Utc>,
    lag_seconds: u64,
}

impl Waiting {
    pub(crate) fn of(dataset: &Dataset, status: &Status, mask: &Mask, values: Values) -> Self {
        let (name, objects) = (&dataset.name, &status.objects);
        let file = |path: &str| values.file(&mask.path(path));
        let incomplete = objects.incomplete.iter().take(LISTED).map(|it| {
            let reason = it.reason.split('`').map(|part| mask.path(part)).collect::<Vec<_>>().join("`");
            json!({"folder": file(&format!("{}/", it.folder)), "since": it.since, "reason": reason})
        });
        let failed = status.failed.iter().rev().take(LISTED).map(
            |it| json!({"id": it.run_id, "file": file(&it.source), "way_out": way_out_of_failure(name, it)}),
        );
        let shard = |ShardStatus { shard, offset, batches, newest, lag_seconds, .. }| Shard {
            shard,
            offset,
            batches,
            newest,
            lag_seconds,
        };
        Self {
            pending: objects.pending.iter().take(LISTED).map(|object| file(&object.to_string())).collect(),
            pending_objects: objects.pending.len(),
            incomplete: incomplete.collect(),
            incomplete_deliveries: objects.incomplete.len(),
            late: objects.late.as_ref().map(ToString::to_string),
            paused: objects.paused.as_ref().map(|pause| json!(pause)),
            unfinished: objects
                .unfinished
                .iter()
                .take(LISTED)
                .map(|work| work.describe(name, file))
                .collect(),
            failed: failed.collect(),
            held_objects: objects.held.len(),
            quarantined_records: objects.quarantined,
            unapplied_changes: objects.unapplied_changes,
            shards: status.shards.iter().cloned().map(shard).collect(),
        }
    }
}
