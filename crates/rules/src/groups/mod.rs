//! Rules with `labels=["by"="store"]`, which are judged for each group of records.
//!
//! A check reads a batch once, whatever the number of groups. What it has seen is then added to one state for each.

mod grouping;
mod states;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use lakegate_dqdl::{Check, Rule};
use lakegate_model::{ExpectedRange, GroupResult, HistoryPoint, Outcome};
use twox_hash::XxHash3_64;

pub(crate) use self::grouping::{GroupId, Grouping, columns_of};
pub(crate) use self::states::GroupStates;
use crate::binder::Binder;
use crate::error::{BindError, EvaluationError};
use crate::outcome::Finding;
use crate::state::MetricState;
use crate::types::is_volume;

/// So many runs without the rule are passed over. Results with groups are large, so this is few.
pub(crate) const GAPS: usize = 3;
/// A group is forgotten once it has had no records for so many runs.
const LONGEST_ABSENCE: u32 = 30;

pub(crate) struct Groups {
    pub(crate) grouping: Arc<Grouping>,
    /// The rule's one metric, under which the history has its groups.
    series: String,
    reads_history: bool,
    misses_groups: bool,
    history: Arc<[HistoryPoint]>,
}

impl Groups {
    pub(crate) fn bind(
        grouping: Arc<Grouping>,
        rule: &Rule,
        binder: &mut Binder,
    ) -> Result<Self, EvaluationError> {
        let reads_history = rule.checks().into_iter().any(Check::reads_history);
        let misses_groups = rule.checks().into_iter().any(is_volume);
        let history = if reads_history || misses_groups {
            BindError::split(binder.history(1 + GAPS))?.ok()
        } else {
            None
        };
        // Without the conditions, so that another bound keeps the history.
        let measured =
            |check: &Check| Check { condition: None, threshold: None, ..check.clone() }.to_string();
        let hash = XxHash3_64::oneshot(
            Vec::from_iter(rule.checks().into_iter().map(measured)).join("\n").as_bytes(),
        );
        Ok(Self {
            series: format!("Dataset.{}.FailedGroups@{:08x}", grouping.names().join(","), hash >> 32),
            reads_history,
            misses_groups,
            history: history.unwrap_or_default(),
            grouping,
        })
    }

    /// `judge` gets the states of a group's checks, its failing records, its history, and whether it is absent.
    pub(crate) fn judge(
        &self,
        mut states: GroupStates,
        checks: usize,
        judge: impl Fn(&[MetricState], u64, &[HistoryPoint], bool) -> Finding,
    ) -> (Finding, Vec<GroupResult>) {
        let (mut expected, past) = (self.expected(), self.past());
        let present = self.grouping.groups().into_iter().map(|group| {
            let before = expected.remove(&GroupResult::id_of(&group));
            (group, None, before.map_or(0, |it| it.absent))
        });
        let mut all: Vec<_> = present.collect();
        all.extend(expected.into_values().map(|it| (it.group.clone(), it.masked_id, it.absent)));

        let mut judged = Vec::new();
        for (at, (group, masked_id, absences)) in all.into_iter().enumerate() {
            let (rows, failed, states) = states.take(at, checks);
            let earlier = past.get(&masked_id.unwrap_or_else(|| GroupResult::id_of(&group)));
            let history: Vec<_> =
                earlier.into_iter().flatten().map(|(run, group)| self.point(run, group)).collect();
            let Finding { outcome, metrics, expected, message, miss, .. } =
                judge(&states, failed, &history, rows == 0);
            let (absent, message) =
                (if rows == 0 { absences + 1 } else { 0 }, message.filter(|_| outcome != Outcome::Pass));
            let order =
                if outcome == Outcome::Pass { (0, 0.0, 0) } else { (1 + u8::from(rows == 0), miss, rows) };
            judged.push((
                order,
                GroupResult { group, outcome, rows, absent, metrics, expected, message, masked_id },
            ));
        }
        judged.sort_by_cached_key(|((rank, miss, rows), it)| {
            (std::cmp::Reverse((*rank, miss.to_bits(), *rows)), it.id())
        });
        let groups: Vec<_> = judged.into_iter().map(|(_, group)| group).collect();
        // Data without records and without a history has no group to blame.
        let whole = groups.is_empty().then(|| judge(&vec![MetricState::default(); checks], 0, &[], false));
        (self.summarize(&groups, whole), groups)
    }

    fn summarize(&self, groups: &[GroupResult], whole: Option<Finding>) -> Finding {
        let failing: Vec<_> = groups.iter().filter(|group| group.outcome != Outcome::Pass).collect();
        let (outcome, message) = match whole {
            Some(Finding { outcome, message, .. }) => (outcome, message),
            None if failing.is_empty() => (Outcome::Pass, None),
            None if failing.iter().any(|it| it.outcome == Outcome::Error) => {
                (Outcome::Error, GroupResult::summary(groups))
            }
            None => (Outcome::Fail, GroupResult::summary(groups)),
        };
        // With a range, a failure is an outlier that can be accepted.
        let rests_on_history =
            self.reads_history || (self.misses_groups && failing.iter().any(|it| it.absent > 0));
        let range = rests_on_history.then(|| (self.series.clone(), ExpectedRange { low: 0.0, high: 0.0 }));
        Finding {
            metrics: [(self.series.clone(), failing.len() as f64)].into(),
            expected: BTreeMap::from_iter(range),
            ..Finding::bare(outcome, message)
        }
    }

    fn runs(&self) -> impl Iterator<Item = (&HistoryPoint, &Vec<GroupResult>)> {
        self.history.iter().filter_map(|run| Some((run, run.groups.get(&self.series)?)))
    }

    /// The groups of the run before, by their ids, but for those whose absence is accepted or old.
    fn expected(&self) -> HashMap<u64, &GroupResult> {
        let is_accepted = |run: &HistoryPoint| run.accepted.contains_key(&self.series);
        let latest =
            self.runs().find(|(run, _)| self.misses_groups && (!run.is_same_data || is_accepted(run)));
        let Some((run, groups)) = latest else { return HashMap::new() };
        let longest = if is_accepted(run) { 1 } else { LONGEST_ABSENCE };
        groups.iter().filter(|group| group.absent < longest).map(|group| (group.id(), group)).collect()
    }

    /// By the id of a group, its earlier results, newest first.
    fn past(&self) -> HashMap<u64, Vec<(&HistoryPoint, &GroupResult)>> {
        let mut past = HashMap::<_, Vec<_>>::new();
        for (run, groups) in self.runs().filter(|_| self.reads_history) {
            groups.iter().for_each(|group| past.entry(group.id()).or_default().push((run, group)));
        }
        past
    }

    /// To accept a run is to accept the groups that failed in it.
    fn point(&self, run: &HistoryPoint, group: &GroupResult) -> HistoryPoint {
        let acceptance = run.accepted.get(&self.series).filter(|_| group.outcome != Outcome::Pass);
        let is_missed = |(name, range): &(&String, &ExpectedRange)| {
            group.metrics.get(*name).is_some_and(|value| !range.contains(*value))
        };
        HistoryPoint {
            at: run.at,
            is_same_data: run.is_same_data,
            metrics: group.metrics.clone(),
            incidents: group.expected.iter().filter(is_missed).map(|(name, _)| name.clone()).collect(),
            expected: group.expected.clone(),
            accepted: acceptance
                .iter()
                .flat_map(|number| group.metrics.keys().map(|name| (name.clone(), **number)))
                .collect(),
            groups: BTreeMap::new(),
        }
    }
}
