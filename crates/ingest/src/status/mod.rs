//! What a dataset waits for. Unlike the overview, this leaves nothing out, since a pipeline may rest on it.

pub(crate) mod arrival;
pub(crate) mod overview;
pub(crate) mod remedy;

use std::collections::{BTreeMap, HashSet};

use lakegate_context::{DatasetContext, Error, Result};
use lakegate_ledger::{
    Commit, Disposition, Etag, KeyId, KeyState, KeySummary, Ledger, Marker, Pause, control, last_commit_of,
    paused,
};
use lakegate_model::{Location, RunResult};
use lakegate_privacy::is_erasing;
use lakegate_store::par_map;
use lakegate_table::is_rewriting;
use serde::Serialize;

use crate::delivery::Incomplete;
use crate::discover::landing;
use crate::input::current_etag;
use crate::outbox::unannounced;
use crate::status::arrival::{Late, lateness};
use crate::status::overview::LatestResult;
use crate::upsert::is_behind;

#[derive(Default)]
pub struct DatasetStatus {
    /// The objects that have yet to be gated, oldest first.
    pub pending: Vec<Location>,
    pub incomplete: Vec<Incomplete>,
    pub late: Option<Late>,
    /// Oldest first.
    pub held: Vec<Held>,
    pub quarantined: u64,
    /// With an upsert: the changes in quarantine, each of which may have left a row stale or missing.
    pub unapplied_changes: Option<u64>,
    pub paused: Option<Pause>,
    pub unfinished: Vec<Unfinished>,
    /// The result of the object that was loaded last, of those whose records are still there.
    pub last_load: Option<LatestResult>,
}

/// A hold that nothing has ended: no replay, no other content under its key, and no `dismiss`.
pub struct Held {
    pub result: RunResult,
    pub object: Location,
    pub is_deleted: bool,
    /// Other content, or a changed config, has the next run look at its key again.
    pub is_pending: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Unfinished {
    /// Its files may be in place only in part.
    Commit { run_id: String, source: String },
    /// Its records are in place, but Glue or the event bus has yet to hear of it.
    Announcement { run_id: String, source: String },
    /// A change to the curated files is decided, and applied only in part.
    Compaction,
    /// Nothing is loaded until it has ended.
    Migration,
    /// Some of the records may still be there.
    Erasure,
    /// The upsert table may still have rows that were retracted or replaced.
    Merge,
}

pub fn status(cx: DatasetContext) -> Result<DatasetStatus> {
    // Before the ledgers: an object that is gated between the two looks is then in both, and never in neither.
    let landing = landing(cx)?;
    let mut pending: Vec<_> = landing.pending.iter().map(|entry| entry.location.clone()).collect();
    let keys = Ledger::of(cx).summaries()?;
    let load = |key_id: &KeyId, sequence| Ledger::of(cx).read(key_id, sequence);
    let markers = keys.iter().flat_map(|(id, KeySummary { state, .. })| {
        state
            .latest_markers()
            .filter(|marker| marker.disposition.is_held())
            .map(move |marker| (id, state, marker))
    });

    let waiting: HashSet<_> = pending.iter().collect();
    let held = par_map(&Vec::from_iter(markers), |(key_id, state, marker)| {
        let commit = load(key_id, marker.sequence)?;
        let (object, etag) = (cx.dataset.source.join(commit.landing_key()), current_etag(cx, &commit)?);
        let result = commit.result;
        // Every run tries an unread object again, which is no sign of progress.
        let is_retried = marker.disposition == Disposition::Unread && etag.as_ref() == Some(&marker.etag);
        let held = Held {
            result,
            object: object.clone(),
            is_deleted: etag.is_none(),
            is_pending: !is_retried && waiting.contains(&object),
        };
        Ok::<_, Error>(
            is_current(state, marker, etag.as_ref()).then_some((held, is_retried.then_some(object))),
        )
    })?;
    let (mut held, retried): (Vec<_>, HashSet<_>) = held.into_iter().flatten().unzip();
    held.sort_by_key(|held| held.result.landed_at);
    pending.retain(|object| !retried.contains(&Some(object.clone())));

    let files = keys.values().flat_map(|summary| &summary.files);
    let quarantined = files.filter(|file| !file.place.is_curated()).map(|file| file.rows).sum();

    let mut unfinished = Vec::new();
    for commit in keys.values().filter_map(|summary| summary.unpublished.as_ref()) {
        let (run_id, source) = (commit.result.run_id.clone(), commit.result.source.clone());
        unfinished.push(Unfinished::Commit { run_id, source });
    }
    for (Commit { result: RunResult { run_id, source, .. }, .. }, _) in unannounced(cx, None)? {
        unfinished.push(Unfinished::Announcement { run_id, source });
    }
    unfinished.extend(is_rewriting(cx)?.then_some(Unfinished::Compaction));
    unfinished.extend(control(cx)?.migration.map(|_| Unfinished::Migration));
    unfinished.extend(is_erasing(cx)?.then_some(Unfinished::Erasure));
    unfinished.extend(is_behind(cx)?.then_some(Unfinished::Merge));

    Ok(DatasetStatus {
        pending,
        late: lateness(cx, &landing, &keys),
        incomplete: landing.incomplete,
        held,
        quarantined,
        unapplied_changes: cx.dataset.upsert.as_ref().map(|_| quarantined),
        paused: paused(cx)?,
        unfinished,
        last_load: last_load(cx, &keys)?,
    })
}

/// The latest result of the run whose id begins with `run_id`, and whether other content has superseded it.
pub fn run_status(cx: DatasetContext, run_id: &str) -> Result<Option<(LatestResult, bool)>> {
    let Some(commit) = last_commit_of(cx, run_id)? else { return Ok(None) };
    let marker = commit.marker();
    let state = Ledger::of(cx).key(&KeyId::of(&commit.key))?;
    let is_superseded = match state.successor_of(&marker) {
        _ if state.unpublished() == Some(commit.sequence) => false,
        Some(latest) if marker.disposition.is_held() => {
            let etag = current_etag(cx, &commit)?;
            latest.sequence != marker.sequence || !is_current(&state, latest, etag.as_ref())
        }
        latest => latest.is_none(),
    };
    Ok(Some((latest_result(cx, commit), is_superseded)))
}

pub(crate) fn last_load(
    cx: DatasetContext,
    keys: &BTreeMap<KeyId, KeySummary>,
) -> Result<Option<LatestResult>> {
    let loads = keys.iter().filter_map(|(key_id, KeySummary { state, loaded_at, .. })| {
        let is_load =
            |marker: &&Marker| marker.disposition.has_loaded() || marker.disposition == Disposition::Empty;
        Some((loaded_at, key_id, state.deciding(&state.latest_markers().rfind(is_load)?.content)?.sequence))
    });
    let latest =
        loads.max().map(|(_, key_id, sequence)| Ledger::of(cx).read(key_id, sequence)).transpose()?;
    Ok(latest.map(|commit| latest_result(cx, commit)))
}

fn latest_result(cx: DatasetContext, commit: Commit) -> LatestResult {
    let (object, quarantine) =
        (cx.dataset.source.join(commit.landing_key()), commit.quarantine_file(cx.dataset));
    LatestResult { result: commit.result, object: Some(object), quarantine }
}

/// Whether `marker` is on the last content that the gate has seen under its key. `etag` is of what lies there now.
pub(crate) fn is_current(state: &KeyState, marker: &Marker, etag: Option<&Etag>) -> bool {
    match etag.and_then(|etag| state.latest_with_etag(etag)) {
        Some(seen) => state.successor_of(seen) == Some(marker),
        None => state.latest_markers().all(|other| other.sequence <= marker.sequence),
    }
}
