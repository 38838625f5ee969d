//! What another engine, such as Athena, is asked to count, and what it answers.

use std::collections::BTreeMap;

use lakegate_dqdl::{Check, Rule};
use lakegate_model::CoMoments;

use crate::error::{BindError, RuleError};
use crate::state::{MetricState, MinMax, Sum};

/// A rule, or one part of an analyzer.
#[derive(Debug, Clone)]
pub struct Task<'a> {
    /// Its checks from left to right, with each `DetectAnomalies` replaced by what it watches.
    pub checks: Vec<Check>,
    /// The rule, if it has an outcome on single records.
    pub row_level: Option<&'a Rule>,
    /// Its place in the ruleset, unless it is an analyzer.
    pub(crate) place: Option<usize>,
}

/// What was counted for one check. Each rule type uses the parts that it needs.
#[derive(Debug, Clone, Default)]
pub struct Measurement {
    /// Records that `where` lets through.
    pub selected: u64,
    /// Those of them that do not comply.
    pub failed: u64,
    /// The least and the greatest number or length.
    pub extremes: Option<(f64, f64)>,
    /// For each column that is added up, how many values it has, and their sum.
    pub totals: [(u64, f64); 2],
    /// Of the records that have both numbers: how many, the two variances and the covariance, as a population.
    pub spread: (u64, [f64; 3]),
    pub keys: KeyCounts,
    /// What a `CustomSql` with a condition gives.
    pub number: Option<f64>,
    /// For `DatasetMatch`, the records whose key is null or repeated: here, and in the reference.
    pub unpairable: [u64; 2],
}

/// The keys of the selected records.
#[derive(Debug, Clone, Default)]
pub struct KeyCounts {
    /// How many keys occur once, twice and so on, without the key that is wholly null.
    pub frequencies: BTreeMap<u64, u64>,
    /// Records whose key is wholly null.
    pub blank: u64,
    /// For each part of the key, the records in which it is null.
    pub nulls: Vec<u64>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PushdownError {
    /// It does not fit the table. If the local engine agrees, its own outcome and words are used.
    Unfit(String),
    /// It cannot be evaluated elsewhere, which is an `ERROR`.
    Unsupported(String),
}

#[derive(Debug, Default)]
pub struct Measurements {
    checks: Vec<(Check, Result<Measurement, PushdownError>)>,
    pub(crate) failed_rows: BTreeMap<usize, u64>,
}

impl Measurements {
    /// Takes one measurement for each check of `task`, and the number of records that fail it as a whole.
    pub fn add(&mut self, task: &Task, measured: Vec<Result<Measurement, PushdownError>>, failed_rows: u64) {
        let has_verdicts = measured.iter().flatten().all(|it| it.unpairable == [0, 0]);
        self.checks.extend(task.checks.iter().cloned().zip(measured));
        self.failed_rows.extend(task.place.filter(|_| has_verdicts).map(|place| (place, failed_rows)));
    }

    pub(crate) fn of(&self, check: &Check) -> Result<Measurement, PushdownError> {
        let found = self.checks.iter().find(|(known, _)| known == check);
        found.ok_or_else(|| PushdownError::Unfit("the rule was not measured".to_owned()))?.1.clone()
    }
}

impl PushdownError {
    /// `bind` is the local engine's attempt at the same check.
    pub(crate) fn explain<T>(self, bind: impl FnOnce() -> Result<T, BindError>) -> BindError {
        match self {
            Self::Unfit(reason) => bind().err().unwrap_or_else(|| RuleError::new(reason).into()),
            Self::Unsupported(reason) => RuleError::new(reason).into(),
        }
    }
}

impl Measurement {
    /// It lacks the means, so it cannot be merged.
    pub(crate) fn state(&self) -> MetricState {
        let (count, moments) = self.spread;
        let [xx, yy, xy] = moments.map(|moment| moment * count as f64);
        MetricState {
            selected: self.selected,
            failed: self.failed,
            extremes: self.extremes.map(|(min, max)| MinMax { min, max }).unwrap_or_default(),
            totals: self.totals.map(|(count, sum)| Sum::of(count, sum)),
            spread: CoMoments { count, xx, yy, xy, ..CoMoments::default() },
            ..MetricState::default()
        }
    }
}
