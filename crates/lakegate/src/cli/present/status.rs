use std::io;

use crate::{
    DatasetStatus, Held, Incomplete, Operation, Pause, RunResult, RunSummary, SubjectStatus, Unfinished,
};
use chrono::{DateTime, Utc};
use console::style;
use lakegate_model::text::{counted, grouped, printable};
use lakegate_model::{HoldCause, Outcome};
use serde_json::{Value, json};

use super::{Table, error, json, line, note};
use crate::cli::context::Context;
use crate::stream::ShardStatus;

const PENDING_SHOWN: usize = 5;
const HELD_SHOWN: usize = 20;
/// Enough of a run's id to name it in a command.
const ID_DIGITS: usize = 12;

pub(crate) fn status(context: &Context, subject: &SubjectStatus) -> io::Result<()> {
    if context.json {
        return json(&document(subject));
    }
    let SubjectStatus { name: dataset, objects: status, failed, shards } = subject;
    let DatasetStatus {
        pending,
        incomplete,
        late,
        held,
        quarantined,
        unapplied_changes,
        paused,
        unfinished,
        last_load,
    } = status;
    let fact = |label: &str, text: &str| line(&format!("  {label:<12}{}", printable(text)));
    let more = |all: usize, shown: usize| match all.saturating_sub(shown) {
        0 => Ok(()),
        rest => fact("", &format!("… and {} more; `--json` lists all", grouped(rest as u64))),
    };
    let counts = format!(
        "{} pending, {} held, {} in quarantine",
        grouped(pending.len() as u64),
        grouped(held.len() as u64),
        counted(*quarantined, "record")
    );
    line(&format!("{}  {counts}", style(dataset).bold()))?;
    let load = last_load.as_ref().map(|load| &load.result).map(|result| {
        format!("{}  {}  {}", time(result.started_at), context.short(&result.source), result.rows)
    });
    fact("last load", load.as_deref().unwrap_or("none"))?;
    for ShardStatus { shard, offset, age_seconds, lag_seconds, .. } in shards.iter().take(HELD_SHOWN) {
        let [age, lag] = [age_seconds, lag_seconds].map(|seconds| span(*seconds));
        fact("shard", &format!("{shard}  at {offset}  newest message {age} old, landed after {lag}"))?;
    }
    more(shards.len(), HELD_SHOWN)?;
    if let Some(changes @ 1..) = *unapplied_changes {
        let changes = counted(changes, "change");
        fact(
            "stale",
            &format!(
                "the upsert table lacks {changes} in quarantine; fix the cause, and `lakegate replay {dataset}`"
            ),
        )?;
    }
    late.iter().try_for_each(|late| fact("late", &late.to_string()))?;
    paused.iter().try_for_each(|paused| fact("paused", &pause(paused)))?;
    pending.iter().take(PENDING_SHOWN).try_for_each(|object| fact("pending", &context.short(object)))?;
    more(pending.len(), PENDING_SHOWN)?;
    for Incomplete { folder, since, reason } in incomplete.iter().take(HELD_SHOWN) {
        fact("incomplete", &format!("{}  since {}", context.short(folder), time(*since)))?;
        fact("", reason)?;
    }
    more(incomplete.len(), HELD_SHOWN)?;
    for held in held.iter().take(HELD_SHOWN) {
        fact(
            "held",
            &format!("{}  run {}", context.short(&held.result.source), short_id(&held.result.run_id)),
        )?;
        held.result.hold.iter().try_for_each(|hold| fact("", &hold.reason))?;
        fact("", &remedy(dataset, held))?;
    }
    more(held.len(), HELD_SHOWN)?;
    for result in failed.iter().rev().take(HELD_SHOWN) {
        let what =
            result.audit.as_ref().map_or(context.short(&result.source), |name| format!("audit {name}"));
        fact("failed", &format!("{what}  run {}", short_id(&result.run_id)))?;
        failed_rules(result).try_for_each(|rule| fact("", rule))?;
        fact("", &failure_remedy(dataset, result))?;
    }
    more(failed.len(), HELD_SHOWN)?;
    for work in unfinished {
        let work = match work {
            Unfinished::Commit { source, .. } => {
                format!("a change to the records of {}", context.short(source))
            }
            Unfinished::Announcement { source, .. } => {
                format!("telling Glue and the event bus of {}", context.short(source))
            }
            Unfinished::Compaction => "a rewrite of curated files".to_owned(),
            Unfinished::Migration => "a migration".to_owned(),
            Unfinished::Merge => "taking withdrawn rows out of the upsert table".to_owned(),
            Unfinished::Erasure => "an erasure".to_owned(),
        };
        fact("unfinished", &format!("{work}; if it was interrupted, `lakegate run {dataset}` finishes it"))?;
    }
    Ok(())
}

fn document(SubjectStatus { name: dataset, objects: status, failed, shards }: &SubjectStatus) -> Value {
    let held = |held: &Held| {
        let (result, hold) = (&held.result, held.result.hold.as_ref());
        json!({
            "run_id": result.run_id,
            "source": result.source,
            "since": result.started_at,
            "cause": hold.map(|hold| hold.cause),
            "reason": hold.map(|hold| &hold.reason),
            "deleted": held.is_deleted,
            "way_out": remedy(dataset, held),
        })
    };
    let incomplete =
        |it: &Incomplete| json!({"folder": it.folder.to_string(), "since": it.since, "reason": it.reason});
    let failure = |result: &RunResult| {
        json!({
            "run_id": result.run_id,
            "source": result.source,
            "audit": result.audit,
            "since": result.started_at,
            "rules": failed_rules(result).collect::<Vec<_>>(),
            "remedy": failure_remedy(dataset, result),
        })
    };
    let last_load = status.last_load.as_ref().map(|load| &load.result).map(|result| {
        json!({"time": result.started_at, "run_id": result.run_id, "source": result.source, "rows": result.rows})
    });
    json!({
        "version": crate::cli::JSON_VERSION,
        "dataset": dataset,
        "pending": status.pending.iter().map(ToString::to_string).collect::<Vec<_>>(),
        "incomplete": status.incomplete.iter().map(incomplete).collect::<Vec<_>>(),
        "late": status.late,
        "held": status.held.iter().map(held).collect::<Vec<_>>(),
        "failed": failed.iter().map(failure).collect::<Vec<_>>(),
        "quarantined": status.quarantined,
        "unapplied_changes": status.unapplied_changes,
        "paused": status.paused,
        "unfinished": status.unfinished,
        "last_load": last_load,
        "shards": shards,
    })
}

fn failed_rules(result: &RunResult) -> impl Iterator<Item = &str> {
    result.rules.iter().filter(|rule| rule.outcome != Outcome::Pass).map(|rule| rule.rule.as_str())
}

fn failure_remedy(dataset: &str, result: &RunResult) -> String {
    let run = format!("{dataset} --run {}", short_id(&result.run_id));
    let otherwise = match &result.audit {
        Some(name) => format!("fix the table and `lakegate audit {name}`"),
        None => format!("take its records out with `lakegate retract {run}`"),
    };
    format!("{otherwise}, or acknowledge it with `lakegate dismiss {run} --reason TEXT`")
}

fn remedy(dataset: &str, held: &Held) -> String {
    let run = format!("{dataset} --run {}", short_id(&held.result.run_id));
    let dismiss = format!("`lakegate dismiss {run} --reason TEXT`");
    let cause = held.result.hold.as_ref().map(|hold| hold.cause);
    if held.is_deleted {
        format!("the object has been deleted; deliver a fixed one under its key, or {dismiss}")
    } else if held.is_pending {
        "the object or its setting has changed, so the next run gates it again".to_owned()
    } else if held.result.was_evaluated() {
        format!("deliver a fixed file, or fix the config and `lakegate replay {run}`, or {dismiss}")
    } else if cause == Some(HoldCause::Overwrite) {
        format!("set `on_overwrite` and `lakegate run {dataset}`, or {dismiss}")
    } else if cause == Some(HoldCause::Duplicate) {
        format!("{dismiss}, or set `on_duplicate` and `lakegate run {dataset}`")
    } else {
        format!("remove the cause and `lakegate run {dataset}`, or {dismiss}")
    }
}

/// `since 2025-03-01 09:00:00 UTC, by ops@host: the reason`.
pub(crate) fn pause(Pause { since, who, reason }: &Pause) -> String {
    let reason = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    format!("since {}, by {who}{reason}", time(*since))
}

pub(crate) fn problems(summary: &RunSummary) {
    for (name, paused) in &summary.paused {
        note(&format!("`{name}` is paused {}; its objects wait for `lakegate resume {name}`", pause(paused)));
    }
    summary.errors.iter().for_each(|each| error(each));
}

pub(crate) fn operations(context: &Context, operations: &[Operation]) -> io::Result<()> {
    if context.json {
        return operations.iter().try_for_each(json);
    }
    if operations.is_empty() {
        note("no change is on record");
    }
    let mut table = Table::new(["time", "who", "what", "why", "outcome"]);
    for Operation { time: began, action, outcome, .. } in operations {
        let subject = action.subject.as_ref().map(|subject| context.short(subject));
        let what = [Some(action.command.clone()), action.dataset.clone(), subject];
        table.push([
            time(*began),
            action.who.clone(),
            what.into_iter().flatten().collect::<Vec<_>>().join(" "),
            action.reason.clone().unwrap_or_default(),
            outcome.clone().unwrap_or_else(|| "did not finish, or is going on".to_owned()),
        ]);
    }
    table.print()
}

fn time(time: DateTime<Utc>) -> String {
    time.format("%Y-%m-%d %H:%M:%S UTC").to_string()
}

fn span(seconds: u64) -> String {
    match seconds {
        ..120 => format!("{seconds} s"),
        120..7_200 => format!("{} min", seconds / 60),
        7_200..172_800 => format!("{} h", seconds / 3_600),
        _ => format!("{} days", seconds / 86_400),
    }
}

fn short_id(run_id: &str) -> &str {
    run_id.get(..ID_DIGITS).unwrap_or(run_id)
}
