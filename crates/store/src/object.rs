//! One version of one object, open for reading.

use std::io::{self, Cursor, Read};
use std::ops::Range;

use bytes::Bytes;
use chrono::{DateTime, Utc};
use lakegate_model::Location;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub location: Location,
    pub size: u64,
    pub modified: DateTime<Utc>,
    /// Changes whenever the content does, and sometimes when it does not.
    pub stamp: String,
}

/// One version of an object. It can be read many times, from many threads, and gives the same bytes
/// or fails; it never mixes two versions.
///
/// Every [`io::Error`] from an object wraps a [`crate::Error`], which [`crate::Error::take_from`] gets
/// back. That is how a reader tells a failure of the store from a damaged file.
pub trait Object: Send + Sync {
    fn entry(&self) -> &Entry;

    fn stream(&self) -> io::Result<Box<dyn Read + Send + '_>>;

    /// A part of the content, cut short where the object ends.
    fn range(&self, range: Range<u64>) -> io::Result<Bytes>;

    /// For an object that is more than bytes, to the reader that knows its type.
    fn as_any(&self) -> Option<&dyn std::any::Any> {
        None
    }
}

pub struct MemoryObject {
    entry: Entry,
    content: Bytes,
}

impl MemoryObject {
    /// `content` under a name, with no time or stamp.
    pub fn new(location: Location, content: impl Into<Bytes>) -> Self {
        let content = content.into();
        let size = content.len() as u64;
        Self::with_entry(
            Entry { location, size, modified: DateTime::UNIX_EPOCH, stamp: String::new() },
            content,
        )
    }

    pub fn with_entry(entry: Entry, content: Bytes) -> Self {
        Self { entry, content }
    }
}

impl Object for MemoryObject {
    fn entry(&self) -> &Entry {
        &self.entry
    }

    fn stream(&self) -> io::Result<Box<dyn Read + Send + '_>> {
        Ok(Box::new(Cursor::new(&self.content[..])))
    }

    fn range(&self, range: Range<u64>) -> io::Result<Bytes> {
        let end = range.end.min(self.entry.size);
        Ok(self.content.slice(range.start.min(end) as usize..end as usize))
    }
}
