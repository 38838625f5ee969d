use std::sync::Arc;

use arrow::array::RecordBatch;
use lakegate_model::RowPolicy;
use lakegate_reader::Records;

use crate::analyzer::BoundAnalyzer;
use crate::binder::Binder;
use crate::context::{Checks, Context};
use crate::error::EvaluationError;
use crate::expectation::BoundExpectation;
use crate::histogram::Histogram;
use crate::keys::KeyFrequencies;
use crate::outcome::Report;
use crate::row_outcomes::{RowOutcomes, RuleInfo, Verdicts};
use crate::rule::{BoundRule, RuleState};
use crate::state::MetricState;

pub struct Evaluator {
    rules: Vec<BoundRule>,
    expectations: Vec<BoundExpectation>,
    analyzers: Vec<BoundAnalyzer>,
    /// The rules, then the expectations.
    infos: Arc<[RuleInfo]>,
    tags: bool,
    notices: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct EvaluationState {
    pub(crate) rules: Vec<RuleState>,
    expectations: Vec<MetricState>,
    analyzers: Vec<MetricState>,
}

impl EvaluationState {
    pub fn merge(&mut self, other: Self) {
        self.rules.iter_mut().zip(other.rules).for_each(|(state, other)| state.merge(other));
        let others = other.expectations.into_iter().chain(other.analyzers);
        let ours = self.expectations.iter_mut().chain(&mut self.analyzers);
        ours.zip(others).for_each(|(state, other)| state.merge(other));
    }
}

impl Evaluator {
    /// Binds `checks` to the columns of `records`. This reads the records, once for all rules that count
    /// keys and once for each `CustomSql`, and whatever other data the rules name.
    pub fn prepare(checks: &Checks, records: &Records, context: &Context) -> Result<Self, EvaluationError> {
        Self::bind(checks, Binder::new(records, context))
    }

    pub(crate) fn bind(checks: &Checks, mut binder: Binder) -> Result<Self, EvaluationError> {
        binder.checks = checks.clone();
        let (mut rules, mut analyzers, mut infos) = (Vec::new(), Vec::new(), Vec::new());
        for rule in checks.ruleset.iter().flat_map(|ruleset| &ruleset.rules) {
            let bound = BoundRule::bind(rule, checks.on_row_failure, &mut binder)?;
            infos.push(RuleInfo { name: rule.to_string(), action: bound.policy.action() });
            rules.push(bound);
        }
        for analyzer in checks.ruleset.iter().flat_map(|ruleset| &ruleset.analyzers) {
            analyzers.extend(BoundAnalyzer::bind(analyzer, &mut binder)?);
        }
        let expectations = checks.expectations.iter();
        infos.extend(
            expectations.clone().map(|each| RuleInfo { name: each.name.clone(), action: each.action }),
        );
        let expectations = expectations.map(|each| BoundExpectation::bind(each, &binder)).collect();
        KeyFrequencies::take_all(&binder.key_frequencies, &binder.primary.records)?;
        Histogram::take_all(&binder.histograms, &binder.primary.records)?;

        let tags =
            checks.on_row_failure == RowPolicy::Tag || rules.iter().any(|rule| rule.policy == RowPolicy::Tag);
        Ok(Self { rules, expectations, analyzers, infos: infos.into(), tags, notices: binder.notices })
    }

    /// Whether loaded records get the four `DataQuality*` columns.
    pub fn tags(&self) -> bool {
        self.tags
    }

    pub fn empty_state(&self) -> EvaluationState {
        EvaluationState {
            rules: self.rules.iter().map(BoundRule::empty_state).collect(),
            expectations: vec![MetricState::default(); self.expectations.len()],
            analyzers: vec![MetricState::default(); self.analyzers.len()],
        }
    }

    /// Evaluates one batch of the records that were given to [`Self::prepare`].
    pub fn evaluate(&self, batch: &RecordBatch) -> (RowOutcomes, EvaluationState) {
        let mut state = self.empty_state();
        for (analyzer, state) in self.analyzers.iter().zip(&mut state.analyzers) {
            analyzer.observe(batch, state);
        }
        let by_rules =
            self.rules.iter().zip(&mut state.rules).map(|(rule, state)| rule.evaluate(batch, state));
        let expectations = self.expectations.iter().zip(&mut state.expectations);
        let by_expectations =
            expectations.map(|(each, state)| each.evaluate(batch, state).map(Verdicts::failing));
        let verdicts = by_rules.chain(by_expectations).collect();
        (RowOutcomes { rows: batch.num_rows(), infos: Arc::clone(&self.infos), verdicts }, state)
    }

    /// The results for all batches. `source_columns` are the columns that the data itself has.
    pub fn finish(&self, state: EvaluationState, source_columns: &[String]) -> Report {
        let mut report = Report { notices: self.notices.clone(), ..Report::default() };
        for (number, (rule, state)) in (1..).zip(self.rules.iter().zip(state.rules)) {
            rule.report(format!("Rule_{number}"), state, source_columns, &mut report);
        }
        for (expectation, state) in self.expectations.iter().zip(&state.expectations) {
            expectation.report(state, &mut report);
        }
        for (analyzer, state) in self.analyzers.iter().zip(&state.analyzers) {
            analyzer.report(state, source_columns, &mut report);
        }
        report
    }
}
