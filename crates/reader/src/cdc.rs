//! What each change gets under `cdc`, in any format: an operation, and a position in the database's log.

use std::fmt::Write;
use std::sync::Arc;

use arrow::array::{Array, AsArray, RecordBatch, StringArray, StringBuilder};
use arrow::error::ArrowError;
use lakegate_model::{Cdc, ColumnType, POSITION_COLUMN, find_column};

use crate::Batch;
use crate::error::Abort;
use crate::infer::{ObservedTypes, Observer};

pub(crate) const DMS_OPS: [&str; 3] = ["I", "U", "D"];

/// An object without events has these columns too.
pub(crate) fn observe_debezium(observed: &mut ObservedTypes, observer: &Observer) {
    for name in [Cdc::Debezium.op_column(), POSITION_COLUMN] {
        observed.field(name, observer, &mut 0).document(ColumnType::String);
    }
}

/// Adds each record's line to the position of its file, and rejects the records that are no change.
pub(crate) fn place_dms(batch: &mut Batch) -> Result<(), Abort> {
    let texts = |name| -> Option<(usize, StringArray)> {
        let at =
            find_column(batch.records.schema_ref().fields().iter().map(|field| field.name().as_str()), name)?;
        Some((at, batch.records.column(at).as_string_opt()?.clone()))
    };
    let (Some((at, of_file)), Some((_, ops))) = (texts(POSITION_COLUMN), texts(Cdc::Dms.op_column())) else {
        if batch.records.num_rows() == 0 {
            return Ok(());
        }
        return Err(Abort::OtherColumns(format!(
            "`cdc` needs `op` and `{POSITION_COLUMN}` as text; neither ignore them nor declare other types"
        )));
    };
    let mut positions = StringBuilder::with_capacity(of_file.len(), of_file.len() * 32);
    for (row, position) in of_file.iter().enumerate() {
        // A row of Parquet has kept its position in quarantine.
        if let Some(file) = position.filter(|position| position.ends_with('-')) {
            _ = write!(positions, "{file}{:010}", batch.line(row));
            positions.append_value("");
        } else {
            positions.append_option(position);
        }
    }
    let mut columns = batch.records.columns().to_vec();
    columns[at] = Arc::new(positions.finish());
    let broken = |error: ArrowError| Abort::Unreadable(error.to_string());
    batch.records = RecordBatch::try_new(batch.records.schema(), columns).map_err(broken)?;

    let reason = "`op` is none of DMS's `I`, `U` and `D`; if the source table has a column of that name, have DMS rename it";
    let is_change =
        |row, op: &str| DMS_OPS.contains(&op) || (op.is_empty() && of_file.value(row).starts_with('0'));
    let others = ops.iter().enumerate().filter(|(row, op)| !is_change(*row, op.unwrap_or_default()));
    batch.reject(others.map(|(row, _)| (row, reason.to_owned())).collect()).map_err(broken)
}
