//! Rules on the number of records, and on the columns that the data has.

use lakegate_model::text::{counted, grouped, listed, nearest};
use lakegate_model::{Column, ColumnType, find_column};
use lakegate_sql::Pattern;

use super::prelude::*;
use crate::binder::Reference;

pub(super) const ROW_COUNT: Definition = Definition {
    measures: "The number of records, without the malformed ones.",
    anomalies: Some(MetricKind::Volume),
    ..Definition::new(Dimension::Completeness, "Dataset.*.RowCount", row_count)
};

pub(super) const COLUMN_COUNT: Definition = Definition {
    measures: "The number of top-level columns in the data itself, whatever the stored schema has.",
    anomalies: Some(MetricKind::Exact),
    takes_groups: false,
    ..Definition::new(Dimension::Consistency, "Dataset.*.ColumnCount", column_count)
};

pub(super) const COLUMN_EXISTS: Definition = Definition {
    measures: "Whether the data itself has the column. Here the letter case counts.",
    takes_groups: false,
    ..Definition::new(Dimension::Completeness, "", column_exists)
};

pub(super) const COLUMN_NAMES_MATCH_PATTERN: Definition = Definition {
    measures: "Whether the regex is found, anywhere, in the name of every column.",
    lint: |check, linter| check.arguments.iter().for_each(|regex| linter.regex(&regex.text)),
    takes_groups: false,
    ..Definition::new(Dimension::Validity, "Dataset.*.ColumnNamesPatternMatchRatio", names_match)
};

pub(super) const SCHEMA_MATCH: Definition = Definition {
    measures: "The share of columns that the reference has with the same name and type. Unequal column counts fail the rule.",
    takes_groups: false,
    ..Definition::new(Dimension::Consistency, "Dataset.alias.SchemaMatch", schema_match)
};

pub(super) const ROW_COUNT_MATCH: Definition = Definition {
    measures: "The number of records, divided by that of the reference.",
    ..Definition::new(Dimension::Consistency, "Dataset.alias.RowCountMatch", row_count_match)
};

fn row_count(_: &Check, _: &mut Binder) -> Result<Metric, BindError> {
    Ok(Metric::new("Dataset.*.RowCount".to_owned(), |state: &MetricState, _: &[String]| {
        Some(MetricValue::new(state.selected as f64, format!("found {}", counted(state.selected, "record"))))
    }))
}

fn column_count(_: &Check, _: &mut Binder) -> Result<Metric, BindError> {
    Ok(Metric::new("Dataset.*.ColumnCount".to_owned(), |_: &MetricState, columns: &[String]| {
        Some(MetricValue::new(
            columns.len() as f64,
            format!("found {}", counted(columns.len() as u64, "column")),
        ))
    }))
}

fn column_exists(check: &Check, binder: &mut Binder) -> Result<Metric, BindError> {
    let name = argument(check, 0);
    let schema = binder.primary.records.schema().columns.clone();
    Ok(Metric::new(None, move |_: &MetricState, columns: &[String]| {
        let exists = schema.iter().any(|column| columns.contains(&column.name) && has_path(column, &name));
        let description = match nearest(&name, columns.iter().map(String::as_str)) {
            Some(near) => format!("there is no column `{name}`; did you mean `{near}`?"),
            None => format!("there is no column `{name}`"),
        };
        Some(MetricValue::new(exists.into(), description))
    }))
}

fn has_path(column: &Column, path: &str) -> bool {
    match (path.strip_prefix(&column.name), &column.kind) {
        (Some(""), _) => true,
        (Some(rest), ColumnType::Struct(fields)) => {
            rest.strip_prefix('.').is_some_and(|rest| fields.iter().any(|field| has_path(field, rest)))
        }
        _ => false,
    }
}

fn names_match(check: &Check, _: &mut Binder) -> Result<Metric, BindError> {
    let regex = check.arguments.first().map_or("", |regex| &regex.text.raw);
    let pattern = Pattern::anywhere(regex).map_err(RuleError::new)?;
    let metric = "Dataset.*.ColumnNamesPatternMatchRatio".to_owned();
    Ok(Metric::new(metric, move |_: &MetricState, columns: &[String]| {
        let odd: Vec<_> = columns.iter().filter(|name| pattern.is_match(name) != Some(true)).collect();
        let measured =
            MetricValue::share(odd.len() as u64, columns.len() as u64, "name", "the regex is not found")?;
        Some(MetricValue { description: format!("{}: {}", measured.description, listed(odd)), ..measured })
    }))
}

fn schema_match(check: &Check, binder: &mut Binder) -> Result<Metric, BindError> {
    let alias = argument(check, 0);
    let theirs = binder.reference(&alias)?.table.records.schema().columns.clone();
    let ours = binder.primary.records.schema().columns.clone();
    Ok(Metric::new(format!("Dataset.{alias}.SchemaMatch"), move |_: &MetricState, columns: &[String]| {
        if columns.len() != theirs.len() {
            let found = counted(columns.len() as u64, "column");
            let description = format!("found {found}, but `{alias}` has {}", theirs.len());
            return Some(MetricValue { is_flawed: true, ..MetricValue::new(0.0, description) });
        }
        let has_twin = |column: &Column| {
            let twin = find_column(theirs.iter().map(|twin| twin.name.as_str()), &column.name);
            twin.is_some_and(|twin| theirs[twin].kind == column.kind)
        };
        let odd = ours.iter().filter(|column| columns.contains(&column.name) && !has_twin(column));
        let odd: Vec<_> = odd.map(|column| &column.name).collect();
        let complaint = format!("the name or type is not that of `{alias}`");
        let measured = MetricValue::share(odd.len() as u64, columns.len() as u64, "column", &complaint)?;
        Some(if odd.is_empty() {
            measured
        } else {
            MetricValue { description: format!("{}: {}", measured.description, listed(odd)), ..measured }
        })
    }))
}

fn row_count_match(check: &Check, binder: &mut Binder) -> Result<Metric, BindError> {
    let alias = argument(check, 0);
    let Reference { table, rows } = binder.reference(&alias)?;
    if rows == 0 {
        return Err(RuleError::unfit(format!("`{alias}` has no records")).into());
    }
    let theirs = match &binder.grouping {
        Some(grouping) => grouping.fold(&table, |all, _, mut counts| {
            counts.count(all, |count| count);
            Ok(())
        })?,
        None => vec![rows],
    };
    Ok(Metric::new(format!("Dataset.{alias}.RowCountMatch"), move |state: &MetricState, _: &[String]| {
        let theirs = theirs.get(state.group).copied().unwrap_or(0);
        let description =
            format!("found {}, and `{alias}` has {}", counted(state.selected, "record"), grouped(theirs));
        let measured = MetricValue::new(state.selected as f64 / theirs as f64, description);
        (state.selected + theirs > 0).then_some(MetricValue { is_flawed: theirs == 0, ..measured })
    }))
}
