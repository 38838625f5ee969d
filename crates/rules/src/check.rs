//! One check, bound to the data: which records it sees, what it measures, and what that must come to.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::buffer::BooleanBuffer;
use lakegate_dqdl::{Check, Number, Ordered, RuleType};
use lakegate_model::{HistoryPoint, Outcome, REMEMBERED_RUNS};
use lakegate_sql::Predicate;
use twox_hash::XxHash3_64;

use crate::anomaly::Detector;
use crate::binder::{Binder, MAX_GAPS_IN_HISTORY};
use crate::definition::{Bind, ConditionOn};
use crate::dynamic::{self, IMAGINED_RUNS, Latest, is_accepted};
use crate::error::{BindError, RuleError};
use crate::groups::GAPS;
use crate::metric::{Metric, MetricValue};
use crate::observation::{Observation, States};
use crate::outcome::{Finding, miss};
use crate::sensitive::{exposed_column, without_history};
use crate::state::{MetricState, select};
use crate::types::{QUERY_METRIC, bind_watched_distribution, definition, is_volume, target_of, watched};

const BACKFILL: &str = "a backfill is not compared with earlier runs";
const ACCEPTED: &str = "its value has been accepted as a new baseline";

pub(crate) struct BoundCheck {
    filter: Option<Arc<Predicate>>,
    metric: Metric,
    series_suffix: String,
    /// As it is written. Without one, the value must be 1.
    target: Option<Ordered<Number>>,
    /// It evaluates the metrics in place of the target.
    detector: Option<Detector>,
    reads_history: bool,
    is_backfill: bool,
    is_volume: bool,
    /// As far as the check needs it. Each group has its own.
    history: Arc<[HistoryPoint]>,
    passes_without_data: bool,
    /// What was counted elsewhere, in place of what is observed.
    pushed_down: Option<MetricState>,
}

/// What a check has read in one batch.
#[derive(Debug, Clone)]
pub(crate) struct Seen {
    pub(crate) selected: BooleanBuffer,
    pub(crate) observation: Observation,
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
        let bound = match watched.rule_type {
            RuleType::Distribution => Self::bind_with(&watched, bind_watched_distribution, binder),
            _ => Self::bind_analyzer(&watched, binder),
        }?;
        let detector =
            definition(watched.rule_type).anomalies.map(|kind| Detector::new(kind, binder.context));
        Ok(Self { detector, reads_history: true, history: binder.history(REMEMBERED_RUNS)?, ..bound })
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
        let passes_without_data =
            filter.is_some() || binder.checks.may_be_empty || definition(check.rule_type).passes_without_data;
        let bound = Self {
            filter,
            metric,
            series_suffix: series_suffix(check),
            target: target_of(check).cloned(),
            detector: None,
            reads_history: check.reads_history(),
            is_backfill: binder.context.is_backfill,
            is_volume: is_volume(check),
            history: Arc::default(),
            passes_without_data,
            pushed_down,
        };
        // This reads as much of the history as the target needs, and finds what is wrong with it.
        bound.resolve(&mut |count| match binder.grouping {
            Some(_) => {
                binder.history(count.saturating_add(GAPS)).map(|_| vec![1.0; count.min(IMAGINED_RUNS)])
            }
            None => binder.latest(&bound.series(), count),
        })?;
        Ok(Self { history: binder.known_history(), ..bound })
    }

    fn series(&self) -> String {
        format!("{}{}", self.metric.name.as_deref().unwrap_or_default(), self.series_suffix)
    }

    fn resolve(&self, latest: Latest) -> Result<Option<Ordered<f64>>, BindError> {
        let target = self.target.as_ref().filter(|_| !(self.is_backfill && self.reads_history));
        target
            .map(|target| target.try_map(&mut |number: &Number| dynamic::evaluate(number, latest)))
            .transpose()
    }

    /// Adds the batch to `state`. None if that has an error now.
    pub(crate) fn observe(&self, batch: &RecordBatch, state: &mut MetricState) -> Option<Seen> {
        let seen = select(self.filter.as_deref(), batch, &mut state.errors)
            .and_then(|selected| Ok(Seen { selected, observation: self.metric.accumulator.observe(batch)? }));
        let seen = seen.map_err(|error| state.error = Some(error)).ok()?;
        seen.observation.add_to(&seen.selected, States(std::slice::from_mut(state), None));
        Some(seen)
    }

    pub(crate) fn conclude(&self, state: &MetricState, columns: &[String]) -> Finding {
        self.conclude_with(self.pushed_down.as_ref().unwrap_or(state), columns, &self.history, false)
    }

    /// A group that `is_absent` has no records, unlike the data as a whole.
    pub(crate) fn conclude_with(
        &self,
        state: &MetricState,
        columns: &[String],
        history: &[HistoryPoint],
        is_absent: bool,
    ) -> Finding {
        if let Some(error) = &state.error {
            return error.clone().into();
        }
        let measured = match self.metric.accumulator.read(state, columns) {
            Ok(Some(measured)) => measured,
            Ok(None) if is_absent && self.is_volume => MetricValue::new(0.0, "there are no records"),
            Ok(None) if is_absent || self.passes_without_data => return Finding::bare(Outcome::Pass, None),
            Ok(None) if state.selected == 0 => return RuleError::unfit("there are no records").into(),
            Ok(None) => return RuleError::unfit("there are only nulls").into(),
            Err(error) => return error.into(),
        };
        self.evaluate(measured, history)
    }

    fn evaluate(&self, measured: MetricValue, history: &[HistoryPoint]) -> Finding {
        let MetricValue { value, description, other_metrics, is_flawed } = measured;
        let mut metrics: BTreeMap<_, _> =
            self.metric.name.iter().map(|name| (name.clone(), value)).chain(other_metrics).collect();
        metrics.retain(|_, value| value.is_finite());
        if !self.series_suffix.is_empty() {
            let series =
                metrics.iter().map(|(name, value)| (format!("{name}{}", self.series_suffix), *value));
            metrics.extend(series.collect::<Vec<_>>());
        }
        if let Some(waiver) = self.waiver(history).filter(|_| !is_flawed) {
            return Finding { metrics, ..Finding::bare(Outcome::Pass, Some(waiver.to_owned())) };
        }
        if let Some(detector) = self.detector.as_ref().filter(|_| !metrics.is_empty()) {
            return detector.evaluate(metrics, &self.series_suffix, history);
        }
        let latest = &mut |count| {
            Ok(dynamic::latest(history, &self.series(), count, count.saturating_add(MAX_GAPS_IN_HISTORY)).0)
        };
        let target = match self.resolve(latest) {
            Ok(target) => target,
            Err(error) => return Finding { metrics, ..RuleError::new(error.to_string()).into() },
        };
        let message = match &target {
            _ if is_flawed || value.is_nan() => Some(description),
            Some(target) => {
                (!target.holds(&value)).then(|| format!("{description}; the rule wants `{target}`"))
            }
            None => (value != 1.0).then_some(description),
        };
        if message.is_none() {
            return Finding { metrics, ..Finding::bare(Outcome::Pass, None) };
        }
        let bounds = target.map_or(vec![1.0], |target| target.operands().into_iter().copied().collect());
        Finding { metrics, miss: miss(value, bounds), ..Finding::bare(Outcome::Fail, message) }
    }

    /// Why it passes whatever it measures: it rests on a history that says nothing of these records.
    fn waiver(&self, history: &[HistoryPoint]) -> Option<&'static str> {
        match () {
            () if !self.reads_history => None,
            () if self.is_backfill => Some(BACKFILL),
            () => (self.detector.is_none() && is_accepted(history, &self.series())).then_some(ACCEPTED),
        }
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
