mod accept;
mod audit;
mod check;
mod close;
mod compact;
mod completions;
mod crawler;
mod diff;
mod doctor;
mod erase;
mod init;
mod lineage;
mod merge;
mod migrate;
mod pause;
mod peek;
mod profile;
mod publish;
mod reconcile;
mod replay;
mod report;
mod run;
mod serve;
mod sql;
mod status;
mod suggest;
mod validate;

use anyhow::Result;
use clap::Subcommand;

use crate::cli::Status;
use crate::cli::context::Context;

#[derive(Subcommand)]
pub(crate) enum Command {
    Init(init::Init),
    Peek(peek::Peek),
    Profile(profile::Profile),
    Suggest(suggest::Suggest),
    Validate(validate::Validate),
    Check(check::Check),
    Run(run::Run),
    Status(status::ShowStatus),
    Pause(pause::Pause),
    Resume(pause::Resume),
    Replay(replay::Replay),
    Retract(close::Retract),
    Dismiss(close::Dismiss),
    Erase(erase::Erase),
    Accept(accept::Accept),
    Diff(diff::Diff),
    Sql(sql::Sql),
    Audit(audit::Audit),
    Merge(merge::Merge),
    Reconcile(reconcile::Reconcile),
    Compact(compact::Compact),
    Migrate(migrate::Migrate),
    Report(report::Report),
    Serve(serve::Serve),
    Publish(publish::Publish),
    Doctor(doctor::Doctor),
    #[command(subcommand)]
    Crawler(crawler::Crawler),
    #[command(subcommand)]
    Lineage(lineage::Lineage),
    Completions(completions::Completions),
}

impl Command {
    pub(crate) fn run(&self, context: &Context) -> Result<Status> {
        match self {
            Self::Init(command) => command.run(context),
            Self::Peek(command) => command.run(context),
            Self::Profile(command) => command.run(context),
            Self::Suggest(command) => command.run(context),
            Self::Validate(command) => command.run(context),
            Self::Check(command) => command.run(context),
            Self::Run(command) => command.run(context),
            Self::Status(command) => command.run(context),
            Self::Pause(command) => command.run(context),
            Self::Resume(command) => command.run(context),
            Self::Replay(command) => command.run(context),
            Self::Retract(command) => command.run(context),
            Self::Dismiss(command) => command.run(context),
            Self::Erase(command) => command.run(context),
            Self::Accept(command) => command.run(context),
            Self::Diff(command) => command.run(context),
            Self::Sql(command) => command.run(context),
            Self::Reconcile(command) => command.run(context),
            Self::Compact(command) => command.run(context),
            Self::Migrate(command) => command.run(context),
            Self::Audit(command) => command.run(context),
            Self::Merge(command) => command.run(context),
            Self::Report(command) => command.run(context),
            Self::Serve(command) => command.run(context),
            Self::Publish(command) => command.run(context),
            Self::Doctor(command) => command.run(context),
            Self::Crawler(command) => command.run(context),
            Self::Lineage(command) => command.run(context),
            Self::Completions(command) => command.run(),
        }
    }
}
