//! `Distribution`. Its bins stay those of the run before, so that runs can be compared.

use std::sync::Arc;

use lakegate_dqdl::{Number, TagValue};
use lakegate_model::HistoryPoint;

use super::prelude::*;
use crate::histogram::{Binning, Bins, Histogram};

pub(super) const DISTRIBUTION: Definition = Definition {
    measures: "The number of records in each bin. Numbers get up to 20 `bins` of equal width, and other values a bin for \
        each of the 20 commonest. The edges stay those of the run before, unless three runs have had a tenth of their \
        records outside them and `rebin` is not `false`. `AllColumns`, without quotes, stands for every column of plain values.",
    anomalies: Some(MetricKind::Distribution),
    takes_groups: false,
    ..Definition::new(Dimension::Accuracy, "Column.c.Distribution[…]", analyzer)
};

const MOST_BINS: usize = 20;
const WATCHED_CATEGORIES: usize = 64;
const WATCHED_BINS: usize = 10;
const RUNS_BEFORE_REBINNING: usize = 3;
const TOO_MANY_OUTSIDE: f64 = 0.1;
/// Edges are looked for in so many runs.
const RUNS: usize = 8;

fn analyzer(check: &Check, binder: &mut Binder) -> Result<Metric, BindError> {
    let bins = match check.tag("bins") {
        Some(TagValue::Number(Number::Literal { value, .. })) => *value as usize,
        _ => MOST_BINS,
    };
    let may_rebin = check.tag("rebin") != Some(&TagValue::Boolean(false));
    bind(check, binder, "Distribution", [Binning::EqualWidth(bins), Binning::Commonest(MOST_BINS)], |past| {
        let has_outgrown = past
            .iter()
            .take_while(|(_, it)| it.edges() == past[0].1.edges() && it.outside() > TOO_MANY_OUTSIDE);
        past[0].1.edges().len() == bins + 1 && !(may_rebin && has_outgrown.count() >= RUNS_BEFORE_REBINNING)
    })
}

/// For `DetectAnomalies`. With bins of equal width, a skewed column could shift within its first.
pub(crate) fn watched(check: &Check, binder: &mut Binder) -> Result<Metric, BindError> {
    bind(
        check,
        binder,
        "Histogram",
        [Binning::Quantiles(WATCHED_BINS), Binning::Commonest(WATCHED_CATEGORIES)],
        |past| past[0].0.accepted.is_empty() || past[0].1.outside() <= TOO_MANY_OUTSIDE,
    )
}

/// `keeps_edges` gets the earlier histograms, newest first, if there are any.
fn bind(
    check: &Check,
    binder: &mut Binder,
    statistic: &str,
    [of_numbers, of_others]: [Binning; 2],
    keeps_edges: impl Fn(&[(&HistoryPoint, Bins)]) -> bool,
) -> Result<Metric, BindError> {
    let name = argument(check, 0);
    let column = binder.primary.column_of(&name, |kind| !kind.is_nested(), "plain values")?;
    let prefix = format!("Column.{name}.{statistic}");
    let binning = if column.kind.is_numeric() {
        let history = binder.history(RUNS)?;
        let past = history
            .iter()
            .filter(|past| !past.is_same_data)
            .map(|past| (past, Bins::of(&past.metrics, &prefix)));
        let past: Vec<_> = past.filter(|(_, bins)| !bins.edges().is_empty()).take(RUNS).collect();
        past.first()
            .filter(|_| keeps_edges(&past))
            .map_or(of_numbers, |(_, bins)| Binning::Edges(bins.edges()))
    } else {
        of_others
    };
    let histogram = Arc::new(Histogram::new(column, binning));
    binder.histograms.push(Arc::clone(&histogram));
    Ok(Metric::new(None, Distribution { prefix, histogram }))
}

struct Distribution {
    prefix: String,
    histogram: Arc<Histogram>,
}

impl Accumulator for Distribution {
    fn read(&self, state: &MetricState, _: &[String]) -> Result<Option<MetricValue>, RuleError> {
        let bins = self.histogram.counts()?.iter();
        let other_metrics =
            bins.map(|(bin, count)| (format!("{}{bin}", self.prefix), *count as f64)).collect();
        Ok((state.selected > 0).then(|| MetricValue { other_metrics, ..MetricValue::new(1.0, "") }))
    }
}
