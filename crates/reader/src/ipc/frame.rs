//! Batches in memory, read as their stream would be, but never written out.

use std::any::Any;
use std::io::{self, ErrorKind, Read};
use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use bytes::Bytes;
use chrono::DateTime;
use lakegate_model::Location;
use lakegate_store::{Entry, Object};

use super::plain::{plain, plain_rows};
use super::unsupported;
use crate::columnar::{self, BATCH_BYTES, Budget, Rows, without_panic};
use crate::error::Abort;
use crate::format::{FormatReader, Scan, Split, Splits};
use crate::infer::{ObservedTypes, Observer};

/// Record batches in the place of an object.
#[derive(Clone)]
pub struct Frame {
    entry: Entry,
    schema: SchemaRef,
    batches: Arc<[RecordBatch]>,
}

impl Frame {
    /// `location` is only its name.
    pub fn new(location: Location, schema: SchemaRef, batches: &[RecordBatch]) -> Self {
        let size = batches.iter().map(bytes_of).sum::<usize>() as u64;
        let entry = Entry { location, size, modified: DateTime::UNIX_EPOCH, stamp: String::new() };
        Self { entry, schema, batches: batches.into() }
    }
}

fn bytes_of(batch: &RecordBatch) -> usize {
    batch.columns().iter().map(|column| column.to_data().get_slice_memory_size().unwrap_or(0)).sum()
}

impl Object for Frame {
    fn entry(&self) -> &Entry {
        &self.entry
    }

    fn stream(&self) -> io::Result<Box<dyn Read + Send + '_>> {
        Err(io::Error::new(ErrorKind::Unsupported, "a frame has no bytes; check its file"))
    }

    fn range(&self, range: Range<u64>) -> io::Result<Bytes> {
        if range.is_empty() { Ok(Bytes::new()) } else { self.stream().map(|_| Bytes::new()) }
    }

    fn as_any(&self) -> Option<&dyn Any> {
        Some(self)
    }
}

impl FormatReader for Frame {
    fn columns(&self, observer: &Observer) -> Result<ObservedTypes, Abort> {
        let empty =
            without_panic(|| plain(&RecordBatch::new_empty(self.schema.clone()))).map_err(unsupported)?;
        columnar::columns(empty.schema_ref(), observer)
    }

    fn splits<'a>(&'a self, scan: Scan<'a>, _: &dyn Fn(&str) -> bool) -> Result<Splits<'a>, Abort> {
        let slices = self.batches.iter().flat_map(move |batch| {
            let rows = batch.num_rows();
            // Slices of views and dictionaries count all that they share, so the size may be far too high.
            let step =
                (rows.saturating_mul(BATCH_BYTES) / bytes_of(batch).max(1)).max(1024).min(scan.max_records);
            (0..rows).step_by(step).map(move |start| batch.slice(start, step.min(rows - start)))
        });
        let mut next_row = 1;
        Ok(Box::new(slices.map(move |batch| {
            // Any read lets the object's wrapper see that the work is cancelled.
            scan.object.range(0..0)?;
            let first_row = next_row;
            next_row += batch.num_rows() as u64;
            Ok(Split::Slice(Rows { batch, first_row, budget: Budget::of(scan.limits) }))
        })))
    }
}

pub(crate) fn in_plain_types(slice: Rows) -> Result<Rows, Abort> {
    let batch = without_panic(|| plain_rows(&slice.batch)).map_err(unsupported)?;
    Ok(Rows { batch, ..slice })
}
