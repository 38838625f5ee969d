//! `provenance`: the columns that say where a curated row came from.

use std::iter::repeat_n;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, StringArray};
use lakegate_context::Result;
use lakegate_model::{Column, ColumnType, Hold, HoldCause, Schema, find_column};
use lakegate_reader::Batch;

const NAMES: [&str; 2] = ["lakegate_source", "lakegate_line"];

pub fn columns() -> [Column; 2] {
    let [source, line] = NAMES;
    [Column::new(source, ColumnType::String), Column::new(line, ColumnType::BigInt)]
}

pub(crate) fn is_name(name: &str) -> bool {
    find_column(NAMES.into_iter(), name).is_some()
}

/// What a row's source is.
#[derive(Debug, Clone)]
pub enum Source {
    /// The landing object, which in a replay from quarantine is not what is being read.
    Object(String),
    /// The part of a delivery that its batch is from.
    Part,
}

pub(crate) fn values(source: &Source, batch: &Batch) -> [ArrayRef; 2] {
    let source = match source {
        Source::Object(object) => object,
        Source::Part => &batch.source().to_string(),
    };
    let rows = batch.records.num_rows();
    [
        Arc::new(StringArray::from_iter_values(repeat_n(source, rows))),
        Arc::new(Int64Array::from_iter_values((0..rows).map(|row| batch.line(row).cast_signed()))),
    ]
}

pub fn check_names(schema: &Schema, is_on: bool) -> Result<(), Hold> {
    let Some(Column { name, .. }) = schema.columns.iter().find(|column| is_name(&column.name)) else {
        return Ok(());
    };
    let reason = if is_on {
        format!(
            "the data has a column `{name}`, which `provenance` adds; rename it, or turn `provenance` off"
        )
    } else {
        format!(
            "the data has a column `{name}`, which `provenance` has added to earlier rows; rename it, or leave it \
             out with `on_new_column = \"ignore\"`"
        )
    };
    Err(Hold { cause: HoldCause::CannotJudge, reason })
}
