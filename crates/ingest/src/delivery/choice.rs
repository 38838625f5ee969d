//! Which parts of a folder make its next run, given the runs that its ledger has.

use std::collections::{BTreeMap, HashMap};

use lakegate_config::{Delivery, DeliveryMode, OnOverwrite};
use lakegate_context::{DatasetContext, Result};
use lakegate_ledger::{Commit, ContentHash, DeliveredParts, Etag, KeyId, KeyState, Ledger, Marker, Part};
use lakegate_store::{Entry, par_map};

use super::folder::{Folder, Found};
use super::order::is_older;
use super::overlap::{gated_elsewhere, outer_markers};
use crate::discover::{final_marker, open_if_present};

const CHANGED: &str =
    "its parts have changed since it was gated, and its marker has not been written again since";

pub(crate) enum Choice<'s> {
    /// This commit has all that is there.
    Settled(&'s Marker),
    /// It has no part that is the dataset's, and that has not been gated on its own.
    Nothing,
    Waits(String),
    Takes(Taken),
}

pub(crate) struct Taken {
    pub(crate) parts: Vec<Found>,
    /// What the run means for the earlier ones of its ledger.
    pub(crate) on_overwrite: OnOverwrite,
    /// It is an earlier run once more, which keeps its id.
    pub(crate) content: Option<ContentHash>,
    /// The marker of the current snapshot, if that is newer.
    pub(crate) newer: Option<String>,
    /// It is another snapshot than the current one, and no correction of that.
    pub(crate) outdates: bool,
}

/// A live commit, and how the folder's parts compare with its own.
struct Run<'s> {
    marker: &'s Marker,
    delivery: DeliveredParts,
    /// By key, for those that are still there, whether they are the same.
    kept: HashMap<String, bool>,
}

impl Run<'_> {
    fn has(&self, part: &Found) -> bool {
        self.kept.get(&part.key) == Some(&true)
    }

    fn has_changed(&self) -> bool {
        self.kept.values().any(|is_same| !is_same)
    }

    fn has_lost(&self) -> bool {
        self.kept.len() < self.delivery.parts.len()
    }

    /// Whether the marker has been written since, and after every part that differs.
    fn is_sealed_anew(&self, folder: &Folder) -> bool {
        let mut changed = folder.parts.iter().filter(|part| self.kept.get(&part.key) == Some(&false));
        self.delivery.seal != folder.seal()
            && changed.all(|part| part.entry.modified <= folder.marker.modified)
    }
}

/// With `again`, the run that has that part, or else the last one, is gated once more. `ledgers` are all, if they are at hand.
pub(crate) fn choose<'s>(
    cx: DatasetContext,
    delivery: &Delivery,
    folder: &Folder,
    state: &'s KeyState,
    again: Option<&str>,
    ledgers: Option<&BTreeMap<KeyId, KeyState>>,
) -> Result<Choice<'s>> {
    if let Some(content) = state.content_with_etag(&Etag::of(&folder.entry())).filter(|_| again.is_none()) {
        let replaced = state
            .last_ever(content)
            .filter(|it| state.latest(content).is_none() && !it.disposition.is_held());
        if let Some(marker) = final_marker(cx.dataset, state, content).or(replaced) {
            return Ok(Choice::Settled(marker));
        }
    }
    if folder.is_left_out {
        return Ok(Choice::Nothing);
    }
    if delivery.mode == DeliveryMode::Snapshot
        && let Some(other) = outer_markers(cx, delivery, folder)?.first().or(folder.inner_marker.as_ref())
    {
        return Ok(Choice::Waits(format!(
            "`{other}` speaks for some of the same parts, so it is unclear which is the whole snapshot; delete one of the markers"
        )));
    }
    let (ledger, key_id) = (Ledger::of(cx), KeyId::of(delivery.ledger_key(&folder.key)));
    let markers: Vec<_> = state.latest_markers().filter(|marker| !marker.disposition.is_held()).collect();
    let commits = par_map(&markers, |marker| ledger.read(&key_id, marker.sequence))?;
    let current =
        commits.iter().rfind(|it| it.marker().disposition.has_loaded()).and_then(|it| it.delivery.clone());
    let own = markers.into_iter().zip(commits).filter(|(_, commit)| commit.landing_key() == folder.key);
    let runs =
        own.filter_map(|(marker, Commit { delivery, .. })| Some(compare(cx, folder, marker, delivery?)));
    let runs: Vec<_> = runs.collect::<Result<_>>()?;

    let is_known = |part: &Found| runs.iter().any(|run| run.has(part));
    if let Some(lack) = folder.lack() {
        // The parts of a delivery that is over may expire before its manifest does.
        let over = runs.last().filter(|run| {
            again.is_none() && !run.delivery.parts.is_empty() && run.delivery.seal == folder.seal()
        });
        return Ok(over
            .filter(|_| folder.parts.iter().all(is_known))
            .map_or(Choice::Waits(lack), |run| Choice::Settled(run.marker)));
    }
    if folder.parts.is_empty() && !delivery.is_manifest {
        if folder.inner_marker.is_some() && runs.is_empty() {
            return Ok(Choice::Nothing);
        }
        let over = runs.last().filter(|_| again.is_none());
        return Ok(over.map_or_else(
            || Choice::Waits(format!("it has its `{}`, and no part", delivery.marker)),
            |run| Choice::Settled(run.marker),
        ));
    }
    if delivery.mode == DeliveryMode::Snapshot {
        return Ok(of_snapshots(cx, folder, runs.last(), current, again.is_some()));
    }

    let all = if ledgers.is_none() { ledger.all()? } else { BTreeMap::new() };
    let ledgers = ledgers.unwrap_or(&all);
    let is_gated_alone = |part: &Found| {
        let state = ledgers.get(&KeyId::of(&part.key));
        state.is_some_and(|state| state.latest_markers().any(|marker| !marker.disposition.is_held()))
    };
    let elsewhere = gated_elsewhere(cx, folder, ledgers)?;
    let mut parts = Vec::new();
    for part in folder.parts.iter().filter(|part| !is_gated_alone(part)) {
        match elsewhere.get(&part.key).filter(|gated| gated.is_loaded || !is_known(part)) {
            Some(gated) if is_same(cx, &gated.part, &part.entry)? => {}
            Some(gated) if gated.is_loaded => {
                return Ok(Choice::Waits(format!(
                    "`{}` has changed since it was loaded with `{}`; retract that run first",
                    part.key, gated.marker
                )));
            }
            _ => parts.push(part.clone()),
        }
    }
    if parts.is_empty() && !folder.parts.is_empty() {
        return Ok(Choice::Nothing);
    }
    Ok(of_appends(cx, folder, parts, runs, again))
}

fn compare<'s>(
    cx: DatasetContext,
    folder: &Folder,
    marker: &'s Marker,
    delivery: DeliveredParts,
) -> Result<Run<'s>> {
    let present: HashMap<_, _> = folder.parts.iter().map(|part| (&part.key, &part.entry)).collect();
    let both: Vec<_> =
        delivery.parts.iter().filter_map(|part| Some((part, *present.get(&part.key)?))).collect();
    let kept =
        par_map(&both, |(part, entry)| is_same(cx, part, entry).map(|is_same| (part.key.clone(), is_same)))?;
    Ok(Run { marker, kept: kept.into_iter().collect(), delivery })
}

fn is_same(cx: DatasetContext, part: &Part, entry: &Entry) -> Result<bool> {
    let content = || open_if_present(cx, &entry.location)?.map(|object| ContentHash::of(&object)).transpose();
    Ok(part.etag == Etag::of(entry)
        || (part.size == entry.size && content()?.as_ref() == Some(&part.content)))
}

fn taken(parts: Vec<Found>, on_overwrite: OnOverwrite) -> Taken {
    Taken { parts, on_overwrite, content: None, newer: None, outdates: false }
}

/// A snapshot is always its whole folder. `last` is that folder's last run.
fn of_snapshots<'s>(
    cx: DatasetContext,
    folder: &Folder,
    last: Option<&Run<'s>>,
    current: Option<DeliveredParts>,
    is_again: bool,
) -> Choice<'s> {
    match last.filter(|run| !run.is_sealed_anew(folder)) {
        Some(run) if !is_again && folder.parts.iter().all(|part| run.has(part)) => {
            return Choice::Settled(run.marker);
        }
        Some(run)
            if run.has_changed() || run.has_lost() || (run.marker.disposition.is_closed() && !is_again) =>
        {
            return Choice::Waits(CHANGED.to_owned());
        }
        _ => {}
    }
    let is_newer = |it: &DeliveredParts| {
        !is_again && is_older(cx.dataset, (&folder.key, folder.marker.modified), (&it.marker, it.sealed_at))
    };
    Choice::Takes(Taken {
        outdates: current
            .as_ref()
            .is_some_and(|current| current.seal != folder.seal() || current.marker != folder.key),
        newer: current.filter(is_newer).map(|it| it.marker),
        ..taken(folder.parts.clone(), OnOverwrite::Replace)
    })
}

/// New parts beside those that are loaded are a run of their own. Other parts in their place are an overwrite.
fn of_appends<'s>(
    cx: DatasetContext,
    folder: &Folder,
    mut parts: Vec<Found>,
    mut runs: Vec<Run<'s>>,
    again: Option<&str>,
) -> Choice<'s> {
    let is_redelivered = |run: &Run| run.has_changed() || (run.has_lost() && run.is_sealed_anew(folder));
    if runs.last().is_some_and(|run| {
        run.has_changed()
            && !run.is_sealed_anew(folder)
            && !parts.iter().all(|part| runs.iter().any(|run| run.has(part)))
    }) {
        return Choice::Waits(CHANGED.to_owned());
    }
    // What a person has closed comes again whole, once any of it is corrected.
    runs.retain(|run| run.marker.disposition.has_loaded() || !is_redelivered(run));
    let is_new = |part: &Found| !runs.iter().any(|run| run.has(part));
    let loads = || runs.iter().filter(|run| run.marker.disposition.has_loaded());
    let has_changed = |part: &Found| is_new(part) && loads().any(|run| run.kept.contains_key(&part.key));
    let has_news = parts.iter().any(is_new);
    if parts.iter().any(has_changed)
        || (has_news && loads().next_back().is_some_and(|run| run.has_lost() && run.is_sealed_anew(folder)))
    {
        return Choice::Takes(taken(parts, cx.dataset.on_overwrite));
    }
    let named = again.and_then(|key| {
        runs.iter().rfind(|run| run.kept.contains_key(key) || (key == folder.key && !has_news))
    });
    match (named, runs.last()) {
        (Some(run), _) if run.has_lost() || run.has_changed() => {
            Choice::Waits("some of the parts that it was gated with are gone".to_owned())
        }
        (Some(run), _) => {
            parts.retain(|part| run.has(part));
            Choice::Takes(Taken {
                content: Some(run.marker.content.clone()),
                ..taken(parts, OnOverwrite::Append)
            })
        }
        (_, Some(run)) if !has_news => Choice::Settled(run.marker),
        _ => {
            parts.retain(is_new);
            Choice::Takes(taken(parts, OnOverwrite::Append))
        }
    }
}
