use crate::{Counts, Hop, Reconciliation};
use anyhow::Result;
use chrono::{DateTime, Utc};
use clap::Args;
use lakegate_model::text::{counted, grouped, listed, printable};

use crate::cli::context::Context;
use crate::cli::{Status, parse_time, present};

/// Follow a dataset's records from landing on, and name what was lost or changed
#[derive(Args)]
#[command(after_help = "Examples:
  lakegate reconcile orders
  lakegate reconcile orders --until 2025-03-31T09:00:00Z --json

The exit status is 1 if there is a difference. An object that is still on its way is none.")]
pub(crate) struct Reconcile {
    /// The dataset
    dataset: String,
    /// Objects that landed before this time must have been gated [default: an hour ago]
    #[arg(long, value_name = "RFC3339", value_parser = parse_time)]
    until: Option<DateTime<Utc>>,
}

impl Reconcile {
    pub(super) fn run(&self, context: &Context) -> Result<Status> {
        let report = context.lake()?.reconcile(&self.dataset, self.until)?;
        if context.json {
            present::json(&report)?
        } else {
            describe(context, &report)?
        }
        Ok(Status::failed_if(!report.differences.is_empty()))
    }
}

fn describe(context: &Context, report: &Reconciliation) -> Result<()> {
    present::line(&format!(
        "landing  {}, {} not gated",
        counted(report.landed, "object"),
        grouped(report.not_gated.len() as u64)
    ))?;
    present::line(&format!("results  {}, {}", counted(report.gated, "object"), report.results))?;
    let mut table = present::Table::new(["place", "written", "found"]).with_numbers_in(1);
    let partitions =
        report.curated.iter().map(|(partition, counts)| (format!("curated/{partition}"), counts));
    for (place, Counts { expected, found }) in
        partitions.chain([("quarantine/".to_owned(), &report.quarantine)])
    {
        table.push([place, grouped(*expected), grouped(*found)]);
    }
    table.print()?;

    for difference in &report.differences {
        let hop = match difference.hop {
            Hop::Results => "landing → results",
            Hop::Curated => "results → curated",
            Hop::Quarantine => "results → quarantine",
        };
        present::line(&format!(
            "\n{hop}  {}\n  {}",
            printable(&context.short(&difference.file)),
            difference.message
        ))?;
        if difference.hop != Hop::Results && !difference.objects.is_empty() {
            present::line(&printable(&format!(
                "  its records came from {}",
                listed(difference.objects.iter().map(|object| context.short(object)))
            )))?;
        }
    }
    let on_their_way = report
        .not_gated
        .iter()
        .filter(|object| report.differences.iter().all(|difference| difference.file != **object));
    on_their_way.into_iter().try_for_each(|object| {
        present::line(&printable(&format!("not gated yet: {}", context.short(object))))
    })?;
    Ok(present::line(&match report.differences.len() {
        0 => "\nno differences".to_owned(),
        count => format!("\n{}", counted(count as u64, "difference")),
    })?)
}
