//! Keeping an object that kills its reader from blocking its dataset.
//!
//! A process that has died cannot say why, so a death only makes its object a *suspect*. A suspect is read in a
//! child process, whose parent sees how it ends, and only those deaths count. A false suspicion, after Ctrl-C or a
//! power cut, therefore costs one process and holds nothing. An ordinary object costs no request at all.

pub(crate) mod child;
pub(crate) mod memory;
pub(crate) mod note;
pub(crate) mod parent;

use std::time::Duration;

use chrono::{DateTime, Utc};
use lakegate_context::Result;
use lakegate_ledger::{AttemptId, Commit, Etag, Sequence, Staging};
use lakegate_model::{Hold, HoldCause};
use serde::{Deserialize, Serialize};

use crate::attempt::{Attempt, Mode, Prepared, ReplaySource};
use crate::isolation::note::Note;
use crate::isolation::parent::Ending;

/// The variable that makes a process a reader. It holds a [`Request`].
pub(crate) const REQUEST: &str = "LAKEGATE_READER_REQUEST";

const DEATHS: usize = 3;

/// How the reason of such a hold begins.
const KILLED: &str = "the object has killed its reader three times";

#[derive(Serialize, Deserialize)]
pub(crate) struct Request {
    dataset: String,
    /// That of its ledger, and that of its object or marker.
    key: String,
    landing_key: String,
    version_id: Option<String>,
    etag: Etag,
    sequence: Sequence,
    attempt: AttemptId,
    prior: Option<Sequence>,
    is_replay: bool,
    is_backfill: bool,
    reprocess: bool,
    dry_run: bool,
    now: Option<DateTime<Utc>>,
    time_left: Option<Duration>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum ChildReport {
    /// From here on, a death is the object's doing.
    Began,
    /// So many bytes into the object.
    Reached(u64),
    /// With the source, the line, the failures and the text of each sample.
    Ready(Box<Commit>, Vec<(String, u64, Vec<String>, String)>),
    Outdated,
}

/// Like [`Attempt::prepare`], but a suspect is read in a child process, and held if it keeps killing that.
pub(crate) fn prepare_safely(attempt: &Attempt, staging: &Staging) -> Result<Prepared> {
    let was_loaded =
        matches!(attempt.mode, Mode::Replay(_, ReplaySource::RowsOfObject(_) | ReplaySource::Quarantine));
    if !attempt.cx.environment.isolates || was_loaded || attempt.options.forward.is_some() {
        return attempt.prepare(staging);
    }
    let note = Note::leave(attempt);
    let earlier_hold = attempt.mode.prior().and_then(|prior| prior.result.hold.as_ref());
    let is_suspect = attempt.options.is_suspect
        || note.as_ref().is_some_and(|note| note.was_left_behind)
        || earlier_hold.is_some_and(|hold| hold.reason.starts_with(KILLED));
    if is_suspect { prepare_apart(attempt, staging) } else { attempt.prepare(staging) }
}

fn prepare_apart(attempt: &Attempt, staging: &Staging) -> Result<Prepared> {
    attempt.options.turn.inspect(|turn| turn.go_alone());
    let mut cause = "";
    for _ in 0..DEATHS {
        let ending = parent::supervise(attempt, staging);
        if !matches!(ending, Ok(Ending::Prepared(Prepared::Ready(..)))) {
            staging.discard();
        }
        match ending? {
            Ending::Prepared(prepared) => return Ok(prepared),
            Ending::Died(how) => cause = how,
            // Whatever error it met is met again here, where it can be told apart from the others.
            Ending::GaveUp => return attempt.prepare(staging),
        }
    }
    let name = &attempt.cx.dataset.name;
    let reason =
        format!("{KILLED} ({cause}); split it, or try it with more memory by `lakegate replay {name}`");
    attempt.refuse(staging, Hold { cause: HoldCause::Unreadable, reason })
}
