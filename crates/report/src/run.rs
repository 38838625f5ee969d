use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use lakegate_model::{Hold, Outcome, Rows, RuleResult, RunResult, State, binned_column};
use lakegate_privacy::Mask;
use serde::Serialize;

use crate::samples::Failing;
use crate::values::{Quotes, ShownRule, Values};

#[derive(Clone, Serialize)]
pub(crate) struct Run {
    pub(crate) id: String,
    generation: u32,
    source: String,
    /// Below the dataset's source.
    file: String,
    started_at: DateTime<Utc>,
    duration_ms: u64,
    /// Unlike the stored state, this forgives anomalies that have been accepted since.
    pub(crate) has_failed: bool,
    pub(crate) has_warnings: bool,
    pub(crate) failed_after_load: bool,
    hold: Option<Hold>,
    way_out: Option<String>,
    over_budget: bool,
    rows: Rows,
    rules: Vec<Rule>,
    /// The count of each bin, by its metric's name.
    bins: BTreeMap<String, f64>,
    /// Why a rule may have no samples.
    lack: Option<&'static str>,
    #[serde(flatten)]
    quotes: Quotes,
}

#[derive(Clone, Serialize)]
struct Rule {
    #[serde(flatten)]
    result: ShownRule,
    is_accepted: bool,
}

impl Run {
    pub(crate) fn with_way_out(self, way_out: String) -> Self {
        Self { way_out: Some(way_out), ..self }
    }

    /// `accepted` has the metrics whose values in this run are a new baseline.
    pub(crate) fn new(
        mut result: RunResult,
        failing: &Failing,
        accepted: &[String],
        values: Values,
        mask: &Mask,
    ) -> Self {
        let is_open = |rule: &&RuleResult| rule.outcome != Outcome::Pass && !is_accepted(rule, accepted);
        let is_forgiven = result.rules.iter().any(|rule| is_accepted(rule, accepted))
            && result.rules.iter().filter(is_open).all(RuleResult::only_warns)
            && result.hold.is_none()
            && !result.over_budget
            && result.rows.malformed == 0;
        let has_warnings = result.rules.iter().filter(is_open).any(RuleResult::only_warns);
        // Acceptance goes by the metrics, some of which the mask takes away.
        let acceptances: Vec<_> = result.rules.iter().map(|rule| is_accepted(rule, accepted)).collect();
        mask.result(&mut result);
        let shown = |(rule, is_accepted)| Rule { is_accepted, result: values.rule(rule) };
        let measured = result.rules.iter().flat_map(|rule| &rule.metrics).chain(&result.analyzers);
        let bins = measured.filter(|(name, _)| binned_column(name).is_some() && values.shows_metric(name));
        Self {
            bins: bins.map(|(name, count)| (name.clone(), *count)).collect(),
            file: values.file(&result.source),
            way_out: None,
            lack: failing.lack,
            failed_after_load: result.failed_after_load,
            has_failed: result.state == State::Failed && !is_forgiven,
            has_warnings,
            id: result.run_id,
            generation: result.generation,
            source: result.source,
            started_at: result.started_at,
            duration_ms: result.duration_ms,
            hold: result.hold.map(|hold| values.hold(hold)),
            over_budget: result.over_budget,
            rows: result.rows,
            rules: result.rules.into_iter().zip(acceptances).map(shown).collect(),
            quotes: values.quotes(failing.samples.clone(), result.notices),
        }
    }
}

fn is_accepted(rule: &RuleResult, accepted: &[String]) -> bool {
    let is_anomaly = |metric: &&String| {
        rule.metrics.get(*metric).is_some_and(|value| !rule.expected[*metric].contains(*value))
    };
    let mut anomalies = rule.expected.keys().filter(is_anomaly).peekable();
    rule.outcome == Outcome::Fail
        && anomalies.peek().is_some()
        && anomalies.all(|metric| accepted.contains(metric))
}
