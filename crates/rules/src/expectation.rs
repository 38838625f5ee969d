//! A named SQL predicate, bound to the data.

use std::collections::BTreeMap;

use arrow::array::RecordBatch;
use arrow::buffer::BooleanBuffer;
use lakegate_model::text::{counted, grouped};
use lakegate_model::{Action, Expectation, Outcome, RuleResult};
use lakegate_sql::Predicate;

use crate::binder::Binder;
use crate::error::RuleError;
use crate::outcome::Report;
use crate::state::{MetricState, count};

pub(crate) struct BoundExpectation {
    expectation: Expectation,
    predicate: Result<Predicate, RuleError>,
    deletes: Option<Predicate>,
}

impl BoundExpectation {
    pub(crate) fn bind(expectation: &Expectation, binder: &Binder) -> Self {
        let bind = |sql: &str| Predicate::bind(sql, &binder.primary.fields, binder.context.now);
        let predicate = bind(&expectation.sql);
        Self {
            expectation: expectation.clone(),
            deletes: binder.checks.delete_when.as_deref().and_then(|sql| bind(sql).ok()),
            predicate: predicate.map_err(|fault| RuleError::new(fault.to_string())),
        }
    }

    /// The records that violate it, or `None` if it has no outcome on them.
    pub(crate) fn evaluate(&self, batch: &RecordBatch, state: &mut MetricState) -> Option<BooleanBuffer> {
        let truth = self.predicate.as_ref().ok()?.evaluate(batch);
        let truth = truth.map_err(|error| state.error = Some(error.into())).ok()?;
        let deletes = self.deletes.as_ref().and_then(|deletes| deletes.evaluate(batch).ok());
        let selected = deletes.map_or_else(|| BooleanBuffer::new_set(batch.num_rows()), |it| !&it.holds);
        let violated = &!&truth.holds & &selected;
        state.selected += count(&selected);
        state.failed += count(&violated);
        state.errors += count(&(&truth.errors & &selected));
        Some(violated)
    }

    pub(crate) fn report(&self, state: &MetricState, report: &mut Report) {
        let Expectation { name, sql, action } = &self.expectation;
        let (outcome, message) = match self.predicate.as_ref().err().or(state.error.as_ref()) {
            Some(RuleError { message, .. }) => {
                if *action != Action::Warn {
                    report
                        .unevaluated
                        .push(format!("the expectation `{name}` cannot evaluate records: {message}"));
                }
                (Outcome::Error, Some(message.clone()))
            }
            None if state.failed == 0 => (Outcome::Pass, None),
            None => (Outcome::Fail, Some(violations(state))),
        };
        report.rules.push(RuleResult {
            name: name.clone(),
            rule: sql.clone(),
            dimension: None,
            action: Some(*action),
            outcome,
            failed_rows: state.failed,
            metrics: BTreeMap::new(),
            expected: BTreeMap::new(),
            message,
            labels: BTreeMap::new(),
            groups: Vec::new(),
        });
    }
}

fn violations(state: &MetricState) -> String {
    let violations =
        format!("violated by {} of {}", grouped(state.failed), counted(state.selected, "record"));
    match state.errors {
        0 => violations,
        errors => {
            format!("{violations}; on {} the SQL ran into an error, such as an overflow", grouped(errors))
        }
    }
}
