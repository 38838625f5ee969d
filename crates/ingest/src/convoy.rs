//! Gating the small objects of a backlog side by side, with the results that they get one after another.
//!
//! Any number of attempts may race, so this is about order alone. Objects are evaluated at once, and then pass one
//! point in turn. A *routine* one changes nothing that a later one has read, and commits beside the others. Any other
//! commits alone, and those behind it are evaluated again.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;

use chrono::{DateTime, TimeDelta, Utc};
use lakegate_context::DatasetContext;
use lakegate_keys::Definitions;
use lakegate_ledger::ContentHash;
use lakegate_results::needs_history;
use lakegate_store::Entry;

/// An object mostly waits for its syncs or its requests, so this is more than there are cores.
const LANES: usize = 8;

/// A larger object keeps the cores busy by itself.
const SMALL_BYTES: u64 = 256 << 10;

/// That of a main thread.
const STACK_BYTES: usize = 8 << 20;

/// How many of the first `objects` can be gated side by side: none, or enough to fill the lanes.
pub fn convoy_length(cx: DatasetContext, objects: &[Entry]) -> usize {
    let dataset = cx.dataset;
    let small = objects.iter().take_while(|object| object.size <= SMALL_BYTES);
    let is_independent = || {
        !needs_history(cx)
            && Definitions::of(dataset).is_empty()
            && dataset.references.is_empty()
            && dataset.upsert.is_none()
            && dataset.delivery.is_none()
            && dataset.stream.is_none()
            // Alerts from this process go out in the order of their runs.
            && cx.environment.alerts.is_none()
    };
    if small.clone().nth(LANES - 1).is_some() && is_independent() { small.count() } else { 0 }
}

/// Calls `gate` for several `objects` at a time, and `take` with the outcomes in order. After a break no more objects
/// are begun, but `take` still gets those that were.
pub fn in_convoy<T: Send>(
    cx: DatasetContext,
    objects: &[Entry],
    gate: impl Fn(&Entry, &Turn) -> T + Sync,
    mut take: impl FnMut(&Entry, T) -> ControlFlow<()>,
) -> std::io::Result<()> {
    let (convoy, gate) = (&Convoy::default(), &gate);
    thread::scope(|scope| {
        let lane = |_| {
            let ((jobs, next), (done, outcomes)) = (mpsc::channel::<Turn>(), mpsc::channel());
            let work = move || {
                next.into_iter().try_for_each(|turn| {
                    let outcome = gate(&objects[turn.place], &turn);
                    drop(turn);
                    done.send(outcome).ok()
                })
            };
            thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).map(|_| (jobs, outcomes))
        };
        let lanes = (0..LANES).map(lane).collect::<std::io::Result<Vec<_>>>()?;
        let (mut begun, mut end) = (0, objects.len());
        for (place, object) in objects.iter().enumerate() {
            while begun < end.min(place + LANES) {
                lanes[begun % LANES].0.send(convoy.join(begun, cx.environment.now)).ok();
                begun += 1;
            }
            // A lane ends early only by a panic, which the scope passes on.
            let Some(outcome) = (place < begun).then(|| lanes[place % LANES].1.recv().ok()).flatten() else {
                break;
            };
            if take(object, outcome).is_break() {
                end = begun;
            }
        }
        Ok(())
    })
}

#[derive(Debug, Default)]
struct Convoy {
    under_way: Mutex<BTreeMap<usize, Stage>>,
    has_moved: Condvar,
    last_tick: Mutex<DateTime<Utc>>,
}

#[derive(Debug)]
enum Stage {
    Evaluating,
    /// One before it has committed alone meanwhile.
    Outdated,
    Routine(ContentHash),
    Alone,
}

impl Convoy {
    fn join(&self, place: usize, fixed_time: Option<DateTime<Utc>>) -> Turn<'_> {
        self.lock().insert(place, Stage::Evaluating);
        Turn { convoy: self, place, started_at: fixed_time.unwrap_or_else(|| self.tick()) }
    }

    /// The time, but never the same microsecond twice, since history is ordered by those.
    fn tick(&self) -> DateTime<Utc> {
        let mut last = self.last_tick.lock().unwrap_or_else(PoisonError::into_inner);
        *last = Utc::now().max(*last + TimeDelta::microseconds(1));
        *last
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<usize, Stage>> {
        self.under_way.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// An object's place in a convoy.
#[derive(Debug)]
pub struct Turn<'a> {
    convoy: &'a Convoy,
    place: usize,
    pub(crate) started_at: DateTime<Utc>,
}

impl Turn<'_> {
    /// Waits until the object may commit, and gives that time. `routine` is its content, if it is routine. None if it
    /// has to be evaluated again, for which it keeps its turn.
    pub(crate) fn pass(&self, routine: Option<&ContentHash>) -> Option<DateTime<Utc>> {
        let mut under_way = self.convoy.lock();
        // It has lost a race with another process.
        if matches!(under_way[&self.place], Stage::Routine(_) | Stage::Alone) {
            return Some(self.convoy.tick());
        }
        // Of two copies, the first is the original.
        let lets_pass =
            |earlier: &Stage| matches!((earlier, routine), (Stage::Routine(it), Some(own)) if it != own);
        while !under_way.range(..self.place).all(|(_, earlier)| lets_pass(earlier)) {
            under_way = self.convoy.has_moved.wait(under_way).unwrap_or_else(PoisonError::into_inner);
        }
        if matches!(under_way[&self.place], Stage::Outdated) {
            under_way.insert(self.place, Stage::Evaluating);
            return None;
        }
        under_way.insert(self.place, routine.cloned().map_or(Stage::Alone, Stage::Routine));
        self.convoy.has_moved.notify_all();
        Some(self.convoy.tick())
    }

    /// Waits until all before it have ended, and keeps those behind it waiting.
    pub(crate) fn go_alone(&self) {
        while self.pass(None).is_none() {}
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut under_way = self.convoy.lock();
        if matches!(under_way.remove(&self.place), Some(Stage::Alone)) {
            under_way.values_mut().for_each(|later| *later = Stage::Outdated);
        }
        self.convoy.has_moved.notify_all();
    }
}
