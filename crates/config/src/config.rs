//! The whole file.

use std::ops::Range;
use std::sync::Arc;

use lakegate_model::services::Role;
use lakegate_model::{Diagnostic, Diagnostics, Location, ReadOptions, SourceText};

use crate::connection::{self, Connection};
use crate::rules::{ReadRules, RuleFiles};
use crate::target::{self, Target};
use crate::toml::{self, Entry, Findings, Section};
use crate::{
    Audit, Consumer, Crawler, Dataset, Lineage, audit, crawler, dataset, keys, lineage, overlap, path, read,
};

/// A valid `lakegate.toml`, with the rule files that it names.
#[derive(Debug, Clone)]
pub struct Config {
    /// Where the file lies. Its relative paths start from the folder that holds it.
    pub location: Location,
    /// Its text.
    pub source: Arc<SourceText>,
    /// The folder whose `_lakegate/` holds all state.
    pub lake: Location,
    /// In written order.
    pub datasets: Vec<Dataset>,
    /// In written order.
    pub crawlers: Vec<Crawler>,
    /// In written order.
    pub audits: Vec<Audit>,
    /// The `lineage` table.
    pub lineage: Lineage,
    /// In written order.
    pub consumers: Vec<Consumer>,
    /// What is valid but may not mean what its author thinks, here or in a rule file.
    pub warnings: Vec<Diagnostic>,
}

/// What reading one dataset needs to know of the rest of the file.
pub(crate) struct Context<'a> {
    /// The folder that holds the config.
    pub(crate) folder: &'a Location,
    pub(crate) lake: &'a Location,
    pub(crate) dataset_names: Vec<&'a str>,
    pub(crate) connections: Vec<Connection<'a>>,
    pub(crate) targets: Vec<Target>,
    pub(crate) rule_files: RuleFiles<'a>,
}

impl Config {
    /// Checks the `text` of the file at `location`, and reports all its mistakes at once.
    ///
    /// `read_rules` fetches a rule file, or says in a phrase why it cannot.
    pub fn parse(location: &Location, text: String, read_rules: &ReadRules<'_>) -> Result<Self, Diagnostics> {
        let source = toml::source_text(location.to_string(), &text);
        let document = toml::parse(&source)?;
        let findings = Findings::new(&source);
        let top = Section::new(&findings, document.as_table(), 0..0, &keys::TOP);
        let folder = location.parent();

        let lake_entry = top.require("lake", "lake");
        let lake = lake_entry.and_then(|entry| path::read(entry, &folder));
        let entries = top.get("datasets").map(Entry::entries).unwrap_or_default();
        let connections = top.get("connections").map(Entry::entries).unwrap_or_default();
        let targets = top.get("tables").map(Entry::entries).unwrap_or_default();
        let mut context = Context {
            folder: &folder,
            // Without a lake the datasets are still read, for their own mistakes.
            lake: lake.as_ref().unwrap_or(&folder),
            dataset_names: entries.iter().map(|entry| entry.key).collect(),
            connections: connections.iter().map(connection::read).collect(),
            targets: targets.iter().filter_map(target::read).collect(),
            rule_files: RuleFiles::new(&findings, read_rules, &top),
        };
        let written: Vec<_> = entries.iter().filter_map(|entry| dataset::read(entry, &mut context)).collect();
        if let Some((lake, entry)) = lake.as_ref().zip(lake_entry) {
            overlap::check(&findings, lake, entry.span(), &written);
        }

        let datasets: Vec<_> = written.into_iter().map(|each| each.dataset).collect();
        let audits = top.get("audits").map(|table| audit::read_all(table, &datasets, &mut context));
        let crawlers = top.get("crawlers").map(Entry::entries).unwrap_or_default();
        let crawlers = crawlers.iter().filter_map(crawler::read).collect();
        let lineage = top.read("lineage", lineage::read).unwrap_or_default();
        let consumers = top.get("consumers").map(Entry::entries).unwrap_or_default();
        let consumers = consumers.iter().filter_map(lineage::read_consumer).collect();
        let warnings = findings.finish()?;
        let lake = lake.unwrap_or(folder);
        Ok(Self {
            location: location.clone(),
            source: Arc::clone(&source),
            lake,
            datasets,
            crawlers,
            audits: audits.unwrap_or_default(),
            lineage,
            consumers,
            warnings,
        })
    }

    /// The errors that `check` finds in the `read` tables, each at its key's value. It is for what only the
    /// readers know, such as the names of encodings.
    pub fn check_read_options(&self, check: &dyn Fn(&ReadOptions) -> Result<(), String>) -> Vec<Diagnostic> {
        let document = match toml::parse(&self.source) {
            Ok(document) => document,
            Err(error) => return vec![error],
        };
        let findings = Findings::new(&self.source);
        let top = Section::new(&findings, document.as_table(), 0..0, &keys::TOP);
        let datasets = top.get("datasets").map(Entry::entries).unwrap_or_default();
        for table in datasets.iter().flat_map(Entry::entries).filter(|entry| entry.key == "read") {
            read::check_each(&table, check);
        }
        findings.finish().unwrap_or_else(|errors| errors.0)
    }

    /// Where the value under these `keys` is written. If it is not, the place of the nearest table above it.
    pub fn span_of(&self, keys: &[&str]) -> Range<usize> {
        let Ok(document) = toml::parse(&self.source) else { return 0..0 };
        let (mut item, mut span) = (document.as_item(), 0..0);
        for key in keys {
            let Some(inner) = item.get(key) else { break };
            (item, span) = (inner, inner.span().unwrap_or(span));
        }
        span
    }

    /// The sources that are read under a role.
    pub fn source_roles(&self) -> impl Iterator<Item = (&Location, &Role)> {
        self.datasets.iter().filter_map(|dataset| Some((&dataset.source, dataset.source_role.as_ref()?)))
    }

    /// All that has rules and a history: the datasets, then the settings of the audits.
    pub fn judged(&self) -> impl Iterator<Item = &Dataset> {
        self.datasets.iter().chain(self.audits.iter().map(|audit| &audit.settings))
    }

    /// The dataset of exactly this name.
    pub fn dataset(&self, name: &str) -> Option<&Dataset> {
        self.datasets.iter().find(|dataset| dataset.name == name)
    }
}
