use crate::{Comparison, Row, RowCounts, RowDifference};
use anyhow::Result;
use clap::Args;
use lakegate_model::find_column;
use lakegate_model::text::{counted, grouped, listed, printable};

use super::peek::parse_rows;
use crate::cli::context::Context;
use crate::cli::flags::DataFlags;
use crate::cli::{Status, present};

/// Compare two tables, whatever their formats and the order of their rows
#[derive(Args)]
#[command(after_help = "Examples:
  lakegate diff export.csv lake/curated/orders/
  lakegate diff monday.parquet tuesday.jsonl --key order_id
  lakegate diff old/ s3://bucket/new/ --key region,id --rows all --json

The exit status is 1 if there is a difference.")]
pub(crate) struct Diff {
    /// A file, a folder or an s3:// URI
    left: String,
    /// What to compare it with
    right: String,
    /// The columns that identify a row, so that a changed one is told from one removed and one added
    #[arg(long, value_name = "COLUMN", value_delimiter = ',')]
    key: Vec<String>,
    /// How many rows of each kind of difference to show
    #[arg(long, value_name = "N|all", default_value = "10", value_parser = parse_rows)]
    rows: usize,
    #[command(flatten)]
    flags: DataFlags,
}

impl Diff {
    pub(super) fn run(&self, context: &Context) -> Result<Status> {
        let comparison =
            crate::diff(context, [&self.left, &self.right], &self.flags.reading(), &self.key, self.rows)?;
        if context.json {
            present::json(&comparison)?;
        } else {
            self.describe(context, &comparison)?;
        }
        Ok(Status::failed_if(!comparison.equal))
    }

    fn describe(&self, context: &Context, comparison: &Comparison) -> Result<()> {
        for (label, data, side) in
            [("left ", &self.left, &comparison.left), ("right", &self.right, &comparison.right)]
        {
            let mut line = format!("{label}  {data}  {}", counted(side.rows, "row"));
            if side.malformed > 0 {
                line += &format!(", and {} malformed (`lakegate peek` says why)", grouped(side.malformed));
            }
            if !side.own_columns.is_empty() {
                line += &format!("; it alone has {}", listed(&side.own_columns));
            }
            present::line(&printable(&line))?;
        }

        let mut columns = present::Table::new(["column", "values", "type", "nulls", "sum"]);
        for column in &comparison.columns {
            columns.push([
                column.name.clone(),
                if column.equal { "same" } else { "differ" }.to_owned(),
                change(column.types.clone()),
                change(column.nulls.map(grouped)),
                change(column.sums.clone().map(|sum| sum.unwrap_or_else(|| "-".to_owned()))),
            ]);
        }
        columns.print()?;

        let mut rows = present::Table::new(["row", "at", "values"]);
        for difference in &comparison.differences {
            let Some(row) = difference.right.as_ref().or(difference.left.as_ref()) else { continue };
            let place = format!("{}:{}", context.short(&row.source), row.line);
            rows.push([difference.kind, &place, &self.values(comparison, difference)]);
        }
        rows.print()?;

        let RowCounts { same, added, removed, changed } = comparison.rows;
        let mut counts = vec![(same, "same"), (added, "added"), (removed, "removed")];
        counts.extend((!self.key.is_empty()).then_some((changed, "changed")));
        let counts: Vec<_> = counts.iter().map(|(rows, kind)| format!("{} {kind}", grouped(*rows))).collect();
        let verdict = if comparison.equal { "no differences" } else { "the tables differ" };
        Ok(present::line(&format!("\n{verdict}: {}", counts.join(", ")))?)
    }

    /// Of a changed row, only its key and what has changed.
    fn values(&self, comparison: &Comparison, difference: &RowDifference) -> String {
        let shown = comparison.columns.iter().filter_map(|column| {
            let value = |row: &Row| match row.values.get(&column.name) {
                Some(Some(text)) if ["", "null"].contains(&text.as_str()) || text.trim() != text => {
                    format!("{text:?}")
                }
                Some(Some(text)) => text.clone(),
                _ => "null".to_owned(),
            };
            let is_key = find_column(self.key.iter().map(String::as_str), &column.name).is_some();
            let text = match (difference.left.as_ref().map(value), difference.right.as_ref().map(value)) {
                (Some(left), Some(right)) => (is_key || left != right).then(|| change([left, right])),
                (left, right) => left.or(right),
            };
            Some(format!("{}: {}", column.name, text?))
        });
        shown.collect::<Vec<_>>().join(", ")
    }
}

fn change([left, right]: [String; 2]) -> String {
    if left == right { left } else { format!("{left} → {right}") }
}
