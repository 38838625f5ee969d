//! The health of a lake as one self-contained page.
//!
//! The page is its data as JSON, and the scripts in `assets/` that draw it. Gathering only reads, and goes on
//! past whatever it cannot read. Whatever may quote a record passes through `values`.

mod crawlers;
mod curated;
mod html;
mod junit;
mod lineage;
mod quarantine;
mod run;
mod samples;
mod subject;
mod table;
mod trends;
mod values;
mod waiting;

use chrono::{DateTime, Utc};
use lakegate_config::Dataset;
use lakegate_context::LakeContext;
use lakegate_pipeline::RunOutcome;
use lakegate_privacy::{Mask, is_unmatched_name, unmatched_names};
use lakegate_profile::Profile;
use serde::Serialize;

use crate::crawlers::CrawlerWindow;
pub use crate::junit::junit;
use crate::lineage::Lineage;
use crate::run::Run;
use crate::samples::Failing;
pub use crate::samples::failing_records;
use crate::subject::Subject;
use crate::values::{ShownProfile, Values};
pub use crate::waiting::Status;

const VERSION: u32 = 1;

#[derive(Debug, Clone, Copy)]
pub struct Options {
    /// Sample records, and every other value that comes from a record.
    pub samples: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Lake(#[from] lakegate_context::Error),
    #[error(transparent)]
    Profile(#[from] lakegate_profile::Error),
    #[error("cannot write the page's data")]
    Encode(#[from] serde_json::Error),
}

pub type Result<T> = std::result::Result<T, Error>;

/// Gives the status of a dataset, or of `audits.NAME`.
pub type StatusOf<'a> = &'a dyn Fn(&str) -> Status;

#[derive(Serialize)]
struct Page<'a> {
    version: u32,
    title: &'a str,
    generated_at: DateTime<Utc>,
    has_values: bool,
    /// Of a page that a server keeps up to date.
    etag: Option<&'a str>,
    /// Shown above every view, since any may have the values that were meant to be masked.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    #[serde(flatten)]
    content: Content,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Content {
    Lake {
        subjects: Vec<Subject>,
        crawlers: Vec<CrawlerWindow>,
        lineage: Option<Lineage>,
        lineage_problem: Option<String>,
    },
    Check {
        run: Box<Run>,
    },
    Profile {
        profile: ShownProfile,
    },
}

/// The page of a whole lake. A part that cannot be read is shown there as a problem.
pub fn lake_page(lake: LakeContext, status_of: StatusOf, options: &Options) -> Result<String> {
    let (warnings, content) = gather(lake, status_of, options);
    render(&lake.config.lake.to_string(), lake.now(), options, None, warnings, content)
}

/// The same for a server, which the page asks from time to time whether its ETag still holds. Gives that too.
pub fn live_page(lake: LakeContext, status_of: StatusOf, options: &Options) -> Result<(String, String)> {
    let (warnings, content) = gather(lake, status_of, options);
    let etag = format!("\"{}\"", html::hash(&serde_json::to_string(&(&warnings, &content))?));
    Ok((render(&lake.config.lake.to_string(), lake.now(), options, Some(&etag), warnings, content)?, etag))
}

fn gather(lake: LakeContext, status_of: StatusOf, options: &Options) -> (Vec<String>, Content) {
    let (config, values) = (lake.config, Values::new(options));
    let now = lake.now();
    let datasets = config
        .datasets
        .iter()
        .map(|dataset| Subject::of_dataset(lake, dataset, status_of(&dataset.name), values));
    let audits = config
        .audits
        .iter()
        .map(|audit| Subject::of_audit(lake, audit, &status_of(&audit.settings.name), values));
    let (lineage, lineage_problem) = match lakegate_query::lineage_graph(lake) {
        Ok(graph) => (Some(graph.into()), None),
        Err(error) => (None, Some(explained(&error))),
    };
    let content = Content::Lake {
        subjects: datasets.chain(audits).collect(),
        crawlers: config.crawlers.iter().map(|crawler| CrawlerWindow::of(crawler, now)).collect(),
        lineage,
        lineage_problem,
    };
    (config.datasets.iter().flat_map(|dataset| warnings_of(lake, dataset)).collect(), content)
}

fn warnings_of(lake: LakeContext, dataset: &Dataset) -> Vec<String> {
    // A schema that cannot be read is among the dataset's own problems.
    let schema = lakegate_table::stored_schema(lake.dataset(dataset)).ok().flatten().unwrap_or_default();
    unmatched_names(dataset, &schema)
        .iter()
        .map(|warning| format!("in `{}`, {warning}", dataset.name))
        .collect()
}

fn take_warnings(notices: &mut Vec<String>) -> Vec<String> {
    notices.extract_if(.., |notice| is_unmatched_name(notice)).collect()
}

/// The page of one check of `data`, whose result has been masked.
pub fn check_page(data: &str, checked: &RunOutcome, options: &Options) -> Result<String> {
    let RunOutcome { mut result, samples, .. } = checked.clone();
    let warnings = take_warnings(&mut result.notices);
    let failing = Failing { samples, ..Failing::lacking("none of the first failing records fails this") };
    let run = Run::new(result, &failing, &[], Values::new(options), &Mask::default()).into();
    render(data, checked.result.started_at, options, None, warnings, Content::Check { run })
}

/// The page of one profile of `data`, likewise.
pub fn profile_page(data: &str, profile: &Profile, now: DateTime<Utc>, options: &Options) -> Result<String> {
    let mut profile = profile.clone();
    let warnings = take_warnings(&mut profile.notices);
    render(
        data,
        now,
        options,
        None,
        warnings,
        Content::Profile { profile: Values::new(options).profile(profile) },
    )
}

fn render(
    title: &str,
    generated_at: DateTime<Utc>,
    options: &Options,
    etag: Option<&str>,
    warnings: Vec<String>,
    content: Content,
) -> Result<String> {
    let page =
        Page { version: VERSION, title, generated_at, has_values: options.samples, etag, warnings, content };
    Ok(html::document(&serde_json::to_string(&page)?, etag.is_some()))
}

fn explained(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
