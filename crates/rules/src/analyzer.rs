//! Analyzers: the metrics of rules, with no outcome.

use arrow::array::RecordBatch;
use lakegate_dqdl::{Argument, Check, Quoted, RuleType};
use lakegate_model::Outcome;

use crate::binder::{Binder, Table};
use crate::check::BoundCheck;
use crate::error::{BindError, EvaluationError, RuleError};
use crate::outcome::{Finding, Report};
use crate::state::MetricState;
use crate::types::definition;

pub(crate) struct BoundAnalyzer {
    text: String,
    bound: Result<BoundCheck, RuleError>,
}

impl BoundAnalyzer {
    /// `AllStatistics` and `AllColumns` become several.
    pub(crate) fn bind(analyzer: &Check, binder: &mut Binder) -> Result<Vec<Self>, EvaluationError> {
        let parts = checks(analyzer, &binder.primary).into_iter().map(|check| {
            let bound = BindError::split(BoundCheck::bind_analyzer(&check, binder))?;
            Ok(Self { text: analyzer.to_string(), bound })
        });
        parts.collect()
    }

    pub(crate) fn observe(&self, batch: &RecordBatch, state: &mut MetricState) {
        if let Ok(bound) = &self.bound {
            bound.observe(batch, state);
        }
    }

    pub(crate) fn report(&self, state: &MetricState, columns: &[String], report: &mut Report) {
        let Finding { outcome, metrics, message, .. } = match &self.bound {
            Ok(bound) => bound.conclude(state, columns),
            Err(error) => error.clone().into(),
        };
        let is_broken = self.bound.is_err() || outcome == Outcome::Error;
        if let Some(message) = message.filter(|_| is_broken) {
            let notice = format!("the analyzer `{}` recorded nothing: {message}", self.text);
            if !report.notices.contains(&notice) {
                report.notices.push(notice);
            }
        }
        report.analyzers.extend(metrics);
    }
}

pub(crate) fn checks(check: &Check, primary: &Table) -> Vec<Check> {
    if let (RuleType::Distribution, [all @ Argument { bare: true, .. }]) =
        (check.rule_type, &check.arguments[..])
        && all.text.raw == "AllColumns"
    {
        let named = |name: &str| Argument {
            text: Quoted { raw: name.replace('"', "\\\""), ..all.text.clone() },
            bare: false,
        };
        let plain = primary.fields.iter().filter(|field| !field.data_type().is_nested());
        return plain.map(|field| Check { arguments: vec![named(field.name())], ..check.clone() }).collect();
    }
    let parts = (definition(check.rule_type).expand)(check, primary);
    parts.into_iter().map(|rule_type| Check { rule_type, ..check.clone() }).collect()
}
