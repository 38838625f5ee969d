//! What the formats that state their types have in common.

mod budget;
mod conform;
mod rows;
mod types;
mod weight;

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use arrow::array::{ArrayRef, FixedSizeBinaryArray, StringArray};
use arrow::datatypes::Schema;
use bytes::Buf;
use lakegate_model::text::grouped;
use lakegate_model::{ColumnType, Limits};

pub(crate) use self::budget::{BATCH_BYTES, Budget};
pub(crate) use self::rows::Rows;
pub use self::types::column_type;
use crate::error::Abort;
use crate::infer::{ObservedTypes, Observer};

/// The libraries of these formats panic on some damaged files.
pub(crate) fn without_panic<T, E: std::fmt::Display>(
    work: impl FnOnce() -> Result<T, E>,
) -> Result<T, String> {
    let outcome =
        catch_unwind(AssertUnwindSafe(work)).map_err(|_| "its parts contradict each other".to_owned())?;
    outcome.map_err(|error| error.to_string())
}

/// What `next` gives, up to its end or its first failure.
pub(crate) fn until_failure(
    mut next: impl FnMut() -> Result<Option<Rows>, Abort>,
) -> impl Iterator<Item = Result<Rows, Abort>> {
    let mut has_failed = false;
    std::iter::from_fn(move || (!has_failed).then(&mut next)?.inspect_err(|_| has_failed = true).transpose())
}

/// A number in groups of seven bits, the lowest first.
#[inline]
pub(crate) fn varint(bytes: &mut impl Buf) -> Option<u64> {
    let mut number = 0;
    for group in 0..10 {
        let byte = bytes.try_get_u8().ok()?;
        number |= u64::from(byte & 0x7f) << (7 * group);
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

/// A number whose lowest bit is its sign.
pub(crate) fn zigzag(number: u64) -> i64 {
    (number >> 1).cast_signed() ^ -(number & 1).cast_signed()
}

/// Glue has no type for UUIDs. As text they can be compared with what people type.
pub(crate) fn uuids_as_text(ids: &FixedSizeBinaryArray) -> ArrayRef {
    let dash = |at| if matches!(at, 4 | 6 | 8 | 10) { "-" } else { "" };
    let spelt = |id: &[u8]| -> String {
        id.iter().enumerate().map(|(at, byte)| format!("{}{byte:02x}", dash(at))).collect()
    };
    Arc::new(ids.iter().map(|id| id.map(spelt)).collect::<StringArray>())
}

pub(crate) fn too_deep(limits: Limits) -> Abort {
    Abort::Unreadable(format!("it is nested more than {} levels deep; raise `max_depth`", limits.depth))
}

pub(crate) fn too_wide(limits: Limits) -> Abort {
    Abort::Unreadable(format!(
        "it has more than {} columns; raise `max_columns`",
        grouped(limits.columns as u64)
    ))
}

pub(crate) fn columns(schema: &Schema, observer: &Observer) -> Result<ObservedTypes, Abort> {
    let limits = observer.options.limits;
    let columns = types::columns(schema.fields(), limits.depth).ok_or_else(|| too_deep(limits))?;
    let names: HashSet<_> = columns.iter().map(|column| &column.name).collect();
    if names.len() < columns.len() {
        return Err(Abort::Unreadable("two of its columns have the same name; rename one".into()));
    }
    let mut observed = ObservedTypes::default();
    observed.state(&ColumnType::Struct(columns), observer);
    Ok(observed)
}
