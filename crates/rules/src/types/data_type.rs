//! `ColumnDataType`, which asks whether each value can be cast.

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::{DECIMAL128_MAX_PRECISION, DataType};
use arrow::error::ArrowError;
use lakegate_dqdl::{TagValue, Text, Textual};
use lakegate_sql::cast::time::TimePattern;
use lakegate_sql::cast::{lenient, timestamp};
use lakegate_sql::column::present;

use super::compliance::{Compliance, Test};
use super::prelude::*;
use super::values::texts;

pub(super) const COLUMN_DATA_TYPE: Definition = Definition {
    measures: "The share of values that can be cast to `BOOLEAN`, `INTEGER`, `LONG`, `FLOAT`, `DOUBLE`, `DECIMAL(p,s)`, \
        `DATE`, `TIMESTAMP` or `STRING`. `INT` is `INTEGER`, and `NUMERIC` any number. Casts are as lenient as Spark's: `1.5` is an `INTEGER`. A null is none of them. \
        For `DATE`, `format` is `yyyy-MM-dd`, `dd-MM-yyyy`, `MM-dd-yyyy`, `yyyy-MM`, `MM-yyyy`, `dd-MM` or \
        `MM-dd`, or one of these with `/`.",
    record_passes: Some("its value can be cast, or with `!=` cannot"),
    is_record_wise: true,
    passes_without_data: true,
    lint_analyzer: records_nothing,
    lint: |check, linter| linter.expect(&check.span, wanted_type(check)),
    ..Definition::new(Dimension::Validity, "Column.c.ColumnDataType.Compliance", bind)
};

/// A leap year, so that `29-02` is a date.
const DEFAULT_YEAR: i32 = 2000;

struct WantedType {
    name: String,
    kind: DataType,
    negated: bool,
}

fn wanted_type(check: &Check) -> Result<WantedType, RuleError> {
    let (negated, name) = match condition(check) {
        Some(Condition::Textual(Textual::Equals { negated, operand: Text::String(name) })) => {
            (*negated, name.unescaped())
        }
        Some(_) => return Err(RuleError::new("`ColumnDataType` takes `=` or `!=` and the name of a type")),
        None => return Err(needs_condition(check)),
    };
    let kind = type_named(&name.to_uppercase()).ok_or_else(|| {
        RuleError::new(format!(
            "there is no type `{name}`; use `BOOLEAN`, `INTEGER`, `LONG`, `FLOAT`, `DOUBLE`, `DECIMAL(p,s)`, `NUMERIC`, \
             `DATE`, `TIMESTAMP` or `STRING`"
        ))
    })?;
    Ok(WantedType { name, kind, negated })
}

fn type_named(name: &str) -> Option<DataType> {
    Some(match name {
        "BOOLEAN" => DataType::Boolean,
        "STRING" => DataType::Utf8,
        "INTEGER" | "INT" => DataType::Int32,
        "LONG" => DataType::Int64,
        "FLOAT" => DataType::Float32,
        "DOUBLE" | "NUMERIC" => DataType::Float64,
        "DATE" => DataType::Date32,
        "TIMESTAMP" => timestamp(),
        _ => {
            let (precision, scale) = name.strip_prefix("DECIMAL(")?.strip_suffix(')')?.split_once(',')?;
            let (precision, scale): (u8, u8) = (precision.trim().parse().ok()?, scale.trim().parse().ok()?);
            let is_valid = (1..=DECIMAL128_MAX_PRECISION).contains(&precision) && scale <= precision;
            is_valid.then(|| DataType::Decimal128(precision, scale.cast_signed()))?
        }
    })
}

fn bind(check: &Check, binder: &mut Binder) -> Result<Metric, BindError> {
    let column = argument(check, 0);
    let WantedType { name, kind, negated } = wanted_type(check)?;
    let format = check
        .tag("format")
        .and_then(TagValue::as_str)
        .filter(|_| kind == DataType::Date32)
        .map(str::to_owned);
    let test: Test = Box::new(move |values| {
        let casts = match &format {
            _ if values.data_type().is_nested() => BooleanBuffer::new_unset(values.len()),
            Some(format) => is_date(values, format)?,
            None => lenient(values, &kind)
                .map_or_else(|_| BooleanBuffer::new_unset(values.len()), |cast| present(&cast)),
        };
        Ok(if negated { !&casts } else { casts }.into())
    });
    let complaint = format!("`{column}` {} be cast to `{name}`", if negated { "can" } else { "cannot" });
    let accumulator = Compliance::new(binder.primary.column(&column)?, complaint, test);
    Ok(Metric::new(format!("Column.{column}.ColumnDataType.Compliance"), accumulator))
}

pub fn is_date_format(format: &str) -> bool {
    let known = ["yyyy-MM-dd", "dd-MM-yyyy", "MM-dd-yyyy", "yyyy-MM", "MM-yyyy", "dd-MM", "MM-dd"];
    known.iter().any(|known| *known == format || known.replace('-', "/") == format)
}

fn is_date(values: &ArrayRef, format: &str) -> Result<BooleanBuffer, ArrowError> {
    let Some(pattern) = TimePattern::new(format).ok().filter(|_| is_date_format(format)) else {
        return Ok(BooleanBuffer::new_unset(values.len()));
    };
    // The reader has already made dates of what looked like dates.
    if values.data_type().is_temporal() {
        return Ok(present(values));
    }
    let fits =
        |text: &str| text.trim_ascii().len() == format.len() && pattern.parse(text, DEFAULT_YEAR).is_some();
    Ok(texts(values)?.iter().map(|text| text.is_some_and(fits)).collect())
}
