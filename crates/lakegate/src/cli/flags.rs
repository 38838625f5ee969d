use crate::{Change, Reading, Timing};
use clap::Args;
use lakegate_config::declared_column;
use lakegate_model::DeclaredColumn;
use lakegate_profile::Sampling;

#[derive(Args)]
pub(crate) struct ChangeFlags {
    /// Why, for the log that `lakegate status --log` shows
    #[arg(long, value_name = "TEXT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub(crate) reason: Option<String>,
    /// Show what would happen, and change nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
}

impl ChangeFlags {
    pub(crate) fn change(&self) -> Change {
        Change { reason: self.reason.clone(), dry_run: self.dry_run }
    }
}

pub(crate) fn timing(due: bool) -> Timing {
    if due { Timing::IfDue } else { Timing::Now }
}

#[derive(Args)]
#[command(next_help_heading = "Reading (all are detected by default)")]
pub(crate) struct ReadFlags {
    /// Text that means null in every column; may be repeated
    #[arg(long = "null", value_name = "TEXT", allow_hyphen_values = true)]
    nulls: Vec<String>,
    /// A column's type, as under `columns`, such as zip=string; may be repeated
    #[arg(long = "column", value_name = "NAME=TYPE", value_parser = declared_column)]
    columns: Vec<DeclaredColumn>,
    /// The file format, such as csv, jsonl or parquet
    #[arg(long)]
    format: Option<String>,
    /// The character between fields, or `tab`
    #[arg(long, value_name = "CHAR")]
    delimiter: Option<String>,
    /// The character around fields; '' if nothing is quoted
    #[arg(long, value_name = "CHAR")]
    quote: Option<String>,
    /// Whether a backslash makes text of the delimiter, quote or line end after it
    #[arg(long, value_name = "\\|none")]
    escape: Option<String>,
    /// Whether the first row names the columns
    #[arg(long, value_name = "true|false")]
    header: Option<String>,
    /// Lines to skip before the header
    #[arg(long, value_name = "N")]
    skip_rows: Option<String>,
    /// Last rows to skip
    #[arg(long, value_name = "N")]
    skip_footer: Option<String>,
    /// What becomes of a row with too few fields [default: quarantine]
    #[arg(long, value_name = "quarantine|pad")]
    short_rows: Option<String>,
    /// What an empty field without quotes is in a column of text [default: empty]
    #[arg(long, value_name = "empty|null")]
    unquoted_empty: Option<String>,
    /// The text encoding, such as utf-16le or windows-1252
    #[arg(long, value_name = "LABEL")]
    encoding: Option<String>,
    /// The decimal mark
    #[arg(long, value_name = ".|,")]
    decimal: Option<String>,
    /// How dates are written, such as dd/MM/yyyy
    #[arg(long, value_name = "PATTERN")]
    date_format: Option<String>,
    /// The dotted path to the array of records in a JSON document; . if each document is a record
    #[arg(long, value_name = "PATH")]
    records_path: Option<String>,
    /// The sheet of a workbook
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// A longer record is malformed [default: 16 MiB]
    #[arg(long, value_name = "N", hide_short_help = true)]
    max_record_bytes: Option<String>,
    /// A record that is nested deeper is malformed [default: 64]
    #[arg(long, value_name = "N", hide_short_help = true)]
    max_depth: Option<String>,
    /// Data with more columns is rejected [default: 10000]
    #[arg(long, value_name = "N", hide_short_help = true)]
    max_columns: Option<String>,
}

impl ReadFlags {
    pub(crate) fn reading(&self) -> Reading {
        let flags = [
            ("format", &self.format),
            ("delimiter", &self.delimiter),
            ("quote", &self.quote),
            ("escape", &self.escape),
            ("header", &self.header),
            ("skip_rows", &self.skip_rows),
            ("skip_footer", &self.skip_footer),
            ("short_rows", &self.short_rows),
            ("unquoted_empty", &self.unquoted_empty),
            ("encoding", &self.encoding),
            ("decimal", &self.decimal),
            ("date_format", &self.date_format),
            ("records_path", &self.records_path),
            ("sheet", &self.sheet),
            ("max_record_bytes", &self.max_record_bytes),
            ("max_depth", &self.max_depth),
            ("max_columns", &self.max_columns),
        ];
        let settings =
            flags.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value.clone()?))).collect();
        Reading { nulls: self.nulls.clone(), columns: self.columns.clone(), settings, ..Reading::default() }
    }
}

#[derive(Args)]
pub(crate) struct DataFlags {
    /// Start from the settings, rules and stored schema of this dataset in the config
    #[arg(long, value_name = "NAME")]
    dataset: Option<String>,
    /// Mask this column, besides those that the config names; may be repeated
    #[arg(long, value_name = "COLUMN")]
    sensitive: Vec<String>,
    #[command(flatten)]
    read: ReadFlags,
}

impl DataFlags {
    pub(crate) fn reading(&self) -> Reading {
        Reading { dataset: self.dataset.clone(), sensitive: self.sensitive.clone(), ..self.read.reading() }
    }

    pub(crate) fn sampled(&self, SampleFlags { sample, seed }: &SampleFlags) -> Reading {
        Reading { sample: sample.clone().map(|sample| (sample, seed.unwrap_or(0))), ..self.reading() }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Sampling (all records are read by default)")]
pub(crate) struct SampleFlags {
    /// random, systematic, first, last, stratified:SIZE:COLUMN or cluster:SIZE[:COLUMN]; SIZE is like 1000 or 5%
    #[arg(long, value_name = "METHOD:SIZE")]
    sample: Option<Sampling>,
    /// The same seed draws the same sample [default: 0]
    #[arg(long, value_name = "N", requires = "sample")]
    seed: Option<u64>,
}
