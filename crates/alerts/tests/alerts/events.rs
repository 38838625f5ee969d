//! What programs read: the event and the metrics.

use lakegate_alerts::{event, metrics_line};
use lakegate_model::services::TableName;
use lakegate_model::{Hold, HoldCause, Outcome, RuleResult, RunResult, State};
use serde_json::{Value, json};

use crate::rig::{Rig, at, delivered, held, result};

#[test]
fn the_event_has_glues_shape_and_no_record_values() {
    let table = TableName { database: "sales".into(), name: "orders".into() };
    let event = event(&result("a.csv"), Some(&table));
    let text = format!("{:#}", delivered(event));
    assert!(!text.contains("SECRET") && !text.contains("4242"));
    insta::assert_snapshot!(text);
}

#[test]
fn a_result_without_a_table_or_rules_still_has_a_context_and_a_score() {
    let detail = event(&held("a.csv"), None).detail;
    assert_eq!(detail["context"]["contextType"], "GLUE_JOB");
    assert_eq!(detail["context"]["evaluationContext"], "orders");
    assert_eq!(detail["hold"]["cause"], "unreadable");
    assert_eq!(detail["score"], 0.0);
    assert_eq!(detail.get("quarantineFile"), None);

    let clean = RunResult { state: State::Succeeded, hold: None, ..held("a.csv") };
    assert_eq!(event(&clean, None).detail["score"], 1.0);
}

#[test]
fn a_rule_that_could_not_be_evaluated_counts_as_failed() {
    let mut result = result("a.csv");
    result.rules[0].outcome = Outcome::Error;
    let detail = event(&result, None).detail;
    assert_eq!((&detail["numRulesSucceeded"], &detail["numRulesFailed"]), (&json!(1), &json!(3)));
    assert_eq!(detail["failedRules"][0]["outcome"], "ERROR");
}

#[test]
fn the_id_survives_storage_and_tells_the_results_of_one_run_apart() {
    let id = |result: &RunResult| event(result, None).detail["resultId"].clone();
    let loaded =
        RunResult { started_at: at(0) + chrono::TimeDelta::nanoseconds(123_456_789), ..result("a.csv") };
    assert_eq!(id(&loaded), id(&serde_json::from_value(json!(loaded)).unwrap()));
    assert_ne!(id(&result("a.csv")), id(&held("a.csv")));
    assert_ne!(id(&held("a.csv")), id(&RunResult { started_at: at(1), ..held("a.csv") }));
}

#[test]
fn a_huge_result_fits_in_an_event_and_in_a_message() {
    // Each of these characters takes six bytes of JSON.
    for length in [100, 20_000] {
        let long = "\u{1}".repeat(length);
        let rule = RuleResult {
            groups: Vec::new(),
            name: long.clone(),
            rule: long.clone(),
            message: Some(long.clone()),
            ..result("").rules.remove(1)
        };
        let mut outputs = vec![format!("{long}.parquet"); 300];
        outputs.push(format!("{long}.jsonl"));
        let huge = RunResult {
            run_id: long.clone(),
            dataset: Some(long.clone()),
            owner: Some(long.clone()),
            source: long.clone(),
            hold: Some(Hold { cause: HoldCause::Ruleset, reason: long.clone() }),
            rules: vec![rule; 200],
            outputs,
            ..result("")
        };
        let event = event(&huge, Some(&TableName { database: long.clone(), name: long }));
        assert!(event.detail.to_string().len() < 250_000);
        assert_eq!(
            (&event.detail["numRulesFailed"], &event.detail["numCuratedFiles"]),
            (&json!(200), &json!(300))
        );
        assert!(event.detail["quarantineFile"].is_string() && event.detail["failedRules"][0].is_object());

        let rig = Rig::new();
        rig.notifier.receive(&delivered(event), at(0)).unwrap();
        assert!(rig.messages()[0].body.contains(" more\n"));
    }
}

#[test]
fn every_declared_metric_has_its_value() {
    let values = |result: &RunResult| {
        let line: Value = serde_json::from_str(&metrics_line(result)).unwrap();
        let declared = &line["_aws"]["CloudWatchMetrics"][0];
        assert_eq!(declared["Namespace"], "lakegate");
        assert_eq!(declared["Dimensions"], json!([[], ["Dataset"]]));
        assert_eq!(line["Dataset"], "orders");
        assert!(line["_aws"]["Timestamp"].as_u64().unwrap() > 1_000_000_000_000);
        let names =
            declared["Metrics"].as_array().unwrap().iter().map(|metric| metric["Name"].as_str().unwrap());
        names.map(|name| format!("{name}={}", line[name])).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        values(&result("a.csv")),
        "RulesPassed=2 RulesFailed=2 RowsRead=1000 RowsCurated=985 RowsQuarantined=12 RowsDropped=3 RowsHeld=0 \
         ObjectsHeld=0 Duration=41"
    );
    assert!(values(&held("a.csv")).contains("RowsHeld=7 ObjectsHeld=1"));
}

#[test]
fn metrics_are_one_line_and_declare_no_dimension_without_a_value() {
    let line = metrics_line(&RunResult { dataset: None, ..result("a\nb.csv") });
    assert!(!line.contains('\n') && !line.contains("Dataset"), "{line}");
}
