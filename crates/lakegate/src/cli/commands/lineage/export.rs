use anyhow::{Context as _, Result, bail};
use chrono::{NaiveDate, NaiveTime};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use lakegate_lineage::Endpoint;
use lakegate_lineage::export::{self, ADAPTERS, Adapter};
use lakegate_model::text::{counted, grouped};
use lakegate_store::PutMode;
use serde_json::{Value, json};

use crate::cli::context::Context;
use crate::cli::{Status, present};

/// Hand the lineage to another tool: any OpenLineage endpoint, DataHub or Neptune
#[derive(Args)]
#[command(after_help = "Examples:
  lakegate lineage export > lineage.jsonl                   OpenLineage events, one a line
  lakegate lineage export --url http://localhost:5000       post them to Marquez
  lakegate lineage export --to datahub --url https://datahub.example.com
  lakegate lineage export --to neptune --out s3://bucket/neptune/

The server's key is taken from OPENLINEAGE_API_KEY. An export is safe to repeat.")]
pub(crate) struct Export {
    /// The tool
    #[arg(long, value_name = "TOOL", default_value = ADAPTERS[0].name, value_parser = adapter_parser())]
    to: Adapter,
    /// Post the events to this server
    #[arg(long, conflicts_with = "out")]
    url: Option<String>,
    /// Write the events to this file, or Neptune's files to this folder
    #[arg(long, value_name = "PATH|URI")]
    out: Option<String>,
    /// Leave out the gate's own runs before this UTC day
    #[arg(long, value_name = "YYYY-MM-DD")]
    since: Option<NaiveDate>,
}

fn adapter_parser() -> impl TypedValueParser<Value = Adapter> {
    PossibleValuesParser::new(ADAPTERS.map(|adapter| adapter.name))
        .try_map(|name| ADAPTERS.into_iter().find(|adapter| adapter.name == name).ok_or("no such tool"))
}

impl Export {
    pub(crate) fn run(&self, context: &Context) -> Result<Status> {
        let since = self.since.map(|day| day.and_time(NaiveTime::MIN).and_utc());
        match context.lake()?.export_lineage(self.to, since)? {
            export::Export::Events { path, events } => self.deliver_events(context, path, &events)?,
            export::Export::Files(files) => self.deliver_files(context, files)?,
        }
        Ok(Status::Fine)
    }

    fn deliver_events(&self, context: &Context, path: &str, events: &[Value]) -> Result<()> {
        let all = counted(events.len() as u64, "event");
        let done = if let Some(url) = &self.url {
            let endpoint = Endpoint::new(url, path, std::env::var(Endpoint::KEY_VARIABLE).ok().as_deref())?;
            for (sent, event) in (0..).zip(events) {
                let stopped =
                    || format!("the export stopped after {} of {all}, and is safe to repeat", grouped(sent));
                endpoint.post(event).with_context(stopped)?;
            }
            format!("sent {all}")
        } else if let Some(out) = &self.out {
            let file = context.locate(out)?;
            let lines: String = events.iter().map(|event| format!("{event}\n")).collect();
            context.aws.store().put(&file, lines.into(), PutMode::Overwrite)?;
            format!("wrote {all} to `{}`", context.short(&file))
        } else {
            return Ok(events.iter().try_for_each(present::foreign_json)?);
        };
        self.tell(context, &done, json!({"events": events.len()}))
    }

    fn deliver_files(&self, context: &Context, files: Vec<(&str, Vec<u8>)>) -> Result<()> {
        let Some(out) = &self.out else {
            bail!("`--to {}` writes files for its loader; name their folder with `--out`", self.to.name);
        };
        let folder = context.locate(out)?;
        let mut written = Vec::new();
        for (name, content) in files {
            let file = folder.join(name);
            context.aws.store().put(&file, content.into(), PutMode::Overwrite)?;
            written.push(file.to_string());
        }
        let done = format!("wrote {} to `{}`", counted(written.len() as u64, "file"), context.short(&folder));
        self.tell(context, &done, json!({"files": written}))
    }

    fn tell(&self, context: &Context, text: &str, mut document: Value) -> Result<()> {
        document["to"] = self.to.name.into();
        Ok(if context.json { present::json(&document) } else { present::line(text) }?)
    }
}
