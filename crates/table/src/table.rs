//! A dataset's table, in either format.

use std::ops::Range;

use lakegate_context::{DatasetContext, Error, Result};
use lakegate_ledger::{Commit, Output};
use lakegate_reader::Records;

use crate::compaction::{Compacted, Compaction};
use crate::iceberg::IcebergTable;
use crate::identity::checked_metadata;
use crate::listing::Listing;
use crate::metadata::TableMetadata;
use crate::plain;
use crate::snapshot::Snapshot;

/// Finds rows among the records of one file, and gives their numbers, from 0 and in order.
pub type FindRows<'f> = &'f mut dyn FnMut(Records) -> Result<Vec<Range<u64>>>;

#[derive(Clone, Copy)]
pub struct Table<'a>(DatasetContext<'a>);

impl<'a> Table<'a> {
    pub fn of(cx: DatasetContext<'a>) -> Self {
        Self(cx)
    }

    /// None if it is plain Parquet, or nothing has been loaded.
    pub fn iceberg(self) -> Result<Option<IcebergTable<'a>>> {
        checked_metadata(self.0)?.map_or(Ok(None), |metadata| IcebergTable::of(self.0, &metadata))
    }

    /// Fails unless the table is where the config says, and can be changed there.
    pub fn check_changeable(self) -> Result<()> {
        let Some(iceberg) = self.iceberg()? else { return Ok(()) };
        iceberg.load()?.map_or(Ok(()), |table| iceberg.check_place(&table))
    }

    /// The one way to find a table's files. Its cost follows them, however long the history is.
    pub fn snapshot(self) -> Result<Snapshot<'a>> {
        match self.iceberg()? {
            Some(iceberg) => iceberg.snapshot().map(|snapshot| Snapshot::Iceberg(snapshot.into())),
            None => Listing::take(self.0).map(|listing| Snapshot::Plain(listing.into())),
        }
    }

    /// Puts a commit's rows in, and takes out those that it supersedes. It is idempotent.
    pub fn publish(self, commit: &Commit) -> Result<()> {
        let is_for_iceberg = commit.action.curated().iter().any(Output::is_for_iceberg);
        if !is_for_iceberg && commit.action.supersedes().is_none() {
            return plain::publish(self.0, commit);
        }
        match TableMetadata::stored(self.0)?
            .map_or(Ok(None), |metadata| IcebergTable::of(self.0, &metadata))?
        {
            Some(iceberg) => iceberg.publish(commit),
            None if is_for_iceberg => {
                Err(Error::Conflict(format!("`{}` has just been migrated", self.0.dataset.name)))
            }
            None => plain::publish(self.0, commit),
        }
    }

    /// Leaves a commit for the next snapshot, which anybody may make. False if it cannot wait for one.
    pub fn enqueue(self, commit: &Commit) -> Result<bool> {
        let can_wait = commit.action.curated().iter().any(Output::is_for_iceberg)
            && commit.action.supersedes().is_none();
        can_wait.then(|| crate::iceberg::enqueue(self.0, commit)).transpose().map(|queued| queued.is_some())
    }

    /// Takes the rows out that `find` finds, and leaves no earlier version of them.
    pub fn erase(self, find: FindRows) -> Result<()> {
        match self.iceberg()? {
            Some(iceberg) => iceberg.erase(find),
            None => plain::erase(self.0, find),
        }
    }

    /// Merges small files. In Iceberg it also merges manifests, and clears old snapshots and orphans away.
    pub fn compact(self, compaction: Compaction) -> Result<Compacted> {
        match self.iceberg()? {
            Some(iceberg) => iceberg.compact(compaction),
            None => plain::compact(self.0, compaction),
        }
    }
}
