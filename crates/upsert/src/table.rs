use chrono::Utc;
use lakegate_config::{Upsert, UpsertTarget};
use lakegate_context::{DatasetContext, Error, Result};
use lakegate_iceberg::{Catalog, LiveFile, Metadata, Outcome, Table};
use lakegate_ledger::{Control, control};
use lakegate_model::{IcebergCatalog, Location};
use lakegate_reader::Records;
use lakegate_table::RowsByRun;

use crate::folders::remember;
use crate::merge::{Merge, limits, table_columns};
use crate::state::State;
use crate::write::PREFIX;

/// The property that names the dataset. A table without it is somebody else's.
const OWNER: &str = "lakegate.upsert-of";
/// A merge gives up after so many tries in which curated changed under it.
const MOST_TRIES: usize = 8;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Merged {
    pub rows: u64,
    /// Records of the dataset that were left out, because a part of their key is null.
    pub unkeyed: u64,
}

pub struct UpsertTable<'a> {
    pub(crate) cx: DatasetContext<'a>,
    pub(crate) upsert: &'a Upsert,
    pub(crate) catalog: Catalog<'a>,
}

impl<'a> UpsertTable<'a> {
    /// None unless the dataset has an upsert that lakegate keeps itself.
    pub fn of(cx: DatasetContext<'a>) -> Option<Self> {
        let upsert = cx.dataset.upsert.as_ref()?;
        let UpsertTarget::Local { table, location } = &upsert.target else { return None };
        let kind = match (table.clone(), &cx.dataset.catalog, location) {
            (Some(name), Some(server), _) => IcebergCatalog::Rest(server.clone().into(), name),
            (Some(name), None, Location::S3 { .. }) => IcebergCatalog::Glue(name),
            _ => IcebergCatalog::Folder,
        };
        Some(Self { cx, upsert, catalog: Catalog::new(cx.environment, kind, location) })
    }

    pub(crate) fn load(&self, for_change: bool) -> Result<Option<Table<'a>>> {
        let Some(table) = (if for_change { self.catalog.load_for_change() } else { self.catalog.load() })?
        else {
            return Ok(None);
        };
        // A copy of a lake must not write the original's table.
        let is_elsewhere = matches!(self.catalog.kind, IcebergCatalog::Glue(_))
            && self.catalog.folder.key_of(&table.folder).as_deref() != Some("");
        if is_elsewhere || table.metadata.properties.get(OWNER) != Some(&self.cx.dataset.name) {
            return Err(Error::Displaced(format!(
                "the Iceberg table {} is not the one that lakegate keeps for `{}` in `{}`; drop it, or give the upsert another \
                 `table` and `location`",
                self.catalog, self.cx.dataset.name, self.catalog.folder
            )));
        }
        Ok(Some(table))
    }

    pub fn exists(&self) -> Result<bool> {
        Ok(self.load(false)?.is_some())
    }

    /// The rows as of the last merge.
    pub fn records(&self) -> Result<Records> {
        let name = &self.cx.dataset.name;
        let table = self.load(false)?.ok_or_else(|| {
            Error::NotFound(format!(
                "`{name}` has not been merged yet; `lakegate merge {name}` does that, once a record is loaded"
            ))
        })?;
        let mut scan = table.scan(&table.metadata.schema(), &table.files(table.metadata.current(), None)?)?;
        // A query may name a column that has been null so far.
        let untyped = RowsByRun::untyped_columns(self.cx)?.into_iter();
        let untyped: Vec<_> =
            untyped.filter(|it| scan.schema.columns.iter().all(|own| own.name != it.name)).collect();
        scan.schema.columns.extend(untyped);
        scan.records(limits(self))
    }

    /// Takes in every run that is published. None if a migration has to end first.
    pub fn merge(&self) -> Result<Option<Merged>> {
        self.merge_after(|control| control.purges_done, false)
    }

    /// For the end of a purge: builds the table again, and leaves no earlier version of it. False if a migration has to
    /// end first.
    pub fn purge(&self, purges: u32) -> Result<bool> {
        Ok(self.merge_after(|control| control.purges_done.max(purges), true)?.is_some())
    }

    /// Why erased rows may live on in its earlier snapshots, if they may.
    pub fn keeps_history(&self) -> Result<Option<&'static str>> {
        Ok(self.load(false)?.and_then(|table| match table.metadata.other_refs().next() {
            Some(_) => Some("a tag or a branch keeps earlier snapshots; drop it, and erase again"),
            None => (!self.can_delete(&table)).then_some(
                "its catalog or its properties keep the files of earlier snapshots; have those deleted",
            ),
        }))
    }

    fn merge_after(&self, purges: impl Fn(&Control) -> u32, forgets: bool) -> Result<Option<Merged>> {
        let (mut failures, mut must_rebuild) = (0, false);
        loop {
            self.cx.environment.check_in_time(&self.catalog.folder)?;
            // The table comes first: what is read after it is no older than what it has.
            let (table, control) = (self.load(true)?, control(self.cx)?);
            if control.migration.is_some() {
                return Ok(None);
            }
            let initial = State::initial(self.cx.dataset, &control, purges(&control));
            match self.step(table.as_ref(), initial, must_rebuild, forgets) {
                Ok(Step::Done(merged)) => return Ok(Some(merged)),
                Ok(Step::Again) => {}
                Ok(Step::Rebuild) => must_rebuild = true,
                Err(error @ (Error::Catalog(_) | Error::Cancelled)) => return Err(error),
                Err(error) => {
                    let is_same = |now: &Table| table.as_ref().is_some_and(|then| now.is_same_version(then));
                    if self.load(true)?.is_some_and(|now| !is_same(&now))
                        || lakegate_ledger::control(self.cx)?.migrations != control.migrations
                    {
                        continue;
                    }
                    failures += 1;
                    if failures == MOST_TRIES || !RowsByRun::has_changed(&error) {
                        return Err(error);
                    }
                    // It may be a file of the table itself that is lost.
                    must_rebuild |= failures > MOST_TRIES / 2;
                }
            }
        }
    }

    fn step(
        &self,
        table: Option<&Table<'a>>,
        initial: State,
        must_rebuild: bool,
        forgets: bool,
    ) -> Result<Step> {
        let stored = table.map(|table| State::of(self.cx, &table.metadata)).transpose()?.flatten();
        let has_moved = table.is_some_and(|table| table.moved_from().is_some());
        // Erased rows and dropped columns must not live on in earlier snapshots.
        let forgets = forgets
            || has_moved
            || stored
                .as_ref()
                .is_none_or(|it| it.purges < initial.purges || it.migrations != initial.migrations);
        let is_rebuild =
            forgets || must_rebuild || stored.as_ref().is_some_and(|it| it.definition != initial.definition);
        let mut state = match stored.clone() {
            Some(stored) if !is_rebuild => stored,
            stored => State { purges: stored.map_or(0, |it| it.purges).max(initial.purges), ..initial },
        };
        let news = state.catch_up(self.cx)?;
        if let Some(table) =
            table.filter(|_| !is_rebuild && news.offered.is_empty() && news.withdrawn.is_empty())
        {
            return self.finish(table, &state).map(Step::Done);
        }
        let Some(log) = RowsByRun::take(self.cx, false)? else { return Ok(Step::Done(Merged::default())) };
        let table = match table {
            Some(table) => table.clone(),
            None => match self.begin(&log)? {
                // A server has made it, and others may have been quicker to use it.
                table if table.exists() => return Ok(Step::Again),
                table => table,
            },
        };
        // A merge that has written one of these began with this version or an earlier one, and so can no longer win.
        let (began, listed) = (Utc::now(), if forgets { self.list_files()? } else { Vec::new() });
        let Some(outcome) =
            Merge { owner: self, table: &table, log: &log, state, news, is_rebuild, forgets }.run()?
        else {
            return Ok(Step::Rebuild);
        };
        let Outcome::Won(now) = outcome else { return Ok(Step::Again) };
        if forgets {
            self.delete_unused(listed, began)?;
        }
        let Some(state) = State::of(self.cx, &now.metadata)? else { return Ok(Step::Again) };
        // No query reads these, and a merge that does has lost.
        let tombstones =
            stored.iter().flat_map(|stored| stored.tombstone_files(self.cx)).map(|file| file.location);
        let mut unused = tombstones
            .filter(|file| !state.tombstones.contains_key(&file.name()))
            .chain(State::location(self.cx, &table.metadata));
        unused.try_for_each(|file| self.cx.store().delete(&file))?;
        self.finish(&now, &state).map(Step::Done)
    }

    fn finish(&self, table: &Table, state: &State) -> Result<Merged> {
        let rows = table.files(table.metadata.current(), None)?.iter().map(LiveFile::rows).sum();
        Ok(Merged { rows, unkeyed: state.unkeyed() })
    }

    fn begin(&self, log: &RowsByRun) -> Result<Table<'a>> {
        let is_foreign = |file: &Location| {
            // A first merge may have crashed before its catalog took it.
            self.catalog.folder.contains(file)
                && !file.name().starts_with(PREFIX)
                && !file.name().starts_with("00000-")
        };
        if let Some(file) = self.list_files()?.iter().map(|file| &file.location).find(|file| is_foreign(file))
        {
            return Err(Error::Displaced(format!(
                "the upsert table of `{}` cannot begin in `{}`, which has `{file}`; empty that folder, or set another `location`",
                self.cx.dataset.name, self.catalog.folder
            )));
        }
        remember(self.cx, &self.catalog.folder)?;
        let mut metadata = Metadata::new(&self.catalog.folder);
        metadata.properties.insert(OWNER.to_owned(), self.cx.dataset.name.clone());
        metadata.grow(&table_columns(log))?;
        metadata.spec_for(&[])?;
        self.catalog.begin(metadata)
    }
}

enum Step {
    Done(Merged),
    Again,
    Rebuild,
}
