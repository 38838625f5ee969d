//! The state of a dataset after all replays, in brief.
//!
//! The results tell what happened, and the ledger what of it is still live. What waits is for [`crate::status`] to say.

use std::collections::{BTreeMap, HashMap};

use lakegate_config::Delivery;
use lakegate_context::{DatasetContext, Result};
use lakegate_ledger::{Commit, Disposition, KeyId, KeySummary, Ledger, Marker};
use lakegate_model::{Location, Rows, RunResult};
use lakegate_results::{History, accepted_metrics, latest_results};
use lakegate_store::par_map;

use crate::input::current_etag;
use crate::status::{is_current, last_load, latest_result};

/// The state of a dataset or an audit. Every list is newest first.
pub struct Overview {
    /// The latest first evaluations, without the parts that are only for people.
    pub first_evaluations: Vec<RunResult>,
    /// By run id, the metrics whose values have been accepted as a new baseline.
    pub accepted: HashMap<String, Vec<String>>,
    /// On the newest object that was loaded or is still held.
    pub latest: Option<LatestResult>,
    /// On some of the objects that have records in quarantine.
    pub quarantined: Vec<LatestResult>,
    pub quarantined_objects: usize,
    /// Of the objects that are loaded, by run id, and after all replays.
    pub rows: HashMap<String, Rows>,
    /// The latest results that have notices, whole.
    pub noticed: Vec<RunResult>,
}

pub struct LatestResult {
    /// Of its run, or of its last replay.
    pub result: RunResult,
    /// Where the object landed. An audit has none.
    pub object: Option<Location>,
    pub quarantine: Option<Location>,
}

struct Lookup<'a> {
    cx: DatasetContext<'a>,
    keys: BTreeMap<KeyId, KeySummary>,
}

/// How `dataset` stands, with up to `runs` first evaluations, and up to `objects` in each other list.
pub fn overview(cx: DatasetContext, runs: usize, objects: usize) -> Result<Overview> {
    let first_evaluations = latest_results(cx, runs)?;
    let accepted = accepted_metrics(cx)?;

    let lookup = Lookup { cx, keys: Ledger::of(cx).summaries()? };
    let (quarantined, quarantined_objects) = lookup.quarantined(objects)?;
    let latest = first_evaluations
        .iter()
        .find_map(|result| lookup.latest_result_on(result).transpose())
        .transpose()?;
    // A backfill is no part of the history, and may be all that has been loaded.
    let latest = if first_evaluations.is_empty() { last_load(cx, &lookup.keys)? } else { latest };
    let runs = lookup.keys.values().flat_map(|summary| &summary.runs);
    let rows = runs.filter(|(_, rows)| rows.held == 0).map(|(id, rows)| (id.clone(), *rows)).collect();
    let noticed = lookup.noticed(objects)?;
    Ok(Overview { first_evaluations, accepted, latest, quarantined, quarantined_objects, rows, noticed })
}

impl Lookup<'_> {
    fn newest_first(&self) -> Vec<(&KeyId, &KeySummary)> {
        let mut keys: Vec<_> = self.keys.iter().collect();
        keys.sort_by_key(|(_, summary)| std::cmp::Reverse(summary.loaded_at));
        keys
    }

    /// The latest results of up to `limit` objects with records in quarantine, and the number of all.
    fn quarantined(&self, limit: usize) -> Result<(Vec<LatestResult>, usize)> {
        let markers = self.newest_first().into_iter().flat_map(|(key_id, summary)| {
            let partial = summary.state.latest_markers().filter(|it| it.disposition == Disposition::Partial);
            partial.map(move |marker| (key_id, marker))
        });
        let markers: Vec<_> = markers.collect();
        let commits =
            par_map(&markers[..markers.len().min(limit)], |(key_id, marker)| self.commit(key_id, marker))?;
        Ok((commits.into_iter().map(|commit| latest_result(self.cx, commit)).collect(), markers.len()))
    }

    fn noticed(&self, limit: usize) -> Result<Vec<RunResult>> {
        let keys = self.newest_first().into_iter();
        let commits =
            keys.flat_map(|(key_id, it)| it.with_notices.iter().rev().map(move |number| (key_id, *number)));
        par_map(&Vec::from_iter(commits.take(limit)), |(key_id, number)| {
            Ok(Ledger::of(self.cx).read(key_id, *number)?.result)
        })
    }

    fn latest_result_on(&self, first_evaluation: &RunResult) -> Result<Option<LatestResult>> {
        for key_id in self.keys_of(first_evaluation) {
            let mut newest = None;
            for marker in self.keys[&key_id].state.latest_markers() {
                let commit = self.commit(&key_id, marker)?;
                match (commit.result.run_id == first_evaluation.run_id, marker.disposition.is_closed()) {
                    (true, true) => return Ok(None),
                    (true, false) => return self.if_current(&key_id, marker, commit),
                    (false, true) => {}
                    (false, false) => newest = Some((marker, commit)),
                }
            }
            // Other content has replaced it.
            if let Some((marker, commit)) =
                newest.filter(|(_, commit)| commit.result.source == first_evaluation.source)
            {
                return self.if_current(&key_id, marker, commit);
            }
        }
        // An audit has no ledger, so its whole result is at hand only until it has been rolled up.
        let history = History::of(self.cx);
        let newest = history.list(1)?;
        let whole = history.read(&newest.iter().map(|listed| listed.id.as_str()).collect::<Vec<_>>())?;
        let whole = whole.into_iter().flatten().find(|result| result.run_id == first_evaluation.run_id);
        Ok(Some(LatestResult {
            result: whole.unwrap_or_else(|| first_evaluation.clone()),
            object: None,
            quarantine: None,
        }))
    }

    /// The ledgers that may have `result`. Its key is some ending of its source, even if the lake has moved.
    fn keys_of<'s>(&'s self, result: &'s RunResult) -> impl Iterator<Item = KeyId> + 's {
        let endings = result.source.match_indices('/').map(|(slash, _)| &result.source[slash + 1..]);
        endings.chain([Delivery::SNAPSHOT_KEY]).map(KeyId::of).filter(|key_id| self.keys.contains_key(key_id))
    }

    fn commit(&self, key_id: &KeyId, marker: &Marker) -> Result<Commit> {
        Ledger::of(self.cx).read(key_id, marker.sequence)
    }

    /// None for a held object that has been replaced by one that was gated.
    fn if_current(&self, key_id: &KeyId, marker: &Marker, commit: Commit) -> Result<Option<LatestResult>> {
        if commit.result.hold.is_some() {
            // Whoever may read the lake need not have access to the source.
            let etag = current_etag(self.cx, &commit).ok().flatten();
            if !is_current(&self.keys[key_id].state, marker, etag.as_ref()) {
                return Ok(None);
            }
        }
        Ok(Some(latest_result(self.cx, commit)))
    }
}
