use arrow::array::{Array, ArrayRef, AsArray, Float64Array, Scalar, StringArray};
use arrow::compute::kernels::cmp;
use arrow::datatypes::{DataType, Decimal128Type, Int64Type};
use arrow::error::ArrowError;
use hashbrown::HashSet;
use lakegate_dqdl::{Number, Ordered, Text, Textual};
use lakegate_sql::Pattern;
use lakegate_sql::cast::number::Scaled;
use lakegate_sql::cast::time::Zone;
use lakegate_sql::cast::{common_type, lenient};
use lakegate_sql::column::present;

use super::compliance::{Compliance, Test, Tested, null_complies, refuse_order_of_null, with_nulls};
use super::prelude::*;
use super::temporal;
use crate::state::floats;

pub(super) const COLUMN_LENGTH: Definition = Definition {
    measures: "The share of texts whose length, in code points, meets the condition. A null has length 0. The share is a metric only beside a threshold.",
    record_passes: Some("its length meets the condition"),
    metrics: "Column.c.ColumnLength.Compliance Column.c.MinimumLength Column.c.MaximumLength",
    bind: length,
    ..COLUMN_VALUES
};

pub(super) const COLUMN_VALUES: Definition = Definition {
    measures: "The share of values that meet the condition. See [Values](#values).",
    record_passes: Some("its value meets the condition"),
    is_record_wise: true,
    anomalies: Some(MetricKind::Other),
    bind_analyzer: extremes,
    condition_on: ConditionOn::EachValue,
    lint,
    ..Definition::new(
        Dimension::Validity,
        "Column.c.ColumnValues.Compliance Column.c.Minimum Column.c.Maximum",
        values,
    )
};

fn lint(check: &Check, linter: &mut Linter) {
    match condition(check) {
        Some(Condition::Number(condition)) => linter.expect(&check.span, literals(condition)),
        Some(Condition::Textual(Textual::Matches { pattern, .. })) => linter.regex(pattern),
        _ => {}
    }
}

fn values(check: &Check, binder: &mut Binder) -> Result<Metric, BindError> {
    let (name, primary) = (argument(check, 0), &binder.primary);
    let condition = condition(check).ok_or_else(|| needs_condition(check))?;
    let complaint = format!("`{name}` does not meet the condition");
    let accumulator = match condition {
        Condition::Number(condition) => {
            let column = primary.column_of(&name, |kind| kind.is_numeric() || kind.is_string(), "numbers")?;
            let test = number_test(&literals(condition)?, &column.kind);
            Compliance::new(column, complaint, test).with_extremes(&name, "")
        }
        Condition::Textual(Textual::Matches { negated, pattern }) => {
            let (pattern, wanted) = (Pattern::whole(&pattern.raw).map_err(RuleError::new)?, !negated);
            let test: Test = Box::new(move |values| {
                Ok(with_nulls(&pattern.test(&texts(values)?, wanted), values, false).into())
            });
            Compliance::new(primary.column_of(&name, DataType::is_string, "text")?, complaint, test)
        }
        Condition::Textual(Textual::Equals { negated, operand }) => {
            among(&name, std::slice::from_ref(operand), *negated, complaint, primary)?
        }
        Condition::Textual(Textual::In { negated, items }) => {
            among(&name, items, *negated, complaint, primary)?
        }
        Condition::Moment(condition) => {
            let condition = temporal::resolve(condition, binder.context.now, Zone::utc())?;
            Compliance::new(temporal::column(primary, &name)?, complaint, temporal::test(condition))
        }
        Condition::Duration(_) | Condition::Size(_) => return Err(needs_condition(check).into()),
    };
    Ok(Metric::new(format!("Column.{name}.ColumnValues.Compliance"), accumulator))
}

fn length(check: &Check, binder: &mut Binder) -> Result<Metric, BindError> {
    let name = argument(check, 0);
    let Some(Condition::Number(condition)) = condition(check) else {
        return Err(needs_condition(check).into());
    };
    let bounds = literals(condition)?.map(|bound| bound.as_ref().map(|bound| bound.value));
    let test: Test = Box::new(move |values| {
        let lengths = lengths(values)?;
        Ok(Tested { complies: compare_floats(&lengths, &bounds), numbers: Some(lengths) })
    });
    let column = binder.primary.column_of(&name, DataType::is_string, "text")?;
    let complaint = format!("the length of `{name}` is not `{condition}`");
    let metric = check.threshold.as_ref().map(|_| format!("Column.{name}.ColumnLength.Compliance"));
    Ok(Metric::new(metric, Compliance::new(column, complaint, test).with_extremes(&name, "Length")))
}

/// For analyzers: the extremes of numbers, or else of lengths.
fn extremes(check: &Check, binder: &mut Binder) -> Result<Metric, BindError> {
    let name = argument(check, 0);
    let column = match check.rule_type {
        RuleType::ColumnLength => binder.primary.column_of(&name, DataType::is_string, "text")?,
        _ => binder.primary.column_of(&name, |kind| !kind.is_nested(), "numbers or text")?,
    };
    let of_numbers = column.kind.is_numeric();
    let test: Test = Box::new(move |values| {
        let numbers = if of_numbers { floats(values)? } else { lengths(values)? };
        Ok(Tested { complies: BooleanBuffer::new_set(values.len()), numbers: Some(numbers) })
    });
    let accumulator = Compliance::new(column, String::new(), test);
    Ok(Metric::new(None, accumulator.with_extremes(&name, if of_numbers { "" } else { "Length" })))
}

pub(crate) fn texts(values: &ArrayRef) -> Result<StringArray, ArrowError> {
    Ok(lenient(values, &DataType::Utf8)?.as_string().clone())
}

/// In code points. A null has none.
fn lengths(values: &ArrayRef) -> Result<Float64Array, ArrowError> {
    let texts = texts(values)?;
    let is_ascii = texts.value_data().is_ascii();
    let length = |text: &str| if is_ascii { text.len() } else { text.chars().count() };
    Ok(Float64Array::from_iter_values(texts.iter().map(|text| text.map_or(0, length) as f64)))
}

struct Literal {
    value: f64,
    text: String,
}

/// The condition with plain numbers, and `None` for `NULL`.
fn literals(condition: &Ordered<Number>) -> Result<Ordered<Option<Literal>>, RuleError> {
    let literals = condition.try_map(|operand| match operand {
        Number::Literal { value, text } => Ok(Some(Literal { value: *value, text: text.clone() })),
        Number::Null => Ok(None),
        other => Err(RuleError::new(format!(
            "values are compared with plain numbers; write one in place of `{other}`"
        ))),
    })?;
    refuse_order_of_null(literals)
}

fn compare_floats(values: &Float64Array, bounds: &Ordered<Option<f64>>) -> BooleanBuffer {
    let values = values.values();
    BooleanBuffer::collect_bool(values.len(), |row| {
        bounds.holds_by(|bound| values[row].partial_cmp(bound.as_ref()?))
    })
}

fn compare_units<T: Copy + Into<i128>>(units: &[T], bounds: &Ordered<Option<Scaled>>) -> BooleanBuffer {
    BooleanBuffer::collect_bool(units.len(), |row| {
        bounds.holds_by(|bound| Some(bound.as_ref()?.order_of(units[row].into())))
    })
}

/// Whole numbers and decimals are compared exactly, since a float cannot tell long ids apart.
fn number_test(condition: &Ordered<Option<Literal>>, kind: &DataType) -> Test {
    let null_complies = null_complies(condition);
    let scale = if let DataType::Decimal128(_, scale) = kind { *scale } else { 0 };
    let float = |bound: &Literal| {
        if *kind == DataType::Float32 { f64::from(bound.value as f32) } else { bound.value }
    };
    let exact = |bound: &Literal| Scaled::parse(&bound.text, scale);
    let float_bounds = condition.map(|bound| bound.as_ref().map(float));
    let exact_bounds = condition.map(|bound| bound.as_ref().and_then(exact));
    Box::new(move |values| {
        let numbers = floats(values)?;
        let complies = match values.data_type() {
            DataType::Decimal128(..) => {
                compare_units(values.as_primitive::<Decimal128Type>().values(), &exact_bounds)
            }
            kind if kind.is_integer() => compare_units(
                lenient(values, &DataType::Int64)?.as_primitive::<Int64Type>().values(),
                &exact_bounds,
            ),
            _ => &compare_floats(&numbers, &float_bounds) & &present(&numbers),
        };
        Ok(Tested { complies: with_nulls(&complies, values, null_complies), numbers: Some(numbers) })
    })
}

/// `=` and `in` with texts and keywords.
fn among(
    name: &str,
    items: &[Text],
    negated: bool,
    complaint: String,
    primary: &Table,
) -> Result<Compliance, RuleError> {
    let written = items.iter().filter_map(|item| match item {
        Text::String(text) => Some(text.unescaped()),
        Text::Empty => Some(String::new()),
        Text::Null | Text::WhitespacesOnly => None,
    });
    let written: Vec<_> = written.collect();
    let (has_null, has_blanks) = (items.contains(&Text::Null), items.contains(&Text::WhitespacesOnly));
    let column = if items.iter().any(|item| matches!(item, Text::String(_))) {
        primary.column_of(name, |kind| !kind.is_nested(), "plain values")?
    } else {
        primary.column(name)?
    };
    let finish = move |listed: BooleanBuffer, values: &ArrayRef| {
        let listed = with_nulls(&listed, values, has_null);
        Ok(Tested::from(if negated { !&listed } else { listed }))
    };
    let test: Test = if column.kind.is_string() {
        let written = HashSet::<String>::from_iter(written);
        let is_blanks =
            move |text: &str| has_blanks && !text.is_empty() && text.bytes().all(|byte| byte == b' ');
        Box::new(move |values| {
            let texts = texts(values)?;
            let is_listed = |text| written.contains(text) || is_blanks(text);
            finish(BooleanBuffer::collect_bool(texts.len(), |row| is_listed(texts.value(row))), values)
        })
    } else {
        let operands = converted(written, &column.kind)?;
        Box::new(move |values| finish(equal_to_any(values, &operands)?, values))
    };
    Ok(Compliance::new(column, complaint, test))
}

/// The operands in the type in which they are compared with a column, and null if they have no such form.
fn converted(written: Vec<String>, kind: &DataType) -> Result<ArrayRef, ArrowError> {
    let written: ArrayRef = std::sync::Arc::new(StringArray::from(written));
    match common_type(kind, &DataType::Utf8) {
        _ if kind.is_nested() => Ok(written.slice(0, 0)),
        Some(common) if !kind.is_floating() => lenient(&written, &common),
        _ => lenient(&written, kind),
    }
}

fn equal_to_any(values: &ArrayRef, operands: &ArrayRef) -> Result<BooleanBuffer, ArrowError> {
    let mut listed = BooleanBuffer::new_unset(values.len());
    if operands.null_count() < operands.len() {
        let values = lenient(values, operands.data_type())?;
        for operand in present(operands).set_indices() {
            listed = &listed | cmp::eq(&values, &Scalar::new(operands.slice(operand, 1)))?.values();
        }
        listed = &listed & &present(&values);
    }
    Ok(listed)
}
