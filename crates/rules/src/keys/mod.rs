//! Counting keys and looking them up, in bounded memory.
//!
//! A key stands for its values as a 128-bit hash under a seed that each process draws at random. Among a billion
//! different keys, the chance that any two are taken for one is below 1 in 10^15, although
//! 16 of the bits may name a group.

mod counter;
mod frequencies;
mod set;

use std::sync::{Arc, LazyLock};

use arrow::array::{ArrayRef, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::DataType;
use arrow::error::ArrowError;
use arrow::row::{RowConverter, SortField};
use lakegate_sql::cast::lenient;
use lakegate_sql::column::{ColumnPath, present};
use twox_hash::XxHash3_128;

use crate::state::floats;

pub use self::counter::Counter;
pub(crate) use self::frequencies::{Counts, KeyFrequencies};
pub use self::set::KeySet;

pub type Key = u128;

/// How many keys a counter, or the counters of one pass together, hold before they spill: 32 MiB.
pub const KEYS_IN_MEMORY: usize = 1 << 21;

static SEED: LazyLock<u64> = LazyLock::new(|| fastrand::u64(..));

pub struct KeyColumns {
    pub parts: Vec<(ColumnPath, DataType)>,
    converter: RowConverter,
}

pub struct Keys {
    pub keys: Vec<Key>,
    /// For each part, where it is not null.
    pub(crate) present: Vec<BooleanBuffer>,
    /// Where no part turned null on its way to the type in which it is compared.
    pub(crate) converted: BooleanBuffer,
}

impl KeyColumns {
    pub fn new(parts: Vec<(ColumnPath, DataType)>) -> Result<Self, ArrowError> {
        let field = |kind: &DataType| {
            SortField::new(if kind.is_floating() { DataType::Float64 } else { kind.clone() })
        };
        let converter = RowConverter::new(parts.iter().map(|(_, kind)| field(kind)).collect())?;
        Ok(Self { parts, converter })
    }

    pub fn read(&self, batch: &RecordBatch) -> Result<Keys, ArrowError> {
        let mut converted = BooleanBuffer::new_set(batch.num_rows());
        let (mut columns, mut presence) = (Vec::new(), Vec::new());
        for (column, kind) in &self.parts {
            let written = column.read(batch)?;
            let values = canonical(lenient(&written, kind)?)?;
            let is_present = present(&values);
            converted = &converted & &(&is_present | &!&present(&written));
            presence.push(is_present);
            columns.push(values);
        }
        let seed = *SEED;
        let rows = self.converter.convert_columns(&columns)?;
        let keys = rows.iter().map(|row| XxHash3_128::oneshot_with_seed(seed, row.data())).collect();
        Ok(Keys { keys, present: presence, converted })
    }
}

impl Keys {
    /// Where no part is null.
    pub fn complete(&self) -> BooleanBuffer {
        self.present.iter().fold(BooleanBuffer::new_set(self.keys.len()), |all, part| &all & part)
    }

    /// Where every part is null.
    pub(crate) fn blank(&self) -> BooleanBuffer {
        self.present.iter().fold(BooleanBuffer::new_set(self.keys.len()), |all, part| &all & &!part)
    }

    /// The keys of `rows`, with counts. A common key is there about once, and any key may be there again.
    pub(crate) fn counted(&self, rows: &BooleanBuffer) -> Vec<(Key, u64)> {
        let mut counts: Vec<(Key, u64)> = Vec::with_capacity(rows.count_set_bits());
        let mut recent = [usize::MAX; 1 << 10];
        for key in rows.set_indices().map(|row| self.keys[row]) {
            let place = &mut recent[slot(key, 10)];
            match counts.get_mut(*place).filter(|(other, _)| *other == key) {
                Some((_, count)) => *count += 1,
                None => {
                    *place = counts.len();
                    counts.push((key, 1));
                }
            }
        }
        counts
    }
}

/// Its place in a table of `2^bits`. The lowest bits of a key may be no part of its hash.
fn slot(key: Key, bits: u32) -> usize {
    (key >> (Key::BITS - bits)) as usize
}

/// As in Spark, there is one zero and one NaN.
fn canonical(values: ArrayRef) -> Result<ArrayRef, ArrowError> {
    if !values.data_type().is_floating() {
        return Ok(values);
    }
    let one_spelling = |value: f64| if value.is_nan() { f64::NAN } else { value + 0.0 };
    Ok(Arc::new(floats(&values)?.unary::<_, arrow::datatypes::Float64Type>(one_spelling)))
}
