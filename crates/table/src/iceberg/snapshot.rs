//! Reading a dataset's Iceberg table, now or as it was.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use arrow::array::AsArray;
use chrono::{DateTime, Utc};
use lakegate_context::{Error, Result};
use lakegate_iceberg::{LiveFile, Metadata, Schema, Snapshot, Table};
use lakegate_model::{Aliases, Column, ColumnType, Limits, Location, catalog_names};
use lakegate_reader::Records;
use lakegate_store::Entry;

use super::{ErasedRows, IcebergTable, RUN_COLUMN, run_column};
use crate::listing::{Listing, read_plain, stored_columns};
use crate::metadata::TableMetadata;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AsOf {
    Now,
    Snapshot(i64),
    Time(DateTime<Utc>),
}

pub struct IcebergSnapshot<'a> {
    pub(crate) owner: IcebergTable<'a>,
    /// None until the first commit.
    pub(crate) table: Option<Table<'a>>,
    pub(crate) files: Vec<LiveFile>,
    positions: HashMap<Location, usize>,
    listing: OnceCell<Listing<'a>>,
}

impl<'a> IcebergTable<'a> {
    pub(crate) fn snapshot(self) -> Result<IcebergSnapshot<'a>> {
        let mut table = self.load()?;
        loop {
            match IcebergSnapshot::of(self.clone(), table.clone()) {
                // An erasure deletes the files of earlier snapshots at once.
                Err(error) => match (self.load()?, table) {
                    (Some(now), Some(then)) if !now.is_same_version(&then) => table = Some(now),
                    _ => return Err(error),
                },
                taken => return taken,
            }
        }
    }

    /// Those that have not expired, oldest first.
    pub fn history(&self) -> Result<Vec<Snapshot>> {
        let mut snapshots = self.load()?.map(|table| table.metadata.snapshots).unwrap_or_default();
        snapshots.sort_by_key(Snapshot::committed_at);
        Ok(snapshots)
    }

    /// The names that other engines have given its columns, so that a sensitive one stays so.
    pub fn renames(&self) -> Result<Aliases> {
        let renames = self.load()?.map(|table| table.metadata.renames()).unwrap_or_default();
        Ok(Aliases(renames.into_iter().map(|(former, now)| (former, vec![now])).collect()))
    }

    /// With all the columns that a query engine sees.
    pub fn records(&self, as_of: AsOf) -> Result<Records> {
        let (name, table) = (&self.cx.dataset.name, self.load()?);
        let then = table.as_ref().and_then(|table| match as_of {
            AsOf::Now => None,
            AsOf::Snapshot(id) => Some((table, table.metadata.snapshot(id)?)),
            AsOf::Time(time) => Some((table, table.metadata.snapshot_at(time)?)),
        });
        match then {
            Some((table, snapshot)) => {
                let files = table.files(Some(snapshot), None)?;
                table.scan(&table.metadata.schema_of(snapshot), &files)?.records(self.limits())
            }
            None if as_of == AsOf::Now => {
                let now = self.clone().snapshot()?;
                now.read_as(now.columns(), &now.files)
            }
            None => Err(Error::NotFound(format!(
                "`{name}` has no such snapshot, or it has expired; `SELECT * FROM snapshots.{name}` lists those that it has"
            ))),
        }
    }

    /// A row has more columns here than it arrived with.
    pub(crate) fn limits(&self) -> Limits {
        let limits = self.cx.dataset.read.limits;
        Limits { columns: limits.columns.saturating_add(64), ..limits }
    }

    pub(super) fn open(&self, table: &Table, file: &LiveFile) -> Result<Records> {
        table.scan(&table.metadata.schema(), [file])?.records(self.limits())
    }

    /// The rows of a file by the runs that they are from, in order. Those that another engine has put in have no run.
    pub(crate) fn runs_in(&self, table: &Table, file: &LiveFile) -> Result<Vec<(String, Range<u64>)>> {
        let mut scan = table.scan(&table.metadata.schema(), [file])?;
        scan.schema.columns = vec![run_column()];
        let (mut segments, mut rows) = (Vec::<(String, Range<u64>)>::new(), 0);
        scan.records(self.limits())?.scan(Ok::<_, Error>, |batch| {
            for run in batch.records.column(0).as_string::<i32>().iter().map(Option::unwrap_or_default) {
                rows += 1;
                match segments.last_mut().filter(|(last, _)| last == run) {
                    Some((_, range)) => range.end = rows,
                    None => segments.push((run.to_owned(), rows - 1..rows)),
                }
            }
            Ok(())
        })?;
        Ok(segments)
    }
}

impl<'a> IcebergSnapshot<'a> {
    pub(crate) fn of(owner: IcebergTable<'a>, table: Option<Table<'a>>) -> Result<Self> {
        let files = table.as_ref().map_or(Ok(Vec::new()), |table| {
            table.files(table.metadata.current(), table.metadata.schema().id_of(&[RUN_COLUMN]))
        })?;
        let positions = files.iter().enumerate().map(|(at, live)| (live.location.clone(), at)).collect();
        Ok(Self { owner, table, files, positions, listing: OnceCell::new() })
    }

    pub(crate) fn listing(&self) -> Result<&Listing<'a>> {
        match self.listing.get() {
            Some(listing) => Ok(listing),
            None => Listing::of_ledgers(self.owner.cx).map(|listing| self.listing.get_or_init(|| listing)),
        }
    }

    pub(crate) fn sequence(&self) -> usize {
        let current = self.table.as_ref().and_then(|table| table.metadata.current());
        current.map_or(0, |snapshot| snapshot.sequence_number as usize)
    }

    pub fn files(&self) -> impl Iterator<Item = &LiveFile> {
        self.files.iter()
    }

    /// Those whose bounds allow rows of `runs`, or all.
    pub(crate) fn files_of(&self, runs: Option<&BTreeSet<String>>) -> Vec<Entry> {
        let bounded = runs.zip(self.schema().id_of(&[RUN_COLUMN]));
        let is_wanted = |live: &&LiveFile| {
            bounded.is_none_or(|(runs, id)| runs.iter().any(|run| live.file.may_have(id, run)))
        };
        self.files.iter().filter(is_wanted).map(LiveFile::entry).collect()
    }

    fn schema(&self) -> Schema {
        self.table.as_ref().map(|table| table.metadata.schema()).unwrap_or_default()
    }

    /// Those of the table, and those that have been null so far, which rules and queries may name all the same.
    fn columns(&self) -> Vec<Column> {
        let mut columns = self.schema().columns();
        let mut untyped = catalog_names(&self.owner.metadata.columns.columns);
        untyped.retain(|name| columns.iter().all(|column| column.name != *name));
        columns.extend(untyped.into_iter().map(|name| Column::new(name, ColumnType::Unknown)));
        columns
    }

    /// The columns that another engine has added.
    pub(crate) fn foreign_columns(&self) -> Vec<Column> {
        let (own, mut columns) =
            (stored_columns(self.owner.cx.dataset, &self.owner.metadata), self.schema().columns());
        columns.retain(|column| column.name != RUN_COLUMN && own.iter().all(|own| own.name != column.name));
        columns
    }

    fn read_as<'f>(
        &self,
        columns: Vec<Column>,
        files: impl IntoIterator<Item = &'f LiveFile>,
    ) -> Result<Records> {
        let IcebergTable { catalog, .. } = &self.owner;
        let table = self.table.clone().map_or_else(|| catalog.draft(Metadata::new(&catalog.folder)), Ok)?;
        let mut scan = table.scan(&self.schema(), files)?;
        scan.schema.columns = columns;
        scan.records(self.owner.limits())
    }

    /// Some of its files with the columns and types of `metadata`, and then `more`.
    pub(crate) fn read(&self, metadata: &TableMetadata, files: &[Entry], more: &[Column]) -> Result<Records> {
        let files = files.iter().filter_map(|file| Some(&self.files[*self.positions.get(&file.location)?]));
        self.read_as([&stored_columns(self.owner.cx.dataset, metadata), more].concat(), files)
    }

    pub(crate) fn open(&self, file: &Location) -> Result<Option<Records>> {
        match (self.table.as_ref().zip(self.positions.get(file)), self.owner.cx.store().open(file)) {
            (_, Err(lakegate_store::Error::NotFound(_))) => Ok(None),
            (Some((table, at)), _) => self.owner.open(table, &self.files[*at]).map(Some),
            (None, object) => read_plain(self.owner.cx, Some(&self.owner.metadata), vec![object?]).map(Some),
        }
    }

    pub(crate) fn newest_records(&self, limit: usize) -> Result<Records> {
        let mut columns = self.columns();
        columns.retain(|column| column.name != RUN_COLUMN);
        match self.files.len() > limit {
            true => self.read_as(columns, self.files.iter().rev().take(limit)),
            false => self.read_as(columns, &self.files),
        }
    }

    /// How many rows each run has in a file. It is read whole, so that any damage shows.
    pub fn count_by_run(&self, file: &LiveFile) -> Result<BTreeMap<String, u64>> {
        let (records, mut counts) = (self.read_as(self.columns(), [file])?, BTreeMap::<String, u64>::new());
        records.scan(Ok::<_, Error>, |batch| {
            let runs = batch.records.column_by_name(RUN_COLUMN).and_then(|runs| runs.as_string_opt::<i32>());
            for run in runs.into_iter().flatten().map(Option::unwrap_or_default) {
                match counts.get_mut(run) {
                    Some(count) => *count += 1,
                    None => drop(counts.insert(run.to_owned(), 1)),
                }
            }
            Ok(())
        })?;
        Ok(counts)
    }

    /// By run, the rows that erasures have taken.
    pub fn erased_rows(&self) -> Result<BTreeMap<String, u64>> {
        let erased = self.table.as_ref().map(|table| ErasedRows::of(self.owner.cx, &table.metadata));
        Ok(erased.transpose()?.unwrap_or_default().by_run)
    }

    /// The files that a tag or a branch keeps, each with its name. An erasure cannot take those away.
    pub fn kept_by_refs(&self) -> Result<Vec<(String, Location)>> {
        let mut kept = Vec::new();
        if let Some(table) = &self.table {
            for (name, snapshot) in table.metadata.other_refs() {
                kept.extend(
                    table.files(Some(snapshot), None)?.into_iter().map(|it| (name.to_owned(), it.location)),
                );
            }
        }
        Ok(kept)
    }

    /// The columns that another engine has renamed or dropped, so that their values cannot be searched.
    pub fn former_columns(&self) -> Result<BTreeSet<String>> {
        self.table.as_ref().map_or(Ok(BTreeSet::new()), Table::former_paths)
    }

    /// Where the table lies, if lakegate may not delete there, and whether that is because its properties forbid it.
    pub fn retaining_folder(&self) -> Option<(&Location, bool)> {
        let table = self.table.as_ref().filter(|table| !self.owner.can_delete(table))?;
        Some((&table.folder, self.owner.owns_folder(table)))
    }
}
