//! Conditions on dates and times, and `DataFreshness`.

use std::cmp::Ordering;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{DataType, Date32Type};
use arrow::error::ArrowError;
use chrono::{DateTime, Utc};
use lakegate_dqdl::{Duration, Moment, Ordered};
use lakegate_sql::cast::micros;
use lakegate_sql::cast::time::{self, DAY, Instant, SECOND, Zone};
use lakegate_sql::column::{ColumnPath, present};

use super::compliance::{Compliance, Test, null_complies, refuse_order_of_null, with_nulls};
use super::prelude::*;

pub(super) const DATA_FRESHNESS: Definition = Definition {
    measures: "Whether the age of every value meets the condition, not only that of the newest.",
    record_passes: Some("its value is a date or time whose age meets the condition"),
    is_record_wise: true,
    passes_without_data: true,
    lint_analyzer: records_nothing,
    ..Definition::new(Dimension::Timeliness, "Column.c.DataFreshness.Compliance", freshness)
};

pub(super) fn column(primary: &Table, name: &str) -> Result<ColumnPath, RuleError> {
    primary.column_of(name, |kind| kind.is_temporal() || kind.is_string(), "dates or timestamps")
}

/// The condition with points in time, and `None` for `NULL`. A time of day is today's, in `zone`.
pub(crate) fn resolve(
    condition: &Ordered<Moment>,
    now: DateTime<Utc>,
    zone: Zone,
) -> Result<Ordered<Option<Instant>>, RuleError> {
    let resolved = condition.try_map(|moment| {
        let instant = match moment {
            Moment::Null => return Ok(None),
            Moment::Date(text) => time::days(text).map(Instant::day),
            Moment::Time { time, .. } => zone.micros_of(zone.date_at(now).and_time(*time)).map(Instant::at),
            Moment::Now => Some(Instant::at(now.timestamp_micros())),
            Moment::Ago(span) => Some(Instant::at(now.timestamp_micros().saturating_sub(length(*span)))),
            Moment::Ahead(span) => Some(Instant::at(now.timestamp_micros().saturating_add(length(*span)))),
        };
        instant.map(Some).ok_or_else(|| RuleError::new(format!("`{moment}` does not exist in the calendar")))
    })?;
    refuse_order_of_null(resolved)
}

fn length(span: Duration) -> i64 {
    span.seconds().saturating_mul(SECOND)
}

/// By calendar day, unless both sides have a time of day.
pub(super) fn holds(condition: &Ordered<Option<Instant>>, value: Instant) -> bool {
    let order = |operand: &Instant| -> Ordering {
        if value.has_time && operand.has_time {
            value.micros.cmp(&operand.micros)
        } else {
            value.micros.div_euclid(DAY).cmp(&operand.micros.div_euclid(DAY))
        }
    };
    condition.holds_by(|operand| operand.as_ref().map(order))
}

pub(super) fn test(condition: Ordered<Option<Instant>>) -> Test {
    Box::new(move |values| {
        let complies = each_instant(values, |instant| holds(&condition, instant))?;
        Ok(with_nulls(&complies, values, null_complies(&condition)).into())
    })
}

fn freshness(check: &Check, binder: &mut Binder) -> Result<Metric, BindError> {
    let name = argument(check, 0);
    let Some(Condition::Duration(ages)) = condition(check) else { return Err(needs_condition(check).into()) };
    let complaint = format!("the age of `{name}` is not `{ages}`");
    let (ages, now) = (ages.clone(), binder.context.now.timestamp_micros());
    let complies =
        move |at: Instant| ages.holds_by(|age| Some(now.saturating_sub(at.micros).cmp(&length(*age))));
    let test: Test = Box::new(move |values| Ok(each_instant(values, &complies)?.into()));
    let accumulator = Compliance::new(column(&binder.primary, &name)?, complaint, test);
    Ok(Metric::new(format!("Column.{name}.DataFreshness.Compliance"), accumulator))
}

/// A null fails, and so does text that is no date.
fn each_instant(values: &ArrayRef, complies: impl Fn(Instant) -> bool) -> Result<BooleanBuffer, ArrowError> {
    let rows = values.len();
    let outcomes = match values.data_type() {
        DataType::Utf8 => {
            let texts = values.as_string::<i32>();
            BooleanBuffer::collect_bool(rows, |row| {
                time::instant(texts.value(row).trim_ascii()).is_some_and(&complies)
            })
        }
        DataType::Date32 => {
            let days = values.as_primitive::<Date32Type>();
            BooleanBuffer::collect_bool(rows, |row| complies(Instant::day(days.value(row))))
        }
        _ => {
            let micros = micros(values)?;
            BooleanBuffer::collect_bool(rows, |row| complies(Instant::at(micros.value(row))))
        }
    };
    Ok(&outcomes & &present(values))
}
