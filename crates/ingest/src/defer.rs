//! Holding an object that could not be read, where trying again as things are would not help.
//!
//! Such a hold is a result like any other, so its owner hears of it. But it settles nothing: with more
//! time, a restored object or a fixed config, the next delivery or `run` gates the object.

use std::io::ErrorKind;

use chrono::Utc;
use lakegate_config::Dataset;
use lakegate_context::{DatasetContext, Error, Result, run_id};
use lakegate_ledger::{
    Action, AttemptId, Commit, ContentHash, DeliveredParts, Disposition, Etag, KeyId, Ledger, Step, control,
};
use lakegate_model::{Hold, HoldCause, Location, Rows};
use lakegate_pipeline::{Evaluation, RunInfo, RunOutcome};
use lakegate_store::Error::{Archived, OutOfTime};

use crate::delivery::Folder;
use crate::discover::{accepted_key, open_landed};
use crate::input::ledger_key;
use crate::publish::publisher;
use crate::run::RunOptions;

/// Holds the object at `location` because its run ended in `error`. An error that a retry may cure is given back.
pub fn defer(
    cx: DatasetContext,
    location: &Location,
    options: RunOptions,
    error: Error,
) -> Result<RunOutcome> {
    let Some(hold) = hold_for(&error, cx.dataset, location) else { return Err(error) };
    let (key, named) = (ledger_key(cx, location)?, accepted_key(cx.dataset, location)?);
    let folder =
        cx.dataset.delivery.as_ref().map(|delivery| Folder::around(cx, delivery, &named)).transpose()?;
    let entry = match folder.as_ref().map_or_else(
        || Ok(open_landed(cx, location, options.version_id)?.entry().clone()),
        |it| Ok(it.entry()),
    ) {
        Err(Error::Store(Archived(entry))) => *entry,
        entry => entry?,
    };
    let etag = Etag::of(&entry);
    let delivery = folder.map(|it| DeliveredParts {
        seal: it.seal(),
        sealed_at: it.marker.modified,
        marker: it.key,
        parts: Vec::new(),
    });
    let (ledger, key_id) = (Ledger::of(cx), KeyId::of(&key));
    ledger.commit(&key_id, false, publisher(cx), |state, _| {
        if let Some(marker) = state.latest_with_etag(&etag) {
            let result = ledger.read(&key_id, marker.sequence)?.result;
            if marker.disposition != Disposition::Unread || result.hold.as_ref() == Some(&hold) {
                return Ok(Step::Done(RunOutcome::stored(result)));
            }
        }
        let mut info = RunInfo::new(cx.now(), Some(cx.dataset), &entry.location);
        (info.run_id, info.landed_at) = (run_id(&cx.dataset.name, &key, etag.as_str()), Some(entry.modified));
        info.is_backfill = options.is_backfill;
        let commit = Commit {
            key: key.clone(),
            delivery: delivery.clone(),
            sequence: state.next_sequence(),
            content: ContentHash::unread(),
            etag: etag.clone(),
            size: Some(entry.size),
            attempt: AttemptId::random(),
            committed_at: Utc::now(),
            erasures: control(cx)?.erasures,
            migrations: 0,
            key_epoch: 0,
            precedents: Vec::new(),
            loaded_before: None,
            has_released: false,
            action: Action::Hold,
            result: Evaluation::broken_off(hold.clone(), Rows::default()).into_result(info, Vec::new()),
        };
        Ok(Step::Append(commit.into(), None))
    })
}

fn hold_for(error: &Error, dataset: &Dataset, location: &Location) -> Option<Hold> {
    let too_large = |lack: &str, setting: &str| {
        let reason = format!(
            "the function has not enough {lack} for this object; gate it from a larger machine with `lakegate run {}`, \
             or raise the function's {setting} and deliver it again",
            dataset.name
        );
        Some(Hold { cause: HoldCause::TooLarge, reason })
    };
    match error {
        Error::Store(Archived(entry))
            if entry.location == *location
                || (dataset.delivery.is_some() && dataset.source.contains(&entry.location)) =>
        {
            Some(Hold { cause: HoldCause::Archived, reason: error.to_string() })
        }
        Error::Store(OutOfTime(_)) => too_large("time", "memory and timeout"),
        Error::Scratch(cause) if cause.kind() == ErrorKind::StorageFull => {
            too_large("temporary storage", "ephemeral storage")
        }
        Error::Paused(_) => None,
        _ if error.is_about_dataset() => Some(Hold {
            cause: HoldCause::Config,
            reason: format!("{error}; then `lakegate run {}`", dataset.name),
        }),
        _ => None,
    }
}
