use anyhow::Result;
use clap::Args;
use lakegate_gate::{OnEdits, upload_config};
use lakegate_model::Location;
use lakegate_model::text::{counted, printable};
use serde_json::json;

use crate::Status;
use crate::context::Context;
use crate::present;

/// Check the config and its rule files, and upload them for the functions
#[derive(Args)]
#[command(after_help = "Examples:
  lakegate publish s3://my-lake/config/lakegate.toml
  lakegate publish s3://my-lake/config/ --config production.toml

The functions pick the change up within a minute, and never see half of it.")]
pub(crate) struct Publish {
    /// The functions' LAKEGATE_CONFIG, or the folder that holds it as lakegate.toml
    #[arg(value_name = "URI")]
    target: String,
    /// Publish even if that undoes changes that `lakegate sql` made there
    #[arg(long)]
    force: bool,
}

impl Publish {
    pub(super) fn run(&self, context: &Context) -> Result<Status> {
        let config = context.config()?;
        let named = context.locate(&self.target)?;
        let target = if self.target.ends_with(".toml") { named } else { named.join("lakegate.toml") };
        let on_edits = if self.force { OnEdits::Undo } else { OnEdits::Refuse };
        let files = upload_config(&context.environment.store, &config, &target, on_edits)?;
        if context.json {
            let files: Vec<_> = files.iter().map(Location::to_string).collect();
            present::json(&json!({"config": target.to_string(), "files": files}))?;
        } else {
            let beside = counted(files.len() as u64, "rule or reference file");
            present::line(&format!("published {}, with {beside}", printable(&context.short(&target))))?;
        }
        Ok(Status::Fine)
    }
}
