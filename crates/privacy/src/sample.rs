use indexmap::IndexMap;
use lakegate_config::ConfiguredExpectation;
use lakegate_model::Location;
use lakegate_model::text::{grouped, mentions};
use lakegate_reader::Batch;
use serde_json::value::RawValue;

use crate::mask::Mask;

pub const SAMPLES: usize = 5;

const TEXT_CHARACTERS: usize = 1024;
/// What a longer text keeps of its beginning, and of each value that its rules name.
const CUT_CHARACTERS: usize = 256;
const NAMED_VALUES: usize = 3;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Sample {
    pub source: Location,
    pub line: u64,
    /// The rules that it failed, or why it is malformed.
    pub failed: Vec<String>,
    /// Its text; for a format without text, its values as JSON.
    pub text: String,
}

impl Sample {
    pub fn new(batch: &Batch, line: u64, failed: Vec<String>, text: &[u8]) -> Self {
        let text = String::from_utf8_lossy(text).into_owned();
        Self { source: batch.source().clone(), line, failed, text }
    }

    /// Whether it will be cut, and so needs its typed values to be shown well.
    pub fn is_long(text: &[u8]) -> bool {
        text.len() > TEXT_CHARACTERS
    }

    /// Cuts a long text, says so, and adds the values of `record` that its rules are about.
    pub(crate) fn abridged(self, record: Option<&str>, expectations: &[ConfiguredExpectation]) -> Self {
        if self.text.chars().nth(TEXT_CHARACTERS).is_none() {
            return self;
        }
        let cut = |text: &str| match text.char_indices().nth(CUT_CHARACTERS) {
            Some((end, _)) => {
                format!("{}… [cut: {} characters]", &text[..end], grouped(text.chars().count() as u64))
            }
            None => text.to_owned(),
        };
        let sql_of =
            |name: &String| expectations.iter().map(|it| &it.expectation).find(|it| it.name == *name);
        let rules: Vec<_> = self.failed.iter().map(|rule| sql_of(rule).map_or(rule, |it| &it.sql)).collect();
        let values: Option<IndexMap<String, &RawValue>> =
            record.and_then(|json| serde_json::from_str(json).ok());
        let named = values.iter().flatten().filter(|(name, _)| rules.iter().any(|rule| mentions(rule, name)));
        let named = named.take(NAMED_VALUES).map(|(name, value)| format!("{name} = {}", cut(value.get())));
        let text = named.chain([cut(&self.text)]).collect::<Vec<_>>().join(" · ");
        Self { text, ..self }
    }

    pub fn of_rejected(batch: &Batch, mask: &Mask) -> Vec<Self> {
        let rejected = batch.rejected.iter().take(SAMPLES);
        let samples =
            rejected.map(|record| Self::new(batch, record.line, record.reasons.clone(), &record.raw));
        samples.map(|sample| mask.sample(sample, None, &[])).collect()
    }
}
