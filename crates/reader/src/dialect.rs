use std::collections::BTreeMap;

use lakegate_model::Format;
use serde::{Deserialize, Serialize};
use serde_with::{apply, skip_serializing_none};

use crate::csv::Log;

/// What was detected of an object. Remembered for a dataset, it settles what a short file leaves open.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Dialect {
    pub(crate) format: Format,
    /// The outermost first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) compression: Vec<String>,
    pub(crate) encoding: Option<String>,
    pub(crate) csv: Option<CsvDialect>,
    pub(crate) records_path: Option<String>,
    /// The keys beside a `records_path` that was guessed, which describe the reply and are left out.
    pub(crate) envelope: Option<Vec<String>>,
    #[serde(flatten)]
    pub(crate) spellings: Spellings,
}

/// What the values that can be read in two ways mean. The maps are by column.
#[skip_serializing_none]
#[apply(BTreeMap => #[serde(skip_serializing_if = "BTreeMap::is_empty")])]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Spellings {
    /// For a column that has no mark of its own.
    pub(crate) decimal: Option<Mark>,
    pub(crate) marks: BTreeMap<String, Mark>,
    pub(crate) date_orders: BTreeMap<String, DateOrder>,
    pub(crate) currencies: BTreeMap<String, String>,
}

#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct CsvDialect {
    pub(crate) delimiter: char,
    #[serialize_always]
    pub(crate) quote: Option<char>,
    pub(crate) backslash_escapes: bool,
    pub(crate) header: bool,
    pub(crate) skip_rows: u64,
    pub(crate) is_spaced: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_aligned: bool,
    pub(crate) trailing_delimiters: usize,
    pub(crate) names: Vec<String>,
    pub(crate) log: Option<Log>,
    /// How sure the layout is: the percentage of the first rows that it explains.
    pub(crate) fit: Option<u8>,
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

impl DateOrder {
    pub(crate) fn first(self) -> &'static str {
        match self {
            Self::DayFirst => "day",
            Self::MonthFirst => "month",
        }
    }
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
    pub fn has_header(&self) -> bool {
        self.csv.as_ref().is_some_and(|csv| csv.header)
    }

    pub fn of(format: Format) -> Self {
        Self {
            format,
            compression: Vec::new(),
            encoding: None,
            csv: None,
            records_path: None,
            envelope: None,
            spellings: Spellings::default(),
        }
    }

    /// This dialect of a dataset, with what a `later` object settles of the columns that it leaves open.
    #[must_use]
    pub fn completed_by(&self, later: &Self) -> Self {
        fn filled<T: Clone>(own: &BTreeMap<String, T>, later: &BTreeMap<String, T>) -> BTreeMap<String, T> {
            later.iter().chain(own).map(|(path, way)| (path.clone(), way.clone())).collect()
        }
        let (own, later) = (&self.spellings, &later.spellings);
        let spellings = Spellings {
            decimal: own.decimal,
            marks: filled(&own.marks, &later.marks),
            date_orders: filled(&own.date_orders, &later.date_orders),
            currencies: filled(&own.currencies, &later.currencies),
        };
        Self { spellings, ..self.clone() }
    }

    /// Whether it gives the same meaning to every spelling that `other` gives one to.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let (own, both) = (&self.spellings, other.completed_by(self).spellings);
        Spellings { decimal: own.decimal, ..both } == *own
    }

    /// Whether its records are rows of typed values, and have no text.
    pub fn is_columnar(&self) -> bool {
        matches!(self.format, Format::Parquet | Format::Avro | Format::Arrow)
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
            let shown = |c: char| match c {
                ' ' => "blank".to_owned(),
                _ if c.is_control() => c.escape_default().to_string(),
                _ => c.to_string(),
            };
            found.extend(csv.log.map(|log| ("log", log.title().to_owned())));
            found.push(("delimiter", shown(csv.delimiter)));
            found.push(("quote", csv.quote.map_or("none".to_owned(), shown)));
            found.extend(csv.backslash_escapes.then(|| ("escape", "\\".to_owned())));
            found.push(("header", csv.header.to_string()));
            found.extend((csv.skip_rows > 0).then(|| ("skip_rows", csv.skip_rows.to_string())));
            found.extend(csv.fit.filter(|&fit| fit < 100).map(|fit| ("fit", format!("{fit}%"))));
        }
        found.extend(self.records_path.clone().map(|path| ("records_path", path)));
        let Spellings { decimal, date_orders, currencies, .. } = &self.spellings;
        found.extend(decimal.map(|mark| ("decimal", char::from(mark.byte()).to_string())));
        let orders = date_orders.iter().map(|(column, order)| format!("{} first in {column}", order.first()));
        found.extend(orders.map(|order| ("date_format", order)));
        found.extend(currencies.iter().map(|(column, sign)| ("currency", format!("{sign} in {column}"))));
        found
    }
}
