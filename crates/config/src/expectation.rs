//! `[[datasets.NAME.expect]]`.

use std::collections::HashSet;
use std::ops::Range;

use lakegate_model::{Action, Expectation};

use crate::keys;
use crate::toml::{Entry, Fault, Section, StringMap};

const ACTIONS: &[(&str, Action)] = &[
    ("warn", Action::Warn),
    ("drop", Action::Drop),
    ("quarantine", Action::Quarantine),
    ("fail", Action::Fail),
];

/// An expectation that remembers where its SQL was written.
#[derive(Debug, Clone)]
pub struct ConfiguredExpectation {
    /// The expectation.
    pub expectation: Expectation,
    sql_map: Option<StringMap>,
}

impl ConfiguredExpectation {
    /// The place in the config of some bytes of the SQL. If it came from no config, the same bytes.
    pub fn span_in_config(&self, span_in_sql: Range<usize>) -> Range<usize> {
        match &self.sql_map {
            Some(map) => map.locate(span_in_sql),
            None => span_in_sql,
        }
    }
}

impl From<Expectation> for ConfiguredExpectation {
    fn from(expectation: Expectation) -> Self {
        Self { expectation, sql_map: None }
    }
}

pub(crate) fn read_all(list: &Entry<'_>) -> Vec<ConfiguredExpectation> {
    let mut taken = HashSet::new();
    list.sections(&keys::EXPECTATION).iter().filter_map(|section| read(section, &mut taken)).collect()
}

fn read(section: &Section<'_>, taken: &mut HashSet<String>) -> Option<ConfiguredExpectation> {
    let name = section.require("name", "has_id").and_then(|entry| entry.parsed(|name| claim(name, taken)));
    let action = section.read("on_violation", |entry| entry.choice(ACTIONS)).unwrap_or(Action::Quarantine);
    let sql_entry = section.require("sql", "id IS NOT NULL")?;
    let sql = sql_entry.text()?.to_owned();
    let expectation = Expectation { name: name?, sql, action };
    Some(ConfiguredExpectation { expectation, sql_map: Some(sql_entry.string_map()) })
}

fn claim(name: &str, taken: &mut HashSet<String>) -> Result<String, Fault> {
    if name.contains(char::is_control) {
        return Err(Fault::new(
            format!("the name `{name}` holds a control character"),
            "write it on one line",
        ));
    }
    if !taken.insert(name.to_lowercase()) {
        let message = format!("the dataset already has an expectation named `{name}`");
        return Err(Fault::new(message, "rename one: violations are counted by name"));
    }
    Ok(name.to_owned())
}
