//! Finding the records of a quarantine file again in their object.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::io::{BufRead, BufReader};

use arrow::buffer::BooleanBuffer;
use lakegate_context::{Error, Result};
use lakegate_model::{Location, Quarantined, stored};
use lakegate_reader::Batch;
use lakegate_store::Object;

/// A record is known by its line and its text, since one line may hold many, and since other read settings
/// may cut the same lines into other records.
pub struct RowFilter {
    /// In order, each with the `copies` of its line.
    entries: Vec<(Entry, Option<u64>)>,
    /// In a delivery, the number of each object.
    parts: HashMap<Location, usize>,
    /// The lengths of the texts that are only a beginning.
    cut_lengths: Vec<usize>,
    /// Whether the format has rows rather than text, so that a number says it all.
    is_by_number: bool,
    hasher: RandomState,
}

/// A part, a line, the hash of a text, and whether that text is cut.
type Entry = (usize, u64, u64, bool);

impl RowFilter {
    pub fn of(quarantine: &dyn Object, parts: &[Location], is_by_number: bool) -> Result<Self> {
        let parts = parts.iter().cloned().zip(0..).collect();
        let mut selection = Self {
            entries: Vec::new(),
            parts,
            cut_lengths: Vec::new(),
            is_by_number,
            hasher: RandomState::new(),
        };
        for line in BufReader::new(quarantine.stream()?).split(b'\n') {
            let damaged = |cause| Error::Stored { location: quarantine.entry().location.clone(), cause };
            let record: Quarantined = stored::decode(&line?).map_err(damaged)?;
            let text = record.text().unwrap_or_default();
            selection.entries.push((
                selection.entry(record.part.unwrap_or(0), record.line, &text, record.cut),
                record.copies,
            ));
            if record.cut && !selection.cut_lengths.contains(&text.len()) {
                selection.cut_lengths.push(text.len());
            }
        }
        selection.entries.sort_unstable();
        Ok(selection)
    }

    pub fn count(&self) -> u64 {
        self.entries.len() as u64
    }

    /// Whether `dedupe_by` took each record for the first of its key.
    pub fn has_only_firsts(&self) -> bool {
        self.entries.iter().all(|(_, copies)| copies.is_some())
    }

    /// Takes the other malformed records out of `batch`, and marks those of its rows that are selected. Without a
    /// filter, all are.
    pub(crate) fn select(filter: Option<&Self>, batch: &mut Batch) -> BooleanBuffer {
        let Some(filter) = filter else { return BooleanBuffer::new_set(batch.records.num_rows()) };
        let source = batch.source().clone();
        batch.rejected.retain(|record| filter.find(&source, record.line, &record.raw).is_some());
        BooleanBuffer::collect_bool(batch.records.num_rows(), |row| {
            filter.find(&source, batch.line(row), batch.raw(row).unwrap_or_default()).is_some()
        })
    }

    /// The `copies` of a record, if it is selected.
    pub fn find(&self, source: &Location, line: u64, text: &[u8]) -> Option<Option<u64>> {
        let part = if self.parts.is_empty() { 0 } else { *self.parts.get(source)? };
        let listed = |text, is_cut| {
            let at =
                self.entries.binary_search_by_key(&self.entry(part, line, text, is_cut), |(entry, _)| *entry);
            Some(self.entries[at.ok()?].1)
        };
        listed(text, false)
            .or_else(|| self.cut_lengths.iter().find_map(|&length| listed(text.get(..length)?, true)))
    }

    fn entry(&self, part: usize, line: u64, text: &[u8], is_cut: bool) -> Entry {
        (part, line, if self.is_by_number { 0 } else { self.hasher.hash_one(text) }, is_cut)
    }
}
