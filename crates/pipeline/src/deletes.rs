//! `delete_when`: the records that delete a row.

use std::collections::BTreeMap;

use arrow::error::ArrowError;
use chrono::{DateTime, Utc};
use lakegate_config::Dataset;
use lakegate_reader::{Records, arrow_schema};
use lakegate_sql::Predicate;
use lakegate_sql::column::{ColumnPath, missing, present};

/// Rejects the deletes that have no place among the changes of their key, and so would delete nothing. Says why, if
/// deletes cannot be told.
pub(crate) fn check_order(
    records: &Records,
    dataset: &Dataset,
    now: DateTime<Utc>,
) -> Result<Records, String> {
    let upsert = dataset.upsert.as_ref();
    let Some((sql, name)) =
        upsert.and_then(|upsert| upsert.delete_when.as_ref().zip(upsert.latest_by.as_ref()))
    else {
        return Ok(records.clone());
    };
    let schema = arrow_schema(records.schema());
    let deletes = Predicate::bind(sql, schema.fields(), now).map_err(|fault| {
        format!("`delete_when` cannot tell deletes: {fault}; declare a column that only later files have under `columns`")
    })?;
    let order = ColumnPath::find(schema.fields(), name)
        .ok_or_else(|| format!("`latest_by` cannot order the changes: {}", missing(schema.fields(), name)))?;
    let reason = format!(
        "the delete has no `{name}`, so nothing says which changes it follows; fill that in, as `clean` can"
    );
    Ok(records.map_batches(records.schema().clone(), move |batch| {
        let unordered = !&present(&order.read(&batch.records)?);
        if unordered.count_set_bits() == 0 {
            return Ok(());
        }
        let truth =
            deletes.evaluate(&batch.records).map_err(|error| ArrowError::ComputeError(error.to_string()))?;
        batch.reject(BTreeMap::from_iter(
            (&truth.holds & &unordered).set_indices().map(|row| (row, reason.clone())),
        ))
    }))
}
