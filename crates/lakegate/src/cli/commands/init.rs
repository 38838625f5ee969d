use crate::{Initialized, Reading};
use anyhow::Result;
use clap::Args;
use lakegate_model::text::printable;
use serde_json::json;

use crate::cli::context::Context;
use crate::cli::flags::ReadFlags;
use crate::cli::{Status, present};

/// Write a commented config, with columns and suggested rules if given a sample
#[derive(Args)]
#[command(after_help = "Examples:
  lakegate init
  lakegate init samples/orders.csv --null NA --column zip=string
  lakegate init exports/ --name orders")]
pub(crate) struct Init {
    /// A file, a folder or an s3:// URI that is like the data to come
    data: Option<String>,
    /// The dataset's name [default: from DATA, or `orders`]
    #[arg(long)]
    name: Option<String>,
    /// A column to mask, whose values then stay out of the drafted rules; may be repeated
    #[arg(long, value_name = "COLUMN")]
    sensitive: Vec<String>,
    #[command(flatten)]
    read: ReadFlags,
}

impl Init {
    pub(super) fn run(&self, context: &Context) -> Result<Status> {
        let reading = Reading { sensitive: self.sensitive.clone(), ..self.read.reading() };
        let Initialized { dataset, rules, profile } =
            crate::init(context, self.name.as_deref(), self.data.as_deref(), &reading)?;
        profile.iter().for_each(present::profile_notes);
        let [config, rules, source] =
            [&context.config, &rules, &dataset.source].map(|place| context.short(place));
        if context.json {
            present::json(
                &json!({"dataset": dataset.name, "config": config, "rules": rules, "source": source}),
            )?;
        } else {
            present::line(&printable(&format!(
                "Wrote {config} and {rules}. Read them over, put a file into {source},"
            )))?;
            present::line("and gate it with `lakegate run`.")?;
        }
        Ok(Status::Fine)
    }
}
