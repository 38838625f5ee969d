//! `check --rows-out`: every record, in order, with Glue's four `DataQuality*` columns.

use std::io::Write;
use std::sync::Arc;

use arrow::array::{ArrayRef, ListArray, RecordBatch, StringArray, new_null_array};
use arrow::buffer::{BooleanBuffer, OffsetBuffer};
use arrow::compute::interleave_record_batch;
use arrow::datatypes::{DataType, FieldRef, SchemaRef};
use lakegate_context::{Error, Result};
use lakegate_model::{Location, Schema};
use lakegate_privacy::Mask;
use lakegate_reader::{JsonRows, Rejected};
use lakegate_store::{Object, Store, Upload};
use lakegate_table::{ParquetFile, Projection};

use crate::route::{RoutedBatch, Sink};

/// What a check keeps of each record, in memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Keep {
    /// Only `DataQualityRulesFail`.
    Failures,
    /// Its values, and the four columns.
    Records,
}

const FAILURES: &str = "DataQualityRulesFail";

/// The destination of a check. Without a target it writes nothing.
pub(crate) struct RowsOut<'a> {
    store: &'a Arc<dyn Store>,
    target: Option<&'a Location>,
    columns: Columns,
    file: Option<File>,
    pub(crate) kept: Option<Vec<RecordBatch>>,
}

#[derive(Clone)]
pub(crate) struct Columns {
    /// None for the failures alone.
    projection: Option<Projection>,
    mask: Mask,
    /// Those of the projection, once they are masked.
    masked: SchemaRef,
}

enum File {
    JsonLines(Box<dyn Upload>),
    Parquet(Box<ParquetFile<Box<dyn Upload>>>),
}

fn is_parquet(target: &Location) -> bool {
    target.name().ends_with(".parquet")
}

impl<'a> RowsOut<'a> {
    pub(crate) fn check_target(target: &'a Location, inputs: &[Arc<dyn Object>]) -> Result<&'a Location> {
        if inputs.iter().any(|input| input.entry().location == *target) {
            Err(Error::Invalid(format!(
                "`{target}` is being checked, so it cannot take the rows; name another file"
            )))
        } else if is_parquet(target) || target.name().ends_with(".jsonl") {
            Ok(target)
        } else {
            Err(Error::Invalid(format!(
                "cannot tell the format of `{target}`; end its name in `.jsonl` or `.parquet`"
            )))
        }
    }

    pub(crate) fn new(
        store: &'a Arc<dyn Store>,
        target: Option<&'a Location>,
        keep: Option<Keep>,
        schema: &Schema,
        mask: &Mask,
    ) -> Self {
        let mask = mask.fitted_to_schema(schema);
        let mut masked = Projection::tagged(&mask.schema(schema)).schema;
        let has_records = target.is_some() || keep != Some(Keep::Failures);
        if !has_records {
            let failures = masked.fields().iter().filter(|field| field.name() == FAILURES).cloned();
            masked = arrow::datatypes::Schema::new(Vec::from_iter(failures)).into();
        }
        let kept = keep.map(|_| vec![RecordBatch::new_empty(masked.clone())]);
        let columns = Columns { projection: has_records.then(|| Projection::tagged(schema)), mask, masked };
        Self { store, target, columns, file: None, kept }
    }

    pub(crate) fn finish(mut self) -> Result<Option<Location>> {
        match self.take_file()? {
            Some(File::JsonLines(upload)) => upload.finish()?,
            Some(File::Parquet(file)) => file.finish()?.finish()?,
            None => {}
        }
        Ok(self.target.cloned())
    }

    fn take_file(&mut self) -> Result<Option<File>> {
        let (None, Some(target)) = (&self.file, self.target) else { return Ok(self.file.take()) };
        let upload = self.store.upload(target)?;
        Ok(Some(if is_parquet(target) {
            File::Parquet(Box::new(ParquetFile::new(upload, self.columns.masked.clone())?))
        } else {
            File::JsonLines(upload)
        }))
    }
}

impl Sink for RowsOut<'_> {
    type Encoder = Option<Columns>;
    type Encoded = Option<RecordBatch>;

    fn encoder(&self) -> Self::Encoder {
        (self.target.is_some() || self.kept.is_some()).then(|| self.columns.clone())
    }

    fn encode(columns: &Self::Encoder, routed: &RoutedBatch) -> Result<Self::Encoded> {
        let Some(Columns { projection, mask, masked }) = columns else { return Ok(None) };
        let typed = match projection {
            Some(projection) => {
                let all = BooleanBuffer::new_set(routed.curated.len());
                mask.batch(&projection.select(routed.batch, || routed.outcomes.tag_columns(), &all)?, masked)?
            }
            None => RecordBatch::try_new(masked.clone(), vec![routed.outcomes.failure_column()])?,
        };
        let rejected = &routed.batch.rejected;
        if rejected.is_empty() {
            return Ok(Some(typed));
        }
        // A stable sort puts each malformed record in front of the row that it stood before.
        let malformed = rejected.iter().enumerate().map(|(at, record)| (record.before_row, (1, at)));
        let mut order: Vec<_> = malformed.chain((0..typed.num_rows()).map(|row| (row, (0, row)))).collect();
        order.sort_by_key(|(place, _)| *place);
        let order: Vec<_> = order.into_iter().map(|(_, source)| source).collect();
        Ok(Some(interleave_record_batch(&[&typed, &malformed_rows(masked, rejected, mask)?], &order)?))
    }

    fn write(&mut self, batch: Self::Encoded) -> Result<()> {
        self.file = self.take_file()?;
        self.kept.iter_mut().for_each(|kept| kept.extend(batch.clone()));
        match (&mut self.file, batch) {
            (Some(File::Parquet(file)), Some(batch)) => file.write(&batch),
            (Some(File::JsonLines(upload)), Some(batch)) => {
                let (mut rows, mut lines) = (JsonRows::new(&batch)?, Vec::new());
                for row in 0..batch.num_rows() {
                    rows.write(row, &mut lines);
                    lines.push(b'\n');
                }
                Ok(upload.write_all(&lines)?)
            }
            _ => Ok(()),
        }
    }
}

/// Records that no rule saw: all null, and `Failed` for the reasons that they were rejected.
fn malformed_rows(schema: &SchemaRef, rejected: &[Rejected], mask: &Mask) -> Result<RecordBatch> {
    let column = |field: &FieldRef| -> ArrayRef {
        let lists = |item: &FieldRef, texts: fn(&Rejected) -> &[String]| {
            let offsets = OffsetBuffer::from_lengths(rejected.iter().map(|record| texts(record).len()));
            let texts = rejected.iter().flat_map(texts).map(|text| Some(mask.reason(text)));
            let values = StringArray::from_iter(texts);
            Arc::new(ListArray::new(item.clone(), offsets, Arc::new(values), None))
        };
        match (field.name().as_str(), field.data_type()) {
            ("DataQualityEvaluationResult", _) => Arc::new(StringArray::from(vec!["Failed"; rejected.len()])),
            (FAILURES, DataType::List(item)) => lists(item, |record| &record.reasons),
            ("DataQualityRulesPass" | "DataQualityRulesSkip", DataType::List(item)) => lists(item, |_| &[]),
            (_, other) => new_null_array(other, rejected.len()),
        }
    };
    Ok(RecordBatch::try_new(schema.clone(), schema.fields().iter().map(column).collect())?)
}
