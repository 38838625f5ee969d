//! Beginning an epoch, and building its index from the table.

use std::collections::HashMap;

use arrow::array::AsArray;
use lakegate_context::{DatasetContext, Error, Result};
use lakegate_ledger::{KeyEpoch, Ledger, change_control, control};
use lakegate_model::stored::Versioned;
use lakegate_model::{Location, Schema};
use lakegate_reader::arrow_schema;
use lakegate_rules::keys::{Counter, KEYS_IN_MEMORY, Key};
use lakegate_store::{Store, par_map};
use lakegate_table::RowsByRun;

use crate::definition::Definitions;
use crate::hash::{KeyReader, key_of};
use crate::head::Head;
use crate::segment::{Load, SegmentWriter};

/// A build gives up after so many tries in which the table's files changed under it.
const MOST_TRIES: usize = 4;

/// Gives the index up for one with the keys that the config has now, unless the epoch is no longer `current`.
pub fn begin_epoch(cx: DatasetContext, current: Option<u32>) -> Result<()> {
    let definitions = Definitions::of(cx.dataset);
    let epoch = change_control(cx, |control| {
        if current.is_none_or(|current| current == control.keys.number) {
            control.keys = KeyEpoch { number: control.keys.number + 1, definition: definitions.id(control) };
        }
        control.keys.number
    })?;
    delete_epochs_before(cx, epoch)
}

pub(crate) fn delete_epochs_before(cx: DatasetContext, epoch: u32) -> Result<()> {
    let mut folders = cx.store().folders_in(&cx.paths().keys())?.into_iter();
    folders.try_for_each(|folder| match folder.name().parse::<u32>() {
        Ok(number) if number < epoch => Ok(cx.store().delete_all(&folder)?),
        _ => Ok(()),
    })
}

/// Builds the index of `epoch`, unless another worker does. Every commit of an earlier epoch must be published or void.
pub fn build(cx: DatasetContext, epoch: u32) -> Result<()> {
    let (folder, document) = (Head::folder(cx, epoch), Head::document(cx, epoch));
    let mut tries = 0;
    while control(cx)?.keys.number == epoch && document.get()?.is_none() {
        tries += 1;
        let head = match from_table(cx, cx.store(), &folder, false) {
            Err(error) if tries < MOST_TRIES && RowsByRun::has_changed(&error) => continue,
            head => head?,
        };
        if !document.swap(&head, None)? && document.get()?.is_some_and(|winner| winner.seed != head.seed) {
            head.segments.iter().try_for_each(|segment| cx.store().delete(&folder.join(&segment.name)))?;
        }
    }
    Ok(())
}

/// Writes the table's keys as one segment.
pub(crate) fn from_table(
    cx: DatasetContext,
    store: &dyn Store,
    folder: &Location,
    only_reads: bool,
) -> Result<Head> {
    let mut head =
        Head { version: Head::VERSION, seed: fastrand::u64(..1 << 53), claims: 0, segments: Vec::new() };
    let Some(table) = RowsByRun::take(cx, only_reads)? else { return Ok(head) };
    let (mut loads, numbers) = loads(cx)?;
    let (definitions, schema) =
        (Definitions::of(cx.dataset), arrow_schema(&Schema { columns: table.columns.clone() }));
    let run_column = table.columns.len() - 1;
    // A table that lacks the columns has no such keys.
    let bind = |definition| KeyReader::bind(definition, schema.fields(), head.seed, cx.now()).ok();
    let readers: Vec<_> = definitions.all.iter().filter_map(bind).collect();
    let needed: Vec<_> = readers.iter().flat_map(KeyReader::columns).chain([run_column]).collect();

    let (mut entries, mut counts) = (Counter::new(KEYS_IN_MEMORY), vec![0; loads.len()]);
    table.read(&table.files(None))?.needing_only(&needed).scan(
        |batch| {
            let mut found = Vec::new();
            for reader in &readers {
                let runs = batch.records.column(run_column).as_string::<i32>();
                // The run of a row may have been retracted since the table was listed.
                let rows = reader.read(&batch.records)?.into_iter().zip(runs);
                let rows = rows.filter_map(|(key, run)| Some((key?, *numbers.get(run.unwrap_or_default())?)));
                found.extend(rows.map(|(key, load)| (key | Key::from(load), 1)));
            }
            Ok::<_, Error>(found)
        },
        |found| {
            found.iter().for_each(|(entry, _)| counts[*entry as u32 as usize] += 1);
            Ok(entries.add(&found)?)
        },
    )?;
    loads.iter_mut().zip(&counts).for_each(|(load, count)| load.keys = *count);
    let mut writer = SegmentWriter::new(store, folder, counts.iter().sum())?;
    entries.drain(|entry, _| writer.push(key_of(entry), entry as u32))?;
    head.segments.push(writer.finish(&loads)?);
    Ok(head)
}

/// The loads whose records are in the lake, and their numbers by run id. The first stands for rows without a run.
fn loads(cx: DatasetContext) -> Result<(Vec<Load>, HashMap<String, u32>)> {
    let (ledger, mut slots) = (Ledger::of(cx), Vec::new());
    for (key_id, state) in ledger.all()? {
        slots.extend(state.loads().map(|(first, _)| (key_id.clone(), first)));
    }
    let own = par_map(&slots, |(key_id, sequence)| {
        let commit = ledger.read(key_id, *sequence)?;
        let (slot, attempt) = (Ledger::slot(key_id, *sequence), commit.attempt.as_str().to_owned());
        let at = commit.first_loaded_at().unwrap_or(commit.result.started_at);
        Ok::<_, Error>((Load { slot, attempt, at, keys: 0 }, commit.result.run_id))
    })?;
    let foreign =
        (Load { slot: String::new(), attempt: String::new(), at: cx.now(), keys: 0 }, String::new());
    Ok([foreign]
        .into_iter()
        .chain(own)
        .zip(0..)
        .map(|((load, run_id), number)| (load, (run_id, number)))
        .unzip())
}
