//! What has happened to one landing key, as the names in its folder tell it. Nothing has to be opened.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use crate::ids::{ContentHash, Etag, Sequence};
use crate::marker::{Disposition, Marker, Scope};

/// Ends the name of the marker of a number that was taken by no commit.
pub(crate) const VOID: &str = ".void";

/// Ends the name of the mark of a commit that an Iceberg table has taken.
pub(crate) const VISIBLE: &str = ".visible";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(from = "Vec<String>", into = "Vec<String>")]
pub struct KeyState {
    commits: BTreeSet<Sequence>,
    voids: BTreeSet<Sequence>,
    visible: BTreeSet<Sequence>,
    /// In the order of their commits.
    markers: Vec<Marker>,
    /// For each of them, whether it still counts: no later commit has superseded it.
    is_live: Vec<bool>,
}

impl From<Vec<String>> for KeyState {
    fn from(names: Vec<String>) -> Self {
        let mut state = Self::default();
        for name in names {
            let Some(sequence) = name.split('.').next().and_then(|number| number.parse().ok()) else {
                continue;
            };
            // Also for a marker: a listing that runs beside a writer may show it and miss its commit.
            state.commits.insert(Sequence(sequence));
            state.voids.extend(name.ends_with(VOID).then_some(Sequence(sequence)));
            state.visible.extend(name.ends_with(VISIBLE).then_some(Sequence(sequence)));
            state.markers.extend(Marker::parse(&name));
        }
        state.markers.sort_by_key(|marker| marker.sequence);
        Self { is_live: which_are_live(&state.markers), ..state }
    }
}

impl From<KeyState> for Vec<String> {
    fn from(state: KeyState) -> Self {
        let voids = state.voids.iter().map(|sequence| format!("{sequence}{VOID}"));
        let open = state.unpublished().map(|sequence| format!("{sequence}.json"));
        state.markers.iter().map(Marker::name).chain(voids).chain(open).collect()
    }
}

impl KeyState {
    pub fn next_sequence(&self) -> Sequence {
        Sequence(self.commits.last().map_or(1, |last| last.0 + 1))
    }

    /// The numbers of the commits that are published.
    pub fn published(&self) -> BTreeSet<Sequence> {
        self.markers.iter().map(|marker| marker.sequence).collect()
    }

    pub fn unpublished(&self) -> Option<Sequence> {
        let marked = self.published();
        let mut numbers = (1..self.next_sequence().0).map(Sequence);
        numbers.find(|sequence| !marked.contains(sequence) && !self.voids.contains(sequence))
    }

    /// Whether nothing is left to do about this number.
    pub fn is_settled(&self, sequence: Sequence) -> bool {
        sequence < self.unpublished().unwrap_or(self.next_sequence())
    }

    /// Whether the table has this commit's records, though the rest of publishing may be still to come.
    pub fn is_visible(&self, sequence: Sequence) -> bool {
        self.visible.contains(&sequence) || self.is_settled(sequence)
    }

    /// The markers that still count, oldest first.
    pub(crate) fn live(&self) -> impl DoubleEndedIterator<Item = &Marker> {
        self.markers.iter().zip(&self.is_live).filter_map(|(marker, is_live)| is_live.then_some(marker))
    }

    /// The commits that no longer count once another supersedes those of the whole key, or those on `content`.
    pub fn ended_by(&self, scope: Scope, content: &ContentHash) -> BTreeSet<Sequence> {
        let ended = self.live().filter(|marker| scope == Scope::Key || marker.content == *content);
        ended.filter(|marker| !marker.disposition.is_closed()).map(|marker| marker.sequence).collect()
    }

    /// Whether a later commit has taken the place of this one. That is for good.
    pub fn is_superseded(&self, sequence: Sequence) -> bool {
        self.markers
            .iter()
            .zip(&self.is_live)
            .any(|(marker, is_live)| marker.sequence == sequence && !is_live)
    }

    /// For each content whose records are in the lake, the commit that loaded it and its last one.
    pub fn loads(&self) -> impl Iterator<Item = (Sequence, Sequence)> {
        let loaded = self.latest_markers().filter(|marker| marker.disposition.has_loaded());
        loaded.filter_map(|last| Some((self.deciding(&last.content)?.sequence, last.sequence)))
    }

    pub fn content_with_etag(&self, etag: &Etag) -> Option<&ContentHash> {
        let seen = self
            .markers
            .iter()
            .rfind(|marker| marker.etag == *etag && marker.disposition != Disposition::Unread);
        seen.map(|marker| &marker.content)
    }

    pub fn latest_with_etag(&self, etag: &Etag) -> Option<&Marker> {
        self.live().rfind(|marker| marker.etag == *etag)
    }

    pub fn latest(&self, content: &ContentHash) -> Option<&Marker> {
        self.live().rfind(|marker| marker.content == *content)
    }

    /// Unlike `latest`, this also finds a marker that has been superseded.
    pub fn last_ever(&self, content: &ContentHash) -> Option<&Marker> {
        self.markers.iter().rfind(|marker| marker.content == *content)
    }

    /// The commit that loaded this content, rather than a later one that released a few more of its records.
    pub fn deciding(&self, content: &ContentHash) -> Option<&Marker> {
        let loading =
            self.live().find(|marker| marker.content == *content && marker.disposition.has_loaded());
        loading.or_else(|| self.latest(content))
    }

    pub fn successor_of(&self, marker: &Marker) -> Option<&Marker> {
        if marker.disposition == Disposition::Unread {
            self.latest_with_etag(&marker.etag)
        } else {
            self.latest(&marker.content)
        }
    }

    /// One marker for each object that the key has had, unless another has replaced it. Oldest first.
    pub fn latest_markers(&self) -> impl DoubleEndedIterator<Item = &Marker> {
        self.live().filter(|marker| self.successor_of(marker) == Some(marker))
    }

    /// As it would be had `content` never been seen.
    #[must_use]
    pub fn without(&self, content: &ContentHash) -> Self {
        let others = self.markers.iter().zip(&self.is_live).filter(|(marker, _)| marker.content != *content);
        let (markers, is_live) = others.map(|(marker, is_live)| (marker.clone(), *is_live)).unzip();
        Self { markers, is_live, ..self.clone() }
    }

    pub fn knows_no_content(&self) -> bool {
        self.markers.iter().all(|marker| marker.disposition == Disposition::Unread)
    }

    pub fn has_loaded(&self, content: &ContentHash) -> bool {
        self.latest(content).is_some_and(|marker| marker.disposition.has_loaded())
    }

    /// Whether a commit has ever taken the records of an earlier one out.
    pub fn has_superseded(&self) -> bool {
        self.markers.iter().any(|marker| marker.ends.is_some())
    }

    pub fn has_loaded_records(&self) -> bool {
        self.live().any(|marker| marker.disposition.has_loaded())
    }
}

fn which_are_live(markers: &[Marker]) -> Vec<bool> {
    let (mut key_ended, mut content_ended, mut last_seen) = (Sequence(0), HashMap::new(), HashMap::new());
    for marker in markers {
        match marker.ends {
            Some(Scope::Key) => key_ended = marker.sequence,
            Some(Scope::Content) => drop(content_ended.insert(&marker.content, marker.sequence)),
            Some(Scope::Extends(shorter)) => {
                let ended = markers.iter().find(|earlier| earlier.sequence == shorter);
                content_ended.extend(ended.map(|earlier| (&earlier.content, marker.sequence)));
            }
            None => {}
        }
        last_seen.insert(&marker.content, marker.sequence);
    }
    let is_live = |marker: &Marker| {
        // What a person has closed stays closed whatever else comes under its key, until it is reprocessed.
        if marker.disposition.is_closed() {
            return last_seen[&marker.content] == marker.sequence;
        }
        marker.sequence >= key_ended.max(content_ended.get(&marker.content).copied().unwrap_or(Sequence(0)))
    };
    markers.iter().map(is_live).collect()
}
