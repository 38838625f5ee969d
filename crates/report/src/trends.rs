use std::collections::{BTreeMap, HashMap};

use lakegate_model::{ExpectedRange, Rows, RunResult, State};
use serde::Serialize;

use crate::values::Values;

/// Those that `DetectAnomalies` watches come first, and those that never change last.
const METRICS: usize = 24;

#[derive(Default, Serialize)]
pub(crate) struct Trends {
    /// Oldest first, by the time of their data.
    runs: Vec<Point>,
    metrics: Vec<Series>,
    metrics_left_out: usize,
}

#[derive(Serialize)]
struct Point {
    /// Seconds since 1970.
    at: i64,
    file: String,
    state: State,
    rows: Rows,
}

/// One entry in `values` for each run; the other fields go by the places in it.
#[derive(Serialize)]
struct Series {
    name: String,
    values: Vec<Option<f64>>,
    expected: BTreeMap<usize, ExpectedRange>,
    accepted: Vec<usize>,
}

impl Series {
    fn is_flat(&self) -> bool {
        let mut values = self.values.iter().flatten();
        values.next().is_none_or(|first| values.all(|value| value == first))
    }
}

impl Trends {
    /// `first_evaluations` are newest first, and `accepted` has the new baselines by run id.
    pub(crate) fn of(
        first_evaluations: &[RunResult],
        accepted: &HashMap<String, Vec<String>>,
        values: Values,
    ) -> Self {
        let mut results: Vec<_> = first_evaluations.iter().rev().collect();
        results.sort_by_key(|result| result.data_time());

        let mut by_name = BTreeMap::new();
        for (place, result) in results.iter().enumerate() {
            for (name, value) in measurements(result).filter(|(name, _)| values.shows_metric(name)) {
                let series = by_name.entry(name).or_insert_with(|| Series {
                    name: name.to_owned(),
                    values: vec![None; results.len()],
                    expected: BTreeMap::new(),
                    accepted: Vec::new(),
                });
                series.values[place] = Some(value);
                series
                    .expected
                    .extend(result.rules.iter().find_map(|rule| Some((place, *rule.expected.get(name)?))));
                if accepted.get(&result.run_id).is_some_and(|metrics| metrics.contains(&series.name)) {
                    series.accepted.push(place);
                }
            }
        }
        let mut metrics: Vec<_> = by_name.into_values().collect();
        metrics.sort_by_cached_key(|series| (series.expected.is_empty(), series.is_flat()));
        let metrics_left_out = metrics.len().saturating_sub(METRICS);
        metrics.truncate(METRICS);

        let point = |result: &RunResult| Point {
            at: result.data_time().timestamp(),
            file: values.file(&result.source),
            state: result.state,
            rows: result.rows,
        };
        Self { runs: results.into_iter().map(point).collect(), metrics, metrics_left_out }
    }
}

fn measurements(result: &RunResult) -> impl Iterator<Item = (&str, f64)> {
    let groups = result.rules.iter().map(|rule| &rule.metrics).chain([&result.analyzers]);
    groups.flat_map(|measured| {
        // What was measured under a `where` is stored under the plain name too, but is not that series.
        let is_alias = |name: &str| {
            measured.keys().any(|other| other.strip_prefix(name).is_some_and(|rest| rest.starts_with('@')))
        };
        measured
            .iter()
            .filter(move |(name, _)| !is_alias(name) && lakegate_model::binned_column(name).is_none())
            .map(|(name, value)| (name.as_str(), *value))
    })
}
