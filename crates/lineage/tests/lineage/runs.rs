//! Which runs make the edges, and what an edge knows.

use lakegate_lineage::{Facts, RunState};
use serde_json::json;

use crate::events::{edges, event, graph, owned_by, with};

#[test]
fn a_success_replaces_only_its_own_jobs_edges_into_its_destination() {
    let graph = graph(&[
        event(1, "COMPLETE", "load/1", "a > x y"),
        event(2, "COMPLETE", "other/1", "c > x"),
        event(3, "COMPLETE", "load/2", "b > x"),
    ]);
    assert_eq!(edges(&graph), ["a>y", "b>x", "c>x"]);
}

#[test]
fn a_failure_replaces_nothing_and_a_running_job_only_adds() {
    let first = event(1, "COMPLETE", "load/1", "a > x");
    assert_eq!(edges(&graph(&[first.clone(), event(2, "FAIL", "load/2", "b > x")])), ["a>x"]);
    assert_eq!(edges(&graph(&[first, event(2, "START", "load/2", "b > x")])), ["a>x", "b>x"]);
    assert_eq!(edges(&graph(&[event(2, "ABORT", "load/2", "b > x")])), ["b>x"]);
}

#[test]
fn other_neither_ends_a_run_nor_makes_it_the_latest() {
    let graph = graph(&[
        event(1, "COMPLETE", "load/1", "a > x"),
        event(2, "COMPLETE", "load/2", "b > x"),
        event(3, "OTHER", "load/1", ""),
        event(4, "OTHER", "load/2", "c >"),
    ]);
    assert_eq!(edges(&graph), ["b>x", "c>x"]);
    assert_eq!(graph.edges[0].run.state, Some(RunState::Complete));
}

#[test]
fn times_are_compared_as_times() {
    let earlier =
        with(event(0, "COMPLETE", "load/1", "a > x"), "eventTime", json!("2025-03-01T02:00:00+02:00"));
    assert_eq!(edges(&graph(&[event(1, "COMPLETE", "load/2", "b > x"), earlier])), ["b>x"]);
}

#[test]
fn a_snapshot_and_a_job_event_say_all_there_is() {
    let pattern = json!({"emissionPattern": {"eventContentMode": "COMPLETE_SNAPSHOT"}});
    let snapshot = |second, flow| {
        with(event(second, "RUNNING", "stream/1", flow), "job.facets.jobType", pattern.clone())
    };
    assert_eq!(edges(&graph(&[snapshot(2, "b > x"), snapshot(1, "a > x")])), ["b>x"]);

    let declared = |second, flow| with(event(second, "", "view/", flow), "run", json!(null));
    let graph = graph(&[declared(2, "b > x"), declared(1, "a > y")]);
    assert_eq!(edges(&graph), ["b>x"]);
    assert_eq!(graph.jobs[0].last_run_at, None);
}

#[test]
fn an_edge_knows_the_task_and_the_owner_above_its_run() {
    let parent =
        |job: &str| json!({"job": {"namespace": "jobs", "name": job}, "run": {"runId": format!("{job}/1")}});
    let mut action = with(event(10, "START", "insert/1", "a >"), "run.facets.parent", parent("daily.load"));
    action["run"]["facets"]["parent"]["root"] = parent("daily");
    let graph = graph(&[
        with(event(0, "START", "daily/1", ""), "job.facets.ownership", owned_by("team:data")),
        with(event(1, "START", "daily.load/1", ""), "run.facets.parent", parent("daily")),
        with(action, "job.facets.sql", json!({"query": "INSERT INTO x SELECT * FROM a"})),
        with(
            event(11, "RUNNING", "insert/1", "> x"),
            "outputs.0.outputFacets.outputStatistics.rowCount",
            json!(7),
        ),
        event(12, "COMPLETE", "insert/1", ""),
    ]);
    let (edge, text) = (&graph.edges[0], |text: &str| Some(text.to_owned()));
    assert_eq!(
        (&edge.run.dag, &edge.run.task, &edge.run.dag_run),
        (&text("daily"), &text("load"), &text("daily/1"))
    );
    assert_eq!((edge.run.duration_ms, edge.rows), (Some(2000), Some(7)));
    assert_eq!(edge.run.query, text("INSERT INTO x SELECT * FROM a"));
    assert_eq!(graph.datasets[edge.destination].owners, ["team:data"]);
}

#[test]
fn an_absent_facet_changes_nothing_and_a_deleted_one_is_gone() {
    let owned = with(event(1, "COMPLETE", "load/1", "a > x"), "job.facets.ownership", owned_by("ada"));
    let silent = event(2, "COMPLETE", "load/2", "a > x");
    assert_eq!(graph(&[owned.clone(), silent.clone()]).jobs[0].owners, ["ada"]);
    let deleted =
        with(silent, "job.facets.ownership", json!({"_deleted": true, "owners": [{"name": "ada"}]}));
    assert!(graph(&[owned, deleted]).jobs[0].owners.is_empty());
}

#[test]
fn a_bad_facet_is_passed_over_and_a_bad_event_leaves_nothing() {
    let odd = with(event(1, "COMPLETE", "load/1", "a > x"), "outputs.0.facets.columnLineage", json!([1]));
    assert_eq!(graph(std::slice::from_ref(&odd)).edges[0].columns, None);
    for (path, value, cause) in [
        ("eventTime", json!("yesterday"), "`eventTime`"),
        ("eventType", json!("DONE"), "`eventType`"),
        ("job", json!(null), "needs a `job`"),
        ("inputs.0", json!({"name": "a"}), "`namespace`"),
    ] {
        let mut facts = Facts::default();
        let error = facts.add(with(odd.clone(), path, value).to_string().as_bytes()).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
        assert!(facts.is_empty());
    }
}
