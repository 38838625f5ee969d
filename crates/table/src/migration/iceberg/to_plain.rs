//! From Iceberg back to plain Parquet.

use std::collections::HashMap;

use lakegate_context::{Error, Result};
use lakegate_ledger::{KeyId, Ledger};
use lakegate_model::Column;
use lakegate_store::{Entry, par_map};

use crate::files::{DataFile, RowRange};
use crate::iceberg::IcebergSnapshot;
use crate::migration::rewrite::Reshaper;
use crate::rewrite::transaction::Transaction;

/// Has `transaction` bring every row as plain Parquet, whose files the log knows by their runs.
pub(super) fn to_plain(
    source: &IcebergSnapshot,
    reshaper: &Reshaper,
    transaction: &mut Transaction,
) -> Result<()> {
    let (cx, Some(table)) =
        (reshaper.cx, source.table.as_ref().filter(|_| !reshaper.migration.is_from_landing))
    else {
        return Ok(());
    };
    if let Some(Column { name, .. }) = source.foreign_columns().first() {
        return Err(Error::Invalid(format!(
            "nothing was changed, since another engine has added the column `{name}`, whose values would be lost; drop it there"
        )));
    }
    let (ledger, mut loads) = (Ledger::of(cx), Vec::<(KeyId, _)>::new());
    for (key_id, state) in ledger.all()? {
        let loaded = state.latest_markers().filter(|marker| marker.disposition.has_loaded());
        loads.extend(loaded.filter_map(|it| Some((key_id.clone(), state.deciding(&it.content)?.sequence))));
    }
    let results =
        par_map(&loads, |(key_id, sequence)| ledger.read(key_id, *sequence).map(|commit| commit.result))?;
    let origins: HashMap<_, _> =
        results.into_iter().map(|it| (it.run_id, (it.generation, it.source))).collect();

    for (number, live) in source.files().enumerate() {
        let segment = |(run_id, rows): (String, std::ops::Range<u64>)| {
            let (generation, source) = origins.get(&run_id).cloned().unwrap_or_default();
            RowRange { run_id, generation, source, rows: rows.end - rows.start, hash: None }
        };
        let content = DataFile {
            hash: String::new(),
            segments: source.owner.runs_in(table, live)?.into_iter().map(segment).collect(),
        };
        let file: [Entry; 1] = [live.entry()];
        let merges = source
            .read(&reshaper.retyped, &file, &[])
            .and_then(|it| reshaper.repartition(&it, &content, number, None));
        transaction.add(merges.map_err(|error| reshaper.merger.explained(error))?);
    }
    Ok(())
}
