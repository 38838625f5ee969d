//! Firehose's data transformation: good records go back, and bad ones are dropped once they are in quarantine.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use lakegate_config::Stream;
use lakegate_context::{DatasetContext, Error, Result, hex_128};
use lakegate_ingest::{Forward, RunOptions, Verdicts, run_with};
use lakegate_model::{Message, Offset};
use lakegate_pipeline::RunOutcome;
use lakegate_reader::gunzipped;
use lakegate_store::{Entry, MemoryObject};

use crate::batch::gzipped;

/// Firehose takes a reply of 6 MB.
const REPLY_BYTES: usize = 6_000_000;
/// What a record takes in it, besides its id and its data.
const RECORD_BYTES: usize = 72;

/// The records of one invocation.
#[derive(Debug, Clone)]
pub struct Buffer {
    /// The name of the Firehose stream.
    pub stream: String,
    pub records: Vec<FirehoseRecord>,
}

#[derive(Debug, Clone)]
pub struct FirehoseRecord {
    /// The same in a retry.
    pub id: String,
    /// The shard and the offset that it had in the stream that Firehose reads, if any.
    pub origin: Option<(String, Offset)>,
    pub part: Option<u32>,
    pub time: DateTime<Utc>,
    pub data: Vec<u8>,
}

/// What Firehose is to do with a record.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    Deliver(Vec<u8>),
    Drop,
    /// Keep it as it came, below `processing-failed/`.
    Divert,
}

#[derive(Debug)]
pub struct Transformed {
    /// One for each record.
    pub verdicts: Vec<Verdict>,
    /// The run, or why its quarantine is not written.
    pub outcome: Result<RunOutcome>,
}

/// Fails only if the records could not be judged, which a retry may cure.
pub fn transform(cx: DatasetContext, stream: &Stream, buffer: &Buffer) -> Result<Transformed> {
    let divert = |outcome| Ok(Transformed { verdicts: vec![Verdict::Divert; buffer.records.len()], outcome });
    if lakegate_ledger::paused(cx)?.is_some() {
        return divert(Err(Error::Paused(cx.dataset.name.clone())));
    }
    let (mut ids, mut lines) = (blake3::Hasher::new(), Vec::new());
    for (record, number) in buffer.records.iter().zip(0..) {
        ids.update(record.id.as_bytes()).update(&[0]);
        let (shard, offset) = record.origin.clone().unwrap_or_else(|| (record.id.clone(), number.into()));
        let data = Some(record.data.clone());
        Message { offset, part: record.part, time: record.time, key: None, headers: None, data }
            .write(&shard, &mut lines);
    }
    let key = format!("{}/{}{}", stream.folder(), hex_128(ids.finalize()), Stream::BATCH_EXTENSION);
    let (location, stamp) = (cx.dataset.source.join(&key), hex_128(blake3::hash(&lines)));
    let entry = Entry { location: location.clone(), size: lines.len() as u64, modified: cx.now(), stamp };
    let forward = Forward::new(Arc::new(MemoryObject::with_entry(entry, lines.into())));

    // A retry is judged anew and replaces its quarantine, so that the reply always agrees with that.
    let options = RunOptions { forward: Some(&forward), reprocess: true, ..RunOptions::default() };
    let outcome = run_with(cx, &location, options);
    match (forward.into_verdicts(), outcome) {
        (_, Ok(held)) if held.result.hold.is_some() => divert(Ok(held)),
        (Some(judged), outcome) => {
            let verdicts = verdicts_on(buffer, &judged, outcome.is_ok())?;
            Ok(Transformed { verdicts, outcome })
        }
        (None, outcome) => divert(Ok(outcome?)),
    }
}

fn verdicts_on(buffer: &Buffer, judged: &Verdicts, is_stored: bool) -> Result<Vec<Verdict>> {
    let frames: usize = buffer.records.iter().map(|record| record.id.len() + RECORD_BYTES).sum();
    let (mut room, mut passed) = (REPLY_BYTES.saturating_sub(frames), judged.passed.iter().peekable());
    let verdict = |(record, line): (&FirehoseRecord, u64)| {
        let own = std::iter::from_fn(|| passed.next_if(|(at, _)| *at == line));
        let good: Vec<_> = own.map(|(_, text)| &text[..]).collect();
        if judged.cut.contains(&line) || (!is_stored && judged.quarantined.contains(&line)) {
            return Ok(Verdict::Divert);
        }
        if good.is_empty() {
            return Ok(Verdict::Drop);
        }
        let data = data_of(&good, &record.data)?;
        let Some(left) = room.checked_sub(data.len().div_ceil(3) * 4) else { return Ok(Verdict::Divert) };
        room = left;
        Ok(Verdict::Deliver(data))
    };
    buffer.records.iter().zip(1..).map(verdict).collect()
}

/// What was `sent`, if `good` is all of it. Otherwise `good` as lines, ended and packed as that was.
fn data_of(good: &[&[u8]], sent: &[u8]) -> Result<Vec<u8>> {
    let text = gunzipped(sent).unwrap_or_default();
    let rest = good
        .iter()
        .try_fold(&text[..], |rest, record| rest.trim_ascii_start().strip_prefix(record.trim_ascii()));
    if rest.is_some_and(|rest| rest.trim_ascii().is_empty()) {
        return Ok(sent.to_vec());
    }
    let mut lines = good.join(&b'\n');
    lines.extend(text.ends_with(b"\n").then_some(b'\n'));
    Ok(if *text == *sent { lines } else { gzipped(&lines)? })
}
