//! What events say, in a form that can be merged in any order and any number of times.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};
use serde_with::{apply, serde_as};

use crate::Name;
use crate::latest::Latest;
use crate::run::Run;

/// What some events say. Adding an event twice, or events in another order, gives the same facts.
#[serde_as]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Facts {
    pub(crate) runs: BTreeMap<String, Run>,
    // As lists of pairs, since the keys of a JSON object can only be strings.
    #[serde_as(as = "Vec<(_, _)>")]
    pub(crate) jobs: BTreeMap<Name, JobFacts>,
    #[serde_as(as = "Vec<(_, _)>")]
    pub(crate) datasets: BTreeMap<Name, DatasetFacts>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct JobFacts {
    #[serde(skip_serializing_if = "Latest::is_unset")]
    pub(crate) owners: Latest<Vec<String>>,
    #[serde(skip_serializing_if = "Latest::is_unset")]
    pub(crate) parent: Latest<Name>,
}

#[apply(Latest => #[serde(skip_serializing_if = "Latest::is_unset")])]
#[apply(BTreeSet => #[serde(skip_serializing_if = "BTreeSet::is_empty")])]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct DatasetFacts {
    /// Its names in catalogs, in lower case.
    pub(crate) tables: BTreeSet<Name>,
    pub(crate) locations: BTreeSet<Name>,
    pub(crate) owners: Latest<Vec<String>>,
    pub(crate) columns: Latest<Vec<String>>,
    pub(crate) is_dropped: Latest<bool>,
    pub(crate) failed_assertions: Latest<Vec<String>>,
    pub(crate) warned_assertions: Latest<Vec<String>>,
}

impl Facts {
    pub fn is_empty(&self) -> bool {
        self.runs.is_empty() && self.jobs.is_empty() && self.datasets.is_empty()
    }

    pub(crate) fn merge(&mut self, other: Self) {
        other.runs.into_iter().for_each(|(id, run)| self.runs.entry(id).or_default().merge(run));
        other.jobs.into_iter().for_each(|(name, job)| self.jobs.entry(name).or_default().merge(job));
        for (name, dataset) in other.datasets {
            self.datasets.entry(name).or_default().merge(dataset);
        }
    }

    /// Forgets the runs that later ones have replaced in every role.
    pub(crate) fn keep_current_runs(&mut self) {
        let mut players = HashMap::new();
        for (id, run) in &self.runs {
            for role in run.roles() {
                let player = players.entry(role).or_insert((run.active_at, id));
                *player = (run.active_at, id).max(*player);
            }
        }
        let current: HashSet<String> = players.into_values().map(|(_, id)| id.clone()).collect();
        self.runs.retain(|id, _| current.contains(id));
    }
}

impl JobFacts {
    pub(crate) fn merge(&mut self, other: Self) {
        self.owners.merge(other.owners);
        self.parent.merge(other.parent);
    }
}

impl DatasetFacts {
    pub(crate) fn merge(&mut self, other: Self) {
        self.tables.extend(other.tables);
        self.locations.extend(other.locations);
        self.owners.merge(other.owners);
        self.columns.merge(other.columns);
        self.is_dropped.merge(other.is_dropped);
        self.failed_assertions.merge(other.failed_assertions);
        self.warned_assertions.merge(other.warned_assertions);
    }
}
