//! A top-level DQDL rule: its checks, and how their outcomes combine.

use std::collections::BTreeMap;

use arrow::array::RecordBatch;
use lakegate_dqdl::{Connective, Rule, RuleKind};
use lakegate_model::text::counted;
use lakegate_model::{
    CompositeRules, FilteredRows, GroupResult, HistoryPoint, Outcome, RowPolicy, RuleOptions, RuleResult,
    binned_column,
};

use crate::binder::Binder;
use crate::check::{BoundCheck, Seen};
use crate::error::{BindError, EvaluationError, RuleError};
use crate::groups::{GroupStates, Grouping, Groups};
use crate::outcome::{Finding, Report};
use crate::row_outcomes::Verdicts;
use crate::state::{MetricState, count};
use crate::types;

pub(crate) struct BoundRule {
    rule: Rule,
    pub(crate) policy: RowPolicy,
    options: RuleOptions,
    is_row_level: bool,
    /// From left to right.
    checks: Vec<Result<BoundCheck, RuleError>>,
    groups: Option<Groups>,
}

#[derive(Debug, Clone)]
pub(crate) struct RuleState {
    pub(crate) failed: u64,
    checks: Vec<MetricState>,
    groups: GroupStates,
}

impl RuleState {
    pub(crate) fn merge(&mut self, other: Self) {
        self.failed += other.failed;
        self.checks.iter_mut().zip(other.checks).for_each(|(state, other)| state.merge(other));
        self.groups.merge(other.groups);
    }
}

pub(crate) fn policy_named(name: &str) -> Option<RowPolicy> {
    RowPolicy::NAMES.iter().find(|(known, _)| *known == name).map(|(_, policy)| *policy)
}

pub(crate) fn is_row_level(rule: &Rule) -> bool {
    rule.checks().into_iter().all(types::is_row_level)
}

impl BoundRule {
    pub(crate) fn bind(
        rule: &Rule,
        default: RowPolicy,
        binder: &mut Binder,
    ) -> Result<Self, EvaluationError> {
        let grouping = Grouping::of(rule, &binder.primary).and_then(|grouping| match grouping {
            Some(_) if binder.measurements.is_some() => Err(RuleError::new(
                "groups cannot be compiled to SQL; put the rule in an audit with `engine = \"local\"`",
            )),
            grouping => Ok(grouping),
        });
        binder.grouping = grouping.clone().unwrap_or_default();
        let checks = rule.checks().into_iter().map(|check| match &grouping {
            Ok(_) => BindError::split(BoundCheck::bind(check, binder)),
            Err(error) => Ok(Err(error.clone())),
        });
        Ok(Self {
            checks: checks.collect::<Result<_, _>>()?,
            groups: binder
                .grouping
                .take()
                .map(|grouping| Groups::bind(grouping, rule, binder))
                .transpose()?,
            options: binder.context.options,
            policy: rule
                .label(RowPolicy::KEY)
                .and_then(|label| policy_named(&label.value))
                .unwrap_or(default),
            is_row_level: is_row_level(rule),
            rule: rule.clone(),
        })
    }

    pub(crate) fn empty_state(&self) -> RuleState {
        RuleState {
            failed: 0,
            checks: vec![MetricState::default(); self.checks.len()],
            groups: GroupStates::default(),
        }
    }

    /// `None` if the rule has no outcome on records.
    pub(crate) fn evaluate(&self, batch: &RecordBatch, state: &mut RuleState) -> Option<Verdicts> {
        let checks = self.checks.iter().zip(&mut state.checks);
        let seen: Vec<_> = checks.map(|(bound, state)| bound.as_ref().ok()?.observe(batch, state)).collect();
        let seen = seen.into_iter().collect::<Option<Vec<_>>>()?;
        let verdicts = self.verdicts(&seen);
        state.failed += verdicts.as_ref().map_or(0, |verdicts| count(&verdicts.failed));
        match self.groups.as_ref().map(|groups| groups.grouping.ids(batch)) {
            Some(Ok(ids)) => state.groups.add(ids, seen, verdicts.as_ref().map(|it| it.failed.clone())),
            Some(Err(error)) => state.checks.iter_mut().for_each(|state| state.error = Some(error.clone())),
            None => {}
        }
        verdicts
    }

    fn verdicts(&self, seen: &[Seen]) -> Option<Verdicts> {
        let of_check = |Seen { selected, observation }: &Seen| {
            let complies = observation.complies.as_ref().filter(|_| self.is_row_level)?;
            let verdicts = Verdicts::failing(selected & &!complies);
            Some(match self.options.filtered_rows {
                FilteredRows::Passed => verdicts,
                FilteredRows::Skipped => Verdicts { passed: selected & complies, ..verdicts },
            })
        };
        let all: Vec<_> = seen.iter().map(of_check).collect::<Option<_>>()?;
        combine(&self.rule, &mut all.into_iter(), &|connective, a, b| Verdicts::join(connective, &a, &b))
    }

    pub(crate) fn report(&self, name: String, mut state: RuleState, columns: &[String], report: &mut Report) {
        let group_states = std::mem::take(&mut state.groups);
        let checks = || self.checks.iter().zip(&state.checks);
        let error = checks().find_map(|(bound, state)| bound.as_ref().err().or(state.error.as_ref()));
        let (mut finding, groups) = match (&self.groups, error) {
            (Some(_), Some(error)) => (error.clone().into(), Vec::new()),
            (Some(groups), None) => self.judge_groups(groups, group_states, columns),
            (None, _) => {
                let findings = checks().map(|(bound, state)| match bound {
                    Ok(bound) => bound.conclude(state, columns),
                    Err(error) => error.clone().into(),
                });
                (self.judge(findings.collect(), state.failed), Vec::new())
            }
        };
        report.analyzers.extend(finding.metrics.extract_if(.., |name, _| binned_column(name).is_some()));

        let removes_rows =
            self.is_row_level && matches!(self.policy, RowPolicy::Quarantine | RowPolicy::Drop);
        if let Some(error) = error.filter(|_| removes_rows) {
            report.unevaluated.push(format!("`{}` cannot evaluate records: {}", self.rule, error.message));
        }
        if let Some(errors) = state.checks.iter().map(|state| state.errors).max().filter(|errors| *errors > 0)
        {
            let records = counted(errors, "record");
            report
                .notices
                .push(format!("the `where` of {name} ran into an error on {records}, which it let through"));
        }

        report.rules.push(RuleResult {
            name,
            rule: self.rule.to_string(),
            dimension: self.rule.checks().first().map(|check| types::definition(check.rule_type).dimension),
            action: None,
            outcome: finding.outcome,
            failed_rows: state.failed,
            message: finding.message,
            expected: finding.expected,
            metrics: finding.metrics,
            groups,
            labels: self.rule.labels.iter().map(|label| (label.key.clone(), label.value.clone())).collect(),
        });
    }

    fn judge_groups(
        &self,
        groups: &Groups,
        states: GroupStates,
        columns: &[String],
    ) -> (Finding, Vec<GroupResult>) {
        groups.judge(
            states,
            self.checks.len(),
            |states: &[MetricState], failed, history: &[HistoryPoint], is_absent| {
                let checks = self.checks.iter().flatten().zip(states);
                self.judge(
                    checks
                        .map(|(bound, state)| bound.conclude_with(state, columns, history, is_absent))
                        .collect(),
                    failed,
                )
            },
        )
    }

    /// One finding for those of its checks, on records of which `failed` fail the rule.
    fn judge(&self, mut findings: Vec<Finding>, failed: u64) -> Finding {
        if findings.len() == 1 {
            return findings.remove(0);
        }
        let is_by_row = self.options.composite_rules == CompositeRules::Row
            && self.is_row_level
            && self.rule.checks().into_iter().all(|check| types::target_of(check).is_none())
            && findings.iter().all(|finding| !finding.is_void);
        let (outcome, message) = match failed {
            0 if is_by_row => (Outcome::Pass, None),
            _ if is_by_row => {
                (Outcome::Fail, Some(format!("the parts, combined, fail {}", counted(failed, "record"))))
            }
            _ => {
                let outcome = self.outcome(&findings);
                let agreeing =
                    findings.iter().filter(|it| (it.outcome == Outcome::Pass) == (outcome == Outcome::Pass));
                (outcome, agreeing.filter_map(|it| it.message.clone()).reduce(|a, b| format!("{a}; {b}")))
            }
        };
        Finding {
            miss: findings.iter().map(|finding| finding.miss).fold(0.0, f64::max),
            expected: findings.iter().flat_map(|finding| finding.expected.clone()).collect(),
            // Of two checks with one metric, the first has the name.
            metrics: findings
                .into_iter()
                .rev()
                .flat_map(|finding| finding.metrics)
                .collect::<BTreeMap<_, _>>(),
            ..Finding::bare(outcome, message)
        }
    }

    fn outcome(&self, findings: &[Finding]) -> Outcome {
        let mut passed = findings.iter().map(|finding| finding.outcome == Outcome::Pass);
        let passed = combine(&self.rule, &mut passed, &|connective, a, b| match connective {
            Connective::And => a && b,
            Connective::Or => a || b,
        });
        match passed {
            Some(true) => Outcome::Pass,
            _ if findings.iter().any(|finding| finding.outcome == Outcome::Error) => Outcome::Error,
            _ => Outcome::Fail,
        }
    }
}

/// Joins one value for each check as the rule's connectives say.
fn combine<T>(
    rule: &Rule,
    checks: &mut impl Iterator<Item = T>,
    join: &impl Fn(Connective, T, T) -> T,
) -> Option<T> {
    match &rule.kind {
        RuleKind::Check(_) => checks.next(),
        RuleKind::Composite(connective, parts) => {
            parts.iter().filter_map(|part| combine(part, checks, join)).reduce(|a, b| join(*connective, a, b))
        }
    }
}
