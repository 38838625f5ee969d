//! The lineage graph, with each run once however many edges it made.

use std::collections::HashMap;
use std::sync::Arc;

use lakegate_lineage::{ColumnEdge, Graph, Job, Node, RunSummary};
use serde::Serialize;

#[derive(Serialize)]
pub(crate) struct Lineage {
    nodes: Vec<Node>,
    jobs: Vec<Job>,
    runs: Vec<Arc<RunSummary>>,
    edges: Vec<Edge>,
}

/// The numbers are places in the lists of [`Lineage`].
#[derive(Serialize)]
struct Edge {
    source: usize,
    destination: usize,
    job: usize,
    run: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    columns: Option<Vec<ColumnEdge>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rows: Option<u64>,
}

impl From<Graph> for Lineage {
    fn from(Graph { datasets, jobs, edges }: Graph) -> Self {
        let (mut runs, mut places) = (Vec::new(), HashMap::new());
        let edges = edges.into_iter().map(
            |lakegate_lineage::Edge { source, destination, job, run, columns, rows }| {
                let run = *places.entry(Arc::as_ptr(&run)).or_insert_with(|| {
                    runs.push(run);
                    runs.len() - 1
                });
                Edge { source, destination, job, run, columns, rows }
            },
        );
        Self { nodes: datasets, jobs, edges: edges.collect(), runs }
    }
}
