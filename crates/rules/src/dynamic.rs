//! Conditions that refer to earlier runs, such as `RowCount > avg(last(10)) * 0.8`.

use lakegate_dqdl::Number;
use lakegate_model::HistoryPoint;

use crate::anomaly::median;
use crate::error::{BindError, RuleError};

/// Enough made-up runs for any sensible `index(last(k), i)`.
pub(crate) const IMAGINED_RUNS: usize = 10_000;

/// At most so many of the latest values of a rule's series, newest first.
pub(crate) type Latest<'a> = &'a mut dyn FnMut(usize) -> Result<Vec<f64>, BindError>;

/// At most `count` values of a series in the latest `runs`, newest first, and whether older runs could add none. None
/// is from before its latest new baseline.
pub(crate) fn latest(history: &[HistoryPoint], series: &str, count: usize, runs: usize) -> (Vec<f64>, bool) {
    let past = history.iter().filter(|past| !past.is_same_data).take(runs);
    let (mut values, mut baseline) = (Vec::new(), None);
    for (past, value) in past.filter_map(|past| Some((past, past.metrics.get(series)?))) {
        let acceptance = past.accepted.get(series);
        if values.len() == count || baseline.is_some_and(|baseline| Some(baseline) != acceptance) {
            return (values, true);
        }
        baseline = acceptance;
        values.push(*value);
    }
    let is_complete = values.len() == count;
    (values, is_complete)
}

/// Whether a person has accepted what these very records measured before.
pub(crate) fn is_accepted(history: &[HistoryPoint], series: &str) -> bool {
    history.iter().any(|past| past.is_same_data && past.accepted.contains_key(series))
}

pub(crate) fn evaluate(number: &Number, latest: Latest) -> Result<f64, BindError> {
    match values(number, latest)?[..] {
        [value] => Ok(value),
        _ => Err(fault(format!("`{number}` is a list; make one number of it, as in `avg({number})`"))),
    }
}

/// Never empty.
fn values(number: &Number, latest: Latest) -> Result<Vec<f64>, BindError> {
    let value = match number {
        Number::Literal { value, .. } => *value,
        Number::Null => return Err(fault("a metric is never `NULL`; compare it with a number")),
        Number::Group(inner) => return values(inner, latest),
        Number::Chain { first, rest } => {
            let mut value = evaluate(first, latest)?;
            for (arithmetic, term) in rest {
                value = arithmetic.apply(value, evaluate(term, latest)?);
            }
            value
        }
        Number::Call { name, arguments } => match (name.as_str(), &arguments[..]) {
            ("last", []) => return last(1, latest),
            ("last", [count]) => return last(whole(count, 1, latest)?, latest),
            ("abs", [number]) => evaluate(number, latest)?.abs(),
            ("index", [list, place]) => {
                let (items, place) = (values(list, latest)?, whole(place, 0, latest)?);
                let short = || fault(format!("`{list}` has no item {place}: its length is {}", items.len()));
                *items.get(place).ok_or_else(short)?
            }
            (name, [list]) if let Some(summarize) = summary(name) => summarize(values(list, latest)?),
            _ => {
                return Err(fault(format!(
                    "there is no function `{name}` with these arguments; use `last(k)`, `index(list, i)`, `abs(x)`, \
                     or `avg`, `median`, `min`, `max`, `sum` or `std` of a list"
                )));
            }
        },
    };
    Ok(vec![value])
}

fn last(count: usize, latest: Latest) -> Result<Vec<f64>, BindError> {
    let values = latest(count)?;
    Ok(if values.is_empty() { vec![0.0] } else { values })
}

fn whole(number: &Number, least: usize, latest: Latest) -> Result<usize, BindError> {
    let value = evaluate(number, latest)?;
    if value.fract() == 0.0 && value >= least as f64 {
        Ok(value as usize)
    } else {
        Err(fault(format!("`{number}` must be a whole number from {least}")))
    }
}

fn summary(name: &str) -> Option<fn(Vec<f64>) -> f64> {
    Some(match name {
        "avg" => |items| mean(&items),
        "sum" => |items| items.iter().sum(),
        "min" => |items| items.into_iter().fold(f64::INFINITY, f64::min),
        "max" => |items| items.into_iter().fold(f64::NEG_INFINITY, f64::max),
        "median" => |items| median(items).unwrap_or(f64::NAN),
        "std" => |items| {
            let centre = mean(&items);
            mean(&items.iter().map(|item| (item - centre).powi(2)).collect::<Vec<_>>()).sqrt()
        },
        _ => return None,
    })
}

fn mean(items: &[f64]) -> f64 {
    items.iter().sum::<f64>() / items.len() as f64
}

fn fault(message: impl Into<String>) -> BindError {
    RuleError::new(message).into()
}
