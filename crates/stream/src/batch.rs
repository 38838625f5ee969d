//! The messages of one shard, and the landing object that keeps them.

use std::io::{self, BufRead, BufReader, Write};

use flate2::Compression;
use flate2::bufread::MultiGzDecoder;
use flate2::write::GzEncoder;
use lakegate_config::{Stream, StreamService};
use lakegate_context::{Error, Result};
use lakegate_model::{Location, Message};
use lakegate_store::Store;

use crate::aggregation;

/// What Lambda has read from one shard of Kinesis, or one partition of Kafka.
#[derive(Debug, Clone)]
pub struct Batch {
    pub service: StreamService,
    /// The name of the stream or the topic.
    pub stream: String,
    /// Tells streams of the same name apart: the ARN of the stream or the cluster, if there is one.
    pub origin: String,
    /// As in `shardId-000000000000` or `orders-0`.
    pub shard: String,
    pub messages: Vec<Message>,
}

impl Batch {
    /// The folder of its shard, in the source and in the state.
    pub(crate) fn folder(&self, stream: &Stream) -> Result<String> {
        if self.shard.is_empty()
            || !self.shard.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
        {
            return Err(Error::Invalid("the event has no valid name of a shard".to_owned()));
        }
        let origin = blake3::hash(format!("{}\0{}", self.origin, stream.epoch).as_bytes()).to_hex();
        // A topic's name may begin as a hidden folder's does.
        let shard = self.shard.strip_prefix(&format!("{}-", stream.name)).unwrap_or(&self.shard);
        Ok(format!("{}-{}/{shard}", stream.folder(), &origin[..8]))
    }

    /// Each message once, in order, and none aggregated.
    pub(crate) fn flattened(&self) -> Vec<Message> {
        let mut all: Vec<_> = self.messages.iter().cloned().flat_map(aggregation::parts_of).collect();
        all.sort_by(|a, b| (&a.offset, a.part).cmp(&(&b.offset, b.part)));
        all.dedup();
        all
    }
}

pub(crate) fn encode(shard: &str, messages: &[Message]) -> io::Result<Vec<u8>> {
    let mut lines = Vec::new();
    messages.iter().for_each(|message| message.write(shard, &mut lines));
    gzipped(&lines)
}

pub(crate) fn gzipped(text: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text)?;
    encoder.finish()
}

/// The messages of a landed batch. None if it is gone, archived, or no longer as it was written.
pub(crate) fn read(store: &dyn Store, object: &Location) -> Result<Option<Vec<Message>>> {
    let content = match store.get(object) {
        Ok(Some((content, _))) => content,
        Ok(None) | Err(lakegate_store::Error::Archived(_)) => return Ok(None),
        Err(error) => return Err(error.into()),
    };
    let lines = BufReader::new(MultiGzDecoder::new(&content[..])).split(b'\n');
    Ok(lines.map(|line| Some(Message::read(&line.ok()?).ok()?.1)).collect())
}
