//! The metrics of earlier runs.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, Utc};

use crate::{ExpectedRange, GroupResult, RuleResult, RunResult};

/// How many of the latest runs `DetectAnomalies` learns from.
pub const REMEMBERED_RUNS: usize = 2_000;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct HistoryPoint {
    /// The time of its data.
    pub at: DateTime<Utc>,
    pub metrics: BTreeMap<String, f64>,
    /// It is an earlier outcome on the very records under test. These are never compared with themselves,
    /// unless their value has been accepted.
    pub is_same_data: bool,
    /// The series whose value was an anomaly.
    pub incidents: BTreeSet<String>,
    pub expected: BTreeMap<String, ExpectedRange>,
    /// Under the one metric of each rule that has groups.
    pub groups: BTreeMap<String, Vec<GroupResult>>,
    /// The series whose value is part of a new baseline, with a number that all its parts share.
    pub accepted: BTreeMap<String, usize>,
}

impl HistoryPoint {
    pub fn of(result: &RunResult) -> Self {
        let measured = result.rules.iter().flat_map(RuleResult::series).chain(&result.analyzers);
        let metrics = measured.map(|(name, value)| (name.clone(), *value)).collect();
        let incidents = result.rules.iter().flat_map(|rule| {
            let is_missed = |(series, range): &(&String, &ExpectedRange)| {
                rule.metrics.get(*series).is_some_and(|value| !range.contains(*value))
            };
            rule.expected.iter().filter(is_missed).map(|(series, _)| series.clone())
        });
        let expected = result.rules.iter().flat_map(|rule| rule.expected.clone()).collect();
        Self { at: result.data_time(), metrics, expected, incidents: incidents.collect(), ..Self::default() }
    }
}

/// The column of a metric that counts one bin, such as `Column.price.Distribution[0, 10)`.
pub fn binned_column(metric: &str) -> Option<&str> {
    let name = metric.strip_prefix("Column.")?;
    [".Distribution[", ".Histogram["].iter().filter_map(|mark| name.find(mark)).min().map(|end| &name[..end])
}
