//! What a command prints, kept for a program in the place of the terminal.

use std::cell::RefCell;

use serde::Serialize;
use serde_json::Value;

/// All that a command has said.
#[derive(Debug, Default, Serialize)]
pub struct Transcript {
    /// Those of standard output.
    pub lines: Vec<String>,
    /// Notes and errors, for a person.
    pub asides: Vec<String>,
    /// Why it could not do its job, as the last line of standard error has it under `--json`.
    pub failure: Option<Value>,
}

thread_local! {
    /// Results are presented on the thread that runs the command, so several commands may run at once.
    static CURRENT: RefCell<Option<Transcript>> = const { RefCell::new(None) };
}

pub(crate) fn transcribed(work: impl FnOnce()) -> Transcript {
    CURRENT.set(Some(Transcript::default()));
    work();
    CURRENT.take().unwrap_or_default()
}

/// False if no transcript is being made.
pub(super) fn record(write: impl FnOnce(&mut Transcript)) -> bool {
    CURRENT.with_borrow_mut(|current| current.as_mut().map(write).is_some())
}
