use std::io::{self, Read};
use std::ops::{Deref, Range};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use bytes::Bytes;
use lakegate_model::{Location, is_hidden_in_table};
use lakegate_store::{Entry, Error, Object, Store};

use crate::environment::{Cancel, Environment, Progress};
use crate::names::hex_128;

/// An object that hashes its content, reports progress and minds the deadline as a side effect of being read.
pub struct HashingObject {
    inner: Arc<dyn Object>,
    progress: Progress,
    deadline: Option<Instant>,
    cancel: Cancel,
    hash: OnceLock<blake3::Hash>,
    hashes: bool,
}

impl HashingObject {
    pub fn new(inner: Arc<dyn Object>, environment: &Environment) -> Self {
        let Environment { progress, deadline, cancel, .. } = environment;
        Self {
            inner,
            progress: Arc::clone(progress),
            deadline: *deadline,
            cancel: cancel.clone(),
            hash: OnceLock::new(),
            hashes: true,
        }
    }

    pub(crate) fn without_hashing(self) -> Self {
        Self { hashes: false, ..self }
    }

    /// Reports `position`, and fails on cancellation or if the deadline would pass within `time_needed`.
    fn reach(&self, position: u64, time_needed: Duration) -> io::Result<()> {
        (self.progress)(self.entry(), position);
        match self.deadline {
            _ if self.cancel.is_cancelled() => Err(Error::Cancelled.into()),
            Some(deadline) if deadline.saturating_duration_since(Instant::now()) <= time_needed => {
                Err(Error::OutOfTime(self.entry().location.clone()).into())
            }
            _ => Ok(()),
        }
    }

    /// The hash of the content, in hex. It costs a read only if no stream has reached the end yet.
    pub fn content_hash(&self) -> lakegate_store::Result<String> {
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

impl Object for HashingObject {
    fn entry(&self) -> &Entry {
        self.inner.entry()
    }

    fn stream(&self) -> io::Result<Box<dyn Read + Send + '_>> {
        let hasher = (self.hashes && self.hash.get().is_none()).then(blake3::Hasher::new);
        Ok(Box::new(HashingStream {
            object: self,
            inner: self.inner.stream()?,
            hasher,
            position: 0,
            started: Instant::now(),
        }))
    }

    fn range(&self, range: Range<u64>) -> io::Result<Bytes> {
        self.reach(range.start, Duration::ZERO)?;
        self.inner.range(range)
    }

    fn as_any(&self) -> Option<&dyn std::any::Any> {
        self.inner.as_any()
    }
}

struct HashingStream<'a> {
    object: &'a HashingObject,
    inner: Box<dyn Read + Send + 'a>,
    hasher: Option<blake3::Hasher>,
    position: u64,
    started: Instant,
}

impl HashingStream<'_> {
    /// Half of what the rest would take at the speed so far. It spares a hopeless object the full timeout.
    fn least_time_needed(&self) -> Duration {
        const WARM_UP: Duration = Duration::from_secs(30);
        let (elapsed, rest) =
            (self.started.elapsed(), self.object.entry().size.saturating_sub(self.position));
        if elapsed < WARM_UP {
            return Duration::ZERO;
        }
        Duration::try_from_secs_f64(elapsed.as_secs_f64() * rest as f64 / self.position.max(1) as f64 / 2.0)
            .unwrap_or(Duration::MAX)
    }
}

impl Read for HashingStream<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.position += count as u64;
        if let Some(hasher) = &mut self.hasher {
            hasher.update(&buffer[..count]);
            if self.position == self.object.entry().size {
                self.object.hash.get_or_init(|| hasher.finalize());
            }
        }
        self.object.reach(self.position, self.least_time_needed())?;
        Ok(count)
    }
}

/// A listed object that is open only while it is being read, so that a folder may hold more files
/// than a process may have descriptors.
pub struct LazyObject {
    store: Arc<dyn Store>,
    entry: Entry,
    /// Shared by a listing. On S3 it saves fetching a small object again for each of its parts.
    last_opened: Arc<Mutex<Option<Arc<dyn Object>>>>,
}

impl LazyObject {
    pub fn all(store: &Arc<dyn Store>, entries: Vec<Entry>) -> Vec<Arc<dyn Object>> {
        let last_opened = Arc::default();
        let deferred = |entry| {
            Arc::new(Self { store: Arc::clone(store), entry, last_opened: Arc::clone(&last_opened) }) as _
        };
        entries.into_iter().map(deferred).collect()
    }

    fn open(&self) -> lakegate_store::Result<Arc<dyn Object>> {
        let mut last_opened = self.last_opened.lock().unwrap_or_else(PoisonError::into_inner);
        let object = match last_opened.take().filter(|object| object.entry().location == self.entry.location)
        {
            Some(object) => object,
            None => self.store.open(&self.entry.location)?,
        };
        let (opened, listed) = (object.entry(), &self.entry);
        // A new link to a local file changes its stamp, and nothing else.
        let is_linked = matches!(listed.location, Location::Local(_))
            && (opened.size, opened.modified) == (listed.size, listed.modified);
        let is_unstamped = listed.stamp.is_empty() && opened.size == listed.size;
        if opened.stamp != listed.stamp && !is_linked && !is_unstamped {
            return Err(Error::Changed(self.entry.location.clone()));
        }
        Ok(Arc::clone(last_opened.insert(object)))
    }
}

impl Object for LazyObject {
    fn entry(&self) -> &Entry {
        &self.entry
    }

    fn stream(&self) -> io::Result<Box<dyn Read + Send + '_>> {
        Ok(Box::new(RangeStream::new(self.open()?)))
    }

    fn range(&self, range: Range<u64>) -> io::Result<Bytes> {
        self.open()?.range(range)
    }
}

/// Reads an object from its beginning by ranges.
pub struct RangeStream<O> {
    object: O,
    offset: u64,
    ahead: Bytes,
}

impl<O> RangeStream<O> {
    pub fn new(object: O) -> Self {
        Self { object, offset: 0, ahead: Bytes::new() }
    }
}

impl<O: Deref<Target: Object>> Read for RangeStream<O> {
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

pub fn watched(environment: &Environment, objects: Vec<Arc<dyn Object>>) -> Vec<Arc<dyn Object>> {
    objects
        .into_iter()
        .map(|object| Arc::new(HashingObject::new(object, environment).without_hashing()) as _)
        .collect()
}

/// The object at `location`, or else every object below it that is not hidden.
pub fn open_data(
    store: &Arc<dyn Store>,
    location: &Location,
) -> lakegate_store::Result<Vec<Arc<dyn Object>>> {
    let objects = objects_at(store, location)?;
    if objects.is_empty() { Err(Error::NotFound(location.clone())) } else { Ok(objects) }
}

pub fn objects_at(
    store: &Arc<dyn Store>,
    location: &Location,
) -> lakegate_store::Result<Vec<Arc<dyn Object>>> {
    if store.head(location)?.is_some() {
        return Ok(vec![store.open(location)?]);
    }
    let mut entries = store.list(location)?;
    entries.retain(|entry| location.key_of(&entry.location).is_some_and(|key| !is_hidden_in_table(&key)));
    Ok(LazyObject::all(store, entries))
}
