use lakegate_dqdl::{Quoted, Ruleset, Span};
use lakegate_model::Diagnostic;
use lakegate_sql::{Pattern, SqlError};

use crate::error::RuleError;

pub(crate) struct Linter<'a> {
    pub(crate) ruleset: &'a Ruleset,
    pub(crate) findings: Vec<Diagnostic>,
}

impl Linter<'_> {
    pub(crate) fn sql<T>(&mut self, sql: &Quoted, checked: Result<T, SqlError>) {
        if let Err(SqlError { span, message, help }) = checked {
            self.add(Diagnostic {
                help,
                ..Diagnostic::warning(&self.ruleset.source, sql.span_of_sql(span), message)
            });
        }
    }

    pub(crate) fn regex(&mut self, regex: &Quoted) {
        self.expect(&regex.span, Pattern::anywhere(&regex.raw).map_err(RuleError::new));
        if let Some(letter) = doubled_escape(&regex.raw) {
            let message =
                format!(r"`\\{letter}` matches a backslash, since DQDL hands a regex on as it is written");
            let help = r"if it was copied out of Python or JSON, write each `\\` as `\`";
            self.add(Diagnostic::warning(&self.ruleset.source, regex.span.clone(), message).with_help(help));
        }
    }

    pub(crate) fn expect<T>(&mut self, span: &Span, checked: Result<T, RuleError>) {
        if let Err(error) = checked {
            self.warn(span, error);
        }
    }

    pub(crate) fn warn(&mut self, span: &Span, error: RuleError) {
        self.add(Diagnostic::warning(&self.ruleset.source, span.clone(), error.message));
    }

    /// A constant or a default label is written once, however many rules use it.
    pub(crate) fn add(&mut self, finding: Diagnostic) {
        if !self
            .findings
            .iter()
            .any(|known| (&known.span, &known.message) == (&finding.span, &finding.message))
        {
            self.findings.push(finding);
        }
    }
}

/// What follows `\\` in a regex that seems to have all its backslashes doubled. One for paths, such as `C:\\data\\.*`,
/// does not seem so.
fn doubled_escape(regex: &str) -> Option<char> {
    let pieces = regex.split(r"\\");
    if pieces.clone().any(|piece| piece.contains('\\')) {
        return None;
    }
    pieces.skip(1).find_map(|piece| {
        let mut letters = piece.chars();
        let (letter, next) = (letters.next()?, letters.next().unwrap_or(' '));
        let is_class = "dswbDSWB".contains(letter) && !next.is_alphanumeric();
        let is_property = "pP".contains(letter) && next == '{';
        let is_literal = letter.is_ascii_punctuation() && !(letter == '.' && "*+".contains(next));
        (is_class || is_property || is_literal).then_some(letter)
    })
}
