//! What a check reads in one batch, until it is added to the state of the whole or of each group.

use arrow::array::{ArrayRef, AsArray, Decimal128Array, Float64Array, Int64Array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::cast;
use arrow::datatypes::{DataType, Int64Type};
use arrow::error::ArrowError;
use lakegate_sql::column::present;

use crate::groups::GroupId;
use crate::state::{MetricState, MinMax, Sum, count, floats};

/// Each accumulator fills the parts that it needs. What they say of records that are not selected means nothing.
#[derive(Debug, Clone, Default)]
pub(crate) struct Observation {
    /// For a row-level check.
    pub(crate) complies: Option<BooleanBuffer>,
    pub(crate) loaded: Option<BooleanBuffer>,
    pub(crate) extremes_of: Option<Float64Array>,
    pub(crate) totals_of: [Option<Addends>; 2],
    pub(crate) spread_of: Option<[Float64Array; 2]>,
}

#[derive(Debug, Clone)]
pub(crate) enum Addends {
    Whole(Int64Array),
    Decimal(Decimal128Array),
    Float(Float64Array),
}

/// One state for each group, with the group of each record; or without those, one for all.
pub(crate) struct States<'a, T>(pub(crate) &'a mut [T], pub(crate) Option<&'a [GroupId]>);

impl<T> States<'_, T> {
    pub(crate) fn count(&mut self, rows: &BooleanBuffer, counter: impl Fn(&mut T) -> &mut u64) {
        match self.1 {
            Some(_) => self.each(rows, |state, _| *counter(state) += 1),
            None => *counter(&mut self.0[0]) += count(rows),
        }
    }

    fn each(&mut self, rows: &BooleanBuffer, add: impl Fn(&mut T, usize)) {
        let rows = rows.set_slices().flat_map(|(start, end)| start..end);
        match self.1 {
            Some(groups) => rows.for_each(|row| add(&mut self.0[usize::from(groups[row])], row)),
            None => rows.for_each(|row| add(&mut self.0[0], row)),
        }
    }
}

impl From<BooleanBuffer> for Observation {
    fn from(complies: BooleanBuffer) -> Self {
        Self { complies: Some(complies), ..Self::default() }
    }
}

impl Observation {
    pub(crate) fn add_to(&self, selected: &BooleanBuffer, mut states: States<MetricState>) {
        states.count(selected, |state| &mut state.selected);
        if let Some(complies) = &self.complies {
            states.count(&(selected & &!complies), |state| &mut state.failed);
        }
        if let Some(loaded) = &self.loaded {
            states.count(&(selected & loaded), |state| &mut state.loaded);
        }
        if let Some(values) = &self.extremes_of {
            states.each(&(selected & &present(values)), |state, row| {
                state.extremes.merge(MinMax { min: values.value(row), max: values.value(row) });
            });
        }
        for (side, addends) in self.totals_of.iter().enumerate() {
            addends.iter().for_each(|it| it.add_to(selected, &mut states, |state| &mut state.totals[side]));
        }
        if let Some([xs, ys]) = &self.spread_of {
            let rows = &(selected & &present(xs)) & &present(ys);
            states.each(&rows, |state, row| state.spread.add(xs.value(row), ys.value(row)));
        }
    }
}

impl Addends {
    pub(crate) fn of(values: &ArrayRef) -> Result<Self, ArrowError> {
        Ok(match values.data_type() {
            DataType::Decimal128(..) => Self::Decimal(values.as_primitive().clone()),
            kind if kind.is_integer() => {
                Self::Whole(cast(values, &DataType::Int64)?.as_primitive::<Int64Type>().clone())
            }
            _ => Self::Float(floats(values)?),
        })
    }

    pub(crate) fn add_to<T>(
        &self,
        selected: &BooleanBuffer,
        states: &mut States<T>,
        sum: impl Fn(&mut T) -> &mut Sum,
    ) {
        match self {
            Self::Whole(values) => states.each(&(selected & &present(values)), |state, row| {
                sum(state).add_units(values.value(row).into(), 0)
            }),
            Self::Decimal(values) => {
                let scale = values.scale();
                states.each(&(selected & &present(values)), |state, row| {
                    sum(state).add_units(values.value(row), scale)
                });
            }
            Self::Float(values) => {
                states.each(&(selected & &present(values)), |state, row| sum(state).add(values.value(row)))
            }
        }
    }
}
