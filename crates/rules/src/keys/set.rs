//! A set of keys: the first in memory, and any further ones in a temporary file.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;

use arrow::array::BooleanBufferBuilder;
use arrow::buffer::BooleanBuffer;

use super::{Counter, KEYS_IN_MEMORY, Key, slot};

/// A look-up on disk reads one block of so many keys.
const BLOCK: usize = 64;
const KEY_BYTES: usize = size_of::<Key>();
const FILTER_BITS: u32 = 22;

/// Its keys ascend from `low`, through the blocks of the file, to `tail`.
pub struct KeySet {
    capacity: usize,
    low: Vec<Key>,
    file: Option<File>,
    /// The last key of each block in the file.
    block_ends: Vec<Key>,
    /// What does not fill a block yet.
    tail: Vec<Key>,
    /// A bit for each slot that has a key, which answers for most of the keys that are not in the set.
    filter: Vec<u64>,
}

impl KeySet {
    pub fn new(capacity: usize) -> Self {
        let (low, file, block_ends, tail, filter) = Default::default();
        Self { capacity, low, file, block_ends, tail, filter }
    }

    pub fn of(counter: Counter) -> io::Result<Self> {
        let mut set = Self::new(KEYS_IN_MEMORY);
        counter.drain(|key, _| set.push(key))?;
        Ok(set)
    }

    /// Keys must come in ascending order.
    pub fn push(&mut self, key: Key) -> io::Result<()> {
        let slot = slot(key, FILTER_BITS);
        self.filter.resize(slot / 64 + 1, 0);
        self.filter[slot / 64] |= 1 << (slot % 64);
        if self.low.len() < self.capacity {
            self.low.push(key);
            return Ok(());
        }
        self.tail.push(key);
        if self.tail.len() == BLOCK {
            let file = match &mut self.file {
                Some(file) => file,
                empty => empty.insert(tempfile::tempfile()?),
            };
            file.write_all(&self.tail.drain(..).flat_map(Key::to_le_bytes).collect::<Vec<_>>())?;
            self.block_ends.push(key);
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.low.is_empty() && self.block_ends.is_empty() && self.tail.is_empty()
    }

    pub fn find(&self, keys: &[Key]) -> io::Result<BooleanBuffer> {
        let may_have = BooleanBuffer::collect_bool(keys.len(), |row| {
            let slot = slot(keys[row], FILTER_BITS);
            self.filter.get(slot / 64).is_some_and(|bits| bits >> (slot % 64) & 1 == 1)
        });
        let mut found = BooleanBufferBuilder::new(keys.len());
        found.append_n(keys.len(), false);
        for row in may_have.set_indices() {
            found.set_bit(row, self.rank(keys[row])?.is_some());
        }
        Ok(found.finish())
    }

    /// How many keys come before `key`, if it is in the set.
    pub fn rank(&self, key: Key) -> io::Result<Option<usize>> {
        if self.low.last().is_some_and(|last| key <= *last) {
            return Ok(self.low.binary_search(&key).ok());
        }
        let block = self.block_ends.partition_point(|end| *end < key);
        let before = self.low.len() + block * BLOCK;
        let Some(file) = self.file.as_ref().filter(|_| block < self.block_ends.len()) else {
            return Ok(self.tail.binary_search(&key).ok().map(|at| before + at));
        };
        let mut keys = [[0; KEY_BYTES]; BLOCK];
        file.read_exact_at(keys.as_flattened_mut(), (block * BLOCK * KEY_BYTES) as u64)?;
        Ok(keys.binary_search_by_key(&key, |bytes| Key::from_le_bytes(*bytes)).ok().map(|at| before + at))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_found_in_memory_in_the_file_and_in_the_tail() {
        for capacity in [0, 10, 1_000] {
            let mut set = KeySet::new(capacity);
            let key = |number: Key| number << 104;
            (1..=300).for_each(|number| set.push(key(3 * number)).unwrap());
            assert_eq!(set.file.is_some(), capacity < 300);
            let found = set.find(&Vec::from_iter((0..1_000).map(key))).unwrap();
            assert_eq!(Vec::from_iter(found.set_indices()), Vec::from_iter((3..=900).step_by(3)));
            assert!((1..=300).all(|number| set.rank(key(3 * number)).unwrap() == Some(number as usize - 1)));
        }
    }
}
