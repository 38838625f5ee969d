//! The fields of one record.

use std::ops::Range;

use crate::blocks::{self, Block, Stretch, WIDTH};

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

    /// One field of `record`.
    #[inline(always)]
    pub(super) fn stretch<'a>(&'a self, field: usize, record: Stretch<'a>) -> Stretch<'a> {
        let Range { start, end } = self.ranges[field];
        let onward = match start.checked_sub(record.length + 1) {
            None => &record.onward[start..],
            Some(start) => &self.unescaped.as_bytes()[start..],
        };
        Stretch { onward, length: end - start }
    }

    /// Splits `record`, but stops soon after `most` fields.
    pub(super) fn split(&mut self, record: &str, syntax: Syntax, strays: Strays, most: usize) {
        self.ranges.clear();
        self.unescaped.clear();
        self.has_stray_quote = false;
        let text = record.as_bytes();
        let mut start = 0;
        while start <= text.len() && self.ranges.len() <= most {
            if !syntax.is_spaced && !syntax.backslash_escapes {
                start = self.up_to_quote(text, start, syntax, most);
            }
            if syntax.is_spaced && start > 0 && text.get(start) == Some(&b' ') {
                start += 1;
            }
            let opens = start + usize::from(text.get(start) == Some(&b' ') && syntax.delimiter != b' ');
            let is_quoted = syntax.quote.is_some() && text.get(opens) == syntax.quote.as_ref();
            let end = if is_quoted { self.quoted(record, opens, syntax, strays) } else { None };
            start = end.unwrap_or_else(|| self.unquoted(record, start, syntax)) + 1;
        }
    }

    /// Takes the fields that end before the next quote, and gives the start of the one after them.
    #[inline]
    fn up_to_quote(&mut self, text: &[u8], mut start: usize, syntax: Syntax, most: usize) -> usize {
        let mut at = start;
        while at < text.len() && self.ranges.len() <= most {
            let block = Block::at(text, at);
            let quotes = syntax.quote.map_or(0, |quote| block.equal(quote));
            let mut delimiters = block.equal(syntax.delimiter) & quotes.wrapping_sub(1) & !quotes;
            while delimiters != 0 {
                let end = at + delimiters.trailing_zeros() as usize;
                self.ranges.push(start..end);
                (start, delimiters) = (end + 1, delimiters & (delimiters - 1));
            }
            if quotes != 0 {
                break;
            }
            at += WIDTH;
        }
        start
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
        let (text, quote) = (&record.as_bytes()[..range.end], syntax.quote.filter(|_| is_quoted));
        let is_escape = |pair: &[u8]| match *pair {
            [b'\\', next, ..] if syntax.backslash_escapes => {
                next == b'\\' || next == syntax.delimiter || Some(next) == syntax.quote
            }
            [first, next, ..] => Some(first) == quote && next == first,
            _ => false,
        };
        let (mut copied, mut at) = (range.start, range.start);
        while at < text.len() {
            at = blocks::find(text, at, |block| block.equal(b'\\') | block.equal(quote.unwrap_or(b'\\')));
            if is_escape(&text[at..]) {
                self.unescaped.push_str(&record[copied..at]);
                (copied, at) = (at + 1, at + 1);
            }
            at += 1;
        }
        self.unescaped.push_str(&record[copied..range.end]);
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

#[inline]
fn find(text: &[u8], start: usize, needle: u8) -> usize {
    blocks::find(text, start, |block| block.equal(needle))
}
