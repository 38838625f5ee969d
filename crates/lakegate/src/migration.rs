use lakegate_config::{Dataset, OnWiderValue};
use lakegate_model::text::counted;
use lakegate_upsert::UpsertTable;

use crate::operations::Record;
use crate::{Change, Error, Lake, MigrateOptions, Migrated, Result, RunOutcome, RunSummary, Sink, backlog};

pub(crate) fn migrate(
    lake: &Lake,
    dataset: &Dataset,
    options: MigrateOptions,
    reason: Option<&str>,
    on_migrated: Sink<Migrated>,
    on_result: Sink<RunOutcome>,
) -> Result<RunSummary> {
    let change = Change { reason: reason.map(str::to_owned), dry_run: options.dry_run };
    let command = if options.is_from_landing { "migrate --from-landing" } else { "migrate" };
    let record = Record::begin(lake, &change, command, Some(dataset), None)?;
    let migrated = match lakegate_maintenance::migrate(lake.cx(dataset), options).map_err(Error::from) {
        // Its message may quote a value.
        Err(refusal @ Error::InvalidRequest(_)) => {
            return record.end((), "refused".to_owned()).and(Err(refusal));
        }
        migrated => migrated?,
    };
    on_migrated(&migrated)?;
    let files = migrated.files_rewritten;
    // Until the table has changed, no object can be tried against it.
    if options.dry_run
        && (Migrated { files_rewritten: 0, bytes_rewritten: 0, ..migrated }) != Migrated::default()
    {
        return Ok(RunSummary::default());
    }
    let widening =
        Dataset { on_wider_value: OnWiderValue::Widen, max_widening_bytes: u64::MAX, ..dataset.clone() };
    let summary = backlog::release(lake, &widening, options.dry_run, on_result)?;
    if let Some(table) = UpsertTable::of(lake.cx(dataset)).filter(|_| !options.dry_run)
        && table.exists()?
    {
        lakegate_ingest::merge(lake.cx(dataset), &table)?;
    }
    record.end((), format!("rewrote {}; {summary}", counted(files, "file")))?;
    Ok(summary)
}
