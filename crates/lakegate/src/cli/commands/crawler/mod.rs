mod advise;
mod window;

use anyhow::Result;
use clap::Subcommand;

use crate::cli::Status;
use crate::cli::context::Context;

/// Keep Glue crawlers fast by excluding old date folders
#[derive(Subcommand)]
#[command(after_help = "Examples:
  lakegate crawler advise iot       what it lists and costs
  lakegate crawler plan --offline   the patterns of each crawler in the config
  lakegate crawler apply iot")]
pub(crate) enum Crawler {
    Plan(window::Plan),
    Apply(window::Apply),
    Advise(advise::Advise),
}

impl Crawler {
    pub(super) fn run(&self, context: &Context) -> Result<Status> {
        match self {
            Self::Plan(command) => command.run(context),
            Self::Apply(command) => command.run(context),
            Self::Advise(command) => command.run(context),
        }
    }
}
