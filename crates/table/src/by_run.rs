//! A table's rows, each with the id of its run, in either format.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use arrow::array::{RecordBatch, StringArray};
use lakegate_context::{DatasetContext, Error, Result};
use lakegate_model::{Column, Location, Schema};
use lakegate_reader::{ReadError, Records, arrow_schema};
use lakegate_store::Entry;

use crate::iceberg::{RUN_COLUMN, run_column};
use crate::listing::{Listing, stored_columns};
use crate::metadata::TableMetadata;
use crate::rewrite::apply::finish_rewrite;
use crate::rewrite::log::Position;
use crate::snapshot::Snapshot;
use crate::table::Table;

/// The files of one moment. Reading one that has changed since is an error.
pub struct RowsByRun<'a> {
    snapshot: Snapshot<'a>,
    metadata: TableMetadata,
    /// The last is the run, which is null for a row that lakegate has not loaded.
    pub columns: Vec<Column>,
}

impl<'a> RowsByRun<'a> {
    /// None if nothing has been loaded. Unless it `only_reads`, it finishes a rewrite that is in its way.
    pub fn take(cx: DatasetContext<'a>, only_reads: bool) -> Result<Option<Self>> {
        loop {
            let before = Position::of(cx)?;
            if before.unfinished().is_some() && !only_reads {
                finish_rewrite(cx)?;
                continue;
            }
            let snapshot = Table::of(cx).snapshot()?;
            let Some(metadata) = TableMetadata::stored(cx)? else { return Ok(None) };
            // The log says which rows of a plain file are from which run, and a rewrite may keep a file's name.
            let is_iceberg = matches!(snapshot, Snapshot::Iceberg(_));
            if Position::of(cx)?.latest == before.latest && is_iceberg == metadata.iceberg.is_some() {
                let mut columns = stored_columns(cx.dataset, &metadata);
                columns.retain(|column| column.name != RUN_COLUMN);
                columns.push(run_column());
                return Ok(Some(Self { snapshot, metadata, columns }));
            }
            cx.environment.check_in_time(&cx.dataset.curated)?;
        }
    }

    /// The columns that have been null so far, and so are in no file.
    pub fn untyped_columns(cx: DatasetContext) -> Result<Vec<Column>> {
        let mut columns =
            TableMetadata::stored(cx)?.map(|it| stored_columns(cx.dataset, &it)).unwrap_or_default();
        columns.retain(|column| column.kind.curated().is_none());
        Ok(columns)
    }

    /// Whether `error` may only mean that a file was rewritten or taken out since it was listed.
    pub fn has_changed(error: &Error) -> bool {
        use lakegate_store::Error::{Changed, NotFound};
        matches!(
            error,
            Error::Store(NotFound(_) | Changed(_)) | Error::Read(ReadError::Store(NotFound(_) | Changed(_)))
        )
    }

    /// Those that may have rows of `runs`, or all.
    pub fn files(&self, runs: Option<&BTreeSet<String>>) -> Vec<Entry> {
        match &self.snapshot {
            Snapshot::Iceberg(snapshot) => snapshot.files_of(runs),
            Snapshot::Plain(listing) => {
                let is_wanted = |entry: &&Entry| {
                    listing.files.get(&entry.location).is_some_and(|file| {
                        runs.is_none_or(|runs| file.segments.iter().any(|rows| runs.contains(&rows.run_id)))
                    })
                };
                let foreign = listing.foreign().filter(|_| runs.is_none());
                listing.listed.values().filter(is_wanted).chain(foreign).cloned().collect()
            }
        }
    }

    pub fn read(&self, files: &[Entry]) -> Result<Records> {
        match &self.snapshot {
            Snapshot::Iceberg(snapshot) => snapshot.read(&self.metadata, files, &[run_column()]),
            Snapshot::Plain(listing) => self.with_runs(listing, files),
        }
    }

    fn with_runs(&self, listing: &Listing, files: &[Entry]) -> Result<Records> {
        let ends_in = |file: &Entry| {
            let placed = listing.files.get(&file.location).into_iter().flat_map(|it| it.placed());
            (
                file.location.clone(),
                placed.map(|(rows, segment)| (rows.end, segment.run_id.clone())).collect(),
            )
        };
        let ends: HashMap<Location, Vec<(u64, String)>> = files.iter().map(ends_in).collect();
        let (records, schema) =
            (self.snapshot.read(&self.metadata, files.to_vec())?, Schema { columns: self.columns.clone() });
        if records.schema().columns.get(..self.columns.len() - 1)
            != Some(&self.columns[..self.columns.len() - 1])
        {
            return Err(Error::Invalid(format!(
                "`{}` has a column `{RUN_COLUMN}` of its own; list it under `ignore_columns`, and use `lakegate migrate`",
                listing.cx.dataset.name
            )));
        }
        let fields = arrow_schema(&schema);
        Ok(records.map_columns(schema, move |batch| {
            let ends = ends.get(batch.source()).map_or(&[][..], Vec::as_slice);
            let run_of =
                |row| ends.get(ends.partition_point(|(end, _)| *end < batch.line(row))).map(|(_, run)| run);
            let runs: StringArray = (0..batch.records.num_rows()).map(run_of).collect();
            let columns =
                [&batch.records.columns()[..fields.fields().len() - 1], &[Arc::new(runs) as _]].concat();
            batch.records = RecordBatch::try_new(Arc::clone(&fields), columns)?;
            Ok(())
        }))
    }
}
