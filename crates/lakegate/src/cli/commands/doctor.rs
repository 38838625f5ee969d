use std::time::Duration;

use crate::doctor::{self, Outcome, Step};
use anyhow::Result;
use clap::Args;
use console::style;

use crate::cli::context::Context;
use crate::cli::{Status, present};

/// Try a deployed stack from end to end, and name what is missing
#[derive(Args)]
#[command(after_help = "Examples:
  lakegate doctor
  lakegate doctor --stack lake-prod --owner payments    also tries that owner's webhook
  lakegate doctor --json > doctor.json                  for a bug report

It lands three probe objects in a dataset of its own, and removes all that it made. The topic's
subscribers get one alert and one alarm. The exit status is 1 if a step fails.")]
pub(crate) struct Doctor {
    /// The CloudFormation stack, in the region of your credentials
    #[arg(long, value_name = "NAME", default_value = "lakegate")]
    stack: String,
    /// Give the probe this owner, whose subscribers and webhook get its alert
    #[arg(long, value_name = "NAME")]
    owner: Option<String>,
    /// How long one step may wait
    #[arg(long, value_name = "SECONDS", default_value = "180")]
    timeout: u32,
}

impl Doctor {
    pub(super) fn run(&self, context: &Context) -> Result<Status> {
        let patience = Duration::from_secs(self.timeout.into());
        let doctor = doctor::Doctor { stack: self.stack.clone(), owner: self.owner.clone(), patience };
        let mut on_step = |step: &Step| if context.json { Ok(()) } else { present::line(&describe(step)) };
        let report = doctor::examine(context, &doctor, &mut on_step)?;
        if context.json {
            present::json(&report)?;
        }
        Ok(Status::failed_if(!report.passed))
    }
}

fn describe(Step { name, outcome, detail, .. }: &Step) -> String {
    let mark = match outcome {
        Outcome::Passed => style("ok").green(),
        Outcome::Warning => style("warning").yellow(),
        Outcome::Failed => style("FAILED").red().bold(),
        Outcome::Skipped => style("skipped").dim(),
    };
    format!("{mark:<8} {name:<13} {detail}")
}
