//! `MERGE INTO` an Iceberg table.

use chrono::Utc;
use lakegate_audit::pushdown::{Merged, SqlEngine, Upsert, merge};

use super::{table, trino};

#[test]
#[ignore = "needs Trino: make test-trino"]
fn a_merge_run_twice_leaves_each_key_once() {
    let trino = trino();
    let run = |sql: &str| trino.query(sql).unwrap();
    let cells = |sql: &str| run(sql).into_iter().flatten().map(Option::unwrap_or_default).collect::<Vec<_>>();
    run("CREATE SCHEMA IF NOT EXISTS iceberg.shop");
    for name in ["iceberg.shop.latest", "iceberg.shop.first", "default.events"] {
        run(&format!("DROP TABLE IF EXISTS {name}"));
    }
    run("CREATE TABLE default.events (id bigint, version smallint, \"it's\" varchar, at timestamp(3))");
    run(
        "INSERT INTO default.events VALUES (1, 1, 'a', TIMESTAMP '2026-01-01 10:00:00'), (1, 1, 'a', NULL), \
         (2, 2, 'new', NULL), (2, 1, 'old', NULL), (NULL, 1, 'no key', NULL)",
    );
    let latest = Upsert {
        source: table("default", "events"),
        target: table("shop", "latest"),
        catalog: Some("iceberg".into()),
        location: None,
        key: vec!["ID".into()],
        latest_by: Some("version".into()),
        delete_when: None,
        has_placeholders: false,
    };
    let first = Upsert { target: table("shop", "first"), latest_by: None, ..latest.clone() };
    for upsert in [&latest, &latest, &first] {
        assert_eq!(merge(&trino, upsert, Utc::now()).unwrap(), Merged { rows: 2, unkeyed: 1 });
    }
    assert_eq!(cells("SELECT \"it's\" FROM iceberg.shop.latest ORDER BY id"), ["a", "new"]);

    // The source gains a column, a newer version, a stale one and a new key.
    run("DROP TABLE default.events");
    run("CREATE TABLE default.events (id, version, \"it's\", extra) AS \
         VALUES (1, 2, 'b', 'x'), (2, 1, 'stale', 'y'), (3, 1, 'c', 'z')");
    for upsert in [&latest, &first] {
        assert_eq!(merge(&trino, upsert, Utc::now()).unwrap(), Merged { rows: 3, unkeyed: 0 });
    }
    assert_eq!(
        cells("SELECT \"it's\", extra FROM iceberg.shop.latest ORDER BY id"),
        ["b", "x", "new", "", "c", "z"]
    );
    assert_eq!(cells("SELECT \"it's\" FROM iceberg.shop.first WHERE id = 1"), ["a"]);
}

#[test]
#[ignore = "needs Trino: make test-trino"]
fn deletes_and_placeholders_are_applied() {
    let trino = trino();
    let run = |sql: &str| trino.query(sql).unwrap();
    run("CREATE SCHEMA IF NOT EXISTS iceberg.shop");
    for name in ["iceberg.shop.current", "default.changes"] {
        run(&format!("DROP TABLE IF EXISTS {name}"));
    }
    run("CREATE TABLE default.changes (id bigint, seq bigint, op varchar, v varchar)");
    let upsert = Upsert {
        source: table("default", "changes"),
        target: table("shop", "current"),
        catalog: Some("iceberg".into()),
        location: None,
        key: vec!["id".into()],
        latest_by: Some("seq".into()),
        delete_when: Some("op = \"D\"".into()),
        has_placeholders: true,
    };
    let after = |changes: &str| {
        run(&format!(
            "INSERT INTO default.changes VALUES {}",
            changes.replace('?', "'__debezium_unavailable_value'")
        ));
        merge(&trino, &upsert, Utc::now()).unwrap();
        run("SELECT format('%s %s', id, v) FROM iceberg.shop.current ORDER BY id")
            .into_iter()
            .flatten()
            .flatten()
            .collect::<Vec<_>>()
    };
    assert_eq!(
        after("(1, 1, 'I', 'a'), (2, 1, 'I', 'b'), (3, 5, 'D', NULL), (4, 1, NULL, NULL)"),
        ["1 a", "2 b", "4 null"]
    );
    assert_eq!(
        after("(1, 2, 'U', ?), (2, 2, 'D', NULL), (3, 4, 'U', 'late'), (4, 2, 'U', ?)"),
        ["1 a", "4 null"]
    );
}
