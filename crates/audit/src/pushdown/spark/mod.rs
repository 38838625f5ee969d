//! Spark SQL to Trino's, for `where` and `CustomSql`.
//!
//! The two read the same text differently: `"a"` is a string or a name, and `1 / 2` is a half or nothing. So
//! nothing is passed through. What is known here is rebuilt from its syntax tree, and the rest is refused.

mod functions;
mod numbers;
mod operators;

use std::cell::Cell;

use chrono::{DateTime, Utc};
use datafusion::sql::sqlparser::ast::{Expr, Query, SelectItem, SetExpr};
use lakegate_model::ColumnType::{Boolean, Double};
use lakegate_rules::pushdown::{Pushdown, PushdownError, parse_predicate, parse_query};

use crate::pushdown::cast::Term;
use crate::pushdown::checks::local_only;
use crate::pushdown::quote;

pub(crate) enum Select {
    /// An expression of aggregates.
    Number(String),
    /// A window function that says whether the query returns the record.
    Records(String),
}

pub(crate) struct Translator<'a> {
    pushdown: &'a Pushdown<'a>,
    now: DateTime<Utc>,
    /// The query's `WHERE`. It filters each aggregate, so that the query can share a scan with other rules.
    selection: Option<String>,
    has_aggregate: Cell<bool>,
    depth: Cell<usize>,
}

impl<'a> Translator<'a> {
    pub(crate) fn new(pushdown: &'a Pushdown<'a>, now: DateTime<Utc>) -> Self {
        Self { pushdown, now, selection: None, has_aggregate: Cell::new(false), depth: Cell::new(0) }
    }

    /// Never null. A record on which it runs into an error does not escape the rule.
    pub(crate) fn filter(&self, sql: &str) -> Result<String, PushdownError> {
        Ok(format!("coalesce(try({}), true)", self.truth(&parse_predicate(sql)?)?))
    }

    /// Never null, and false of a record on which it runs into an error.
    pub(crate) fn holds(&self, sql: &str) -> Result<String, PushdownError> {
        Ok(format!("coalesce(try({}), false)", self.truth(&parse_predicate(sql)?)?))
    }

    /// The local engine would run the query on no records, so its opinion is not asked.
    pub(crate) fn query(self, sql: &str) -> Result<Select, PushdownError> {
        self.select(&*parse_query(sql)?).map_err(
            |(PushdownError::Unfit(reason) | PushdownError::Unsupported(reason))| {
                PushdownError::Unsupported(reason)
            },
        )
    }

    fn select(mut self, query: &Query) -> Result<Select, PushdownError> {
        let (items, selection) = plain_select(query)
            .ok_or_else(|| local_only("a query with more than `SELECT … FROM primary WHERE …`"))?;
        let selects = selection.map_or(Ok("true".to_owned()), |selection| self.truth(selection))?;
        self.selection = Some(selects.clone());
        let mut columns = Vec::new();
        for item in items {
            match item {
                SelectItem::Wildcard(_) if item.to_string() == "*" => {
                    columns.extend(
                        self.pushdown.schema().columns.iter().map(|column| quote::name(&column.name)),
                    );
                }
                SelectItem::UnnamedExpr(name @ Expr::Identifier(_)) => columns.push(self.term(name)?.sql),
                SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. }
                    if items.len() == 1 =>
                {
                    let number = self.term(expr)?.cast(&Double)?;
                    return if self.has_aggregate.get() {
                        Ok(Select::Number(number))
                    } else {
                        Err(refused(expr))
                    };
                }
                other => return Err(refused(other)),
            }
        }
        Ok(Select::Records(format!("bool_or({selects}) OVER (PARTITION BY {})", columns.join(", "))))
    }

    fn truth(&self, expr: &Expr) -> Result<String, PushdownError> {
        Ok(format!("coalesce({}, false)", self.term(expr)?.such(|kind| *kind == Boolean)?))
    }

    fn term(&self, expr: &Expr) -> Result<Term, PushdownError> {
        const MAX_DEPTH: usize = 100;
        if self.depth.get() == MAX_DEPTH {
            return Err(local_only(&format!("SQL that is more than {MAX_DEPTH} levels deep")));
        }
        self.depth.update(|depth| depth + 1);
        let term = self.translate(expr);
        self.depth.update(|depth| depth - 1);
        term
    }
}

/// The items and the `WHERE` of a query that has no other part, which shows when it is written out again.
fn plain_select(query: &Query) -> Option<(&[SelectItem], Option<&Expr>)> {
    let SetExpr::Select(select) = &*query.body else { return None };
    let items: Vec<_> = select.projection.iter().map(ToString::to_string).collect();
    let selection = select.selection.as_ref().map(|selection| format!(" WHERE {selection}"));
    let plain = format!("SELECT {} FROM primary{}", items.join(", "), selection.unwrap_or_default());
    plain
        .eq_ignore_ascii_case(&query.to_string())
        .then_some((&select.projection[..], select.selection.as_ref()))
}

fn refused(part: &impl std::fmt::Display) -> PushdownError {
    local_only(&format!("`{part}`"))
}
