//! Audits, merges and maintenance. Every job is safe to repeat, and one that fails does not stop the others.

use lakegate_audit::Auditor;
use lakegate_config::{Audit, Dataset};
use lakegate_maintenance::{Job, catch_up, hourly_jobs};
use lakegate_model::RunResult;
use serde_json::{Value, json};

use crate::error::reject;
use crate::{Error, Lake, Merged, Options, Result, Sink, overdue};

/// When to run a job that has a schedule.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Timing {
    /// Whatever its schedule says.
    Now,
    /// Only if its schedule calls for it, and nobody has run it yet.
    IfDue,
}

/// What the scheduled jobs did.
#[derive(Debug)]
pub struct Scheduled {
    /// An object with the keys `recovered`, `rolled_up`, `snapshot`, `expired`, `merged` and `audited`, where they apply.
    pub done: Value,
    /// Each job that failed, with its error.
    pub errors: Vec<(String, Error)>,
}

impl Scheduled {
    fn keep_error<T>(&mut self, job: String, outcome: Result<T, impl Into<Error>>) -> Option<T> {
        outcome.map_err(|error| self.errors.push((job, error.into()))).ok()
    }
}

pub(crate) fn run_all(lake: &Lake, maintain: bool, on_audit: &mut dyn FnMut(&RunResult)) -> Scheduled {
    let mut jobs = Scheduled { done: json!({}), errors: Vec::new() };
    if maintain {
        jobs.done["rolled_up"] = json!({});
        for job in hourly_jobs(&lake.config) {
            match (job, jobs.keep_error(job.to_string(), job.run(lake.context()))) {
                (Job::RollUp(dataset), count) => jobs.done["rolled_up"][&dataset.name] = json!(count),
                (Job::Snapshot, count) => jobs.done["snapshot"] = json!(count.map(|count| count > 0)),
                (Job::Expire(dataset), Some(records @ 1..)) => {
                    jobs.done["expired"][&dataset.name] = json!(records)
                }
                (Job::Recover(dataset), Some(runs @ 1..)) => {
                    jobs.done["recovered"][&dataset.name] = json!(runs)
                }
                (Job::Optimize(dataset), Some(files @ 1..)) => {
                    jobs.done["optimized"][&dataset.name] = json!(files)
                }
                (Job::Expire(_) | Job::Recover(_) | Job::Optimize(_), _) => {}
            }
        }
    }
    jobs.errors.extend(overdue::alert_all(lake, maintain));
    // Merges come first, so that an audit of an Iceberg table sees their records.
    for dataset in shuffled(&lake.config.datasets).into_iter().filter(|dataset| dataset.upsert.is_some()) {
        let merged =
            jobs.keep_error(format!("merging `{}`", dataset.name), merge(lake, dataset, Timing::IfDue));
        if let Some((_, Merged { rows, unkeyed })) = merged.flatten() {
            jobs.done["merged"][&dataset.name] = json!({"rows": rows, "unkeyed": unkeyed});
        }
    }
    for audit in shuffled(&lake.config.audits) {
        let outcome = evaluate(lake, audit, Timing::IfDue, &mut |result| {
            on_audit(&result);
            jobs.done["audited"][&audit.name] = json!({"run_id": result.run_id, "state": result.state});
        });
        jobs.keep_error(format!("the audit `{}`", audit.name), outcome);
    }
    jobs
}

/// In a fixed order, a job that never ends in time would keep those after it from ever running.
fn shuffled<T>(jobs: &[T]) -> Vec<&T> {
    let mut jobs: Vec<_> = jobs.iter().collect();
    fastrand::shuffle(&mut jobs);
    jobs
}

/// For a lake that no schedule looks after.
pub(crate) fn maintain_if_due(lake: &Lake) -> Result<()> {
    catch_up(lake.context()).map_err(|error| Error::Maintenance(Box::new(error.into())))
}

/// A failure is only a note: who may only read the lake can still query it.
pub(crate) fn try_maintenance(lake: &Lake) {
    if let Err(error) = maintain_if_due(lake) {
        lake.options.note(&error.to_string());
    }
}

pub(crate) fn audit(
    lake: &Lake,
    name: Option<&str>,
    timing: Timing,
    on_result: Sink<RunResult>,
) -> Result<Vec<Error>> {
    let audits = match name {
        Some(name) => vec![lake.audit_named(name)?],
        None if lake.config.audits.is_empty() => reject!("the config has no audits; add `[audits.NAME]`"),
        None => lake.config.audits.iter().collect(),
    };
    let mut errors = Vec::new();
    for audit in audits {
        let mut results = Vec::new();
        let outcome = evaluate(lake, audit, timing, &mut |result| results.push(result));
        results.iter().try_for_each(&mut *on_result)?;
        lake.options.check_cancelled()?;
        errors.extend(outcome.err().map(|error| Error::Audit(audit.name.clone(), error.into())));
    }
    Ok(errors)
}

fn evaluate(lake: &Lake, audit: &Audit, timing: Timing, on_result: &mut dyn FnMut(RunResult)) -> Result<()> {
    audit.settings.valid()?;
    let masked = |mut result| {
        lake.mask(&audit.settings, &mut result);
        on_result(result);
    };
    Ok(with_auditor(lake, |auditor| match timing {
        Timing::Now => auditor.audit(audit).map(masked),
        Timing::IfDue => auditor.audit_if_due(audit, masked),
    })?)
}

pub(crate) fn merge(lake: &Lake, dataset: &Dataset, timing: Timing) -> Result<Option<(String, Merged)>> {
    let Some(upsert) = &dataset.upsert else {
        reject!("`{0}` has no table to merge into; add `[datasets.{0}.upsert]`", dataset.name);
    };
    let merged = with_auditor(lake, |auditor| match timing {
        Timing::Now => auditor.merge(dataset, upsert).map(Some),
        Timing::IfDue => auditor.merge_if_due(dataset),
    })?;
    let name = upsert.table().map_or_else(|| format!("latest.{}", dataset.name), ToString::to_string);
    Ok(merged.map(|merged| (name, merged)))
}

fn with_auditor<T>(lake: &Lake, work: impl FnOnce(Auditor) -> T) -> T {
    let Options { aws, athena_workgroup, trino_password, .. } = &lake.options;
    work(Auditor {
        lake: lake.context(),
        trino_password: trino_password.as_deref(),
        athena: &|group, results| aws.athena(group.or(athena_workgroup.as_deref()), results),
    })
}
