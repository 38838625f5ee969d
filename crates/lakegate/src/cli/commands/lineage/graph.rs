use anyhow::Result;
use chrono::{DateTime, TimeDelta, Utc};
use clap::{Args, ValueEnum};
use lakegate_lineage::{Direction, Graph};
use lakegate_model::text::printable;
use serde_json::json;

use crate::cli::Status;
use crate::cli::context::Context;
use crate::cli::present::{self, Table};

/// Draw the lineage
#[derive(Args)]
#[command(after_help = "Examples:
  lakegate lineage graph
  lakegate lineage graph orders --format mermaid
  lakegate lineage graph --format dot | dot -Tsvg > lineage.svg")]
pub(crate) struct Draw {
    /// Only this dataset, with what is upstream and downstream of it
    name: Option<String>,
    /// How to draw it
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Tree,
    Dot,
    Mermaid,
    Json,
}

impl Draw {
    pub(super) fn run(&self, context: &Context) -> Result<Status> {
        let mut graph = context.lake()?.lineage()?;
        if let Some(name) = &self.name {
            graph = graph.around(find(context, &graph, name)?);
        }
        let text = match if context.json { Format::Json } else { self.format } {
            Format::Tree => graph.tree(),
            Format::Dot => graph.dot(),
            Format::Mermaid => graph.mermaid(),
            Format::Json => return Ok(present::json(&graph.to_json()).map(|()| Status::Fine)?),
        };
        match text.trim_end() {
            "" => present::note("the lineage is empty; add a dataset, or use `lakegate lineage import`"),
            text => present::line(text)?,
        }
        Ok(Status::Fine)
    }
}

/// List everything downstream of a dataset or a column, with its owners
#[derive(Args)]
#[command(after_help = "Examples:
  lakegate lineage impact orders
  lakegate lineage impact sales.orders --column total
  lakegate lineage impact s3://lake/marts/revenue --upstream")]
pub(crate) struct Impact {
    /// A dataset of the config, a table, a path or a URI
    name: String,
    /// Follow only this column
    #[arg(long)]
    column: Option<String>,
    /// List what it is made from
    #[arg(long)]
    upstream: bool,
}

impl Impact {
    pub(super) fn run(&self, context: &Context) -> Result<Status> {
        let graph = context.lake()?.lineage()?;
        let start = find(context, &graph, &self.name)?;
        self.column.iter().try_for_each(|column| graph.check_column(start, column))?;
        let (direction, way) = match self.upstream {
            true => (Direction::Upstream, "upstream"),
            false => (Direction::Downstream, "downstream"),
        };
        let impact = graph.impact(start, self.column.as_deref(), direction);
        if context.json {
            present::json(&impact)?;
            return Ok(Status::Fine);
        }

        if impact.datasets.is_empty() {
            let column = self.column.as_ref().map(|column| format!("`{column}` of ")).unwrap_or_default();
            present::note(&format!("no dataset is known {way} of {column}`{}`", graph.datasets[start].label));
        } else {
            let headings =
                ["Dataset", "Steps", "Owners"].into_iter().chain(self.column.as_ref().map(|_| "Columns"));
            let mut table = Table::new(headings).with_numbers_in(1);
            for each in &impact.datasets {
                let row = [context.short(&each.label), each.distance.to_string(), each.owners.join(", ")];
                table.push(row.into_iter().chain(each.columns.as_ref().map(|columns| columns.join(", "))));
            }
            table.print()?;
        }
        if !impact.owners.is_empty() {
            present::line(&printable(&format!("Owners {way}: {}", impact.owners.join(", "))))?;
        }
        Ok(Status::Fine)
    }
}

/// List the groups of datasets that are made from each other
#[derive(Args)]
#[command(after_help = "Examples:
  lakegate lineage cycles")]
pub(crate) struct Cycles;

impl Cycles {
    pub(super) fn run(&self, context: &Context) -> Result<Status> {
        let graph = context.lake()?.lineage()?;
        let cycles = graph.cycles();
        for cycle in &cycles {
            let nodes: Vec<_> = cycle.iter().map(|place| &graph.datasets[*place]).collect();
            let labels: Vec<_> = nodes.iter().map(|node| printable(&node.label)).collect();
            match &labels[..] {
                _ if context.json => present::json(&json!({"datasets": nodes}))?,
                [only] => present::line(&format!("made from itself: {only}"))?,
                _ => present::line(&format!("made from each other: {}", labels.join(", ")))?,
            }
        }
        if cycles.is_empty() {
            present::note("the lineage has no cycle");
        }
        Ok(Status::Fine)
    }
}

/// List the tables, columns and jobs that nobody uses, and the jobs that have stopped
#[derive(Args)]
#[command(after_help = "Examples:
  lakegate lineage orphans
  lakegate lineage orphans --stopped-days 7 --json

A reader that sends no events, and is not among the config's `[consumers]`, is not known here.")]
pub(crate) struct Orphans {
    /// A job has stopped if it has not run for this long
    #[arg(long, value_name = "DAYS", default_value = "30")]
    stopped_days: u16,
}

impl Orphans {
    pub(super) fn run(&self, context: &Context) -> Result<Status> {
        let now = context.now();
        let limit = now.checked_sub_signed(TimeDelta::days(self.stopped_days.into()));
        let orphans = context.lake()?.lineage()?.orphans(limit.unwrap_or(DateTime::<Utc>::MIN_UTC));
        if context.json {
            orphans.iter().try_for_each(present::json)?;
        } else if orphans.is_empty() {
            present::note("everything in the lineage is in use");
        } else {
            let mut table = Table::new(["Kind", "Name", "Detail", "Owners"]);
            for orphan in orphans {
                let last_run = orphan.last_run_at.map(|time| format!("last ran {}", time.date_naive()));
                let detail = orphan.column.or(last_run).unwrap_or_default();
                table.push([
                    orphan.kind.replace('_', " "),
                    context.short(&orphan.label),
                    detail,
                    orphan.owners.join(", "),
                ]);
            }
            table.print()?;
        }
        Ok(Status::Fine)
    }
}

/// `name` may also be a path from the current folder.
fn find(context: &Context, graph: &Graph, name: &str) -> Result<usize> {
    let by_path = || graph.find(&context.locate(name).ok()?.to_string()).ok();
    Ok(graph.find(name).or_else(|error| by_path().ok_or(error))?)
}
