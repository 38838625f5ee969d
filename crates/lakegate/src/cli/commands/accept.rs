use anyhow::Result;
use chrono::{NaiveDate, NaiveTime};
use clap::Args;
use lakegate_model::text::{counted, printable};

use crate::cli::context::Context;
use crate::cli::flags::ChangeFlags;
use crate::cli::{Status, present};

/// Make the latest anomalies, or the runs that last() has held, the new baseline
#[derive(Args)]
#[command(after_help = "Examples:
  lakegate accept orders                                 every metric that is off now
  lakegate accept orders --metric 'Dataset.*.RowCount'
  lakegate accept orders --since 2026-03-01              all values from that day on

Stored results stay as they are. `lakegate replay` loads the objects that were held.")]
pub(crate) struct Accept {
    /// The dataset, or audits.NAME
    dataset: String,
    /// Only this metric, by its name in a result's `metrics`
    #[arg(long, value_name = "NAME")]
    metric: Option<String>,
    /// The UTC day on which the new baseline began [default: the latest unbroken run of outliers]
    #[arg(long, value_name = "YYYY-MM-DD")]
    since: Option<NaiveDate>,
    #[command(flatten)]
    change: ChangeFlags,
}

impl Accept {
    pub(super) fn run(&self, context: &Context) -> Result<Status> {
        let since = self.since.map(|day| day.and_time(NaiveTime::MIN).and_utc());
        let accepted =
            context.lake()?.accept(&self.dataset, self.metric.as_deref(), since, &self.change.change())?;
        let has = if self.change.dry_run { "would have" } else { "has" };
        for acceptance in &accepted {
            if context.json {
                present::json(acceptance)?;
            } else {
                let runs = counted(acceptance.runs.len() as u64, "run");
                present::line(&printable(&format!(
                    "`{}` {has} a new baseline, from {runs}",
                    acceptance.metric
                )))?;
            }
        }
        match since {
            _ if !accepted.is_empty() => {}
            Some(_) => present::note("nothing to accept: all values from that day on count, and are normal"),
            None => present::note(
                "nothing to accept: the latest values are normal; `--since` reaches further back",
            ),
        }
        Ok(Status::Fine)
    }
}
