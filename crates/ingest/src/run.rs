//! Deciding what an object needs: nothing, the end of an earlier run, or an attempt.

use lakegate_config::OnOverwrite;
use lakegate_context::{DatasetContext, Error, Result};
use lakegate_ledger::{AttemptId, ContentHash, Etag, KeyId, KeyState, Ledger, Marker, Origin, Step, control};
use lakegate_model::{Location, RunResult};
use lakegate_pipeline::RunOutcome;

use crate::attempt::{Attempt, Mode, Prepared};
use crate::convoy::Turn;
use crate::defer::defer;
use crate::delivery::check_setting;
use crate::discover::final_marker;
use crate::forward::Forward;
use crate::input::{Input, Opened, ledger_key};
use crate::isolation::prepare_safely;
use crate::migrate::finish_migration;
use crate::outbox::flush_outbox;
use crate::publish::{publish, publish_batched};

#[derive(Debug, Clone, Copy, Default)]
pub struct RunOptions<'a> {
    /// The version that an event names, in a bucket that keeps them.
    pub version_id: Option<&'a str>,
    /// The object is history, and says nothing about how the data is today.
    pub is_backfill: bool,
    /// Gate it even if that has been done, in place of its earlier run.
    pub reprocess: bool,
    pub dry_run: bool,
    /// Stands in for the object, and gets its good records.
    pub forward: Option<&'a Forward>,
    /// An earlier try may have died over the object, on another machine. See [`lakegate_context::Environment::isolates`].
    pub is_suspect: bool,
    /// The caller will [`finish_batched`](crate::finish_batched) it with others, so that they share a snapshot.
    pub is_batched: bool,
    /// Its place among the objects that are gated beside it.
    pub turn: Option<&'a Turn<'a>>,
}

/// Gates one object of `dataset`, or gives its stored result if that has been done.
pub fn run(cx: DatasetContext, location: &Location) -> Result<RunOutcome> {
    match run_with(cx, location, RunOptions::default()) {
        Err(error @ Error::Store(lakegate_store::Error::Archived(_))) => {
            defer(cx, location, RunOptions::default(), error)
        }
        outcome => outcome,
    }
}

/// The hash of the input, unless the ledger has none to compare it with.
fn content_of(input: &Input, state: &KeyState, options: RunOptions) -> Result<Option<ContentHash>> {
    match state.content_with_etag(&Etag::of(input.entry())) {
        _ if state.knows_no_content() => Ok(None),
        // An object that was dismissed unread has a stand-in for its hash.
        Some(content) if !options.reprocess && input.parts().is_none() => Ok(Some(content.clone())),
        _ => input.content().map(Some),
    }
}

/// Like [`run`], with `options`. Whatever keeps the object from being read is an error.
pub fn run_with(cx: DatasetContext, location: &Location, mut options: RunOptions) -> Result<RunOutcome> {
    let (key, mut earlier) = (ledger_key(cx, location)?, Vec::new());
    loop {
        let mut gated = None;
        let mut outcome = gate(cx, location, &key, options, &mut earlier, &mut gated)?;
        // The event of content that came back meanwhile has found it loaded, and left it to this worker.
        let is_stale = match gated
            .filter(|_| cx.dataset.on_overwrite == OnOverwrite::Replace && cx.dataset.delivery.is_none())
        {
            Some(etag) => cx.store().head(location)?.is_some_and(|now| Etag::of(&now) != etag),
            None => false,
        };
        if !is_stale {
            earlier.retain(|result| *result != outcome.result);
            outcome.earlier = earlier;
            return Ok(outcome);
        }
        earlier.extend(outcome.is_new.then_some(outcome.result));
        options = RunOptions { reprocess: false, version_id: None, ..options };
    }
}

/// `earlier` gets the runs that it completes for others, and `gated` the ETag of what it has settled on.
fn gate(
    cx: DatasetContext,
    location: &Location,
    key: &str,
    options: RunOptions,
    earlier: &mut Vec<RunResult>,
    gated: &mut Option<Etag>,
) -> Result<RunOutcome> {
    let (ledger, key_id) = (Ledger::of(cx), KeyId::of(key));
    let mut samples = Vec::new();
    let publish = |commit, origin| {
        let outcome = match origin {
            Origin::Own if options.is_batched => publish_batched(cx, commit)?,
            _ => publish(cx, commit, origin)?,
        };
        earlier.extend((origin == Origin::Found && outcome.is_new).then(|| outcome.result.clone()));
        Ok(outcome)
    };
    let outcome = ledger.commit(&key_id, options.dry_run, publish, |state, resumed| {
        (samples, *gated) = (Vec::new(), None);
        if let Some(commit) = ledger.unpublished(&key_id, state)? {
            return Ok(Step::Done(RunOutcome::new(commit.result)));
        }
        // The object is opened after the ledger is read, so a commit never has older content than the one before.
        let settled = |marker: &Marker, etag: Etag| {
            if !options.dry_run && state.content_with_etag(&etag).is_none() {
                ledger.add_alias(&key_id, marker, etag)?;
            }
            // An event comes again if its announcement has failed.
            if !options.dry_run && matches!(location, Location::S3 { .. }) {
                flush_outbox(cx, Some(&key_id))?;
            }
            let result = ledger.read(&key_id, marker.sequence)?.result;
            let is_new = resumed.is_some_and(|resumed| resumed.is_new && resumed.result == result);
            Ok(Step::Done(RunOutcome { is_new, ..RunOutcome::stored(result) }))
        };
        let input = match Input::open(cx, location, key, state, options)? {
            Opened::Input(input) => input,
            Opened::Settled(marker, etag) => return settled(marker, etag),
        };
        let content = content_of(&input, state, options)?;
        // A snapshot that has been replaced stays so, also in a copy of the lake, where its files look new.
        let is_past = input.parts().is_some_and(|parts| parts.newer.is_some());
        let known = content
            .as_ref()
            .and_then(|it| final_marker(cx.dataset, state, it).or(state.last_ever(it).filter(|_| is_past)));
        if let Some(marker) = known.filter(|_| !options.reprocess) {
            return settled(marker, Etag::of(input.entry()));
        }

        let control = if options.dry_run { control(cx) } else { finish_migration(cx) }?;
        if control.paused.is_some() && !(options.reprocess || options.dry_run) {
            return Err(Error::Paused(cx.dataset.name.clone()));
        }
        check_setting(cx, &control, options.dry_run)?;
        let prior = content.and_then(|content| state.last_ever(&content));
        let prior = prior.map(|marker| ledger.read(&key_id, marker.sequence)).transpose()?;
        let mode =
            if options.reprocess { Mode::Reprocess(prior.as_ref()) } else { Mode::Load(prior.as_ref()) };
        let attempt = Attempt { cx, key, state, control: &control, input, mode, options };
        let staging = attempt.staging(AttemptId::random());
        let Prepared::Ready(mut commit, found) = prepare_safely(&attempt, &staging)? else {
            return Ok(Step::Retry);
        };
        samples = found;
        // A reprocess that ends in a hold must not leave the table without the records that it had.
        let keeps_earlier = !commit.result.loaded && state.has_loaded(&commit.content);
        if keeps_earlier {
            commit.result.notices.push("the earlier run of this object stays as it is".to_owned());
        }
        if keeps_earlier || options.dry_run {
            return Ok(Step::Done(RunOutcome::new(commit.result)));
        }
        *gated = Some(commit.etag.clone());
        Ok(Step::Append(commit, Some(staging)))
    })?;
    Ok(RunOutcome { samples, ..outcome })
}
