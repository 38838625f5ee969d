//! Cuts a stream into chunks of whole records, so that each chunk can be parsed on any thread.

use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use bytes::{Buf, Bytes, BytesMut};
use lakegate_model::text::grouped;

use super::Stream;
use crate::batch::Positions;
use crate::error::Abort;

pub(crate) const CHUNK_BYTES: usize = 1 << 20;
/// What is kept of a record that is past the size limit.
pub(crate) const BEGINNING_BYTES: usize = 4096;

#[derive(Debug, Default)]
pub(crate) struct Chunk {
    pub(crate) text: Bytes,
    pub(crate) spans: Vec<Span>,
    /// How many values its records have once they are typed, where that may be far more than they are long.
    pub(crate) values: usize,
    pub(crate) positions: Arc<Positions>,
}

#[derive(Debug, Clone)]
pub(crate) struct Span {
    pub(crate) range: Range<usize>,
    pub(crate) line: u64,
    pub(crate) defect: Option<Defect>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Defect {
    TooLong,
    OpenQuote,
    NotUtf8,
    /// At the end of the table.
    Totals,
    /// Above or among the records.
    Subtotals,
    Note,
    /// It was quarantined as totals, units or a note.
    NoRecord,
    /// Under `cdc = "debezium"`.
    NoEvent,
    /// A message of a stream that cannot be unwrapped.
    Damaged,
    Tombstone,
}

impl Span {
    pub(crate) fn is_cut(&self) -> bool {
        self.defect == Some(Defect::TooLong)
    }
}

impl Defect {
    pub(crate) fn is_record(self) -> bool {
        !matches!(self, Self::Totals | Self::Subtotals | Self::Note | Self::NoRecord)
    }

    pub(crate) fn reason(self, limit: usize) -> String {
        match self {
            Self::TooLong => format!(
                "the record is longer than {} bytes; raise `max_record_bytes` if that is right",
                grouped(limit as u64)
            ),
            Self::OpenQuote => {
                "a quote is opened and never closed; close it, or double it if it is part of the text".into()
            }
            Self::NotUtf8 => {
                "the record is not valid in the file's encoding; fix it, or set `encoding`".into()
            }
            Self::Totals | Self::Note => format!(
                "the row {}, and is no record; set `skip_footer` to the number of last rows to skip, or to 0 \
                 to load every row",
                if self == Self::Totals { "holds totals" } else { "is a note below the table" }
            ),
            Self::Subtotals => {
                "the row holds the totals of other rows, and is no record; export the file without \
                                it, or set `skip_footer = 0` to load every row"
                    .into()
            }
            Self::NoEvent => "the record is no change event of Debezium, which has an `op`, a position under `source`, and its row \
                 under `after` or, for a delete, `before`; for unwrapped rows use `latest_by` and `delete_when` in place of `cdc`"
                .into(),
            Self::Damaged => "the message's gzip or wrapper is damaged; have it sent again".into(),
            Self::Tombstone => "the message is a tombstone, and `upsert` cannot tell its row; send a record that \
                 `delete_when` is true of"
                .into(),
            Self::NoRecord => {
                "the row was found to be no record; `skip_footer = 0` loads it, and `lakegate run \
                               --reprocess` clears it once `skip_rows` or `skip_footer` skips it"
                    .into()
            }
        }
    }
}

impl Chunk {
    pub(crate) fn new(text: Bytes, spans: Vec<Span>) -> Self {
        Self { text, spans, ..Self::default() }
    }

    /// Each record with its text, or with what keeps it from being parsed.
    pub(crate) fn records(&self) -> impl Iterator<Item = (&Span, Result<&str, Defect>)> {
        let whole = simdutf8::basic::from_utf8(&self.text).ok();
        self.spans.iter().map(move |span| {
            let text =
                whole.and_then(|whole| whole.get(span.range.clone())).filter(|_| span.defect.is_none());
            (span, text.map_or_else(|| self.record(span), Ok))
        })
    }

    pub(crate) fn record(&self, span: &Span) -> Result<&str, Defect> {
        let text = || simdutf8::basic::from_utf8(&self.text[span.range.clone()]).map_err(|_| Defect::NotUtf8);
        span.defect.map_or_else(text, Err)
    }

    /// The same records in chunks of no more than `most` values, or of one record.
    pub(crate) fn split(self, most: usize, values_in: impl Fn(&[u8]) -> usize) -> Vec<Self> {
        let mut parts = Vec::<Self>::new();
        for span in self.spans {
            let values = values_in(&self.text[span.range.clone()]);
            match parts.last_mut().filter(|part| part.values + values <= most) {
                Some(part) => {
                    part.values += values;
                    part.spans.push(span);
                }
                None => parts.push(Self { values, ..Self::new(self.text.clone(), vec![span]) }),
            }
        }
        parts
    }
}

/// What follows the text that a framing is shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    More,
    /// More, but the text is as long as a record may be.
    Limit,
    End,
}

/// A stretch at the start of the text.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Frame {
    pub(crate) bytes: usize,
    pub(crate) line_ends: u64,
}

pub(crate) enum Step {
    /// A record of `length` bytes, in a frame that includes its line end.
    Record { length: usize, frame: Frame, defect: Option<Defect> },
    /// Something between records.
    Gap(Frame),
    /// What begins here does not end within the text. At the limit, [`Framing::skip`] gets it next.
    Unfinished { is_record: bool },
}

/// Where the records of a format begin and end.
pub(crate) trait Framing: Send {
    /// `text` is never empty.
    fn step(&mut self, text: &[u8], stage: Stage) -> Result<Step, Abort>;

    /// Consumes part of something that is too long, and says whether its end was found.
    fn skip(&mut self, text: &[u8]) -> (Frame, bool);

    /// Checks that the text may end here.
    fn finish(&self) -> Result<(), Abort> {
        Ok(())
    }
}

pub(crate) struct Chunks<'a, F> {
    stream: Option<Stream<'a>>,
    framing: F,
    buffer: BytesMut,
    line: u64,
    limit: usize,
    max_records: usize,
    chunk_bytes: usize,
    is_done: bool,
}

impl<'a, F: Framing> Chunks<'a, F> {
    /// `limit` is the size of a record. `max_records` keeps a chunk of short, wide records small once it is typed.
    pub(crate) fn new(stream: Stream<'a>, framing: F, limit: usize, max_records: usize) -> Self {
        Self {
            stream: Some(stream),
            framing,
            buffer: BytesMut::new(),
            line: 1,
            limit,
            max_records,
            chunk_bytes: CHUNK_BYTES,
            is_done: false,
        }
    }

    fn fill(&mut self, wanted: usize) -> Result<(), Abort> {
        // Small objects never need the whole of a chunk to be allocated and zeroed.
        let mut stride = if self.line == 1 { 1 << 16 } else { wanted };
        let mut filled = self.buffer.len();
        while let Some(stream) = self.stream.as_mut().filter(|_| filled < wanted) {
            if filled == self.buffer.len() {
                self.buffer.resize(wanted.min(filled + stride), 0);
                stride *= 4;
            }
            match stream.read(&mut self.buffer[filled..])? {
                0 => self.stream = None,
                count => filled += count,
            }
        }
        self.buffer.truncate(filled);
        Ok(())
    }

    fn next_chunk(&mut self) -> Result<Option<Chunk>, Abort> {
        // A framing never sees more than this, so where chunks end makes no difference to it.
        let horizon = self.limit + "\r\n".len();
        let mut wanted = self.chunk_bytes;
        loop {
            if self.buffer.len() < wanted.div_ceil(2) || wanted > self.chunk_bytes {
                self.fill(wanted)?;
            }
            let (mut spans, mut start, mut too_long) = (Vec::new(), 0, None);
            while start < self.buffer.len() && spans.len() < self.max_records {
                let (text, stage) = match &self.buffer[start..] {
                    rest if rest.len() > horizon => (&rest[..horizon], Stage::Limit),
                    rest => (rest, if self.stream.is_some() { Stage::More } else { Stage::End }),
                };
                let frame = match self.framing.step(text, stage)? {
                    Step::Record { length, frame, .. } if length > self.limit => {
                        let range = start..start + beginning(&text[..self.limit]);
                        spans.push(Span { range, line: self.line, defect: Some(Defect::TooLong) });
                        frame
                    }
                    Step::Record { length, frame, defect } => {
                        spans.push(Span { range: start..start + length, line: self.line, defect });
                        frame
                    }
                    Step::Gap(frame) => frame,
                    Step::Unfinished { .. } if stage == Stage::End => {
                        return Err(Abort::cut_off(&format!("what begins in line {} never ends", self.line)));
                    }
                    Step::Unfinished { is_record } => {
                        too_long = (stage == Stage::Limit).then_some(is_record);
                        break;
                    }
                };
                start += frame.bytes;
                self.line += frame.line_ends;
            }
            let text = self.buffer.split_to(start).freeze();
            if !spans.is_empty() {
                return Ok(Some(Chunk::new(text, spans)));
            }
            wanted = self.chunk_bytes;
            match too_long {
                Some(true) => return self.cut_record().map(Some),
                Some(false) => self.skip()?,
                None if self.buffer.is_empty() && self.stream.is_none() => {
                    return self.framing.finish().map(|()| None);
                }
                None => wanted = wanted.max((self.buffer.len() * 2).min(horizon) + 1),
            }
            self.fill(wanted)?;
        }
    }

    fn cut_record(&mut self) -> Result<Chunk, Abort> {
        let text = Bytes::copy_from_slice(&self.buffer[..beginning(&self.buffer[..self.limit])]);
        let span = Span { range: 0..text.len(), line: self.line, defect: Some(Defect::TooLong) };
        self.skip()?;
        Ok(Chunk::new(text, vec![span]))
    }

    fn skip(&mut self) -> Result<(), Abort> {
        while !self.buffer.is_empty() {
            let (frame, has_ended) = self.framing.skip(&self.buffer);
            self.buffer.advance(frame.bytes);
            self.line += frame.line_ends;
            if has_ended {
                break;
            }
            self.fill(self.chunk_bytes)?;
        }
        Ok(())
    }
}

/// How much to keep of `text`, without cutting a character in two.
fn beginning(text: &[u8]) -> usize {
    let kept = &text[..text.len().min(BEGINNING_BYTES)];
    match str::from_utf8(kept) {
        Err(error) if error.error_len().is_none() => error.valid_up_to(),
        _ => kept.len(),
    }
}

impl<F: Framing> Iterator for Chunks<'_, F> {
    type Item = Result<Chunk, Abort>;

    fn next(&mut self) -> Option<Self::Item> {
        let next = (!self.is_done).then(|| self.next_chunk().transpose())?;
        self.is_done = !matches!(next, Some(Ok(_)));
        next
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    /// Seeded: the records of random text are the same wherever the chunks end.
    pub(crate) fn assert_blind_to_chunk_size<F: Framing>(splits: &[&str], framing: impl Fn(u64) -> F) {
        for seed in 0..2000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let text: String = (0..random.usize(..60)).map(|_| *random.choice(splits).unwrap()).collect();
            let limit = random.choice([15, 1000]).unwrap();
            let records = |chunk_bytes| -> Option<Vec<_>> {
                let chunks =
                    Chunks { chunk_bytes, ..Chunks::new(Box::new(text.as_bytes()), framing(seed), limit, 4) };
                let chunks: Vec<_> = chunks.collect::<Result<_, _>>().ok()?;
                let of_chunk = |chunk: &Chunk| -> Vec<_> {
                    chunk
                        .spans
                        .iter()
                        .map(|span| (span.line, chunk.text.slice(span.range.clone()), span.defect))
                        .collect()
                };
                Some(chunks.iter().flat_map(of_chunk).collect())
            };
            for chunk_bytes in [1, 2, 7, 31] {
                assert_eq!(
                    records(chunk_bytes),
                    records(CHUNK_BYTES),
                    "seed {seed}, {chunk_bytes} bytes: {text:?}"
                );
            }
        }
    }
}
