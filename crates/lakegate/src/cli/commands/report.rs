use anyhow::Result;
use clap::Args;
use lakegate_model::text::printable;
use lakegate_report::Options;
use serde_json::json;

use crate::cli::context::Context;

use crate::cli::{Status, page, present};

/// Write the health of the lake as one self-contained page
#[derive(Args)]
#[command(after_help = "Examples:
  lakegate report --out report.html
  lakegate report --out s3://team-site/lake.html --no-samples      without any record

The page makes no network requests. The exit status is 0 whatever it shows.")]
pub(crate) struct Report {
    /// Where the page goes: a path or an s3:// URI that ends in .html
    #[arg(long, value_name = "FILE", value_parser = page::html_name)]
    out: String,
    /// Leave out every record value: samples, notices, and the values in profiles
    #[arg(long)]
    no_samples: bool,
}

impl Report {
    pub(super) fn run(&self, context: &Context) -> Result<Status> {
        let (target, bytes) =
            context.lake()?.write_report(&self.out, &Options { samples: !self.no_samples })?;
        if context.json {
            present::json(&json!({"report": target.to_string(), "bytes": bytes}))?;
        } else {
            present::line(&format!("wrote {}", printable(&context.short(&target))))?;
        }
        Ok(Status::Fine)
    }
}
