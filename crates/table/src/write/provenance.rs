//! `provenance`: the columns that say where a curated row came from.

use std::iter::repeat_n;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, StringArray};
use lakegate_context::Result;
use lakegate_model::{Column, ColumnType, Hold, HoldCause, Schema, find_column};
use lakegate_reader::Batch;

const NAMES: [&str; 3] = ["lakegate_source", "lakegate_line", "lakegate_stream_position"];

pub fn line_column() -> Column {
    Column::new(NAMES[1], ColumnType::BigInt)
}

pub(crate) fn columns(has_positions: bool) -> impl Iterator<Item = Column> {
    let [source, _, position] = NAMES.map(|name| Column::new(name, ColumnType::String));
    [source, line_column()].into_iter().chain(has_positions.then_some(position))
}

pub(crate) fn is_name(name: &str) -> bool {
    find_column(NAMES.into_iter(), name).is_some()
}

/// Where rows come from.
#[derive(Debug, Clone)]
pub struct Source {
    /// The landing object, which in a replay from quarantine is not what is being read. Without it, the part of a
    /// delivery that each batch is from.
    pub object: Option<String>,
    /// The dataset has a stream.
    pub has_positions: bool,
}

pub(crate) fn values(source: &Source, batch: &Batch) -> Vec<ArrayRef> {
    let object = source.object.clone().unwrap_or_else(|| batch.source().to_string());
    let lines = (0..batch.records.num_rows()).map(|row| batch.line(row));
    let mut columns: Vec<ArrayRef> = vec![
        Arc::new(StringArray::from_iter_values(repeat_n(&object, lines.len()))),
        Arc::new(Int64Array::from_iter_values(lines.clone().map(u64::cast_signed))),
    ];
    if source.has_positions {
        columns.push(Arc::new(StringArray::from_iter(lines.map(|line| batch.position(line)))));
    }
    columns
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
