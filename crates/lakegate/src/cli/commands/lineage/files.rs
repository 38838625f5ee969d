use std::io;

use crate::lineage::{Affected, Imported, Problem, SqlSettings};
use anyhow::{Result, anyhow};
use clap::Args;
use lakegate_lineage_sql::Dialect;
use lakegate_model::text::{counted, printable};

use crate::cli::context::Context;
use crate::cli::{Status, present};

/// Add OpenLineage events, SQL files and query logs to the lineage
#[derive(Args)]
#[command(after_help = "Examples:
  lakegate lineage import events.jsonl.gz
  lakegate lineage import sql/ --var db=sales --strict
  lakegate lineage import stl_query.csv s3://logs/hiveserver2/
  aws athena get-query-execution --query-execution-id ID | lakegate lineage import -")]
pub(crate) struct Import {
    /// Files, folders or s3:// URIs; `-` is stdin. The content tells the kind
    #[arg(required = true, value_name = "PATH|URI")]
    paths: Vec<String>,
    #[command(flatten)]
    sql: SqlFlags,
    /// Exit with 2 if a statement cannot be parsed
    #[arg(long)]
    strict: bool,
}

impl Import {
    pub(super) fn run(&self, context: &Context) -> Result<Status> {
        let report =
            context.lake()?.import_lineage(&self.paths, &mut io::stdin().lock(), &self.sql.settings())?;
        show(context, &report)?;
        let is_whole = report.errors.is_empty() && (report.unparsed.is_empty() || !self.strict);
        Ok(if is_whole { Status::Fine } else { Status::Error })
    }
}

fn show(context: &Context, report: &Imported) -> io::Result<()> {
    report.errors.iter().for_each(|error| present::error(&*anyhow!("{error}")));
    if context.json {
        return present::json(report);
    }
    present::line(&format!(
        "Imported {} and {} from {}",
        counted(report.events, "event"),
        counted(report.statements, "statement"),
        counted(report.files, "file")
    ))?;
    show_unparsed(&report.unparsed)
}

/// Show the datasets that changed SQL, rule and config files write or govern, and all that is downstream
#[derive(Args)]
#[command(after_help = "Examples:
  lakegate lineage changes sql/daily.sql orders.dqdl
  git worktree add ../main main
  lakegate lineage changes $(git diff --name-only --no-renames main) --base ../main")]
pub(crate) struct Changes {
    /// The files that were added, changed or deleted. Those of other kinds are skipped
    #[arg(required = true, value_name = "FILE")]
    files: Vec<String>,
    /// A folder with the old versions, under the same paths as from here
    #[arg(long, value_name = "DIR")]
    base: Option<String>,
    #[command(flatten)]
    sql: SqlFlags,
}

impl Changes {
    pub(super) fn run(&self, context: &Context) -> Result<Status> {
        let impact =
            context.lake()?.lineage_changes(&self.files, self.base.as_deref(), &self.sql.settings())?;
        if context.json {
            present::json(&impact)?;
            return Ok(Status::Fine);
        }
        for (title, datasets) in [("Changed", &impact.changed), ("Downstream", &impact.datasets)] {
            present::line(&format!("{title}: {}", counted(datasets.len() as u64, "dataset")))?;
            for Affected { label, owners, files, .. } in datasets {
                let notes = [noted("owned by", owners), noted("changed by", files)].concat();
                present::line(&printable(&format!("  {label}{notes}")))?;
            }
        }
        if !impact.owners.is_empty() {
            present::line(&printable(&format!("Owners to ask: {}", joined(&impact.owners))))?;
        }
        show_unparsed(&impact.unparsed)?;
        Ok(Status::Fine)
    }
}

fn joined<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    names.into_iter().map(String::as_str).collect::<Vec<_>>().join(", ")
}

fn noted<'a>(role: &str, names: impl IntoIterator<Item = &'a String>) -> String {
    let names = joined(names);
    if names.is_empty() { names } else { format!("; {role} {names}") }
}

#[derive(Args)]
struct SqlFlags {
    /// athena, hive, redshift, spark or trino [default: the first that takes each statement]
    #[arg(long)]
    dialect: Option<Dialect>,
    /// The value of ${NAME} and {{ NAME }} in the SQL; may be repeated
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = variable)]
    variables: Vec<(String, String)>,
}

impl SqlFlags {
    fn settings(&self) -> SqlSettings {
        SqlSettings { dialect: self.dialect, variables: self.variables.clone() }
    }
}

fn variable(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it like `db=sales`")?;
    Ok((name.to_owned(), value.to_owned()))
}

fn show_unparsed(unparsed: &[Problem]) -> io::Result<()> {
    if !unparsed.is_empty() {
        present::line(&format!("\nCould not parse {}:", counted(unparsed.len() as u64, "statement")))?;
    }
    unparsed.iter().try_for_each(|each| present::line(&format!("  {}", printable(&each.to_string()))))
}
