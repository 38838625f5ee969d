//! From values to keys. Indexes are stored, so none of this may ever change.
//!
//! A key has 95 bits of a hash, then a bit that is set for `dedupe_by`, and then 32 bits of room for a load's number.
//! With a billion keys loaded and a billion looked up, the chance that one is mistaken is 1 in 40 billion.

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::compute::cast;
use arrow::datatypes::{DataType, Date32Type, Decimal128Type, Fields, Float64Type, Int64Type};
use arrow::error::ArrowError;
use chrono::{DateTime, Utc};
use lakegate_rules::keys::Key;
use lakegate_sql::Predicate;
use lakegate_sql::column::{ColumnPath, described, missing, present};
use twox_hash::XxHash3_128;

use crate::definition::Definition;

const FOR_DEDUPE: Key = 1 << 32;
const MICROS_IN_A_DAY: i128 = 86_400_000_000;

pub(crate) fn key_of(entry: Key) -> Key {
    entry >> 32 << 32
}

pub(crate) fn is_for_dedupe(key: Key) -> bool {
    key & FOR_DEDUPE != 0
}

/// A definition, bound to the columns of some records.
pub struct KeyReader {
    columns: Vec<ColumnPath>,
    filter: Option<Predicate>,
    is_for_dedupe: bool,
    seed: u64,
}

/// Appends the value of a row, which is not null.
type Encode = Box<dyn Fn(usize, &mut Vec<u8>)>;

impl KeyReader {
    /// Says why, if the columns make no key.
    pub(crate) fn bind(
        definition: &Definition,
        fields: &Fields,
        seed: u64,
        now: DateTime<Utc>,
    ) -> Result<Self, String> {
        let column = |name: &String| match ColumnPath::find(fields, name) {
            Some(path) if path.kind.is_nested() => Err(format!(
                "`{name}` holds {}; a key across objects needs plain values, such as a field's",
                described(&path.kind)
            )),
            path => path.ok_or_else(|| missing(fields, name)),
        };
        let filter = definition.filter.as_ref().map(|sql| Predicate::bind(sql, fields, now)).transpose();
        Ok(Self {
            columns: definition.columns.iter().map(column).collect::<Result<_, _>>()?,
            filter: filter.map_err(|fault| fault.to_string())?,
            is_for_dedupe: definition.is_for_dedupe,
            seed: seed ^ definition.id(),
        })
    }

    /// The positions of the columns that it reads.
    pub(crate) fn columns(&self) -> impl Iterator<Item = usize> {
        self.columns
            .iter()
            .map(|column| column.steps()[0])
            .chain(self.filter.iter().flat_map(Predicate::columns))
    }

    /// The key of each row that has one: some part is not null, and for `dedupe_by` not empty either.
    pub fn read(&self, batch: &RecordBatch) -> Result<Vec<Option<Key>>, ArrowError> {
        let (mut parts, mut has_key) = (Vec::new(), BooleanBuffer::new_unset(batch.num_rows()));
        for column in &self.columns {
            let values = column.read(batch)?;
            let is_present = present(&values);
            let is_given = match values.as_string_opt::<i32>().filter(|_| self.is_for_dedupe) {
                Some(texts) => texts.iter().map(|text| text.is_some_and(|text| !text.is_empty())).collect(),
                None => is_present.clone(),
            };
            has_key = &has_key | &is_given;
            parts.push((is_present, encoder(&values)?));
        }
        if let Some(filter) = &self.filter {
            let truth =
                filter.evaluate(batch).map_err(|error| ArrowError::ComputeError(error.to_string()))?;
            has_key = &has_key & &(&truth.holds | &truth.errors);
        }
        let mut bytes = Vec::new();
        let mut key = |row| {
            bytes.clear();
            for (is_present, encode) in &parts {
                if is_present.value(row) { encode(row, &mut bytes) } else { bytes.push(0) }
            }
            let hash = XxHash3_128::oneshot_with_seed(self.seed, &bytes) >> 33 << 33;
            if self.is_for_dedupe { hash | FOR_DEDUPE } else { hash }
        };
        Ok(has_key.iter().enumerate().map(|(row, has_key)| has_key.then(|| key(row))).collect())
    }
}

/// A value keeps its bytes when its column is widened, so `check` is right about an object that would widen it.
fn encoder(values: &ArrayRef) -> Result<Encode, ArrowError> {
    fn tagged(tag: u8, number: i128, out: &mut Vec<u8>) {
        out.push(tag);
        out.extend(number.to_le_bytes());
    }
    let whole = |tag| {
        let numbers = cast(values, &DataType::Int64)?.as_primitive::<Int64Type>().clone();
        Ok(Box::new(move |row, out: &mut Vec<u8>| tagged(tag, numbers.value(row).into(), out)) as Encode)
    };
    match values.data_type() {
        DataType::Null => Ok(Box::new(|_, _| {})),
        DataType::Timestamp(..) => whole(b't'),
        kind if kind.is_integer() || *kind == DataType::Boolean => whole(b'n'),
        DataType::Date32 => {
            let days = values.as_primitive::<Date32Type>().clone();
            Ok(Box::new(move |row, out| tagged(b't', i128::from(days.value(row)) * MICROS_IN_A_DAY, out)))
        }
        DataType::Decimal128(..) => {
            let units = values.as_primitive::<Decimal128Type>().clone();
            Ok(Box::new(move |row, out| tagged(b'n', units.value(row), out)))
        }
        kind if kind.is_floating() => {
            let floats = cast(values, &DataType::Float64)?.as_primitive::<Float64Type>().clone();
            Ok(Box::new(move |row, out| match floats.value(row) {
                value if value.is_nan() => out.push(b'?'),
                value if value.fract() == 0.0 && value.abs() < 1e38 => tagged(b'n', value as i128, out),
                value => tagged(b'f', value.to_bits().into(), out),
            }))
        }
        _ => {
            let texts = cast(values, &DataType::Binary)?.as_binary::<i32>().clone();
            Ok(Box::new(move |row, out| {
                out.push(b's');
                out.extend(texts.value_length(row).to_le_bytes());
                out.extend_from_slice(texts.value(row));
            }))
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow::array::{Float64Array, Int32Array, StringArray};

    use super::*;

    fn keys(columns: Vec<ArrayRef>) -> Vec<Option<Key>> {
        let batch = RecordBatch::try_from_iter(["a", "b"].into_iter().zip(columns)).unwrap();
        let columns = batch.schema().fields().iter().map(|field| field.name().clone()).collect();
        let definition = Definition { columns, filter: None, is_for_dedupe: true };
        KeyReader::bind(&definition, batch.schema().fields(), 7, DateTime::UNIX_EPOCH)
            .unwrap()
            .read(&batch)
            .unwrap()
    }

    fn texts(values: &[Option<&str>]) -> ArrayRef {
        Arc::new(StringArray::from(values.to_vec()))
    }

    #[test]
    fn a_stored_key_keeps_its_hash() {
        assert_eq!(
            keys(vec![Arc::new(Int32Array::from(vec![1])), texts(&[Some("x")])]),
            [Some(74_689_312_123_909_451_808_068_460_710_652_280_832)]
        );
    }

    #[test]
    fn a_number_is_the_same_key_in_a_wider_type() {
        let doubles = keys(vec![Arc::new(Float64Array::from(vec![5.0, -0.0, 5.5]))]);
        assert_eq!(keys(vec![Arc::new(Int32Array::from(vec![5, 0]))]), doubles[..2]);
        assert_ne!(doubles[0], doubles[2]);
    }

    #[test]
    fn parts_do_not_run_together_and_blanks_are_no_key() {
        let found =
            keys(vec![texts(&[Some("ab"), Some("a"), Some("")]), texts(&[Some("c"), Some("bc"), None])]);
        assert_ne!(found[0], found[1]);
        assert_eq!(found[2], None);
    }
}
