//! Single values, whatever Arrow type they come in.

use arrow::array::{Array, AsArray};
use arrow::datatypes::{
    ArrowPrimitiveType, DataType, Date32Type, Decimal128Type, DecimalType, Float32Type, Float64Type,
    Int8Type, Int16Type, Int32Type, Int64Type, TimestampMicrosecondType,
};
use chrono::{DateTime, NaiveDate, SecondsFormat};
use lakegate_model::ColumnType;
use twox_hash::XxHash3_64;

/// The most characters of a text that are kept for showing.
pub(crate) const SHOWN_CHARACTERS: usize = 100;

/// A value that is not null. What it means depends on its column's type.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Value<'a> {
    /// An integer, a boolean, or the units of a decimal, a date or a time.
    Whole(i128),
    /// The bits of a float.
    Real(u64),
    Text(&'a str),
    Bytes(&'a [u8]),
    /// The hash of a struct, an array or a map.
    Nested(u64),
}

pub(crate) type Reader<'a> = Box<dyn Fn(usize) -> Value<'a> + 'a>;

/// Reads an array of a type that is not nested.
pub(crate) fn reader(array: &dyn Array) -> Reader<'_> {
    fn whole<T: ArrowPrimitiveType<Native: Into<i128>>>(array: &dyn Array) -> Reader<'_> {
        let values: &[T::Native] = array.as_primitive::<T>().values();
        Box::new(move |row| Value::Whole(values[row].into()))
    }
    fn real<T: ArrowPrimitiveType<Native: Into<f64>>>(array: &dyn Array) -> Reader<'_> {
        let values: &[T::Native] = array.as_primitive::<T>().values();
        Box::new(move |row| {
            let number: f64 = values[row].into();
            // Adding zero makes one value of both zeros.
            Value::Real(if number.is_nan() { f64::NAN } else { number + 0.0 }.to_bits())
        })
    }
    match array.data_type() {
        DataType::Int8 => whole::<Int8Type>(array),
        DataType::Int16 => whole::<Int16Type>(array),
        DataType::Int32 => whole::<Int32Type>(array),
        DataType::Int64 => whole::<Int64Type>(array),
        DataType::Decimal128(..) => whole::<Decimal128Type>(array),
        DataType::Date32 => whole::<Date32Type>(array),
        DataType::Timestamp(..) => whole::<TimestampMicrosecondType>(array),
        DataType::Float32 => real::<Float32Type>(array),
        DataType::Float64 => real::<Float64Type>(array),
        DataType::Boolean => Box::new(|row| Value::Whole(array.as_boolean().value(row).into())),
        DataType::Binary => Box::new(|row| Value::Bytes(array.as_binary::<i32>().value(row))),
        DataType::Utf8 => {
            let texts = array.as_string::<i32>();
            Box::new(|row| Value::Text(texts.value(row)))
        }
        // A column without a type has only nulls, which are never read.
        _ => Box::new(|_| Value::Nested(0)),
    }
}

impl Value<'_> {
    pub(crate) fn fingerprint(self) -> u64 {
        match self {
            Self::Whole(units) => XxHash3_64::oneshot(&units.to_le_bytes()),
            Self::Real(bits) => XxHash3_64::oneshot(&bits.to_le_bytes()),
            Self::Text(text) => XxHash3_64::oneshot(text.as_bytes()),
            Self::Bytes(bytes) => XxHash3_64::oneshot(bytes),
            Self::Nested(hash) => hash,
        }
    }

    pub(crate) fn kept(self) -> Kept {
        match self {
            Self::Whole(units) => Kept::Whole(units),
            Self::Real(bits) => Kept::Real(f64::from_bits(bits)),
            Self::Text(text) => Kept::Text(match text.char_indices().nth(SHOWN_CHARACTERS) {
                Some((cut, _)) => format!("{}…", &text[..cut]),
                None => text.to_owned(),
            }),
            Self::Bytes(_) | Self::Nested(_) => Kept::Opaque,
        }
    }
}

/// As much of a value as outlives its batch.
#[derive(Debug, Clone, PartialEq, PartialOrd)]
pub(crate) enum Kept {
    Whole(i128),
    Real(f64),
    Text(String),
    Opaque,
}

impl Kept {
    /// Its size, if it is a finite value of a number column.
    pub(crate) fn number(&self, kind: &ColumnType) -> Option<f64> {
        match (self, kind) {
            (Self::Whole(units), ColumnType::Decimal { scale, .. }) => {
                Some(*units as f64 / 10_f64.powi((*scale).into()))
            }
            (Self::Whole(number), _) if is_integer(kind) => Some(*number as f64),
            (Self::Real(number), _) if number.is_finite() => Some(*number),
            _ => None,
        }
    }

    pub(crate) fn shown(&self, kind: &ColumnType) -> Option<String> {
        Some(match (self, kind) {
            (Self::Whole(truth), ColumnType::Boolean) => (*truth != 0).to_string(),
            (Self::Whole(days), ColumnType::Date) => {
                NaiveDate::from_epoch_days((*days).try_into().ok()?)?.to_string()
            }
            (Self::Whole(micros), ColumnType::Timestamp) => {
                DateTime::from_timestamp_micros((*micros).try_into().ok()?)?
                    .to_rfc3339_opts(SecondsFormat::AutoSi, true)
            }
            (Self::Whole(units), ColumnType::Decimal { precision, scale }) => {
                Decimal128Type::format_decimal(*units, *precision, scale.cast_signed())
            }
            (Self::Whole(number), _) => number.to_string(),
            (Self::Real(number), ColumnType::Float) => format!("{:?}", *number as f32),
            (Self::Real(number), _) => format!("{number:?}"),
            (Self::Text(text), _) => text.clone(),
            (Self::Opaque, _) => return None,
        })
    }
}

pub(crate) fn is_integer(kind: &ColumnType) -> bool {
    matches!(kind, ColumnType::TinyInt | ColumnType::SmallInt | ColumnType::Int | ColumnType::BigInt)
}

pub(crate) fn is_number(kind: &ColumnType) -> bool {
    is_integer(kind) || matches!(kind, ColumnType::Float | ColumnType::Double | ColumnType::Decimal { .. })
}

/// The hash of a sequence, from that of its beginning and that of its next part.
pub(crate) fn chained(beginning: u64, next: u64) -> u64 {
    let mut mixed = (beginning.rotate_left(23) ^ next).wrapping_add(0x9e37_79b9_7f4a_7c15);
    mixed = (mixed ^ (mixed >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ (mixed >> 31)
}
