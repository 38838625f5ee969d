//! What has happened to one landing key: a numbered series of commits, and a mark for each published one.
//!
//! Everything about a key goes through its next number, so two contents that race for one key are put in
//! order just as two attempts at one content are. A mark says all it has to say in its name: one listing
//! tells which objects are known, without opening anything.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, Utc};
use lakegate_model::{HoldCause, Location, RunResult, stored};
use lakegate_records::Dialect;
use lakegate_store::{Entry, PutMode, Store};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::layout::{Layout, read_document};
use crate::objects::hex_128;
use crate::output::{Output, Place};

/// Stands in for the hash of a content that was not read.
pub(crate) const UNREAD: &str = "unknown";

/// Names a key below the dataset's source. The source is left out, so that a lake can be moved.
pub(crate) fn key_id(key: &str) -> String {
    hex_128(blake3::hash(key.as_bytes()))
}

pub(crate) fn stamp_id(entry: &Entry) -> String {
    hex_128(blake3::hash(entry.stamp.as_bytes()))
}

pub(crate) fn run_id(dataset: &str, key: &str, content: &str) -> String {
    hex_128(blake3::hash([dataset, key, content].join("\0").as_bytes()))
}

/// The decision on one content of one key, and all that is needed to carry it out.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Commit {
    pub(crate) version: u32,
    pub(crate) key: String,
    pub(crate) sequence: u32,
    pub(crate) content: String,
    pub(crate) stamp: String,
    pub(crate) attempt: String,
    pub(crate) committed_at: DateTime<Utc>,
    pub(crate) result: RunResult,
    pub(crate) outputs: Vec<Output>,
    /// Files of earlier generations that the outputs replace.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) removes: Vec<Place>,
    /// Whether this generation or an earlier one has curated or dropped a record.
    pub(crate) has_released: bool,
    /// Of the quarantined records and their reasons.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) quarantine_hash: Option<String>,
    /// How to read their text, should the object be gone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) dialect: Option<Dialect>,
}

impl Commit {
    pub(crate) fn location(layout: &Layout, key_id: &str, sequence: u32) -> Location {
        layout.ledger(key_id).join(&format!("{sequence:06}.json"))
    }

    pub(crate) fn load(store: &dyn Store, layout: &Layout, key_id: &str, sequence: u32) -> Result<Self> {
        let location = Self::location(layout, key_id, sequence);
        let (commit, _) =
            read_document(store, &location)?.ok_or(lakegate_store::Error::NotFound(location))?;
        Ok(commit)
    }

    /// Puts it in the ledger. False if another commit has its number.
    pub(crate) fn create(&self, store: &dyn Store, layout: &Layout) -> Result<bool> {
        let key_id = key_id(&self.key);
        match store.put(
            &Self::location(layout, &key_id, self.sequence),
            stored::encode(self).into(),
            PutMode::Create,
        ) {
            Ok(()) => Ok(true),
            // A put that is sent again after a lost reply conflicts with itself.
            Err(lakegate_store::Error::Conflict(_)) => {
                Ok(Self::load(store, layout, &key_id, self.sequence)?.attempt == self.attempt)
            }
            Err(error) => Err(error.into()),
        }
    }

    pub(crate) fn quarantine_output(&self) -> Option<&Output> {
        self.outputs.last().filter(|_| self.quarantine_hash.is_some())
    }

    pub(crate) fn quarantine(&self, lake: &Location) -> Result<Option<Location>> {
        self.quarantine_output().map(|output| output.target(lake)).transpose()
    }

    pub(crate) fn mark(&self) -> Mark {
        let fate = match &self.result.hold {
            Some(hold) if hold.cause == HoldCause::Overwrite => Fate::Overwrite,
            Some(_) if self.content == UNREAD => Fate::Unread,
            Some(_) => Fate::Held,
            None if self.result.rows.read == 0 => Fate::Empty,
            None if self.quarantine_hash.is_some() => Fate::Partial,
            None => Fate::Loaded,
        };
        Mark { sequence: self.sequence, content: self.content.clone(), stamp: self.stamp.clone(), fate }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fate {
    Loaded,
    /// Loaded, with records in quarantine.
    Partial,
    /// Loaded, but without records, so new content under its key cannot double anything.
    Empty,
    Held,
    /// Held until `on_overwrite` says what to do.
    Overwrite,
    /// Held without having been read to its end. This settles nothing: the next delivery or `run` tries again.
    Unread,
}

const FATES: [(&str, Fate); 6] = [
    ("loaded", Fate::Loaded),
    ("partial", Fate::Partial),
    ("empty", Fate::Empty),
    ("held", Fate::Held),
    ("overwrite", Fate::Overwrite),
    ("unread", Fate::Unread),
];

/// Says that a commit is published. A commit gets one more for each stamp that its content is seen under.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Mark {
    pub(crate) sequence: u32,
    pub(crate) content: String,
    pub(crate) stamp: String,
    pub(crate) fate: Fate,
}

impl Mark {
    fn has_loaded(&self) -> bool {
        matches!(self.fate, Fate::Loaded | Fate::Partial)
    }

    pub(crate) fn name(&self) -> String {
        let fate = FATES.iter().find(|(_, fate)| *fate == self.fate).map_or("", |(name, _)| name);
        format!("{:06}.{}.{}.{fate}", self.sequence, self.content, self.stamp)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Ledger {
    commits: BTreeSet<u32>,
    marks: Vec<Mark>,
}

impl Ledger {
    pub(crate) fn load(store: &dyn Store, layout: &Layout, key_id: &str) -> Result<Self> {
        let mut ledger = Self::default();
        store.list(&layout.ledger(key_id))?.iter().for_each(|entry| ledger.add(&entry.location.name()));
        Ok(ledger)
    }

    /// The ledgers of a whole dataset, by key id.
    pub(crate) fn load_all(store: &dyn Store, layout: &Layout) -> Result<BTreeMap<String, Self>> {
        let mut ledgers = BTreeMap::<_, Self>::new();
        for Entry { location, .. } in store.list(&layout.ledgers())? {
            ledgers.entry(location.parent().name()).or_default().add(&location.name());
        }
        Ok(ledgers)
    }

    fn add(&mut self, name: &str) {
        let parts: Vec<_> = name.split('.').collect();
        let Ok(sequence) = parts[0].parse() else { return };
        // Also for a mark: a listing that runs beside a writer may show it and miss its commit.
        self.commits.insert(sequence);
        if let [_, content, stamp, fate] = parts[..]
            && let Some(&(_, fate)) = FATES.iter().find(|(name, _)| *name == fate)
        {
            self.marks.push(Mark { sequence, content: content.to_owned(), stamp: stamp.to_owned(), fate });
        }
    }

    pub(crate) fn next_sequence(&self) -> u32 {
        self.commits.last().map_or(1, |last| last + 1)
    }

    /// The first commit that has no mark.
    pub(crate) fn unpublished(&self) -> Option<u32> {
        let marked: BTreeSet<_> = self.marks.iter().map(|mark| mark.sequence).collect();
        (1..self.next_sequence()).find(|sequence| !marked.contains(sequence))
    }

    pub(crate) fn content_with_stamp(&self, stamp: &str) -> Option<&str> {
        self.marks
            .iter()
            .find(|mark| mark.stamp == stamp && mark.fate != Fate::Unread)
            .map(|mark| mark.content.as_str())
    }

    /// The latest commit on the object with this stamp.
    pub(crate) fn latest_with_stamp(&self, stamp: &str) -> Option<&Mark> {
        self.marks.iter().filter(|mark| mark.stamp == stamp).max_by_key(|mark| mark.sequence)
    }

    /// The latest word on this content.
    pub(crate) fn latest(&self, content: &str) -> Option<&Mark> {
        self.marks.iter().filter(|mark| mark.content == content).max_by_key(|mark| mark.sequence)
    }

    /// The commit that loaded this content, rather than a later one that released a few more of its records.
    pub(crate) fn verdict_on(&self, content: &str) -> Option<&Mark> {
        let loading = self.marks.iter().filter(|mark| mark.content == content && mark.has_loaded());
        loading.min_by_key(|mark| mark.sequence).or_else(|| self.latest(content))
    }

    /// The latest word on the object of `mark`.
    pub(crate) fn successor_of(&self, mark: &Mark) -> Option<&Mark> {
        if mark.fate == Fate::Unread {
            self.latest_with_stamp(&mark.stamp)
        } else {
            self.latest(&mark.content)
        }
    }

    /// One mark for each object that the key has had.
    pub(crate) fn latest_marks(&self) -> impl Iterator<Item = &Mark> {
        self.marks.iter().filter(|mark| self.successor_of(mark) == Some(mark))
    }

    pub(crate) fn knows_no_content(&self) -> bool {
        self.marks.iter().all(|mark| mark.fate == Fate::Unread)
    }

    pub(crate) fn has_loaded_records(&self) -> bool {
        self.marks.iter().any(Mark::has_loaded)
    }
}
