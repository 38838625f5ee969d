//! Reading TOML so that a mistake is noted at its place and reading goes on.
//!
//! Whatever returns `None` here has already reported why, so a caller just falls back on its default.

mod entry;
mod section;
mod string_map;

use std::cell::RefCell;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use lakegate_model::text::{listed, nearest, printable};
use lakegate_model::{Diagnostic, Diagnostics, Severity, SourceText};

pub(crate) use self::entry::Entry;
pub(crate) use self::section::Section;
pub(crate) use self::string_map::StringMap;

pub(crate) type Span = Range<usize>;

/// A mistake and the way out, without a place.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Fault {
    message: String,
    help: String,
}

impl Fault {
    pub(crate) fn new(message: impl AsRef<str>, help: impl AsRef<str>) -> Self {
        Self { message: printable(message.as_ref()), help: printable(help.as_ref()) }
    }

    /// From another crate's message, which has its own way out after a `;` or else gets `help`.
    pub(crate) fn from_sentence(sentence: &str, help: &str) -> Self {
        let (message, help) = sentence.rsplit_once("; ").unwrap_or((sentence, help));
        Self::new(message, help)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}; {}", self.message, self.help)
    }
}

/// The meaning of `word` among the `choices` of `key`.
pub(crate) fn choose<T: Copy>(key: &str, word: &str, choices: &[(&str, T)]) -> Result<T, Fault> {
    let names = choices.iter().map(|(name, _)| *name);
    choices.iter().find(|(name, _)| *name == word).map(|(_, meaning)| *meaning).ok_or_else(|| {
        let guess = nearest(word, names.clone()).map(|near| format!("did you mean `{near}`? "));
        let help = format!("{}the choices are {}", guess.unwrap_or_default(), listed(names));
        Fault::new(format!("`{key}` cannot be `{word}`"), help)
    })
}

/// The errors and warnings of one config and of the files that it names.
pub(crate) struct Findings {
    source: Arc<SourceText>,
    found: RefCell<Vec<Diagnostic>>,
}

impl Findings {
    pub(crate) fn new(source: &Arc<SourceText>) -> Self {
        Self { source: Arc::clone(source), found: RefCell::default() }
    }

    pub(crate) fn error(&self, span: Span, fault: Fault) {
        self.extend([Diagnostic::error(&self.source, span, fault.message).with_help(fault.help)]);
    }

    pub(crate) fn warn(&self, span: Span, fault: Fault) {
        self.extend([Diagnostic::warning(&self.source, span, fault.message).with_help(fault.help)]);
    }

    pub(crate) fn extend(&self, diagnostics: impl IntoIterator<Item = Diagnostic>) {
        self.found.borrow_mut().extend(diagnostics);
    }

    /// The warnings, or else the errors: the config's from top to bottom, then those of other files.
    pub(crate) fn finish(self) -> Result<Vec<Diagnostic>, Diagnostics> {
        let mut found = self.found.into_inner();
        found.sort_by_key(
            |each| if Arc::ptr_eq(&each.source, &self.source) { each.span.start } else { usize::MAX },
        );
        let (errors, warnings): (Vec<_>, _) =
            found.into_iter().partition(|each| each.severity == Severity::Error);
        if errors.is_empty() { Ok(warnings) } else { Err(Diagnostics(errors)) }
    }
}

/// The document in `source`. Nothing after a mistake in the syntax can be trusted, so there is only one.
pub(crate) fn parse(source: &Arc<SourceText>) -> Result<toml_edit::Document<&str>, Diagnostic> {
    toml_edit::Document::parse(source.text.as_str()).map_err(|error| {
        let help = match error.message() {
            message if message.contains("duplicate") => {
                "a key or a `[table]` may stand only once; merge the two"
            }
            message if message.contains("escape") || message.contains("unicode") => {
                r"double each backslash, or use single quotes, in which it is plain text: 'a\d'"
            }
            _ => r#"a line is `key = "text"`, `key = 5`, `key = ["a", "b"]` or `[table.name]`"#,
        };
        let message = format!("invalid TOML: {}", printable(error.message()));
        Diagnostic::error(source, error.span().unwrap_or_default(), message).with_help(help)
    })
}

/// A text under `name`. Its byte order mark goes, since an editor does not count it as a column.
pub(crate) fn source_text(name: String, text: &str) -> Arc<SourceText> {
    SourceText::new(name, text.strip_prefix('\u{feff}').unwrap_or(text))
}
