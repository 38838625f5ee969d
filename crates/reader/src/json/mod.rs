mod debezium;
mod decode;
mod detect;
mod envelope;
mod framing;
mod logs;
mod scanner;
mod tape;

use std::ops::Range;

use lakegate_model::{Cdc, ColumnType, Limits};

use self::debezium::Debezium;
use self::envelope::Envelope;
use self::framing::{JsonFraming, Walk};
use self::tape::{Kind, Node, ParseError, Tape};
use crate::Dialect;
use crate::convert::{BatchBuilder, Conversion};
use crate::error::Abort;
use crate::format::{FormatReader, Scan, Split, Splits, TextReader};
use crate::infer::{Class, ObservedTypes, Observer, Value};
use crate::input::{Chunk, Chunks, Defect, Framing, Span};

#[derive(Debug)]
pub(crate) struct Json {
    is_lines: bool,
    records_path: Option<String>,
    /// Where that path is a guess.
    envelope: Option<Envelope>,
    /// Each record is a message of CloudWatch Logs, whose events are the records.
    is_subscription: bool,
    debezium: Option<Debezium>,
    /// Columns that the format has, whether or not a record names them.
    documented: Vec<(&'static str, ColumnType)>,
}

/// The typed values of a chunk whose arrays hold wide structs.
const CHUNK_VALUES: usize = 1 << 21;
/// Up to this width, a chunk of nothing but `{},` still has few enough values.
const NARROW_ITEM: usize = 8;

impl Json {
    pub(crate) const LINES: Self = Self {
        is_lines: true,
        records_path: None,
        envelope: None,
        is_subscription: false,
        debezium: None,
        documented: Vec::new(),
    };

    pub(crate) const VALUES: Self = {
        let mut json = Self::LINES;
        json.is_lines = false;
        json
    };

    /// For single records from quarantine.
    pub(crate) fn of_records(cdc: Option<Cdc>) -> Self {
        Self { debezium: (cdc == Some(Cdc::Debezium)).then(Debezium::default), ..Self::LINES }
    }

    pub(crate) fn framing(&self) -> impl Framing + use<> {
        if self.is_lines {
            JsonFraming::Lines
        } else {
            JsonFraming::Values(Walk::new(self.records_path.as_deref(), self.envelope.clone()).into())
        }
    }

    /// Each producer of a stream has its own layout.
    pub(crate) fn framing_of_message(&self, message: &[u8]) -> impl Framing + use<> {
        let is_lines = match message.trim_ascii() {
            [b'{', ..] if self.records_path.is_some() => false,
            [b'[', ..] => false,
            text @ [b'{', ..] if text.contains(&b'\n') => {
                detect::has_a_record_a_line(&String::from_utf8_lossy(text), false)
            }
            _ => true,
        };
        if is_lines {
            JsonFraming::Lines
        } else {
            JsonFraming::Values(Walk::new(self.records_path.as_deref(), None).into())
        }
    }

    /// The records that the values of `chunk` are or hold.
    pub(crate) fn records_of(&self, chunk: Result<Chunk, Abort>, scan: Scan) -> Vec<Result<Chunk, Abort>> {
        let chunk = match &self.debezium {
            Some(debezium) => chunk.and_then(|chunk| debezium.rows_of(&chunk, scan.limits)),
            None => chunk,
        };
        match chunk {
            Ok(chunk) if self.is_subscription && logs::may_have_events(&chunk) => {
                vec![Ok(logs::events_of(&chunk, scan.limits))]
            }
            // An item takes that many values once it is typed, however little of it is written.
            Ok(chunk) if scan.item_width > NARROW_ITEM => {
                let values_in = |record: &[u8]| scanner::items_in(record) * scan.item_width;
                chunk.split(CHUNK_VALUES, values_in).into_iter().map(Ok).collect()
            }
            other => vec![other],
        }
    }
}

impl FormatReader for Json {
    fn columns(&self, observer: &Observer) -> Result<ObservedTypes, Abort> {
        let mut observed = ObservedTypes::default();
        for (name, kind) in &self.documented {
            observed.field(name, observer, &mut 0).document(kind.clone());
        }
        Ok(observed)
    }

    fn splits<'a>(&'a self, scan: Scan<'a>, _: &dyn Fn(&str) -> bool) -> Result<Splits<'a>, Abort> {
        let chunks = Chunks::new(scan.text()?, self.framing(), scan.limits.record_bytes, scan.max_records);
        let chunks = chunks.flat_map(move |chunk| self.records_of(chunk, scan));
        Ok(Box::new(chunks.map(|chunk| chunk.map(Split::Text))))
    }

    fn as_text(&self) -> Option<&dyn TextReader> {
        Some(self)
    }
}

impl TextReader for Json {
    fn describe(&self, dialect: &mut Dialect) {
        dialect.records_path.clone_from(&self.records_path);
        dialect.envelope = self.envelope.as_ref().map(|envelope| envelope.others.clone());
    }

    fn decode(&self, chunk: &Chunk, conversion: &Conversion, batch: &mut BatchBuilder) -> Result<(), Abort> {
        decode(chunk, conversion, batch)
    }

    fn observe(&self, chunk: &Chunk, observer: &Observer) -> Result<ObservedTypes, Abort> {
        let (mut observed, mut width) = (self.columns(observer)?, 0);
        each_record(chunk, observer.options.limits, |span, _, record| {
            record.map_or(Ok(()), |record| {
                observe_value(record, &mut observed, span.line, observer, &mut width)
            })
        })?;
        self.debezium.iter().for_each(|debezium| debezium.document(&mut observed));
        Ok(observed)
    }

    fn defect_of(&self, row: &[u8], _: bool) -> Option<Defect> {
        self.debezium.as_ref().and_then(|_| Debezium::defect_of(row))
    }
}

fn observe_value(
    node: Node,
    observed: &mut ObservedTypes,
    line: u64,
    observer: &Observer,
    width: &mut usize,
) -> Result<(), Abort> {
    match node.kind() {
        Kind::Null => {}
        Kind::Literal => observed.value(Value::Literal(node.raw()), line, observer),
        Kind::String | Kind::EscapedString => observed.value(Value::String(&node.string()), line, observer),
        _ if observed.is_opaque => {}
        Kind::Array => {
            observed.container(Class::Array, node.raw(), line);
            node.items().try_for_each(|item| observe_value(item, observed.item(), line, observer, width))?;
        }
        Kind::Object => {
            observed.container(Class::Object, node.raw(), line);
            for (key, value) in node.members() {
                let field = observed.field(&key.string(), observer, width);
                observer.check_width(*width)?;
                observe_value(value, field, line, observer, width)?;
            }
            observed.side_by_side(node.members().map(|(key, _)| key.string()));
        }
    }
    Ok(())
}

pub(crate) fn decode(chunk: &Chunk, conversion: &Conversion, batch: &mut BatchBuilder) -> Result<(), Abort> {
    each_record(chunk, conversion.limits, |span, range, record| {
        match record {
            Ok(record) => {
                // As many as a record within the limit can spell out.
                batch.errors.room = conversion.limits.record_bytes / 2;
                decode::push(record, &mut batch.root, &mut batch.errors);
            }
            Err(reason) => batch.errors.add(reason),
        }
        batch.end_record(span, range)
    })
}

/// Hands over each object with its place, or why what is there is none. A line may hold several.
fn each_record<E>(
    chunk: &Chunk,
    limits: Limits,
    mut take: impl FnMut(&Span, Range<usize>, Result<Node, String>) -> Result<(), E>,
) -> Result<(), E> {
    let mut tape = Tape::default();
    for (span, text) in chunk.records() {
        let text = match text {
            Ok(text) => text,
            Err(defect) => {
                take(span, span.range.clone(), Err(defect.reason(limits.record_bytes)))?;
                continue;
            }
        };
        let mut start = 0;
        while start < text.len() {
            let (record, end) = match tape.parse(text, start, limits.depth) {
                Ok((node, end)) if node.kind() == Kind::Object => match text[end..]
                    .trim_start_matches([' ', '\t', '\r', ','])
                {
                    rest if rest.is_empty() || rest.starts_with('{') => (Ok(node), text.len() - rest.len()),
                    rest => (
                        Err(describe(
                            &ParseError::Syntax("the end of the record", text.len() - rest.len()),
                            text,
                            start,
                            limits,
                        )),
                        text.len(),
                    ),
                },
                Ok(_) => (
                    Err("the record is no JSON object; write it as `{\"column\": value}`".to_owned()),
                    text.len(),
                ),
                Err(fault) => (Err(describe(&fault, text, start, limits)), text.len()),
            };
            take(span, span.range.start + start..span.range.start + end, record)?;
            start = end;
        }
    }
    Ok(())
}

fn describe(fault: &ParseError, text: &str, start: usize, limits: Limits) -> String {
    match *fault {
        ParseError::TooDeep => format!(
            "the record is nested more than {} levels deep; raise `max_depth` if that is right",
            limits.depth
        ),
        ParseError::Syntax(expected, at) if at >= text.len() => {
            format!("the record is not valid JSON: it ends where {expected} belongs")
        }
        ParseError::Syntax(expected, at) => {
            let character = text[start..text.floor_char_boundary(at)].chars().count() + 1;
            format!("the record is not valid JSON: {expected} belongs at its character {character}")
        }
    }
}
