//! The parts of one run: opened, hashed, and held against their manifest, several at a time.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, BufRead, BufReader};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use lakegate_config::{DeliveryMode, OnOverwrite};
use lakegate_context::{DatasetContext, Error, HashingObject, LazyObject, Result, watched};
use lakegate_ledger::{Commit, ContentHash, DeliveredParts, Etag, Part};
use lakegate_model::text::{counted, grouped};
use lakegate_model::{Hold, HoldCause, Location};
use lakegate_pipeline::{Evaluation, Origin};
use lakegate_reader::Dialect;
use lakegate_store::{Entry, MemoryObject, Object, OpenFiles, par_map};
use sha2::Digest;

use super::choice::Taken;
use super::folder::{Folder, Found};

/// Small parts stay in memory up to so many bytes in all, so that each pass does not fetch them one by one.
const KEPT_BYTES: u64 = 64 << 20;
const SMALL_BYTES: u64 = 8 << 20;

pub(crate) struct Parts {
    /// Stands for them all, in their marker's place.
    pub(crate) entry: Entry,
    pub(crate) content: ContentHash,
    pub(crate) delivery: DeliveredParts,
    pub(crate) objects: Vec<Arc<dyn Object>>,
    pub(crate) on_overwrite: OnOverwrite,
    /// See [`Taken`].
    pub(crate) newer: Option<String>,
    pub(crate) outdates: bool,
    /// For objects that are lines of quarantine.
    pub(crate) dialects: BTreeMap<Location, Dialect>,
    /// How they differ from their manifest.
    fault: Option<String>,
    records: Option<Count>,
}

/// The records that a manifest promises.
#[derive(Clone, Copy)]
struct Count {
    stated: u64,
    /// False if some parts have no count, so that there may be more.
    is_all: bool,
    counts_headers: bool,
}

impl Count {
    fn of(folder: &Folder, parts: &[Found]) -> Option<Self> {
        let counts = || parts.iter().map(|part| part.stated.records);
        let sum = counts().flatten().reduce(u64::saturating_add);
        let whole = sum.filter(|_| counts().all(|count| count.is_some()));
        let whole = whole.or(folder.records.filter(|_| parts.len() == folder.parts.len()));
        Some(Self { stated: whole.or(sum)?, is_all: whole.is_some(), counts_headers: folder.counts_headers })
    }
}

impl Parts {
    pub(crate) fn open(cx: DatasetContext, folder: &Folder, taken: Taken) -> Result<Self> {
        let open_files = OpenFiles::default();
        if let Some(part) = taken.parts.iter().find(|part| open_files.is_being_written(&part.entry.location))
        {
            let reason = format!("`{}` is still open for writing", part.entry.location.name());
            return Err(Error::Incomplete(folder.marker.location.parent(), reason));
        }
        let fetcher = Fetcher::new(cx, taken.parts.iter().map(|part| part.entry.clone()).collect());
        let opened = par_map(&taken.parts, |found| {
            let (object, content) = fetcher.fetch(&found.entry)?;
            let part = Part {
                key: found.key.clone(),
                size: found.entry.size,
                etag: Etag::of(&found.entry),
                content,
                dialect: None,
            };
            Ok::<_, Error>((mismatch(found, &*object)?, (part, object)))
        })?;
        let (faults, (parts, objects)): (Vec<_>, (Vec<Part>, Vec<_>)) = opened.into_iter().unzip();

        // Equal bytes under other names are other parts, and a snapshot is another in another folder.
        let is_snapshot = cx.dataset.delivery.as_ref().is_some_and(|it| it.mode == DeliveryMode::Snapshot);
        let prefix =
            if is_snapshot { "" } else { folder.key.rsplit_once('/').map_or("", |(prefix, _)| prefix) };
        let described = parts.iter().zip(&taken.parts).map(|(part, Found { stated, .. })| {
            let name = part.key.strip_prefix(prefix).unwrap_or(&part.key);
            serde_json::json!([name, part.content, stated.size, stated.records, stated.checksum]).to_string()
        });
        let whole =
            serde_json::json!([is_snapshot.then_some(&folder.key), folder.records, folder.fault]).to_string();
        Ok(Self {
            entry: folder.entry(),
            content: taken
                .content
                .unwrap_or_else(|| ContentHash::of_text(&described.chain([whole]).collect::<String>())),
            records: Count::of(folder, &taken.parts),
            fault: folder
                .fault
                .as_ref()
                .map(|fault| format!("its manifest cannot be read, since {fault}"))
                .or(faults.into_iter().flatten().next()),
            delivery: DeliveredParts {
                marker: folder.key.clone(),
                seal: folder.seal(),
                sealed_at: folder.marker.modified,
                parts,
            },
            objects,
            on_overwrite: taken.on_overwrite,
            newer: taken.newer,
            outdates: taken.outdates,
            dialects: BTreeMap::new(),
        })
    }

    /// The parts that `commit` has loaded, if all are in landing as they were.
    pub(crate) fn of_commit(
        cx: DatasetContext,
        commit: &Commit,
        delivery: &DeliveredParts,
    ) -> Result<Option<Self>> {
        let entries = par_map(&delivery.parts, |part| cx.store().head(&cx.dataset.source.join(&part.key)))?;
        let Some(entries) = entries.into_iter().collect::<Option<Vec<_>>>() else { return Ok(None) };
        let fetcher = Fetcher::new(cx, entries.clone());
        let (objects, contents): (_, Vec<_>) = match par_map(&entries, |entry| fetcher.fetch(entry)) {
            Err(Error::Store(lakegate_store::Error::Archived(_))) => return Ok(None),
            fetched => fetched?.into_iter().unzip(),
        };
        let is_same = contents.iter().eq(delivery.parts.iter().map(|part| &part.content));
        Ok(is_same.then(|| Self::again(cx, commit, delivery, objects)))
    }

    /// The records that `commit` has in its quarantine `file`.
    pub(crate) fn of_quarantine(
        cx: DatasetContext,
        commit: &Commit,
        delivery: &DeliveredParts,
        file: Arc<dyn Object>,
    ) -> Result<Self> {
        let parts = Origin::of(commit).split(cx, file)?;
        let dialects = parts
            .iter()
            .filter_map(|it| Some((it.lines.entry().location.clone(), it.dialect?.clone())))
            .collect();
        Ok(Self {
            dialects,
            ..Self::again(cx, commit, delivery, parts.into_iter().map(|it| it.lines).collect())
        })
    }

    fn again(
        cx: DatasetContext,
        commit: &Commit,
        delivery: &DeliveredParts,
        objects: Vec<Arc<dyn Object>>,
    ) -> Self {
        let location = cx.dataset.source.join(&delivery.marker);
        Self {
            entry: Entry {
                location,
                size: commit.size.unwrap_or(0),
                modified: delivery.sealed_at,
                stamp: String::new(),
            },
            content: commit.content.clone(),
            delivery: delivery.clone(),
            objects,
            on_overwrite: OnOverwrite::Append,
            newer: None,
            outdates: false,
            dialects: BTreeMap::new(),
            fault: None,
            records: None,
        }
    }

    /// If the parts are not as their manifest says, before they are read.
    pub(crate) fn hold(&self) -> Option<Hold> {
        self.fault.as_deref().map(incomplete)
    }

    /// The same afterwards.
    pub(crate) fn miscount(&self, evaluation: &Evaluation) -> Option<Hold> {
        let Count { stated, is_all, counts_headers } = self.records.filter(|_| evaluation.hold.is_none())?;
        let (read, has_headers) =
            (evaluation.rows.read, evaluation.dialect.as_ref().is_some_and(Dialect::has_header));
        let lines = if counts_headers && has_headers { read + self.objects.len() as u64 } else { read };
        let is_right = if is_all { stated == read || stated == lines } else { stated <= lines };
        (!is_right).then(|| {
            incomplete(&format!(
                "it has {}, where its manifest says {}{}",
                counted(read, "record"),
                if is_all { "" } else { "at least " },
                grouped(stated)
            ))
        })
    }
}

fn incomplete(fault: &str) -> Hold {
    Hold {
        cause: HoldCause::Incomplete,
        reason: format!("{fault}; have the part or the manifest sent again"),
    }
}

/// Gets each part in the version that was listed.
struct Fetcher<'a> {
    cx: DatasetContext<'a>,
    /// Of these only one is open at a time.
    listed: HashMap<Location, Arc<dyn Object>>,
    kept: AtomicU64,
}

impl<'a> Fetcher<'a> {
    fn new(cx: DatasetContext<'a>, entries: Vec<Entry>) -> Self {
        let objects = watched(cx.environment, LazyObject::all(&cx.environment.store, entries));
        Self {
            cx,
            listed: objects.into_iter().map(|it| (it.entry().location.clone(), it)).collect(),
            kept: AtomicU64::new(0),
        }
    }

    fn fetch(&self, entry: &Entry) -> Result<(Arc<dyn Object>, ContentHash)> {
        let environment = self.cx.environment;
        let own = LazyObject::all(&environment.store, vec![entry.clone()]).remove(0);
        if entry.size > SMALL_BYTES || self.kept.fetch_add(entry.size, Ordering::Relaxed) > KEPT_BYTES {
            return Ok((
                Arc::clone(&self.listed[&entry.location]),
                ContentHash::of(&HashingObject::new(own, environment))?,
            ));
        }
        let content = if entry.size == 0 { Vec::new().into() } else { own.range(0..entry.size)? };
        let object = Arc::new(HashingObject::new(
            Arc::new(MemoryObject::with_entry(entry.clone(), content)),
            environment,
        ));
        Ok((object.clone(), ContentHash::of(&object)?))
    }
}

fn mismatch(Found { entry, stated, .. }: &Found, object: &dyn Object) -> Result<Option<String>> {
    let name = entry.location.name();
    if let Some(size) = stated.size.filter(|size| *size != entry.size) {
        return Ok(Some(format!(
            "`{name}` has {}, where its manifest says {}",
            counted(entry.size, "byte"),
            grouped(size)
        )));
    }
    let Some(checksum) = &stated.checksum else { return Ok(None) };
    let found = match checksum.len() {
        32 => digest::<md5::Md5>(object),
        40 => digest::<sha1::Sha1>(object),
        _ => digest::<sha2::Sha256>(object),
    }?;
    Ok((found != *checksum).then(|| format!("`{name}` does not have the checksum that its manifest says")))
}

fn digest<D: Digest>(object: &dyn Object) -> io::Result<String> {
    let (mut stream, mut hasher) = (BufReader::with_capacity(1 << 18, object.stream()?), D::new());
    while let chunk @ [_, ..] = stream.fill_buf()? {
        let length = chunk.len();
        hasher.update(chunk);
        stream.consume(length);
    }
    Ok(hex::encode(hasher.finalize()))
}
