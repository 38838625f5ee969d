//! The next snapshot of a table.

use std::collections::{BTreeMap, HashSet};

use chrono::Utc;
use lakegate_context::{Error, Result};
use lakegate_model::Location;
use lakegate_store::{PutMode, par_map};

use crate::catalog::Catalog;
use crate::read::LiveFile;
use crate::spec::manifest::{self, Content, DataFile, Entry, Metrics, Status};
use crate::spec::manifest_list::{self, Manifest};
use crate::spec::metadata::{LoggedSnapshot, MAIN, Metadata, Reference, Snapshot, uri};
use crate::table::Table;

/// A manifest of this size is not merged with others.
const FULL_MANIFEST_BYTES: u64 = 2 << 20;

/// With so many small manifests, a commit merges them.
const MANY_MANIFESTS: usize = 24;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    /// Rows come, or go, or both.
    Edit,
    /// The same rows, in other files or manifests.
    Replace,
}

pub struct Change<'a> {
    base: Table<'a>,
    /// What the table's schema, specs and properties are to be.
    pub metadata: Metadata,
    operation: Operation,
    added: Vec<DataFile>,
    /// By path.
    removed: HashSet<String>,
    /// No data file stays, so no delete file does.
    clears: bool,
    /// No earlier snapshot stays, and no manifest speaks of a file that is gone.
    pub forgets: bool,
}

/// What came of a commit, and the table as the catalog then has it.
pub enum Outcome<'a> {
    Won(Table<'a>),
    /// No version of the table has the change, or ever will.
    Lost,
    /// So much has happened since that the table no longer tells. The change's files may be in use.
    Unknown(Table<'a>),
}

impl<'a> Change<'a> {
    pub fn new(base: &Table<'a>, operation: Operation) -> Self {
        let (added, removed) = Default::default();
        Self {
            base: base.clone(),
            metadata: base.metadata.clone(),
            operation,
            added,
            removed,
            clears: false,
            forgets: false,
        }
    }

    pub fn add(&mut self, file: DataFile) {
        self.added.push(file);
    }

    /// Takes `files` out, which are among `all` of the base, and with them the deletes that only they needed.
    pub fn remove<'f>(&mut self, files: impl IntoIterator<Item = &'f LiveFile>, all: &[LiveFile]) {
        let files = Vec::from_iter(files);
        self.removed.extend(files.iter().map(|live| live.file.path.clone()));
        let staying = all.iter().filter(|live| !self.removed.contains(&live.file.path));
        self.clears = !files.is_empty() && staying.clone().next().is_none();
        let needed: HashSet<_> = staying.flat_map(|live| &live.delete_files).collect();
        let deletes = files.iter().flat_map(|live| &live.delete_files);
        self.removed.extend(deletes.filter(|path| !needed.contains(path)).cloned());
    }

    /// Takes out the delete files of `files`, whose positions the caller writes again.
    pub fn remove_deletes(&mut self, files: &[LiveFile]) {
        self.removed.extend(files.iter().flat_map(|live| &live.delete_files).cloned());
    }

    /// Takes every file out.
    pub fn clear(&mut self) {
        self.clears = true;
    }

    /// Whether it has [`Change::commit`] merge manifests, even if nothing else changes.
    pub fn has_manifests_to_merge(&self) -> Result<bool> {
        let manifests = self.base.manifests(self.base.metadata.current())?;
        Ok(self.to_merge(&manifests).len() > 1)
    }

    /// Writes the snapshot, and offers it to the catalog. The catalog's answer counts for nothing: a request that was
    /// sent twice conflicts with itself, and a folder may take a version whose rightful holder has been deleted.
    pub fn commit(mut self, catalog: &Catalog<'a>) -> Result<Outcome<'a>> {
        if self.metadata.format_version != 2 {
            return Err(Error::Displaced(format!(
                "`{}` is of Iceberg's format version 1, which lakegate only reads; set its `format-version` to 2",
                self.base.folder
            )));
        }
        let parent = self.metadata.current().cloned();
        let mut snapshot = Snapshot {
            snapshot_id: (uuid::Uuid::new_v4().as_u64_pair().1 >> 2).cast_signed().max(1),
            parent_snapshot_id: parent.as_ref().map(|parent| parent.snapshot_id),
            sequence_number: self.metadata.last_sequence_number + 1,
            timestamp_ms: Utc::now().timestamp_millis().max(self.metadata.last_updated_ms + 1),
            manifest_list: String::new(),
            summary: BTreeMap::new(),
            schema_id: Some(self.metadata.current_schema_id),
        };
        let (manifests, mut written, gone) = self.write_manifests(&snapshot)?;
        let list = self.file_of(&snapshot, "list")?;
        self.put(&list, manifest_list::encode(&snapshot, &manifests)?)?;
        (snapshot.manifest_list, snapshot.summary) =
            (uri(&list), self.summary(parent.as_ref().filter(|_| !(self.clears && self.forgets)), &gone));
        written.push(list);

        let Snapshot { snapshot_id: id, parent_snapshot_id: parent_id, sequence_number, .. } = snapshot;
        self.make_current(snapshot);
        catalog.swap(&self.base, self.metadata)?;
        let table = catalog.load_for_change()?.ok_or_else(|| catalog.missing())?;
        if table.metadata.snapshot(id).is_some() {
            return Ok(Outcome::Won(table));
        }
        if table.is_same_version(&self.base) {
            return Err(Error::Conflict(format!(
                "the table {catalog} has not changed, but its catalog refuses the next version; try again"
            )));
        }
        let has_rival = table.metadata.snapshots.iter().any(|other| other.sequence_number == sequence_number);
        if !has_rival && table.metadata.current().map(|current| current.snapshot_id) != parent_id {
            return Ok(Outcome::Unknown(table));
        }
        written.iter().try_for_each(|file| table.environment.store.delete(file))?;
        Ok(Outcome::Lost)
    }

    fn removes(&self, file: &DataFile) -> bool {
        self.clears || self.removed.contains(&file.path)
    }

    fn make_current(&mut self, snapshot: Snapshot) {
        let (metadata, Snapshot { snapshot_id, timestamp_ms, .. }) = (&mut self.metadata, snapshot.clone());
        let branch = [("type".to_owned(), "branch".into())].into_iter().collect();
        let main = metadata.refs.entry(MAIN.to_owned()).or_insert(Reference { snapshot_id, rest: branch });
        main.snapshot_id = snapshot_id;
        metadata.snapshot_log.push(LoggedSnapshot { snapshot_id, timestamp_ms });
        (metadata.current_snapshot_id, metadata.last_updated_ms) = (Some(snapshot_id), timestamp_ms);
        metadata.last_sequence_number = snapshot.sequence_number;
        metadata.snapshots.push(snapshot);
        if self.forgets {
            metadata.remove_snapshots(|_| true);
        } else {
            metadata.expire(self.base.environment.now());
        }
    }

    /// The snapshot's manifests, those of them that are new, and the files that it removes.
    fn write_manifests(&self, snapshot: &Snapshot) -> Result<(Vec<Manifest>, Vec<Location>, Vec<DataFile>)> {
        // So a table whose manifests are lost can still begin again.
        let current = self.base.metadata.current().filter(|_| !(self.clears && self.forgets));
        let mut before = self.base.manifests(current)?;
        before.retain(Manifest::is_live);
        let merged = self.to_merge(&before);
        let changed = par_map(&before, |manifest| {
            let is_due =
                merged.contains(&manifest.path) || (self.forgets && manifest.may_have(Status::Deleted));
            if !is_due && !self.clears && self.removed.is_empty() {
                return Ok::<_, Error>(None);
            }
            let mut entries = self.base.entries(manifest)?;
            entries.retain(|entry| entry.status != Status::Deleted);
            Ok((is_due || entries.iter().any(|entry| self.removes(&entry.file))).then_some(entries))
        })?;

        let (mut manifests, mut gone) = (Vec::new(), Vec::new());
        // The entries of small manifests go together, and those of a full one stay by themselves.
        let mut groups = BTreeMap::<_, Vec<Entry>>::new();
        for (at, (manifest, entries)) in before.into_iter().zip(changed).enumerate() {
            let Some(entries) = entries else {
                manifests.push(manifest);
                continue;
            };
            let own =
                (manifest.length >= FULL_MANIFEST_BYTES || !merged.contains(&manifest.path)).then_some(at);
            for mut entry in entries {
                entry.status = Status::Existing;
                if self.removes(&entry.file) {
                    entry.file.metrics = Metrics::default();
                    (entry.status, entry.snapshot_id) = (Status::Deleted, snapshot.snapshot_id);
                    gone.push(entry.file.clone());
                }
                if !(self.forgets && entry.status == Status::Deleted) {
                    groups.entry((manifest.spec_id, manifest.has_deletes, own)).or_default().push(entry);
                }
            }
        }
        for file in self.added.iter().cloned() {
            let Snapshot { snapshot_id, sequence_number: sequence, .. } = *snapshot;
            let entry = Entry { status: Status::Added, snapshot_id, sequence, file_sequence: sequence, file };
            groups
                .entry((entry.file.spec_id, entry.file.content != Content::Data, None))
                .or_default()
                .push(entry);
        }
        let mut written = Vec::new();
        for (number, entries) in groups.into_values().enumerate() {
            let (file, content) =
                (self.file_of(snapshot, &number.to_string())?, manifest::encode(&self.metadata, &entries)?);
            manifests.insert(
                0,
                Manifest::of(uri(&file), content.len() as u64, &entries, snapshot, &self.metadata)?,
            );
            self.put(&file, content)?;
            written.push(file);
        }
        Ok((manifests, written, gone))
    }

    /// The paths of the small manifests, if it is time. While the largest outweighs the others it stays as it is, so
    /// an entry is written again only when its manifest doubles.
    fn to_merge(&self, manifests: &[Manifest]) -> HashSet<String> {
        let is_small = |it: &&Manifest| it.length < FULL_MANIFEST_BYTES && !it.has_deletes && it.is_live();
        let mut small: Vec<_> = manifests.iter().filter(is_small).collect();
        let specs = small.iter().map(|manifest| manifest.spec_id).collect::<HashSet<_>>().len();
        let least = if self.operation == Operation::Replace { 1 } else { MANY_MANIFESTS };
        if small.len() < specs + least {
            return HashSet::new();
        }
        small.sort_by_key(|manifest| manifest.length);
        while small.len() > 2 && small[small.len() - 1].length * 2 > small.iter().map(|it| it.length).sum() {
            small.pop();
        }
        small.into_iter().map(|manifest| manifest.path.clone()).collect()
    }

    fn summary(&self, parent: Option<&Snapshot>, gone: &[DataFile]) -> BTreeMap<String, String> {
        let [adds_rows, adds_deletes] = [Content::Data, Content::PositionDeletes]
            .map(|content| self.added.iter().any(|it| it.content == content));
        let operation = match (self.operation, !adds_rows, gone.is_empty() && !adds_deletes) {
            (Operation::Replace, ..) => "replace",
            (_, _, true) if !self.clears => "append",
            (_, true, _) => "delete",
            _ => "overwrite",
        };
        let mut summary = BTreeMap::from([("operation".to_owned(), operation.to_owned())]);
        type Measure = fn(&DataFile) -> u64;
        let measures: [(&str, &str, Measure); 6] = [
            ("data-files", "deleted", |file| (file.content == Content::Data).into()),
            ("records", "deleted", |file| if file.content == Content::Data { file.rows } else { 0 }),
            ("files-size", "removed", |file| file.size),
            ("delete-files", "removed", |file| (file.content != Content::Data).into()),
            ("position-deletes", "removed", |file| {
                if file.content == Content::PositionDeletes { file.rows } else { 0 }
            }),
            ("equality-deletes", "removed", |_| 0),
        ];
        for (name, verb, measure) in measures {
            let [added, removed] =
                [&self.added[..], gone].map(|files| files.iter().map(measure).sum::<u64>());
            let before =
                parent.map_or(Some(0), |it| it.summary.get(&format!("total-{name}"))?.parse::<u64>().ok());
            let total = before.and_then(|before| (before + added).checked_sub(removed));
            let counts = [
                ("added", Some(added).filter(|n| *n > 0)),
                (verb, Some(removed).filter(|n| *n > 0)),
                ("total", total),
            ];
            summary.extend(
                counts.into_iter().filter_map(|(verb, n)| Some((format!("{verb}-{name}"), n?.to_string()))),
            );
        }
        summary
    }

    fn file_of(&self, snapshot: &Snapshot, part: &str) -> Result<Location> {
        let folder = self.base.locate(&self.metadata.location)?;
        Ok(folder.join(&format!("metadata/lakegate-{}-{part}.avro", snapshot.snapshot_id)))
    }

    fn put(&self, file: &Location, content: Vec<u8>) -> Result<()> {
        Ok(self.base.environment.store.put(file, content.into(), PutMode::Overwrite)?)
    }
}
