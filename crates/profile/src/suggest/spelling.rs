//! Names and values from the data, as DQDL strings. What has no safe spelling gets no rule.

use lakegate_model::text::printable;

use crate::text::pattern;

/// DQDL takes a string of these shapes for a date or a time.
fn is_taken_for_time(text: &str) -> bool {
    ["9999-99-99", "99:99", "9:99 AA", "99:99 AA"].contains(&pattern(text).as_str())
}

fn is_plain(text: &str) -> bool {
    printable(text) == text
}

/// A column's name, or SQL. Here a backslash escapes only a quote.
pub(super) fn argument(text: &str) -> Option<String> {
    let can_be_spelt = is_plain(text) && !text.is_empty() && !text.contains('\\') && !is_taken_for_time(text);
    can_be_spelt.then(|| format!("\"{}\"", text.replace('"', "\\\"")))
}

/// A value to compare with.
pub(super) fn operand(text: &str) -> Option<String> {
    let escaped = text.replace('\\', "\\\\").replace('"', "\\\"");
    match text {
        "" => Some("EMPTY".to_owned()),
        _ => (is_plain(text) && !is_taken_for_time(text)).then(|| format!("\"{escaped}\"")),
    }
}

pub(super) fn is_not_null(path: &[String]) -> Option<String> {
    let names: Vec<_> = path.iter().map(|name| format!("`{}`", name.replace('`', "``"))).collect();
    argument(&format!("{} is not null", names.join(".")))
}

/// The regex for the texts that have this pattern.
pub(super) fn regex(pattern: &str) -> Option<String> {
    let classes: Vec<_> = pattern.chars().collect();
    let run = |run: &[char]| {
        let class = match run[0] {
            '9' => "[0-9]".to_owned(),
            'A' => "[A-Z]".to_owned(),
            'a' => "[a-z]".to_owned(),
            other => regex::escape(&other.to_string()),
        };
        if run.len() > 1 { format!("{class}{{{}}}", run.len()) } else { class }
    };
    (is_plain(pattern) && !pattern.contains('"')).then(|| classes.chunk_by(|a, b| a == b).map(run).collect())
}
