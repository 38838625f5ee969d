//! Landing each message of a shard once, however retries cut its batches.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use lakegate_config::{Stream, StreamService};
use lakegate_context::{DatasetContext, Doc, Error, Result, has_won};
use lakegate_model::stored::Versioned;
use lakegate_model::{Location, Message};
use lakegate_store::{PutMode, Version};
use serde::{Deserialize, Serialize};

use crate::batch::{self, Batch};
use crate::ranges::{Pages, Range, Ranges};

/// A checkpoint of a shard's log. A batch enters it once it is gated, so one that lies beyond may need gating.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Head {
    version: u32,
    pub(crate) stream: String,
    pub(crate) shard: String,
    pub(crate) ranges: Ranges,
    pub(crate) landed_at: DateTime<Utc>,
}

impl Versioned for Head {
    const VERSION: u32 = 1;
}

/// What became of the messages of a batch.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub struct Consumed {
    pub landed: u64,
    /// An earlier batch has them.
    pub repeated: u64,
}

/// A failed batch comes again in no more parts than this.
const RETRIED_BATCHES: u64 = 32;

/// What to do with a message whose offset has landed with another.
#[derive(Clone, Copy, PartialEq)]
enum OnReuse {
    Fail,
    Keep,
}

struct Shard<'a> {
    cx: DatasetContext<'a>,
    stream: &'a Stream,
    batch: &'a Batch,
    folder: String,
    pages: Pages<'a>,
}

/// Lands what is new in `batch`, and has `gate` gate it. That is also told whether an earlier worker has left the
/// object behind.
///
/// An error that no retry cures is given only once, and the object then waits in landing like any file. A stream
/// that is blocked loses its records when they expire.
pub fn consume(
    cx: DatasetContext,
    stream: &Stream,
    batch: &Batch,
    gate: &mut dyn FnMut(&Location, bool) -> Result<()>,
) -> Result<Consumed> {
    let shard = Shard::of(cx, stream, batch)?;
    let (head, version) = shard.head().read()?.unzip();
    let mut ranges = head.map(|head| head.ranges).unwrap_or_default();
    let (checkpoint, mut messages) = (ranges.batches(), batch.flattened());
    let (all, mut landed, mut lasting) = (messages.len() as u64, 0, None);

    shard.trim_landed(&mut messages, &ranges, OnReuse::Fail)?;
    // The invocation that found a topic created anew may have landed other partitions of the new one.
    if stream.epoch > 1 && checkpoint < RETRIED_BATCHES {
        let before = Stream { epoch: stream.epoch - 1, ..stream.clone() };
        let before = Shard::of(cx, &before, batch)?;
        let ranges = before.head().get()?.map(|head| head.ranges).unwrap_or_default();
        before.trim_landed(&mut messages, &ranges, OnReuse::Keep)?;
    }
    while let Some(own) = Range::of(ranges.batches() + 1, &messages) {
        let object = shard.object(own.batch);
        let is_own = has_won(cx.store().put(
            &object,
            batch::encode(&batch.shard, &messages)?.into(),
            PutMode::Create,
        ))?;
        let range = if is_own {
            landed = messages.drain(..).len() as u64;
            own
        } else {
            let theirs = batch::read(cx.store(), &object)?.unwrap_or_default();
            let range = Range::of(own.batch, &theirs).ok_or_else(|| {
                Error::Corrupt(format!("`{object}` is in the place of the shard's next batch; move it away"))
            })?;
            shard.trim(&mut messages, &range, Some(&theirs), OnReuse::Fail)?;
            range
        };
        match gate(&object, !is_own) {
            Ok(()) | Err(Error::Paused(_)) => {}
            Err(error) if error.is_transient() => return Err(error),
            Err(error) => lasting = Some(error),
        }
        ranges.push(range, &shard.pages)?;
    }
    if ranges.batches() > checkpoint {
        shard.save(ranges, version)?;
    }
    lasting.map_or(Ok(Consumed { landed, repeated: all - landed }), Err)
}

impl<'a> Shard<'a> {
    fn of(cx: DatasetContext<'a>, stream: &'a Stream, batch: &'a Batch) -> Result<Self> {
        let folder = batch.folder(stream)?;
        let pages = Pages { store: cx.store(), folder: cx.paths().ranges().join(&folder) };
        Ok(Self { cx, stream, batch, folder, pages })
    }

    fn trim_landed(&self, messages: &mut Vec<Message>, ranges: &Ranges, on_reuse: OnReuse) -> Result<()> {
        let Some(wanted) = Range::of(0, messages) else { return Ok(()) };
        ranges.overlapping(&wanted, &self.pages)?.iter().try_for_each(|range| {
            let landed = batch::read(self.cx.store(), &self.object(range.batch))?;
            self.trim(messages, range, landed.as_deref(), on_reuse)
        })
    }

    fn head(&self) -> Doc<'_, Head> {
        Doc::new(self.cx.store(), self.cx.paths().shards().join(&format!("{}.json", self.folder)))
    }

    fn object(&self, batch: u64) -> Location {
        self.cx.dataset.source.join(&format!("{}/{batch:012}{}", self.folder, Stream::BATCH_EXTENSION))
    }

    /// Leaves out the `messages` that the batch of `range` has. While it is in landing that is known exactly, even if
    /// batches interleave. Later, it is taken to have had all of its range.
    fn trim(
        &self,
        messages: &mut Vec<Message>,
        range: &Range,
        landed: Option<&[Message]>,
        on_reuse: OnReuse,
    ) -> Result<()> {
        let landed: Option<BTreeMap<_, _>> =
            landed.map(|all| all.iter().map(|it| ((&it.offset, it.part), it)).collect());
        // Kinesis never gives a number twice, so there a time proves nothing.
        let is_kafka = self.stream.service == StreamService::Kafka;
        let mut reused = None;
        messages.retain(|message| {
            let is_other = match landed.as_ref().map(|all| all.get(&(&message.offset, message.part))) {
                Some(Some(first)) => first.data != message.data || (is_kafka && first.time != message.time),
                None if range.contains(&message.offset) => is_kafka && message.time > range.newest,
                Some(None) | None => return true,
            };
            reused = reused.take().or(is_other.then(|| message.position(&self.batch.shard)));
            is_other
        });
        let Some(position) = reused.filter(|_| on_reuse == OnReuse::Fail) else { return Ok(()) };
        let (name, dataset, epoch) =
            (&self.stream.name, &self.cx.dataset.name, self.stream.epoch.saturating_add(1));
        Err(Error::Displaced(format!(
            "`{position}` has landed before with another message, so `{name}` was created anew; set `epoch = {epoch}` \
             under `[datasets.{dataset}.stream]`, and publish the config"
        )))
    }

    /// A worker that has stalled does not move the checkpoint back.
    fn save(&self, ranges: Ranges, read: Option<Version>) -> Result<()> {
        let (stream, shard) = (self.stream.name.clone(), self.batch.shard.clone());
        let head = Head { version: Head::VERSION, stream, shard, ranges, landed_at: self.cx.now() };
        if self.head().swap(&head, read)? {
            return Ok(());
        }
        self.head().update(|stored| {
            let is_ahead = stored.is_none_or(|stored| stored.ranges.batches() < head.ranges.batches());
            Ok((is_ahead.then(|| head.clone()), ()))
        })
    }
}
