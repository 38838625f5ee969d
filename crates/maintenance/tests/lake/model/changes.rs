//! Keys across objects, and the upsert table, while workers race, stall and crash. Changes arrive in any order.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard};

use fastrand::Rng;
use lakegate_context::{DatasetContext, Error, Result, hex_128, run_id};
use lakegate_ingest::retract;

use super::mishap::Simulation;
use super::{Work, perform, seeds};
use crate::bucket::{Bucket, on_own_thread};
use crate::lake::expectation;
use crate::latest::{latest, merge};

const ROUNDS: usize = 8;
const KEYS: u64 = 12;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Kind {
    Dedupe,
    Unique,
    Upsert,
}

#[derive(Debug, Clone, Copy)]
enum Job {
    Other(Work),
    Merge,
    /// The object under this name that begins with this record.
    Retract(u64, usize),
}

#[derive(Clone, Copy)]
struct Record {
    key: u64,
    /// No two are equal.
    seq: u64,
    is_delete: bool,
    is_bad: bool,
}

struct State {
    rng: Rng,
    story: Vec<String>,
    /// By id. Every three are an object.
    records: Vec<Record>,
    /// By its name, the first record of each object in landing.
    landed: BTreeMap<u64, usize>,
    erased: BTreeSet<u64>,
    is_flat: bool,
    /// Some work may have taken a key out of the table.
    has_freed: bool,
}

struct World {
    bucket: Bucket,
    kind: Kind,
    is_iceberg: bool,
    state: Mutex<State>,
}

impl State {
    fn content(&self, first: usize) -> String {
        let line = |id: usize| {
            let Record { key, seq, is_delete, is_bad } = self.records[id];
            format!("{id},{key},{seq},{},{is_bad},p{}\n", if is_delete { 'D' } else { 'U' }, id % 2)
        };
        format!("id,k,seq,op,bad,_part\n{}", String::from_iter((first..first + 3).map(line)))
    }
}

impl Simulation for World {
    type Job = Job;

    fn bucket(&self) -> &Bucket {
        &self.bucket
    }

    fn with_story<T>(&self, work: impl FnOnce(&mut Rng, &mut Vec<String>) -> T) -> T {
        let State { rng, story, .. } = &mut *self.state();
        work(rng, story)
    }

    fn pick(&self) -> Job {
        let choice = self.random(16);
        if choice < 6 || self.state().landed.is_empty() {
            return Job::Other(Work::Gate(self.land()));
        }
        let state = &mut *self.state();
        let (&name, &first) = state.rng.choice(&state.landed).unwrap();
        match choice {
            6..9 if self.kind == Kind::Upsert => Job::Merge,
            9 | 10 => Job::Retract(name, first),
            11 => Job::Other(Work::Reprocess(name)),
            12 => Job::Other(Work::Erase(first as u64 + state.rng.u64(..3))),
            13 => Job::Other(Work::Compact { has_no_readers: true }),
            14 => Job::Other(Work::Replay),
            _ => Job::Other(Work::Run),
        }
    }

    fn perform(&self, cx: DatasetContext, &job: &Job) -> Result<()> {
        self.state().story.push(format!("begin {job:?}"));
        self.state().has_freed |= matches!(job, Job::Retract(..) | Job::Other(Work::Erase(_)));
        let outcome = match job {
            Job::Other(work) => perform(cx, work),
            Job::Merge => merge(cx).map(drop),
            Job::Retract(name, first) => {
                let content = hex_128(blake3::hash(self.state().content(first).as_bytes()));
                retract(cx, &run_id("d", &format!("{name}.csv"), &content), false).map(drop)
            }
        };
        self.state().story.push(format!("end {job:?}: {outcome:?}"));
        match (job, outcome) {
            (Job::Other(Work::Erase(id)), Ok(())) => _ = self.state().erased.insert(id),
            (Job::Retract(..) | Job::Other(Work::Erase(_)), Err(Error::NotFound(_) | Error::Invalid(_))) => {}
            (_, outcome) => return outcome,
        }
        Ok(())
    }

    fn look(&self) {
        // Plain Parquet has a row twice while it is compacted.
        if self.is_iceberg {
            on_own_thread(|| self.curated());
        }
    }
}

impl World {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn configure(&self) {
        let own = match self.kind {
            Kind::Dedupe => "dedupe_by = ['k']\ndedupe_within = 'dataset'",
            Kind::Unique => "rules = 'unique.dqdl'",
            Kind::Upsert => "upsert = { key = ['k'], latest_by = 'seq', delete_when = \"op = 'D'\" }",
        };
        let format = if self.is_iceberg { "iceberg" } else { "parquet" };
        let keys = if self.state().is_flat { "" } else { "'_part'" };
        self.bucket.configure(&format!(
            "table_format = '{format}'\non_overwrite = 'replace'\npartition_by = [{keys}]\ncolumns.id = 'bigint'\n\
             hold_above = '100%'\n{own}\n{}",
            expectation("good", "NOT bad", "quarantine")
        ));
    }

    /// A new object, or now and then a correction.
    fn land(&self) -> u64 {
        let state = &mut *self.state();
        let (first, mut keys) = (state.records.len(), Vec::from_iter(0..KEYS));
        state.rng.shuffle(&mut keys);
        for (id, &distinct) in (first as u64..).zip(&keys[..3]) {
            // The rule would fail both records of a repeated key.
            let key = if self.kind == Kind::Unique { distinct } else { state.rng.u64(..KEYS) };
            let (is_delete, is_bad) = (state.rng.u8(..4) == 0, state.rng.u8(..6) == 0);
            state.records.push(Record { key, seq: state.rng.u64(..1000) * 1000 + id, is_delete, is_bad });
        }
        let count = state.landed.len() as u64;
        let name = if count < 6 && state.rng.u8(..4) > 0 { count } else { state.rng.u64(..count.max(1)) };
        state.has_freed |= state.landed.insert(name, first).is_some();
        self.bucket.land(&format!("{name}.csv"), &state.content(first));
        state.story.push(format!("land {name}: {:?}", state.content(first)));
        name
    }

    fn round(self: &Arc<Self>) {
        if self.random(10) == 0 {
            self.state().is_flat ^= true;
            self.configure();
            self.complete(&Job::Other(Work::Migrate { is_from_landing: false }));
        }
        let (job, span) = (self.pick(), [20, 50, 100, 250][self.random(4)]);
        let stall = self.random(span);
        let failure = [usize::MAX, stall + self.random(4), self.random(span)][self.random(3)];
        self.attempt(&job, stall, failure).ok();
        (0..self.random(3)).for_each(|_| self.complete(&self.pick()));
        // Only then is it known whether the record is gone.
        if let Job::Other(Work::Erase(_)) = job {
            self.complete(&job);
        }
        self.complete(&Job::Other(Work::Run));
        if self.kind == Kind::Upsert {
            self.check_latest()
        } else {
            self.check_keys()
        }
        let complaints = self.bucket.complaints();
        self.check(complaints.is_empty(), || format!("{complaints:?}"));
    }

    /// The curated records by id. Unless they are a log, no key may be there twice.
    fn curated(&self) -> BTreeMap<u64, Record> {
        let (ids, records) = (self.bucket.curated(), self.state().records.clone());
        let keys: BTreeSet<_> = ids.iter().map(|id| records[*id as usize].key).collect();
        self.check(self.kind == Kind::Upsert || keys.len() == ids.len(), || format!("a key twice: {ids:?}"));
        ids.into_iter().map(|id| (id, records[id as usize])).collect()
    }

    /// No key is lost: it is in the table if some good record has it, at the latest once the objects are gated again.
    fn check_keys(&self) {
        self.curated();
        if self.state().has_freed {
            if self.random(2) == 0 {
                return;
            }
            let names = Vec::from_iter(self.state().landed.keys().copied());
            names.into_iter().for_each(|name| self.complete(&Job::Other(Work::Reprocess(name))));
            self.state().has_freed = false;
        }
        let (wanted, erased): (BTreeSet<_>, BTreeSet<_>) = {
            let State { landed, records, erased, .. } = &*self.state();
            let good = landed.values().flat_map(|first| &records[*first..first + 3]).filter(|it| !it.is_bad);
            (good.map(|it| it.key).collect(), erased.iter().map(|id| records[*id as usize].key).collect())
        };
        // An object's copies of an erased record stay out with it.
        let found = BTreeSet::from_iter(self.curated().values().map(|record| record.key));
        let (found, wanted) = (&found - &erased, &wanted - &erased);
        self.check(found == wanted, || format!("the keys {found:?} in place of {wanted:?}"));
    }

    fn check_latest(&self) {
        let rows = || -> Vec<u64> {
            let mut ids: Vec<_> =
                self.bucket.operate(|cx| latest(cx, "id")).iter().map(|id| id.parse().unwrap()).collect();
            ids.sort_unstable();
            ids
        };
        let (log, before) = (self.curated(), rows());
        self.check(before.iter().all(|id| log.contains_key(id)), || {
            format!("a withdrawn row among {before:?}")
        });
        let (stored, erased) = (
            self.bucket.ids_below(&["iceberg/d", "_lakegate/datasets/d/upsert"]),
            self.state().erased.clone(),
        );
        self.check(stored.iter().all(|id| !erased.contains(id)), || {
            format!("an erased row among {stored:?}")
        });
        if self.random(3) == 0 {
            return;
        }
        self.complete(&Job::Merge);
        let is_last =
            |record: &Record| log.values().all(|other| other.key != record.key || other.seq <= record.seq);
        let wanted: Vec<_> =
            log.iter().filter(|(_, it)| is_last(it) && !it.is_delete).map(|(id, _)| *id).collect();
        self.check(rows() == wanted, || format!("the rows {:?} in place of {wanted:?}", rows()));
    }
}

fn play(seed: u64, kind: Kind) {
    let (rng, story) = (Rng::with_seed(seed), vec![format!("seed {seed}, {kind:?}")]);
    let (records, landed, erased) = Default::default();
    let state = State { rng, story, records, landed, erased, is_flat: false, has_freed: false };
    let world = Arc::new(World {
        bucket: Bucket::new(""),
        kind,
        is_iceberg: seed % 2 == 1,
        state: Mutex::new(state),
    });
    world.configure();
    (0..ROUNDS).for_each(|_| world.round());
}

#[test]
fn each_key_is_loaded_once() {
    let kind = |seed| if seed % 4 < 2 { Kind::Dedupe } else { Kind::Unique };
    seeds("LAKEGATE_MODEL_SEEDS", 0..48).for_each(|seed| play(seed, kind(seed)));
}

#[test]
fn the_upsert_table_has_the_last_change_of_each_key() {
    seeds("LAKEGATE_MODEL_SEEDS", 0..32).for_each(|seed| play(seed, Kind::Upsert));
}
