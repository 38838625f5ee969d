mod export;
mod files;
mod graph;

use anyhow::Result;
use clap::Subcommand;

use crate::cli::Status;
use crate::cli::context::Context;

/// See what is made from what, and who depends on it
#[derive(Subcommand)]
#[command(after_help = "Examples:
  lakegate lineage import events/ sql/           learn from OpenLineage events and SQL
  lakegate lineage impact orders --column total  who must agree before it changes
  lakegate lineage graph")]
pub(crate) enum Lineage {
    Import(files::Import),
    Impact(graph::Impact),
    Changes(files::Changes),
    Graph(graph::Draw),
    Cycles(graph::Cycles),
    Orphans(graph::Orphans),
    Export(export::Export),
}

impl Lineage {
    pub(super) fn run(&self, context: &Context) -> Result<Status> {
        match self {
            Self::Import(command) => command.run(context),
            Self::Impact(command) => command.run(context),
            Self::Changes(command) => command.run(context),
            Self::Graph(command) => command.run(context),
            Self::Cycles(command) => command.run(context),
            Self::Orphans(command) => command.run(context),
            Self::Export(command) => command.run(context),
        }
    }
}
