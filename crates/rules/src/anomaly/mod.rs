//! `DetectAnomalies`: a metric against the range that its history leads one to expect.
//!
//! `docs/history.md` describes the method.

mod drift;
mod forecast;
mod model;
mod scale;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use lakegate_model::text::{counted, grouped};
use lakegate_model::{ExpectedRange, HistoryPoint, Outcome, Sensitivity};

use self::forecast::{FEWEST_POINTS, Forecast, Point, PointStatus, forecast, is_incident};
use crate::context::Context;
use crate::outcome::{Finding, miss};

pub(crate) use self::model::median;
pub(crate) use self::scale::MetricKind;

pub(crate) struct Detector {
    kind: MetricKind,
    at: DateTime<Utc>,
    sensitivity: Sensitivity,
}

impl Detector {
    pub(crate) fn new(kind: MetricKind, context: &Context) -> Self {
        Self { kind, at: context.data_time, sensitivity: context.options.anomaly_sensitivity }
    }

    /// Evaluates those of the `metrics` that name a series, which is those that end in `series_suffix`.
    pub(crate) fn evaluate(
        &self,
        metrics: BTreeMap<String, f64>,
        series_suffix: &str,
        history: &[HistoryPoint],
    ) -> Finding {
        if self.kind == MetricKind::Distribution {
            return self.compare_bins(metrics, history);
        }
        let mut widest_miss = 0_f64;
        let (mut outcome, mut expected, mut descriptions) = (Outcome::Pass, BTreeMap::new(), Vec::new());
        for (series, &value) in &metrics {
            let Some(name) = series.strip_suffix(series_suffix) else { continue };
            let found = format!("`{name}` is {}", rounded(value));
            match forecast(&self.points(series, history), self.kind, self.at.timestamp(), self.sensitivity) {
                Ok(forecast) => {
                    let range = ExpectedRange { low: forecast.low, high: forecast.high };
                    if !range.contains(value) {
                        outcome = Outcome::Fail;
 widest_miss = widest_miss.max(miss(value, [range.low, range.high]));
                    }
                    descriptions.push(format!("{found}, {}", against(&forecast, value)));
                    expected.insert(series.clone(), range);
                }
                Err(points) => descriptions.push(format!(
                    "{found}, and history is too short to evaluate it: {points} of {FEWEST_POINTS} earlier values"
                )),
            }
        }
        Finding {
            metrics,
            expected,
            miss: widest_miss,
            ..Finding::bare(outcome, Some(descriptions.join("; ")))
        }
    }

    /// A late object is evaluated by what came before its own time.
    fn points(&self, series: &str, history: &[HistoryPoint]) -> Vec<Point> {
        let point = |past: &HistoryPoint| {
            let value = *past.metrics.get(series)?;
            let is_far =
                || past.expected.get(series).is_none_or(|range| is_incident(self.kind, *range, value));
            let status = match past.accepted.get(series) {
                Some(&acceptance) => PointStatus::Accepted(acceptance),
                None if past.is_same_data => return None,
                None if past.incidents.contains(series) && is_far() => PointStatus::Incident,
                None => PointStatus::Normal,
            };
            Some(Point { at: past.at.timestamp(), value, status })
        };
        let earlier = history.iter().rev().filter(|past| past.at <= self.at);
        let mut points: Vec<_> = earlier.filter_map(point).collect();
        points.sort_by_key(|point| point.at);
        points
    }
}

fn against(&Forecast { low, high, points, is_rough }: &Forecast, value: f64) -> String {
    let side = match value {
        _ if value < low => "below",
        _ if value > high => "above",
        _ => "within",
    };
    let caveat =
        if is_rough { "; history is too short for a closer range at this time of the week" } else { "" };
    let basis = counted(points as u64, "earlier value");
    format!("{side} the expected range of {} to {} (from {basis}{caveat})", rounded(low), rounded(high))
}

/// To four significant digits, or to a whole number if that has more.
fn rounded(value: f64) -> String {
    match value.abs() {
        1e18.. => format!("{value:.3e}"),
        size @ 1e3.. => format!("{}{}", if value < 0.0 { "-" } else { "" }, grouped(size.round() as u64)),
        _ => format!("{value:.3e}").parse().unwrap_or(value).to_string(),
    }
}
