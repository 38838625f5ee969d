//! One check, bound to the data: which records it sees, what it measures, and what that must come to.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::buffer::BooleanBuffer;
use lakegate_dqdl::{Check, Number, Ordered};
use lakegate_model::Outcome;
use lakegate_sql::Predicate;
use twox_hash::XxHash3_64;

use crate::anomaly::Detector;
use crate::binder::Binder;
use crate::definition::{Bind, ConditionOn};
use crate::dynamic;
use crate::error::{BindError, RuleError};
use crate::metric::{Metric, MetricValue};
use crate::outcome::Finding;
use crate::sensitive::{exposed_column, without_history};
use crate::state::{MetricState, count, select};
use crate::types::{QUERY_METRIC, definition, target_of, watched};

const BACKFILL: &str = "a backfill is not compared with earlier runs";
const ACCEPTED: &str = "its value has been accepted as a new baseline";

pub(crate) struct BoundCheck {
    filter: Option<Arc<Predicate>>,
    metric: Metric,
    series_suffix: String,
    /// Without one, the value must be 1.
    target: Option<Ordered<f64>>,
    /// It evaluates the metrics in place of the target.
    detector: Option<Detector>,
    /// Why it passes whatever it measures: it rests on a history that says nothing of these records.
    waiver: Option<&'static str>,
    passes_without_data: bool,
    /// What was counted elsewhere, in place of what is observed.
    pushed_down: Option<MetricState>,
}

impl BoundCheck {
    pub(crate) fn bind(check: &Check, binder: &mut Binder) -> Result<Self, BindError> {
        let watched = watched(check)?;
        if check.reads_history()
            && let Some(column) = exposed_column(watched.as_ref().unwrap_or(check), binder)
        {
            return Err(without_history(&column).into());
        }
        let Some(watched) = watched else {
            return Self::bind_with(check, definition(check.rule_type).bind, binder);
        };
        let bound = Self::bind_analyzer(&watched, binder)?;
        let kind = definition(watched.rule_type).anomalies;
        let detector = kind.map(|kind| Detector::bind(kind, binder)).transpose()?;
        Ok(Self { detector, waiver: binder.context.is_backfill.then_some(BACKFILL), ..bound })
    }

    pub(crate) fn bind_analyzer(check: &Check, binder: &mut Binder) -> Result<Self, BindError> {
        Self::bind_with(check, definition(check.rule_type).bind_analyzer, binder)
    }

    fn bind_with(check: &Check, bind: Bind, binder: &mut Binder) -> Result<Self, BindError> {
        if let Some(Err(error)) = binder.measurements.map(|measurements| measurements.of(check)) {
            return Err(error.explain(|| {
                binder.filter(check).map_err(BindError::from).and_then(|_| bind(check, binder))
            }));
        }
        let pushed_down = binder.measured(check).map(|measured| measured.state());
        let filter = binder.filter(check)?;
        let mut metric = bind(check, binder)?;
        // Other metrics are masked by their names, but this name does not tell the column.
        metric.name.take_if(|name| name == QUERY_METRIC && exposed_column(check, binder).is_some());
        let series_suffix = series_suffix(check);
        let series = format!("{}{series_suffix}", metric.name.as_deref().unwrap_or_default());
        let is_backfill = binder.context.is_backfill && check.reads_history();
        let mut resolve =
            |number: &Number| dynamic::evaluate(number, &mut |count| binder.latest(&series, count));
        let target = target_of(check)
            .filter(|_| !is_backfill)
            .map(|target| target.try_map(&mut resolve))
            .transpose()?;
        let is_accepted = check.reads_history() && binder.is_accepted(&series);
        let waiver = is_backfill.then_some(BACKFILL).or(is_accepted.then_some(ACCEPTED));
        let passes_without_data =
            filter.is_some() || binder.checks.may_be_empty || definition(check.rule_type).passes_without_data;
        Ok(Self {
            filter,
            metric,
            series_suffix,
            target: target.filter(|_| waiver.is_none()),
            detector: None,
            waiver,
            passes_without_data,
            pushed_down,
        })
    }

    /// The records that fail, if this is a row-level check.
    pub(crate) fn observe(&self, batch: &RecordBatch, state: &mut MetricState) -> Option<BooleanBuffer> {
        let observed = select(self.filter.as_deref(), batch, &mut state.errors).and_then(|selected| {
            state.selected += count(&selected);
            let complies = self.metric.accumulator.observe(batch, &selected, state)?;
            Ok(complies.map(|complies| &selected & &!&complies))
        });
        let failed = observed.map_err(|error| state.error = Some(error)).ok()??;
        state.failed += count(&failed);
        self.detector.is_none().then_some(failed)
    }

    pub(crate) fn conclude(&self, state: &MetricState, columns: &[String]) -> Finding {
        let state = self.pushed_down.as_ref().unwrap_or(state);
        if let Some(error) = &state.error {
            return error.clone().into();
        }
        match self.metric.accumulator.read(state, columns) {
            Ok(Some(measured)) => self.evaluate(measured),
            Ok(None) if self.passes_without_data => Finding::bare(Outcome::Pass, None),
            Ok(None) if state.selected == 0 => RuleError::unfit("there are no records").into(),
            Ok(None) => RuleError::unfit("there are only nulls").into(),
            Err(error) => error.into(),
        }
    }

    fn evaluate(&self, MetricValue { value, description, other_metrics, is_flawed }: MetricValue) -> Finding {
        let message = match &self.target {
            _ if is_flawed || value.is_nan() => Some(description),
            Some(target) => {
                (!target.holds(&value)).then(|| format!("{description}; the rule wants `{target}`"))
            }
            None => (value != 1.0).then_some(description),
        };
        let mut metrics: BTreeMap<_, _> =
            self.metric.name.iter().map(|name| (name.clone(), value)).chain(other_metrics).collect();
        metrics.retain(|_, value| value.is_finite());
        if !self.series_suffix.is_empty() {
            let series =
                metrics.iter().map(|(name, value)| (format!("{name}{}", self.series_suffix), *value));
            metrics.extend(series.collect::<Vec<_>>());
        }
        if let Some(waiver) = self.waiver.filter(|_| !is_flawed) {
            return Finding { metrics, ..Finding::bare(Outcome::Pass, Some(waiver.to_owned())) };
        }
        if let Some(detector) = self.detector.as_ref().filter(|_| !metrics.is_empty()) {
            return detector.evaluate(metrics, &self.series_suffix);
        }
        let outcome = if message.is_some() { Outcome::Fail } else { Outcome::Pass };
        Finding { metrics, ..Finding::bare(outcome, message) }
    }
}

/// What follows a metric's name in the name of its series. It is empty if Glue's name tells all, and otherwise
/// `@` and a hash of the rest. Stored results hold these names, so the hash must never change.
fn series_suffix(check: &Check) -> String {
    let definition = definition(check.rule_type);
    let mut parts: Vec<_> = check.filter.iter().map(|filter| filter.sql()).collect();
    if definition.series_by_arguments {
        parts.extend(check.arguments.iter().map(|argument| argument.value()));
        parts.extend(check.tags.iter().map(|tag| format!("{}={}", tag.name, tag.value)));
    }
    if check.threshold.is_some() && definition.condition_on != ConditionOn::QueryResult {
        parts.extend(check.condition.iter().map(|condition| condition.value.to_string()));
    }
    if parts.is_empty() {
        return String::new();
    }
    format!("@{:08x}", XxHash3_64::oneshot(parts.join("\n").as_bytes()) >> 32)
}
