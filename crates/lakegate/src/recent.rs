//! Trying a config on the objects that were gated last.

use std::fmt;

use lakegate_config::Dataset;
use lakegate_context::{DatasetContext, Environment};
use lakegate_ingest::{Landing, RunOptions, landing, ledger_key, run_with};
use lakegate_ledger::{Commit, Etag, KeyId, KeyState, Ledger, control};
use lakegate_model::{HoldCause, Location, Rows, RunResult, State};
use serde::Serialize;

use crate::{Lake, Result, RunOutcome, Sink, source};

/// An object that has been gated, under today's config.
#[derive(Debug)]
pub struct Rechecked {
    /// What was decided, or what its last replay decided of the records that it tried.
    pub before: Verdict,
    /// What would be decided now.
    pub gated: RunOutcome,
    /// Whether the two differ.
    pub has_changed: bool,
}

/// What became of an object.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Verdict {
    /// Whether all was well.
    pub state: State,
    /// Why it is held, if it is.
    pub hold: Option<HoldCause>,
    /// Whether it fails the command although it is loaded.
    pub failed_after_load: bool,
    /// Where its records went.
    pub rows: Rows,
}

impl Verdict {
    /// The verdict in a result.
    pub fn of(result: &RunResult) -> Self {
        let RunResult { state, failed_after_load, rows, .. } = *result;
        Self { state, hold: result.hold.as_ref().map(|hold| hold.cause), failed_after_load, rows }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = match self.state {
            _ if self.hold.is_some() => "HELD",
            State::Failed => "FAILED",
            State::Succeeded => "SUCCEEDED",
        };
        write!(f, "{state}, {}", self.rows)
    }
}

pub(crate) fn check(lake: &Lake, names: &[String], count: usize, on_object: Sink<Rechecked>) -> Result<()> {
    let datasets = match names {
        [] => lake.config.require_valid().map(|()| lake.config.references_first())?,
        names => names.iter().map(|name| lake.dataset(name)).collect::<Result<_>>()?,
    };
    for dataset in datasets {
        source::require(lake, dataset)?;
        let latest = latest(lake.cx(dataset), count)?;
        if latest.is_empty() {
            lake.options.note(&format!("`{}` has no gated object in its source to try", dataset.name));
        }
        for (object, commit) in latest.iter().rev() {
            on_object(&recheck(lake, dataset, object, commit)?)?;
        }
    }
    Ok(())
}

/// Newest first, each with the commit that judged it last.
fn latest(cx: DatasetContext, count: usize) -> Result<Vec<(Location, Commit)>> {
    let (ledger, Landing { gated, pending, .. }) = (Ledger::of(cx), landing(cx)?);
    let mut landed = [gated, pending].concat();
    landed.sort_by_key(|entry| entry.modified);
    let (states, mut latest) = (ledger.all()?, Vec::new());
    for entry in landed.into_iter().rev() {
        if latest.len() == count {
            break;
        }
        let key_id = KeyId::of(&ledger_key(cx, &entry.location)?);
        if let Some(state) = states.get(&key_id) {
            latest
                .extend(judgement(ledger, &key_id, state, &Etag::of(&entry))?.map(|it| (entry.location, it)));
        }
    }
    Ok(latest)
}

/// None if the object waits or is closed, or was held for a cause that a reprocess overrides.
fn judgement(ledger: Ledger, key_id: &KeyId, state: &KeyState, etag: &Etag) -> Result<Option<Commit>> {
    use HoldCause::{Archived, Overwrite, TooLarge};
    let marker = state.latest_with_etag(etag).and_then(|marker| state.latest(&marker.content));
    let Some(marker) = marker.filter(|marker| !marker.disposition.is_closed()) else { return Ok(None) };
    for sequence in state.published().into_iter().rev() {
        let commit = ledger.read(key_id, sequence)?;
        if commit.content == marker.content && !commit.action.is_amendment() {
            let cause = Verdict::of(&commit.result).hold;
            return Ok((!matches!(cause, Some(Archived | Overwrite | TooLarge))).then_some(commit));
        }
    }
    Ok(None)
}

fn recheck(lake: &Lake, dataset: &Dataset, object: &Location, commit: &Commit) -> Result<Rechecked> {
    // By the clock of its run, so that a rule on freshness does not fail for the time that has passed since.
    let environment = &Environment { now: Some(commit.result.started_at), ..lake.environment.clone() };
    let cx = DatasetContext { environment, ..lake.cx(dataset) };
    let mut gated =
        run_with(cx, object, RunOptions { reprocess: true, dry_run: true, ..RunOptions::default() })?;
    lake.mask(dataset, &mut gated.result);

    let (before, now) = (Verdict::of(&commit.result), Verdict::of(&gated.result));
    let has_changed = if before.hold.is_some() || now.hold.is_some() {
        before.hold != now.hold
    } else if control(cx)?.erasures > commit.erasures {
        // Erased records are dropped now, whatever became of them then.
        now.rows.quarantined > before.rows.quarantined
            || (now.rows.read == before.rows.read && now.rows.curated > before.rows.curated)
            || (before.state, now.state) == (State::Succeeded, State::Failed)
    } else if commit.result.generation > 0 && before.rows.read < now.rows.read {
        // A replay has counted only the records that were in quarantine.
        before.rows.quarantined != now.rows.quarantined
    } else {
        before != now
    };
    Ok(Rechecked { before, gated, has_changed })
}
