//! One file of the index. It never changes, and is read in ranges.
//!
//! ```text
//! entries   16 bytes each, ascending: a key, with the number of its load in the last 32 bits
//! pages     for each equal share of the range of keys: the number of its first entry, and a Bloom filter
//! end       the number of entries
//! loads     96 bytes each
//! ```
//!
//! A key that is absent, as most are, costs the 144 bytes of its page.

use std::io::{self, BufWriter, IntoInnerError, Seek, Write};
use std::ops::Range;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use lakegate_context::{Error, Result};
use lakegate_ledger::AttemptId;
use lakegate_model::Location;
use lakegate_rules::keys::Key;
use lakegate_store::{MemoryObject, Object, Store, Upload, par_map};
use serde::{Deserialize, Serialize};
use tempfile::SpooledTempFile;

use crate::hash::key_of;

const ENTRY_BYTES: u64 = 16;
/// At 16 bits a key, the filter errs about once in a thousand.
const KEYS_IN_A_PAGE: u64 = 64;
const FILTER_BYTES: usize = 128;
const PAGE_BYTES: u64 = 8 + FILTER_BYTES as u64;
const LOAD_BYTES: u64 = 96;
/// A file up to this size is read whole.
const SMALL_BYTES: u64 = 256 << 10;
const LONGEST_READ: u64 = 4 << 20;
const STRIDE: u64 = 1 << 16;

/// The commit that brought some keys, if that was made.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Load {
    /// Empty for the rows that lakegate has not loaded.
    pub(crate) slot: String,
    pub(crate) attempt: String,
    pub(crate) at: DateTime<Utc>,
    pub(crate) keys: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Segment {
    pub(crate) name: String,
    pub(crate) entries: u64,
    pub(crate) pages: u64,
    pub(crate) loads: u64,
    /// The number of the last claim that it has.
    pub(crate) through: u64,
}

pub(crate) struct SegmentWriter {
    segment: Segment,
    out: BufWriter<Box<dyn Upload>>,
    /// They follow the entries, and so have to wait.
    pages: BufWriter<SpooledTempFile>,
    /// The pages that have been begun, and the filter of the last.
    begun: u64,
    filter: [u8; FILTER_BYTES],
}

pub(crate) struct SegmentReader<'s> {
    segment: &'s Segment,
    object: Arc<dyn Object>,
}

impl Segment {
    fn page_of(&self, key: Key) -> u64 {
        (((key >> 64) * u128::from(self.pages)) >> 64) as u64
    }

    fn page_at(&self, page: u64) -> u64 {
        self.entries * ENTRY_BYTES + page * PAGE_BYTES
    }

    fn load_at(&self, load: u64) -> u64 {
        self.page_at(self.pages) + 8 + load * LOAD_BYTES
    }

    pub(crate) fn is_small(&self) -> bool {
        self.load_at(self.loads) <= SMALL_BYTES
    }

    pub(crate) fn open(&self, store: &dyn Store, folder: &Location) -> Result<SegmentReader<'_>> {
        let location = folder.join(&self.name);
        let mut object = store.open(&location)?;
        if object.entry().size != self.load_at(self.loads) {
            // What is cut short is as good as gone, and the index is built again.
            return Err(lakegate_store::Error::NotFound(location).into());
        }
        if self.is_small() {
            object = Arc::new(MemoryObject::new(location, object.range(0..SMALL_BYTES)?));
        }
        Ok(SegmentReader { segment: self, object })
    }
}

/// The bytes and bits of a key in its page's filter. The page already depends on the key's first bits.
fn bits_of(key: Key) -> impl Iterator<Item = (usize, u8)> {
    let next = |state: &u64| Some(state.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(1));
    let bits = std::iter::successors(Some((key >> 32) as u64), next).skip(1).take(8).map(|state| state >> 54);
    bits.map(|bit| (bit as usize / 8, 1 << (bit % 8)))
}

fn number_at(bytes: &[u8], at: usize) -> u64 {
    bytes[at..].first_chunk().map_or(0, |number| u64::from_be_bytes(*number))
}

impl SegmentWriter {
    /// For up to `most` entries.
    pub(crate) fn new(store: &dyn Store, folder: &Location, most: u64) -> Result<Self> {
        let (name, pages) = (AttemptId::random().as_str().to_owned(), most.div_ceil(KEYS_IN_A_PAGE).max(1));
        Ok(Self {
            out: BufWriter::with_capacity(1 << 18, store.upload(&folder.join(&name))?),
            segment: Segment { name, entries: 0, pages, loads: 0, through: 0 },
            pages: BufWriter::new(SpooledTempFile::new(4 << 20)),
            begun: 0,
            filter: [0; FILTER_BYTES],
        })
    }

    pub(crate) fn entries(&self) -> u64 {
        self.segment.entries
    }

    /// Keys must come in ascending order.
    pub(crate) fn push(&mut self, key: Key, load: u32) -> io::Result<()> {
        self.turn_to(self.segment.page_of(key))?;
        bits_of(key).for_each(|(byte, bit)| self.filter[byte] |= bit);
        self.segment.entries += 1;
        self.out.write_all(&(key | Key::from(load)).to_be_bytes())
    }

    fn turn_to(&mut self, page: u64) -> io::Result<()> {
        while self.begun <= page {
            if self.begun > 0 {
                self.pages.write_all(&std::mem::replace(&mut self.filter, [0; FILTER_BYTES]))?;
            }
            self.pages.write_all(&self.segment.entries.to_be_bytes())?;
            self.begun += 1;
        }
        Ok(())
    }

    pub(crate) fn finish(mut self, loads: &[Load]) -> Result<Segment> {
        self.turn_to(self.segment.pages)?;
        let mut pages = self.pages.into_inner().map_err(IntoInnerError::into_error)?;
        pages.rewind()?;
        io::copy(&mut pages, &mut self.out)?;
        for Load { slot, attempt, at, keys } in loads {
            write!(self.out, "{slot:48.48}{attempt:32.32}")?;
            self.out.write_all([at.timestamp_micros().to_be_bytes(), keys.to_be_bytes()].as_flattened())?;
        }
        self.out.into_inner().map_err(IntoInnerError::into_error)?.finish()?;
        Ok(Segment { loads: loads.len() as u64, ..self.segment })
    }
}

impl SegmentReader<'_> {
    /// The entries that have one of `keys`, which ascend.
    pub(crate) fn find(&self, keys: &[Key]) -> Result<Vec<Key>> {
        let page = |key: &Key| {
            let start = self.segment.page_at(self.segment.page_of(*key));
            start..start + PAGE_BYTES + 8
        };
        let candidates = self.gather(keys, page, |key, page, candidates| {
            if bits_of(*key).all(|(byte, bit)| page[8 + byte] & bit != 0) {
                let [start, end] =
                    [0, PAGE_BYTES as usize].map(|at| number_at(page, at).saturating_mul(ENTRY_BYTES));
                candidates.push((*key, start..end));
            }
        })?;
        self.gather(
            &candidates,
            |(_, entries)| entries.clone(),
            |(key, _), entries, found| {
                let entries = entries.as_chunks().0.iter().map(|entry| Key::from_be_bytes(*entry));
                found.extend(entries.filter(|entry| key_of(*entry) == *key));
            },
        )
    }

    /// By their numbers, which ascend.
    pub(crate) fn loads(&self, numbers: &[u32]) -> Result<Vec<Load>> {
        let place = |number: &u32| {
            self.segment.load_at((*number).into())..self.segment.load_at(u64::from(*number) + 1)
        };
        self.gather(numbers, place, |_, bytes, loads| {
            let [slot, attempt] =
                [0..48, 48..80].map(|text| String::from_utf8_lossy(bytes[text].trim_ascii()).into_owned());
            let at = DateTime::from_timestamp_micros(number_at(bytes, 80).cast_signed()).unwrap_or_default();
            loads.push(Load { slot, attempt, at, keys: number_at(bytes, 88) });
        })
    }

    pub(crate) fn all_loads(&self) -> Result<Vec<Load>> {
        self.loads(&Vec::from_iter(0..self.segment.loads as u32))
    }

    /// All entries, a stride at a time.
    pub(crate) fn strides(&self) -> impl Iterator<Item = Result<Vec<Key>>> {
        (0..self.segment.entries).step_by(STRIDE as usize).map(|first| {
            let bytes = self
                .object
                .range(first * ENTRY_BYTES..(first + STRIDE).min(self.segment.entries) * ENTRY_BYTES)?;
            Ok(bytes.as_chunks().0.iter().map(|entry| Key::from_be_bytes(*entry)).collect())
        })
    }

    /// Shows `look` the bytes of each item. Their places ascend, and those close together share a read.
    fn gather<I: Sync, T: Send>(
        &self,
        items: &[I],
        place: impl Fn(&I) -> Range<u64> + Sync,
        look: impl Fn(&I, &[u8], &mut Vec<T>) + Sync,
    ) -> Result<Vec<T>> {
        let entry = self.object.entry();
        // What costs as much to pass over as another read does.
        let gap = if matches!(entry.location, Location::Local(_)) { 4 << 10 } else { 512 << 10 };
        let mut reads = Vec::<(Range<u64>, Range<usize>)>::new();
        for (at, bytes) in items.iter().map(&place).enumerate() {
            let last = reads.last_mut();
            if bytes.end > entry.size
                || bytes.start > bytes.end
                || last.as_ref().is_some_and(|(read, _)| bytes.start < read.start)
            {
                return Err(lakegate_store::Error::NotFound(entry.location.clone()).into());
            }
            match last
                .filter(|(read, _)| bytes.start <= read.end + gap && bytes.end - read.start <= LONGEST_READ)
            {
                Some((read, items)) => (read.end, items.end) = (read.end.max(bytes.end), at + 1),
                None => reads.push((bytes, at..at + 1)),
            }
        }
        // Local reads are too quick to be worth a thread each.
        let shares: Vec<_> = reads.chunks(reads.len().div_ceil(64).max(1)).collect();
        let found = par_map(&shares, |reads| {
            let mut found = Vec::new();
            for (read, own) in *reads {
                let bytes = self.object.range(read.clone())?;
                for item in &items[own.clone()] {
                    let Range { start, end } = place(item);
                    look(
                        item,
                        &bytes[(start - read.start) as usize..(end - read.start) as usize],
                        &mut found,
                    );
                }
            }
            Ok::<_, Error>(found)
        })?;
        Ok(found.into_iter().flatten().collect())
    }
}

#[cfg(test)]
mod tests {
    use lakegate_store::LocalStore;

    use super::*;

    #[test]
    fn a_segment_has_exactly_its_keys_and_loads() {
        let (folder, mut rng) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(1));
        let folder = Location::Local(folder.path().into());
        let load = Load { slot: "k-000001".into(), attempt: "a".into(), at: DateTime::UNIX_EPOCH, keys: 9 };
        for count in [0, 1, 65, 70_000] {
            let mut keys: Vec<_> =
                (0..2 * count).map(|_| key_of(rng.u128(..))).chain([0, key_of(Key::MAX)]).collect();
            keys.sort_unstable();
            let stored: Vec<_> =
                keys.iter().skip(count % 2).step_by(2).flat_map(|key| [*key, key | 1]).collect();
            let mut writer = SegmentWriter::new(&LocalStore, &folder, stored.len() as u64).unwrap();
            stored.iter().for_each(|entry| writer.push(key_of(*entry), *entry as u32).unwrap());
            let segment = writer.finish(&[load.clone(), load.clone()]).unwrap();
            let reader = segment.open(&LocalStore, &folder).unwrap();
            assert_eq!(reader.find(&keys).unwrap(), stored);
            assert_eq!(reader.strides().flat_map(Result::unwrap).collect::<Vec<_>>(), stored);
            assert_eq!(reader.all_loads().unwrap(), [load.clone(), load.clone()]);
        }
    }
}
