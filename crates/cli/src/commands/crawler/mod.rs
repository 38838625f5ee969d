//! The commands for Glue crawlers.

mod advise;
mod window;

use anyhow::Result;
use clap::Subcommand;

use crate::Status;
use crate::context::Context;

/// Keep Glue crawlers fast by excluding old date folders
#[derive(Subcommand)]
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
