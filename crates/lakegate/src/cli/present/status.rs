use std::io;

use crate::{DatasetStatus, Held, Incomplete, Operation, Pause, RunResult, RunSummary, SubjectStatus};
use chrono::{DateTime, Utc};
use console::style;
use lakegate_ingest::{short_id, way_out_of_failure};
use lakegate_model::Outcome;
use lakegate_model::text::{counted, grouped, printable};
use serde_json::{Value, json};

use super::{Table, error, json, line, note};
use crate::cli::context::Context;
use crate::stream::ShardStatus;

const PENDING_SHOWN: usize = 5;
const HELD_SHOWN: usize = 20;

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
        fact("", &held.way_out(dataset))?;
    }
    more(held.len(), HELD_SHOWN)?;
    for result in failed.iter().rev().take(HELD_SHOWN) {
        let what =
            result.audit.as_ref().map_or(context.short(&result.source), |name| format!("audit {name}"));
        fact("failed", &format!("{what}  run {}", short_id(&result.run_id)))?;
        failed_rules(result).try_for_each(|rule| fact("", rule))?;
        fact("", &way_out_of_failure(dataset, result))?;
    }
    more(failed.len(), HELD_SHOWN)?;
    for work in unfinished {
        fact("unfinished", &work.describe(dataset, |source| context.short(&source)))?;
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
            "way_out": held.way_out(dataset),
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
            "remedy": way_out_of_failure(dataset, result),
        })
    };
    let last_load = status.last_load.as_ref().map(|load| &load.result).map(|result| {
        json!({"time": result.started_at, "run_id": result.run_id, "source": result.source, "rows": result.rows})
    });
    json!({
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
