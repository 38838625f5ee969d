//! Rules by group, over several runs.

use std::fs;

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

fn with_rule(rule: &str, settings: &str) -> Sandbox {
    let sandbox = Sandbox::configured(&format!("rules = 'r.dqdl'\n{settings}"));
    sandbox.write("r.dqdl", &format!(r#"Rules = [{rule} labels=["by"="store"]]"#));
    sandbox
}

/// The rule's result on a file in which each store has so many records.
fn day(sandbox: &Sandbox, day: u32, stores: &[(&str, usize)]) -> Value {
    let lines = stores.iter().map(|(store, count)| format!("{day},{store}\n").repeat(*count));
    sandbox.load(&format!("{day}.csv"), &format!("day,store\n{}", String::from_iter(lines)))["rules"][0]
        .take()
}

fn failing(rule: &Value) -> Value {
    let groups = rule["groups"].as_array().unwrap().iter().filter(|group| group["outcome"] != "PASS");
    groups.map(|group| group["group"]["store"].clone()).collect()
}

fn is_stored(sandbox: &Sandbox, text: &str) -> bool {
    sandbox
        .files("lake/_lakegate")
        .iter()
        .any(|file| String::from_utf8_lossy(&fs::read(file).unwrap()).contains(text))
}

#[test]
fn each_group_has_a_history_of_its_own() {
    for rule in ["RowCount > avg(last(3)) * 0.5", r#"DetectAnomalies "RowCount""#] {
        let sandbox = with_rule(rule, "");
        for number in 0..4 {
            assert_eq!(
                day(&sandbox, number, &[("big", 200), ("small", 10), ("gone", 20)])["outcome"],
                "PASS"
            );
        }
        let result = day(&sandbox, 4, &[("big", 10), ("small", 10), ("new", 1)]);
        assert_eq!(failing(&result), json!(["gone", "big"]), "{rule}");
    }
}

#[test]
fn a_group_that_has_vanished_fails_until_that_is_accepted() {
    for policy in ["continue", "fail"] {
        let sandbox = with_rule("Sum day > 0", &format!("on_ruleset_failure = '{policy}'"));
        day(&sandbox, 1, &[("a", 1), ("b", 1)]);
        for number in [2, 3] {
            assert_eq!(failing(&day(&sandbox, number, &[("a", 1)])), json!(["b"]));
        }
        sandbox.ok(&["accept", "t"]);
        sandbox.ok(&["replay", "t"]);
        assert_eq!(day(&sandbox, 4, &[("a", 1)])["groups"].as_array().unwrap().len(), 1);
        assert_eq!(sandbox.csv("SELECT count(*) AS n FROM t"), "n\n5\n");
    }
}

#[test]
fn a_sensitive_group_is_followed_and_never_named() {
    let sandbox = with_rule("RowCount >= last()", "sensitive = ['store']");
    day(&sandbox, 1, &[("secret-a", 2), ("secret-b", 2), ("secret-c", 2)]);
    let result = day(&sandbox, 2, &[("secret-a", 2), ("secret-b", 1)]);
    assert_eq!(failing(&result), json!(["***", "***"]));
    assert!(!result.to_string().contains("secret") && !result.to_string().contains("masked_id"), "{result}");
    assert!(!is_stored(&sandbox, "secret"));
}

#[test]
fn a_group_is_no_longer_named_once_it_is_sensitive_or_erased() {
    let sandbox = with_rule("RowCount > 1", "");
    let run = sandbox.load("1.csv", "day,store\n1,secret-a\n2,other\n2,other\n")["run_id"].take();
    let shown = || {
        sandbox.ok(&["report", "--out", "r.html"]);
        let texts = [
            sandbox.ok(&["status", "t", "--json", "--run", run.as_str().unwrap()]),
            sandbox.csv("SELECT message FROM system.monitoring.rule_results"),
            fs::read_to_string(sandbox.path("r.html")).unwrap(),
        ];
        texts.map(|text| text.contains("secret-a"))
    };
    assert_eq!(shown(), [true; 3]);
    sandbox.configure("rules = 'r.dqdl'\nsensitive = ['store']");
    assert_eq!(shown(), [false; 3]);
    sandbox.configure("rules = 'r.dqdl'");
    sandbox.ok(&["erase", "t", "--where", "day = 1"]);
    assert_eq!((shown(), is_stored(&sandbox, "secret-a")), ([false; 3], false));
}
