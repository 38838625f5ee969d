use std::collections::BTreeMap;

use lakegate_model::{ExpectedRange, Outcome, RuleResult};

use crate::error::RuleError;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Report {
    /// The DQDL rules in order, then the expectations.
    pub rules: Vec<RuleResult>,
    pub analyzers: BTreeMap<String, f64>,
    /// A sentence for each rule or expectation that should quarantine or drop records, and could not be evaluated.
    pub unevaluated: Vec<String>,
    pub notices: Vec<String>,
}

pub(crate) struct Finding {
    pub(crate) outcome: Outcome,
    pub(crate) metrics: BTreeMap<String, f64>,
    pub(crate) expected: BTreeMap<String, ExpectedRange>,
    pub(crate) message: Option<String>,
    /// How far the value is from what was wanted, from 0 to 1.
    pub(crate) miss: f64,
    /// Nothing could be measured.
    pub(crate) is_void: bool,
}

impl Finding {
    pub(crate) fn bare(outcome: Outcome, message: Option<String>) -> Self {
        Self {
            outcome,
            metrics: BTreeMap::new(),
            expected: BTreeMap::new(),
            message,
            miss: 0.0,
            is_void: false,
        }
    }
}

impl From<RuleError> for Finding {
    fn from(RuleError { outcome, message }: RuleError) -> Self {
        Self { is_void: true, ..Self::bare(outcome, Some(message)) }
    }
}

/// The distance of `value` from the nearest of some bounds, relative to their sizes.
pub(crate) fn miss(value: f64, bounds: impl IntoIterator<Item = f64>) -> f64 {
    let distance = |bound: f64| (value - bound).abs() / (value.abs() + bound.abs()).max(f64::MIN_POSITIVE);
    bounds.into_iter().map(distance).fold(1.0, f64::min)
}
