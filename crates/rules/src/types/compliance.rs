//! The accumulator of every rule that tests each value of one column.

use arrow::array::{ArrayRef, Float64Array};
use arrow::error::ArrowError;
use lakegate_dqdl::{Comparison, Ordered};
use lakegate_sql::column::{ColumnPath, present};

use super::prelude::*;

pub(super) struct Tested {
    pub(super) complies: BooleanBuffer,
    /// The numbers that were tested, if their extremes are to be reported.
    pub(super) numbers: Option<Float64Array>,
}

impl From<BooleanBuffer> for Tested {
    fn from(complies: BooleanBuffer) -> Self {
        Self { complies, numbers: None }
    }
}

pub(super) type Test = Box<dyn Fn(&ArrayRef) -> Result<Tested, ArrowError> + Send + Sync>;

pub(super) struct Compliance {
    column: ColumnPath,
    test: Test,
    complaint: String,
    /// The metrics for the least and the greatest number.
    extremes: Option<[String; 2]>,
}

impl Compliance {
    pub(super) fn new(column: ColumnPath, complaint: String, test: Test) -> Self {
        Self { column, test, complaint, extremes: None }
    }

    pub(super) fn with_extremes(self, column: &str, of: &str) -> Self {
        Self {
            extremes: Some(["Minimum", "Maximum"].map(|end| format!("Column.{column}.{end}{of}"))),
            ..self
        }
    }
}

impl Accumulator for Compliance {
    fn observe(&self, batch: &RecordBatch) -> Observed {
        let Tested { complies, numbers } = (self.test)(&self.column.read(batch)?)?;
        Ok(Observation { extremes_of: numbers, ..complies.into() })
    }

    fn read(&self, state: &MetricState, _: &[String]) -> Result<Option<MetricValue>, RuleError> {
        Ok(MetricValue::of_records(state, &self.complaint).map(|measured| match &self.extremes {
            Some([min, max]) => measured.with(min, state.extremes.min).with(max, state.extremes.max),
            None => measured,
        }))
    }
}

/// `complies` for the values that are there, and one outcome for all nulls.
pub(super) fn with_nulls(complies: &BooleanBuffer, values: &ArrayRef, null_complies: bool) -> BooleanBuffer {
    if null_complies { complies | &!&present(values) } else { complies & &present(values) }
}

pub(super) fn refuse_order_of_null<T>(
    condition: Ordered<Option<T>>,
) -> Result<Ordered<Option<T>>, RuleError> {
    let is_equality = matches!(
        condition,
        Ordered::In { .. } | Ordered::Compare(Comparison::Equal | Comparison::NotEqual, _)
    );
    if is_equality || condition.operands().iter().all(|operand| operand.is_some()) {
        return Ok(condition);
    }
    Err(RuleError::new("`NULL` has no order; use `= NULL` or `!= NULL`"))
}

/// A null equals `NULL`, and has no order with anything else.
pub(super) fn null_complies<T>(condition: &Ordered<Option<T>>) -> bool {
    condition.holds_by(|operand| operand.is_none().then_some(std::cmp::Ordering::Equal))
}
