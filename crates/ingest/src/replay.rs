//! Trying held objects and quarantined records again, under today's config.
//!
//! A replay is its object's next generation, and is committed like a run. The commit releases records and
//! replaces the quarantine file in one decision, which is why a crash or a race cannot release one twice.

use lakegate_context::{DatasetContext, Error, Result};
use lakegate_ledger::{
    AttemptId, Commit, Disposition, Etag, KeyId, KeyState, Ledger, Marker, Step, control, find_run,
};
use lakegate_model::RunResult;
use lakegate_pipeline::{RowFilter, RunOutcome};
use lakegate_privacy::Sample;
use lakegate_reader::Dialect;

use crate::attempt::{Attempt, Mode, Prepared, ReplaySource};
use crate::discover::open_if_present;
use crate::input::{Input, current_etag};
use crate::isolation::prepare_safely;
use crate::migrate::finish_migration;
use crate::publish::publisher;
use crate::run::{RunOptions, run_with};

#[derive(Debug)]
pub struct Replayable {
    key_id: KeyId,
    marker: Marker,
}

/// The runs of `dataset` that a replay could change, oldest first; with `run_id`, only those whose id begins so.
pub fn replayable(cx: DatasetContext, run_id: Option<&str>) -> Result<Vec<Replayable>> {
    let states = match run_id.map(|id| find_run(cx, id)) {
        // A prefix may stand for several runs.
        None | Some(Err(Error::Invalid(_))) => Ledger::of(cx).all()?,
        Some(found) => {
            let key_id = KeyId::of(&found?.key);
            [(key_id.clone(), Ledger::of(cx).key(&key_id)?)].into()
        }
    };
    let is_wanted = |commit: &Commit| run_id.is_none_or(|id| commit.result.run_id.starts_with(id));
    let mut found = Vec::new();
    for (key_id, state) in &states {
        let interrupted = Ledger::of(cx).unpublished(key_id, state)?;
        let mut markers: Vec<_> =
            state.latest_markers().filter(|marker| marker.disposition.is_replayable()).cloned().collect();
        if let Some(marker) = interrupted.map(|commit| commit.marker()) {
            markers.retain(|earlier| earlier.content != marker.content);
            markers.push(marker);
        }
        for marker in markers {
            let commit = Ledger::of(cx).read(key_id, marker.sequence)?;
            found.extend(
                is_wanted(&commit)
                    .then(|| (commit.result.landed_at, Replayable { key_id: key_id.clone(), marker })),
            );
        }
    }
    found.sort_by_key(|(landed_at, _)| *landed_at);
    Ok(found.into_iter().map(|(_, replayable)| replayable).collect())
}

/// Tries one run again. The result `is_new` if something changed, or on a `dry_run`, which writes nothing, would have.
/// There is none if nothing is left to try: the run was settled meanwhile, or its held object is gone or replaced.
pub fn replay(cx: DatasetContext, run: &Replayable, dry_run: bool) -> Result<Option<RunOutcome>> {
    let (ledger, mut samples) = (Ledger::of(cx), Vec::new());
    let outcome = ledger.commit(&run.key_id, dry_run, publisher(cx), |state, resumed| {
        samples.clear();
        if let Some(commit) = ledger.unpublished(&run.key_id, state)? {
            return Ok(Step::Done(Some(RunOutcome::new(commit.result))));
        }
        Ok(match try_once(cx, run, state, dry_run, &mut samples)? {
            Step::Done(Some(outcome)) if outcome.is_new || resumed.is_none() => Step::Done(Some(outcome)),
            Step::Done(_) => {
                samples.clear();
                Step::Done(resumed.cloned())
            }
            step => step,
        })
    })?;
    Ok(outcome.map(|outcome| RunOutcome { samples, ..outcome }))
}

fn try_once(
    cx: DatasetContext,
    run: &Replayable,
    state: &KeyState,
    dry_run: bool,
    samples: &mut Vec<Sample>,
) -> Result<Step<Option<RunOutcome>>> {
    let Some(marker) = state.successor_of(&run.marker).filter(|marker| marker.disposition.is_replayable())
    else {
        return Ok(Step::Done(None));
    };
    let ledger = Ledger::of(cx);
    let prior = ledger.read(&run.key_id, marker.sequence)?;
    let options = RunOptions { dry_run, ..RunOptions::default() };
    if marker.disposition == Disposition::Unread {
        // Nothing is known of its content, so it is gated like any other object.
        let options = RunOptions { is_backfill: prior.result.backfill, ..options };
        let location = cx.dataset.source.join(prior.landing_key());
        let is_there = current_etag(cx, &prior)?.as_ref() == Some(&prior.etag)
            && (prior.delivery.is_some() || open_if_present(cx, &location)?.is_some());
        let mut outcome = is_there.then(|| run_with(cx, &location, options)).transpose()?;
        samples.extend(outcome.iter_mut().flat_map(|outcome| outcome.samples.drain(..)));
        return Ok(Step::Done(outcome));
    }
    let is_held_delivery = prior.delivery.is_some() && !prior.result.loaded;
    let landed = if is_held_delivery {
        Input::after_hold(cx, &prior, state)
    } else {
        Input::of_commit(cx, &prior, state)
    }?;
    let control = if dry_run { control(cx) } else { finish_migration(cx) }?;
    if let Some(input) = landed.clone().filter(|_| is_held_delivery)
        && input.content()? != prior.content
    {
        // A folder that has changed is left to `run`. In one that has not, another marker has loaded some parts since.
        if Etag::of(input.entry()) != prior.etag {
            return Ok(Step::Done(None));
        }
        let attempt =
            Attempt { cx, key: &prior.key, state, control: &control, input, mode: Mode::Load(None), options };
        return Ok(conclude(&attempt, &prior, samples)?.unwrap_or(Step::Retry));
    }
    let landed = landed.filter(|it| it.parts().is_none_or(|parts| parts.newer.is_none()));
    let mut attempt = |input, source: ReplaySource<'_>| {
        let mode = Mode::Replay(&prior, source);
        conclude(
            &Attempt { cx, key: &prior.key, state, control: &control, input, mode, options },
            &prior,
            samples,
        )
    };
    let Some(quarantine) = prior.quarantine_file(cx.dataset) else {
        let Some(object) = landed else { return Ok(Step::Done(None)) };
        return Ok(attempt(object, ReplaySource::Object)?.unwrap_or(Step::Retry));
    };
    let Some(quarantine) = open_if_present(cx, &quarantine)? else {
        return Ok(if ledger.has_advanced(&run.key_id, state)? { Step::Retry } else { Step::Done(None) });
    };
    if let Some(object) = landed {
        let is_by_number = prior.quarantine_dialect().is_some_and(Dialect::is_columnar);
        let filter = prior
            .has_released
            .then(|| RowFilter::of(&*quarantine, &object.part_locations(cx.dataset), is_by_number))
            .transpose()?;
        if let Some(step) =
            attempt(object, filter.as_ref().map_or(ReplaySource::Object, ReplaySource::RowsOfObject))?
        {
            return Ok(step);
        }
    }
    Ok(attempt(Input::of_quarantine(cx, &prior, quarantine)?, ReplaySource::Quarantine)?
        .unwrap_or(Step::Retry))
}

/// Appends the attempt's commit, unless it changes nothing. None if the object does not yield the quarantined records.
fn conclude(
    attempt: &Attempt,
    prior: &Commit,
    samples: &mut Vec<Sample>,
) -> Result<Option<Step<Option<RunOutcome>>>> {
    let staging = attempt.staging(AttemptId::random());
    let commit;
    (commit, *samples) = match prepare_safely(attempt, &staging)? {
        Prepared::Ready(commit, samples) => (commit, samples),
        Prepared::Outdated => return Ok(Some(Step::Retry)),
        Prepared::OtherRecords => return Ok(None),
    };
    let quarantined = |commit: &Commit| commit.action.quarantine().map(|quarantine| quarantine.hash.clone());
    let is_new = match (&prior.result.hold, &commit.result.hold) {
        // Records that are loaded stay loaded, and those in quarantine stay there.
        (None, Some(_)) => false,
        (None, None) => quarantined(&commit) != quarantined(prior),
        (Some(before), after) => after.as_ref() != Some(before),
    };
    if is_new && !attempt.options.dry_run {
        return Ok(Some(Step::Append(commit, Some(staging))));
    }
    staging.discard();
    let outcome = if is_new {
        RunOutcome::new(commit.result)
    } else {
        RunOutcome::stored(RunResult {
            outputs: Vec::new(),
            generation: prior.result.generation,
            ..commit.result
        })
    };
    Ok(Some(Step::Done(Some(outcome))))
}
