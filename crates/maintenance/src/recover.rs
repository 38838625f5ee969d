//! Finishing what was interrupted. Every `run` does this, and so does the hourly function.

use std::collections::BTreeMap;

use chrono::{DateTime, TimeDelta, Utc};
use lakegate_context::{DatasetContext, Result};
use lakegate_ingest::{claim_earlier_loads, finish_migration, flush_outbox, follow_withdrawals, publish_all};
use lakegate_ledger::Ledger;
use lakegate_pipeline::RunOutcome;
use lakegate_store::Entry;
use lakegate_table::{clear_rewrite_staging, finish_rewrite};

use crate::erase::purge::finish_erasure;

/// An attempt that has written nothing for this long has most likely crashed. If not, it only begins again.
const ABANDONED_AFTER: TimeDelta = TimeDelta::hours(1);

/// Finishes the dataset's migration, rewrites, commits, erasures, announcements and merges, and clears what crashes have left. Gives
/// the outcome of each run that it has completed, and each error that need not keep other objects waiting.
pub fn recover(cx: DatasetContext) -> Result<Vec<Result<RunOutcome>>> {
    let abandoned = Utc::now() - ABANDONED_AFTER;
    finish_migration(cx)?;
    finish_rewrite(cx)?;
    let flushed = flush_outbox(cx, None);
    let mut outcomes = publish_all(cx, abandoned)?;
    finish_erasure(cx)?;
    claim_earlier_loads(cx)?;
    let cleared = clear_staging(cx, abandoned).and_then(|()| Ledger::of(cx).checkpoint());
    outcomes.extend([flushed, cleared, follow_withdrawals(cx)].into_iter().filter_map(Result::err).map(Err));
    Ok(outcomes)
}

/// Deletes the files of the attempts that have lost, and of those that have written nothing since `abandoned`.
pub(crate) fn clear_staging(cx: DatasetContext, abandoned: DateTime<Utc>) -> Result<()> {
    let (store, ledger, root) = (cx.store(), Ledger::of(cx), cx.paths().staging());
    // In this order, an upload that is finished meanwhile is not missed.
    let (uploads, files) = (store.uploads_in(&root)?, store.list(&root)?);
    let folder_of = |file: &Entry| Some(root.join(root.key_of(&file.location)?.split_once('/')?.0));
    let mut folders = BTreeMap::<_, DateTime<Utc>>::new();
    for (folder, file) in uploads.iter().chain(&files).filter_map(|file| Some((folder_of(file)?, file))) {
        folders.entry(folder).and_modify(|last| *last = file.modified.max(*last)).or_insert(file.modified);
    }
    for (folder, last_written) in folders {
        let Some((key_id, sequence)) = Ledger::parse_slot(&folder.name()) else { continue };
        if last_written < abandoned && ledger.key(&key_id)?.next_sequence() == sequence {
            ledger.void(&key_id, sequence)?;
        }
        if ledger.key(&key_id)?.is_settled(sequence) {
            let mut own = uploads.iter().filter(|upload| folder.contains(&upload.location));
            own.try_for_each(|upload| store.abort_upload(upload))?;
            store.delete_all(&folder)?;
        }
    }
    clear_rewrite_staging(cx, abandoned)
}
