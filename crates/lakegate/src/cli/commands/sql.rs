use std::io::{self, IsTerminal};

use crate::SqlOutput;
use anyhow::{Context as _, Result, anyhow};
use clap::Args;
use lakegate_model::text::{counted, printable};
use serde_json::json;

use crate::cli::context::Context;

use crate::cli::Status;
use crate::cli::present::{self, RowFile, RowFormat, RowPrinter};

/// Query datasets, their quarantines and system.monitoring; create and alter jobs
#[derive(Args)]
#[command(after_help = "Examples:
  lakegate sql 'SHOW TABLES'
  lakegate sql 'SELECT failed, record.id FROM quarantine.orders' --format csv
  lakegate sql 'SELECT * FROM system.monitoring.expectations' --json
  lakegate sql 'ALTER JOB orders ADD EXPECTATION paid EXPECT total > 0 ON VIOLATION WARN'
  lakegate sql 'SELECT * FROM orders' --out orders.parquet
  lakegate sql --file jobs.sql")]
pub(crate) struct Sql {
    /// Statements, separated by `;`. With `-` or none, they are read from stdin
    #[arg(allow_hyphen_values = true)]
    statement: Option<String>,
    /// Read the statements from a file or an s3:// URI
    #[arg(long, short, value_name = "FILE", conflicts_with = "statement")]
    file: Option<String>,
    /// How to print rows
    #[arg(long, value_enum, default_value = "table", conflicts_with = "json")]
    format: RowFormat,
    /// Write the rows of the one query to a file or an s3:// URI (.parquet, .csv or .jsonl)
    #[arg(long, value_name = "FILE", value_parser = RowFile::check_name, conflicts_with = "format")]
    out: Option<String>,
}

impl Sql {
    pub(super) fn run(&self, context: &Context) -> Result<Status> {
        let format = if context.json { RowFormat::Json } else { self.format };
        let (name, script) = self.script(context)?;
        if let Some(file) = &self.out {
            return export(context, name, &script, file);
        }
        let mut printer = RowPrinter::new(format);
        let mut show = |output: SqlOutput<'_>| -> Result<()> {
            match (output, format) {
                (SqlOutput::Rows(batch), _) => printer.print(&batch)?,
                (SqlOutput::End, _) => std::mem::replace(&mut printer, RowPrinter::new(format)).finish()?,
                (SqlOutput::Changed(change), RowFormat::Table) => present::line(&printable(change))?,
                (SqlOutput::Changed(change), RowFormat::Csv) => present::note(change),
                (SqlOutput::Changed(change), RowFormat::Json) => {
                    present::json(&json!({"change": change, "config": context.config.to_string()}))?
                }
            }
            Ok(())
        };
        crate::sql(context, name, &script, &mut |output| {
            show(output).map_err(|error| error.downcast().unwrap_or_else(io::Error::other))
        })?;
        Ok(Status::Fine)
    }

    fn script(&self, context: &Context) -> Result<(&str, String)> {
        Ok(match (&self.file, self.statement.as_deref()) {
            (Some(file), _) => {
                let found = context.aws.store().get(&context.locate(file)?)?;
                let (content, _) = found.ok_or_else(|| anyhow!("there is no file `{file}`"))?;
                let text = String::from_utf8(content.into());
                (
                    file.as_str(),
                    text.map_err(|_| anyhow!("`{file}` is not UTF-8 text; save it with that encoding"))?,
                )
            }
            (None, None) if io::stdin().is_terminal() => ("statement", String::new()),
            (None, None | Some("-")) => {
                ("stdin", io::read_to_string(io::stdin()).context("cannot read stdin")?)
            }
            (None, Some(statement)) => ("statement", statement.to_owned()),
        })
    }
}

fn export(context: &Context, name: &str, script: &str, file: &str) -> Result<Status> {
    let (store, target) = (context.aws.store(), context.locate(file)?);
    let (mut file, mut rows) = (None, 0);
    let mut write = |output: SqlOutput<'_>| -> Result<()> {
        let SqlOutput::Rows(batch) = output else { return Ok(()) };
        rows += batch.num_rows() as u64;
        match &mut file {
            Some(file) => file,
            None => file.insert(RowFile::create(&*store, &target, &batch)?),
        }
        .write(&batch)
    };
    crate::export(context, name, script, &target, &mut |output| write(output).map_err(io::Error::other))?;
    file.context("the query gives no columns, so nothing is written")?.finish()?;
    present::note(&format!("wrote {} to `{}`", counted(rows, "row"), context.short(&target)));
    Ok(Status::Fine)
}
