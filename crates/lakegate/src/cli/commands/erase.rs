use std::io;

use crate::{Changed, Erasure, ErasureReport};
use anyhow::Result;
use clap::Args;
use lakegate_model::text::{grouped, printable};
use serde_json::{Value, json};

use crate::cli::context::Context;
use crate::cli::flags::ChangeFlags;
use crate::cli::{Status, present};

/// Remove records permanently, and keep them from being loaded again
#[derive(Args)]
#[command(after_help = "Examples:
  lakegate erase orders --where \"email = 'ada@example.com'\" --dry-run
  lakegate erase --all --where \"email = 'ada@example.com'\" --reason 'request 2031'
  lakegate erase orders --where \"email = 'ada@example.com'\" --lift

The condition and its values are not stored. What lakegate cannot reach, such as the landing
objects, is listed. The exit status is 1 while a match remains in the table or in a file that
lakegate wrote. It is safe to stop an erasure, and to repeat it.")]
pub(crate) struct Erase {
    /// The dataset
    #[arg(required_unless_present = "all")]
    dataset: Option<String>,
    /// Every dataset that has the condition's columns
    #[arg(long, conflicts_with = "dataset")]
    all: bool,
    /// A condition on one record
    #[arg(long = "where", value_name = "SQL")]
    condition: String,
    /// Erase text that could not be parsed even if the erased value in it is short, such as 7
    #[arg(long)]
    unparsed: bool,
    /// Do not search the landing objects
    #[arg(long)]
    no_landing: bool,
    /// Let such records be loaded again from now on. This brings none back by itself
    #[arg(long, conflicts_with = "unparsed")]
    lift: bool,
    #[command(flatten)]
    change: ChangeFlags,
}

impl Erase {
    pub(super) fn run(&self, context: &Context) -> Result<Status> {
        let (lake, reason) = (context.lake()?, self.change.reason.as_deref());
        let erasure = Erasure {
            condition: &self.condition,
            includes_unparsed: self.unparsed,
            skips_landing: self.no_landing,
            dry_run: self.change.dry_run,
            ..Erasure::default()
        };
        if self.lift {
            let outcomes = match &self.dataset {
                Some(name) => vec![(name.clone(), Ok(lake.lift_erasure(name, erasure, reason)?))],
                None => lake.lift_all_erasures(erasure, reason)?,
            };
            return self.show_each(context, outcomes, |lifted| json!({"lifted": lifted}), |_| Ok(true));
        }
        let outcomes = match &self.dataset {
            Some(name) => vec![(name.clone(), Ok(lake.erase(name, erasure, reason)?))],
            None => lake.erase_all(erasure, reason)?,
        };
        if self.no_landing {
            present::note("the landing objects were not searched, and may hold these records");
        }
        self.show_each(context, outcomes, |report| json!(report), |report| self.describe(context, report))
    }

    /// `describe` says whether the work is complete.
    fn show_each<T>(
        &self,
        context: &Context,
        outcomes: Vec<(String, crate::Result<Changed<T>>)>,
        document: impl Fn(&T) -> Value,
        describe: impl Fn(&T) -> io::Result<bool>,
    ) -> Result<Status> {
        let (mut is_complete, mut errors) = (true, Vec::new());
        for (dataset, outcome) in outcomes {
            let Ok(Changed { details, summary }) =
                outcome.map_err(|error| errors.push((dataset.clone(), error)))
            else {
                continue;
            };
            if context.json {
                let mut document = document(&details);
                document["dataset"] = dataset.into();
                present::json(&document)?;
            } else {
                present::line(&if self.all { format!("{dataset}: {summary}") } else { summary })?;
            }
            is_complete &= describe(&details)?;
        }
        let Some((dataset, last)) = errors.pop() else { return Ok(Status::failed_if(!is_complete)) };
        errors
            .iter()
            .for_each(|(dataset, error)| present::note(&format!("`{dataset}` is not done: {error}")));
        Err(anyhow::Error::from(last).context(format!("`{dataset}` is not done")))
    }

    fn describe(&self, context: &Context, report: &ErasureReport) -> io::Result<bool> {
        let list = |title: &str, lines: Vec<String>| {
            if !lines.is_empty() {
                present::line(&format!("\n{title}:"))?;
            }
            lines.iter().try_for_each(|line| present::line(&printable(&format!(" {line}"))))
        };
        if !context.json {
            let kept_out = report.suppressed.iter().map(|key| {
                let more = key.count - key.values.len() as u64;
                let more = if more > 0 { format!("; and {} more", grouped(more)) } else { String::new() };
                format!("{} = {}{more}", key.columns.join(", "), key.values.join("; "))
            });
            let tense = if self.change.dry_run { "would be" } else { "are" };
            list(
                &format!("Until `--lift`, records that land with these values {tense} dropped"),
                kept_out.collect(),
            )?;
            for (title, remains) in [("Still there", true), ("Out of reach", false)] {
                let places = report.out_of_reach.iter().filter(|each| each.remains == remains);
                list(
                    title,
                    places.map(|each| format!("{}: {}", context.short(&each.place), each.message)).collect(),
                )?;
            }
        }
        Ok(report.is_complete())
    }
}
