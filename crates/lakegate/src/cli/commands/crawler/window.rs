use std::io;

use anyhow::{Result, anyhow, bail};
use clap::Args;
use console::style;
use lakegate_config::{Crawler, CrawlerSettings};
use lakegate_crawler::{Objects, Report, State, WindowManager};
use lakegate_model::text::{counted, grouped, listed, printable};

use crate::cli::Status;
use crate::cli::context::Context;
use crate::cli::present;

/// Show the patterns that would be added and removed; change nothing
#[derive(Args)]
#[command(after_help = "Examples:
  lakegate crawler plan                  every crawler in the config
  lakegate crawler plan iot --offline --layout '*/{yyyy}/{MM}/{dd}' --keep '3 months'")]
pub(crate) struct Plan {
    /// Ask AWS nothing, and show the whole window
    #[arg(long)]
    offline: bool,
    /// Plan as `apply --assume-crawled` would
    #[arg(long)]
    assume_crawled: bool,
    #[command(flatten)]
    selection: Selection,
}

/// Exclude the old folders that a crawl has covered, and reopen those with late data
#[derive(Args)]
#[command(after_help = "Examples:
  lakegate crawler apply                 every crawler in the config
  lakegate crawler apply iot --layout '*/{yyyy}/{MM}/{dd}' --keep '3 months'
  lakegate crawler apply iot --remove    no config is needed")]
pub(crate) struct Apply {
    /// Do not wait for a crawl of the dates that are excluded
    #[arg(long)]
    assume_crawled: bool,
    /// Take all of lakegate's patterns out again
    #[arg(long, conflicts_with_all = ["assume_crawled", "layout"])]
    remove: bool,
    #[command(flatten)]
    selection: Selection,
}

#[derive(Args)]
#[command(next_help_heading = "In place of a config")]
struct Selection {
    /// The crawler's name in Glue [default: all in the config]
    #[arg(help_heading = None::<&str>)]
    name: Option<String>,
    /// The date folders below the include path, such as '*/{yyyy}/{MM}/{dd}'
    #[arg(long, requires_all = ["name", "keep"])]
    layout: Option<String>,
    /// How much stays visible, such as '3 months'
    #[arg(long, requires = "layout")]
    keep: Option<String>,
    /// The oldest year
    #[arg(long, value_name = "YEAR", requires = "layout")]
    since: Option<String>,
    /// The zone in which folders are named [default: UTC]
    #[arg(long, value_name = "ZONE", requires = "layout")]
    timezone: Option<String>,
    /// The S3 target, if the crawler has several
    #[arg(long, value_name = "URI", requires = "layout")]
    path: Option<String>,
    /// A pattern to exclude at every date; may be repeated
    #[arg(long, value_name = "GLOB", requires = "layout")]
    always_exclude: Vec<String>,
}

impl Plan {
    pub(super) fn run(&self, context: &Context) -> Result<Status> {
        each(context, &self.selection.crawlers(context)?, |keeper, crawler| {
            if self.offline {
                Ok(Report::offline(crawler, keeper.now))
            } else {
                keeper.plan(crawler, self.assume_crawled)
            }
        })
    }
}

impl Apply {
    pub(super) fn run(&self, context: &Context) -> Result<Status> {
        if let (true, Some(name)) = (self.remove, &self.selection.name) {
            return each(context, &[name], |keeper, name| keeper.remove(name));
        }
        each(context, &self.selection.crawlers(context)?, |keeper, crawler| {
            if self.remove {
                keeper.remove(&crawler.name)
            } else {
                keeper.apply(crawler, self.assume_crawled)
            }
        })
    }
}

impl Selection {
    fn crawlers(&self, context: &Context) -> Result<Vec<Crawler>> {
        if let (Some(name), Some(layout), Some(keep)) = (&self.name, &self.layout, &self.keep) {
            let settings = CrawlerSettings {
                layout,
                keep,
                since: self.since.as_deref(),
                timezone: self.timezone.as_deref(),
                path: self.path.as_deref(),
                always_exclude: &self.always_exclude,
            };
            return Ok(vec![Crawler::from_settings(name, settings).map_err(anyhow::Error::msg)?]);
        }
        let all = context.lake()?.config().crawlers.clone();
        if all.is_empty() {
            bail!("the config has no crawlers; add `[crawlers.NAME]`, or pass `--layout` and `--keep`");
        }
        let Some(name) = &self.name else { return Ok(all) };
        let named = all.iter().find(|crawler| crawler.name == *name).ok_or_else(|| {
            let names = listed(all.iter().map(|crawler| &crawler.name));
            anyhow!("the config has no crawler `{name}`; it has {names}")
        })?;
        Ok(vec![named.clone()])
    }
}

/// One crawler's failure does not stop the rest.
fn each<T>(
    context: &Context,
    crawlers: &[T],
    work: impl Fn(&WindowManager<'_>, &T) -> lakegate_crawler::Result<Report>,
) -> Result<Status> {
    let glue = context.aws.crawlers();
    let (store, now) = (context.aws.store(), context.now());
    let keeper = WindowManager { glue: &*glue, store: &*store, now, listing_limit: usize::MAX };
    let mut status = Status::Fine;
    for crawler in crawlers {
        let shown = work(&keeper, crawler).map_err(anyhow::Error::new).and_then(|report| {
            if context.json { present::json(&report) } else { show(&report) }?;
            explain(&report)
        });
        if let Err(error) = shown {
            present::error(&*error);
            status = Status::Error;
        }
    }
    Ok(status)
}

fn show(report: &Report) -> io::Result<()> {
    let state = match report.state {
        State::Unchanged => "nothing to change",
        State::Planned => "would change",
        State::Updated => "updated",
        State::Deferred => "deferred",
        State::NotApplicable => "not applicable",
        State::Refused => "refused",
    };
    let path = report.path.as_ref().map(|path| format!(" ({})", printable(path))).unwrap_or_default();
    present::line(&format!("{}{path}: {state}", style(printable(&report.crawler)).bold()))?;
    for pattern in &report.removed {
        present::line(&style(format!("  - {}", printable(pattern))).red().to_string())?;
    }
    for pattern in &report.added {
        present::line(&style(format!("  + {}", printable(pattern))).green().to_string())?;
    }
    if let Some(Objects { listed, hidden_before, hidden, .. }) = report.objects {
        let (hidden, all, before) = (grouped(hidden), counted(listed, "object"), grouped(hidden_before));
        present::line(&format!("  hides {hidden} of {all}; before, {before}"))?;
    }
    if !report.newly_hidden.is_empty() {
        present::line(&format!(
            "  the last that it newly hides: {}",
            printable(&listed(&report.newly_hidden))
        ))?;
    }
    if !report.reopened.is_empty() {
        let folders = listed(report.reopened.iter().map(ToString::to_string));
        present::line(&format!("  open until a crawl has covered them: {folders}"))?;
    }
    if !report.tables.is_empty() {
        present::line(&format!(
            "  tables with the window in their `exclusions`, which apply cleans: {}",
            printable(&listed(&report.tables))
        ))?;
    }
    Ok(())
}

/// Says what the user should know or do. A refusal is an error.
fn explain(report: &Report) -> Result<()> {
    let name = &report.crawler;
    match &report.reason {
        Some(reason) if report.state == State::Refused => bail!("the crawler `{name}` is refused: {reason}"),
        Some(reason) => present::note(&format!("`{name}`: {reason}")),
        None => {}
    }
    if !report.late.is_empty() {
        let folders = listed(report.late.iter().map(ToString::to_string));
        present::note(&format!("`{name}` has late data in {folders}; if that is usual, raise `keep`"));
    }
    if report.awaits_crawl {
        present::note(&format!(
            "`{name}` keeps older folders visible, as no successful crawl since its last edit has covered \
             them; apply again after one, or pass `--assume-crawled`"
        ));
    }
    if matches!(report.state, State::Planned | State::Updated) && !report.added.is_empty() {
        present::note(&format!(
            "crawls of `{name}` copy these patterns into their tables, where Glue jobs obey them and skip \
             history; deploy the function, or apply after each crawl, to take them out"
        ));
    }
    Ok(())
}
