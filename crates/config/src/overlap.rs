//! The checks that keep datasets, their folders and the lake's state out of each other's way.

use lakegate_model::Location;

use crate::Dataset;
use crate::dataset::Written;
use crate::problem::{Problem, Report, Span};

struct Folder<'a> {
    location: &'a Location,
    description: String,
    source_of: Option<&'a Dataset>,
    /// Whether the config spells it out, which makes it the one to fix.
    is_explicit: bool,
    span: Span,
}

pub(crate) fn check(report: &Report, lake: &Location, lake_span: Span, datasets: &[Written<'_>]) {
    let state = lake.join("_lakegate");
    let description = "the lake's state".to_owned();
    let mut folders =
        vec![Folder { location: &state, description, source_of: None, is_explicit: false, span: lake_span }];
    folders.extend(datasets.iter().flat_map(folders_of));

    // One wrong path often meets many others. Its first clash says enough.
    let mut blamed = vec![false; folders.len()];
    for (later, second) in folders.iter().enumerate() {
        for (earlier, first) in folders[..later].iter().enumerate() {
            let Some(problem) = clash(first, second).or_else(|| clash(second, first)) else { continue };
            let culprit = if first.is_explicit && !second.is_explicit { earlier } else { later };
            if !std::mem::replace(&mut blamed[culprit], true) {
                report.error(folders[culprit].span.clone(), problem);
            }
        }
    }
    check_tables(datasets, report);
    crate::stream::check_firehoses(datasets, report);
}

fn folders_of<'a>(written: &'a Written<'_>) -> impl Iterator<Item = Folder<'a>> {
    let Written { dataset, keys, .. } = written;
    let folders = [
        ("source", &dataset.source, &keys.source),
        ("curated", &dataset.curated, &keys.curated),
        ("quarantine", &dataset.quarantine, &keys.quarantine),
    ];
    let upsert = dataset.upsert.as_ref().filter(|upsert| upsert.is_local()).zip(keys.upsert.as_ref());
    let upsert = upsert.and_then(|(upsert, keys)| Some(("upsert", upsert.location()?, &keys.location)));
    folders.into_iter().chain(upsert).map(|(key, location, entry)| Folder {
        location,
        description: format!("the {key} folder of `{}`", dataset.name),
        source_of: (key == "source").then_some(dataset),
        is_explicit: entry.is_some(),
        span: entry.as_ref().map_or_else(|| written.name_span.clone(), |entry| entry.span()),
    })
}

/// What is wrong if `inner` lies in `outer`.
fn clash(outer: &Folder<'_>, inner: &Folder<'_>) -> Option<Problem> {
    let path_between = outer.location.key_of(inner.location)?;
    let help = match (outer.source_of, inner.source_of) {
        (Some(outer), Some(inner)) => {
            let shared = inner.source.join(&shared_key(outer, inner, &path_between)?);
            format!("both would load `{shared}`; move one, or part them with `include` and `exclude`")
        }
        (Some(_), None) => {
            "the gate would be triggered by its own output; use folders side by side".to_owned()
        }
        (None, Some(_)) => {
            "unchecked files would lie among the gate's output; use folders side by side".to_owned()
        }
        (None, None) => "a query on one would also read the other; use folders side by side".to_owned(),
    };
    let relation = if path_between.is_empty() { "is also" } else { "lies inside" };
    let message = format!("{} (`{}`) {relation} {}", inner.description, inner.location, outer.description);
    Some(Problem::new(message, help))
}

/// A key below the source of `inner` that both datasets would take. Only the likely keys are tried, so
/// globs that share a folder are never refused without proof.
fn shared_key(outer: &Dataset, inner: &Dataset, path_between: &str) -> Option<String> {
    let prefix = match path_between.trim_end_matches('/') {
        "" => String::new(),
        path => format!("{path}/"),
    };
    let from_outer = outer.filter.sample_keys().into_iter();
    let from_outer = from_outer.map(|key| key.strip_prefix(&prefix).unwrap_or(&key).to_owned());
    let samples: Vec<_> = inner.filter.sample_keys().into_iter().chain(from_outer).collect();
    // One dataset may choose by folder and the other by name, so each name is tried in each folder.
    let parts = samples.iter().map(|key| key.split_at(key.rfind('/').map_or(0, |slash| slash + 1)));
    let mut keys =
        parts.clone().flat_map(|(folder, _)| parts.clone().map(move |(_, name)| [folder, name].concat()));
    keys.find(|key| inner.accepts(key) && outer.accepts(&format!("{prefix}{key}")))
}

fn check_tables(datasets: &[Written<'_>], report: &Report) {
    for (position, written) in datasets.iter().enumerate() {
        let Some((table, entry)) = written.dataset.table.as_ref().zip(written.keys.table.as_ref()) else {
            continue;
        };
        if let Some(first) =
            datasets[..position].iter().find(|other| other.dataset.table.as_ref() == Some(table))
        {
            let message = format!("`{table}` is already the table of `{}`", first.dataset.name);
            report.error(entry.span(), Problem::new(message, "give each dataset a table of its own"));
        }
    }
}
