//! A quarantine file, as the records of each object that it has some of.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use lakegate_context::{DatasetContext, Error, RangeStream, Result};
use lakegate_ledger::{Commit, Part};
use lakegate_model::{Quarantined, stored};
use lakegate_reader::Dialect;
use lakegate_store::{Entry, Object};

/// What the records in a quarantine file have come from.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    pub key: &'a str,
    pub dialect: Option<&'a Dialect>,
    /// Of a delivery.
    pub parts: &'a [Part],
}

/// The lines of one object.
pub struct SetAside<'a> {
    pub part: usize,
    pub key: &'a str,
    pub dialect: Option<&'a Dialect>,
    /// For a part of a delivery, it has that part's location.
    pub lines: Arc<dyn Object>,
}

impl<'a> Origin<'a> {
    pub fn of(commit: &'a Commit) -> Self {
        Self { key: &commit.key, dialect: commit.quarantine_dialect(), parts: commit.parts() }
    }

    pub fn split(self, cx: DatasetContext, file: Arc<dyn Object>) -> Result<Vec<SetAside<'a>>> {
        if self.parts.is_empty() {
            return Ok(vec![SetAside { part: 0, key: self.key, dialect: self.dialect, lines: file }]);
        }
        // The lines of a part lie together.
        let (mut ranges, mut end) = (BTreeMap::<usize, Range<u64>>::new(), 0);
        for line in BufReader::new(file.stream()?).split(b'\n') {
            let (line, start) = (line?, end);
            let record: Quarantined = stored::decode(&line)
                .map_err(|cause| Error::Stored { location: file.entry().location.clone(), cause })?;
            end = file.entry().size.min(start + line.len() as u64 + 1);
            ranges.entry(record.part.unwrap_or(0)).or_insert(start..end).end = end;
        }
        let of_part = |(part, range): (usize, Range<u64>)| {
            let Part { key, dialect, .. } = self.parts.get(part).ok_or_else(|| {
                Error::Corrupt(format!(
                    "`{}` names a part that its delivery does not have",
                    file.entry().location
                ))
            })?;
            let entry = Entry {
                location: cx.dataset.source.join(key),
                size: range.end - range.start,
                ..file.entry().clone()
            };
            let lines = Arc::new(Slice { file: Arc::clone(&file), start: range.start, entry });
            Ok(SetAside { part, key, dialect: dialect.as_ref().or(self.dialect), lines })
        };
        ranges.into_iter().map(of_part).collect()
    }
}

struct Slice {
    file: Arc<dyn Object>,
    start: u64,
    entry: Entry,
}

impl Object for Slice {
    fn entry(&self) -> &Entry {
        &self.entry
    }

    fn stream(&self) -> io::Result<Box<dyn Read + Send + '_>> {
        Ok(Box::new(RangeStream::new(self)))
    }

    fn range(&self, range: Range<u64>) -> io::Result<Bytes> {
        let [start, end] = [range.start, range.end].map(|at| self.start + at.min(self.entry.size));
        self.file.range(start..end)
    }
}
