//! Looking keys up.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};

use arrow::buffer::BooleanBuffer;
use arrow::datatypes::Fields;
use chrono::{DateTime, Utc};
use lakegate_context::{DatasetContext, Error, Result};
use lakegate_ledger::{Precedent, control};
use lakegate_model::Location;
use lakegate_rules::keys::{Counter, KEYS_IN_MEMORY, Key, KeySet};
use lakegate_store::{LocalStore, Store, par_map};
use tempfile::TempDir;

use crate::build::{begin_epoch, from_table};
use crate::definition::{Definition, Definitions};
use crate::hash::{KeyReader, is_for_dedupe, key_of};
use crate::head::{Head, lost_in};
use crate::segment::{Load, Segment};
use crate::standing::{Asker, Standing};

/// So many keys are looked up in all segments at a time.
const CHUNK: usize = 1 << 18;

/// The index as one attempt or one check sees it.
pub struct KeyIndex<'a> {
    pub(crate) cx: DatasetContext<'a>,
    pub(crate) epoch: u32,
    pub definitions: Definitions,
    pub(crate) asker: Asker,
    /// As it was opened.
    pub(crate) head: Head,
    /// Where an index lies that was built only to be looked at.
    draft: Option<TempDir>,
    /// The loads that have been met.
    standings: Mutex<HashMap<Load, Standing>>,
}

/// Keys to look up.
pub struct Lookup(Counter);

/// Those of them that are loaded.
pub struct Found {
    by_others: KeySet,
    /// By earlier generations of the same run.
    by_own_run: KeySet,
    pub precedents: Vec<Precedent>,
}

impl Default for Lookup {
    fn default() -> Self {
        Self(Counter::new(KEYS_IN_MEMORY))
    }
}

impl Lookup {
    /// Only the keys of `selected` rows count towards [`Found::precedents`].
    pub fn add(&mut self, keys: &[Option<Key>], selected: &BooleanBuffer) -> io::Result<()> {
        let marked = keys
            .iter()
            .zip(selected)
            .filter_map(|(key, is_selected)| Some(((*key)? | Key::from(is_selected), 1)));
        self.0.add(&Vec::from_iter(marked))
    }
}

impl Found {
    pub fn has_others(&self) -> bool {
        !self.by_others.is_empty()
    }

    pub fn has_own_run(&self) -> bool {
        !self.by_own_run.is_empty()
    }

    pub fn by_others(&self, keys: &[Option<Key>]) -> io::Result<BooleanBuffer> {
        among(&self.by_others, keys)
    }

    pub fn by_own_run(&self, keys: &[Option<Key>]) -> io::Result<BooleanBuffer> {
        among(&self.by_own_run, keys)
    }
}

fn among(set: &KeySet, keys: &[Option<Key>]) -> io::Result<BooleanBuffer> {
    keys.iter().map(|key| key.map_or(Ok(false), |key| Ok(set.rank(key)?.is_some()))).collect()
}

impl<'a> KeyIndex<'a> {
    /// None if it has yet to be built.
    pub fn open(cx: DatasetContext<'a>, epoch: u32, asker: Asker) -> Result<Option<Self>> {
        Ok(Head::document(cx, epoch).get()?.map(|head| Self::new(cx, epoch, asker, head, None)))
    }

    /// What a run would find, with nothing written to the lake. None if the dataset keeps no keys.
    pub fn preview(cx: DatasetContext<'a>, asker: Asker) -> Result<Option<Self>> {
        let definitions = Definitions::of(cx.dataset);
        if definitions.all.is_empty() {
            return Ok(None);
        }
        let control = control(cx)?;
        let epoch = control.keys.number;
        if control.keys.definition == definitions.id(&control)
            && let Some(head) = Head::document(cx, epoch).get()?
        {
            return Ok(Some(Self::new(cx, epoch, asker, head, None)));
        }
        let draft = tempfile::tempdir()?;
        let head = from_table(cx, &LocalStore, &Location::Local(draft.path().into()), true)?;
        Ok(Some(Self::new(cx, epoch, asker, head, Some(draft))))
    }

    fn new(cx: DatasetContext<'a>, epoch: u32, asker: Asker, head: Head, draft: Option<TempDir>) -> Self {
        Self {
            cx,
            epoch,
            definitions: Definitions::of(cx.dataset),
            asker,
            head,
            draft,
            standings: Mutex::default(),
        }
    }

    /// Says why, if the columns make no such key.
    pub fn reader(&self, definition: &Definition, fields: &Fields) -> Result<KeyReader, String> {
        KeyReader::bind(definition, fields, self.head.seed, self.cx.now())
    }

    pub(crate) fn loaded_at(&self) -> DateTime<Utc> {
        self.asker.first_loaded_at.unwrap_or_else(|| self.cx.now())
    }

    pub(crate) fn place(&self) -> (&dyn Store, Location) {
        match &self.draft {
            Some(draft) => (&LocalStore, Location::Local(draft.path().into())),
            None => (self.cx.store(), Head::folder(self.cx, self.epoch)),
        }
    }

    pub(crate) fn standings(&self) -> MutexGuard<'_, HashMap<Load, Standing>> {
        self.standings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// See [`Self::is_outdated_by`] for one of its errors.
    pub fn find(&self, Lookup(wanted): Lookup) -> Result<Found> {
        let (mut head, mut counts) = (self.head.clone(), BTreeMap::<Standing, [u64; 2]>::new());
        let [mut by_others, mut by_own_run] = [(); 2].map(|()| KeySet::new(KEYS_IN_MEMORY));
        in_chunks(wanted, |marked| {
            let hits = self.hits(&mut head, 0, &Vec::from_iter(marked.iter().map(|key| key_of(*key))))?;
            for hits in hits.chunk_by(|(a, _), (b, _)| a == b) {
                let (key, standing) = &hits[0];
                if *standing == Standing::Extended { &mut by_own_run } else { &mut by_others }.push(*key)?;
                if marked.binary_search(&(key | 1)).is_ok() {
                    counts.entry(standing.clone()).or_default()[usize::from(is_for_dedupe(*key))] += 1;
                }
            }
            Ok(())
        })?;
        let precedent = |(standing, [failed, dropped]): (_, [u64; 2])| match standing {
            Standing::Loaded(key_id, run_id) => Some(Precedent { key_id, run_id, dropped, failed }),
            _ => None,
        };
        Ok(Found { by_others, by_own_run, precedents: counts.into_iter().filter_map(precedent).collect() })
    }

    /// Whether `error` means that a new epoch has begun, so that the attempt has to begin again.
    pub fn is_outdated_by(&self, error: &Error) -> bool {
        lost_in(&self.place().1, error).is_some()
    }

    /// Those of `keys` that count as loaded by the claims from number `first` on, in order. If its segments are
    /// merged meanwhile, `head` becomes a later one.
    pub(crate) fn hits(&self, head: &mut Head, first: u64, keys: &[Key]) -> Result<Vec<(Key, Standing)>> {
        loop {
            self.cx.environment.check_in_time(&self.place().1)?;
            let segments = head.segments.iter().filter(|segment| segment.through >= first);
            let error = match self.hits_in(segments.collect(), keys) {
                Err(error) if self.draft.is_none() => error,
                outcome => return outcome,
            };
            let Some(lost) = lost_in(&self.place().1, &error) else { return Err(error) };
            *head = Head::document(self.cx, self.epoch).require()?;
            if head.has(&lost) {
                if self.asker.attempt.is_some() {
                    begin_epoch(self.cx, Some(self.epoch))?;
                }
                return Err(error);
            }
        }
    }

    fn hits_in(&self, segments: Vec<&Segment>, keys: &[Key]) -> Result<Vec<(Key, Standing)>> {
        let (store, folder) = self.place();
        let search = |segment: &&Segment| {
            let reader = segment.open(store, &folder)?;
            let entries = reader.find(keys)?;
            let numbers = Vec::from_iter(BTreeSet::from_iter(entries.iter().map(|entry| *entry as u32)));
            let loads: HashMap<_, _> = numbers.iter().copied().zip(reader.loads(&numbers)?).collect();
            Ok::<_, Error>((entries, loads))
        };
        // A large segment keeps enough requests going by itself.
        let (small, large): (Vec<_>, Vec<_>) = segments.into_iter().partition(|segment| segment.is_small());
        let found = par_map(&small, search)?.into_iter().map(Ok).chain(large.iter().map(search));
        let (own, mut hits) = (self.loaded_at(), Vec::new());
        for found in found {
            let (mut entries, mut loads) = found?;
            entries.retain(|entry| {
                !is_for_dedupe(*entry) || self.definitions.are_in_window(own, loads[&(*entry as u32)].at)
            });
            let met: BTreeSet<_> = entries.iter().map(|entry| *entry as u32).collect();
            loads.retain(|number, _| met.contains(number));
            let standings = par_map(&Vec::from_iter(loads), |(number, load)| {
                Ok::<_, Error>((*number, self.standing(load)?))
            })?;
            let standings: HashMap<_, _> =
                standings.into_iter().filter(|(_, it)| *it != Standing::Gone).collect();
            hits.extend(
                entries
                    .iter()
                    .filter_map(|entry| Some((key_of(*entry), standings.get(&(*entry as u32))?.clone()))),
            );
        }
        hits.sort_unstable();
        Ok(hits)
    }

    fn standing(&self, load: &Load) -> Result<Standing> {
        if let Some(known) = self.standings().get(load) {
            return Ok(known.clone());
        }
        let standing = self.asker.standing(self.cx, load)?;
        self.standings().insert(load.clone(), standing.clone());
        Ok(standing)
    }
}

/// Gives each key once, with the greatest of its marks.
fn in_chunks(keys: Counter, mut each: impl FnMut(&[Key]) -> Result<()>) -> Result<()> {
    let (mut chunk, mut failure) = (Vec::<Key>::new(), None);
    let drained = keys.drain(|key, _| {
        if chunk.pop_if(|last| key_of(*last) == key_of(key)).is_none() && chunk.len() == CHUNK {
            each(&std::mem::take(&mut chunk))
                .map_err(|error| io::Error::other(failure.insert(error).to_string()))?;
        }
        chunk.push(key);
        Ok(())
    });
    failure.map_or_else(|| drained.map_err(Error::from), Err)?;
    if chunk.is_empty() { Ok(()) } else { each(&chunk) }
}
