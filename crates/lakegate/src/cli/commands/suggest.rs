use anyhow::Result;
use clap::Args;

use crate::cli::context::Context;
use crate::cli::data::Data;
use crate::cli::flags::{DataFlags, SampleFlags};
use crate::cli::{Status, present};

/// Draft DQDL rules from data, each with its evidence
#[derive(Args)]
#[command(after_help = "Examples:
  lakegate suggest march.csv --null NA > orders.dqdl
  lakegate suggest s3://lake/landing/orders/ --sample stratified:100000:country")]
pub(crate) struct Suggest {
    /// A file, a folder, an s3:// URI, or - for stdin
    data: String,
    #[command(flatten)]
    flags: DataFlags,
    #[command(flatten)]
    sampling: SampleFlags,
}

impl Suggest {
    pub(super) fn run(&self, context: &Context) -> Result<Status> {
        let data = Data::open(&self.data)?;
        let suggested = crate::suggest(context, &data.path, &self.flags.sampled(&self.sampling))?;
        if context.json {
            suggested.rules.iter().try_for_each(present::json)?;
        } else {
            present::line(suggested.ruleset.trim_end())?;
        }
        present::profile_notes(&suggested.profile);
        Ok(Status::Fine)
    }
}
