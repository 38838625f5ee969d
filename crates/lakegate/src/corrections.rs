use lakegate_config::Dataset;
use lakegate_context::{DatasetContext, Error as LakeError};
use lakegate_ledger::Ledger;
use lakegate_model::text::{counted, listed};
use lakegate_model::{Closed, RunResult};

use crate::error::reject;
use crate::operations::Record;
use crate::{Change, Changed, Error, Lake, Result, RunOutcome};

pub(crate) fn close(
    lake: &Lake,
    dataset: &Dataset,
    run: &str,
    change: &Change,
    command: &str,
    close: fn(DatasetContext, &str, bool) -> Result<RunOutcome, LakeError>,
) -> Result<Changed<RunResult>> {
    // A mistyped id is no operation, and should not go on record as an unfinished one.
    let run_id = lakegate_ledger::find_run(lake.cx(dataset), run)?.result.run_id;
    let record = Record::begin(lake, change, command, Some(dataset), Some(&run_id))?;
    let RunOutcome { mut result, is_new, .. } = match close(lake.cx(dataset), &run_id, change.dry_run) {
        Err(
            rejection @ (LakeError::Invalid(_)
            | LakeError::NotFound(_)
            | LakeError::Corrupt(_)
            | LakeError::Conflict(_)),
        ) => {
            record.end((), format!("refused: {rejection}"))?;
            return Err(rejection.into());
        }
        outcome => outcome?,
    };
    let closed = if result.closed == Some(Closed::Dismissed) { "dismissed" } else { "retracted" };
    let tense = match (is_new, change.dry_run) {
        (false, _) => "had been",
        (true, true) => "would be",
        (true, false) => "is",
    };
    let mut summary = format!("run {} {tense} {closed}", result.run_id);
    if let Some(withdrawn) = &result.withdrawn {
        let curated = counted(withdrawn.curated, "record");
        summary += &format!(", with {curated} in curated and {} in quarantine", withdrawn.quarantined);
    }
    lake.mask(dataset, &mut result);
    record.end(result, summary)
}

/// The id of the run that `name` stands for. That is a prefix of an id already, or else the path, the key or the
/// file name of an object. Of several contents under one key, those count that `is_meant`.
pub(crate) fn run_named(
    lake: &Lake,
    dataset: &Dataset,
    name: &str,
    is_meant: fn(&RunResult) -> bool,
) -> Result<String> {
    let ledger = Ledger::of(lake.cx(dataset));
    let in_source = lake.options.locate(name).ok().and_then(|object| dataset.source.key_of(&object));
    let mut runs = Vec::new();
    for key in in_source.as_deref().into_iter().chain([name]) {
        if let Some(delivery) = dataset.delivery.as_ref().filter(|_| runs.is_empty()) {
            // The folder of a delivery stands for its marker.
            let in_folder = format!("{}/{}", key.trim_end_matches('/'), delivery.marker);
            let marker = if dataset.is_marker(key) { key } else { in_folder.trim_start_matches('/') };
            runs = ledger.runs_of(delivery.ledger_key(marker))?;
            runs.retain(|commit| commit.landing_key() == marker);
        }
        if runs.is_empty() {
            runs = ledger.runs_of(key)?;
        }
    }
    if runs.is_empty() && name.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return Ok(name.to_owned());
    }
    if runs.is_empty() {
        let ending = format!("/{name}");
        for summary in ledger.summaries()?.values().filter(|summary| summary.key.ends_with(&ending)) {
            runs.extend(ledger.runs_of(&summary.key)?);
        }
    }
    let meant: Vec<_> = runs.iter().filter(|commit| is_meant(&commit.result)).collect();
    match (&meant[..], runs.last()) {
        (&[only], _) | ([], Some(only)) => Ok(only.result.run_id.clone()),
        ([], None) => Err(Error::NotFound(format!("`{}` has gated no object `{name}`", dataset.name))),
        (several, _) => {
            let runs = several
                .iter()
                .map(|commit| format!("{} ({})", &commit.result.run_id[..12], commit.landing_key()));
            reject!("`{name}` may mean each of {}; name one with `--run`", listed(runs))
        }
    }
}
