use lakegate_sql::column::ColumnPath;

use super::prelude::*;
use crate::state::floats;

pub(super) const MEAN: Definition = Definition {
    measures: "The mean of a number column, without its nulls.",
    anomalies: Some(MetricKind::Other),
    ..Definition::new(Dimension::Accuracy, "Column.c.Mean", total)
};

pub(super) const SUM: Definition = Definition {
    measures: "The sum of a number column. With nothing to add, the rule fails.",
    anomalies: Some(MetricKind::Volume),
    ..Definition::new(Dimension::Accuracy, "Column.c.Sum", total)
};

pub(super) const STANDARD_DEVIATION: Definition = Definition {
    measures: "The population standard deviation of a number column, without its nulls.",
    anomalies: Some(MetricKind::Other),
    ..Definition::new(Dimension::Accuracy, "Column.c.StandardDeviation", spread)
};

pub(super) const VARIANCE: Definition = Definition {
    measures: "The population variance of a number column, without its nulls.",
    anomalies: Some(MetricKind::Other),
    ..Definition::new(Dimension::Accuracy, "Column.c.Variance", spread)
};

pub(super) const COLUMN_CORRELATION: Definition = Definition {
    measures: "Pearson's correlation over the records that have both numbers. A constant column fails the rule.",
    anomalies: Some(MetricKind::Other),
    ..Definition::new(Dimension::Accuracy, "Multicolumn.a,b.ColumnCorrelation", spread)
};

fn total(check: &Check, binder: &mut Binder) -> Result<Metric, BindError> {
    let accumulator = SumOrMean {
        column: binder.primary.numbers(&argument(check, 0))?,
        is_mean: check.rule_type == RuleType::Mean,
    };
    Ok(Metric::new(column_metric(&arguments(check), check.rule_type.name()), accumulator))
}

struct SumOrMean {
    column: ColumnPath,
    is_mean: bool,
}

impl Accumulator for SumOrMean {
    fn observe(&self, batch: &RecordBatch) -> Observed {
        Ok(Observation {
            totals_of: [Some(Addends::of(&self.column.read(batch)?)?), None],
            ..Observation::default()
        })
    }

    fn read(&self, state: &MetricState, _: &[String]) -> Result<Option<MetricValue>, RuleError> {
        let total = &state.totals[0];
        let (noun, value) = if self.is_mean { ("mean", total.mean()) } else { ("sum", total.sum()) };
        Ok(match total.count {
            0 => None,
            // It is the value of a record, which no message may quote.
            1 => Some(MetricValue::new(value, format!("the {noun} is that of a single value"))),
            _ => Some(statistic(noun, value)),
        })
    }
}

fn spread(check: &Check, binder: &mut Binder) -> Result<Metric, BindError> {
    let names = arguments(check);
    let x = binder.primary.numbers(&argument(check, 0))?;
    let y = names.get(1).map(|name| binder.primary.numbers(name)).transpose()?;
    Ok(Metric::new(
        column_metric(&names, check.rule_type.name()),
        Dispersion { x, y, rule_type: check.rule_type },
    ))
}

struct Dispersion {
    x: ColumnPath,
    y: Option<ColumnPath>,
    rule_type: RuleType,
}

impl Accumulator for Dispersion {
    fn observe(&self, batch: &RecordBatch) -> Observed {
        let xs = floats(&self.x.read(batch)?)?;
        let ys = self.y.as_ref().map(|y| floats(&y.read(batch)?)).transpose()?;
        Ok(Observation { spread_of: Some([xs.clone(), ys.unwrap_or(xs)]), ..Observation::default() })
    }

    fn read(
        &self,
        MetricState { spread, .. }: &MetricState,
        _: &[String],
    ) -> Result<Option<MetricValue>, RuleError> {
        let variance = spread.xx / spread.count as f64;
        Ok((spread.count > 0).then(|| match self.rule_type {
            RuleType::ColumnCorrelation => {
                statistic("correlation", (spread.xy / (spread.xx * spread.yy).sqrt()).clamp(-1.0, 1.0))
            }
            RuleType::Variance => statistic("variance", variance),
            _ => statistic("standard deviation", variance.sqrt()),
        }))
    }
}

pub(super) fn statistic(noun: &str, value: f64) -> MetricValue {
    let description =
        if value.is_nan() { format!("the {noun} is not defined") } else { format!("the {noun} is {value}") };
    MetricValue::new(value, description)
}
