use lakegate_context::{DatasetContext, Error, Result};
use lakegate_ledger::control;
use lakegate_table::{Compacted, Compaction, Table, check_layout};
use lakegate_upsert::UpsertTable;

use crate::migrate::{MigrateOptions, migrate_where};

/// Compacts the files of the runs that are complete. If a declared type differs from the stored one, every file
/// is rewritten, unless some value does not fit the new type.
pub fn compact(cx: DatasetContext, compaction: Compaction) -> Result<Compacted> {
    let Compaction { has_no_readers, dry_run, .. } = compaction;
    check_layout(cx)?;
    let migrated =
        migrate_where(cx, MigrateOptions { is_from_landing: false, has_no_readers, dry_run }, true)?;
    let compacted = match Table::of(cx).compact(compaction) {
        Err(Error::Invalid(_)) if !migrated.retyped.is_empty() => Compacted::default(),
        compacted => compacted?,
    };
    if !dry_run {
        optimize_derived(cx)?;
    }
    Ok(Compacted { retyped: migrated.retyped, ..compacted })
}

/// Looks after what is derived from the table: the index of its keys, and its upsert table.
fn optimize_derived(cx: DatasetContext) -> Result<()> {
    lakegate_keys::optimize(cx)?;
    UpsertTable::of(cx).map_or(Ok(()), |table| table.optimize())
}

/// The hourly care of an Iceberg table, and of what is derived from any table. Counts the files that were merged.
pub(crate) fn optimize(cx: DatasetContext) -> Result<u64> {
    // A config that does not fit the table is for the commands on that dataset to complain of.
    let optimized = match Table::of(cx).iceberg() {
        Ok(Some(table)) if control(cx)?.migration.is_none() => table.optimize(),
        other => other.map(|_| Compacted::default()),
    };
    optimized
        .and_then(|it| optimize_derived(cx).map(|()| it.files_before))
        .or_else(|error| if error.is_about_dataset() { Ok(0) } else { Err(error) })
}
