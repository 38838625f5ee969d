//! How often each key occurs. What does not fit in memory goes to a temporary file in sorted runs.

use std::num::NonZero;
use std::{io, thread};

use lakegate_store::SortedRuns;

use super::Key;

const ENTRY_BYTES: usize = size_of::<Key>() + 1;

/// Fewer keys are sorted before a thread has started.
const WORTH_A_THREAD: usize = 1 << 16;

pub struct Counter {
    capacity: usize,
    keys: Vec<Key>,
    /// How much more often some of `keys` occur than they stand there. Most need no such entry.
    repeats: Vec<(Key, u64)>,
    runs: SortedRuns<ENTRY_BYTES>,
}

impl Counter {
    /// It takes the memory of `capacity` keys.
    pub fn new(capacity: usize) -> Self {
        Self { capacity, keys: Vec::new(), repeats: Vec::new(), runs: SortedRuns::default() }
    }

    pub fn add(&mut self, counts: &[(Key, u64)]) -> io::Result<()> {
        if self.size() + counts.len() > self.capacity {
            self.condense();
            if self.size() > self.capacity / 2 {
                self.write_run()?;
            }
        }
        self.keys.extend(counts.iter().map(|(key, _)| key));
        self.repeats
            .extend(counts.iter().filter(|(_, count)| *count > 1).map(|(key, count)| (*key, count - 1)));
        Ok(())
    }

    /// Gives each key once, in ascending order.
    pub fn drain(mut self, mut each: impl FnMut(Key, u64) -> io::Result<()>) -> io::Result<()> {
        self.condense();
        if self.runs.is_empty() {
            return counts(&self.keys, &self.repeats).try_for_each(|(key, count)| each(key, count));
        }
        self.write_run()?;
        drop((self.keys, self.repeats));
        let mut current: Option<(Key, u64)> = None;
        self.runs.merge(|[key @ .., count]| {
            let key = Key::from_be_bytes(key);
            let finished = current.take_if(|(other, _)| *other != key);
            current.get_or_insert((key, 0)).1 += u64::from(count);
            finished.map_or(Ok(()), |(key, total)| each(key, total))
        })?;
        current.map_or(Ok(()), |(key, total)| each(key, total))
    }

    fn size(&self) -> usize {
        self.keys.len() + 2 * self.repeats.len()
    }

    /// Sorts both lists, and leaves each key once in them.
    fn condense(&mut self) {
        let cores = || thread::available_parallelism().map_or(1, NonZero::get);
        let threads = if self.keys.len() < WORTH_A_THREAD { 1 } else { cores() };
        sort(&mut self.keys, threads);
        let repeated = self.keys.chunk_by(Key::eq).filter(|same| same.len() > 1);
        self.repeats.extend(repeated.map(|same| (same[0], same.len() as u64 - 1)));
        self.keys.dedup();
        self.repeats.sort_unstable_by_key(|(key, _)| *key);
        self.repeats.dedup_by(|later, kept| {
            let is_same = later.0 == kept.0;
            kept.1 += if is_same { later.1 } else { 0 };
            is_same
        });
    }

    /// Nearly every count fits in a byte. A larger one is written in parts, which the merge adds up.
    fn write_run(&mut self) -> io::Result<()> {
        self.runs.push(counts(&self.keys, &self.repeats).flat_map(|(key, count)| {
            (0..count.div_ceil(255)).rev().map(move |part| {
                let mut entry = [u8::try_from(count - part * 255).unwrap_or(u8::MAX); ENTRY_BYTES];
                entry[..size_of::<Key>()].copy_from_slice(&key.to_be_bytes());
                entry
            })
        }))?;
        self.keys.clear();
        self.repeats.clear();
        Ok(())
    }
}

/// Both lists are condensed.
fn counts(keys: &[Key], repeats: &[(Key, u64)]) -> impl Iterator<Item = (Key, u64)> {
    let mut repeats = repeats.iter().peekable();
    keys.iter().map(move |key| (*key, 1 + repeats.next_if(|(other, _)| other == key).map_or(0, |it| it.1)))
}

fn sort(keys: &mut [Key], threads: usize) {
    if threads < 2 || keys.len() < WORTH_A_THREAD {
        return keys.sort_unstable();
    }
    let (low, _, high) = keys.select_nth_unstable(keys.len() / threads * (threads / 2));
    thread::scope(|scope| {
        scope.spawn(|| sort(low, threads / 2));
        sort(high, threads - threads / 2);
    });
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn any_number_of_threads_gives_the_same_order() {
        let mut random = fastrand::Rng::with_seed(7);
        let keys = Vec::from_iter((0..3 * WORTH_A_THREAD).map(|_| random.u128(..100_000)));
        let [alone, shared] = [1, 3].map(|threads| {
            let mut keys = keys.clone();
            sort(&mut keys, threads);
            keys
        });
        assert!(alone.is_sorted() && alone == shared);
    }

    #[test]
    fn counts_are_the_same_whether_they_spill_or_not() {
        for (capacity, spills) in [(1, true), (64, true), (100_000, false)] {
            let mut random = fastrand::Rng::with_seed(7);
            let (mut counter, mut expected) = (Counter::new(capacity), BTreeMap::new());
            for _ in 0..200 {
                let batch: Vec<_> = (0..20).map(|_| (random.u128(..900), random.u64(1..600))).collect();
                batch.iter().for_each(|(key, count)| *expected.entry(*key).or_default() += count);
                counter.add(&batch).unwrap();
            }
            assert_eq!(!counter.runs.is_empty(), spills);
            let mut counted = Vec::new();
            let collect = |key, count| {
                counted.push((key, count));
                Ok(())
            };
            counter.drain(collect).unwrap();
            assert_eq!(counted, Vec::from_iter(expected));
        }
    }
}
