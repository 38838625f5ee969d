use crate::RunOutcome;
use anyhow::Result;
use clap::Args;
use lakegate_model::text::printable;
use serde_json::json;

use crate::cli::Status;
use crate::cli::context::Context;
use crate::cli::flags::ChangeFlags;
use crate::cli::present::{self, Mood};

/// Stop gating a dataset's objects; they wait where they land
#[derive(Args)]
#[command(after_help = "Examples:
  lakegate pause orders --reason 'the vendor sends cents as euros'

An object that is being gated is finished. `replay` and `run --reprocess` still work.")]
pub(crate) struct Pause {
    /// The dataset
    dataset: String,
    #[command(flatten)]
    change: ChangeFlags,
}

/// End a pause
#[derive(Args)]
#[command(after_help = "Examples:
  lakegate resume orders
  lakegate resume orders --no-catch-up     before a backfill

On S3, the events of the objects that landed meanwhile do not come again, so this gates them, with
the exit status of `run`. If it is interrupted, repeat it. In a folder they wait for the next `run`.")]
pub(crate) struct Resume {
    /// The dataset
    dataset: String,
    /// Leave the objects that wait to a `run` or a backfill
    #[arg(long)]
    no_catch_up: bool,
    #[command(flatten)]
    change: ChangeFlags,
}

impl Pause {
    pub(super) fn run(&self, context: &Context) -> Result<Status> {
        let (lake, name) = (context.lake()?, &self.dataset);
        let sentence = match lake.pause(name, &self.change.change())? {
            Some(pause) => format!("`{name}` has been paused {}", present::pause(&pause)),
            None if self.change.dry_run => format!("would pause `{name}`"),
            None => format!("paused `{name}`; its objects wait for `lakegate resume {name}`"),
        };
        if context.json {
            present::json(&json!({"dataset": name, "paused": lake.paused(name)?}))?;
        } else {
            present::line(&printable(&sentence))?;
        }
        Ok(Status::Fine)
    }
}

impl Resume {
    pub(super) fn run(&self, context: &Context) -> Result<Status> {
        let name = &self.dataset;
        let mut say = |was_paused: &bool| {
            let text = match (was_paused, self.change.dry_run) {
                (false, _) => format!("`{name}` is not paused"),
                (true, true) => format!("would resume `{name}`"),
                (true, false) => format!("resumed `{name}`"),
            };
            // With `--json`, stdout has the results of the objects that are gated.
            if context.json {
                present::note(&text);
                return Ok(());
            }
            present::line(&text)
        };
        let mut show = |gated: &RunOutcome| present::gated(context, gated, Mood::Gated);
        let catch_up = (!self.no_catch_up).then_some(&mut show as _);
        let summary = context.lake()?.resume(name, &self.change.change(), &mut say, catch_up)?;
        present::problems(&summary);
        Ok(Status::of(&summary))
    }
}
