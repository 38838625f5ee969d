//! Datasets, jobs and the edges between them, as they are now.

mod build;
mod edges;
mod filters;
mod find;
mod health;
mod identity;
mod impact;
mod render;

use std::sync::Arc;

use chrono::{DateTime, Utc};
use serde::Serialize;

pub use self::build::{Declared, Folder};
pub use self::find::NotFound;
pub use self::health::Orphan;
pub use self::impact::{Direction, Impact, Reached};
use crate::{ColumnEdge, Name, RunState};

/// The lineage of a lake. Every list is in an order that does not depend on the order of the events.
#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Graph {
    /// A dataset is one node under all its names.
    pub datasets: Vec<Node>,
    /// Also those that only start other jobs.
    pub jobs: Vec<Job>,
    /// One for each source, destination and job.
    pub edges: Vec<Edge>,
}

/// A table, a folder, a file or a dashboard.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Node {
    pub namespace: String,
    pub name: String,
    pub label: String,
    pub aliases: Vec<Name>,
    pub kind: Kind,
    /// The gate's dataset that it is a folder of.
    pub gate: Option<String>,
    /// Its own, or else those of the jobs that write it.
    pub owners: Vec<String>,
    /// Empty if they are not known.
    pub columns: Vec<String>,
    /// Of its last quality check, if it has had one.
    pub failed_assertions: Option<Vec<String>>,
    /// Those of them that only warn, which are not among the failed.
    pub warned_assertions: Vec<String>,
    /// Where a person finds a consumer.
    pub url: Option<String>,
    /// Whether it was dropped, and has not been written since.
    pub dropped: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Landing,
    Curated,
    Quarantine,
    /// Declared in the config.
    Consumer,
    #[default]
    Dataset,
}

/// A task, a query or an application.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Job {
    /// Its scheduler.
    pub namespace: String,
    /// Unique there.
    pub name: String,
    /// Its own, or else those of its nearest parent that has any.
    pub owners: Vec<String>,
    /// None if it is only declared.
    pub last_run_at: Option<DateTime<Utc>>,
    /// Of that run.
    pub state: Option<RunState>,
    /// The datasets that it reads without writing anything, as a report does.
    pub reads: Vec<usize>,
}

/// Data flows from one dataset to another. The numbers are places in the lists of the graph.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Edge {
    pub source: usize,
    pub destination: usize,
    pub job: usize,
    /// The run that the edge is known from.
    pub run: Arc<RunSummary>,
    /// None if nothing is known, and so any column may matter.
    pub columns: Option<Vec<ColumnEdge>>,
    /// Written to the destination by that run.
    pub rows: Option<u64>,
}

/// What is known of a run. All is empty for an edge that is only declared.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct RunSummary {
    /// OpenLineage's `runId`.
    pub id: Option<String>,
    pub state: Option<RunState>,
    pub started_at: Option<DateTime<Utc>>,
    pub ended_at: Option<DateTime<Utc>>,
    pub duration_ms: Option<u64>,
    /// The Airflow DAG, or else the outermost parent job.
    pub dag: Option<String>,
    pub task: Option<String>,
    pub dag_run: Option<String>,
    /// The beginning of its SQL.
    pub query: Option<String>,
    /// The beginning of Spark's logical plan.
    pub plan: Option<String>,
}

impl Node {
    pub fn id(&self) -> Name {
        Name::new(&*self.namespace, &*self.name)
    }
}

impl Graph {
    fn edges_by_dataset(&self, direction: Direction) -> Vec<Vec<&Edge>> {
        let mut edges = vec![Vec::new(); self.datasets.len()];
        self.edges.iter().for_each(|edge| edges[direction.ends(edge).0].push(edge));
        edges
    }
}

/// Whether two columns are the same, or one is a field of the other.
fn overlaps(a: &str, b: &str) -> bool {
    a.split('.').zip(b.split('.')).all(|(a, b)| a.eq_ignore_ascii_case(b))
}

pub(crate) const EVERY_COLUMN: &str = "*";
