//! A dataset's table in Apache Iceberg. Its catalog decides what it holds, so other engines may maintain it.
//!
//! Each row has the id of its run, which survives whatever they do to the files.

mod compact;
mod contest;
mod erased;
pub(crate) mod files;
mod ownership;
mod publish;
mod queue;
mod rewrites;
mod snapshot;
mod sweep;

use lakegate_config::{Dataset, TableFormat};
use lakegate_context::{DatasetContext, Environment, Error, Result};
use lakegate_iceberg::{Catalog, Metadata, Table};
use lakegate_model::{Column, ColumnType, IcebergCatalog, Location};

pub(crate) use self::contest::Contest;
pub(crate) use self::erased::ErasedRows;
pub(crate) use self::queue::enqueue;
pub(crate) use self::rewrites::EPOCH;
pub use self::snapshot::{AsOf, IcebergSnapshot};
pub(crate) use self::sweep::list_files;
use crate::glue;
use crate::metadata::TableMetadata;

pub const RUN_COLUMN: &str = "lakegate_run";

/// The folders of data files. The second has those that were written while a table of plain Parquet was being read
/// from the same place, whose readers pass over it.
pub(crate) const DATA: [&str; 2] = ["data", "_data"];

#[derive(Clone)]
pub struct IcebergTable<'a> {
    pub(crate) cx: DatasetContext<'a>,
    pub(crate) catalog: Catalog<'a>,
    /// As it was when the table was opened.
    metadata: TableMetadata,
}

pub(crate) fn run_column() -> Column {
    Column::new(RUN_COLUMN, ColumnType::String)
}

/// Whether `file` lies where an Iceberg table in `folder` keeps its own.
pub(crate) fn is_table_file(folder: &Location, file: &Location) -> bool {
    DATA.into_iter().chain(["metadata"]).any(|name| folder.join(name).contains(file))
}

/// Where the config would have an Iceberg table.
pub(crate) fn configured_catalog(environment: &Environment, dataset: &Dataset) -> IcebergCatalog {
    match (&dataset.catalog, &dataset.table) {
        (Some(server), Some(name)) => IcebergCatalog::Rest(server.clone().into(), name.clone()),
        _ => glue::of(environment, dataset)
            .map_or(IcebergCatalog::Folder, |(_, name)| IcebergCatalog::Glue(name.clone())),
    }
}

/// The catalog that the config asks for, or None for plain Parquet. Where it is silent, `is_iceberg` decides.
pub(crate) fn wanted_catalog(cx: DatasetContext, is_iceberg: bool) -> Option<IcebergCatalog> {
    let implied = is_iceberg || cx.dataset.catalog.is_some();
    let is_iceberg = cx.dataset.table_format.map_or(implied, |format| format == TableFormat::Iceberg);
    is_iceberg.then(|| configured_catalog(cx.environment, cx.dataset))
}

impl<'a> IcebergTable<'a> {
    /// It is where `metadata` says, whatever the config does. None if that is a table of plain Parquet.
    pub(crate) fn of(cx: DatasetContext<'a>, metadata: &TableMetadata) -> Result<Option<Self>> {
        let Some((stored, folders)) = metadata.iceberg.clone().zip(metadata.folders.as_ref()) else {
            return Ok(None);
        };
        let kind = Some(configured_catalog(cx.environment, cx.dataset))
            .filter(|it| it.is_same(&stored))
            .unwrap_or(stored);
        let catalog = Catalog::new(cx.environment, kind, &folders.curated.resolve(&cx.config.lake)?);
        Ok(Some(Self { cx, catalog, metadata: metadata.clone() }))
    }

    /// None until its first commit.
    pub(crate) fn load(&self) -> Result<Option<Table<'a>>> {
        self.identified(self.catalog.load()?)
    }

    pub(crate) fn load_for_change(&self) -> Result<Option<Table<'a>>> {
        let Some(table) = self.identified(self.catalog.load_for_change()?)? else { return Ok(None) };
        self.check_owner(&table)?;
        self.remember(&table)?;
        Ok(Some(table))
    }

    /// The same for a table that is known to exist.
    fn reload(&self) -> Result<Table<'a>> {
        self.load_for_change()?.ok_or_else(|| self.catalog.missing())
    }

    fn identified(&self, table: Option<Table<'a>>) -> Result<Option<Table<'a>>> {
        match &self.metadata.table_uuid {
            Some(own) if table.as_ref().is_none_or(|it| it.metadata.table_uuid != *own) => {
                Err(self.catalog.missing())
            }
            _ => Ok(table),
        }
    }

    /// No work begins on a folder that was moved or copied. What had begun is finished there, since a migration waits
    /// for that.
    pub(crate) fn check_place(&self, table: &Table) -> Result<()> {
        let Some(original) = table.moved_from() else { return self.check_owner(table) };
        let (name, folder) = (&self.cx.dataset.name, &self.catalog.folder);
        Err(Error::Displaced(format!(
            "the Iceberg table of `{name}` lies in `{folder}`, but names its files in `{original}`; `lakegate migrate \
             {name}` makes it a table of its own"
        )))
    }

    /// A copy of a lake must not change the table of the original.
    pub(crate) fn check_owner(&self, table: &Table) -> Result<()> {
        match &self.catalog.kind {
            IcebergCatalog::Glue(name) if !self.owns_folder(table) => Err(Error::ForeignTable {
                table: name.clone().into(),
                difference: format!("lies in `{}`, but `curated` is `{}`", table.folder, self.catalog.folder),
            }),
            _ => self.check_sole_writer(table),
        }
    }

    /// False if a server has chosen another, which it then looks after.
    pub(crate) fn owns_folder(&self, table: &Table) -> bool {
        self.catalog.folder.key_of(&table.folder).is_some_and(|below| below.is_empty())
    }

    /// From then on it is an error if the table is missing, where otherwise it would begin again without its rows.
    fn remember(&self, table: &Table) -> Result<()> {
        if self.metadata.table_uuid.is_some() {
            return Ok(());
        }
        TableMetadata::document(self.cx).update(|stored| {
            let lacking =
                stored.filter(|it| it.table_uuid.is_none() && it.migrations == self.metadata.migrations);
            Ok((
                lacking.map(|it| TableMetadata { table_uuid: Some(table.metadata.table_uuid.clone()), ..it }),
                (),
            ))
        })
    }

    /// The metadata from which a load takes the ids of its columns.
    pub(crate) fn draft(&self) -> Result<Metadata> {
        let Some(table) = self.load()? else {
            return self.check_vacant().map(|()| Metadata::new(&self.catalog.folder));
        };
        self.check_place(&table)?;
        match table.metadata.obstacle() {
            Some(obstacle) => Err(Error::Displaced(format!(
                "the Iceberg table {} has {obstacle}, which lakegate cannot write; change that, or name another table",
                self.catalog
            ))),
            None => Ok(table.metadata),
        }
    }

    /// For work on `table` that ended in `error`: the table now, if another worker's change may be the cause.
    pub(crate) fn after_failure(&self, table: &Table, error: Error) -> Result<Table<'a>> {
        match self.load_for_change() {
            Ok(Some(now)) if !now.is_same_version(table) && !matches!(error, Error::Catalog(_)) => Ok(now),
            _ => Err(error),
        }
    }
}
