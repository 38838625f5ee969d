//! The latest results in one object, so that a rule which learns from history costs a few reads.
//!
//! The object has a line for each result, newest first. A result is copied there before it leaves `results/`,
//! so whoever lists first and reads the object second misses none.

use std::collections::{BTreeMap, HashSet};
use std::sync::PoisonError;
use std::time::{Duration, Instant};

use lakegate_context::{DatasetContext, RecentResults};
use lakegate_dqdl::Check;
use lakegate_model::stored::Versioned;
use lakegate_model::{BY_LABEL, Location, RunResult, stored};
use lakegate_store::{Error, PutMode, Result};
use serde::{Deserialize, Serialize};

use crate::history::{History, decode};
use crate::standing::is_in_history;
use crate::withdrawals::ResultKey;

/// How many loads back a rule can see. Held runs are counted apart, so that no flood of them ends a baseline.
const CAPACITY: usize = 2048;

/// Groups are kept for five weeks of daily loads, and further back while they are no more than so many.
const RUNS_WITH_GROUPS: usize = 35;
const MOST_GROUPS: usize = 100_000;

/// The listing has room for so many results that are no first loads, before it has to be repeated.
const SLACK: usize = 16;

/// A backlog sees the results of other processes so much later.
const REMEMBERED_FOR: Duration = Duration::from_secs(1);

#[derive(Serialize, Deserialize)]
struct Line {
    version: u32,
    id: String,
    /// None if it has no bearing on history. Its line saves reading it again to find that out.
    result: Option<RunResult>,
}

impl Versioned for Line {
    /// Version 1 has only first evaluations.
    const VERSION: u32 = 2;
}

impl Line {
    fn is_first_load(&self) -> bool {
        self.result.as_ref().is_some_and(|result| result.loaded && is_in_history(result))
    }
}

/// A result without the parts that are only for people.
pub(crate) struct Recent {
    pub(crate) id: String,
    pub(crate) result: RunResult,
}

impl Recent {
    pub(crate) fn key(&self) -> ResultKey<'_> {
        ResultKey { id: &self.id, run_id: &self.result.run_id, generation: self.result.generation }
    }
}

struct Latest {
    lines: Vec<Line>,
    /// Whether there may be older results.
    is_full: bool,
    /// The condition under which `lines` may replace the object. None if they would add nothing to it.
    update: Option<PutMode>,
}

/// The first evaluations of the latest `limit` runs, newest first, without the parts that are only for people.
pub fn latest_results(cx: DatasetContext, limit: usize) -> Result<Vec<RunResult>> {
    let latest = gather(cx, limit.min(CAPACITY))?;
    Ok(latest.lines.into_iter().filter_map(|line| line.result).filter(is_in_history).take(limit).collect())
}

/// The results back to the first load number `loads` at least, newest first, and further until they are enough.
pub(crate) fn recent_until(
    cx: DatasetContext,
    loads: usize,
    is_enough: impl Fn(&[Recent]) -> bool,
) -> Result<Vec<Recent>> {
    // Rounding up leaves room for a few loads that were taken out.
    let mut limit = loads.min(CAPACITY).next_power_of_two();
    loop {
        let (lines, is_full) = remembered(cx, limit)?;
        let recent: Vec<_> =
            lines.into_iter().filter_map(|line| Some(Recent { id: line.id, result: line.result? })).collect();
        if !is_full || limit == CAPACITY || is_enough(&recent) {
            return Ok(recent);
        }
        limit = CAPACITY.min(limit * 8);
    }
}

/// Like [`gather`], but a backlog lists the results only now and then, since each object makes that slower.
fn remembered(cx: DatasetContext, limit: usize) -> Result<(Vec<Line>, bool)> {
    let Some(memory) = &cx.environment.recent else {
        return gather(cx, limit).map(|it| (it.lines, it.is_full));
    };
    let mut memory = memory.lock().unwrap_or_else(PoisonError::into_inner);
    let known =
        memory.take().filter(|known| known.loads >= limit && known.read_at.elapsed() < REMEMBERED_FOR);
    let (read_at, loads, lines) = match known {
        Some(known) => (known.read_at, known.loads, newest(known.by_id, known.loads).0),
        None => {
            let lines = gather(cx, limit)?.lines;
            (Instant::now(), limit, lines)
        }
    };
    let by_id: BTreeMap<_, _> = lines.into_iter().map(|line| (line.id, line.result)).collect();
    Ok(newest(memory.insert(RecentResults { read_at, loads, by_id }).by_id.clone(), limit))
}

/// Shows a result that has just been stored to the rest of the backlog.
pub(crate) fn remember(cx: DatasetContext, location: &Location, result: &RunResult) {
    if let Some(memory) = &cx.environment.recent
        && let Some(known) = &mut *memory.lock().unwrap_or_else(PoisonError::into_inner)
    {
        known.by_id.extend(cx.paths().results().key_of(location).map(|id| (id, trimmed(result.clone()))));
    }
}

/// Whether the verdict on an object may depend on earlier runs.
pub fn needs_history(cx: DatasetContext) -> bool {
    let mut rules = cx.dataset.ruleset.iter().flat_map(|ruleset| &ruleset.rules);
    rules.any(|rule| rule.label(BY_LABEL).is_some() || rule.checks().into_iter().any(Check::reads_history))
}

/// Refreshes after one run in eight. The run's id decides which, since workers share no counter. A backlog does it once,
/// at its end.
pub fn refresh_at_times(cx: DatasetContext, run_id: &str) {
    if run_id.starts_with(['0', '1']) && cx.environment.recent.is_none() {
        refresh_if_needed(cx);
    }
}

/// Refreshes if the dataset's rules will ask.
pub fn refresh_if_needed(cx: DatasetContext) {
    if needs_history(cx) {
        // If this fails, the next runs only read a little more.
        try_refresh(cx).ok();
    }
}

pub(crate) fn refresh(cx: DatasetContext) -> Result<()> {
    loop {
        match try_refresh(cx) {
            Err(Error::Conflict(_)) => {}
            outcome => return outcome,
        }
    }
}

/// Lets `edit` change the results in the object. It says whether it has.
pub(crate) fn rewrite(cx: DatasetContext, edit: impl Fn(&mut RunResult) -> bool) -> Result<()> {
    // After this, a worker that is about to copy a result as it was before loses its put.
    refresh(cx)?;
    let location = cx.paths().recent();
    while let Some((content, version)) = cx.store().get(&location)? {
        let (mut edited, mut has_changed) = (Vec::new(), false);
        for text in content.split_inclusive(|byte| *byte == b'\n') {
            let mut line: Line = decode(text, &location)?;
            has_changed |= line.result.as_mut().is_some_and(&edit);
            edited.extend(stored::encode(&line));
        }
        if !has_changed {
            break;
        }
        match cx.store().put(&location, edited.into(), PutMode::Replace(version)) {
            Err(Error::Conflict(_)) => {}
            outcome => return outcome,
        }
    }
    Ok(())
}

fn try_refresh(cx: DatasetContext) -> Result<()> {
    let Latest { mut lines, update: Some(mode), .. } = gather(cx, CAPACITY)? else { return Ok(()) };
    prune(&mut lines);
    cx.store().put(&cx.paths().recent(), lines.iter().flat_map(stored::encode).collect(), mode)
}

/// Forgets the oldest of too many held runs and groups, and the later results of runs that are out of sight.
fn prune(lines: &mut [Line]) {
    let firsts = || lines.iter().flat_map(|line| &line.result).filter(|result| is_in_history(result));
    let kept = firsts().filter(|it| it.loaded).chain(firsts().filter(|it| !it.loaded).take(CAPACITY));
    let kept: HashSet<_> = kept.map(|result| result.run_id.clone()).collect();
    for line in lines.iter_mut() {
        line.result.take_if(|it| !it.withdrawn_runs().iter().chain([&it.run_id]).any(|id| kept.contains(id)));
    }
    let (mut runs, mut groups) = (0, 0);
    for result in lines.iter_mut().flat_map(|line| &mut line.result) {
        runs += usize::from(result.loaded && is_in_history(result));
        groups += result.rules.iter().map(|rule| rule.groups.len()).sum::<usize>();
        if (runs > RUNS_WITH_GROUPS || !result.loaded) && groups > MOST_GROUPS {
            result.rules.iter_mut().for_each(|rule| rule.groups.clear());
        }
    }
}

fn gather(cx: DatasetContext, limit: usize) -> Result<Latest> {
    let location = cx.paths().recent();
    let mut window = limit + SLACK;
    loop {
        let listed = History::of(cx).list(window)?;
        let (content, version) = cx.store().get(&location)?.unzip();
        let listed_ids: HashSet<_> = listed.iter().map(|listed| listed.id.as_str()).collect();

        let (mut known, mut loads) = (BTreeMap::new(), 0);
        for text in content.unwrap_or_default().split_inclusive(|byte| *byte == b'\n') {
            if loads == limit {
                break;
            }
            let line: Line = decode(text, &location)?;
            loads += usize::from(line.is_first_load());
            if line.result.is_some()
                || (line.version == Line::VERSION && listed_ids.contains(line.id.as_str()))
            {
                known.insert(line.id, line.result);
            }
        }

        let oldest_needed = known.keys().next_back().filter(|_| loads == limit).cloned();
        let is_needed = |id: &str| oldest_needed.as_deref().is_none_or(|oldest| id < oldest);
        let ids = listed.iter().map(|listed| listed.id.as_str());
        let unknown: Vec<_> = ids.filter(|id| is_needed(id) && !known.contains_key(*id)).collect();
        let Some(results) = History::of(cx).read(&unknown)? else { continue };
        known.extend(unknown.iter().map(|id| (*id).to_owned()).zip(results.into_iter().map(trimmed)));

        let (lines, is_full) = newest(known, limit);
        let has_seen_enough = listed.get(window - 1).is_none_or(|last_listed| {
            is_full && lines.last().is_none_or(|oldest| oldest.id <= last_listed.id)
        });
        if has_seen_enough {
            let update = (!unknown.is_empty()).then(|| version.map_or(PutMode::Create, PutMode::Replace));
            return Ok(Latest { lines, is_full, update });
        }
        window *= 2;
    }
}

/// The lines up to the first load number `limit`, and whether there is one.
fn newest(known: BTreeMap<String, Option<RunResult>>, limit: usize) -> (Vec<Line>, bool) {
    let (mut lines, mut loads) = (Vec::new(), 0);
    for (id, result) in known {
        if loads == limit {
            break;
        }
        let line = Line { version: Line::VERSION, id, result };
        loads += usize::from(line.is_first_load());
        lines.push(line);
    }
    (lines, loads == limit)
}

fn trimmed(mut result: RunResult) -> Option<RunResult> {
    result.notices.clear();
    result.outputs.clear();
    result.rules.retain(|rule| rule.action.is_none());
    for rule in &mut result.rules {
        rule.message = None;
        rule.labels.clear();
        rule.groups.iter_mut().for_each(|group| group.message = None);
    }
    let is_verdict = result.was_evaluated() || result.closed.is_some();
    (result.withdrawn.is_some() || (is_verdict && !result.backfill)).then_some(result)
}
