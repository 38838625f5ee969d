//! Telling a source that is wrong from one in which nothing has landed yet.

use lakegate_config::Dataset;
use lakegate_context::DatasetContext;
use lakegate_model::Location;

use crate::{Error, Lake, Result};

/// Why a local source is no folder.
#[derive(PartialEq)]
enum Absence {
    /// It is the default, and nothing has been gated.
    New,
    /// The config names it, and nothing has been gated.
    Misnamed,
    Gone,
}

/// Fails if the source is a local folder that should exist, and does not.
pub(crate) fn require(lake: &Lake, dataset: &Dataset) -> Result<()> {
    let problem = match absence(lake.cx(dataset))? {
        None | Some(Absence::New) => return Ok(()),
        Some(Absence::Misnamed) => "is no folder; correct `source`, or create the folder",
        Some(Absence::Gone) => "is gone; correct `source`, or restore the folder",
    };
    Err(Error::NotFound(about(lake, dataset, problem)))
}

pub(crate) fn note_if_new(lake: &Lake, dataset: &Dataset) {
    if absence(lake.cx(dataset)).is_ok_and(|absence| absence == Some(Absence::New)) {
        lake.options.note(&about(lake, dataset, "is no folder yet"));
    }
}

/// A prefix on S3 exists only through its objects, so a mistyped one looks like one that is new or was emptied.
pub(crate) fn require_objects_on_s3(lake: &Lake, dataset: &Dataset) -> Result<()> {
    let (cx, source) = (lake.cx(dataset), &dataset.source);
    if matches!(source, Location::S3 { .. }) && is_named(cx) && cx.store().list_first(source, 1)?.is_empty() {
        return Err(Error::NotFound(about(lake, dataset, "has no object; check its spelling")));
    }
    Ok(())
}

fn absence(cx: DatasetContext) -> Result<Option<Absence>> {
    if cx.dataset.stream.is_some() || !matches!(&cx.dataset.source, Location::Local(path) if !path.is_dir()) {
        return Ok(None);
    }
    let has_gated = !cx.store().list_first(&cx.paths().ledgers(), 1)?.is_empty();
    Ok(Some(match (has_gated, is_named(cx)) {
        (true, _) => Absence::Gone,
        (false, true) => Absence::Misnamed,
        (false, false) => Absence::New,
    }))
}

fn is_named(cx: DatasetContext) -> bool {
    cx.dataset.stream.is_none() && cx.dataset.source != Dataset::new(&cx.dataset.name, &cx.config.lake).source
}

fn about(lake: &Lake, dataset: &Dataset, problem: &str) -> String {
    format!("`{}`, the source of `{}`, {problem}", lake.options.short(&dataset.source), dataset.name)
}
