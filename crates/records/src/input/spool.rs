//! A temporary file that stands in for an object, for content that must be unpacked or converted before it is read.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use bytes::Bytes;
use lakegate_store::{Entry, Error, Object};

use super::unpacked;

pub(crate) struct Spool {
    entry: Entry,
    file: File,
}

/// Its errors are the store's kind, so that a full disk is never taken for a damaged file.
pub(crate) struct SpoolWriter {
    entry: Entry,
    file: BufWriter<File>,
}

fn scratch(entry: &Entry, error: io::Error) -> io::Error {
    Error::from_io("use the temporary folder for", &entry.location, error).into()
}

impl Spool {
    /// `object` without its compression.
    pub(crate) fn unpacking(object: &dyn Object) -> io::Result<Self> {
        let mut writer = SpoolWriter::new(object.entry())?;
        io::copy(&mut unpacked(object)?.0, &mut writer)?;
        writer.finish()
    }

    pub(crate) fn shared(self) -> Arc<dyn Object> {
        Arc::new(self)
    }

    pub(crate) fn file(&self) -> &File {
        &self.file
    }
}

impl SpoolWriter {
    pub(crate) fn new(original: &Entry) -> io::Result<Self> {
        let file = tempfile::tempfile().map_err(|error| scratch(original, error))?;
        Ok(Self {
            entry: Entry { size: 0, ..original.clone() },
            file: BufWriter::with_capacity(1 << 18, file),
        })
    }

    pub(crate) fn finish(self) -> io::Result<Spool> {
        let file = self.file.into_inner().map_err(|error| scratch(&self.entry, error.into_error()))?;
        Ok(Spool { entry: self.entry, file })
    }
}

impl Write for SpoolWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.file.write(bytes).map_err(|error| scratch(&self.entry, error))?;
        self.entry.size += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Object for Spool {
    fn entry(&self) -> &Entry {
        &self.entry
    }

    fn stream(&self) -> io::Result<Box<dyn Read + Send + '_>> {
        Ok(Box::new(SpoolReader { spool: self, position: 0 }))
    }

    fn range(&self, range: Range<u64>) -> io::Result<Bytes> {
        let mut bytes = Vec::new();
        SpoolReader { spool: self, position: range.start }
            .take(range.end - range.start)
            .read_to_end(&mut bytes)?;
        Ok(bytes.into())
    }
}

struct SpoolReader<'a> {
    spool: &'a Spool,
    position: u64,
}

impl Read for SpoolReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self
            .spool
            .file
            .read_at(buffer, self.position)
            .map_err(|error| scratch(&self.spool.entry, error))?;
        self.position += count as u64;
        Ok(count)
    }
}
