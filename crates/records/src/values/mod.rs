//! What the text of one value means.

pub(crate) mod number;
mod pattern;
pub(crate) mod time;

use lakegate_model::ReadOptions;

use self::pattern::DatePattern;
use crate::dialect::{DateOrder, Mark};

/// What the config says about values.
#[derive(Debug, Default)]
pub(crate) struct Conventions {
    nulls: Vec<String>,
    pub(crate) mark: Option<Mark>,
    pub(crate) date_pattern: Option<DatePattern>,
}

/// How one column writes what can be written in two ways. `None` is unsettled, and reads no value that
/// would need it settled.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Style {
    pub(crate) mark: Option<Mark>,
    pub(crate) order: Option<DateOrder>,
}

/// What a value says about a choice of two ways to read it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lean<T> {
    /// It means the same either way.
    Indifferent,
    /// It has a meaning only this way.
    Only(T),
    /// It has two meanings.
    Ambiguous,
}

impl Conventions {
    pub(crate) fn new(options: &ReadOptions) -> Result<Self, String> {
        Ok(Self {
            nulls: options.nulls.clone(),
            mark: options.decimal.map(|mark| if mark == b',' { Mark::Comma } else { Mark::Point }),
            date_pattern: options.date_format.as_deref().map(DatePattern::new).transpose()?,
        })
    }

    pub(crate) fn has_nulls(&self) -> bool {
        !self.nulls.is_empty()
    }

    /// Whether `text` is null in every column.
    #[inline]
    pub(crate) fn is_null(&self, text: &[u8]) -> bool {
        self.nulls.iter().any(|null| null.as_bytes() == text)
    }

    /// Whether trimmed `text` is null in a column that is no string.
    pub(crate) fn is_typed_null(&self, text: &str) -> bool {
        matches!(text, "" | "NA" | "\\N")
            || text.eq_ignore_ascii_case("n/a")
            || text.eq_ignore_ascii_case("null")
            || self.is_null(text.as_bytes())
    }
}

/// `true` and `false`: the only spellings that make a column boolean by themselves.
pub(crate) fn plain_boolean(text: &str) -> Option<bool> {
    spelt_as(text, &["true"], &["false"])
}

/// Any usual spelling, for a column that is known to be boolean.
pub(crate) fn boolean(text: &str) -> Option<bool> {
    spelt_as(text, &["true", "t", "yes", "y", "on", "1"], &["false", "f", "no", "n", "off", "0"])
}

fn spelt_as(text: &str, yes: &[&str], no: &[&str]) -> Option<bool> {
    let is_among = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    if is_among(yes) { Some(true) } else { is_among(no).then_some(false) }
}
