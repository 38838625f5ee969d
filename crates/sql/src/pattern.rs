//! Regular expressions in Java's dialect, which is the one that Glue and Spark use.

use std::collections::BTreeMap;
use std::iter::Peekable;
use std::str::Chars;
use std::sync::Mutex;

use arrow::array::{Array, StringArray};
use arrow::buffer::BooleanBuffer;

#[derive(Debug, Clone)]
pub enum Pattern {
    /// Runs in linear time.
    Plain(regex::Regex),
    /// Has look-around, back-references or possessive repeats.
    Backtracking(fancy_regex::Regex),
}

impl Pattern {
    pub fn anywhere(java: &str) -> Result<Self, String> {
        Self::compile(java, "", "")
    }

    pub fn whole(java: &str) -> Result<Self, String> {
        Self::compile(java, r"\A(?:", r")\z")
    }

    fn compile(java: &str, before: &str, after: &str) -> Result<Self, String> {
        let translation = Translation::of(java)?;
        let text = format!("{before}{}{after}", translation.text);
        match plain(&text) {
            Some(plain) if !translation.possessive => Ok(Self::Plain(plain)),
            _ => backtracking(java, &text).map(Self::Backtracking),
        }
    }

    /// For callers that need groups.
    pub(crate) fn with_groups(java: &str) -> Result<fancy_regex::Regex, String> {
        backtracking(java, &Translation::of(java)?.text)
    }

    /// `None` if the search was given up, because it backtracked too much.
    pub fn is_match(&self, text: &str) -> Option<bool> {
        match self {
            Self::Plain(regex) => Some(regex.is_match(text)),
            Self::Backtracking(regex) => regex.is_match(text).ok(),
        }
    }

    /// The texts for which the search gives `wanted`. What it says of a null means nothing.
    pub fn test(&self, texts: &StringArray, wanted: bool) -> BooleanBuffer {
        // A copy has scratch space of its own, which threads would otherwise queue for at each row.
        let copy = (texts.len() > 1024).then(|| self.clone());
        let pattern = copy.as_ref().unwrap_or(self);
        BooleanBuffer::collect_bool(texts.len(), |row| pattern.is_match(texts.value(row)) == Some(wanted))
    }
}

/// Each object binds its rules anew, and compiling a pattern takes longer than matching a small object.
fn plain(text: &str) -> Option<regex::Regex> {
    const MOST_KEPT: usize = 64;
    static COMPILED: Mutex<BTreeMap<String, regex::Regex>> = Mutex::new(BTreeMap::new());
    // Nobody waits for the lock, which a process may have inherited from a fork.
    if let Some(known) = COMPILED.try_lock().ok().and_then(|compiled| compiled.get(text).cloned()) {
        return Some(known);
    }
    let regex = regex::Regex::new(text).ok()?;
    if let Ok(mut compiled) = COMPILED.try_lock()
        && compiled.len() < MOST_KEPT
    {
        compiled.insert(text.to_owned(), regex.clone());
    }
    Some(regex)
}

fn backtracking(java: &str, text: &str) -> Result<fancy_regex::Regex, String> {
    fancy_regex::Regex::new(text).map_err(|error| {
        // A position would count in the translation, which the user has never seen.
        let cause = match &error {
            fancy_regex::Error::ParseError(_, cause) => cause.to_string(),
            other => other.to_string(),
        };
        invalid(java, &cause.to_lowercase())
    })
}

fn invalid(java: &str, cause: &str) -> String {
    format!("the regex `{java}` is not valid: {cause}")
}

#[derive(Default)]
struct Translation {
    text: String,
    possessive: bool,
}

impl Translation {
    fn of(java: &str) -> Result<Self, String> {
        let mut translation = Self::default();
        let (mut groups, mut classes, mut after_repeat) = (0_usize, 0_usize, false);
        let mut rest = java.chars().peekable();
        while let Some(c) = rest.next() {
            translation.possessive |= after_repeat && c == '+';
            after_repeat = classes == 0 && matches!(c, '*' | '+' | '?' | '}');
            match c {
                '\\' => {
                    translation.text += &escape(&mut rest);
                    continue;
                }
                '[' => {
                    classes += 1;
                    translation.text.push('[');
                    translation.text.extend(rest.next_if_eq(&'^'));
                    translation.text += rest.next_if_eq(&']').map_or("", |_| r"\]");
                    continue;
                }
                ']' => classes = classes.saturating_sub(1),
                '~' if classes > 0 => translation.text.push('\\'),
                '(' if classes == 0 => groups += 1,
                // Unnoticed, it would close the group that anchors the pattern.
                ')' if classes == 0 => {
                    groups = groups.checked_sub(1).ok_or_else(|| invalid(java, "a `)` closes nothing"))?;
                }
                _ => {}
            }
            translation.text.push(c);
        }
        if classes > 0 { Err(invalid(java, "a `[` is never closed")) } else { Ok(translation) }
    }
}

/// What follows a backslash. Java's classes are ASCII only.
fn escape(rest: &mut Peekable<Chars>) -> String {
    let Some(c) = rest.next() else { return r"\".to_owned() };
    let class = |members: &str| format!("[{}{members}]", if c.is_uppercase() { "^" } else { "" });
    match c {
        'd' | 'D' => class("0-9"),
        'w' | 'W' => class("0-9A-Za-z_"),
        's' | 'S' => class(r"\x20\t\n\x0B\f\r"),
        'h' | 'H' => class(r"\t\p{Zs}"),
        'R' => r"(?:\r\n|[\n\x0B\f\r\x{85}\x{2028}\x{2029}])".to_owned(),
        'Z' => r"(?=\r?\n?\z)".to_owned(),
        'Q' => {
            let mut quoted = String::new();
            while let Some(c) = rest.next() {
                if c == '\\' && rest.next_if_eq(&'E').is_some() {
                    break;
                }
                quoted.push(c);
            }
            regex::escape(&quoted)
        }
        'p' | 'P' if rest.next_if_eq(&'{').is_some() => {
            let name: String = rest.take_while(|c| *c != '}').collect();
            match name.as_str() {
                "Lower" | "Upper" | "ASCII" | "Alpha" | "Digit" | "Alnum" | "Punct" | "Graph" | "Print"
                | "Blank" | "Cntrl" | "XDigit" | "Space" => class(&format!("[:{}:]", name.to_lowercase())),
                _ => format!(r"\{c}{{{}}}", name.strip_prefix("Is").unwrap_or(&name)),
            }
        }
        c if c.is_ascii_alphanumeric() => format!(r"\{c}"),
        c => format!(r"\x{{{:x}}}", u32::from(c)),
    }
}
