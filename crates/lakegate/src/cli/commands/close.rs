use crate::{Changed, RunResult};
use anyhow::Result;
use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use lakegate_model::text::printable;

use crate::cli::context::Context;
use crate::cli::flags::ChangeFlags;
use crate::cli::{Status, present};

/// Take one run's records out of curated and quarantine
#[derive(Args)]
#[command(after_help = "Examples:
  lakegate retract orders monday.csv --dry-run
  lakegate retract orders --run 9f2c --reason 'prices were in cents'

This also works after a compaction. The object stays in landing, and the same content is not loaded
again unless you ask with `lakegate run --reprocess`. It is safe to stop a retraction, and to repeat
it.")]
pub(crate) struct Retract {
    #[command(flatten)]
    run: NamedRun,
}

/// Close a held object that is junk, or acknowledge a failure
#[derive(Args)]
#[command(after_help = "Examples:
  lakegate dismiss orders --run 9f2c --reason 'a test file of the vendor'

A held object stays in landing, and `lakegate run --reprocess` gates it after all. Of a failed audit
or a run under `fail_after_load`, only the failure is closed: the table stays as it is.")]
pub(crate) struct Dismiss {
    #[command(flatten)]
    run: NamedRun,
}

#[derive(Args)]
struct NamedRun {
    /// The dataset
    dataset: String,
    /// The run's object, by its path, its key below the source, or its file name
    #[arg(required_unless_present = "run", conflicts_with = "run", value_parser = NonEmptyStringValueParser::new())]
    object: Option<String>,
    /// The run, by a prefix of its id
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    run: Option<String>,
    #[command(flatten)]
    change: ChangeFlags,
}

impl NamedRun {
    fn name(&self) -> &str {
        self.object.as_deref().or(self.run.as_deref()).unwrap_or_default()
    }
}

impl Retract {
    pub(super) fn run(&self, context: &Context) -> Result<Status> {
        let NamedRun { dataset, change, .. } = &self.run;
        show(context, &context.lake()?.retract(dataset, self.run.name(), &change.change())?)
    }
}

impl Dismiss {
    pub(super) fn run(&self, context: &Context) -> Result<Status> {
        let NamedRun { dataset, change, .. } = &self.run;
        show(context, &context.lake()?.dismiss(dataset, self.run.name(), &change.change())?)
    }
}

fn show(context: &Context, Changed { details: result, summary }: &Changed<RunResult>) -> Result<Status> {
    if context.json {
        present::json(result)?;
    } else {
        present::line(&printable(&format!("{}: {summary}", context.short(&result.source))))?;
        result.withdrawn.iter().try_for_each(|withdrawn| present::duplicates(context, withdrawn))?;
    }
    Ok(Status::Fine)
}
