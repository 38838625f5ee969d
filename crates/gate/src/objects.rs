//! Wrappers around a store's objects.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use lakegate_store::{Entry, Error, Object, Store};

use crate::Progress;

/// An object that hashes its content and reports progress as a side effect of being read.
pub(crate) struct Watched {
    inner: Arc<dyn Object>,
    progress: Progress,
    hash: OnceLock<blake3::Hash>,
    hashes: bool,
}

impl Watched {
    pub(crate) fn new(inner: Arc<dyn Object>, progress: &Progress) -> Arc<Self> {
        Arc::new(Self { inner, progress: Arc::clone(progress), hash: OnceLock::new(), hashes: true })
    }

    pub(crate) fn without_hashing(inner: Arc<dyn Object>, progress: &Progress) -> Arc<dyn Object> {
        Arc::new(Self { inner, progress: Arc::clone(progress), hash: OnceLock::new(), hashes: false })
    }

    /// The hash of the content, in hex. It costs a read only if no stream has reached the end yet.
    pub(crate) fn content_hash(&self) -> lakegate_store::Result<String> {
        let location = &self.entry().location;
        if self.hash.get().is_none() {
            self.stream()
                .and_then(|stream| {
                    io::copy(&mut io::BufReader::with_capacity(1 << 18, stream), &mut io::sink())
                })
                .map_err(|error| Error::from_io("read", location, error))?;
        }
        self.hash.get().map(|hash| hex_128(*hash)).ok_or_else(|| Error::Changed(location.clone()))
    }
}

/// The first 128 bits of a hash: enough to name anything, and short enough for a file name.
pub(crate) fn hex_128(hash: blake3::Hash) -> String {
    hash.to_hex()[..32].to_owned()
}

impl Object for Watched {
    fn entry(&self) -> &Entry {
        self.inner.entry()
    }

    fn stream(&self) -> io::Result<Box<dyn Read + Send + '_>> {
        let hasher = (self.hashes && self.hash.get().is_none()).then(blake3::Hasher::new);
        Ok(Box::new(WatchedStream { object: self, inner: self.inner.stream()?, hasher, position: 0 }))
    }

    fn range(&self, range: Range<u64>) -> io::Result<Bytes> {
        (self.progress)(self.entry(), range.start);
        self.inner.range(range)
    }
}

struct WatchedStream<'a> {
    object: &'a Watched,
    inner: Box<dyn Read + Send + 'a>,
    hasher: Option<blake3::Hasher>,
    position: u64,
}

impl Read for WatchedStream<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.position += count as u64;
        if let Some(hasher) = &mut self.hasher {
            hasher.update(&buffer[..count]);
            if self.position == self.object.entry().size {
                self.object.hash.get_or_init(|| hasher.finalize());
            }
        }
        (self.object.progress)(self.object.entry(), self.position);
        Ok(count)
    }
}

/// A listed object that is open only while it is being read, so that a folder may hold more files
/// than a process may have descriptors.
pub(crate) struct Deferred {
    store: Arc<dyn Store>,
    entry: Entry,
}

impl Deferred {
    pub(crate) fn new(store: &Arc<dyn Store>, entry: Entry) -> Self {
        Self { store: Arc::clone(store), entry }
    }

    fn open(&self) -> lakegate_store::Result<Arc<dyn Object>> {
        let object = self.store.open(&self.entry.location)?;
        let unchanged = object.entry().stamp == self.entry.stamp;
        unchanged.then_some(object).ok_or_else(|| Error::Changed(self.entry.location.clone()))
    }
}

impl Object for Deferred {
    fn entry(&self) -> &Entry {
        &self.entry
    }

    fn stream(&self) -> io::Result<Box<dyn Read + Send + '_>> {
        Ok(Box::new(RangeStream { object: self.open()?, offset: 0, ahead: Bytes::new() }))
    }

    fn range(&self, range: Range<u64>) -> io::Result<Bytes> {
        self.open()?.range(range)
    }
}

/// A stream that owns its object.
struct RangeStream {
    object: Arc<dyn Object>,
    offset: u64,
    ahead: Bytes,
}

impl Read for RangeStream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        const STRIDE: u64 = 8 << 20;
        if self.ahead.is_empty() && self.offset < self.object.entry().size {
            self.ahead = self.object.range(self.offset..self.offset + STRIDE)?;
            self.offset += STRIDE;
        }
        let count = self.ahead.len().min(buffer.len());
        buffer[..count].copy_from_slice(&self.ahead.split_to(count));
        Ok(count)
    }
}
