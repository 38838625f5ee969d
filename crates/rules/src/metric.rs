//! What a rule type measures: an accumulator observes batches, and in the end gives a value.

use arrow::array::RecordBatch;
use lakegate_model::text::{counted, grouped};

use crate::error::RuleError;
use crate::observation::Observation;
use crate::state::MetricState;

pub(crate) type Observed = Result<Observation, RuleError>;

pub(crate) trait Accumulator: Send + Sync {
    fn observe(&self, _: &RecordBatch) -> Observed {
        Ok(Observation::default())
    }

    /// `None` if there was nothing to measure. `columns` are those that the data itself has.
    fn read(&self, state: &MetricState, columns: &[String]) -> Result<Option<MetricValue>, RuleError>;
}

/// An accumulator that needs to observe nothing.
impl<F: Fn(&MetricState, &[String]) -> Option<MetricValue> + Send + Sync> Accumulator for F {
    fn read(&self, state: &MetricState, columns: &[String]) -> Result<Option<MetricValue>, RuleError> {
        Ok(self(state, columns))
    }
}

/// An accumulator, with Glue's name for its value.
pub(crate) struct Metric {
    pub(crate) name: Option<String>,
    pub(crate) accumulator: Box<dyn Accumulator>,
}

impl Metric {
    pub(crate) fn new(name: impl Into<Option<String>>, accumulator: impl Accumulator + 'static) -> Self {
        Self { name: name.into(), accumulator: Box::new(accumulator) }
    }

    /// For a value that was computed before the records are evaluated.
    pub(crate) fn fixed(name: impl Into<Option<String>>, measured: MetricValue) -> Self {
        Self::new(name, move |_: &MetricState, _: &[String]| Some(measured.clone()))
    }
}

#[derive(Debug, Clone)]
pub(crate) struct MetricValue {
    /// What the condition or the threshold is put on. Without either it must be 1.
    pub(crate) value: f64,
    /// The same in words, free of record values.
    pub(crate) description: String,
    pub(crate) other_metrics: Vec<(String, f64)>,
    /// The rule fails whatever the value is.
    pub(crate) is_flawed: bool,
}

impl MetricValue {
    pub(crate) fn new(value: f64, description: impl Into<String>) -> Self {
        Self { value, description: description.into(), other_metrics: Vec::new(), is_flawed: false }
    }

    /// The share of `total` things that are not among the `bad` ones.
    pub(crate) fn share(bad: u64, total: u64, noun: &str, complaint: &str) -> Option<Self> {
        let description = format!("{complaint} in {} of {}", grouped(bad), counted(total, noun));
        (total > 0).then(|| Self::new((total - bad) as f64 / total as f64, description))
    }

    /// The share of the selected records that comply.
    pub(crate) fn of_records(state: &MetricState, complaint: &str) -> Option<Self> {
        Self::share(state.failed, state.selected, "record", complaint)
    }

    pub(crate) fn with(mut self, metric: impl Into<String>, value: f64) -> Self {
        self.other_metrics.push((metric.into(), value));
        self
    }
}
