//! Searches eight bytes at once, in an ordinary integer. Only the lowest mark of a result is reliable.

const ONES: u64 = u64::from_le_bytes([1; 8]);

/// Marks the bytes that equal `byte`.
#[inline]
pub(crate) fn equal(word: u64, byte: u8) -> u64 {
    below(word ^ (ONES * u64::from(byte)), 1)
}

/// Marks the bytes that are less than `bound`, which is at most 128.
#[inline]
pub(crate) fn below(word: u64, bound: u8) -> u64 {
    word.wrapping_sub(ONES * u64::from(bound)) & !word & (ONES << 7)
}

/// The position of the first marked byte.
#[inline]
pub(crate) fn first(marks: u64) -> usize {
    marks.trailing_zeros() as usize / 8
}
