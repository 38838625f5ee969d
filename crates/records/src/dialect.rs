//! How an object is written, as far as that can be told from it.

use std::collections::BTreeMap;

use lakegate_model::Format;
use serde::{Deserialize, Serialize};

/// What was detected of an object. Remembered for a dataset, it settles what a short file leaves open.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Dialect {
    pub(crate) format: Format,
    /// The outermost first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) compression: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) encoding: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) csv: Option<CsvDialect>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) records_path: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) decimal: Option<Mark>,
    /// By column, where its own values settle it otherwise.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) marks: BTreeMap<String, Mark>,
    /// By column.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) date_orders: BTreeMap<String, DateOrder>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct CsvDialect {
    pub(crate) delimiter: char,
    pub(crate) quote: Option<char>,
    pub(crate) backslash_escapes: bool,
    pub(crate) header: bool,
    pub(crate) skip_rows: u64,
    pub(crate) is_spaced: bool,
    pub(crate) trailing_delimiters: usize,
    pub(crate) names: Vec<String>,
}

/// The mark before the fraction of a number. The other one may group its thousands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Mark {
    Point,
    Comma,
}

/// What `03/04/2025` means.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum DateOrder {
    DayFirst,
    MonthFirst,
}

impl Mark {
    pub(crate) fn byte(self) -> u8 {
        match self {
            Self::Point => b'.',
            Self::Comma => b',',
        }
    }
}

impl Dialect {
    pub(crate) fn of(format: Format) -> Self {
        Self {
            format,
            compression: Vec::new(),
            encoding: None,
            csv: None,
            records_path: None,
            decimal: None,
            marks: BTreeMap::new(),
            date_orders: BTreeMap::new(),
        }
    }

    /// Whether its records are rows of typed values, and have no text.
    pub fn is_columnar(&self) -> bool {
        matches!(self.format, Format::Parquet | Format::Avro)
    }

    pub(crate) fn delimiter(&self) -> Option<char> {
        self.csv.as_ref().map(|csv| csv.delimiter)
    }

    /// Each finding for a person, under the name of the `read` key that overrides it where there is one.
    pub fn describe(&self) -> Vec<(&'static str, String)> {
        let format = Format::NAMES.iter().find(|(_, format)| *format == self.format);
        let mut found: Vec<_> = format.map(|(name, _)| ("format", (*name).to_owned())).into_iter().collect();
        found.extend(self.compression.iter().map(|name| ("compression", name.clone())));
        found.extend(self.encoding.clone().map(|name| ("encoding", name)));
        if let Some(csv) = self.csv.as_ref().filter(|_| self.format == Format::Csv) {
            let shown = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.to_string() };
            found.push(("delimiter", shown(csv.delimiter)));
            found.push(("quote", csv.quote.map_or("none".to_owned(), shown)));
            found.extend(csv.backslash_escapes.then(|| ("escape", "\\".to_owned())));
            found.push(("header", csv.header.to_string()));
            found.extend((csv.skip_rows > 0).then(|| ("skip_rows", csv.skip_rows.to_string())));
        }
        found.extend(self.records_path.clone().map(|path| ("records_path", path)));
        found.extend(self.decimal.map(|mark| ("decimal", char::from(mark.byte()).to_string())));
        found.extend(self.date_orders.iter().map(|(column, order)| {
            let first = if *order == DateOrder::DayFirst { "day" } else { "month" };
            ("date_format", format!("{first} first in {column}"))
        }));
        found
    }
}
