//! A backlog gives the results that its objects get one by one, however it is worked through.

use serde_json::Value;

use crate::sandbox::Sandbox;

/// Among ordinary objects: copies, new columns, wider values, and some that are empty or held.
fn object(number: u64) -> String {
    let id = number * 10;
    match number {
        9 | 10 | 30 => "id,n\n1,1\n2,2\n".to_owned(),
        12 => format!("id,n,note\n{id},1,new\n"),
        13 | 22 => String::new(),
        17 => format!("id,n\n{id},-1\n{},-2\n", id + 1),
        20 => format!("id,n\n{id},1.5\n{},2\n", id + 1),
        25 => format!("id,n,code\n{id},1,7\n"),
        26 => format!("id,n,code\n{id},1,7.5\n"),
        _ => (0..=number % 7)
            .fold("id,n\n".to_owned(), |text, row| format!("{text}{},{}\n", id + row, 5 - row.cast_signed())),
    }
}

fn lake(settings: &str, rule: &str) -> Sandbox {
    let sandbox = Sandbox::configured(&format!("rules = 'r.dqdl'\nhold_above = '50%'\n{settings}"));
    sandbox.write("r.dqdl", &format!("Rules = [ColumnValues \"n\" > 0, {rule}]"));
    sandbox
}

fn verdict(result: &Value) -> [Value; 7] {
    ["run_id", "state", "rows", "rules", "hold", "notices", "widened"].map(|field| result[field].clone())
}

#[track_caller]
fn assert_as_one_by_one(settings: &str, rule: &str) {
    let (together, apart) = (lake(settings, rule), lake(settings, rule));
    let key = |number| format!("{number:02}.csv");
    let expected: Vec<_> =
        (0..36).map(|number| verdict(&apart.load(&key(number), &object(number)))).collect();
    (0..36).for_each(|number| together.write(&format!("lake/landing/t/{}", key(number)), &object(number)));

    let results = together.lakegate(&["run", "--json"]).documents();
    assert_eq!(Vec::from_iter(results.iter().map(verdict)), expected);
    for query in [
        "SELECT * FROM t ORDER BY id",
        "SELECT run_id, line FROM quarantine.t ORDER BY 1, 2",
        "SELECT run_id FROM system.monitoring.runs ORDER BY started_at",
    ] {
        assert_eq!(together.csv(query), apart.csv(query), "{query}");
    }
    together.ok(&["reconcile", "t"]);
}

#[test]
fn objects_that_are_gated_side_by_side_keep_their_order() {
    assert_as_one_by_one("", "RowCount > 0");
}

#[test]
fn so_do_those_that_share_a_snapshot() {
    assert_as_one_by_one("table_format = 'iceberg'", "RowCount > 0");
}

#[test]
fn each_object_has_those_before_it_in_its_history() {
    assert_as_one_by_one("", "RowCount >= avg(last(3))");
}

#[test]
fn a_quarantine_that_is_written_while_its_object_is_read_is_whole() {
    let sandbox = Sandbox::configured(
        "hold_above = '100%'\nexpect = [{ name = 'e', sql = 'id < 0', on_violation = 'quarantine' }]",
    );
    let padding = "x".repeat(10_000);
    let content = (0..1200).fold("id,text\n".to_owned(), |text, id| text + &format!("{id},{padding}\n"));
    let result = sandbox.load("a.csv", &content);

    let found = sandbox.csv("SELECT run_id, count(DISTINCT line) AS lines FROM quarantine.t GROUP BY 1");
    assert_eq!(found, format!("run_id,lines\n{},1200\n", result["run_id"].as_str().unwrap()));
    sandbox.ok(&["reconcile", "t"]);
}
