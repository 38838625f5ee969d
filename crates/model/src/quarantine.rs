//! A line of a quarantine file, as far as it is needed to try its record again.

use serde::Deserialize;
use serde_json::value::RawValue;

#[derive(Debug, Deserialize)]
pub struct Quarantined {
    /// In a delivery, the number of its object among those of its run.
    pub part: Option<usize>,
    /// Where it starts in its object.
    pub line: u64,
    /// Where its message stands in a stream.
    pub position: Option<String>,
    /// Its typed values. A malformed record has none.
    pub record: Option<Box<RawValue>>,
    raw: Option<String>,
    raw_base64: Option<String>,
    /// Whether its text is only the beginning.
    #[serde(default)]
    pub cut: bool,
    /// Whether it is a row of totals, of units or a note.
    #[serde(default)]
    pub no_record: bool,
    /// If `dedupe_by` kept it as the first of its key, how many others were dropped in its favour.
    pub copies: Option<u64>,
}

impl Quarantined {
    /// Its exact text, unless its format has none.
    pub fn text(&self) -> Option<Vec<u8>> {
        use base64::prelude::{BASE64_STANDARD, Engine};
        let decoded = || BASE64_STANDARD.decode(self.raw_base64.as_ref()?).ok();
        self.raw.clone().map(String::into_bytes).or_else(decoded)
    }
}
