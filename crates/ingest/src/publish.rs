//! Putting a commit's files in place. It is idempotent: any worker may do it, any number of times, also at once.

use chrono::{DateTime, Utc};
use lakegate_context::{DatasetContext, Error, Result};
use lakegate_ledger::{Commit, Content, KeyId, Ledger, Origin, Output, Step};
use lakegate_model::{Location, RunResult};
use lakegate_pipeline::RunOutcome;
use lakegate_privacy::{current_suppressions, scrub};
use lakegate_results::{History, refresh_at_times};
use lakegate_store::PutMode;
use lakegate_table::{Table, check_layout, delete_file, finish_rewrite, move_output};

use crate::input::ledger_key;
use crate::outbox::{announce_commit, put_off, tell_listener};
use crate::upsert::{follow_withdrawals, note_withdrawal};

pub(crate) fn publisher(cx: DatasetContext) -> impl FnMut(Commit, Origin) -> Result<RunOutcome> {
    move |commit, origin| publish(cx, commit, origin)
}

/// Publishes every commit that was interrupted, and gives their outcomes. An attempt that has been about to commit
/// since before `abandoned` has to begin again.
pub fn publish_all(cx: DatasetContext, abandoned: DateTime<Utc>) -> Result<Vec<Result<RunOutcome>>> {
    let ledger = Ledger::of(cx);
    let finish =
        |key_id: &KeyId| ledger.commit(key_id, false, publisher(cx), |_, done| Ok(Step::Done(done.cloned())));
    Ok(ledger.unfinished(abandoned)?.iter().filter_map(|key_id| finish(key_id).transpose()).collect())
}

/// Publishes what a batched run of `object` has left for a later snapshot.
pub fn finish_batched(cx: DatasetContext, object: &Location, result: &RunResult) -> Result<()> {
    let key_id = KeyId::of(&ledger_key(cx, object)?);
    // Unless another worker has come in between, the commit is this one's own, and its result is stored.
    let finish = |commit: Commit, origin| match (&commit.result.run_id, commit.result.generation)
        == (&result.run_id, result.generation)
    {
        true => complete(cx, commit).map(drop),
        false => publish(cx, commit, origin).map(drop),
    };
    Ledger::of(cx).commit(&key_id, false, finish, |_, _| Ok(Step::Done(())))
}

/// Like [`publish`] for a worker's own commit, but an append to an Iceberg table only joins its queue.
pub(crate) fn publish_batched(cx: DatasetContext, commit: Commit) -> Result<RunOutcome> {
    store_result(cx, &commit)?;
    if Table::of(cx).enqueue(&commit)? { Ok(RunOutcome::new(commit.result)) } else { complete(cx, commit) }
}

/// Publishes every commit that is made, and stops the attempts that were about to commit before `abandoned`.
pub fn settle(cx: DatasetContext, abandoned: DateTime<Utc>) -> Result<()> {
    let failure = publish_all(cx, abandoned)?.into_iter().find_map(Result::err);
    // An announcement that fails has still left its files in place.
    match failure.filter(|error| !matches!(error, Error::Service(_))) {
        Some(error) => Err(error),
        None => finish_rewrite(cx),
    }
}

pub(crate) fn publish(cx: DatasetContext, mut commit: Commit, origin: Origin) -> Result<RunOutcome> {
    if origin == Origin::Found
        && (commit.action.outputs().next().is_some() || !commit.action.removes().is_empty())
    {
        check_layout(cx)?;
        stage_inline(cx, &mut commit)?;
    }
    store_result(cx, &commit)?;
    complete(cx, commit)
}

fn store_result(cx: DatasetContext, commit: &Commit) -> Result<()> {
    if commit.action.has_result() {
        History::of(cx).add(&commit.result, commit.committed_at)?;
    }
    Ok(())
}

fn complete(cx: DatasetContext, commit: Commit) -> Result<RunOutcome> {
    let (ledger, key_id, is_run) = (Ledger::of(cx), KeyId::of(&commit.key), !commit.action.is_amendment());
    match move_files(cx, &commit) {
        // While this worker was stalled, another has published the commit, and later ones have removed its files.
        Err(_) if ledger.key(&key_id)?.is_settled(commit.sequence) => {
            check_late_result(cx, &commit)?;
            return Ok(RunOutcome::stored(commit.result));
        }
        moved => moved?,
    }
    // What is left was merged into another file, or is from attempts that crashed or are bound to lose.
    let staging = ledger.staging_folder(&key_id, commit.sequence);
    if matches!(staging, Location::Local(_)) || commit.action.curated().iter().any(Output::is_for_iceberg) {
        cx.store().delete_all(&staging).ok();
    }

    // The marker says that the files are in place. If Glue or the event bus fails, that must block nothing.
    let announced = if is_run { announce_commit(cx, &commit) } else { Ok(()) };
    if announced.is_err() {
        put_off(cx, &commit)?;
    }
    let has_to_merge = note_withdrawal(cx, &commit)?;
    let is_new = ledger.mark_published(&commit)?;
    if !is_new {
        check_late_result(cx, &commit)?;
    } else if is_run {
        refresh_at_times(cx, &commit.result.run_id);
        tell_listener(cx, &commit.result);
    }
    let merged = if has_to_merge { follow_withdrawals(cx) } else { Ok(()) };
    announced.and(merged).map(|()| RunOutcome { is_new, ..RunOutcome::new(commit.result) })
}

/// A worker that an erasure has overtaken may have stored its result again, after the scrubbed one was rolled up.
fn check_late_result(cx: DatasetContext, commit: &Commit) -> Result<()> {
    if !commit.action.has_result() {
        return Ok(());
    }
    let Some(erased) = current_suppressions(cx)? else { return Ok(()) };
    let mut stored =
        History::of(cx).added(&commit.result, commit.committed_at)?.unwrap_or_else(|| commit.result.clone());
    if scrub(&erased, &mut stored) { Ledger::of(cx).ask_for_purge_if_overtaken(commit) } else { Ok(()) }
}

/// Old records go before new ones come, so that no reader sees one twice.
fn move_files(cx: DatasetContext, commit: &Commit) -> Result<()> {
    let mut quarantined = commit.action.removes().iter().filter(|file| !file.is_curated());
    quarantined.try_for_each(|file| delete_file(cx, &file.locate(cx.dataset)))?;
    Table::of(cx).publish(commit)?;
    commit.action.quarantine().map_or(Ok(()), |quarantine| move_output(cx, commit, &quarantine.file))
}

/// A commit of version 1 may carry its small outputs. The ledger must not stay a second copy of the records.
fn stage_inline(cx: DatasetContext, commit: &mut Commit) -> Result<()> {
    let (staging, mut had_inline) = (cx.paths().root().join(&commit.staging_key()), false);
    for (number, output) in commit.action.outputs_mut().enumerate() {
        if let Content::Inline(content) = &output.content {
            let name = format!("inline-{number}");
            cx.store().put(&staging.join(&name), content.clone().into(), PutMode::Overwrite)?;
            (output.content, had_inline) = (Content::Staged(name), true);
        }
    }
    let document = Ledger::of(cx).document(&KeyId::of(&commit.key), commit.sequence);
    if had_inline { document.overwrite(commit) } else { Ok(()) }
}
