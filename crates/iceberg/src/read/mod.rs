//! The rows of a snapshot.

mod deletes;
mod open;
mod view;

use std::collections::BTreeMap;
use std::sync::Arc;

use chrono::DateTime;
use lakegate_context::{Error, LazyObject, Result, watched};
use lakegate_model::{Format, Limits, Location, OnNewColumn, ReadOptions};
use lakegate_reader::{Records, SchemaHints, View};
use lakegate_store::{Entry, Object, par_map};

pub use self::open::Data;
use self::view::{FileView, NameMapping};
use crate::spec::manifest::{Content, DataFile, Status};
use crate::spec::metadata::Snapshot;
use crate::spec::partition::Transform;
use crate::spec::schema::Schema;
use crate::table::Table;

/// A data file of a snapshot, with the deletes that apply to it.
#[derive(Debug, Clone)]
pub struct LiveFile {
    pub location: Location,
    pub file: DataFile,
    /// Of the commit that brought its rows.
    pub sequence: i64,
    /// The positions of its deleted rows, from 0 and in order.
    pub deleted: Arc<[u64]>,
    /// The paths of the files that say so.
    pub(crate) delete_files: Vec<String>,
}

impl LiveFile {
    pub fn rows(&self) -> u64 {
        self.file.rows.saturating_sub(self.deleted.len() as u64)
    }

    pub fn delete_files(&self) -> &[String] {
        &self.delete_files
    }

    /// A file of a table never changes, so it needs no stamp.
    pub fn entry(&self) -> Entry {
        entry(self.location.clone(), self.file.size)
    }
}

fn entry(location: Location, size: u64) -> Entry {
    Entry { location, size, modified: DateTime::UNIX_EPOCH, stamp: String::new() }
}

/// Files of a table, and how a reader is to see each.
pub struct Scan {
    pub objects: Vec<Arc<dyn Object>>,
    /// What they are read as. Columns may be left out, added, or given other types.
    pub schema: lakegate_model::Schema,
    views: BTreeMap<Location, Arc<dyn View>>,
}

impl Scan {
    pub fn records(self, limits: Limits) -> Result<Records> {
        let known = SchemaHints {
            stored: Some(self.schema),
            on_new_column: OnNewColumn::Ignore,
            is_existing_table: true,
            views: self.views,
            ..SchemaHints::default()
        };
        let options = ReadOptions { format: Some(Format::Parquet), limits, ..ReadOptions::default() };
        Ok(Records::open(self.objects, &options, &known)?)
    }
}

impl Table<'_> {
    /// Oldest first. To save memory, they keep the bounds of the column with the id `bounded`, and no other metrics.
    pub fn files(&self, snapshot: Option<&Snapshot>, bounded: Option<i32>) -> Result<Vec<LiveFile>> {
        let mut manifests = self.manifests(snapshot)?;
        manifests.retain(|manifest| manifest.is_live());
        let entries = par_map(&manifests, |manifest| {
            let mut entries = self.entries(manifest)?;
            entries.retain(|entry| entry.status != Status::Deleted);
            for metrics in entries.iter_mut().map(|entry| &mut entry.file.metrics) {
                metrics.counts = Default::default();
                metrics.bounds.iter_mut().for_each(|bounds| bounds.retain(|id, _| Some(*id) == bounded));
            }
            Ok::<_, Error>(entries)
        })?;
        let (mut files, mut deletes) = (Vec::new(), Vec::new());
        for entry in entries.into_iter().flatten() {
            self.check_supported(&entry.file)?;
            let (location, sequence) = (self.locate(&entry.file.path)?, entry.sequence);
            let list = if entry.file.content == Content::Data { &mut files } else { &mut deletes };
            list.push(LiveFile {
                location,
                file: entry.file,
                sequence,
                deleted: [].into(),
                delete_files: Vec::new(),
            });
        }
        deletes::attach(self.environment, &mut files, &deletes)?;
        files.sort_by(|a, b| (a.sequence, &a.location).cmp(&(b.sequence, &b.location)));
        Ok(files)
    }

    fn check_supported(&self, file: &DataFile) -> Result<()> {
        let (what, remedy) = match file.content {
            Content::EqualityDeletes => {
                ("equality deletes".to_owned(), "have another engine apply them, as `OPTIMIZE` does")
            }
            _ if file.format.eq_ignore_ascii_case("parquet") => return Ok(()),
            _ => (format!("files in {}", file.format), "have another engine rewrite them as Parquet"),
        };
        Err(Error::Invalid(format!(
            "the Iceberg table in `{}` has {what}, which lakegate cannot read; {remedy}",
            self.folder
        )))
    }

    /// The rows of `files` that are not deleted, under `schema`.
    pub fn scan<'f>(&self, schema: &Schema, files: impl IntoIterator<Item = &'f LiveFile>) -> Result<Scan> {
        let mapping = Arc::new(NameMapping::of(&self.metadata)?);
        let (shared, mut entries, mut views) = (Arc::new(schema.clone()), Vec::new(), BTreeMap::new());
        for live in files {
            let spec = self.metadata.partition_specs.iter().find(|spec| spec.spec_id == live.file.spec_id);
            let values = spec.iter().flat_map(|spec| &spec.fields).zip(&live.file.partition);
            let identities = values.filter(|(field, _)| field.transform == Transform::Identity);
            let view = FileView {
                schema: Arc::clone(&shared),
                mapping: Arc::clone(&mapping),
                constants: identities
                    .filter_map(|(field, value)| Some((field.source_id, value.clone()?)))
                    .collect(),
                deleted: Arc::clone(&live.deleted),
            };
            views.insert(live.location.clone(), Arc::new(view) as _);
            entries.push(live.entry());
        }
        let objects = watched(self.environment, LazyObject::all(&self.environment.store, entries));
        Ok(Scan { objects, schema: lakegate_model::Schema { columns: schema.columns() }, views })
    }
}
