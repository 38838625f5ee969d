//! How S3 spells a key in notifications and in encoded listings.

use percent_encoding::percent_decode_str;

/// The key that this form-encoded text stands for: `+` is a space, and `%2B` a plus.
pub fn decoded_key(encoded: &str) -> String {
    percent_decode_str(&encoded.replace('+', " ")).decode_utf8_lossy().into_owned()
}
