//! What rules learn from: the runs that stand in the table, and the new baselines that a person has accepted.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use chrono::{DateTime, Utc};
use lakegate_context::{DatasetContext, Doc, Error, Result};
use lakegate_dqdl::Check;
use lakegate_model::stored::Versioned;
use lakegate_model::text::listed;
use lakegate_model::{HistoryPoint, Outcome, REMEMBERED_RUNS, RuleResult, SourceText};
use serde::{Deserialize, Serialize};

use crate::history::decode;
use crate::recent::{Recent, recent_until};
use crate::standing::{Run, Standing, runs};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Acceptance {
    pub metric: String,
    pub runs: Vec<String>,
    /// Those of `runs` that had been retracted or replaced by then. Any other stops counting when it is.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub withdrawn: BTreeSet<String>,
    pub accepted_at: DateTime<Utc>,
}

#[derive(Default, Serialize, Deserialize)]
struct Acceptances {
    version: u32,
    accepted: Vec<Acceptance>,
}

impl Versioned for Acceptances {
    const VERSION: u32 = 1;
}

fn acceptances(cx: DatasetContext) -> lakegate_store::Result<Vec<Acceptance>> {
    let location = cx.paths().accepted();
    let Some((content, _)) = cx.store().get(&location)? else { return Ok(Vec::new()) };
    Ok(decode::<Acceptances>(&content, &location)?.accepted)
}

/// By run id, the metrics whose values have been accepted.
pub fn accepted_metrics(cx: DatasetContext) -> Result<HashMap<String, Vec<String>>> {
    let mut metrics = HashMap::<_, Vec<_>>::new();
    for Acceptance { metric, runs, .. } in acceptances(cx)? {
        runs.into_iter().for_each(|run_id| metrics.entry(run_id).or_default().push(metric.clone()));
    }
    Ok(metrics)
}

/// The latest `limit` points, newest first. Whatever its age, the run that is `replayed` has one too.
pub fn history_points(
    cx: DatasetContext,
    limit: usize,
    replayed: Option<&str>,
) -> lakegate_store::Result<Vec<HistoryPoint>> {
    let is_loaded = |run: &Run| run.standing == Standing::Loaded;
    let is_enough = |recent: &[Recent]| runs(recent).into_iter().filter(is_loaded).count() >= limit;
    let recent = recent_until(cx, limit, is_enough)?;
    let runs = runs(&recent);

    // Nothing of an uneventful history can have been accepted, so it costs no further read.
    let is_eventful = |run: &Run| {
        !is_loaded(run) || run.verdict.generation > 0 || !HistoryPoint::of(run.verdict).incidents.is_empty()
    };
    let accepted =
        if replayed.is_some() || runs.iter().any(is_eventful) { acceptances(cx)? } else { Vec::new() };

    let counted = points(&runs, &accepted).into_iter().zip(&runs).filter_map(|(mut point, run)| {
        point.is_same_data = replayed == Some(&run.verdict.run_id);
        if !is_loaded(run) {
            point.metrics.retain(|metric, _| point.accepted.contains_key(metric));
        }
        for rule in run.verdict.rules.iter().filter(|rule| !rule.groups.is_empty()) {
            for series in rule.metrics.keys().filter(|series| point.metrics.contains_key(*series)) {
                point.groups.entry(series.clone()).or_insert_with(|| rule.groups.clone());
            }
        }
        (is_loaded(run) || !point.metrics.is_empty()).then_some(point)
    });
    let mut history: Vec<_> = counted.take(limit).collect();
    if let Some(run_id) = replayed.filter(|_| !history.iter().any(|point| point.is_same_data)) {
        let own = accepted.iter().zip(0..).filter(|(each, _)| each.runs.iter().any(|run| run == run_id));
        let accepted = own.map(|(each, number)| (each.metric.clone(), number)).collect();
        history.push(HistoryPoint { is_same_data: true, accepted, ..HistoryPoint::default() });
    }
    Ok(history)
}

/// One for each run, whether it counts or not.
fn points(runs: &[Run], accepted: &[Acceptance]) -> Vec<HistoryPoint> {
    let mut points: Vec<_> = runs.iter().map(|run| HistoryPoint::of(run.verdict)).collect();
    for (number, acceptance) in accepted.iter().enumerate() {
        let ids: HashSet<_> = acceptance.runs.iter().collect();
        let is_covered = |run: &Run| match run.standing {
            Standing::Withdrawn => acceptance.withdrawn.contains(&run.verdict.run_id),
            _ => ids.contains(&run.verdict.run_id),
        };
        for (point, _) in points.iter_mut().zip(runs).filter(|(_, run)| is_covered(run)) {
            point.accepted.insert(acceptance.metric.clone(), number);
        }
    }
    points
}

/// Makes the latest unbroken run of outliers of each metric its new baseline: anomalies, and values that were held
/// by a rule with `last`. With `since`, it takes all values from then on, if an outlier or a run that was taken out
/// is among them. `only` names one metric. Gives what was newly accepted, or on a `dry_run` would be.
pub fn accept(
    cx: DatasetContext,
    only: Option<&str>,
    since: Option<DateTime<Utc>>,
    dry_run: bool,
) -> Result<Vec<Acceptance>> {
    let recent = recent_until(cx, REMEMBERED_RUNS, |_| true)?;
    let mut runs = runs(&recent);
    runs.sort_by_key(|run| Reverse(run.verdict.data_time()));
    let metrics = watched_metrics(&runs, only)?;
    Doc::new(cx.store(), cx.paths().accepted()).update(|stored| {
        let mut document: Acceptances = stored.unwrap_or_default();
        let points = points(&runs, &document.accepted);
        let acceptance = |(metric, held): (&&String, &HashSet<&String>)| {
            let chosen = new_baseline(metric, held, points.iter().zip(&runs), since)?;
            let id = |run: &&Run| run.verdict.run_id.clone();
            Some(Acceptance {
                metric: (*metric).clone(),
                runs: chosen.iter().map(id).collect(),
                withdrawn: chosen.iter().filter(|run| run.standing == Standing::Withdrawn).map(id).collect(),
                accepted_at: cx.now(),
            })
        };
        let new: Vec<_> = metrics.iter().filter_map(acceptance).collect();
        if new.is_empty() || dry_run {
            return Ok((None, new));
        }
        document.version = Acceptances::VERSION;
        document.accepted.extend(new.iter().cloned());
        Ok((Some(document), new))
    })
}

/// The metrics that rules compare with earlier runs, each with the ids of the held runs in which `last` failed it.
fn watched_metrics<'a>(
    runs: &[Run<'a>],
    only: Option<&str>,
) -> Result<BTreeMap<&'a String, HashSet<&'a String>>> {
    let (mut metrics, mut known) = (BTreeMap::<_, HashSet<_>>::new(), HashMap::new());
    for &Run { verdict, standing } in runs {
        for rule in &verdict.rules {
            if !*known.entry(&rule.rule).or_insert_with(|| reads_history(rule)) && rule.expected.is_empty() {
                continue;
            }
            for (metric, _) in rule.series() {
                let has_failed = rule.outcome == Outcome::Fail && !rule.expected.contains_key(metric);
                let held = (has_failed && standing == Standing::Held).then_some(&verdict.run_id);
                metrics.entry(metric).or_default().extend(held);
            }
        }
    }
    let Some(only) = only else { return Ok(metrics) };
    match metrics.keys().find(|metric| **metric == only) {
        Some(_) => Ok(metrics.into_iter().filter(|(metric, _)| *metric == only).collect()),
        None if metrics.is_empty() => Err(Error::Invalid(format!(
            "no rule of this dataset has compared a metric with earlier runs, so `{only}` has nothing to accept"
        ))),
        None => Err(Error::Invalid(format!(
            "no rule has compared `{only}` with earlier runs; name one of {}",
            listed(metrics.keys())
        ))),
    }
}

/// By the rule as it was then: today's may have another bound, or another place.
fn reads_history(rule: &RuleResult) -> bool {
    let parsed = lakegate_dqdl::parse(&SourceText::new(&rule.name, format!("Rules = [{}]", rule.rule)));
    parsed.is_ok_and(|ruleset| ruleset.rules.iter().flat_map(|rule| rule.checks()).any(Check::reads_history))
}

/// The runs to accept, from `runs` that are newest first.
fn new_baseline<'a>(
    metric: &str,
    held: &HashSet<&String>,
    runs: impl Iterator<Item = (&'a HistoryPoint, &'a Run<'a>)>,
    since: Option<DateTime<Utc>>,
) -> Option<Vec<&'a Run<'a>>> {
    let is_out = |run: &Run| matches!(run.standing, Standing::Dismissed | Standing::Withdrawn);
    let is_open = |(point, run): &(&HistoryPoint, &Run)| {
        let is_outlier = point.incidents.contains(metric) || held.contains(&run.verdict.run_id);
        (is_outlier || is_out(run)) && !point.accepted.contains_key(metric)
    };
    let measured = runs.filter(|(point, _)| point.metrics.contains_key(metric));
    let chosen: Vec<_> = match since {
        Some(since) => measured.take_while(|(point, _)| point.at >= since).collect(),
        None => measured.filter(|(_, run)| !is_out(run)).take_while(is_open).collect(),
    };
    chosen.iter().any(is_open).then(|| chosen.iter().map(|(_, run)| *run).collect())
}
