//! Arrow has several layouts for one kind of value. The other formats give only the plainest of each.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, RecordBatchOptions, UInt64Array};
use arrow::compute::{CastOptions, cast_with_options, take_record_batch};
use arrow::datatypes::{DataType, Field, FieldRef, Schema};
use arrow::error::ArrowError;

use crate::columnar::uuids_as_text;

pub(super) fn plain_rows(slice: &RecordBatch) -> Result<RecordBatch, ArrowError> {
    if slice.columns().iter().all(|column| !column.data_type().is_nested()) {
        return plain(slice);
    }
    // A slice would keep the items of all lists in its batch.
    plain(&take_record_batch(slice, &UInt64Array::from_iter_values(0..slice.num_rows() as u64))?)
}

pub(super) fn plain(batch: &RecordBatch) -> Result<RecordBatch, ArrowError> {
    let exactly = CastOptions { safe: false, ..CastOptions::default() };
    let column = |(field, column): (&FieldRef, &ArrayRef)| {
        let column = match column.as_fixed_size_binary_opt() {
            Some(ids) if field.extension_type_name() == Some("arrow.uuid") => uuids_as_text(ids),
            _ => cast_with_options(column, &plain_type(field.data_type()), &exactly)?,
        };
        Ok((Field::new(field.name(), column.data_type().clone(), true), column))
    };
    let columns = batch.schema_ref().fields().iter().zip(batch.columns()).map(column);
    let (fields, columns): (Vec<_>, _) = columns.collect::<Result<_, ArrowError>>()?;
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    RecordBatch::try_new_with_options(Schema::new(fields).into(), columns, &options)
}

fn plain_type(given: &DataType) -> DataType {
    let field = |field: &FieldRef| Arc::new((**field).clone().with_data_type(plain_type(field.data_type())));
    match given {
        DataType::LargeUtf8 | DataType::Utf8View => DataType::Utf8,
        DataType::LargeBinary | DataType::BinaryView => DataType::Binary,
        DataType::Date64 => DataType::Date32,
        DataType::Dictionary(_, values) => plain_type(values),
        DataType::RunEndEncoded(_, values) => plain_type(values.data_type()),
        DataType::List(item)
        | DataType::LargeList(item)
        | DataType::ListView(item)
        | DataType::LargeListView(item)
        | DataType::FixedSizeList(item, _) => DataType::List(field(item)),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(field).collect()),
        DataType::Map(entries, is_sorted) => DataType::Map(field(entries), *is_sorted),
        other => other.clone(),
    }
}
