//! One delivery, as listings and its manifest show it. No part is opened.

use std::collections::{BTreeMap, HashSet};

use lakegate_config::Delivery;
use lakegate_context::{DatasetContext, Error, Result};
use lakegate_ledger::Etag;
use lakegate_model::text::listed;
use lakegate_model::{Location, hive};
use lakegate_store::Entry;

use super::manifest::{self, Listed};

/// A manifest is looked through no further once it lacks so many parts.
const MOST_MISSING: usize = 3;
const LARGEST_MANIFEST: u64 = 64 << 20;

/// Objects of the source, by key.
pub(super) type Files = BTreeMap<String, Entry>;

pub(crate) struct Folder {
    pub(crate) key: String,
    pub(crate) marker: Entry,
    pub(super) parts: Vec<Found>,
    /// What its manifest lists, and is not there.
    pub(super) missing: Vec<String>,
    /// Why its manifest cannot be read.
    pub(super) fault: Option<String>,
    /// In all its parts, by its manifest.
    pub(super) records: Option<u64>,
    /// It has data, all of which `include` or `exclude` leaves out.
    pub(super) is_left_out: bool,
    /// That of a partition below it, which has taken the parts there.
    pub(super) inner_marker: Option<String>,
    /// Its manifest may count the header of each part as a record, as Redshift's does.
    pub(super) counts_headers: bool,
}

#[derive(Clone)]
pub(crate) struct Found {
    pub(super) key: String,
    pub(super) entry: Entry,
    pub(super) stated: Listed,
}

pub(super) fn list(cx: DatasetContext, folder: &str) -> Result<Files> {
    let source = &cx.dataset.source;
    let entries = cx.store().list(&if folder.is_empty() {
        source.clone()
    } else {
        source.join(folder.trim_end_matches('/'))
    })?;
    Ok(entries.into_iter().filter_map(|entry| Some((source.key_of(&entry.location)?, entry))).collect())
}

/// The folders that may have the marker of `key`, the innermost first. Each is empty, or ends in `/`.
pub(super) fn folders_of<'k>(delivery: &Delivery, key: &'k str) -> Vec<&'k str> {
    let mut folders = Vec::new();
    for end in key.rmatch_indices('/').map(|(slash, _)| slash + 1).chain([0]) {
        let folder = &key[..end];
        folders.push(folder);
        // A marker speaks for the partitions below it. Any other folder there is a delivery of its own.
        let name = folder.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        if !delivery.is_manifest && hive::read_folder(name).is_none() {
            break;
        }
    }
    folders
}

impl Folder {
    /// The key of the marker that the part at `key` lies under.
    pub(crate) fn marker_of(cx: DatasetContext, delivery: &Delivery, key: &str) -> Result<String> {
        let source = &cx.dataset.source;
        for marker in
            folders_of(delivery, key).into_iter().map(|folder| format!("{folder}{}", delivery.marker))
        {
            if cx.store().head(&source.join(&marker))?.is_some() {
                return Ok(marker);
            }
        }
        match cx.store().head(&source.join(key))? {
            Some(entry) => Err(Error::Incomplete(
                entry.location.parent(),
                format!("it has no `{}` yet", delivery.marker),
            )),
            None => Err(lakegate_store::Error::NotFound(source.join(key)).into()),
        }
    }

    /// The delivery that the marker or the part at `key` belongs to.
    pub(crate) fn around(cx: DatasetContext, delivery: &Delivery, key: &str) -> Result<Self> {
        let marker =
            if cx.dataset.is_marker(key) { key.to_owned() } else { Self::marker_of(cx, delivery, key)? };
        Self::at(cx, delivery, &marker)?
            .ok_or_else(|| lakegate_store::Error::NotFound(cx.dataset.source.join(key)).into())
    }

    pub(crate) fn at(cx: DatasetContext, delivery: &Delivery, marker: &str) -> Result<Option<Self>> {
        Self::read(cx, delivery, marker, &list(cx, delivery.folder_of(marker).unwrap_or_default())?, false)
    }

    /// `files` has all of the folder, or if `has_all`, of the source. None if the marker at `key` is gone.
    pub(super) fn read(
        cx: DatasetContext,
        delivery: &Delivery,
        key: &str,
        files: &Files,
        has_all: bool,
    ) -> Result<Option<Self>> {
        let (Some(marker), Some(folder)) = (files.get(key), delivery.folder_of(key)) else { return Ok(None) };
        let mut this = Self {
            key: key.to_owned(),
            marker: marker.clone(),
            parts: Vec::new(),
            missing: Vec::new(),
            fault: None,
            records: None,
            is_left_out: false,
            inner_marker: None,
            counts_headers: false,
        };
        if !delivery.is_manifest {
            let owner = |part: &str| {
                folders_of(delivery, part)
                    .into_iter()
                    .find(|it| files.contains_key(&format!("{it}{}", delivery.marker)))
                    .map(str::len)
            };
            let below = files.range(folder.to_owned()..).take_while(|(part, _)| part.starts_with(folder));
            let is_inner = |other: &&String| {
                *other != key && cx.dataset.is_marker(other) && folders_of(delivery, other).contains(&folder)
            };
            this.inner_marker = below.clone().map(|(other, _)| other).find(is_inner).cloned();
            let own = below.filter(|(part, _)| {
                *part != key && !lakegate_model::is_hidden(part) && owner(part) == Some(folder.len())
            });
            this.take(
                cx,
                own.map(|(key, entry)| Found {
                    key: key.clone(),
                    entry: entry.clone(),
                    stated: Listed::default(),
                })
                .collect(),
            );
            return Ok(Some(this));
        }
        let parsed = match marker.size {
            // A file that is being saved is empty at first.
            0 => Err("it is empty".to_owned()),
            LARGEST_MANIFEST.. => Err("it is too large to be one".to_owned()),
            _ => match cx.store().get(&marker.location)? {
                Some((content, _)) => manifest::parse(&content),
                None => return Ok(None),
            },
        };
        let manifest = match parsed {
            Ok(manifest) => manifest,
            Err(fault) => return Ok(Some(Self { fault: Some(fault), ..this })),
        };
        let find = |key: &String| match files.get(key) {
            None if !has_all && !key.starts_with(folder) => cx.store().head(&cx.dataset.source.join(key)),
            entry => Ok(entry.cloned()),
        };
        let (mut found, mut paths, mut keys) = (Vec::new(), HashSet::new(), HashSet::new());
        for stated in manifest.parts.into_iter().filter(|stated| paths.insert(stated.path.clone())) {
            let places =
                places(&cx.dataset.source, folder, &stated).into_iter().filter(|place| !keys.contains(place));
            match places
                .map(|key| Ok(find(&key)?.map(|entry| (key, entry))))
                .find_map(lakegate_store::Result::transpose)
                .transpose()?
            {
                Some((key, entry)) => {
                    keys.insert(key.clone());
                    found.push(Found { key, entry, stated });
                }
                None if stated.is_optional => {}
                None => this.missing.push(stated.path),
            }
            if this.missing.len() == MOST_MISSING && !has_all {
                break;
            }
        }
        let all = found.len();
        this.counts_headers = manifest.counts_headers;
        this.take(cx, found);
        this.records = manifest.records.filter(|_| this.parts.len() == all);
        Ok(Some(this))
    }

    fn take(&mut self, cx: DatasetContext, found: Vec<Found>) {
        let has_any = !found.is_empty();
        self.parts = found.into_iter().filter(|part| cx.dataset.accepts(&part.key)).collect();
        self.is_left_out = has_any && self.parts.is_empty();
    }

    pub(crate) fn seal(&self) -> Etag {
        Etag::of(&Entry {
            stamp: format!("{} {}", self.marker.stamp, self.marker.modified),
            ..self.marker.clone()
        })
    }

    /// The whole delivery as one object in its marker's place.
    pub(crate) fn entry(&self) -> Entry {
        let entries = || self.parts.iter().map(|part| &part.entry);
        let stamps = self.parts.iter().map(|part| format!("\n{} {}", part.key, part.entry.stamp));
        Entry {
            location: self.marker.location.clone(),
            size: entries().map(|entry| entry.size).sum(),
            modified: entries().map(|entry| entry.modified).fold(self.marker.modified, Ord::max),
            stamp: [self.key.clone(), self.seal().as_str().to_owned()].into_iter().chain(stamps).collect(),
        }
    }

    pub(super) fn lack(&self) -> Option<String> {
        let (named, others) = self.missing.split_at(self.missing.len().min(MOST_MISSING));
        let names = named.iter().map(|path| path.rsplit('/').next().unwrap_or(path));
        let more = if others.is_empty() { String::new() } else { format!(", and {} more", others.len()) };
        (!named.is_empty()).then(|| format!("it lacks {}{more}", listed(names)))
    }
}

/// The keys that a listed part may have, the likeliest first. All lie in the source.
fn places(source: &Location, folder: &str, stated: &Listed) -> Vec<String> {
    let path = stated.path.as_str();
    if !stated.is_foreign {
        return vec![format!("{folder}{path}")];
    }
    let is_absolute = path.starts_with('/') || path.starts_with("s3://");
    if let Some(key) = source.resolve(path).ok().filter(|_| is_absolute).and_then(|it| source.key_of(&it)) {
        return vec![key];
    }
    let endings = || {
        [path]
            .into_iter()
            .chain(path.match_indices('/').map(|(slash, _)| &path[slash + 1..]))
            .filter(|it| !it.contains("//") && !it.starts_with('/'))
    };
    let mut places: Vec<_> = endings().map(|ending| format!("{folder}{ending}")).collect();
    // S3 Inventory has its parts in `data/`, beside the folder of each day's manifest.
    let in_data =
        endings().find(|ending| ending.strip_prefix("data/").is_some_and(|name| !name.contains('/')));
    let parent =
        folder.strip_suffix('/').map(|folder| &folder[..folder.rfind('/').map_or(0, |slash| slash + 1)]);
    places.extend(parent.zip(in_data).map(|(parent, ending)| format!("{parent}{ending}")));
    places
}
