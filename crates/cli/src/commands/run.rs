use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use clap::Args;
use lakegate_config::{Config, Dataset};
use lakegate_gate::{Gate, Gated};
use lakegate_model::text::counted;
use lakegate_model::{Location, Rows};
use lakegate_store::Entry;
use lakegate_tables::monitoring;

use crate::Status;
use crate::context::{Context, dataset_named};
use crate::present::{self, Mood};

/// Gate the objects that have not been gated, oldest first
#[derive(Args)]
#[command(after_help = "Examples:
  lakegate run                                     every dataset
  lakegate run orders --watch                      one dataset, until you stop it
  lakegate run orders lake/landing/orders/a.csv    one object, or its stored result

The exit status is 1 if an object is held, or fails under `fail_after_load`. It is safe to stop a run at any
moment, and to start several at once.")]
pub(crate) struct Run {
    /// The dataset [default: all]
    dataset: Option<String>,
    /// Paths or URIs in the dataset's source
    #[arg(value_name = "OBJECT", conflicts_with = "watch")]
    objects: Vec<String>,
    /// Keep going: gate objects as they land, and follow changes to the config
    #[arg(long)]
    watch: bool,
    /// Seconds between two looks at the source. An object must stay unchanged for that long
    #[arg(long, requires = "watch", value_name = "SECONDS", default_value = "1", value_parser = parse_seconds)]
    interval: Duration,
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.filter(|seconds| !seconds.is_zero()).ok_or("write a number above 0")
}

impl Run {
    pub(super) fn run(&self, context: &Context) -> Result<Status> {
        let config = context.config()?;
        let datasets = chosen_datasets(context, &config, self.dataset.as_deref())?;
        if self.watch {
            return super::watch::watch(context, self.dataset.as_deref(), self.interval);
        }

        let mut round = Round::new(context, &config);
        for dataset in datasets {
            if self.objects.is_empty() {
                if matches!(&dataset.source, Location::Local(path) if !path.is_dir()) {
                    present::note(&format!(
                        "`{}`, the source of `{}`, is no folder yet",
                        context.short(&dataset.source),
                        dataset.name
                    ));
                }
                round.gate_backlog(dataset, |_| true);
            }
            for object in &self.objects {
                round.gate_named(dataset, &context.locate(object)?);
            }
        }
        round.errors.iter().for_each(present::error);
        // The objects have had their verdicts, so this has no say in the exit status.
        if let Err(error) = round.catch_up() {
            present::note(&error.to_string());
        }
        match round.runs {
            0 if self.objects.is_empty() && round.errors.is_empty() => present::note("nothing new to gate"),
            0 | 1 => {}
            runs => present::note(&format!("{}; {}", counted(runs, "object"), present::fates(round.rows))),
        }
        Ok(if round.errors.is_empty() { round.status } else { Status::Trouble })
    }
}

pub(super) fn chosen_datasets<'a>(
    context: &Context,
    config: &'a Config,
    name: Option<&str>,
) -> Result<Vec<&'a Dataset>> {
    let Some(name) = name else { return Ok(config.datasets.iter().collect()) };
    if let (None, Ok(object)) = (config.dataset(name), context.locate(name))
        && let Some(owner) = config.datasets.iter().find(|dataset| dataset.source.contains(&object))
    {
        bail!("the dataset comes before the object: `lakegate run {} {name}`", owner.name);
    }
    Ok(vec![dataset_named(config, name)?])
}

/// One go through what waits. Trouble with one object does not stop the others.
pub(super) struct Round<'a> {
    context: &'a Context,
    gate: Gate<'a>,
    runs: u64,
    rows: Rows,
    status: Status,
    pub(super) errors: Vec<anyhow::Error>,
}

impl<'a> Round<'a> {
    pub(super) fn new(context: &'a Context, config: &'a Config) -> Self {
        let gate = Gate { environment: &context.environment, config };
        Self { context, gate, runs: 0, rows: Rows::default(), status: Status::Fine, errors: Vec::new() }
    }

    pub(super) fn gate_backlog(&mut self, dataset: &Dataset, mut is_ready: impl FnMut(&Entry) -> bool) {
        let mut backlog = match self.gate.backlog(dataset) {
            Ok(backlog) => backlog,
            Err(error) => return self.errors.push(error.into()),
        };
        backlog.resumed.into_iter().for_each(|resumed| self.report(resumed, false));
        backlog.pending.retain(|entry| is_ready(entry));
        for entry in backlog.pending {
            match self.context.progress.during(|| self.gate.run(dataset, &entry.location)) {
                Err(error) if error.is_about_dataset() => return self.errors.push(error.into()),
                // It was deleted after the listing, so nothing waits.
                Err(error) if error.is_missing(&entry.location) => {}
                outcome => self.report(outcome, false),
            }
        }
    }

    pub(super) fn catch_up(&self) -> Result<()> {
        monitoring::catch_up(self.gate).map_err(|error| anyhow!("the hourly upkeep is put off: {error}"))
    }

    fn gate_named(&mut self, dataset: &Dataset, object: &Location) {
        let outcome = self.context.progress.during(|| self.gate.run(dataset, object));
        self.report(outcome, true);
    }

    fn report(&mut self, outcome: lakegate_gate::Result<Gated>, was_named: bool) {
        match outcome {
            Ok(gated) if gated.is_new || was_named => {
                self.runs += 1;
                self.rows += gated.result.rows;
                self.status = self.status.max(Status::failed_if(gated.result.stops_pipeline()));
                self.errors.extend(present::gated(self.context, &gated, Mood::Gated).err().map(Into::into));
            }
            Ok(_) => {}
            Err(error) => self.errors.push(error.into()),
        }
    }
}
