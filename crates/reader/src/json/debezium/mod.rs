//! Debezium's events. Each becomes the row that it is about, with its operation and its position in the log.

mod logical;
mod position;

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use lakegate_model::{Cdc, ColumnType, Limits, POSITION_COLUMN};

use self::logical::Logical;
use super::each_record;
use super::tape::{Kind, Node};
use crate::error::Abort;
use crate::infer::ObservedTypes;
use crate::input::{Chunk, Defect, Span};

/// Keeps the types that the schemas of an object's events have given its columns so far.
#[derive(Debug, Default)]
pub(super) struct Debezium(Mutex<HashMap<String, ColumnType>>);

enum Event<'a> {
    Change {
        op: &'a str,
        row: Node<'a>,
        position: String,
    },
    /// A tombstone, or a message that is about no row.
    Nothing,
    Truncate,
}

impl Debezium {
    /// What is no event stays as it is, and is rejected.
    pub(super) fn rows_of(&self, events: &Chunk, limits: Limits) -> Result<Chunk, Abort> {
        let (mut text, mut spans) = (Vec::new(), Vec::new());
        // Consecutive events mostly have the same schema.
        let mut last: (String, HashMap<String, Logical>) = Default::default();
        each_record(events, limits, |span, range, record| {
            let (start, whole) = (text.len(), &events.text[range]);
            let record = record.ok();
            let defect = match record.and_then(event) {
                _ if whole.trim_ascii() == b"null" => return Ok(()),
                Some(Event::Nothing) => return Ok(()),
                Some(Event::Truncate) => return Err(truncate(span.line)),
                Some(Event::Change { op, row, position }) => {
                    let schema = record.and_then(|record| record.member("schema"));
                    if schema.map_or("", Node::raw) != last.0 {
                        last = (schema.map_or("", Node::raw).to_owned(), self.learn(schema));
                    }
                    write_row(row, &last.1, &mut text);
                    let column = Cdc::Debezium.op_column();
                    text.extend(format!(r#""{column}":"{op}","{POSITION_COLUMN}":"{position}"}}"#).bytes());
                    None
                }
                None => {
                    text.extend_from_slice(whole);
                    span.defect.or(record.map(|_| Defect::NoEvent))
                }
            };
            spans.push(Span { range: start..text.len(), line: span.line, defect });
            Ok(())
        })?;
        Ok(Chunk::new(text.into(), spans))
    }

    /// The columns of the row, by the schema of an event.
    fn learn(&self, schema: Option<Node>) -> HashMap<String, Logical> {
        let fields = |schema| Node::member(schema, "fields").into_iter().flat_map(Node::items);
        let name = |field| Node::member(field, "field").map(|name| name.string().into_owned());
        let row = schema.into_iter().flat_map(fields).find(|field| name(*field).as_deref() == Some("after"));
        let columns =
            row.into_iter().flat_map(fields).filter_map(|field| Some((name(field)?, Logical::of(field))));
        let columns: HashMap<_, _> = columns.collect();
        let mut types = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        for (name, logical) in &columns {
            if let Some(kind) = logical.column_type() {
                types.entry(name.clone()).or_insert(kind);
            }
        }
        columns
    }

    pub(super) fn document(&self, observed: &mut ObservedTypes) {
        let types = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        for (name, column) in &mut observed.fields {
            types.get(name).into_iter().for_each(|kind| column.document(kind.clone()));
        }
    }

    /// Of a record from quarantine, which has rows as they were made, and all else as it came.
    pub(super) fn defect_of(record: &[u8]) -> Option<Defect> {
        memchr::memmem::rfind(record, POSITION_COLUMN.as_bytes()).is_none().then_some(Defect::NoEvent)
    }
}

fn event(record: Node<'_>) -> Option<Event<'_>> {
    let payload = record.member("payload").filter(|_| record.member("op").is_none()).unwrap_or(record);
    if payload.kind() == Kind::Null {
        return Some(Event::Nothing);
    }
    let (op, source) = (payload.member("op")?.raw(), payload.member("source")?);
    let row = match op {
        "c" | "u" | "r" => payload.member("after"),
        "d" => payload.member("before"),
        "m" => return Some(Event::Nothing),
        "t" => return Some(Event::Truncate),
        _ => None,
    };
    Some(Event::Change {
        op,
        row: row.filter(|row| row.kind() == Kind::Object)?,
        position: position::of(source, op)?,
    })
}

/// Without the closing brace, and with a comma after each column.
fn write_row(row: Node, columns: &HashMap<String, Logical>, out: &mut Vec<u8>) {
    out.push(b'{');
    for (key, value) in row.members() {
        out.extend_from_slice(key.json().as_bytes());
        out.push(b':');
        let decoded = columns.get(&*key.string()).and_then(|logical| logical.decoded(value));
        out.extend_from_slice(decoded.as_deref().unwrap_or(value.json()).as_bytes());
        out.push(b',');
    }
}

fn truncate(line: u64) -> Abort {
    Abort::Unreadable(format!(
        "the event in line {line} truncates the table, and an upsert cannot follow that; retract the runs with earlier \
         changes, and land the file again with only the events after it"
    ))
}
