//! Deleting the files that no snapshot needs.
//!
//! Files are listed before the table is loaded. So a listed file that is no part of it is dead, unless a merge of that
//! very version is about to commit it.

use std::collections::HashSet;

use chrono::{DateTime, TimeDelta, Utc};
use lakegate_context::Result;
use lakegate_iceberg::Table;
use lakegate_model::Location;
use lakegate_store::{Entry, par_map};

use crate::state::State;
use crate::table::UpsertTable;

/// Iceberg's own default. No query and no other engine's commit takes that long.
const ORPHAN_AGE: TimeDelta = TimeDelta::days(3);

impl UpsertTable<'_> {
    fn folders(&self) -> [Location; 3] {
        [self.catalog.folder.join("data"), self.catalog.folder.join("metadata"), self.cx.paths().upsert()]
    }

    pub(crate) fn list_files(&self) -> Result<Vec<Entry>> {
        Ok(par_map(&self.folders(), |folder| self.cx.store().list(folder))?.concat())
    }

    /// The hourly job: expires old snapshots, and deletes old orphans.
    pub fn optimize(&self) -> Result<()> {
        let mut listed = self.list_files()?;
        let Some(table) = self.load(true)?.filter(|table| table.moved_from().is_none()) else {
            return Ok(());
        };
        let mut metadata = table.metadata.clone();
        if metadata.expire(self.cx.now()) {
            self.catalog.swap(&table, metadata)?;
        }
        let last_commit = table.metadata.current().map_or(DateTime::UNIX_EPOCH, |it| it.committed_at());
        let too_young = (self.cx.now() - ORPHAN_AGE).min(last_commit);
        listed.retain(|file| file.modified < too_young || table.has_superseded(&file.location));
        self.delete_unused(listed, too_young)
    }

    /// Of `listed`, and of the uploads from before `too_young`.
    pub(crate) fn delete_unused(&self, mut listed: Vec<Entry>, too_young: DateTime<Utc>) -> Result<()> {
        let (store, Some(mut table)) = (self.cx.store(), self.load(true)?) else { return Ok(()) };
        let needed = loop {
            match self.needed_by(&table) {
                Ok(needed) => break needed,
                Err(error) => {
                    table = self.load(true)?.filter(|now| !now.is_same_version(&table)).ok_or(error)?
                }
            }
        };
        let is_own = |file: &Location| self.can_delete(&table) || self.cx.paths().upsert().contains(file);
        listed.retain(|Entry { location, .. }| {
            let is_later_version =
                location.name().contains(".metadata.json") && !table.has_superseded(location);
            is_own(location) && !needed.contains(location) && !is_later_version
        });
        par_map(&listed, |file| store.delete(&file.location))?;
        for folder in self.folders() {
            let mut uploads = store
                .uploads_in(&folder)?
                .into_iter()
                .filter(|it| it.modified < too_young && is_own(&it.location));
            uploads.try_for_each(|upload| store.abort_upload(&upload))?;
        }
        Ok(())
    }

    pub(crate) fn can_delete(&self, table: &Table) -> bool {
        self.catalog.folder.key_of(&table.folder).is_some_and(|below| below.is_empty())
            && table.metadata.allows_deleting()
    }

    fn needed_by(&self, table: &Table) -> Result<HashSet<Location>> {
        let mut needed = table.reachable()?;
        let Some(document) = State::location(self.cx, &table.metadata) else { return Ok(needed) };
        let state = State::of(self.cx, &table.metadata)?
            .ok_or_else(|| lakegate_store::Error::NotFound(document.clone()))?;
        needed.extend(state.tombstone_files(self.cx).into_iter().map(|file| file.location).chain([document]));
        Ok(needed)
    }
}
