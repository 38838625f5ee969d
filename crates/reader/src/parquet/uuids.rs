use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::Schema;
use parquet::arrow::arrow_reader::ArrowReaderMetadata;
use parquet::basic::LogicalType;

use crate::columnar::uuids_as_text;

/// `batch` with its top-level UUID columns as text.
pub(super) fn as_text(batch: RecordBatch, metadata: &ArrowReaderMetadata) -> RecordBatch {
    let declared = metadata.parquet_schema().root_schema().get_fields().iter();
    let uuids =
        declared.filter(|field| field.get_basic_info().logical_type_ref() == Some(&LogicalType::Uuid));
    let uuids: Vec<_> = uuids.map(|field| field.name()).collect();
    let are_uuids = batch.schema_ref().fields().iter().map(|field| uuids.contains(&field.name().as_str()));
    if !are_uuids.clone().any(|is_uuid| is_uuid) {
        return batch;
    }
    let columns = batch.columns().iter().zip(are_uuids).map(|(column, is_uuid)| {
        match column.as_fixed_size_binary_opt() {
            Some(ids) if is_uuid => uuids_as_text(ids),
            _ => Arc::clone(column),
        }
    });
    let columns: Vec<_> = columns.collect();
    let fields = batch.schema_ref().fields().iter().zip(&columns);
    let fields = fields.map(|(field, column)| (**field).clone().with_data_type(column.data_type().clone()));
    let schema = Schema::new(fields.collect::<Vec<_>>());
    RecordBatch::try_new(schema.into(), columns).expect("the columns keep their length")
}
