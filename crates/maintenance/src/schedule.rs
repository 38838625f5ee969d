//! The hourly jobs. Each is idempotent, and one that fails does not stop the others.

use std::fmt;

use chrono::{DateTime, Utc};
use lakegate_config::{Config, Dataset};
use lakegate_context::{DatasetContext, Doc, LakeContext, Result};
use lakegate_model::stored::Versioned;
use lakegate_query::{hour_of, monitoring_folder, take_snapshot};
use lakegate_results::{History, MANY, roll_up};
use serde::{Deserialize, Serialize};

use crate::compact::optimize;
use crate::earlier_results::complete_results;
use crate::recover::recover;
use crate::retention::apply_retention;

#[derive(Clone, Copy)]
pub enum Job<'a> {
    Recover(&'a Dataset),
    RollUp(&'a Dataset),
    /// Of `expectations`, for `expectations_report`.
    Snapshot,
    Expire(&'a Dataset),
    /// Of an Iceberg table, an index of keys and an upsert table.
    Optimize(&'a Dataset),
}

pub fn hourly_jobs(config: &Config) -> Vec<Job<'_>> {
    let mut long_jobs: Vec<_> = config.datasets.iter().map(Job::Expire).collect();
    long_jobs.extend(config.datasets.iter().map(Job::Recover));
    long_jobs.extend(config.datasets.iter().map(Job::Optimize));
    // In a fixed order, a job that never ends in time would keep those after it from ever running.
    fastrand::shuffle(&mut long_jobs);
    config.evaluated().map(Job::RollUp).chain([Job::Snapshot]).chain(long_jobs).collect()
}

impl Job<'_> {
    /// Counts the runs that it completed, the results rolled up, the snapshots taken, the records that expired, or
    /// the files merged.
    pub fn run(self, lake: LakeContext) -> Result<u64> {
        match self {
            Self::Recover(dataset) => recover(lake.dataset(dataset))?
                .into_iter()
                .map(|outcome| Ok(u64::from(outcome?.is_new)))
                .sum(),
            Self::RollUp(dataset) => {
                complete_results(lake.dataset(dataset))?;
                Ok(roll_up(lake.dataset(dataset))? as u64)
            }
            Self::Snapshot => take_snapshot(lake).map(u64::from),
            Self::Expire(dataset) => apply_retention(lake.dataset(dataset)),
            Self::Optimize(dataset) => optimize(lake.dataset(dataset)),
        }
    }
}

impl fmt::Display for Job<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Recover(dataset) => write!(formatter, "finishing the work on `{}`", dataset.name),
            Self::RollUp(dataset) => write!(formatter, "rolling up `{}`", dataset.name),
            Self::Snapshot => formatter.write_str("the snapshot"),
            Self::Expire(dataset) => write!(formatter, "expiring the quarantine of `{}`", dataset.name),
            Self::Optimize(dataset) => write!(formatter, "optimizing the table of `{}`", dataset.name),
        }
    }
}

/// The hours in which each kind of job was last done. It only saves time.
#[derive(Default, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Done {
    version: u32,
    rolled_up: Option<DateTime<Utc>>,
    snapshot: Option<DateTime<Utc>>,
    expired: Option<DateTime<Utc>>,
    optimized: Option<DateTime<Utc>>,
}

impl Versioned for Done {
    const VERSION: u32 = 1;
}

impl Done {
    fn hour_of(&mut self, job: Job) -> &mut Option<DateTime<Utc>> {
        match job {
            Job::Recover(_) | Job::RollUp(_) => &mut self.rolled_up,
            Job::Snapshot => &mut self.snapshot,
            Job::Expire(_) => &mut self.expired,
            Job::Optimize(_) => &mut self.optimized,
        }
    }
}

/// Does the jobs that are due, in a lake that no schedule looks after. If none is, it costs one read, and a short
/// listing for each dataset.
pub fn catch_up(lake: LakeContext) -> Result<()> {
    let document = Doc::<Done>::new(lake.store(), monitoring_folder(lake).join("upkeep.json"));
    let mut before = document.get()?.unwrap_or_default();
    let (mut done, hour, mut failures) = (before, Some(hour_of(lake.now())), Vec::new());
    for job in hourly_jobs(lake.config) {
        let is_due = match job {
            // That is for `run` to do, and to tell of.
            Job::Recover(_) => continue,
            Job::RollUp(dataset) if before.rolled_up == hour => many_wait(lake.dataset(dataset)),
            Job::Snapshot if lake.config.datasets.iter().all(|dataset| dataset.expectations.is_empty()) => {
                continue;
            }
            Job::Expire(dataset) if dataset.quarantine_retention.is_none() => continue,
            _ => Ok(*before.hour_of(job) != hour),
        };
        match is_due.and_then(|is_due| is_due.then(|| job.run(lake)).transpose()) {
            Ok(_) => *done.hour_of(job) = hour,
            Err(error) => failures.push((job, error)),
        }
    }
    for (job, _) in &failures {
        *done.hour_of(*job) = *before.hour_of(*job);
    }
    if done != before {
        document.overwrite(&Done { version: Done::VERSION, ..done })?;
    }
    failures.into_iter().next().map_or(Ok(()), |(_, error)| Err(error))
}

fn many_wait(cx: DatasetContext) -> Result<bool> {
    let history = History::of(cx);
    let newest = history.list(MANY)?;
    let Some(last) = newest.get(MANY - 1) else { return Ok(false) };
    Ok(history.archive()?.ends_before(&last.id))
}
