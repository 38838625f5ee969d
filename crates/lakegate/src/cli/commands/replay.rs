use crate::RunSummary;
use anyhow::Result;
use clap::Args;
use lakegate_model::text::counted;

use crate::cli::Status;
use crate::cli::context::Context;
use crate::cli::flags::ChangeFlags;
use crate::cli::present::{self, Mood};

/// Try held objects and quarantined records again, under today's config
#[derive(Args)]
#[command(after_help = "Examples:
  lakegate replay orders --dry-run     see what a fixed rule would release
  lakegate replay orders
  lakegate replay orders --run 9f2c    one run, by a prefix of its id

Records that pass now reach curated, once. Quarantine keeps those that still fail. The exit status
is 1 if an object is still held. It is safe to repeat a replay, to stop it, and to start several at
once.")]
pub(crate) struct Replay {
    /// The dataset
    dataset: String,
    /// Only this run
    #[arg(long, value_name = "ID", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    run: Option<String>,
    #[command(flatten)]
    change: ChangeFlags,
}

impl Replay {
    pub(super) fn run(&self, context: &Context) -> Result<Status> {
        let change = self.change.change();
        let mood = Mood::Replayed { is_dry: change.dry_run };
        let summary = context.lake()?.replay(&self.dataset, self.run.as_deref(), &change, &mut |gated| {
            present::gated(context, gated, mood)
        })?;
        present::problems(&summary);
        let RunSummary { runs, rows, .. } = summary;
        match runs {
            0 => present::note("nothing to replay"),
            _ if change.dry_run => present::note(&format!("nothing was changed; a replay would give {rows}")),
            1 => {}
            _ => present::note(&format!("{}; {rows}", counted(runs, "run"))),
        }
        Ok(Status::of(&summary))
    }
}
