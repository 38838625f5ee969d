use lakegate_context::{DatasetContext, Error, Result};
use lakegate_iceberg::{Catalog, Table};
use lakegate_model::{Conversion, Migration};
use lakegate_store::par_map;

use crate::iceberg::IcebergTable;
use crate::metadata::TableMetadata;

/// Clears away the Iceberg table that a conversion has left, and notes the one that a migration has made.
pub(crate) fn retire(cx: DatasetContext, number: u32, migration: &Migration) -> Result<()> {
    let Some(after) = TableMetadata::document(cx).get()?.filter(|it| it.migrations == number) else {
        return Ok(());
    };
    let new = IcebergTable::of(cx, &after)?;
    let Some((from, Conversion { from_folder, id, .. })) =
        migration.conversion.as_ref().and_then(|it| Some((it.from.clone()?, it)))
    else {
        return new.iter().try_for_each(|new| new.load_for_change().map(drop));
    };
    let old =
        Catalog::new(cx.environment, from, &cx.config.lake.resolve(from_folder).map_err(Error::Corrupt)?);
    let (mut files, left) = (crate::iceberg::list_files(cx, &old.folder)?, old.load().ok().flatten());
    // Until the migration has ended, nobody writes to the new table, so all that it does not need is the old one's.
    if lakegate_ledger::control(cx)?.migration.as_ref() != Some(migration)
        || after.conversion.as_ref() != Some(id)
    {
        return Ok(());
    }
    let table = new.map(|new| new.load_for_change()).transpose()?.flatten();
    let needed = table.as_ref().map(Table::reachable).transpose()?.unwrap_or_default();
    files.retain(|file| !needed.contains(&file.location));
    if left
        .is_some_and(|left| table.is_none_or(|table| table.metadata.table_uuid != left.metadata.table_uuid))
    {
        old.drop_table()?;
    }
    let (metadata, data): (Vec<_>, Vec<_>) =
        files.iter().partition(|file| file.location.parent().name() == "metadata");
    for files in [data, metadata] {
        par_map(&files, |file| cx.store().delete_and_prune(&file.location, &old.folder))?;
    }
    Ok(())
}
