//! On a bucket in memory. Any request may fail or stall, a write may arrive long after its sender has given up,
//! events come in any order, and no interrupted command is repeated. A reader looks after every write.
//!
//! Interrupted work may take effect at any later moment or never, so the test keeps every state that is possible.

use std::collections::{BTreeSet, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use fastrand::Rng;
use lakegate_context::Error;
use lakegate_store::memory::{MemoryStore, Transport, WriteRequest};

use super::mishap::Mishap;
use super::{KEYS, Model, Object, Place, VERSIONS, Work, content, ids, perform, seeds};
use crate::bucket::{Bucket, on_own_thread};

const ROUNDS: usize = 8;

/// A part of some work that takes effect as a whole.
#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Gate(Object),
    Reprocess(Object),
    Replay(Object),
    Reopen(Object),
    Whole(Work),
}

struct State {
    rng: Rng,
    story: Vec<String>,
    possible: HashSet<Model>,
    /// The work that has begun and has not succeeded, with what it may yet do.
    open: Vec<(Work, Vec<Effect>)>,
    /// The keys whose events have not been acknowledged.
    events: Vec<u64>,
    /// Writes that are still on their way.
    late: Vec<WriteRequest>,
    has_reader: bool,
}

struct World {
    bucket: Bucket,
    state: Mutex<State>,
}

impl State {
    fn any(&self) -> &Model {
        self.possible.iter().next().unwrap()
    }

    fn change(&mut self, change: impl Fn(&mut Model)) {
        let changed = |mut model| {
            change(&mut model);
            model
        };
        self.possible = self.possible.drain().map(changed).collect();
        self.widen();
    }

    /// Adds all that the open work can lead to, with the objects that it can have seen.
    fn widen(&mut self) {
        let landed = self.any().landed.clone();
        for (work, effects) in &mut self.open {
            let objects = landed.iter().map(|(key, version)| (*key, *version));
            let all = (0..KEYS).flat_map(|key| (0..VERSIONS).map(move |version| (key, version)));
            let new: Vec<_> = match *work {
                Work::Run => objects.map(Effect::Gate).collect(),
                Work::Gate(key) => vec![Effect::Gate((key, landed[&key]))],
                Work::Reprocess(key) => vec![Effect::Reprocess((key, landed[&key]))],
                Work::Replay => all.map(Effect::Replay).collect(),
                // Any run or replay may load what it has taken out.
                Work::Migrate { is_from_landing: true } => {
                    all.map(Effect::Reopen).chain(objects.map(Effect::Gate)).collect()
                }
                work => vec![Effect::Whole(work)],
            };
            effects.extend(new.into_iter().filter(|effect| !effects.contains(effect)).collect::<Vec<_>>());
        }
        let mut waiting = Vec::from_iter(self.possible.iter().cloned());
        while let Some(model) = waiting.pop() {
            for effect in self.open.iter().flat_map(|(_, effects)| effects) {
                let mut next = model.clone();
                match *effect {
                    Effect::Gate(object) => next.gate(object),
                    Effect::Reprocess(object) => next.load(object),
                    Effect::Replay(object) => next.replay(object),
                    Effect::Reopen(object) => next.reopen(object),
                    Effect::Whole(work) => next.apply(work),
                }
                waiting.extend(self.possible.insert(next.clone()).then_some(next));
            }
        }
    }

    fn pick(&mut self) -> Work {
        let gated: BTreeSet<_> = self.possible.iter().flat_map(|model| model.gated.keys().copied()).collect();
        let landed = Vec::from_iter(self.any().landed.keys().copied());
        match (self.rng.u8(..16), self.rng.choice(gated), self.rng.choice(landed)) {
            (0..2, ..) => Work::Replay,
            (2..4, ..) => Work::Compact { has_no_readers: true },
            (4..6, Some(object), _) => Work::Retract(object),
            (6, _, Some(key)) => Work::Reprocess(key),
            (7..9, Some(object), _) => Work::Erase(ids(object).nth(self.rng.usize(..4)).unwrap()),
            (9..14, _, Some(key)) => Work::Gate(key),
            _ => Work::Run,
        }
    }

    fn is_migrating(&self, is_from_landing: bool) -> bool {
        self.open.iter().any(|(work, _)| *work == Work::Migrate { is_from_landing })
    }

    fn may_have_reopened(&self, object: Object) -> bool {
        self.is_migrating(true) || self.possible.iter().any(|model| model.reopened.contains(&object))
    }

    #[track_caller]
    fn check(&self, holds: bool, complaint: impl FnOnce() -> String) {
        assert!(holds, "{}\n{}", complaint(), self.story.join("\n"));
    }
}

impl World {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn random(&self, below: usize) -> usize {
        self.state().rng.usize(..below)
    }

    fn land(&self) {
        let state = &mut *self.state();
        let (key, version) = (state.rng.u64(..KEYS), state.rng.u64(..VERSIONS));
        self.bucket.land(&format!("{key}.csv"), &content((key, version)));
        state.story.push(format!("land {:?}", (key, version)));
        state.events.push(key);
        state.change(|model| _ = model.landed.insert(key, version));
    }

    /// What a query engine sees must be possible, with each record once, and with all that no work is at.
    fn look(&self) {
        let state = self.state();
        if !state.has_reader {
            return;
        }
        let seen = self.bucket.curated();
        state.check(seen.windows(2).all(|pair| pair[0] != pair[1]), || format!("a row twice: {seen:?}"));
        let tables: Vec<_> = state.possible.iter().map(|model| model.ids_in(Place::Curated)).collect();
        let is_possible = |id: &u64| tables.iter().any(|table| table.contains(id));
        state.check(seen.iter().all(is_possible), || format!("a row has come back: {seen:?}"));

        let effects = || state.open.iter().flat_map(|(_, effects)| effects);
        let is_moving = |id: &u64| {
            effects().any(|effect| matches!(effect, Effect::Gate((key, _)) | Effect::Reprocess((key, _)) if id / 100 == key + 1))
        };
        let mut certain = tables[0].iter().filter(|id| {
            tables.iter().all(|table| table.contains(id)) && (state.any().is_iceberg || !is_moving(id))
        });
        state.check(certain.all(|id| seen.contains(id)), || format!("a row is missing: {seen:?}"));
    }

    /// A client whose requests `fate` decides on, by their numbers.
    fn client(self: &Arc<Self>, fate: impl Fn(usize) -> Transport + Send + Sync + 'static) -> MemoryStore {
        let (world, sent) = (Arc::clone(self), AtomicUsize::new(0));
        self.bucket.store.through(move |write| {
            let transport = fate(sent.fetch_add(1, Ordering::Relaxed));
            let Some(write) = write else { return transport };
            on_own_thread(|| world.look());
            // A request that seems lost may only be slow, and the SDK may have sent a delivered one twice.
            let state = &mut *world.state();
            let is_late = match transport {
                Transport::RequestLost => state.rng.bool(),
                _ => state.rng.u8(..16) == 0 && !matches!(write, WriteRequest::Upload(..)),
            };
            state.late.extend(is_late.then(|| write.clone()));
            transport
        })
    }

    fn deliver_late(&self, is_due: impl Fn(&WriteRequest, &mut Rng) -> bool) {
        let due: Vec<_> = {
            let State { late, rng, .. } = &mut *self.state();
            rng.shuffle(late);
            late.extract_if(.., |write| is_due(write, rng)).collect()
        };
        for write in due {
            self.bucket.store.receive(write).ok();
            self.look();
        }
    }

    /// Does some work on `client`. Unless it `may_fail`, it must succeed or be refused for a good reason.
    fn attempt(&self, work: Work, client: MemoryStore, may_fail: impl Fn() -> bool) {
        let (slot, events) = {
            let state = &mut *self.state();
            state.story.push(format!("begin {work:?}"));
            state.has_reader &= state.any().is_iceberg
                || !matches!(work, Work::Compact { .. } | Work::Migrate { is_from_landing: false });
            state.open.push((work, Vec::new()));
            state.widen();
            (state.open.len() - 1, state.events.len())
        };
        let before = self.state().story.len();
        let outcome = self.bucket.with(client, |cx| perform(cx, work));
        let state = &mut *self.state();
        let was_alone = state.story.len() == before;
        state.story.push(format!("end {work:?}: {outcome:?}"));
        match outcome {
            Ok(()) | Err(Error::Invalid(_)) if matches!(work, Work::Migrate { .. }) => {}
            // The config is ahead of the table until its migration has begun.
            Err(Error::PartitioningChanged { .. }) if state.is_migrating(false) => return,
            // It is held, until it is loaded again.
            Err(Error::Invalid(_)) if matches!(work, Work::Retract(object) if state.may_have_reopened(object)) => {
                _ = state.open.remove(slot)
            }
            Ok(()) if was_alone => {
                state.open.remove(slot);
                state.change(|model| model.apply(work));
                if let Work::Erase(id) = work {
                    state.check(!self.bucket.stored_ids().contains(&id), || {
                        format!("some file still has {id}")
                    });
                }
            }
            // It has had its effect at some moment in between.
            Ok(()) => {
                state.open.remove(slot);
                if let Work::Erase(_) = work {
                    state.change(|model| model.apply(work));
                }
            }
            Err(Error::NotFound(_)) if matches!(work, Work::Retract(_)) => _ = state.open.remove(slot),
            Err(Error::Invalid(_)) if matches!(work, Work::Erase(_)) => _ = state.open.remove(slot),
            Err(error) => return state.check(may_fail(), || format!("it failed: {error}")),
        }
        if let Work::Gate(key) = work {
            // Those that came before it began. The others stay in the queue.
            let acknowledged = state.events.iter_mut().take(events).filter(|event| **event == key);
            acknowledged.for_each(|event| *event = u64::MAX);
        }
    }

    fn complete(self: &Arc<Self>, work: Work) {
        self.attempt(work, self.client(|_| Transport::Delivered), || false);
        self.look();
    }

    /// Others go on with their work.
    fn meanwhile(self: &Arc<Self>) {
        for _ in 0..self.random(4) {
            if self.random(2) == 0 {
                self.land();
            }
            let work = self.state().pick();
            self.complete(work);
            self.deliver_late(|_, rng| rng.u8(..4) == 0);
        }
    }

    fn round(self: &Arc<Self>) {
        if self.random(4) == 0 {
            let state = &mut *self.state();
            let least = state.rng.u64(..4);
            state.change(|model| model.least = least);
            state.story.push(format!("least {least}"));
            self.bucket.configure(&state.any().settings());
        }
        (0..self.random(3)).for_each(|_| self.land());

        let kind = self.random(21);
        if kind == 20 {
            // A table may begin again under the names of one that a late write is still meant for.
            self.deliver_late(|_, _| true);
        }
        let work = match (kind / 2, &mut *self.state()) {
            (10, state) => {
                state.change(|model| model.is_iceberg = !model.is_iceberg);
                state.has_reader = false;
                self.bucket.configure(&state.any().settings());
                Work::Migrate { is_from_landing: false }
            }
            (0, state) => {
                state.change(|model| model.is_flat = !model.is_flat);
                self.bucket.configure(&state.any().settings());
                Work::Migrate { is_from_landing: false }
            }
            (1, state) if state.any().replaces => Work::Migrate { is_from_landing: true },
            (_, state) => state.pick(),
        };
        let scale = 1 + usize::from(self.state().any().is_iceberg);
        let span = scale * [12, 30, 70, 160][self.random(4)];
        let (stall, failure) = match self.random(3) {
            0 => (self.random(span), usize::MAX),
            1 => (usize::MAX, self.random(span)),
            _ => {
                let stall = self.random(span);
                (stall, stall + self.random(6))
            }
        };
        let mishap = Mishap::new(stall, failure, |below| self.random(below));
        self.state().story.push(mishap.to_string());
        let (world, planned) = (Arc::clone(self), Arc::clone(&mishap));
        let client = self.client(move |request| planned.befall(request, || world.meanwhile(), || ()));
        self.attempt(work, client, || mishap.has_failed());
        self.look();
        let seen = if work == (Work::Migrate { is_from_landing: false }) {
            Vec::new()
        } else {
            self.bucket.queried()
        };
        self.state().check(seen.windows(2).all(|pair| pair[0] != pair[1]), || format!("`sql` sees {seen:?}"));
        self.meanwhile();
        self.come_to_rest();
    }

    /// With no help but the next `run`, or the queue and the hourly function.
    fn come_to_rest(self: &Arc<Self>) {
        // A late put can still decide something. A late copy or delete never may, so those can come in any later round.
        self.deliver_late(|write, rng| {
            matches!(write, WriteRequest::Put(..) | WriteRequest::Upload(..)) || rng.bool()
        });
        let [is_repartitioning, is_rebuilding] = [false, true].map(|kind| self.state().is_migrating(kind));
        if is_repartitioning {
            self.complete(Work::Migrate { is_from_landing: false });
        }
        if self.random(2) == 0 || is_rebuilding {
            self.complete(Work::Run);
        } else {
            let mut events = self.state().events.clone();
            self.state().rng.shuffle(&mut events);
            events.into_iter().filter(|key| *key != u64::MAX).for_each(|key| self.complete(Work::Gate(key)));
            self.bucket.recover();
        }

        let state = &mut *self.state();
        let found = (self.bucket.curated(), self.bucket.quarantined());
        state.open.clear();
        state.events.clear();
        state.has_reader = true;
        state.change(|model| model.apply(Work::Run));
        let expected: Vec<_> = state.possible.iter().cloned().collect();
        state
            .possible
            .retain(|model| (model.ids_in(Place::Curated), model.ids_in(Place::Quarantine)) == found);
        state
            .check(!state.possible.is_empty(), || format!("found {found:?} in place of one of {expected:?}"));
        state.check(self.bucket.types_of("n").len() < 2, || "the files disagree on a type".to_owned());
        let complaints = self.bucket.complaints();
        state.check(complaints.is_empty(), || format!("{complaints:?}"));
    }
}

fn play(seed: u64, is_iceberg: bool) {
    let model = Model { least: 2, replaces: seed % 4 < 3, is_iceberg, ..Model::default() };
    let bucket = Bucket::new(&model.settings());
    let (open, events, late) = Default::default();
    let (rng, story) = (Rng::with_seed(seed), vec![format!("seed {seed}")]);
    let state = State { rng, story, possible: [model].into(), open, events, late, has_reader: true };
    let world = Arc::new(World { bucket, state: Mutex::new(state) });
    (0..ROUNDS).for_each(|_| world.round());
}

#[test]
fn every_record_is_where_it_may_be_at_every_moment() {
    seeds("LAKEGATE_MODEL_SEEDS", 0..200).for_each(|seed| play(seed, false));
}

/// A migration from landing stalls until a later one has ended.
#[test]
fn seeds_that_have_found_a_fault() {
    [254, 4770].into_iter().for_each(|seed| play(seed, false));
}

#[test]
fn every_record_is_where_it_may_be_at_every_moment_in_iceberg() {
    seeds("LAKEGATE_MODEL_SEEDS", 0..100).for_each(|seed| play(seed, true));
}
