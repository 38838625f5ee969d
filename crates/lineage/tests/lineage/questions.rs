//! Impact, cycles, orphans and drawings.

use lakegate_lineage::{Direction, Graph};
use serde_json::{Value, json};

use crate::events::{dataset, downstream, event, graph, owned_by, time, with};

fn schema(columns: &[&str]) -> Value {
    json!({"fields": columns.iter().map(|name| json!({"name": name})).collect::<Value>()})
}

/// `sales` sums `orders.total` where `orders.status` says so. `copy` is all of it, and `chart` is made somehow.
fn mart() -> Graph {
    let field = |table, name| with(dataset(table), "field", json!(name));
    let lineage = json!({
        "fields": {
            "revenue": {"inputFields": [field("orders", "total")]},
            "town": {"inputFields": [field("orders", "address.town")]},
        },
        "dataset": [field("orders", "status")],
    });
    let facets = json!({"columnLineage": lineage, "schema": schema(&["revenue", "town"])});
    let sums = with(event(1, "COMPLETE", "sums/1", "orders > sales"), "outputs.0.facets", facets);
    let all = json!({"fields": {"*": {"inputFields": [field("sales", "*")]}}});
    graph(&[
        with(sums, "inputs.0.facets.schema", schema(&["total", "address", "status", "note"])),
        with(event(2, "COMPLETE", "copies/1", "sales > copy"), "outputs.0.facets.columnLineage", all),
        with(event(3, "COMPLETE", "draws/1", "copy > chart"), "outputs.0.facets.ownership", owned_by("ada")),
        with(event(4000, "COMPLETE", "mails/1", "copy >"), "job.facets.ownership", owned_by("bob")),
    ])
}

fn columns(graph: &Graph, name: &str, column: &str, direction: Direction) -> Vec<String> {
    let impact = graph.impact(graph.find(name).unwrap(), Some(column), direction);
    impact.datasets.into_iter().map(|it| format!("{}: {}", it.name, it.columns.unwrap().join(" "))).collect()
}

#[test]
fn a_column_reaches_what_is_made_of_it_and_all_where_that_is_unknown() {
    let (graph, down) = (mart(), Direction::Downstream);
    assert_eq!(columns(&graph, "orders", "TOTAL", down), ["sales: revenue", "copy: revenue", "chart: *"]);
    assert_eq!(columns(&graph, "orders", "address", down)[0], "sales: town");
    assert_eq!(columns(&graph, "orders", "status", down)[0], "sales: revenue town");
    assert!(columns(&graph, "orders", "note", down).is_empty());
    assert_eq!(
        columns(&graph, "copy", "town", Direction::Upstream),
        ["sales: town", "orders: address.town status"]
    );
    let slip = graph.check_column(graph.find("orders").unwrap(), "totl").unwrap_err();
    assert!(slip.to_string().ends_with("did you mean `total`?"));
}

#[test]
fn owners_include_those_who_only_read() {
    let graph = mart();
    let owners = |name| graph.impact(graph.find(name).unwrap(), None, Direction::Downstream).owners;
    assert_eq!(owners("orders"), ["ada", "bob"]);
    assert!(owners("chart").is_empty());
}

#[test]
fn orphans_are_what_nobody_is_known_to_use() {
    let orphans = mart().orphans(time(3).parse().unwrap());
    let found: Vec<_> =
        orphans.iter().map(|it| (it.kind, it.column.as_deref().unwrap_or(&it.name))).collect();
    let expected = [
        ("unread_table", "chart"),
        ("unused_column", "note"),
        ("stopped_job", "copies"),
        ("unused_job", "draws"),
        ("stopped_job", "sums"),
    ];
    assert_eq!(found, expected);
}

#[test]
fn loops_are_found_and_walked_once() {
    let flows = ["a > b", "b > c", "c > a", "c > d", "e > e"];
    let events: Vec<_> =
        flows.iter().map(|flow| event(1, "COMPLETE", &flow.replace(' ', ""), flow)).collect();
    let graph = graph(&events);
    assert_eq!(graph.cycles(), [vec![0, 1, 2], vec![4]]);
    assert_eq!(downstream(&graph, "a"), ["b", "c", "d"]);
    let tree = "a\n└── b  (a>b)\n    └── c  (b>c)\n        ├── a  (c>a)  see above\n        └── d  (c>d)\n";
    assert!(graph.tree().starts_with(tree), "{}", graph.tree());
    assert_eq!(graph.around(4).edges.len(), 1);
}

#[test]
fn names_stay_text_in_drawings() {
    let graph = graph(&[with(event(1, "COMPLETE", "load/1", "a > x"), "job.name", json!("\"];<b>\\\n"))]);
    assert!(graph.dot().contains(r#"n0 -> n1 [label="\"];<b>\\\\n"];"#), "{}", graph.dot());
    assert!(graph.mermaid().contains("n0 -->|\"#34;#93;#59;#60;b#62;#92;#10;\"| n1"));
}
