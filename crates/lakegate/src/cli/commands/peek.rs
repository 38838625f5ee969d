use std::io;

use crate::Summary;
use anyhow::Result;
use clap::Args;
use lakegate_model::text::{counted, grouped, printable};

use crate::cli::context::Context;
use crate::cli::data::Data;
use crate::cli::flags::DataFlags;
use crate::cli::{Status, present};

/// Show how a file is read: its dialect, its columns and its malformed records
#[derive(Args)]
#[command(after_help = "Examples:
  lakegate peek orders.csv
  lakegate peek export.txt --delimiter ';' --decimal , --null NA
  lakegate peek orders.parquet --rows all --json      all but malformed records, as JSON Lines")]
pub(crate) struct Peek {
    /// A file, a folder, an s3:// URI, or - for stdin
    data: String,
    /// How many records to show
    #[arg(long, value_name = "N|all", default_value = "10", value_parser = parse_rows)]
    rows: usize,
    #[command(flatten)]
    flags: DataFlags,
}

pub(super) fn parse_rows(text: &str) -> Result<usize, &'static str> {
    if text == "all" { Ok(usize::MAX) } else { text.parse().map_err(|_| "write a number, or `all`") }
}

impl Peek {
    pub(super) fn run(&self, context: &Context) -> Result<Status> {
        let data = Data::open(&self.data)?;
        let mut peek = crate::peek(context, &data.path, &self.flags.reading())?;
        data.name_in_samples(context, &mut peek.survey.samples);
        let Summary { notices, rejected, .. } = &peek.survey;
        if context.json {
            peek.rows(self.rows, &mut present::json_rows)?;
        } else {
            self.describe(context, data.name(), &peek)?;
        }
        notices.iter().for_each(|notice| present::note(notice));
        if context.json && *rejected > 0 {
            present::note(&format!(
                "left out {}; run without `--json` to see why",
                counted(*rejected, "malformed record")
            ));
        }
        Ok(Status::Fine)
    }

    fn describe(&self, context: &Context, name: &str, peek: &crate::Peek) -> Result<()> {
        let crate::Peek { survey, dialect, .. } = peek;
        let read = counted(survey.accepted + survey.rejected, "record");
        present::line(&format!("{}  {read}, {} malformed", printable(name), grouped(survey.rejected)))?;
        let dialect: Vec<_> =
            dialect.iter().map(|(key, value)| format!("{key}: {}", printable(value))).collect();
        if !dialect.is_empty() {
            present::line(&format!("  {}", dialect.join("   ")))?;
        }

        let mut columns = present::Table::new(["column", "type", "nulls"]).with_numbers_in(2);
        for column in &survey.columns {
            columns.push([column.name.clone(), column.kind.to_string(), grouped(column.nulls)]);
        }
        columns.print()?;

        let mut rows = present::Table::new(survey.columns.iter().map(|column| &column.name)).unwrapped();
        peek.rows(self.rows, &mut |batch| rows.push_records(batch).map_err(io::Error::other))?;
        rows.print()?;
        Ok(present::samples(context, "Malformed", &survey.samples, survey.rejected)?)
    }
}
