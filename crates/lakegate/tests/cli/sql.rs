//! `lakegate sql`: queries.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const CONFIG: &str = r#"lake = "lake"
[datasets.empty]
[datasets.orders]
table = "sales.orders"
partition_by = ["$event_date"]
columns = { total = "decimal(8,2)", day = "date", at = "timestamp", tags = "map<string,bigint>" }
expect = [{ name = "positive", sql = "total > 0" }]
"#;
const ORDERS: &str = r#"{"id": 1, "total": 5.5, "Full Name": "=1+1", "to": {"city": "Oslo"}}
{"id": 2, "total": 7, "Full Name": "", "to": null}
{"id": 3, "total": -1.25, "Full Name": "NA", "to": {"city": "Rome"}, "day": "2025-01-02", "at": "2025-01-02T03:04:05.5Z", "tags": {"a": 1}}
{"id": 4, "total": "much"}
"#;
const NOW: &str = "2025-03-01T10:00:00Z";

fn lake() -> Sandbox {
    let sandbox = Sandbox::with(&[("lakegate.toml", CONFIG), ("lake/landing/orders/a.jsonl", ORDERS)]);
    let ran = sandbox.lakegate(&["run", "--now", NOW]);
    assert_eq!(ran.status, 0, "{}", ran.stderr);
    sandbox
}

#[track_caller]
pub(crate) fn rows(sandbox: &Sandbox, sql: &str) -> Value {
    let ran = sandbox.lakegate(&["sql", sql, "--json", "--now", NOW]);
    assert_eq!(ran.status, 0, "{}", ran.stderr);
    ran.documents().into()
}

#[test]
fn a_dataset_has_its_own_name_and_its_tables() {
    let sandbox = lake();
    for name in ["orders", "ORDERS", "sales.orders", r#"default_glue_catalog."sales".orders"#] {
        let sql = format!(r#"SELECT id, "Full Name", $event_date FROM {name} WHERE orders.to.city = 'Oslo'"#);
        assert_eq!(rows(&sandbox, &sql), json!([{"id": 1, "full_name": "=1+1", "event_date": "2025-03-01"}]));
    }
    let renamed = r#"SELECT trim("Full Name") AS "Full Name" FROM orders WHERE id = 1"#;
    assert_eq!(rows(&sandbox, renamed), json!([{"full_name": "=1+1"}]));
    let joined = "WITH o AS (SELECT id FROM orders) SELECT a.id, b.id FROM o a JOIN o b ON a.id < b.id";
    assert_eq!(rows(&sandbox, joined), json!([{"id": 1, "id_2": 2}]));
    assert_eq!(rows(&sandbox, "SELECT count(*) n FROM empty"), json!([{"n": 0}]));
}

#[test]
fn the_quarantine_has_typed_records_and_may_be_empty() {
    let sandbox = lake();
    let sql = "SELECT line, record.total * 2 t, year(record.day) y, minute(record.at) m, record.tags['a'] a, \
               record.full_name n, record.to.city c FROM quarantine.orders ORDER BY line";
    let typed = json!({"line": 3, "t": -2.5, "y": 2025, "m": 4, "a": 1, "n": "NA", "c": "Rome"});
    let malformed = json!({"line": 4, "t": null, "y": null, "m": null, "a": null, "n": null, "c": null});
    assert_eq!(rows(&sandbox, sql), json!([typed, malformed]));
    let fields = "SELECT record.id, record.to.city FROM quarantine.orders WHERE line = 3";
    assert_eq!(rows(&sandbox, fields), json!([{"id": 3, "city": "Rome"}]));
    assert_eq!(rows(&sandbox, "SELECT failed, record.id FROM quarantine.empty"), json!([]));
}

#[test]
fn a_system_column_is_named_in_double_quotes() {
    let sql = r#"SELECT "$commit_time" FROM system.monitoring.expectations_report ORDER BY "$commit_time""#;
    let found = rows(&lake(), sql);
    assert!(found[0]["$commit_time"].as_str().unwrap().starts_with("2025-03-01T10:00:00"), "{found}");
}

#[test]
fn csv_tells_null_from_empty_and_holds_no_formula() {
    let sql = r#"SELECT -id AS "@id", full_name, to FROM orders ORDER BY id"#;
    let csv = lake().lakegate(&["sql", sql, "--format", "csv"]).stdout;
    assert_eq!(csv, "'@id,full_name,to\n-1,'=1+1,\"{\"\"city\"\":\"\"Oslo\"\"}\"\n-2,\"\",\n");
}

#[test]
fn tables_are_listed_described_and_shown() {
    let script = "SHOW TABLES; DESCRIBE quarantine.orders; SELECT id, total, to, chr(27) e FROM orders; \
                  SELECT id FROM orders WHERE id > 9";
    insta::assert_snapshot!(lake().transcript(&["sql", script]));
}

#[test]
fn mistakes_are_shown_in_full_and_nothing_but_tables_is_read() {
    let sandbox = lake();
    let mistakes = [
        "SELECT $event_date,\n  nosuch(id) FROM orders",
        "SELECT * FROM order",
        "SELECT * FROM 'lake/landing/orders/a.jsonl'",
        "SELECT * FROM read_csv('lakegate.toml')",
        "CREATE EXTERNAL TABLE t STORED AS CSV LOCATION 'lakegate.toml'",
        "COPY orders TO 'out.csv'",
        r#"SELECT id FROM orders WHERE to.city = "Oslo""#,
        "SELECT (SELECT id FROM orders) x",
    ];
    insta::assert_snapshot!(mistakes.map(|sql| sandbox.transcript(&["sql", sql])).join("\n\n"));
}

#[test]
fn a_whole_number_never_wraps_around() {
    let sandbox = Sandbox::configured("columns = { small = 'int' }");
    sandbox.load("a.csv", &format!("part,n,small\na,{},2000000000\na,5,1\nb,-10,1\nb,,1\n", i64::MAX));
    for (query, cause) in [
        ("SELECT n + 1 FROM t", "too many digits"),
        ("SELECT count(*) FROM t WHERE n * n > 0", "too many digits"),
        ("SELECT abs(-n - 1) FROM t", "too many digits"),
        ("SELECT sum(n) FROM t GROUP BY part", "too large for a bigint"),
        ("SELECT sum(n) OVER (PARTITION BY part) FROM t", "too large for a bigint"),
        ("SELECT (SELECT sum(DISTINCT n) FROM t WHERE n > 0)", "too large for a bigint"),
    ] {
        let ran = sandbox.lakegate(&["sql", query]);
        assert!(ran.status == 2 && ran.stderr.contains(cause), "{query}: {}{}", ran.stdout, ran.stderr);
    }
    let fitting = "SELECT sum(n) AS n, max(small + small) AS twice, sum(small) / count(*) AS mean FROM t";
    assert_eq!(
        rows(&sandbox, fitting),
        json!([{"n": i64::MAX - 5, "twice": 4_000_000_000_u64, "mean": 500_000_000.75}])
    );
    let computed = "SELECT abs(-small) + 1 AS k, grouping(abs(-small) + 1) AS g FROM t WHERE small = 1 GROUP BY CUBE (abs(-small) + 1) ORDER BY 1";
    assert_eq!(rows(&sandbox, computed), json!([{"k": null, "g": 1}, {"k": 2, "g": 0}]));
    let united = "SELECT small * small AS x FROM t UNION SELECT small FROM t ORDER BY 1 DESC LIMIT 1";
    assert_eq!(rows(&sandbox, united), json!([{"x": 4_000_000_000_000_000_000_u64}]));
    let sliding = "SELECT sum(DISTINCT small) OVER (ORDER BY small ROWS 1 PRECEDING) AS s FROM t ORDER BY s DESC LIMIT 1";
    assert_eq!(rows(&sandbox, sliding), json!([{"s": 2_000_000_001}]));
    let rolled = "SELECT part, sum(small) AS s FROM t GROUP BY ROLLUP (part) HAVING sum(small) > 2 ORDER BY sum(small)";
    assert_eq!(
        rows(&sandbox, rolled),
        json!([{"part": "a", "s": 2_000_000_001}, {"part": null, "s": 2_000_000_003}])
    );
}
