//! Metrics that would give away a value of a sensitive column. They are never stored.

use lakegate_dqdl::{Check, RuleType};
use lakegate_sql::query::selected_columns;

use crate::binder::Binder;
use crate::error::RuleError;

/// The sensitive column whose values may be among the series that `check` measures.
pub(crate) fn exposed_column(check: &Check, binder: &Binder) -> Option<String> {
    let argument = check.arguments.first()?.value();
    let columns = match check.rule_type {
        RuleType::Mean | RuleType::Sum | RuleType::Distribution => vec![argument],
        // With a condition it measures a share, and of text the lengths.
        RuleType::ColumnValues if check.condition.is_none() && binder.primary.numbers(&argument).is_ok() => {
            vec![argument]
        }
        // Without a condition or a threshold, it is either watched or has no use for history.
        RuleType::CustomSql if check.condition.is_some() || check.threshold.is_none() => {
            selected_columns(&argument).ok()?
        }
        _ => return None,
    };
    columns.into_iter().find(|column| (binder.context.is_sensitive)(column))
}

/// With no earlier values to go by, such a rule would pass for ever.
pub(crate) fn without_history(column: &str) -> RuleError {
    RuleError::new(format!(
        "`{column}` is sensitive, so this metric is not stored and has no history; compare it with a fixed \
         number, or take the column out of `sensitive`"
    ))
}
