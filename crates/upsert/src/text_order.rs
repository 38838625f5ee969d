//! The order of a `latest_by` that was read as text, as times in JSON are.

use arrow::array::{BinaryArray, StringArray};
use arrow::compute::kernels::cast_utils::string_to_datetime;
use chrono::Utc;

/// Bytes that sort times by their instant, numbers and codes such as `v10` by their length first, and all other text
/// before those.
pub(crate) fn sort_keys(texts: &StringArray) -> BinaryArray {
    texts.iter().map(|text| text.map(sort_key)).collect()
}

fn sort_key(text: &str) -> Vec<u8> {
    if let Ok(time) = string_to_datetime(&Utc, text) {
        let seconds = time.timestamp().cast_unsigned() ^ (1 << 63);
        return [&[2][..], &seconds.to_be_bytes(), &time.timestamp_subsec_nanos().to_be_bytes()].concat();
    }
    let whole = text.split('.').next().unwrap_or_default();
    if whole.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        let length = whole.trim_start_matches('0').len();
        return [&[1][..], &(length as u64).to_be_bytes(), &text.as_bytes()[whole.len() - length..]].concat();
    }
    [&[0], text.as_bytes()].concat()
}
