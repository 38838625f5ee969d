//! The fields that programs rely on. `make snapshots` renews these snapshots.

use std::collections::{BTreeMap, BTreeSet};

use lakegate_alerts::{add_downstream, event};
use lakegate_model::services::TableName;
use lakegate_model::{
    Action, Closed, Dimension, ExpectedRange, Hold, HoldCause, Outcome, Rows, RuleResult, RunResult, State,
    Withdrawn,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::rig::{at, delivered};

/// Every field is named and filled, so that a new one cannot miss the snapshots.
fn full_result() -> RunResult {
    let text = || "text".to_owned();
    let rule = RuleResult {
        groups: Vec::new(),
        name: text(),
        rule: text(),
        dimension: Some(Dimension::Validity),
        action: Some(Action::Drop),
        outcome: Outcome::Fail,
        failed_rows: 1,
        metrics: BTreeMap::from([("METRIC".into(), 1.0)]),
        expected: BTreeMap::from([("METRIC".into(), ExpectedRange { low: 0.0, high: 1.0 })]),
        message: Some(text()),
        labels: BTreeMap::from([("LABEL".into(), text())]),
    };
    RunResult {
        version: 1,
        run_id: text(),
        generation: 1,
        dataset: Some(text()),
        audit: Some(text()),
        source: text(),
        state: State::Failed,
        loaded: true,
        score: Some(0.0),
        rows: Rows::default(),
        causes: vec![lakegate_model::Cause { column: Some(text()), reason: text(), records: 1 }],
        rules: vec![rule],
        analyzers: BTreeMap::from([("METRIC".into(), 1.0)]),
        notices: vec![text()],
        widened: vec![lakegate_model::Widened { column: text(), from: text(), to: text() }],
        outputs: vec!["a.parquet".into(), "a.jsonl".into()],
        hold: Some(Hold { cause: HoldCause::Budget, reason: text() }),
        failed_after_load: true,
        over_budget: true,
        backfill: true,
        withdrawn: Some(Withdrawn {
            outdated: true,
            runs: vec![text()],
            curated: 1,
            quarantined: 1,
            duplicates: vec![lakegate_model::Duplicates { source: text(), dropped: 1, failed: 1 }],
        }),
        closed: Some(Closed::Retracted),
        owner: Some(text()),
        config_version: Some(text()),
        landed_at: Some(at(0)),
        event_time: Some(at(0)),
        started_at: at(0),
        duration_ms: 1,
    }
}

fn fields(path: &str, value: &Value) -> BTreeSet<String> {
    let kind = match value {
        Value::Object(members) => {
            return members
                .iter()
                .flat_map(|(name, value)| fields(&format!("{path}.{name}"), value))
                .collect();
        }
        Value::Array(items) => {
            return items.iter().flat_map(|item| fields(&format!("{path}[]"), item)).collect();
        }
        Value::String(_) => "string",
        Value::Number(_) => "number",
        Value::Bool(_) => "boolean",
        Value::Null => "null",
    };
    BTreeSet::from([format!("{path}: {kind}\n")])
}

/// Serde lists the words of an enum when it meets another.
fn words<T: DeserializeOwned>(field: &str) -> String {
    let refusal = serde_json::from_value::<T>(json!("?")).err().unwrap().to_string();
    let words: Vec<_> = refusal.split('`').skip(3).step_by(2).collect();
    format!("{field} is one of: {}\n", words.join(" "))
}

#[test]
fn result_fields() {
    let words = [
        words::<State>(".state"),
        words::<Closed>(".closed"),
        words::<HoldCause>(".hold.cause"),
        words::<Outcome>(".rules[].outcome"),
        words::<Action>(".rules[].action"),
        words::<Dimension>(".rules[].dimension"),
    ];
    let text: String = fields("", &json!(full_result())).into_iter().chain(words).collect();
    insta::assert_snapshot!(text);
}

#[test]
fn event_fields() {
    let (table, owners) = (TableName { database: "sales".into(), name: "orders".into() }, ["finance".into()]);
    let of_each_context = [Some(&table), None].into_iter().flat_map(|table| {
        let mut event = event(&full_result(), table);
        add_downstream(&mut event, &[("marts.revenue", &owners)], &owners);
        fields("", &delivered(event))
    });
    let text: String = of_each_context.collect::<BTreeSet<_>>().into_iter().collect();
    insta::assert_snapshot!(text);
}
