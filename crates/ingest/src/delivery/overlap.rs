//! Parts that more than one marker speaks for. Each is loaded once, under the marker that gets to it first.
//!
//! Just before it commits, a run claims a share of each folder that it has parts in. So of two that have a part in
//! common, the second finds the first, and either sees its commit or keeps it from ever being made.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use lakegate_config::Delivery;
use lakegate_context::{DatasetContext, Result};
use lakegate_ledger::{Claim, DeliveredParts, KeyId, KeyState, Ledger, Part};
use lakegate_store::par_map;

use super::folder::{Folder, folders_of};

/// A part as the run of another marker has it.
pub(super) struct Gated {
    pub(super) marker: String,
    pub(super) part: Part,
    pub(super) is_loaded: bool,
}

/// The markers that are above that of `folder`, and speak for its partition too.
pub(super) fn outer_markers(cx: DatasetContext, delivery: &Delivery, folder: &Folder) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for outer in folders_of(delivery, &folder.key).into_iter().skip(1).filter(|_| !delivery.is_manifest) {
        let key = format!("{outer}{}", delivery.marker);
        found.extend(cx.store().head(&cx.dataset.source.join(&key))?.map(|_| key));
    }
    Ok(found)
}

/// By key, what other markers have gated of the folders that the parts of `folder` lie in.
pub(super) fn gated_elsewhere(
    cx: DatasetContext,
    folder: &Folder,
    ledgers: &BTreeMap<KeyId, KeyState>,
) -> Result<HashMap<String, Gated>> {
    let ledger = Ledger::of(cx);
    let claims = par_map(&parents(folder.parts.iter().map(|part| &part.key)), |it| ledger.sharers_of(it))?;
    let others: BTreeSet<_> = claims
        .iter()
        .flatten()
        .filter(|claim| claim.key != folder.key)
        .map(|claim| KeyId::of(&claim.key))
        .collect();
    gated_under(ledger, &Vec::from_iter(others.iter().filter_map(|key_id| ledgers.get_key_value(key_id))))
}

/// False if another marker has loaded one of the parts since they were chosen.
pub(crate) fn claim_parts(cx: DatasetContext, delivery: &DeliveredParts, own: &Claim) -> Result<bool> {
    let (ledger, keys) = (Ledger::of(cx), || delivery.parts.iter().map(|part| &part.key));
    let mut rivals = par_map(&parents(keys()), |folder| ledger.share_folder(folder, own))?.concat();
    // Of a key's claims, only the last can still be committed.
    rivals.sort_by(|a, b| (&a.key, b.sequence).cmp(&(&b.key, a.sequence)));
    rivals.dedup_by(|a, b| a.key == b.key);
    let states = par_map(&rivals, |rival| ledger.settle(rival).map(|state| (KeyId::of(&rival.key), state)))?;
    let gated = gated_under(ledger, &Vec::from_iter(states.iter().map(|(key_id, state)| (key_id, state))))?;
    Ok(!keys().any(|key| gated.get(key).is_some_and(|it| it.is_loaded)))
}

fn parents<'k>(keys: impl Iterator<Item = &'k String>) -> Vec<&'k str> {
    let parents: BTreeSet<_> =
        keys.map(|key| key.rsplit_once('/').map_or("", |(parent, _)| parent)).collect();
    Vec::from_iter(parents)
}

fn gated_under(ledger: Ledger, markers: &[(&KeyId, &KeyState)]) -> Result<HashMap<String, Gated>> {
    let commits = par_map(markers, |(key_id, state)| {
        let decided = state.latest_markers().filter(|marker| !marker.disposition.is_held());
        let loading = ledger.unpublished(key_id, state)?.filter(|commit| commit.result.loaded);
        decided
            .map(|marker| ledger.read(key_id, marker.sequence))
            .chain(loading.map(Ok))
            .collect::<Result<Vec<_>>>()
    })?;
    let mut gated = Vec::new();
    for commit in commits.iter().flatten() {
        let (marker, is_loaded) = (commit.landing_key(), commit.marker().disposition.has_loaded());
        gated.extend(commit.parts().iter().map(|part| Gated {
            marker: marker.to_owned(),
            part: part.clone(),
            is_loaded,
        }));
    }
    // Of two runs with one part, the one that is loaded counts.
    gated.sort_by_key(|it| it.is_loaded);
    Ok(gated.into_iter().map(|it| (it.part.key.clone(), it)).collect())
}
