use crate::Merged;
use anyhow::Result;
use clap::Args;
use lakegate_model::text::counted;
use serde_json::json;

use crate::cli::context::Context;
use crate::cli::flags::timing;
use crate::cli::{Status, present};

/// Bring a dataset's upsert table up to date, with the current row of each key
#[derive(Args)]
#[command(after_help = "Examples:
  lakegate merge orders
  lakegate merge orders --due     only if its schedule calls for it; for cron

The table is set in [datasets.NAME.upsert], and `sql` has it as latest.NAME. Merging again changes nothing.")]
pub(crate) struct Merge {
    /// The dataset
    dataset: String,
    /// Only if its schedule calls for it
    #[arg(long)]
    due: bool,
}

impl Merge {
    pub(super) fn run(&self, context: &Context) -> Result<Status> {
        let Some((table, Merged { rows, unkeyed })) =
            context.lake()?.merge(&self.dataset, timing(self.due))?
        else {
            present::note("no merge is due");
            return Ok(Status::Fine);
        };
        if context.json {
            present::json(
                &json!({"dataset": self.dataset, "table": table, "rows": rows, "unkeyed": unkeyed}),
            )?;
        } else {
            present::line(&format!("{table} is up to date, with {}", counted(rows, "record")))?;
        }
        if unkeyed > 0 {
            present::note(&format!("left out, for a null in the key: {}", counted(unkeyed, "record")));
        }
        Ok(Status::Fine)
    }
}
