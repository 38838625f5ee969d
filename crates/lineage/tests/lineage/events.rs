//! Events in few words, and graphs as short lists.

use lakegate_lineage::{Declared, Direction, Facts, Graph, Name};
use serde_json::{Value, json};

pub(crate) fn time(second: u32) -> String {
    format!("2025-03-01T{:02}:{:02}:{:02}Z", second / 3600, second / 60 % 60, second % 60)
}

pub(crate) fn dataset(name: &str) -> Value {
    json!({"namespace": "db", "name": name})
}

/// `run` is `JOB/ID`, and `flow` is like `a b > c`.
pub(crate) fn event(second: u32, state: &str, run: &str, flow: &str) -> Value {
    let (inputs, outputs) = flow.split_once('>').unwrap_or_default();
    let datasets = |names: &str| names.split_whitespace().map(dataset).collect::<Value>();
    json!({
        "eventTime": time(second),
        "eventType": state,
        "run": {"runId": run},
        "job": {"namespace": "jobs", "name": run.split('/').next()},
        "inputs": datasets(inputs),
        "outputs": datasets(outputs),
    })
}

/// Sets the value at a path such as `outputs.0.facets.schema`.
pub(crate) fn with(mut event: Value, path: &str, value: Value) -> Value {
    *path.split('.').fold(&mut event, |at, step| match step.parse::<usize>() {
        Ok(index) => &mut at[index],
        Err(_) => &mut at[step],
    }) = value;
    event
}

pub(crate) fn owned_by(owner: &str) -> Value {
    json!({"owners": [{"name": owner}]})
}

pub(crate) fn facts(events: &[Value]) -> Facts {
    let mut facts = Facts::default();
    events.iter().for_each(|event| facts.add(event.to_string().as_bytes()).unwrap());
    facts
}

pub(crate) fn graph(events: &[Value]) -> Graph {
    Graph::new(facts(events), &Declared::default())
}

pub(crate) fn edges(graph: &Graph) -> Vec<String> {
    let name = |place: usize| &graph.datasets[place].name;
    graph.edges.iter().map(|edge| format!("{}>{}", name(edge.source), name(edge.destination))).collect()
}

pub(crate) fn downstream(graph: &Graph, name: &str) -> Vec<String> {
    let impact = graph.impact(graph.find(name).unwrap(), None, Direction::Downstream);
    impact.datasets.into_iter().map(|each| each.name).collect()
}

pub(crate) fn named(name: &Name) -> Value {
    json!({"namespace": name.namespace, "name": name.name})
}
