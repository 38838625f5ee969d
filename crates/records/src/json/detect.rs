//! Tells from the beginning of JSON text where its records are.

use lakegate_model::text::{listed, printable};
use lakegate_model::{ReadOptions, find_column};

use super::Json;
use super::scanner::Scanner;
use super::tape::{Kind, Tape};
use crate::Known;

/// Keys under which services put records, beside others that only describe the reply.
const WRAPPER_KEYS: [&str; 8] =
    ["records", "data", "results", "rows", "value", "features", "logevents", "events"];

/// Parts of the keys that describe a reply. Any other key may be a field of a record, and must not be lost.
const ENVELOPE_WORDS: [&str; 26] = [
    "count",
    "total",
    "next",
    "prev",
    "page",
    "pagin",
    "cursor",
    "offset",
    "limit",
    "more",
    "meta",
    "link",
    "status",
    "success",
    "error",
    "message",
    "version",
    "type",
    "object",
    "odata",
    "token",
    "generated",
    "owner",
    "loggroup",
    "logstream",
    "subscriptionfilters",
];

impl Json {
    /// Whether `text` begins as JSON records do. One broken line at the top does not decide it.
    pub(crate) fn begins(text: &str) -> bool {
        let is_object =
            |text: &str| text.strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with(['"', '}']));
        let text = text.trim_start().trim_start_matches('\u{1e}');
        let is_array = text.strip_prefix('[').map(str::trim_start).is_some_and(|rest| {
            let is_whole =
                || Tape::default().parse(text, 0, 8).is_ok_and(|(_, end)| text[end..].trim().is_empty());
            rest.is_empty() || rest.starts_with(['{', ']']) || is_whole()
        });
        let lines: Vec<_> = text.lines().take(20).collect();
        is_array
            || is_object(text)
            || text == "{"
            || lines.iter().filter(|line| is_object(line) && line.trim_end().ends_with('}')).count() * 2
                > lines.len()
    }

    /// `name` is the object's, in lower case.
    pub(crate) fn detect(
        text: &str,
        name: &str,
        options: &ReadOptions,
        known: &Known,
        notices: &mut Vec<String>,
    ) -> Self {
        let is_named_lines = name.contains(".jsonl") || name.contains(".ndjson");
        let records_path = options
            .records_path
            .clone()
            .or_else(|| wrapper_key(text.trim_start(), known, is_named_lines, notices));
        Self { is_lines: records_path.is_none() && has_a_record_a_line(text, is_named_lines), records_path }
    }
}

fn has_a_record_a_line(text: &str, is_named_lines: bool) -> bool {
    let lines: Vec<_> = text.split_inclusive('\n').filter(|line| !line.trim().is_empty()).take(50).collect();
    let is_one_object = |line: &str| {
        let (frame, has_ended) = Scanner::default().feed(line.as_bytes());
        line.starts_with('{') && has_ended && line[frame.bytes..].trim().is_empty()
    };
    let opens_array = |line: &str| {
        line.trim_start().starts_with('[') && !(Scanner::default().feed(line.as_bytes()).1 && lines.len() > 1)
    };
    let is_pretty = |line: &&str| line.trim() == "{";
    let whole = lines.iter().filter(|line| is_one_object(line)).count();
    let is_run_together = lines.len() == 1 && whole == 0 && Scanner::default().feed(text.as_bytes()).1;
    match lines.first() {
        Some(first) if opens_array(first) || is_pretty(first) || is_run_together => false,
        Some(first) if is_named_lines => {
            whole > 0 || lines.iter().all(|line| !line.starts_with([' ', '\t'])) || is_one_object(first)
        }
        _ => whole > 0 && whole * 2 >= lines.len(),
    }
}

/// The top-level key that holds the records. A record with a list in it must not be taken for a wrapper.
fn wrapper_key(text: &str, known: &Known, is_named_lines: bool, notices: &mut Vec<String>) -> Option<String> {
    let (members, rest) = members(text.strip_prefix('{')?);
    let remembered = known.dialect.as_ref().and_then(|dialect| dialect.records_path.as_ref());
    if let Some(path) =
        remembered.filter(|path| members.iter().any(|(key, _)| path.split('.').next() == Some(key)))
    {
        return Some(path.clone());
    }
    let stored = known.stored.iter().flat_map(|schema| &schema.columns).map(|column| column.name.as_str());
    let columns = stored.chain(known.declared.iter().filter_map(|column| column.path.split('.').next()));
    let lists: Vec<_> = members.iter().filter(|(_, is_list)| *is_list).map(|(key, _)| key).collect();
    let [key] = lists[..] else { return None };
    let is_envelope = |other: &String| {
        other == key || ENVELOPE_WORDS.iter().any(|word| other.to_lowercase().contains(word))
    };
    let is_alone = members.len() == 1;
    let is_usual = WRAPPER_KEYS.contains(&key.to_lowercase().as_str())
        && members.iter().all(|(other, _)| is_envelope(other));
    let is_one_document = rest.trim().is_empty() && !is_named_lines;
    if find_column(columns, key).is_some() || key.contains('.') {
        return None;
    }
    if (is_alone && (is_one_document || key == "Records")) || (is_usual && is_one_document) {
        let others = members.iter().map(|(other, _)| other).filter(|other| *other != key);
        notices.extend((!is_alone).then(|| {
            format!("the records are read from `{key}`, and {} beside it left out", listed(others))
        }));
        return Some(key.clone());
    }
    notices.extend(is_one_document.then(|| {
        format!(
            "the file is read as one record; if `{}` holds the records, set `records_path`",
            printable(key)
        )
    }));
    None
}

/// The keys of an object as far as `text` goes, each with whether it holds a list of objects, and the text after it.
fn members(mut text: &str) -> (Vec<(String, bool)>, &str) {
    let (mut members, mut tape) = (Vec::new(), Tape::default());
    while let Ok((key, end)) = tape.parse(text, 0, 0) {
        let Some(value) = text[end..]
            .trim_start()
            .strip_prefix(':')
            .map(str::trim_start)
            .filter(|_| key.kind() != Kind::Literal)
        else {
            break;
        };
        let is_list = value.strip_prefix('[').is_some_and(|items| {
            items.trim_start().starts_with('{')
                || (items.trim_start().starts_with(']') && key.raw() == "Records")
        });
        members.push((key.string().into_owned(), is_list));
        let length = Scanner::default().feed(value.as_bytes()).0.bytes;
        text = value[length..].trim_start();
        text = text.strip_prefix(',').unwrap_or(text);
    }
    (members, text.strip_prefix('}').unwrap_or(text))
}
