//! An object that is too large to keep in memory.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use lakegate_store::{Entry, Object};

use super::Result;
use super::read::Pinned;
use crate::runtime::{Task, block_on};

const CHUNK_BYTES: u64 = 8 << 20;
/// One connection carries about as much as one core can gate.
const CHUNKS_AHEAD: usize = 4;

pub(super) struct LargeObject {
    pinned: Arc<Pinned>,
    beginning: Bytes,
}

impl LargeObject {
    pub(super) fn new(pinned: Pinned, beginning: Bytes) -> Self {
        Self { pinned: Arc::new(pinned), beginning }
    }
}

impl Object for LargeObject {
    fn entry(&self) -> &Entry {
        &self.pinned.entry
    }

    fn stream(&self) -> io::Result<Box<dyn Read + Send + '_>> {
        Ok(Box::new(Stream {
            pinned: &self.pinned,
            current: self.beginning.clone(),
            received: self.beginning.len() as u64,
            ahead: VecDeque::new(),
        }))
    }

    fn range(&self, range: Range<u64>) -> io::Result<Bytes> {
        let end = range.end.min(self.entry().size);
        let start = range.start.min(end);
        if end <= self.beginning.len() as u64 {
            return Ok(self.beginning.slice(start as usize..end as usize));
        }
        Ok(block_on(self.pinned.fetch(start..end))?)
    }
}

/// It asks for nothing until the beginning is used up, since most streams only sniff and are dropped.
struct Stream<'a> {
    pinned: &'a Arc<Pinned>,
    current: Bytes,
    /// Where `current` ends in the object, and the first of `ahead` starts.
    received: u64,
    ahead: VecDeque<Task<Result<Bytes>>>,
}

impl Stream<'_> {
    fn advance(&mut self) -> Result<()> {
        let size = self.pinned.entry.size;
        for place in self.ahead.len()..CHUNKS_AHEAD {
            let start = self.received + place as u64 * CHUNK_BYTES;
            if start < size {
                let pinned = self.pinned.clone();
                let range = start..size.min(start + CHUNK_BYTES);
                self.ahead.push_back(Task::spawn(async move { pinned.fetch(range).await }));
            }
        }
        if let Some(next) = self.ahead.pop_front() {
            // A reader that tries again must get this chunk, not the one after it.
            self.current = next.wait().inspect_err(|_| self.ahead.clear())?;
            self.received += self.current.len() as u64;
        }
        Ok(())
    }
}

impl Read for Stream<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.current.is_empty() {
            self.advance()?;
        }
        let length = buffer.len().min(self.current.len());
        self.current.copy_to_slice(&mut buffer[..length]);
        Ok(length)
    }
}
