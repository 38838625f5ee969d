//! One version of a table, and the files that it names.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use lakegate_context::{Environment, Error, Result};
use lakegate_model::Location;
use lakegate_store::par_map;

use crate::spec::manifest::{self, Entry, Status};
use crate::spec::manifest_list::{self, Manifest};
use crate::spec::metadata::{Metadata, Snapshot, locate};
use crate::spec::schema::Schema;

#[derive(Clone)]
pub struct Table<'a> {
    pub(crate) environment: &'a Environment,
    pub metadata: Metadata,
    /// The URI of the file with that metadata. None while no catalog has the table.
    pub(crate) version: Option<String>,
    /// Where it lies. A folder that was moved or copied still has paths that name the original.
    pub folder: Location,
}

impl<'a> Table<'a> {
    pub(crate) fn new(
        environment: &'a Environment,
        metadata: Metadata,
        version: Option<String>,
    ) -> Result<Self> {
        Ok(Self { environment, folder: locate(&metadata.location)?, metadata, version })
    }

    pub(crate) fn read(environment: &'a Environment, file: &Location) -> Result<Option<Self>> {
        let Some((content, _)) = environment.store.get(file)? else { return Ok(None) };
        Self::new(environment, Metadata::decode(&content, file)?, Some(crate::spec::metadata::uri(file)))
            .map(Some)
    }

    pub fn exists(&self) -> bool {
        self.version.is_some()
    }

    pub fn is_same_version(&self, other: &Self) -> bool {
        self.version == other.version
    }

    /// A copy has the id of its original, but another folder.
    pub fn is_same_table(&self, other: &Self) -> bool {
        self.metadata.table_uuid == other.metadata.table_uuid
            && self.folder.key_of(&other.folder).as_deref() == Some("")
    }

    /// The folder that its paths name, if it does not lie there.
    pub fn moved_from(&self) -> Option<Location> {
        locate(&self.metadata.location).ok().filter(|named| named.key_of(&self.folder).as_deref() != Some(""))
    }

    pub(crate) fn locate(&self, uri: &str) -> Result<Location> {
        let location = locate(uri)?;
        let below = self.moved_from().and_then(|original| original.key_of(&location));
        Ok(below.map_or(location, |key| self.folder.join(&key)))
    }

    pub(crate) fn manifests(&self, snapshot: Option<&Snapshot>) -> Result<Vec<Manifest>> {
        let Some(snapshot) = snapshot else { return Ok(Vec::new()) };
        manifest_list::read(&*self.environment.store, &self.locate(&snapshot.manifest_list)?)
    }

    pub(crate) fn entries(&self, manifest: &Manifest) -> Result<Vec<Entry>> {
        let spec = self.metadata.partition_specs.iter().find(|spec| spec.spec_id == manifest.spec_id);
        let ids: Vec<_> = spec.iter().flat_map(|spec| &spec.fields).map(|field| field.field_id).collect();
        manifest::read(&*self.environment.store, &self.locate(&manifest.path)?, manifest, &ids)
    }

    /// Every file that this version or one of its snapshots needs.
    pub fn reachable(&self) -> Result<HashSet<Location>> {
        let Metadata { snapshots, metadata_log, rest, .. } = &self.metadata;
        let manifests = par_map(snapshots, |snapshot| self.manifests(Some(snapshot)))?.into_iter().flatten();
        let manifests: BTreeMap<_, _> = manifests.map(|manifest| (manifest.path.clone(), manifest)).collect();
        let files = par_map(&Vec::from_iter(manifests.values()), |manifest| {
            let live = self.entries(manifest)?.into_iter().filter(|entry| entry.status != Status::Deleted);
            Ok::<_, Error>(live.map(|entry| entry.file.path).collect::<Vec<_>>())
        })?;
        let statistics = STATISTICS.iter().filter_map(|key| rest.get(*key)?.as_array()).flatten();
        let paths = (files.iter().flatten().chain(manifests.keys()).chain(&self.version))
            .chain(snapshots.iter().map(|snapshot| &snapshot.manifest_list))
            .chain(metadata_log.iter().map(|logged| &logged.metadata_file))
            .map(String::as_str)
            .chain(statistics.filter_map(|file| file["statistics-path"].as_str()));
        let has_hint = self.version.as_ref().is_some_and(|file| file.contains("/metadata/v"));
        let hint = has_hint.then(|| Ok(crate::catalog::hint_in(&self.folder)));
        paths.map(|path| self.locate(path)).chain(hint).collect()
    }

    /// The dotted paths that no longer lead to values which its files have: of fields that were renamed, or dropped
    /// without a rewrite.
    pub fn former_paths(&self) -> Result<BTreeSet<String>> {
        let now = self.metadata.schema().paths();
        let mut former: Vec<_> = self.metadata.schemas.iter().flat_map(Schema::paths).collect();
        former.retain(|(id, path)| now.get(id) != Some(path));
        if former.is_empty() {
            return Ok(BTreeSet::new());
        }
        let stored = par_map(&self.manifests(self.metadata.current())?, |manifest| {
            let live = self.entries(manifest)?.into_iter().filter(|entry| entry.status != Status::Deleted);
            let counts = live.flat_map(|entry| entry.file.metrics.counts);
            Ok::<HashSet<_>, Error>(counts.flat_map(BTreeMap::into_keys).collect())
        })?;
        former.retain(|(id, _)| now.contains_key(id) || stored.iter().any(|ids| ids.contains(id)));
        Ok(former.into_iter().map(|(_, path)| path).collect())
    }

    /// The files that a manifest speaks of. None if `file` is no manifest.
    pub fn named_in(&self, file: &Location) -> Result<Option<Vec<Location>>> {
        let paths = manifest::paths(&*self.environment.store, file)?;
        paths.map(|paths| paths.iter().map(|path| self.locate(path)).collect()).transpose()
    }
}

/// The keys of the metadata that list files of statistics, each for one snapshot.
pub(crate) const STATISTICS: [&str; 2] = ["statistics", "partition-statistics"];
