//! A worker that stalls while others work, and loses a request or is killed.

use std::cmp::Ordering;
use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use lakegate_context::{DatasetContext, Result};
use lakegate_store::memory::Transport;

use crate::bucket::{Bucket, on_own_thread};

pub(super) struct Mishap {
    stall: usize,
    failure: usize,
    is_killed: bool,
    loss: Transport,
    has_failed: AtomicBool,
    /// All the threads of a worker stall together.
    awake: Mutex<()>,
}

impl Mishap {
    /// `stall` and `failure` are numbers of requests.
    pub(super) fn new(stall: usize, failure: usize, random: impl Fn(usize) -> usize) -> Arc<Self> {
        let (is_killed, loss) = (random(2) == 0, [Transport::RequestLost, Transport::ReplyLost][random(2)]);
        Arc::new(Self { stall, failure, is_killed, loss, has_failed: false.into(), awake: Mutex::new(()) })
    }

    /// What becomes of `request`. Others work `meanwhile` if it stalls, and `then` is called before it goes out.
    pub(super) fn befall(
        &self,
        request: usize,
        meanwhile: impl FnOnce() + Send,
        then: impl FnOnce(),
    ) -> Transport {
        let _awake = self.awake.lock().unwrap();
        if request == self.stall {
            on_own_thread(meanwhile);
        }
        then();
        self.has_failed.fetch_or(request == self.failure, Relaxed);
        match request.cmp(&self.failure) {
            Ordering::Equal => self.loss,
            Ordering::Greater if self.is_killed => Transport::RequestLost,
            _ => Transport::Delivered,
        }
    }

    pub(super) fn has_failed(&self) -> bool {
        self.has_failed.load(Relaxed)
    }
}

impl fmt::Display for Mishap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { stall, failure, is_killed, loss, .. } = self;
        write!(f, "stall at {stall}, {loss:?} at {failure}, killed: {is_killed}")
    }
}

/// A lake in which random jobs are done.
pub(super) trait Simulation: Send + Sync + 'static {
    type Job;

    fn bucket(&self) -> &Bucket;

    /// Lends the source of chance, and the story so far.
    fn with_story<T>(&self, work: impl FnOnce(&mut Rng, &mut Vec<String>) -> T) -> T;

    fn pick(&self) -> Self::Job;

    fn perform(&self, cx: DatasetContext, job: &Self::Job) -> Result<()>;

    /// Checks what a reader sees before each write of a worker with a mishap.
    fn look(&self) {}

    fn random(&self, below: usize) -> usize {
        self.with_story(|rng, _| rng.usize(..below))
    }

    #[track_caller]
    fn check(&self, holds: bool, complaint: impl FnOnce() -> String) {
        assert!(holds, "{}\n{}", complaint(), self.with_story(|_, story| story.join("\n")));
    }

    fn complete(&self, job: &Self::Job) {
        let outcome = self.bucket().with(self.bucket().store.clone(), |cx| self.perform(cx, job));
        self.check(outcome.is_ok(), || format!("it failed: {outcome:?}"));
    }

    /// Does `job` under a [`Mishap`], which is the only excuse for an error.
    fn attempt(self: &Arc<Self>, job: &Self::Job, stall: usize, failure: usize) -> Result<()> {
        let mishap = Mishap::new(stall, failure, |below| self.random(below));
        self.with_story(|_, story| story.push(mishap.to_string()));
        let (world, planned) = (Arc::clone(self), Arc::clone(&mishap));
        let (client, _) = self.bucket().client(move |request, write| {
            let meanwhile = || (0..=world.random(3)).for_each(|_| world.complete(&world.pick()));
            planned.befall(request, meanwhile, || write.iter().for_each(|_| world.look()))
        });
        let outcome = self.bucket().with(client, |cx| self.perform(cx, job));
        self.check(outcome.is_ok() || mishap.has_failed(), || format!("it failed: {outcome:?}"));
        outcome
    }
}
