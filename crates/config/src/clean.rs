//! `[datasets.NAME.clean]` and `dedupe_by`.

use std::ops::Range;

use crate::toml::{Entry, Fault, StringMap};

/// An entry of the `clean` table.
#[derive(Debug, Clone)]
pub struct CleanStep {
    /// The column that it sets, or a dotted path through structs.
    pub column: String,
    /// The column's new value.
    pub sql: String,
    sql_map: StringMap,
}

impl CleanStep {
    /// The place in the config of some bytes of the SQL.
    pub fn span_in_config(&self, span_in_sql: Range<usize>) -> Range<usize> {
        self.sql_map.locate(span_in_sql)
    }
}

pub(crate) fn read_steps(table: &Entry<'_>) -> Vec<CleanStep> {
    let mut steps = Vec::<CleanStep>::new();
    for (column, entry) in table.leaves() {
        if column.trim().is_empty() {
            entry.key_error(Fault::new("the column has no name", r#"write `name = "trim(name)"`"#));
        } else if steps.iter().any(|earlier| earlier.column.to_lowercase() == column.to_lowercase()) {
            let help = "put one expression inside the other";
            entry.key_error(Fault::new(format!("the column `{column}` is cleaned twice"), help));
        } else if let Some(sql) = entry.text() {
            steps.push(CleanStep { column, sql: sql.to_owned(), sql_map: entry.string_map() });
        }
    }
    // TOML gathers `a.x` and `a.y` into one table, whatever was written between them.
    steps.sort_by_key(|step| step.span_in_config(0..0).start);
    steps
}

pub(crate) fn read_key(list: &Entry<'_>) -> Vec<String> {
    list.items().iter().filter_map(Entry::text).map(str::to_owned).collect()
}
