//! What has become of the latest runs, after all replays, replacements and retractions.

use std::collections::HashMap;

use lakegate_model::RunResult;

use crate::recent::Recent;
use crate::withdrawals::Withdrawals;

pub(crate) struct Run<'a> {
    /// The result that loaded what is in the table; else the latest hold, or the first evaluation.
    pub(crate) verdict: &'a RunResult,
    pub(crate) standing: Standing,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    Loaded,
    Held,
    Dismissed,
    /// Retracted or replaced.
    Withdrawn,
}

pub(crate) fn withdrawals<'a>(recent: impl IntoIterator<Item = &'a Recent>) -> Withdrawals {
    let mut withdrawals = Withdrawals::default();
    for each in recent {
        for run_id in each.result.withdrawn_runs() {
            withdrawals.add(run_id, each.key(), each.result.closed.is_some());
        }
    }
    withdrawals
}

/// Each run once, in the place of its first evaluation.
pub(crate) fn runs(recent: &[Recent]) -> Vec<Run<'_>> {
    let withdrawals = withdrawals(
        recent.iter().filter(|each| each.result.withdrawn.as_ref().is_some_and(|it| !it.outdated)),
    );
    let mut generations = HashMap::<_, Vec<_>>::new();
    for each in recent.iter().rev() {
        generations.entry(&each.result.run_id).or_default().push(each);
    }
    let mut runs = Vec::new();
    for first in recent.iter().filter(|each| is_in_history(&each.result)) {
        let Some(mut all) = generations.remove(&first.result.run_id) else { continue };
        all.sort_by_key(|each| each.result.generation);
        // The loads that follow this one only released records from quarantine.
        let load = all.iter().find(|each| each.result.loaded && withdrawals.of(each.key()).is_none());
        let latest = &all.last().unwrap_or(&first).result;
        let (verdict, standing) = match load {
            Some(load) => (&load.result, Standing::Loaded),
            None if latest.hold.is_some() => (latest, Standing::Held),
            None if all.iter().any(|each| each.result.loaded) => (&first.result, Standing::Withdrawn),
            None => (&first.result, Standing::Dismissed),
        };
        runs.push(Run { verdict, standing });
    }
    runs
}

/// Whether `result` gives its run a place in the history.
pub(crate) fn is_in_history(result: &RunResult) -> bool {
    result.is_first_evaluation() && !result.backfill
}
