//! Shards whose batches are cut anew, repeated, bisected and interleaved, while workers race, stall and crash.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard};

use chrono::DateTime;
use fastrand::Rng;
use lakegate_config::StreamService;
use lakegate_context::{DatasetContext, Result};
use lakegate_model::Message;
use lakegate_store::Store;
use lakegate_store::memory::Transport;
use lakegate_stream::{Batch, Buffer, Consumed, FirehoseRecord, Verdict, consume, transform};

use super::mishap::Simulation;
use super::{Work, perform, seeds};
use crate::bucket::{Bucket, at, at_each_request, crash};
use crate::lake::expectation;

const ROUNDS: usize = 14;
const SHARDS: u64 = 2;

fn bucket(service: &str, format: &str) -> Bucket {
    let bucket = Bucket::new("");
    let budget = if service == "firehose" { "" } else { "hold_above = '100%'" };
    bucket.configure(&format!(
        "table_format = '{format}'\nstream.{service} = 's'\nread.format = 'csv'\ncolumns.id = 'bigint'\n{budget}\n{}",
        expectation("even", "id % 2 = 0", "quarantine")
    ));
    bucket
}

/// Each shard has both even and odd ones.
fn id(shard: u64, number: u64) -> u64 {
    shard * 1_000_000 + number
}

fn deliver(cx: DatasetContext, shard: u64, numbers: impl IntoIterator<Item = u64>) -> Result<Consumed> {
    let message = |number: u64| Message {
        offset: (number * 7).into(),
        part: None,
        time: DateTime::UNIX_EPOCH + chrono::TimeDelta::seconds(number.cast_signed()),
        key: None,
        headers: None,
        data: Some(id(shard, number).to_string().into()),
    };
    let batch = Batch {
        service: StreamService::Kafka,
        stream: "s".into(),
        origin: String::new(),
        shard: format!("s-{shard}"),
        messages: numbers.into_iter().map(message).collect(),
    };
    consume(cx, cx.dataset.stream.as_ref().unwrap(), &batch, &mut |object, _| {
        lakegate_ingest::run(cx, object).map(drop)
    })
}

#[derive(Debug, Clone)]
enum Job {
    Batch(u64, Vec<u64>),
    Other(Work),
}

#[derive(Default)]
struct State {
    rng: Rng,
    story: Vec<String>,
    /// How far Lambda has read each shard.
    read: [u64; SHARDS as usize],
    /// What a function has answered for.
    acknowledged: BTreeSet<u64>,
}

struct World {
    bucket: Bucket,
    state: Mutex<State>,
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
        let State { rng, read, .. } = &mut *self.state();
        let shard = rng.u64(..SHARDS);
        let read = &mut read[shard as usize];
        let first = match rng.u8(..10) {
            0 => return Job::Other(*rng.choice(&[Work::Run, Work::Replay]).unwrap()),
            1 => rng.u64(..=*read),
            2..6 => read.saturating_sub(rng.u64(..6)),
            // Another trigger begins further on.
            6 => *read + 3,
            _ => *read,
        };
        let numbers = first..first + rng.u64(1..9);
        *read = numbers.end.max(*read);
        // As under a `ParallelizationFactor` of 2.
        let step = if rng.u8(..6) == 0 { 2 } else { 1 };
        Job::Batch(shard, numbers.step_by(step).collect())
    }

    fn perform(&self, cx: DatasetContext, job: &Job) -> Result<()> {
        self.state().story.push(format!("begin {job:?}"));
        let outcome = match job {
            Job::Batch(shard, numbers) => deliver(cx, *shard, numbers.clone())
                .map(|_| self.state().acknowledged.extend(numbers.iter().map(|number| id(*shard, *number)))),
            Job::Other(work) => perform(cx, *work),
        };
        self.state().story.push(format!("end {job:?}: {outcome:?}"));
        outcome
    }
}

impl World {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn round(self: &Arc<Self>) {
        let (job, span) = (self.pick(), [4, 10, 30, 60][self.random(4)]);
        let (stall, failure) = (self.random(span), self.random(span + 10));
        let outcome = self.attempt(&job, stall, failure);
        match &job {
            Job::Batch(shard, numbers) if outcome.is_err() => {
                for half in numbers.chunks(1 + self.random(numbers.len())) {
                    self.complete(&Job::Batch(*shard, half.to_vec()));
                }
            }
            Job::Batch(..) => {}
            Job::Other(_) => self.complete(&job),
        }

        // No `run` has to follow: what was answered for is in the lake.
        let wanted: (Vec<_>, Vec<_>) = self.state().acknowledged.iter().partition(|id| *id % 2 == 0);
        let found = (self.bucket.curated(), self.bucket.quarantined());
        self.check(found == wanted, || format!("{found:?} in place of {wanted:?}"));
        let complaints = self.bucket.complaints();
        self.check(complaints.is_empty(), || format!("{complaints:?}"));
    }
}

#[test]
fn each_message_is_loaded_once() {
    for seed in seeds("LAKEGATE_MODEL_SEEDS", 0..24) {
        let state =
            State { rng: Rng::with_seed(seed), story: vec![format!("seed {seed}")], ..State::default() };
        let bucket = bucket("kafka", if seed % 2 == 0 { "parquet" } else { "iceberg" });
        let world = Arc::new(World { bucket, state: Mutex::new(state) });
        (0..ROUNDS).for_each(|_| world.round());
    }
}

#[test]
fn a_crash_at_any_request_and_a_retry_with_other_bounds_load_each_message_once() {
    // The sixteenth batch also writes a page.
    let prepare = || {
        let bucket = bucket("kafka", "parquet");
        (0..15).for_each(|number| assert_eq!(bucket.operate(|cx| deliver(cx, 0, [number])).landed, 1));
        bucket
    };
    at_each_request(
        prepare,
        |cx| deliver(cx, 0, 13..20),
        crash,
        |bucket, _, request| {
            for numbers in [13..17, 17..24, 0..24] {
                bucket.operate(|cx| deliver(cx, 0, numbers));
            }
            let wanted: (Vec<_>, Vec<_>) = (0..24).partition(|id| id % 2 == 0);
            assert_eq!((bucket.curated(), bucket.quarantined()), wanted, "request {request}");
        },
    );
}

#[test]
fn a_batch_that_has_left_landing_still_trims_its_range() {
    let bucket = bucket("kafka", "parquet");
    bucket.operate(|cx| deliver(cx, 0, 0..6));
    bucket.store.delete_all(&at("landing")).unwrap();
    assert_eq!(bucket.operate(|cx| deliver(cx, 0, 2..9)), Consumed { landed: 3, repeated: 4 });
    assert_eq!(bucket.curated(), [0, 2, 4, 6, 8]);
}

#[test]
fn a_long_shard_takes_no_more_requests_for_a_batch_than_a_short_one() {
    let bucket = bucket("kafka", "parquet");
    let (client, sent) = bucket.client(|_, _| Transport::Delivered);
    let requests_for = |batches: std::ops::Range<u64>| {
        let before = sent();
        for batch in batches {
            bucket.with(client.clone(), |cx| deliver(cx, 0, [batch * 2, batch * 2 + 1])).unwrap();
        }
        sent() - before
    };
    let [_, early, _, late] = [0..32, 32..96, 96..320, 320..384].map(requests_for);
    // Results are rolled up at random times.
    assert!(late <= early + early / 10, "{late} requests after {early}");
}

#[test]
fn firehose_drops_no_record_that_is_not_in_quarantine() {
    let record = |id: u64| FirehoseRecord {
        id: format!("r{id}"),
        origin: None,
        part: None,
        time: DateTime::UNIX_EPOCH,
        data: id.to_string().into(),
    };
    let buffer = Buffer { stream: "s".into(), records: (0..4).map(record).collect() };
    let work = |cx: DatasetContext| transform(cx, cx.dataset.stream.as_ref().unwrap(), &buffer);
    let good = |id: u64| Verdict::Deliver(id.to_string().into());
    at_each_request(
        || bucket("firehose", "parquet"),
        work,
        crash,
        |bucket, outcome, request| {
            if let Ok(transformed) = outcome {
                let bad = if bucket.quarantined() == [1, 3] && transformed.outcome.is_ok() {
                    Verdict::Drop
                } else {
                    Verdict::Divert
                };
                assert_eq!(transformed.verdicts, [good(0), bad.clone(), good(2), bad], "request {request}");
            }
            assert_eq!(bucket.operate(work).verdicts, [good(0), Verdict::Drop, good(2), Verdict::Drop]);
            assert_eq!((bucket.curated(), bucket.quarantined()), (vec![], vec![1, 3]), "request {request}");
            assert_eq!(bucket.complaints(), [""; 0]);
        },
    );
}
