//! The files that are found by listing, at one moment: what the ledgers have committed, as the log of rewrites has changed it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use lakegate_config::Dataset;
use lakegate_context::{DatasetContext, Error, LazyObject, Result, watched};
use lakegate_ledger::{KeyId, KeySummary, Ledger};
use lakegate_model::{
    Column, ColumnType, Format, Location, ReadOptions, Schema, catalog_names, is_hidden_in_table,
};
use lakegate_reader::{Records, SchemaHints};
use lakegate_store::{Entry, Object, par_map};

use crate::files::{DataFile, delete_file};
use crate::glue::described;
use crate::iceberg::is_table_file;
use crate::metadata::TableMetadata;
use crate::rewrite::log::{Position, Rewrite};
use crate::rewrite::state::Rewritten;
use crate::rewrite::transaction::Transaction;

/// A reader gives up after so many listings that rewrites have overtaken.
const MOST_LOOKS: usize = 16;

pub struct Listing<'a> {
    pub(crate) cx: DatasetContext<'a>,
    position: Position,
    /// What lies in curated.
    pub listed: BTreeMap<Location, Entry>,
    /// The files that the table and its quarantine should have.
    pub files: BTreeMap<Location, DataFile>,
    /// Files that others have taken the place of, or whose rows were taken out.
    pub replaced: HashSet<Location>,
    /// Files that unfinished work is moving in or out.
    pub in_flight: HashSet<Location>,
    pub keys: BTreeMap<KeyId, KeySummary>,
    unfinished: Option<Rewrite>,
}

impl<'a> Listing<'a> {
    /// It costs a listing and two checkpoints.
    pub(crate) fn take(cx: DatasetContext<'a>) -> Result<Self> {
        // In this order, the ledgers know of every file that is listed, and the log of what became of theirs.
        let (listed_at, curated) = (Position::of(cx)?, &cx.dataset.curated);
        let mut listed = cx.store().list(curated)?;
        // While a table changes its format, the folder has both.
        if listed.iter().any(|entry| curated.join("metadata").contains(&entry.location)) {
            listed.retain(|entry| !is_table_file(curated, &entry.location));
        }
        Self::with(cx, listed_at, listed)
    }

    /// Without a look at curated.
    pub(crate) fn of_ledgers(cx: DatasetContext<'a>) -> Result<Self> {
        Self::with(cx, Position::of(cx)?, Vec::new())
    }

    fn with(cx: DatasetContext<'a>, listed_at: Position, listed: Vec<Entry>) -> Result<Self> {
        let keys = Ledger::of(cx).summaries()?;
        let Rewritten { position, files: rewritten } = Rewritten::all(cx)?;
        let unfinished =
            position.unfinished().map(|sequence| Rewrite::document(cx, sequence).require()).transpose()?;

        let (mut files, mut replaced, mut in_flight) = (BTreeMap::new(), HashSet::new(), HashSet::new());
        for summary in keys.values() {
            files.extend(summary.files.iter().map(|file| (file.place.locate(cx.dataset), file.into())));
            replaced.extend(summary.removed.iter().map(|file| file.locate(cx.dataset)));
            if let Some(commit) = &summary.unpublished {
                let moving =
                    commit.action.outputs().map(|output| &output.place).chain(commit.action.removes());
                in_flight.extend(moving.map(|file| file.locate(cx.dataset)));
            }
        }
        for (file, content) in rewritten {
            match content {
                Some(content) => drop((replaced.remove(&file), files.insert(file, content))),
                None => drop((files.remove(&file), replaced.insert(file))),
            }
        }
        in_flight.extend(unfinished.iter().flat_map(Rewrite::files).map(|file| file.locate(cx.dataset)));

        let mut listed: BTreeMap<_, _> =
            listed.into_iter().map(|entry| (entry.location.clone(), entry)).collect();
        // A run that was published during the listing may be in it only in part.
        let recent = keys.values().filter(|summary| summary.has_ticket).flat_map(|summary| &summary.files);
        let recent = recent.filter(|file| file.place.is_curated()).map(|file| file.place.locate(cx.dataset));
        let mut doubtful: HashSet<_> =
            recent.filter(|file| files.contains_key(file) && !listed.contains_key(file)).collect();
        // So may a rewrite.
        let since = Rewrite::read(cx, listed_at.finished + 1..=position.finished)?;
        doubtful.extend(since.iter().flat_map(Rewrite::files).map(|file| file.locate(cx.dataset)));
        listed.retain(|file, _| !doubtful.contains(file));
        let found = par_map(&Vec::from_iter(doubtful), |file| cx.store().head(file))?.into_iter().flatten();
        listed.extend(found.map(|entry| (entry.location.clone(), entry)));
        Ok(Self { cx, position, listed, files, replaced, in_flight, keys, unfinished })
    }

    /// Begins a change to these files.
    pub(crate) fn transaction(&self, dry_run: bool) -> Transaction<'a> {
        Transaction::begin(self.cx, self.position.finished, dry_run)
    }

    pub fn is_rewriting(&self) -> bool {
        self.unfinished.is_some()
    }

    /// Grows with each commit, marker and rewrite, so that a change can be noticed.
    pub(crate) fn progress(&self) -> usize {
        let of_key = |summary: &KeySummary| {
            summary.state.published().len() * 2 + usize::from(summary.unpublished.is_some())
        };
        (self.position.latest + self.position.finished) as usize
            + self.keys.values().map(of_key).sum::<usize>()
    }

    /// Those of `files` that are not in quarantine.
    pub(crate) fn curated(&self) -> impl Iterator<Item = (&Location, &DataFile)> {
        self.files.iter().filter(|(file, _)| self.cx.dataset.curated.contains(file))
    }

    /// The curated files that a rewrite may take: they are in place, and no other work is at them.
    pub(crate) fn settled(&self) -> impl Iterator<Item = (&Entry, &DataFile)> {
        let free = self.listed.values().filter(|entry| !self.in_flight.contains(&entry.location));
        free.filter_map(|entry| Some((entry, self.files.get(&entry.location)?)))
    }

    /// The files in curated that query engines read, but that no run of this dataset wrote.
    pub fn foreign(&self) -> impl Iterator<Item = &Entry> {
        self.listed.values().filter(|Entry { location, .. }| {
            let key = self.cx.dataset.curated.key_of(location).unwrap_or_default();
            !is_hidden_in_table(&key)
                && !self.files.contains_key(location)
                && !self.replaced.contains(location)
                && !self.in_flight.contains(location)
        })
    }

    /// Deletes the files that have come back after they were replaced, as from a backup.
    pub(crate) fn delete_replaced(&self) -> Result<()> {
        let quarantined = self.cx.store().list(&self.cx.dataset.quarantine)?;
        let present = self.listed.keys().chain(quarantined.iter().map(|entry| &entry.location));
        present.filter(|file| self.replaced.contains(file)).try_for_each(|file| delete_file(self.cx, file))
    }

    /// None if the file is gone.
    pub(crate) fn open(&self, file: &Location, metadata: Option<&TableMetadata>) -> Result<Option<Records>> {
        match self.cx.store().open(file) {
            Err(lakegate_store::Error::NotFound(_)) => Ok(None),
            opened => read_plain(self.cx, metadata, vec![opened?]).map(Some),
        }
    }

    pub(crate) fn newest_records(mut self, limit: usize) -> Result<Records> {
        let cx = self.cx;
        for _ in 0..MOST_LOOKS {
            let Some(mut files) = self.to_read()? else {
                self = Self::take(cx)?;
                continue;
            };
            if files.len() > limit {
                files.sort_by_key(|entry| Reverse(entry.modified));
                files.truncate(limit);
            }
            let metadata = TableMetadata::stored(cx)?;
            // It has been converted meanwhile.
            if metadata.as_ref().is_some_and(|metadata| metadata.iceberg.is_some()) {
                return crate::Table::of(cx).snapshot()?.newest_records(limit);
            }
            return read_plain(cx, metadata.as_ref(), LazyObject::all(&cx.environment.store, files));
        }
        Err(Error::Conflict(format!(
            "the files of `{}` change faster than they can be listed; try again",
            cx.dataset.name
        )))
    }

    /// None if rewrites have added or removed names since it was taken.
    fn to_read(&self) -> Result<Option<Vec<Entry>>> {
        let dataset = self.cx.dataset;
        let since = Rewrite::read(self.cx, self.position.finished + 1..=Position::of(self.cx)?.latest)?;
        let is_unfinished =
            |rewrite: &Rewrite| self.unfinished.as_ref().is_some_and(|it| it.attempt == rewrite.attempt);
        if since.iter().any(|rewrite| !is_unfinished(rewrite) && !rewrite.keeps_names()) {
            return Ok(None);
        }
        let mut wanted: HashSet<_> = self.files.keys().cloned().collect();
        for merge in since.iter().flat_map(|rewrite| &rewrite.merges) {
            let target = merge.output.target(dataset);
            if self.listed.contains_key(&target) {
                merge.inputs.iter().for_each(|input| _ = wanted.remove(&input.locate(dataset)));
                wanted.insert(target);
            }
        }
        wanted.extend(self.foreign().map(|entry| entry.location.clone()));
        Ok(Some(self.listed.values().filter(|entry| wanted.contains(&entry.location)).cloned().collect()))
    }
}

/// The columns that a query engine sees. One that has been null so far is in no file, but rules and queries may name it.
pub(crate) fn stored_columns(dataset: &Dataset, metadata: &TableMetadata) -> Vec<Column> {
    let table = described(dataset, metadata);
    let mut columns = [table.columns, table.partition_keys].concat();
    let mut untyped = catalog_names(&metadata.columns.columns);
    untyped.retain(|name| columns.iter().all(|column| column.name != *name));
    columns.extend(untyped.into_iter().map(|name| Column::new(name, ColumnType::Unknown)));
    columns
}

/// The records in files of plain Parquet.
pub(crate) fn read_plain(
    cx: DatasetContext,
    metadata: Option<&TableMetadata>,
    files: Vec<Arc<dyn Object>>,
) -> Result<Records> {
    let DatasetContext { environment, dataset, .. } = cx;
    let known = SchemaHints {
        stored: metadata.map(|metadata| Schema { columns: stored_columns(dataset, metadata) }),
        root: Some(dataset.curated.clone()),
        is_existing_table: true,
        ..SchemaHints::default()
    };
    let options =
        ReadOptions { format: Some(Format::Parquet), limits: dataset.read.limits, ..ReadOptions::default() };
    Ok(Records::open(watched(environment, files), &options, &known)?)
}
