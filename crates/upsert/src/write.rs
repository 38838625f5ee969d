//! Writing rows or tombstones, in files of a size that engines like.

use arrow::array::{BooleanArray, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::compute::filter_record_batch;
use arrow::datatypes::SchemaRef;
use lakegate_context::Result;
use lakegate_iceberg::Schema;
use lakegate_ledger::AttemptId;
use lakegate_model::Location;
use lakegate_store::{Store, Upload};
use lakegate_table::{Encoding, ParquetFile};

/// Begins the name of every file that a merge writes.
pub(crate) const PREFIX: &str = "lakegate-";
/// Before they are encoded.
const FILE_BYTES: usize = 512 << 20;

pub(crate) struct Files<'a> {
    store: &'a dyn Store,
    folder: Location,
    /// With the bytes that it has taken.
    open: Option<(ParquetFile<Box<dyn Upload>>, usize)>,
    names: Vec<Location>,
}

/// The `chosen` rows with the table's columns.
pub(crate) fn shaped(
    records: &RecordBatch,
    chosen: BooleanBuffer,
    schema: &SchemaRef,
) -> Result<RecordBatch> {
    Ok(Schema::conform(schema, &filter_record_batch(records, &BooleanArray::new(chosen, None))?)?)
}

impl<'a> Files<'a> {
    pub(crate) fn new(store: &'a dyn Store, folder: Location) -> Self {
        Self { store, folder, open: None, names: Vec::new() }
    }

    pub(crate) fn next_name(&mut self) -> &Location {
        self.names.push_mut(self.folder.join(&format!("{PREFIX}{}.parquet", AttemptId::random().as_str())))
    }

    pub(crate) fn write(&mut self, rows: &RecordBatch) -> Result<()> {
        if rows.num_rows() == 0 {
            return Ok(());
        }
        let (mut file, bytes) = match self.open.take() {
            Some(open) => open,
            None => (
                ParquetFile::encoded(
                    self.store.upload(self.next_name())?,
                    &Encoding::for_records_like(rows)?,
                )?,
                0,
            ),
        };
        file.write(rows)?;
        let sizes = rows.columns().iter().map(|column| column.to_data().get_slice_memory_size());
        let bytes = bytes + sizes.sum::<Result<usize, _>>()?;
        self.open = Some((file, bytes));
        if bytes > FILE_BYTES { self.close().map(drop) } else { Ok(()) }
    }

    /// Gives all its files.
    pub(crate) fn close(&mut self) -> Result<&[Location]> {
        if let Some((file, _)) = self.open.take() {
            file.finish()?.finish()?;
        }
        Ok(&self.names)
    }

    /// Only for files that no snapshot can have taken. What is left behind is swept up.
    pub(crate) fn discard(self) {
        self.names.iter().for_each(|file| _ = self.store.delete(file));
    }
}
