//! Merging and reading the upsert table.

use arrow::util::display::array_value_to_string;
use lakegate_context::{DatasetContext, Error, Result};
use lakegate_upsert::{Merged, UpsertTable};

pub(crate) fn merge(cx: DatasetContext) -> Result<Merged> {
    lakegate_ingest::merge(cx, &UpsertTable::of(cx).unwrap())
}

/// Each row as of the last merge, as its `columns` with commas between them, in order.
pub(crate) fn latest(cx: DatasetContext, columns: &str) -> Result<Vec<String>> {
    let (table, mut rows) = (UpsertTable::of(cx).unwrap(), Vec::new());
    if table.exists()? {
        table.records()?.scan(Ok::<_, Error>, |batch| {
            let value =
                |name, row| array_value_to_string(batch.records.column_by_name(name).unwrap(), row).unwrap();
            let row = |row| Vec::from_iter(columns.split(',').map(|name| value(name, row))).join(",");
            rows.extend((0..batch.records.num_rows()).map(row));
            Ok(())
        })?;
    }
    rows.sort();
    Ok(rows)
}

pub(crate) fn merged(cx: DatasetContext, columns: &str) -> Result<Vec<String>> {
    merge(cx).and_then(|_| latest(cx, columns))
}
