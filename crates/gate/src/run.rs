//! Deciding what an object needs: nothing, the end of an earlier run, or an attempt.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use lakegate_config::{Dataset, OnOverwrite};
use lakegate_model::{Hold, HoldCause, Location};
use lakegate_store::{Entry, Object, PutMode};

use crate::attempt::{Attempt, Scope};
use crate::layout::Layout;
use crate::ledger::{Commit, Fate, Ledger, Mark, key_id, stamp_id};
use crate::objects::Watched;
use crate::{Error, Gate, Gated, Result};

/// The work that waits in a dataset.
#[derive(Debug)]
pub struct Backlog {
    /// Runs that an earlier worker had committed but not published, and that are complete now.
    pub resumed: Vec<Result<Gated>>,
    /// Objects that may not have been gated, oldest first.
    pub pending: Vec<Entry>,
}

impl Gate<'_> {
    /// Finishes the runs that were interrupted after their commit, even if their objects have since been
    /// deleted, and lists the objects that are left to gate.
    pub fn backlog(&self, dataset: &Dataset) -> Result<Backlog> {
        let store = &*self.environment.store;
        let layout = self.layout(dataset);
        self.finish_compaction(dataset)?;
        let mut pending = store.list(&dataset.source)?;
        let ledgers = self.ledgers_in_play(dataset, &pending)?;

        let unpublished = ledgers.iter().filter_map(|(key_id, ledger)| Some((key_id, ledger.unpublished()?)));
        let resumed = unpublished
            .map(|(key_id, sequence)| self.publish(dataset, Commit::load(store, &layout, key_id, sequence)?))
            .collect();

        pending.retain(|entry| {
            let Ok(key) = accepted_key(dataset, &entry.location) else { return false };
            let Some(ledger) = ledgers.get(&key_id(&key)) else { return true };
            let known = ledger.content_with_stamp(&stamp_id(entry));
            known.and_then(|content| final_mark(dataset, ledger, content)).is_none()
        });
        pending.sort_by_key(|entry| entry.modified);
        Ok(Backlog { resumed, pending })
    }

    /// The ledgers of the `landed` objects, and of any commit that has yet to be published.
    fn ledgers_in_play(&self, dataset: &Dataset, landed: &[Entry]) -> Result<BTreeMap<String, Ledger>> {
        let (store, layout) = (&*self.environment.store, self.layout(dataset));
        // On S3 a commit may carry its outputs, and one listing gives hundreds of ledgers.
        if [&self.config.lake, &dataset.curated, &dataset.quarantine]
            .iter()
            .any(|folder| matches!(folder, Location::S3 { .. }))
        {
            return Ledger::load_all(store, &layout);
        }
        let of_landed =
            landed.iter().filter_map(|entry| dataset.source.key_of(&entry.location)).map(|key| key_id(&key));
        let key_ids = of_landed.chain(layout.keys_with_staged_files(store)?);
        key_ids.map(|key_id| Ledger::load(store, &layout, &key_id).map(|ledger| (key_id, ledger))).collect()
    }

    /// Gates one object of `dataset`, or gives its stored result if that has been done.
    pub fn run(&self, dataset: &Dataset, location: &Location) -> Result<Gated> {
        match self.run_version(dataset, location, None) {
            Err(error @ Error::Store(lakegate_store::Error::Archived(_))) => {
                self.hold_unread(dataset, location, None, error)
            }
            outcome => outcome,
        }
    }

    /// The same for a version in a bucket that keeps them. Whatever keeps it from being read is an error.
    pub fn run_version(
        &self,
        dataset: &Dataset,
        location: &Location,
        version_id: Option<&str>,
    ) -> Result<Gated> {
        let store = &*self.environment.store;
        let layout = self.layout(dataset);
        let key = accepted_key(dataset, location)?;
        let key_id = key_id(&key);
        let mut resumed: Option<Gated> = None;

        // Each turn follows another worker's progress on this key or on the schema, so the loop ends.
        loop {
            let ledger = Ledger::load(store, &layout, &key_id)?;
            if let Some(sequence) = ledger.unpublished() {
                resumed = Some(self.publish(dataset, Commit::load(store, &layout, &key_id, sequence)?)?);
                continue;
            }

            let object = Arc::new(Watched::new(self.open(location, version_id)?, self.environment));
            if let Some(mark) = self.recognise(dataset, &ledger, &object)? {
                let result = Commit::load(store, &layout, &key_id, mark.sequence)?.result;
                let is_new = resumed.is_some_and(|resumed| resumed.is_new && resumed.result == result);
                return Ok(Gated { result, samples: Vec::new(), is_new });
            }

            let attempt = Attempt {
                gate: *self,
                dataset,
                layout: &layout,
                key: &key,
                sequence: ledger.next_sequence(),
                object,
                hold: overwrite_hold(dataset, &ledger),
                earlier: None,
                scope: Scope::All,
                is_dry: false,
            };
            match attempt.commit() {
                Ok(Some((commit, samples))) => {
                    return Ok(Gated { samples, ..self.publish(dataset, commit)? });
                }
                Ok(None) => {}
                // The winner clears the staging folder under the feet of the other attempts.
                Err(_) if Ledger::load(store, &layout, &key_id)?.next_sequence() > attempt.sequence => {}
                Err(error) => return Err(error),
            }
        }
    }

    pub(crate) fn layout(&self, dataset: &Dataset) -> Layout {
        Layout::new(&self.config.lake, &dataset.name)
    }

    pub(crate) fn open(
        &self,
        location: &Location,
        version_id: Option<&str>,
    ) -> lakegate_store::Result<Arc<dyn Object>> {
        let store = &self.environment.store;
        version_id.map_or_else(|| store.open(location), |version_id| store.open_version(location, version_id))
    }

    /// The mark that settles this object, if its content is known.
    fn recognise(&self, dataset: &Dataset, ledger: &Ledger, object: &Watched) -> Result<Option<Mark>> {
        if ledger.knows_no_content() {
            return Ok(None);
        }
        let stamp = stamp_id(object.entry());
        if let Some(content) = ledger.content_with_stamp(&stamp) {
            return Ok(final_mark(dataset, ledger, content).cloned());
        }
        let Some(mark) = final_mark(dataset, ledger, &object.content_hash()?) else { return Ok(None) };

        // The same content under a new stamp: one more mark saves hashing it again.
        let mark = Mark { stamp, ..mark.clone() };
        let key_id = key_id(&accepted_key(dataset, &object.entry().location)?);
        let location = self.layout(dataset).ledger(&key_id).join(&mark.name());
        self.environment.store.put(&location, Bytes::new(), PutMode::Overwrite)?;
        Ok(Some(mark))
    }
}

pub(crate) fn accepted_key(dataset: &Dataset, location: &Location) -> Result<String> {
    let Dataset { name, source, .. } = dataset;
    match source.key_of(location) {
        Some(key) if dataset.accepts(&key) => Ok(key),
        Some(_) => Err(Error::Refused(format!(
            "`{name}` skips `{location}`: it is a folder, its name begins with `_` or `.`, or `include` or \
             `exclude` leaves it out"
        ))),
        None => Err(Error::Refused(format!(
            "`{location}` is not in `{source}`, the source of `{name}`; copy it there, or try it with `lakegate check`"
        ))),
    }
}

/// The mark of `content`, unless it was waiting for an answer that the config now gives.
fn final_mark<'a>(dataset: &Dataset, ledger: &'a Ledger, content: &str) -> Option<&'a Mark> {
    ledger
        .verdict_on(content)
        .filter(|mark| mark.fate != Fate::Overwrite || dataset.on_overwrite == OnOverwrite::Hold)
}

pub(crate) fn overwrite_hold(dataset: &Dataset, ledger: &Ledger) -> Option<Hold> {
    (dataset.on_overwrite == OnOverwrite::Hold && ledger.has_loaded_records()).then(|| Hold {
        cause: HoldCause::Overwrite,
        reason: "this key was loaded before with other content; if the new content is more data, set \
                 `on_overwrite = \"append\"` and run again"
            .to_owned(),
    })
}
