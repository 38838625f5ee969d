//! Deliveries, whose events come late, twice or never, while workers race, stall and crash.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard};

use fastrand::Rng;
use lakegate_context::{DatasetContext, Error, Result};
use lakegate_ingest::{retract, run};
use lakegate_ledger::Ledger;

use super::mishap::Simulation;
use super::{Work, perform, seeds};
use crate::bucket::{Bucket, on_own_thread};
use crate::lake::expectation;

const ROUNDS: usize = 10;
/// The last part of each folder comes after its marker, or not at all.
const PARTS: u64 = 4;

#[derive(Debug, Clone)]
enum Job {
    Event(String),
    Retract(u64),
    Other(Work),
}

#[derive(Default)]
struct State {
    rng: Rng,
    story: Vec<String>,
    /// For each folder, the files that have yet to land, the next one last. None is its marker.
    coming: Vec<Vec<Option<u64>>>,
    landed: Vec<String>,
    retracted: BTreeSet<u64>,
}

struct World {
    bucket: Bucket,
    has_manifest: bool,
    is_snapshot: bool,
    is_iceberg: bool,
    state: Mutex<State>,
}

/// A part has one good record, and one that is not.
fn id(folder: u64, part: u64) -> u64 {
    (folder * PARTS + part) * 2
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
        let key = (0..=self.random(3)).map(|_| self.land()).last().unwrap();
        let state = &mut *self.state();
        let folder = state.rng.usize(..state.coming.len());
        match state.rng.u8(..12) {
            0..5 => Job::Event(key),
            5..8 => Job::Event(state.rng.choice(&state.landed).unwrap().clone()),
            8 if !self.is_snapshot && state.coming[folder].is_empty() => Job::Retract(folder as u64),
            9 => Job::Other(Work::Compact { has_no_readers: true }),
            10 => Job::Other(Work::Replay),
            _ => Job::Other(Work::Run),
        }
    }

    fn perform(&self, cx: DatasetContext, job: &Job) -> Result<()> {
        self.state().story.push(format!("begin {job:?}"));
        let outcome = match job {
            Job::Event(key) => run(cx, &cx.dataset.source.join(key)).map(drop),
            Job::Other(work) => perform(cx, *work),
            Job::Retract(folder) => {
                self.state().retracted.insert(*folder);
                let runs =
                    perform(cx, Work::Run).and_then(|()| Ledger::of(cx).runs_of(&format!("{folder}/done")));
                runs.and_then(|runs| {
                    runs.iter().try_for_each(|it| retract(cx, &it.result.run_id, false).map(drop))
                })
            }
        };
        self.state().story.push(format!("end {job:?}: {outcome:?}"));
        if let (Job::Event(_), Err(Error::Incomplete(..))) = (job, &outcome) { Ok(()) } else { outcome }
    }

    fn look(&self) {
        if self.is_iceberg {
            on_own_thread(|| self.check_whole());
        }
    }
}

impl World {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// The next file of one of the last folders, or of a new one.
    fn land(&self) -> String {
        let state = &mut *self.state();
        let open = |state: &State| {
            Vec::from_iter((0..state.coming.len()).filter(|at| !state.coming[*at].is_empty()))
        };
        if open(state).len() < 2 {
            let mut files: Vec<_> = [None].into_iter().chain((0..PARTS - 1).map(Some)).collect();
            if self.has_manifest {
                state.rng.shuffle(&mut files);
            } else if state.rng.bool() {
                files.insert(0, Some(PARTS - 1));
            }
            state.coming.push(files);
        }
        let folder = state.rng.choice(open(state)).unwrap();
        let (name, content) = match state.coming[folder].pop().unwrap() {
            Some(part) => (
                format!("{part}.csv"),
                format!("id\n{}\n{}\n", id(folder as u64, part), id(folder as u64, part) + 1),
            ),
            None => (
                "done".to_owned(),
                String::from_iter((0..PARTS - 1).flat_map(|part| [part.to_string(), ".csv\n".into()])),
            ),
        };
        let key = format!("{folder}/{name}");
        self.bucket.land(&key, &content);
        state.story.push(format!("land {key}"));
        state.landed.push(key.clone());
        key
    }

    /// The good records of a folder that is complete, in order.
    fn ids_of(&self, folder: u64) -> Vec<u64> {
        let landed = &self.state().landed;
        let ids: Vec<_> = (0..PARTS)
            .filter(|part| landed.contains(&format!("{folder}/{part}.csv")))
            .map(|part| id(folder, part))
            .collect();
        if landed.contains(&format!("{folder}/done")) && ids.len() as u64 >= PARTS - 1 {
            ids
        } else {
            Vec::new()
        }
    }

    /// What a reader may see at any moment: no record twice, and no delivery in part.
    fn check_whole(&self) {
        let ids = self.bucket.curated();
        let folders: Vec<_> = ids.chunk_by(|a, b| a / 2 / PARTS == b / 2 / PARTS).collect();
        let is_whole = |ids: &&[u64]| {
            let folder = ids[0] / 2 / PARTS;
            (ids.len() as u64 >= PARTS - 1 && self.ids_of(folder).starts_with(ids))
                || self.state().retracted.contains(&folder)
        };
        self.check(folders.iter().all(is_whole) && (folders.len() <= 1 || !self.is_snapshot), || {
            format!("a reader sees {ids:?}")
        });
    }

    fn round(self: &Arc<Self>) {
        let (job, span) = (self.pick(), [10, 30, 80, 200][self.random(4)]);
        let stall = self.random(span);
        let failure = [usize::MAX, stall + self.random(4), self.random(span)][self.random(3)];
        self.attempt(&job, stall, failure).ok();
        self.complete(&job);
        self.complete(&Job::Other(Work::Run));

        let folders = self.state().coming.len() as u64;
        let loaded = (0..folders).filter(|folder| !self.state().retracted.contains(folder));
        let mut complete = loaded.map(|folder| self.ids_of(folder)).filter(|ids| !ids.is_empty());
        let wanted = if self.is_snapshot {
            complete.next_back().unwrap_or_default()
        } else {
            complete.flatten().collect()
        };
        let found = (self.bucket.curated(), self.bucket.quarantined());
        self.check(found == (wanted.clone(), wanted.iter().map(|id| id + 1).collect()), || {
            format!("{found:?} in place of {wanted:?}")
        });
        let complaints = self.bucket.complaints();
        self.check(complaints.is_empty(), || format!("{complaints:?}"));
    }
}

#[test]
fn each_delivery_is_loaded_whole_and_once() {
    for seed in seeds("LAKEGATE_MODEL_SEEDS", 0..32) {
        let [is_iceberg, has_manifest, is_snapshot] = [1, 2, 4].map(|bit| seed & bit != 0);
        let bucket = Bucket::new("");
        bucket.configure(&format!(
            "table_format = '{}'\ndelivery = {{ {} = 'done', mode = '{}' }}\nhold_above = '100%'\n{}",
            if is_iceberg { "iceberg" } else { "parquet" },
            if has_manifest { "manifest" } else { "marker" },
            if is_snapshot { "snapshot" } else { "append" },
            expectation("even", "id % 2 = 0", "quarantine")
        ));
        let state =
            State { rng: Rng::with_seed(seed), story: vec![format!("seed {seed}")], ..State::default() };
        let world =
            Arc::new(World { bucket, has_manifest, is_snapshot, is_iceberg, state: Mutex::new(state) });
        (0..ROUNDS).for_each(|_| world.round());
    }
}
