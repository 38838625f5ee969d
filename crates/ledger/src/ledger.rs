use std::collections::BTreeMap;

use bytes::Bytes;
use lakegate_context::{DatasetContext, Doc, Error, Result, has_won};
use lakegate_model::{Closed, Location, Withdrawn, stored};
use lakegate_store::{Entry, PutMode};

use crate::commit::{Action, Commit, Superseded};
use crate::control::{change_control, control};
use crate::ids::{ContentHash, Etag, KeyId, Sequence};
use crate::key_state::{KeyState, VISIBLE, VOID};
use crate::marker::{Marker, Scope};
use crate::staging::{LakePath, Staging};

/// What stands in the place of a commit to keep every attempt from having that number.
const VOID_ENTRY: &str = "{\"version\":2,\"void\":true}\n";

#[derive(Clone, Copy)]
pub struct Ledger<'a>(pub(crate) DatasetContext<'a>);

/// Whose commit is to be published.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Own,
    /// That of another worker, which may have had another config.
    Found,
}

pub enum Step<T> {
    /// Append this commit. Its staged files are discarded if another worker's commit wins.
    Append(Box<Commit>, Option<Staging>),
    Retry,
    Done(T),
}

#[derive(Default)]
pub struct Removal {
    pub files: Vec<LakePath>,
    pub superseded: Option<Superseded>,
    pub withdrawn: Option<Withdrawn>,
}

impl<'a> Ledger<'a> {
    pub fn of(cx: DatasetContext<'a>) -> Self {
        Self(cx)
    }

    /// The one way in which a key gets a commit.
    ///
    /// `publish` first finishes any commit that has no marker, and `decide` is told what came of the last such.
    /// A commit that `decide` appends is published too. Every further turn follows another worker's progress, so
    /// the loop ends. On a `dry_run` nothing is finished first, and `decide` must not append.
    pub fn commit<P, T: From<P>>(
        self,
        key_id: &KeyId,
        dry_run: bool,
        mut publish: impl FnMut(Commit, Origin) -> Result<P>,
        mut decide: impl FnMut(&KeyState, Option<&P>) -> Result<Step<T>>,
    ) -> Result<T> {
        let mut resumed = None;
        loop {
            let state = self.key(key_id)?;
            if let Some(sequence) = state.unpublished().filter(|_| !dry_run) {
                match self.entry(key_id, sequence)? {
                    Some(commit) => {
                        self.ask_for_purge_if_overtaken(&commit)?;
                        resumed = Some(publish(commit, Origin::Found)?);
                    }
                    None => self.mark_void(key_id, sequence)?,
                }
                continue;
            }
            let step = decide(&state, resumed.as_ref()).and_then(|step| match step {
                // After an error the put may have taken effect, so the staged files stay.
                Step::Append(commit, staging) if !self.create(&commit)? => {
                    staging.iter().for_each(Staging::discard);
                    Ok(Step::Retry)
                }
                step => Ok(step),
            });
            match step {
                Ok(Step::Append(commit, _)) => return publish(*commit, Origin::Own).map(T::from),
                Ok(Step::Done(outcome)) => return Ok(outcome),
                Ok(Step::Retry) => {}
                // The winner of a race removes files that the other attempts are still using.
                Err(_) if self.has_advanced(key_id, &state)? => {}
                Err(error) => return Err(error),
            }
        }
    }

    /// False if another commit has its number, or it knows nothing of an erasure, a migration or an index of keys that
    /// has begun.
    fn create(self, commit: &Commit) -> Result<bool> {
        let key_id = KeyId::of(&commit.key);
        // Each counts itself first and lists the tickets second, so one of the two sees the other.
        self.put_ticket(&key_id, commit.sequence, &commit.result.run_id)?;
        let control = control(self.0)?;
        let is_load = matches!(commit.action, Action::Load { .. });
        let is_retraction = commit.result.closed == Some(Closed::Retracted);
        if control.erasures > commit.erasures
            || (is_load && (control.migrations > commit.migrations || control.keys.number > commit.key_epoch))
            || (is_retraction && control.is_converting())
        {
            return Ok(false);
        }
        // A put that is sent again after a lost reply conflicts with itself.
        Ok(self.document(&key_id, commit.sequence).swap(commit, None)?
            || self.entry(&key_id, commit.sequence)?.is_some_and(|winner| winner.attempt == commit.attempt))
    }

    /// For whoever publishes a commit that an erasure may have overtaken.
    pub fn ask_for_purge_if_overtaken(self, commit: &Commit) -> Result<()> {
        if control(self.0)?.erasures > commit.erasures {
            change_control(self.0, |control| control.purges_asked += 1)?;
        }
        Ok(())
    }

    /// Keeps every attempt from becoming commit `sequence`, unless one has. Those that are alive begin again.
    pub fn void(self, key_id: &KeyId, sequence: Sequence) -> Result<()> {
        self.put_ticket(key_id, sequence, "void")?;
        let put = self.0.store().put(&self.location(key_id, sequence), VOID_ENTRY.into(), PutMode::Create);
        if has_won(put)? { self.mark_void(key_id, sequence) } else { Ok(()) }
    }

    fn mark_void(self, key_id: &KeyId, sequence: Sequence) -> Result<()> {
        let marker = self.folder(key_id).join(&format!("{sequence}{VOID}"));
        Ok(self.0.store().put(&marker, Bytes::new(), PutMode::Overwrite)?)
    }

    pub fn mark_visible(self, key_id: &KeyId, sequence: Sequence) -> Result<()> {
        let mark = self.folder(key_id).join(&format!("{sequence}{VISIBLE}"));
        Ok(self.0.store().put(&mark, Bytes::new(), PutMode::Overwrite)?)
    }

    /// Says that `commit` is published. False if another worker has said so first.
    pub fn mark_published(self, commit: &Commit) -> Result<bool> {
        has_won(self.put_marker(&KeyId::of(&commit.key), &commit.marker(), PutMode::Create))
    }

    /// Notes that the content of `marker` was seen under another ETag, which saves hashing it again.
    pub fn add_alias(self, key_id: &KeyId, marker: &Marker, etag: Etag) -> Result<()> {
        self.put_marker(key_id, &Marker { etag: etag.clone(), ..marker.clone() }, PutMode::Overwrite)?;
        self.put_ticket(key_id, marker.sequence, &format!("alias-{}", etag.as_str()))
    }

    fn put_marker(self, key_id: &KeyId, marker: &Marker, mode: PutMode) -> lakegate_store::Result<()> {
        self.0.store().put(&self.folder(key_id).join(&marker.name()), Bytes::new(), mode)
    }

    pub fn key(self, key_id: &KeyId) -> Result<KeyState> {
        let listed = self.0.store().list(&self.folder(key_id))?;
        Ok(Vec::from_iter(listed.iter().map(|entry| entry.location.name())).into())
    }

    pub(crate) fn list_all(self) -> Result<BTreeMap<KeyId, KeyState>> {
        let mut names = BTreeMap::<_, Vec<_>>::new();
        for Entry { location, .. } in self.0.store().list(&self.0.paths().ledgers())? {
            if location.name().starts_with(|first: char| first.is_ascii_digit()) {
                names.entry(KeyId(location.parent().name())).or_default().push(location.name());
            }
        }
        Ok(names.into_iter().map(|(key_id, names)| (key_id, names.into())).collect())
    }

    pub fn has_advanced(self, key_id: &KeyId, state: &KeyState) -> Result<bool> {
        Ok(self.key(key_id)?.next_sequence() > state.next_sequence())
    }

    pub fn read(self, key_id: &KeyId, sequence: Sequence) -> Result<Commit> {
        self.document(key_id, sequence).require()
    }

    /// The commit of a number that has no marker, and so may have been voided.
    pub fn entry(self, key_id: &KeyId, sequence: Sequence) -> Result<Option<Commit>> {
        let location = self.location(key_id, sequence);
        match self.0.store().get(&location)? {
            Some((content, _)) if content == VOID_ENTRY => Ok(None),
            Some((content, _)) => {
                stored::decode(&content).map(Some).map_err(|cause| Error::Stored { location, cause })
            }
            None => Err(lakegate_store::Error::NotFound(location).into()),
        }
    }

    /// The commit of `state` that is not published, if any.
    pub fn unpublished(self, key_id: &KeyId, state: &KeyState) -> Result<Option<Commit>> {
        state.unpublished().map_or(Ok(None), |sequence| self.entry(key_id, sequence))
    }

    /// A commit is written again only to take records or their values out of it.
    pub fn document(self, key_id: &KeyId, sequence: Sequence) -> Doc<'a, Commit> {
        Doc::new(self.0.store(), self.location(key_id, sequence))
    }

    pub fn location(self, key_id: &KeyId, sequence: Sequence) -> Location {
        self.folder(key_id).join(&format!("{sequence}.json"))
    }

    fn folder(self, key_id: &KeyId) -> Location {
        self.0.paths().ledgers().join(key_id.as_str())
    }

    /// The folder of all the attempts that compete for one commit.
    pub fn staging_folder(self, key_id: &KeyId, sequence: Sequence) -> Location {
        self.0.paths().staging().join(&Self::slot(key_id, sequence))
    }

    /// One name for a key and a number.
    pub fn slot(key_id: &KeyId, sequence: Sequence) -> String {
        format!("{}-{sequence}", key_id.as_str())
    }

    pub fn parse_slot(name: &str) -> Option<(KeyId, Sequence)> {
        let (key_id, sequence) = name.split_once('-').filter(|_| !name.starts_with('.'))?;
        Some((KeyId(key_id.to_owned()), Sequence(sequence.parse().ok()?)))
    }

    /// What goes when a commit supersedes the earlier ones of the whole key, or those on `content`.
    pub fn supersede(
        self,
        key_id: &KeyId,
        state: &KeyState,
        scope: Scope,
        content: &ContentHash,
    ) -> Result<Removal> {
        let sequences = state.ended_by(scope, content);
        if sequences.is_empty() {
            return Ok(Removal::default());
        }
        let (mut files, mut runs, mut curated, mut quarantined) =
            (Vec::new(), BTreeMap::new(), 0, BTreeMap::new());
        for sequence in sequences {
            let Commit { result, action, .. } = self.read(key_id, sequence)?;
            files.extend(action.listed_outputs().map(|output| output.place.clone()));
            curated += result.rows.curated;
            if result.loaded {
                quarantined.insert(result.run_id.clone(), result.rows.quarantined);
            }
            if result.was_evaluated() {
                runs.insert(result.run_id, result.generation);
            }
        }
        let withdrawn = (!quarantined.is_empty()).then(|| Withdrawn {
            curated,
            quarantined: quarantined.values().sum(),
            runs: quarantined.into_keys().collect(),
            duplicates: Vec::new(),
            outdated: false,
        });
        Ok(Removal { files, superseded: Some(Superseded { scope, runs }), withdrawn })
    }
}
