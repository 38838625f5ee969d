//! Types that have no metric of their own.

use super::prelude::*;

pub(super) const DETECT_ANOMALIES: Definition = Definition {
    measures: "Whether the metrics of the named type, such as `\"Mean\" \"price\"`, lie in the range that their history \
        leads one to expect. See [Anomalies](history.md).",
    ..Definition::new(Dimension::Accuracy, "", no_metric)
};

pub(super) const ALL_STATISTICS: Definition = Definition {
    measures: "Records the metrics of `RowCount`, `ColumnCount`, `Completeness` and `Uniqueness`; for numbers also the \
        extremes, `Entropy`, `Mean`, `StandardDeviation` and `Sum`; for text also the extremes of the length.",
    expand: all_statistics,
    ..Definition::new(Dimension::Accuracy, "", no_metric)
};

fn no_metric(check: &Check, _: &mut Binder) -> Result<Metric, BindError> {
    Err(RuleError::new(format!("`{}` has no metric of its own", check.rule_type)).into())
}

fn all_statistics(check: &Check, primary: &Table) -> Vec<RuleType> {
    use RuleType::{
        ColumnCount, ColumnLength, ColumnValues, Completeness, Entropy, Mean, RowCount, StandardDeviation,
        Sum, Uniqueness,
    };
    let by_type: &[_] = match primary.column(&argument(check, 0)) {
        Err(_) => return vec![Completeness],
        Ok(column) if column.kind.is_numeric() => &[ColumnValues, Entropy, Mean, StandardDeviation, Sum],
        Ok(column) if column.kind.is_string() => &[ColumnLength],
        Ok(_) => &[],
    };
    [&[RowCount, ColumnCount, Completeness, Uniqueness], by_type].concat()
}
