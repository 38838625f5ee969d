use chrono::{DateTime, Utc};
use lakegate_context::{DatasetContext, Doc, Result};
use lakegate_model::{Offset, is_hidden};
use lakegate_store::par_map;
use serde::Serialize;

use crate::shard::Head;

/// How far a shard has been read.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct ShardStatus {
    pub stream: String,
    pub shard: String,
    /// The highest that has landed.
    pub offset: Offset,
    pub batches: u64,
    /// The time of its newest message.
    pub newest: DateTime<Utc>,
    /// When its last batch landed.
    pub landed_at: DateTime<Utc>,
    /// How old its newest message is now.
    pub age_seconds: u64,
    /// How old that was when the last batch landed.
    pub lag_seconds: u64,
}

/// Every shard that the dataset has had a batch of, also those that are closed.
pub fn shards(cx: DatasetContext) -> Result<Vec<ShardStatus>> {
    if cx.dataset.stream.is_none() {
        return Ok(Vec::new());
    }
    let mut heads = cx.store().list(&cx.paths().shards())?;
    heads.retain(|entry| !is_hidden(&entry.location.name()));
    let heads = par_map(&heads, |entry| Doc::<Head>::new(cx.store(), entry.location.clone()).get())?;
    let status = |Head { stream, shard, ranges, landed_at, .. }| {
        let whole = ranges.whole()?;
        let age_at = |time: DateTime<Utc>| (time - whole.newest).num_seconds().max(0).unsigned_abs();
        let (age_seconds, lag_seconds) = (age_at(cx.now()), age_at(landed_at));
        let (offset, batches, newest) = (whole.last, whole.batch, whole.newest);
        Some(ShardStatus { stream, shard, offset, batches, newest, landed_at, age_seconds, lag_seconds })
    };
    let mut shards: Vec<_> = heads.into_iter().flatten().filter_map(status).collect();
    shards.sort_by_key(|it| (it.stream.clone(), it.shard.len(), it.shard.clone()));
    Ok(shards)
}
