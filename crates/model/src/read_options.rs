//! How a file is to be read.

use serde::{Deserialize, Serialize};

use crate::Cdc;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    Csv,
    /// JSON objects: one a line, in an array, or one after another.
    Json,
    Parquet,
    Avro,
    /// Arrow's IPC stream or file.
    Arrow,
    /// An `.xlsx`, `.xlsb`, `.xls` or `.ods` workbook.
    Excel,
}

impl Format {
    pub const NAMES: &[(&str, Self)] = &[
        ("csv", Self::Csv),
        ("json", Self::Json),
        ("jsonl", Self::Json),
        ("ndjson", Self::Json),
        ("parquet", Self::Parquet),
        ("avro", Self::Avro),
        ("arrow", Self::Arrow),
        ("feather", Self::Arrow),
        ("excel", Self::Excel),
        ("xlsx", Self::Excel),
    ];
}

/// The `read` table of a dataset, or the flags of the same names. What is `None` is detected.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ReadOptions {
    pub format: Option<Format>,
    /// The ASCII character between fields.
    pub delimiter: Option<u8>,
    /// The ASCII character around fields. `Some(None)`, written `""`, means that nothing is quoted.
    pub quote: Option<Option<u8>>,
    /// Whether a backslash makes text of the delimiter, quote or line end after it.
    pub escape: Option<bool>,
    pub header: Option<bool>,
    /// Lines to skip before the header.
    pub skip_rows: Option<usize>,
    pub skip_footer: Option<usize>,
    pub short_rows: ShortRows,
    pub unquoted_empty: UnquotedEmpty,
    /// A WHATWG encoding label, such as `utf-16le` or `windows-1252`.
    pub encoding: Option<String>,
    /// The decimal mark: `.` or `,`.
    pub decimal: Option<u8>,
    /// A pattern such as `dd/MM/yyyy`.
    pub date_format: Option<String>,
    /// The dotted path to the array of records in a JSON document. `.` makes each document a record.
    pub records_path: Option<String>,
    pub sheet: Option<String>,
    /// Text that means null in every column.
    pub nulls: Vec<String>,
    pub cdc: Option<Cdc>,
    pub limits: Limits,
}

/// `short_rows`: what becomes of a row with too few fields.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ShortRows {
    /// It is malformed.
    #[default]
    Quarantine,
    /// Its last columns are null.
    Pad,
}

/// `unquoted_empty`: what an empty field without quotes is in a column of text.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum UnquotedEmpty {
    /// The empty text, as in Glue.
    #[default]
    Empty,
    /// Null, so that only `""` is the empty text.
    Null,
}

/// Bounds that keep one odd object from taking all the time or memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// A longer record is quarantined.
    pub record_bytes: usize,
    /// A record that is nested deeper is quarantined.
    pub depth: usize,
    /// An object with more columns, nested ones included, is held.
    pub columns: usize,
    /// An object whose records fall into more partitions is held.
    pub partitions: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { record_bytes: 16 << 20, depth: 64, columns: 10_000, partitions: 1_000 }
    }
}
