//! Tells from the beginning of JSON text where its records are.

use lakegate_model::{Cdc, ReadOptions};

use super::debezium::Debezium;
use super::envelope::{Envelope, has_column};
use super::scanner::Scanner;
use super::tape::Tape;
use super::{Json, logs};
use crate::SchemaHints;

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
        let lines: Vec<_> = text.lines().filter(|line| !line.starts_with("```")).take(20).collect();
        is_array
            || is_object(text)
            || text == "{"
            || lines.iter().filter(|line| is_object(line) && line.trim_end().ends_with('}')).count() * 2
                > lines.len()
    }

    /// Whether `head` begins with what Firehose writes of a record that it could not process or deliver, and the
    /// dataset does not keep those whole.
    pub(crate) fn is_firehose_error(head: &[u8], known: &SchemaHints) -> bool {
        head.starts_with(b"{")
            && memchr::memmem::find(head, b"\"rawData\"").is_some()
            && logs::has_keys(&String::from_utf8_lossy(head), &["rawData", "errorCode", "attemptsMade"])
            && !has_column(known, "rawData")
    }

    /// Nothing is guessed from the messages of a stream: where its batches begin is chance.
    pub(crate) fn of_messages(options: &ReadOptions, known: &SchemaHints) -> Self {
        let cdc = known.cdc(options);
        Self {
            records_path: options.records_path.clone().filter(|path| path != "."),
            is_subscription: options.records_path.is_none()
                && cdc.is_none()
                && !has_column(known, "logEvents"),
            ..Self::of_records(cdc)
        }
    }

    /// `name` is the object's, in lower case.
    pub(crate) fn detect(
        text: &str,
        name: &str,
        options: &ReadOptions,
        known: &SchemaHints,
        notices: &mut Vec<String>,
    ) -> Self {
        let is_named_lines = name.contains(".jsonl") || name.contains(".ndjson");
        let cdc = known.cdc(options);
        let is_guessed = options.records_path.is_none() && cdc.is_none();
        let is_subscription = is_guessed && logs::is_subscription(text, known);
        let envelope = (is_guessed && !is_subscription)
            .then(|| Envelope::detect(text, known, is_named_lines, notices))
            .flatten();
        let given = options.records_path.clone().filter(|path| path != ".");
        let records_path = given.or_else(|| Some(envelope.as_ref()?.key.clone()));
        let is_trail = records_path.as_deref() == Some("Records");
        Self {
            is_lines: records_path.is_none() && has_a_record_a_line(text, is_named_lines),
            records_path,
            envelope,
            is_subscription,
            debezium: (cdc == Some(Cdc::Debezium)).then(Debezium::default),
            documented: if is_trail { logs::trail_columns(text, known) } else { Vec::new() },
        }
    }
}

pub(super) fn has_a_record_a_line(text: &str, is_named_lines: bool) -> bool {
    // A tombstone of Debezium says nothing about the layout.
    let lines = text.split_inclusive('\n').filter(|line| !matches!(line.trim(), "" | "null"));
    let lines: Vec<_> = lines.take(50).collect();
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
        None => !text.trim().is_empty(),
        _ => whole > 0 && whole * 2 >= lines.len(),
    }
}
