//! What to do about each thing that waits, in the same words wherever it is shown.

use lakegate_model::{HoldCause, RunResult};

use crate::status::{Held, Unfinished};

/// Enough of a run's id to name it in a command.
pub fn short_id(run_id: &str) -> &str {
    run_id.get(..12).unwrap_or(run_id)
}

/// For a failed audit, or a run under `fail_after_load`.
pub fn way_out_of_failure(dataset: &str, result: &RunResult) -> String {
    let run = format!("{dataset} --run {}", short_id(&result.run_id));
    let otherwise = match &result.audit {
        Some(name) => format!("fix the table and `lakegate audit {name}`"),
        None => format!("take its records out with `lakegate retract {run}`"),
    };
    format!("{otherwise}, or acknowledge it with `lakegate dismiss {run} --reason TEXT`")
}

impl Held {
    pub fn way_out(&self, dataset: &str) -> String {
        let run = format!("{dataset} --run {}", short_id(&self.result.run_id));
        let dismiss = format!("`lakegate dismiss {run} --reason TEXT`");
        match self.result.hold.as_ref().map(|hold| hold.cause) {
            _ if self.is_deleted => {
                format!("the object has been deleted; deliver a fixed one under its key, or {dismiss}")
            }
            _ if self.is_pending => {
                format!("the object or its setting has changed, so `lakegate run {dataset}` gates it again")
            }
            Some(HoldCause::Unreadable) => format!(
                "deliver a fixed file, or {dismiss}; if only a setting was wrong, correct it and `lakegate replay {run}`"
            ),
            Some(HoldCause::Overwrite) => {
                format!("set `on_overwrite` and `lakegate run {dataset}`, or {dismiss}")
            }
            Some(HoldCause::Duplicate) => {
                format!("{dismiss}, or set `on_duplicate` and `lakegate run {dataset}`")
            }
            _ if self.result.was_evaluated() => {
                format!("deliver a fixed file, or fix the config and `lakegate replay {run}`, or {dismiss}")
            }
            _ => format!("remove the cause and `lakegate run {dataset}`, or {dismiss}"),
        }
    }
}

impl Unfinished {
    /// `shown` gives an object's name.
    pub fn describe(&self, dataset: &str, shown: impl Fn(&str) -> String) -> String {
        let work = match self {
            Self::Commit { source, .. } => format!("a change to the records of {}", shown(source)),
            Self::Announcement { source, .. } => {
                format!("telling Glue and the event bus of {}", shown(source))
            }
            Self::Compaction => "a rewrite of curated files".to_owned(),
            Self::Migration => "a migration".to_owned(),
            Self::Merge => "taking withdrawn rows out of the upsert table".to_owned(),
            Self::Erasure => "an erasure".to_owned(),
        };
        format!("{work}; if it was interrupted, `lakegate run {dataset}` finishes it")
    }
}
