use std::time::Duration;

use crate::{Lake, RunOutcome};
use anyhow::{Result, bail};
use clap::Args;

use crate::cli::Status;
use crate::cli::context::Context;
use crate::cli::flags::ChangeFlags;
use crate::cli::present::{self, Mood};

/// Gate the objects that have not been gated, oldest first
#[derive(Args)]
#[command(after_help = "Examples:
  lakegate run                                           every dataset
  lakegate run orders --watch                            one dataset, until you stop it
  lakegate run orders lake/landing/orders/a.csv          one object, or its stored result
  lakegate run --reprocess lake/landing/orders/a.csv     one object again, in place of its run
  lakegate run orders --backfill --until 2024-12-31      old files

The exit status is 1 if an object is held, or fails under `fail_after_load`. It is safe to stop a
run at any moment, and to start several at once.")]
pub(crate) struct Run {
    /// The dataset [default: all]
    dataset: Option<String>,
    /// Paths or URIs in the dataset's source
    #[arg(value_name = "OBJECT", conflicts_with_all = ["watch", "since", "until"])]
    objects: Vec<String>,
    /// Keep going: gate objects as they land, and follow changes to the config
    #[arg(long, conflicts_with_all = ["since", "until", "backfill", "reprocess", "dry_run", "reason"])]
    watch: bool,
    /// Seconds between two looks at the source. An object must stay unchanged for that long
    #[arg(long, requires = "watch", value_name = "SECONDS", default_value = "1", value_parser = parse_seconds)]
    interval: Duration,
    /// Gate each OBJECT again under today's config, in place of its earlier run
    #[arg(long, conflicts_with_all = ["since", "until"])]
    reprocess: bool,
    /// Only objects from this UTC date or time on: by their keys under `source_layout`, else by when they landed
    #[arg(long, value_name = "DATE|TIME")]
    since: Option<String>,
    /// Only objects up to this time, or to the end of this date
    #[arg(long, value_name = "DATE|TIME")]
    until: Option<String>,
    /// The objects are history: keep them apart from the baselines, and report their failures in one digest
    #[arg(long)]
    backfill: bool,
    #[command(flatten)]
    change: ChangeFlags,
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.filter(|seconds| !seconds.is_zero()).ok_or("write a number above 0")
}

impl Run {
    pub(super) fn run(&self, context: &Context) -> Result<Status> {
        let (lake, change) = (context.lake()?, self.change.change());
        let (dataset, objects) = self.dataset_and_objects(context, &lake)?;
        let mood = if change.dry_run { Mood::Previewed } else { Mood::Gated };
        let mut show = |gated: &RunOutcome| present::gated(context, gated, mood);
        if self.watch {
            present::note("watching for new objects; stop with Ctrl-C");
            lake.watch(dataset.as_deref(), self.interval, &mut show, &mut |round| {
                present::clear_progress();
                present::problems(round);
                Ok(())
            })?;
            return Ok(Status::Fine);
        }
        let (since, until) = (self.since.clone(), self.until.clone());
        let run = crate::Run {
            dataset,
            objects,
            reprocess: self.reprocess,
            backfill: self.backfill,
            since,
            until,
            change,
        };
        let summary = lake.run(&run, &mut show)?;
        for file in &summary.being_written {
            present::note(&format!(
                "`{}` is still open for writing, and waits for the next run",
                context.short(file)
            ));
        }
        present::problems(&summary);
        match summary.runs {
            0 if run.objects.is_empty() && summary.errors.is_empty() && summary.paused.is_empty() => {
                present::note("nothing new to gate")
            }
            1.. if run.change.dry_run => {
                present::note(&format!("nothing was changed; a run would give {summary}"))
            }
            0 | 1 => {}
            _ => present::note(&summary.to_string()),
        }
        Ok(Status::of(&summary))
    }

    /// For `--reprocess`, the first argument may be an object too.
    fn dataset_and_objects(&self, context: &Context, lake: &Lake) -> Result<(Option<String>, Vec<String>)> {
        if let Some(first) = &self.dataset
            && let Err(unknown @ crate::Error::NotFound(_)) = lake.dataset(first)
        {
            if self.reprocess {
                return Ok((None, [first].into_iter().chain(&self.objects).cloned().collect()));
            }
            let object = context.locate(first).ok();
            match object
                .and_then(|object| lake.config().datasets.iter().find(|it| it.source.contains(&object)))
            {
                Some(owner) => {
                    bail!("the dataset comes before the object: `lakegate run {} {first}`", owner.name)
                }
                None => bail!(unknown),
            }
        }
        Ok((self.dataset.clone(), self.objects.clone()))
    }
}
