//! What is amiss in the shape of the graph: loops, and things that nobody uses.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;
use serde::Serialize;

use super::{Direction, EVERY_COLUMN, Graph, Kind, overlaps};

#[derive(Debug, PartialEq, Serialize)]
pub struct Orphan {
    /// `unread_table`, `unused_column`, `unused_job` or `stopped_job`.
    pub kind: &'static str,
    pub namespace: String,
    pub name: String,
    pub label: String,
    /// Of an `unused_column`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<String>,
    /// Of a job.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_run_at: Option<DateTime<Utc>>,
    pub owners: Vec<String>,
}

impl Graph {
    /// The groups of datasets in which each is made from all. A table that is made from itself is a group of one.
    pub fn cycles(&self) -> Vec<Vec<usize>> {
        let flow =
            DiGraphMap::<_, ()>::from_edges(self.edges.iter().map(|edge| (edge.source, edge.destination)));
        // Unlike petgraph's Tarjan, this does not recurse, so a long chain cannot overflow the stack.
        let mut groups = kosaraju_scc(&flow);
        groups.retain(|group| group.len() > 1 || flow.contains_edge(group[0], group[0]));
        groups.iter_mut().for_each(|group| group.sort_unstable());
        groups.sort();
        groups
    }

    /// The tables, columns and jobs that nobody is known to use, and the jobs that last ran before `stopped_before`.
    pub fn orphans(&self, stopped_before: DateTime<Utc>) -> Vec<Orphan> {
        let mut has_reader = vec![false; self.datasets.len()];
        self.jobs.iter().flat_map(|job| &job.reads).for_each(|place| has_reader[*place] = true);
        let mut is_unread = vec![false; self.datasets.len()];
        let mut orphans = Vec::new();

        for (place, (node, edges)) in
            self.datasets.iter().zip(self.edges_by_dataset(Direction::Downstream)).enumerate()
        {
            if !matches!(node.kind, Kind::Dataset | Kind::Curated) || node.dropped || has_reader[place] {
                continue;
            }
            let orphan = |kind, column| Orphan {
                kind,
                namespace: node.namespace.clone(),
                name: node.name.clone(),
                label: node.label.clone(),
                column,
                last_run_at: None,
                owners: node.owners.clone(),
            };
            let onward = edges.iter().filter(|edge| edge.destination != place);
            // One reader whose columns are not known may use any.
            let Some(links) = onward.map(|edge| edge.columns.as_ref()).collect::<Option<Vec<_>>>() else {
                continue;
            };
            if links.is_empty() {
                is_unread[place] = true;
                orphans.push(orphan("unread_table", None));
                continue;
            }
            let used = || links.iter().copied().flatten().map(|link| link.source.as_str());
            let unused = node
                .columns
                .iter()
                .filter(|it| !used().any(|used| used == EVERY_COLUMN || overlaps(used, it)))
                .filter(|it| !edges.iter().any(|edge| edge.may_filter_by(it)));
            orphans.extend(unused.map(|column| orphan("unused_column", Some(column.clone()))));
        }

        let mut feeds_nobody = BTreeMap::new();
        for edge in self.edges.iter().filter(|edge| self.datasets[edge.destination].kind != Kind::Quarantine)
        {
            *feeds_nobody.entry(edge.job).or_insert(true) &= is_unread[edge.destination];
        }
        for (place, job) in self.jobs.iter().enumerate() {
            let moves_data = feeds_nobody.contains_key(&place) || !job.reads.is_empty();
            let has_stopped = moves_data && job.last_run_at.is_some_and(|last| last < stopped_before);
            let is_unused = feeds_nobody.get(&place) == Some(&true);
            for (kind, _) in
                [("stopped_job", has_stopped), ("unused_job", is_unused)].into_iter().filter(|it| it.1)
            {
                orphans.push(Orphan {
                    kind,
                    namespace: job.namespace.clone(),
                    name: job.name.clone(),
                    label: job.name.clone(),
                    column: None,
                    last_run_at: job.last_run_at,
                    owners: job.owners.clone(),
                });
            }
        }
        orphans
    }
}
