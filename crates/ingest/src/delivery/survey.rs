//! All the deliveries of a source, from one listing.

use std::collections::{BTreeMap, HashSet};

use chrono::{DateTime, Utc};
use lakegate_config::Delivery;
use lakegate_context::{DatasetContext, Error, Result};
use lakegate_ledger::{Etag, KeyId, KeyState, Ledger};
use lakegate_model::Location;
use lakegate_model::text::counted;
use lakegate_store::par_map;

use super::choice::{Choice, choose};
use super::folder::{Folder, folders_of, list};
use super::order::is_older;
use crate::discover::Landing;

/// Files that wait for the rest of their delivery.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Incomplete {
    pub folder: Location,
    /// When the last of them landed.
    pub since: DateTime<Utc>,
    pub reason: String,
}

pub(crate) fn survey(cx: DatasetContext, delivery: &Delivery) -> Result<Landing> {
    let (files, ledger) = (list(cx, "")?, Ledger::of(cx));
    let (states, unseen) = (ledger.all()?, KeyState::default());
    let markers: Vec<_> = files.keys().filter(|key| cx.dataset.is_marker(key)).collect();
    let folders = par_map(&markers, |key| Folder::read(cx, delivery, key, &files, true))?;
    let folders: Vec<_> = folders.into_iter().flatten().collect();

    let snapshots = KeyId::of(Delivery::SNAPSHOT_KEY);
    let current = states.get(&snapshots).and_then(|state| state.loads().last());
    let current =
        current.map(|(first, _)| ledger.read(&snapshots, first)).transpose()?.and_then(|it| it.delivery);
    let choices = par_map(&folders, |folder| {
        // What the current snapshot has left behind is of no interest, whatever becomes of its files.
        let is_past = current.as_ref().is_some_and(|it| {
            folder.entry().modified <= it.sealed_at
                && is_older(cx.dataset, (&folder.key, folder.marker.modified), (&it.marker, it.sealed_at))
        });
        let state = states.get(&KeyId::of(delivery.ledger_key(&folder.key))).unwrap_or(&unseen);
        let choice =
            if is_past { Choice::Nothing } else { choose(cx, delivery, folder, state, None, Some(&states))? };
        Ok::<_, Error>((choice, state))
    })?;

    let mut landing = Landing::default();
    for (folder, (choice, state)) in folders.iter().zip(choices) {
        let entry = folder.entry();
        match choice {
            Choice::Waits(reason) => landing.incomplete.push(Incomplete {
                folder: entry.location.parent(),
                since: entry.modified,
                reason,
            }),
            // A run notes its new stamps, which saves hashing it again.
            Choice::Settled(_)
                if matches!(entry.location, Location::Local(_))
                    && state.content_with_etag(&Etag::of(&entry)).is_none()
                    && !folder.parts.is_empty()
                    && folder.missing.is_empty() =>
            {
                landing.pending.push(entry)
            }
            Choice::Settled(_) | Choice::Nothing => landing.gated.push(entry),
            Choice::Takes(_) => landing.pending.push(entry),
        }
    }

    let taken: HashSet<_> = folders.iter().flat_map(|folder| &folder.parts).map(|part| &part.key).collect();
    let mut loose = BTreeMap::<_, Vec<_>>::new();
    for (key, entry) in files.iter().filter(|(key, _)| cx.dataset.accepts(key) && !taken.contains(key)) {
        let folders = folders_of(delivery, key);
        let marked =
            folders.iter().find(|folder| files.contains_key(&format!("{folder}{}", delivery.marker)));
        if !states
            .get(&KeyId::of(key))
            .is_some_and(|state| state.latest_markers().any(|it| !it.disposition.is_held()))
        {
            loose
                .entry((*marked.unwrap_or(&folders[0]), marked.is_some()))
                .or_default()
                .push((key, entry.modified));
        }
    }
    for ((folder, is_marked), mut loose) in loose {
        // A marker may expire before the parts that were gated with it.
        let gated = gated_parts(cx, delivery, &states, &loose)?;
        loose.retain(|(key, _)| !gated.contains(*key));
        let times: Vec<_> = loose
            .into_iter()
            .map(|(_, time)| time)
            .filter(|time| current.as_ref().is_none_or(|it| *time > it.sealed_at || is_marked))
            .collect();
        if times.is_empty() {
            continue;
        }
        let (parts, marker) = (counted(times.len() as u64, "file"), &delivery.marker);
        let reason = if is_marked {
            format!("it has {parts} that its `{marker}` does not list")
        } else {
            format!("it has {parts}, and no `{marker}` yet")
        };
        let folder = cx.dataset.source.join(&format!("{folder}{marker}")).parent();
        if landing.incomplete.iter().all(|known| known.folder != folder) {
            landing.incomplete.push(Incomplete {
                folder,
                since: times.into_iter().max().unwrap_or_default(),
                reason,
            });
        }
    }
    Ok(landing)
}

/// The keys of the parts of all runs that the `loose` files of one folder may have been in.
fn gated_parts(
    cx: DatasetContext,
    delivery: &Delivery,
    states: &BTreeMap<KeyId, KeyState>,
    loose: &[(&String, DateTime<Utc>)],
) -> Result<HashSet<String>> {
    let markers = loose
        .iter()
        .take(1)
        .flat_map(|(key, _)| folders_of(delivery, key))
        .map(|folder| format!("{folder}{}", delivery.marker));
    let mut gated = HashSet::new();
    for key_id in markers.map(|marker| KeyId::of(&marker)) {
        for marker in states
            .get(&key_id)
            .into_iter()
            .flat_map(KeyState::latest_markers)
            .filter(|it| !it.disposition.is_held())
        {
            gated.extend(
                Ledger::of(cx).read(&key_id, marker.sequence)?.parts().iter().map(|part| part.key.clone()),
            );
        }
    }
    Ok(gated)
}
