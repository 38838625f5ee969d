//! What reading a format of typed values may take. It all grows with `max_record_bytes`.

use std::ops::RangeInclusive;

use lakegate_model::Limits;
use lakegate_model::text::grouped;

use crate::error::Abort;

/// The decoded size that a batch aims at.
pub(crate) const BATCH_BYTES: usize = 2 << 20;

#[derive(Clone, Copy)]
pub(crate) struct Budget {
    /// A larger row is quarantined.
    pub(super) record_bytes: usize,
}

impl Budget {
    pub(crate) fn of(limits: Limits) -> Self {
        Self { record_bytes: limits.record_bytes }
    }

    /// A lower limit on records than the default is no reason to hold more files.
    fn times(self, factor: usize) -> usize {
        self.record_bytes.max(Limits::default().record_bytes).saturating_mul(factor)
    }

    pub(crate) fn footer_bytes(self) -> usize {
        self.times(2)
    }

    /// A larger row is not even decoded.
    pub(crate) fn row_bytes(self) -> usize {
        self.times(4)
    }

    /// For a batch in the types of its dataset, or as text on its way to them.
    pub(super) fn converted_bytes(self) -> usize {
        self.times(12)
    }

    /// For the unpacked pages of all columns, or a record batch.
    pub(crate) fn page_bytes(self) -> usize {
        self.times(32)
    }

    pub(crate) fn row_too_large(self, among: RangeInclusive<u64>) -> Abort {
        let row = match among.into_inner() {
            (first, last) if first == last => format!("row {}", grouped(first)),
            (first, last) => format!("one of rows {} to {}", grouped(first), grouped(last)),
        };
        Abort::Unreadable(format!(
            "{row} takes more than {} MiB once it is decoded; raise `max_record_bytes` if that is right",
            self.row_bytes() >> 20
        ))
    }

    pub(super) fn conversion_too_large(self, first_row: u64) -> Abort {
        Abort::Unreadable(format!(
            "the rows from {} on take more than {} MiB on their way to the types of the dataset; write it with those \
             types, or raise `max_record_bytes`",
            grouped(first_row),
            self.converted_bytes() >> 20
        ))
    }
}
