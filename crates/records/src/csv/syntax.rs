//! The fields of one record.

use std::ops::Range;

/// The punctuation of a delimited file. All of it is ASCII.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Syntax {
    pub(super) delimiter: u8,
    pub(super) quote: Option<u8>,
    pub(super) backslash_escapes: bool,
    /// A space follows each delimiter, and is no part of the field.
    pub(super) is_spaced: bool,
    /// A carriage return alone ends a line.
    pub(super) has_cr_line_ends: bool,
    /// The text stands for a sheet, where a line break within a cell begins no row.
    pub(super) is_sheet: bool,
}

/// What to make of a quoted field with a lone quote inside it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Strays {
    /// `"a "b" c"`: the field goes on to a quote that is followed by a delimiter.
    Inside,
    /// `"a" b`: the field was not quoted after all.
    Unquoted,
}

/// The fields of a record. Reused from one record to the next.
#[derive(Default)]
pub(super) struct Fields {
    /// Into the record, or past its length into `unescaped`.
    ranges: Vec<Range<usize>>,
    unescaped: String,
    pub(super) has_stray_quote: bool,
}

impl Fields {
    pub(super) fn len(&self) -> usize {
        self.ranges.len()
    }

    #[inline]
    pub(super) fn iter<'a>(&'a self, record: &'a str) -> impl Iterator<Item = &'a str> + Clone {
        self.ranges.iter().map(move |range| match range.start.checked_sub(record.len() + 1) {
            None => &record[range.clone()],
            Some(start) => &self.unescaped[start..start + range.len()],
        })
    }

    /// Splits `record`, but into no more than `most` fields and one.
    pub(super) fn split(&mut self, record: &str, syntax: Syntax, strays: Strays, most: usize) {
        self.ranges.clear();
        self.unescaped.clear();
        self.has_stray_quote = false;
        let text = record.as_bytes();
        let mut start = 0;
        while start <= text.len() && self.ranges.len() <= most {
            if syntax.is_spaced && start > 0 && text.get(start) == Some(&b' ') {
                start += 1;
            }
            let opens = start + usize::from(text.get(start) == Some(&b' ') && syntax.delimiter != b' ');
            let is_quoted = syntax.quote.is_some() && text.get(opens) == syntax.quote.as_ref();
            let end = if is_quoted { self.quoted(record, opens, syntax, strays) } else { None };
            start = end.unwrap_or_else(|| self.unquoted(record, start, syntax)) + 1;
        }
    }

    /// Takes a field, and gives the position of the delimiter after it.
    #[inline]
    fn unquoted(&mut self, record: &str, start: usize, syntax: Syntax) -> usize {
        let text = record.as_bytes();
        let mut end = find(text, start, syntax.delimiter);
        if !syntax.backslash_escapes {
            self.ranges.push(start..end);
            return end;
        }
        while end < text.len() && is_escaped(text, end) {
            end = find(text, end + 1, syntax.delimiter);
        }
        self.unescape(record, start..end, syntax, false);
        end
    }

    fn quoted(&mut self, record: &str, opens: usize, syntax: Syntax, strays: Strays) -> Option<usize> {
        let (text, quote) = (record.as_bytes(), record.as_bytes()[opens]);
        let (mut at, mut is_plain) = (opens + 1, !syntax.backslash_escapes);
        loop {
            at = Some(find(text, at, quote)).filter(|&at| at < text.len())?;
            at += match syntax.quote_at(text, at) {
                Quote::Escaped(length) => length,
                Quote::Closing(end) if is_plain => {
                    self.ranges.push(opens + 1..at);
                    return Some(end);
                }
                Quote::Closing(end) => {
                    self.unescape(record, opens + 1..at, syntax, true);
                    return Some(end);
                }
                Quote::Stray => {
                    self.has_stray_quote = true;
                    (strays == Strays::Inside).then_some(1)?
                }
            };
            is_plain = false;
        }
    }

    fn unescape(&mut self, record: &str, range: Range<usize>, syntax: Syntax, is_quoted: bool) {
        let start = record.len() + 1 + self.unescaped.len();
        let (quote, delimiter) = (syntax.quote.map(char::from), char::from(syntax.delimiter));
        let mut characters = record[range].chars().peekable();
        while let Some(character) = characters.next() {
            let is_escape = |&next: &char| match character {
                '\\' if syntax.backslash_escapes => next == '\\' || next == delimiter || Some(next) == quote,
                _ => is_quoted && Some(character) == quote && next == character,
            };
            self.unescaped.push(characters.next_if(is_escape).unwrap_or(character));
        }
        self.ranges.push(start..record.len() + 1 + self.unescaped.len());
    }
}

/// The role of a quote inside a quoted field.
pub(super) enum Quote {
    /// It is text, and takes this many bytes from here.
    Escaped(usize),
    /// The delimiter or the line end after it is at this position.
    Closing(usize),
    Stray,
}

impl Syntax {
    #[inline]
    pub(super) fn quote_at(self, text: &[u8], at: usize) -> Quote {
        if self.backslash_escapes && is_escaped(text, at) {
            return Quote::Escaped(1);
        }
        if text.get(at + 1) == Some(&text[at]) {
            return Quote::Escaped(2);
        }
        let after = at
            + 1
            + text[at + 1..].iter().take_while(|&&byte| byte == b' ' && byte != self.delimiter).count();
        match text.get(after) {
            Some(&byte) if byte != self.delimiter && byte != b'\n' && byte != b'\r' => Quote::Stray,
            Some(b'\r')
                if !self.has_cr_line_ends && !matches!(text.get(after + 1), None | Some(b'\n' | b'\r')) =>
            {
                Quote::Stray
            }
            _ => Quote::Closing(after),
        }
    }

    /// Whether a quote at `at`, outside quoted fields, opens one.
    #[inline]
    pub(super) fn opens_field(self, text: &[u8], at: usize) -> bool {
        let spaces = if self.delimiter == b' ' { 0 } else { 1 + usize::from(self.is_spaced) };
        let start = at - text[..at].iter().rev().take(spaces).take_while(|&&byte| byte == b' ').count();
        start == 0
            || (text[start - 1] == self.delimiter && !(self.backslash_escapes && is_escaped(text, start - 1)))
    }
}

fn is_escaped(text: &[u8], at: usize) -> bool {
    text[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
}

/// The position of `needle` from `start` on, or the length of `text`. Fields are so short that a word at a
/// time beats setting up a vector search.
#[inline]
fn find(text: &[u8], mut start: usize, needle: u8) -> usize {
    while let Some(word) = text[start..].first_chunk() {
        let found = crate::words::equal(u64::from_le_bytes(*word), needle);
        if found != 0 {
            return start + crate::words::first(found);
        }
        start += 8;
    }
    start + text[start..].iter().take_while(|&&byte| byte != needle).count()
}
