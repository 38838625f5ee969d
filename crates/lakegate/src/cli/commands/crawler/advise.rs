use std::io;

use anyhow::{Result, bail};
use chrono::{DateTime, Utc};
use clap::Args;
use lakegate_config::Crawler;
use lakegate_crawler::advice::{Advice, Adviser, Change, History, SmallFiles, Split, TargetAdvice};
use lakegate_model::text::{counted, grouped, listed, printable};

use crate::cli::context::Context;
use crate::cli::present::{self, Table};
use crate::cli::{Status, parse_time};

/// Show what a crawler lists, what it costs, and what would help; change nothing
#[derive(Args)]
#[command(after_help = "Examples:
  lakegate crawler advise                             every crawler in the config
  lakegate crawler advise iot                         any crawler in Glue; no config is needed
  lakegate crawler advise --data s3://fleet/raw/      a folder, before it has a crawler")]
pub(crate) struct Advise {
    /// The crawler's name in Glue [default: all in the config]
    name: Option<String>,
    /// Take this folder for the include path, and ask Glue nothing
    #[arg(long, value_name = "PATH|URI")]
    data: Option<String>,
    /// Compare the crawls before and after this time [default: the crawler's last change]
    #[arg(long, value_name = "RFC3339", value_parser = parse_time, conflicts_with = "data")]
    compare_at: Option<DateTime<Utc>>,
    /// Propose a split among this many crawlers [default: 2, or one for each 6 hours of the last crawl]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u16).range(2..))]
    split: Option<u16>,
}

impl Advise {
    pub(super) fn run(&self, context: &Context) -> Result<Status> {
        let configured = self.configured(context)?;
        let names: Vec<_> = match self.name.as_ref().or(self.data.as_ref()) {
            Some(name) => vec![name],
            None => configured.iter().map(|crawler| &crawler.name).collect(),
        };
        if names.is_empty() {
            bail!("the config has no crawlers; name one, or a folder with `--data`");
        }
        let folder = self.data.as_deref().map(|data| context.locate(data)).transpose()?;
        let (glue, store) = (context.aws.crawlers(), context.aws.store());
        let mut status = Status::Fine;
        for name in names {
            let adviser = Adviser {
                store: &*store,
                name,
                settings: configured.iter().find(|crawler| crawler.name == *name),
                now: context.now(),
                compare_at: self.compare_at,
                split: self.split.map(usize::from),
            };
            match folder
                .as_ref()
                .map_or_else(|| adviser.on_crawler(&*glue), |folder| adviser.on_folder(folder))
            {
                Ok(advice) if context.json => present::json(&advice)?,
                Ok(advice) => show(context, &advice)?,
                Err(error) => {
                    present::error(&*anyhow::Error::new(error).context(format!("no advice for `{name}`")));
                    status = Status::Error;
                }
            }
        }
        Ok(status)
    }

    fn configured(&self, context: &Context) -> Result<Vec<Crawler>> {
        let goes_without = match self.name {
            Some(_) => context.aws.store().head(&context.config)?.is_none(),
            None => self.data.is_some(),
        };
        Ok(if goes_without { Vec::new() } else { context.lake()?.config().crawlers.clone() })
    }
}

fn show(context: &Context, advice: &Advice) -> io::Result<()> {
    present::line(&console::style(printable(&advice.crawler)).bold().to_string())?;
    if let Some(history) = &advice.history {
        show_history(history)?;
    }
    advice.targets.iter().try_for_each(|target| show_target(context, target))?;
    present::line("")
}

fn say(text: &str) -> io::Result<()> {
    present::line(&format!(" {}", printable(text)))
}

fn show_history(history: &History) -> io::Result<()> {
    let cost = history.dpu_hours.map(|hours| format!(", {hours:.2} DPU-hours in all")).unwrap_or_default();
    say(&format!("{} succeeded, {} did not{cost}", counted(history.succeeded, "crawl"), history.failed))?;
    if history.timed_out > 0 {
        say(&format!("{} ran into the 24-hour limit", counted(history.timed_out, "crawl")))?;
    }
    if let Some((last, median)) = history.last_seconds.zip(history.median_seconds) {
        say(&format!("run time: last {}, median {}", duration(last), duration(median)))?;
    }
    say(&match &history.trend {
        None => "no trend yet: that takes five comparable crawls over a week or more".to_owned(),
        Some(trend) => {
            let limit = match trend.reaches_limit_on {
                Some(day) => format!("at this rate a crawl reaches the 24-hour limit by {day}"),
                None => "the 24-hour limit is not in sight".to_owned(),
            };
            format!("trend: {:+.1} s a day; {limit}", trend.seconds_per_day)
        }
    })?;
    if history.is_below_billing_minimum() {
        say("every crawl is billed for at least 10 minutes, so a shorter one would save time but no money")?;
    }
    history.change.as_ref().map_or_else(|| say("no saving has been measured"), show_change)
}

fn show_change(change: &Change) -> io::Result<()> {
    let table = Table::new(["Measured medians", "crawls", "run time", "billed for", "DPU-hours"]);
    let mut table = (1..5).fold(table, Table::with_numbers_in);
    for (side, runs) in [("before", &change.before), ("after", &change.after)] {
        table.push([
            format!("{side} {}", change.at.format("%F %R UTC")),
            grouped(runs.crawls),
            duration(runs.seconds),
            duration(runs.billed_seconds),
            runs.dpu_hours.map(|hours| format!("{hours:.2}")).unwrap_or_default(),
        ]);
    }
    table.print()
}

fn show_target(context: &Context, target: &TargetAdvice) -> io::Result<()> {
    let mut table = Table::new(["objects", &context.short(&target.path)]).with_numbers_in(0);
    table.push([&grouped(target.objects), "without a window"]);
    if target.visible_today != target.objects {
        table.push([&grouped(target.visible_today), "with the target's present patterns"]);
    }
    if let Some(window) = &target.window {
        let kind = if window.configured { "the window" } else { "a trial window" };
        table.push([
            grouped(window.visible),
            format!("with {kind} of {} on `{}`", window.keep, window.layout),
        ]);
        if window.undated > 0 {
            table.push([&grouped(window.undated), "of those do not fit the layout"]);
        }
    }
    table.print()?;
    let configured = target.window.as_ref().filter(|window| window.configured).map(|window| &window.layout);
    match &target.guessed_layout {
        Some(guess) if Some(guess) != configured => say(&format!("the keys suggest layout = \"{guess}\""))?,
        None if target.objects > 0 => say("no layout of date folders could be guessed from the keys")?,
        _ => {}
    }
    show_small_files(&target.small_files)?;
    target.split.as_ref().map_or(Ok(()), show_split)
}

fn show_small_files(small: &SmallFiles) -> io::Result<()> {
    if small.folders == 0 {
        return Ok(());
    }
    let mut table =
        Table::new(["small files", "bytes", "Worth merging"]).with_numbers_in(0).with_numbers_in(1);
    for each in &small.worst {
        table.push([grouped(each.files), grouped(each.bytes), format!("./{}", each.folder)]);
    }
    table.print()?;
    let (files, folders) = (counted(small.files, "small file"), counted(small.folders, "folder"));
    say(&format!("{files} in {folders} would fit in {}", counted(small.files_if_merged, "file")))
}

fn show_split(split: &Split) -> io::Result<()> {
    let mut table =
        Table::new(["objects", "If one crawler is too slow, give each row its own"]).with_numbers_in(0);
    for share in &split.crawlers {
        table.push([grouped(share.objects), listed(&share.prefixes)]);
    }
    if split.left_out > 0 {
        table.push([&grouped(split.left_out), "(outside these prefixes)"]);
    }
    table.print()
}

fn duration(seconds: f64) -> String {
    match seconds.round() as u64 {
        seconds @ ..60 => format!("{seconds} s"),
        seconds @ ..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        seconds => format!("{} h {} min", seconds / 3600, seconds % 3600 / 60),
    }
}
