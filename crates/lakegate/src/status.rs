use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBuilder};
use lakegate_model::text::{counted, listed};

use crate::error::reject;
use crate::stream::ShardStatus;
use crate::{DatasetStatus, Error, Lake, Result, RunOutcome, RunResult, Unfinished, failures, source};

/// Each look lists the source and the ledgers, so they grow rarer.
const INTERVALS: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(250))
    .with_factor(1.5)
    .with_max_delay(Duration::from_secs(10))
    .without_max_times();

/// The state of a lake, or of the part that was asked about.
#[derive(Default)]
pub struct LakeStatus {
    /// The datasets, then the audits of tables that no dataset keeps.
    pub subjects: Vec<SubjectStatus>,
    /// The rules that have errors, and the sources that are missing.
    pub errors: Vec<Error>,
}

/// The state of a dataset or an audit.
pub struct SubjectStatus {
    /// The dataset's, or `audits.NAME`.
    pub name: String,
    /// Its objects. An audit has none.
    pub objects: DatasetStatus,
    /// The `fail_after_load` runs and the audits whose failure is still open.
    pub failed: Vec<RunResult>,
    /// How far each shard of its stream has been read.
    pub shards: Vec<ShardStatus>,
}

impl LakeStatus {
    /// Whether an object has yet to be gated.
    pub fn is_pending(&self) -> bool {
        self.objects().any(is_pending)
    }

    /// Whether an object is held.
    pub fn is_held(&self) -> bool {
        self.objects().any(|objects| !objects.held.is_empty())
    }

    /// Whether a person or a retry is needed: something is pending, held, late, failed or unfinished.
    pub fn needs_attention(&self) -> bool {
        let is_open = |it: &SubjectStatus| {
            !(it.failed.is_empty() && it.objects.unfinished.is_empty()) || it.objects.late.is_some()
        };
        self.is_pending() || self.is_held() || self.subjects.iter().any(is_open)
    }

    fn objects(&self) -> impl Iterator<Item = &DatasetStatus> {
        self.subjects.iter().map(|subject| &subject.objects)
    }
}

/// One run, as it is stored.
#[derive(Debug)]
pub struct RunStatus {
    /// Its result and its first failing records.
    pub gated: RunOutcome,
    /// A later run of its key has taken its place.
    pub is_superseded: bool,
    /// It is held, or its failure under `fail_after_load` is still open.
    pub is_open: bool,
}

/// The files of an unfinished commit may be in place only in part, even if its object is gone.
fn is_pending(status: &DatasetStatus) -> bool {
    !status.pending.is_empty()
        || !status.incomplete.is_empty()
        || status.unfinished.iter().any(|work| matches!(work, Unfinished::Commit { .. }))
}

pub(crate) fn of(lake: &Lake, name: Option<&str>) -> Result<LakeStatus> {
    let of_no_dataset = lake.config.audits.iter().filter(|audit| audit.dataset.is_none());
    let subjects = match name {
        Some(name) => vec![lake.subject(name)?],
        None => lake.config.datasets.iter().chain(of_no_dataset.map(|audit| &audit.settings)).collect(),
    };
    let mut status = LakeStatus::default();
    for subject in subjects {
        let broken = failures::with_audits(lake, subject).filter_map(|each| each.valid().err());
        status.errors.extend(broken.map(Error::from));
        if !subject.errors.is_empty() {
            continue;
        }
        let mut objects = DatasetStatus::default();
        if lake.config.dataset(&subject.name).is_some() {
            status.errors.extend(source::require(lake, subject).err());
            objects = lakegate_ingest::status(lake.cx(subject))?;
        }
        let held = objects.held.iter_mut().map(|held| &mut held.result);
        held.chain(objects.last_load.as_mut().map(|load| &mut load.result))
            .for_each(|result| lake.mask(subject, result));
        // After the objects: one that is gated in between is then pending or failed, and never neither.
        let failed = failures::open(lake, subject)?;
        let shards = lakegate_stream::shards(lake.cx(subject))?;
        status.subjects.push(SubjectStatus { name: subject.name.clone(), objects, failed, shards });
    }
    Ok(status)
}

pub(crate) fn for_page(lake: &Lake, name: &str) -> lakegate_report::Status {
    let LakeStatus { mut subjects, errors } =
        of(lake, Some(name)).unwrap_or_else(|error| LakeStatus { subjects: Vec::new(), errors: vec![error] });
    let (objects, failed, shards) =
        subjects.pop().map(|it| (it.objects, it.failed, it.shards)).unwrap_or_default();
    let describe = |error: &Error| match error {
        Error::Config(_) => {
            "its rules, or those of an audit of it, have errors; `lakegate validate` shows them".to_owned()
        }
        error => error.to_string(),
    };
    lakegate_report::Status { objects, failed, shards, errors: errors.iter().map(describe).collect() }
}

pub(crate) fn wait(lake: &Lake, dataset: Option<&str>, timeout: Option<Duration>) -> Result<LakeStatus> {
    let (started, mut status) = (Instant::now(), of(lake, dataset)?);
    for (looks, interval) in INTERVALS.build().enumerate() {
        if status.is_held() || !status.is_pending() {
            break;
        }
        let left = timeout.map_or(Duration::MAX, |timeout| timeout.saturating_sub(started.elapsed()));
        if left.is_zero() {
            lake.options.note("gave up waiting, since `--timeout` has passed");
            break;
        }
        if looks == 0 {
            let objects = status.objects().map(|status| status.pending.len() as u64).sum::<u64>().max(1);
            let is_paused = status.objects().any(|status| status.paused.is_some() && is_pending(status));
            let remark = if is_paused { ", and for a pause to end" } else { "" };
            lake.options.note(&format!("waiting for {} to be gated{remark}", counted(objects, "object")));
        }
        lake.options.sleep(interval.min(left))?;
        status = of(lake, dataset)?;
    }
    Ok(status)
}

pub(crate) fn of_run(lake: &Lake, dataset: Option<&str>, run_id: &str, wanted: usize) -> Result<RunStatus> {
    let (datasets, mut found) = (lake.datasets(dataset)?, Vec::new());
    for dataset in &datasets {
        found.extend(lakegate_ingest::run_status(lake.cx(dataset), run_id)?.map(|run| (dataset, run)));
    }
    if found.len() > 1 {
        let names = listed(found.iter().map(|(dataset, _)| &dataset.name));
        reject!(
            "each of {names} has a run that begins with `{run_id}`; name the dataset, or give more of the id"
        );
    }
    let Some((dataset, (mut latest, is_superseded))) = found.pop() else {
        let names = listed(datasets.iter().map(|dataset| &dataset.name));
        reject!(
            "there is no run `{run_id}` in {names}; the id is in its result, and in the names of its files"
        );
    };
    let mut samples = Vec::new();
    if !is_superseded && wanted > 0 {
        match lakegate_report::failing_records(lake.cx(dataset), &latest) {
            Ok(failing) => samples.extend(failing.into_iter().take(wanted)),
            Err(error) => lake.options.note(&format!("its failing records cannot be shown: {error}")),
        }
    }
    let result = &latest.result;
    let is_open = (result.hold.is_some() && !is_superseded)
        || failures::open(lake, dataset)?.iter().any(|failed| failed.run_id == result.run_id);
    lake.mask(dataset, &mut latest.result);
    Ok(RunStatus { gated: RunOutcome { samples, ..RunOutcome::new(latest.result) }, is_superseded, is_open })
}
