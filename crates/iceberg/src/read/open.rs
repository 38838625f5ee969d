//! What a path holds: files, or an Iceberg table. A table's folder also has rows that were deleted or replaced.

use std::sync::Arc;

use lakegate_context::{Environment, Error, Result, open_data};
use lakegate_model::{IcebergCatalog, Location};
use lakegate_reader::SchemaHints;
use lakegate_store::Object;

use super::Scan;
use crate::catalog::{Catalog, hint_in, version_number};
use crate::table::Table;

pub struct Data {
    pub objects: Vec<Arc<dyn Object>>,
    table: Option<Scan>,
}

impl Data {
    /// A file, the files of a folder, or the current rows of the table that has this folder or this metadata file.
    pub fn open(environment: &Environment, location: &Location) -> Result<Self> {
        if let Some(frame) = environment.frames.iter().find(|frame| frame.entry().location == *location) {
            return Ok(Self { objects: vec![Arc::clone(frame)], table: None });
        }
        if version_number(&location.name()).is_some()
            && let Some(mut table) = Table::read(environment, location)?
        {
            // The folder may have been moved or copied.
            let folder = location.parent().parent();
            if location.parent().name() == "metadata" && environment.store.head(&hint_in(&folder))?.is_some()
            {
                table.folder = folder;
            }
            return Self::of(&table);
        }
        let objects = open_data(&environment.store, location)?;
        let metadata = location.join("metadata");
        let is_version =
            |file: &Location| file.parent() == metadata && version_number(&file.name()).is_some();
        if !objects.iter().any(|object| is_version(&object.entry().location)) {
            return Ok(Self { objects, table: None });
        }
        match Catalog::new(environment, IcebergCatalog::Folder, location).load()? {
            Some(table) => Self::of(&table),
            None => Err(Error::Invalid(format!(
                "`{location}` is an Iceberg table whose current version only its catalog knows; name its dataset, or the \
                 file in `{metadata}` that the catalog points to"
            ))),
        }
    }

    pub fn of(table: &Table) -> Result<Self> {
        let mut scan = table.scan(&table.metadata.schema(), &table.files(table.metadata.current(), None)?)?;
        Ok(Self { objects: std::mem::take(&mut scan.objects), table: Some(scan) })
    }

    /// `known`, with what a reader has to know of a table. It is not to see the column `hidden`.
    pub fn hints(&self, mut known: SchemaHints, hidden: &str) -> SchemaHints {
        let Some(Scan { schema, views, .. }) = &self.table else { return known };
        // Without files, nothing else tells of the columns.
        if self.objects.is_empty() {
            let columns = schema.columns.iter().filter(|column| column.name != hidden).cloned().collect();
            known.stored.get_or_insert(lakegate_model::Schema { columns });
        }
        known.ignored.push(hidden.to_owned());
        SchemaHints { views: views.clone(), root: None, in_keys: Default::default(), ..known }
    }
}
