//! The gate's own edges, and the questions about them.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const CONFIG: &str = r#"
lake = "lake"

[datasets.orders]
owner = "payments"
table = "sales.orders"
clean = { gross = "`Net Total` * 2" }

[consumers.revenue]
inputs = ["sales.orders"]
columns = { "sales.orders" = ["gross"] }
owner = "finance"
"#;

fn gated() -> Sandbox {
    let sandbox = Sandbox::with(&[
        ("lakegate.toml", CONFIG),
        ("lake/landing/orders/a.csv", "id,Net Total\n1,5\n2,6\n"),
    ]);
    assert_eq!(sandbox.lakegate(&["run"]).status, 0);
    sandbox
}

fn ask(sandbox: &Sandbox, question: &str) -> Vec<Value> {
    let arguments: Vec<_> = ["--json", "lineage"].into_iter().chain(question.split(',')).collect();
    let ran = sandbox.lakegate(&arguments);
    assert_eq!(ran.status, 0, "{}", ran.stderr);
    ran.documents()
}

fn each(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

#[test]
fn impact_reaches_from_landing_to_a_dashboard() {
    let sandbox = gated();
    let impact = &ask(&sandbox, "impact,lake/landing/orders,--column,Net Total")[0];
    assert_eq!(each(&impact["datasets"], "label"), json!(["orders", "quarantine.orders", "revenue"]));
    assert_eq!(impact["datasets"][0]["columns"], json!(["gross", "net_total"]));
    assert_eq!(impact["owners"], json!(["finance", "payments"]));

    let nothing = json!({"version": 1, "datasets": [], "jobs": [], "owners": []});
    assert_eq!(ask(&sandbox, "impact,orders,--column,id")[0], nothing);
    assert_eq!(ask(&sandbox, "impact,revenue")[0], nothing);
    let sources = &ask(&sandbox, "impact,revenue,--upstream")[0]["datasets"];
    assert_eq!(each(sources, "label"), json!(["orders", "landing.orders"]));
}

#[test]
fn the_gates_edge_knows_its_run() {
    let sandbox = gated();
    let edge = &ask(&sandbox, "graph")[0]["edges"][0];
    assert_eq!((&edge["rows"], &edge["run"]["state"]), (&json!(2), &json!("COMPLETE")));
    assert_eq!(edge["owners"], json!(["payments"]));
    assert_eq!(each(&ask(&sandbox, "orphans").into(), "column"), json!(["id", "net_total"]));
    assert!(ask(&sandbox, "cycles").is_empty());
}

#[test]
fn an_unknown_name_is_an_error_and_not_an_empty_answer() {
    let ran = gated().lakegate(&["lineage", "impact", "ordres"]);
    assert_eq!(ran.status, 2);
    assert!(ran.stderr.contains("did you mean `orders`?"), "{}", ran.stderr);
}

#[test]
fn damaged_lineage_is_named_and_stops_no_run() {
    let sandbox = gated();
    sandbox.write("lake/_lakegate/lineage/current.json", "{");
    sandbox.write("lake/landing/orders/b.csv", "id,Net Total\n3,7\n");
    assert_eq!(sandbox.lakegate(&["run"]).status, 0);
    let ran = sandbox.lakegate(&["lineage", "graph"]);
    assert_eq!(ran.status, 2);
    assert!(ran.stderr.contains("current.json`: it is damaged"), "{}", ran.stderr);
}
