//! Statements in their order, each under the `USE`, variables and temporary tables of those before it.

mod apply;
mod tables;

use std::sync::LazyLock;

use regex::Regex;
use sqlparser::parser::ParserError;

pub(crate) use self::tables::{Catalog, Tables};
use crate::dialect::{Dialect, grammars};
use crate::relation::Relation;
use crate::split::{Backslash, bad_statement_length, skip_comments, statement_length};
use crate::statement::{self, Statement};
use crate::variables::{self, Variables, pattern};
use crate::{Name, Unparsed};

static ASSIGNMENT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?is)^set\s+(?:\w+:)?([\w.]+)\s*(?:=|\sto\s)\s*(.*?)\s*$"));
static PLACE_IN_ERROR: LazyLock<Regex> = LazyLock::new(|| pattern(r" at Line: (\d+), Column: (\d+)"));
/// `COPY` and `UNLOAD` may carry keys, and DDL passwords, which must not be stored or shown.
static SECRET: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?i)\b(credentials|access_key_id|secret_access_key|session_token|master_symmetric_key|password)(['"]?\s*(?:as\s|=)?\s*)(?:'[^']*'|"[^"]*")"#,
    )
});

/// What a statement does to one dataset.
#[derive(Default)]
pub(crate) struct Effect {
    /// `None` if it only reads.
    pub(crate) destination: Option<Name>,
    pub(crate) relation: Relation,
    pub(crate) location: Option<Name>,
    /// All columns of the destination, if the statement defines them.
    pub(crate) schema: Option<Vec<String>>,
    pub(crate) sql: String,
}

#[derive(Default)]
pub(crate) struct Outcome {
    pub(crate) effects: Vec<Effect>,
    pub(crate) unparsed: Vec<Unparsed>,
    pub(crate) statements: u64,
}

pub(crate) struct Session<'a> {
    dialect: Option<Dialect>,
    variables: Variables,
    pub(crate) tables: Tables<'a>,
}

impl<'a> Session<'a> {
    pub(crate) fn new(dialect: Option<Dialect>, variables: Variables, catalog: &'a Catalog) -> Self {
        Self { dialect, variables, tables: Tables::new(catalog) }
    }

    pub(crate) fn run(&mut self, text: &str) -> Outcome {
        let mut outcome = Outcome::default();
        let (mut rest, mut line, mut counted) = (skip_comments(text), 1, 0);
        while !rest.is_empty() {
            let start = text.len() - rest.len();
            line += text[counted..start].matches('\n').count() as u64;
            counted = start;
            let (length, parsed) = self.first_statement(rest);
            let sql = rest[..length].trim_end();
            let effects = parsed.and_then(|statements| self.apply_all(sql, statements));
            match effects {
                Ok(effects) => {
                    outcome.effects.extend(effects);
                    outcome.statements += 1;
                }
                Err(cause) => outcome.unparsed.push(Unparsed { line, cause: with_true_line(&cause, line) }),
            }
            rest = skip_comments(&rest[length..]);
        }
        outcome
    }

    /// Its length, and what the first grammar that takes it makes of it.
    fn first_statement(&self, text: &str) -> (usize, Result<Vec<Statement>, String>) {
        let endings: &[_] = match self.dialect {
            Some(Dialect::Athena) => &[Backslash::IsPlain, Backslash::Escapes],
            _ => &[Backslash::Escapes, Backslash::IsPlain],
        };
        let mut lengths: Vec<_> = endings.iter().filter_map(|&mode| statement_length(text, mode)).collect();
        if self.dialect.is_none() {
            // A text that is taken to go on too long would hide the statements after it.
            lengths.sort_unstable();
        }
        lengths.dedup();
        let mut errors = Vec::new();
        for &length in &lengths {
            let sql = variables::substitute(&text[..length], &self.variables);
            for &grammar in grammars(self.dialect) {
                match statement::parse(&sql, grammar) {
                    Ok(statements) => return (length, Ok(statements)),
                    Err(ParserError::ParserError(cause) | ParserError::TokenizerError(cause)) => {
                        errors.push(cause)
                    }
                    Err(ParserError::RecursionLimitExceeded) => {
                        errors.push("it is nested too deeply".to_owned())
                    }
                }
            }
        }
        // The grammar that came furthest is most likely the right one.
        let cause = errors.into_iter().rev().max_by_key(|error| place_of(error));
        (
            bad_statement_length(text),
            Err(cause.unwrap_or_else(|| "a quote or a comment is never closed".to_owned())),
        )
    }

    fn apply_all(&mut self, sql: &str, statements: Vec<Statement>) -> Result<Vec<Effect>, String> {
        if let Some(assignment) = ASSIGNMENT.captures(sql) {
            let value = variables::substitute(&assignment[2], &self.variables).into_owned();
            if assignment[1].eq_ignore_ascii_case("search_path") {
                let mut schemas = value.split(',').map(|schema| schema.trim().trim_matches(['\'', '"']));
                self.tables.database = schemas.find(|schema| *schema != "$user").map(str::to_lowercase);
            }
            self.variables.insert(assignment[1].to_owned(), value);
        }
        let mut effects = Vec::new();
        for statement in statements {
            let effect = apply::apply(statement, &mut self.tables);
            let sql = self.tables.end_statement(&SECRET.replace_all(sql, "$1$2'***'"));
            effects.extend(effect?.map(|effect| Effect { sql, ..effect }));
        }
        Ok(effects)
    }
}

fn place_of(error: &str) -> (u64, u64) {
    let number = |text: &str| text.parse().unwrap_or(0);
    PLACE_IN_ERROR.captures(error).map_or((u64::MAX, 0), |place| (number(&place[1]), number(&place[2])))
}

/// The parser counts lines from the start of the statement.
fn with_true_line(cause: &str, first_line: u64) -> String {
    let place = match place_of(cause) {
        (0 | 1 | u64::MAX, _) => String::new(),
        (line, _) => format!(" on line {}", first_line + line - 1),
    };
    let cause = PLACE_IN_ERROR
        .replace(cause, place)
        .replace("Expected:", "expected")
        .replace("found: EOF", "found the end");
    variables::restore(&cause.replace("found:", "found")).into_owned()
}
