//! `${name}`, `{{ name }}` and `%(name)s`, which no parser takes.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

pub(crate) type Variables = BTreeMap<String, String>;

static WRITTEN: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\$\{(?:\w+:)?([\w.]+)\}|\{\{\s*([^{}\n]+?)\s*\}\}|%\((\w+)\)s"));
static STAND_IN: LazyLock<Regex> = LazyLock::new(|| pattern(r"var__(\w+?)__rav"));

pub(crate) fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is a valid constant")
}

/// Puts in the values. A variable without one becomes a word that passes for a name or a value.
pub(crate) fn substitute<'a>(sql: &'a str, values: &Variables) -> Cow<'a, str> {
    WRITTEN.replace_all(sql, |found: &Captures<'_>| {
        let name = found.get(1).or(found.get(2)).or(found.get(3)).map_or("", |name| name.as_str());
        let stand_in = || format!("var__{}__rav", name.replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
        values.get(name).cloned().unwrap_or_else(stand_in)
    })
}

pub(crate) fn is_stand_in(word: &str) -> bool {
    word.starts_with("var__") && word.ends_with("__rav")
}

/// A name for people, with `${name}` where a value was missing.
pub(crate) fn restore(name: &str) -> Cow<'_, str> {
    STAND_IN.replace_all(name, "$${$1}")
}
