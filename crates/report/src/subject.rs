use lakegate_config::{Audit, Dataset, DeliveryMode};
use lakegate_context::{DatasetContext, LakeContext};
use lakegate_ingest::{LatestResult, Overview};
use lakegate_model::Rows;
use lakegate_privacy::Mask;
use serde::Serialize;

use crate::quarantine::Quarantine;
use crate::run::Run;
use crate::samples::Failing;
use crate::table::{self, SchemaChange, TableSnapshot};
use crate::trends::Trends;
use crate::values::{ShownProfile, Values};
use crate::waiting::{Status, Waiting};
use crate::{curated, explained};

const CHARTED_RUNS: usize = 400;
/// Of the held objects, and of those with records in quarantine.
const LISTED_OBJECTS: usize = 50;

#[derive(Default, Serialize)]
pub(crate) struct Subject {
    /// `audits.NAME` for an audit.
    name: String,
    is_audit: bool,
    dataset: Option<String>,
    owner: Option<String>,
    table: Option<String>,
    status: State,
    #[serde(flatten)]
    waiting: Waiting,
    /// Where the records of all its objects are now.
    rows: Rows,
    latest: Option<Run>,
    held: Vec<Run>,
    quarantined: Vec<Run>,
    quarantined_objects: usize,
    quarantine: Quarantine,
    /// Under `mode = "snapshot"`, the delivery that the table has.
    current_snapshot: Option<String>,
    snapshots: Vec<TableSnapshot>,
    schema_changes: Vec<SchemaChange>,
    trends: Trends,
    profile: Option<ShownProfile>,
    problems: Vec<String>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "snake_case")]
enum State {
    #[default]
    Unreadable,
    Paused,
    Held,
    Late,
    Failed,
    Pending,
    Warning,
    Passed,
    NoRuns,
}

impl Subject {
    pub(crate) fn of_dataset(
        lake: LakeContext,
        dataset: &Dataset,
        mut status: Status,
        values: Values,
    ) -> Self {
        // Its audits have pages of their own.
        status.failed.retain(|result| result.audit.is_none());
        let (cx, values) = (lake.dataset(dataset), values.below(&dataset.source));
        let mut subject = Self { dataset: Some(dataset.name.clone()), ..Self::of(cx, &status, values) };
        let is_snapshot = dataset.delivery.as_ref().is_some_and(|it| it.mode == DeliveryMode::Snapshot);
        let last_load = status.objects.last_load.as_ref().filter(|_| is_snapshot);
        subject.current_snapshot = last_load.map(|load| values.file(&load.result.source));
        let table = curated::profile(lake, dataset).and_then(|profile| Ok((profile, table::snapshots(cx)?)));
        match table {
            Ok((profile, snapshots)) => {
                (subject.profile, subject.snapshots) = (profile.map(|it| values.profile(it)), snapshots)
            }
            Err(error) => {
                subject.problems.push(format!("cannot read the table: {}", values.read_error(&error)))
            }
        }
        Self { status: subject.state(&status), ..subject }
    }

    pub(crate) fn of_audit(lake: LakeContext, audit: &Audit, status: &Status, values: Values) -> Self {
        let subject = Self::of(lake.dataset(&audit.settings), status, values);
        let subject = Self { is_audit: true, dataset: audit.dataset.clone(), ..subject };
        Self { status: subject.state(status), ..subject }
    }

    fn of(cx: DatasetContext, status: &Status, values: Values) -> Self {
        let (settings, mask) = (cx.dataset, Mask::of(cx.environment, cx.dataset));
        let mut subject = Self {
            name: settings.name.clone(),
            owner: settings.owner.clone(),
            table: settings.table.as_ref().map(ToString::to_string),
            waiting: Waiting::of(settings, status, &mask, values),
            problems: status.errors.clone(),
            ..Self::default()
        };
        match lakegate_ingest::overview(cx, CHARTED_RUNS, LISTED_OBJECTS) {
            Ok(overview) => subject.fill(cx, status, overview, &mask, values),
            Err(error) => subject.problems = vec![format!("cannot read the results: {}", explained(&error))],
        }
        subject
    }

    fn fill(&mut self, cx: DatasetContext, status: &Status, overview: Overview, mask: &Mask, values: Values) {
        let Overview { mut first_evaluations, mut noticed, accepted, rows, .. } = overview;
        first_evaluations.iter_mut().chain(&mut noticed).for_each(|result| mask.result(result));
        let failing = |latest: &LatestResult| match latest.quarantine.is_some() || values.are_shown() {
            true => {
                Failing::of(cx, latest).unwrap_or_else(|_| Failing::lacking("its records cannot be read"))
            }
            false => Failing::default(),
        };
        let run = |LatestResult { mut result, .. }, failing: &Failing| {
            // A replay's own result counts only the records that it has tried again.
            if let Some(standing) = rows.get(&result.run_id).filter(|_| result.loaded) {
                result.rows = *standing;
            }
            let accepted = accepted.get(&result.run_id).map_or(&[][..], Vec::as_slice);
            Run::new(result, failing, accepted, values, mask)
        };

        let files: Vec<_> = overview.quarantined.iter().map(failing).collect();
        self.quarantine = Quarantine::of(files.iter(), values);
        self.quarantined =
            overview.quarantined.into_iter().zip(&files).map(|(it, file)| run(it, file)).collect();
        self.quarantined_objects = overview.quarantined_objects;
        for held in status.objects.held.iter().rev().take(LISTED_OBJECTS) {
            let latest = LatestResult {
                result: held.result.clone(),
                object: Some(held.object.clone()),
                quarantine: None,
            };
            let failing = failing(&latest);
            self.held.push(run(latest, &failing).with_way_out(held.way_out(&self.name)));
        }
        self.latest = overview.latest.map(|latest| {
            let listed = self.held.iter().chain(&self.quarantined).find(|run| run.id == latest.result.run_id);
            listed.cloned().unwrap_or_else(|| {
                let failing = failing(&latest);
                run(latest, &failing)
            })
        });
        let held = status.objects.held.iter().map(|held| &held.result.rows);
        rows.values().chain(held).for_each(|rows| self.rows += *rows);
        self.trends = Trends::of(&first_evaluations, &accepted, values);
        // A new column may be named for a key of a map.
        noticed.retain(|_| values.are_shown());
        self.schema_changes = table::schema_changes(&noticed, &first_evaluations, values);
    }

    fn state(&self, Status { objects, failed, .. }: &Status) -> State {
        let is_waiting =
            !(objects.pending.is_empty() && objects.incomplete.is_empty() && objects.unfinished.is_empty());
        match &self.latest {
            _ if !self.problems.is_empty() => State::Unreadable,
            _ if objects.paused.is_some() => State::Paused,
            _ if !objects.held.is_empty() => State::Held,
            _ if objects.late.is_some() => State::Late,
            _ if !failed.is_empty() => State::Failed,
            // A failure that can be dismissed has been, since it is not open.
            Some(run) if run.has_failed && !(self.is_audit || run.failed_after_load) => State::Failed,
            _ if is_waiting => State::Pending,
            Some(run) if run.has_failed || run.has_warnings || self.quarantined_objects > 0 => State::Warning,
            Some(_) => State::Passed,
            None => State::NoRuns,
        }
    }
}
