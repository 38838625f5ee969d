//! `[lineage]` and `[consumers.NAME]`.

use crate::keys;
use crate::toml::{Entry, Fault};

/// How the lake meets OpenLineage.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Lineage {
    /// The namespaces whose tables SQL and the config mean.
    pub catalogs: Vec<String>,
    /// The URL that each run's events are posted to.
    pub emit: Option<String>,
    /// Of the gate's own jobs.
    pub namespace: String,
    /// The URI that the gate's events name as their sender.
    pub producer: String,
}

/// A dashboard, or another reader that sends no events.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Consumer {
    /// What people call it.
    pub name: String,
    /// Who answers for it.
    pub owner: Option<String>,
    /// Where a person finds it.
    pub url: Option<String>,
    /// What it reads, and the columns that it uses where they are declared.
    pub inputs: Vec<(String, Option<Vec<String>>)>,
}

impl Default for Lineage {
    fn default() -> Self {
        Self {
            catalogs: Vec::new(),
            emit: None,
            namespace: "lakegate".to_owned(),
            producer: "urn:lakegate".to_owned(),
        }
    }
}

pub(crate) fn read(entry: &Entry<'_>) -> Option<Lineage> {
    let (section, defaults) = (entry.section(&keys::LINEAGE)?, Lineage::default());
    Some(Lineage {
        catalogs: section.get("catalogs").map(texts).unwrap_or_default(),
        emit: section.read("emit", |entry| entry.parsed(web_address)),
        namespace: section.read("namespace", Entry::text).map_or(defaults.namespace, str::to_owned),
        producer: section.read("producer", Entry::text).map_or(defaults.producer, str::to_owned),
    })
}

pub(crate) fn read_consumer(entry: &Entry<'_>) -> Option<Consumer> {
    let section = entry.section(&keys::CONSUMER)?;
    let mut inputs: Vec<_> =
        section.get("inputs").map(texts).unwrap_or_default().into_iter().map(|it| (it, None)).collect();
    if section.get("inputs").is_none() {
        entry.key_error(Fault::new("`inputs` is missing", r#"name what it reads: `inputs = ["orders"]`"#));
    }
    for (input, columns) in section.get("columns").map(Entry::leaves).unwrap_or_default() {
        match inputs.iter_mut().find(|(name, _)| *name == input) {
            Some((_, used)) => *used = Some(texts(&columns)),
            None => {
                columns.key_error(Fault::new(format!("`{input}` is not among the `inputs`"), "add it there"))
            }
        }
    }
    Some(Consumer {
        name: entry.key.to_owned(),
        owner: section.read("owner", Entry::text).map(str::to_owned),
        url: section.read("url", |entry| entry.parsed(web_address)),
        inputs,
    })
}

fn texts(list: &Entry<'_>) -> Vec<String> {
    list.items().iter().filter_map(Entry::text).map(str::to_owned).collect()
}

fn web_address(text: &str) -> Result<String, Fault> {
    match text.split_once("://") {
        Some(("http" | "https", rest)) if !rest.is_empty() => Ok(text.to_owned()),
        _ => {
            Err(Fault::new(format!("`{text}` is not a web address"), "begin it with `https://` or `http://`"))
        }
    }
}
