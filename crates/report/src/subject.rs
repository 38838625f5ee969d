use lakegate_config::{Audit, Dataset};
use lakegate_context::LakeContext;
use lakegate_ingest::{LatestResult, Overview};
use lakegate_privacy::Mask;
use serde::Serialize;

use crate::run::Run;
use crate::trends::Trends;
use crate::values::{ShownProfile, Values};
use crate::{curated, explained, samples};

const CHARTED_RUNS: usize = 400;
/// Of the held objects, and of those with records in quarantine.
const LISTED_OBJECTS: usize = 20;
const SAMPLED_OBJECTS: usize = 5;

#[derive(Default, Serialize)]
pub(crate) struct Subject {
    /// `audits.NAME` for an audit.
    name: String,
    is_audit: bool,
    dataset: Option<String>,
    owner: Option<String>,
    table: Option<String>,
    status: Status,
    latest: Option<Run>,
    /// What is overdue, in words.
    late: Option<String>,
    held: Vec<Run>,
    held_objects: usize,
    quarantined: Vec<Run>,
    quarantined_objects: usize,
    trends: Trends,
    profile: Option<ShownProfile>,
    problems: Vec<String>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Held,
    Late,
    Failed,
    Warning,
    Passed,
    NoRuns,
    #[default]
    Unreadable,
}

impl Subject {
    pub(crate) fn of_dataset(lake: LakeContext, dataset: &Dataset, values: Values) -> Self {
        let mut subject = Self { dataset: Some(dataset.name.clone()), ..Self::of(lake, dataset, values) };
        match lakegate_ingest::late(lake.dataset(dataset)) {
            Ok(late) => subject.late = late.map(|late| late.to_string()),
            Err(error) => {
                subject.problems.push(format!("cannot tell whether data is late: {}", explained(&error)))
            }
        }
        if subject.late.is_some() && !matches!(subject.status, Status::Held | Status::Unreadable) {
            subject.status = Status::Late;
        }
        match curated::profile(lake, dataset) {
            Ok(profile) => subject.profile = profile.map(|profile| values.profile(profile)),
            Err(error) => subject
                .problems
                .push(format!("cannot profile the curated records: {}", values.read_error(&error))),
        }
        subject
    }

    pub(crate) fn of_audit(lake: LakeContext, audit: &Audit, values: Values) -> Self {
        Self { is_audit: true, dataset: audit.dataset.clone(), ..Self::of(lake, &audit.settings, values) }
    }

    fn of(lake: LakeContext, settings: &Dataset, values: Values) -> Self {
        let mut subject = Self {
            name: settings.name.clone(),
            owner: settings.owner.clone(),
            table: settings.table.as_ref().map(ToString::to_string),
            ..Self::default()
        };
        match lakegate_ingest::overview(lake.dataset(settings), CHARTED_RUNS, LISTED_OBJECTS) {
            Ok(overview) => subject.fill(lake, settings, overview, values),
            Err(error) => subject.problems.push(format!("cannot read the results: {}", explained(&error))),
        }
        subject
    }

    fn fill(&mut self, lake: LakeContext, settings: &Dataset, overview: Overview, values: Values) {
        let Overview { mut first_evaluations, accepted, held_objects, quarantined_objects, .. } = overview;
        let mask = Mask::of(lake.environment, settings);
        first_evaluations.iter_mut().for_each(|result| mask.result(result));
        let mut run = |(place, latest): (usize, LatestResult)| {
            let is_sampled = values.are_shown() && place < SAMPLED_OBJECTS;
            let samples = if is_sampled {
                samples::failing_records(lake.dataset(settings), &latest)
            } else {
                Ok(Vec::new())
            };
            let samples = samples.unwrap_or_else(|error| {
                self.problems
                    .push(format!("cannot read sample records: {}", values.read_error(&error.into())));
                Vec::new()
            });
            let accepted = accepted.get(&latest.result.run_id).map_or(&[][..], Vec::as_slice);
            Run::new(latest.result, samples, accepted, values, &mask)
        };
        self.latest = overview.latest.map(|latest| run((0, latest)));
        self.held = overview.held.into_iter().enumerate().map(&mut run).collect();
        self.quarantined = overview.quarantined.into_iter().enumerate().map(&mut run).collect();
        self.problems.dedup();
        (self.held_objects, self.quarantined_objects) = (held_objects, quarantined_objects);
        self.trends = Trends::of(&first_evaluations, &accepted, values);
        self.status = match &self.latest {
            _ if held_objects > 0 => Status::Held,
            Some(run) if run.has_failed => Status::Failed,
            Some(run) if run.has_warnings || quarantined_objects > 0 => Status::Warning,
            Some(_) => Status::Passed,
            None => Status::NoRuns,
        };
    }
}
