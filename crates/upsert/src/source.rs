//! The three places that records come from, all read with the same columns.

use std::collections::HashMap;

use arrow::array::RecordBatch;
use arrow::buffer::BooleanBuffer;
use lakegate_context::{Error, Result};
use lakegate_reader::Records;
use lakegate_store::Entry;

/// In the order in which they win a tie within one run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Origin {
    Tombstones,
    Table,
    Log,
}

/// Where a record is. Its row is counted from 0, among those that are not deleted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Address {
    pub(crate) origin: Origin,
    pub(crate) file: u32,
    pub(crate) row: u32,
}

type Read<'a> = Box<dyn Fn(&[Entry]) -> Result<Records> + 'a>;

pub(crate) struct Source<'a> {
    pub(crate) origin: Origin,
    pub(crate) files: Vec<Entry>,
    pub(crate) read: Read<'a>,
}

/// Consecutive rows of one file.
pub(crate) struct Rows {
    pub(crate) first: Address,
    pub(crate) records: RecordBatch,
}

/// Some rows of the files of one source, with a bit for each.
#[derive(Default)]
pub(crate) struct RowSet(HashMap<u32, Vec<u64>>);

impl Source<'_> {
    /// Reads the files that `is_wanted`, by their numbers. With `columns`, the others may be null.
    pub(crate) fn scan<T: Send>(
        &self,
        is_wanted: impl Fn(u32) -> bool,
        columns: Option<&[usize]>,
        map: impl Fn(Rows) -> Result<T> + Sync,
        fold: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let wanted = || self.files.iter().zip(0..).filter(|(_, number)| is_wanted(*number));
        let numbers: HashMap<_, _> = wanted().map(|(file, number)| (&file.location, number)).collect();
        if numbers.is_empty() {
            return Ok(());
        }
        let (origin, records) =
            (self.origin, (self.read)(&Vec::from_iter(wanted().map(|(file, _)| file.clone())))?);
        let mut fold = fold;
        columns.map_or_else(|| records.clone(), |columns| records.needing_only(columns)).scan(
            |batch| {
                if batch.records.num_rows() == 0 {
                    return Ok(None);
                }
                let too_long = |_| Error::Invalid(format!("`{}` has too many rows to merge", batch.source()));
                let end = u32::try_from(batch.line(batch.records.num_rows() - 1)).map_err(too_long)?;
                let first = Address {
                    origin,
                    file: numbers[batch.source()],
                    row: end - batch.records.num_rows() as u32,
                };
                map(Rows { first, records: batch.records }).map(Some)
            },
            |mapped| mapped.map_or(Ok(()), &mut fold),
        )?;
        Ok(())
    }
}

impl Rows {
    pub(crate) fn address(&self, row: usize) -> Address {
        Address { row: self.first.row + row as u32, ..self.first }
    }

    pub(crate) fn among(&self, set: &RowSet) -> BooleanBuffer {
        let words = set.0.get(&self.first.file).map_or(&[][..], Vec::as_slice);
        BooleanBuffer::collect_bool(self.records.num_rows(), |row| {
            has_bit(words, self.first.row as usize + row)
        })
    }
}

fn has_bit(words: &[u64], bit: usize) -> bool {
    words.get(bit / 64).is_some_and(|word| word >> (bit % 64) & 1 == 1)
}

impl RowSet {
    pub(crate) fn insert(&mut self, Address { file, row, .. }: Address) {
        let (words, word) = (self.0.entry(file).or_default(), row as usize / 64);
        words.resize(words.len().max(word + 1), 0);
        words[word] |= 1 << (row % 64);
    }

    pub(crate) fn has_file(&self, file: u32) -> bool {
        self.0.contains_key(&file)
    }

    pub(crate) fn count_in(&self, file: u32) -> u64 {
        self.0.get(&file).into_iter().flatten().map(|word| u64::from(word.count_ones())).sum()
    }

    /// In order.
    pub(crate) fn rows_in(&self, file: u32) -> impl Iterator<Item = u64> {
        let words = self.0.get(&file).map_or(&[][..], Vec::as_slice);
        (0..words.len() * 64).filter(|bit| has_bit(words, *bit)).map(|bit| bit as u64)
    }
}
