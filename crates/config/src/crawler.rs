//! `[crawlers.NAME]`, and the same settings from flags, variables or a payload.

use lakegate_model::Location;
use lakegate_model::text::nearest;
use lakegate_window::{Glob, Keep, Layout, LayoutError, Tz, Window, WindowError};

use crate::toml::{Entry, Fault};
use crate::{keys, path};

const LONGEST_NAME: usize = 255;

/// A Glue crawler whose old date folders are to be excluded.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Crawler {
    /// Its name in Glue.
    pub name: String,
    /// The dates that it should still see.
    pub window: Window,
    /// The include path of the S3 target that the window is for. Needed only if there are several.
    pub path: Option<Location>,
    /// Valid patterns that are excluded at every date.
    pub always_exclude: Vec<String>,
}

/// The keys of `[crawlers.NAME]` as unchecked text, for use without a config file.
#[derive(Debug, Clone, Copy, Default)]
#[allow(missing_docs, reason = "each field is the key of the same name")]
pub struct CrawlerSettings<'a> {
    pub layout: &'a str,
    pub keep: &'a str,
    pub since: Option<&'a str>,
    pub timezone: Option<&'a str>,
    pub path: Option<&'a str>,
    pub always_exclude: &'a [String],
}

impl Crawler {
    /// Checks `settings` as a config's are checked. The error is a message for the user.
    pub fn from_settings(name: &str, settings: CrawlerSettings<'_>) -> Result<Self, String> {
        from_settings(name, settings).map_err(|fault| fault.to_string())
    }
}

fn from_settings(crawler: &str, settings: CrawlerSettings<'_>) -> Result<Crawler, Fault> {
    let CrawlerSettings { layout, .. } = settings;
    let layout = layout.parse().map_err(|error: LayoutError| {
        Fault::new(format!("`layout` cannot be `{layout}`: {}", error.message), error.help)
    })?;
    let since = settings.since.map(year).transpose()?;
    let timezone = settings.timezone.map_or(Ok(Tz::UTC), timezone)?;
    Ok(Crawler {
        name: name(crawler)?,
        window: Window::new(layout, keep(settings.keep)?, since, timezone).map_err(fault)?,
        path: settings.path.map(include_path).transpose()?,
        always_exclude: settings.always_exclude.iter().map(|text| pattern(text)).collect::<Result<_, _>>()?,
    })
}

pub(crate) fn read(entry: &Entry<'_>) -> Option<Crawler> {
    if keys::CRAWLER.has(entry.key) && !entry.is_table() {
        let help = "name the Glue crawler in the header: `[crawlers.NAME]`";
        entry.key_error(Fault::new(format!("`{}` belongs to no crawler", entry.key), help));
        return None;
    }
    let name = name(entry.key).map_err(|fault| entry.key_error(fault)).ok();
    let section = entry.section(&keys::CRAWLER)?;
    let layout_entry = section.require("layout", "*/{yyyy}/{MM}/{dd}");
    let layout = layout_entry.and_then(read_layout);
    let keep = section.require("keep", "3 months").and_then(|entry| entry.parsed(keep));
    let since = section.read("since", |entry| entry.checked(year(&entry.integer()?.to_string())));
    let timezone = section.read("timezone", |entry| entry.parsed(timezone)).unwrap_or(Tz::UTC);
    let path = section.read("path", |entry| entry.parsed(include_path));
    let patterns = section.get("always_exclude").map(Entry::items).unwrap_or_default();
    let always_exclude = patterns.iter().filter_map(|item| item.parsed(pattern)).collect();

    let window = Window::new(layout?, keep?, since, timezone);
    let culprit =
        if matches!(window, Err(WindowError::Since(_))) { section.get("since") } else { layout_entry };
    Some(Crawler { window: culprit?.checked(window.map_err(fault))?, name: name?, path, always_exclude })
}

fn read_layout(entry: &Entry<'_>) -> Option<Layout> {
    let report = |error: LayoutError| entry.error_within(error.span, Fault::new(error.message, error.help));
    entry.text()?.parse().map_err(report).ok()
}

fn name(text: &str) -> Result<String, Fault> {
    if text.trim().is_empty() || text.chars().count() > LONGEST_NAME || text.contains(char::is_control) {
        let help = format!("write the name that it has in Glue: one line of 1 to {LONGEST_NAME} characters");
        return Err(Fault::new(format!("a crawler cannot be named `{text}`"), help));
    }
    Ok(text.to_owned())
}

fn keep(text: &str) -> Result<Keep, Fault> {
    text.parse().map_err(fault)
}

fn year(text: &str) -> Result<i32, Fault> {
    let help = "write the oldest year of the data, such as `2018`";
    text.trim().parse().map_err(|_| Fault::new(format!("`since` cannot be `{text}`"), help))
}

pub(crate) fn timezone(text: &str) -> Result<Tz, Fault> {
    text.parse().map_err(|_| {
        let help = match nearest(text, chrono_tz::TZ_VARIANTS.iter().map(|zone| zone.name())) {
            Some(near) => format!("did you mean `{near}`?"),
            None => "write an IANA name, such as `Europe/Oslo` or `UTC`".to_owned(),
        };
        Fault::new(format!("unknown time zone `{text}`"), help)
    })
}

fn include_path(text: &str) -> Result<Location, Fault> {
    if !text.starts_with("s3://") {
        let help = "write the include path of one of the crawler's targets: `s3://BUCKET/PREFIX`";
        return Err(Fault::new(format!("`{text}` is no S3 URI"), help));
    }
    path::resolve(text, &Location::Local("/".into()))
}

fn pattern(text: &str) -> Result<String, Fault> {
    if text.is_empty() || text.starts_with('/') || text.starts_with("s3://") {
        let help = "write it relative to the include path, such as `**/_temporary/**`";
        return Err(Fault::new(format!("the pattern `{text}` can match no key"), help));
    }
    let invalid = |error| fault(format!("the pattern `{text}` is invalid: {error}"));
    text.parse::<Glob>().map(|_| text.to_owned()).map_err(invalid)
}

fn fault(error: impl ToString) -> Fault {
    Fault::from_sentence(&error.to_string(), "mend it")
}
