use std::io::{self, BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, thread};

use lakegate_context::{Error, Result};
use lakegate_ledger::{Etag, Staging};
use lakegate_privacy::Sample;

use crate::attempt::{Attempt, Mode, Prepared};
use crate::isolation::memory::Limit;
use crate::isolation::{ChildReport, REQUEST, Request};

const LOOK_EVERY: Duration = Duration::from_millis(10);

const OUT_OF_MEMORY: &str = "it ran out of memory";

pub(crate) enum Ending {
    Prepared(Prepared),
    /// In the middle of the attempt, and how.
    Died(&'static str),
    /// It could not begin, or ended in an error.
    GaveUp,
}

/// A child that is ended when it is dropped.
struct Reader {
    child: Child,
    reports: Receiver<ChildReport>,
}

pub(crate) fn supervise(attempt: &Attempt, staging: &Staging) -> Result<Ending> {
    let (environment, entry) = (attempt.cx.environment, attempt.input.entry());
    let request = request(attempt, staging);
    // A reader that minds its deadline needs a little longer to end its files. One that hangs must not use up
    // the time that is left for holding its object.
    let grace = request.time_left.map(|left| (left / 8).min(Duration::from_secs(45)));
    let last_moment = environment.deadline.zip(grace).map(|(deadline, grace)| deadline + grace);
    let Ok(mut reader) = Reader::start(&request) else { return Ok(Ending::GaveUp) };

    let (limit, mut has_begun) = (Limit::of_this_container(environment.memory_limit), false);
    loop {
        match reader.reports.recv_timeout(LOOK_EVERY) {
            Ok(ChildReport::Began) => has_begun = true,
            Ok(ChildReport::Reached(position)) => (environment.progress)(entry, position),
            Ok(ChildReport::Ready(commit, samples)) => {
                let sample = |(source, line, failed, text): (String, _, _, _)| Sample {
                    source: entry.location.resolve(&source).unwrap_or_else(|_| entry.location.clone()),
                    line,
                    failed,
                    text,
                };
                return Ok(Ending::Prepared(Prepared::Ready(
                    commit,
                    samples.into_iter().map(sample).collect(),
                )));
            }
            Ok(ChildReport::Outdated) => return Ok(Ending::Prepared(Prepared::Outdated)),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
        if environment.cancel.is_cancelled() {
            return Err(Error::Cancelled);
        }
        if last_moment.is_some_and(|moment| Instant::now() > moment) {
            return Err(lakegate_store::Error::OutOfTime(entry.location.clone()).into());
        }
        if has_begun && limit.as_ref().is_some_and(|limit| limit.is_near(reader.child.id())) {
            return Ok(Ending::Died(OUT_OF_MEMORY));
        }
    }
    match reader.child.wait() {
        Ok(status) if was_stopped(status) => {
            Err(Error::System(format!("the reader of `{}` was stopped; run again", entry.location)))
        }
        Ok(status) if has_begun => Ok(death(status).map_or(Ending::GaveUp, Ending::Died)),
        _ => Ok(Ending::GaveUp),
    }
}

fn request(attempt: &Attempt, staging: &Staging) -> Request {
    let Attempt { cx, key, state, mode, options, .. } = *attempt;
    Request {
        dataset: cx.dataset.name.clone(),
        key: key.to_owned(),
        landing_key: attempt.landing_key().to_owned(),
        version_id: options.version_id.map(str::to_owned),
        etag: Etag::of(attempt.input.entry()),
        sequence: state.next_sequence(),
        attempt: staging.lend(),
        prior: mode.prior().map(|prior| prior.sequence),
        is_replay: matches!(mode, Mode::Replay(..)),
        is_backfill: options.is_backfill,
        reprocess: options.reprocess,
        dry_run: options.dry_run,
        now: cx.environment.now,
        time_left: cx.environment.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now())),
    }
}

/// By `SIGHUP`, `SIGINT`, `SIGQUIT` or `SIGTERM`, which come from outside.
fn was_stopped(status: ExitStatus) -> bool {
    matches!(status.signal(), Some(1 | 2 | 3 | 15))
}

fn death(status: ExitStatus) -> Option<&'static str> {
    const PANIC: i32 = 101;
    const SIGABRT: i32 = 6;
    const SIGKILL: i32 = 9;
    match status.signal() {
        Some(SIGABRT) => Some("it aborted, most likely for want of memory"),
        Some(SIGKILL) => Some("it was killed, most likely for want of memory"),
        Some(_) => Some("it crashed"),
        None => (status.code() == Some(PANIC)).then_some("it crashed"),
    }
}

impl Reader {
    /// The same program with the same arguments, so that it finds the same config.
    fn start(request: &Request) -> io::Result<Self> {
        let mut command = Command::new(env::current_exe()?);
        // By this name, an interpreter finds the virtual environment that has lakegate.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::arg0(&mut command, env::args_os().next().unwrap_or_default());
        command.args(env::args_os().skip(1)).env(REQUEST, serde_json::to_string(request)?);
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let (sender, reports) = mpsc::channel();
        let mut reader = Self { child, reports };
        let lines = BufReader::new(reader.child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?).lines();
        thread::Builder::new().spawn(move || {
            let mut reports = lines.map_while(Result::ok).filter_map(|line| serde_json::from_str(&line).ok());
            reports.try_for_each(|report| sender.send(report)).ok();
        })?;
        Ok(reader)
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
