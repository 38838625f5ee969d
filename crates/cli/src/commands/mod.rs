//! One module for each command.

mod accept;
mod check;
mod completions;
mod crawler;
mod init;
mod peek;
mod publish;
mod replay;
mod run;
mod sql;
mod validate;
mod watch;

use anyhow::Result;
use clap::Subcommand;

use crate::Status;
use crate::context::Context;

#[derive(Subcommand)]
pub(crate) enum Command {
    Init(init::Init),
    Peek(peek::Peek),
    Validate(validate::Validate),
    Check(check::Check),
    Run(run::Run),
    Replay(replay::Replay),
    Accept(accept::Accept),
    Sql(sql::Sql),
    Publish(publish::Publish),
    #[command(subcommand)]
    Crawler(crawler::Crawler),
    Completions(completions::Completions),
}

impl Command {
    pub(crate) fn run(&self, context: &Context) -> Result<Status> {
        match self {
            Self::Init(command) => command.run(context),
            Self::Peek(command) => command.run(context),
            Self::Validate(command) => command.run(context),
            Self::Check(command) => command.run(context),
            Self::Run(command) => command.run(context),
            Self::Replay(command) => command.run(context),
            Self::Accept(command) => command.run(context),
            Self::Sql(command) => command.run(context),
            Self::Publish(command) => command.run(context),
            Self::Crawler(command) => command.run(context),
            Self::Completions(command) => command.run(),
        }
    }
}
