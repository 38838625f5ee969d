use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use bytes::Bytes;
use lakegate_model::{ColumnType, Location};

#[derive(Debug)]
pub struct Batch {
    /// The records that could be parsed and typed. There may be no rows, or no columns.
    pub records: RecordBatch,
    /// The other records, in source order.
    pub rejected: Vec<Rejected>,
    pub(crate) source: Location,
    pub(crate) places: Places,
    pub(crate) number: usize,
    pub(crate) arrived: Option<RecordBatch>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rejected {
    /// Where it starts, counted from 1; in Parquet, the row number.
    pub line: u64,
    /// How many accepted rows of the batch precede it.
    pub before_row: usize,
    /// What is wrong, and the fix. These may quote values.
    pub reasons: Vec<String>,
    /// Its exact text; in Parquet, its values as JSON.
    pub raw: Bytes,
    /// Whether `raw` is only the beginning of a record that is past the size limit.
    pub cut: bool,
    /// False for a row that is no record at all, such as a row of totals or of units.
    pub is_record: bool,
}

impl Rejected {
    /// The first column that a value did not fit, in backticks, without that value.
    pub(crate) fn failed_column(&self) -> Option<&str> {
        Some(self.reasons.first()?.split_once(" is `")?.0)
    }
}

/// Where each accepted row stands in its object.
#[derive(Debug, Default)]
pub(crate) struct Places {
    pub(crate) lines: Vec<u64>,
    pub(crate) text: Bytes,
    /// Into `text`. Empty for a format without text.
    pub(crate) spans: Vec<Range<usize>>,
    pub(crate) positions: Arc<Positions>,
}

/// By line, where its message stands in a stream.
pub(crate) type Positions = BTreeMap<u64, String>;

impl Batch {
    pub(crate) fn new(
        records: RecordBatch,
        rejected: Vec<Rejected>,
        source: &Location,
        places: Places,
    ) -> Self {
        Self { records, rejected, source: source.clone(), places, number: 0, arrived: None }
    }

    pub fn source(&self) -> &Location {
        &self.source
    }

    /// The line on which `row` starts, counted from 1; in Parquet, the row number.
    pub fn line(&self, row: usize) -> u64 {
        self.places.lines[row]
    }

    /// Where the message in `line` stands in its stream, if it is from one.
    pub fn position(&self, line: u64) -> Option<&str> {
        self.places.positions.get(&line).map(String::as_str)
    }

    /// The exact text of `row`, without its line end. `None` for Parquet.
    pub fn raw(&self, row: usize) -> Option<&[u8]> {
        self.places.spans.get(row).map(|span| &self.places.text[span.clone()])
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Summary {
    /// What the owner should know: new and missing columns, odd values, lines that were skipped.
    pub notices: Vec<String>,
    /// The schema's top-level columns that the data itself has, in the data's order.
    pub source_columns: Vec<String>,
    /// By dotted path, the columns that rejected a value only because their stored type is too narrow. A column
    /// may be here with several types.
    pub wider: Vec<(String, ColumnType)>,
}
