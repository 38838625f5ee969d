//! A ruleset on a remote table: what to ask, and what to do when the engine rejects.

use std::collections::{BTreeMap, BTreeSet};

use lakegate_dqdl::{Check, RuleType, Ruleset};
use lakegate_model::services::{SqlDialect, SqlEngine, TableName};
use lakegate_rules::pushdown::{Measurements, Pushdown, PushdownError, Task};
use lakegate_rules::{Context, Report};

use crate::pushdown::checks::{Compiler, Plan};
use crate::pushdown::matching::Reference;
use crate::pushdown::scan::Scan;
use crate::pushdown::table::Table;
use crate::pushdown::{RemoteError, quote};

/// Evaluates `ruleset` on `table`, and gives its number of records with the report. `references` has the tables
/// behind aliases.
///
/// The table is scanned once, and once more if any rule counts keys. A rule that cannot be compiled, or that
/// the engine rejects, is an `ERROR` of its own.
pub fn evaluate(
    engine: &dyn SqlEngine,
    table: &TableName,
    references: &BTreeMap<String, TableName>,
    ruleset: &Ruleset,
    context: &Context,
) -> Result<(Report, u64), RemoteError> {
    let table = Table::describe(engine, table)?;
    let pushdown = Pushdown::new(ruleset, table.schema(), context)?;
    let (tasks, mut joined) = (pushdown.tasks(), BTreeMap::new());
    let is_join =
        |check: &&Check| matches!(check.rule_type, RuleType::ReferentialIntegrity | RuleType::DatasetMatch);
    let pairings =
        tasks.iter().flat_map(|task| &task.checks).filter(is_join).filter_map(|it| pushdown.pairing(it).ok());
    for alias in BTreeSet::from_iter(pairings.map(|pairing| pairing.alias)) {
        let other = match references.get(&alias) {
            _ if alias.eq_ignore_ascii_case("primary") => Some((table.sql.clone(), table.schema())),
            Some(name) => {
                Table::describe(engine, name).map(|other| Some((other.sql.clone(), other.schema())))?
            }
            None => None,
        };
        if let Some((sql, schema)) = other {
            joined.insert(alias, Reference { sql, columns: Pushdown::new(ruleset, schema, context)? });
        }
    }
    let compiler = Compiler { pushdown: &pushdown, now: context.now, references: joined };
    let mut plans: Vec<_> = tasks.iter().map(|task| compiler.plan(task)).collect();

    let (measurements, rows) = match measure(engine, &table.sql, &tasks, &plans) {
        Err(RemoteError::Service(error)) if !error.is_transient => {
            if !set_refused_aside(engine, &table, &tasks, &mut plans)? {
                return Err(error.into());
            }
            measure(engine, &table.sql, &tasks, &plans)?
        }
        measured => measured?,
    };
    Ok((pushdown.finish(measurements)?, rows))
}

fn measure(
    engine: &dyn SqlEngine,
    source: &str,
    tasks: &[Task],
    plans: &[Plan],
) -> Result<(Measurements, u64), RemoteError> {
    let (mut measurements, mut rows, mut tasks) = (Measurements::default(), 0, tasks.iter());
    for plans in in_parts(engine.dialect(), source, plans) {
        let scan = Scan::run(engine, source, plans)?;
        for (plan, task) in plans.iter().zip(&mut tasks) {
            let measured = plan.probes.iter().map(|probe| match probe {
                Ok(probe) => scan.measurement(probe).map(Ok),
                Err(gap) => Ok(Err(gap.clone())),
            });
            measurements.add(task, measured.collect::<Result<_, _>>()?, scan.failed_rows(plan)?);
        }
        rows = scan.rows()?;
    }
    Ok((measurements, rows))
}

/// Halves `plans` until the engine takes each statement. A rule stays whole, so its counts are of one moment.
fn in_parts<'a>(dialect: SqlDialect, source: &str, plans: &'a [Plan]) -> Vec<&'a [Plan]> {
    let most_bytes = match dialect {
        SqlDialect::Athena => 262_144,
        SqlDialect::Trino => 1_000_000,
    };
    if plans.len() < 2 || Scan::length(source, plans) <= most_bytes {
        return vec![plans];
    }
    let (first, second) = plans.split_at(plans.len() / 2);
    [in_parts(dialect, source, first), in_parts(dialect, source, second)].concat()
}

/// Tries each plan on one record, which costs next to nothing, and says whether any was refused.
fn set_refused_aside(
    engine: &dyn SqlEngine,
    table: &Table,
    tasks: &[Task],
    plans: &mut [Plan],
) -> Result<bool, RemoteError> {
    // If the table itself cannot be read, no rule is to blame. Athena stores each answer, so this has no value.
    let sample = format!("(SELECT * FROM {} LIMIT 1)", table.sql);
    let counts: Vec<_> = table.columns.iter().map(|it| format!("count({})", quote::name(&it.name))).collect();
    engine.query(&format!("SELECT {} FROM {sample}", counts.join(", ")))?;
    let mut is_any_refused = false;
    for (task, plan) in tasks.iter().zip(plans) {
        match Scan::run(engine, &sample, std::slice::from_ref(plan)) {
            Err(RemoteError::Service(error)) if !error.is_transient => {
                let gap =
                    PushdownError::Unsupported(format!("the engine rejects the rule's SQL: {}", error.cause));
                *plan = Plan { probes: vec![Err(gap); task.checks.len()], verdict: None };
                is_any_refused = true;
            }
            tried => drop(tried?),
        }
    }
    Ok(is_any_refused)
}
