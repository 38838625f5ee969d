//! The second half of an erasure: removing all that has a fingerprint. Anyone may do it, any number of times.

use arrow::buffer::BooleanBuffer;
use chrono::{TimeDelta, Utc};
use lakegate_config::Dataset;
use lakegate_model::{Location, RunResult, stored};
use lakegate_records::Batch;
use lakegate_store::{PutMode, in_lanes};

use super::fingerprints::Erased;
use super::sieve::{Matcher, Sieve};
use crate::compaction::Cut;
use crate::inventory::Inventory;
use crate::layout::read_document;
use crate::ledger::{Commit, Fate, Ledger};
use crate::thinning::Going;
use crate::{Error, Gate, Result};

/// An attempt whose staged files have lain untouched for this long has crashed.
const ABANDONED_AFTER: TimeDelta = TimeDelta::days(1);

impl Matcher for &Erased {
    fn rows(&mut self, batch: &Batch, _: bool) -> Result<BooleanBuffer> {
        Ok(self.rows_of(batch)?)
    }

    fn unparsed(&mut self, text: &[u8]) -> bool {
        self.has_text(text)
    }
}

impl Gate<'_> {
    /// Does the purges that have been asked for, if there are any.
    pub(crate) fn finish_erasure(&self, dataset: &Dataset) -> Result<()> {
        loop {
            let control = self.control(dataset)?;
            if control.purges_done >= control.purges_asked {
                return Ok(());
            }
            if let Some(erased) = self.erased(dataset, &control)? {
                self.publish_all(dataset)?;
                self.purge_curated(dataset, &erased)?;
                self.purge_quarantine(dataset, &erased)?;
                self.purge_results(dataset, &erased)?;
                self.clear_staging(dataset)?;
            }
            self.change_control(dataset, |now| now.purges_done = now.purges_done.max(control.purges_asked))?;
        }
    }

    pub(super) fn publish_all(&self, dataset: &Dataset) -> Result<()> {
        let ledgers = Ledger::load_all(&*self.environment.store, &self.layout(dataset))?;
        let mut interrupted = ledgers.iter().filter(|(_, ledger)| ledger.unpublished().is_some());
        interrupted.try_for_each(|(key_id, _)| self.settled_ledger(dataset, key_id).map(drop))
    }

    fn purge_curated(&self, dataset: &Dataset, mut erased: &Erased) -> Result<()> {
        let store = &*self.environment.store;
        self.remove_rows(dataset, |_| {
            let listed = [store.list(&dataset.curated)?, store.list(&dataset.quarantine)?].concat();
            let mut inventory = Inventory::take(*self, dataset)?;
            inventory.delete_replaced(store, &listed)?;
            let cut = |(file, gaps)| Some(Cut { expected: inventory.files.remove(&file)?, file, gaps });
            Ok(self.sift_curated(dataset, &mut erased)?.into_iter().filter_map(cut).collect())
        })
    }

    fn purge_quarantine(&self, dataset: &Dataset, erased: &Erased) -> Result<()> {
        let sieve = Sieve::new(*self, dataset, &erased.columns())?;
        for (key_id, ledger) in Ledger::load_all(&*self.environment.store, &self.layout(dataset))? {
            for mark in ledger.latest_marks().filter(|mark| mark.fate == Fate::Partial) {
                self.thin_quarantine(dataset, &key_id, &mark.content, &|commit, file| {
                    Ok(Going::At(sieve.sift(file.clone(), commit.dialect.as_ref(), &mut { erased })?.wanted))
                })?;
            }
        }
        Ok(())
    }

    /// Each result is stored in its commit, and for a while in the history.
    fn purge_results(&self, dataset: &Dataset, erased: &Erased) -> Result<()> {
        let (store, layout) = (&*self.environment.store, self.layout(dataset));
        let put =
            |location: &Location, document: Vec<u8>| store.put(location, document.into(), PutMode::Overwrite);
        let mut published = Vec::new();
        for (key_id, ledger) in Ledger::load_all(store, &layout)? {
            let end = ledger.unpublished().unwrap_or(ledger.next_sequence());
            published.extend((1..end).map(|sequence| Commit::location(&layout, &key_id, sequence)));
        }
        in_lanes(&published, |location| {
            if let Some((mut commit, _)) = read_document::<Commit>(store, location)?
                && erased.scrub(&mut commit.result)
            {
                put(location, stored::encode(&commit))?;
            }
            Ok::<_, Error>(())
        })?;
        in_lanes(&store.list(&layout.results())?, |entry| {
            if let Some((mut result, _)) = read_document::<RunResult>(store, &entry.location)?
                && erased.scrub(&mut result)
            {
                put(&entry.location, stored::encode(&result))?;
            }
            Ok::<_, Error>(())
        })?;
        Ok(())
    }

    /// Deletes what attempts that lost or crashed have left. Gives the folders of those that may still be at work.
    pub(super) fn clear_staging(&self, dataset: &Dataset) -> Result<Vec<Location>> {
        let (store, layout) = (&*self.environment.store, self.layout(dataset));
        let mut at_work = Vec::new();
        for folder in store.folders_in(&layout.all_staging())? {
            let name = folder.name();
            let Some((key_id, Ok(sequence))) =
                name.split_once('-').map(|(key, number)| (key, number.parse::<u32>()))
            else {
                continue;
            };
            let files = store.list(&folder)?;
            let is_abandoned =
                !files.is_empty() && files.iter().all(|file| file.modified < Utc::now() - ABANDONED_AFTER);
            let ledger = Ledger::load(store, &layout, key_id)?;
            let is_lost = sequence < ledger.next_sequence();
            if ledger.unpublished() != Some(sequence) && (is_lost || is_abandoned) {
                store.delete_all(&folder)?;
            } else {
                at_work.push(folder);
            }
        }
        self.clear_staging_of_intents(dataset)?;
        Ok(at_work)
    }
}

impl Erased {
    /// Takes out of a result what may quote an erased value. False if there was nothing.
    fn scrub(&self, result: &mut RunResult) -> bool {
        let before = result.clone();
        result.notices.clear();
        let metrics = result.rules.iter_mut().map(|rule| &mut rule.metrics).chain([&mut result.analyzers]);
        for metrics in metrics {
            metrics.retain(|name, value| !self.is_in_metric(name, *value));
        }
        *result != before
    }

    /// Whether the metric is one record's value, and that an erased one.
    fn is_in_metric(&self, name: &str, value: f64) -> bool {
        let column = name
            .strip_prefix("Column.")
            .and_then(|name| name.strip_suffix(".Minimum").or(name.strip_suffix(".Maximum")));
        column.is_some_and(|column| {
            self.has_number(|key| lakegate_model::find_column([key].into_iter(), column).is_some(), value)
        })
    }
}
