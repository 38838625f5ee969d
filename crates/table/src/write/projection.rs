use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, ListArray, MapArray, RecordBatch, StructArray, new_null_array,
};
use arrow::buffer::BooleanBuffer;
use arrow::compute::filter_record_batch;
use arrow::datatypes::{DataType, SchemaRef};
use arrow::error::ArrowError;
use lakegate_context::Result;
use lakegate_model::{Column, ColumnType, Hold, HoldCause, Schema, catalog_names, find_column};
use lakegate_reader::Batch;

use crate::write::provenance;

#[derive(Clone)]
pub struct Projection {
    /// For each leading column of the file, its position among the records' columns.
    sources: Vec<usize>,
    tags: bool,
    source: Option<provenance::Source>,
    pub columns: Vec<Column>,
    pub schema: SchemaRef,
}

impl Projection {
    /// Catalog names; and neither the columns that have no type yet, nor those that the folders spell out.
    pub fn curated(
        schema: &Schema,
        partition_columns: &[usize],
        tags: bool,
        source: Option<provenance::Source>,
    ) -> Result<Self, Hold> {
        if tags && let Some(column) = schema.columns.iter().find(|column| is_tag(column)) {
            let reason = format!(
                "the data has a column `{}`, which tagging adds; rename it, or do not tag",
                column.name
            );
            return Err(Hold { cause: HoldCause::CannotJudge, reason });
        }
        let names = catalog_names(&schema.columns);
        let typed = schema.columns.iter().zip(&names).enumerate();
        let typed =
            typed.filter_map(|(at, (column, name))| Some((at, Column::new(name, column.kind.curated()?))));
        let (mut columns, in_folders): (Vec<_>, Vec<_>) =
            typed.partition(|(at, _)| !partition_columns.contains(at));

        // Parquet cannot count rows without a column, and the rows must not vanish.
        if columns.is_empty() {
            columns = in_folders;
        }
        if columns.is_empty() {
            columns.push((
                usize::MAX,
                Column::new(names.first().map_or("column", |name| name), ColumnType::Unknown),
            ));
        }
        Ok(Self::new(columns, tags, source))
    }

    /// The columns as they were read, with fresh tags in place of any that the data has.
    pub fn tagged(schema: &Schema) -> Self {
        let columns = schema.columns.iter().cloned().enumerate().filter(|(_, column)| !is_tag(column));
        Self::new(columns.collect(), true, None)
    }

    fn new(columns: Vec<(usize, Column)>, tags: bool, source: Option<provenance::Source>) -> Self {
        let (sources, mut columns): (_, Vec<_>) = columns.into_iter().unzip();
        if tags {
            columns.extend(lakegate_model::tag_columns());
        }
        columns.extend(source.iter().flat_map(|source| provenance::columns(source.has_positions)));
        let schema = lakegate_reader::arrow_schema(&Schema { columns: columns.clone() });
        Self { sources, tags, source, columns, schema }
    }

    /// `tags` gives the `DataQuality*` columns of the batch, and is called only if the file has them.
    pub fn select(
        &self,
        batch: &Batch,
        tags: impl FnOnce() -> Vec<ArrayRef>,
        rows: &BooleanBuffer,
    ) -> Result<RecordBatch> {
        let records = &batch.records;
        let column = |at: &usize| {
            records
                .columns()
                .get(*at)
                .cloned()
                .unwrap_or_else(|| new_null_array(&DataType::Null, records.num_rows()))
        };
        let tags = if self.tags { tags() } else { Vec::new() };
        let origin = self.source.iter().flat_map(|source| provenance::values(source, batch));
        let columns = self.sources.iter().map(column).chain(tags).chain(origin).zip(self.schema.fields());
        let columns =
            columns.map(|(column, field)| reshape(&column, field.data_type())).collect::<Result<_, _>>()?;
        let batch = RecordBatch::try_new(self.schema.clone(), columns)?;
        Ok(filter_record_batch(&batch, &BooleanArray::new(rows.clone(), None))?)
    }
}

pub(crate) fn is_tag(column: &Column) -> bool {
    find_column(lakegate_model::tag_columns().iter().map(|tag| tag.name.as_str()), &column.name).is_some()
}

/// `array` under the field names of `target`, and without the fields that `target` lacks. No value is copied.
pub(crate) fn reshape(array: &ArrayRef, target: &DataType) -> Result<ArrayRef, ArrowError> {
    let nulls = array.nulls().cloned();
    Ok(match target {
        _ if array.data_type() == target => Arc::clone(array),
        DataType::Null => new_null_array(target, array.len()),
        DataType::Struct(fields) => {
            let source = array.as_struct();
            let names = lakegate_reader::names_in_catalog(source.fields());
            let children = fields.iter().map(|field| {
                let at = names.iter().position(|name| name == field.name());
                let at = at.ok_or_else(|| ArrowError::SchemaError(format!("no field `{}`", field.name())))?;
                reshape(source.column(at), field.data_type())
            });
            Arc::new(StructArray::try_new(fields.clone(), children.collect::<Result<_, _>>()?, nulls)?)
        }
        DataType::List(item) => {
            let source = array.as_list::<i32>();
            let items = reshape(source.values(), item.data_type())?;
            Arc::new(ListArray::try_new(item.clone(), source.offsets().clone(), items, nulls)?)
        }
        DataType::Map(entry, sorted) => {
            let source = array.as_map();
            let entries = reshape(&(Arc::new(source.entries().clone()) as _), entry.data_type())?;
            Arc::new(MapArray::try_new(
                entry.clone(),
                source.offsets().clone(),
                entries.as_struct().clone(),
                nulls,
                *sorted,
            )?)
        }
        _ => Arc::clone(array),
    })
}
