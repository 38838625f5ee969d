//! Taking erased values out of results, where a minimum, the mean of one record or a group's name is a record's value.

use arrow::array::{AsArray, BooleanArray, RecordBatch};
use arrow::compute::{filter_record_batch, nullif};
use arrow::datatypes::Float64Type;
use lakegate_context::Result;
use lakegate_model::{RunResult, binned_column, grouping_columns};
use lakegate_results::ResultTable;

use crate::mask::{MASKED, Mask};
use crate::suppression::SuppressionList;

/// A query may give any column's value, and its metric does not say which.
const QUERY_METRIC: &str = "Dataset.*.CustomSQL";

/// Takes out of a result all that may quote an erased value. False if there was nothing.
pub fn scrub(list: &SuppressionList, result: &mut RunResult) -> bool {
    let before = result.clone();
    result.notices.clear();
    scrub_metrics(list, result);
    *result != before
}

/// For a result that was reached while the table or its history still had erased values.
pub fn scrub_metrics(list: &SuppressionList, result: &mut RunResult) {
    result.analyzers.retain(|name, value| !is_in_metric(list, name, *value));
    for rule in &mut result.rules {
        rule.metrics.retain(|name, value| !is_in_metric(list, name, *value));
        rule.expected.retain(|name, range| {
            rule.metrics.contains_key(name)
                && ![range.low, range.high].into_iter().any(|end| is_in_metric(list, name, end))
        });
        rule.message.take_if(|_| may_be_in_message_of(list, &rule.rule));
        // The name of any group may be a value of an erased record. Its history goes on under its id.
        for group in &mut rule.groups {
            group.mask(|_| true, MASKED);
            group.metrics.retain(|name, value| !is_in_metric(list, name, *value));
            group.expected.retain(|name, range| {
                ![range.low, range.high].into_iter().any(|end| is_in_metric(list, name, end))
            });
            group.message = None;
        }
    }
}

/// The same for results that have been rolled up.
pub fn scrub_rows(list: &SuppressionList, table: ResultTable, rows: &RecordBatch) -> Result<RecordBatch> {
    match table {
        ResultTable::Runs => Ok(rows.clone()),
        ResultTable::RuleResults => {
            let rules = rows["rule"].as_string::<i32>();
            let is_telling = BooleanArray::from_unary(rules, |rule| may_be_in_message_of(list, rule));
            with_nulls(rows, &["message"], &is_telling)
        }
        ResultTable::Metrics => {
            const RANGE: [&str; 2] = ["expected_low", "expected_high"];
            let erased_in = |column: &str| {
                let values = rows[column].as_primitive::<Float64Type>();
                let pairs = rows["metric"].as_string::<i32>().iter().zip(values);
                pairs.map(|(name, value)| {
                    name.zip(value).is_some_and(|(name, value)| is_in_metric(list, name, value))
                })
            };
            let in_range = erased_in(RANGE[0]).zip(erased_in(RANGE[1])).map(|(low, high)| Some(low || high));
            let is_kept = erased_in("value").map(|is_erased| Some(!is_erased)).collect();
            Ok(filter_record_batch(&with_nulls(rows, &RANGE, &in_range.collect())?, &is_kept)?)
        }
    }
}

fn is_in_metric(list: &SuppressionList, name: &str, value: f64) -> bool {
    // A category is a record's value, and so is an edge.
    if binned_column(name).is_some() {
        return true;
    }
    let is_of_query = name.split('@').next() == Some(QUERY_METRIC);
    list.has_number(|columns| is_of_query || Mask::naming(columns).hides_metric(name), value)
}

/// A message rounds its metrics and may take them from other runs, so it goes by its rule.
fn may_be_in_message_of(list: &SuppressionList, rule: &str) -> bool {
    let quotes_query =
        rule.contains("\"CustomSql\"") || (rule.contains("CustomSql ") && rule.contains("last("));
    grouping_columns(rule).next().is_some()
        || list
            .columns_with_numbers()
            .any(|columns| quotes_query || Mask::naming(columns).message_of(rule).is_some())
}

fn with_nulls(rows: &RecordBatch, columns: &[&str], is_null: &BooleanArray) -> Result<RecordBatch> {
    let mut arrays = rows.columns().to_vec();
    for column in columns {
        let at = rows.schema_ref().index_of(column)?;
        arrays[at] = nullif(&arrays[at], is_null)?;
    }
    Ok(RecordBatch::try_new(rows.schema(), arrays)?)
}
