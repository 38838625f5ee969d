//! Formats that state their types. A batch whose columns need no more than widening is handed on as it is. Any
//! other takes the way of JSON records, so that what fits a column is decided in one place.

mod conform;
mod types;

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch, StructArray};
use arrow::datatypes::Schema;
use bytes::Bytes;
use lakegate_model::{ColumnType, Limits, Location};

use crate::batch::Places;
use crate::error::Stop;
use crate::infer::{Evidence, Observer};
use crate::input::{Chunk, Span};
use crate::typing::{BatchBuilder, Findings, Typing};
use crate::{Batch, JsonRows, json};

/// A batch as the file has it.
pub(crate) struct Rows {
    pub(crate) batch: RecordBatch,
    pub(crate) first_row: u64,
}

/// The libraries of these formats panic on some damaged files.
pub(crate) fn without_panic<T, E: std::fmt::Display>(
    work: impl FnOnce() -> Result<T, E>,
) -> Result<T, String> {
    let outcome =
        catch_unwind(AssertUnwindSafe(work)).map_err(|_| "its parts contradict each other".to_owned())?;
    outcome.map_err(|error| error.to_string())
}

pub(crate) fn columns(schema: &Schema, observer: &Observer) -> Result<Evidence, Stop> {
    let limit = observer.options.limits.depth;
    let too_deep =
        || Stop::Unreadable(format!("it is nested more than {limit} levels deep; raise `max_depth`"));
    let columns = types::columns(schema.fields(), limit).ok_or_else(too_deep)?;
    let names: HashSet<_> = columns.iter().map(|column| &column.name).collect();
    if names.len() < columns.len() {
        return Err(Stop::Unreadable("two of its columns have the same name; rename one".into()));
    }
    let mut evidence = Evidence::default();
    evidence.state(&ColumnType::Struct(columns), observer);
    Ok(evidence)
}

impl Rows {
    pub(crate) fn decode(self, typing: &Typing, source: &Location) -> Result<(Batch, Findings), Stop> {
        let Self { batch: rows, first_row } = self;
        let mut findings = Findings::default();
        if let Some(conformed) = conform::conform(
            &(Arc::new(StructArray::from(rows.clone())) as _),
            typing.plan,
            typing.conventions,
            &mut findings,
        ) {
            let places = Places { lines: (first_row..).take(rows.num_rows()).collect(), ..Places::default() };
            let records = RecordBatch::from(conformed.as_struct());
            return Ok((Batch::new(records, Vec::new(), source, places), findings));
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

/// The column type that holds values of an Arrow type, unless they are nested more than `depth` levels deep.
pub fn column_type(kind: &arrow::datatypes::DataType, depth: usize) -> Option<lakegate_model::ColumnType> {
    types::column_type(kind, depth)
}
