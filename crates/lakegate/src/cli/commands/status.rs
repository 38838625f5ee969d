use std::time::Duration;

use crate::RunStatus;
use anyhow::Result;
use clap::Args;
use lakegate_model::text::counted;

use crate::cli::context::Context;

use crate::cli::Status;
use crate::cli::present::{self, Mood};

const RECORDS_SHOWN: usize = 10;

/// Show what is pending, held, late, failed, quarantined and paused
#[derive(Args)]
#[command(after_help = "Examples:
  lakegate status
  lakegate status orders --wait --timeout 1800    until the gate has caught up
  lakegate status orders --run 9f2c               one run, by a prefix of its id
  lakegate status --log                           who changed what, and why

The exit status is 1 for as long as something is pending, incomplete, held, late, failed or
unfinished. Nothing is changed.")]
pub(crate) struct ShowStatus {
    /// The dataset, or audits.NAME [default: all]
    dataset: Option<String>,
    /// Return only when nothing is pending, or as soon as something is held
    #[arg(long, conflicts_with_all = ["run", "log"])]
    wait: bool,
    /// Give up waiting after this long [default: never]
    #[arg(long, requires = "wait", value_name = "SECONDS", value_parser = parse_timeout)]
    timeout: Option<Duration>,
    /// Show this run's result, with its failing rules and its first failing records
    #[arg(long, conflicts_with = "log", value_name = "ID", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    run: Option<String>,
    /// Show the changes that people and maintenance have made, newest first
    #[arg(long)]
    log: bool,
    /// How many of them
    #[arg(long, requires = "log", value_name = "N", default_value = "50")]
    limit: usize,
}

fn parse_timeout(text: &str) -> Result<Duration, &'static str> {
    text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).ok_or("write a number")
}

impl ShowStatus {
    pub(super) fn run(&self, context: &Context) -> Result<Status> {
        let (lake, dataset) = (context.lake()?, self.dataset.as_deref());
        if self.log {
            present::operations(context, &lake.operations(dataset, self.limit)?)?;
            return Ok(Status::Fine);
        }
        if let Some(run) = &self.run {
            let RunStatus { gated, is_superseded, is_open } =
                lake.run_status(dataset, run, if context.json { 0 } else { RECORDS_SHOWN })?;
            if is_superseded {
                present::note("a later run of this key has taken the place of this one");
            }
            present::gated(context, &gated, Mood::LookedUp)?;
            return Ok(Status::failed_if(is_open));
        }
        let status = if self.wait { lake.wait(dataset, self.timeout) } else { lake.status(dataset) }?;
        status.subjects.iter().try_for_each(|subject| present::status(context, subject))?;
        // Whoever may list only the sources still gets their status.
        for (folder, count) in dataset.is_none().then(|| lake.strays().ok()).flatten().unwrap_or_default() {
            let (folder, objects) = (context.short(&folder), counted(count, "object"));
            present::note(&format!(
                "`{folder}` has {objects} that no dataset takes; check the folder's name"
            ));
        }
        status.errors.iter().for_each(|error| present::error(error));
        Ok(if status.errors.is_empty() { Status::failed_if(status.needs_attention()) } else { Status::Error })
    }
}
