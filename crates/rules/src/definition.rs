//! All that there is to know about a rule type, besides its syntax.

use lakegate_dqdl::{Check, RuleType};
use lakegate_model::Dimension;

use crate::anomaly::MetricKind;
use crate::binder::{Binder, Table};
use crate::error::{BindError, EvaluationError};
use crate::linter::Linter;
use crate::metric::Metric;

pub(crate) type Bind = fn(&Check, &mut Binder) -> Result<Metric, BindError>;
type Lint = fn(&Check, &mut Linter);
type LintSchema = fn(&Check, &Binder) -> Result<Option<String>, EvaluationError>;

#[cfg_attr(not(test), expect(dead_code, reason = "the texts are read by the test that writes the reference"))]
pub(crate) struct Definition {
    pub(crate) dimension: Dimension,
    /// For the reference: the names of its metrics, what it measures, and when a record passes. Without the
    /// last, the type is not row-level.
    pub(crate) metrics: &'static str,
    pub(crate) measures: &'static str,
    pub(crate) record_passes: Option<&'static str>,

    pub(crate) bind: Bind,
    /// For an analyzer or `DetectAnomalies`, which have no condition.
    pub(crate) bind_analyzer: Bind,
    /// The analyzers that this one stands for.
    pub(crate) expand: fn(&Check, &Table) -> Vec<RuleType>,
    pub(crate) condition_on: ConditionOn,
    pub(crate) passes_without_data: bool,
    /// Whether a record passes depends on no other record.
    pub(crate) is_record_wise: bool,
    /// It can be judged for each group of records.
    pub(crate) takes_groups: bool,
    /// Its metric's name leaves out arguments or tags, so these go into the name of its series in the history.
    pub(crate) series_by_arguments: bool,
    /// How `DetectAnomalies` forecasts it. `None` if it cannot be watched.
    pub(crate) anomalies: Option<MetricKind>,

    /// Warns of what is wrong whatever the data.
    pub(crate) lint: Lint,
    pub(crate) lint_analyzer: Lint,
    /// Why it cannot work on a table's columns, if binding it to an empty table would not tell.
    pub(crate) lint_schema: Option<LintSchema>,
}

/// What a rule's condition is compared with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ConditionOn {
    Metric,
    EachValue,
    /// The one number that a query gives. Only without a condition is such a rule row-level.
    QueryResult,
}

impl Definition {
    pub(crate) const fn new(dimension: Dimension, metrics: &'static str, bind: Bind) -> Self {
        Self {
            dimension,
            metrics,
            measures: "",
            record_passes: None,
            bind,
            bind_analyzer: bind,
            expand: |check, _| vec![check.rule_type],
            condition_on: ConditionOn::Metric,
            passes_without_data: false,
            is_record_wise: false,
            takes_groups: true,
            series_by_arguments: false,
            anomalies: None,
            lint: |_, _| {},
            lint_analyzer: |_, _| {},
            lint_schema: None,
        }
    }
}
