//! Making the stored table match the config.

use std::collections::BTreeMap;

use lakegate_context::{DatasetContext, Error, Result};
use lakegate_ingest::{finish_migration, is_in_landing};
use lakegate_ledger::{KeyId, Ledger, control};
use lakegate_model::text::{counted, listed};
use lakegate_model::{Location, Schema, find_column};
use lakegate_pipeline::open_records;
use lakegate_privacy::{Mask, current_suppressions};
use lakegate_store::{Entry, par_map};
use lakegate_table::{MigrationPlan, TableMetadata, can_swap, plan_migration, rewrite_table};
use serde::Serialize;

#[derive(Debug, Clone, Copy, Default)]
pub struct MigrateOptions {
    /// Empty the table, and hold its objects until they have been gated again.
    pub is_from_landing: bool,
    /// The user says that nobody is reading the table, so rows may change partitions where that takes several steps.
    pub has_no_readers: bool,
    pub dry_run: bool,
}

#[derive(Debug, Default, PartialEq, Eq, Serialize)]
pub struct Migrated {
    /// The columns that get another type, with that type.
    pub retyped: BTreeMap<String, String>,
    /// The columns that go into another or get another name, with that name.
    pub renamed: BTreeMap<String, String>,
    pub dropped: Vec<String>,
    pub partition_by: Option<Vec<String>>,
    /// `iceberg` or `parquet`, if the rows go to a new table.
    pub table_format: Option<&'static str>,
    pub files_rewritten: u64,
    pub bytes_rewritten: u64,
    /// To another folder.
    pub files_moved: u64,
    /// Under `is_from_landing`, the objects that are gated again.
    pub objects: u64,
}

/// Rewrites the table, in one step that anyone can finish if it is interrupted. Nothing is loaded meanwhile.
pub fn migrate(cx: DatasetContext, options: MigrateOptions) -> Result<Migrated> {
    migrate_where(cx, options, false)
}

pub(crate) fn migrate_where(
    cx: DatasetContext,
    options: MigrateOptions,
    only_types: bool,
) -> Result<Migrated> {
    loop {
        let control = if options.dry_run { control(cx) } else { finish_migration(cx) }?;
        let plan = plan_migration(cx, options.is_from_landing, only_types)?;
        let objects = if plan.migration.is_from_landing { check_landing(cx)? } else { 0 };
        let rows_move = plan.migration.partition_by.is_some() && !options.is_from_landing && plan.is_plain;
        if rows_move && !options.has_no_readers && !can_move_rows(cx) {
            return Err(Error::Invalid(format!(
                "the rows in `{}` cannot change partitions in one step, so a query beside the migration would see \
                 some twice; add `--no-readers` at a time when nobody reads the table",
                cx.dataset.curated
            )));
        }
        if options.dry_run && !plan.is_empty() {
            rewrite_table(cx, control.migrations + 1, &plan.migration, true)?;
        }
        if options.dry_run
            || plan.is_empty()
            || lakegate_ingest::migrate(cx, control.migrations, &plan.migration)?
        {
            return Ok(described(plan, objects));
        }
    }
}

/// A folder that is yet to be made lies on the disk of some folder above it.
fn can_move_rows(cx: DatasetContext) -> bool {
    can_swap(cx) || matches!(&cx.dataset.curated, Location::Local(folder) if !folder.exists())
}

/// Counts the loaded objects. It fails if one is no longer in landing as it was loaded.
fn check_landing(cx: DatasetContext) -> Result<u64> {
    let summaries = Ledger::of(cx).summaries()?;
    let loads = summaries.values().flat_map(|summary| {
        summary
            .state
            .latest_markers()
            .filter(|it| it.disposition.has_loaded())
            .map(move |marker| (summary, marker))
    });
    let loads = Vec::from_iter(loads);
    let missing = par_map(&loads, |(summary, marker)| {
        let is_there = is_in_landing(cx, &summary.key, &summary.state, marker)?;
        Ok::<_, Error>((!is_there).then_some(&summary.key))
    })?;
    let missing: Vec<_> = missing.into_iter().flatten().collect();
    if missing.is_empty() {
        if let Some((summary, marker)) = loads.first() {
            let commit = Ledger::of(cx).read(&KeyId::of(&summary.key), marker.sequence)?;
            check_erasures(
                cx,
                commit.parts().iter().max_by_key(|part| part.size).map_or(&commit.key, |part| &part.key),
            )?;
        }
        return Ok(loads.len() as u64);
    }
    Err(Error::Invalid(format!(
        "nothing was changed, since landing lacks {} of the table, such as {}; restore or retract each, or migrate \
         without `--from-landing`",
        counted(missing.len() as u64, "object"),
        listed(missing.iter().take(3))
    )))
}

/// Erased records are known by the values of some columns, so today's config must still read those.
fn check_erasures(cx: DatasetContext, key: &str) -> Result<()> {
    let Some(erased) = current_suppressions(cx)? else { return Ok(()) };
    let records = open_records(cx.environment, &cx.dataset.source.join(key), cx.dataset, None)?;
    let stored = TableMetadata::document(cx).require()?.columns;
    let is_among = |schema: &Schema, path: &str| {
        let spellings = cx.dataset.aliases.spellings(path);
        let tops = spellings.iter().map(|path| path.split('.').next().unwrap_or(path));
        schema.columns.iter().any(|column| find_column(tops.clone(), &column.name).is_some())
    };
    // A column that came with a later object is in doubt only if all are read differently.
    let reads_alike = stored.columns.iter().any(|column| is_among(records.schema(), &column.name));
    let is_ignored = |path: &str| {
        cx.dataset.ignore_columns.iter().any(|it| Mask::naming(std::slice::from_ref(it)).hides(path))
    };
    let is_lost = |path: &String| is_ignored(path) || !(reads_alike || is_among(records.schema(), path));
    match erased.columns().into_iter().find(is_lost) {
        Some(column) => Err(Error::Invalid(format!(
            "nothing was changed, since records were erased by `{column}`, and would come back if that is not read; \
             take it out of `ignore_columns`, or give its new name under `aliases`"
        ))),
        None => Ok(()),
    }
}

fn described(MigrationPlan { migration, rewritten, moved, .. }: MigrationPlan, objects: u64) -> Migrated {
    Migrated {
        retyped: migration
            .retyped
            .iter()
            .map(|change| (change.path.join("."), change.kind().to_string()))
            .collect(),
        renamed: migration.merged.into_iter().collect(),
        dropped: migration.dropped.iter().map(|path| path.join(".")).collect(),
        partition_by: migration.partition_by,
        table_format: migration.conversion.map(|it| if it.to.is_some() { "iceberg" } else { "parquet" }),
        files_rewritten: rewritten.len() as u64,
        bytes_rewritten: rewritten.iter().map(|Entry { size, .. }| size).sum(),
        files_moved: moved.len() as u64,
        objects,
    }
}
