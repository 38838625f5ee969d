//! A dataset's stored results.
//!
//! Publishing puts each result under `results/`, possibly twice, late, or after it has been deleted there.
//! Its key is the same each time, so the key is its id, and whoever copies results elsewhere goes by that.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fs;
use std::path::Path;

use arrow::array::RecordBatch;
use chrono::{DateTime, Utc};
use lakegate_context::{DatasetContext, Doc};
use lakegate_model::stored::Versioned;
use lakegate_model::{Location, RunResult, stored};
use lakegate_store::{Error, PutMode, Result, par_map};
use serde::de::DeserializeOwned;

use crate::archive::Archive;
use crate::recent;
use crate::tables::{ResultTable, withdraws};

/// The results of one dataset: as plain JSON at first, and then in its archive.
pub struct History<'a> {
    cx: DatasetContext<'a>,
}

#[derive(Debug, Clone)]
pub struct Listed {
    /// Names the result permanently. The id of a run that started later sorts first.
    pub id: String,
    /// When it was put, by the store's clock.
    pub written: DateTime<Utc>,
}

impl<'a> History<'a> {
    pub fn of(cx: DatasetContext<'a>) -> Self {
        Self { cx }
    }

    /// With the same `committed_at`, this is idempotent. A late call leaves alone what an erasure has scrubbed.
    pub fn add(&self, result: &RunResult, committed_at: DateTime<Utc>) -> Result<()> {
        let location = self.cx.paths().result(result.started_at, committed_at, &result.run_id);
        match self.cx.store().put(&location, stored::encode(result).into(), PutMode::Create) {
            Ok(()) | Err(Error::Conflict(_)) => recent::remember(self.cx, &location, result),
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// What `add` has stored for `result`, unless it has been rolled up.
    pub fn added(
        &self,
        result: &RunResult,
        committed_at: DateTime<Utc>,
    ) -> lakegate_context::Result<Option<RunResult>> {
        Doc::new(self.cx.store(), self.cx.paths().result(result.started_at, committed_at, &result.run_id))
            .get()
    }

    /// Gives an archive of 0.1.0 what it lacks, and does nothing to any other. `later` has the results that followed
    /// the first of their key, each with the time of its commit.
    pub fn complete(
        &self,
        later: impl FnOnce() -> lakegate_context::Result<Vec<(RunResult, DateTime<Utc>)>>,
    ) -> lakegate_context::Result<()> {
        if self.archive()?.knows_withdrawals() {
            return Ok(());
        }
        let (later, paths) = (later()?, self.cx.paths());
        par_map(&later, |(result, committed_at)| self.add(result, *committed_at))?;
        let by_id = |(result, committed_at): &(RunResult, DateTime<Utc>)| {
            let location = paths.result(result.started_at, *committed_at, &result.run_id);
            paths.results().key_of(&location).zip(withdraws(result))
        };
        let withdraws: HashMap<_, _> = later.iter().filter_map(by_id).collect();
        loop {
            match self.archive()?.learn_withdrawals(&withdraws) {
                Err(lakegate_context::Error::Store(Error::Conflict(_))) => {}
                outcome => return outcome,
            }
        }
    }

    pub fn archive(&self) -> lakegate_context::Result<Archive<'a>> {
        Archive::load(self.cx.store(), self.cx.paths().history())
    }

    pub fn list(&self, limit: usize) -> Result<Vec<Listed>> {
        let results = self.cx.paths().results();
        let listed = |entry: lakegate_store::Entry| {
            Some(Listed { id: results.key_of(&entry.location)?, written: entry.modified })
        };
        Ok(self.cx.store().list_documents(&results, ".json", limit)?.into_iter().filter_map(listed).collect())
    }

    /// The results with these ids, in order. None if one has been discarded since it was listed.
    pub fn read(&self, ids: &[&str]) -> Result<Option<Vec<RunResult>>> {
        let results = par_map(ids, |id| {
            let location = self.cx.paths().results().join(id);
            self.cx.store().get(&location)?.map(|(content, _)| decode(&content, &location)).transpose()
        })?;
        Ok(results.into_iter().collect())
    }

    pub fn started_before(&self, listed: &Listed, time: DateTime<Utc>) -> bool {
        self.cx.paths().results().join(&listed.id) > self.cx.paths().result(time, DateTime::UNIX_EPOCH, "")
    }

    /// Deletes results that the caller has stored elsewhere. The rules that learn from history still see them.
    pub fn discard(&self, ids: &[&str]) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        recent::refresh(self.cx)?;
        let results = self.cx.paths().results();
        par_map(ids, |id| match results.join(id) {
            Location::Local(path) => remove_with_folders(&path)
                .map_err(|error| Error::from_io("delete", &Location::Local(path), error)),
            object => self.cx.store().delete(&object),
        })
        .map(drop)
    }

    /// Changes every copy of every result: `edit` those that are whole, and `edit_rows` those in the archive.
    pub fn rewrite(
        &self,
        edit: impl Fn(&mut RunResult) -> bool + Sync,
        edit_rows: impl Fn(ResultTable, &RecordBatch) -> lakegate_context::Result<RecordBatch>,
    ) -> lakegate_context::Result<()> {
        let (store, paths) = (self.cx.store(), self.cx.paths());
        // These come first, since the other copies are made from them.
        par_map(&store.list_documents(&paths.results(), ".json", usize::MAX)?, |entry| {
            let document = Doc::new(store, entry.location.clone());
            if let Some(mut result) = document.get()?
                && edit(&mut result)
            {
                document.overwrite(&result)?;
            }
            Ok::<_, lakegate_context::Error>(())
        })?;
        recent::rewrite(self.cx, edit)?;
        loop {
            match self.archive()?.rewrite(&edit_rows) {
                Err(lakegate_context::Error::Store(Error::Conflict(_))) => {}
                rewritten => break rewritten?,
            }
        }
        self.archive()?.sweep()?;
        let drafts =
            [store.temp_files_in(&paths.results())?, store.temp_files_in(&paths.history())?].concat();
        Ok(drafts.iter().try_for_each(|draft| store.delete(&draft.location))?)
    }
}

/// Orders the ids of results by the real time of their commits, which is the last countdown before the run's id.
pub(crate) fn commit_order(id: &str) -> Reverse<Option<&str>> {
    const COUNTDOWN_DIGITS: usize = 16;
    Reverse(id.find('-').and_then(|end| id.get(end.checked_sub(COUNTDOWN_DIGITS)?..end)))
}

/// Empty folders would slow every listing down. Nothing is synced, since a result that comes back does no harm.
fn remove_with_folders(result: &Path) -> std::io::Result<()> {
    match fs::remove_file(result) {
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => return Err(error),
        _ => {}
    }
    result.ancestors().skip(1).take(2).try_for_each(fs::remove_dir).ok();
    Ok(())
}

pub(crate) fn decode<T: Versioned + DeserializeOwned>(content: &[u8], location: &Location) -> Result<T> {
    stored::decode(content).map_err(|cause| Error::Failed {
        action: "open",
        location: location.clone(),
        cause: cause.to_string(),
    })
}
