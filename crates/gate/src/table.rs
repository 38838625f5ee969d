//! The stored shape of a dataset's curated table.

use lakegate_config::Dataset;
use lakegate_model::{Location, Schema, stored};
use lakegate_records::{Dialect, Known};
use lakegate_store::{PutMode, Store, Version};
use serde::{Deserialize, Serialize};

use crate::layout::{Layout, read_document};
use crate::{Error, Result};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Shape {
    version: u32,
    columns: Schema,
    partition_by: Vec<String>,
    /// How the first loaded object was written. It settles what a short file leaves open.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    dialect: Option<Dialect>,
}

/// The table as it was when an attempt began.
pub(crate) struct Table {
    location: Location,
    partition_by: Vec<String>,
    stored: Option<(Shape, Version)>,
}

impl Table {
    pub(crate) fn load(store: &dyn Store, layout: &Layout, dataset: &Dataset) -> Result<Self> {
        let location = layout.table();
        let stored = read_document::<Shape>(store, &location)?;
        let partition_by: Vec<_> =
            dataset.partition_by.iter().map(|key| key.to_string().to_lowercase()).collect();
        match stored {
            Some((shape, _)) if shape.partition_by != partition_by => {
                Err(Error::PartitioningChanged { dataset: dataset.name.clone(), stored: shape.partition_by })
            }
            stored => Ok(Self { location, partition_by, stored }),
        }
    }

    fn shape(&self) -> Option<&Shape> {
        self.stored.as_ref().map(|(shape, _)| shape)
    }

    /// Makes `columns` the table's schema. False if another attempt has changed it in another way,
    /// in which case the records have to be typed again.
    pub(crate) fn grow_to(
        &self,
        store: &dyn Store,
        columns: &Schema,
        dialect: Option<&Dialect>,
    ) -> Result<bool> {
        let mode = match &self.stored {
            Some((shape, _)) if shape.columns == *columns => return Ok(true),
            Some((_, version)) => PutMode::Replace(version.clone()),
            None => PutMode::Create,
        };
        let grown = Shape {
            version: stored::VERSION,
            columns: columns.clone(),
            partition_by: self.partition_by.clone(),
            dialect: self.shape().and_then(|shape| shape.dialect.as_ref()).or(dialect).cloned(),
        };
        match store.put(&self.location, stored::encode(&grown).into(), mode) {
            Ok(()) => Ok(true),
            Err(lakegate_store::Error::Conflict(_)) => Ok(read_document::<Shape>(store, &self.location)?
                .is_some_and(|(winner, _)| {
                    winner.columns == grown.columns && winner.partition_by == grown.partition_by
                })),
            Err(error) => Err(error.into()),
        }
    }
}

/// What a reader is to know of `dataset` and its table.
pub(crate) fn known_columns(dataset: &Dataset, table: Option<&Table>) -> Known {
    let shape = table.and_then(Table::shape);
    Known {
        stored: shape.map(|shape| shape.columns.clone()),
        declared: dataset.columns.clone(),
        on_new_column: dataset.on_new_column,
        dialect: shape.and_then(|shape| shape.dialect.clone()),
    }
}
