//! A table with a fixed set of keys.

use toml_edit::TableLike;

use super::{Entry, Fault, Findings, Span};
use crate::keys::Scope;

/// The usable entries of a table. Opening it reports the others, so that none is ever ignored.
pub(crate) struct Section<'a> {
    findings: &'a Findings,
    scope: &'static Scope,
    header: Span,
    entries: Vec<Entry<'a>>,
}

impl<'a> Section<'a> {
    pub(crate) fn new(
        findings: &'a Findings,
        table: &'a dyn TableLike,
        header: Span,
        scope: &'static Scope,
    ) -> Self {
        let mut entries = Vec::new();
        for entry in Entry::all_of(findings, table) {
            if scope.has(entry.key) {
                entries.push(entry);
            } else {
                entry.key_error(scope.unknown(entry.key));
            }
        }
        Self { findings, scope, header, entries }
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Entry<'a>> {
        debug_assert!(self.scope.has(key), "`{key}` is not among the keys of its scope");
        self.entries.iter().find(|entry| entry.key == key)
    }

    /// What `read` makes of the value of `key`, if there is one.
    pub(crate) fn read<T>(&self, key: &str, read: impl FnOnce(&Entry<'a>) -> Option<T>) -> Option<T> {
        self.get(key).and_then(read)
    }

    /// The meaning of the word that `key` is set to, or else the default.
    pub(crate) fn choice<T: Copy + Default>(&self, key: &str, choices: &[(&str, T)]) -> T {
        self.read(key, |entry| entry.choice(choices)).unwrap_or_default()
    }

    /// The entry of `key`, whose absence is a mistake that `example` mends.
    pub(crate) fn require(&self, key: &str, example: &str) -> Option<&Entry<'a>> {
        let entry = self.get(key);
        if entry.is_none() {
            let help = format!("add a line such as `{key} = \"{example}\"` {}", self.scope.place());
            self.findings.error(self.header.clone(), Fault::new(format!("`{key}` is missing"), help));
        }
        entry
    }

    pub(crate) fn entries(&self) -> &[Entry<'a>] {
        &self.entries
    }
}
