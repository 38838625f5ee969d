//! Rules whose counting is done elsewhere, such as in Athena, and whose outcome is decided here.
//!
//! The rules are bound as always, but to a table with no records, and each check takes its state from a
//! [`Measurement`]. So conditions, history, metric names and messages have one implementation.

use datafusion::sql::sqlparser::ast::{Expr, Query};
use lakegate_dqdl::{Check, Moment, Ordered, Ruleset};
use lakegate_model::{ColumnType, Outcome, ReadOptions, RowPolicy, Schema};
use lakegate_reader::{Records, SchemaHints};
use lakegate_sql::cast::time::Zone;
use lakegate_sql::parse;

use crate::binder::{Binder, Table};
use crate::context::{Checks, Context};
use crate::error::EvaluationError;
use crate::evaluator::Evaluator;
use crate::outcome::Report;
use crate::{analyzer, rule, types};

pub use lakegate_sql::{Digits, result_digits};

pub use crate::measurement::{KeyCounts, Measurement, Measurements, PushdownError, Task};
pub use crate::types::{Pairing, is_date_format};

/// A ruleset on a table of which only the columns are at hand.
pub struct Pushdown<'a> {
    ruleset: &'a Ruleset,
    table: Table,
    context: &'a Context<'a>,
}

impl<'a> Pushdown<'a> {
    pub fn new(
        ruleset: &'a Ruleset,
        schema: Schema,
        context: &'a Context<'a>,
    ) -> Result<Self, EvaluationError> {
        let known = SchemaHints { stored: Some(schema), ..SchemaHints::default() };
        let records = Records::open(Vec::new(), &ReadOptions::default(), &known)?;
        Ok(Self { ruleset, table: Binder::new(&records, context).primary, context })
    }

    pub fn tasks(&self) -> Vec<Task<'a>> {
        let watched = |check: &Check| types::watched(check).ok().flatten().unwrap_or_else(|| check.clone());
        let rules = self.ruleset.rules.iter().enumerate().map(|(place, rule)| Task {
            checks: rule.checks().into_iter().map(watched).collect(),
            row_level: rule::is_row_level(rule).then_some(rule),
            place: Some(place),
        });
        let parts = self.ruleset.analyzers.iter().flat_map(|each| analyzer::checks(each, &self.table));
        rules.chain(parts.map(|check| Task { checks: vec![check], row_level: None, place: None })).collect()
    }

    pub fn schema(&self) -> &Schema {
        self.table.records.schema()
    }

    /// The column and fields that a rule means by `name`, outermost first, and the type at the end.
    pub fn column(&self, name: &str) -> Option<(Vec<&str>, &ColumnType)> {
        let (mut names, mut kind, mut level) = (Vec::new(), None, &self.schema().columns[..]);
        for step in self.table.column(name).ok()?.steps() {
            let column = level.get(step)?;
            names.push(column.name.as_str());
            kind = Some(&column.kind);
            level = if let ColumnType::Struct(fields) = &column.kind { fields } else { &[] };
        }
        Some((names, kind?))
    }

    /// Whether a `CustomSql` must give one number, as it must for a condition, an analyzer or `DetectAnomalies`.
    pub fn wants_number(&self, check: &Check) -> bool {
        check.condition.is_some() || !self.ruleset.rules.iter().any(|rule| rule.checks().contains(&check))
    }

    /// The columns of a `ReferentialIntegrity` or a `DatasetMatch`.
    pub fn pairing(&self, check: &Check) -> Result<Pairing, PushdownError> {
        Pairing::of(check, &self.table).map_err(|error| PushdownError::Unfit(error.message))
    }

    /// Whether `alias` is a reference, which is read here.
    pub fn is_reference(&self, alias: &str) -> bool {
        !matches!((self.context.reference)(alias), Ok(None))
    }

    /// Each operand as microseconds since 1970 and whether it has a time of day, or `None` for `NULL`.
    pub fn instants(
        &self,
        condition: &Ordered<Moment>,
    ) -> Result<Ordered<Option<(i64, bool)>>, PushdownError> {
        let resolved = types::resolve_instants(condition, self.context.now, Zone::utc());
        let resolved = resolved.map_err(|error| PushdownError::Unfit(error.message))?;
        Ok(resolved.map(|moment| moment.map(|at| (at.micros, at.has_time))))
    }

    pub fn finish(&self, measurements: Measurements) -> Result<Report, EvaluationError> {
        let checks = Checks {
            ruleset: Some(self.ruleset.clone()),
            on_row_failure: RowPolicy::Keep,
            ..Checks::default()
        };
        let mut binder = Binder::new(&self.table.records, self.context);
        binder.measurements = Some(&measurements);
        let evaluator = Evaluator::bind(&checks, binder)?;
        let columns: Vec<_> = self.schema().columns.iter().map(|column| column.name.clone()).collect();
        let mut state = evaluator.empty_state();
        measurements.failed_rows.iter().for_each(|(place, failed)| state.rules[*place].failed = *failed);
        let mut report = evaluator.finish(state, &columns);
        report
            .rules
            .iter_mut()
            .filter(|rule| rule.outcome == Outcome::Error)
            .for_each(|rule| rule.failed_rows = 0);
        Ok(report)
    }
}

pub fn parse_predicate(text: &str) -> Result<Expr, PushdownError> {
    parse::expression(text).map_err(|fault| PushdownError::Unfit(fault.to_string()))
}

pub fn parse_query(text: &str) -> Result<Box<Query>, PushdownError> {
    parse::query(text).map_err(|fault| PushdownError::Unsupported(fault.to_string()))
}
