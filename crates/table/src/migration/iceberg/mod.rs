//! Migrations of an Iceberg table, and from one format to the other.
//!
//! The new table is built first, in one snapshot that says which migration it is. Then an entry of the log makes it
//! the dataset's, and last the old one is cleared away. Anyone can take each step, any number of times.

mod build;
mod retire;
mod to_plain;

use lakegate_context::{DatasetContext, Error, Result};
use lakegate_iceberg::{Operation, Table};
use lakegate_model::services::TableName;
use lakegate_model::{IcebergCatalog, Migration};

use self::build::Builder;
pub(super) use self::retire::retire;
use self::to_plain::to_plain;
use crate::iceberg::{Contest, IcebergTable};
use crate::metadata::TableMetadata;
use crate::migration::rewrite::Reshaper;
use crate::migration::source::{as_stored, source_of};
use crate::rewrite::apply::finish_rewrite;
use crate::rewrite::log::Position;
use crate::rewrite::transaction::Transaction;
use crate::snapshot::Snapshot;

/// The last migration that the table has taken, and the last that it must never take.
pub(super) const TAKEN: &str = "lakegate.migration";
const GIVEN_UP: &str = "lakegate.migration-given-up";

fn name_of(number: u32, migration: &Migration) -> String {
    migration.conversion.as_ref().map_or_else(|| number.to_string(), |conversion| conversion.id.clone())
}

/// Whether `table` has taken the migration. None if that is still open.
fn has_taken(table: &Table, number: u32, migration: &Migration) -> Option<bool> {
    let says = |key: &str| table.metadata.properties.get(key) == Some(&name_of(number, migration));
    (says(TAKEN) || says(GIVEN_UP)).then(|| says(TAKEN))
}

/// To be asked after a table is loaded: it names its last migration only, and a later one may have followed.
fn has_ended(cx: DatasetContext, number: u32) -> Result<bool> {
    Ok(TableMetadata::document(cx).get()?.is_none_or(|metadata| metadata.migrations >= number))
}

/// The table that a migration leads to. None for plain Parquet.
fn target_of<'a>(
    cx: DatasetContext<'a>,
    before: &TableMetadata,
    migration: &Migration,
) -> Result<Option<IcebergTable<'a>>> {
    let mut after = before.clone();
    after.migrate(migration);
    let is_own =
        |name: &TableName| before.iceberg.is_none() && before.catalogued_as == Some(name.to_string());
    let replaces_parquet = matches!(&after.iceberg, Some(IcebergCatalog::Glue(name)) if is_own(name));
    Ok(IcebergTable::of(cx, &after)?.map(|mut target| {
        target.catalog.replaces_parquet = replaces_parquet;
        target
    }))
}

pub(super) fn rewrite(cx: DatasetContext, number: u32, migration: &Migration, dry_run: bool) -> Result<()> {
    let mut contest = Contest::of_rewrite(cx);
    loop {
        let dataset = as_stored(cx, migration)?;
        let old = DatasetContext { dataset: &dataset, ..cx };
        if !dry_run {
            finish_rewrite(old)?;
        }
        let base = Position::of(cx)?.finished;
        let Some(before) = TableMetadata::document(cx).get()?.filter(|it| it.migrations < number) else {
            break;
        };
        let target = target_of(cx, &before, migration)?;
        let step = || {
            let source = source_of(old, &before, migration)?;
            let mut transaction = Transaction::begin(cx, base, dry_run);
            let reshaper = Reshaper::new(cx, &before, migration, transaction.staging().clone());
            let is_taken = match (&target, &source) {
                (Some(target), _) => {
                    Builder { target, source: &source, reshaper: &reshaper, number }.build(dry_run)?
                }
                (None, Snapshot::Iceberg(source)) => {
                    to_plain(source, &reshaper, &mut transaction).map(|()| Some(true))?
                }
                (None, Snapshot::Plain(_)) => Some(false),
            };
            let Some(is_taken) = is_taken else { return Ok(false) };
            if let (Snapshot::Plain(listing), true) = (&source, is_taken) {
                listing.curated().for_each(|(file, _)| transaction.delete(file));
            }
            transaction.migrate(number, if is_taken { migration.clone() } else { Migration::default() });
            Ok(dry_run || transaction.commit_whole()?)
        };
        let version = || Ok::<_, Error>((Position::of(cx)?, source_of(old, &before, migration)?.versions()));
        let began_with = version().ok();
        match step() {
            Ok(true) => break,
            Ok(false) => contest.lose()?,
            // Another worker has changed files that it was reading.
            Err(_) if version().ok() != began_with || Position::of(cx)?.latest > base => {}
            Err(error) => return Err(error),
        }
    }
    if dry_run { Ok(()) } else { finish_rewrite(cx) }
}

/// Keeps the table from taking a migration. False if it has.
pub(super) fn fence(
    cx: DatasetContext,
    before: &TableMetadata,
    number: u32,
    migration: &Migration,
) -> Result<bool> {
    let Some(target) = target_of(cx, before, migration)? else { return Ok(true) };
    loop {
        let Some(table) = target.catalog.load_for_change()? else { return Ok(true) };
        if has_ended(cx, number)? {
            return Ok(false);
        }
        if let Some(is_taken) = has_taken(&table, number, migration) {
            return Ok(!is_taken);
        }
        if before.table_uuid.as_ref().is_some_and(|own| *own != table.metadata.table_uuid)
            || before.iceberg.is_none()
        {
            return Ok(true);
        }
        let mut change = target.change(&table, Operation::Replace);
        change.metadata.properties.insert(GIVEN_UP.to_owned(), name_of(number, migration));
        change.commit(&target.catalog)?;
    }
}
