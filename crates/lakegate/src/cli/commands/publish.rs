use crate::{Changed, Location, OnEdits, Published};
use anyhow::Result;
use clap::Args;
use lakegate_model::text::{counted, printable};
use serde_json::json;

use crate::cli::context::Context;
use crate::cli::flags::ChangeFlags;
use crate::cli::{Status, present};

/// Check the config and its rule files, and upload them for the functions
#[derive(Args)]
#[command(after_help = "Examples:
  lakegate publish s3://my-lake/config/lakegate.toml
  lakegate publish s3://my-lake/config/ --config production.toml --dry-run
  lakegate publish --rollback s3://my-lake/config/ --reason 'the new rule holds everything'

The functions pick the change up within a minute, and never see half of it.")]
pub(crate) struct Publish {
    /// The functions' LAKEGATE_CONFIG, or the folder that holds it as lakegate.toml
    #[arg(value_name = "URI")]
    target: String,
    /// Return to the config and rule files that were live there before; again, to those before them
    #[arg(long)]
    rollback: bool,
    /// Publish even if that undoes changes that `lakegate sql` made there
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    change: ChangeFlags,
}

impl Publish {
    pub(super) fn run(&self, context: &Context) -> Result<Status> {
        let (on_edits, change) =
            (if self.force { OnEdits::Undo } else { OnEdits::Refuse }, self.change.change());
        let Changed { details: Published { config, files, changed }, summary } = match self.rollback {
            true => crate::rollback(context, &self.target, on_edits, &change)?,
            false => context.lake()?.publish(&self.target, on_edits, &change)?,
        };
        let (place, files) =
            (context.short(&config), files.iter().map(Location::to_string).collect::<Vec<_>>());
        let (text, document) = if self.rollback {
            let rolled = if change.dry_run { "would roll" } else { "rolled" };
            (
                format!("{rolled} back {place}; {summary}"),
                json!({"config": config.to_string(), "changed": changed}),
            )
        } else {
            let published = if change.dry_run { "would publish" } else { "published" };
            let beside = counted(files.len() as u64, "rule or reference file");
            (
                format!("{published} {place}, with {beside}; {summary}"),
                json!({"config": config.to_string(), "files": files, "changed": changed}),
            )
        };
        if context.json { present::json(&document) } else { present::line(&printable(&text)) }?;
        Ok(Status::Fine)
    }
}
