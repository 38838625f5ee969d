use anyhow::Result;
use clap::Args;
use lakegate_model::State;

use crate::cli::context::Context;
use crate::cli::flags::timing;
use crate::cli::{Status, present};

/// Evaluate existing tables in full, and store the results
#[derive(Args)]
#[command(after_help = "Examples:
  lakegate audit                  every [audits.NAME] of the config, now
  lakegate audit orders_daily
  lakegate audit --due            those that a schedule calls for, each once; for cron

The exit status is 1 if a state is FAILED.")]
pub(crate) struct Audit {
    /// The audit [default: all]
    name: Option<String>,
    /// Only what its schedule calls for, and has not been run yet
    #[arg(long)]
    due: bool,
}

impl Audit {
    pub(super) fn run(&self, context: &Context) -> Result<Status> {
        let mut states = Vec::new();
        let errors = context.lake()?.audit(self.name.as_deref(), timing(self.due), &mut |result| {
            states.push(result.state);
            present::result(context, result)
        })?;
        if !errors.is_empty() {
            errors.iter().for_each(|error| present::error(error));
            return Ok(Status::Error);
        }
        if states.is_empty() {
            present::note("no audit is due");
        }
        Ok(Status::failed_if(states.contains(&State::Failed)))
    }
}
