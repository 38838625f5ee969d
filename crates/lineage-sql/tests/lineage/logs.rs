use lakegate_lineage_sql::{Found, JsonLog, Log};
use serde_json::{Value, json};

use crate::{edges, events, reader};

fn from_text(text: &str) -> Found {
    reader().log(Log::from_text(text).unwrap())
}

fn from_json(documents: &[Value]) -> Found {
    let mut log = JsonLog::of_kind(&documents[0]).unwrap();
    documents.iter().zip(1..).for_each(|(document, line)| log.push(line, document.clone()));
    reader().log(log.finish())
}

/// The state, the time of day and the owner in each event.
fn states(found: &Found) -> Vec<String> {
    let state = |event: &Value| {
        let owner = event["job"]["facets"]["ownership"]["owners"][0]["name"].as_str().unwrap_or("");
        let (state, time) = (event["eventType"].as_str().unwrap(), event["eventTime"].as_str().unwrap());
        format!("{state} {} {owner}", &time[11..19]).trim().to_owned()
    };
    events(found).iter().map(state).collect()
}

#[test]
fn redshift_rows_share_temporary_tables_by_session() {
    let found = from_text(
        r#"query,pid,usename,querytxt,starttime,endtime,aborted
2,7,ana,"INSERT INTO t (x) -- new\nSELECT a FROM s",2025-03-01 10:00:05.25,2025-03-01 10:00:09,0
1,7,ana,CREATE TEMP TABLE s AS SELECT a FROM u,2025-03-01 10:00:00,2025-03-01 10:00:01,0
3,8,bo,SELECT a FROM s,2025-03-01 11:00:00,2025-03-01 11:00:01,1
4,8,bo,SELECT ) FROM u,2025-03-01 12:00:00,,0
"#,
    );
    assert_eq!(edges(&found), "u.a > t.x, s > reader");
    assert_eq!(
        states(&found),
        ["START 10:00:05", "COMPLETE 10:00:09 ana", "START 11:00:00", "ABORT 11:00:01 bo"]
    );
    assert_eq!(found.unparsed[0].line, 5);
}

#[test]
fn redshift_chunks_are_put_together() {
    let first = format!("{:>199}", "INSERT INTO t (x) SELECT a FROM");
    let found = from_json(&[
        json!({"query": 1, "sequence": 1, "text": "u"}),
        json!({"query": 1, "sequence": 0, "text": first}),
        json!({"query": 2, "sequence": 1, "text": "SELECT a FROM v"}),
    ]);
    assert_eq!(edges(&found), "u.a > t.x");
    assert_eq!(found.unparsed[0].cause, "query 2: a chunk of its text is missing");
    let reply =
        json!({"ColumnMetadata": [{"name": "querytxt"}], "Records": [[{"stringValue": "SELECT a FROM v"}]]});
    assert_eq!(edges(&from_json(&[reply])), "v > reader");
}

#[test]
fn athena_queries_with_the_same_lineage_are_one_job() {
    let execution = |id: u8, sql: &str, state: &str| {
        let status = json!({"State": state, "SubmissionDateTime": 3600.0 + f64::from(id), "CompletionDateTime": "1970-01-01T03:00:00+01:00"});
        json!({"QueryExecutionId": id.to_string(), "Query": sql, "Status": status, "QueryExecutionContext": {"Database": "d"}})
    };
    let found = from_json(&[
        json!({"QueryExecution": execution(1, "INSERT INTO t SELECT a FROM u WHERE day = '1'", "SUCCEEDED")}),
        json!({"QueryExecutions": [
            execution(2, "INSERT INTO t SELECT a FROM u WHERE day = '2'", "FAILED"),
            execution(3, "INSERT INTO t SELECT a FROM v", "SUCCEEDED"),
        ]}),
    ]);
    assert_eq!(
        states(&found)[..4],
        ["START 01:00:01", "COMPLETE 02:00:00", "START 01:00:02", "FAIL 02:00:00"]
    );
    let jobs: Vec<_> = events(&found).iter().map(|event| event["job"]["name"].to_string()).collect();
    assert!(jobs[0].contains("write d.t #") && jobs[0] == jobs[2] && jobs[0] != jobs[4], "{jobs:?}");
}

#[test]
fn hive_commands_span_lines_and_threads() {
    let found = from_text(
        "2025-03-01T10:00:00,001  INFO [Handler-1] ql.Driver: Compiling command(queryId=hive_20250301100000_a): USE d
2025-03-01T10:00:01,001  INFO [Handler-1] ql.Driver: Compiling command(queryId=ana_20250301100001_b): INSERT INTO t (x)
SELECT a FROM u
2025-03-01T10:00:02,001  INFO [Pool-2] ql.Driver: Executing command(queryId=ana_20250301100001_b): INSERT INTO t (x)
SELECT a FROM u
2025-03-01T10:00:03,001  INFO [Handler-3] ql.Driver: Compiling command(queryId=hive_20250301100003_c): SELECT a FROM v
2025-03-01T10:00:04,001 ERROR [Handler-3] ql.Driver: FAILED: SemanticException Table not found
2025-03-01T10:00:09,001  INFO [Pool-2] ql.Driver: Completed executing command(queryId=ana_20250301100001_b); Time taken: 7 seconds
",
    );
    assert_eq!(edges(&found), "d.u.a > d.t.x, v > reader");
    assert_eq!(
        states(&found),
        ["START 10:00:01", "COMPLETE 10:00:09 ana", "START 10:00:03", "FAIL 10:00:04"]
    );
}

#[test]
fn spark_executions_without_text_are_listed() {
    let event = |kind: &str| format!("org.apache.spark.sql.execution.ui.SparkListenerSQLExecution{kind}");
    let found = from_json(&[
        json!({"Event": "SparkListenerApplicationStart", "App ID": "app-1", "User": "ana"}),
        json!({"Event": event("Start"), "executionId": 0, "description": "CREATE TABLE t AS SELECT a FROM u", "time": 1_740_823_200_000_u64}),
        json!({"Event": event("End"), "executionId": 0, "time": 1_740_823_207_000_u64, "errorMessage": ""}),
        json!({"Event": event("Start"), "executionId": 1, "description": "show at Job.scala:31"}),
    ]);
    assert_eq!(edges(&found), "u.a > t.a");
    assert_eq!(states(&found), ["START 10:00:00", "COMPLETE 10:00:07 ana"]);
    assert_eq!(found.unparsed[0].line, 4);
}
