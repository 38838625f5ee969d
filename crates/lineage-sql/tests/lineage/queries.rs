use crate::check;

#[test]
fn columns_are_followed_through_expressions_and_clauses() {
    check(&[
        (
            "CREATE TABLE t AS SELECT a, sum(b) s FROM u WHERE c > 1 GROUP BY 1",
            "u.a > t.a, u.b > t.s, u.a ~ t, u.c ~ t",
        ),
        ("CREATE VIEW t (x) AS SELECT CASE WHEN a THEN b END FROM u", "u.a ~ t.x, u.b > t.x"),
        ("CREATE TABLE t AS SELECT rank() OVER (PARTITION BY a ORDER BY b) r FROM u", "u.a ~ t.r, u.b ~ t.r"),
        ("CREATE TABLE t AS SELECT transform(a, e -> e + b) x FROM u", "u.a > t.x, u.b > t.x"),
        ("CREATE TABLE t AS SELECT u.a[1].price x, s.city FROM u", "u.a > t.x, u.s > t.city"),
        ("CREATE TABLE t AS SELECT dateadd(day, 1, a) x FROM u ORDER BY x", "u.a > t.x, u.a ~ t"),
        (
            "CREATE TABLE t AS SELECT a FROM u WHERE EXISTS (SELECT * FROM v WHERE v.k = u.k)",
            "u.a > t.a, u.k ~ t, v.k ~ t",
        ),
        ("CREATE TABLE t AS SELECT (SELECT max(v.b) FROM v) x FROM u", "v.b > t.x, u > t"),
        ("CREATE TABLE t AS SELECT e FROM u CROSS JOIN UNNEST(a) AS x (e)", "u.a > t.e"),
        ("CREATE TABLE t AS SELECT e FROM u LATERAL VIEW OUTER explode(a) x AS e", "u.a > t.e"),
        ("CREATE TABLE t AS SELECT k FROM u JOIN v USING (k)", "u.k > t.k, v.k > t.k, u.k ~ t, v.k ~ t"),
        ("CREATE TABLE t AS SELECT a FROM u UNION ALL SELECT b FROM v", "u.a > t.a, v.b > t.a"),
        ("CREATE TABLE t AS SELECT a FROM u EXCEPT SELECT b FROM v", "u.a > t.a, u.a ~ t, v.b ~ t"),
        ("CREATE TABLE t AS SELECT * FROM u LEFT SEMI JOIN v ON u.k = v.k", "u.* > t.*, u.k ~ t, v.k ~ t"),
    ]);
}

#[test]
fn ctes_are_no_tables() {
    check(&[
        ("CREATE TABLE t AS WITH u AS (SELECT b a FROM u) SELECT a FROM u", "u.b > t.a"),
        (
            "CREATE TABLE t AS SELECT x.a, c.b FROM (WITH c AS (SELECT * FROM u) SELECT a FROM c) x, c",
            "u.a > t.a, c.b > t.b",
        ),
        ("WITH c AS (SELECT a FROM u) INSERT INTO t (x) SELECT a FROM c", "u.a > t.x"),
        (
            "CREATE TABLE t AS WITH RECURSIVE r (a, b) AS (SELECT x, y FROM u UNION ALL SELECT b, a FROM r) SELECT a FROM r",
            "u.x > t.a, u.y > t.a",
        ),
    ]);
}

#[test]
fn what_the_text_does_not_settle_gets_the_wider_answer() {
    check(&[
        ("CREATE TABLE t AS SELECT a FROM u, v", "u.a > t.a, v.a > t.a"),
        ("INSERT INTO t SELECT a FROM u", "u.a > t"),
        ("CREATE TABLE t AS SELECT sum(a) FROM u", "u.a > t._c0, u.a > t"),
        ("INSERT INTO t SELECT * FROM u WHERE a > 1", "u > t"),
        ("CREATE TABLE t AS SELECT * FROM u UNION ALL SELECT * FROM v", "u.* > t.*, v > t"),
        ("CREATE TABLE t AS SELECT a FROM u NATURAL JOIN v", "u > t, v > t"),
        ("CREATE TABLE u (a int); CREATE TABLE t AS SELECT newer FROM u", "u.newer > t.newer"),
        ("CREATE TABLE t (x int); ALTER TABLE t CHANGE x y int; INSERT INTO t SELECT a FROM u", "u.a > t"),
    ]);
}

#[test]
fn changes_in_place_make_no_cycle() {
    check(&[
        ("UPDATE t SET x = u.a FROM u WHERE t.k = u.k", "u.a > t.x, u.k ~ t"),
        ("UPDATE t SET x = x + 1", ""),
        ("DELETE FROM t USING u WHERE t.k = u.k", "u.k ~ t"),
        (
            "MERGE INTO t USING (SELECT * FROM u) s ON t.k = s.k WHEN MATCHED THEN UPDATE SET x = s.a
             WHEN NOT MATCHED THEN INSERT (k, x) VALUES (k, b)",
            "u.a > t.x, u.b > t.x, u.k > t.k, u.k ~ t",
        ),
        (
            "MERGE INTO t USING u ON t.k = u.k WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
            "u.* > t.*, u.k ~ t",
        ),
        ("MERGE INTO t USING u ON t.k = u.k REMOVE DUPLICATES", "u > t"),
        ("INSERT INTO t (x) SELECT x FROM t", "t.x > t.x"),
    ]);
}

#[test]
fn a_long_chain_does_not_overflow_the_stack() {
    let sql = format!("CREATE TABLE t AS SELECT a FROM u WHERE b = 0{}", " OR b = 1".repeat(20_000));
    check(&[(&sql, "u.a > t.a, u.b ~ t")]);
}
