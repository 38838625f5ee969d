//! Which batches of a shard may have an offset.
//!
//! Offsets have gaps, so the ranges of two batches never merge. They are kept like the digits of a counter instead:
//! sixteen ranges of one level move to a page, and one range of the next level stands for them. So a million batches
//! take five levels, a new batch reads no page, and an old one reads one for each level.

use chrono::{DateTime, Utc};
use lakegate_context::{Doc, Result};
use lakegate_model::stored::Versioned;
use lakegate_model::{Location, Message, Offset};
use lakegate_store::Store;
use serde::{Deserialize, Serialize};

const PAGE: usize = 16;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Range {
    /// The number of its batch, or of the last of its batches.
    pub(crate) batch: u64,
    level: u8,
    pub(crate) first: Offset,
    pub(crate) last: Offset,
    /// The latest time of a message.
    pub(crate) newest: DateTime<Utc>,
}

/// In the order in which their batches have landed.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Ranges(Vec<Range>);

#[derive(Serialize, Deserialize)]
struct Page {
    version: u32,
    ranges: Ranges,
}

impl Versioned for Page {
    const VERSION: u32 = 1;
}

/// Where the pages of a shard are. Each has only one possible content, so any worker may write it.
pub(crate) struct Pages<'a> {
    pub(crate) store: &'a dyn Store,
    pub(crate) folder: Location,
}

impl Pages<'_> {
    fn of(&self, range: &Range) -> Doc<'_, Page> {
        Doc::new(self.store, self.folder.join(&format!("{}-{:012}.json", range.level, range.batch)))
    }
}

impl Range {
    /// None if there are no messages.
    pub(crate) fn of(batch: u64, messages: &[Message]) -> Option<Self> {
        let offsets = messages.iter().map(|message| &message.offset);
        let (first, last) = (offsets.clone().min()?.clone(), offsets.max()?.clone());
        Some(Self {
            batch,
            level: 0,
            first,
            last,
            newest: messages.iter().map(|message| message.time).max()?,
        })
    }

    pub(crate) fn contains(&self, offset: &Offset) -> bool {
        (&self.first..=&self.last).contains(&offset)
    }

    fn with(self, later: Self) -> Self {
        let (first, last) = (self.first.min(later.first), self.last.max(later.last));
        Self { first, last, newest: self.newest.max(later.newest), ..later }
    }
}

impl Ranges {
    pub(crate) fn batches(&self) -> u64 {
        self.0.last().map_or(0, |range| range.batch)
    }

    pub(crate) fn whole(&self) -> Option<Range> {
        self.0.iter().cloned().reduce(Range::with)
    }

    pub(crate) fn push(&mut self, range: Range, pages: &Pages) -> Result<()> {
        let level = range.level;
        self.0.push(range);
        let Some(start) = self.0.len().checked_sub(PAGE).filter(|start| self.0[*start].level == level) else {
            return Ok(());
        };
        let ranges = Self(self.0.split_off(start));
        let Some(whole) = ranges.whole().map(|whole| Range { level: level + 1, ..whole }) else {
            return Ok(());
        };
        pages.of(&whole).overwrite(&Page { version: Page::VERSION, ranges })?;
        self.push(whole, pages)
    }

    /// The ranges of the single batches that overlap `wanted`.
    pub(crate) fn overlapping(&self, wanted: &Range, pages: &Pages) -> Result<Vec<Range>> {
        let mut found = Vec::new();
        for range in self.0.iter().filter(|range| range.first <= wanted.last && wanted.first <= range.last) {
            match range.level {
                0 => found.push(range.clone()),
                _ => found.extend(pages.of(range).require()?.ranges.overlapping(wanted, pages)?),
            }
        }
        Ok(found)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicU64, Ordering};

    use lakegate_store::memory::{MemoryStore, Transport};

    use super::*;

    fn range(batch: u64) -> Range {
        let (first, last) = ((batch * 10).into(), (batch * 10 + 5).into());
        Range { batch, level: 0, first, last, newest: DateTime::UNIX_EPOCH }
    }

    #[test]
    fn a_million_batches_cost_no_more_than_a_few() {
        const BATCHES: u64 = 1_000_000;
        let requests = Arc::new(AtomicU64::new(0));
        let counted = Arc::clone(&requests);
        let store = MemoryStore::default().through(move |_| {
            counted.fetch_add(1, Ordering::Relaxed);
            Transport::Delivered
        });
        let pages = Pages { store: &store, folder: Location::S3 { bucket: "b".into(), key: "pages".into() } };
        let (mut ranges, spent) = (Ranges::default(), || requests.swap(0, Ordering::Relaxed));
        for batch in 1..=BATCHES {
            ranges.push(range(batch), &pages).unwrap();
            assert!(ranges.0.len() < 5 * PAGE);
        }
        assert!(spent() <= BATCHES / 15);
        assert_eq!((ranges.overlapping(&range(BATCHES + 1), &pages).unwrap(), spent()), (vec![], 0));
        for batch in [1, 16, 17, 65_536, 777_777, BATCHES] {
            assert_eq!(ranges.overlapping(&range(batch), &pages).unwrap(), [range(batch)]);
            assert!(spent() <= 4);
        }
        let gap = Range { first: 16.into(), last: 19.into(), ..range(1) };
        assert_eq!(ranges.overlapping(&gap, &pages).unwrap(), []);
    }
}
