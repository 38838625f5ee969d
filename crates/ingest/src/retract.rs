//! Ending a run by hand: a load is retracted, and a hold dismissed.
//!
//! Either is the next commit of its key. Its marker settles that content, so neither a second delivery nor a
//! replay brings it back.

use lakegate_config::Dataset;
use lakegate_context::{DatasetContext, Error, Result};
use lakegate_ledger::{
    Action, Commit, ContentHash, Control, Disposition, KeyId, Ledger, Marker, Removal, Scope, Sequence, Step,
    control, find_run,
};
use lakegate_model::{Closed, Hold, HoldCause, RunResult};
use lakegate_pipeline::RunOutcome;
use lakegate_privacy::{scrub, suppressions};
use lakegate_table::Table;

use crate::keys::note_duplicates;
use crate::migrate::finish_migration;
use crate::publish::{publish, publisher};
use crate::upsert::follow_withdrawals;

/// Takes the records of the run whose id begins with `run_id` out of curated and quarantine.
pub fn retract(cx: DatasetContext, run_id: &str, dry_run: bool) -> Result<RunOutcome> {
    let outcome = close(cx, run_id, Closed::Retracted, dry_run)?;
    // An earlier try may have ended just before its merge.
    if !dry_run {
        follow_withdrawals(cx)?;
    }
    Ok(outcome)
}

pub fn dismiss(cx: DatasetContext, run_id: &str, dry_run: bool) -> Result<RunOutcome> {
    close(cx, run_id, Closed::Dismissed, dry_run)
}

fn check_fits(how: Closed, disposition: Disposition, dataset: &Dataset, result: &RunResult) -> Result<()> {
    let (dataset, id) = (&dataset.name, &result.run_id);
    match (how, disposition.is_held()) {
        (Closed::Retracted, true) => Err(Error::Invalid(format!(
            "run {id} is held, and has loaded nothing; close it with `lakegate dismiss {dataset} --run {id} --reason TEXT`"
        ))),
        (Closed::Dismissed, false) => Err(Error::Invalid(format!(
            "run {id} is not held; to take its records out, use `lakegate retract {dataset} --run {id}`"
        ))),
        _ => Ok(()),
    }
}

fn close(cx: DatasetContext, run_id: &str, how: Closed, dry_run: bool) -> Result<RunOutcome> {
    let found = find_run(cx, run_id)?;
    if how == Closed::Retracted {
        Table::of(cx).check_changeable()?;
    }
    let (ledger, key_id) = (Ledger::of(cx), KeyId::of(&found.key));
    ledger.commit(&key_id, dry_run, publisher(cx), |state, _| {
        // Before the commit is read, which an erasure may yet scrub.
        let mut control = control(cx)?;
        if control.is_converting() && how == Closed::Retracted && !dry_run {
            control = finish_migration(cx)?;
        }
        if state.unpublished().is_some() {
            return Err(Error::Invalid(format!(
                "work on `{}` was interrupted, so a dry run cannot tell what would happen; finish it with \
                 `lakegate replay {} --run {run_id}`",
                found.result.source, cx.dataset.name
            )));
        }
        let marker = state.successor_of(&found.marker()).ok_or_else(|| {
            Error::NotFound(format!(
                "run {} has been replaced by other content of `{}`, so nothing is left of it",
                found.result.run_id, found.result.source
            ))
        })?;
        let prior = ledger.read(&key_id, marker.sequence)?;
        if prior.result.closed.is_some() {
            return Ok(Step::Done(RunOutcome::stored(prior.result)));
        }
        check_fits(how, marker.disposition, cx.dataset, &prior.result)?;

        let (action, withdrawn) = match how {
            Closed::Dismissed => (Action::Dismiss, None),
            Closed::Retracted => {
                let mut removal = ledger.supersede(&key_id, state, Scope::Content, &prior.content)?;
                removal
                    .withdrawn
                    .iter_mut()
                    .try_for_each(|it| note_duplicates(cx, &control, &prior.key, it))?;
                (
                    Action::Retract { removes: removal.files, supersedes: removal.superseded },
                    removal.withdrawn,
                )
            }
        };
        let mut commit = amend(cx, &prior, action, state.next_sequence(), &control)?;
        if marker.disposition == Disposition::Unread {
            commit.content = ContentHash::of_etag(&commit.etag);
        }
        commit.has_released = false;
        commit.result = RunResult {
            closed: Some(how),
            loaded: false,
            hold: None,
            failed_after_load: false,
            withdrawn,
            ..commit.result
        };
        Ok(if dry_run {
            Step::Done(RunOutcome::new(commit.result))
        } else {
            Step::Append(commit.into(), None)
        })
    })
}

/// Takes a load from before migration `number` out of the table, and holds its object for the next run.
pub(crate) fn reopen(cx: DatasetContext, key_id: &KeyId, load: &Marker, number: u32) -> Result<()> {
    let ledger = Ledger::of(cx);
    let publish = |commit, origin| publish(cx, commit, origin).map(drop);
    ledger.commit(key_id, false, publish, |state, _| {
        let control = control(cx)?;
        let latest = state.latest(&load.content).filter(|marker| marker.disposition.has_loaded());
        let prior = latest.map(|marker| ledger.read(key_id, marker.sequence)).transpose()?;
        let Some(prior) = prior.filter(|prior| prior.migrations < number) else { return Ok(Step::Done(())) };
        let Removal { files, superseded, withdrawn } =
            ledger.supersede(key_id, state, Scope::Content, &prior.content)?;
        let action = Action::Retract { removes: files, supersedes: superseded };
        let mut commit = amend(cx, &prior, action, state.next_sequence(), &control)?;
        let reason = format!("its table is being built again; `lakegate run {}` loads it", cx.dataset.name);
        let hold = Some(Hold { cause: HoldCause::Config, reason });
        commit.has_released = false;
        commit.result =
            RunResult { loaded: false, hold, failed_after_load: false, withdrawn, ..commit.result };
        Ok(Step::Append(commit.into(), None))
    })
}

/// The commit that follows `prior` with `action`. It copies the result, which an erasure may be about to scrub.
pub(crate) fn amend(
    cx: DatasetContext,
    prior: &Commit,
    action: Action,
    sequence: Sequence,
    control: &Control,
) -> Result<Commit> {
    let mut commit = prior.amendment(action, sequence, control.erasures, cx.now());
    if control.is_erasing()
        && let Some(erased) = suppressions(cx, control)?
    {
        scrub(&erased, &mut commit.result);
    }
    Ok(commit)
}
