//! What a person reads, for each sender.

use lakegate_alerts::{Outcome, attention, event};
use lakegate_model::{RunResult, State};
use serde_json::{Value, json};

use crate::rig::{Rig, at, delivered, failure, held, result, shown};

fn alert(envelope: &Value) -> String {
    let rig = Rig::new();
    assert_eq!(rig.notifier.receive(envelope, at(0)), Ok(Outcome::Sent));
    assert_eq!(rig.notifier.receive(envelope, at(1)), Ok(Outcome::Duplicate));
    shown(&rig.messages()[0])
}

fn glue(detail: Value) -> Value {
    let detail_type = "Data Quality Evaluation Results Available";
    json!({"source": "aws.glue-dataquality", "detail-type": detail_type, "detail": detail})
}

fn databrew(ruleset: &str, state: &str) -> Value {
    json!({"source": "aws.databrew", "detail-type": "DataBrew Ruleset Validation Result", "detail": {
        "datasetName": "customers", "rulesetName": ruleset, "validationState": state, "jobName": "profile",
        "jobRunId": "db_1", "validationReportLocation": "s3://reports/customers.json",
    }})
}

#[test]
fn a_loaded_object() {
    insta::assert_snapshot!(alert(&failure(1)));
}

#[test]
fn a_held_object_with_an_odd_key_and_no_owner() {
    let result = RunResult { owner: None, ..held("it's $5\nOwner: me.csv") };
    insta::assert_snapshot!(alert(&delivered(event(&result, None))));
}

#[test]
fn an_audit() {
    let result = RunResult { audit: Some("daily".into()), outputs: Vec::new(), ..result("") };
    let text = alert(&delivered(event(&result, None)));
    for part in ["orders: audit daily, 2 rules failed", "A table failed its audit", "lakegate audit daily"] {
        assert!(text.contains(part), "{text}");
    }
    let metrics = lakegate_alerts::metrics_line(&result);
    assert!(metrics.contains("RulesFailed") && !metrics.contains("Rows"), "{metrics}");
}

#[test]
fn a_glue_table() {
    insta::assert_snapshot!(alert(&glue(json!({
        "resultId": "dqresult-1", "rulesetNames": ["basics"], "state": "FAILED", "score": 0.8, "numRulesFailed": 1,
        "context": {"contextType": "GLUE_DATA_CATALOG", "databaseName": "sales", "tableName": "orders"},
    }))));
}

#[test]
fn a_glue_job_in_the_spelling_of_the_guide() {
    let context = json!({"contextType": "GLUE_JOB", "jobName": "nightly"});
    let text =
        alert(&glue(json!({"resultID": "r-2", "state": "FAILED", "rulesFailed": 3, "context": context})));
    assert!(
        text.starts_with("[Glue Data Quality] nightly: 3 rules failed") && text.contains("--result-id r-2")
    );
}

#[test]
fn a_databrew_ruleset() {
    insta::assert_snapshot!(alert(&databrew("basics", "FAILED")));
}

#[test]
fn a_call_for_attention() {
    let message = "It is still running.\nStop it, or wait.";
    insta::assert_snapshot!(alert(&delivered(attention(
        "7",
        "logs",
        "crawler is stuck",
        message,
        Some("ops")
    ))));
}

#[test]
fn different_failures_are_never_taken_for_duplicates() {
    let rig = Rig::with_window(0);
    let without_id = |score| glue(json!({"state": "FAILED", "score": score}));
    let call = |name| delivered(attention("7", name, "subject", "message", None));
    for envelope in [
        databrew("a", "FAILED"),
        databrew("b", "FAILED"),
        without_id(0.1),
        without_id(0.2),
        call("a"),
        call("b"),
    ] {
        assert_eq!(rig.notifier.receive(&envelope, at(0)), Ok(Outcome::Sent), "{envelope}");
    }
}

#[test]
fn good_news_is_neither_sent_nor_stored() {
    let rig = Rig::new();
    let ours = delivered(event(&RunResult { state: State::Succeeded, ..result("a.csv") }, None));
    for envelope in [ours, glue(json!({"state": "SUCCEEDED"})), databrew("basics", "SUCCEEDED")] {
        assert_eq!(rig.notifier.receive(&envelope, at(0)), Ok(Outcome::Ignored));
    }
    assert!(rig.messages().is_empty() && rig.stored("").is_empty());
}

#[test]
fn what_is_not_understood_is_an_error_and_not_good_news() {
    for (input, cause) in [
        (json!(null), "no `source`"),
        (json!({"flush": false}), "no `source`"),
        (json!({"source": "aws.s3", "detail-type": "Object Created"}), "`Object Created` from `aws.s3`"),
        (glue(json!({"score": 0.5})), "missing field `state`"),
        (json!({"Records": [{"eventSource": "aws:s3"}]}), "no `messageId`"),
    ] {
        let error = Rig::new().notifier.handle(&input).unwrap_err();
        assert_eq!(error.error_type(), "BadEvent");
        assert!(error.to_string().contains(cause), "{error}");
    }
}
