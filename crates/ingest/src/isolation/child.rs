//! Being a reader: one attempt, up to its commit, which the parent makes.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Instant;
use std::{env, process, thread};

use lakegate_context::{Environment, Error, LakeContext, Result};
use lakegate_ledger::{Etag, KeyId, Ledger, control};

use crate::attempt::{Attempt, Mode, Prepared, ReplaySource};
use crate::input::{Input, Opened};
use crate::isolation::{ChildReport, REQUEST, Request};
use crate::run::RunOptions;

/// Whether this process was started to read one object for its parent, by [`read_for_parent`].
pub fn is_reader() -> bool {
    env::var_os(REQUEST).is_some()
}

/// All that a process has to do which [`is_reader`]. It must write nothing else to standard output.
pub fn read_for_parent(lake: LakeContext) -> Result<()> {
    let request = env::var(REQUEST).ok().and_then(|request| serde_json::from_str(&request).ok());
    let request: Request =
        request.ok_or_else(|| Error::Invalid(format!("`{REQUEST}` is lakegate's own; unset it")))?;
    // The pipe closes when the parent is gone, and nobody is left to commit.
    thread::Builder::new().spawn(|| {
        io::copy(&mut io::stdin(), &mut io::sink()).ok();
        process::exit(2)
    })?;
    let environment = Environment {
        now: request.now,
        deadline: request.time_left.map(|left| Instant::now() + left),
        progress: Arc::new(|_, position| report(&ChildReport::Reached(position))),
        ..lake.environment.clone()
    };
    let prepared = attempt_as_asked(LakeContext { environment: &environment, ..lake }, &request)?;
    match prepared {
        Some(Prepared::Ready(commit, samples)) => {
            let samples = samples
                .into_iter()
                .map(|sample| (sample.source.to_string(), sample.line, sample.failed, sample.text));
            report(&ChildReport::Ready(commit, samples.collect()));
        }
        Some(Prepared::Outdated) => report(&ChildReport::Outdated),
        Some(Prepared::OtherRecords) | None => {}
    }
    Ok(())
}

/// If the parent does not hear it, it makes the attempt itself.
fn report(report: &ChildReport) {
    if let Ok(line) = serde_json::to_string(report) {
        writeln!(io::stdout().lock(), "{line}").ok();
    }
}

/// `None` if things are no longer as the parent saw them.
fn attempt_as_asked(lake: LakeContext, request: &Request) -> Result<Option<Prepared>> {
    let Some(cx) = lake.config.dataset(&request.dataset).map(|dataset| lake.dataset(dataset)) else {
        return Ok(None);
    };
    let (ledger, key, key_id) = (Ledger::of(cx), &request.key, KeyId::of(&request.key));
    let Request { is_backfill, reprocess, dry_run, .. } = *request;
    let version_id = request.version_id.as_deref();

    let state = &ledger.key(&key_id)?;
    let prior = request.prior.map(|sequence| ledger.read(&key_id, sequence)).transpose()?;
    let mode = match prior.as_ref() {
        Some(prior) if request.is_replay => Mode::Replay(prior, ReplaySource::Object),
        prior if reprocess => Mode::Reprocess(prior),
        prior => Mode::Load(prior),
    };
    let options = RunOptions { version_id, is_backfill, reprocess, dry_run, ..RunOptions::default() };
    let input = match mode {
        Mode::Replay(prior, _) => Input::of_commit(cx, prior, state)?,
        _ => match Input::open(cx, &cx.dataset.source.join(&request.landing_key), key, state, options)? {
            Opened::Input(input) => Some(input),
            Opened::Settled(..) => None,
        },
    };
    let Some(input) =
        input.filter(|it| state.next_sequence() == request.sequence && Etag::of(it.entry()) == request.etag)
    else {
        return Ok(None);
    };
    let attempt = Attempt { cx, key, state, control: &control(cx)?, input, mode, options };
    report(&ChildReport::Began);
    attempt.prepare(&attempt.staging(request.attempt.clone())).map(Some)
}
