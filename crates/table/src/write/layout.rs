//! How the records of one object become rows of its table's files.

use std::sync::Arc;

use arrow::array::{ArrayRef, DictionaryArray, Int32Array, RecordBatch, StringArray};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::{FieldRef, Schema, SchemaRef};
use lakegate_context::Result;
use lakegate_iceberg::{Metadata, PartitionRule};
use lakegate_model::{Column, Hold, HoldCause, catalog_name, find_column};

use crate::iceberg::files::partition_note;
use crate::iceberg::{RUN_COLUMN, run_column};
use crate::write::partition::{Partitioner, Partitions};

/// An Iceberg table's files have all its columns, also those that plain Parquet keeps in the names of folders.
#[derive(Clone)]
pub struct IcebergLayout {
    partitioner: Partitioner,
    schema: SchemaRef,
    rules: Vec<PartitionRule>,
    /// The table has some column with another type, so these files are of use only for trying that type out.
    pub clash: Option<Hold>,
}

impl IcebergLayout {
    /// For records with `columns`, under the ids that the table of `metadata` would give those that it lacks.
    pub fn grown(partitioner: Partitioner, columns: &[Column], mut metadata: Metadata) -> Result<Self, Hold> {
        let hold = |reason| Hold { cause: HoldCause::CannotJudge, reason };
        if find_column(columns.iter().map(|column| column.name.as_str()), RUN_COLUMN).is_some() {
            return Err(hold(format!(
                "the data has a column `{RUN_COLUMN}`, which an Iceberg table adds; list it under `ignore_columns`"
            )));
        }
        let columns = Self::columns(&partitioner, columns);
        let clash = metadata.grow(&columns).err().map(|clash| hold(clash.to_string()));
        if clash.is_some() {
            metadata.replace_columns(&columns).map_err(|error| hold(error.to_string()))?;
        }
        Ok(Self { clash, ..Self::of(partitioner, &metadata) })
    }

    pub(crate) fn of(partitioner: Partitioner, metadata: &Metadata) -> Self {
        // A dictionary is much quicker to encode, but rows that wait for their partition cannot keep one.
        let as_written = |field: &FieldRef| match field.name() == RUN_COLUMN && partitioner.is_constant() {
            true => Arc::new((**field).clone().with_data_type(Self::run("", 0).data_type().clone())),
            false => Arc::clone(field),
        };
        let schema = Schema::new(Vec::from_iter(metadata.schema().arrow().fields().iter().map(as_written)));
        Self { schema: schema.into(), rules: partitioner.rules(), partitioner, clash: None }
    }

    /// In the order that a table of plain Parquet has, so that `SELECT *` keeps its meaning.
    pub(crate) fn columns(partitioner: &Partitioner, columns: &[Column]) -> Vec<Column> {
        let keys = partitioner.key_columns();
        let typed =
            columns.iter().filter_map(|it| Some(Column::new(in_catalog(&it.name), it.kind.curated()?)));
        let others = typed
            .filter(|column| column.name != RUN_COLUMN && keys.iter().all(|key| key.name != column.name));
        [Vec::from_iter(others), keys, vec![run_column()]].concat()
    }

    /// `projected` has the `selected` rows of `records` under their names in the catalog.
    pub fn shape(
        &self,
        records: &RecordBatch,
        selected: &BooleanBuffer,
        projected: &RecordBatch,
        runs: ArrayRef,
    ) -> Result<(RecordBatch, Partitions)> {
        let names = projected.schema_ref().fields().iter().map(|field| in_catalog(field.name()));
        let own = names.zip(projected.columns().iter().cloned());
        let columns = [(RUN_COLUMN.to_owned(), runs)]
            .into_iter()
            .chain(self.partitioner.derive(records, selected)?)
            .chain(own);
        let rows = lakegate_iceberg::Schema::conform(&self.schema, &RecordBatch::try_from_iter(columns)?)?;
        let noted = |rows: &RecordBatch| {
            let groups = PartitionRule::split(&self.rules, rows)?.into_iter();
            Ok::<Vec<_>, lakegate_context::Error>(
                groups.map(|(it, rows)| (partition_note(&self.rules, &it), rows)).collect(),
            )
        };
        let partitions = match self.partitioner.is_constant() {
            _ if self.rules.is_empty() => Partitions::One(partition_note(&[], &Vec::new())),
            true => Partitions::One(noted(&rows.slice(0, 1))?.remove(0).0),
            false => Partitions::ByRow(noted(&rows)?),
        };
        Ok((rows, partitions))
    }

    /// The column for `rows` of one run.
    pub fn run(id: &str, rows: usize) -> ArrayRef {
        Arc::new(DictionaryArray::new(Int32Array::from_value(0, rows), Arc::new(StringArray::from(vec![id]))))
    }
}

/// A projection leaves only the columns of tagging with capitals.
fn in_catalog(name: &str) -> String {
    if name.starts_with("DataQuality") { catalog_name(name) } else { name.to_owned() }
}
