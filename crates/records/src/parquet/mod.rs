//! Parquet files. A batch whose columns need no more than widening is handed on as it is. Any other takes
//! the way of JSON records, so that what fits a column is decided in one place.

mod conform;
mod storage;
mod types;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch, StructArray};
use bytes::Bytes;
use lakegate_model::{ColumnType, Limits, Location};
use lakegate_store::Object;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};

use self::storage::Storage;
use crate::batch::Places;
use crate::error::Stop;
use crate::infer::{Evidence, Observer};
use crate::input::{Chunk, Span};
use crate::typing::{BatchBuilder, Findings, Typing};
use crate::{Batch, JsonRows, json};

const BATCH_BYTES: i64 = 2 << 20;

pub(crate) struct Parquet {
    storage: Storage,
    metadata: ArrowReaderMetadata,
}

/// A batch as the file has it, and the number of its first row.
pub(crate) struct Rows(RecordBatch, u64);

impl Parquet {
    pub(crate) fn open(object: &Arc<dyn Object>, is_compressed: bool) -> Result<Self, Stop> {
        let storage = Storage::new(object, is_compressed)?;
        if storage.tail(4)? != b"PAR1"[..] {
            return Err(Stop::cut_off("it lacks the footer of a Parquet file"));
        }
        // Arrow's own hints, such as dictionaries and views, would only have to be undone.
        let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        let mut metadata = guarded(&storage, || ArrowReaderMetadata::load(&storage, options))?;
        if let Some(schema) = types::with_int96_in_micros(&metadata) {
            let options = ArrowReaderOptions::new().with_schema(schema);
            metadata =
                guarded(&storage, || ArrowReaderMetadata::try_new(Arc::clone(metadata.metadata()), options))?;
        }
        Ok(Self { storage, metadata })
    }

    pub(crate) fn columns(&self, observer: &Observer) -> Result<Evidence, Stop> {
        let limit = observer.options.limits.depth;
        let too_deep =
            || Stop::Unreadable(format!("it is nested more than {limit} levels deep; raise `max_depth`"));
        let columns = types::columns(self.metadata.schema().fields(), limit).ok_or_else(too_deep)?;
        let names: std::collections::HashSet<_> = columns.iter().map(|column| &column.name).collect();
        if names.len() < columns.len() {
            return Err(Stop::Unreadable("two of its columns have the same name; rename one".into()));
        }
        let mut evidence = Evidence::default();
        evidence.state(&ColumnType::Struct(columns), observer);
        Ok(evidence)
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = Result<Rows, Stop>> + Send {
        let mut groups = 0..self.metadata.metadata().num_row_groups();
        let (mut reader, mut next_row) = (None::<ParquetRecordBatchReader>, 1);
        let mut next = move || loop {
            if let Some(batch) =
                guarded(&self.storage, || reader.as_mut().and_then(Iterator::next).transpose())?
            {
                let first_row = next_row;
                next_row += batch.num_rows() as u64;
                return Ok(Some(Rows(batch, first_row)));
            }
            match groups.next() {
                Some(group) => reader = Some(self.row_group(group)?),
                None if next_row - 1 == self.stated_rows() => return Ok(None),
                None => {
                    return Err(Stop::Unreadable(
                        "it is damaged: it has fewer or more rows than its footer says; write it again"
                            .into(),
                    ));
                }
            }
        };
        let mut has_failed = false;
        std::iter::from_fn(move || {
            (!has_failed).then(&mut next)?.inspect_err(|_| has_failed = true).transpose()
        })
    }

    fn stated_rows(&self) -> u64 {
        self.metadata
            .metadata()
            .row_groups()
            .iter()
            .fold(0, |sum, group| sum.wrapping_add(group.num_rows().cast_unsigned()))
    }

    fn row_group(&self, index: usize) -> Result<ParquetRecordBatchReader, Stop> {
        let group = self.metadata.metadata().row_group(index);
        let row_bytes =
            (group.total_byte_size() / group.num_rows().max(1)).max(group.num_columns() as i64 * 16).max(1);
        guarded(&self.storage, || {
            let ranges = group
                .columns()
                .iter()
                .map(|column| column.byte_range())
                .map(|(start, length)| start..start + length);
            let extent = ranges.reduce(|all, range| all.start.min(range.start)..all.end.max(range.end));
            ParquetRecordBatchReaderBuilder::new_with_metadata(
                self.storage.with_window(extent.unwrap_or_default())?,
                self.metadata.clone(),
            )
            .with_row_groups(vec![index])
            .with_batch_size((BATCH_BYTES / row_bytes).clamp(16, 16_384) as usize)
            .build()
        })
    }
}

/// The Parquet library panics on some damaged files, and turns the store's errors into text.
fn guarded<T, E: std::fmt::Display>(
    storage: &Storage,
    work: impl FnOnce() -> Result<T, E>,
) -> Result<T, Stop> {
    let cause = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "its pages contradict its footer".to_owned(),
    };
    Err(storage.take_failure().unwrap_or_else(|| {
        Stop::Unreadable(format!("it is a damaged Parquet file ({cause}); write it again"))
    }))
}

impl Rows {
    pub(crate) fn decode(self, typing: &Typing, source: &Location) -> Result<(Batch, Findings), Stop> {
        let Self(rows, first_row) = self;
        let mut findings = Findings::default();
        if let Some(conformed) = conform::conform(
            &(Arc::new(StructArray::from(rows.clone())) as _),
            typing.plan,
            typing.conventions,
            &mut findings,
        ) {
            let places = Places { lines: (first_row..).take(rows.num_rows()).collect(), ..Places::default() };
            let records = RecordBatch::from(conformed.as_struct());
            return Ok((Batch { records, rejected: Vec::new(), source: source.clone(), places }, findings));
        }

        let unwritable = |error| {
            Stop::Unreadable(format!(
                "it has a type that cannot be read ({error}); write that column as text"
            ))
        };
        let (mut writer, mut text, mut spans) =
            (JsonRows::new(&rows).map_err(unwritable)?, Vec::new(), Vec::new());
        for (row, line) in (0..rows.num_rows()).zip(first_row..) {
            let start = text.len();
            writer.write(row, &mut text);
            spans.push(Span { range: start..text.len(), line, flaw: None });
        }
        let chunk = Chunk { text: Bytes::from(text), spans };
        let typing = Typing {
            plan: &typing.plan.as_stored(),
            limits: Limits { depth: 256, ..typing.limits },
            ..*typing
        };
        let mut builder = BatchBuilder::new(&typing, &chunk);
        json::decode(&chunk, &typing, &mut builder)?;
        let (mut batch, findings) = builder.finish(source);
        batch.places = Places { lines: batch.places.lines, ..Places::default() };
        Ok((batch, findings))
    }
}
