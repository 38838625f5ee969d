use serde_json::json;

use crate::{check, edges, events, reader};

#[test]
fn hive_and_spark() {
    check(&[
        (
            "USE db; CREATE TABLE t (x map<string, array<int>>) PARTITIONED BY (d string, h int) STORED AS ORC;
             FROM u INSERT OVERWRITE TABLE t PARTITION (d = '1', h) SELECT a, b WHERE c
                    INSERT OVERWRITE DIRECTORY 's3a://b/out/' ROW FORMAT DELIMITED SELECT e",
            "db.u.e > out.e, db.u.a > db.t.x, db.u.b > db.t.h, db.u.c ~ db.t",
        ),
        ("SET hivevar:db=s; CREATE TABLE ${db}.t AS SELECT a FROM ${src}.u WHERE b > ${n}", "${src}.u.a > s.t.a, ${src}.u.b ~ s.t"),
        ("CREATE TABLE `d.t` USING delta AS SELECT `a b` FROM parquet.`s3://b/in`", "in.a b > d.t.a b"),
        ("LOAD DATA INPATH 's3://b/in' OVERWRITE INTO TABLE t", "in > t"),
        (r"CREATE TABLE t AS SELECT a FROM u WHERE b = 'it\'s;' CLUSTER BY a", "u.a > t.a, u.a ~ t, u.b ~ t"),
        ("CREATE TEMPORARY VIEW v USING csv OPTIONS (path 's3://b/in'); CREATE TABLE t AS SELECT a FROM v", "in.a > t.a"),
        ("FROM (SELECT a FROM u) s INSERT INTO t (x) SELECT s.a", "u.a > t.x"),
    ]);
}

#[test]
fn athena_and_redshift() {
    check(&[
        (
            r#"UNLOAD (SELECT a FROM "AwsDataCatalog".d.u) TO 's3://b/out' WITH (format = 'ORC')"#,
            "d.u.a > out.a",
        ),
        (r"CREATE TABLE t AS SELECT split(a, '\') x FROM u; SELECT '\' FROM v", "v > reader, u.a > t.x"),
        (
            "UNLOAD ('SELECT a FROM u WHERE b = ''x''') TO 's3://b/out' IAM_ROLE default",
            "u.a > out.a, u.b ~ out",
        ),
        ("CREATE VIEW t AS SELECT a::int FROM u WITH NO SCHEMA BINDING", "u.a > t.a"),
        ("SELECT a INTO TEMP s FROM u; SELECT a x INTO d.t FROM s", "u.a > d.t.x"),
        (
            "SELECT a INTO #s FROM u; CREATE TABLE t DISTKEY (a) SORTKEY (a) AS (SELECT * FROM #s)",
            "u.a > t.a",
        ),
        (
            "CREATE TEMP TABLE s (LIKE t); COPY s FROM 's3://b/in' CSV; INSERT INTO t SELECT * FROM s",
            "in > t",
        ),
        (
            "CREATE TEMP TABLE s AS SELECT a FROM u; DROP TABLE s; CREATE TABLE t AS SELECT a FROM s",
            "s.a > t.a",
        ),
        ("SET search_path TO d, public; ALTER TABLE new RENAME TO t", "d.new.* > d.t.*"),
        ("CREATE TABLE t AS SELECT cast(a AS array(row(b int))) x FROM u FOR VERSION AS OF 7", "u.a > t.x"),
        (
            "CREATE TABLE t AS SELECT APPROXIMATE count(u.a) x FROM u, v WHERE u.k = v.k(+) + %(n)s",
            "u.a > t.x, u.k ~ t, v.k ~ t",
        ),
        ("SELECT * FROM pg_catalog.pg_class; VACUUM t; GRANT ALL ON t TO bi", ""),
    ]);
}

#[test]
fn a_location_and_its_table_are_linked() {
    for sql in [
        "CREATE TABLE d.t WITH (format = 'ORC', external_location = 's3://b/t/') AS SELECT a FROM u",
        r"CREATE EXTERNAL TABLE d.t (a struct<b:int, c:int>) ROW FORMAT SERDE 'x' WITH SERDEPROPERTIES ('e' = '\\')
          STORED AS INPUTFORMAT 'i' OUTPUTFORMAT 'o' LOCATION 's3://b/t' TBLPROPERTIES ('k' = 'v')",
    ] {
        let output = &events(&reader().script("t.sql", sql))[0]["outputs"][0];
        assert_eq!((&output["namespace"], &output["name"]), (&json!("s3://b"), &json!("t")));
        assert_eq!(output["facets"]["symlinks"]["identifiers"][0]["name"], "d.t");
        assert_eq!(output["facets"]["schema"]["fields"], json!([{"name": "a"}]));
    }
}

#[test]
fn the_ddl_of_another_file_settles_positions() {
    let mut reader = reader();
    reader.learn("CREATE TABLE t (x int); CREATE TABLE u (a int)");
    assert_eq!(edges(&reader.script("j.sql", "INSERT INTO t SELECT * FROM u")), "u.a > t.x");
    reader.learn("CREATE TABLE t (y int)");
    assert_eq!(edges(&reader.script("j.sql", "INSERT INTO t SELECT * FROM u")), "u.a > t");
}

#[test]
fn a_bad_statement_loses_no_other() {
    let sql = "-- it's; fine\nINSERT INTO t\nSELECT a FROM u WHERE ) x;\nINSERT INTO t SELECT 'open FROM u;
        INSERT INTO t (x) SELECT a FROM u WHERE b = 'é';\nSELEC 1;\nCALL nightly()";
    let found = reader().script("j.sql", sql);
    assert_eq!(edges(&found), "u.a > t.x, u.b ~ t");
    assert_eq!(found.unparsed.iter().map(|each| each.line).collect::<Vec<_>>(), [2, 4, 6, 7]);
    assert_eq!(found.unparsed[0].cause, "expected an expression, found ) on line 3");
}

#[test]
fn a_slip_is_never_passed_over() {
    for sql in [
        "CREATE TABLE t (a int) AS SELEC a FROM u",
        "DROP TABLE t\nCREATE TABLE t AS SELECT a FROM u",
        "SET a=it's;\nINSERT INTO t SELECT a FROM u; -- it's",
    ] {
        assert_eq!(reader().script("j.sql", sql).unparsed.len(), 1, "{sql}");
    }
}

#[test]
fn no_part_of_a_script_panics() {
    let sql = r#"FROM é INSERT INTO t PARTITION (a=1, b) (c) SELECT "x\"", f(e -> e[1].g) /* ; */ GROUP BY 0;
        CREATE TABLE t (a map<b>, LIKE u) WITH (path = $$p$$) AS (VALUES (1)); ALTER TABLE a RENAME TO b; UNLOAD ('"#;
    for (at, _) in sql.char_indices().skip(1) {
        let found = [&sql[..at], &sql[at..]].map(|part| reader().script("j.sql", part));
        assert!(found.iter().any(|found| found.statements > 0 || !found.unparsed.is_empty()));
    }
}

#[test]
fn runs_are_the_same_each_time_and_hold_owners_but_no_keys() {
    let sql =
        "-- Owner: team:data, ana\nCOPY t FROM 's3://b/in' CREDENTIALS 'aws_secret_access_key=dummy' CSV";
    let found = reader().script("j.sql", sql);
    assert_eq!(found.events, reader().script("j.sql", sql).events);
    let facets = &events(&found)[0]["job"]["facets"];
    assert_eq!(facets["ownership"]["owners"], json!([{"name": "team:data"}, {"name": "ana"}]));
    assert_eq!(facets["sql"]["query"], "COPY t FROM 's3://b/in' CREDENTIALS '***' CSV");
}
