//! Working through the objects that wait: for `run`, `watch`, `resume` and `replay`.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, mem};

use chrono::{TimeDelta, Utc};
use lakegate_config::{Config, Dataset};
use lakegate_context::{DatasetContext, Environment, Error as LakeError};
use lakegate_ingest::{RunOptions, Turn, convoy_length, in_convoy};
use lakegate_ledger::Ledger;
use lakegate_maintenance::recover;
use lakegate_model::text::{counted, listed};
use lakegate_model::{Location, Rows, RunResult};
use lakegate_store::{Entry, OpenFiles};

use crate::batch::Batch;
use crate::delivery::{HoldUnread, gate_object};
use crate::error::reject;
use crate::operations::Record;
use crate::{
    Change, Error, Lake, Options, Pause, Result, RunOutcome, Sink, TimeRange, alerting, overdue, schedule,
    source,
};

const LONG_WAIT: TimeDelta = TimeDelta::minutes(10);

/// With more objects, it pays to keep the dataset's history in memory.
const LONG_BACKLOG: usize = 16;

/// What to gate. The default is all that waits.
#[derive(Debug, Clone, Default)]
pub struct Run {
    /// Only this dataset.
    pub dataset: Option<String>,
    /// Only these paths or URIs. One that has been gated gives its stored result.
    pub objects: Vec<String>,
    /// Gate `objects` again, in place of their earlier runs.
    pub reprocess: bool,
    /// The objects are history: they stay out of the baselines, and their failures make one digest.
    pub backfill: bool,
    /// Only objects from this UTC date or time on.
    pub since: Option<String>,
    /// Only objects up to this time, or to the end of this date.
    pub until: Option<String>,
    /// An ordinary run is in the operations log only if it has a reason.
    pub change: Change,
}

/// What came of several runs. It displays as `3 objects; 1,000 records: 990 curated, 10 quarantined`.
#[derive(Debug, Default)]
pub struct RunSummary {
    /// The number of results.
    pub runs: u64,
    /// Their records.
    pub rows: Rows,
    /// An object is held, or failed under `fail_after_load`.
    pub has_failed: bool,
    /// The datasets that were skipped, since they are paused.
    pub paused: Vec<(String, Pause)>,
    /// The local files that wait, since some process has them open for writing.
    pub being_written: Vec<Location>,
    /// Why objects were not gated.
    pub errors: Vec<Error>,
}

impl fmt::Display for RunSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}; {}", counted(self.runs, "object"), self.rows)
    }
}

struct Round<'a> {
    lake: &'a Lake,
    options: RunOptions<'a>,
    on_result: Sink<'a, RunOutcome>,
    summary: RunSummary,
}

impl<'a> Round<'a> {
    fn new(lake: &'a Lake, options: RunOptions<'a>, on_result: Sink<'a, RunOutcome>) -> Self {
        Self { lake, options, on_result, summary: RunSummary::default() }
    }

    /// Whether objects of `dataset` may be gated. If not, the summary says why.
    fn is_open(&mut self, dataset: &Dataset) -> bool {
        match dataset
            .valid()
            .map_err(LakeError::from)
            .and_then(|it| lakegate_ledger::paused(self.lake.cx(it)))
        {
            Ok(None) => return true,
            Ok(Some(pause)) => self.summary.paused.push((dataset.name.clone(), pause)),
            Err(error) => self.summary.errors.push(error.into()),
        }
        false
    }

    /// Finishes what was interrupted. False if that fails.
    fn recover(&mut self, dataset: &Dataset) -> bool {
        if self.options.dry_run || !dataset.errors.is_empty() {
            return true;
        }
        let outcomes = recover(self.lake.cx(dataset)).map_err(|error| self.summary.errors.push(error.into()));
        outcomes.map(|outcomes| outcomes.into_iter().for_each(|it| self.report_if_new(dataset, it))).is_ok()
    }

    /// Finishes what was interrupted, also in a pause, and gives the objects that are ready to be gated.
    fn backlog(&mut self, dataset: &Dataset) -> Vec<Entry> {
        if !self.recover(dataset) || !self.is_open(dataset) {
            return Vec::new();
        }
        self.summary.errors.extend(source::require(self.lake, dataset).err());
        let pending = lakegate_ingest::pending(self.lake.cx(dataset));
        let mut objects = pending.map_err(|error| self.summary.errors.push(error.into())).unwrap_or_default();
        let open_files = OpenFiles::default();
        let unfinished = objects.extract_if(.., |object| open_files.is_being_written(&object.location));
        self.summary.being_written.extend(unfinished.map(|object| object.location));
        objects
    }

    fn gate_listed(&mut self, dataset: &Dataset, objects: &[Entry]) -> Result<()> {
        let (lake, options) = (self.lake, self.options);
        let is_long = objects.len() > LONG_BACKLOG && !options.dry_run;
        let environment = &Environment { recent: is_long.then(Arc::default), ..lake.environment.clone() };
        let cx = DatasetContext { environment, ..lake.cx(dataset) };
        // A lake on S3 has no note of a reader that died on another machine. But the object that killed it is
        // the first that is left, and has been waiting.
        let mut is_first = matches!(lake.config.lake, Location::S3 { .. });
        let mut batch = Batch::new(cx, objects.len() > 1 && !options.dry_run);
        let (mut rest, mut flow) = (objects, ControlFlow::Continue(()));
        while let Some(next) =
            rest.first().filter(|_| flow.is_continue() && !lake.options.cancel.is_cancelled())
        {
            if batch.is_due_before(next) {
                self.report_batch(dataset, &mut batch);
            }
            let is_suspect = is_first && Utc::now() - next.modified > LONG_WAIT;
            let options = RunOptions { is_suspect, is_batched: batch.takes(next), ..options };
            let gate = |object: &Entry, turn: Option<&Turn>| {
                gate_object(cx, &object.location, RunOptions { turn, ..options }, HoldUnread::Archived)
            };
            let length = if is_first { 0 } else { convoy_length(cx, rest) };
            if length == 0 {
                let outcome = gate(next, None);
                is_first &= !outcome.as_ref().is_ok_and(|gated| gated.is_new && gated.result.was_evaluated());
                flow = self.take(dataset, &mut batch, next, outcome);
            } else {
                let take = |object: &Entry, outcome: Result<_, _>| {
                    // Those beside the first that has stopped would only say the same.
                    if (flow.is_continue() || outcome.is_ok())
                        && self.take(dataset, &mut batch, object, outcome).is_break()
                    {
                        flow = ControlFlow::Break(());
                    }
                    flow
                };
                in_convoy(cx, &rest[..length], |object, turn| gate(object, Some(turn)), take)
                    .map_err(LakeError::from)?;
            }
            rest = &rest[length.max(1)..];
        }
        self.report_batch(dataset, &mut batch);
        // Without these, the next command only reads a little more.
        if is_long {
            lakegate_results::refresh_if_needed(cx);
        }
        if !options.dry_run && !objects.is_empty() {
            Ledger::of(cx).checkpoint().ok();
        }
        lake.options.check_cancelled()
    }

    /// Reports on an object of a backlog, and says whether to go on.
    fn take(
        &mut self,
        dataset: &Dataset,
        batch: &mut Batch,
        object: &Entry,
        outcome: Result<RunOutcome, LakeError>,
    ) -> ControlFlow<()> {
        match outcome {
            Err(LakeError::Paused(_)) if !self.is_open(dataset) => return ControlFlow::Break(()),
            Err(error) if error.is_about_dataset() => {
                self.summary.errors.push(error.into());
                return ControlFlow::Break(());
            }
            // It was deleted after the listing, so nothing waits.
            Err(error) if error.is_missing(&object.location) => {}
            Err(error @ LakeError::Incomplete(..)) => self.lake.options.note(&error.to_string()),
            Ok(gated) if batch.takes(object) => batch.add(&object.location, gated),
            outcome => self.report_if_new(dataset, outcome),
        }
        if batch.is_due_before(object) {
            self.report_batch(dataset, batch);
        }
        if self.lake.options.cancel.is_cancelled() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    fn report_batch(&mut self, dataset: &Dataset, batch: &mut Batch) {
        batch.finish().into_iter().for_each(|outcome| self.report_if_new(dataset, outcome));
    }

    fn gate_named(&mut self, dataset: &Dataset, object: &Location) -> Result<()> {
        match gate_object(self.lake.cx(dataset), object, self.options, HoldUnread::Archived) {
            Err(LakeError::Paused(_)) if !self.is_open(dataset) => {}
            outcome => self.report(dataset, outcome),
        }
        self.lake.options.check_cancelled()
    }

    /// Does `work`, and describes that part of the round for the operations log.
    fn part(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<String> {
        let earlier = mem::take(&mut self.summary);
        work(self)?;
        let part = mem::replace(&mut self.summary, earlier);
        let mut text = part.to_string();
        if part.has_failed {
            text += "; the data failed";
        }
        if !part.errors.is_empty() {
            text += &format!("; {}", counted(part.errors.len() as u64, "error"));
        }
        self.summary.runs += part.runs;
        self.summary.rows += part.rows;
        self.summary.has_failed |= part.has_failed;
        self.summary.errors.extend(part.errors);
        self.summary.paused.extend(part.paused);
        Ok(text)
    }

    fn report_if_new(&mut self, dataset: &Dataset, outcome: Result<RunOutcome, LakeError>) {
        match outcome {
            Ok(gated) if !gated.is_new => self.report_earlier(dataset, gated.earlier),
            outcome => self.report(dataset, outcome),
        }
    }

    fn report_earlier(&mut self, dataset: &Dataset, results: Vec<RunResult>) {
        results.into_iter().for_each(|result| self.report(dataset, Ok(RunOutcome::new(result))));
    }

    fn report(&mut self, dataset: &Dataset, mut outcome: Result<RunOutcome, LakeError>) {
        if let Ok(gated) = &mut outcome {
            self.report_earlier(dataset, mem::take(&mut gated.earlier));
        }
        let reported = outcome.map_err(Error::from).and_then(|mut gated| {
            self.summary.runs += 1;
            self.summary.rows += gated.result.rows;
            self.summary.has_failed |= gated.result.stops_pipeline();
            self.lake.mask(dataset, &mut gated.result);
            Ok((self.on_result)(&gated)?)
        });
        self.summary.errors.extend(reported.err());
    }
}

pub(crate) fn run(lake: &Lake, run: &Run, on_result: Sink<RunOutcome>) -> Result<RunSummary> {
    let Run { backfill, reprocess, ref change, ref since, ref until, .. } = *run;
    let range = TimeRange::parse(since.as_deref(), until.as_deref()).map_err(Error::InvalidRequest)?;
    let ends =
        [("since", since), ("until", until)].map(|(word, end)| Some(format!("{word} {}", end.as_ref()?)));
    let range_text = ends.into_iter().flatten().reduce(|since, until| format!("{since} {until}"));
    let begin = |dataset: &Dataset, subject: Option<&str>| {
        let command = match run {
            Run { reprocess: true, .. } => "run --reprocess",
            Run { backfill: true, .. } => "run --backfill",
            _ if change.reason.is_some() => "run",
            _ => return Ok(Record::default()),
        };
        Record::begin(lake, change, command, Some(dataset), subject)
    };
    let named = named_objects(lake, run)?;
    let options =
        RunOptions { is_backfill: backfill, reprocess, dry_run: change.dry_run, ..RunOptions::default() };
    let mut round = Round::new(lake, options, on_result);

    for dataset in lake.datasets(run.dataset.as_deref())? {
        if !named.is_empty() {
            if named.iter().any(|(owner, _)| owner.name == dataset.name) {
                round.recover(dataset);
            }
            continue;
        }
        source::note_if_new(lake, dataset);
        let mut objects = round.backlog(dataset);
        objects.retain(|object| range.contains(lakegate_ingest::time_of(lake.cx(dataset), object)));
        if backfill {
            objects.sort_by_cached_key(|object| lakegate_ingest::time_of(lake.cx(dataset), object));
        }
        if !objects.is_empty() {
            let record = begin(dataset, range_text.as_deref())?;
            record.end((), round.part(|round| round.gate_listed(dataset, &objects))?)?;
        }
    }
    let open_files = OpenFiles::default();
    for (dataset, object) in &named {
        if open_files.is_being_written(object) {
            let object = lake.options.short(object);
            let message =
                format!("`{object}` is still open for writing; run again when its writer has closed it");
            round.summary.errors.push(Error::InvalidRequest(message));
            continue;
        }
        let record = begin(dataset, Some(&object.to_string()))?;
        record.end((), round.part(|round| round.gate_named(dataset, object))?)?;
    }
    // The objects have their results, so this cannot fail the run.
    if !change.dry_run {
        schedule::try_maintenance(lake);
        overdue::alert_all(lake, true).iter().for_each(|(_, error)| lake.options.note(&error.to_string()));
    }
    round.summary.paused.dedup();
    Ok(round.summary)
}

fn named_objects<'a>(lake: &'a Lake, run: &Run) -> Result<Vec<(&'a Dataset, Location)>> {
    if run.reprocess && run.objects.is_empty() {
        reject!("name the objects to gate again: `lakegate run --reprocess OBJECT`");
    }
    let with_dataset = |path: &String| {
        let object = lake.options.locate(path)?;
        // The folder of a delivery stands for its marker.
        let mut markers = lake.config.datasets.iter().filter_map(|dataset| {
            let marker = object.join(&dataset.delivery.as_ref()?.marker);
            dataset.source.contains(&marker).then_some(marker)
        });
        let object = markers
            .find(|marker| lake.environment.store.head(marker).is_ok_and(|it| it.is_some()))
            .unwrap_or(object);
        let dataset = run
            .dataset
            .as_ref()
            .map_or_else(|| owner_of(&lake.config, &object, path), |name| lake.dataset(name));
        Ok((dataset?, object))
    };
    let mut named: Vec<_> = run.objects.iter().map(with_dataset).collect::<Result<_>>()?;
    let order = lake.config.references_first();
    named.sort_by_key(|(dataset, _)| order.iter().position(|other| other.name == dataset.name));
    Ok(named)
}

fn owner_of<'a>(config: &'a Config, object: &Location, path: &str) -> Result<&'a Dataset> {
    let takes = |dataset: &&Dataset| dataset.source.key_of(object).is_some_and(|key| dataset.takes(&key));
    match config.datasets.iter().filter(takes).collect::<Vec<_>>()[..] {
        [owner] => Ok(owner),
        [] => reject!(
            "`{path}` is neither a dataset nor an object that one takes from its source; check the path"
        ),
        ref several => reject!(
            "`{path}` belongs to {}; name the dataset before the object",
            listed(several.iter().map(|dataset| &dataset.name))
        ),
    }
}

/// While the config has an error, objects wait.
pub(crate) fn watch(
    options: &Options,
    dataset: Option<&str>,
    interval: Duration,
    on_result: Sink<RunOutcome>,
    on_round: Sink<RunSummary>,
) -> Result<()> {
    let (mut seen, mut errors, mut paused) = (HashSet::new(), Vec::new(), Vec::new());
    loop {
        let round =
            Lake::open_quietly(options).and_then(|lake| watch_once(&lake, dataset, &mut seen, on_result));
        options.check_cancelled()?;
        let mut summary = round.unwrap_or_else(|error| RunSummary {
            errors: vec![error],
            paused: paused.clone(),
            ..RunSummary::default()
        });
        let told = mem::replace(&mut errors, summary.errors.iter().map(Error::to_string).collect());
        summary.errors.retain(|error| !told.contains(&error.to_string()));
        let told = mem::replace(&mut paused, summary.paused.clone());
        summary.paused.retain(|pause| !told.contains(pause));
        summary.being_written.clear();
        on_round(&summary)?;
        options.sleep(interval)?;
    }
}

fn watch_once(
    lake: &Lake,
    dataset: Option<&str>,
    seen: &mut HashSet<(Location, String)>,
    on_result: Sink<RunOutcome>,
) -> Result<RunSummary> {
    let seen_before = mem::take(seen);
    let mut round = Round::new(lake, RunOptions::default(), on_result);
    for dataset in lake.datasets(dataset)? {
        let mut objects = round.backlog(dataset);
        // Not every writer can be seen, so a local file must also look the same twice.
        objects.retain(|entry| {
            let sighting = (entry.location.clone(), entry.stamp.clone());
            let is_whole = matches!(entry.location, Location::S3 { .. }) || seen_before.contains(&sighting);
            seen.insert(sighting);
            is_whole
        });
        round.gate_listed(dataset, &objects)?;
    }
    round.summary.errors.extend(overdue::alert_all(lake, true).into_iter().map(|(_, error)| error));
    alerting::flush(lake, alerting::WINDOW);
    round.summary.errors.extend(schedule::maintain_if_due(lake).err());
    Ok(round.summary)
}

pub(crate) fn replay(
    lake: &Lake,
    dataset: &Dataset,
    run_id: Option<&str>,
    change: &Change,
    on_result: Sink<RunOutcome>,
) -> Result<RunSummary> {
    let replayable = lakegate_ingest::replayable(lake.cx(dataset), run_id)?;
    if replayable.is_empty() {
        return Ok(RunSummary::default());
    }
    let record = Record::begin(lake, change, "replay", Some(dataset), run_id)?;
    let mut round = Round::new(lake, RunOptions::default(), on_result);
    for run in replayable {
        match lakegate_ingest::replay(lake.cx(dataset), &run, change.dry_run).transpose() {
            Some(Err(error)) if error.is_about_dataset() => return Err(error.into()),
            Some(outcome) => round.report(dataset, outcome),
            None => {}
        }
        lake.options.check_cancelled()?;
    }
    let RunSummary { runs, rows, errors, .. } = &round.summary;
    let others = if errors.is_empty() { "" } else { "; others ended in errors" };
    record.end((), format!("{}; {rows}{others}", counted(*runs, "run")))?;
    Ok(round.summary)
}

/// After a migration, loads what it has released and what has waited for it.
pub(crate) fn release(
    lake: &Lake,
    dataset: &Dataset,
    dry_run: bool,
    on_result: Sink<RunOutcome>,
) -> Result<RunSummary> {
    let mut round = Round::new(lake, RunOptions { dry_run, ..RunOptions::default() }, on_result);
    for run in lakegate_ingest::replayable(lake.cx(dataset), None)? {
        match lakegate_ingest::replay(lake.cx(dataset), &run, dry_run).transpose() {
            Some(Err(error)) if error.is_about_dataset() => return Err(error.into()),
            Some(outcome) => round.report_if_new(dataset, outcome),
            None => {}
        }
        lake.options.check_cancelled()?;
    }
    let objects = round.backlog(dataset);
    round.gate_listed(dataset, &objects)?;
    Ok(round.summary)
}

pub(crate) fn resume(
    lake: &Lake,
    dataset: &Dataset,
    change: &Change,
    on_resumed: Sink<bool>,
    catch_up: Option<Sink<RunOutcome>>,
) -> Result<RunSummary> {
    let (was_paused, mut record) = (lakegate_ledger::paused(lake.cx(dataset))?.is_some(), Record::default());
    if was_paused && !change.dry_run {
        record = Record::begin(lake, change, "resume", Some(dataset), None)?;
        lakegate_ledger::resume(lake.cx(dataset))?;
    }
    on_resumed(&was_paused)?;
    match catch_up.filter(|_| matches!(lake.config.lake, Location::S3 { .. })) {
        Some(on_result) if !change.dry_run => {
            let mut round = Round::new(lake, RunOptions::default(), on_result);
            // Listed after the pause has ended, so that every object is either here or has an event to come.
            let gated = round.part(|round| {
                let objects = round.backlog(dataset);
                round.gate_listed(dataset, &objects)
            })?;
            lake.options.note(&format!("gated {gated}"));
            record.end((), format!("resumed, and gated {gated}"))?;
            Ok(round.summary)
        }
        catch_up => {
            record.end((), "resumed".to_owned())?;
            let waiting = lakegate_ingest::pending(lake.cx(dataset))?.len() as u64;
            match counted(waiting, "object") {
                _ if waiting == 0 => {}
                objects if catch_up.is_some() => lake.options.note(&format!("it would gate {objects}")),
                objects => {
                    lake.options.note(&format!("`lakegate run {}` has {objects} to gate", dataset.name))
                }
            }
            Ok(RunSummary::default())
        }
    }
}
