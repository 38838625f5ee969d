//! Text to tokens. Lexing never fails: what fits no token is left for the parser to explain.

use crate::Span;

/// The words that cannot be bare names, in every spelling that they have.
#[rustfmt::skip]
pub(crate) const KEYWORDS: &[&str] = &[
    "Metadata", "DataSources", "DefaultLabels", "Rules", "Analyzers",
    "and", "AND", "or", "OR", "of", "OF",
    "null", "NULL", "empty", "EMPTY", "whitespaces_only", "WHITESPACES_ONLY",
    "between", "in", "not", "matches", "where", "with", "labels", "now()",
    "minutes", "hours", "days", "B", "KB", "MB", "GB", "TB",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Word,
    Keyword,
    Integer,
    Decimal,
    String,
    Date,
    Time,
    /// A string that runs to the end of the text.
    Unclosed,
    /// Any other character, `<=` or `>=`.
    Mark,
    End,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Token<'a> {
    pub(crate) kind: Kind,
    /// As written, with its quotes.
    pub(crate) text: &'a str,
    pub(crate) start: usize,
}

impl<'a> Token<'a> {
    pub(crate) fn end(self) -> usize {
        self.start + self.text.len()
    }

    pub(crate) fn span(self) -> Span {
        self.start..self.end()
    }

    /// Whether it is this mark, or this keyword in any of its spellings.
    pub(crate) fn is(self, text: &str) -> bool {
        matches!(self.kind, Kind::Keyword | Kind::Mark) && self.text.eq_ignore_ascii_case(text)
    }

    /// The text between the quotes of a string, date or time.
    pub(crate) fn inner(self) -> &'a str {
        &self.text[1..self.text.len() - 1]
    }
}

/// The tokens of `text`. The last is always [`Kind::End`], and stands right after the one before it.
pub(crate) fn tokenize(text: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut rest = text.strip_prefix('\u{feff}').unwrap_or(text);
    while let Some(first) = rest.chars().next() {
        let (kind, length) = match first {
            ' ' | '\t' | '\r' | '\n' => (None, 1),
            '#' => (None, rest.find(['\n', '\r']).unwrap_or(rest.len())),
            '"' => string(rest),
            '<' | '>' if rest[1..].starts_with('=') => (Some(Kind::Mark), 2),
            _ if is_word_character(first) => word(rest),
            _ => (Some(Kind::Mark), first.len_utf8()),
        };
        tokens.extend(kind.map(|kind| Token { kind, text: &rest[..length], start: text.len() - rest.len() }));
        rest = &rest[length..];
    }
    tokens.push(Token { kind: Kind::End, text: "", start: tokens.last().map_or(0, |last| last.end()) });
    tokens
}

pub(crate) fn is_word_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '.'
}

/// What a string with this content is taken for.
pub(crate) fn string_kind(content: &str) -> Kind {
    let has_shape = |shape: &&str| {
        let fits =
            |(byte, wanted): (u8, u8)| if wanted == b'9' { byte.is_ascii_digit() } else { byte == wanted };
        content.len() == shape.len() && content.bytes().zip(shape.bytes()).all(fits)
    };
    if has_shape(&"9999-99-99") {
        Kind::Date
    } else if ["99:99", "9:99 AM", "9:99 PM", "99:99 AM", "99:99 PM"].iter().any(has_shape) {
        Kind::Time
    } else {
        Kind::String
    }
}

fn string(text: &str) -> (Option<Kind>, usize) {
    let mut bytes = text.bytes().enumerate().skip(1);
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'"' => return (Some(string_kind(&text[1..at])), at + 1),
            b'\\' => drop(bytes.next()),
            _ => {}
        }
    }
    (Some(Kind::Unclosed), text.len())
}

fn word(text: &str) -> (Option<Kind>, usize) {
    if text.starts_with("now()") {
        return (Some(Kind::Keyword), "now()".len());
    }
    let word = &text[..text.find(|c| !is_word_character(c)).unwrap_or(text.len())];
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let kind = match word.split_once('.') {
        Some((whole, fraction)) if is_digits(whole) && is_digits(fraction) => Kind::Decimal,
        None if is_digits(word) => Kind::Integer,
        None if KEYWORDS.contains(&word) => Kind::Keyword,
        _ => Kind::Word,
    };
    (Some(kind), word.len())
}
