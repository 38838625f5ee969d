//! One node for all the names of a dataset.

use lakegate_lineage::{Declared, Folder, Graph, Kind, Name};
use serde_json::{Value, json};

use crate::events::{downstream, edges, event, facts, graph, named, time, with};

const GLUE: &str = "arn:aws:glue:eu-west-1:111122223333";
const ATHENA: &str = "awsathena://athena.eu-west-1.amazonaws.com";

fn reads(name: &Name, output: &str) -> Value {
    with(event(1, "COMPLETE", &format!("{output}/1"), &format!("_ > {output}")), "inputs.0", named(name))
}

fn link(path: &str, table: &Name) -> Value {
    let identifiers = json!([with(named(table), "type", json!("TABLE"))]);
    let dataset = json!({"namespace": "s3a://lake", "name": path, "facets": {"symlinks": {"identifiers": identifiers}}});
    json!({"eventTime": time(9), "dataset": dataset})
}

#[test]
fn links_join_names_transitively_and_without_case() {
    let (glue, other) = (Name::new(GLUE, "table/sales/orders"), Name::new("warehouse", "Sales.Orders"));
    let graph = graph(&[
        reads(&glue, "x"),
        reads(&other, "y"),
        reads(&Name::table("SALES.orders"), "z"),
        link("/orders/", &glue),
        link("orders", &Name::new("warehouse", "SALES.ORDERS")),
    ]);
    assert_eq!(edges(&graph), ["orders>x", "orders>y", "orders>z"]);
    for name in ["sales.orders", "s3://lake/orders/day=1", "orders"] {
        assert_eq!(downstream(&graph, name), ["x", "y", "z"]);
    }
}

#[test]
fn two_catalogs_are_one_only_if_the_config_says_so() {
    let events = [
        reads(&Name::new(GLUE, "table/sales/orders"), "x"),
        reads(&Name::new(ATHENA, "AwsDataCatalog.sales.orders"), "y"),
    ];
    assert!(graph(&events).find("sales.orders").unwrap_err().to_string().contains("may mean"));
    let declared = Declared { catalogs: vec![GLUE.into(), ATHENA.into()], ..Declared::default() };
    assert_eq!(downstream(&Graph::new(facts(&events), &declared), "sales.orders"), ["x", "y"]);
}

#[test]
fn a_file_in_a_folder_of_the_gate_is_that_folder() {
    let at = |key| Name::new("s3://lake", key);
    let folder = Folder {
        name: at("orders"),
        tables: vec![],
        kind: Kind::Curated,
        gate: "orders".into(),
        owner: None,
    };
    let events = [reads(&at("orders/a.parquet"), "x"), reads(&at("orders-old/a.parquet"), "y")];
    let graph = Graph::new(facts(&events), &Declared { folders: vec![folder], ..Declared::default() });
    assert_eq!(edges(&graph), ["orders>x", "orders-old/a.parquet>y"]);
}
