//! What is kept of a batch once it is gone. Everything here can be merged.

use arrow::array::{ArrayRef, AsArray, Float64Array, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::{DataType, Float64Type};
use arrow::error::ArrowError;
use lakegate_model::CoMoments;
use lakegate_sql::Predicate;
use lakegate_sql::cast::lenient;

use crate::error::RuleError;

/// Each accumulator uses the parts that it needs.
#[derive(Debug, Clone, Default)]
pub(crate) struct MetricState {
    /// Which of its rule's groups it is about. A rule without groups has only the first.
    pub(crate) group: usize,
    /// Records that `where` lets through.
    pub(crate) selected: u64,
    /// Those of them that do not comply.
    pub(crate) failed: u64,
    /// Records on which SQL ran into an error.
    pub(crate) errors: u64,
    /// Records whose key occurs once among these, and again in the table.
    pub(crate) loaded: u64,
    pub(crate) extremes: MinMax,
    /// One for each column that is added up.
    pub(crate) totals: [Sum; 2],
    pub(crate) spread: CoMoments,
    /// The first reason why a batch could not be observed.
    pub(crate) error: Option<RuleError>,
}

impl MetricState {
    pub(crate) fn merge(&mut self, other: Self) {
        self.selected += other.selected;
        self.failed += other.failed;
        self.errors += other.errors;
        self.loaded += other.loaded;
        self.extremes.merge(other.extremes);
        self.totals.iter_mut().zip(other.totals).for_each(|(total, other)| total.merge(other));
        self.spread.merge(other.spread);
        self.error = self.error.take().or(other.error);
    }
}

/// The records that a `where` lets through. One on which it runs into an error does not escape the rule.
pub(crate) fn select(
    filter: Option<&Predicate>,
    batch: &RecordBatch,
    errors: &mut u64,
) -> Result<BooleanBuffer, RuleError> {
    let Some(filter) = filter else { return Ok(BooleanBuffer::new_set(batch.num_rows())) };
    let truth = filter.evaluate(batch)?;
    *errors += count(&truth.errors);
    Ok(&truth.holds | &truth.errors)
}

pub(crate) fn count(rows: &BooleanBuffer) -> u64 {
    rows.count_set_bits() as u64
}

pub(crate) fn floats(values: &ArrayRef) -> Result<Float64Array, ArrowError> {
    Ok(lenient(values, &DataType::Float64)?.as_primitive::<Float64Type>().clone())
}

/// Infinite until there is a value.
#[derive(Debug, Clone, Copy)]
pub(crate) struct MinMax {
    pub(crate) min: f64,
    pub(crate) max: f64,
}

impl Default for MinMax {
    fn default() -> Self {
        Self { min: f64::INFINITY, max: f64::NEG_INFINITY }
    }
}

impl MinMax {
    pub(crate) fn merge(&mut self, other: Self) {
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
    }
}

/// Whole numbers and decimals are added exactly. Floats carry their rounding error along (Neumaier), so that
/// the sum hardly depends on where the batches end.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Sum {
    pub(crate) count: u64,
    /// In units of `10^-scale`, as are the two floats.
    exact: i128,
    scale: i8,
    rounded: f64,
    lost: f64,
}

impl Sum {
    pub(crate) fn of(count: u64, sum: f64) -> Self {
        Self { count, rounded: sum, ..Self::default() }
    }

    pub(crate) fn add(&mut self, value: f64) {
        self.count += 1;
        self.add_float(value);
    }

    pub(crate) fn add_units(&mut self, units: i128, scale: i8) {
        (self.count, self.scale) = (self.count + 1, scale);
        self.add_exact(units);
    }

    fn add_exact(&mut self, units: i128) {
        match self.exact.checked_add(units) {
            Some(sum) => self.exact = sum,
            None => self.add_float(units as f64),
        }
    }

    fn add_float(&mut self, value: f64) {
        let sum = self.rounded + value;
        let (large, small) =
            if self.rounded.abs() >= value.abs() { (self.rounded, value) } else { (value, self.rounded) };
        self.lost += (large - sum) + small;
        self.rounded = sum;
    }

    pub(crate) fn merge(&mut self, other: Self) {
        if other.count > 0 {
            self.count += other.count;
            self.scale = other.scale;
            self.add_exact(other.exact);
            self.add_float(other.rounded);
            self.lost += other.lost;
        }
    }

    pub(crate) fn sum(&self) -> f64 {
        self.divided_by(1)
    }

    pub(crate) fn mean(&self) -> f64 {
        self.divided_by(self.count)
    }

    fn divided_by(&self, divisor: u64) -> f64 {
        let lost = if self.rounded.is_finite() { self.lost } else { 0.0 };
        (self.exact as f64 + self.rounded + lost) / (divisor as f64 * 10_f64.powi(self.scale.into()))
    }
}
