//! `ReferentialIntegrity` and `DatasetMatch`, as joins with the table of a reference.

use lakegate_dqdl::{Check, RuleType};
use lakegate_model::ColumnType::Double;
use lakegate_rules::pushdown::{Pairing, Pushdown, PushdownError};

use crate::pushdown::cast::{Term, is_floating, is_text};
use crate::pushdown::checks::{Compiler, Probe};

/// What the statement calls the audited table, and the other.
pub(crate) const PRIMARY: &str = r#""lakegate primary""#;
const OTHER: &str = r#""lakegate reference""#;

/// A table that the engine has, by its quoted name.
pub(crate) struct Reference<'a> {
    pub(crate) sql: String,
    pub(crate) columns: Pushdown<'a>,
}

impl Compiler<'_> {
    pub(crate) fn matching(&self, check: &Check) -> Result<Probe, PushdownError> {
        let Pairing { alias, keys, compared } = self.pushdown.pairing(check)?;
        let reference = self.references.get(&alias).ok_or_else(|| {
            PushdownError::Unsupported(format!(
                "`{alias}` is no table of the engine; make it a dataset with `table`, or put the rule in an audit with \
                 `engine = \"local\"`"
            ))
        })?;
        let sides = |(our, their): &(String, String)| {
            let within = |table, Term { sql, kind }| Term::new(format!("{table}.{sql}"), kind);
            Ok([
                within(PRIMARY, Term::column(self.pushdown, our)?),
                within(OTHER, Term::column(&reference.columns, their)?),
            ])
        };
        let keys: Vec<_> = keys.iter().map(sides).collect::<Result<_, _>>()?;
        let compared: Vec<_> = compared.iter().map(sides).collect::<Result<_, _>>()?;
        let tests = keys
            .iter()
            .map(|pair| comparison(pair, "="))
            .chain(compared.iter().map(|pair| comparison(pair, "IS NOT DISTINCT FROM")));
        let (tests, table) = (tests.collect::<Result<Vec<_>, _>>()?.join(" AND "), &reference.sql);

        let mut probe = Probe::default();
        probe.test_by_column(check, &format!("EXISTS (SELECT 1 FROM {table} AS {OTHER} WHERE {tests})"));
        if check.rule_type == RuleType::DatasetMatch {
            let [ours, theirs] = [0, 1].map(|side| unpairable(keys.iter().map(|pair| &pair[side])));
            let ours = ours.replace(&format!("{PRIMARY}."), "");
            probe.unpairable = Some([ours, format!("(SELECT {theirs} FROM {table} AS {OTHER})")]);
        }
        Ok(probe)
    }
}

/// As locally, text is converted to the type of its counterpart, and does not match if that fails.
fn comparison([our, their]: &[Term; 2], operator: &str) -> Result<String, PushdownError> {
    let kind = match (&our.kind, &their.kind) {
        (one, other) if is_floating(one) || is_floating(other) => &Double,
        (text, other) | (other, text) if is_text(text) => other,
        _ => return Ok(format!("{} {operator} {}", our.sql, their.sql)),
    };
    Ok(format!(
        "{} {operator} {} AND ({} IS NULL) = ({} IS NULL)",
        our.cast(kind)?,
        their.cast(kind)?,
        our.sql,
        their.sql
    ))
}

/// An aggregate: how many records have a null in their key, or repeat one.
fn unpairable<'t>(key: impl Iterator<Item = &'t Term>) -> String {
    let parts: Vec<_> = key.map(|part| part.sql.as_str()).collect();
    let is_complete = Vec::from_iter(parts.iter().map(|part| format!("{part} IS NOT NULL"))).join(" AND ");
    format!("count(*) - count(DISTINCT if({is_complete}, ROW({})))", parts.join(", "))
}
