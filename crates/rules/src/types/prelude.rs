pub(super) use arrow::array::RecordBatch;
pub(super) use arrow::buffer::BooleanBuffer;
pub(super) use lakegate_dqdl::{Check, Condition, RuleType};
pub(super) use lakegate_model::Dimension;

pub(super) use crate::anomaly::MetricKind;
pub(super) use crate::binder::{Binder, Table};
pub(super) use crate::definition::{ConditionOn, Definition};
pub(super) use crate::error::{BindError, RuleError};
pub(super) use crate::linter::Linter;
pub(super) use crate::metric::{Accumulator, Metric, MetricValue, Observed};
pub(super) use crate::observation::{Addends, Observation};
pub(super) use crate::state::MetricState;

/// The parser has seen to it that there are as many as the type takes.
pub(super) fn argument(check: &Check, place: usize) -> String {
    check.arguments.get(place).map(|argument| argument.value()).unwrap_or_default()
}

pub(super) fn arguments(check: &Check) -> Vec<String> {
    check.arguments.iter().map(|argument| argument.value()).collect()
}

pub(super) fn condition(check: &Check) -> Option<&Condition> {
    check.condition.as_ref().map(|condition| &condition.value)
}

pub(super) fn needs_condition(check: &Check) -> RuleError {
    RuleError::new(format!(
        "`{}` needs a condition, as in `{}`",
        check.rule_type,
        check.rule_type.signature().example
    ))
}

/// Glue's name for a metric of one column or several.
pub(super) fn column_metric(columns: &[String], name: &str) -> String {
    format!("{}.{}.{name}", if columns.len() == 1 { "Column" } else { "Multicolumn" }, columns.join(","))
}

/// The lint of an analyzer whose type measures nothing without a condition.
pub(super) fn records_nothing(check: &Check, linter: &mut Linter) {
    linter
        .warn(&check.span, RuleError::new("this analyzer records nothing; make it a rule with a condition"));
}
