//! What depends on a dataset or a column, and what that depends on.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde::Serialize;

use super::{EVERY_COLUMN, Edge, Graph, Kind, overlaps};
use crate::Name;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Downstream,
    Upstream,
}

impl Direction {
    /// Where a walk enters the edge, and where it leaves it.
    pub(super) fn ends(self, edge: &Edge) -> (usize, usize) {
        match self {
            Self::Downstream => (edge.source, edge.destination),
            Self::Upstream => (edge.destination, edge.source),
        }
    }
}

#[derive(Debug, Default, Serialize)]
pub struct Impact {
    /// Nearest first, and without the start.
    pub datasets: Vec<Reached>,
    /// Those on the way, and those that only read.
    pub jobs: Vec<Name>,
    /// Of the datasets and the jobs.
    pub owners: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Reached {
    /// Its place in the graph.
    #[serde(skip)]
    pub place: usize,
    pub name: String,
    pub namespace: String,
    pub label: String,
    pub aliases: Vec<Name>,
    pub kind: Kind,
    /// The fewest edges that lead to it.
    pub distance: usize,
    pub owners: Vec<String>,
    /// In a walk from a column, the columns that it reaches. `*` stands for all, if their names are not known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub columns: Option<Vec<String>>,
}

type Columns<'a> = BTreeSet<&'a str>;

impl Graph {
    /// Walks from a dataset, or from one of its columns. An edge without column lineage passes on all columns.
    pub fn impact(&self, from: usize, column: Option<&str>, direction: Direction) -> Impact {
        let edges = self.edges_by_dataset(direction);
        let mut reached = BTreeMap::from([(from, (0, Columns::from([column.unwrap_or(EVERY_COLUMN)])))]);
        let mut jobs = BTreeSet::new();
        let mut waiting = VecDeque::from([from]);
        while let Some(place) = waiting.pop_front() {
            let (distance, columns) = reached[&place].clone();
            for edge in &edges[place] {
                let passed = match column {
                    Some(_) => pass(edge, &columns, direction),
                    None => columns.clone(),
                };
                if passed.is_empty() {
                    continue;
                }
                jobs.insert(edge.job);
                let next = direction.ends(edge).1;
                let (_, known) = reached.entry(next).or_insert((distance + 1, Columns::new()));
                if !known.is_superset(&passed) {
                    known.extend(passed);
                    waiting.push_back(next);
                }
            }
        }
        if direction == Direction::Downstream {
            let reads_any =
                |job: &usize| self.jobs[*job].reads.iter().any(|place| reached.contains_key(place));
            jobs.extend((0..self.jobs.len()).filter(reads_any));
        }

        reached.remove(&from);
        let datasets = reached
            .into_iter()
            .map(|(place, (distance, columns))| self.reached(place, distance, column.map(|_| columns)));
        let mut datasets: Vec<_> = datasets.collect();
        datasets.sort_by(|a, b| (a.distance, &a.label).cmp(&(b.distance, &b.label)));
        let jobs = jobs.iter().map(|job| &self.jobs[*job]);
        let owners =
            datasets.iter().flat_map(|each| &each.owners).chain(jobs.clone().flat_map(|job| &job.owners));
        Impact {
            owners: owners.collect::<BTreeSet<_>>().into_iter().cloned().collect(),
            jobs: jobs.map(|job| Name::new(&*job.namespace, &*job.name)).collect(),
            datasets,
        }
    }

    fn reached(&self, place: usize, distance: usize, columns: Option<Columns>) -> Reached {
        let node = &self.datasets[place];
        let columns = columns.map(|columns| match columns.contains(EVERY_COLUMN) {
            true if node.columns.is_empty() => vec![EVERY_COLUMN.to_owned()],
            true => node.columns.clone(),
            false => columns.into_iter().map(str::to_owned).collect(),
        });
        Reached {
            place,
            name: node.name.clone(),
            namespace: node.namespace.clone(),
            label: node.label.clone(),
            aliases: node.aliases.clone(),
            kind: node.kind,
            distance,
            owners: node.owners.clone(),
            columns,
        }
    }
}

/// The columns at the far end of `edge` that are tied to these at the near end.
fn pass<'a>(edge: &'a Edge, columns: &Columns<'a>, direction: Direction) -> Columns<'a> {
    let Some(links) = &edge.columns else { return Columns::from([EVERY_COLUMN]) };
    let mut passed = Columns::new();
    if direction == Direction::Downstream && columns.iter().any(|column| edge.may_filter_by(column)) {
        passed.insert(EVERY_COLUMN);
    }
    for link in links {
        let destination = link.destination.as_deref();
        if link.source == EVERY_COLUMN && destination == Some(EVERY_COLUMN) {
            passed.extend(columns);
            continue;
        }
        let ends = (link.source.as_str(), destination.unwrap_or(EVERY_COLUMN));
        let (near, far) = if direction == Direction::Downstream { ends } else { (ends.1, ends.0) };
        if near == EVERY_COLUMN
            || columns.iter().any(|column| *column == EVERY_COLUMN || overlaps(column, near))
        {
            passed.insert(far);
        }
    }
    passed
}
