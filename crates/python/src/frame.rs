//! Record batches on their way in or out, through the Arrow PyCapsule interface.

use std::sync::Arc;

use arrow::array::{AsArray, BooleanArray, RecordBatch, new_null_array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{filter_record_batch, not};
use arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef};
use arrow::error::ArrowError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use pyo3_arrow::ffi::to_schema_pycapsule;
use pyo3_arrow::{PyRecordBatchReader, PyTable};

use crate::session::raised;

const FAILURES: &str = "DataQualityRulesFail";
const TAGS: [&str; 4] =
    ["DataQualityRulesPass", FAILURES, "DataQualityRulesSkip", "DataQualityEvaluationResult"];

/// Rows as an Arrow stream that can be read any number of times, such as by `pyarrow.table` or `polars.DataFrame`.
#[pyclass(frozen, module = "lakegate")]
pub(crate) struct Frame {
    pub(crate) schema: SchemaRef,
    pub(crate) batches: Vec<RecordBatch>,
}

#[pymethods]
impl Frame {
    /// A stream may be readable only once, and may call back into Python, so it is collected here.
    #[new]
    fn new(stream: PyRecordBatchReader) -> PyResult<Self> {
        let reader = stream.into_reader()?;
        Ok(Self { schema: reader.schema(), batches: reader.collect::<Result<_, _>>().map_err(unreadable)? })
    }

    fn __len__(&self) -> usize {
        self.batches.iter().map(RecordBatch::num_rows).sum()
    }

    fn __repr__(&self) -> String {
        let names: Vec<_> = self.schema.fields().iter().map(|field| field.name()).collect();
        format!("<lakegate.Frame of {} rows: {names:?}>", self.__len__())
    }

    fn __arrow_c_schema__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        Ok(to_schema_pycapsule(py, &*self.schema)?)
    }

    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyCapsule>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let table = PyTable::try_new(self.batches.clone(), self.schema.clone())?;
        Bound::new(py, table)?.call_method1("__arrow_c_stream__", (requested_schema,))
    }

    /// With the type `Null` for these columns, which have no values.
    fn _nulled(&self, names: Vec<String>) -> PyResult<Self> {
        let field = |field: &FieldRef| match names.contains(field.name()) {
            true => Arc::new(Field::new(field.name(), DataType::Null, true)),
            false => field.clone(),
        };
        let schema = Arc::new(Schema::new(Vec::from_iter(self.schema.fields().iter().map(field))));
        let batches = self.batches.iter().map(|batch| {
            let columns =
                schema.fields().iter().zip(batch.columns()).map(|(field, column)| match field.data_type() {
                    DataType::Null => new_null_array(&DataType::Null, column.len()),
                    _ => column.clone(),
                });
            RecordBatch::try_new(schema.clone(), columns.collect())
        });
        Ok(Self { batches: batches.collect::<Result<_, _>>().map_err(unreadable)?, schema })
    }

    /// Only Glue's columns.
    fn _tags(&self) -> PyResult<Self> {
        self.with_columns(|name| TAGS.contains(&name)).map_err(unreadable)
    }

    /// These rows, each with its row of `tags`, which take the place of earlier ones. No values are copied.
    fn _beside(&self, tags: &Self) -> PyResult<Self> {
        self.with_columns(|name| !TAGS.contains(&name)).and_then(|own| own.joined(tags)).map_err(unreadable)
    }

    /// Of tagged rows: those that passed, without tags, and the others, with their failures.
    fn _split(&self, py: Python) -> PyResult<(Self, Self)> {
        let split = || {
            let failed: Vec<_> = self.batches.iter().map(failed).collect();
            let passed = failed.iter().map(not).collect::<Result<Vec<_>, _>>()?;
            let good = self.with_columns(|name| !TAGS.contains(&name))?.filtered(&passed)?;
            Ok((
                good,
                self.with_columns(|name| name == FAILURES || !TAGS.contains(&name))?.filtered(&failed)?,
            ))
        };
        py.detach(split).map_err(unreadable)
    }

    /// Of tagged rows: the one column `failed`, and the failures of those that did.
    fn _failures(&self, py: Python) -> PyResult<(Self, Self)> {
        let failures = || {
            let failed: Vec<_> = self.batches.iter().map(failed).collect();
            let schema = Arc::new(Schema::new(vec![Field::new("failed", DataType::Boolean, false)]));
            let column =
                |mask: &BooleanArray| RecordBatch::try_new(schema.clone(), vec![Arc::new(mask.clone())]);
            let batches = failed.iter().map(column).collect::<Result<_, _>>()?;
            Ok((Self { schema, batches }, self.with_columns(|name| name == FAILURES)?.filtered(&failed)?))
        };
        py.detach(failures).map_err(unreadable)
    }
}

impl Frame {
    pub(crate) fn of(batches: Vec<RecordBatch>) -> Option<Self> {
        Some(Self { schema: batches.first()?.schema(), batches })
    }

    fn with_columns(&self, is_kept: impl Fn(&str) -> bool) -> Result<Self, ArrowError> {
        let kept: Vec<_> =
            (0..self.schema.fields().len()).filter(|&at| is_kept(self.schema.field(at).name())).collect();
        let batches = self.batches.iter().map(|batch| batch.project(&kept)).collect::<Result<_, _>>()?;
        Ok(Self { schema: self.schema.project(&kept)?.into(), batches })
    }

    fn filtered(&self, masks: &[BooleanArray]) -> Result<Self, ArrowError> {
        let batches = self.batches.iter().zip(masks).map(|(batch, mask)| filter_record_batch(batch, mask));
        Ok(Self { schema: self.schema.clone(), batches: batches.collect::<Result<_, _>>()? })
    }

    fn joined(&self, right: &Self) -> Result<Self, ArrowError> {
        if self.__len__() != right.__len__() {
            return Err(ArrowError::InvalidArgumentError("the outcomes are of other rows".to_owned()));
        }
        let fields = self.schema.fields().iter().chain(right.schema.fields()).cloned();
        let schema =
            Arc::new(Schema::new_with_metadata(Vec::from_iter(fields), self.schema.metadata().clone()));
        let [mut lefts, mut rights] =
            [self, right].map(|it| it.batches.iter().filter(|it| it.num_rows() > 0).cloned());
        let (mut pair, mut batches) = (lefts.next().zip(rights.next()), Vec::new());
        while let Some((left, right)) = pair {
            let count = left.num_rows().min(right.num_rows());
            let columns = left.columns().iter().chain(right.columns()).map(|column| column.slice(0, count));
            batches.push(RecordBatch::try_new(schema.clone(), columns.collect())?);
            let rest =
                |it: RecordBatch| (it.num_rows() > count).then(|| it.slice(count, it.num_rows() - count));
            pair = rest(left).or_else(|| lefts.next()).zip(rest(right).or_else(|| rights.next()));
        }
        Ok(Self { schema, batches })
    }
}

fn failed(tagged: &RecordBatch) -> BooleanArray {
    let offsets = tagged[FAILURES].as_list::<i32>().offsets();
    BooleanBuffer::collect_bool(tagged.num_rows(), |row| offsets[row] < offsets[row + 1]).into()
}

fn unreadable(error: ArrowError) -> PyErr {
    raised(lakegate::Error::InvalidRequest(format!("the frame cannot be read: {error}")))
}
