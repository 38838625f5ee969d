//! Conditions on single values. Each is true or false, and never null.

use std::cmp::Ordering;

use lakegate_dqdl::{Comparison, Duration, Number, Ordered, Text};
use lakegate_model::ColumnType::{self, Date, Decimal, Double, Float, Timestamp};
use lakegate_rules::pushdown::PushdownError;
use lakegate_rules::pushdown::is_date_format;

use crate::pushdown::cast::{Term, is_floating, is_nested, is_number, is_text, is_whole};
use crate::pushdown::quote;
use crate::pushdown::table::kind_of;

/// `value` against operands that are SQL already, or `None` for `NULL`.
fn compared(value: &str, condition: &Ordered<Option<String>>) -> Result<String, PushdownError> {
    let ordered = |operand: &Option<String>| {
        operand.clone().ok_or_else(|| PushdownError::Unfit("`NULL` has no order".into()))
    };
    let listed = |items: &[Option<String>], negated: bool| {
        let items: Vec<_> = items.iter().flatten().map(String::as_str).collect();
        match (items.is_empty(), negated) {
            (true, _) => format!("if({value} IS NOT NULL, {negated})"),
            (false, false) => format!("{value} IN ({})", items.join(", ")),
            (false, true) => format!("{value} NOT IN ({})", items.join(", ")),
        }
    };
    Ok(match condition {
        Ordered::Compare(Comparison::Equal, operand) => listed(std::slice::from_ref(operand), false),
        Ordered::Compare(Comparison::NotEqual, operand) => listed(std::slice::from_ref(operand), true),
        Ordered::Compare(comparison, operand) => format!("{value} {comparison} {}", ordered(operand)?),
        Ordered::Between { negated: false, low, high } => {
            format!("({value} > {} AND {value} < {})", ordered(low)?, ordered(high)?)
        }
        Ordered::Between { negated: true, low, high } => {
            format!("({value} <= {} OR {value} >= {})", ordered(low)?, ordered(high)?)
        }
        Ordered::In { negated, items } => listed(items, *negated),
    })
}

/// A null equals `NULL` and nothing else. A value that could not be converted fails.
fn with_nulls<T>(test: &str, column: &Term, condition: &Ordered<Option<T>>) -> String {
    let null_complies = condition.holds_by(|operand| operand.is_none().then_some(Ordering::Equal));
    format!("if({} IS NULL, {null_complies}, coalesce({test}, false))", column.sql)
}

/// Whole numbers and decimals are compared exactly, since a float cannot tell long ids apart.
pub(crate) fn number(column: &Term, condition: &Ordered<Number>) -> Result<String, PushdownError> {
    let value =
        if is_text(&column.kind) { column.cast(&Double)? } else { column.such(is_number)?.to_owned() };
    let operands = condition.try_map(|operand| match operand {
        Number::Null => Ok(None),
        Number::Literal { value, text } => Ok(Some(match column.kind {
            Float => format!("CAST({} AS real)", quote::double(*value)),
            Double | ColumnType::String => quote::double(*value),
            _ => exact(text).unwrap_or_else(|| quote::double(*value)),
        })),
        other => Err(PushdownError::Unfit(format!("write a plain number in place of `{other}`"))),
    })?;
    Ok(with_nulls(&compared(&value, &operands)?, column, &operands))
}

/// `None` if the number has an exponent, or more digits than a decimal.
pub(crate) fn exact(text: &str) -> Option<String> {
    if let Ok(whole) = text.parse::<i64>() {
        return Some(format!("BIGINT '{whole}'"));
    }
    let digits = text.trim_start_matches(['+', '-']).replacen('.', "", 1);
    let fits = digits.len() <= 38 && digits.bytes().all(|byte| byte.is_ascii_digit());
    fits.then(|| format!("DECIMAL {}", quote::text(text)))
}

/// `=` and `in` with texts and keywords.
pub(crate) fn among(column: &Term, items: &[Text], negated: bool) -> Result<String, PushdownError> {
    let common = match &column.kind {
        kind if is_whole(kind) => Decimal { precision: 38, scale: 18 },
        Decimal { scale, .. } => Decimal { precision: 38, scale: 18.max(*scale) },
        kind => kind.clone(),
    };
    let (mut operands, mut tests) = (Vec::new(), Vec::new());
    for item in items {
        match item {
            Text::String(text) => operands.push(Term::text(&text.unescaped()).cast(&common)?),
            Text::Empty if is_text(&common) => operands.push("''".to_owned()),
            Text::WhitespacesOnly if is_text(&common) => {
                tests.push(format!(r"regexp_like({}, '\A +\z')", column.sql))
            }
            Text::Null => tests.push(format!("{} IS NULL", column.sql)),
            Text::Empty | Text::WhitespacesOnly => {}
        }
    }
    if !operands.is_empty() {
        tests.push(format!("{} IN ({})", column.cast(&common)?, operands.join(", ")));
    }
    let listed = if tests.is_empty() { "false".to_owned() } else { tests.join(" OR ") };
    Ok(format!("(coalesce({listed}, false) = {})", !negated))
}

pub(crate) fn matches(column: &Term, pattern: &str, negated: bool) -> Result<String, PushdownError> {
    let whole = quote::text(&format!(r"\A(?:{})\z", ascii_classes(pattern)));
    Ok(format!("coalesce(regexp_like({}, {whole}) = {}, false)", column.such(is_text)?, !negated))
}

/// In Java's regexes `\d`, `\w` and `\s` are ASCII, and in Trino's they are not.
pub(crate) fn ascii_classes(pattern: &str) -> String {
    let (mut translated, mut rest) = (String::new(), pattern);
    while let Some((before, escaped)) = rest.split_once('\\') {
        translated += before;
        let mut characters = escaped.chars();
        let letter = characters.next();
        rest = characters.as_str();
        let not = if letter.is_some_and(char::is_uppercase) { "^" } else { "" };
        match letter {
            Some('d' | 'D') => translated += &format!("[{not}0-9]"),
            Some('w' | 'W') => translated += &format!("[{not}0-9A-Za-z_]"),
            Some('s' | 'S') => translated += &format!(r"[{not} \t\n\x0B\f\r]"),
            Some('Q') => {
                let (literal, after) = rest.split_once(r"\E").unwrap_or((rest, ""));
                translated += &format!(r"\Q{literal}\E");
                rest = after;
            }
            other => translated.extend(std::iter::once('\\').chain(other)),
        }
    }
    translated + rest
}

fn instant(column: &Term) -> Result<String, PushdownError> {
    column.such(|kind| matches!(kind, Date | Timestamp | ColumnType::String))?;
    column.cast(&Timestamp)
}

/// By calendar day, unless both sides have a time of day.
pub(crate) fn moment(
    column: &Term,
    condition: &Ordered<Option<(i64, bool)>>,
) -> Result<String, PushdownError> {
    let at = instant(column)?;
    let has_time =
        if is_text(&column.kind) { column.has_clock() } else { (column.kind == Timestamp).to_string() };
    let one = |comparison, operand: &Option<(i64, bool)>| {
        let literal = operand.map(|(micros, _)| quote::timestamp(micros));
        let day = literal.as_ref().map(|literal| format!("CAST({literal} AS date)"));
        let by_day = compared(&format!("CAST({at} AS date)"), &Ordered::Compare(comparison, day))?;
        Ok::<_, PushdownError>(match operand {
            Some((_, true)) => format!(
                "if({has_time}, {}, {by_day})",
                compared(&at, &Ordered::Compare(comparison, literal))?
            ),
            _ => by_day,
        })
    };
    let test = match condition {
        Ordered::Compare(comparison, operand) => one(*comparison, operand)?,
        Ordered::Between { negated, low, high } => {
            format!("({} AND {}) != {negated}", one(Comparison::Greater, low)?, one(Comparison::Less, high)?)
        }
        Ordered::In { negated, items } => {
            let equals: Result<Vec<_>, _> = items.iter().map(|item| one(Comparison::Equal, item)).collect();
            format!("({}) != {negated}", equals?.join(" OR "))
        }
    };
    Ok(with_nulls(&test, column, condition))
}

/// An age is compared by turning the condition round: the older a value is, the earlier.
pub(crate) fn fresh(column: &Term, ages: &Ordered<Duration>, now: i64) -> Result<String, PushdownError> {
    let ago =
        |age: &Duration| Some(quote::timestamp(now.saturating_sub(age.seconds().saturating_mul(1_000_000))));
    let moments = match ages.map(ago) {
        Ordered::Compare(Comparison::Less, at) => Ordered::Compare(Comparison::Greater, at),
        Ordered::Compare(Comparison::LessOrEqual, at) => Ordered::Compare(Comparison::GreaterOrEqual, at),
        Ordered::Compare(Comparison::Greater, at) => Ordered::Compare(Comparison::Less, at),
        Ordered::Compare(Comparison::GreaterOrEqual, at) => Ordered::Compare(Comparison::LessOrEqual, at),
        Ordered::Between { negated, low, high } => Ordered::Between { negated, low: high, high: low },
        equality => equality,
    };
    Ok(format!("coalesce({}, false)", compared(&instant(column)?, &moments)?))
}

/// Whether the value can be cast to the type that `ColumnDataType` calls `name`.
pub(crate) fn castable(column: &Term, name: &str, format: Option<&str>) -> Result<String, PushdownError> {
    let wanted = match name.to_lowercase().as_str() {
        "long" => ColumnType::BigInt,
        "int" => ColumnType::Int,
        "numeric" => ColumnType::Double,
        "string" => return Ok(format!("({} AND {} IS NOT NULL)", !is_nested(&column.kind), column.sql)),
        known @ ("boolean" | "integer" | "float" | "double" | "date" | "timestamp") => kind_of(known),
        decimal if decimal.starts_with("decimal(") => kind_of(decimal),
        _ => return Err(PushdownError::Unfit(format!("there is no type `{name}`"))),
    };
    Ok(match format.filter(|_| wanted == Date) {
        _ if is_nested(&column.kind) => "false".to_owned(),
        Some(format) => is_date(column, format)?,
        None => format!("({} IS NOT NULL)", column.cast(&wanted)?),
    })
}

fn is_date(column: &Term, format: &str) -> Result<String, PushdownError> {
    if !is_date_format(format) || is_floating(&column.kind) {
        return Ok("false".to_owned());
    }
    if matches!(column.kind, Date | Timestamp) {
        return Ok(format!("({} IS NOT NULL)", column.sql));
    }
    let text = format!("trim({})", column.cast(&ColumnType::String)?);
    let part = |letters: &str, default: &str| match format.find(letters) {
        Some(at) => format!("substr({text}, {}, {})", at + 1, letters.len()),
        None => quote::text(default),
    };
    let shape = quote::text(&format!(r"\A{}\z", format.replace(['y', 'M', 'd'], "[0-9]")));
    // A leap year, so that `29-02` is a date.
    let date = [part("yyyy", "2000"), part("MM", "01"), part("dd", "01")].join(", '-', ");
    Ok(format!(
        "coalesce(regexp_like({text}, {shape}) AND try_cast(concat({date}) AS date) IS NOT NULL, false)"
    ))
}
