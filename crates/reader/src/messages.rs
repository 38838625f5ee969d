//! Objects whose lines wrap what producers have sent: a stream's batches, and Firehose's error files.

use std::borrow::Cow;
use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::bufread::MultiGzDecoder;
use lakegate_model::stored::FormatError;
use lakegate_model::{Format, Message, ReadOptions};
use serde::Deserialize;

use crate::SchemaHints;
use crate::batch::Positions;
use crate::csv::Csv;
use crate::error::Abort;
use crate::format::{FormatReader, Scan, Split, Splits, TextReader};
use crate::infer::{ObservedTypes, Observer};
use crate::input::{BEGINNING_BYTES, CHUNK_BYTES, Chunk, Chunks, Defect, Framing, Span, Stage, Step};
use crate::json::Json;

/// JSON spells a byte with up to six.
const ESCAPED: usize = 6;
/// Once it is unpacked. `max_record_bytes` is for each of its records.
const MESSAGE_BYTES: usize = 128 << 20;

pub(crate) struct Messages {
    wrapper: Wrapper,
    records: Payload,
    rejects_tombstones: bool,
}

#[derive(Clone, Copy)]
enum Wrapper {
    Batch,
    FirehoseError,
}

enum Payload {
    Json(Json),
    Csv(Csv),
}

/// The records of the messages so far.
#[derive(Default)]
struct Unwrapped {
    record_bytes: usize,
    text: Vec<u8>,
    spans: Vec<Span>,
    positions: Positions,
}

/// `data` without gzip, as far as one byte past the limit of a message. None if it is damaged.
pub fn gunzipped(data: &[u8]) -> Option<Cow<'_, [u8]>> {
    if !data.starts_with(&[0x1f, 0x8b]) {
        return Some(data.into());
    }
    let mut text = Vec::new();
    MultiGzDecoder::new(data).take(MESSAGE_BYTES as u64 + 1).read_to_end(&mut text).ok().map(|_| text.into())
}

impl Messages {
    /// `head` is the beginning of the object.
    pub(crate) fn detect(
        head: &[u8],
        options: &ReadOptions,
        known: &SchemaHints,
    ) -> Result<Option<Self>, Abort> {
        let wrapper = match head {
            _ if known.is_existing_table => return Ok(None),
            _ if head.starts_with(Message::SIGNATURE) => Wrapper::Batch,
            _ if Json::is_firehose_error(head, known) => Wrapper::FirehoseError,
            _ => return Ok(None),
        };
        let records = match options.format {
            Some(Format::Csv) if known.declared.is_empty() => {
                return Err(Abort::Unreadable("a stream has no header; declare its `columns`".into()));
            }
            Some(Format::Csv) => Payload::Csv(Csv::of_messages(known.declared_paths(), options)),
            _ => Payload::Json(Json::of_messages(options, known)),
        };
        Ok(Some(Self { wrapper, records, rejects_tombstones: known.rejects_tombstones }))
    }

    pub(crate) fn format(&self) -> Format {
        if let Payload::Csv(_) = self.records { Format::Csv } else { Format::Json }
    }

    fn inner(&self) -> &dyn FormatReader {
        match &self.records {
            Payload::Json(json) => json,
            Payload::Csv(csv) => csv,
        }
    }

    fn unwrap(&self, line: &[u8], span: &Span, scan: Scan, into: &mut Unwrapped) -> Result<(), Abort> {
        #[derive(Deserialize)]
        struct Diverted {
            #[serde(rename = "rawData")]
            data: String,
        }
        let data = match self.wrapper {
            _ if span.defect.is_some() => None,
            Wrapper::FirehoseError => serde_json::from_slice::<Diverted>(line)
                .ok()
                .and_then(|diverted| BASE64_STANDARD.decode(diverted.data).ok())
                .map(Some),
            Wrapper::Batch => match Message::read(line) {
                Ok((shard, message)) => {
                    into.positions.insert(span.line, message.position(&shard));
                    Some(message.data)
                }
                Err(newer @ FormatError::Newer(..)) => return Err(Abort::Unreadable(newer.to_string())),
                Err(FormatError::Damaged(_)) => None,
            },
        };
        match data {
            None => into.push(line, span.line, span.defect.or(Some(Defect::Damaged))),
            Some(None) if self.rejects_tombstones => into.push(b"null", span.line, Some(Defect::Tombstone)),
            Some(None) => {}
            Some(Some(data)) => match gunzipped(&data) {
                None => into.push(&data, span.line, Some(Defect::Damaged)),
                Some(text) if text.len() > MESSAGE_BYTES => {
                    into.push(&text, span.line, Some(Defect::TooLong));
                }
                Some(text) => {
                    let text = scan.charset.repaired(text.into_owned());
                    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
                    match &self.records {
                        Payload::Json(json) => into.push_all(text, span.line, json.framing_of_message(text)),
                        Payload::Csv(csv) => into.push_all(text, span.line, csv.framing()),
                    }
                }
            },
        }
        Ok(())
    }

    fn chunks_of(
        &self,
        Unwrapped { text, spans, positions, .. }: Unwrapped,
        scan: Scan,
    ) -> Vec<Result<Split, Abort>> {
        let parts = Chunk::new(text.into(), spans).split(scan.max_records, |_| 1).into_iter();
        let parts = parts.flat_map(|chunk| match &self.records {
            Payload::Json(json) => json.records_of(Ok(chunk), scan),
            Payload::Csv(_) => vec![Ok(chunk)],
        });
        let positions = std::sync::Arc::new(positions);
        parts.map(|chunk| Ok(Split::Text(Chunk { positions: positions.clone(), ..chunk? }))).collect()
    }
}

impl Unwrapped {
    fn push(&mut self, record: &[u8], line: u64, defect: Option<Defect>) {
        let (record, defect) = match record.len() > self.record_bytes || defect == Some(Defect::TooLong) {
            true => (&record[..record.len().min(BEGINNING_BYTES)], Some(Defect::TooLong)),
            false => (record, defect),
        };
        self.spans.push(Span { range: self.text.len()..self.text.len() + record.len(), line, defect });
        self.text.extend_from_slice(record);
    }

    /// The records of one message. One that cannot be cut into records is taken as one, so that nothing of it is lost.
    fn push_all(&mut self, message: &[u8], line: u64, mut framing: impl Framing) {
        let (before, mut rest) = (self.spans.len(), message);
        while !rest.is_empty() {
            match framing.step(rest, Stage::End) {
                Ok(Step::Record { length, frame, defect }) => {
                    self.push(&rest[..length], line, defect);
                    rest = &rest[frame.bytes..];
                }
                Ok(Step::Gap(frame)) => rest = &rest[frame.bytes..],
                Ok(Step::Unfinished { .. }) | Err(_) => break,
            }
        }
        if !rest.is_empty() || framing.finish().is_err() {
            self.spans.truncate(before);
            self.push(message.trim_ascii(), line, None);
        }
    }
}

impl FormatReader for Messages {
    fn columns(&self, observer: &Observer) -> Result<ObservedTypes, Abort> {
        self.inner().columns(observer)
    }

    fn splits<'a>(&'a self, scan: Scan<'a>, _: &dyn Fn(&str) -> bool) -> Result<Splits<'a>, Abort> {
        let limit = scan.limits.record_bytes.saturating_mul(ESCAPED).clamp(16 << 20, i32::MAX as usize);
        let framing = match self.wrapper {
            Wrapper::Batch => Json::LINES.framing(),
            Wrapper::FirehoseError => Json::VALUES.framing(),
        };
        let mut chunks =
            Chunks::new(crate::input::unpacked(scan.object)?.0, framing, limit, scan.max_records);
        let (mut lines, mut next) = (Chunk::default(), 0);
        // A chunk of lines may unpack to a thousand times its size, so it is taken a part at a time.
        let parts = std::iter::from_fn(move || {
            if next == lines.spans.len() {
                (lines, next) = match chunks.next()? {
                    Ok(chunk) => (chunk, 0),
                    Err(abort) => return Some(vec![Err(abort)]),
                };
            }
            let mut unwrapped = Unwrapped { record_bytes: scan.limits.record_bytes, ..Unwrapped::default() };
            while let Some(span) = lines.spans.get(next).filter(|_| unwrapped.text.len() < CHUNK_BYTES) {
                next += 1;
                if let Err(abort) = self.unwrap(&lines.text[span.range.clone()], span, scan, &mut unwrapped) {
                    return Some(vec![Err(abort)]);
                }
            }
            Some(self.chunks_of(unwrapped, scan))
        });
        Ok(Box::new(parts.flatten()))
    }

    fn as_text(&self) -> Option<&dyn TextReader> {
        self.inner().as_text()
    }

    fn is_sample(&self) -> bool {
        true
    }
}
