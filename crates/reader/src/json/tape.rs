//! Parses one JSON value into a flat list of tokens that point into its text.
//!
//! A general parser would turn numbers into floats and merge repeated keys, and both lose data.

use std::borrow::Cow;

use crate::simd::{self, Slice};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Null,
    /// A number or a boolean.
    Literal,
    String,
    EscapedString,
    Object,
    Array,
}

#[derive(Debug, Clone, Copy)]
struct Token {
    kind: Kind,
    /// For a string, without its quotes.
    start: u32,
    end: u32,
    /// How many tokens lie inside it.
    inner: u32,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum ParseError {
    /// What was expected, and at which byte.
    Syntax(&'static str, usize),
    TooDeep,
}

/// Reused from one record to the next.
#[derive(Default)]
pub(super) struct Tape(Vec<Token>);

#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    text: &'a str,
    tokens: &'a [Token],
}

impl Tape {
    /// The value that begins at `start`, after any white space, and the position after it.
    pub(super) fn parse<'a>(
        &'a mut self,
        text: &'a str,
        start: usize,
        depth: usize,
    ) -> Result<(Node<'a>, usize), ParseError> {
        self.0.clear();
        let end = Parser { text: text.as_bytes(), tokens: &mut self.0 }.value(start, depth)?;
        Ok((Node { text, tokens: &self.0 }, end))
    }
}

impl<'a> Node<'a> {
    #[inline]
    pub(super) fn kind(self) -> Kind {
        self.tokens[0].kind
    }

    /// As it is written; for a string, between its quotes.
    #[inline]
    pub(super) fn raw(self) -> &'a str {
        &self.text[self.tokens[0].start as usize..self.tokens[0].end as usize]
    }

    /// As it is written, with the quotes of a string.
    pub(super) fn json(self) -> &'a str {
        let quote = usize::from(matches!(self.kind(), Kind::String | Kind::EscapedString));
        &self.text[self.tokens[0].start as usize - quote..self.tokens[0].end as usize + quote]
    }

    /// None if it is no object.
    pub(super) fn member(self, name: &str) -> Option<Self> {
        let mut members = self.members().take_while(|_| self.kind() == Kind::Object);
        members.find(|(key, _)| key.raw() == name).map(|(_, value)| value)
    }

    #[inline(always)]
    pub(super) fn slice(self) -> Slice<'a> {
        let Token { start, end, .. } = self.tokens[0];
        Slice { onward: &self.text.as_bytes()[start as usize..], length: (end - start) as usize }
    }

    #[inline]
    pub(super) fn string(self) -> Cow<'a, str> {
        if self.kind() == Kind::EscapedString { unescaped(self.raw()).into() } else { self.raw().into() }
    }

    /// An array's items, or an object's keys and values in turn.
    #[inline]
    pub(super) fn items(self) -> impl Iterator<Item = Self> {
        let mut rest = &self.tokens[1..];
        std::iter::from_fn(move || {
            Some(Self { text: self.text, tokens: rest.split_off(..1 + rest.first()?.inner as usize)? })
        })
    }

    #[inline]
    pub(super) fn members(self) -> impl Iterator<Item = (Self, Self)> {
        let mut items = self.items();
        std::iter::from_fn(move || items.next().zip(items.next()))
    }
}

struct Parser<'a> {
    text: &'a [u8],
    tokens: &'a mut Vec<Token>,
}

impl Parser<'_> {
    #[inline(always)]
    fn value(&mut self, at: usize, depth: usize) -> Result<usize, ParseError> {
        match self.significant(at) {
            (b'"', start) => self.string(start + 1),
            (b'{', start) => self.container(Kind::Object, start, depth),
            (b'[', start) => self.container(Kind::Array, start, depth),
            (_, start) => self.literal(start),
        }
    }

    /// The first byte from `at` on that is no white space, or zero, and its position.
    #[inline]
    fn significant(&self, mut at: usize) -> (u8, usize) {
        loop {
            match self.text.get(at) {
                Some(b' ' | b'\t' | b'\n' | b'\r') => at += 1,
                byte => return (byte.copied().unwrap_or(0), at),
            }
        }
    }

    fn container(&mut self, kind: Kind, start: usize, depth: usize) -> Result<usize, ParseError> {
        let depth = depth.checked_sub(1).ok_or(ParseError::TooDeep)?;
        let (closer, expected) =
            if kind == Kind::Object { (b'}', "`,` or `}`") } else { (b']', "`,` or `]`") };
        let index = self.tokens.len();
        self.push(kind, start, start);
        let (mut byte, mut at) = self.significant(start + 1);
        while byte != closer {
            if self.tokens.len() > index + 1 {
                (byte == b',').then_some(()).ok_or(ParseError::Syntax(expected, at))?;
                (byte, at) = self.significant(at + 1);
            }
            if kind == Kind::Object {
                (byte == b'"').then_some(()).ok_or(ParseError::Syntax("a key in double quotes", at))?;
                let after_key = self.string(at + 1)?;
                at = match self.significant(after_key) {
                    (b':', colon) => colon + 1,
                    (_, other) => return Err(ParseError::Syntax("`:`", other)),
                };
            }
            let after_value = self.value(at, depth)?;
            (byte, at) = self.significant(after_value);
        }
        let inner = (self.tokens.len() - index - 1) as u32;
        self.tokens[index] = Token { kind, start: start as u32, end: at as u32 + 1, inner };
        Ok(at + 1)
    }

    #[inline(always)]
    fn string(&mut self, start: usize) -> Result<usize, ParseError> {
        let (mut at, mut kind) = (start, Kind::String);
        loop {
            at = simd::find(self.text, at, |block| {
                block.equal(b'"') | block.equal(b'\\') | block.at_most(b'\r')
            });
            match self.text.get(at) {
                Some(b'"') => break,
                Some(b'\\') => {
                    kind = Kind::EscapedString;
                    at += escape(&self.text[at..]).ok_or(ParseError::Syntax("a valid escape", at))?.1;
                }
                // Writers that leave a tab unescaped are common, and leave no doubt about what they mean.
                None | Some(b'\n' | b'\r' | 0) => return Err(ParseError::Syntax("the closing quote", at)),
                Some(_) => at += 1,
            }
        }
        self.push(kind, start, at);
        Ok(at + 1)
    }

    #[inline]
    fn literal(&mut self, start: usize) -> Result<usize, ParseError> {
        let text = &self.text[start..];
        // Python writes the last three.
        let word = || {
            ["null", "true", "false", "NaN", "Infinity", "-Infinity"]
                .into_iter()
                .find(|word| text.starts_with(word.as_bytes()))
        };
        let length = number_length(text)
            .or_else(|| word().map(str::len))
            .ok_or(ParseError::Syntax("a value", start))?;
        self.push(if text[0] == b'n' { Kind::Null } else { Kind::Literal }, start, start + length);
        Ok(start + length)
    }

    #[inline]
    fn push(&mut self, kind: Kind, start: usize, end: usize) {
        self.tokens.push(Token { kind, start: start as u32, end: end as u32, inner: 0 });
    }
}

#[inline]
fn number_length(text: &[u8]) -> Option<usize> {
    let after_digits = |start: usize| {
        Some(start + text.get(start..)?.iter().take_while(|byte| byte.is_ascii_digit()).count())
            .filter(|&end| end > start)
    };
    let mut end = after_digits(usize::from(text.first() == Some(&b'-')))?;
    if text.get(end) == Some(&b'.') {
        end = after_digits(end + 1)?;
    }
    if let Some(b'e' | b'E') = text.get(end) {
        end = after_digits(end + 1 + usize::from(matches!(text.get(end + 1), Some(b'+' | b'-'))))?;
    }
    Some(end)
}

/// The character that `text` begins by escaping, and the length of the escape.
fn escape(text: &[u8]) -> Option<(char, usize)> {
    let unit = |at: usize| {
        let digits = text.get(at..at + 6)?.strip_prefix(b"\\u")?;
        digits.iter().try_fold(0, |unit, &digit| Some(unit * 16 + char::from(digit).to_digit(16)? as u16))
    };
    let character = match *text.get(1)? {
        byte @ (b'"' | b'\\' | b'/') => byte.into(),
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        _ => {
            let character = char::decode_utf16([unit(0)?].into_iter().chain(unit(6))).next()?.ok()?;
            return Some((character, character.len_utf16() * 6));
        }
    };
    Some((character, 2))
}

fn unescaped(mut text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    while let Some(at) = text.find('\\') {
        let (character, length) = escape(&text.as_bytes()[at..]).expect("the parser has checked each escape");
        plain.push_str(&text[..at]);
        plain.push(character);
        text = &text[at + length..];
    }
    plain + text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_read_as_serde_reads_them() {
        for text in [
            r#""plain and rather long""#,
            r#""a\"b\\\/\n\u00e9\ud83d\ude00é""#,
            r#""\ud83d""#,
            r#""\x""#,
            r#""open"#,
        ] {
            let ours = Tape::default().parse(text, 0, 1).ok().map(|(node, _)| node.string().into_owned());
            assert_eq!(ours, serde_json::from_str(text).ok(), "{text}");
        }
    }

    #[test]
    fn a_mistake_has_a_place() {
        let fault = |text| Tape::default().parse(text, 0, 2).err().unwrap();
        assert_eq!(fault(r#"{"a":1,}"#), ParseError::Syntax("a key in double quotes", 7));
        assert_eq!(fault("[1 2]"), ParseError::Syntax("`,` or `]`", 3));
        assert_eq!(fault("[1,]"), ParseError::Syntax("a value", 3));
        assert_eq!(fault("[[[]]]"), ParseError::TooDeep);
    }
}
