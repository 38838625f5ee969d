use lakegate_engine::check_predicate;
use lakegate_model::Outcome::{Fail, Pass};
use lakegate_model::{Column, Schema};

use crate::trial::Trial;

#[track_caller]
fn assert_true(trial: &Trial, predicates: &[&str]) {
    for sql in predicates {
        trial.expect(sql).assert(Pass, &[]);
        trial.expect(&format!("NOT ({sql})")).assert(Fail, &[0]);
    }
}

#[test]
fn truth_values_patterns_and_fields_of_items() {
    let trial = Trial::on(r#"{"ok":true,"s":"5%_a\\!","o":[{"q":1,"p":{"x":"a"}},null,{"q":3}]}"#);
    assert_true(
        &trial,
        &[
            "ok = 1 AND 0 <> ok AND ok IN (1, 2) AND ok = 1.0 AND ok <=> 1",
            r"s LIKE '5!%!_a\\!!' ESCAPE '!' AND '5x' NOT LIKE '5!%' ESCAPE '!' AND s ILIKE '5#%_A%' ESCAPE '#'",
            "s LIKE ANY ('x%', '5%') AND s LIKE ALL ('5%', '%!') AND NOT (s LIKE ALL ('5%', 'x'))",
            "s LIKE SOME ('x', '5%') AND s LIKE ANY ('5%') AND s NOT LIKE ANY ('5%', 'x') AND s NOT LIKE ALL ('y', 'x')",
            "array_contains(o.q, 3) AND size(O.Q) = 3 AND o.q[1] IS NULL AND o.p.x[0] = 'a'",
            "typeof(o.q) = 'array<bigint>' AND typeof(ok) = 'boolean' AND typeof(o[0].p) = 'struct<x:string>'",
        ],
    );
    trial.rules(r#"CustomSql "select sum(o.q[2]) from primary" = 3"#).assert(Pass, &[]);
    assert!(trial.expect("size(o.z) = 1").message().contains("`z`"));
}

#[test]
fn json_and_spans_of_time() {
    let trial =
        Trial::on(r#"{"j":"{\"a\":[{\"b\":1},{\"b\":\"x\"}],\"c d\":null}","t":"1997-02-28 10:30:00"}"#);
    assert_true(
        &trial,
        &[
            r#"get_json_object(j, '$.a[1].b') = 'x' AND get_json_object(j, '$.a[*].b') = '[1,"x"]'"#,
            r#"get_json_object(j, '$[\'a\'][0]') = '{"b":1}' AND get_json_object(j, '$.c d') IS NULL"#,
            "get_json_object(t, '$') IS NULL AND get_json_object(j, 'a') IS NULL",
            "months_between(t, '1996-10-30') = 3.94959677 AND months_between(t, '1996-10-31') = 4",
            "timestampdiff(HOUR, t, '1997-03-01') = 13 AND timestampdiff(day, '1997-03-02', t) = -1",
            "timestampdiff(MONTH, '1997-01-31', t) = 0 AND timestampdiff(YEAR, t, '1995-02-28') = -2",
        ],
    );
}

#[test]
fn max_by_passes_over_null_keys() {
    let trial = Trial::on("v,k\n1,5\n2,9\n3,\n4,1\n");
    for (aggregate, value) in
        [("max_by(v, k)", 2), ("min_by(v, k)", 4), ("max_by(v, k) filter (where v <> 2)", 1)]
    {
        trial.rules(&format!(r#"CustomSql "select {aggregate} from primary" = {value}"#)).assert(Pass, &[]);
    }
}

#[test]
fn misuse_is_refused_at_its_place() {
    for (sql, place) in [
        ("max_by(a, b) = 1", "max_by"),
        ("timestampdiff(FORTNIGHT, a, b) = 1", "FORTNIGHT"),
        ("a LIKE 'x!' ESCAPE '!'", "'x!'"),
        ("a LIKE 'x' ESCAPE '!!'", "'!!'"),
    ] {
        assert_eq!(&sql[check_predicate(sql).unwrap_err().span], place);
    }
}

fn prices(rows: &str) -> Trial {
    let mut trial = Trial::on(format!("price,big\n{rows}"));
    let columns = [("price", "decimal(12,2)"), ("big", "decimal(38,2)")];
    let columns = columns.map(|(name, kind)| Column::new(name, kind.parse().expect("a valid type")));
    trial.known.stored = Some(Schema { columns: columns.into() });
    trial
}

#[test]
fn decimals_in_predicates() {
    assert_true(
        &prices("0.10,12345678901234567890.01\n"),
        &[
            "typeof(price) = 'decimal(12,2)'",
            "price = 0.1 AND price IN (0.10, 5) AND price BETWEEN 0.1 AND 0.2 AND price = '0.10'",
            "price * 3 = 0.3 AND price + 0.2 = 0.3 AND price / 4 = 0.025 AND round(price, 0) = 0",
            "big = '12345678901234567890.01' AND big <> '12345678901234567890.02'",
            "big = 12345678901234567890.01 AND big < 12345678901234567890.02",
        ],
    );
}

#[test]
fn decimals_in_rules() {
    let trial = prices("0.10,12345678901234567890.01\n0.20,12345678901234567890.02\n,1\n");
    for rule in [
        "Sum price = 0.3",
        "Mean price = 0.15",
        "IsUnique big",
        r#"CustomSql "select sum(price) from primary" = 0.3"#,
    ] {
        trial.rules(rule).assert(Pass, &[]);
    }
    trial.rules("ColumnValues price > 0.1").assert(Fail, &[0, 2]);
    trial.rules("ColumnValues big = 12345678901234567890.02").assert(Fail, &[0, 2]);
}
