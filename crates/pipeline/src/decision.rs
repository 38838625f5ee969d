//! From counts and rule outcomes to the decision to load or hold an object.

use std::collections::BTreeMap;
use std::time::Instant;

use chrono::{DateTime, Utc};
use lakegate_config::{Budget, Dataset, OnRulesetFailure};
use lakegate_keys::NewKeys;
use lakegate_ledger::Precedent;
use lakegate_model::stored::Versioned;
use lakegate_model::text::{counted, grouped, listed};
use lakegate_model::{
    Action, Cause, ColumnType, Hold, HoldCause, Location, Migration, Outcome, Rows, RuleResult, RunResult,
    Schema, State,
};
use lakegate_privacy::{Mask, Sample};
use lakegate_reader::Dialect;
use lakegate_rules::Report;

pub struct RunInfo {
    pub run_id: String,
    pub generation: u32,
    pub is_backfill: bool,
    pub source: String,
    pub landed_at: Option<DateTime<Utc>>,
    pub event_time: Option<DateTime<Utc>>,
    pub started_at: DateTime<Utc>,
    /// What stays out of the result.
    pub(crate) mask: Mask,
    dataset: Option<String>,
    owner: Option<String>,
    config_version: Option<String>,
    stopwatch: Instant,
}

impl RunInfo {
    /// The run id is set later: it depends on the content.
    pub fn new(started_at: DateTime<Utc>, dataset: Option<&Dataset>, source: &Location) -> Self {
        Self {
            run_id: String::new(),
            generation: 0,
            is_backfill: false,
            source: source.to_string(),
            landed_at: None,
            event_time: None,
            started_at,
            mask: dataset.map(Mask::for_storage).unwrap_or_default(),
            dataset: dataset.map(|dataset| dataset.name.clone()),
            owner: dataset.and_then(|dataset| dataset.owner.clone()),
            config_version: dataset.and_then(|dataset| dataset.config_version.clone()),
            stopwatch: Instant::now(),
        }
    }

    pub fn file_stem(&self) -> String {
        if self.generation == 0 {
            self.run_id.clone()
        } else {
            format!("{}-r{}", self.run_id, self.generation)
        }
    }
}

#[derive(Default)]
pub struct Evaluation {
    /// The dispositions that the records meet unless the object is held.
    pub rows: Rows,
    pub hold: Option<Hold>,
    pub notices: Vec<String>,
    pub schema: Schema,
    pub dialect: Option<Dialect>,
    pub other_dialects: BTreeMap<Location, Dialect>,
    pub samples: Vec<Sample>,
    pub new_keys: NewKeys,
    pub precedents: Vec<Precedent>,
    /// The columns whose stored types are too narrow for some values.
    pub(crate) wider: Vec<(String, ColumnType)>,
    /// What has to be done to the table before it can take the records as they were typed.
    pub widening: Option<Migration>,
    pub(crate) causes: Vec<Cause>,
    rules: Vec<RuleResult>,
    analyzers: BTreeMap<String, f64>,
    failed_after_load: bool,
    over_budget: bool,
}

impl Evaluation {
    pub fn broken_off(hold: Hold, rows: Rows) -> Self {
        Self { rows, hold: Some(hold), ..Self::default() }
    }

    /// An object that `is_loaded` is past the policies that apply to an object as a whole.
    pub fn reach(
        dataset: &Dataset,
        rows: Rows,
        report: Report,
        hold: Option<Hold>,
        mostly_failed: Option<String>,
        is_loaded: bool,
    ) -> Self {
        let Report { mut rules, analyzers, unevaluated, mut notices } = report;
        // An empty file has no columns for an expectation to find, and no record that violates it.
        for expectation in rules.iter_mut().filter(|rule| rule.action.is_some() && rows.read == 0) {
            (expectation.outcome, expectation.message) = (Outcome::Pass, None);
        }
        let ruleset_failure = ruleset_failure(&rules, rows).filter(|_| !is_loaded);
        let alert = overspending("alert_above", dataset.alert_above.as_ref(), rows).filter(|_| !is_loaded);
        let excess = overspending("hold_above", dataset.hold_above.as_ref(), rows).filter(|_| !is_loaded);
        let over_budget = alert.is_some() || excess.is_some();
        notices.extend(alert);

        // Without records there is nothing to get wrong, and an empty file has no columns to find.
        let cannot_judge = (!unevaluated.is_empty() && rows.read > rows.malformed)
            .then(|| format!("fix the rule or the file: {}", unevaluated.join("; ")));
        let fails_fast =
            ruleset_failure.as_ref().filter(|_| dataset.on_ruleset_failure == OnRulesetFailure::Fail);
        let causes = [
            (HoldCause::CannotJudge, cannot_judge),
            (HoldCause::Expectation, fatal_violation(&rules).filter(|_| !is_loaded)),
            (
                HoldCause::Ruleset,
                fails_fast.map(|why| {
                    format!("{why}, and `on_ruleset_failure` is `fail`; fix the file or the rules")
                }),
            ),
            (
                HoldCause::Budget,
                excess.map(|why| format!("{why}; fix the file or the rules, or raise the budget")),
            ),
            (HoldCause::MostlyFailed, mostly_failed.filter(|_| dataset.hold_above.is_none() && !is_loaded)),
        ];
        let hold = hold
            .or_else(|| causes.into_iter().find_map(|(cause, reason)| Some(Hold { cause, reason: reason? })));
        let failed_after_load = hold.is_none()
            && ruleset_failure.is_some()
            && dataset.on_ruleset_failure == OnRulesetFailure::FailAfterLoad;
        Self { rows, hold, notices, rules, analyzers, failed_after_load, over_budget, ..Self::default() }
    }

    pub fn into_result(self, info: RunInfo, outputs: Vec<String>) -> RunResult {
        let scored = self.rules.iter().filter(|rule| !rule.only_warns());
        let (total, passed) =
            (scored.clone().count(), scored.filter(|rule| rule.outcome == Outcome::Pass).count());
        let failed = self.hold.is_some() || self.over_budget || self.rows.malformed > 0 || passed < total;
        let is_held = self.hold.is_some();
        let all_held = Rows { read: self.rows.read, held: self.rows.read, ..Rows::default() };
        let mut result = RunResult {
            version: RunResult::VERSION,
            run_id: info.run_id,
            generation: info.generation,
            dataset: info.dataset,
            audit: None,
            source: info.source,
            state: if failed { State::Failed } else { State::Succeeded },
            loaded: self.hold.is_none(),
            score: (total > 0).then(|| passed as f64 / total as f64),
            rows: if self.hold.is_some() { all_held } else { self.rows },
            causes: self.causes,
            rules: self.rules,
            analyzers: self.analyzers,
            notices: self.notices,
            outputs,
            hold: self.hold,
            failed_after_load: self.failed_after_load,
            over_budget: self.over_budget,
            backfill: info.is_backfill,
            withdrawn: None,
            widened: self.widening.and_then(|it| it.widening).filter(|_| !is_held).unwrap_or_default().1,
            closed: None,
            owner: info.owner,
            config_version: info.config_version,
            landed_at: info.landed_at,
            event_time: info.event_time,
            started_at: info.started_at,
            duration_ms: info.stopwatch.elapsed().as_millis() as u64,
        };
        info.mask.stored_result(&mut result);
        result
    }
}

fn ruleset_failure(rules: &[RuleResult], rows: Rows) -> Option<String> {
    let failed = rules.iter().filter(|rule| rule.action.is_none() && rule.outcome != Outcome::Pass);
    let names: Vec<_> = failed.map(|rule| &rule.name).collect();
    let parts = [
        (!names.is_empty()).then(|| format!("{} did not pass", listed(names))),
        (rows.malformed > 0)
            .then(|| format!("{} could not be parsed or typed", counted(rows.malformed, "record"))),
    ];
    parts.into_iter().flatten().reduce(|rules, records| format!("{rules}, {records}"))
}

fn fatal_violation(rules: &[RuleResult]) -> Option<String> {
    let rule = rules.iter().find(|rule| rule.action == Some(Action::Fail) && rule.failed_rows > 0)?;
    Some(format!(
        "{} violated `{}`, whose `on_violation` is `fail`; fix the file or the expectation",
        counted(rule.failed_rows, "record"),
        rule.name
    ))
}

fn overspending(key: &str, budget: Option<&Budget>, rows: Rows) -> Option<String> {
    let bad = rows.quarantined + rows.dropped;
    let budget = budget.filter(|budget| budget.is_exceeded(bad, rows.read))?;
    Some(format!(
        "{} of {} failed, which is more than `{key}` ({budget})",
        grouped(bad),
        counted(rows.read, "record")
    ))
}
