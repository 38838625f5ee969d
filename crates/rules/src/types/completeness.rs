use lakegate_sql::column::present;

use super::compliance::{Compliance, Test};
use super::prelude::*;

pub(super) const COMPLETENESS: Definition = Definition {
    measures: "The share of values that are not null. An empty text is not null.",
    record_passes: Some("its value is not null"),
    is_record_wise: true,
    anomalies: Some(MetricKind::Share),
    ..Definition::new(Dimension::Completeness, "Column.c.Completeness", bind)
};

pub(super) const IS_COMPLETE: Definition = Definition {
    measures: "Whether no value is null.",
    record_passes: Some("its value is not null"),
    is_record_wise: true,
    ..Definition::new(Dimension::Completeness, "Column.c.Completeness", bind)
};

fn bind(check: &Check, binder: &mut Binder) -> Result<Metric, BindError> {
    let name = argument(check, 0);
    let test: Test = Box::new(|values| Ok(present(values).into()));
    let accumulator = Compliance::new(binder.primary.column(&name)?, format!("`{name}` is null"), test);
    Ok(Metric::new(format!("Column.{name}.Completeness"), accumulator))
}
