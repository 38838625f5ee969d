//! One try at the next snapshot.

use std::collections::{BTreeSet, HashMap, HashSet};

use lakegate_context::{Error, LazyObject, Result};
use lakegate_iceberg::{Change, Footer, LiveFile, Metadata, Operation, Outcome, Table};
use lakegate_model::{Column, Format, Limits, OnNewColumn, ReadOptions, Schema, catalog_name};
use lakegate_reader::{Records, SchemaHints};
use lakegate_store::{Entry, par_map};
use lakegate_table::RowsByRun;

use crate::changes::{Changes, Sources};
use crate::columns::Columns;
use crate::patches::Values;
use crate::source::{Origin, RowSet, Source};
use crate::state::{News, State};
use crate::table::UpsertTable;
use crate::write::{Files, shaped};

/// So many small data files, files of position deletes, or files of tombstones are written again as one.
const MANY_FILES: usize = 8;
const SMALL_BYTES: u64 = 16 << 20;

pub(crate) struct Merge<'t, 'a> {
    pub(crate) owner: &'t UpsertTable<'a>,
    pub(crate) table: &'t Table<'a>,
    pub(crate) log: &'t RowsByRun<'a>,
    /// With the runs that the table is to have, and the tombstones that it has.
    pub(crate) state: State,
    pub(crate) news: News,
    /// None of the table's rows stays.
    pub(crate) is_rebuild: bool,
    /// No earlier snapshot stays.
    pub(crate) forgets: bool,
}

/// The columns of the log that have a type, as the table has them.
pub(crate) fn table_columns(log: &RowsByRun) -> Vec<Column> {
    let typed = |column: &Column| {
        let is_tag = column.name.starts_with("DataQuality");
        Some(Column::new(
            if is_tag { catalog_name(&column.name) } else { column.name.clone() },
            column.kind.curated()?,
        ))
    };
    log.columns.iter().filter_map(typed).collect()
}

impl<'a> Merge<'_, 'a> {
    /// None if the table has to be built again.
    pub(crate) fn run(mut self) -> Result<Option<Outcome<'a>>> {
        let (cx, table) = (self.owner.cx, self.table);
        let files = if self.is_rebuild { Vec::new() } else { table.files(table.metadata.current(), None)? };
        let sources = self.sources(&files);
        // A table without rows may not have its columns yet.
        let mut changes = if sources.log.files.is_empty() && self.news.withdrawn.is_empty() {
            Changes::default()
        } else {
            let columns = Columns::bind(cx, self.owner.upsert, &self.log.columns)?;
            Changes::find(&sources, &columns, &self.news, &self.state.ranks())?
        };
        // Nothing says which change a patched value is from.
        if self.state.has_placeholders && (changes.has_late_record || !self.news.withdrawn.is_empty()) {
            return Ok(None);
        }

        let mut change = Change::new(table, Operation::Edit);
        let spec_id = self.reshape(&mut change)?;
        let mut outputs =
            [table.folder.join("data"), cx.paths().upsert()].map(|folder| Files::new(cx.store(), folder));
        let tombstones =
            match self.write(&sources, &files, &mut changes, (&mut change, spec_id), &mut outputs) {
                Ok(tombstones) => tombstones,
                Err(error) => {
                    outputs.into_iter().for_each(Files::discard);
                    return Err(error);
                }
            };
        drop(sources);
        self.state.tombstones =
            tombstones.into_iter().map(|file| (file.location.name(), file.size)).collect();
        self.state.has_placeholders |= changes.has_placeholders;
        for run in self.state.runs.values_mut().filter(|run| self.news.offered.contains(&run.id)) {
            run.unkeyed = changes.unkeyed.get(&run.id).copied().unwrap_or(0);
        }
        let document = self.state.store(cx, &mut change.metadata)?;
        let outcome = change.commit(&self.owner.catalog)?;
        if let Outcome::Lost = outcome {
            outputs.into_iter().for_each(Files::discard);
            cx.store().delete(&document)?;
        }
        Ok(Some(outcome))
    }

    fn sources<'s>(&'s self, files: &'s [LiveFile]) -> Sources<'s> {
        let Self { owner: UpsertTable { cx, .. }, table, log, news, .. } = self;
        let (limits, schema) = (limits(self.owner), || Schema { columns: log.columns.clone() });
        let offered = log.files(Some(&news.offered));
        let all = if news.withdrawn.is_empty() { offered.clone() } else { log.files(None) };
        let offered: HashSet<_> = offered.iter().map(|file| &file.location).collect();
        let by_location: HashMap<_, _> = files.iter().map(|live| (&live.location, live)).collect();
        let read_rows = move |wanted: &[Entry]| {
            let mut scan = table
                .scan(&table.metadata.schema(), wanted.iter().map(|file| by_location[&file.location]))?;
            scan.schema = schema();
            scan.records(limits)
        };
        let read_tombstones = move |wanted: &[Entry]| {
            let stored = Some(schema());
            let known = SchemaHints {
                stored,
                on_new_column: OnNewColumn::Ignore,
                is_existing_table: true,
                ..SchemaHints::default()
            };
            let options = ReadOptions { format: Some(Format::Parquet), limits, ..ReadOptions::default() };
            Ok(Records::open(LazyObject::all(&cx.environment.store, wanted.to_vec()), &options, &known)?)
        };
        Sources {
            offered: all
                .iter()
                .zip(0..)
                .filter(|(file, _)| offered.contains(&file.location))
                .map(|(_, number)| number)
                .collect(),
            tombstones: Source {
                origin: Origin::Tombstones,
                files: self.state.tombstone_files(*cx),
                read: Box::new(read_tombstones),
            },
            table: Source {
                origin: Origin::Table,
                files: files.iter().map(LiveFile::entry).collect(),
                read: Box::new(read_rows),
            },
            log: Source { origin: Origin::Log, files: all, read: Box::new(|wanted| log.read(wanted)) },
        }
    }

    /// Gives the table the log's columns, and the id of a spec without partitions.
    fn reshape(&self, change: &mut Change) -> Result<i32> {
        let (columns, metadata): (_, &mut Metadata) = (table_columns(self.log), &mut change.metadata);
        if !self.is_rebuild {
            return metadata.grow(&columns).and_then(|()| metadata.spec_for(&[]));
        }
        metadata.replace_columns(&columns)?;
        let spec_id = metadata.spec_for(&[])?;
        if self.forgets {
            metadata.keep_only_spec(spec_id);
            metadata.move_to(&self.table.folder);
        }
        change.clear();
        change.forgets = self.forgets;
        Ok(spec_id)
    }

    /// Writes the new files, and tells `change` of them. Gives all the files of tombstones.
    fn write(
        &self,
        sources: &Sources,
        files: &[LiveFile],
        changes: &mut Changes,
        (change, spec_id): (&mut Change, i32),
        [rows, tombstones]: &mut [Files; 2],
    ) -> Result<Vec<Entry>> {
        let (store, schema) = (self.owner.cx.store(), change.metadata.schema());
        let (fields, values) = (
            schema.arrow(),
            Values::fetch(std::mem::take(&mut changes.patches), [&sources.table, &sources.log])?,
        );
        let Changes { new_rows, new_tombstones, lost_rows, lost_tombstones, .. } = &*changes;
        let copy = |source: &Source, moving: &BTreeSet<u32>, lost: &RowSet, out: &mut Files| {
            let staying = |rows: crate::source::Rows| shaped(&rows.records, !&rows.among(lost), &fields);
            source.scan(|file| moving.contains(&file), None, staying, |rows| out.write(&rows))
        };
        let moving = to_rewrite(files, lost_rows, spec_id);
        copy(&sources.table, &moving, lost_rows, rows)?;
        // A tombstone that has lost does no harm, unless its run is gone.
        let is_crowded = sources.tombstones.files.len() >= MANY_FILES;
        let is_moving =
            |file: &u32| is_crowded || (!self.news.withdrawn.is_empty() && lost_tombstones.has_file(*file));
        let moving_tombstones = (0..sources.tombstones.files.len() as u32).filter(is_moving).collect();
        copy(&sources.tombstones, &moving_tombstones, lost_tombstones, tombstones)?;
        sources.log.scan(
            |file| new_rows.has_file(file) || new_tombstones.has_file(file),
            None,
            |new| {
                Ok((
                    shaped(&values.apply(&new)?, new.among(new_rows), &fields)?,
                    shaped(&new.records, new.among(new_tombstones), &fields)?,
                ))
            },
            |(new_rows, new_tombstones)| {
                rows.write(&new_rows).and_then(|()| tombstones.write(&new_tombstones))
            },
        )?;

        let described = par_map(rows.close()?, |file| {
            Ok::<_, Error>(Footer::read(&*store.open(file)?)?.describe(file, &schema, spec_id, Vec::new()))
        })?;
        described.into_iter().for_each(|file| change.add(file));
        if !self.is_rebuild {
            let (moved, staying): (Vec<_>, Vec<_>) =
                files.iter().zip(0..).partition(|(_, number)| moving.contains(number));
            change.remove(moved.into_iter().map(|(live, _)| live), files);
            let is_crowded =
                files.iter().flat_map(LiveFile::delete_files).collect::<HashSet<_>>().len() >= MANY_FILES;
            if is_crowded {
                change.remove_deletes(files);
            }
            let deletes = staying
                .into_iter()
                .map(|(live, number)| (live, positions(live, lost_rows.rows_in(number), is_crowded)));
            self.table
                .write_deletes(rows.next_name(), deletes.collect())?
                .into_iter()
                .for_each(|file| change.add(file));
        }
        let kept = sources
            .tombstones
            .files
            .iter()
            .zip(0..)
            .filter(|(_, number)| !moving_tombstones.contains(number));
        let written = tombstones.close()?.iter().map(|file| Ok(store.open(file)?.entry().clone()));
        kept.map(|(file, _)| Ok(file.clone())).chain(written).collect()
    }
}

/// A row has more columns here than it arrived with.
pub(crate) fn limits(owner: &UpsertTable) -> Limits {
    let limits = owner.cx.dataset.read.limits;
    Limits { columns: limits.columns.saturating_add(64), ..limits }
}

/// The files of which a third is deleted, and the small ones if there are many. One that outweighs the other small ones
/// stays, so that no row is written again at every turn.
fn to_rewrite(files: &[LiveFile], lost: &RowSet, spec_id: i32) -> BTreeSet<u32> {
    let numbered = || files.iter().zip(0..);
    let mut small: Vec<_> = numbered()
        .filter(|(live, _)| live.file.size < SMALL_BYTES)
        .map(|(live, number)| (live.file.size, number))
        .collect();
    small.sort_unstable();
    while small.last().is_some_and(|(largest, _)| largest * 2 > small.iter().map(|(size, _)| size).sum()) {
        small.pop();
    }
    let is_due = |(live, number): &(&LiveFile, u32)| {
        // Another engine may have partitioned the table, and a delete has to be in the partition of its row.
        (live.deleted.len() as u64 + lost.count_in(*number)) * 3 >= live.file.rows
            || live.file.spec_id != spec_id
    };
    let crowded = small.iter().filter(|_| small.len() >= MANY_FILES).map(|(_, number)| *number);
    numbered().filter(is_due).map(|(_, number)| number).chain(crowded).collect()
}

/// Where `rows` are in their file, which still has those that are deleted.
fn positions(live: &LiveFile, rows: impl Iterator<Item = u64>, with_deleted: bool) -> Vec<u64> {
    let mut passed = 0;
    let position = |row| {
        while live.deleted.get(passed).is_some_and(|deleted| *deleted <= row + passed as u64) {
            passed += 1;
        }
        row + passed as u64
    };
    let mut positions: Vec<_> =
        rows.map(position).chain(live.deleted.iter().copied().filter(|_| with_deleted)).collect();
    positions.sort_unstable();
    positions
}
