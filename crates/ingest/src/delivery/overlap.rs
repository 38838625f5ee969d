//! Parts that more than one marker speaks for. Each is loaded once, under the marker that gets to it first.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use lakegate_config::Delivery;
use lakegate_context::{DatasetContext, Result};
use lakegate_ledger::{KeyId, KeyState, Ledger, Part};
use lakegate_store::par_map;

use super::folder::{Folder, Found, folders_of};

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

/// An attempt under an outer marker may have listed these parts before their own marker came. It has to look again.
pub(crate) fn restart_outer_runs(cx: DatasetContext, delivery: &Delivery, folder: &Folder) -> Result<()> {
    let ledger = Ledger::of(cx);
    for key_id in outer_markers(cx, delivery, folder)?.iter().map(|marker| KeyId::of(marker)) {
        let state = ledger.key(&key_id)?;
        if state.unpublished().is_none() {
            ledger.void(&key_id, state.next_sequence())?;
        }
    }
    Ok(())
}

/// By key, what other markers have gated of the deliveries that `parts` may be in.
pub(super) fn gated_elsewhere(
    cx: DatasetContext,
    delivery: &Delivery,
    folder: &Folder,
    parts: &[&Found],
    ledgers: &BTreeMap<KeyId, KeyState>,
) -> Result<HashMap<String, Gated>> {
    let (ledger, own) = (Ledger::of(cx), KeyId::of(&folder.key));
    let above: BTreeSet<_> = parts.iter().flat_map(|part| folders_of(delivery, &part.key)).collect();
    let above: BTreeSet<_> = above.iter().map(|it| KeyId::of(&format!("{it}{}", delivery.marker))).collect();
    // Where one manifest lists parts outside its folder, any other may.
    let inside = delivery.folder_of(&folder.key).unwrap_or_default();
    let reaches_out = parts.iter().any(|part| !part.key.starts_with(inside));
    let others =
        ledgers.iter().filter(|(key_id, _)| **key_id != own && (reaches_out || above.contains(key_id)));
    let commits = par_map(&Vec::from_iter(others), |(key_id, state)| {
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
