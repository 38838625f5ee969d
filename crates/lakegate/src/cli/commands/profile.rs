use std::num::NonZero;

use anyhow::Result;
use clap::Args;
use lakegate_profile::Shuffle;

use crate::cli::context::Context;
use crate::cli::data::Data;
use crate::cli::flags::{DataFlags, SampleFlags};
use crate::cli::page::ReportFlags;
use crate::cli::{Status, present};

/// Show what data is like: nulls, values, outliers, keys, correlations and skew
#[derive(Args)]
#[command(after_help = "Examples:
  lakegate profile orders.csv --null NA --report orders.html
  lakegate profile s3://lake/orders/ --sample random:1% --seed 7
  lakegate profile orders.parquet --key customer_id      would a join on this key be skewed?")]
pub(crate) struct Profile {
    /// A file, a folder, an s3:// URI, or - for stdin
    data: String,
    /// The columns of a join or a grouping, to find its hot keys and null keys
    #[arg(long, value_name = "COLUMN", num_args = 1.., value_delimiter = ',')]
    key: Vec<String>,
    /// The shuffle partitions that the key is spread over
    #[arg(long, value_name = "N", default_value = "200", requires = "key")]
    partitions: NonZero<u16>,
    #[command(flatten)]
    flags: DataFlags,
    #[command(flatten)]
    sampling: SampleFlags,
    #[command(flatten)]
    report: ReportFlags,
}

impl Profile {
    pub(super) fn run(&self, context: &Context) -> Result<Status> {
        let shuffle =
            (!self.key.is_empty()).then(|| Shuffle { key: self.key.clone(), partitions: self.partitions });
        let data = Data::open(&self.data)?;
        let profile = crate::profile(context, &data.path, &self.flags.sampled(&self.sampling), shuffle)?;
        if context.json {
            present::json(&profile)?;
        } else {
            present::profile(data.name(), &profile)?;
        }
        present::profile_notes(&profile);
        self.report.write(context, data.name(), |options| {
            lakegate_report::profile_page(data.name(), &profile, context.now(), options)
        })?;
        Ok(Status::Fine)
    }
}
