//! The snapshot that has all rows of a table in their new shape.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray};
use arrow::buffer::BooleanBuffer;
use lakegate_context::{Error, Result};
use lakegate_iceberg::{Footer, Metadata, Operation, Outcome};
use lakegate_ledger::{AttemptId, Output, Staging};
use lakegate_model::Column;
use lakegate_store::par_map;

use super::{TAKEN, has_ended, has_taken, name_of};
use crate::compaction::packed;
use crate::iceberg::files::noted_partition;
use crate::iceberg::{DATA, EPOCH, ErasedRows, IcebergTable, RUN_COLUMN, run_column};
use crate::migration::rewrite::{Reshaper, refusal};
use crate::migration::source::check_unreferenced;
use crate::snapshot::Snapshot;
use crate::write::fanout::CuratedFiles;
use crate::write::layout::IcebergLayout;

/// The rows of so many old files, or bytes of them, share new ones.
const FILES_AT_ONCE: u64 = 512;
const BYTES_AT_ONCE: u64 = 512 << 20;

pub(super) struct Builder<'s, 'a> {
    pub(super) target: &'s IcebergTable<'a>,
    pub(super) source: &'s Snapshot<'s>,
    pub(super) reshaper: &'s Reshaper<'a>,
    pub(super) number: u32,
}

impl<'a> Builder<'_, 'a> {
    /// Whether the target has taken the migration. None if it has to be tried again.
    pub(super) fn build(&self, dry_run: bool) -> Result<Option<bool>> {
        let Self {
            target: IcebergTable { cx, catalog, .. },
            reshaper: Reshaper { migration, staging, .. },
            ..
        } = *self;
        let found = if dry_run { catalog.load() } else { catalog.load_for_change() }?;
        if has_ended(*cx, self.number)? {
            return Ok(None);
        }
        if let Some(is_taken) = found.as_ref().and_then(|table| has_taken(table, self.number, migration)) {
            return Ok(Some(is_taken));
        }
        let source = if let Snapshot::Iceberg(source) = self.source { Some(source) } else { None };
        let in_place = source
            .filter(|it| it.table.as_ref().zip(found.as_ref()).is_some_and(|(a, b)| a.is_same_table(b)));
        match (&found, in_place.and_then(|source| source.table.as_ref())) {
            (Some(found), Some(read)) if !found.is_same_version(read) => return Ok(None),
            (Some(found), None) if found.metadata.current().is_some() => {
                return Err(Error::Invalid(format!(
                    "nothing was changed, since there is an Iceberg table {catalog} already; drop it, or name another"
                )));
            }
            // What an earlier table of this dataset has left there is known.
            (None, _) if source.is_none_or(|source| source.owner.catalog.folder != catalog.folder) => {
                self.target.check_vacant().map_err(|error| match error {
                    Error::Displaced(reason) => {
                        Error::Invalid(format!("nothing was changed, since {reason}"))
                    }
                    error => error,
                })?;
            }
            _ => {}
        }

        let others =
            source.filter(|_| !migration.is_from_landing).map(|it| it.foreign_columns()).unwrap_or_default();
        let flat = (!migration.is_from_landing).then(|| self.reshaper.flat(&others)).transpose()?;
        let columns = flat
            .as_ref()
            .map_or(vec![run_column()], |(schema, keys)| IcebergLayout::columns(keys, &schema.columns));
        let rules = flat.as_ref().map(|(_, keys)| keys.rules()).unwrap_or_default();
        let shape = |metadata: &mut Metadata| {
            metadata.replace_columns(&columns).and_then(|()| metadata.spec_for(&rules))
        };
        let mut table = match found {
            Some(table) => table,
            None => {
                let mut first = Metadata::new(&catalog.folder);
                shape(&mut first)?;
                if dry_run { catalog.draft(first) } else { catalog.begin(first) }?
            }
        };
        let mut change = self.target.change(&table, Operation::Edit);
        let spec_id = shape(&mut change.metadata)?;
        let has_moved = migration.conversion.as_ref().is_some_and(|it| it.from_folder != it.to_folder)
            || table.moved_from().is_some();
        if in_place.is_some() && has_moved {
            change.metadata.move_to(&catalog.folder);
            table.folder = catalog.folder.clone();
        }
        // Columns that go must not live on in old snapshots, and those cannot outlast their spec or their folder.
        change.forgets = migration.reshapes() || has_moved || change.metadata.has_dangling_spec();
        if change.forgets {
            check_unreferenced(&change.metadata)?;
            change.metadata.keep_only_spec(spec_id);
        }

        let (mut outputs, mut rows_by_run) = (Vec::new(), BTreeMap::new());
        if let Some((schema, partitioner)) = flat {
            let layout = IcebergLayout::of(partitioner, &change.metadata);
            outputs = self.stage(&layout, schema, &others, &mut rows_by_run)?;
        }
        if dry_run {
            return Ok(Some(true));
        }
        let (schema, folder) =
            (change.metadata.schema(), table.folder.join(DATA[usize::from(source.is_none())]));
        let placed = par_map(&outputs, |output| {
            let staged = staging.folder().join(output.staged_name().unwrap_or_default());
            let (footer, location) =
                (Footer::read(&*cx.store().open(&staged)?)?, folder.join(output.place.key(cx.dataset)));
            self.target.bring(&table, &staged, &location)?;
            let (_, partition) = noted_partition(&footer, &staged)?;
            Ok::<_, Error>((footer.describe(&location, &schema, spec_id, partition), location))
        })?;
        placed.iter().for_each(|(file, _)| change.add(file.clone()));
        if in_place.is_some() {
            change.clear();
        }
        let mut erased = ErasedRows::default();
        erased.by_run = match self.source {
            _ if migration.is_from_landing => BTreeMap::new(),
            Snapshot::Iceberg(source) => source.erased_rows()?,
            Snapshot::Plain(listing) => {
                let runs = listing.keys.values().flat_map(|summary| &summary.runs);
                let missing = runs.map(|(run, rows)| {
                    (run.clone(), rows.curated.saturating_sub(rows_by_run.get(run).copied().unwrap_or(0)))
                });
                missing.filter(|(_, rows)| *rows > 0).collect()
            }
        };
        erased.store(*cx, &mut change.metadata)?;
        change.metadata.properties.insert(TAKEN.to_owned(), name_of(self.number, migration));
        change.metadata.properties.insert(EPOCH.to_owned(), AttemptId::random().as_str().to_owned());
        match change.commit(catalog)? {
            Outcome::Won(_) => Ok(Some(true)),
            Outcome::Lost => {
                Ok(placed.iter().try_for_each(|(_, file)| cx.store().delete(file)).map(|()| None)?)
            }
            Outcome::Unknown(_) => Ok(None),
        }
    }

    /// Stages all rows in their new shape, and counts those of a plain table by run.
    fn stage(
        &self,
        layout: &IcebergLayout,
        mut schema: lakegate_model::Schema,
        others: &[Column],
        rows_by_run: &mut BTreeMap<String, u64>,
    ) -> Result<Vec<Output>> {
        let Reshaper { cx, staging, retyped, .. } = self.reshaper;
        schema.columns.push(run_column());
        let mut outputs = Vec::new();
        // The limit is on what one object may bring.
        let mut dataset = cx.dataset.clone();
        dataset.read.limits.partitions = usize::MAX;
        let shares = packed(self.source.settled(), BYTES_AT_ONCE, |file| {
            ((), file.size.max(BYTES_AT_ONCE / FILES_AT_ONCE))
        });
        for (number, share) in shares.iter().enumerate() {
            let mut files = CuratedFiles::for_iceberg(staging, &dataset);
            for file in share {
                let (records, mut runs) = match self.source {
                    Snapshot::Iceberg(source) => (
                        source.read(retyped, std::slice::from_ref(file), &[others, &[run_column()]].concat()),
                        None,
                    ),
                    Snapshot::Plain(listing) => {
                        let content = &listing.files[&file.location];
                        self.reshaper.merger.verify(&file.location, content)?;
                        content
                            .segments
                            .iter()
                            .for_each(|it| *rows_by_run.entry(it.run_id.clone()).or_default() += it.rows);
                        let runs = content
                            .segments
                            .iter()
                            .flat_map(|it| std::iter::repeat_n(&it.run_id, it.rows as usize));
                        (self.source.read(retyped, vec![file.clone()]), Some(runs))
                    }
                };
                let written = records.and_then(|records| {
                    self.reshaper.reshaped(&records, schema.clone()).scan(Ok::<_, Error>, |batch| {
                        let (rows, count) = (&batch.records, batch.records.num_rows());
                        let runs: ArrayRef = match (&mut runs, rows.column_by_name(RUN_COLUMN)) {
                            _ if count == 0 => return Ok(()),
                            (None, Some(runs)) => Arc::clone(runs),
                            (runs, _) => Arc::new(
                                runs.iter_mut().flatten().take(count).map(Some).collect::<StringArray>(),
                            ),
                        };
                        let (rows, partitions) =
                            layout.shape(rows, &BooleanBuffer::new_set(count), rows, runs)?;
                        files.write(rows, partitions)?.map_or(Ok(()), |hold| Err(refusal(hold)))
                    })
                });
                written.map_err(|error| self.reshaper.merger.explained(error))?;
            }
            outputs.extend(files.finish(&stem(staging, number))?);
        }
        Ok(outputs)
    }
}

fn stem(staging: &Staging, number: usize) -> String {
    format!("compacted-{}-{number}", staging.attempt().as_str())
}
