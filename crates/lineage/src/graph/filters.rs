//! The columns that a query filters, joins or groups by. dbt and Airflow report only those that it selects.

use super::Edge;

const FILTERING: [&str; 6] = ["where", "on", "using", "group", "having", "qualify"];
const OTHER_CLAUSES: [&str; 6] = ["select", "from", "join", "order", "limit", "set"];

impl Edge {
    /// Whether `column` of its source may bear on every row, although its column lineage does not say so. A name in
    /// such a clause is enough, whichever table it is of: an edge too many does less harm than one too few.
    pub(super) fn may_filter_by(&self, column: &str) -> bool {
        let is_silent = self.columns.iter().flatten().all(|link| link.direct && link.how.is_empty());
        let name = column.split('.').next().unwrap_or_default();
        is_silent && self.run.query.as_deref().is_some_and(|sql| filters_by(sql, name))
    }
}

fn filters_by(sql: &str, column: &str) -> bool {
    // For each open parenthesis, whether it is in such a clause.
    let (mut clauses, is_word) = (vec![false], |c: char| c.is_alphanumeric() || c == '_');
    for piece in sql.split_inclusive(|c| !is_word(c)) {
        let word = piece.trim_end_matches(|c| !is_word(c));
        let is = |words: &[&str]| words.iter().any(|known| known.eq_ignore_ascii_case(word));
        let is_filtering = (clauses.pop() == Some(true) && !is(&OTHER_CLAUSES)) || is(&FILTERING);
        if is_filtering && is(&[column]) {
            return true;
        }
        match piece.chars().last() {
            Some('(') => clauses.extend([is_filtering; 2]),
            Some(')') => {}
            _ => clauses.push(is_filtering),
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_names_in_filtering_clauses_count() {
        let sql = "with paid as (select id, note from orders where (status = 'paid')), x as (select late from y) \
                   select sum(total), paid.note from paid join c on c.\"Key\" = paid.id group by region order by rank";
        let names = ["id", "note", "status", "late", "total", "key", "region", "rank"];
        assert_eq!(
            names.into_iter().filter(|name| filters_by(sql, name)).collect::<Vec<_>>(),
            ["id", "status", "key", "region"]
        );
    }
}
