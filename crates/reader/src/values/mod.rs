//! What the text of one value means.

pub(crate) mod amount;
pub(crate) mod number;
mod pattern;
pub(crate) mod time;

use lakegate_model::ReadOptions;

use self::pattern::DatePattern;
use crate::dialect::{DateOrder, Mark};

/// Without their `#`, as spreadsheets spell them in the commoner languages.
const ERROR_CELLS: &str = "DIV/0! N/A VALUE! REF! NAME? NUM! NULL! SPILL! CALC! ERROR! FIELD! BLOCKED! CONNECT! \
    BUSY! UNKNOWN! GETTING_DATA DATA! NV WERT! BEZUG! ZAHL! VALEUR! NOM? NOMBRE! NOMBRE? NUL! N/D VALOR! NOME? NÚM! \
    NULO! VALORE! RIF! DEEL/0! N/B WAARDE! VERW! NAAM? GETAL! DZIEL/0! ARG! ADR! NAZWA? LICZBA! SAKNAS! VÄRDEFEL! \
    DIVISION/0! ДЕЛ/0! Н/Д ЗНАЧ! ССЫЛКА! ИМЯ? ЧИСЛО!";

#[derive(Debug, Default)]
pub(crate) struct Conventions {
    nulls: Vec<String>,
    pub(crate) mark: Option<Mark>,
    pub(crate) date_pattern: Option<DatePattern>,
    /// An existing table is read as it is, so `#N/A` in its text is text.
    pub(crate) keeps_error_cells: bool,
    /// As in the CSV of DMS. Others write Base64.
    pub(crate) has_bytes_in_hex: bool,
}

/// How one column writes what can be written in two ways. `None` is unsettled, and reads no value that
/// would need it settled.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Style {
    pub(crate) mark: Option<Mark>,
    /// Without a `mark`, not even `1.234` is read.
    pub(crate) doubts_point: bool,
    pub(crate) order: Option<DateOrder>,
    /// The one sign that its amounts may have.
    pub(crate) currency: Option<String>,
}

/// What a value says about a choice of two ways to read it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FormatHint<T> {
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
            keeps_error_cells: false,
            has_bytes_in_hex: false,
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

    /// Whether trimmed `text` is what a spreadsheet shows where it has no value to show.
    pub(crate) fn is_error_cell(&self, text: &str) -> bool {
        let is_error = |name: &str| {
            let is_too_narrow = name.len() >= 4 && name.bytes().all(|byte| byte == b'#');
            is_too_narrow || ERROR_CELLS.split(' ').any(|error| error == name.trim_start_matches(['¡', '¿']))
        };
        !self.keeps_error_cells && text.strip_prefix('#').is_some_and(is_error)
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
