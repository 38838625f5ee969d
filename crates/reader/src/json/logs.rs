//! AWS's own logs in JSON: CloudTrail, and CloudWatch Logs as a subscription delivers them.

use lakegate_model::{ColumnType, Limits};

use super::each_record;
use super::envelope::{has_column, members};
use super::tape::{Kind, Node};
use crate::SchemaHints;
use crate::input::{Chunk, Defect, Span};

/// Text in Athena's table. The first five hold JSON whose keys differ from one API call to the next.
const TRAIL_TEXT: &str = "requestParameters responseElements additionalEventData serviceEventDetails \
    edgeDeviceDetails eventVersion eventSource eventName awsRegion sourceIPAddress userAgent errorCode \
    errorMessage requestID eventID eventType apiVersion recipientAccountId sharedEventID vpcEndpointId \
    eventCategory";

/// What each event takes along from the message that it came in.
const ORIGIN: [&str; 3] = ["owner", "logGroup", "logStream"];

pub(super) fn has_keys(object: &str, keys: &[&str]) -> bool {
    let members = object.trim_start().strip_prefix('{').map(|text| members(text).0).unwrap_or_default();
    keys.iter().all(|wanted| members.iter().any(|(key, _)| key == wanted))
}

/// The columns that AWS documents, if `text` is a log of CloudTrail, less those that the dataset has already.
pub(super) fn trail_columns(text: &str, known: &SchemaHints) -> Vec<(&'static str, ColumnType)> {
    let first_event = text.split_once('[').filter(|(before, _)| before.contains("\"Records\""));
    if !first_event.is_some_and(|(_, event)| {
        has_keys(event, &["eventVersion", "eventTime", "eventID"])
            || has_keys(event, &["eventVersion", "userIdentity"])
    }) {
        return Vec::new();
    }
    let columns = TRAIL_TEXT.split(' ').map(|name| (name, ColumnType::String));
    let columns = std::iter::once(("eventTime", ColumnType::Timestamp)).chain(columns);
    let is_text = |name: &str| {
        let mut stored = known.stored.iter().flat_map(|schema| &schema.columns);
        stored.any(|column| column.name == name && column.kind == ColumnType::String)
    };
    columns.filter(|(name, _)| !has_column(known, name) || is_text(name)).collect()
}

/// Whether `text` begins with a message of CloudWatch Logs, and the dataset does not keep those whole.
pub(super) fn is_subscription(text: &str, known: &SchemaHints) -> bool {
    has_keys(text, &["messageType", "logGroup", "logStream", "logEvents"]) && !has_column(known, "logEvents")
}

pub(super) fn may_have_events(messages: &Chunk) -> bool {
    memchr::memmem::find(&messages.text, b"\"logEvents\"").is_some()
}

/// The events of a chunk of messages, each as a record with its group and stream. Other records stay as they are.
pub(super) fn events_of(messages: &Chunk, limits: Limits) -> Chunk {
    let (mut text, mut spans) = (Vec::new(), Vec::new());
    let mut take = |parts: &[&[u8]], line, defect| {
        let start = text.len();
        parts.iter().for_each(|part| text.extend_from_slice(part));
        spans.push(Span { range: start..text.len(), line, defect });
    };
    let taken = each_record(messages, limits, |span, range, record| {
        let whole = &messages.text[range];
        let Some((origin, events)) = record.ok().and_then(unpacked) else {
            take(&[whole], span.line, span.defect);
            return Ok(());
        };
        if origin.len() * events.len() > 4 * limits.record_bytes {
            take(&[&whole[..whole.len().min(4096)]], span.line, Some(Defect::TooLong));
            return Ok(());
        }
        for event in events {
            take(&[origin.as_bytes(), &event.as_bytes()[1..]], span.line, None);
        }
        Ok::<_, std::convert::Infallible>(())
    });
    let Ok(()) = taken;
    Chunk::new(text.into(), spans)
}

/// The beginning of each event's record, and the events.
fn unpacked(message: Node<'_>) -> Option<(String, Vec<&str>)> {
    let events = message.member("logEvents").filter(|events| events.kind() == Kind::Array)?;
    // Firehose is asked whether it is alive.
    if message.member("messageType")?.raw() == "CONTROL_MESSAGE" {
        return Some((String::new(), Vec::new()));
    }
    let mut origin = String::from("{");
    for (key, value) in ORIGIN.into_iter().filter_map(|key| Some((key, message.member(key)?))) {
        matches!(value.kind(), Kind::String | Kind::EscapedString).then_some(())?;
        origin.extend(["\"", key, "\":\"", value.raw(), "\","]);
    }
    let is_event = |event: &Node| event.kind() == Kind::Object && event.members().next().is_some();
    let events = events.items().map(|event| is_event(&event).then(|| event.raw()));
    Some((origin, events.collect::<Option<_>>()?))
}
